#include "kernels/gpu/formula/exchange/step.hpp"

#include <numeric>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/formula/values.hpp"
#include "kernels/model/pass.hpp"

namespace faltung::detail::gpu {
namespace {

using formula::Layout;
using formula::Pass;
using formula::Term;

constexpr int z = Stencil::z;
constexpr int y = Stencil::y;
constexpr int x = Stencil::x;

/// A thread has one plane of loads in flight, which is too few, so it asks the L2 cache for a later one.
constexpr int planes_ahead = 2;

class StepWriter {
 public:
  StepWriter(ExchangeFrame& frame, bool is_inner)
      : frame_(frame), s_(frame.stencil), f_(s_.f), along_(s_.along), is_inner_(is_inner) {}

  /// Loads come first, and the stores after all of those, since an output may be an input.
  std::string operator()() && {
    for (const bool loads : {true, false}) {
      for (int n = 0; n < std::ssize(f_.terms); ++n) {
        if ((f_.terms[n].op == Op::load) == loads) for_each_own(s_.lead[n], [&](const Spot& at) { value(n, at); });
      }
    }
    for (const formula::Result& result : f_.results) store(result);
    const std::string aging = age();
    if (!old_rows_.empty()) old_rows_ += "sync_block();\n";
    return text_of(old_rows_.empty() ? "" : "old_rows = old_bytes - old_rows;\n", old_rows_, code_.text, aging);
  }

 private:
  template <class Visit>
  void for_each_own(int plane, const Visit& visit) const {
    for (int row = 0; row < along_[y].run; ++row) {
      for (int column = 0; column < along_[x].run; ++column) visit(Spot{plane, row, column});
    }
  }

  std::string type_of(int n) const { return name_in_source(f_.terms[n].type); }
  std::string variable(int d) const { return text_of("i", along_.at(d).axis); }
  std::string invariant(const std::string& expression) { return frame_.invariants.let(expression); }
  std::string let(int d, const std::string& expression) {
    return d == z ? code_.let(expression) : invariant(expression);
  }

  /// The newest plane that a step has of a place. Older ones are carried.
  int newest(int n, const Spot& at) const {
    if (!s_.is_foreign(at)) return s_.lead[n];
    const auto found = s_.foreign.find({n, at[y], at[x]});
    return found == s_.foreign.end() ? at[z] : found->second.most;
  }

  std::string value(int n, const Spot& at) {
    const Term& term = f_.terms[n];
    if (term.op == Op::number) return frame_.parameter.number(term.index, term.type);
    if (at[z] < newest(n, at))
      return frame_.carried.try_emplace({n, at}, text_of("carried", frame_.carried.size())).first->second;
    if (const auto found = known_.find({n, at}); found != known_.end()) return found->second;
    std::string name = !s_.is_own(x, at[x]) ? of_lane(n, at) : !s_.is_own(y, at[y]) ? of_warp(n, at) : compute(n, at);
    return known_[{n, at}] = std::move(name);
  }

  /// Each carried value takes that of the next plane, the oldest first.
  std::string age() {
    std::map<std::pair<int, Spot>, std::string> updates;
    while (updates.size() < frame_.carried.size()) {
      for (const auto& [place, name] : std::map(frame_.carried)) {
        const auto& [n, at] = place;
        updates[place] = text_of(name, " = ", value(n, {at[z] + 1, at[y], at[x]}), ";\n");
      }
    }
    std::string text;
    for (const auto& entry : updates) text += entry.second;
    return text;
  }

  std::string compute(int n, const Spot& at) {
    const Term& term = f_.terms[n];
    if (term.op == Op::load) return load(f_.layouts[term.index], at);
    if (term.op == Op::position) {
      const auto d = static_cast<int>(std::ranges::find(along_, term.index, &Stencil::Along::axis) - along_.begin());
      const std::string own = text_of("i", term.index, " + ", d > x ? 0 : at.at(d));
      return code_.let(text_of("Int64{", d <= x && along_.at(d).wraps ? index(d, at.at(d), 0) : own, "}"));
    }
    if (term.op != Op::filter)
      return code_.let(expression_of(f_, term, [&](int operand) { return value(operand, at); }));
    const Pass& pass = f_.passes[term.index];
    const auto axes = extended_axes(pass);
    std::string sum = type_of(n) + "{}";
    for (const formula::Tap& tap : f_.taps_of(pass)) {
      Spot from = at;
      for (const int d : {z, y, x}) from.at(d) += along_.at(d).axis < 0 ? 0 : tap.offsets[along_.at(d).axis];
      const std::string sample = extended(term, tap, {axes.begin(), std::ranges::find(axes, -1)}, from, false);
      sum = code_.let(text_of("multiply_add(", frame_.parameter.number(tap.weight, pass.weight_type), ", ", sample,
                              ", ", sum, ")"));
    }
    return sum;
  }

  /// The sample of a tap, once some axes have been extended. Without walls, no fill is negated.
  // NOLINTNEXTLINE(misc-no-recursion): one level for each axis
  std::string extended(const Term& filter, const formula::Tap& tap, std::span<const int> axes, const Spot& at,
                       bool negates) {
    if (axes.empty()) return negated(negates, value(filter.operands[0], at));
    const Pass& pass = f_.passes[filter.index];
    const int a = axes.back();
    const auto d = static_cast<int>(std::ranges::find(along_, a, &Stencil::Along::axis) - along_.begin());
    const Stencil::Along& along = along_.at(d);
    const auto inner = [&](Index moved, bool negated) {
      Spot other = at;
      other.at(d) += static_cast<int>(moved);
      return extended(filter, tap, axes.first(axes.size() - 1), other, negated);
    };
    std::string name = inner(0, negates);
    if (along.wraps || (d == z && is_inner_)) return name;
    const int grain = along.tiles == 1 ? along.run : std::gcd(along.run, along.pitch());
    for (const Index index : Stencil::outside(pass, a, tap.offsets[a])) {
      const Index start = index - at.at(d);
      if (start % grain != 0) continue;
      const formula::Ghost ghost(pass, a, index);
      const auto [source, sign] = ghost.parts[0];
      std::string other = ghost.number < 0 ? "" : frame_.parameter.number(ghost.number, filter.type);
      if (ghost.count > 1) {
        other = "{}";
        for (const auto& [from, weight] : ghost.samples())
          other = code_.let(text_of("extrapolated(", weight, ", ", inner(from - index, false), ", ", other, ")"));
        other = code_.let(text_of("convert<", name_in_source(filter.type), ">(", other, ")"));
      } else if (ghost.count == 1 && !pass.has_walls()) {
        other = inner(source - index, negates != (sign < 0));
      } else if (ghost.count == 1) {
        const std::string image = negated(sign < 0, inner(source - index, false));
        const char* const real = name_in_source(weight_type(filter.type, ElementType::float32));
        other =
            other.empty()
                ? image
                : code_.let(text_of("plus(", image, ", ",
                                    invariant(text_of("multiply(", real, "{", ghost.times, "}, ", other, ")")), ")"));
      }
      name = code_.let(text_of(let(d, text_of(variable(d), " == ", start)), " ? ", other, " : ", name));
    }
    return name;
  }

  std::string negated(bool negates, const std::string& name) {
    return negates ? code_.let(text_of("negate(", name, ")")) : name;
  }

  std::string of_lane(int n, Spot at) {
    const int further = floor_div(at[x], along_[x].run);
    at[x] -= further * along_[x].run;
    return code_.let(text_of("of_lane(", value(n, at), ", ", further, ")"));
  }

  /// The rows of earlier planes are all handed over at the start of a step. One of the newest takes a barrier of its
  /// own, and so brings along the others of its Term, which are read before the next.
  std::string of_warp(int n, const Spot& at) {
    const bool is_new = at[z] == s_.lead[n];
    std::set<int> rows{at[y]};
    for (const auto& [place, planes] : s_.foreign) {
      const auto [term, row, column] = place;
      if (is_new && term == n && planes.most == at[z] && !s_.is_own(y, row)) rows.insert(row);
    }
    const auto own_row = [&](int row) { return floor_mod(row, along_[y].run); };
    const auto slot = [&](int row, const std::string& thread) {
      return text_of("shared_at<", type_of(n), ">(", is_new ? "2 * old_bytes + new_rows + " : "old_rows + ",
                     slots_.at({n, at[z], own_row(row)}), ") + ", thread, " * ", along_[x].run);
    };
    std::string stores;
    int new_bytes = 0;
    if (is_new)
      std::erase_if(slots_,
                    [&](const auto& each) { return std::get<0>(each.first) == n && std::get<1>(each.first) == at[z]; });
    for (const int row : rows) {
      int& bytes = is_new ? new_bytes : old_bytes_;
      if (!slots_.try_emplace({n, at[z], own_row(row)}, bytes).second) continue;
      bytes += s_.blocking.threads() * along_[x].run * size_of(f_.terms[n].type);
      stores += text_of("store_pack(", slot(row, "thread_index()"), ", ",
                        pack(n, {at[z], own_row(row), 0}, along_[x].run), ");\n");
    }
    frame_.old_bytes = greater(frame_.old_bytes, old_bytes_);
    frame_.new_bytes = greater(frame_.new_bytes, new_bytes);
    is_new ? code_.text += text_of("new_rows = new_bytes - new_rows;\n", stores, "sync_block();\n")
           : old_rows_ += stores;
    for (const int row : rows) {
      const std::string thread = invariant(text_of("lesser(greater(warp + ", floor_div(row, along_[y].run), ", 0), ",
                                                   s_.blocking.threads_y - 1, ") * 32 + lane"));
      const std::string name = code_.new_name();
      code_.add(text_of("const auto ", name, " = load_pack<", along_[x].run, ">(", slot(row, thread), ")"));
      for (int column = 0; column < along_[x].run; ++column)
        known_[{n, {at[z], row, column}}] = text_of(name, ".values[", column, "]");
    }
    return known_.at({n, at});
  }

  std::string pack(int n, Spot at, int width) {
    std::string list;
    for (int k = 0; k < width; ++k, ++at[x]) list += (k == 0 ? "" : ", ") + value(n, at);
    return text_of("Pack<", type_of(n), ", ", width, ">{{", list, "}}");
  }

  /// That of a place if it lies inside, or else any from 0 to `last`.
  std::string index(int d, int offset, Index last) {
    const Stencil::Along& along = along_.at(d);
    std::string own = text_of("(", variable(d), " + ", offset, ")");
    if (d == z && is_inner_) return own;
    return let(d, along.wraps ? text_of("(", own, " % ", along.extent, " + ", along.extent, ") % ", along.extent)
                              : text_of("lesser<Offset>(greater<Offset>(", own, ", 0), ", last, ")"));
  }

  std::string element(const Layout& layout, const Spot& at, int width) {
    std::string in_plane = "0";
    for (int a = 0; a < f_.rank; ++a) {
      if (layout.strides[a] == 0 || a == along_[z].axis) continue;
      const std::string own = a == along_[x].axis   ? index(x, at[x], layout.extents[a] - width)
                              : a == along_[y].axis ? index(y, at[y], layout.extents[a] - 1)
                                                    : text_of("i", a);
      in_plane += text_of(" + ", own, " * Offset{", layout.strides[a], "}");
    }
    const std::string array = frame_.parameter.address(layout);
    const std::string plane = pitch_of(layout) == 0
                                  ? array
                                  : code_.let(text_of(array, " + ", index(z, at[z], layout.extents[along_[z].axis] - 1),
                                                      " * Offset{", pitch_of(layout), "}"));
    return text_of("(", plane, " + ", invariant(in_plane), ")");
  }

  Index pitch_of(const Layout& layout) const { return along_[z].axis < 0 ? 0 : layout.strides[along_[z].axis]; }

  int width_of(const Layout& layout) {
    const bool packs =
        frame_.packs && along_[x].extent % along_[x].run == 0 && layout.extents[f_.rank - 1] % along_[x].run == 0;
    return packs ? pack_width(layout, f_.rank - 1, along_[x].run, frame_.code.alignments) : 1;
  }

  std::string load(const Layout& layout, Spot at) {
    const int width = width_of(layout);
    const int column = at[x] % width;
    at[x] -= column;
    const std::string place = element(layout, at, width);
    if (is_inner_ && at[x] == 0 && column == 0 && pitch_of(layout) != 0) {
      code_.add(text_of("if (", variable(z), " + ", at[z] + planes_ahead, " < ", layout.extents[along_[z].axis],
                        ") prefetch(", place, " + ", planes_ahead * pitch_of(layout), ")"));
    }
    return text_of(code_.let(text_of("load_pack<", width, ">(", place, ")")), ".values[", column, "]");
  }

  void store(const formula::Result& result) {
    const Layout& layout = f_.layouts[result.layout];
    const int width = width_of(layout);
    for_each_own(0, [&](const Spot& at) {
      if (at[x] % width != 0) return;
      std::string is_own;
      for (const int d : {y, x}) {
        // The margins along x are whole runs.
        const int offset = d == x && along_[x].extent % along_[x].run == 0 ? 0 : at.at(d);
        const int a = along_.at(d).axis;
        if (a >= 0)
          is_own += text_of(is_own.empty() ? "" : " && ", "i", a, " + ", offset, " >= begin", a, " && i", a, " + ",
                            offset, " < end", a);
      }
      const std::string values = pack(result.term, at, width);
      const std::string place = element(layout, at, width);
      code_.add(text_of("if (", invariant(is_own), along_[z].axis < 0 ? "" : text_of(" && ", variable(z), " >= first"),
                        ") store_pack(", place, ", ", values, ")"));
    });
  }

  ExchangeFrame& frame_;
  const Stencil& s_;
  const formula::Formula& f_;
  const std::array<Stencil::Along, 3>& along_;
  bool is_inner_;
  Statements code_;
  std::map<std::pair<int, Spot>, std::string> known_;
  std::map<std::tuple<int, int, int>, int> slots_;  ///< in shared memory, by Term, plane and row
  std::string old_rows_;
  int old_bytes_ = 0;
};

}  // namespace

std::string write_step(ExchangeFrame& frame, bool is_inner) { return StepWriter(frame, is_inner)(); }

}  // namespace faltung::detail::gpu
