// Single filters, their plans, and `reduce`.
#include "calls.hpp"

#include <nanobind/stl/string.h>

#include <faltung/reduce.hpp>

#include "core/call/canonical.hpp"
#include "module.hpp"
#include "options.hpp"

namespace faltung::detail::python {
namespace {

struct FilterPlan {
  std::shared_ptr<const PlanState> state;
};

/// A call that still lacks its output. Its input and its weights must outlive it.
class OpenCall {
 public:
  OpenCall(bool convolves, const Array& input, const nb::tuple& filter, const nb::dict& options)
      : operation_(operation_of(convolves)),
        input_(input.view),
        filter_(read_filter(filter)),
        options_(read_options(options)) {}

  nb::tuple result() const {
    const Indices extents = output_extents_of(operation_, input_, filter_, options_);
    return layout_of_result(extents, result_type(input_.type, filter_), input_);
  }

  bool keeps_output() const { return !options_.window.empty() || !options_.beta.is_zero(); }

  void run(StreamRef stream, const Array& output) const { run_once({stream}, into(output)); }

  FilterPlan plan(StreamRef stream, const Array& output) const { return {make_plan({stream}, into(output))}; }

 private:
  Call into(const Array& output) const { return {operation_, {input_, output.view}, filter_, options_}; }

  Operation operation_;
  const TensorView& input_;
  FilterView filter_;
  Options options_;
};

}  // namespace

ElementType reduced_type(ElementType sample, Reduction reduction) {
  using enum ElementType;
  if (reduction == Reduction::min || reduction == Reduction::max) return sample;
  if (reduction == Reduction::norm2) return holds_integers(sample) || holds_doubles(sample) ? float64 : float32;
  return sample >= uint8 && sample <= uint64 ? uint64 : common_type(sample, sample);
}

void bind_calls(nb::module_& module) {
  nb::class_<OpenCall>(module, "Call")
      .def(nb::init<bool, const Array&, const nb::tuple&, const nb::dict&>())
      .def("result", &OpenCall::result)
      .def("keeps_output", &OpenCall::keeps_output)
      .def("run", &OpenCall::run, nb::call_guard<WithoutGil>())
      .def("plan", &OpenCall::plan, nb::call_guard<WithoutGil>());

  nb::class_<FilterPlan>(module, "Plan")
      .def(
          "run",
          [](const FilterPlan& plan, StreamRef stream, const Array& input, const Array& output,
             const Array* workspace) {
            run_plan(plan.state.get(), {stream}, {input.view, output.view}, view_of(workspace));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::call_guard<WithoutGil>())
      .def("with_weights",
           [](const FilterPlan& plan, StreamRef stream, const nb::tuple& weights) {
             const FilterView filter = read_filter(weights);
             const WithoutGil released;
             return FilterPlan{with_weights(plan.state.get(), {stream}, filter)};
           })
      .def("workspace_bytes", [](const FilterPlan& plan) { return plan_workspace_bytes(plan.state.get()); })
      .def("halo", [](const FilterPlan& plan) { return tuple_of(plan_halo(plan.state.get())); })
      .def("describe", [](const FilterPlan& plan) { return describe_plan(plan.state.get()); });

  module.def("weight_gradient", [](StreamRef stream, bool convolves, const Array& input, const Array& cotangent,
                                   const Array& gradient, const nb::dict& keywords) {
    const Options options = read_options(keywords);
    const WithoutGil released;
    sum_weight_gradient({stream}, operation_of(convolves), input.view, cotangent.view, gradient.view, options);
  });
  module.def("reduced_dtype", [](const Array& input, nb::handle reduction) {
    return dtype_of(reduced_type(input.view.type, read_reduction(reduction)));
  });
  module.def("reduce", [](StreamRef stream, const Array& input, nb::handle name, const Array& result) {
    const Reduction reduction = read_reduction(name);
    const WithoutGil released;
    reduce_natively({stream}, input.view, reduction, result.view);
  });
}

}  // namespace faltung::detail::python
