// Chooses a thread's run and a block's box for a kernel that gathers, by an estimate of the time.
#include <algorithm>
#include <cmath>
#include <set>

#include <faltung/detail/model/chains.hpp>

#include "kernels/gpu/gather/code.hpp"
#include "kernels/model/traffic.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr int lanes = 32;
constexpr int usual_threads = 192;
constexpr int most_shared_bytes = 40 << 10;

// Of a multiprocessor of an H100.
constexpr double clocks_a_microsecond = 1700;
constexpr double instructions_a_clock = 3;  ///< of a warp
constexpr double l1_bytes = 160 << 10;
constexpr double l2_bytes_a_clock = 24;
constexpr double memory_bytes_a_clock = 13;
constexpr double clocks_a_wait = 500;

Index taps_of(const Problem& problem, const Hints& hints) {
  return problem.form == Form::sparse && hints.knows_weights ? std::ssize(hints.nonzero) : problem.weight_count();
}

class Rating {
 public:
  Rating(const Problem& problem, const Hints& hints, int multiprocessors)
      : problem_(problem),
        hints_(hints),
        multiprocessors_(multiprocessors),
        by_input_(axes_by(problem, &Axis::input_stride)),
        by_output_(axes_by(problem, &Axis::output_stride)) {}

  /// The lanes of a warp follow the input. The block then doubles along the axis that saves the most traffic, while
  /// there are enough blocks for all multiprocessors.
  GatherBlocking shaped(int axis, int run, int parts) const {
    GatherBlocking blocking{.axis = axis, .run = run, .parts = parts};
    const int least = lesser(lanes, 256 / parts);
    const auto runs = [&](int a) { return ceil_div<Index>(problem_.axes[a].output_extent, a == axis ? run : 1); };
    const auto evenly = [&](int a, Index most) {
      return static_cast<int>(
          runs(a) > 8 * most ? most : ceil_div(runs(a), greater<Index>(std::lround(1.0 * runs(a) / most), 1)));
    };
    int threads = 1;
    for (const int a : by_input_)
      threads *= blocking.threads[a] = threads >= least ? 1 : evenly(a, ceil_div(least, threads));
    while (threads * parts < usual_threads) {
      std::optional<GatherBlocking> best;
      double least = std::numeric_limits<double>::infinity();
      for (const int a : by_input_) {
        GatherBlocking next = blocking;
        next.threads[a] = evenly(a, 2 * blocking.threads[a]);
        const double each = fetched(next) * blocks_of(next);
        if (next.threads[a] <= blocking.threads[a] || each >= 0.999 * least || !fits(next)) continue;
        least = each;
        best = next;
      }
      if (!best || (threads * parts >= lanes && blocks_of(*best) < 2 * multiprocessors_)) break;
      blocking = *best;
      threads = std::reduce(blocking.threads, blocking.threads + max_rank, 1, std::multiplies());
    }
    return blocking;
  }

  double blocks_of(const GatherBlocking& blocking) const {
    double blocks = 1;
    for (int a = 0; a < problem_.rank; ++a)
      blocks *= static_cast<double>(ceil_div<Index>(problem_.axes[a].output_extent, blocking.tile(a)));
    return blocks;
  }

  double microseconds(const GatherBlocking& blocking) const {
    const GatherCode code = write_gather(problem_, hints_, blocking);
    const Index spread = problem_.is_gated ? 1 : code.spread(multiprocessors_);
    const double share = static_cast<double>(ceil_div(code.rounds, spread)) / static_cast<double>(code.rounds);
    const GatherEffort effort{share * code.effort.instructions, share * code.effort.samples,
                              share * code.effort.weights, share * code.effort.waits};
    const double blocks = std::ceil(static_cast<double>(code.blocks * spread) / multiprocessors_);
    const double warps = blocks * code.threads / lanes;
    const double instructions = effort.instructions + 20 + 6 * problem_.rank + 4 * blocking.run;
    const double lines = lines_of(blocking, size_of(problem_.input_type),
                                  [](const Axis& axis) { return axis.input_stride * axis.step; });
    const double weight_lines =
        lines_of(blocking, size_of(problem_.weight_type), [](const Axis& axis) { return axis.bank_stride; });
    const double resident = lesser(blocks, 768.0 / code.threads);
    const double own = fetched(blocking);
    const double misses = std::clamp(own * resident / l1_bytes, 1.0, 3.0);
    int whole[max_rank];
    for (int a = 0; a < problem_.rank; ++a)
      whole[a] = static_cast<int>(lesser<Index>(problem_.axes[a].output_extent, 1 << 30));
    const std::array clocks{warps * instructions / instructions_a_clock,
                            warps * (effort.samples * lines + effort.weights * weight_lines + 2 * blocking.run),
                            blocks * own * share * misses / l2_bytes_a_clock,
                            touched(whole) / multiprocessors_ / memory_bytes_a_clock,
                            std::ceil(blocks / resident) * (effort.waits * clocks_a_wait + 3 * instructions)};
    double cubes = 0;
    for (const double each : clocks) cubes += each * each * each;
    return std::cbrt(cubes) / clocks_a_microsecond;
  }

  bool fits(const GatherBlocking& blocking) const {
    const int threads = std::reduce(blocking.threads, blocking.threads + max_rank, blocking.parts, std::multiplies());
    const bool has_room =
        !blocking.interleaves || blocking.tile(blocking.axis) <= problem_.axes[blocking.axis].output_extent;
    return has_room && threads <= 512 &&
           threads * blocking.run * size_of(problem_.sum_type) * 5 / 4 <= most_shared_bytes;
  }

 private:
  /// The bytes that a box of outputs reads and writes, with the sectors that its runs share with others.
  double touched(const int (&box)[max_rank]) const {
    const auto bytes_of = [](const Traffic& traffic) { return traffic.bytes + traffic.sector * traffic.runs; };
    Traffic footprint(size_of(problem_.input_type), 32);
    Traffic of_a_tap = footprint;
    Traffic outputs(size_of(problem_.output_type), 32);
    double filters = problem_.is_bank() ? 1 : 0;
    for (const int a : by_input_) {
      const Axis& axis = problem_.axes[a];
      if (1.0 * box[a] * axis.taps >= static_cast<double>(lesser(axis.span(box[a]), axis.input_extent))) {
        footprint.add_axis(static_cast<double>(lesser(axis.span(box[a]), axis.input_extent)), axis.input_stride);
      } else {
        std::array lattices{std::pair<Index, Index>(axis.step, box[a]), std::pair(axis.dilation, axis.taps)};
        std::ranges::sort(lattices);
        for (const auto& [step, count] : lattices)
          footprint.add_axis(static_cast<double>(count), step * axis.input_stride);
      }
      of_a_tap.add_axis(box[a], axis.step * axis.input_stride);
      filters *= axis.bank_stride != 0 ? box[a] : 1;
    }
    for (const int a : by_output_) outputs.add_axis(box[a], problem_.axes[a].output_stride);
    const auto taps = static_cast<double>(greater<Index>(taps_of(problem_, hints_), 1));
    return lesser(bytes_of(footprint),
                  problem_.form == Form::separable ? bytes_of(footprint) : taps * bytes_of(of_a_tap)) +
           bytes_of(outputs) * (problem_.beta.is(0) ? 1 : 2) + filters * taps * size_of(problem_.weight_type);
  }

  double fetched(const GatherBlocking& blocking) const {
    int box[max_rank];
    for (int a = 0; a < max_rank; ++a) box[a] = blocking.tile(a);
    return touched(box);
  }

  /// The turns that the L1 cache takes for one load of a warp.
  template <class Stride>
  double lines_of(const GatherBlocking& blocking, int element_bytes, const Stride& stride_of) const {
    constexpr Index line = 128;
    double count = 0;
    for (const Index first : {Index{1} << 58, (Index{1} << 58) + line / 2}) {
      std::set<Index> lines;
      for (int lane = 0; lane < lanes; ++lane) {
        Index address = first;
        int digits = lane;
        for (const int a : by_input_) {
          address += digits % blocking.threads[a] * blocking.pitch(a) * stride_of(problem_.axes[a]) * element_bytes;
          digits /= blocking.threads[a];
        }
        lines.insert(address / line + (digits % blocking.parts << 20));
      }
      count += static_cast<double>(lines.size()) / 2;
    }
    return count;
  }

  const Problem& problem_;
  const Hints& hints_;
  int multiprocessors_;
  std::vector<int> by_input_;
  std::vector<int> by_output_;
};

}  // namespace

std::vector<RatedGather> gathers_for(const Problem& problem, const Hints& hints, int multiprocessors) {
  const bool is_cut = cuts_chains(problem);
  const bool has_long_list = problem.form == Form::sparse && taps_of(problem, hints) > most_weights;
  if ((is_cut && (problem.form != Form::dense || problem.renormalize)) || problem.sum_type == ElementType::int1024 ||
      has_long_list || problem.weight_count() > Index{1} << 30) {
    return {};
  }
  const Rating rating(problem, hints, multiprocessors);
  const int longest = problem.renormalize ? 4 : std::clamp(64 / size_of(problem.sum_type), 4, 8);
  std::vector<RatedGather> rated;
  const Index parts = is_cut ? Cut::of(problem).count(problem) : 1;
  const auto add = [&](const GatherBlocking& blocking) {
    if (rating.fits(blocking) && rating.blocks_of(blocking) < 2e9 / 512)
      rated.push_back({blocking, rating.microseconds(blocking)});
  };
  const auto rate = [&](int axis, int run) {
    for (int most = 1; most < 8 * parts && most <= 256; most = most == 64 ? 256 : 8 * most) {
      GatherBlocking blocking =
          rating.shaped(axis, run, static_cast<int>(ceil_div(parts, ceil_div<Index>(parts, most))));
      add(blocking);
      if (run == 1 || blocking.threads[axis] == 1) continue;
      blocking.interleaves = true;
      add(blocking);
      // Outputs that are a dilation apart share their samples.
      const Index dilation = problem.axes[axis].dilation;
      if (dilation < 2 * lanes || dilation > 512) continue;
      std::fill_n(blocking.threads, max_rank, 1);
      blocking.threads[axis] = static_cast<int>(dilation);
      add(blocking);
    }
  };
  rate(0, 1);
  for (int a = 0; a < problem.rank; ++a) {
    const Index extent = problem.axes[a].output_extent;
    for (const Index most : {longest / 2, longest}) {
      if (extent > most / 2 && extent > 1) rate(a, static_cast<int>(ceil_div(extent, ceil_div(extent, most))));
    }
  }
  std::ranges::stable_sort(rated, {}, &RatedGather::microseconds);
  return rated;
}

}  // namespace faltung::detail::gpu
