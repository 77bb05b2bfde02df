// How the host's native kernels reach a source or a sink: a cuboid of elements at a time, through scratch memory.
#pragma once

#include <array>

#include <faltung/detail/model/problem.hpp>

namespace faltung::detail::host {

/// Some elements inside one side of a Problem, by its axes, and an array of sums for them.
struct Cuboid {
  std::array<Index, max_rank> first{};
  std::array<Index, max_rank> extents{};
  std::array<Index, max_rank> strides{};  ///< of the sums; the last axis has 1
  void* sums = nullptr;
};

/// Any number of threads may call it at once.
class CuboidAccess {
 public:
  virtual void read(const Cuboid& samples) const = 0;
  /// It applies `alpha` and `beta`.
  virtual void write(const Cuboid& outputs) const = 0;

 protected:
  ~CuboidAccess() = default;
};

}  // namespace faltung::detail::host
