// Distributed plans. A communicator comes as its Fortran handle, so that nothing of mpi4py is compiled in.
#include <nanobind/stl/string.h>

#include <faltung/detail/distributed.hpp>

#include "calls.hpp"
#include "core/call/canonical.hpp"
#include "module.hpp"
#include "options.hpp"
#include "steps.hpp"

namespace faltung::detail::python {
namespace {

using distributed::communicator_of;
using distributed::for_all;
using step::Argument;

/// For an exception that Python is about to raise again.
template <class Ranks>
void abandon(Ranks ranks, const std::string& why) try {
  const WithoutGil released;
  distributed::abandon(ranks, std::make_exception_ptr(Error(ErrorCode::invalid_argument, why)));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

mpi::Transport transport_of(bool is_gpu_aware) {
  return is_gpu_aware ? mpi::Transport::gpu_aware : mpi::Transport::through_host;
}

struct MpiPlan {
  void run(StreamRef stream, const Array& input, const Array& output) const {
    const WithoutGil released;
    distributed::run(state.get(), {stream}, {input.view, output.view});
  }

  void run_step(StreamRef stream, const nb::list& inputs, const nb::list& outputs) const {
    const auto [read, written] =
        for_all(state.get(), [&] { return std::pair(read_arguments(inputs), read_arguments(outputs)); });
    const WithoutGil released;
    distributed::run_step(state.get(), {stream}, {read, written});
  }

  void run_loop(StreamRef stream, const nb::list& inputs, std::optional<Index> steps) const {
    const std::vector<Argument> read = for_all(state.get(), [&] { return read_arguments(inputs); });
    const WithoutGil released;
    distributed::run_loop(state.get(), {stream}, read, steps);
  }

  std::shared_ptr<distributed::State> state;
};

/// The layout of this rank's block of the output.
nb::tuple result(MPI_Fint handle, bool convolves, const Array& input, const nb::tuple& weights,
                 const nb::dict& keywords) {
  MPI_Comm grid = communicator_of(handle);
  const auto [filter, options] = for_all(grid, [&] { return std::pair(read_filter(weights), read_options(keywords)); });
  const Indices extents = distributed::output_extents(operation_of(convolves), grid, input.view, filter, options);
  return layout_of_result(extents, result_type(input.view.type, filter), input.view);
}

MpiPlan plan_filter(StreamRef stream, MPI_Fint handle, bool convolves, const Array& input, const nb::tuple& weights,
                    const Array& output, const nb::dict& keywords, bool is_gpu_aware) {
  MPI_Comm grid = communicator_of(handle);
  const auto [filter, options] = for_all(grid, [&] { return std::pair(read_filter(weights), read_options(keywords)); });
  const WithoutGil released;
  return {distributed::make_state({stream}, grid, {operation_of(convolves), {input.view, output.view}, filter, options},
                                  transport_of(is_gpu_aware))};
}

MpiPlan plan_step(StreamRef stream, MPI_Fint handle, const nb::callable& function, const nb::list& inputs,
                  const nb::list& outputs, const nb::dict& keywords, bool is_gpu_aware) {
  MPI_Comm grid = communicator_of(handle);
  const auto [read, written, options] = for_all(
      grid, [&] { return std::tuple(read_arguments(inputs), read_arguments(outputs), read_options(keywords)); });
  return {distributed::make_step({stream}, grid, function_of(function), {read, written}, options,
                                 transport_of(is_gpu_aware))};
}

/// Only the function tells which inputs are the state, and planning writes none, so all of them pass for writable.
MpiPlan plan_loop(StreamRef stream, MPI_Fint handle, const nb::callable& function, const nb::list& inputs,
                  std::optional<Index> steps, const nb::dict& keywords, bool is_gpu_aware) {
  MPI_Comm grid = communicator_of(handle);
  auto [read, options] = for_all(grid, [&] { return std::pair(read_arguments(inputs), read_options(keywords)); });
  for (Argument& input : read) input.array.writable = true;
  return {
      distributed::make_loop({stream}, grid, function_of(function), read, steps, options, transport_of(is_gpu_aware))};
}

std::string library() {
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(text, &length);
  return text;
}

}  // namespace

void bind_mpi(nb::module_& module) {
  nb::class_<MpiPlan>(module, "MpiPlan")
      .def_static("library", &library)
      .def_static("abandon_planning",
                  [](MPI_Fint handle, const std::string& why) { abandon(communicator_of(handle), why); })
      .def_static("result", &result)
      .def_static("of_filter", &plan_filter)
      .def_static("of_step", &plan_step)
      .def_static("of_loop", &plan_loop, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
                  nb::arg())
      .def("abandon", [](const MpiPlan& plan, const std::string& why) { abandon(plan.state.get(), why); })
      .def("run", &MpiPlan::run)
      .def("run_step", &MpiPlan::run_step)
      .def("run_loop", &MpiPlan::run_loop, nb::arg(), nb::arg(), nb::arg().none())
      .def("halo", [](const MpiPlan& plan) { return tuple_of(distributed::halo(plan.state.get())); })
      .def("depth", [](const MpiPlan& plan) { return distributed::depth(plan.state.get()); })
      .def("describe", [](const MpiPlan& plan) { return distributed::describe(plan.state.get()); });
}

}  // namespace faltung::detail::python
