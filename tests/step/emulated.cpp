#include "step/emulated.hpp"

#include <faltung/runtime.hpp>

#include "core/step/schedule.hpp"
#include "gpu/emulation/emulator.hpp"
#include "step/drawn_loop.hpp"
#include "support/dice.hpp"

namespace faltung::test {
namespace {

namespace formula = detail::formula;
namespace gpu = detail::gpu;

struct EmulatedKernel final : formula::Kernel {
  void run(const formula::Values& values, const detail::Site& /*site*/) const override {
    gpu::FormulaParameter parameter{};
    const bool packs = fill_in(code, values, parameter);
    if (thread != nullptr) emulation::run(launch, [&] { thread(&parameter, packs && !is_unpacked); });
  }

  std::string describe() const override { return "emulated"; }
  Index parts() const override { return launch.blocks; }

  gpu::FormulaCode code;
  emulation::Launch launch;
  Thread thread = nullptr;
  bool is_unpacked = false;
};

class EmulatedEngine final : public detail::ComputeEngine {
 public:
  EmulatedEngine(int seed, const Compiler& compile) : dice_(seed), compile_(compile) {}

  detail::Offer prepare(const detail::Problem& /*problem*/, const detail::Conditions& /*conditions*/) const override {
    return detail::Offer::declined("lone filters run on the host");
  }

  formula::Offer fuse(const formula::Formula& formula, const detail::Conditions& /*conditions*/) const override {
    std::vector<gpu::RatedBlocking> blockings = gpu::blockings_for(formula, 132, 200 << 10);
    // Large tiles are slow to emulate, and would have no neighbours.
    const bool exchanges = std::ranges::any_of(blockings, &gpu::FormulaBlocking::exchanges) && !dice_.one_in(4);
    std::erase_if(blockings, [&](const gpu::FormulaBlocking& each) {
      return each.exchanges ? each.threads() > 256 || each.rows * each.columns > 4 : exchanges;
    });
    if (blockings.empty()) return {nullptr, "there is no blocking"};
    const gpu::FormulaBlocking& blocking = blockings[dice_.between(0, std::ssize(blockings) - 1)];
    auto code = write_code(formula, blocking);
    if (!code || code->text.size() > longest_text) return {nullptr, "the code is too long"};
    auto kernel = std::make_shared<EmulatedKernel>();
    kernel->launch = {.blocks = static_cast<unsigned>(cut_into_chunks(*code, formula, blocking, dice_.between(1, 40))),
                      .threads = blocking.threads(),
                      .shared_bytes = code->shared_bytes,
                      .reversed = dice_.one_in(2)};
    kernel->is_unpacked = dice_.one_in(4);
    kernel->thread = compile_(*code, blocking);
    kernel->code = std::move(*code);
    return {kernel};
  }

  double picoseconds(const formula::Formula& /*formula*/, const detail::Conditions& /*conditions*/) const override {
    return 1;
  }

 private:
  /// It bounds the time that the build takes.
  static constexpr std::size_t longest_text = 100'000;

  mutable Dice dice_;
  const Compiler& compile_;
};

}  // namespace

std::string fault_in_emulated(int n, const Compiler& compile) {
  const auto target = all_targets().front().open();
  if (n % 5 == 4) {
    const DrawnLoop loop(n, 12'000, 4);
    return fault_in(*target, loop,
                    [&](const Arguments& inputs) { iterate_with(EmulatedEngine(n, compile), loop, inputs); });
  }
  const DrawnStep step(n, {.samples = n % 3 == 0 ? 40'000 : 2000,
                           .operations = 8,
                           .types = 0.2,
                           .awkward = 0.2,
                           .rounds = target->kind().has_reproducible_bits()});
  return fault_in(*target, step, [&](const Arguments& inputs, const Arguments& outputs) {
    using namespace detail::step;
    const detail::Executor executor{calling_thread()};
    const detail::step::Arguments arguments{inputs, outputs};
    const EmulatedEngine engine(n, compile);
    const auto schedule =
        std::make_shared<Schedule>(executor, record(executor, {-1, std::cref(step)}, arguments.inputs, false),
                                   arguments, Options{}, false, &engine);
    schedule->run(executor, arguments, schedule->prime(executor));
  });
}

}  // namespace faltung::test
