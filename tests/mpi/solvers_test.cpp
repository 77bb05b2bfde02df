// Walls, banks, upsampling and adjoints have the bits of one rank, however the arrays are cut.
#include "mpi/scattered.hpp"
#include "solvers/matrix.hpp"
#include "support/reference.hpp"

namespace faltung::test {
namespace {

/// Sums that round show the order of their terms.
Array rounding(Random& random, Type type, const Indices& extents) {
  return is_integral(type) || is_complex(type) ? random.integers(type, extents, -3, 3) : random.reals(type, extents);
}

class Solvers : public OnRanks {
 protected:
  int count(int on_host) const { return GetParam() ? on_host / 8 : on_host; }

  static Case draw(Random& shared) {
    Case c = draw_for_solvers(shared.bits(), true, 10);
    c.options.method = Method::direct;
    c.options.specialize = Specialize::never;
    c.input = rounding(shared, c.input.type(), c.input.extents());
    return c;
  }
};

TEST_P(Solvers, OfPlainCalls) {
  int with_halos = 0;
  for (int seed = 0; seed < count(240); ++seed) {
    Random shared(seed * 100 + world_size());
    Random own(seed * 100 + 50 + world_rank());
    Case whole = draw(shared);
    Indices outputs = Matrix(whole, whole.input.extents()).outputs();
    whole.options.adjoint = seed % 2 == 1;
    if (whole.options.adjoint)
      outputs = std::exchange(whole.input, rounding(shared, whole.input.type(), outputs)).extents();
    const Indices order = shared.permutation(std::ssize(outputs));
    whole.input_layout = ordered_layout(shared, whole.input.extents(), order);
    whole.output_layout = {};
    whole.before = rounding(shared, *whole.output_type, outputs);
    Staged reference(*target, whole, outputs);
    reference.call();

    const Ranks ranks(random_shape(shared, static_cast<int>(outputs.size())));
    const Cuts cuts(ranks, shared.bits(), shared.chance(0.5));
    Case c = whole;
    c.input = crop(whole.input, cuts.box_of(whole.input.extents(), false));
    c.input_layout = ordered_layout(own, c.input.extents(), order);
    c.before = {};
    // The output may be cut in any way, and `output_extents` tells one.
    auto box = cuts.box_of(outputs, false);
    const Indices told = block_extents(ranks.grid, Staged(*target, c, zeros_like(outputs)));
    if (!c.options.adjoint && shared.chance(0.7)) box = ranks.box_of(told);
    c.before = crop(*whole.before, box);
    c.output_layout = ordered_layout(own, c.before->extents(), order);

    const Staged staged(*target, c, c.before->extents());
    target->wait();
    const DistributedPlan plan = plan_on(ranks.grid, stream(seed), staged, staged.output.view());
    plan.run(stream(seed), staged.input.view(), staged.output.view());
    EXPECT_EQ(difference(staged.output.read(), crop(reference.output.read(), box)), "")
        << "seed " << seed << ": " << describe(whole) << "\n"
        << plan.description;
    with_halos += exchanges(plan.description) ? 1 : 0;
  }
  EXPECT_GE(with_halos, world_size() > 1 ? count(240) / 3 : 0) << "too few cases have halos to prove much";
}

TEST_P(Solvers, OfAFilterAndItsAdjointInAStep) {
  int with_halos = 0;
  for (int seed = 0; seed < count(200); ++seed) {
    Random shared(seed * 100 + world_size());
    Case forward = draw(shared);
    forward.options.window = {};
    forward.options.beta = 0;
    const Indices extents = forward.input.extents();
    if (std::ranges::count(extents, 1) > 0) continue;
    Case backward = forward;
    backward.options.adjoint = true;
    std::vector<Array> outputs;
    const auto step = [&](const Exprs& x) {
      const Expr y = filtered(x[0] + cast<float>(position(x[0], 0) % 5), forward);
      const Expr z = filtered(y - cast<float>(position(y, -1)), backward);
      const Exprs results{y, seed % 2 == 0 ? z : filtered(z, forward)};
      const Type type = is_complex(*forward.output_type) ? Type::complex128 : Type::float64;
      outputs = {Array(type, results[0].extents(), 7), Array(type, results[1].extents(), 7)};
      return results;
    };

    const Ranks ranks(random_shape(shared, static_cast<int>(extents.size())));
    const Cuts cuts(ranks, shared.bits(), shared.chance(0.5));
    Scattered arrays(*target, cuts, extents.size());
    arrays.add(forward.input, shared.permutation(std::ssize(extents)));
    const std::string refusal = message_of([&] { target->evaluate(step, arrays.whole({0}), {nullptr, nullptr}); });
    if (refusal != "no error" || outputs[0].size() == 0 || std::ranges::count(outputs[0].extents(), 1) > 0) continue;
    for (const Array& output : std::vector(outputs)) arrays.add(output);
    target->evaluate(step, arrays.whole({0}), arrays.whole({1, 2}));
    const auto plan = step_on(ranks.grid, stream(seed), step, arrays.blocks({0}), arrays.blocks({1, 2}),
                              {.specialize = Specialize::never});
    plan.run(stream(seed), arrays.blocks({0}), arrays.blocks({1, 2}));
    EXPECT_EQ(arrays.fault(), "") << "seed " << seed << ": " << describe(forward) << "\n" << plan.description;
    with_halos += exchanges(plan.description) ? 1 : 0;
  }
  EXPECT_GE(with_halos, world_size() > 1 ? count(200) / 5 : 0) << "too few cases have halos to prove much";
}

FALTUNG_TEST_ON_RANKS(Solvers);

}  // namespace
}  // namespace faltung::test
