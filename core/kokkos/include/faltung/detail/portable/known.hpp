// What a kernel knows of its filter at compile time.
#pragma once

#include <faltung/detail/portable/tiling.hpp>

namespace faltung::detail::portable {

/// A count that is known at compile time. Code that takes an int takes this too, and can overload on it.
template <int count>
struct Fixed {
  static constexpr int value = count;
  FALTUNG_INLINE constexpr operator int() const { return count; }
};

/// `count` as a Fixed if `known` is not 0.
template <int known>
FALTUNG_INLINE auto fixed_or([[maybe_unused]] int count) {
  if constexpr (known > 0) {
    return Fixed<known>{};
  } else {
    return count;
  }
}

/// The form, if `form_is_known`; the number of filtered axes; and the taps along each role. 0 stands for unknown.
template <bool form_is_known = false, Form form = Form::dense, int rank_ = 0, int z_ = 0, int y_ = 0, int x_ = 0>
struct Known {
  static constexpr int rank = rank_;
  static constexpr int z = z_;
  static constexpr int y = y_;
  static constexpr int x = x_;
  static constexpr bool has_taps = z + y + x > 0;
  using WithoutTaps = Known<form_is_known, form, rank>;

  /// Whether the filter may have the form `wanted`. A single factor is a dense filter.
  template <Form wanted>
  static constexpr bool may_be =
      !form_is_known || form == wanted || (wanted == Form::dense && form != Form::sparse && rank == 0);

  /// The same for a filter of several axes.
  template <Form wanted>
  static constexpr bool may_stream = !form_is_known || form == wanted;

  /// Whether the filter may have rows of taps that all count.
  static constexpr bool has_runs = !form_is_known || form == Form::dense || form == Form::separable;

  template <Form wanted>
  FALTUNG_INLINE static bool is(const TileMap& tiling) {
    return may_be<wanted> && ((form_is_known && rank > 0) || tiling.form == wanted);
  }

  /// Whether a kernel with these taps serves `tiling`. It expects the arms of a star to cross at the default anchor.
  static bool matches(const TileMap& tiling) {
    const auto has = [&](const TileAxis& role, int taps) {
      return taps == 0 || (role.filtered && role.taps == taps && (form != Form::star || role.centre == taps / 2));
    };
    return has(tiling.z, z) && has(tiling.y, y) && has(tiling.x, x);
  }

  /// The taps of the last sum that gives an output, or 0.
  static constexpr int final_taps() {
    if (x == 0 || (rank > 1 && y == 0) || (rank > 2 && z == 0) || form == Form::sparse) return 0;
    if (form == Form::separable) return rank == 3 ? z : y;
    return form == Form::star ? x + (y - 1) + greater(z - 1, 0) : x * greater(y, 1) * greater(z, 1);
  }
};

/// The static taps of the filter axis that is `place` axes from the fastest, if the filter's axes run along the
/// input's in order: the last one is the fastest, or with `reversed` the first.
template <class Shape, bool reversed>
constexpr int taps_at(std::size_t place) {
  constexpr std::size_t rank = Shape::taps.size();
  if constexpr (rank > 0 && rank <= 3) {
    const Index taps = place < rank ? Shape::taps[reversed ? place : rank - 1 - place] : 0;
    return taps <= 64 ? static_cast<int>(taps) : 0;
  } else {
    return 0;
  }
}

/// The Known of a FilterShape.
template <class Shape, bool reversed, int rank = static_cast<int>(Shape::taps.size())>
using KnownOf = Known<Shape::form_is_known, rank == 1 && Shape::form != Form::sparse ? Form::dense : Shape::form, rank,
                      taps_at<Shape, reversed>(2), taps_at<Shape, reversed>(1), taps_at<Shape, reversed>(0)>;

}  // namespace faltung::detail::portable
