#include <faltung/kernels/fft/host_tile.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <faltung/kernels/host/engine.hpp>

namespace faltung::detail::fft {
namespace {

/// Whether all numbers are at most `limit` in magnitude, and none is a NaN. The bits of magnitudes are ordered as they
/// are, and integers vectorise.
template <class Real>
bool all_within(const Bench& bench, Real limit) {
  using Bits = Conditional<is_same<Real, float>, int, Int64>;
  const Planes& planes = bench.fftw.planes();
  Bits signs = 0;
  for (Index plane = 0; plane < planes.count; ++plane) {
    const Real* numbers = static_cast<const Real*>(bench.samples) + 2 * plane * planes.pitch();
    for (Index n = 0; n < 2 * planes.points; ++n) signs |= bit_cast<Bits>(limit) - bit_cast<Bits>(std::abs(numbers[n]));
  }
  return signs >= 0;
}

/// One of a transform's tiles, moved a row at a time. Rows run along the last axis that the tile extends along.
template <class Sum>
class Tile {
 public:
  Tile(const Bench& bench, unsigned transform, int part)
      : problem_(bench.problem), operands_(bench.operands), points_(static_cast<Sum*>(bench.samples) + part) {
    const Planes& planes = bench.fftw.planes();
    Index pitch = 1;
    exists_ = bench.tiles.visit(problem_, transform, part, parts, [&](int a, const Piece& piece) {
      if (pitch == 1) along_ = a;
      pieces_[a] = piece;
      pitches_[a] = parts * (pitch == planes.points ? planes.pitch() : pitch);
      pitch *= bench.tiles.extents[a].value;
    });
  }

  /// The points must be 0.
  void load() const {
    if (exists_) load_rows(0, points_, 0, 1);
  }

  void store() const {
    if (exists_) store_rows(0, points_, 0);
  }

  void sum_directly() const {
    if (!exists_) return;
    Problem block = problem_;
    const auto* input = static_cast<const std::byte*>(operands_.input);
    auto* output = static_cast<std::byte*>(operands_.output);
    const auto* weights = static_cast<const std::byte*>(operands_.weights);
    for (int a = 0; a < block.rank; ++a) {
      Axis& axis = block.axes[a];
      const Index first = pieces_[a].first;
      axis.output_extent = pieces_[a].outputs;
      output += first * axis.output_stride * size_of(block.output_type);
      if (axis.filtered) {
        axis.origin += first * axis.step;
      } else {
        axis.input_extent = axis.output_extent;
        input += first * axis.input_stride * size_of(block.input_type);
        weights += first * axis.bank_stride * size_of(block.weight_type);
      }
    }
    host::run(block, {input, output, weights, weights}, {});
  }

 private:
  static constexpr int parts = tiles_per_transform<Sum>;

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
      to[n * parts] = sign * at.sign < 0 ? negate(sample) : sample;
    };
    for (Index n = 0; n < begin; ++n) load_folded(n);
    if (problem_.input_type == element_type<Sum>()) {
      const auto* from = static_cast<const Sum*>(operands_.input);
      for (Index n = begin; n < end; ++n) to[n * parts] = from[offset + (first + n) * stride];
    } else {
      for (Index n = begin; n < end; ++n) to[n * parts] = line(first + n);
    }
    for (Index n = end; n < count; ++n) load_folded(n);
  }

  // NOLINTNEXTLINE(misc-no-recursion): one level for each axis
  void store_rows(int a, const Sum* from, Index offset) const {
    if (a == problem_.rank) return store_row(from, offset);
    const Axis& axis = problem_.axes[a];
    offset += pieces_[a].first * axis.output_stride;
    for (Index n = 0; n < (a == along_ ? 1 : pieces_[a].outputs); ++n) {
      store_rows(a + 1, from + n * axis.step * pitches_[a], offset + n * axis.output_stride);
    }
  }

  void store_row(const Sum* from, Index offset) const {
    const Index count = pieces_[along_].outputs;
    const Index step = problem_.axes[along_].step;
    const Index stride = problem_.axes[along_].output_stride;
    const auto scaling = Scaling<Sum, false>::of(problem_.alpha, problem_.beta);
    if (problem_.output_type == element_type<Sum>() && step == 1 && !scaling.accumulates) {
      Sum* to = static_cast<Sum*>(operands_.output) + offset;
      for (Index n = 0; n < count; ++n) to[n * stride] = scaling.scaled(from[n * parts]);
      return;
    }
    for (Index n = 0; n < count; ++n) {
      scaling.store_as(operands_.output, problem_.output_type, offset + n * stride, from[n * step * parts]);
    }
  }

  const Problem& problem_;
  const Operands& operands_;
  Sum* points_;
  Piece pieces_[max_rank] = {};
  Index pitches_[max_rank] = {};  ///< in Sums
  int along_ = 0;
  bool exists_ = false;
};

/// Whether the samples became sums that can be trusted.
template <class Real>
bool correlate_points(const Bench& bench, const Complex<Real>* spectrum) {
  if (!all_within(bench, largest_sample<Real>())) return false;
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
  return all_within(bench, std::numeric_limits<Real>::max());
}

template <class Sum>
void convolve_as(const Bench& bench, unsigned transform, const void* spectrum) {
  using Point = Complex<RealOf<Sum>>;
  constexpr int parts = tiles_per_transform<Sum>;
  std::fill_n(static_cast<Point*>(bench.samples), bench.fftw.planes().size(), Point{});
  for (int part = 0; part < parts; ++part) Tile<Sum>(bench, transform, part).load();
  const bool sound = correlate_points(bench, static_cast<const Point*>(spectrum));
  for (int part = 0; part < parts; ++part) {
    const Tile<Sum> tile(bench, transform, part);
    sound ? tile.store() : tile.sum_directly();
  }
}

template <class Real>
void transform_as(const Bench& bench, unsigned filter, void* spectrum) {
  const Tiles& tiles = bench.tiles;
  const Planes& planes = bench.fftw.planes();
  auto* points = static_cast<Complex<Real>*>(bench.samples);
  std::fill_n(points, planes.size(), Complex<Real>{});
  const Index used = (bench.problem.axes[tiles.lead].reach() + 1) * (tiles.points / tiles.extents[tiles.lead].value);
  const Divisor plane_points = Divisor::of(planes.points);
  for (unsigned n = 0; n < used; ++n) {
    unsigned plane = n;
    const unsigned place = plane_points.take_from(plane);
    points[plane * planes.pitch() + place] =
        spread_weight<Real>(bench.problem, tiles, bench.operands.weights, filter, n);
  }
  void* data = bench.samples;
  void* spare = bench.spare;
  bench.fftw.run(data, spare, false);
  for (Index plane = 0; plane < planes.count; ++plane) {
    std::copy_n(static_cast<const Complex<Real>*>(data) + plane * planes.pitch(), planes.points,
                static_cast<Complex<Real>*>(spectrum) + plane * planes.points);
  }
}

}  // namespace

void transform_filter(const Bench& bench, unsigned filter, void* spectrum) {
  if (holds_doubles(bench.problem.sum_type)) return transform_as<double>(bench, filter, spectrum);
  transform_as<float>(bench, filter, spectrum);
}

void convolve_tiles(const Bench& bench, unsigned transform, const void* spectrum) {
  switch (bench.problem.sum_type) {
    case ElementType::float32: return convolve_as<float>(bench, transform, spectrum);
    case ElementType::float64: return convolve_as<double>(bench, transform, spectrum);
    case ElementType::complex64: return convolve_as<Complex<float>>(bench, transform, spectrum);
    default: return convolve_as<Complex<double>>(bench, transform, spectrum);
  }
}

}  // namespace faltung::detail::fft
