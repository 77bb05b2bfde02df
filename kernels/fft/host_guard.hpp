// The levels of the tiles that one thread of the host transforms.
#pragma once

#include <faltung/kernels/fft/footprint.hpp>

namespace faltung::detail::fft {

/// How the output at a point gets its sum.
enum class Verdict : unsigned char {
  none,  ///< it has it already, or there is no output
  open,
  direct,
  transform,
  transform_at_least_zero,
  zero,
  not_a_number,
};

/// Keeps a Verdict for each point of each tile of a transform, and goes through the levels of guard.hpp.
template <class Sum>
class HostGuard {
 public:
  using Real = RealOf<Sum>;
  static constexpr int parts = tiles_per_transform<Sum>;

  /// `memory` has `guard_bytes_for(points)`. All Verdicts start as `none`, and the caller opens those of the outputs.
  HostGuard(const Problem& problem, const Footprint& footprint, const FilterTraits& traits, Index points, void* memory);

  Verdict* verdicts(int part) const { return verdicts_ + part * pitch_; }
  Real unit(int part) const { return levels_[part].unit(); }

  bool has_open() const { return has_open_; }

  /// Looks at the next level of the `samples` as they were loaded, and gives Verdicts to the outputs that it settles.
  /// Returns whether any is `transform`. The samples are then ready for that.
  bool next(Sum* samples);

 private:
  void silence(Sum* samples) const;
  void find_levels(const Sum* samples);
  void settle_not_finite(Sum* samples);
  void mark_and_scale(Sum* samples) const;
  void spread() const;

  template <class Function>
  void revise(const Function& function) const;
  unsigned count(Verdict first, Verdict last) const;

  const Footprint& footprint_;
  Index points_;
  Index pitch_;
  Verdict* verdicts_;
  unsigned char* marks_;
  Level<Real> levels_[parts];
  Real ceilings_[parts];
  Ledger ledger_;
  bool suits_;
  bool keeps_signs_;
  bool nan_settles_;
  bool has_open_ = true;
  bool is_first_ = true;
};

/// A Verdict and a byte of marks for each point of two tiles.
constexpr Index guard_bytes_for(Index points) { return 4 * (round_up<Index>(points, 64) + 64); }

}  // namespace faltung::detail::fft
