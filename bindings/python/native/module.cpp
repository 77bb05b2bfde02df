#include "module.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include <faltung/gaussian.hpp>
#include <faltung/runtime.hpp>

namespace faltung::detail::python {
namespace {

/// Any other Error goes on to become `faltung.Error`.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument && error.code() != ErrorCode::out_of_memory) throw;
    PyErr_SetString(error.code() == ErrorCode::out_of_memory ? PyExc_MemoryError : PyExc_ValueError, error.what());
  }
}

void bind(nb::module_& module) {
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__module__") = "faltung";
  error.attr("__doc__") = "A failure that is neither a bad value, nor a bad type, nor a lack of memory.";
  nb::register_exception_translator(translate);

  nb::class_<StreamRef>(module, "Stream").def(nb::new_(&stream_of), nb::arg("gpu").none(), nb::arg("handle"));
  module.def("gaussian", &gaussian_taps, nb::arg("sigma"), nb::arg("order"), nb::arg("radius").none());
  module.def("gpu_backend", &gpu_backend, "The GPU back end that was built in: 'CUDA', 'HIP' or 'none'.");
  module.def("gpu_count", &Device::gpu_count, "How many GPUs this build can use here.");
  module.attr("version") = version();

  bind_arrays(module);
  bind_calls(module);
  bind_flights(module);
  bind_steps(module);
#ifdef FALTUNG_WITH_MPI
  bind_mpi(module);
#endif
}

}  // namespace

StreamRef stream_of(std::optional<int> gpu, std::intptr_t handle) {
  return gpu ? StreamRef(Device::gpu(*gpu), std::bit_cast<void*>(handle)) : calling_thread();
}

}  // namespace faltung::detail::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  // Plans and traces may live in the globals of modules that the interpreter never clears.
  nanobind::set_leak_warnings(false);
  faltung::detail::python::bind(module);
}
