#include "kernels/gpu/formula/coordinates.hpp"

#include <algorithm>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/model/divisor.hpp"

namespace faltung::detail::gpu {

std::string Parameter::field(const std::string& type, const std::string& name, int alignment,
                             std::span<const std::byte> bytes, std::optional<Patch> patch) {
  if (names_.insert(name).second) {
    fields_ += text_of("  ", type, " ", name, ";\n");
    const int offset = round_up(static_cast<int>(code_.parameter.size()), alignment);
    code_.parameter.resize(offset);
    code_.parameter.insert(code_.parameter.end(), bytes.begin(), bytes.end());
    if (patch) code_.patches.push_back({offset, static_cast<int>(bytes.size()), patch->place, patch->is_address});
  }
  return "p." + name;
}

Parameter::Parameter(FormulaCode& code) : code_(code) {
  const Divisor one;
  for (const char* name : {"chunk", "chunks"})
    field("Divisor", name, alignof(Divisor), std::as_bytes(std::span(&one, 1)));
}

std::string Parameter::address(const formula::Layout& layout) {
  return field(text_of(name_in_source(layout.type), "*"), text_of("array", layout.array), alignof(void*),
               std::array<std::byte, sizeof(void*)>{}, Patch{0, 0, layout.array, true});
}

std::string Parameter::number(int place, ElementType type) {
  constexpr std::array<std::byte, sizeof(Word)> zeros{};
  return field(name_in_source(type), text_of("number", place, "_", static_cast<int>(type)),
               size_of(type) / (holds_complex(type) ? 2 : 1), std::span(zeros).first(size_of(type)),
               Patch{0, 0, place, false});
}

std::string Parameter::declaration(const formula::Formula& formula) {
  constexpr Index most = (Index{1} << 31) - (1 << 24);
  bool is_long = std::any_of(formula.extents, formula.extents + formula.rank, [](Index n) { return n > most / 2; });
  for (const formula::Layout& layout : formula.layouts) {
    Index reach = 0;
    for (int a = 0; a < formula.rank; ++a) reach += magnitude(layout.strides[a]) * (layout.extents[a] + 2);
    is_long |= reach > most;
  }
  code_.parameter.resize(round_up<std::size_t>(code_.parameter.size(), alignof(void*)));
  return text_of("using Offset = ", is_long ? "Index" : "int", ";\nstruct Arguments {\n", fields_, "};\n");
}

Coordinates::Coordinates(std::span<const Range> ranges) {
  for (const Range& range : ranges) anchors_.push_back({range});
}

bool Coordinates::is_inside(Coordinate at, Index extent) {
  Range& range = anchors_[at.anchor].range;
  if (anchors_[at.anchor].is_assumed)
    range = {greater<Index>(range.least, -at.offset), lesser(range.most, extent - 1 - at.offset)};
  return range.least + at.offset >= 0 && range.most + at.offset < extent;
}

Coordinate Coordinates::derived(const Anchor& anchor) {
  const auto found = std::find_if(anchors_.begin(), anchors_.end(), [&](const Anchor& other) {
    return other.from == anchor.from && other.before == anchor.before && other.after == anchor.after;
  });
  const auto number = static_cast<int>(found - anchors_.begin());
  if (found == anchors_.end()) anchors_.push_back(anchor);
  return {number, 0};
}

Coordinate Coordinates::ahead(int axis, int offset, int least) {
  return derived(
      {{least, anchors_[axis].range.most + offset}, {axis, offset}, "greater<Offset>(", text_of(", ", least, ")")});
}

Coordinates::Folded Coordinates::fold(Scope& scope, Coordinate at, Index extent, Boundary low, Boundary high) {
  if (is_inside(at, extent)) return {at, "", ""};
  const Range range = anchors_[at.anchor].range;
  const std::string n = text_of(extent);
  Anchor anchor{{0, extent - 1}, at};
  Folded folded;
  const auto add_side = [&](const char* function, Boundary side, const std::string& is_beyond) {
    anchor.before = text_of(function, "<Boundary{", static_cast<int>(side), "}, Offset>(", anchor.before);
    anchor.after += ", " + n + ")";
    if (side != Boundary::constant && !is_odd(side)) return;
    std::string& condition = is_odd(side) ? folded.negated : folded.outside;
    condition =
        scope.let(text_of(condition, condition.empty() ? "" : " | ", "(", name(scope, at), is_beyond, ")"), 0.25);
  };
  if (range.least + at.offset < 0) add_side("fold_low", low, " < 0");
  if (range.most + at.offset >= extent) add_side("fold_high", high, " >= " + n);
  folded.at = derived(anchor);
  return folded;
}

std::array<std::string, 2> Coordinates::beyond(Scope& scope, Coordinate at, Index extent) {
  if (is_inside(at, extent)) return {};
  const Range range = anchors_[at.anchor].range;
  return {range.least + at.offset < 0 ? scope.let(text_of("(", name(scope, at), " < 0)"), 0.25) : "",
          range.most + at.offset >= extent ? scope.let(text_of("(", name(scope, at), " >= ", extent, ")"), 0.25) : ""};
}

std::string Coordinates::within(Scope& scope, Coordinate at, Index extent) {
  const std::string outside = fold(scope, at, extent, Boundary::constant, Boundary::constant).outside;
  return outside.empty() ? "" : "!" + outside;
}

std::string Coordinates::name(Scope& scope, Coordinate at) {
  const Anchor& anchor = anchors_[at.anchor];
  const std::string variable = anchor.from.anchor < 0
                                   ? text_of("i", at.anchor)
                                   : scope.let(anchor.before + name(scope, anchor.from) + anchor.after);
  return at.offset == 0 ? variable : text_of("(", variable, " + ", at.offset, ")");
}

}  // namespace faltung::detail::gpu
