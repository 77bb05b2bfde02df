#include "core/call/validation.hpp"

#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "core/call/messages.hpp"

namespace faltung::detail {

void check_pointer(const TensorView& view, const char* name) {
  if (view.data == nullptr) reject(name, ": its data is a null pointer, but its extents are ", view.extents);
  require_not_released(view.data);
  if (view.type == ElementType::other) return;
  const int alignment = view.element_bytes / (holds_complex(view.type) ? 2 : 1);
  if (reinterpret_cast<std::uintptr_t>(view.data) % alignment != 0) {
    reject(name, ": its data is not aligned to the ", alignment, " bytes that ", view.type, " needs");
  }
}

void require_reachable(const Executor& executor, const TensorView& view, const char* name) {
  if (view.empty()) return;
  check_pointer(view, name);
  if (!executor.stream) return;
  const Device device = executor.stream->device();
  if (gain_access(device, view.space, view.device)) return;
  if (view.space == MemorySpace::host) {
    reject(name, ": it is in pageable host memory, which ", executor.place(),
           " cannot reach; expected device, managed or pinned memory");
  }
  reject(name, ": it is in the memory of ", view.device.is_host() ? "a device" : to_string(view.device), ", which ",
         device.is_host() ? "the " : "", executor.place(), " cannot reach");
}

void require_distinct(const TensorView& output, const char* name) {
  if (output.empty()) return;
  for (int a = 0; a < output.rank(); ++a) {
    if (output.extents[a] < 2) continue;
    const Index stride = magnitude(output.strides[a]);
    if (stride == 0)
      reject(name, ": axis ", Ordinal{a}, " has stride 0, so its elements would be written more than once");
    for (int b = 0; b < a; ++b) {
      const Index other = magnitude(output.strides[b]);
      const Index common = std::gcd(stride, other);
      if (output.extents[b] > 1 && other / common < output.extents[a] && stride / common < output.extents[b]) {
        reject(name, ": with extents ", output.extents, " and strides ", output.strides, ", axes ", Ordinal{b}, " and ",
               Ordinal{a}, " overlap, so some elements would be written more than once");
      }
    }
  }
}

void check_memory(const Executor& executor, const Arrays& arrays) {
  if (!arrays.has_source()) require_reachable(executor, arrays.input, "input");
  if (arrays.has_sink()) return;
  if (!arrays.output.writable) reject("output: its elements are const");
  require_reachable(executor, arrays.output, "output");
}

void check_output(const Geometry& geometry, const Call& call) {
  const bool is_adjoint = call.options.adjoint;
  const TensorView& output = is_adjoint ? call.arrays.input : call.arrays.output;
  if (output.rank() != geometry.rank) {
    reject("output: it has rank ", call.arrays.output.rank(), ", but expected the input's rank ",
           call.arrays.input.rank());
  }
  const auto& window = call.options.window;
  if (!window.empty() && static_cast<int>(window.size()) != geometry.rank) {
    reject("window: it has ", window.size(), " ranges, but expected ", geometry.rank, ": one for each output axis");
  }
  for (int a = 0; a < geometry.rank; ++a) {
    const Index extent = geometry.axes[a].output_extent;
    if (output.extents[a] != extent && is_adjoint) {
      reject("output: the adjoint's has the extents ", call.arrays.output.extents, ", from which the call gives ",
             geometry.output_extents(), ", but the input has ", output.extents);
    }
    if (output.extents[a] != extent) {
      reject("output: axis ", Ordinal{a}, " has extent ", output.extents[a], ", but expected ", extent,
             "; its extents are ", output.extents, " and should be ", geometry.output_extents());
    }
    if (!window.empty() && (window[a].begin < 0 || window[a].begin > window[a].end || window[a].end > extent)) {
      reject("window: axis ", Ordinal{a}, " has {", Ordinal{window[a].begin}, ", ", window[a].end, "}, but expected ",
             Ordinal{0}, " <= begin <= end <= ", extent);
    }
  }
  if (!call.arrays.has_sink()) require_distinct(call.arrays.output, "output");
}

void check_weights(const Executor& executor, const FilterView& filter) {
  for (const TensorView& part : filter.parts) {
    if (part.space == MemorySpace::device) {
      require_reachable(executor, part, "filter");
    } else if (!part.empty()) {
      check_pointer(part, "filter");
    }
  }
}

void check_sink(const Arrays& arrays, const Problem& problem) {
  if (arrays.has_sink() && !problem.beta.is(0)) {
    reject("beta: it must be 0 with a sink, whose functor can read the old output itself");
  }
}

void check_choices(const Options& options) {
  if (options.engine < Engine::automatic || options.engine > Engine::portable) reject("engine: the value is no Engine");
  if (options.method < Method::automatic || options.method > Method::fft) reject("method: the value is no Method");
  if (options.specialize < Specialize::automatic || options.specialize > Specialize::never) {
    reject("specialize: the value is no Specialize");
  }
}

TensorView layout_of(TensorView view) {
  view.data = nullptr;
  view.storage = nullptr;
  return view;
}

void require_like(const TensorView& planned, const TensorView& view, const char* name) {
  if (view.type != planned.type || view.element_bytes != planned.element_bytes) {
    reject(name, ": its elements are ", view.type, ", but the plan was made for ", planned.type);
  }
  if (view.extents != planned.extents) {
    reject(name, ": its extents are ", view.extents, ", but the plan was made for ", planned.extents);
  }
  for (int a = 0; a < view.rank(); ++a) {
    if (view.strides[a] != planned.strides[a] && view.extents[a] > 1 && !view.empty()) {
      reject(name, ": axis ", Ordinal{a}, " has stride ", view.strides[a], ", but the plan was made for ",
             planned.strides[a]);
    }
  }
}

Home::Home(const Executor& executor) : place_(executor.place()) {
  if (executor.stream) device_ = executor.stream->device();
}

void Home::check(const Executor& executor, bool needs_kokkos) const {
  const bool same = device_ ? executor.stream && executor.stream->device() == *device_ : executor.place() == place_;
  if (!same) reject("plan: it was made for ", place_, ", but is run on ", executor.place());
  if (needs_kokkos && executor.space == nullptr) {
    fail(ErrorCode::unsupported, "plan: its engine is portable, which needs a Kokkos execution space, not a stream");
  }
}

Allocation borrow_workspace(const Executor& executor, const TensorView& workspace, Index bytes, int alignment) {
  require_reachable(executor, workspace, "workspace");
  Index count = 1;
  for (const Index extent : workspace.extents) count *= extent;
  if (count * workspace.element_bytes < bytes) {
    reject("workspace: it has ", count * workspace.element_bytes, " bytes, but the plan needs ", bytes);
  }
  const Bounds bounds = bounds_of(workspace);
  if (!workspace.writable || bounds.lowest != 0 || bounds.highest != count - 1) {
    reject("workspace: it must be writable and contiguous, with positive strides");
  }
  if (reinterpret_cast<std::uintptr_t>(workspace.data) % alignment != 0) {
    reject("workspace: it is not aligned to ", alignment, " bytes");
  }
  return {workspace.data, nullptr, workspace.storage.get()};
}

Number number_for(const Scalar& value, ElementType sum, const char* name) {
  Number number{value.real(), value.imag(), value.integer()};
  bool whole = value.is_integer();
  if (!whole && number.real >= -0x1p63 && number.real < 0x1p64) {
    number.integer = static_cast<Int64>(number.real < 0x1p63 ? number.real : number.real - 0x1p64);
    whole = std::trunc(number.real) == number.real;
  }
  if (sum == ElementType::other) return number;

  const auto overflows = [&](double part) {
    return !holds_doubles(sum) && std::isfinite(part) && std::abs(part) > std::numeric_limits<float>::max();
  };
  if ((number.imag != 0 && !holds_complex(sum)) || (holds_integers(sum) && !whole) || overflows(number.real) ||
      overflows(number.imag)) {
    reject(name, ": the sums are of type ", sum, ", which cannot hold ", value);
  }
  return number;
}

}  // namespace faltung::detail
