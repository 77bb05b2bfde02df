// A call on arrays that are never touched, so that they can be of any size.
#pragma once

#include <cstdint>
#include <vector>

#include "core/call/canonical.hpp"

namespace faltung::detail {

struct Outline {
  Outline(const Indices& extents, Form form, const Indices& taps) {
    input = array_at(Index{1} << 44, extents);
    output = array_at(Index{1} << 45, extents);
    filter.form = form;
    if (form == Form::dense) filter.parts.push_back(array_at(1 << 20, taps));
    for (std::size_t f = 0; form != Form::dense && f < taps.size(); ++f)
      filter.parts.push_back(array_at(1 << 20, taps[f]));
  }

  static TensorView array_at(std::uintptr_t address, const Indices& extents) {
    TensorView view = TensorView::of(reinterpret_cast<float*>(address));  // NOLINT(*-int-to-ptr)
    view.shape(extents, nullptr);
    return view;
  }

  Graph graph() const { return canonicalize(executor, {Operation::correlate, {input, output}, filter, options}).graph; }

  Executor executor{calling_thread()};
  TensorView input;
  TensorView output;
  FilterView filter;
  Options options;
};

}  // namespace faltung::detail
