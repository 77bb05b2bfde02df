// The frame of a generated kernel: which outputs a thread has, its loops, and its stores.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/formula/exchange/stencil.hpp"
#include "kernels/gpu/formula/values.hpp"
#include "kernels/model/divisor.hpp"

namespace faltung::detail {

Source formula_parts_source();

namespace gpu {
namespace {

using formula::Formula;
using formula::Layout;

/// Writing a value recurses through its operands.
constexpr std::size_t most_terms = 400;

class Writer {
 public:
  Writer(const Formula& formula, const FormulaBlocking& blocking)
      : f_(formula), blocking_(blocking), x_(formula.rank - 1), parameter_(code_) {}

  std::optional<FormulaCode> operator()(bool in_full) && {
    is_in_full_ = in_full;
    std::string text = function("packed", true);
    if (in_full && !code_.alignments.empty()) text += function("unpacked", false);
    if (is_too_long_ || code_.parameter.size() > sizeof(FormulaParameter)) return std::nullopt;
    code_.text = parameter_.declaration(f_) + text;
    return std::move(code_);
  }

 private:
  int run_along(int a) const { return a == x_ ? blocking_.columns : a == blocking_.y ? blocking_.rows : 1; }
  int threads_along(int a) const { return a == x_ ? blocking_.threads_x : a == blocking_.y ? blocking_.threads_y : 1; }
  Index extent(int a) const { return f_.extents[a]; }

  /// Blocks that meet no side along x or y have code of their own, if they are at least half of those along that axis.
  bool has_interior(int a) const {
    const auto reaches = [&](const formula::Pass& pass) { return pass.reach[a] > 0; };
    return a >= 0 && extent(a) >= Index{4} * run_along(a) * threads_along(a) &&
           std::any_of(f_.passes.begin(), f_.passes.end(), reaches);
  }
  bool has_interior() const { return has_interior(x_) || has_interior(blocking_.y); }

  std::string fold_of(const formula::Result& result) const {
    return text_of("reduction::Fold<reduction::Wide<", name_in_source(f_.terms[result.term].type), ">, Reduction{",
                   static_cast<int>(result.reduction), "}>");
  }

  /// Blocks count along x, y, z and then the others. A thread at an end moves back, so that all its outputs exist, and
  /// leaves those before its `start` to its neighbour.
  std::string locate(std::string& is_active) {
    std::vector<int> axes{x_, blocking_.y, blocking_.z};
    for (int a = x_ - 1; a >= 0; --a) {
      if (a != blocking_.y && a != blocking_.z) axes.push_back(a);
    }
    std::erase(axes, -1);
    std::string text = "unsigned digits = block_index();\n";
    code_.tiles = 1;
    for (const int a : axes) {
      if (a == blocking_.z) {
        text += text_of("const Offset first = static_cast<Offset>(", Parameter::chunks, ".take_from(digits)) * ",
                        Parameter::chunk, ";\n");
        continue;
      }
      const Index tile = Index{run_along(a)} * threads_along(a);
      const Index tiles = ceil_div(f_.extents[a], tile);
      code_.tiles *= tiles;
      const std::string thread = a == x_            ? text_of("thread_index() % ", blocking_.threads_x)
                                 : a == blocking_.y ? text_of("thread_index() / ", blocking_.threads_x)
                                                    : "0";
      text += text_of("const Offset block", a, " = static_cast<Offset>(digits % ", tiles, ") * ", tile,
                      ";\ndigits /= ", tiles, ";\nconst Offset start", a, " = block", a, " + static_cast<Offset>(",
                      thread, ") * ", run_along(a), ";\n");
      text += text_of("[[maybe_unused]] const Offset i", a, " = lesser<Offset>(start", a, ", ", extent(a), " - ",
                      run_along(a), ");\n");
      is_active += text_of(is_active.empty() ? "" : " && ", "start", a, " < ", extent(a));
    }
    return text;
  }

  /// The condition for a thread to own an output, with "if" around it unless it always does.
  std::string if_own(int row, int column) const {
    std::string condition;
    for (const auto& [a, n] : {std::pair{blocking_.y, row}, {x_, column}}) {
      if (a >= 0 && f_.extents[a] % run_along(a) != 0 && n + 1 < run_along(a))
        condition += text_of(condition.empty() ? "" : " && ", "i", a, " + ", n, " >= start", a);
    }
    return condition.empty() ? "" : "if (" + condition + ") ";
  }

  /// All values come before any store, since an output may be an input.
  void write_step(ValueWriter& values, Scope& scope) {
    values.write_to(scope);
    Place at{};
    for (int a = 0; a <= x_; ++a) at.at(a) = {a, 0};
    std::vector<std::string> stores;
    for (int row = 0; row < blocking_.rows; ++row) {
      if (blocking_.y >= 0) at.at(blocking_.y).offset = row;
      for (std::size_t n = 0; n < f_.results.size(); ++n) {
        const formula::Result& result = f_.results[n];
        const Layout& layout = f_.layouts[result.layout];
        const int width = values.pack_width(layout);
        for (int column = 0; column < blocking_.columns; column += width) {
          std::string list;
          for (int k = width; k-- > 0;) {
            at.at(x_).offset = column + k;
            list = text_of(values.value(result.term, at), list.empty() ? "" : ", ", list);
          }
          std::string store = text_of("folded", n, " = ", fold_of(result), "::add(folded", n, ", ", list, ")");
          if (result.reduces == 0) {
            const std::string place = values.element(layout, at);
            store = width == 1 ? text_of(place, " = ", list)
                               : text_of("store_pack(&", place, ", Pack<", name_in_source(layout.type), ", ", width,
                                         ">{{", list, "}})");
            values.count_access(layout);
            // Lanes that each write a part of a sector take several times as long.
            if (width < blocking_.columns) values.count_access(layout), values.count_access(layout);
          }
          stores.push_back(if_own(row, column) + store);
        }
      }
    }
    for (const std::string& store : stores) scope.add(store);
    is_too_long_ |= values.is_too_long();
  }

  /// The code of a thread that may meet the sides, or else of one that meets none along x and y, after its condition.
  std::string path(bool packs, bool is_interior) {
    std::vector<Coordinates::Range> ranges;
    for (int a = 0; a <= x_; ++a) ranges.push_back({0, f_.extents[a] - run_along(a)});
    Coordinates coordinates(ranges);
    for (const int a : {x_, blocking_.y}) {
      if (is_interior && has_interior(a)) coordinates.assume_inside(a);
    }
    ValueWriter values(f_, blocking_, parameter_, coordinates, packs);
    Scope step;
    write_step(values, step);
    step.effort.instructions = step.instructions;
    if (packs && is_interior == has_interior()) code_.effort = step.effort;
    code_.alignments.insert(values.alignments.begin(), values.alignments.end());

    std::string text = step.text;
    if (const int z = blocking_.z; z >= 0) {
      Scope warm_up;
      values.write_to(warm_up);
      values.advance_all();
      const auto loop = [&](const std::string& from, const std::string& to, const std::string& body) {
        return text_of("FALTUNG_NO_UNROLL\nfor (Offset i", z, " = ", from, "; i", z, " < ", to, "; ++i", z, ") {\n",
                       body, "}\n");
      };
      text = values.carried() + loop(text_of("first - ", step.effort.warm_up), "first", warm_up.text) +
             loop("first", text_of("lesser<Offset>(first + ", Parameter::chunk, ", ", extent(z), ")"), text);
    }
    if (!is_interior) return "{\n" + text + "}\n";
    std::string condition;
    for (const int a : {x_, blocking_.y}) {
      if (!has_interior(a)) continue;
      const Index last_start = coordinates.range(a).most - Index{threads_along(a) - 1} * run_along(a);
      condition += text_of(condition.empty() ? "" : " && ", "block", a, " >= ", coordinates.range(a).least, " && block",
                           a, " <= ", last_start);
    }
    return text_of("if (", condition, ") {\n", text, "} else ");
  }

  std::string function(const char* name, bool packs) {
    std::string is_active;
    std::string before = locate(is_active);
    std::string after;
    for (std::size_t n = 0; n < f_.results.size(); ++n) {
      const formula::Result& result = f_.results[n];
      if (result.reduces == 0) continue;
      code_.shared_bytes = blocking_.threads() * sizeof(reduction::AnyValue);
      before += text_of("auto folded", n, " = ", fold_of(result), "::identity();\n");
      after += text_of("store_part<", fold_of(result), ", Reduction{", static_cast<int>(result.reduction), "}, ",
                       blocking_.threads(), ">(", parameter_.address(f_.layouts[result.layout]), ", folded", n, ");\n");
    }
    const std::string interior = packs && has_interior() ? path(packs, true) : "";
    return text_of("FALTUNG_DEVICE void ", name, "(const Arguments& p) {\n", before, "if (", is_active, ") {\n",
                   interior, is_in_full_ || interior.empty() ? path(packs, false) : "", "}\n", after, "}\n");
  }

  const Formula& f_;
  const FormulaBlocking& blocking_;
  int x_;
  FormulaCode code_;
  Parameter parameter_;
  bool is_in_full_ = true;
  bool is_too_long_ = false;
};

}  // namespace

std::optional<FormulaCode> write_code(const Formula& formula, const FormulaBlocking& blocking, bool in_full) {
  if (blocking.exchanges) return in_full ? write_exchanging(formula, blocking) : Stencil(formula, blocking).outline();
  // Loads for a polynomial would each be behind a branch, which is slower than exchanging them.
  if (formula.terms.size() > most_terms || std::ranges::any_of(formula.passes, &formula::Pass::extrapolates))
    return std::nullopt;
  return Writer(formula, blocking)(in_full);
}

/// A chunk pays for its warm-up, and the last wave of blocks for those that it lacks. Long ones drift apart, and
/// then miss what their neighbours have brought into the L2 cache.
Index chunk_for(const FormulaCode& code, const Formula& formula, const FormulaBlocking& blocking, Index resident) {
  const Index planes = blocking.z < 0 ? 1 : formula.extents[blocking.z];
  const double warm_up = (blocking.exchanges ? 1 : 0.5) * code.effort.warm_up;
  Index chunk = planes;
  double least = unbounded_cost;
  for (Index length = lesser<Index>(planes, greater(16, 16 * code.effort.warm_up - 16)); length > 0;
       length -= 1 + length / 16) {
    const double waves = static_cast<double>(code.tiles * ceil_div(planes, length)) / static_cast<double>(resident);
    const double cost =
        (0.5 * greater(waves, 1.0) + 0.5 * std::ceil(waves) + 0.3) * (static_cast<double>(length) + 1 + warm_up);
    if (cost < least) least = cost, chunk = ceil_div(planes, ceil_div(planes, length));
  }
  return chunk;
}

Index cut_into_chunks(FormulaCode& code, const Formula& formula, const FormulaBlocking& blocking, Index resident) {
  if (blocking.z < 0) return code.tiles;
  const Index chunk = chunk_for(code, formula, blocking, resident);
  const std::array fields{Divisor::of(chunk), Divisor::of(ceil_div(formula.extents[blocking.z], chunk))};
  std::memcpy(code.parameter.data(), fields.data(), sizeof(fields));
  return code.tiles * fields[1].value;
}

bool fill_in(const FormulaCode& code, const formula::Values& values, FormulaParameter& parameter) {
  std::copy(code.parameter.begin(), code.parameter.end(), parameter.bytes);
  for (const auto& [offset, bytes, place, is_address] : code.patches)
    std::memcpy(parameter.bytes + offset,
                is_address ? static_cast<const void*>(values.addresses + place) : values.numbers + place, bytes);
  return std::all_of(code.alignments.begin(), code.alignments.end(), [&](const auto& array) {
    return reinterpret_cast<std::uintptr_t>(values.addresses[array.first]) % array.second == 0;
  });
}

Source source_of(const FormulaCode& code, const FormulaBlocking& blocking) {
  Source source = formula_parts_source();
  source.text += "namespace faltung::detail::gpu {\n" + code.text;
  for (const char* name : {"packed", "unpacked"}) {
    const bool is_first = name[0] == 'p';
    if (!is_first && code.alignments.empty()) break;
    source.text += text_of("FALTUNG_KERNEL(", blocking.threads(), ", ", is_first ? blocking.blocks : 1, ") faltung_",
                           name, "(const Arguments p) { ", name, "(p); }\n");
  }
  source.text += "}\n";
  return source;
}

}  // namespace gpu
}  // namespace faltung::detail
