// What the hardware can do at best, measured with the same clock as the library.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <faltung/runtime.hpp>

#include "common/timing.hpp"

namespace bench {

/// Times work on a stream by events. On the host's calling-thread stream the wall clock does the same.
Stopwatch stopwatch_of(faltung::StreamRef stream);

class Ceilings {
 public:
  /// For the stream's device; the host uses `threads` threads.
  static std::unique_ptr<Ceilings> of(faltung::StreamRef stream, int threads);
  virtual ~Ceilings() = default;

  /// The device, in words.
  virtual std::string hardware() const = 0;

  /// The faster of the system's copy and a copy kernel. Both addresses are aligned to 64 bytes.
  virtual double copy_ms(void* to, const void* from, std::size_t bytes) = 0;

  /// The sustained multiply-adds of floats or doubles in a millisecond.
  virtual double fmas_per_ms(bool in_double) = 0;

  /// The launch of a kernel that does nothing; 0 on the host.
  virtual double launch_ms() = 0;
};

std::unique_ptr<Ceilings> host_ceilings(int threads);

}  // namespace bench
