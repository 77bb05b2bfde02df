#include "kernels/gpu/formula/values.hpp"

#include <algorithm>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/model/pass.hpp"

namespace faltung::detail::gpu {
namespace {

using formula::Layout;
using formula::Pass;
using formula::Tap;
using formula::Term;

/// A marching thread has too few loads in flight, so it asks the L2 cache for its own samples of a later plane.
constexpr int planes_ahead = 2;

/// Whether every value repeats along an axis, and no index is more than one period away.
bool is_periodic(const formula::Formula& formula, int axis) {
  Index reach = 0;
  for (const Pass& pass : formula.passes) {
    const bool wraps = pass.low[axis] == Boundary::wrap && pass.input_extents[axis] == pass.output_extents[axis];
    if (pass.reach[axis] > 0 && !wraps) return false;
    reach += pass.reach[axis];
  }
  return reach < formula.extents[axis];
}

}  // namespace

double instructions_of(Op op, ElementType type) {
  const bool is_slow = op == Op::divide || op == Op::sqrt || op == Op::remainder;
  return (is_transcendental(op) ? 25 : is_slow ? 10 : holds_integers(type) ? 3 : 1) * greater(size_of(type) / 4, 1);
}

std::string expression_of(const formula::Formula& formula, const Term& term,
                          const std::function<std::string(int operand)>& name_of) {
  if (term.op == Op::convert)
    return text_of("convert_fast<", name_in_source(term.type), ">(", name_of(term.operands[0]), ")");
  std::string operands;
  for (int k = 0; k < arity_of(term.op); ++k) operands += (k == 0 ? "" : ", ") + name_of(term.operands[k]);
  return text_of("Pointwise<Op{", static_cast<int>(term.op), "}, ", name_in_source(formula.operand_type(term)),
                 ">::of(", operands, ")");
}

int pack_width(const Layout& layout, int x, int columns, std::map<int, int>& alignments) {
  Index offsets = columns | (16 / size_of(layout.type)) | (layout.misalignment / size_of(layout.type));
  for (int a = 0; a < x; ++a) offsets |= layout.strides[a];
  const auto width = static_cast<int>(offsets & -offsets);
  if (layout.strides[x] != 1 || width == 1 || layout.misalignment % size_of(layout.type) != 0) return 1;
  alignments[layout.array] = greater(alignments[layout.array], width * size_of(layout.type));
  return width;
}

ValueWriter::ValueWriter(const formula::Formula& formula, const FormulaBlocking& blocking, Parameter& parameter,
                         Coordinates& coordinates, bool packs)
    : f_(formula),
      blocking_(blocking),
      parameter_(parameter),
      coordinates_(coordinates),
      packs_(packs && formula.extents[formula.rank - 1] % blocking.columns == 0),
      x_(formula.rank - 1) {
  for (int a = 0; a <= x_; ++a) is_periodic_.at(a) = is_periodic(formula, a);
}

void ValueWriter::write_to(Scope& scope) {
  scope_ = &scope;
  known_.clear();
  rows_.clear();
}

std::string ValueWriter::value(int term, const Place& at) {
  if (is_too_long()) return "";
  if (const auto found = known_.find({term, at}); found != known_.end()) return found->second;
  std::string name = compute(term, at);
  return known_[{term, at}] = std::move(name);
}

std::string ValueWriter::compute(int n, const Place& at) {
  const Term& term = f_.terms[n];
  const char* const type = name_in_source(term.type);
  if (term.op == Op::number) return parameter_.number(term.index, term.type);
  if (term.op == Op::load) return load(f_.layouts[term.index], at);
  if (term.op == Op::position)
    return scope_->let(text_of("Int64{", coordinates_.name(*scope_, wrapped(at.at(term.index), term.index)), "}"));
  if (term.op != Op::filter) {
    return scope_->let(expression_of(f_, term, [&](int operand) { return value(operand, at); }),
                       term.op == Op::convert ? 2 : instructions_of(term.op, f_.operand_type(term)));
  }
  if (const int ages = ages_of(term); ages > 1 && at.at(blocking_.z) == Coordinate{blocking_.z, 0}) {
    carries_.push_back({n, at, ages});
    return advance(carries_.size() - 1);
  }
  std::string sum = text_of(type, "{}");
  for (const Tap& tap : f_.taps_of(f_.passes[term.index])) sum = add_tap(term, tap, at, sum);
  return sum;
}

/// The part of an address that steps along z stands apart from the rest, which then stays out of the loop.
std::string ValueWriter::element(const Layout& layout, const Place& at) {
  std::string pointer = parameter_.address(layout);
  std::string in_plane;
  Index constant = 0;
  for (int a = 0; a <= x_; ++a) {
    if (layout.strides[a] == 0) continue;
    constant += at.at(a).offset * layout.strides[a];
    const std::string term =
        text_of(coordinates_.name(*scope_, {at.at(a).anchor, 0}), " * Offset{", layout.strides[a], "}");
    if (a == blocking_.z) {
      pointer = scope_->let(text_of(pointer, " + ", term), 2);
    } else {
      in_plane = scope_->let(in_plane.empty() ? term : text_of(in_plane, " + ", term), blocking_.z < 0 ? 1 : 0);
    }
  }
  return text_of(in_plane.empty() ? pointer : scope_->let(text_of(pointer, " + ", in_plane)), "[", constant, "]");
}

int ValueWriter::pack_width(const Layout& layout) {
  return packs_ ? gpu::pack_width(layout, x_, blocking_.columns, alignments) : 1;
}

/// The lanes of a warp are a thread's columns apart, whatever the width of the access.
void ValueWriter::count_access(const Layout& layout) {
  const auto apart = static_cast<double>(magnitude(layout.strides[x_]) * blocking_.columns * size_of(layout.type));
  scope_->effort.cache_lines += std::clamp(apart / 4, 1.0, 32.0) + 0.5;
}

std::string ValueWriter::load(const Layout& layout, const Place& at) {
  Place row = at;
  row.at(x_) = {};
  if (rows_.insert({layout.array, row}).second && layout.strides[x_] != 0) {
    const Coordinate y = blocking_.y < 0 ? Coordinate{blocking_.y, 0} : at.at(blocking_.y);
    const bool is_own = y.anchor == blocking_.y && y.offset >= 0 && y.offset < blocking_.rows;
    scope_->effort.fetched += size_of(layout.type) * blocking_.columns * (is_own ? 1 : 1.0 / blocking_.threads_y);
  }

  const Coordinate along = at.at(x_);
  const bool may_leave = along.anchor == x_ && layout.strides[x_] != 0;
  const int width = may_leave && layout.extents[x_] % blocking_.columns == 0 ? pack_width(layout) : 1;
  const int lane = floor_mod(along.offset, width);
  Place first = at;
  first.at(x_).offset -= lane;
  for (int a = 0; a <= x_; ++a) first.at(a) = wrapped(first.at(a), a);
  const std::string place = element(layout, first);
  std::string loaded = width > 1 ? text_of("load_pack<", width, ">(&", place, ")") : place;
  if (const std::string inside = may_leave ? coordinates_.within(*scope_, first.at(x_), layout.extents[x_]) : "";
      !inside.empty()) {
    loaded = text_of(inside, " ? ", loaded, " : Pack<", name_in_source(layout.type), ", ", width, ">{}",
                     width > 1 ? "" : ".values[0]");
  }
  const int before = scope_->statements;
  const std::string name = scope_->let(loaded);
  if (scope_->statements > before) count_access(layout);
  if (blocking_.z >= 0 && along == Coordinate{x_, 0} && scope_->statements > before &&
      layout.strides[blocking_.z] != 0 && (blocking_.y < 0 || at.at(blocking_.y).anchor == blocking_.y)) {
    const std::string z = coordinates_.name(*scope_, first.at(blocking_.z));
    scope_->add(text_of("if (", z, " + ", planes_ahead, " < ", layout.extents[blocking_.z], ") prefetch(&", place,
                        " + ", planes_ahead * layout.strides[blocking_.z], ")"),
                2);
  }
  return width > 1 ? text_of(name, ".values[", lane, "]") : name;
}

Coordinate ValueWriter::wrapped(Coordinate at, int axis) {
  return is_periodic_.at(axis) ? coordinates_.fold(*scope_, at, f_.extents[axis], Boundary::wrap, Boundary::wrap).at
                               : at;
}

/// The operand at a place that is beyond a side of x for a few threads. Each of those takes another of its own values,
/// and drops the one that it has computed from zeros.
std::string ValueWriter::selected(const Term& filter, Place at) {
  const Pass& pass = f_.passes[filter.index];
  const Index extent = pass.input_extents[x_];
  const int offset = at.at(x_).offset;
  std::string name = value(filter.operands[0], at);
  if (coordinates_.is_inside(at.at(x_), extent)) return name;
  for (Index n = 0; n < 2 * Index{pass.reach[x_]}; ++n) {
    const Index index = n < pass.reach[x_] ? -1 - n : extent + n - pass.reach[x_];
    const Index start = index - offset;
    const Index last = f_.extents[x_] - blocking_.columns;
    const Folded<Index> source = fold(index, extent, pass.low[x_], pass.high[x_]);
    if (start < 0 || start > last || (start % blocking_.columns != 0 && start != last) || source.sign == 0) continue;
    at.at(x_).offset = static_cast<int>(source.index - start);
    const std::string is_there = scope_->let(text_of("i", x_, " == ", start), 0);
    name = scope_->let(text_of(is_there, " ? ", value(filter.operands[0], at), " : ", name),
                       instructions_of(Op::where, filter.type));
  }
  return name;
}

std::string ValueWriter::sample(const Term& filter, const Tap& tap, Place at) {
  const Pass& pass = f_.passes[filter.index];
  std::string outside;
  std::string negated;
  const auto join = [&](std::string& all, const char* by, const std::string& one) {
    if (!one.empty()) all = all.empty() ? one : scope_->let(text_of(all, by, one), 0.25);
  };
  const bool selects = blocking_.selects && at.at(x_).anchor == x_;
  for (int a = 0; a <= x_; ++a) at.at(a).offset += tap.offsets[a];
  const Place unfolded = at;
  for (int a = 0; a <= x_; ++a) {
    if (pass.reach[a] == 0 || is_periodic_.at(a)) continue;
    const Coordinates::Folded folded =
        coordinates_.fold(*scope_, at.at(a), pass.input_extents[a], pass.low[a], pass.high[a]);
    if (a != x_ || !selects) at.at(a) = folded.at;
    join(outside, " | ", folded.outside);
    join(negated, " != ", folded.negated);
  }
  std::string name = selects ? selected(filter, at) : value(filter.operands[0], at);
  if (pass.has_walls()) return beyond_walls(filter, unfolded, name);
  const double each = instructions_of(Op::where, filter.type);
  if (!negated.empty()) name = scope_->let(text_of(negated, " ? negate(", name, ") : ", name), each);
  if (outside.empty()) return name;
  return scope_->let(text_of(outside, " ? ", parameter_.number(pass.fill, filter.type), " : ", name), each);
}

/// `name` is the sample that a place folds into. Along each axis it gets a sign and an addend, which many samples share
/// and which change none inside.
std::string ValueWriter::beyond_walls(const Term& filter, const Place& at, std::string name) {
  const Pass& pass = f_.passes[filter.index];
  const char* const real = name_in_source(weight_type(filter.type, ElementType::float32));
  for (const int a : extended_axes(pass)) {
    if (a < 0 || pass.low[a] == Boundary::wrap) continue;
    const Index extent = pass.input_extents[a];
    const auto conditions = coordinates_.beyond(*scope_, at.at(a), extent);
    const std::string nothing = text_of("negate(", name_in_source(filter.type), "{})");
    std::string sign = text_of(real, "{1}");
    std::string addend = nothing;
    std::string others;
    for (const int side : {0, 1}) {
      const Boundary boundary = side == 0 ? pass.low[a] : pass.high[a];
      const int number = pass.extensions[a].values[side];
      const std::string& is_beyond = conditions.at(side);
      if (is_beyond.empty()) continue;
      if (is_odd(boundary)) sign = scope_->let(text_of(is_beyond, " ? ", real, "{-1} : ", sign));
      if (number < 0) continue;
      const std::string value = parameter_.number(number, filter.type);
      if (boundary == Boundary::constant) {
        others += text_of(is_beyond, " ? ", value, " : ");
        continue;
      }
      const std::string index = coordinates_.name(*scope_, at.at(a));
      const Index gap = gap_of(boundary, extent);
      const std::string times = is_odd(boundary) ? "2"
                                : side == 0      ? text_of(gap - 1, " - 2 * ", index)
                                                 : text_of(gap + 1, " + 2 * (", index, " - ", extent, ")");
      addend = scope_->let(
          text_of(is_beyond, " ? multiply(static_cast<", real, ">(", times, "), ", value, ") : ", addend), 4);
    }
    const double each = instructions_of(Op::fma, filter.type);
    if (addend != nothing || !sign.ends_with("{1}"))
      name = scope_->let(text_of("multiply_add(", sign, ", ", name, ", ", addend, ")"), each);
    if (!others.empty()) name = scope_->let(others + name, each);
  }
  return name;
}

std::string ValueWriter::weight(const Pass& pass, const Tap& tap, Place at, int planes_on) {
  if (pass.bank < 0) return parameter_.number(tap.weight, pass.weight_type);
  const Layout& bank = f_.layouts[pass.bank];
  const int z = blocking_.z;
  if (z >= 0 && bank.strides[z] == 0) {
    std::string place = text_of(parameter_.address(bank), "[", tap.weight);
    for (int a = 0; a <= x_; ++a) {
      if (bank.strides[a] != 0)
        place += text_of(" + ", coordinates_.name(*scope_, at.at(a)), " * Offset{", bank.strides[a], "}");
    }
    const auto [kept, is_new] = kept_weights_.try_emplace(place + "]", text_of("weight", kept_weights_.size()));
    scope_->effort.carried_words += is_new ? size_of(bank.type) / 4 : 0;
    return kept->second;
  }
  if (planes_on >= 0)
    at.at(z) =
        coordinates_
            .fold(*scope_, coordinates_.ahead(z, planes_on, 0), bank.extents[z], Boundary::nearest, Boundary::nearest)
            .at;
  const int before = scope_->statements;
  std::string name = scope_->let(text_of("(&", element(bank, at), ")[", tap.weight, "]"));
  if (scope_->statements > before) count_access(bank);
  return name;
}

std::string ValueWriter::add_tap(const Term& filter, const Tap& tap, const Place& at, const std::string& sum,
                                 int planes_on) {
  const Pass& pass = f_.passes[filter.index];
  const std::string factor = weight(pass, tap, at, planes_on);
  return scope_->let(text_of("multiply_add(", factor, ", ", sample(filter, tap, at), ", ", sum, ")"),
                     instructions_of(Op::fma, filter.type) * (holds_complex(pass.weight_type) ? 2 : 1));
}

/// The planes that a filter spans, if its chain takes them in order; otherwise it cannot be carried.
int ValueWriter::ages_of(const Term& filter) const {
  const auto taps = f_.taps_of(f_.passes[filter.index]);
  const auto is_before = [&](const Tap& a, const Tap& b) { return a.offsets[blocking_.z] < b.offsets[blocking_.z]; };
  if (blocking_.z < 0 || taps.empty() || !std::is_sorted(taps.begin(), taps.end(), is_before)) return 1;
  const int ages = taps.back().offsets[blocking_.z] - taps.front().offsets[blocking_.z] + 1;
  return ages <= 2 * std::ssize(taps) ? ages : 1;
}

/// The sum of age k has had k + 1 planes. The oldest is updated first, so that each takes the place of its elder.
std::string ValueWriter::advance(std::size_t number) {
  const auto [term, place, ages] = carries_[number];
  const Term& filter = f_.terms[term];
  const auto taps = f_.taps_of(f_.passes[filter.index]);
  const int z = blocking_.z;
  const int first = taps.front().offsets[z];
  Place at = place;
  at.at(z) = coordinates_.ahead(z, first + ages - 1, first);
  std::string finished;
  for (int age = ages - 1; age >= 0; --age) {
    std::string sum = age == 0 ? text_of(name_in_source(filter.type), "{}")
                               : scope_->let(text_of("carried", number, "[", age - 1, "]"), 0);
    for (Tap tap : taps) {
      if (std::exchange(tap.offsets[z], 0) == first + age) sum = add_tap(filter, tap, at, sum, ages - 1 - age);
    }
    if (age == ages - 1) finished = sum;
    if (age < ages - 1) scope_->add(text_of("carried", number, "[", age, "] = ", sum), 0);
  }
  scope_->effort.carried_words += (ages - 1) * size_of(filter.type) / 4;
  scope_->effort.warm_up = greater(scope_->effort.warm_up, ages - 1);
  return finished;
}

std::string ValueWriter::carried() const {
  std::string text;
  for (std::size_t n = 0; n < carries_.size(); ++n)
    text +=
        text_of(name_in_source(f_.terms[carries_[n].term].type), " carried", n, "[", carries_[n].ages - 1, "] = {};\n");
  for (const auto& [place, name] : kept_weights_) text += text_of("const auto ", name, " = ", place, ";\n");
  return text;
}

void ValueWriter::advance_all() {
  for (std::size_t n = 0; n < carries_.size(); ++n) advance(n);
}

}  // namespace faltung::detail::gpu
