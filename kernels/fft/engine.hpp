// Convolution by FFT, on the host and on the build's GPU.
#pragma once

#include <memory>
#include <string>

#include <faltung/detail/model/threads.hpp>

#include "kernels/gpu/engine.hpp"

namespace faltung::detail::fft {

/// What a Convolver runs with.
struct Context {
  const StreamRef& stream;  ///< on the host the work is done at once, by `threads`
  host::Threads threads;
  void* spectra = nullptr;  ///< aligned for any type
  void* workspace = nullptr;
  Index first_filter = 0;  ///< of the bank, where the Problem is a block of the whole
  void* gate = nullptr;    ///< `gate_bytes` of workspace, if gated direct launches follow
};

inline constexpr Index gate_bytes = 8;

/// The tile and the kernels for one Problem. They also serve any block of its outputs.
class Convolver {
 public:
  Convolver() = default;
  Convolver(const Convolver&) = delete;
  Convolver& operator=(const Convolver&) = delete;
  virtual ~Convolver() = default;

  virtual Index spectra_bytes() const = 0;
  virtual Index workspace_bytes() const = 0;

  /// Fills the spectra from the packed weights of the whole Problem.
  virtual void transform_filters(const Problem& problem, const void* weights, const Context& context) const = 0;

  /// Reads only the samples that the outputs span.
  virtual void run(const Problem& problem, const Operands& operands, const Context& context) const = 0;

  /// Whether `run` can find that direct sums would be faster for the samples. It then leaves the outputs undefined, and
  /// opens the gate of the Context.
  virtual bool may_give_way(const Problem& /*problem*/) const { return false; }

  /// The `kernel` and `tile` lines of a plan's description.
  virtual std::string describe() const = 0;
};

/// The bytes of workspace that a Convolver should keep to if any tile does, and those that it must keep to.
struct Budget {
  Index wanted = 0;
  Index limit = 0;
  int threads = 1;  ///< of the host, each of which may need workspace of its own
};

/// Whether FFT beats direct sums on a large input. It does not look at the Problem's extents.
bool is_faster(Device device, const Problem& problem);

/// For a dense or separable Problem with floating sums. Throws `unsupported` if the device lacks the means, and
/// `out_of_memory` if no tile fits.
std::shared_ptr<const Convolver> choose(const StreamRef& stream, const Problem& problem, const Budget& budget,
                                        gpu::Compilation compilation, gpu::Fallbacks& fallbacks);

}  // namespace faltung::detail::fft
