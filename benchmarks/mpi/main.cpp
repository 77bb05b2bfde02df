// Weak scaling: a step on one periodic block, against a step on as many blocks as there are ranks.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <thread>
#include <vector>

#include <faltung/mpi.hpp>

#include "common/arguments.hpp"

namespace {

using namespace faltung;

constexpr const char* usage =
    "usage: mpiexec -n RANKS faltung-bench-mpi [--size 256] [--rounds 15] [--device host|gpu] [--gpu-aware]\n"
    "Each rank has a block of size^3 floats. Give each one core and OMP_NUM_THREADS=1, or one GPU.\n";

struct Filter {
  const char* name;
  enum { dense, separable, star } form;
  int taps;
};
constexpr Filter filters[] = {
    {"dense 3x3x3", Filter::dense, 3}, {"star 9+9+9", Filter::star, 9}, {"separable 9x9x9", Filter::separable, 9}};

/// A barrier that leaves the core to others.
void meet(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

class Benchmark {
 public:
  Benchmark(Device device, Index n, mpi::Transport transport)
      : stream_(device.is_host() ? calling_thread() : StreamRef(own_stream_.emplace(device))),
        input_(tensor(Buffer<float>(stream_, n * n * n), {n, n, n})),
        output_(tensor(Buffer<float>(stream_, n * n * n), {n, n, n})),
        transport_(transport) {
    int shape[3] = {}, periodic[3] = {1, 1, 1};
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Dims_create(ranks_, 3, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 3, shape, periodic, 0, &grid_);
    // All blocks are the same, so the periodic whole has the outputs of one periodic block.
    samples_.resize(n * n * n);
    for (std::size_t i = 0; i < samples_.size(); ++i) samples_[i] = static_cast<float>(i * 7919 % 1009) / 1009;
    if (rank_ != 0) return;
    std::printf("%d x %d x %d ranks with %lld^3 floats each, on %s; median ms for a step\n\n", shape[0], shape[1],
                shape[2], static_cast<long long>(n), device.properties().name.c_str());
    std::printf("%-16s %9s %13s %12s %11s\n", "step", "one rank", "all, no halos", "distributed", "efficiency");
  }
  ~Benchmark() { MPI_Comm_free(&grid_); }

  void run(const Filter& filter, Index rounds) {
    std::vector<float> weights(filter.taps * filter.taps * filter.taps);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = 1 / static_cast<float>(i + 3);
    const auto line = tensor(weights.data(), {filter.taps});
    if (filter.form == Filter::star) return compare(filter.name, star(line, line, line), rounds);
    if (filter.form == Filter::separable) return compare(filter.name, separable(line, line, line), rounds);
    compare(filter.name, tensor(weights.data(), {filter.taps, filter.taps, filter.taps}), rounds);
  }

  /// The wave equation of eighth order, as single steps and as a loop.
  void run_wave(Index rounds) {
    static constexpr float second[] = {-1 / 560.F, 8 / 315.F, -0.2F,     1.6F,      -205 / 72.F,
                                       1.6F,       -0.2F,     8 / 315.F, -1 / 560.F};
    const auto wave = [d2 = tensor(second, 9)](Expr u, Expr previous, Expr c) {
      return 2 * u - previous + c * correlate(u, star(d2, d2, d2), {.boundary = Boundary::wrap});
    };
    const Tensor<float> c = tensor(Buffer<float>(stream_, input_.buffer().size()), input_.extents());
    evaluate(stream_, [](Expr u) { return u / 16; }, {input_}, {c});
    const auto stepping = [&](const auto& plan) {
      return [&](int steps) {
        for (int step = 0; step < steps; ++step) plan(stream_, {input_, output_, c}, {output_});
      };
    };
    const auto local = plan_evaluate(stream_, wave, {input_, output_, c}, {output_});
    const auto distributed = mpi::plan_evaluate(stream_, grid_, wave, {input_, output_, c}, {output_}, {}, transport_);
    compare("wave step", stepping(local), stepping(distributed), rounds);

    const auto leapfrog = [&](Expr u, Expr previous, Expr speed) { return std::tuple{wave(u, previous, speed), u}; };
    const auto looping = [&](const auto& plan) {
      return [&](int steps) { plan(stream_, {input_, output_, c}, steps); };
    };
    const auto local_loop = plan_iterate(stream_, leapfrog, {input_, output_, c}, steps_);
    const auto distributed_loop =
        mpi::plan_iterate(stream_, grid_, leapfrog, {input_, output_, c}, steps_, {}, transport_);
    compare("wave loop", looping(local_loop), looping(distributed_loop), rounds);
  }

 private:
  /// Runs so many steps.
  using Steps = std::function<void(int)>;

  template <class Weights>
  void compare(const char* name, const Weights& weights, Index rounds) {
    const Options options{.boundary = Boundary::wrap, .method = Method::direct};
    const auto local = plan_correlate(stream_, input_, weights, output_, options);
    const auto distributed = mpi::plan_correlate(stream_, grid_, input_, weights, output_, options, transport_);
    const auto stepping = [&](const auto& plan) {
      return [&](int steps) {
        for (int step = 0; step < steps; ++step) plan(stream_, input_, output_);
      };
    };
    compare(name, stepping(local), stepping(distributed), rounds);
  }

  void compare(const char* name, const Steps& local, const Steps& distributed, Index rounds) {
    if (result_of(local) != result_of(distributed)) throw std::runtime_error(std::string(name) + " is wrong");

    // The three take turns, so that a change in the machine's speed meets them alike.
    std::vector<double> alone, together, exchanging;
    for (Index round = 0; round < rounds; ++round) {
      alone.push_back(step_ms(local, rank_ == 0));
      together.push_back(step_ms(local, true));
      exchanging.push_back(step_ms(distributed, true));
    }
    if (rank_ != 0) return;
    std::printf("%-16s %9.3f %13.3f %12.3f %10.0f%%\n", name, median(alone), median(together), median(exchanging),
                100 * median(alone) / median(exchanging));
    std::fflush(stdout);
  }

  std::vector<float> result_of(const Steps& run) const {
    std::vector<float> result(output_.buffer().size());
    stream_.copy(input_.buffer(), samples_).copy(output_.buffer(), samples_);
    run(2);
    stream_.copy(result, output_.buffer()).synchronize();
    return result;
  }

  /// The time of the slowest rank.
  double step_ms(const Steps& run, bool takes_part) const {
    MPI_Barrier(grid_);
    const double start = MPI_Wtime();
    if (takes_part) run(steps_);
    stream_.synchronize();
    double ms = 1e3 * (MPI_Wtime() - start) / steps_;
    meet(grid_);
    MPI_Allreduce(MPI_IN_PLACE, &ms, 1, MPI_DOUBLE, MPI_MAX, grid_);
    return ms;
  }

  static double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
  }

  std::optional<Stream> own_stream_;
  StreamRef stream_;
  Tensor<float> input_;
  Tensor<float> output_;
  mpi::Transport transport_;
  int steps_ = stream_.device().is_host() ? 4 : 40;
  std::vector<float> samples_;
  MPI_Comm grid_ = MPI_COMM_NULL;
  int ranks_ = 0;
  int rank_ = 0;
};

/// The ranks of a node take its GPUs in turn.
Device gpu_of_rank() {
  MPI_Comm node = MPI_COMM_NULL;
  int rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_free(&node);
  return Device::gpu(rank % std::max(Device::gpu_count(), 1));
}

void run(bench::Arguments arguments) {
  if (arguments.flag("--help")) return static_cast<void>(std::fputs(usage, stdout));
  const Index size = arguments.number("--size", 256, 4);
  const Index rounds = arguments.number("--rounds", 15, 1);
  const bool on_gpu = arguments.choice("--device", {"host", "gpu"}) == "gpu";
  const auto transport = arguments.flag("--gpu-aware") ? mpi::Transport::gpu_aware : mpi::Transport::through_host;
  arguments.finish();
  Benchmark benchmark(on_gpu ? gpu_of_rank() : Device::host(), size, transport);
  for (const Filter& filter : filters) benchmark.run(filter, rounds);
  benchmark.run_wave(rounds);
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    run({argc, argv});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "faltung-bench-mpi: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
