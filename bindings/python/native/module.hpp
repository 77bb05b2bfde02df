// What the parts of the extension share. faltung/_native.pyi describes what they bind.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <chrono>
#include <cstdint>
#include <thread>

#include <faltung/runtime/stream.hpp>

#include "core/call/messages.hpp"

namespace faltung::detail::python {

namespace nb = nanobind;

void bind_arrays(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_flights(nb::module_& module);
void bind_mpi(nb::module_& module);
void bind_steps(nb::module_& module);

/// A vendor's stream on that GPU; without one, the calling thread.
StreamRef stream_of(std::optional<int> gpu, std::intptr_t handle);

/// At exit, Python unwinds a daemon thread that asks for the GIL. That would abort in C++, so the thread sleeps
/// instead.
template <class Work>
decltype(auto) entering_python(const Work& work) try {
  return work();
} catch (const std::exception&) {
  throw;
} catch (...) {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    entering_python([&] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

template <class... Phrases>
[[noreturn]] void wrong_type(const Phrases&... phrases) {
  throw nb::type_error(join({phrases...}).c_str());
}

}  // namespace faltung::detail::python
