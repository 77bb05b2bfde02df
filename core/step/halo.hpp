#pragma once

#include "core/step/recording.hpp"

namespace faltung::detail::step {

/// That of each input.
FALTUNG_API std::vector<Halo> halos_of(const Recorded& recorded, std::size_t inputs);

/// Makes a Halo as wide as another, whose last axes are its last.
void widen(Halo& halo, const Halo& other);

/// That of one input, or the most that any needs. Throws if there is no such input.
FALTUNG_API Halo halo_among(const std::vector<Halo>& halos, std::optional<Index> input);

}  // namespace faltung::detail::step
