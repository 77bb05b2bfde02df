// The nodes of expressions, and the steps that they make up.
#include "steps.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "calls.hpp"
#include "core/step/cache.hpp"
#include "loops.hpp"
#include "module.hpp"
#include "options.hpp"

namespace faltung::detail::python {
namespace {

using step::Argument;

void bind_operations(nb::module_& module) {
  using enum Op;
  constexpr std::pair<const char*, Op> operations[] = {{"abs", abs},
                                                       {"add", add},
                                                       {"atan2", atan2},
                                                       {"conj", conj},
                                                       {"cos", cos},
                                                       {"divide", divide},
                                                       {"equal", equal},
                                                       {"exp", exp},
                                                       {"floor", floor},
                                                       {"fma", fma},
                                                       {"greater", greater},
                                                       {"greater_equal", greater_equal},
                                                       {"imag", imag},
                                                       {"isnan", isnan},
                                                       {"less", less},
                                                       {"less_equal", less_equal},
                                                       {"log", log},
                                                       {"logical_and", logical_and},
                                                       {"logical_not", logical_not},
                                                       {"logical_or", logical_or},
                                                       {"max", max},
                                                       {"min", min},
                                                       {"multiply", multiply},
                                                       {"negate", negate},
                                                       {"not_equal", not_equal},
                                                       {"pow", pow},
                                                       {"real", real},
                                                       {"remainder", remainder},
                                                       {"sin", sin},
                                                       {"sqrt", sqrt},
                                                       {"subtract", subtract},
                                                       {"tanh", tanh},
                                                       {"where", where}};
  nb::dict numbers;
  for (const auto& [name, op] : operations) numbers[name] = static_cast<int>(op);
  module.attr("operations") = numbers;
  module.def("operate", [](int op, const Expr& a) { return step::operate(static_cast<Op>(op), {a}); })
      .def("operate",
           [](int op, const Expr& a, const Expr& b) {
             return step::operate(static_cast<Op>(op), {a, b});
           })
      .def("operate", [](int op, const Expr& a, const Expr& b, const Expr& c) {
        return step::operate(static_cast<Op>(op), {a, b, c});
      });
}

Expr filtered(const Expr& x, bool convolves, const nb::tuple& weights, const nb::dict& keywords) {
  const FilterView filter = read_filter(weights);
  const Options options = read_options(keywords);
  std::optional<WithoutGil> released;  // to wait for the weights of a GPU
  if (std::ranges::any_of(filter.parts, [](const TensorView& part) { return !part.device.is_host(); }))
    released.emplace();
  return step::filter(operation_of(convolves), x, filter, options);
}

void bind_nodes(nb::module_& module) {
  nb::class_<Expr>(module, "Node")
      .def(nb::new_(
               [](nb::handle number) { return Insider::make<Expr>(step::handle_of(read_scalar(number, "operand"))); }),
           nb::arg().none())
      .def_prop_ro("shape", [](const Expr& x) { return tuple_of(x.extents()); })
      .def_prop_ro("dtype",
                   [](const Expr& x) {
                     const step::Handle& handle = state_of(x);
                     return dtype_of(handle.recording ? handle.recording->nodes[handle.node].type : handle.type);
                   })
      .def_prop_ro("number", [](const Expr& x) { return state_of(x).node; })
      .def("variable",
           [](const Expr& x) {
             const auto& recording = state_of(x).recording;
             return Insider::make<Expr>(
                 step::Handle{recording, recording->variable(step::node_in(*recording, x, "filter"))});
           })
      .def("along", &Expr::along)
      .def("cast", [](const Expr& x, std::string_view dtype) { return step::cast(x, type_of(dtype)); })
      .def("position", [](const Expr& x, Index axis) { return position(x, axis); })
      .def("reduce", [](const Expr& x, nb::handle reduction) { return reduce(x, read_reduction(reduction)); })
      .def("filter", &filtered)
      .def("shift", [](const Expr& x, nb::handle offsets, const nb::dict& options) {
        return shift(x, read_indices(offsets, "offsets"), read_options(options));
      });
}

struct Plan {
  void run(StreamRef stream, const nb::list& inputs, const nb::list& outputs, const Array* workspace) const {
    const std::vector<Argument> read = read_arguments(inputs);
    const std::vector<Argument> written = read_arguments(outputs);
    const WithoutGil released;
    step::run_plan(state.get(), {stream}, {read, written}, view_of(workspace));
  }

  std::shared_ptr<const step::State> state;
};

using Numbers = std::vector<int>;

/// A function that has been called, and still lacks its outputs. Its inputs must outlive it.
class Trace {
 public:
  Trace(StreamRef stream, const nb::callable& function, const nb::list& inputs, const nb::dict& options)
      : executor_{stream}, inputs_(read_arguments(inputs)), options_(read_options(options)) {
    recorded_ = step::record(executor_, function_of(function), inputs_, true);
  }

  /// The gradients of some `variables` of an earlier trace, and then some nodes of it that are `kept`. The inputs are
  /// its own, and then the cotangents of some of its `results`.
  Trace(StreamRef stream, const step::Recorded& earlier, const nb::list& inputs, const nb::dict& options,
        const Numbers& results, const Numbers& variables, const Numbers& kept)
      : executor_{stream}, inputs_(read_arguments(inputs)), options_(read_options(options)) {
    const auto recording = std::make_shared<step::Recording>(earlier.recording->reopened(&executor_));
    const auto at = [&](int n) { return Insider::make<Expr>(step::Handle{recording, n}); };
    std::vector<Expr> tops;
    std::vector<Expr> cotangents;
    for (std::size_t n = 0; n < results.size(); ++n) {
      tops.push_back(at(earlier.results.at(results[n])));
      cotangents.push_back(at(recording->input(inputs_.at(inputs_.size() - results.size() + n))));
    }
    std::vector<Expr> leaves(variables.size());
    std::ranges::transform(variables, leaves.begin(), at);
    recorded_.recording = recording;
    for (const Expr& gradient : step::gradients_of(tops, cotangents, leaves))
      recorded_.results.push_back(state_of(gradient).node);
    recorded_.results.insert(recorded_.results.end(), kept.begin(), kept.end());
    recording->close();
  }

  step::Recorded recorded() const { return recorded_; }

  nb::list results() const {
    nb::list layouts;
    const step::Recording& recording = *recorded_.recording;
    for (const int result : recorded_.results) {
      const step::Node& node = recording.nodes[result];
      const ElementType type = node.op == Op::reduce ? reduced_type(recording.nodes[node.operands[0]].type,
                                                                    static_cast<Reduction>(node.index))
                                                     : node.type;
      layouts.append(layout_of_result(node.extents, type, recording.layout_of(result)));
    }
    return layouts;
  }

  void run(const nb::list& outputs) const {
    const std::vector<Argument> written = read_arguments(outputs);
    const WithoutGil released;
    step::run_cached(executor_, recorded_, {inputs_, written}, options_);
  }

  Plan plan(const nb::list& outputs) const {
    const std::vector<Argument> written = read_arguments(outputs);
    const WithoutGil released;
    return {step::make_plan(executor_, recorded_, {inputs_, written}, options_)};
  }

  /// The `state` is its first inputs, borrowed once more to be written.
  void iterate(const nb::list& state, Index steps) const {
    std::vector<Argument> inputs = read_arguments(state);
    for (std::size_t n = inputs.size(); n < inputs_.size(); ++n) inputs.push_back(inputs_[n]);
    iterate_cached(executor_, recorded_, inputs, steps, options_);
  }

 private:
  Executor executor_;
  std::vector<Argument> inputs_;
  Options options_;
  step::Recorded recorded_;
};

}  // namespace

std::vector<Argument> read_arguments(const nb::list& given) {
  std::vector<Argument> arguments;
  arguments.reserve(given.size());
  for (const nb::handle each : given) {
    if (each.is_none()) {
      arguments.emplace_back(nullptr);
      continue;
    }
    nb::isinstance<Array>(each) ? arguments.emplace_back(nb::cast<const Array&>(each).view)
                                : arguments.emplace_back(read_scalar(each, "input"));
  }
  return arguments;
}

step::Function function_of(const nb::callable& function) {
  return {-1, [&](const std::vector<Expr>& nodes) {
            return nb::cast<std::vector<Expr>>(entering_python([&] { return function(nodes); }));
          }};
}

void bind_steps(nb::module_& module) {
  bind_nodes(module);
  bind_operations(module);
  module.def("pull_back", [](const nb::callable& function, const std::vector<Expr>& arguments, Index inputs) {
    return step::pull_back(function_of(function), arguments, inputs);
  });
  const nb::class_<step::Recorded> recorded(module, "Recorded");
  nb::class_<Trace>(module, "Trace")
      .def(nb::init<StreamRef, const step::Recorded&, const nb::list&, const nb::dict&, const Numbers&, const Numbers&,
                    const Numbers&>())
      .def("recorded", &Trace::recorded)
      .def(nb::init<StreamRef, const nb::callable&, const nb::list&, const nb::dict&>())
      .def("results", &Trace::results)
      .def("run", &Trace::run)
      .def("iterate", &Trace::iterate)
      .def("plan", &Trace::plan);
  nb::class_<Plan>(module, "StepPlan")
      .def("run", &Plan::run, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("workspace_bytes", [](const Plan& plan) { return step::workspace_bytes(plan.state.get()); })
      .def(
          "halo", [](const Plan& plan, std::optional<Index> n) { return tuple_of(step::halo(plan.state.get(), n)); },
          nb::arg().none())
      .def("describe", [](const Plan& plan) { return step::describe(plan.state.get()); });
}

}  // namespace faltung::detail::python
