// Moves a thread's points between the arrays and its registers.
#pragma once

#include <faltung/kernels/fft/device/arguments.hpp>
#include <faltung/kernels/fft/device/butterflies.hpp>
#include <faltung/kernels/fft/device/direct_sum.hpp>

namespace faltung::detail::fft {

/// The element types of a kernel. With `open`, it takes arrays of any other type too, more slowly.
template <class SumType, class InputType = SumType, class OutputType = SumType, bool open = false>
struct Types {
  using Sum = SumType;
  using Input = InputType;
  using Output = OutputType;
  static constexpr bool is_open = open;
};

/// Thread t of the T that share a transform has its points t, t + T, t + 2T and so on. These differ only along the
/// tile's lead axis, so the other axes are folded once, and inside the array a point costs one load or store. All else
/// takes rolled loops, which reach the points through `slots`: memory of the thread's own, `pitch` points apart.
template <class T, int points>
class Strand {
 public:
  using Sum = typename T::Sum;
  using Real = RealOf<Sum>;
  using Values = Complex<Real>[points];

  FALTUNG_DEVICE Strand(const Arguments& arguments, unsigned transform, unsigned thread, Point<Real>* slots,
                        unsigned pitch)
      : problem_(arguments.problem),
        operands_(arguments.operands),
        tiles_(arguments.tiles),
        transform_(transform),
        thread_(thread),
        slots_(slots),
        pitch_(pitch) {}

  /// A sample that is too large becomes a NaN, which like any other reaches every output of its line.
  FALTUNG_DEVICE void load(Values& values) const {
    load_part<0>(values);
    if constexpr (parts == 2) load_part<1>(values);
    constexpr Real to_overflow = static_cast<Real>(is_same<Real, float> ? 0x1p38 : 0x1p124);
    static_assert(to_overflow / 2 * largest_sample<Real>() == (is_same<Real, float> ? 0x1p127 : 0x1p1023));
    FALTUNG_UNROLL
    for (Complex<Real>& value : values) {
      value = multiply_add(Real{0}, Complex<Real>{to_overflow * value.real, to_overflow * value.imag}, value);
    }
  }

  /// Sums that are not finite are done again, directly.
  FALTUNG_DEVICE void store(const Values& values) const {
    Complex<Real> probe{};
    FALTUNG_UNROLL
    for (int j = 0; j < points; ++j) probe = multiply_add(Real{0}, values[j], probe);
    if (!is_nan(probe) && lead().step == 1 && is_of_type<Output>(problem_.output_type)) {
      store_part<0>(values);
      if constexpr (parts == 2) store_part<1>(values);
      return;
    }
    FALTUNG_UNROLL
    for (int j = 0; j < points; ++j) slots_[Index{pitch_} * j] = {values[j]};
    FALTUNG_NO_UNROLL
    for (int part = 0; part < parts; ++part) store_slowly(part, is_nan(probe));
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
    Piece piece{};
  };

  template <class Element>
  FALTUNG_DEVICE static bool is_of_type(ElementType type) {
    return !T::is_open || type == element_type<Element>();
  }

  template <class Value>
  FALTUNG_DEVICE static auto& part_of(Value& value, [[maybe_unused]] int part) {
    if constexpr (parts == 1) {
      return value;
    } else {
      return part == 0 ? value.real : value.imag;
    }
  }

  FALTUNG_DEVICE const Axis& lead() const { return problem_.axes[tiles_.lead]; }
  FALTUNG_DEVICE int rows() const { return static_cast<int>(tiles_.extents[tiles_.lead].value / points); }
  FALTUNG_DEVICE Sum& slot(int j, int part) const { return part_of(slots_[Index{pitch_} * j].value, part); }

  FALTUNG_DEVICE Sum read(Index offset) const {
    if constexpr (T::is_open) {
      if (!is_of_type<Input>(problem_.input_type)) {
        return ArrayReader<Sum>::converted(operands_.input, problem_.input_type, offset);
      }
    }
    return gpu::convert_fast<Sum>(static_cast<const Input*>(operands_.input)[offset]);
  }

  /// Calls `inside(axis, piece, place)` for all axes but the lead. Where one says no, the Start has an empty piece.
  template <class Inside>
  FALTUNG_DEVICE void locate(Start& start, int part, const Inside& inside) const {
    unsigned rest = thread_;
    bool present = true;
    tiles_.visit(problem_, transform_, part, parts, [&](int a, const Piece& piece) {
      if (a == tiles_.lead) {
        start.piece = piece;
      } else if (!inside(a, piece, static_cast<int>(tiles_.extents[a].take_from(rest)))) {
        present = false;
      }
    });
    start.row = static_cast<int>(rest);
    if (!present) start.piece = {};
  }

  FALTUNG_DEVICE Start input_start(int part) const {
    Start start;
    locate(start, part, [&](int a, const Piece& piece, int place) {
      if (place >= piece.samples) return false;
      const Axis& axis = problem_.axes[a];
      const Folded<Index> at = fold_compactly(axis, axis.origin + piece.first * axis.step + place);
      start.offset += at.index * axis.input_stride;
      start.sign *= at.sign;
      return true;
    });
    return start;
  }

  /// It also tells `note(axis, output)` where the points are.
  template <class Note>
  FALTUNG_DEVICE Start output_start(int part, const Note& note) const {
    Start start;
    locate(start, part, [&](int a, const Piece& piece, int place) {
      const Axis& axis = problem_.axes[a];
      const int n = axis.step == 1 ? place : place / static_cast<int>(lesser<Index>(axis.step, 1 << 30));
      start.offset += (piece.first + n) * axis.output_stride;
      note(a, piece.first + n);
      return n < piece.outputs && n * axis.step == place;
    });
    return start;
  }

  template <int part>
  FALTUNG_DEVICE void load_part(Values& values) const {
    const Start start = input_start(part);
    const Axis& axis = lead();
    const Index first = axis.origin + start.piece.first * axis.step + start.row;
    const int left = start.piece.samples - start.row;
    const bool inside = first >= 0 && first + left <= axis.input_extent && start.sign == 1;
    if (left <= 0 || (inside && is_of_type<Input>(problem_.input_type))) {
      Index offset = start.offset + first * axis.input_stride;
      FALTUNG_UNROLL
      for (int j = 0; j < points; ++j, offset += rows() * axis.input_stride) {
        const Input sample = j * rows() < left ? static_cast<const Input*>(operands_.input)[offset] : Input{};
        part_of(values[j], part) = gpu::convert_fast<Sum>(sample);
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
        Sum& to = points == chunk ? part_of(values[j], part) : slot(base + j, part);
        to = signs[j] < 0 ? negate(samples[j]) : samples[j];
      }
    }
    if constexpr (points > chunk) {
      FALTUNG_UNROLL
      for (int j = 0; j < points; ++j) part_of(values[j], part) = slot(j, part);
    }
  }

  template <int part>
  FALTUNG_DEVICE void store_part(const Values& values) const {
    const Start start = output_start(part, [](int, Index) {});
    const int left = start.piece.outputs - start.row;
    if (left <= 0) return;
    const auto scaling = Scaling<Sum>::of(problem_.alpha, problem_.beta);
    const Index stride = rows() * lead().output_stride;
    Output* const output =
        static_cast<Output*>(operands_.output) + start.offset + (start.piece.first + start.row) * lead().output_stride;
    if (!scaling.accumulates) {
      FALTUNG_UNROLL
      for (int j = 0; j < points; ++j) {
        const Output value = gpu::convert_fast<Output>(multiply(scaling.alpha, part_of(values[j], part)));
        if (j * rows() < left) output[j * stride] = value;
      }
      return;
    }
    FALTUNG_UNROLL
    for (int base = 0; base < points; base += chunk) {
      Output old[chunk];
      FALTUNG_UNROLL
      for (int j = base; j < base + chunk; ++j) old[j - base] = j * rows() < left ? output[j * stride] : Output{};
      FALTUNG_UNROLL
      for (int j = base; j < base + chunk; ++j) {
        if (j * rows() < left) output[j * stride] = scaling.accumulated(part_of(values[j], part), old[j - base]);
      }
    }
  }

  FALTUNG_DEVICE void store_slowly(int part, bool spoilt) const {
    Position position;
    const Start start = output_start(part, [&](int a, Index output) { position[a] = output; });
    const auto scaling = Scaling<Sum>::of(problem_.alpha, problem_.beta);
    FALTUNG_NO_UNROLL
    for (int j = 0; j < points; ++j) {
      const int row = start.row + j * rows();
      const int n = row / static_cast<int>(lesser<Index>(lead().step, 1 << 30));
      if (n >= start.piece.outputs || n * lead().step != row) continue;
      position[tiles_.lead] = start.piece.first + n;
      const Sum sum = spoilt ? direct_sum<Sum>(problem_, operands_.weights, position, [&](Index i) { return read(i); })
                             : slot(j, part);
      const Index offset = start.offset + (start.piece.first + n) * lead().output_stride;
      if constexpr (T::is_open) {
        scaling.store_as(operands_.output, problem_.output_type, offset, sum);
      } else {
        scaling.store(static_cast<Output*>(operands_.output)[offset], sum);
      }
    }
  }

  const Problem& problem_;
  const Operands& operands_;
  const Tiles& tiles_;
  unsigned transform_;
  unsigned thread_;
  Point<Real>* slots_;
  unsigned pitch_;
};

}  // namespace faltung::detail::fft
