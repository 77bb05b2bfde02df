// The native engine of the build's GPU.
#pragma once

#include <memory>
#include <string>

#include <faltung/detail/model/packing.hpp>
#include <faltung/runtime/stream.hpp>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/fallbacks.hpp"

namespace faltung::detail::gpu {

/// A loaded kernel, with what has been worked out for Problems of one geometry.
class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  virtual void launch(const StreamRef& stream, const Problem& problem, const Operands& operands) const = 0;

  virtual std::string name() const = 0;

  /// The `kernel` and `tile` lines of a plan's description.
  virtual std::string describe() const = 0;

  /// Whether it reads `operands.weights`. Otherwise `operands.host_weights` travel as kernel parameters.
  virtual bool needs_weights_in_memory() const = 0;

  /// Whether it is the kernel of last resort, which pays for the whole outer product of a separable filter.
  virtual bool is_general() const { return false; }
};

/// A separable filter whose factors have more taps than this is so far bound by arithmetic that a pass for each, at
/// the rate of a dense kernel, beats a fused kernel.
inline constexpr Index most_fused_taps = 350;

/// What is known of a Problem's operands when its kernel is chosen.
struct Hints {
  const void* host_weights = nullptr;  ///< null if the weights are only on the device
  int misalignment = 0;                ///< the input's address modulo 32. Any other is served too, if more slowly
};

/// The best kernel for a Problem of the standard types. If a specialised one is wanted and not to be had, `fallbacks`
/// gets the reason.
std::shared_ptr<const Launcher> choose(const StreamRef& stream, const Problem& problem, const Hints& hints,
                                       Compilation compilation, Fallbacks* fallbacks = nullptr);

/// Packs weights that are on the device, in stream order.
void pack(const StreamRef& stream, const Packing& packing, void* packed);

}  // namespace faltung::detail::gpu
