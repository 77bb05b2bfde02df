// Overlap-save in one kernel: the choice of a block kernel, and its launches.
#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>

#include <faltung/runtime/kernel_cache.hpp>

#include "backends/host/fork.hpp"
#include "kernels/fft/gpu/launch.hpp"
#include "kernels/fft/ways.hpp"

namespace faltung::detail::fft {
namespace {

struct Size {
  Radices radices;
  double in_float;  ///< picoseconds for each point, on an H100
  double in_double;
  bool prebuilt;  ///< for arrays of float
};

constexpr double too_large = unbounded_cost;
constexpr std::array sizes{Size{{16, 16, 8}, 8.6, 15.7, false}, Size{{16, 16, 16}, 9.4, 15.7, true},
                           Size{{32, 16, 16}, 9.0, 18, false}, Size{{32, 32, 16}, 9.2, too_large, true}};

/// What a point costs on top where the last axis is a batch, and the tile takes only a part of each sector of memory.
double scatter_cost(const Problem& problem, const Shape& shape) {
  const Axis& last = problem.axes[problem.rank - 1];
  if (last.filtered) return 0;
  const Index sector = lesser<Index>(last.output_extent, 32 / size_of(problem.sum_type));
  return 5 * greater(static_cast<double>(sector) / static_cast<double>(shape.extents[problem.rank - 1]) - 1, 0.0);
}

std::size_t shared_bytes_of(const Problem& problem, const Radices& radices) {
  return radices.shared_bytes(static_cast<int>(point_bytes(problem)));
}

struct Choice {
  Radices radices;
  Shape shape;
  bool prebuilt = false;
  double cost = too_large;
};

Choice best_choice(Device device, const Problem& problem, Compilation compilation) {
  constexpr ElementType f32 = ElementType::float32;
  const bool floats = problem.input_type == f32 && problem.output_type == f32 && problem.sum_type == f32;
  Choice best;
  double lowest = too_large;
  for (const Size& size : sizes) {
    const Radices& radices = size.radices;
    const bool prebuilt = floats && size.prebuilt;
    const auto shared_bytes = shared_bytes_of(problem, radices);
    if (shared_bytes > device.properties().shared_bytes_per_block) continue;
    if (!prebuilt && compilation == Compilation::never) continue;
    const auto shape = shape_of_size(problem, radices.points(), radices.first);
    if (!shape) continue;
    const double cost =
        (transform_count(problem, *shape) + static_cast<double>(problem.filter_count())) * radices.points() *
        ((holds_doubles(problem.sum_type) ? size.in_double : size.in_float) + scatter_cost(problem, *shape));
    // A one-shot call waits for the compiler only for a large gain.
    const double weighted = !prebuilt && compilation == Compilation::once_it_pays ? 4 * cost : cost;
    if (weighted < lowest) {
      lowest = weighted;
      best = {radices, *shape, prebuilt, cost};
    }
  }
  return best;
}

/// The KernelCache would hash the whole source for every one-shot call.
RawKernel kernel_for(Device device, const Problem& problem, const Choice& choice) {
  using Key = std::tuple<const DeviceState*, int, ElementType, ElementType, ElementType, ElementType, bool, bool>;
  struct Loaded {
    std::mutex mutex;
    std::map<Key, RawKernel> kernels;
  };
  Loaded& loaded = immortal<Loaded>();

  const int points = choice.radices.points();
  const Key key{state_of(device),    points,
                problem.sum_type,    problem.input_type,
                problem.output_type, problem.weight_type,
                problem.renormalize, problem.beta.is(0)};
  std::unique_lock lock(loaded.mutex);
  if (const auto found = loaded.kernels.find(key); found != loaded.kernels.end()) return found->second;
  lock.unlock();
  const RawKernel kernel =
      choice.prebuilt
          ? prebuilt_kernel(device, std::to_string(points), problem.sum_type)
          : RawKernel(KernelCache::instance().get(device, block_source(problem, choice.radices)), "faltung_fft");
  kernel.set_max_shared_bytes(shared_bytes_of(problem, choice.radices));
  lock.lock();
  return loaded.kernels.emplace(key, kernel).first->second;
}

/// Its spectra follow the table of twiddles, and the traits of the filters follow them.
class InBlocks final : public SpectralKernel {
 public:
  InBlocks(Device device, const Problem& problem, const Choice& choice)
      : problem_(problem),
        choice_(choice),
        filters_(cut(problem, choice.shape).filters),
        footprint_(footprint_of(
            problem, cut(problem, choice.shape), 8,
            choice.cost / (transform_count(problem, choice.shape) + static_cast<double>(problem.filter_count())) /
                (tile_sums_slowness * tap_cost(device, problem)))),
        kernel_(kernel_for(device, problem, choice)),
        spread_(prebuilt_kernel(device, "spread", real_type(problem))),
        resident_(greater(kernel_.blocks_per_multiprocessor(choice.radices.threads(), shared_bytes()), 1) *
                  device.properties().multiprocessors) {}

  Index spectra_bytes() const override { return offset_of(filters_) + filters_ * Index{sizeof(FilterTraits)}; }

  void prime(const Problem& problem, const void* weights, const LaunchContext& context) const override {
    Arguments arguments = arguments_for(problem, {.weights = weights}, context);
    arguments.makes_spectra = true;
    context.site.stream->fill_bytes(arguments.traits, 0, filters_ * sizeof(FilterTraits));
    launch_plain(*context.site.stream, spread_, arguments, filters_, choice_.radices.points());
    launch_blocks(*context.site.stream, arguments, arguments.tiles.filters);
  }

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    Arguments arguments = arguments_for(problem, operands, context);
    if (context.gate != nullptr) {
      close_gate(arguments, context);
      arguments.transform_stride = greater(arguments.tiles.total() / gate_scouts, 1U);
      rehearse(*context.site.stream, arguments);
    }
    launch_blocks(*context.site.stream, arguments, arguments.tiles.total());
  }

  bool may_give_way() const override { return true; }

  std::string describe() const override {
    using std::to_string;
    const int threads = choice_.radices.threads();
    return std::string("kernel: ") + (choice_.prebuilt ? "prebuilt" : "specialised") + " fft " +
           to_string(choice_.radices.points()) + "\n" + describe_tile(problem_, choice_.shape) + "grid: blocks of " +
           to_string(threads) + " threads, " + to_string(kernel_.attributes().registers) + " registers and " +
           to_string(shared_bytes()) + " bytes of shared memory; " +
           to_string(kernel_.blocks_per_multiprocessor(threads, shared_bytes())) + " at once on a multiprocessor\n";
  }

 private:
  Index offset_of(Index filter) const {
    return (choice_.radices.twiddles() + filter * choice_.radices.points()) * point_bytes(problem_);
  }

  std::size_t shared_bytes() const { return shared_bytes_of(problem_, choice_.radices); }

  Arguments arguments_for(const Problem& problem, const Operands& operands, const LaunchContext& context) const {
    return {.problem = problem,
            .operands = operands,
            .tiles = cut(problem, choice_.shape),
            .spectra = spectra() + offset_of(context.first_filter),
            .traits = reinterpret_cast<FilterTraits*>(spectra() + offset_of(filters_)) + context.first_filter,
            .footprint = footprint_,
            .rows = Divisor::of(choice_.shape.extents[choice_.shape.lead] / choice_.radices.first),
            .radices = choice_.radices,
            .twiddles = spectra()};
  }

  /// The gate opens if the blocks would take longer than the direct kernels, or one scout a good part of that, since
  /// the others would wait for a block that meets a few such. Ordinary samples never open it.
  void rehearse(const StreamRef& stream, Arguments arguments) const {
    const unsigned total = arguments.tiles.total();
    const unsigned scouts = lesser(total, gate_scouts);
    const Cost direct = direct_cost(stream.device(), arguments.problem);
    const double a_block = direct.of(arguments.problem.output_count()) / (tile_sums_slowness * direct.each) / resident_;
    const double ordinary = 1.1 * footprint_.transform_cost;
    const double turns = ceil_div(total, resident_);
    arguments.rehearses = true;
    arguments.gate_limit = as_limit(scouts * greater(0.8 * a_block / turns, ordinary));
    arguments.scout_limit = as_limit(greater(a_block / std::clamp(turns, 2.0, 4.0), 2 * ordinary));
    launch_blocks(stream, arguments, scouts);
  }

  /// Tiles at the ends of a line take longer, so blocks with equal shares of all tiles would finish far apart.
  void launch_blocks(const StreamRef& stream, Arguments& arguments, unsigned turns) const {
    constexpr unsigned waves = 16;
    arguments.turns = turns;
    const unsigned blocks = lesser(turns, waves * resident_);
    void* parameter = &arguments;
    launch(stream, kernel_, {blocks, static_cast<unsigned>(choice_.radices.threads()), shared_bytes()}, &parameter);
  }

  Problem problem_;
  Choice choice_;
  Index filters_;
  Footprint footprint_;
  RawKernel kernel_;
  RawKernel spread_;
  unsigned resident_;  ///< the blocks that the device holds at once
};

}  // namespace

double block_cost(Device device, const Problem& problem, Compilation compilation) {
  return best_choice(device, problem, compilation).cost;
}

Offer in_blocks(const StreamRef& stream, const Problem& problem, Compilation compilation) {
  const Device device = stream.device();
  return SpectralKernel::offer(stream,
                               std::make_shared<InBlocks>(device, problem, best_choice(device, problem, compilation)));
}

}  // namespace faltung::detail::fft
