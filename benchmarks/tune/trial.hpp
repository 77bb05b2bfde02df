// Times the kernel of a Choice on a large array of one Kind.
#pragma once

#include <memory>

#include "bench.hpp"

namespace faltung::tune {

using detail::gpu::Kind;

struct Times {
  double aligned = 0;
  double misaligned = 0;  ///< on the same arrays, one element on

  /// Arrays with ghost cells are rarely aligned, so those count too.
  double score() const { return 0.75 * aligned + 0.25 * misaligned; }
};

class Trial {
 public:
  using Kernel = std::shared_ptr<const detail::PreparedKernel>;

  Trial(const Bench& bench, const Kind& kind);

  /// These give nothing if the Choice does not fit the device.
  std::optional<Source> source(const Choice& choice) const;
  Kernel compile(const Choice& choice) const;

  /// Throws if the kernel's outputs differ from those of the first kernel that was timed.
  Times time(const Kernel& kernel);

  /// The bytes that it moves, and its multiply-adds.
  double bytes() const;
  double operations() const;

 private:
  std::optional<detail::gpu::Design> design(const Choice& choice) const;
  double seconds(const Kernel& kernel, Index offset) const;

  const Bench& bench_;
  detail::Problem problem_;
  detail::Weights weights_;
  std::vector<std::byte> expected_;
};

}  // namespace faltung::tune
