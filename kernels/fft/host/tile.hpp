// Moves one tile between the arrays and a thread's memory on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "kernels/fft/host/guard.hpp"
#include "kernels/fft/host/transform.hpp"
#include "kernels/host/vectorized.hpp"

namespace faltung::detail::fft {

/// Some of a tile's outputs along each axis.
struct Box {
  Stretch axes[max_rank];

  Index size(int a) const { return axes[a].end - axes[a].begin; }
};

/// The Verdicts of a row of outputs.
struct Row {
  Verdict* first;
  Index count;
  Index step;

  Verdict& operator[](Index n) const { return first[n * step]; }
};

/// One of a transform's tiles, moved a row at a time. Rows run along the last axis that the tile extends along.
template <class Sum>
class Tile {
 public:
  using Real = RealOf<Sum>;

  Tile(const Bench& bench, unsigned transform, int part, Verdict* verdicts)
      : problem_(bench.problem),
        operands_(bench.operands),
        pitches_(bench.footprint.pitches),
        points_(static_cast<Sum*>(bench.samples) + part),
        samples_(static_cast<Sum*>(bench.spare) + part * bench.tiles.points),
        verdicts_(verdicts) {
    exists_ = bench.tiles.visit(problem_, transform, part, parts, [&](int a, const Section& section) {
      if (bench.tiles.extents[a].value > 1) along_ = std::max(along_, a);
      sections_[a] = section;
      is_full_ = is_full_ && section.samples == static_cast<int>(bench.tiles.extents[a].value);
      outputs_.axes[a] = {0, section.outputs};
    });
  }

  /// With zeros wherever no output reads.
  void load(Index points) const {
    if (!exists_ || !is_full_) std::fill_n(samples_, points, Sum{});
    if (exists_) load_rows(0, samples_, 0, 1);
  }

  void open() const {
    for_each_row(outputs_, [](const Row& row, Index, Index, const Position&) {
      if (row.step == 1) return static_cast<void>(std::fill_n(row.first, row.count, Verdict::open));
      for (Index n = 0; n < row.count; ++n) row[n] = Verdict::open;
    });
  }

  /// Writes the outputs that the guard has just settled. Their points are in this `unit`.
  void store(Real unit) const {
    host::vectorized([&] {
      for_each_row(outputs_, [&](const Row& row, Index point, Index offset, const Position&) {
        store_row(row, points_ + point * parts, offset, unit);
      });
    });
  }

  /// Turns the points of the settled outputs into their sums, which may then be added to.
  void resolve(Real unit) const {
    for_each_row(outputs_, [&](const Row& row, Index point, Index, const Position&) {
      Sum* const sums = points_ + point * parts;
      const bool is_done = with_uniform_verdict(row, [&](Verdict verdict) {
        for (Index n = 0; n < row.count; ++n) sums[n * parts] = sum_of(verdict, sums[n * parts], unit);
        std::fill_n(row.first, row.count, Verdict::transform);
      });
      for (Index n = 0; n < row.count && !is_done; ++n) {
        if (row[n] <= Verdict::direct) continue;
        sums[n * row.step * parts] =
            sum_of(std::exchange(row[n], Verdict::transform), sums[n * row.step * parts], unit);
      }
    });
  }

  /// From one output to the next, in points.
  Index output_pitch(int a) const { return sections_[a].outputs > 1 ? problem_.axes[a].step * pitches_[a] : 1; }

  /// Calls `visit(row, point, offset, position)` with the first output of each row of a box.
  template <class Visit>
  void for_each_row(const Box& box, const Visit& visit) const {
    if (!exists_) return;
    Position at;
    Index point = 0;
    Index offset = 0;
    const auto move = [&](int a, Index outputs) {
      at[a] += outputs;
      point += outputs * output_pitch(a);
      offset += outputs * problem_.axes[a].output_stride;
    };
    for (int a = 0; a < problem_.rank; ++a) {
      at[a] = 0;
      offset += sections_[a].first * problem_.axes[a].output_stride;
      move(a, box.axes[a].begin);
    }
    for (int a = 0; a >= 0;) {
      visit(Row{verdicts_ + point, box.size(along_), output_pitch(along_)}, point, offset, at);
      for (a = along_ - 1; a >= 0 && at[a] + 1 == box.axes[a].end; --a) move(a, 1 - box.size(a));
      if (a >= 0) move(a, 1);
    }
  }

  const Box& outputs() const { return outputs_; }
  const Section& section(int a) const { return sections_[a]; }
  int along() const { return along_; }
  Sum* points() const { return points_; }
  Verdict* verdicts() const { return verdicts_; }

 private:
  static constexpr int parts = tiles_per_transform<Sum>;
  static constexpr Index converted_at_once = 256;

  /// Calls `function(verdict)` with a constant, if all of a row has a Verdict of the commonest kinds.
  template <class Function>
  static bool with_uniform_verdict(const Row& row, const Function& function) {
    if (row.step != 1 || std::memcmp(row.first, row.first + 1, row.count - 1) != 0) return false;
    if (row[0] == Verdict::transform) {
      function(Verdict::transform);
    } else if (row[0] == Verdict::transform_at_least_zero) {
      function(Verdict::transform_at_least_zero);
    } else {
      return row[0] <= Verdict::direct;
    }
    return true;
  }

  /// The rows of a tile are too short for the hardware to learn where the next ones are.
  void prefetch_ahead(const Sum* array, Index offset, Index count, Index Axis::*stride) const {
    constexpr Index rows_ahead = 2;
    if (along_ == 0) return;
    const auto row = reinterpret_cast<std::uintptr_t>(array) +
                     (offset + rows_ahead * problem_.axes[along_ - 1].*stride) * sizeof(Sum);
    for (Index at = 0; at < std::min<Index>(count * Index{sizeof(Sum)}, 2048); at += host::cache_line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may be outside the array
      __builtin_prefetch(reinterpret_cast<const void*>(row + at));
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): one level for each axis
  void load_rows(int a, Sum* to, Index offset, int sign) const {
    if (a == problem_.rank) return load_row(to, offset, sign);
    if (a == along_) return load_rows(a + 1, to, offset, sign);
    const Axis& axis = problem_.axes[a];
    for (Index n = 0; n < sections_[a].samples; ++n) {
      const Folded<Index> at = fold_compactly(axis, axis.origin + sections_[a].first * axis.step + n);
      load_rows(a + 1, to + n * pitches_[a], offset + at.index * axis.input_stride, sign * at.sign);
    }
  }

  void load_row(Sum* to, Index offset, int sign) const {
    const Axis& axis = problem_.axes[along_];
    const Index first = axis.origin + sections_[along_].first * axis.step;
    const Index count = sections_[along_].samples;
    const Index stride = axis.input_stride;
    const Index begin = sign == 1 ? std::clamp<Index>(-first, 0, count) : 0;
    const Index end = sign == 1 ? std::clamp<Index>(axis.input_extent - first, begin, count) : 0;
    const typename ArrayReader<Sum>::Line line{operands_.input, problem_.input_type, offset, stride};
    const auto load_folded = [&](Index n) {
      const Folded<Index> at = fold_compactly(axis, first + n);
      const Sum sample = sign * at.sign == 0 ? problem_.fill.as<Sum>() : line(at.index);
      to[n] = sign * at.sign < 0 ? negate(sample) : sample;
    };
    for (Index n = 0; n < begin; ++n) load_folded(n);
    if (problem_.input_type == element_type<Sum>()) {
      const auto* from = static_cast<const Sum*>(operands_.input);
      if (stride == 1) prefetch_ahead(from, offset + first, count, &Axis::input_stride);
      if (stride == 1 && begin < end)
        std::memcpy(static_cast<void*>(to + begin), from + offset + first + begin, (end - begin) * sizeof(Sum));
      for (Index n = begin; n < end && stride != 1; ++n) to[n] = from[offset + (first + n) * stride];
    } else if (stride == 1 && begin < end) {
      const Index at = (offset + first + begin) * size_of(problem_.input_type);
      to_sum_(to + begin, static_cast<const std::byte*>(operands_.input) + at, end - begin);
    } else {
      for (Index n = begin; n < end; ++n) to[n] = line(first + n);
    }
    for (Index n = end; n < count; ++n) load_folded(n);
  }

  static Sum sum_of(Verdict verdict, const Sum& point, Real unit) {
    if (verdict == Verdict::zero) return {};
    const Sum sum = multiply<false>(unit, point);
    if constexpr (!is_complex<Sum>) {
      if (verdict == Verdict::not_a_number) return Level<Real>::not_a_number();
      if (verdict == Verdict::transform_at_least_zero) return sum > 0 ? sum : 0;
    }
    return sum;
  }

  void store_row(const Row& row, const Sum* from, Index offset, Real unit) const {
    const Index stride = problem_.axes[along_].output_stride;
    const auto scaling = Scaling<Sum, false>::of(problem_.alpha, problem_.beta);
    const bool is_plain = problem_.output_type == element_type<Sum>() && !scaling.accumulates;
    Sum* const to = static_cast<Sum*>(operands_.output) + (is_plain ? offset : 0);
    const auto store_all = [&, count = row.count](Verdict verdict) {
      if (stride == 1 && !scaling.scales) {
        prefetch_ahead(to, 0, count, &Axis::output_stride);
        for (Index n = 0; n < count; ++n) to[n] = sum_of(verdict, from[n * parts], unit);
      } else {
        for (Index n = 0; n < count; ++n) to[n * stride] = scaling.scaled(sum_of(verdict, from[n * parts], unit));
      }
    };
    if (is_plain && with_uniform_verdict(row, store_all)) return;
    const auto convert_all = [&](Verdict verdict) {
      const Index bytes = size_of(problem_.output_type);
      Sum sums[converted_at_once];
      for (Index first = 0; first < row.count; first += converted_at_once) {
        const Index count = std::min(converted_at_once, row.count - first);
        for (Index n = 0; n < count; ++n) sums[n] = scaling.scaled(sum_of(verdict, from[(first + n) * parts], unit));
        from_sum_(static_cast<std::byte*>(operands_.output) + (offset + first) * bytes, sums, count);
      }
    };
    if (!is_plain && stride == 1 && !scaling.accumulates && with_uniform_verdict(row, convert_all)) return;
    for (Index n = 0; n < row.count; ++n) {
      if (row[n] <= Verdict::direct) continue;
      const Sum sum = sum_of(row[n], from[n * row.step * parts], unit);
      scaling.store_as(operands_.output, problem_.output_type, offset + n * stride, sum);
    }
  }

  const Problem& problem_;
  const Operands& operands_;
  host::Converter to_sum_ = host::instruction_set().kernels(problem_.sum_type).to_sum(problem_.input_type);
  host::Converter from_sum_ = host::instruction_set().kernels(problem_.sum_type).from_sum(problem_.output_type);
  const unsigned* pitches_;
  Sum* points_;
  Sum* samples_;
  Verdict* verdicts_;
  Section sections_[max_rank] = {};
  Box outputs_ = {};
  int along_ = 0;
  bool exists_ = false;
  bool is_full_ = true;
};

}  // namespace faltung::detail::fft
