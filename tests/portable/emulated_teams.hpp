// Runs the portable engine's team functors on the emulator, with the team sizes and the scratch limit of a GPU.
#pragma once

#include <gtest/gtest.h>

#include <faltung/detail/portable/kernels.hpp>

#include "gpu/arrays.hpp"
#include "gpu/emulation/emulator.hpp"

namespace faltung::testing {

namespace portable = detail::portable;

struct EmulatedTeams {
  struct Team {
    unsigned index;
    int rank;
    int size;
    unsigned char* scratch;

    FALTUNG_HOST_DEVICE void barrier() const {
#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
      emulation::sync_block();
#endif
    }
  };

  bool reversed = false;
  int threads = 256;
  int scratch = 40'000;
  int workers = 6'000;

  int scratch_bytes() const { return scratch; }
  int concurrency() const { return workers; }
  int largest_team() const { return threads; }

  template <class Kernel>
  void launch(const Kernel& kernel) const {
    const portable::TileMap& tiling = kernel.tiling;
    EXPECT_LE(tiling.team_size, Kernel::team_size);
    EXPECT_LE(tiling.scratch.bytes, scratch);
    const emulation::Launch launch{.blocks = static_cast<unsigned>(tiling.tile_count),
                                   .threads = tiling.team_size,
                                   .warp = 1,
                                   .shared_bytes = static_cast<std::size_t>(tiling.scratch.bytes),
                                   .reversed = reversed};
    emulation::run(launch, [&] {
      kernel(Team{emulation::block_index(), static_cast<int>(emulation::thread_index()), tiling.team_size,
                  emulation::shared_memory()});
    });
  }
};

/// Which functor ran.
struct Ran {
  portable::TileMap tiling = {};
  bool static_taps = false;
};

/// Runs `work` if a team functor takes it, and otherwise nothing.
template <class Known, class Teams, class Work>
Ran run_on(const Teams& teams, const detail::Problem& problem, const Work& work) {
  using Kernels = portable::TeamKernels<Work, Known, portable::usual_effort<typename Work::Arithmetic>>;
  Ran ran;
  Kernels::with_kernel(teams, portable::Tiler{problem}, work, [&](const auto& kernel, bool static_taps) {
    teams.launch(kernel);
    ran = {kernel.tiling, static_taps};
    return true;
  });
  return ran;
}

}  // namespace faltung::testing
