// The type in which the host sums integers.
#pragma once

#include <faltung/detail/model/problem.hpp>
#include <faltung/detail/model/threads.hpp>

namespace faltung::detail::host {

/// An integer Problem with the narrowest sums in which every partial one is exact. Vectors multiply floats many times
/// faster than 64-bit integers, and longer ones not at all. Where the input's type proves too little, it reads the
/// samples once to find their range.
Problem in_narrowest_type(const Problem& problem, const Operands& operands, const Threads& threads);

}  // namespace faltung::detail::host
