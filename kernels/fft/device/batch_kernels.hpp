// The kernels that move a batch of tiles to and from a vendor's transforms, and guard its outputs.
//
// The host cannot know how many levels a tile has, so each gets one: that which suits a sample of its points best.
// Samples above it are outliers. If they are too many to list, the outputs that they reach are summed directly, as are
// those that no loud sample does. The kernels for all that end at once where ordinary samples have no need of them.
#pragma once

#include "kernels/fft/device/gate.hpp"
#include "kernels/fft/device/plain_kernels.hpp"
#include "kernels/fft/device/tile_sums.hpp"

namespace faltung::detail::fft {

/// The four bits of a point's Marks.
enum Mark : unsigned { not_zero = 1, loud = 2, negative = 4, left_out = 8 };
inline constexpr int mark_bits = 4;
inline constexpr unsigned for_each_point = 0x11111111;

/// Many threads may raise a flag, so each looks first.
FALTUNG_DEVICE void raise(unsigned& flag) {
  if (flag == 0) flag = 1;
}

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
        transform_(arguments.first_transform + mine.item * arguments.transform_stride),
        points_(static_cast<Point<Real>*>(arguments.batch) + Index{mine.item} * arguments.tiles.points),
        marks_(static_cast<Marks*>(arguments.marks) + Index{mine.item} * threads_),
        record_(arguments.records[mine.item]),
        strand_(arguments, {transform_}, mine.thread, points_ + mine.thread, threads_) {}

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
    const Level<Real> levels[2] = {{record_.exponents[0]}, {record_.exponents[1]}};
    // Each mark is the sign of a difference.
    Marks marks;
    for_each_sample<Sum>(values, [&](Sum& x, int part, int) {
      const unsigned size = static_cast<unsigned>(leading_size(x)) | (has_double_precision<Sum> && !is_zero(x) ? 1 : 0);
      unsigned& word = marks.words[part];
      word = gpu::shift_in(word, greater(leading_bits(levels[part].ceiling()), 1U) - 1 - size);
      word = gpu::shift_in(word, leading_bits(convert<Real>(x) + 0));
      word = gpu::shift_in(word, leading_bits(levels[part].floor()) - 1 - size);
      word = gpu::shift_in(word, 0 - size);
    });
    if (((marks.words[0] | marks.words[1]) & left_out * for_each_point) != 0) leave_out(values, marks);
    if (((marks.words[0] | marks.words[1]) & negative * for_each_point) != 0) raise(record_.has_negative);
    for_each_sample<Sum>(values, [&](Sum& x, int part, int) { x = multiply(levels[part].per_unit(), x); });
    marks_[mine_.thread] = marks;
    FALTUNG_UNROLL
    for (unsigned j = 0; j < plain_points; ++j) points_[mine_.thread + j * threads_] = {values[j]};
  }

  /// For a whole block: sorts the list, and takes the marks of its samples back.
  FALTUNG_DEVICE void settle_outliers() const {
    if (mine_.thread == 0 && arguments_.gate != nullptr && record_.outliers > 0) {
      // Every thread tests each one that is listed. If they are too many, their footprints are summed directly.
      const auto points = static_cast<float>(arguments_.tiles.points);
      const auto taps = static_cast<float>(arguments_.problem.weight_count());
      const float listing = 3 * static_cast<float>(record_.outliers) * points / taps;
      Gate{arguments_}.book(static_cast<unsigned>(
          lists_outliers() ? listing : lesser(static_cast<float>(arguments_.most_outliers) * taps, points)));
    }
    if (!lists_outliers()) return raise(record_.has_left_out);
    const Outliers<Sum> listed = outliers();
    for (unsigned n = mine_.thread; n < listed.count; n += plain_threads) {
      unsigned j = listed.list[n].point;
      const unsigned thread = arguments_.threads.take_from(j);
      gpu::atomic_add(&marks_[thread].words[j / plain_points], 0 - (left_out << mark_bits * (j % plain_points)));
    }
    sort<plain_threads, most_batch_outliers / plain_threads>(listed);
  }

  /// The `first` time it writes the thread's outputs if they are beyond doubt. Otherwise it writes what the marks allow
  /// of them the second time.
  template <bool first>
  FALTUNG_DEVICE void scatter() const {
    Values values;
    const auto load = [&] {
      FALTUNG_UNROLL
      for (unsigned j = 0; j < plain_points; ++j) values[j] = Point<Real>(points_[mine_.thread + j * threads_]).value;
    };
    if (first && record_.has_left_out != 0) return raise(record_.has_doubts);
    if (first) load();
    if (Gate{arguments_}.is_open()) return;
    const TileRecord record = record_;
    const bool keeps_signs = !is_complex<Sum> && traits().has_negative == 0;
    const Places places = strand_.places();
    const bool doubts = has_doubts(places.outputs, keeps_signs && record.has_negative != 0);
    if (first && doubts) raise(record_.has_doubts);
    Marks chosen = doubts == first ? Marks{} : places.outputs;
    if (!chosen.any()) return;
    if (!first) load();
    for_each_sample<Sum>(values,
                         [&](Sum& x, int part, int) { x = multiply(Level<Real>{record.exponents[part]}.unit(), x); });
    if constexpr (!first) {
      const Marks direct = judge(values) & chosen;
      chosen = chosen & ~direct;
      if (direct.any()) raise(record_.has_direct);
      if (direct.any() && arguments_.gate != nullptr && !Gate{arguments_}.is_open())
        Gate{arguments_}.book(direct.count());
    } else if constexpr (!is_complex<Sum>) {
      if (keeps_signs && record.has_negative == 0)
        for_each_sample<Sum>(values, [](Sum& x, int, int) { x = gpu::at_least_zero(x); });
    }
    if (arguments_.rehearses) return;
    if (record.outliers > 0) strand_.add(values, outliers());
    strand_.store(values, places, chosen);
  }

  /// Loads the samples as they are, one tile after the other.
  FALTUNG_DEVICE void gather_for_sums() const {
    Values values;
    strand_.load(values);
    for_each_sample<Sum>(values, [&](Sum& x, int part, int j) { samples(part)[mine_.thread + j * threads_] = x; });
  }

  FALTUNG_DEVICE void sum_the_rest() const {
    Tally tally(gpu::shared_memory());
    gpu::sync_block();
    const bool settles = nan_is_all_that_is_left_out();
    FALTUNG_NO_UNROLL
    for (int part = 0; part < parts; ++part) {
      const auto is_due = [&](unsigned point) {
        const unsigned word = widened_marks()[arguments_.threads.take_from(point)].word(part);
        return !traits().suits_transforms() || is_direct(word >> mark_bits * point, settles);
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

  FALTUNG_DEVICE const Marks* widened_marks() const {
    return static_cast<const Marks*>(arguments_.widened_marks) + Index{mine_.item} * threads_;
  }

  /// Whether any of the outputs needs the widened marks: if the tile has points that are left out, or if one has no
  /// loud witness, or no negative one where that matters.
  FALTUNG_DEVICE bool has_doubts(const Marks& outputs, bool has_negative) const {
    if (record_.has_left_out != 0) return true;
    const unsigned wanted = loud | (has_negative ? negative : 0U);
    return without_witness<mark_bits>({{stretched(outputs.words[0]) * wanted, stretched(outputs.words[1]) * wanted}},
                                      marks_, mine_.thread, arguments_.threads, arguments_.footprint)
        .any();
  }

  /// Moves bit j of a byte to the lowest of the marks of point j.
  FALTUNG_DEVICE static unsigned stretched(unsigned bits) {
    bits = (bits | bits << 12) & 0x000f000fU;
    bits = (bits | bits << 6) & 0x03030303U;
    return (bits | bits << 3) & for_each_point;
  }

  FALTUNG_DEVICE bool lists_outliers() const {
    return record_.outliers <= arguments_.most_outliers && traits().suits_transforms();
  }

  FALTUNG_DEVICE Outliers<Sum> outliers() const {
    auto* const list = static_cast<Outlier<Sum>*>(arguments_.outliers) + Index{mine_.item} * arguments_.most_outliers;
    return {list, lists_outliers() ? record_.outliers : 0};
  }

  /// Sets the samples above the level to 0, and lists those of them that their marks do not see to.
  FALTUNG_DEVICE void leave_out(Values& values, Marks& marks) const {
    const bool marks_nans = !is_complex<Sum> || arguments_.problem.renormalize;
    for_each_sample<Sum>(values, [&](Sum& x, int part, int j) {
      if ((marks.words[part] >> mark_bits * j & left_out) == 0) return;
      marks.words[part] &= ~((not_zero | loud | negative) << mark_bits * j);
      if (marks_nans && is_nan(x)) {
        raise(record_.has_left_out);
      } else if (record_.outliers <= arguments_.most_outliers) {
        const unsigned place = gpu::atomic_add(&record_.outliers, 1);
        if (place < arguments_.most_outliers)
          outliers().list[place] = {x, part * arguments_.tiles.points + j * threads_ + mine_.thread};
      }
      x = {};
    });
  }

  /// Makes what the transform gave into sums, by the marks. Returns the outputs that are left to direct sums.
  FALTUNG_DEVICE Marks judge(Values& values) const {
    const Marks marks = widened_marks()[mine_.thread];
    const bool keeps_signs = traits().has_negative == 0;
    const bool settles = nan_is_all_that_is_left_out();
    const bool suits = traits().suits_transforms();
    Marks direct;
    for_each_sample<Sum>(values, [&](Sum& x, int part, int j) {
      const unsigned mark = marks.words[part] >> mark_bits * j;
      x = (mark & loud) != 0 ? x : Sum{};
      if constexpr (!is_complex<Sum>) {
        x = keeps_signs && (mark & negative) == 0 ? gpu::at_least_zero(x) : x;
        x = (mark & left_out) != 0 ? Level<Real>::not_a_number() : x;
      }
      direct.words[part] |= !suits || is_direct(mark, settles) ? 1U << j : 0;
    });
    return direct;
  }

  FALTUNG_DEVICE bool nan_is_all_that_is_left_out() const {
    return lists_outliers() && nan_settles(arguments_.problem);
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
  Strand<Given, plain_points, OwnSections> strand_;
};

/// Each block notes the top of the points that one block of `gather` takes, `survey_stride` of those apart.
template <class Sum>
FALTUNG_DEVICE void survey_kernel(const Arguments& arguments) {
  Assignment mine = Assignment::of(arguments);
  const unsigned block = mine.thread / plain_threads;
  mine.thread += block * (arguments.survey_stride - 1) * plain_threads;
  Tally tally(gpu::shared_memory());
  gpu::sync_block();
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
  gpu::sync_block();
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
    arguments.records[mine.item] = {
        {static_cast<int>(best.at[0] & 2047), static_cast<int>(best.at[1] & 2047)}, 0, 0, 0, 0, 0};
}

/// For the kernels that take any number of blocks for each transform: calls `work(assignment)` for each of its threads.
template <class Work>
FALTUNG_DEVICE void for_each_thread(const Arguments& arguments, Assignment mine, const Work& work) {
  const unsigned stride = gpu::block_count() / arguments.items.value * plain_threads;
  FALTUNG_NO_UNROLL
  for (; mine.thread < arguments.threads.value; mine.thread += stride) work(mine);
}

template <class Sum>
FALTUNG_DEVICE void settle_kernel(const Arguments& arguments) {
  BatchThread<Sum>(arguments, Assignment::of(arguments)).settle_outliers();
}

/// One Widening of every mark, from `marks` to `widened_marks`.
FALTUNG_DEVICE void widen_kernel(const Arguments& arguments) {
  const Assignment first = Assignment::of(arguments);
  if (arguments.records[first.item].has_doubts == 0 || Gate{arguments}.is_open()) return;
  const Marks* const from = static_cast<const Marks*>(arguments.marks) + Index{first.item} * arguments.threads.value;
  Marks* const to = static_cast<Marks*>(arguments.widened_marks) + Index{first.item} * arguments.threads.value;
  for_each_thread(arguments, first, [&](const Assignment& mine) {
    to[mine.thread] =
        widened<mark_bits>(from[mine.thread], from, mine.thread, arguments.threads, arguments.footprint.widenings[0]);
  });
}

template <class Sum>
FALTUNG_DEVICE void judge_kernel(const Arguments& arguments) {
  const Assignment first = Assignment::of(arguments);
  if (arguments.records[first.item].has_doubts == 0) return;
  for_each_thread(arguments, first,
                  [&](const Assignment& mine) { BatchThread<Sum>(arguments, mine).template scatter<false>(); });
}

template <class Sum>
FALTUNG_DEVICE void gather_kernel(const Arguments& arguments) {
  const BatchThread<Sum> thread(arguments, Assignment::of(arguments));
  if (thread.exists() && !Gate{arguments}.is_open()) thread.gather();
}

template <class Sum>
FALTUNG_DEVICE void scatter_kernel(const Arguments& arguments) {
  const BatchThread<Sum> thread(arguments, Assignment::of(arguments));
  if (thread.exists()) thread.template scatter<true>();
}

template <class Sum>
FALTUNG_DEVICE void regather_kernel(const Arguments& arguments) {
  const Assignment first = Assignment::of(arguments);
  if (arguments.records[first.item].has_direct == 0 || Gate{arguments}.is_open()) return;
  for_each_thread(arguments, first,
                  [&](const Assignment& mine) { BatchThread<Sum>(arguments, mine).gather_for_sums(); });
}

template <class Sum>
FALTUNG_DEVICE void direct_kernel(const Arguments& arguments) {
  const Assignment mine = Assignment::of(arguments);
  if (arguments.records[mine.item].has_direct != 0 && !Gate{arguments}.is_open())
    BatchThread<Sum>(arguments, mine).sum_the_rest();
}

}  // namespace faltung::detail::fft
