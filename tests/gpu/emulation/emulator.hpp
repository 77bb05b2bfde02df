// Runs the source of a GPU kernel on the CPU, a block at a time, with a fibre for each thread.
#pragma once

#include <cstddef>
#include <functional>

namespace faltung::emulation {

struct Launch {
  unsigned blocks = 1;
  int threads = 1;
  int warp = 32;
  std::size_t shared_bytes = 0;
  /// The two extremes of what hardware may do, so that a missing barrier or wait gives wrong results in one of them:
  /// threads run first to last and a copy lands at the last moment, or they run last to first and it lands at once.
  bool reversed = false;
  /// Whether a copy may read these bytes.
  std::function<bool(const void*, std::size_t)> readable = {};
};

/// Shared memory is exactly as large as asked for, and starts as NaNs. Throws std::logic_error if the threads do not
/// all reach a barrier, or if a copy is misaligned or not readable.
void run(const Launch& launch, const std::function<void()>& kernel);

// What the running thread can ask for.
unsigned thread_index();
unsigned block_index();
unsigned block_count();
void sync_block();
bool any_in_block(bool condition);
void sync_warp();
unsigned word_of_lane(unsigned word, int further);
unsigned char* shared_memory();
void start_copy(void* to, const void* from, std::size_t bytes);
void commit_copies();
void finish_copies(std::size_t pending);

}  // namespace faltung::emulation
