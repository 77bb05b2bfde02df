// The extents, the layouts and the types of nodes.
#include <algorithm>
#include <array>
#include <numeric>

#include "core/call/messages.hpp"
#include "core/step/recording.hpp"

namespace faltung::detail::step {

const char* name_of(Op op) {
  constexpr std::array names{
      "-",    "abs", "sqrt", "floor", "conj",  "imag",   "exp",      "log",    "sin",   "cos",
      "tanh", "+",   "-",    "*",     "/",     "%",      "min",      "max",    "pow",   "atan2",
      "<",    "<=",  "==",   "!=",    "&&",    "||",     "fma",      "where",  "real",  "isnan",
      "!",    ">",   ">=",   "cast",  "input", "number", "position", "filter", "along", "reduce"};
  static_assert(names.size() == static_cast<std::size_t>(Op::reduce) + 1);
  return names.at(static_cast<std::size_t>(op));
}

std::string name_of(const char* list, std::size_t n) { return join({list, " ", Ordinal{static_cast<Index>(n)}}); }

std::optional<Indices> broadcast(const Indices& a, const Indices& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Indices extents = a;
  for (std::size_t n = 0; n < b.size(); ++n) {
    Index& extent = extents[a.size() - b.size() + n];
    if (extent != b[n] && extent != 1 && b[n] != 1) return std::nullopt;
    if (extent == 1) extent = b[n];
  }
  return extents;
}

Indices matching_axes(const Indices& extents, const Indices& other) {
  Indices matches;
  Index next = 0;
  for (const Index extent : extents) {
    while (extent != 1 && other[next] == 1) ++next;
    matches.push_back(extent == 1 ? -1 : next++);
  }
  return matches;
}

Indices axes_by_stride(const Indices& strides) {
  Indices axes = strides;
  std::iota(axes.begin(), axes.end(), 0);
  std::stable_sort(axes.begin(), axes.end(),
                   [&](Index a, Index b) { return magnitude(strides[a]) > magnitude(strides[b]); });
  return axes;
}

Indices compact_strides(const Indices& extents, const Indices& like) {
  Indices axes = extents;
  std::iota(axes.begin(), axes.end(), 0);
  if (like.size() == extents.size()) axes = axes_by_stride(like);
  Indices strides = extents;
  Index count = 1;
  for (std::size_t n = axes.size(); n-- > 0;) {
    strides[axes[n]] = count;
    if (__builtin_mul_overflow(count, greater<Index>(extents[axes[n]], 1), &count) || count > Index{1} << 56)
      reject("expression: the extents ", extents, " do not fit in 64-bit offsets");
  }
  return strides;
}

ElementType promoted(Op op, std::span<const Node* const> operands) {
  using enum ElementType;
  const bool has_typed = std::any_of(operands.begin(), operands.end(), [](const Node* x) { return !x->is_plain; });
  bool is_complex = false;
  bool is_floating = false;
  bool has_floats = false;
  bool has_wide = false;  // a double, or an integer that a float would round
  bool has_signs = false;
  bool has_uint64 = false;
  for (const Node* x : operands) {
    is_complex |= holds_complex(x->type);
    is_floating |= !holds_integers(x->type);
    has_uint64 |= x->type == uint64;
    if (x->is_plain && has_typed) continue;
    has_floats |= !holds_integers(x->type);
    has_wide |= holds_doubles(x->type) || (holds_integers(x->type) && size_of(x->type) >= 4);
    has_signs |= x->type <= int64;
  }
  if (is_floating) {
    const bool in_double = has_wide || !has_floats;
    return is_complex ? (in_double ? complex128 : complex64) : in_double ? float64 : float32;
  }
  if (op == Op::divide || (has_uint64 && has_signs)) return float64;
  if (op == Op::sqrt || is_transcendental(op)) return has_wide ? float64 : float32;
  return has_uint64 ? uint64 : int64;
}

}  // namespace faltung::detail::step
