// The kernels that transform nothing: they spread the filters, and feed a vendor's transforms.
#pragma once

#include <faltung/kernels/fft/device/strand.hpp>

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

/// Lays out each filter like a tile, with a thread for each point, and fills a block kernel's table of twiddles.
template <class Real>
FALTUNG_DEVICE void spread_kernel(const Arguments& arguments) {
  const Tiles& tiles = arguments.tiles;
  const Assignment mine = Assignment::of(arguments);
  if (mine.thread >= tiles.points) return;
  static_cast<Point<Real>*>(arguments.spectra)[Index{mine.item} * tiles.points + mine.thread] = {
      spread_weight<Real>(arguments.problem, tiles, arguments.operands.weights, mine.item, mine.thread)};
  if (arguments.twiddles == nullptr || mine.item > 0) return;

  auto* table = static_cast<Point<Real>*>(arguments.twiddles);
  const int n = static_cast<int>(mine.thread);
  const int threads = arguments.radices.threads();
  const int third = arguments.radices.third;
  table[n] = {convert<Complex<Real>>(root_of_unity(n / threads * (n % threads), arguments.radices.points()))};
  if (n < threads) table[tiles.points + n] = {convert<Complex<Real>>(root_of_unity(n / third * (n % third), threads))};
}

enum class Stage { gather, multiply, scatter };

/// One pass over a batch of transforms in workspace, with `plain_points` points for each thread.
template <class Sum, Stage stage>
FALTUNG_DEVICE void batch_kernel(const Arguments& arguments) {
  using Real = RealOf<Sum>;
  const Tiles& tiles = arguments.tiles;
  const Assignment mine = Assignment::of(arguments);
  const unsigned pitch = tiles.points / plain_points;
  if (mine.thread >= pitch) return;
  const unsigned transform = arguments.first_transform + mine.item;
  Point<Real>* const slots = static_cast<Point<Real>*>(arguments.batch) + Index{mine.item} * tiles.points + mine.thread;
  [[maybe_unused]] const Strand<Types<Sum, Sum, Sum, true>, plain_points> strand(arguments, transform, mine.thread,
                                                                                 slots, pitch);

  Complex<Real> values[plain_points];
  if constexpr (stage == Stage::gather) {
    strand.load(values);
  } else {
    FALTUNG_UNROLL
    for (unsigned j = 0; j < plain_points; ++j) {
      const Point<Real> point = slots[j * pitch];
      values[j] = point.value;
    }
  }
  if constexpr (stage == Stage::multiply) {
    const auto* spectrum =
        static_cast<const Point<Real>*>(arguments.spectra) + Index{tiles.filter_of(transform)} * tiles.points;
    FALTUNG_UNROLL
    for (unsigned j = 0; j < plain_points; ++j) {
      const Point<Real> factor = spectrum[mine.thread + j * pitch];
      values[j] = times<true>(values[j], factor.value);
    }
  }
  if constexpr (stage == Stage::scatter) {
    strand.store(values);
  } else {
    FALTUNG_UNROLL
    for (unsigned j = 0; j < plain_points; ++j) slots[j * pitch] = {values[j]};
  }
}

}  // namespace faltung::detail::fft
