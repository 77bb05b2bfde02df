#include "step/drawn_loop.hpp"

#include <cmath>
#include <deque>

#include "core/step/loop.hpp"
#include "kernels/host/engine.hpp"
#include "support/random.hpp"
#include "support/with_filter.hpp"

namespace faltung::test {
namespace {

using Part = std::function<Expr(const Exprs&)>;

class Drawer {
 public:
  Drawer(std::uint64_t seed, Index samples, DrawnLoop& loop) : random_(seed), loop_(loop) {
    const Index rank = random_.one_of({1, 2, 2, 2, 3, 3, 3, 4});
    const auto side = static_cast<Index>(std::pow(static_cast<double>(samples) / 4, 1.0 / static_cast<double>(rank)));
    order_ = random_.one_in(3) ? random_.permutation(rank) : Indices();
    while (std::ssize(order_) < rank) order_.push_back(std::ssize(order_));
    for (Index a = 0; a < rank; ++a) {
      const Index most = std::max<Index>(order_[rank - 1] == a ? 4 * side : side, 8);
      extents_.push_back(random_.one_in(2) ? 4 * random_.between(most / 12 + 2, most / 4 + 1)
                                           : random_.between(most / 3 + 4, most + 2));
      wraps_.push_back(random_.one_in(4) ? 1 : 0);
    }
  }

  void operator()() {
    for (Index n = 0; n <= states_; ++n) {
      Indices extents = extents_;
      if (n == states_ && random_.one_in(2)) extents[random_.between(0, std::ssize(extents) - 1)] = 1;
      loop_.inputs.push_back(random_.reals(type_, extents));
      loop_.layouts.push_back(is_padded_ ? random_.padded_layout(extents, order_) : Layout{compact_strides(extents)});
      loop_.text += "\n    " + std::string(name_of(type_)) + to_string(extents) + " by " +
                    to_string(loop_.layouts.back().strides);
    }
    std::vector<Part> results;
    for (Index n = 0; n < states_; ++n) results.push_back(n > 0 && random_.one_in(3) ? input(n - 1) : result(n));
    loop_.step = [results](const Exprs& x) {
      Exprs next;
      for (const Part& each : results) next.push_back(each(x));
      return next;
    };
  }

 private:
  Indices compact_strides(const Indices& extents) const {
    Indices strides = extents;
    for (Index n = std::ssize(extents) - 1, pitch = 1; n >= 0; pitch *= extents[order_[n--]])
      strides[order_[n]] = pitch;
    return strides;
  }

  static Part input(Index n) {
    return [n](const Exprs& x) { return x[n]; };
  }

  Part result(Index n) {
    const Index other = random_.between(0, states_ - 1);
    const Index axis = random_.between(0, std::ssize(extents_) - 1);
    const Part first = filtered(input(other));
    const Part second = random_.one_in(4) ? filtered(input(n)) : input(n);
    switch (random_.between(0, 4)) {
      case 0: return [=](const Exprs& x) { return second(x) - x.back() * first(x); };
      case 1: return [=](const Exprs& x) { return where(position(x[n], axis) % 5 == 2, second(x), first(x)); };
      case 2: return filtered([=](const Exprs& x) { return first(x) * x.back(); });
      default: return [=](const Exprs& x) { return second(x) + 0.25 * first(x); };
    }
  }

  detail::Wall side() {
    const auto boundary = static_cast<Boundary>(random_.between(0, static_cast<Index>(Boundary::odd_mirror)));
    if (!has_walls_ || random_.one_in(3)) return boundary;
    if (boundary != Boundary::nearest) return wall(boundary, random_.signed_unit());
    return extrapolates_ ? extrapolate(random_.between(1, 3)) : boundary;
  }

  Part filtered(const Part& operand) {
    Case c{.options = {.boundary = {}, .dilation = {}, .method = Method::direct}};
    c.form =
        random_.one_of({Form::dense, Form::star, Form::star, Form::sparse, has_walls_ ? Form::star : Form::separable});
    Indices taps;
    for (const Index a : random_.permutation(std::ssize(extents_))) {
      const bool is_batch = order_.size() == 4 && a == order_[1];
      if (is_batch || (!taps.empty() && random_.one_in(4))) continue;
      taps.push_back(random_.between(2, c.form == Form::star || taps.empty() ? 4 : 3));
      c.options.axes.push_back(a);
      c.options.anchor.push_back(random_.one_in(3) ? random_.between(0, taps[taps.size() - 1] - 1)
                                                   : taps[taps.size() - 1] / 2);
      c.options.dilation.push_back(taps[taps.size() - 1] < 4 && random_.one_in(10) ? 2 : 1);
      const detail::Wall low = side();
      c.options.boundary.push_back(wraps_[a] != 0 ? Sides(Boundary::wrap) : Sides(low, side()));
    }
    if (random_.one_in(3) && c.form != Form::separable) c.options.fill = 0.5;
    const Type type = is_complex(type_) ? Type::float32 : type_;
    for (const Index count : taps) c.weights.push_back(random_.reals(type, count));
    if (c.form == Form::dense || c.form == Form::sparse) c.weights = {random_.reals(type, taps)};
    if (c.form == Form::sparse) random_.sprinkle(c.weights[0], 0.4, 0);
    loop_.text += "\n    " + to_string(c);
    return [=](const Exprs& x) { return test::filtered(operand(x), c); };
  }

  Random random_;
  DrawnLoop& loop_;
  Type type_ = random_.one_of({Type::float32, Type::float32, Type::float64, Type::float64, Type::complex64});
  Index states_ = random_.one_of({1, 1, 1, 2, 2, 3});
  bool has_walls_ = random_.one_in(2);
  bool extrapolates_ = random_.one_in(3);
  bool is_padded_ = random_.one_in(4);
  Indices extents_;
  Indices order_;
  Indices wraps_;
};

struct Unfused final : detail::ComputeEngine {
  detail::Offer prepare(const detail::Problem& /*problem*/, const detail::Conditions& /*conditions*/) const override {
    return {};
  }
  detail::formula::Offer fuse(const detail::formula::Formula& formula,
                              const detail::Conditions& conditions) const override {
    return formula.passes.empty() ? detail::host::engine().fuse(formula, conditions) : detail::formula::Offer{};
  }
};

std::vector<Array> after(Target& target, const DrawnLoop& loop, const std::function<void(const Arguments&)>& run) {
  std::deque<Placed> arrays;
  Arguments inputs;
  for (std::size_t n = 0; n < loop.inputs.size(); ++n)
    inputs.emplace_back(arrays.emplace_back(target, loop.inputs[n], loop.layouts[n]).view());
  run(inputs);
  std::vector<Array> all;
  for (const Placed& array : arrays) all.push_back(array.read());
  return all;
}

}  // namespace

DrawnLoop::DrawnLoop(std::uint64_t seed, Index samples, Index most_steps) : steps(Dice(~seed).between(2, most_steps)) {
  Drawer(seed, samples, *this)();
}

Index iterate_with(const detail::ComputeEngine& engine, const DrawnLoop& loop, const Arguments& inputs) {
  using namespace detail::step;
  const detail::Executor executor{calling_thread()};
  const Loop planned(executor, record(executor, {-1, loop.step}, inputs, false), inputs, loop.steps, {}, false,
                     &engine);
  planned.prime(executor);
  planned.run(executor, inputs, loop.steps, planned.new_workspace(executor));
  return planned.depth();
}

std::string fault_in(Target& target, const DrawnLoop& loop, const std::function<void(const Arguments&)>& run) try {
  const auto expected = after(*all_targets().front().open(), loop,
                              [&](const Arguments& inputs) { iterate_with(Unfused(), loop, inputs); });
  const auto actual = after(target, loop, run);
  for (std::size_t n = 0; n < actual.size(); ++n) {
    const std::string fault = difference(actual[n], expected[n]);
    if (!fault.empty())
      return "array " + std::to_string(n) + " after " + std::to_string(loop.steps) + " steps: " + fault + loop.text;
  }
  return {};
} catch (const std::exception& error) {
  return error.what() + loop.text;
}

}  // namespace faltung::test
