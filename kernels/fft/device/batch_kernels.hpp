// The kernels that move a batch of tiles to and from a vendor's transforms, and guard its outputs.
//
// The host cannot know how many levels a tile has, so each gets one: that which suits a sample of its points best.
// Samples above it are left out of the transform. Outputs that these reach, or that no loud sample does, are summed
// directly, by kernels whose blocks end at once where a tile has none.
#pragma once

#include <faltung/kernels/fft/device/plain_kernels.hpp>
#include <faltung/kernels/fft/device/tile_sums.hpp>

namespace faltung::detail::fft {

/// The four bits of a point's Marks.
enum Mark : unsigned { not_zero = 1, loud = 2, negative = 4, left_out = 8 };
inline constexpr int mark_bits = 4;

/// One thread's points of one transform of the batch.
template <class Sum>
class BatchThread {
 public:
  using Real = RealOf<Sum>;
  using Given = Types<Sum, Sum, Sum, true>;
  using Values = Complex<Real>[plain_points];
  static constexpr int parts = tiles_per_transform<Sum>;

  FALTUNG_DEVICE BatchThread(const Arguments& arguments, const Assignment& mine)
      : arguments_(arguments),
        mine_(mine),
        threads_(arguments.threads.value),
        transform_(arguments.first_transform + mine.item),
        points_(static_cast<Point<Real>*>(arguments.batch) + Index{mine.item} * arguments.tiles.points),
        marks_(static_cast<Marks*>(arguments.marks) + Index{mine.item} * threads_),
        record_(arguments.records[mine.item]),
        strand_(arguments, transform_, mine.thread, points_ + mine.thread, threads_) {}

  FALTUNG_DEVICE bool exists() const { return mine_.thread < threads_; }

  /// The leading bits of the thread's largest finite sample in each tile.
  FALTUNG_DEVICE Tally::Numbers survey() const {
    Tally::Numbers tops{};
    if (!exists()) return tops;
    Values values;
    strand_.load(values);
    for_each_sample<Sum>(values, [&](Sum& x, int part, int) {
      const Real size = loudness(x);
      tops.at[part] = greater(tops.at[part], size < Level<Real>::infinity() ? leading_bits(size) : 0);
    });
    return tops;
  }

  FALTUNG_DEVICE void gather() const {
    Values values;
    strand_.load(values);
    const bool suits = traits().suits_transforms();
    const Level<Real> levels[2] = {{record_.exponents[0]}, {record_.exponents[1]}};
    Marks marks;
    bool has_outlier = !suits;
    for_each_sample<Sum>(values, [&](Sum& x, int part, int j) {
      const Real size = loudness(x);
      const bool stays = suits && (size < levels[part].ceiling() || size == 0);
      const unsigned kept = (size == 0 ? 0U : not_zero) | (size < levels[part].floor() ? 0U : loud) |
                            (convert<Real>(x) < 0 ? negative : 0U);
      marks.words[part] |= (stays ? kept : left_out) << mark_bits * j;
      has_outlier = has_outlier || (!stays && !is_nan(size));
      x = stays ? multiply(levels[part].per_unit(), x) : Sum{};
    });
    if (has_outlier) record_.has_outlier = 1;
    marks_[mine_.thread] = marks;
    FALTUNG_UNROLL
    for (unsigned j = 0; j < plain_points; ++j) points_[mine_.thread + j * threads_] = {values[j]};
  }

  FALTUNG_DEVICE void scatter() const {
    const Places places = strand_.places();
    if (!places.outputs.any()) return;
    const Marks marks = marks_[mine_.thread];
    const bool keeps_signs = traits().has_negative == 0;
    const bool settles = nan_is_all_that_is_left_out();
    const Real units[2] = {Level<Real>{record_.exponents[0]}.unit(), Level<Real>{record_.exponents[1]}.unit()};
    Values values;
    FALTUNG_UNROLL
    for (unsigned j = 0; j < plain_points; ++j) {
      const Point<Real> point = points_[mine_.thread + j * threads_];
      values[j] = point.value;
    }
    Marks direct;
    for_each_sample<Sum>(values, [&](Sum& x, int part, int j) {
      const unsigned mark = marks.words[part] >> mark_bits * j;
      x = (mark & loud) != 0 ? multiply(units[part], x) : Sum{};
      if constexpr (!is_complex<Sum>) {
        x = keeps_signs && (mark & negative) == 0 ? gpu::at_least_zero(x) : x;
        x = (mark & left_out) != 0 ? Level<Real>::not_a_number() : x;
      }
      direct.words[part] |= is_direct(mark, settles) ? 1U << j : 0;
    });
    if ((places.outputs & direct).any()) record_.has_direct = 1;
    strand_.store(values, places, places.outputs & ~direct);
  }

  /// Loads the samples as they are, one tile after the other.
  FALTUNG_DEVICE void gather_for_sums() const {
    Values values;
    strand_.load(values);
    for_each_sample<Sum>(values, [&](Sum& x, int part, int j) { samples(part)[mine_.thread + j * threads_] = x; });
  }

  FALTUNG_DEVICE void sum_the_rest() const {
    Tally tally(gpu::shared_memory());
    const bool settles = nan_is_all_that_is_left_out();
    FALTUNG_NO_UNROLL
    for (int part = 0; part < parts; ++part) {
      const auto is_due = [&](unsigned point) {
        const unsigned word = marks_[arguments_.threads.take_from(point)].word(part);
        return is_direct(word >> mark_bits * point, settles);
      };
      sum_directly<Given, plain_threads>(arguments_, {transform_, part, samples(part)}, tally,
                                         gpu::shared_memory() + Tally::shared_bytes, mine_.thread / plain_threads,
                                         gpu::block_count() / arguments_.items.value, is_due);
    }
  }

 private:
  FALTUNG_DEVICE const FilterTraits& traits() const {
    return arguments_.traits[arguments_.tiles.filter_of(transform_)];
  }
  FALTUNG_DEVICE Sum* samples(int part) const {
    return reinterpret_cast<Sum*>(points_) + Index{part} * arguments_.tiles.points;
  }

  FALTUNG_DEVICE bool nan_is_all_that_is_left_out() const {
    return record_.has_outlier == 0 && nan_settles(arguments_.problem);
  }

  FALTUNG_DEVICE static bool is_direct(unsigned mark, bool nan_settles) {
    return (mark & left_out) != 0 ? !nan_settles : (mark & (not_zero | loud)) == not_zero;
  }

  const Arguments& arguments_;
  Assignment mine_;
  unsigned threads_;
  unsigned transform_;
  Point<Real>* points_;
  Marks* marks_;
  TileRecord& record_;
  Strand<Given, plain_points> strand_;
};

/// Each block notes the top of the points that one block of `gather` takes, `survey_stride` of those apart.
template <class Sum>
FALTUNG_DEVICE void survey_kernel(const Arguments& arguments) {
  Assignment mine = Assignment::of(arguments);
  const unsigned block = mine.thread / plain_threads;
  mine.thread += block * (arguments.survey_stride - 1) * plain_threads;
  Tally tally(gpu::shared_memory());
  const Tally::Numbers tops = tally.maxima(BatchThread<Sum>(arguments, mine).survey());
  if (gpu::thread_index() != 0) return;
  Marks& noted = static_cast<Marks*>(arguments.marks)[Index{mine.item} * arguments.threads.value + block];
  noted = {{tops.at[0], tops.at[1]}};
}

/// A block for each transform starts its record, with the levels that hold the most tops. Of those it takes one that
/// has them near its middle.
template <class Real>
FALTUNG_DEVICE void choose_kernel(const Arguments& arguments) {
  constexpr int octaves = Level<Real>::octaves;
  const Assignment mine = Assignment::of(arguments);
  const Marks* const tops = static_cast<const Marks*>(arguments.marks) + Index{mine.item} * arguments.threads.value;
  const unsigned count = arguments.surveyed();
  Tally tally(gpu::shared_memory());
  Tally::Numbers best{};  // a score, above the 11 bits of its exponent
  FALTUNG_NO_UNROLL
  for (unsigned candidate = mine.thread; candidate < count * octaves; candidate += plain_threads) {
    FALTUNG_UNROLL
    for (int part = 0; part < 2; ++part) {
      const int own = Level<Real>::of(tops[candidate / octaves].words[part]).exponent;
      const int exponent = lesser(own + static_cast<int>(candidate % octaves), Level<Real>::not_finite - 1);
      unsigned score = 0;
      for (unsigned n = 0; n < count; ++n) {
        const int other = Level<Real>::of(tops[n].words[part]).exponent;
        const int below = exponent - other;
        if (other > 0 && below >= 0 && below < octaves) score += 16 * octaves - magnitude(2 * below - octaves + 2);
      }
      if (own > 0) best.at[part] = greater(best.at[part], score << 11 | static_cast<unsigned>(exponent));
    }
  }
  best = tally.maxima(best);
  if (mine.thread == 0)
    arguments.records[mine.item] = {{static_cast<int>(best.at[0] & 2047), static_cast<int>(best.at[1] & 2047)}, 0, 0};
}

/// One Widening of every mark, from `marks` to `spare_marks`.
FALTUNG_DEVICE void widen_kernel(const Arguments& arguments) {
  const unsigned blocks = gpu::block_count() / arguments.items.value;
  const unsigned thread = gpu::block_index() % blocks * plain_threads + gpu::thread_index();
  if (thread >= arguments.threads.value) return;
  const Index first = Index{gpu::block_index() / blocks} * arguments.threads.value;
  const Marks* const from = static_cast<const Marks*>(arguments.marks) + first;
  static_cast<Marks*>(arguments.spare_marks)[first + thread] =
      widened<mark_bits>(from[thread], from, thread, arguments.threads, arguments.footprint.widenings[0]);
}

template <class Sum>
FALTUNG_DEVICE void gather_kernel(const Arguments& arguments) {
  const BatchThread<Sum> thread(arguments, Assignment::of(arguments));
  if (thread.exists()) thread.gather();
}

template <class Sum>
FALTUNG_DEVICE void scatter_kernel(const Arguments& arguments) {
  const BatchThread<Sum> thread(arguments, Assignment::of(arguments));
  if (thread.exists()) thread.scatter();
}

/// This and the next take any number of blocks for each transform.
template <class Sum>
FALTUNG_DEVICE void regather_kernel(const Arguments& arguments) {
  Assignment mine = Assignment::of(arguments);
  if (arguments.records[mine.item].has_direct == 0) return;
  FALTUNG_NO_UNROLL
  for (; mine.thread < arguments.threads.value;
       mine.thread += gpu::block_count() / arguments.items.value * plain_threads) {
    BatchThread<Sum>(arguments, mine).gather_for_sums();
  }
}

template <class Sum>
FALTUNG_DEVICE void direct_kernel(const Arguments& arguments) {
  const Assignment mine = Assignment::of(arguments);
  if (arguments.records[mine.item].has_direct != 0) BatchThread<Sum>(arguments, mine).sum_the_rest();
}

}  // namespace faltung::detail::fft
