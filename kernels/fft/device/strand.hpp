// Moves a thread's points between the arrays and its registers.
#pragma once

#include "kernels/fft/device/arguments.hpp"
#include "kernels/fft/device/outliers.hpp"

namespace faltung::detail::fft {

/// The element types of a kernel. With `open`, it takes arrays of any other type too, more slowly.
template <class SumType, class InputType = SumType, class OutputType = SumType, bool open = false,
          class ArithmeticType = void, bool accumulates = true>
struct Types {
  using Sum = SumType;
  using Input = InputType;
  using Output = OutputType;
  using Arithmetic = ArithmeticType;  ///< of its direct sums, or void for that of any Problem
  static constexpr bool is_open = open;
  static constexpr bool may_accumulate = accumulates;
};

/// Writes the output at `offset`.
template <class T>
FALTUNG_DEVICE void store_sum(const Arguments& arguments, Index offset, const typename T::Sum& sum) {
  const Problem& problem = arguments.problem;
  const auto scaling = Scaling<typename T::Sum>::of(problem.alpha, problem.beta);
  if constexpr (T::is_open) {
    scaling.store_as(arguments.operands.output, problem.output_type, offset, sum);
  } else {
    scaling.store(static_cast<typename T::Output*>(arguments.operands.output)[offset], sum);
  }
}

/// Which of a thread's points are outputs, and where they go.
struct Places {
  Marks outputs;
  Index offsets[2] = {};  ///< in each tile, of the first output along the lead axis
  int row = 0;            ///< of the thread's first point
};

/// The Sections of a transform's tiles, as each thread works them out.
struct OwnSections {
  unsigned number;

  FALTUNG_DEVICE unsigned transform() const { return number; }

  template <class Visit>
  FALTUNG_DEVICE void visit(const Arguments& arguments, int part, int parts, const Visit& function) const {
    arguments.tiles.visit(arguments.problem, number, part, parts, function);
  }
};

/// The same from shared memory, where they take no registers.
struct SharedSections {
  BlockSections* shared;

  /// For each of the block's first `parts` threads, before a barrier.
  FALTUNG_DEVICE void fill(const Arguments& arguments, unsigned transform, int part, int parts) const {
    const auto note = [&](int a, const Section& section) { shared->sections[part][a] = section; };
    shared->exists[part] = arguments.tiles.visit(arguments.problem, transform, part, parts, note);
    if (part == 0) shared->transform = transform;
  }

  FALTUNG_DEVICE unsigned transform() const { return *static_cast<const volatile unsigned*>(&shared->transform); }

  template <class Visit>
  FALTUNG_DEVICE void visit(const Arguments& arguments, int part, int /*parts*/, const Visit& function) const {
    FALTUNG_NO_UNROLL
    for (int a = shared->exists[part] ? arguments.problem.rank - 1 : -1; a >= 0; --a)
      function(a, Section(shared->sections[part][a]));
  }
};

/// Thread t of the T that share a transform has its points t, t + T, t + 2T and so on. These differ only along the
/// tile's lead axis, so the other axes are folded once, and inside the array a point costs one load or store. All else
/// takes rolled loops, which reach the points through `slots`: memory of the thread's own, `pitch` points apart.
template <class T, int points, class Sections>
class Strand {
 public:
  using Sum = typename T::Sum;
  using Real = RealOf<Sum>;
  using Values = Complex<Real>[points];

  FALTUNG_DEVICE Strand(const Arguments& arguments, const Sections& sections, unsigned thread, Point<Real>* slots,
                        unsigned pitch)
      : arguments_(arguments),
        problem_(arguments.problem),
        operands_(arguments.operands),
        tiles_(arguments.tiles),
        sections_(sections),
        thread_(thread),
        slots_(slots),
        pitch_(pitch) {}

  FALTUNG_DEVICE void load(Values& values) const {
    load_part<0>(values);
    if constexpr (parts == 2) load_part<1>(values);
  }

  FALTUNG_DEVICE Places places() const {
    Places places;
    FALTUNG_UNROLL
    for (int part = 0; part < parts; ++part) {
      const Start start = output_start(part);
      if (part == 0) places.row = start.row;
      places.offsets[part] = start.offset + start.section.first * lead().output_stride;
      places.outputs.words[part] = outputs_from(start);
    }
    return places;
  }

  FALTUNG_DEVICE void add(Values& sums, const Outliers<Sum>& outliers) const {
    if (outliers.count == 0) return;
    FALTUNG_UNROLL
    for (int j = 0; j < points; ++j) slots_[Index{pitch_} * j] = {sums[j]};
    add_outliers<points>(arguments_, sections_.transform(), thread_, outliers,
                         [&](int j, int part) -> Sum& { return slot(j, part); });
    FALTUNG_UNROLL
    for (int j = 0; j < points; ++j) sums[j] = Point<Real>(slots_[Index{pitch_} * j]).value;
  }

  /// Writes the `chosen` ones of the outputs.
  FALTUNG_DEVICE void store(const Values& values, const Places& places, const Marks& chosen) const {
    const bool are_evenly_spaced = lead().step == 1 || rows() % lead_step() == 0;
    if (are_evenly_spaced && is_of_type<Output>(problem_.output_type) && is_near(rows() * lead().output_stride)) {
      const Index first = offset_of(places.row);
      const auto stride = static_cast<int>(offset_of(rows()));
      store_part<0>(values, places.offsets[0] + first, stride, chosen.words[0]);
      if constexpr (parts == 2) store_part<1>(values, places.offsets[1] + first, stride, chosen.words[1]);
      return;
    }
    if (!chosen.any()) return;
    FALTUNG_UNROLL
    for (int j = 0; j < points; ++j) slots_[Index{pitch_} * j] = {values[j]};
    store_each(places, chosen, [&](int j, int part) { return slot(j, part); });
  }

  /// The same with the sums `sum_at(j, part)`, in a rolled loop.
  template <class SumAt>
  FALTUNG_DEVICE void store_each(const Places& places, const Marks& chosen, const SumAt& sum_at) const {
    FALTUNG_NO_UNROLL
    for (int part = 0; part < parts; ++part) {
      const Index first = part == 0 ? places.offsets[0] : places.offsets[1];
      FALTUNG_NO_UNROLL
      for (unsigned left = chosen.word(part); left != 0; left &= left - 1) {
        const int j = gpu::lowest_bit(left);
        store_sum<T>(arguments_, first + offset_of(places.row + j * rows()), sum_at(j, part));
      }
    }
  }

 private:
  using Input = typename T::Input;
  using Output = typename T::Output;
  static constexpr int parts = tiles_per_transform<Sum>;
  static constexpr int chunk = points == plain_points ? points : 4;  ///< the loads in flight where they cannot all be

  /// The thread's first point in one tile.
  struct Start {
    Index offset = 0;  ///< in the array, without the lead axis
    int sign = 1;
    int row = 0;  ///< along the lead axis
    Section section{};
  };

  template <class Element>
  FALTUNG_DEVICE static bool is_of_type(ElementType type) {
    return !T::is_open || type == element_type<Element>();
  }

  FALTUNG_DEVICE const Axis& lead() const { return problem_.axes[tiles_.lead]; }
  FALTUNG_DEVICE int lead_step() const { return static_cast<int>(lesser<Index>(lead().step, 1 << 30)); }
  FALTUNG_DEVICE int rows() const { return static_cast<int>(arguments_.rows.value); }
  /// Of the output at a row of the tile, from the first.
  FALTUNG_DEVICE Index offset_of(int row) const {
    return (lead().step == 1 ? row : row / lead_step()) * lead().output_stride;
  }
  FALTUNG_DEVICE Sum& slot(int j, int part) const { return part_of<Sum>(slots_[Index{pitch_} * j].value, part); }

  FALTUNG_DEVICE Sum read(Index offset) const {
    if constexpr (T::is_open) {
      if (!is_of_type<Input>(problem_.input_type)) {
        return ArrayReader<Sum>::converted(operands_.input, problem_.input_type, offset);
      }
    }
    return gpu::convert_fast<Sum>(static_cast<const Input*>(operands_.input)[offset]);
  }

  /// Calls `inside(axis, section, place)` for all axes but the lead. Where one says no, the Start has an empty section.
  template <class Inside>
  FALTUNG_DEVICE void locate(Start& start, int part, const Inside& inside) const {
    unsigned rest = thread_;
    bool present = true;
    sections_.visit(arguments_, part, parts, [&](int a, const Section& section) {
      if (a == tiles_.lead) {
        start.section = section;
      } else if (!inside(a, section, static_cast<int>(tiles_.extents[a].take_from(rest)))) {
        present = false;
      }
    });
    start.row = static_cast<int>(rest);
    if (!present) start.section = {};
  }

  FALTUNG_DEVICE Start input_start(int part) const {
    Start start;
    locate(start, part, [&](int a, const Section& section, int place) {
      if (place >= section.samples) return false;
      const Axis& axis = problem_.axes[a];
      const Folded<Index> at = fold_compactly(axis, axis.origin + section.first * axis.step + place);
      start.offset += at.index * axis.input_stride;
      start.sign *= at.sign;
      return true;
    });
    return start;
  }

  FALTUNG_DEVICE Start output_start(int part) const {
    Start start;
    locate(start, part, [&](int a, const Section& section, int place) {
      const Axis& axis = problem_.axes[a];
      const int n = axis.step == 1 ? place : place / static_cast<int>(lesser<Index>(axis.step, 1 << 30));
      start.offset += (section.first + n) * axis.output_stride;
      return n < section.outputs && n * axis.step == place;
    });
    return start;
  }

  /// Whether a stride is short enough for one instruction to give each address.
  FALTUNG_DEVICE static bool is_near(Index stride) { return stride == static_cast<int>(stride); }

  /// A bit for each point that is less than `left` rows after the first.
  FALTUNG_DEVICE unsigned first_points(int left) const {
    auto count = static_cast<unsigned>(greater(left + rows() - 1, 0));
    arguments_.rows.take_from(count);
    return gpu::shift_out(~0U, 32 - count);
  }

  /// A bit for each point that is an output.
  FALTUNG_DEVICE unsigned outputs_from(const Start& start) const {
    if (start.section.outputs <= 0) return 0;
    if (lead().step == 1) return first_points(start.section.outputs - start.row);
    const int step = lead_step();
    const int onward = rows() % step;
    int rest = start.row % step;
    unsigned outputs = onward == 0 && rest == 0 ? ~0U : 0;
    FALTUNG_NO_UNROLL
    for (int j = 0; j < points && onward != 0; ++j, rest += onward - (rest + onward < step ? 0 : step))
      outputs |= rest == 0 ? 1U << j : 0;
    return outputs & first_points((start.section.outputs - 1) * step + 1 - start.row);
  }

  template <int part>
  FALTUNG_DEVICE void load_part(Values& values) const {
    const Start start = input_start(part);
    const Axis& axis = lead();
    const Index first = axis.origin + start.section.first * axis.step + start.row;
    const int left = start.section.samples - start.row;
    const bool inside = first >= 0 && first + left <= axis.input_extent && start.sign == 1;
    const Index stride = rows() * axis.input_stride;
    if (left <= 0 || (inside && is_of_type<Input>(problem_.input_type) && is_near(stride))) {
      const unsigned present = first_points(left);
      const Input* const input =
          static_cast<const Input*>(operands_.input) + (present == 0 ? 0 : start.offset + first * axis.input_stride);
      FALTUNG_UNROLL
      for (int j = 0; j < points; ++j) {
        const Input sample = (present >> j & 1) != 0 ? *gpu::element_at(input, j, static_cast<int>(stride)) : Input{};
        part_of<Sum>(values[j], part) = gpu::convert_fast<Sum>(sample);
      }
      return;
    }
    const Sum fill = problem_.fill.template as<Sum>();
    FALTUNG_NO_UNROLL
    for (int base = 0; base < points; base += chunk) {
      Sum samples[chunk];
      int signs[chunk];
      FALTUNG_UNROLL
      for (int j = 0; j < chunk; ++j) {
        const int row = (base + j) * rows();
        const Folded<Index> at = row < left ? fold_compactly(axis, first + row) : Folded<Index>{0, 0};
        signs[j] = at.sign * start.sign;
        samples[j] = signs[j] != 0 ? read(start.offset + at.index * axis.input_stride) : row < left ? fill : Sum{};
      }
      FALTUNG_UNROLL
      for (int j = 0; j < chunk; ++j) {
        Sum& to = points == chunk ? part_of<Sum>(values[j], part) : slot(base + j, part);
        to = signs[j] < 0 ? negate(samples[j]) : samples[j];
      }
    }
    if constexpr (points > chunk) {
      FALTUNG_UNROLL
      for (int j = 0; j < points; ++j) part_of<Sum>(values[j], part) = slot(j, part);
    }
  }

  template <int part>
  FALTUNG_DEVICE void store_part(const Values& values, Index first, int stride, unsigned chosen) const {
    if (chosen == 0) return;
    const auto is_chosen = [&](int j) { return (chosen >> j & 1) != 0; };
    const auto scaling = Scaling<Sum>::of(problem_.alpha, problem_.beta);
    Output* const output = static_cast<Output*>(operands_.output) + first;
    if (T::may_accumulate && scaling.accumulates) {
      FALTUNG_UNROLL
      for (int base = 0; base < points; base += chunk) {
        Output old[chunk];
        FALTUNG_UNROLL
        for (int j = base; j < base + chunk; ++j)
          old[j - base] = is_chosen(j) ? *gpu::element_at(output, j, stride) : Output{};
        FALTUNG_UNROLL
        for (int j = base; j < base + chunk; ++j) {
          if (is_chosen(j))
            *gpu::element_at(output, j, stride) = scaling.accumulated(part_of<Sum>(values[j], part), old[j - base]);
        }
      }
    } else if (!scaling.scales && is_same<Output, Sum>) {
      FALTUNG_UNROLL
      for (int j = 0; j < points; ++j) {
        if (is_chosen(j)) *gpu::element_at(output, j, stride) = convert<Output>(part_of<Sum>(values[j], part));
      }
    } else {
      FALTUNG_UNROLL
      for (int j = 0; j < points; ++j) {
        const Output value = gpu::convert_fast<Output>(multiply(scaling.alpha, part_of<Sum>(values[j], part)));
        if (is_chosen(j)) *gpu::element_at(output, j, stride) = value;
      }
    }
  }

  const Arguments& arguments_;
  const Problem& problem_;
  const Operands& operands_;
  const Tiles& tiles_;
  Sections sections_;
  unsigned thread_;
  Point<Real>* slots_;
  unsigned pitch_;
};

}  // namespace faltung::detail::fft
