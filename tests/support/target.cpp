#include "support/target.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <faltung/faltung.hpp>

#include "support/with_filter.hpp"

namespace faltung::test {
namespace {

struct HeldPlan final : AnyPlan {
  std::size_t workspace_bytes() const override { return plan.workspace_bytes(); }
  std::string describe() const override { return plan.describe(); }
  Plan<> plan;
};

/// `Exec` is StreamRef or an execution space.
template <class Exec>
class TargetOn final : public Target {
 public:
  explicit TargetOn(const TargetKind& kind) : Target(kind) {}

  static std::unique_ptr<Target> make(const TargetKind& kind) {
    if (!is_stream) start_kokkos();
    return std::make_unique<TargetOn>(kind);
  }

  void call(Op op, const View& input, const Filter& filter, const View& output, const Options& options) override {
    with_filter(filter, [&](const auto& weights) {
      if (op == Op::correlate) return correlate(exec(), input, weights, output, own(options));
      convolve(exec(), input, weights, output, own(options));
    });
  }

  std::unique_ptr<AnyPlan> plan(Op op, const View& input, const Filter& filter, const View& output,
                                const Options& options) override {
    auto held = std::make_unique<HeldPlan>();
    held->plan = with_filter(filter, [&](const auto& weights) -> Plan<> {
      if (op == Op::correlate) return plan_correlate(exec(), input, weights, output, own(options));
      return plan_convolve(exec(), input, weights, output, own(options));
    });
    return held;
  }

  void run(const AnyPlan& plan, const View& input, const View& output) override {
    static_cast<const HeldPlan&>(plan).plan(exec(), input, output);
  }

  void run(const AnyPlan& plan, const View& input, const View& output, const View& workspace) override {
    static_cast<const HeldPlan&>(plan).plan(exec(), input, output, workspace);
  }

  void set_weights(AnyPlan& plan, const Filter& filter) override {
    with_filter(filter, [&](const auto& weights) { static_cast<HeldPlan&>(plan).plan.set_weights(exec(), weights); });
  }

  void weight_gradient(const View& input, const View& cotangent, const View& gradient,
                       const Options& options) override {
    faltung::weight_gradient(exec(), input, cotangent, gradient, own(options));
  }

  void evaluate(const Step& step, const List& inputs, const List& outputs, const Options& options) override {
    faltung::evaluate(exec(), step, inputs, outputs, own_engine(options));
  }

  StepPlan plan_evaluate(const Step& step, const List& inputs, const List& outputs, const Options& options) override {
    return faltung::plan_evaluate(exec(), step, inputs, outputs, own_engine(options));
  }

  void run(const StepPlan& plan, const List& inputs, const List& outputs) override { plan(exec(), inputs, outputs); }

  void iterate(const Step& step, const List& inputs, Index steps, const Options& options) override {
    faltung::iterate(exec(), step, inputs, steps, own_engine(options));
  }

  LoopPlan plan_iterate(const Step& step, const List& inputs, std::optional<Index> steps,
                        const Options& options) override {
    return steps ? faltung::plan_iterate(exec(), step, inputs, *steps, own_engine(options))
                 : faltung::plan_iterate(exec(), step, inputs, own_engine(options));
  }

  void run(const LoopPlan& plan, const List& inputs, std::optional<Index> steps) override {
    plan(exec(), inputs, steps);
  }

  void wait() override {
    if constexpr (!is_stream) Exec().fence();
    stream().synchronize();
  }

 private:
  static constexpr bool is_stream = std::is_same_v<Exec, StreamRef>;

  /// An execution space does not wait for the copies on stream() by itself.
  Exec exec() const {
    if constexpr (is_stream) {
      return stream();
    } else {
      stream().synchronize();
      return Exec();
    }
  }

  Options own_engine(Options options) const {
    if (options.engine == Engine::automatic) options.engine = kind().engine;
    if (options.specialize == Specialize::automatic) options.specialize = kind().specialize;
    return options;
  }

  Options own(Options options) const {
    if (options.method == Method::automatic && !chooses_methods) options.method = Method::direct;
    return own_engine(options);
  }
};

#ifdef FALTUNG_WITHOUT_KOKKOS

constexpr bool kokkos_has_gpu = false;
void add_host_spaces(std::vector<TargetKind>& /*targets*/) {}
void add_device_space(std::vector<TargetKind>& /*targets*/) {}

#else

using HostSpace = Kokkos::DefaultHostExecutionSpace;
constexpr bool kokkos_has_gpu = !std::is_same_v<Kokkos::DefaultExecutionSpace, HostSpace>;

template <class Exec>
void add_space(std::vector<TargetKind>& targets) {
  std::string name = Exec::name();
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::tolower(c); });
  const bool on_gpu = !Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible;
  targets.push_back({name + "_native", on_gpu, false, Engine::native, Specialize::never, TargetOn<Exec>::make});
  targets.push_back({name + "_portable", on_gpu, false, Engine::portable, Specialize::never, TargetOn<Exec>::make});
}

void add_host_spaces(std::vector<TargetKind>& targets) {
  add_space<HostSpace>(targets);
#ifdef KOKKOS_ENABLE_SERIAL
  if (!std::is_same_v<HostSpace, Kokkos::Serial>) add_space<Kokkos::Serial>(targets);
#endif
}

void add_device_space(std::vector<TargetKind>& targets) {
  if (kokkos_has_gpu) add_space<Kokkos::DefaultExecutionSpace>(targets);
}

#endif

std::vector<TargetKind> list_targets() {
  const auto on_stream = TargetOn<StreamRef>::make;
  std::vector<TargetKind> targets{{"host_stream", false, true, Engine::native, Specialize::never, on_stream}};
  add_host_spaces(targets);
  targets.push_back({"gpu_prebuilt", true, true, Engine::native, Specialize::never, on_stream});
  targets.push_back({"gpu_specialized", true, true, Engine::native, Specialize::always, on_stream});
  add_device_space(targets);
  return targets;
}

}  // namespace

View view_of(void* data, Type type, const Indices& extents, const Indices& strides) {
  View view;
  view.data = data;
  view.type = type;
  view.element_bytes = static_cast<int>(bytes_of(type));
  view.writable = true;
  view.shape(extents, &strides);
  view.locate();
  return view;
}

Indices library_extents(const View& input, const Filter& filter, const Options& options) {
  return with_filter(filter, [&](const auto& weights) { return faltung::output_extents(input, weights, options); });
}

bool TargetKind::has_reproducible_bits() const {
#if defined(__x86_64__)
  if (!on_gpu && !__builtin_cpu_supports("fma")) return false;
#endif
  return on_gpu || engine == Engine::native;
}

std::string TargetKind::absence() const {
  // A Kokkos with a GPU cannot be initialised without one, not even for its host spaces.
  return on_gpu || (!is_stream && kokkos_has_gpu) ? Device::no_gpu_reason() : std::string();
}

const std::vector<TargetKind>& all_targets() {
  static const std::vector<TargetKind> targets = list_targets();
  return targets;
}

void start_kokkos() {
#ifndef FALTUNG_WITHOUT_KOKKOS
  if (Kokkos::is_initialized()) return;
  setenv("OMP_PROC_BIND", "false", 0);  // Kokkos warns if it is not set
  Kokkos::initialize();
#endif
}

void stop_kokkos() {
#ifndef FALTUNG_WITHOUT_KOKKOS
  if (Kokkos::is_initialized()) Kokkos::finalize();
#endif
}

Target::Target(const TargetKind& kind) : kind_(kind), stream_(kind.on_gpu ? Device::gpu() : Device::host()) {}

}  // namespace faltung::test
