// The outputs of a tile that no transform gives, summed directly by one block.
//
// A thread takes a *strip* of outputs along the axis with the most taps, and slides a window of samples along it in
// registers, so a tap costs two loads for the whole strip. Only strips with an output to do are taken, and where they
// are few, several threads share the taps of each.
#pragma once

#include "kernels/fft/device/strand.hpp"
#include "kernels/fft/device/tally.hpp"

namespace faltung::detail::fft {

/// One tile, with its samples in the order of its points.
template <class Sum>
struct TileSamples {
  unsigned transform;
  int part;
  const Sum* samples;
};

template <class T, class Arithmetic, int threads>
class TileSums {
 public:
  using Sum = typename T::Sum;

  /// `shared` is what the Tally leaves of the `guard_bytes`.
  FALTUNG_DEVICE TileSums(const Arguments& arguments, const TileSamples<Sum>& tile, Tally& tally, void* shared)
      : arguments_(arguments),
        footprint_(arguments.footprint),
        tile_(tile),
        tally_(tally),
        shares_(static_cast<Total*>(shared)),
        list_(reinterpret_cast<unsigned*>(static_cast<Complex<double>*>(shared) + threads)) {}

  /// Does the outputs whose points `is_due` names. The tile is one of `blocks` blocks' work, and this is number
  /// `block`.
  template <class IsDue>
  FALTUNG_DEVICE void operator()(unsigned block, unsigned blocks, const IsDue& is_due) const {
    const unsigned thread = gpu::thread_index();
    const unsigned strips = locate(0).strips;
    const unsigned at_once = lesser<unsigned>(greater(ceil_div(strips, blocks), fewest_strips), threads);
    FALTUNG_NO_UNROLL
    for (unsigned first = block * at_once; first < strips; first += blocks * at_once) {
      const bool is_taken = thread < at_once && first + thread < strips && due_in(locate(first + thread), is_due) != 0;
      const unsigned taken = tally_.collect(is_taken, first + thread, list_);
      if (taken == 0) continue;
      const unsigned shares = Arithmetic::renormalizes ? 1 : lesser(threads / taken, footprint_.most_shares);
      const Strip strip = locate(list_[thread % taken]);
      Total totals[length] = {};
      if (thread < taken * shares) add_share(strip, thread / taken, shares, totals);
      if constexpr (!Arithmetic::renormalizes) {
        if (shares > 1) join_shares(taken, shares, totals);
      }
      if (thread < taken) store(strip, due_in(strip, is_due), totals);
      gpu::sync_block();
    }
  }

 private:
  using Weight = typename Arithmetic::Weight;
  using Term = typename Arithmetic::Term;
  using Total = typename Arithmetic::Total;

  /// Odd, so that strips which follow each other in a row start in different banks.
  static constexpr int length = sizeof(Term) == 4 ? 15 : sizeof(Term) == 8 ? 7 : 3;
  static constexpr unsigned longest_run = 512;
  /// That a block takes at once. Fewer would read only a part of each sector.
  static constexpr unsigned fewest_strips = Arithmetic::renormalizes ? threads : 8;

  struct Strip {
    unsigned point = 0;  ///< of its first output
    Index offset = 0;    ///< in the output
    int outputs = 0;
    unsigned strips = 0;  ///< of the tile
  };

  FALTUNG_DEVICE Strip locate(unsigned number) const {
    Strip strip;
    strip.strips = 1;
    const Problem& problem = arguments_.problem;
    const bool exists = arguments_.tiles.visit(
        problem, tile_.transform, tile_.part, tiles_per_transform<Sum>, [&](int a, const Section& section) {
          const auto outputs = static_cast<unsigned>(section.outputs);
          const unsigned phases = lesser(footprint_.phases, outputs);
          const unsigned count = a == footprint_.axis ? phases * ceil_div(outputs, phases * length) : outputs;
          unsigned n = number % count;
          number /= count;
          strip.strips *= count;
          if (a == footprint_.axis) {
            n = n / phases * phases * length + n % phases;
            strip.outputs = n < outputs ? static_cast<int>(lesser<unsigned>(ceil_div(outputs - n, phases), length)) : 0;
          }
          strip.point += n * static_cast<unsigned>(problem.axes[a].step) * footprint_.pitches[a];
          strip.offset += (section.first + n) * problem.axes[a].output_stride;
        });
    return exists ? strip : Strip{};
  }

  template <class IsDue>
  FALTUNG_DEVICE unsigned due_in(const Strip& strip, const IsDue& is_due) const {
    unsigned due = 0;
    FALTUNG_NO_UNROLL
    for (int j = 0; j < strip.outputs; ++j) due |= is_due(strip.point + j * footprint_.spacing) ? 1U << j : 0;
    return due;
  }

  FALTUNG_DEVICE const Weight* weights() const {
    return static_cast<const Weight*>(arguments_.operands.weights) +
           arguments_.tiles.first_weight(arguments_.problem, tile_.transform);
  }

  /// A *run* is the taps of one line of the filter that are `spacing` points apart, or some of them.
  FALTUNG_DEVICE void add_share(const Strip& strip, unsigned share, unsigned shares, Total (&totals)[length]) const {
    const Problem& problem = arguments_.problem;
    const int along = footprint_.axis;
    const unsigned classes = footprint_.classes.value;
    const unsigned taps = footprint_.taps[along].value;
    const unsigned longest = ceil_div(taps, classes);
    const unsigned sections = greater(ceil_div(shares, footprint_.runs), ceil_div(longest, longest_run));
    const unsigned run_taps = ceil_div(longest, sections);
    const Weight* const filter = weights();
    Term sums[length] = {};
    unsigned chain = 0;
    FALTUNG_NO_UNROLL
    for (unsigned unit = share; unit < footprint_.runs * sections; unit += shares) {
      unsigned line = sections == 1 ? unit : unit / sections;
      const unsigned section = unit - line * sections;
      const unsigned first = footprint_.classes.take_from(line) + section * run_taps * classes;
      unsigned point = strip.point + first * footprint_.tap_pitches[along];
      unsigned weight =
          static_cast<unsigned>(problem.axes[along].first_weight) + first * footprint_.weight_pitches[along];
      auto factor = convert<Weight>(1.0F);
      FALTUNG_NO_UNROLL
      for (int a = problem.rank - 1; a >= 0; --a) {
        if (a == along || !problem.axes[a].filtered) continue;
        const unsigned tap = footprint_.taps[a].take_from(line);
        point += tap * footprint_.tap_pitches[a];
        if (problem.has_factors()) {
          factor = multiply(filter[problem.axes[a].first_weight + tap], factor);
        } else {
          weight += tap * footprint_.weight_pitches[a];
        }
      }
      if (first < taps) {
        unsigned count = taps - first + classes - 1;
        footprint_.classes.take_from(count);
        slide(point, filter + weight, classes * footprint_.weight_pitches[along], lesser(count, run_taps), sums);
      }
      chain += run_taps;
      if (chain < longest_run && !problem.has_factors() && unit + shares < footprint_.runs * sections) continue;
      FALTUNG_UNROLL
      for (int j = 0; j < length; ++j) {
        totals[j] = Arithmetic::gathered(
            totals[j], problem.has_factors() && first < taps ? Arithmetic::add(factor, sums[j], {}) : sums[j]);
        sums[j] = {};
      }
      chain = 0;
    }
  }

  /// Where a run has got to.
  struct Window {
    unsigned point;  ///< of the next sample
    const Weight* weights;
    unsigned weight_pitch;
    Term samples[length - 1];
  };

  /// Samples beyond the tile are for outputs that do not exist.
  FALTUNG_DEVICE Term next_sample(Window& window) const {
    const Term term = Arithmetic::term(tile_.samples[window.point]);
    window.point = lesser(window.point + footprint_.spacing, arguments_.tiles.points - 1);
    return term;
  }

  FALTUNG_DEVICE void slide(unsigned point, const Weight* weights, unsigned weight_pitch, unsigned taps,
                            Term (&sums)[length]) const {
    Window window{point, weights, weight_pitch, {}};
    FALTUNG_UNROLL
    for (Term& sample : window.samples) sample = next_sample(window);
    add_groups<length + 1>(window, taps, sums);
  }

  /// Groups of `count` taps, and then smaller ones. A group has no branch, so all of its loads can start early.
  template <int count>
  FALTUNG_DEVICE void add_groups(Window& window, unsigned taps, Term (&sums)[length]) const {
    FALTUNG_NO_UNROLL
    for (; taps >= count; taps -= count) {
      Term samples[length - 1 + count];
      FALTUNG_UNROLL
      for (int j = 0; j < length - 1 + count; ++j)
        samples[j] = j < length - 1 ? window.samples[j] : next_sample(window);
      FALTUNG_UNROLL
      for (int k = 0; k < count; ++k) {
        const Weight weight = *gpu::element_at(window.weights, k, static_cast<int>(window.weight_pitch));
        FALTUNG_UNROLL
        for (int j = 0; j < length; ++j) sums[j] = Arithmetic::add(weight, samples[k + j], sums[j]);
      }
      window.weights += count * window.weight_pitch;
      FALTUNG_UNROLL
      for (int j = 0; j < length - 1; ++j) window.samples[j] = samples[count + j];
    }
    if constexpr (count > 1) add_groups<count / 2>(window, taps, sums);
  }

  /// In the order of the shares, so that the bits are the same each time.
  FALTUNG_DEVICE void join_shares(unsigned taken, unsigned shares, Total (&totals)[length]) const {
    const unsigned thread = gpu::thread_index();
    FALTUNG_UNROLL
    for (Total& total : totals) {
      shares_[thread] = total;
      gpu::sync_block();
      FALTUNG_NO_UNROLL
      for (unsigned share = 1; share < shares && thread < taken; ++share)
        total = plus(total, shares_[share * taken + thread]);
      gpu::sync_block();
    }
  }

  FALTUNG_DEVICE void store(const Strip& strip, unsigned due, Total (&totals)[length]) const {
    const Problem& problem = arguments_.problem;
    const Weight total = weights()[Arithmetic::renormalizes ? problem.weight_count() : 0];
    const Index stride = footprint_.phases * problem.axes[footprint_.axis].output_stride;
    FALTUNG_NO_UNROLL
    for (Index offset = strip.offset; due != 0; due >>= 1, offset += stride) {
      if ((due & 1) != 0) store_sum<T>(arguments_, offset, Arithmetic::finish(Arithmetic::rounded(totals[0]), total));
      FALTUNG_UNROLL
      for (int j = 0; j + 1 < length; ++j) totals[j] = totals[j + 1];
    }
  }

  const Arguments& arguments_;
  const Footprint& footprint_;
  TileSamples<Sum> tile_;
  Tally& tally_;
  Total* shares_;
  unsigned* list_;
};

/// Runs the TileSums of the Problem's arithmetic.
template <class T, int threads, class... Rest>
FALTUNG_DEVICE void sum_directly(const Arguments& arguments, const TileSamples<typename T::Sum>& tile, Tally& tally,
                                 void* shared, const Rest&... rest) {
  using Sum = typename T::Sum;
  const auto run = [&](auto arithmetic) {
    TileSums<T, typename decltype(arithmetic)::Type, threads>(arguments, tile, tally, shared)(rest...);
  };
  if constexpr (!is_same<typename T::Arithmetic, void>) {
    run(Tag<typename T::Arithmetic>{});
  } else {
    const auto with_weights = [&](auto weight) {
      arguments.problem.renormalize ? run(Tag<Renormalized<Sum, decltype(weight)>>{})
                                    : run(Tag<Plain<Sum, decltype(weight)>>{});
    };
    if constexpr (is_complex<Sum>) {
      if (holds_complex(arguments.problem.weight_type)) return with_weights(Sum{});
    }
    with_weights(RealOf<Sum>{});
  }
}

}  // namespace faltung::detail::fft
