// The frame of a kernel whose threads exchange values: a thread's place in its tile, and its march.
#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/formula/exchange/step.hpp"

namespace faltung::detail::gpu {
namespace {

/// Steps are unrolled up to so many instructions, which spares most of the moves between carried values.
constexpr double most_unrolled = 1400;

/// Blocks count along x, y, z and then the others. A tile stores its outputs from `begin` to `end`.
std::string locate(const Stencil& stencil) {
  std::string text =
      "unsigned digits = block_index();\n[[maybe_unused]] const int lane = thread_index() % 32, warp = thread_index() "
      "/ 32;\n";
  for (const int d : {Stencil::x, Stencil::y}) {
    const Stencil::Along& along = stencil.along.at(d);
    const int a = along.axis;
    if (a < 0) continue;
    const int together = d == Stencil::x ? stencil.blocking.threads_x / Stencil::lanes : 1;
    const Index blocks = ceil_div<Index>(along.tiles, together);
    const std::string tile = text_of("tile", a);
    text += text_of("const Offset ", tile, " = static_cast<Offset>(digits % ", blocks, ") * ", together,
                    together > 1 ? " + warp" : "", ";\ndigits /= ", blocks, ";\n");
    if (along.tiles % together != 0) text += text_of("if (", tile, " >= ", along.tiles, ") return;\n");
    const std::string corner = text_of(tile, " * ", along.pitch(), " - ", along.wraps ? along.margins[0] : 0);
    text += text_of("const Offset i", a, " = ", corner, d == Stencil::x ? " + lane * " : " + warp * ", along.run, ";\n",
                    "const Offset begin", a, " = ", tile, " == 0 ? 0 : ", corner, " + ", along.margins[0], ";\n",
                    "const Offset end", a, " = ", tile, " == ", along.tiles - 1, " ? ", along.extent, " : ", corner,
                    " + ", along.tile - along.margins[1], ";\n");
  }
  if (stencil.blocking.z >= 0)
    text += text_of("const Offset first = static_cast<Offset>(", Parameter::chunks, ".take_from(digits)) * ",
                    Parameter::chunk, ";\n");
  for (int a = stencil.f.rank - 2; a >= 0; --a) {
    if (a == stencil.blocking.y || a == stencil.blocking.z) continue;
    text += text_of("[[maybe_unused]] const auto i", a, " = static_cast<Offset>(digits % ", stencil.f.extents[a],
                    ");\ndigits /= ", stencil.f.extents[a], ";\n");
  }
  return text;
}

/// Most steps meet no side along z, and have a loop of their own in the kernel for aligned arrays.
std::string march(ExchangeFrame& frame, bool has_inner_loop) {
  const Stencil& stencil = frame.stencil;
  const Stencil::Along& along = stencil.along[Stencil::z];
  const std::string any = write_step(frame, false);
  if (along.axis < 0) return any;
  const std::string i = text_of("i", along.axis);
  const auto [least, most] = stencil.planes;
  std::string inner;
  if (has_inner_loop && along.extent > 4 * Index{most - least}) {
    const double each = frame.code.effort.instructions + frame.code.effort.moves;
    const int together = 4 * each <= most_unrolled ? 4 : 2 * each <= most_unrolled ? 2 : 1;
    inner = text_of("FALTUNG_NO_UNROLL\nwhile (", i, " >= ", -least, " && ", i, " + ", together,
                    " <= lesser<Offset>(last, ", along.least_extent - most, ")) {\n",
                    "FALTUNG_UNROLL\nfor (int turn = 0; turn < ", together, "; ++turn, ++", i, ") {\n",
                    write_step(frame, true), "}\n}\nif (", i, " == last) break;\n");
  }
  std::string text;
  for (const auto& [place, name] : frame.carried)
    text += text_of(name_in_source(stencil.f.terms[place.first].type), " ", name, "{};\n");
  return text_of(text, "const Offset last = lesser<Offset>(first + ", Parameter::chunk, ", ", along.extent, ");\n",
                 "FALTUNG_NO_UNROLL\nfor (Offset ", i, " = ",
                 along.wraps ? text_of("first + ", least) : text_of("greater<Offset>(first + ", least, ", 0)"), " - ",
                 most, "; ", i, " < last; ++", i, ") {\n", inner, any, "}\n");
}

std::string function(const char* name, ExchangeFrame frame) {
  const std::string steps = march(frame, frame.packs);
  frame.code.shared_bytes =
      greater<std::size_t>(frame.code.shared_bytes, std::size_t{2} * (frame.old_bytes + frame.new_bytes));
  return text_of("FALTUNG_DEVICE void ", name, "(const Arguments& p) {\n", locate(frame.stencil),
                 "[[maybe_unused]] constexpr int old_bytes = ", frame.old_bytes, ", new_bytes = ", frame.new_bytes,
                 ";\n", "[[maybe_unused]] int old_rows = 0, new_rows = 0;\n", frame.invariants.text, steps, "}\n");
}

}  // namespace

std::optional<FormulaCode> write_exchanging(const formula::Formula& formula, const FormulaBlocking& blocking) {
  const Stencil stencil(formula, blocking);
  std::optional<FormulaCode> code = stencil.outline();
  if (!code) return std::nullopt;
  Parameter parameter(*code);
  code->shared_bytes = 0;
  std::string text = function("packed", {stencil, parameter, *code, true});
  if (!code->alignments.empty()) text += function("unpacked", {stencil, parameter, *code, false});
  code->text = parameter.declaration(formula) + text;
  return code->parameter.size() <= sizeof(FormulaParameter) ? code : std::nullopt;
}

}  // namespace faltung::detail::gpu
