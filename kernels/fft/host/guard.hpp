// The levels of the tiles that one thread of the host transforms.
#pragma once

#include <vector>

#include "kernels/fft/tiles/footprint.hpp"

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

  /// What the tiles take in all, once none is open, in outputs of the direct engine, if their own direct sums have this
  /// `slowness`.
  float cost(float slowness) const;

  /// Those that must be added to all sums but the direct ones.
  const std::vector<Outlier<Sum>>& outliers() const { return outliers_; }

  /// Takes the `samples` as they were loaded, a tile after the other, and gives Verdicts up to the next level that is
  /// worth a transform. Returns false if there is none, and otherwise fills the `points` for it.
  bool next(Sum* samples, Sum* points);

 private:
  bool look(Sum* samples, Sum* points);
  void begin(Sum* samples);
  void silence(Sum* samples) const;
  bool find_levels(const Sum* samples);
  void settle_not_finite(Sum* samples, bool infinities);
  bool peel(Sum* samples, int part);
  void mark(const Sum* samples) const;
  void spread() const;
  bool decide();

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
  std::vector<Outlier<Sum>> outliers_;
  Ledger ledger_;
  bool suits_;
  bool keeps_signs_;
  bool renormalizes_;
  bool has_open_ = true;
  bool is_first_ = true;
};

/// A Verdict and a byte of marks for each point of two tiles.
constexpr Index guard_bytes_for(Index points) { return 4 * (round_up<Index>(points, 64) + 64); }

}  // namespace faltung::detail::fft
