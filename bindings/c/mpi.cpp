// The functions of faltung/mpi.h.
#include "arguments.hpp"
#include "builder.hpp"
#include "mpi_plan.hpp"
#include "status.hpp"

namespace faltung::detail::c {
namespace {

using distributed::for_all;

const distributed::State* ranks_of(const faltung_mpi_plan* plan) { return required(plan, "plan").state.get(); }

faltung_mpi_plan* new_plan(const std::shared_ptr<distributed::State>& state, const Executor& executor,
                           int64_t state_count = 0) {
  return new faltung_mpi_plan{state, executor.stream->device(), distributed::describe(state.get()), state_count};
}

faltung_status write_extents(Operation operation, MPI_Comm grid, const faltung_tensor* input,
                             const faltung_filter* filter, const faltung_options* options, int64_t* extents) {
  return guarded([&] {
    const auto [block, weights, read] = for_all(grid, [&] {
      required(extents, "extents");
      return std::tuple{read_tensor(input, "input"), read_filter(filter, read_bank_axes(options)),
                        read_options(options)};
    });
    std::ranges::copy(distributed::output_extents(operation, grid, block, weights, read), extents);
  });
}

faltung_status plan_filter(Operation operation, faltung_mpi_plan** plan, void* stream, MPI_Comm grid,
                           const faltung_tensor* input, const faltung_filter* filter, const faltung_tensor* output,
                           const faltung_options* options, int transport) {
  return guarded([&] {
    std::optional<Arguments> arguments;
    const Executor executor = for_all(grid, [&] {
      required(plan, "plan") = nullptr;
      return arguments.emplace(input, filter, output, options).executor(stream);
    });
    *plan = new_plan(distributed::make_state(executor, grid, arguments->call(operation), mpi::Transport{transport}),
                     executor);
  });
}

}  // namespace
}  // namespace faltung::detail::c

using namespace faltung::detail;
using namespace faltung::detail::c;

faltung_status faltung_mpi_correlate_extents(MPI_Comm grid, const faltung_tensor* input, const faltung_filter* filter,
                                             const faltung_options* options, int64_t* extents) {
  return write_extents(Operation::correlate, grid, input, filter, options, extents);
}

faltung_status faltung_mpi_convolve_extents(MPI_Comm grid, const faltung_tensor* input, const faltung_filter* filter,
                                            const faltung_options* options, int64_t* extents) {
  return write_extents(Operation::convolve, grid, input, filter, options, extents);
}

faltung_status faltung_mpi_plan_correlate(faltung_mpi_plan** plan, void* stream, MPI_Comm grid,
                                          const faltung_tensor* input, const faltung_filter* filter,
                                          const faltung_tensor* output, const faltung_options* options, int transport) {
  return plan_filter(Operation::correlate, plan, stream, grid, input, filter, output, options, transport);
}

faltung_status faltung_mpi_plan_convolve(faltung_mpi_plan** plan, void* stream, MPI_Comm grid,
                                         const faltung_tensor* input, const faltung_filter* filter,
                                         const faltung_tensor* output, const faltung_options* options, int transport) {
  return plan_filter(Operation::convolve, plan, stream, grid, input, filter, output, options, transport);
}

faltung_status faltung_mpi_plan_evaluate(faltung_mpi_plan** plan, void* stream, MPI_Comm grid,
                                         faltung_function function, void* context, const faltung_arguments* arguments,
                                         const faltung_options* options, int transport) {
  return guarded([&] {
    Lists lists;
    const auto [read, executor, step, chosen] = for_all(grid, [&] {
      required(plan, "plan") = nullptr;
      return std::tuple{lists.read(arguments), lists.executor(stream),
                        function_of(function, context, lists.outputs.size()), read_options(options)};
    });
    *plan = new_plan(distributed::make_step(executor, grid, step, read, chosen, faltung::mpi::Transport{transport}),
                     executor);
  });
}

faltung_status faltung_mpi_plan_iterate(faltung_mpi_plan** plan, void* stream, MPI_Comm grid, faltung_function function,
                                        void* context, const faltung_loop* loop, int64_t steps,
                                        const faltung_options* options, int transport) {
  return guarded([&] {
    Lists lists;
    const auto [inputs, executor, step, chosen] = for_all(grid, [&] {
      required(plan, "plan") = nullptr;
      return std::tuple{lists.read(loop), lists.executor(stream), function_of(function, context, loop->state_count),
                        read_options(options)};
    });
    const auto known = steps == FALTUNG_ANY_STEPS ? std::nullopt : std::optional<faltung::Index>(steps);
    *plan = new_plan(
        distributed::make_loop(executor, grid, step, inputs, known, chosen, faltung::mpi::Transport{transport}),
        executor, loop->state_count);
  });
}

faltung_status faltung_mpi_plan_run(faltung_mpi_plan* plan, void* stream, const faltung_tensor* input,
                                    const faltung_tensor* output) {
  return guarded([&] {
    const auto [from, to, executor] = for_all(ranks_of(plan), [&] {
      const TensorView written = read_tensor(output, "output");
      return std::tuple{read_tensor(input, "input"), written, executor_on(plan->device, stream, written.empty())};
    });
    distributed::run(plan->state.get(), executor, {from, to});
  });
}

faltung_status faltung_mpi_plan_run_step(faltung_mpi_plan* plan, void* stream, const faltung_arguments* arguments) {
  return guarded([&] {
    thread_local Lists lists;  // so that a run allocates nothing
    const auto [read, executor] = for_all(ranks_of(plan), [&] {
      return std::pair{lists.read(arguments), executor_on(plan->device, stream, lists.are_empty())};
    });
    distributed::run_step(plan->state.get(), executor, read);
  });
}

faltung_status faltung_mpi_plan_run_loop(faltung_mpi_plan* plan, void* stream, const faltung_loop* loop,
                                         int64_t steps) {
  return guarded([&] {
    thread_local Lists lists;
    const Executor executor = for_all(ranks_of(plan), [&] {
      lists.read(loop);
      if (plan->state_count > 0 && loop->state_count != plan->state_count)
        reject("state: it has ", loop->state_count, " arrays, but the plan was made for ", plan->state_count);
      return executor_on(plan->device, stream, lists.are_empty());
    });
    distributed::run_loop(plan->state.get(), executor, lists.inputs, steps);
  });
}

faltung_status faltung_mpi_plan_halo(const faltung_mpi_plan* plan, faltung_list* low, faltung_list* high,
                                     int* corners) {
  return guarded([&] {
    required(low, "low");
    required(high, "high");
    required(corners, "corners");
    const faltung::Halo halo = distributed::halo(ranks_of(plan));
    *low = list_of(halo.low);
    *high = list_of(halo.high);
    *corners = halo.corners ? 1 : 0;
  });
}

faltung_status faltung_mpi_plan_depth(const faltung_mpi_plan* plan, int64_t* depth) {
  return guarded([&] { required(depth, "depth") = distributed::depth(ranks_of(plan)); });
}

faltung_status faltung_mpi_plan_describe(const faltung_mpi_plan* plan, const char** text) {
  return guarded([&] { required(text, "text") = required(plan, "plan").description.c_str(); });
}

void faltung_mpi_plan_destroy(faltung_mpi_plan* plan) { delete plan; }
