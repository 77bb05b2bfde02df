// The choice of engine, and of the kernels that do a call.
#pragma once

#include <optional>
#include <string>

#include "core/call/canonical.hpp"
#include "core/call/weights.hpp"
#include "core/plan/lower/staging.hpp"
#include "kernels/gpu/fallbacks.hpp"

namespace faltung::detail {

/// What a Schedule is made for, besides the Canonical form.
struct Request {
  const Executor& executor;
  const Arrays& arrays;
  const Options& options;
  bool fused;  ///< it will run with a Fusion
  bool for_plan;

  Index workspace_limit() const;
};

namespace fft {
class Convolver;
}

/// What the Steps that are done by FFT with one filter or bank share.
struct Fourier {
  std::shared_ptr<const fft::Convolver> convolver;
  Step whole;  ///< with every filter of a bank
  Block spectra;
  Index filter_bytes = 1;      ///< of the packed weights of one filter of a bank
  Index workspace_offset = 0;  ///< of the convolver's own
};

/// The Steps of a call, with their kernels chosen and loaded. It has none if the call has no outputs.
struct Schedule : Stages {
  Engine engine = Engine::native;
  const char* why = "";
  const char* workspace_use = "";
  std::vector<std::shared_ptr<const Fourier>> fouriers;  ///< those of the Steps, each once
  gpu::Fallbacks fallbacks;

  /// The overlap that it serves: none, any, or that of arrays this many bytes apart.
  bool serves_overlap = false;
  std::optional<Index> overlap_distance;

  bool needs_weights_in_memory() const;

  /// What the address of the workspace must be a multiple of, for sums of `type`.
  int alignment(ElementType type) const;
};

/// Throws if the engine that was asked for cannot serve, or if nothing fits in the workspace limit.
Schedule make_schedule(const Request& request, const Canonical& canonical, const Weights& weights);

/// The lines of Plan::describe.
std::string describe(const Schedule& schedule, const Executor& executor, const Fusion* fusion);

}  // namespace faltung::detail
