#pragma once

#include <faltung/faltung.hpp>

#include "support/target.hpp"

namespace faltung::test {

/// Calls `function` with the filter as the public interface spells it.
template <class Function>
auto with_filter(const Filter& filter, const Function& function) {
  switch (filter.form) {
    case Form::separable: return function(separable(filter.parts));
    case Form::star: return function(star(filter.parts));
    case Form::sparse: return function(sparse(filter.parts.at(0)));
    case Form::bank: return function(bank(filter.parts.at(0), filter.bank_axis));
    default: return function(filter.parts.at(0));
  }
}

}  // namespace faltung::test
