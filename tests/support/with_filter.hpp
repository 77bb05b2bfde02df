#pragma once

#include <faltung/faltung.hpp>

#include "support/target.hpp"

namespace faltung::test {

/// Calls `function` with the filter as the public interface spells it.
template <class Function>
auto with_filter(const Filter& filter, const Function& function) {
  if (!filter.bank_axes.empty() && filter.form == Form::star)
    return function(bank(star(filter.parts), filter.bank_axes));
  if (!filter.bank_axes.empty()) return function(bank(filter.parts.at(0), filter.bank_axes));
  switch (filter.form) {
    case Form::separable: return function(separable(filter.parts));
    case Form::star: return function(star(filter.parts));
    case Form::sparse: return function(sparse(filter.parts.at(0)));
    case Form::bank: return function(bank(filter.parts.at(0), filter.bank_axis));
    default: return function(filter.parts.at(0));
  }
}

}  // namespace faltung::test
