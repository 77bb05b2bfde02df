// The kernels that transform nothing: they lay out the filters, and multiply the spectra of a vendor's transforms.
#pragma once

#include "kernels/fft/device/strand.hpp"

namespace faltung::detail::fft {

/// Which transform or filter of the launch a thread works on, and its number among the threads that do. Neighbouring
/// blocks take the same points of different transforms, and so find the spectrum in the cache.
struct Assignment {
  unsigned item;
  unsigned thread;

  FALTUNG_DEVICE static Assignment of(const Arguments& arguments) {
    unsigned block = gpu::block_index();
    const unsigned item = arguments.items.take_from(block);
    return {item, block * plain_threads + gpu::thread_index()};
  }
};

/// Lays out each filter like a tile, with a thread for each point, notes its traits, and fills a block kernel's table
/// of twiddles.
template <class Real>
FALTUNG_DEVICE void spread_kernel(const Arguments& arguments) {
  const Tiles& tiles = arguments.tiles;
  const Assignment mine = Assignment::of(arguments);
  if (mine.thread >= tiles.spectrum) return;
  const auto weight = spread_weight<Real>(arguments.problem, tiles, arguments.operands.weights, mine.item, mine.thread);
  static_cast<Point<Real>*>(arguments.spectra)[Index{mine.item} * tiles.spectrum + mine.thread] = {weight};
  arguments.traits[mine.item].note(weight);
  if (arguments.twiddles == nullptr || mine.item > 0) return;

  auto* table = static_cast<Point<Real>*>(arguments.twiddles);
  const int n = static_cast<int>(mine.thread);
  const int threads = arguments.radices.threads();
  const int third = arguments.radices.third;
  table[n] = {convert<Complex<Real>>(root_of_unity(n / threads * (n % threads), arguments.radices.points()))};
  if (n < threads) table[tiles.points + n] = {convert<Complex<Real>>(root_of_unity(n / third * (n % third), threads))};
}

/// Multiplies a batch of spectra in workspace by their filters', with `plain_points` points for each thread.
template <class Real>
FALTUNG_DEVICE void multiply_kernel(const Arguments& arguments) {
  const Tiles& tiles = arguments.tiles;
  const Assignment mine = Assignment::of(arguments);
  const unsigned pitch = arguments.threads.value;
  if (mine.thread >= pitch) return;
  const Index filter = tiles.filter_of(arguments.first_transform + mine.item);
  Point<Real>* const points =
      static_cast<Point<Real>*>(arguments.batch) + Index{mine.item} * tiles.points + mine.thread;
  const auto* const factors = static_cast<const Point<Real>*>(arguments.spectra) + filter * tiles.points + mine.thread;
  Point<Real> products[plain_points];
  FALTUNG_UNROLL
  for (unsigned j = 0; j < plain_points; ++j) {
    const Point<Real> point = points[j * pitch];
    const Point<Real> factor = factors[j * pitch];
    products[j] = {times<true>(point.value, factor.value)};
  }
  FALTUNG_UNROLL
  for (unsigned j = 0; j < plain_points; ++j) points[j * pitch] = products[j];
}

/// One frequency of a planar tile's planes, or of its filter's.
template <class Real>
struct Frequency {
  Point<Real>* first;
  unsigned pitch;
  unsigned planes;

  /// `plain_points` neighbouring planes, which are all there or else count as 0.
  FALTUNG_DEVICE void load(unsigned plane, Complex<Real>* values) const {
    FALTUNG_UNROLL
    for (unsigned j = 0; j < plain_points; ++j) {
      const Point<Real> point = plane < planes ? first[(plane + j) * pitch] : Point<Real>{};
      values[j] = point.value;
    }
  }
};

template <class Real>
FALTUNG_DEVICE void add_planes(const Frequency<Real>& samples, const Frequency<Real>& weights, unsigned plane,
                               Complex<Real> (&sums)[plain_points]) {
  Complex<Real> window[2 * plain_points];
  samples.load(plane, window + plain_points);
  FALTUNG_NO_UNROLL
  for (unsigned tap = 0; tap < weights.planes; tap += plain_points) {
    FALTUNG_UNROLL
    for (int j = 0; j < plain_points; ++j) window[j] = window[plain_points + j];
    samples.load(plane + tap + plain_points, window + plain_points);
    Complex<Real> factors[plain_points];
    weights.load(tap, factors);
    FALTUNG_UNROLL
    for (int n = 0; n < plain_points * plain_points; ++n) {
      const Complex<Real> factor = factors[n / plain_points];
      Complex<Real>& sum = sums[n % plain_points];
      sum = multiply_add(Complex<Real>{factor.real, -factor.imag}, window[n / plain_points + n % plain_points], sum);
    }
  }
}

/// What `multiply` is to other tiles: sums each frequency of a planar tile along the lead axis, in place. A block takes
/// a few frequencies through all planes, and its threads find each other's samples in the cache.
template <class Real>
FALTUNG_DEVICE void sum_planes_kernel(const Arguments& arguments) {
  constexpr unsigned lanes = plain_threads / plane_threads;
  const Tiles& tiles = arguments.tiles;
  const Assignment mine = Assignment::of(arguments);
  const unsigned frequency = mine.thread / plain_threads * lanes + mine.thread % lanes;
  const bool exists = frequency < tiles.line;
  const Index filter = tiles.filter_of(arguments.first_transform + mine.item);
  const Frequency<Real> samples{
      static_cast<Point<Real>*>(arguments.batch) + Index{mine.item} * tiles.points + frequency, tiles.line,
      tiles.extents[tiles.lead].value};
  const Frequency<Real> weights{static_cast<Point<Real>*>(arguments.spectra) + filter * tiles.spectrum + frequency,
                                tiles.line, tiles.spectrum / tiles.line};
  const auto outputs = static_cast<unsigned>(samples.planes - arguments.problem.axes[tiles.lead].reach());

  FALTUNG_NO_UNROLL
  for (unsigned round = 0; round < outputs; round += plane_threads * plain_points) {
    const unsigned plane = round + gpu::thread_index() / lanes * plain_points;
    const bool works = exists && plane < outputs;
    Complex<Real> sums[plain_points] = {};
    if (works) add_planes(samples, weights, plane, sums);
    gpu::sync_block();
    FALTUNG_UNROLL
    for (unsigned j = 0; j < plain_points; ++j) {
      if (works) samples.first[(plane + j) * tiles.line] = {sums[j]};
    }
  }
}

}  // namespace faltung::detail::fft
