#include "core/plan/engines.hpp"

#include "core/call/messages.hpp"
#include "kernels/fft/engine.hpp"
#include "kernels/gpu/engine.hpp"
#include "kernels/host/engine.hpp"

namespace faltung::detail {

#ifdef FALTUNG_WITHOUT_KOKKOS
const ComputeEngine* portable_engine() { return nullptr; }
const ComputeEngine* host_functor_engine() { return nullptr; }
#endif

Engines engines_for(const Executor& executor, Engine asked, bool has_functors) {
  Engines engines{portable_engine(), portable_engine()};
  if (asked == Engine::portable) {
    if (executor.space == nullptr) {
      fail(ErrorCode::unsupported, "engine: portable needs a Kokkos execution space, but the call is on a stream");
    }
    engines.why_kokkos = "it was asked for";
    engines.why_no_transforms = "is not part of the portable engine";
    return engines;
  }
  engines.why_kokkos = has_functors       ? "functors and unusual element types are compiled in the caller's file"
                       : !executor.stream ? "the space is neither the host nor this build's GPU"
                                          : nullptr;
  if (engines.why_kokkos != nullptr && asked == Engine::native) {
    fail(ErrorCode::unsupported, "engine: native cannot serve this call, since ", engines.why_kokkos);
  }
  if (executor.stream) {
    engines.on_arrays = executor.on_host() ? &host::engine() : &gpu::engine();
    if (executor.on_host()) engines.with_functors = host_functor_engine();
    engines.transforms = &fft::engine();
  } else {
    engines.why_no_transforms = "needs the host or this build's GPU";
  }
  return engines;
}

std::string Engines::describe(const Executor& executor) const {
  if (why_kokkos != nullptr) {
    return join({"engine: portable\nwhy: ", why_kokkos, "\ndevice: ", executor.space->name(), "\n"});
  }
  return join({"engine: native\nwhy: it runs on the ", executor.on_host() ? "host" : "GPU",
               "\ndevice: ", executor.place(), "\n"});
}

Site site_of(const Executor& executor, const Fusion* fusion) {
  return {executor.stream ? &*executor.stream : nullptr, executor.threads(), executor.space, fusion};
}

}  // namespace faltung::detail
