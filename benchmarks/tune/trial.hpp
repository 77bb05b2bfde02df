// Times the kernel of a Choice on a large array of one Kind.
#pragma once

#include <memory>

#include <faltung/core/weights.hpp>
#include <faltung/kernels/gpu/engine.hpp>
#include <faltung/kernels/gpu/tuning.hpp>

namespace faltung::tune {

using detail::gpu::Choice;
using detail::gpu::Kind;

/// The stream and the two arrays that all trials share.
struct Bench {
  explicit Bench(Device device);

  Stream stream;
  Buffer<std::byte> input;
  Buffer<std::byte> output;
};

struct Times {
  double aligned = 0;
  double misaligned = 0;  ///< on the same arrays, one element on

  /// Arrays with ghost cells are rarely aligned, so those count too.
  double score() const { return 0.7 * aligned + 0.3 * misaligned; }
};

class Trial {
 public:
  using Kernel = std::shared_ptr<const detail::gpu::Launcher>;

  Trial(const Bench& bench, const Kind& kind);

  /// Null if the Choice does not fit the device. It may be called on many threads at once.
  Kernel compile(const Choice& choice) const;

  /// Throws if the kernel's outputs differ from those of the first kernel that was timed.
  Times time(const Kernel& kernel);

  /// The bytes that it moves, and its multiply-adds.
  double bytes() const;
  double operations() const;

 private:
  double seconds(const Kernel& kernel, Index offset) const;

  const Bench& bench_;
  detail::Problem problem_;
  detail::Weights weights_;
  std::vector<std::byte> expected_;
};

}  // namespace faltung::tune
