// The portable engine. The functors come with each execution, whose space and types may be others than a plan's.
#include <algorithm>

#include <faltung/detail/portable/kernels.hpp>

#include "core/kokkos/portable/roles.hpp"
#include "core/plan/engines.hpp"
#include "kernels/model/interpreted.hpp"
#include "kernels/model/upsampling.hpp"

namespace faltung::detail {
namespace portable {
namespace {

/// Whether a separable or renormalized Problem has no fast functor.
bool prefers_passes(const Problem& problem, bool on_host) {
  constexpr Index most_taps = 90;  // of all factors; with more, a tile is mostly halo
  if (problem.form == Form::separable && problem.weight_count() > most_taps) return true;
  if (problem.renormalize && holds_complex(problem.sum_type)) return true;
  Capacity capacity{.term_bytes = size_of(problem.sum_type), .weight_bytes = size_of(problem.weight_type)};
  if (on_host) {
    capacity.scratch_bytes = host_scratch_bytes;
    return tile_for_host(problem, capacity).kernel == Kernel::general;
  }
  // Without a stream, each tap along z would repeat the passes along x and y.
  capacity.scratch_bytes = least_team_scratch;
  capacity.team_size = 256;
  const bool streams = !problem.renormalize && problem.input_type == problem.sum_type &&
                       problem.output_type == problem.sum_type && !holds_integers(problem.sum_type) &&
                       !holds_complex(problem.sum_type);
  constexpr StreamShape deepest{Form::separable, deep_stream, deep_stream, deep_stream, 128};
  if (streams && tile_for_stream(problem, capacity, deepest).kernel != Kernel::general) return false;
  capacity.team_size = tile_team_size;
  const TileMap tiling = tile_for_teams(problem, capacity);
  return tiling.kernel == Kernel::general ||
         (problem.form == Form::separable && tiling.kernel == Kernel::team_tiles && tiling.z.taps > 2);
}

const Functors* functors_for(const Problem& problem, const Site& site) {
  return problem.has_functors && site.fused != nullptr ? site.fused : site.standard;
}

class PortableKernel final : public PreparedKernel {
 public:
  PortableKernel(const Problem& problem, const Conditions& conditions) {
    const Functors* const functors = functors_for(problem, conditions.site);
    if (conditions.is_for_plan() && functors != nullptr) description_ = functors->describe({problem, {}, &answers_});
  }

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    functors_for(problem, context.site)->launch({problem, answers_}, operands);
  }

  std::string name() const override { return ""; }
  std::string describe() const override { return description_; }

 private:
  std::vector<Tiler::Answer> answers_;
  std::string description_;
};

struct PortableWeighing final : WeighingKernel {
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    static_cast<const Space*>(context.site.standard)->weigh(problem, operands);
  }
  std::string name() const override { return ""; }
};

struct PortableChore final : ChoreKernel {
  using ChoreKernel::ChoreKernel;
  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    static_cast<const Space*>(context.site.standard)->do_chore(problem, operands);
  }
  std::string name() const override { return ""; }
};

class PortableEngine final : public ComputeEngine {
 public:
  Offer prepare(const Problem& problem, const Conditions& conditions) const override {
    if (problem.weighing != Weighing::none) return {std::make_shared<PortableWeighing>()};
    if (problem.chore != Chore::none) return {std::make_shared<PortableChore>(problem)};
    const bool on_host = conditions.site.stream != nullptr && conditions.site.stream->device().is_host();
    if (conditions.may_decline && prefers_passes(problem, on_host))
      return Offer::declined("no fast functor takes the filter");
    return {std::make_shared<PortableKernel>(problem, conditions)};
  }

  bool fuses(const Problem& problem, bool on_host) const override { return !prefers_passes(problem, on_host); }

  Offer prepare_compound(const Problem& problem, std::span<const Walls> walls,
                         const Conditions& /*conditions*/) const override {
    if (!walls.empty() || upsampling_shape(problem).threads == 0) return {};
    return {std::make_shared<PortableChore>(problem)};
  }

  formula::Offer fuse(const formula::Formula& formula, const Conditions& /*conditions*/) const override {
    return interpreted(formula, [](formula::Script& script, const Site& site) {
      static_cast<const Space*>(site.standard)->interpret(script);
    });
  }
};

}  // namespace

TileMap Tiler::operator()(const Question& question) const {
  const auto found =
      std::find_if(known.begin(), known.end(), [&](const Answer& each) { return each.question == question; });
  if (found != known.end()) return found->tiling;
  const auto& [kernel, capacity, shape] = question;
  const TileMap tiling = kernel == Kernel::host_tiles   ? tile_for_host(problem, capacity)
                         : kernel == Kernel::team_tiles ? tile_for_teams(problem, capacity)
                                                        : tile_for_stream(problem, capacity, shape);
  if (learnt != nullptr) learnt->push_back({question, tiling});
  return tiling;
}

}  // namespace portable

const ComputeEngine* portable_engine() {
  static constexpr portable::PortableEngine engine;
  return &engine;
}

}  // namespace faltung::detail
