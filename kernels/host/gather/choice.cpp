// Chooses the shape of a block by an estimate of its cycles.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "kernels/host/cycles.hpp"
#include "kernels/host/gather/gathering.hpp"

namespace faltung::detail::host {
namespace {

constexpr double most_bytes = 32 << 20;

/// How the samples that some lines of taps read along an axis grow with the outputs of a block.
struct Spread {
  /// Adds a line, whose taps are sorted.
  void add(const Axis& axis, std::span<const Index> taps) {
    std::map<Index, Index> last;  // by the remainder
    for (const Index tap : taps) {
      const Index at = tap * axis.dilation;
      const auto [found, is_new] = last.try_emplace(at % axis.step, at);
      is_new ? ++intervals : ++gaps[(at - std::exchange(found->second, at)) / axis.step];
    }
  }

  /// Adds a line of all the taps.
  void add(const Axis& axis) {
    const Index common = std::gcd(axis.step, axis.dilation);
    const Index remainders = lesser(axis.step / common, axis.taps);
    intervals += remainders;
    gaps[axis.dilation / common] += axis.taps - remainders;
  }

  double samples(Index outputs) const {
    double count = 1.0 * intervals * outputs;
    for (const auto& [gap, often] : gaps) count += 1.0 * often * lesser(gap, outputs);
    return count;
  }

  Index intervals = 0;
  std::map<Index, Index> gaps;  ///< how often each distance between two taps occurs, in steps
};

class Chooser {
 public:
  Chooser(const Problem& problem, std::span<const Index> nonzero, const InstructionSet& set, int threads, Index phases)
      : problem_(problem),
        set_(set),
        phases_(static_cast<double>(phases)),
        most_outputs_(greater(static_cast<double>(problem.output_count()) / threads, 4096.0 / phases_)),
        taps_(static_cast<double>(problem.form == Form::sparse ? std::ssize(nonzero) : problem.weight_count())),
        by_input_(axes_by(problem, &Axis::input_stride)),
        by_output_(axes_by(problem, &Axis::output_stride)) {
    if (problem.form == Form::sparse) {
      find_spreads(TapTable(problem, nonzero));
      return;
    }
    for (int a = 0; a < problem.rank; ++a) {
      of_all_[a].add(problem.axes[a]);
      if (problem.form != Form::star || problem.axes[a].taps == 1) continue;
      of_lines_[a] = of_all_[a];
      lines_[a] = 1;
    }
  }

  std::optional<BlockShape> operator()() const {
    int fastest = -1;
    int longest = -1;
    for (const int a : by_input_) {
      if (!problem_.axes[a].filtered) continue;
      if (fastest < 0) fastest = a;
      if (longest < 0 || problem_.axes[a].output_extent > problem_.axes[longest].output_extent) longest = a;
    }
    BlockShape best{.cycles = unbounded_cycles};
    std::vector<BlockShape> tried;
    const auto consider = [&](BlockShape shape) {
      if (std::ranges::any_of(tried, [&](const auto& other) { return std::ranges::equal(other.in_row, shape.in_row); }))
        return;
      tried.push_back(shape);
      for (const bool by_lines : {false, true}) {
        shape.by_lines = by_lines;
        if (by_lines && (phases_ > 1 || std::reduce(lines_.begin(), lines_.end()) < 2)) continue;
        if (const BlockShape found = grown(shape); found.cycles < best.cycles) best = found;
      }
    };
    for (const int x : {-1, fastest, longest}) {
      for (const std::vector<int>* order : {&by_input_, &by_output_, static_cast<const std::vector<int>*>(nullptr)}) {
        BlockShape shape = with_row(x, order);
        consider(shape);
        // The lanes of a row without the axes of a bank need no weights of their own.
        for (int a = 0; a < problem_.rank; ++a) shape.in_row[a] &= problem_.axes[a].bank_stride == 0;
        consider(shape);
      }
    }
    return best.cycles < unbounded_cycles ? std::optional(best) : std::nullopt;
  }

 private:
  void find_spreads(const TapTable& table) {
    for (int a = 0; a < problem_.rank; ++a) {
      std::vector<Index> taps = table.along[a];
      if (taps.empty()) taps.push_back(0);
      std::ranges::sort(taps);
      of_all_[a].add(problem_.axes[a], taps);
    }
    Index first = 0;
    for (const Index end : table.ends_of_lines()) {
      int a = problem_.rank - 1;
      while (a >= 0 && (table.along[a].empty() || table.along[a][first] == table.along[a][end - 1])) --a;
      const std::array lone{Index{0}};
      const int axis = a >= 0 ? a : by_input_[0];
      of_lines_[axis].add(problem_.axes[axis], a >= 0 ? std::span(table.along[a]).subspan(first, end - first)
                                                      : std::span<const Index>(lone));
      ++lines_[axis];
      first = end;
    }
  }

  /// The row has x, and the batch axes that come before it in `order`, or all of them.
  BlockShape with_row(int x, const std::vector<int>* order) const {
    BlockShape shape;
    for (const int a : order != nullptr ? *order : by_input_) {
      if (a == x && order != nullptr) break;
      shape.in_row[a] = !problem_.axes[a].filtered;
    }
    if (x >= 0) shape.in_row[x] = true;
    return shape;
  }

  /// Doubles the axis that gains most, while any does. A small Problem is one block.
  BlockShape grown(BlockShape shape) const {
    for (int a = 0; a < problem_.rank; ++a) shape.extents[a] = problem_.axes[a].output_extent;
    if (const Estimate whole = estimate(shape); whole.bytes < core_cache() / 2 && whole.outputs <= most_outputs_) {
      shape.cycles = whole.cycles;
      return shape;
    }
    std::fill_n(shape.extents, problem_.rank, 1);
    shape.cycles = estimate(shape).cycles;
    for (;;) {
      BlockShape best = shape;
      for (int a = 0; a < problem_.rank; ++a) {
        const Index extent = problem_.axes[a].output_extent;
        if (shape.extents[a] == extent) continue;
        BlockShape next = shape;
        // Rows that lie a large power of two apart would crowd into a few sets of the cache.
        next.extents[a] = 2 * shape.extents[a] + (shape.extents[a] < 16 ? 0 : 16);
        if (3 * next.extents[a] >= 2 * extent) next.extents[a] = extent;
        const Estimate found = estimate(next);
        next.cycles = found.cycles;
        if (found.outputs <= most_outputs_ && next.cycles < best.cycles) best = next;
      }
      if (!(best.cycles < shape.cycles)) return shape;
      shape = best;
    }
  }

  struct Estimate {
    double outputs = 1;
    double bytes = 0;  ///< of scratch memory
    double cycles = 0;
  };

  /// Of moving a box between an array and scratch memory, with its conversion.
  double moving(const BlockShape& shape, const double* counts, bool is_input) const {
    const auto stride_of = [&](int a) {
      const Axis& axis = problem_.axes[a];
      const bool skips = counts[a] < static_cast<double>(lesser(axis.input_extent, axis.span(shape.extents[a])));
      return is_input ? axis.input_stride * (skips ? axis.step : 1) : axis.output_stride;
    };
    const ElementType type = is_input ? problem_.input_type : problem_.output_type;
    Traffic traffic(size_of(type), cache_line);
    double run = 1;  // the elements that are consecutive on both sides
    bool runs_on = true;
    for (const int a : is_input ? by_input_ : by_output_) {
      traffic.add_axis(counts[a], stride_of(a));
      if (counts[a] == 1) continue;
      const auto is_faster_in_row = [&](int other) {
        return shape.in_row[other] && !problem_.axes[other].filtered && shape.extents[other] > 1 &&
               magnitude(stride_of(other)) > magnitude(stride_of(a));
      };
      const Axis& axis = problem_.axes[a];
      runs_on =
          runs_on && shape.in_row[a] && static_cast<double>(stride_of(a)) == run &&
          (!axis.filtered || ((!is_input || axis.step == 1) && std::ranges::none_of(by_input_, is_faster_in_row)));
      if (runs_on) run *= lesser<double>(counts[a], is_input ? axis.input_extent : axis.output_extent);
    }
    const double each = lesser(cycles::element, (cycles::run + run * size_of(type) / 32) / run);
    return traffic.elements * (each + converting(type, problem_.sum_type, set_)) + waiting_for(traffic, problem_);
  }

  /// They share the cache lines of a block.
  double storing_phases(double outputs) const { return phases_ * (cycles::block / 2 + outputs * cycles::element); }

  Estimate estimate(const BlockShape& shape) const {
    const int sum_bytes = size_of(problem_.sum_type);
    const double parts = holds_complex(problem_.weight_type) ? 2 : 1;
    Estimate block;
    double outputs[max_rank];
    double row = 1;
    double blocks = 1;
    double filters = 1;
    double sharing = 1;  // the blocks that have the same filters
    bool lanewise = false;
    for (int a = 0; a < problem_.rank; ++a) {
      const Axis& axis = problem_.axes[a];
      block.outputs *= outputs[a] = static_cast<double>(shape.extents[a]);
      blocks *= static_cast<double>(axis.output_extent) / outputs[a];
      sharing *= axis.bank_stride == 0 ? static_cast<double>(axis.output_extent) / outputs[a] : 1;
      row *= shape.in_row[a] ? outputs[a] : 1;
      filters *= axis.bank_stride != 0 && !shape.in_row[a] ? outputs[a] : 1;
      lanewise |= axis.bank_stride != 0 && shape.in_row[a];
    }
    const double vectors = block.outputs / row * std::ceil(row * sum_bytes / set_.vector_bytes);
    const double weights = problem_.is_bank() ? filters * taps_ * parts * (lanewise ? row : 1) : 0;

    double most = 0;
    // `times` groups with this spread along `along`, or one along all axes.
    const auto add_groups = [&](int along, double times) {
      double samples[max_rank];
      double count = 1;
      double lists = 1;
      double twins = 1;
      for (int a = 0; a < problem_.rank; ++a) {
        const Axis& axis = problem_.axes[a];
        samples[a] = along < 0    ? of_all_[a].samples(shape.extents[a])
                     : along == a ? of_lines_[a].samples(shape.extents[a]) / times
                                  : outputs[a];
        if (!shape.in_row[a] && samples[a] > static_cast<double>(axis.input_extent)) {
          samples[a] = static_cast<double>(axis.input_extent);
          lists *= outputs[a];
          if (axis.has_odd_side()) twins = 2;
        }
        count *= samples[a];
      }
      const double groups = along < 0 ? 1 : std::reduce(lines_.begin(), lines_.end());
      // One line may be far longer than the mean, but not than all taps together.
      const double longest =
          along < 0 ? 1 : lesser(times, of_all_[along].samples(shape.extents[along]) / outputs[along]);
      const double bytes =
          count * (sum_bytes * twins * parts + size_of(problem_.input_type)) + 4 * lists * taps_ * parts;
      most = greater(most, bytes * longest > most_bytes ? most_bytes : bytes);
      block.cycles +=
          times * (cycles::block + moving(shape, samples, true) + cycles::column * vectors +
                   (twins * parts - 1) * count * sum_bytes / 32 + cycles::listed_tap * lists * taps_ / groups);
    };
    if (!shape.by_lines) add_groups(-1, 1);
    for (int a = 0; a < problem_.rank && shape.by_lines; ++a) {
      if (lines_[a] > 0) add_groups(a, lines_[a]);
    }
    block.bytes = most + vectors * set_.vector_bytes + phases_ * block.outputs * size_of(problem_.output_type) +
                  weights * sum_bytes;
    block.cycles += (phases_ > 1 ? storing_phases(block.outputs) : cycles::block + moving(shape, outputs, false)) +
                    cycles::element * weights / sharing +
                    (lanewise ? cycles::lanewise_tap : cycles::gathered_tap) * std::ceil(vectors / Gather::columns) *
                        Gather::columns * taps_ * parts;
    block.cycles *= block.bytes > most_bytes ? unbounded_cycles : blocks * beyond_the_cache(block.bytes);
    return block;
  }

  const Problem& problem_;
  const InstructionSet& set_;
  double phases_;
  double most_outputs_;  ///< of a block, so that each thread has one
  double taps_;
  std::vector<int> by_input_;
  std::vector<int> by_output_;
  Spread of_all_[max_rank];
  Spread of_lines_[max_rank];  ///< that run along each axis
  std::array<double, max_rank> lines_{};
};

}  // namespace

std::optional<BlockShape> best_block(const Problem& problem, std::span<const Index> nonzero, const InstructionSet& set,
                                     int threads, Index phases) {
  return Chooser(problem, nonzero, set, threads, phases)();
}

}  // namespace faltung::detail::host
