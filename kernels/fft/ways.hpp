// The three ways to transform. Each tells what it would cost, in picoseconds on the hardware that it was measured on.
#pragma once

#include <faltung/runtime/buffer.hpp>

#include "kernels/fft/tiles/tiling.hpp"
#include "kernels/model/engine.hpp"

namespace faltung::detail::fft {

/// The bytes of workspace that a kernel should keep to if any tile does, and those that it must keep to.
struct Budget {
  Index wanted = 0;
  Index limit = 0;
  int threads = 1;  ///< of the host, each of which may need workspace of its own
};

/// What the kernels of all three have: the spectra of their filters.
class SpectralKernel : public PreparedKernel {
 public:
  /// Gives a kernel that has been chosen its memory.
  static Offer offer(const StreamRef& stream, std::shared_ptr<SpectralKernel> kernel);

  std::string name() const final { return "fft"; }
  Storage* primed_memory() const final { return storage_of(spectra_).get(); }

 protected:
  virtual Index spectra_bytes() const = 0;
  std::byte* spectra() const { return spectra_.data(); }

 private:
  Buffer<std::byte> spectra_;
};

/// That of the direct kernels.
Cost direct_cost(Device device, const Problem& problem);

/// The picoseconds of one tap of one output there.
inline double tap_cost(Device device, const Problem& problem) {
  return direct_cost(device, problem).each / static_cast<double>(problem.weight_count());
}

// In one block of a GPU. The cost is unbounded if the filter fits in none, and then there is no kernel to ask for.
double block_cost(Device device, const Problem& problem, Compilation compilation);
Offer in_blocks(const StreamRef& stream, const Problem& problem, Compilation compilation);

// In batches, by the GPU vendor's library.
double batch_cost(const Problem& problem, const Budget& budget);
Offer in_batches(const StreamRef& stream, const Problem& problem, const Budget& budget);

// On the host, a tile for each thread.
double host_cost(const Problem& problem, const Budget& budget);
Offer on_host(const StreamRef& stream, const Problem& problem, const Budget& budget);

/// A tile that only just holds the filter gives next to no outputs. So where the wanted bytes allow no better, as with
/// a filter about as large as the input, the limit alone counts.
Budget within_reason(const Problem& problem, const Budget& budget, double (*cost)(const Problem&, const Budget&));

/// The answer if the smallest tile takes `bytes` of workspace.
Offer no_room(Index bytes, Index limit);

}  // namespace faltung::detail::fft
