// The engine for functors on a host space. It leaves to the portable one what does not suit the native kernels.
#include <mutex>
#include <optional>

#include "core/plan/engines.hpp"
#include "kernels/host/blockwise.hpp"

namespace faltung::detail {
namespace {

using host::Blockwise;

const Fusion& fusion_of(const Site& site) { return static_cast<const Fusion&>(*site.fused); }

/// A plan may be run with another kind of functor than it was made with, so each kind is prepared when it first comes.
class BetweenFunctors final : public PreparedKernel {
 public:
  BetweenFunctors(const Problem& problem, const Conditions& conditions) : compilation_(conditions.compilation) {
    if (conditions.is_for_plan() && conditions.site.fused != nullptr)
      description_ = prepared(problem, conditions.host_weights, conditions.site).describe();
  }

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    if (context.site.fused == nullptr)
      return on_arrays(problem, operands, context.site).run(problem, operands, context.site.threads);
    const Blockwise& blocks = prepared(problem, operands.weights, context.site);
    const auto use = [&](const host::CuboidAccess& access) { blocks.run(operands, access, context.site.threads); };
    fusion_of(context.site).lend(problem, operands, std::cref(use));
  }

  std::string name() const override { return "between_functors"; }
  std::string describe() const override { return description_; }

 private:
  const Blockwise& prepared(const Problem& problem, const void* weights, const Site& site) const {
    const Fusion& fusion = fusion_of(site);
    const Blockwise::Copied copied{
        fusion.has_source || problem.input_type == ElementType::other,
        fusion.has_sink || problem.staged_output || problem.output_type == ElementType::other};
    const std::scoped_lock lock(mutex_);
    return kinds_.try_emplace(copied, problem, copied, weights, site.threads.count, compilation_).first->second;
  }

  const host::Sums& on_arrays(const Problem& problem, const Operands& operands, const Site& site) const {
    const std::scoped_lock lock(mutex_);
    if (on_arrays_) return *on_arrays_;
    return on_arrays_.emplace(problem, problem, operands.weights, host::instruction_set(), site.threads.count,
                              host::Kernels::fastest, compilation_);
  }

  Compilation compilation_;
  std::string description_;
  mutable std::mutex mutex_;
  mutable std::map<Blockwise::Copied, Blockwise> kinds_;
  mutable std::optional<host::Sums> on_arrays_;
};

/// Takes sums from workspace to the output. An array gets them from the native kernels, with the same rounding of
/// `alpha` and `beta` as without workspace.
class Unstaging final : public PreparedKernel {
 public:
  explicit Unstaging(std::shared_ptr<const PreparedKernel> portable) : portable_(std::move(portable)) {}

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    const bool has_sink = context.site.fused != nullptr && fusion_of(context.site).has_sink;
    has_sink ? portable_->run(problem, operands, context) : host::run(problem, operands, context.site.threads);
  }

  std::string name() const override { return portable_->name(); }
  std::string describe() const override { return portable_->describe(); }

 private:
  std::shared_ptr<const PreparedKernel> portable_;
};

class FunctorEngine final : public ComputeEngine {
 public:
  Offer prepare(const Problem& problem, const Conditions& conditions) const override {
    if (Blockwise::suits(problem)) return {std::make_shared<BetweenFunctors>(problem, conditions)};
    Offer offer = portable_engine()->prepare(problem, conditions);
    const bool is_standard = problem.sum_type != ElementType::other && problem.output_type != ElementType::other;
    if (offer.kernel && problem.staged_input && is_standard && !holds_integers(problem.sum_type))
      offer.kernel = std::make_shared<Unstaging>(offer.kernel);
    return offer;
  }

  bool fuses(const Problem& problem, bool on_host) const override {
    return Blockwise::suits(problem) || portable_engine()->fuses(problem, on_host);
  }
};

}  // namespace

const ComputeEngine* host_functor_engine() {
  static constexpr FunctorEngine engine;
  return &engine;
}

}  // namespace faltung::detail
