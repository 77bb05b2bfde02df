// A benchmark's case as the GPU's engine sees it.
#pragma once

#include "bench.hpp"
#include "common/case.hpp"

namespace faltung::tune {

struct Subject {
  /// This needs no GPU.
  explicit Subject(const bench::Case& c);

  double seconds(const Bench& bench, const detail::gpu::Design& design) const;

  std::string name;
  Index input_offset;  ///< in bytes
  Index output_offset;
  detail::Problem problem;
  detail::gpu::Hints hints;
  std::vector<std::byte> weights;  ///< packed
};

}  // namespace faltung::tune
