// A case in Faltung's words.
#pragma once

#include <faltung/options.hpp>

#include "common/case.hpp"

namespace bench {

inline faltung::Boundary boundary_of(const std::string& name) {
  using faltung::Boundary;
  if (name == "constant") return Boundary::constant;
  if (name == "nearest") return Boundary::nearest;
  if (name == "reflect") return Boundary::reflect;
  if (name == "mirror") return Boundary::mirror;
  if (name == "odd_reflect") return Boundary::odd_reflect;
  return name == "odd_mirror" ? Boundary::odd_mirror : Boundary::wrap;
}

inline faltung::Options options_of(const Case& c) {
  using faltung::Extent;
  faltung::Options options{.axes = c.axes, .boundary = boundary_of(c.boundary), .stride = c.stride};
  if (c.extent != "same") options.extent = c.extent == "valid" ? Extent::valid : Extent::full;
  options.dilation = c.dilation;
  return options;
}

}  // namespace bench
