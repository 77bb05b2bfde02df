// Overlap-save in one kernel: a block loads a tile, transforms it, multiplies, transforms back and stores.
#pragma once

#include "kernels/fft/device/block_guard.hpp"
#include "kernels/fft/device/gate.hpp"
#include "kernels/fft/device/tile_sums.hpp"

namespace faltung::detail::fft {

/// The points stay in registers, and pass through shared memory between the three passes. The first pass splits the
/// transform into rows that each belong to one warp, so there is one barrier for the block each way. The way back
/// mirrors the way there, and the filter's spectrum comes from this same code, so nothing is ever put in order.
template <class T, int first, int second, int third>
class BlockKernel {
 public:
  FALTUNG_DEVICE explicit BlockKernel(const Arguments& arguments)
      : arguments_(arguments),
        thread_(static_cast<int>(gpu::thread_index())),
        lane_(thread_ % lanes),
        twiddles_(static_cast<const Point<Real>*>(arguments.twiddles)),
        column_(shared() + thread_ + thread_ / third),
        row_(shared() + thread_ / lanes * pitch) {}

  /// A block takes one transform after the other, so that its first warps load the next while its last still store.
  FALTUNG_DEVICE void operator()() const {
    if (!arguments_.rehearses && Gate{arguments_}.is_open()) return;
    Tally tally(guard_memory());
    plan(gpu::block_index(), 0);
    gpu::sync_block();
    FALTUNG_NO_UNROLL
    for (int slot = 0; sections_in(slot).shared->is_due; slot = (slot + 1) % planned_transforms) convolve(slot, tally);
  }

 private:
  using Sum = typename T::Sum;
  using Real = RealOf<Sum>;
  static constexpr int threads = Radices{first, second, third}.threads();
  static constexpr int lanes = Radices{first, second, third}.lanes();
  static constexpr int pitch = Radices{first, second, third}.pitch();
  static_assert(first >= second && second >= third && lanes <= 32 && threads % 64 == 0);

  FALTUNG_DEVICE static Point<Real>* shared() { return reinterpret_cast<Point<Real>*>(gpu::shared_memory()); }

  FALTUNG_DEVICE static unsigned char* guard_memory() {
    return reinterpret_cast<unsigned char*>(shared() + first * pitch);
  }

  FALTUNG_DEVICE static SharedSections sections_in(int slot) {
    return {reinterpret_cast<BlockSections*>(guard_memory() + guard_bytes(threads)) + slot};
  }

  /// The first threads work out the tiles of a turn, which all may read after the next barrier.
  FALTUNG_DEVICE void plan(unsigned turn, int slot) const {
    if (thread_ >= tiles_per_transform<Sum>) return;
    const Gate gate{arguments_};
    const SharedSections sections = sections_in(slot);
    while (gate.is_done(turn)) turn += gpu::block_count();
    const bool exists = turn < arguments_.turns;
    if (exists) sections.fill(arguments_, gate.transform_at(turn), thread_, tiles_per_transform<Sum>);
    if (thread_ > 0) return;
    sections.shared->turn = turn;
    sections.shared->is_due = exists;
  }

  FALTUNG_DEVICE void plan_next(int slot) const {
    plan(sections_in(slot).shared->turn + gpu::block_count(), (slot + 1) % planned_transforms);
  }

  FALTUNG_DEVICE void book(float cost) const {
    if (thread_ == 0) Gate{arguments_}.book(static_cast<unsigned>(cost));
  }

  FALTUNG_DEVICE void convolve(int slot, Tally& tally) const {
    const SharedSections sections = sections_in(slot);
    const Strand<T, first, SharedSections> strand(arguments_, sections, thread_, column_, pitch);
    const auto filter = [&] {
      return arguments_.makes_spectra ? sections.transform() : arguments_.tiles.filter_of(sections.transform());
    };
    const auto spectrum = [&] {
      return static_cast<Point<Real>*>(arguments_.spectra) + Index{filter()} * first * threads + thread_;
    };
    BlockGuard<Sum, first, threads> guard(arguments_, tally, guard_memory() + Tally::shared_bytes);
    Places places;
    const auto write_nan = [&](const Marks& outputs) {
      if (!arguments_.rehearses)
        strand.store_each(places, outputs, [](int, int) { return convert<Sum>(Level<Real>::not_a_number()); });
    };

    const auto correlate = [&](Complex<Real>* values) {
      const Point<Real>* const factors = spectrum();
      FALTUNG_UNROLL
      for (int j = 0; j < first; ++j) values[j] = times<true>(values[j], Point<Real>(factors[j * threads]).value);
      backward(values);
    };

    Complex<Real> values[first];
    if (arguments_.makes_spectra) {
      gpu::sync_block();
      plan_next(slot);
      read<first>(values, spectrum(), threads);
    } else {
      const FilterTraits traits = arguments_.traits[filter()];
      strand.load(values);
      places = strand.places();
      guard.begin(traits, places.outputs);
      plan_next(slot);
      // Ordinary samples have a path of their own, with no jump that would wait for instructions and no state to keep.
      if (guard.takes_all(values)) {
        if (arguments_.rehearses) {
          book(guard.spent());
          if (!arguments_.problem.beta.is(0)) return;
          if (thread_ == 0) arguments_.gate->is_done[sections.shared->turn] = true;
        }
        forward(values);
        correlate(values);
        return strand.store(values, places, guard.finish(values));
      }
    }
    FALTUNG_NO_UNROLL
    while (guard.has_open()) {
      if (arguments_.makes_spectra || (guard.next(values, write_nan) && !arguments_.rehearses)) {
        forward(values);
        if (arguments_.makes_spectra) return write<first>(spectrum(), threads, values);
        correlate(values);
      }
      if (!arguments_.rehearses) {
        const Marks settled = guard.finish(values);
        strand.add(values, guard.outliers());
        strand.store(values, places, settled);
      }
      if ((!guard.has_open() && !guard.has_direct()) || guard.has_overspent()) return book(guard.spent());
      strand.load(values);
    }
    sum_the_rest(values, sections, places.outputs, guard, tally);
  }

  /// The samples lie in shared memory a tile after the other, and the marks in the room that is left.
  FALTUNG_DEVICE void sum_the_rest(Complex<Real> (&values)[first], const SharedSections& sections, const Marks& outputs,
                                   const BlockGuard<Sum, first, threads>& guard, Tally& tally) const {
    static_assert(pitch * first >= threads * (first + 1));
    const Tally::Numbers counts = tally.sums({{guard.direct().count(), outputs.count(), 0}});
    // A strip costs as much for one of its outputs as for all.
    if (arguments_.rehearses) return book(guard.spent() + static_cast<float>(lesser(4 * counts.at[0], counts.at[1])));
    Sum* const samples = reinterpret_cast<Sum*>(shared());
    auto* const marks = reinterpret_cast<Marks*>(shared() + first * threads);
    for_each_sample<Sum>(values, [&](Sum& x, int part, int j) { samples[(part * first + j) * threads + thread_] = x; });
    marks[thread_] = guard.direct();
    FALTUNG_NO_UNROLL
    for (int part = 0; part < tiles_per_transform<Sum>; ++part) {
      gpu::sync_block();
      const auto is_due = [&](unsigned point) {
        return (marks[point % threads].word(part) >> point / threads & 1) != 0;
      };
      sum_directly<T, threads>(arguments_, {sections.transform(), part, samples + part * first * threads}, tally,
                               guard_memory() + Tally::shared_bytes, 0U, 1U, is_due);
    }
  }

  template <int n>
  FALTUNG_DEVICE static void read(Complex<Real>* values, const Point<Real>* from, int stride) {
    FALTUNG_UNROLL
    for (int j = 0; j < n; ++j) {
      const Point<Real> point = from[j * stride];
      values[j] = point.value;
    }
  }

  template <int n>
  FALTUNG_DEVICE static void write(Point<Real>* to, int stride, const Complex<Real>* values) {
    FALTUNG_UNROLL
    for (int j = 0; j < n; ++j) to[j * stride] = Point<Real>{values[j]};
  }

  /// From shared memory to shared memory, in place.
  template <bool inverse>
  FALTUNG_DEVICE void second_pass() const {
    FALTUNG_NO_UNROLL
    for (int item = 0; item < first / second; ++item) {
      const int place = lane_ + item * lanes;
      Complex<Real> values[second];
      read<second>(values, row_ + place, third + 1);
      if constexpr (inverse) twiddle<second, true>(values, twiddles_ + first * threads + place, third);
      transform<second, inverse>(values);
      if constexpr (!inverse) twiddle<second, false>(values, twiddles_ + first * threads + place, third);
      write<second>(row_ + place, third + 1, values);
    }
  }

  FALTUNG_DEVICE void forward(Complex<Real>* values) const {
    transform<first, false>(values);
    twiddle<first, false>(values, twiddles_ + thread_, threads);
    write<first>(column_, pitch, values);
    gpu::sync_block();
    second_pass<false>();
    gpu::sync_warp();
    FALTUNG_UNROLL
    for (int item = 0; item < first / third; ++item) {
      read<third>(values + item * third, row_ + (lane_ + item * lanes) * (third + 1), 1);
      transform<third, false>(values + item * third);
    }
  }

  FALTUNG_DEVICE void backward(Complex<Real>* values) const {
    FALTUNG_UNROLL
    for (int item = 0; item < first / third; ++item) {
      transform<third, true>(values + item * third);
      write<third>(row_ + (lane_ + item * lanes) * (third + 1), 1, values + item * third);
    }
    gpu::sync_warp();
    second_pass<true>();
    gpu::sync_block();
    read<first>(values, column_, pitch);
    twiddle<first, true>(values, twiddles_ + thread_, threads);
    transform<first, true>(values);
  }

  const Arguments& arguments_;
  int thread_;
  int lane_;
  const Point<Real>* twiddles_;
  Point<Real>* column_;  ///< the thread's points in the first pass
  Point<Real>* row_;     ///< where it works in the other two
};

/// The blocks that should share a multiprocessor: a thread gets twice the registers that its points take, or more.
template <class T, int first, int threads>
inline constexpr int resident_blocks = greater(1, 65536 / threads /
                                                      greater<int>(80, first * sizeof(RealOf<typename T::Sum>)));

#define FALTUNG_FFT_BLOCK_KERNEL(name, T, first, second, third)                       \
  FALTUNG_KERNEL((second) * (third), (resident_blocks<T, first, (second) * (third)>)) \
  name(FALTUNG_IN_PLACE Arguments arguments) { BlockKernel<T, first, second, third>{gpu::in_place(arguments)}(); }

}  // namespace faltung::detail::fft
