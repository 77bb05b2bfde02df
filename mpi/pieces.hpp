// This rank's part of a step's results, cut into an interior and rims. It is geometry alone.
#pragma once

#include "mpi/distribution.hpp"
#include "mpi/excerpt.hpp"

namespace faltung::detail::distributed {

class Pieces {
 public:
  /// `whole` is the step of the Distribution, or several of it. It has no results for the `outputs` that are omitted.
  Pieces(const Distribution& given, step::Recorded whole, std::span<const step::Argument> outputs);
  Pieces(const Pieces&) = delete;
  Pieces& operator=(const Pieces&) = delete;

  /// The interior alone, in one slab or several. There are none if filters are nested, or results differ in their box.
  std::vector<Excerpt> slabs() const;

  /// Whether the rims read samples of an input that lie beyond its block on several axes.
  bool needs_corners(std::size_t input) const;

  bool is_reduction(std::size_t result) const { return step.node(step.whole().results[result]).op == Op::reduce; }

  /// Whether an Excerpt reads only this rank's blocks.
  bool stays_within(const Excerpt& excerpt) const;

  const Distribution& blocks;
  const Dependencies step;
  const std::vector<Halo> halos;
  Boxes own;
  bool has_reductions = false;  ///< on any rank
  std::optional<Excerpt> interior;
  std::vector<Excerpt> rims;

 private:
  Boxes find_interior() const;
};

}  // namespace faltung::detail::distributed
