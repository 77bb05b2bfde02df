// Overlap-save on the host: the threads that share the tiles.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <exception>
#include <mutex>

#include "kernels/fft/host/shape.hpp"
#include "kernels/fft/host/transform.hpp"
#include "kernels/host/scratch.hpp"
#include "kernels/host/sums.hpp"

namespace faltung::detail::fft {
namespace {

constexpr Index alignment = host::cache_line;

class OnHost final : public SpectralKernel {
 public:
  OnHost(const Problem& problem, const HostShape& chosen, Index slots)
      : problem_(problem),
        shape_(chosen.shape),
        tiles_(cut(problem, shape_)),
        twiddles_(Twiddles::of(chosen.line, holds_doubles(problem.sum_type))),
        array_bytes_(chosen.line * point_bytes(problem)),
        slot_bytes_(bench_bytes(problem, chosen.line)),
        footprint_(footprint_of(problem, tiles_, 4,
                                chosen.cost /
                                    (transform_count(problem, shape_) + static_cast<double>(problem.filter_count())) /
                                    tap_cost(Device::host(), problem))),
        slots_(slots) {}

  Index spectra_bytes() const override { return tiles_.filters * (array_bytes_ + alignment); }
  Index workspace_bytes() const override { return slots_ == 0 ? 0 : alignment + slots_ * slot_bytes_; }

  void prime(const Problem& problem, const void* weights, const LaunchContext& context) const override {
    Tiles tiles = cut(problem, shape_);
    tiles.line = static_cast<unsigned>(twiddles_->points());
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
    return std::string("kernel: ") + host::instruction_set().name + " fft " + std::to_string(twiddles_->points()) +
           "\n" + describe_tile(problem_, shape_);
  }

 private:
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
          problem, operands, tiles, footprint_, *twiddles_, mine, mine + array_bytes_, mine + 2 * array_bytes_};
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
  std::shared_ptr<const Twiddles> twiddles_;
  Index array_bytes_;
  Index slot_bytes_;  ///< all that one thread works in
  Footprint footprint_;
  Index slots_;  ///< the threads that can work in the workspace at once, or 0 if they need none
};

}  // namespace

double host_cost(const Problem& problem, const Budget& budget) { return best_host_shape(problem, budget).cost; }

Offer on_host(const StreamRef& stream, const Problem& problem, const Budget& budget) {
  const Budget taken = within_reason(problem, budget, host_cost);
  const HostShape chosen = best_host_shape(problem, taken);
  const Index useful = lesser<Index>(cut(problem, chosen.shape).total(), budget.threads);
  const Index bytes = bench_bytes(problem, chosen.line);
  const Index slots =
      bytes <= most_scratch_bytes ? 0 : std::clamp<Index>((taken.wanted - alignment) / bytes, 1, useful);
  if (slots > 0 && alignment + slots * bytes > budget.limit) return no_room(alignment + bytes, budget.limit);
  return SpectralKernel::offer(stream, std::make_shared<OnHost>(problem, chosen, slots));
}

}  // namespace faltung::detail::fft
