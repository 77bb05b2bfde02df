#pragma once

#include <faltung/faltung.hpp>

namespace bench {

/// The stream on which an instance of a Kokkos execution space runs its work, for the events that time it.
template <class Exec>
faltung::StreamRef stream_of(const Exec& exec) {
  if constexpr (requires { exec.cuda_stream(); }) {
    return {faltung::Device::gpu(exec.cuda_device()), exec.cuda_stream()};
  } else if constexpr (requires { exec.hip_stream(); }) {
    return {faltung::Device::gpu(exec.hip_device()), exec.hip_stream()};
  } else {
    static_assert(Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible, "this space cannot be timed");
    return faltung::calling_thread();
  }
}

}  // namespace bench
