#pragma once

#include "core/step/recording.hpp"

namespace faltung::detail::step {

/// That of each input.
std::vector<Halo> halos_of(const Recorded& recorded, std::size_t inputs);

/// Makes a Halo as wide as another, whose last axes are its last.
void widen(Halo& halo, const Halo& other);

}  // namespace faltung::detail::step
