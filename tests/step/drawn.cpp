#include "step/drawn.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "support/random.hpp"
#include "support/reference.hpp"
#include "support/with_filter.hpp"

namespace faltung::test {
namespace {

using Node = DrawnStep::Node;

Expr recorded(Pointwise op, const Expr& a, const Expr& b, const Expr& c) {
  switch (op) {
    case Pointwise::negate: return -a;
    case Pointwise::abs: return abs(a);
    case Pointwise::sqrt: return sqrt(a);
    case Pointwise::floor: return floor(a);
    case Pointwise::conj: return conj(a);
    case Pointwise::real: return real(a);
    case Pointwise::imag: return imag(a);
    case Pointwise::isnan: return isnan(a);
    case Pointwise::logical_not: return !a;
    case Pointwise::add: return a + b;
    case Pointwise::subtract: return a - b;
    case Pointwise::multiply: return a * b;
    case Pointwise::divide: return a / b;
    case Pointwise::remainder: return a % b;
    case Pointwise::min: return min(a, b);
    case Pointwise::max: return max(a, b);
    case Pointwise::less: return a < b;
    case Pointwise::less_equal: return a <= b;
    case Pointwise::greater: return a > b;
    case Pointwise::greater_equal: return a >= b;
    case Pointwise::equal: return a == b;
    case Pointwise::not_equal: return a != b;
    case Pointwise::logical_and: return a && b;
    case Pointwise::logical_or: return a || b;
    case Pointwise::fma: return fma(a, b, c);
    default: return where(a, b, c);
  }
}

template <class Predicate>
bool all_are(const Array& array, const Predicate& holds) {
  for (Index i = 0; i < array.size(); ++i) {
    if (!holds(array[i].real()) || !holds(array[i].imag())) return false;
  }
  return true;
}

bool is_small_and_whole(long double x) { return std::abs(x) <= 500 && x == std::rint(x); }

class Drawer {
 public:
  Drawer(std::uint64_t seed, const StepMix& mix, DrawnStep& step)
      : random_(seed), mix_(mix), step_(step), nodes_(step.nodes) {
    const Index rank = random_.one_of({1, 2, 2, 2, 3, 3, 3, 4});
    const auto side = static_cast<Index>(std::pow(mix.samples, 1.0 / static_cast<double>(rank)));
    for (Index a = 0; a < rank; ++a)
      extents_.push_back(random_.one_in(3) ? 4 * random_.between(1, side / 3 + 1) : random_.between(2, side * 3 / 2));
    order_ = random_.permutation(rank);
    for (Index a = 0; a < rank && mix.row > 0; ++a)
      extents_[order_[a]] = a + 1 < rank ? random_.between(2, 4) : random_.between(mix.row / 20, mix.row);
  }

  void operator()() {
    for (Index n = random_.between(1, 4); n > 0; --n) add_input();
    for (Index n = random_.between(1, mix_.operations); n > 0; --n) {
      const double kind = random_.fraction();
      kind < 0.4 ? add_filter() : kind < 0.9 ? add_pointwise() : add_rare();
    }
    for (Index n = random_.between(1, 3); n > 0; --n)
      add_output(step_.outputs.empty() && !nodes_.back().value.is_plain ? static_cast<int>(nodes_.size()) - 1
                                                                        : recent());
  }

 private:
  bool is_awkward() { return is_awkward_ && random_.one_in(3); }
  Type any_type() {
    return is_mixed_ && random_.one_in(2) ? all_types.at(random_.between(0, all_types.size() - 1)) : usual_;
  }

  Layout layout_for(const Indices& extents) {
    const Indices order =
        extents.size() == order_.size() && !is_awkward() ? order_ : random_.permutation(std::ssize(extents));
    return extents.empty() ? Layout{}
           : is_awkward()  ? random_.any_layout(extents, order)
                           : random_.padded_layout(extents, order);
  }

  /// A node that is no plain number, mostly a late one.
  int recent() {
    for (;;) {
      const Index last = std::ssize(nodes_) - 1;
      const auto n = static_cast<int>(random_.between(random_.one_in(3) ? 0 : std::max<Index>(last - 2, 0), last));
      if (!nodes_[n].value.is_plain) return n;
    }
  }

  Evaluated number() {
    const bool is_whole = random_.one_in(2);
    return {Array(is_whole ? Type::int64 : Type::float64, {},
                  is_whole ? random_.between(-2, 5) : 3 * random_.signed_unit()),
            {},
            true};
  }

  void add_input() {
    step_.layouts.emplace_back();
    if (!nodes_.empty() && random_.one_in(6)) return nodes_.push_back({number(), {}, "a number"});
    Indices extents = extents_;
    if (!nodes_.empty() && random_.one_in(4)) {
      extents = {};
      for (Index a = random_.between(0, std::ssize(extents_)); a < std::ssize(extents_); ++a)
        extents.push_back(random_.one_in(2) ? 1 : extents_[a]);
    }
    const Type type = any_type();
    const bool rounds = mix_.rounds && !is_integral(type) && !is_complex(type) && !random_.one_in(4);
    Array array = rounds ? random_.reals(type, extents) : random_.integers(type, extents);
    if (rounds && random_.one_in(8)) random_.sprinkle(array, 0.01, not_a_number);
    if (is_integral(type) && random_.one_in(4)) random_.sprinkle(array, 0.1, random_.one_of({infinity, -infinity}));
    const Layout& layout = step_.layouts.back() = layout_for(extents);
    nodes_.push_back({{array, layout.strides_for(extents)}, {}, "an array of strides " + to_string(layout.strides)});
  }

  int literal() {
    const Evaluated value = number();
    const auto real = static_cast<double>(value.array[0].real());
    const Expr x = is_integral(value.array.type()) ? Expr(static_cast<int>(real)) : Expr(real);
    nodes_.push_back({value, [x](const Exprs&) { return x; }, std::to_string(real)});
    return static_cast<int>(nodes_.size()) - 1;
  }

  void add_pointwise() {
    const auto op = random_.one_in(2)
                        ? random_.one_of({Pointwise::add, Pointwise::subtract, Pointwise::multiply})
                        : static_cast<Pointwise>(random_.between(0, static_cast<Index>(Pointwise::where)));
    std::vector<int> chosen{recent()};
    while (std::ssize(chosen) < arity_of(op))
      chosen.push_back(random_.one_in(5) ? literal() : static_cast<int>(random_.between(0, std::ssize(nodes_) - 1)));
    if (op != Pointwise::where && random_.one_in(2)) std::reverse(chosen.begin(), chosen.end());
    std::vector<const Evaluated*> operands;
    for (const int n : chosen) operands.push_back(&nodes_[n].value);
    // The sign of a sum that is 0 is not promised.
    for (Index i = 0; op == Pointwise::divide && i < operands[1]->array.size(); ++i) {
      if (operands[1]->array[i] == Value()) return;
    }
    const auto result = evaluated(op, operands);
    if (!result) return;
    const auto record = [=](const Exprs& x) {
      return recorded(op, x[chosen[0]], x[chosen[1 % chosen.size()]], x[chosen.back()]);
    };
    nodes_.push_back(
        {*result, record, "operation " + std::to_string(static_cast<int>(op)) + " of " + to_string(chosen)});
  }

  void add_rare() {
    const int n = recent();
    const Evaluated x = nodes_[n].value;
    const Indices extents = x.array.extents();
    const Indices strides = compact_like(extents, x.strides);
    const std::string of = " of " + std::to_string(n);
    if (extents.size() == 1 && extents_.size() > 1) {
      const Index rank = std::ssize(extents_);
      const Index axis = std::find(extents_.begin(), extents_.end(), extents[0]) - extents_.begin();
      if (axis == rank) return;
      Indices laid = std::vector<Index>(rank, 1);
      laid[axis] = extents[0];
      Layout layout{zeros_like(laid)};
      layout.strides[axis] = 1;
      nodes_.push_back({{gather(x.array, layout, laid), layout.strides},
                        [=](const Exprs& all) { return all[n].along(axis, rank); },
                        "along" + of});
    } else if (!extents.empty() && random_.one_in(2)) {
      const Index axis = random_.between(0, std::ssize(extents) - 1);
      Array indices(Type::int64, extents);
      Indices index = zeros_like(extents);
      for (Index i = 0; i < indices.size(); ++i, advance(index, extents)) indices.set(i, index[axis]);
      nodes_.push_back({{indices, strides}, [=](const Exprs& all) { return position(all[n], axis); }, "position" + of});
    } else if (const Type type = random_.one_of({Type::int16, Type::uint8, Type::float32, Type::float64});
               !is_complex(x.array.type())) {
      const auto record = [=](const Exprs& all) {
        return type == Type::int16     ? cast<short>(all[n])
               : type == Type::uint8   ? cast<unsigned char>(all[n])
               : type == Type::float32 ? cast<float>(all[n])
                                       : cast<double>(all[n]);
      };
      nodes_.push_back({{x.array.as(type), type == x.array.type() ? x.strides : strides}, record, "cast" + of});
    }
  }

  void draw_options(Options& options, const Indices& taps) {
    const auto side = [&] {
      return static_cast<Boundary>(random_.between(0, static_cast<Index>(Boundary::odd_mirror)));
    };
    for (const Index count : taps) {
      const Boundary low = is_periodic_ || random_.one_in(8) ? Boundary::wrap : side();
      options.boundary.push_back({low, low == Boundary::wrap || random_.one_in(2) ? low : side()});
      options.anchor.push_back(random_.one_in(2) ? count / 2 : random_.between(0, count - 1));
      options.stride.push_back(is_awkward() && random_.one_in(3) ? 2 : 1);
      options.dilation.push_back(random_.one_in(8) ? random_.between(2, 3) : 1);
    }
    if (random_.one_in(10)) options.extent = random_.one_of({Extent::valid, Extent::full});
    if (random_.one_in(3)) options.fill = random_.between(1, 3);
    if (random_.one_in(5)) options.alpha = 3;
    if (options.extent != Extent::same) options.anchor = {};
  }

  void add_filter() {
    const int n = recent();
    const Evaluated& x = nodes_[n].value;
    Case c{.input = x.array,
           .options = {.boundary = {}, .stride = {}, .dilation = {}, .method = Method::direct},
           .input_layout = {x.strides}};
    c.op = random_.one_of({Op::correlate, Op::convolve});
    c.form = random_.one_of({Form::dense, Form::separable, Form::star, Form::sparse});
    Indices taps;
    for (const Index a : random_.permutation(std::ssize(x.strides))) {
      if (x.array.extents()[a] < 2 || taps.size() == 3 || (!taps.empty() && random_.one_in(3))) continue;
      c.options.axes.push_back(a);
      taps.push_back(random_.between(1, taps.empty() ? 7 : 3));
    }
    draw_options(c.options, taps);
    const Type type = any_type();
    const bool may_round = mix_.rounds && !is_integral(type) && !is_complex(type) && !is_complex(x.array.type());
    if (taps.empty() || type == Type::uint64 || x.array.type() == Type::uint64 ||
        (!may_round && !all_are(x.array, is_small_and_whole)))
      return;
    const auto weights = [&](const Indices& extents) {
      Array array = may_round ? random_.reals(type, extents) : random_.integers(type, extents, -2, 2);
      if (c.form == Form::sparse) random_.sprinkle(array, 0.5, 0);
      return array;
    };
    if (c.form == Form::dense || c.form == Form::sparse) c.weights = {weights(taps)};
    for (std::size_t f = 0; f < taps.size() && c.form != Form::dense && c.form != Form::sparse; ++f)
      c.weights.push_back(weights(taps[f]));
    c.output_type = sum_type_of(c);
    const Indices extents = expected_extents(c);
    if (product(extents) == 0) return;
    const std::string text = "of " + std::to_string(n) + ": " + to_string(c);
    const Evaluated result{reference(c), compact_like(extents, x.strides)};
    c.input = {};
    nodes_.push_back({result, [=](const Exprs& all) { return filtered(all[n], c); }, text});
  }

  void add_reduction(int n, const Array& array) {
    const Reduction operation = random_.one_of({Reduction::sum, Reduction::min, Reduction::max, Reduction::norm2});
    long double total = operation == Reduction::min ? infinity : operation == Reduction::max ? -infinity : 0;
    for (Index i = 0; i < array.size(); ++i) {
      const long double x = array[i].real();
      total = operation == Reduction::min   ? std::min(total, x)
              : operation == Reduction::max ? std::max(total, x)
                                            : total + (operation == Reduction::sum ? x : x * x);
    }
    step_.outputs.push_back(
        {n, Array(Type::float64, {}, operation == Reduction::norm2 ? std::sqrt(total) : total), {}, operation});
  }

  /// It may be an input, or an input with one axis flipped.
  void add_output(int n) {
    const Array& array = nodes_[n].value.array;
    const bool is_tame = !is_complex(array.type()) && all_are(array, [](long double x) { return std::abs(x) < 1e3; });
    if (is_tame && random_.one_in(4)) return add_reduction(n, array);
    const Type type = is_complex(array.type()) || random_.one_in(2) ? array.type() : any_type();
    DrawnStep::Output output{n, array.as(type), layout_for(array.extents())};
    const auto input = static_cast<int>(random_.between(0, std::ssize(step_.layouts) - 1));
    const Evaluated& given = nodes_[input].value;
    const auto has_it = [&](const DrawnStep::Output& other) { return other.input == input; };
    if (!given.is_plain && given.array.extents() == array.extents() && !is_complex(array.type()) && random_.one_in(3) &&
        std::none_of(step_.outputs.begin(), step_.outputs.end(), has_it)) {
      output = {n, array.as(given.array.type()), step_.layouts[input], {}, input};
      if (!output.layout.strides.empty() && is_awkward()) output.layout.strides[0] *= -1;
    }
    step_.outputs.push_back(output);
  }

  Random random_;
  const StepMix& mix_;
  DrawnStep& step_;
  std::vector<Node>& nodes_;
  bool is_mixed_ = random_.chance(mix_.types);
  bool is_awkward_ = random_.chance(mix_.awkward);
  bool is_periodic_ = random_.one_in(5);
  Type usual_ = random_.one_of({Type::float32, Type::float64});
  Indices extents_;
  Indices order_;
};

}  // namespace

Expr filtered(const Expr& x, const Case& c) {
  Filter filter{{}, c.form, c.bank_axis, c.bank_axes};
  for (const Array& part : c.weights)
    filter.parts.push_back(view_of(const_cast<std::byte*>(part.data()), part.type(), part.extents(),
                                   layout_right(part.extents()).strides));
  return with_filter(filter, [&](const auto& weights) {
    return c.op == Op::correlate ? correlate(x, weights, c.options) : convolve(x, weights, c.options);
  });
}

DrawnStep::DrawnStep(std::uint64_t seed, const StepMix& mix) { Drawer(seed, mix, *this)(); }

Exprs DrawnStep::operator()(const Exprs& inputs) const {
  Exprs all = inputs;
  for (std::size_t n = inputs.size(); n < nodes.size(); ++n) all.push_back(nodes[n].record(all));
  Exprs results;
  for (const Output& output : outputs)
    results.push_back(output.reduction ? reduce(all[output.node], *output.reduction) : all[output.node]);
  return results;
}

std::string DrawnStep::text() const {
  std::string lines;
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    const Array& array = nodes[n].value.array;
    lines += "\n    " + std::to_string(n) + ", " + name_of(array.type()) + " " + to_string(array.extents()) + ": " +
             nodes[n].text;
  }
  for (const Output& output : outputs) {
    lines += std::string("\n    ") + (output.reduction ? "reduces " : "stores ") + std::to_string(output.node) +
             " to " + name_of(output.expected.type()) + " " + to_string(output.layout.strides) +
             (output.input < 0 ? "" : " over " + std::to_string(output.input));
  }
  return lines;
}

std::string fault_in(Target& target, const DrawnStep& step,
                     const std::function<void(const Arguments&, const Arguments&)>& run) try {
  std::deque<Placed> arrays;
  Arguments inputs;
  Arguments outputs;
  for (std::size_t n = 0; n < step.layouts.size(); ++n) {
    const Evaluated& input = step.nodes[n].value;
    inputs.emplace_back(arrays.emplace_back(target, input.array, step.layouts[n]).view());
    const auto number = static_cast<double>(input.array[0].real());
    if (input.is_plain)
      inputs.back() = is_integral(input.array.type()) ? StepArgument(static_cast<int>(number)) : number;
  }
  for (const DrawnStep::Output& output : step.outputs) {
    const Indices& extents = output.expected.extents();
    const Placed& own =
        arrays.emplace_back(target, Array(output.expected.type(), extents, 77), output.layout, Role::output);
    outputs.emplace_back(output.input < 0 ? own.view() : arrays[output.input].view(output.layout, extents));
  }
  run(inputs, outputs);

  std::vector<bool> is_written(inputs.size());
  for (std::size_t n = 0; n < outputs.size(); ++n) {
    const DrawnStep::Output& output = step.outputs[n];
    Array actual = arrays[output.input < 0 ? inputs.size() + n : output.input].read();
    if (output.input >= 0) {
      is_written[output.input] = true;
      Array memory(actual.type(), output.layout.end_for(actual.extents()));
      scatter(actual, step.layouts[output.input], memory);
      actual = gather(memory, output.layout, actual.extents());
    }
    const std::string fault = difference(actual, output.expected, output.reduction ? 1e-8 : 0);
    if (!fault.empty()) return "output " + std::to_string(n) + ": " + fault + step.text();
  }
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    if (!is_written[n] && !difference(arrays[n].read(), step.nodes[n].value.array).empty())
      return "an input was written" + step.text();
  }
  return {};
} catch (const std::exception& error) {
  return error.what() + step.text();
}

}  // namespace faltung::test
