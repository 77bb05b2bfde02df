// The pieces that a long 2-D star is taken in. The host and the kernel share this.
#pragma once

#include "kernels/gpu/device/spec.hpp"

namespace faltung::detail::gpu {

/// Each is a dense filter along one axis, so its tile has a halo along that axis alone.
enum class Piece : unsigned char {
  above,  ///< the taps of a star's arm along y that come before its centre
  row,    ///< the arm along x
  below,  ///< the rest of the arm along y
};

/// Where a piece lies in the filter's box, and its taps along y.
struct Placement {
  int first_y;
  int first_x;
  int taps_y;
};

FALTUNG_INLINE constexpr Placement placement_of(const Spec& whole, Piece piece) {
  if (piece == Piece::above) return {0, whole.centre_x, whole.centre_y};
  if (piece == Piece::below) return {whole.centre_y + 1, whole.centre_x, whole.taps_y - whole.centre_y - 1};
  return {whole.centre_y, 0, 1};
}

/// A piece without taps is described as if it had one.
FALTUNG_INLINE constexpr Spec piece_of(const Spec& whole, Piece piece) {
  const Placement place = placement_of(whole, piece);
  Spec spec = whole;
  spec.walk = Walk::dense;
  spec.taps_y = greater(place.taps_y, 1);
  spec.blocking.unrolled_y = lesser(whole.blocking.unrolled_y, spec.taps_y);
  if (piece == Piece::row) return spec;
  spec.taps_x = spec.weight_pitch = spec.blocking.unrolled_x = 1;
  const int first = whole.skew + place.first_x * whole.dilation_x;
  spec.skew = first % whole.load_width();
  if (whole.load_bytes == 16) spec.lead = (whole.lead + 8 - first / whole.load_width() % 8) % 8;
  return spec;
}

}  // namespace faltung::detail::gpu
