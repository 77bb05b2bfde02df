// Overlap-save on the host: the choice of a tile, and the threads that share the tiles.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <exception>
#include <mutex>

#include "kernels/fft/host/guard.hpp"
#include "kernels/fft/host/transform.hpp"
#include "kernels/fft/ways.hpp"
#include "kernels/host/scratch.hpp"
#include "kernels/host/sums.hpp"

namespace faltung::detail::fft {
namespace {

constexpr Index alignment = 64;

/// A thread keeps a pair of arrays up to this size beside the tiles of the direct kernels. Larger ones are workspace.
constexpr double scratch_bytes = 5 << 19;

/// With their guard. It leaves room for the gaps between planes.
double pair_bytes(const Problem& problem, const Shape& shape) {
  const double points = shape.points();
  const Index longest = *std::max_element(std::begin(shape.extents), std::end(shape.extents));
  const double gaps = points == static_cast<double>(longest) ? 0 : lesser(8 * static_cast<double>(longest), points / 4);
  return (points + gaps + 64) * static_cast<double>(2 * point_bytes(problem) + 4) + guard_bytes_for(0);
}

/// For a point in one pass of FFTW, in float. It has whole kernels for the small powers of two.
double pass_cost(Index length) {
  const Index odd = length >> std::countr_zero(static_cast<UInt64>(length));
  if (length == 1) return 0;
  if (length <= 16 || length == 20 || (odd == 1 && length <= 128)) return 300 + 3 * static_cast<double>(length);
  const double octaves = greater(std::log2(static_cast<double>(length) / 2048), 0.0);
  return (odd == 7 || length / odd < 16 ? 1400 : odd > 5 || length > 256 ? 1100 : 880) + 600 * octaves;
}

/// In picoseconds on a Zen 5 core: the passes, each slower once the tile outgrows the second cache, and starting a row.
double cost_of(const Problem& problem, const Shape& shape, const Budget& budget) {
  const double points = shape.points();
  const double bytes = pair_bytes(problem, shape);
  if (points > most_points || (bytes > scratch_bytes && bytes + alignment > static_cast<double>(budget.wanted))) {
    return 1e60 * bytes;
  }
  const double traffic = 90 * greater(std::log2(bytes / (512 << 10)), 0.0);
  double passes = 3200 + 2 * traffic;
  for (const Index extent : shape.extents) passes += extent > 1 ? 2 * (pass_cost(extent) + traffic) : 0;
  int along = problem.rank - 1;
  while (along > 0 && shape.extents[along] == 1) --along;
  const bool strided = along < problem.rank - 1 && problem.axes[problem.rank - 1].output_extent > 4;
  const double rows = (strided ? 12000 : 0) + 30000 / static_cast<double>(shape.extents[along]);
  const double each = passes * static_cast<double>(point_bytes(problem)) / 8 + rows;
  return (transform_count(problem, shape) + static_cast<double>(problem.filter_count())) * (points * each + 2e5);
}

std::vector<Index> transformed_extents(const Shape& shape) {
  std::vector<Index> extents(std::begin(shape.extents), std::end(shape.extents));
  std::erase(extents, 1);
  return extents;
}

Shape best_shape(const Problem& problem, const Budget& budget) {
  return cheapest_shape(problem, 1, [&](const Shape& shape) { return cost_of(problem, shape, budget); });
}

class OnHost final : public SpectralKernel {
 public:
  OnHost(const Problem& problem, const Shape& shape, const Budget& budget)
      : problem_(problem),
        shape_(shape),
        tiles_(cut(problem, shape)),
        fftw_(transformed_extents(shape), holds_doubles(problem.sum_type)),
        array_bytes_(round_up(fftw_.room() * point_bytes(problem), alignment)),
        slot_bytes_(2 * array_bytes_ + guard_bytes_for(fftw_.planes().size())),
        footprint_(footprint_of(problem, tiles_, 4,
                                cost_of(problem, shape, {budget.limit}) /
                                    (transform_count(problem, shape) + static_cast<double>(problem.filter_count())) /
                                    tap_cost(Device::host(), problem),
                                fftw_.planes().pitch() - fftw_.planes().points)),
        slots_(slots_within(budget)) {}

  Index spectra_bytes() const override { return tiles_.filters * (array_bytes_ + alignment); }
  Index workspace_bytes() const override { return slots_ == 0 ? 0 : alignment + slots_ * slot_bytes_; }

  void prime(const Problem& problem, const void* weights, const LaunchContext& context) const override {
    const Tiles tiles = cut(problem, shape_);
    share_out(tiles.filters, problem, {.weights = weights}, tiles, context,
              [&](const Bench& bench, unsigned first, unsigned end) {
                for (unsigned filter = first; filter < end; ++filter) {
                  traits(context, filter) = transform_filter(bench, filter, spectrum(context, filter));
                }
              });
  }

  /// Every few transforms are scouts. If they cost more than their direct sums would, the direct engine does everything
  /// instead. Whether it does depends on the samples alone.
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    const Tiles tiles = cut(problem, shape_);
    const unsigned stride = std::min(tiles.total(), 13U);
    const auto is_scout = [&](unsigned n) { return n % stride == stride / 2; };
    const unsigned scouts = (tiles.total() + (stride - 1) / 2) / stride;
    const double each = static_cast<double>(problem.output_count()) / tiles.total();
    const double limit = 1.1 * greater<double>(each, footprint_.transform_cost) * scouts;
    std::atomic<Index> cost = 0;
    const auto gives_way = [&] { return static_cast<double>(cost) > limit; };
    // Where outputs cannot be written twice, the scouts only look, and before any is written.
    const bool looks_first = !can_be_overwritten(problem);
    const auto take = [&](const Bench& bench, unsigned first, unsigned end, bool of_scouts) {
      for (unsigned n = first; n < end && !gives_way(); ++n) {
        if (of_scouts ? !is_scout(n) : is_scout(n) && !looks_first) continue;
        const unsigned filter = tiles.filter_of(n);
        const void* given = of_scouts && looks_first ? nullptr : spectrum(context, filter);
        const float spent = convolve_tiles(bench, n, given, traits(context, filter),
                                           of_scouts ? limit - static_cast<double>(cost) : unbounded_cost);
        if (of_scouts) cost += static_cast<Index>(std::ceil(spent));
      }
    };
    if (looks_first) {
      share_out(tiles.total(), problem, operands, tiles, context,
                [&](const Bench& bench, unsigned first, unsigned end) { take(bench, first, end, true); });
    }
    share_out(tiles.total(), problem, operands, tiles, context, [&](const Bench& bench, unsigned first, unsigned end) {
      if (!looks_first) take(bench, first, end, true);
      take(bench, first, end, false);
    });
    if (gives_way()) host::run_uncut(problem, operands, context.site.threads);
  }

  std::string describe() const override {
    return "kernel: fftw " + std::to_string(tiles_.points) + "\n" + describe_tile(problem_, shape_);
  }

 private:
  /// How many threads can work in the workspace at once, or 0 if they need none.
  Index slots_within(const Budget& budget) const {
    if (pair_bytes(problem_, shape_) <= scratch_bytes) return 0;
    const Index useful = lesser<Index>(tiles_.total(), budget.threads);
    return greater<Index>(lesser((budget.wanted - alignment) / slot_bytes_, useful), 1);
  }

  std::byte* spectrum(const LaunchContext& context, Index filter) const {
    return spectra() + (context.first_filter + filter) * (array_bytes_ + alignment);
  }

  FilterTraits& traits(const LaunchContext& context, Index filter) const {
    return *reinterpret_cast<FilterTraits*>(spectrum(context, filter) + array_bytes_);
  }

  /// Calls `work(bench, first, end)` with each thread's run of the numbers below `count`, whose tiles overlap.
  template <class Work>
  void share_out(Index count, const Problem& problem, const Operands& operands, const Tiles& tiles,
                 const LaunchContext& context, const Work& work) const {
    const Index tasks = lesser(lesser<Index>(context.site.threads.count, count), slots_ == 0 ? count : slots_);
    const host::Scratch scratch(slots_ == 0 ? tasks * slot_bytes_ : 0);
    std::byte* const arrays = aligned(slots_ == 0 ? scratch.data() : context.workspace, alignment);

    std::mutex mutex;
    std::exception_ptr error;
    const auto task = [&](int t) {
      std::byte* mine = arrays + slot_bytes_ * t;
      const Bench bench{
          problem, operands, tiles, footprint_, fftw_, mine, mine + array_bytes_, mine + 2 * array_bytes_};
      try {
        work(bench, static_cast<unsigned>(count * t / tasks), static_cast<unsigned>(count * (t + 1) / tasks));
      } catch (...) {
        const std::scoped_lock lock(mutex);
        error = std::current_exception();
      }
    };
    context.site.threads.for_each(static_cast<int>(tasks), task);
    if (error) std::rethrow_exception(error);
  }

  Problem problem_;
  Shape shape_;
  Tiles tiles_;
  Fftw fftw_;
  Index array_bytes_;
  Index slot_bytes_;  ///< all that one thread works in
  Footprint footprint_;
  Index slots_;
};

}  // namespace

double host_cost(const Problem& problem, const Budget& budget) {
  return cost_of(problem, best_shape(problem, budget), budget);
}

Offer on_host(const StreamRef& stream, const Problem& problem, const Budget& budget) {
  const Budget taken = within_reason(problem, budget, host_cost);
  const auto kernel = std::make_shared<OnHost>(problem, best_shape(problem, taken), taken);
  if (kernel->workspace_bytes() > budget.limit) return no_room(kernel->workspace_bytes(), budget.limit);
  return SpectralKernel::offer(stream, kernel);
}

}  // namespace faltung::detail::fft
