// Chore::gradient. Each row of samples is staged once, and meets the rows of all outputs that read it.
#include "kernels/model/gradient.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "kernels/host/gather/move.hpp"
#include "kernels/host/scratch.hpp"
#include "kernels/host/sums.hpp"

namespace faltung::detail::host {
namespace {

/// Of a piece of a row of outputs.
constexpr Index most_bytes = 4096;

/// The pieces whose sums are added in their own type.
constexpr int most_pieces = 128;

/// The last axis, unless it is short and another is far longer.
int lane_axis(const Problem& problem) {
  int lane = problem.rank - 1;
  for (int a = lane - 1; a >= 0 && problem.axes[lane].output_extent < 32; --a) {
    if (problem.axes[a].output_extent > 2 * problem.axes[lane].output_extent) lane = a;
  }
  return lane;
}

/// A position along an axis that some outputs read, with each of those and its tap.
struct Reading {
  struct Use {
    Index output;
    Index tap;
  };
  Folded<Index> at;
  std::vector<Use> uses;
};

/// Numbers the positions that are read along an axis: all from the first to the last, or else each output's own.
class Positions {
 public:
  explicit Positions(const Axis& axis = {})
      : axis_(axis), are_shared_(axis.span(axis.output_extent) / axis.taps < axis.output_extent) {}

  Index count() const { return are_shared_ ? axis_.span(axis_.output_extent) : axis_.output_extent * axis_.taps; }

  void read(Index n, Reading& reading) const {
    reading.uses.clear();
    if (!are_shared_) {
      reading.uses.push_back({n / axis_.taps, n % axis_.taps});
      n = n / axis_.taps * axis_.step + n % axis_.taps * axis_.dilation;
    }
    for (Index tap = 0, rest = n; are_shared_ && tap < axis_.taps && rest >= 0; ++tap, rest -= axis_.dilation) {
      const Index output = axis_.step == 1 ? rest : rest / axis_.step;
      if (output * axis_.step == rest && output < axis_.output_extent) reading.uses.push_back({output, tap});
    }
    reading.at = axis_.fold(axis_.origin + n);
  }

 private:
  Axis axis_;
  bool are_shared_;
};

template <class Sum>
class GradientWorker {
  using Real = RealOf<Sum>;
  static constexpr Index parts = is_complex<Sum> ? 2 : 1;

 public:
  GradientWorker(const Problem& problem, const Operands& operands, Arena& arena)
      : problem_(problem),
        operands_(operands),
        set_(instruction_set()),
        kernels_(set_.kernels(problem.sum_type)),
        lane_(lane_axis(problem)),
        along_(problem.axes[lane_]),
        pieces_(ceil_div<Index>(along_.output_extent, most_bytes / sizeof(Sum))),
        piece_(ceil_div(along_.output_extent, pieces_)),
        is_short_(piece_ * Index{sizeof(Sum)} < set_.vector_bytes),
        shares_row_(along_.step == 1 && along_.reach() < along_.taps * piece_ && !is_short_),
        row_(round_up<Index>(shares_row_ ? along_.span(piece_ + 1) : piece_ + 1, cache_line)),
        samples_(arena.take<Sum>(row_ * Products::most * parts)),
        cotangents_(arena.take<Sum>(round_up<Index>(piece_ + 1, cache_line) * Products::most)),
        moved_(arena.take<Complex<double>>(row_)),
        sums_(arena.take<Byte>((problem.weight_count() * parts + 1) * set_.vector_bytes)) {
    for (Index a = problem.rank - 1, taps = 1; a >= 0; taps *= problem.axes[a--].taps) {
      tap_pitches_[a] = taps;
      if (a != lane_) items_ *= (positions_[a] = Positions(problem.axes[a])).count();
    }
    items_ *= pieces_;
    for (auto* list : {&reading_.uses, &uses_, &earlier_}) list->reserve(problem.weight_count() / along_.taps);
  }

  void run(Index part) {
    const Index taps = problem_.weight_count();
    Total* const totals = static_cast<Total*>(operands_.output) + part * taps;
    std::fill_n(totals, taps, Total{});
    const auto first_of = [&](Index n) {
      return items_ / problem_.parts * n + items_ % problem_.parts * n / problem_.parts;
    };
    for (Index n = first_of(part), end = first_of(part + 1); n < end;) {
      std::fill_n(sums_, (taps * parts + 1) * set_.vector_bytes, Byte{});
      for (const Index stop = lesser(n + most_pieces, end); n < stop; ++n) add_item(n);
      for (Index t = 0; t < taps; ++t) totals[t] = plus(totals[t], total_of(t));
    }
  }

 private:
  using Total = CommonOf<Sum, double>;

  /// The offset of a row of outputs, and its first tap.
  using Use = Reading::Use;

  Total total_of(Index tap) const {
    double totals[2] = {};
    for (Index part = 0; part < parts; ++part) {
      const auto* const lanes = reinterpret_cast<const Real*>(sums_ + (tap * parts + part) * set_.vector_bytes);
      for (std::size_t lane = 0; lane < set_.vector_bytes / sizeof(Real); ++lane) totals[part] += lanes[lane];
    }
    return convert<Total>(Complex<double>{totals[0], problem_.chore == Chore::gradient ? -totals[1] : totals[1]});
  }

  void add_item(Index n) {
    const Index piece = pieces_ == 1 ? 0 : n % pieces_;
    const Index first = along_.output_extent * piece / pieces_;
    const Index count = along_.output_extent * (piece + 1) / pieces_ - first;
    uses_.assign(1, {first * along_.output_stride, 0});
    Folded<Index> row{0, 1};
    for (Index a = problem_.rank - 1, rest = n / pieces_; a >= 0; --a) {
      if (a == lane_) continue;
      const Index positions = positions_[a].count();
      positions_[a].read(rest % positions, reading_);
      rest /= positions;
      row = {row.index + reading_.at.index * problem_.axes[a].input_stride, row.sign * reading_.at.sign};
      earlier_.swap(uses_);
      uses_.clear();
      for (const Use& own : reading_.uses) {
        for (const Use& other : earlier_)
          uses_.push_back(
              {other.output + own.output * problem_.axes[a].output_stride, other.tap + own.tap * tap_pitches_[a]});
      }
    }
    if (!uses_.empty()) add_row(row, along_.origin + first * along_.step, count);
  }

  /// The imaginary parts are the products with the samples times i, but for their sign.
  void add_row(Folded<Index> row, Index origin, Index count) {
    constexpr Index most = Products::most;
    // In a compact array, that is two rows on.
    const Index later =
        row.index + (std::clamp<Index>(origin, 0, along_.input_extent) + 2 * count) * along_.input_stride;
    Products products{.first = {},
                      .second = {},
                      .sums = {},
                      .bytes = greater<Index>(count * sizeof(Sum), set_.vector_bytes),
                      .ahead = bit_cast<Index>(operands_.input) + later * size_of(problem_.input_type)};
    if (shares_row_) stage(samples_, row, origin, along_.span(count));
    for (Index tap = 0; tap < along_.taps; tap += most) {
      const Index taps = lesser(most, along_.taps - tap);
      for (Index t = 0; t < taps && !shares_row_; ++t)
        stage(samples_ + t * row_, row, origin + (tap + t) * along_.dilation, count);
      for (Index use = 0; use < std::ssize(uses_); use += most) {
        const Index rows = lesser(most, std::ssize(uses_) - use);
        for (Index r = 0; r < rows; ++r) products.second[r] = cotangents(uses_[use + r].output, count, r);
        for (Index part = 0; part < parts; ++part) {
          for (Index t = 0; t < most; ++t) {
            const Index own = lesser(t, taps - 1);
            const Sum* const samples = samples_ + (shares_row_ ? (tap + own) * along_.dilation : own * row_);
            products.first[t] = reinterpret_cast<const Byte*>(samples + part * most * row_);
            for (Index r = 0; r < rows; ++r) {
              const Index place = t < taps ? (uses_[use + r].tap + (tap + t) * tap_pitches_[lane_]) * parts + part
                                           : problem_.weight_count() * parts;
              products.sums[r][t] = sums_ + place * set_.vector_bytes;
            }
          }
          kernels_.products[rows - 1](products);
        }
      }
    }
  }

  void fetch(Sum* to, const void* array, ElementType type, Index offset, Index stride, Index count) const {
    const Index bytes = size_of(type);
    const Byte* from = static_cast<const Byte*>(array) + offset * bytes;
    const Converter convert = kernels_.to_sum(type);
    auto* const target = convert == nullptr ? reinterpret_cast<Byte*>(to) : reinterpret_cast<Byte*>(moved_);
    if (stride != 1) {
      Box box;
      box.add(0, count, stride * bytes, bytes);
      box.move(target, std::exchange(from, target), bytes);
    } else if (convert == nullptr) {
      std::memcpy(target, from, count * bytes);
    }
    if (convert != nullptr) convert(reinterpret_cast<Byte*>(to), from, count);
  }

  /// A row of less than a vector ends in zeros.
  void pad(Sum* row, Index count) const {
    std::fill(row + count, row + greater<Index>(count, set_.vector_bytes / sizeof(Sum)), Sum{});
  }

  const Byte* cotangents(Index offset, Index count, Index slot) const {
    const auto* row = static_cast<const Sum*>(operands_.weights);
    if (problem_.cotangent_type == problem_.sum_type && along_.output_stride == 1 && !is_short_)
      return reinterpret_cast<const Byte*>(row + offset);
    Sum* const staged = cotangents_ + slot * round_up<Index>(piece_ + 1, cache_line);
    fetch(staged, operands_.weights, problem_.cotangent_type, offset, along_.output_stride, count);
    pad(staged, count);
    return reinterpret_cast<const Byte*>(staged);
  }

  void stage(Sum* to, Folded<Index> row, Index origin, Index count) const {
    const auto before = [&](Index limit) { return std::clamp<Index>(ceil_div(limit - origin, along_.step), 0, count); };
    const Index begin = row.sign == 0 ? count : before(0);
    const Index end = row.sign == 0 ? count : before(along_.input_extent);
    if (begin < end) {
      fetch(to + begin, operands_.input, problem_.input_type,
            row.index + (origin + begin * along_.step) * along_.input_stride, along_.input_stride * along_.step,
            end - begin);
      if (row.sign < 0) kernels_.negate(reinterpret_cast<Byte*>(to + begin), end - begin);
    }
    const typename ArrayReader<Sum>::Line line{operands_.input, problem_.input_type, row.index, along_.input_stride};
    for (const Stretch outside : {Stretch{0, begin}, Stretch{end, count}}) {
      for (Index n = outside.begin; n < outside.end; ++n) {
        const Folded<Index> at = row.sign == 0 ? row : along_.fold(origin + n * along_.step);
        to[n] = at.sign == 0 ? problem_.fill.as<Sum>() : at.sign == row.sign ? line(at.index) : negate(line(at.index));
      }
    }
    pad(to, count);
    if constexpr (is_complex<Sum>) {
      kernels_.rotate(reinterpret_cast<Byte*>(to + Products::most * row_), reinterpret_cast<const Byte*>(to),
                      greater<Index>(count, set_.vector_bytes / sizeof(Sum)));
    }
  }

  const Problem& problem_;
  const Operands& operands_;
  const InstructionSet& set_;
  const SumKernels& kernels_;
  int lane_;
  const Axis& along_;
  Index pieces_;
  Index piece_;      ///< its most outputs
  bool is_short_;    ///< than a vector
  bool shares_row_;  ///< the taps along the lanes read one staged row, and not one each
  Index row_;        ///< the room for one
  Sum* samples_;
  Sum* cotangents_;
  Complex<double>* moved_;  ///< elements of any type, before their conversion
  Byte* sums_;              ///< a vector for each part of each tap, and one to spare
  Positions positions_[max_rank];
  Index tap_pitches_[max_rank] = {};
  Index items_ = 1;
  Reading reading_{};
  std::vector<Use> uses_;
  std::vector<Use> earlier_;
};

}  // namespace

void sum_gradient(const Problem& problem, const Operands& operands, const Threads& threads) {
  with_arithmetic(problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
    if constexpr (Arithmetic::rounds) {
      using Worker = GradientWorker<typename Arithmetic::Sum>;
      Arena counted;
      const Worker sample(problem, operands, counted);
      const Index bytes = round_up(counted.used(), Scratch::alignment);
      const auto tasks = static_cast<int>(lesser<Index>(threads.count, problem.parts));
      const Scratch scratch(bytes * tasks);
      std::deque<Worker> workers;  // which allocate, as a task may not
      for (int task = 0; task < tasks; ++task) {
        Arena arena(scratch.data() + task * bytes);
        workers.emplace_back(problem, operands, arena);
      }
      threads.for_each(tasks, [&](int task) {
        for (Index part = problem.parts * task / tasks; part < problem.parts * (task + 1) / tasks; ++part)
          workers[task].run(part);
      });
    }
  });
}

}  // namespace faltung::detail::host
