#include <faltung/kernels/fft/host_tile.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include <faltung/kernels/common/chains.hpp>
#include <faltung/kernels/fft/host_guard.hpp>
#include <faltung/kernels/host/engine.hpp>
#include <faltung/kernels/host/vectorized.hpp>

namespace faltung::detail::fft {
namespace {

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
        samples_(static_cast<Sum*>(bench.spare) + part * bench.fftw.planes().size()),
        verdicts_(verdicts) {
    exists_ = bench.tiles.visit(problem_, transform, part, parts, [&](int a, const Piece& piece) {
      if (bench.tiles.extents[a].value > 1) along_ = std::max(along_, a);
      pieces_[a] = piece;
      is_full_ = is_full_ && piece.samples == static_cast<int>(bench.tiles.extents[a].value);
      outputs_.axes[a] = {0, piece.outputs};
    });
  }

  /// With zeros wherever no output reads.
  void load(const Planes& planes) const {
    const Index kept = exists_ && is_full_ ? planes.points : 0;
    for (Index plane = 0; plane < planes.count; ++plane)
      std::fill_n(samples_ + plane * planes.pitch() + kept, planes.pitch() - kept, Sum{});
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

  /// Sums and writes the outputs that are left to direct sums. It overwrites the tile's points.
  void sum_the_rest(Index points) const {
    if (std::memchr(verdicts_, static_cast<int>(Verdict::direct), points) == nullptr) return;
    sum_within(outputs_);
    if (may_overwrite()) return;
    std::transform(verdicts_, verdicts_ + points, verdicts_,
                   [](Verdict verdict) { return verdict == Verdict::direct ? Verdict::transform : Verdict::none; });
    store(1);
  }

 private:
  static constexpr int parts = tiles_per_transform<Sum>;
  /// The multiply-adds that take as long as starting the direct engine.
  static constexpr double starting_cost = 5e5;

  /// Whether direct sums can go straight to the output, over any that a transform gave.
  bool may_overwrite() const { return can_be_overwritten(problem_); }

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
      __builtin_prefetch(
          reinterpret_cast<const void*>(row + at));  // NOLINT(performance-no-int-to-ptr): it may be outside the array
    }
  }

  /// From one output to the next, in points.
  Index output_pitch(int a) const { return pieces_[a].outputs > 1 ? problem_.axes[a].step * pitches_[a] : 1; }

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
      offset += pieces_[a].first * problem_.axes[a].output_stride;
      move(a, box.axes[a].begin);
    }
    for (int a = 0; a >= 0;) {
      visit(Row{verdicts_ + point, box.size(along_), output_pitch(along_)}, point, offset, at);
      for (a = along_ - 1; a >= 0 && at[a] + 1 == box.axes[a].end; --a) move(a, 1 - box.size(a));
      if (a >= 0) move(a, 1);
    }
  }

  /// Shrinks a box to its direct outputs, and returns their number.
  Index shrink(Box& box) const {
    Box least = box;
    for (Stretch& stretch : least.axes) std::swap(stretch.begin, stretch.end);
    Index count = 0;
    for_each_row(box, [&](const Row& row, Index, Index, const Position& at) {
      if (row.step == 1 && std::memchr(row.first, static_cast<int>(Verdict::direct), row.count) == nullptr) return;
      Stretch found{0, row.count};
      while (found.begin < found.end && row[found.end - 1] != Verdict::direct) --found.end;
      while (found.begin < found.end && row[found.begin] != Verdict::direct) ++found.begin;
      if (row.step == 1) count += std::count(row.first + found.begin, row.first + found.end, Verdict::direct);
      for (Index n = found.begin; n < found.end && row.step != 1; ++n) count += row[n] == Verdict::direct ? 1 : 0;
      for (int a = 0; a < problem_.rank && found.end > 0; ++a) {
        const Stretch here = a == along_ ? found : Stretch{0, 1};
        least.axes[a] = {std::min(least.axes[a].begin, at[a] + here.begin),
                         std::max(least.axes[a].end, at[a] + here.end)};
      }
    });
    box = least;
    return count;
  }

  /// Halves a box until summing all of it wastes little.
  // NOLINTNEXTLINE(misc-no-recursion): one level for each halving
  void sum_within(Box box) const {
    const Index count = shrink(box);
    if (count == 0) return;
    Index volume = 1;
    int longest = 0;
    for (int a = 0; a < problem_.rank; ++a) {
      volume *= box.size(a);
      longest = box.size(a) > box.size(longest) ? a : longest;
    }
    const double waste = static_cast<double>(volume - count) * static_cast<double>(problem_.weight_count());
    if (2 * count > volume || waste < starting_cost) return sum_box(box);
    Box upper = box;
    upper.axes[longest].begin = box.axes[longest].end = box.axes[longest].begin + box.size(longest) / 2;
    sum_within(box);
    sum_within(upper);
  }

  void sum_box(const Box& box) const {
    Problem block = problem_;
    if (!may_overwrite()) {
      block.output_type = block.sum_type;
      block.alpha = {1, 0, 1};
      block.beta = {};
    }
    const auto* input = static_cast<const std::byte*>(operands_.input);
    const auto* weights = static_cast<const std::byte*>(operands_.weights);
    auto* output = static_cast<std::byte*>(may_overwrite() ? operands_.output : points_);
    for (int a = 0; a < block.rank; ++a) {
      Axis& axis = block.axes[a];
      const Index first = pieces_[a].first + box.axes[a].begin;
      axis.output_extent = box.size(a);
      if (!may_overwrite()) axis.output_stride = output_pitch(a) * parts;
      output += (may_overwrite() ? first : box.axes[a].begin) * axis.output_stride * size_of(block.output_type);
      if (axis.filtered) {
        axis.origin += first * axis.step;
      } else {
        axis.input_extent = axis.output_extent;
        input += first * axis.input_stride * size_of(block.input_type);
        weights += first * axis.bank_stride * size_of(block.weight_type);
      }
    }
    host::run_uncut(block, {input, output, weights, weights}, {});
  }

  // NOLINTNEXTLINE(misc-no-recursion): one level for each axis
  void load_rows(int a, Sum* to, Index offset, int sign) const {
    if (a == problem_.rank) return load_row(to, offset, sign);
    if (a == along_) return load_rows(a + 1, to, offset, sign);
    const Axis& axis = problem_.axes[a];
    for (Index n = 0; n < pieces_[a].samples; ++n) {
      const Folded<Index> at = fold_compactly(axis, axis.origin + pieces_[a].first * axis.step + n);
      load_rows(a + 1, to + n * pitches_[a], offset + at.index * axis.input_stride, sign * at.sign);
    }
  }

  void load_row(Sum* to, Index offset, int sign) const {
    const Axis& axis = problem_.axes[along_];
    const Index first = axis.origin + pieces_[along_].first * axis.step;
    const Index count = pieces_[along_].samples;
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
    for (Index n = 0; n < row.count; ++n) {
      if (row[n] <= Verdict::direct) continue;
      const Sum sum = sum_of(row[n], from[n * row.step * parts], unit);
      scaling.store_as(operands_.output, problem_.output_type, offset + n * stride, sum);
    }
  }

  const Problem& problem_;
  const Operands& operands_;
  const unsigned* pitches_;
  Sum* points_;
  Sum* samples_;
  Verdict* verdicts_;
  Piece pieces_[max_rank] = {};
  Box outputs_ = {};
  int along_ = 0;
  bool exists_ = false;
  bool is_full_ = true;
};

template <class Real>
void correlate_points(const Bench& bench, const Complex<Real>* spectrum) {
  void* data = bench.samples;
  void* spare = bench.spare;
  bench.fftw.run(data, spare, false);
  const Planes& planes = bench.fftw.planes();
  for (Index plane = 0; plane < planes.count; ++plane, spectrum += planes.points) {
    Complex<Real>* product = static_cast<Complex<Real>*>(data) + plane * planes.pitch();
    for (Index n = 0; n < planes.points; ++n) {
      const Complex<Real> x = product[n];
      const Complex<Real> w = spectrum[n];
      product[n] = {x.real * w.real + x.imag * w.imag, x.imag * w.real - x.real * w.imag};
    }
  }
  bench.fftw.run(data, spare, true);  // an even number of passes in all ends where it began
}

/// Adds each Outlier, times each weight, to the point that is that tap's distance before it.
template <class Sum>
void add_outliers(const Bench& bench, unsigned transform, const std::vector<Outlier<Sum>>& outliers) {
  constexpr int parts = tiles_per_transform<Sum>;
  const Problem& problem = bench.problem;
  const Footprint& footprint = bench.footprint;
  const Index points = bench.fftw.planes().size();
  int last = problem.rank - 1;
  while (!problem.axes[last].filtered) --last;
  for (unsigned line = 0;; ++line) {
    TapWeight<RealOf<Sum>> first{problem, footprint, bench.operands.weights,
                                 bench.tiles.first_weight(problem, transform)};
    Index distance = 0;
    unsigned rest = line;
    for (int a = last - 1; a >= 0; --a) {
      const unsigned tap = footprint.taps[a].take_from(rest);
      first.move(a, tap);
      distance += tap * footprint.tap_pitches[a];
    }
    if (rest > 0) return;
    for (unsigned tap = 0; tap < footprint.taps[last].value; ++tap, distance += footprint.tap_pitches[last]) {
      auto along = first;
      along.move(last, tap);
      const auto weight = along.value();
      for (const Outlier<Sum>& outlier : outliers) {
        const int part = outlier.point >= points ? 1 : 0;
        const Index point = outlier.point - part * points - distance;
        if (point < 0) continue;
        Sum& sum = static_cast<Sum*>(bench.samples)[point * parts + part];
        sum = add_weighted(problem, weight, outlier.sample, sum);
      }
    }
  }
}

template <class Sum>
float convolve_as(const Bench& bench, unsigned transform, const void* spectrum, const FilterTraits& traits) {
  using Point = Complex<RealOf<Sum>>;
  constexpr int parts = tiles_per_transform<Sum>;
  const Index points = bench.fftw.planes().size();
  HostGuard<Sum> guard(bench.problem, bench.footprint, traits, points, bench.guard);
  const Tile<Sum> tiles[2] = {{bench, transform, 0, guard.verdicts(0)},
                              {bench, transform, parts - 1, guard.verdicts(parts - 1)}};
  for (int part = 0; part < parts; ++part) tiles[part].open();
  while (guard.has_open()) {
    for (int part = 0; part < parts; ++part) tiles[part].load(bench.fftw.planes());
    if (guard.next(static_cast<Sum*>(bench.spare), static_cast<Sum*>(bench.samples)))
      host::vectorized([&] { correlate_points(bench, static_cast<const Point*>(spectrum)); });
    const bool has_outliers = !guard.outliers().empty();
    for (int part = 0; part < parts && has_outliers; ++part) tiles[part].resolve(guard.unit(part));
    if (has_outliers) add_outliers(bench, transform, guard.outliers());
    for (int part = 0; part < parts; ++part) tiles[part].store(has_outliers ? 1 : guard.unit(part));
  }
  const float cost = guard.cost();
  for (int part = 0; part < parts; ++part) tiles[part].sum_the_rest(points);
  return cost;
}

template <class Real>
FilterTraits transform_as(const Bench& bench, unsigned filter, void* spectrum) {
  const Tiles& tiles = bench.tiles;
  const Planes& planes = bench.fftw.planes();
  auto* points = static_cast<Complex<Real>*>(bench.samples);
  std::fill_n(points, planes.size(), Complex<Real>{});
  const Index used = (bench.problem.axes[tiles.lead].reach() + 1) * (tiles.points / tiles.extents[tiles.lead].value);
  const Divisor plane_points = Divisor::of(planes.points);
  FilterTraits traits{};
  for (unsigned n = 0; n < used; ++n) {
    unsigned plane = n;
    const unsigned place = plane_points.take_from(plane);
    const Complex<Real> weight = spread_weight<Real>(bench.problem, tiles, bench.operands.weights, filter, n);
    points[plane * planes.pitch() + place] = weight;
    traits.note(weight);
  }
  void* data = bench.samples;
  void* spare = bench.spare;
  bench.fftw.run(data, spare, false);
  for (Index plane = 0; plane < planes.count; ++plane) {
    std::copy_n(static_cast<const Complex<Real>*>(data) + plane * planes.pitch(), planes.points,
                static_cast<Complex<Real>*>(spectrum) + plane * planes.points);
  }
  return traits;
}

}  // namespace

bool can_be_overwritten(const Problem& problem) {
  return problem.beta.is(0) && (problem.output_type == problem.sum_type || !cuts_chains(problem));
}

FilterTraits transform_filter(const Bench& bench, unsigned filter, void* spectrum) {
  if (holds_doubles(bench.problem.sum_type)) return transform_as<double>(bench, filter, spectrum);
  return transform_as<float>(bench, filter, spectrum);
}

float convolve_tiles(const Bench& bench, unsigned transform, const void* spectrum, const FilterTraits& traits) {
  switch (bench.problem.sum_type) {
    case ElementType::float32: return convolve_as<float>(bench, transform, spectrum, traits);
    case ElementType::float64: return convolve_as<double>(bench, transform, spectrum, traits);
    case ElementType::complex64: return convolve_as<Complex<float>>(bench, transform, spectrum, traits);
    default: return convolve_as<Complex<double>>(bench, transform, spectrum, traits);
  }
}

}  // namespace faltung::detail::fft
