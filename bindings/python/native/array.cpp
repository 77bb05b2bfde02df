#include "array.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/step/recording.hpp"
#include "module.hpp"
#include "options.hpp"

namespace faltung::detail::python {
namespace {

using nb::dlpack::dtype_code;

struct Dtype {
  const char* name;
  dtype_code code;
  ElementType type;

  nb::dlpack::dtype in_dlpack() const {
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
  }
};

constexpr std::array<Dtype, 15> dtypes{{{"float32", dtype_code::Float, ElementType::float32},
                                        {"float64", dtype_code::Float, ElementType::float64},
                                        {"float16", dtype_code::Float, ElementType::half},
                                        {"bfloat16", dtype_code::Bfloat, ElementType::bfloat16},
                                        {"complex64", dtype_code::Complex, ElementType::complex64},
                                        {"complex128", dtype_code::Complex, ElementType::complex128},
                                        {"int8", dtype_code::Int, ElementType::int8},
                                        {"int16", dtype_code::Int, ElementType::int16},
                                        {"int32", dtype_code::Int, ElementType::int32},
                                        {"int64", dtype_code::Int, ElementType::int64},
                                        {"uint8", dtype_code::UInt, ElementType::uint8},
                                        {"uint16", dtype_code::UInt, ElementType::uint16},
                                        {"uint32", dtype_code::UInt, ElementType::uint32},
                                        {"uint64", dtype_code::UInt, ElementType::uint64},
                                        {"bool", dtype_code::Bool, ElementType::uint8}}};

const Dtype& dtype_named(std::string_view name) {
  const auto* const found = std::ranges::find(dtypes, name, &Dtype::name);
  if (found == dtypes.end()) wrong_type("dtype: ", name, " is not supported");
  return *found;
}

/// DLPack's number for the GPUs that this build drives.
int gpu_kind() { return gpu_backend() == "HIP" ? nb::device::rocm::value : nb::device::cuda::value; }

Loan loan_of(nb::handle source, const char* name, bool is_written) {
  if (nb::ndarray<> writable; is_written && nb::try_cast(source, writable, false)) return Loan(writable);
  Loan loan;
  if (!nb::try_cast(source, loan, false)) wrong_type(name, ": its elements are of a type that is not supported");
  if (is_written) reject(name, ": it is read-only");
  return loan;
}

/// CuPy divides a negative stride by the size of an element without its sign, which the bytes get back.
Indices strides_of(const Loan& loan) {
  Indices strides;
  for (std::size_t a = 0; a < loan.ndim(); ++a)
    strides.push_back(static_cast<Index>(loan.stride(a) * loan.itemsize()) / static_cast<Index>(loan.itemsize()));
  return strides;
}

void locate(TensorView& view, const Loan& loan, const char* name) {
  const int kind = loan.device_type();
  if (kind == nb::device::cpu::value || kind == nb::device::cuda_host::value || kind == nb::device::rocm_host::value)
    return;
  if (kind != gpu_kind() && kind != nb::device::cuda_managed::value)
    fail(ErrorCode::unsupported, name, ": it is on a kind of device that this build cannot use: DLPack's ", kind);
  view.space = kind == gpu_kind() ? MemorySpace::device : MemorySpace::managed;
  view.device = Device::gpu(loan.device_id());
}

/// Makes the consumer's stream wait for the work that writes the array.
auto export_array(nb::pointer_and_handle<Array> self, std::optional<std::intptr_t> consumer) {
  const TensorView& view = self.p->view;
  if (!view.device.is_host() && consumer != -1)
    const StorageUse use(stream_of(view.device.index(), consumer.value_or(0)), view.storage.get(), Access::read);
  const std::vector<std::size_t> shape(view.extents.begin(), view.extents.end());
  return nb::ndarray<nb::array_api>(view.data, shape.size(), shape.data(), self.h, nullptr,
                                    dtype_named(self.p->is_bool ? "bool" : dtype_of(view.type)).in_dlpack(),
                                    view.device.is_host() ? nb::device::cpu::value : gpu_kind(),
                                    std::max(view.device.index(), 0));
}

}  // namespace

const char* dtype_of(ElementType type) { return std::ranges::find(dtypes, type, &Dtype::type)->name; }

ElementType type_of(std::string_view dtype) { return dtype_named(dtype).type; }

Array Array::borrow(nb::handle source, const char* name, bool is_written) {
  Array array{.view = {}, .loan = loan_of(source, name, is_written)};
  const Loan& loan = array.loan;
  const auto* const dtype = std::ranges::find(dtypes, loan.dtype(), &Dtype::in_dlpack);
  if (dtype == dtypes.end()) wrong_type(name, ": its elements are of a type that is not supported");
  if (loan.ndim() > max_rank) reject(name, ": it has ", loan.ndim(), " axes, but the highest rank is ", max_rank);
  array.is_bool = dtype->code == dtype_code::Bool;

  TensorView& view = array.view;
  view.data = const_cast<void*>(loan.data());
  view.type = dtype->type;
  view.element_bytes = size_of(view.type);
  view.writable = is_written;
  const Indices strides = strides_of(loan);
  view.shape(std::span(loan.shape_ptr(), loan.ndim()), &strides, name);
  locate(view, loan, name);
  return array;
}

Array Array::allocate(StreamRef stream, const Indices& extents, std::string_view dtype, bool is_zeroed) {
  Array array;
  array.is_bool = dtype == "bool";
  array.view.type = type_of(dtype);
  array.view.writable = true;
  array.view.element_bytes = size_of(array.view.type);
  array.view.shape(extents, nullptr, "out");
  std::size_t bytes = array.view.element_bytes;
  for (const Index extent : extents) bytes *= extent;
  array.view.place_in(
      state_of(is_zeroed ? Buffer<std::byte>::zeroed(stream, bytes) : Buffer<std::byte>(stream, bytes)));
  return array;
}

nb::tuple tuple_of(const Indices& values) {
  nb::list list;
  for (const Index value : values) list.append(value);
  return nb::tuple(list);
}

nb::tuple layout_of_result(const Indices& extents, ElementType type, const TensorView& like) {
  bool is_row_major = true;
  bool is_broadcast = false;
  for (Index a = 0, before = highest_integer<Index>; a < like.rank(); ++a) {
    if (like.extents[a] <= 1) continue;
    is_broadcast |= like.strides[a] == 0;
    is_row_major &= magnitude(like.strides[a]) <= std::exchange(before, magnitude(like.strides[a]));
  }
  const nb::object order =
      is_row_major || is_broadcast ? nb::none() : nb::object(tuple_of(step::axes_by_stride(like.strides)));
  return nb::make_tuple(tuple_of(extents), dtype_of(type), order);
}

void bind_arrays(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_static("borrow", &Array::borrow)
      .def_static("allocate",
                  [](StreamRef stream, nb::handle shape, std::string_view dtype, bool is_zeroed) {
                    return Array::allocate(stream, read_indices(shape, "shape"), dtype, is_zeroed);
                  })
      .def("export", &export_array, nb::arg("consumer").none())
      .def("layout",
           [](const Array& array) { return layout_of_result(array.view.extents, array.view.type, array.view); })
      .def_prop_ro("dtype", [](const Array& array) { return array.is_bool ? "bool" : dtype_of(array.view.type); });
}

}  // namespace faltung::detail::python
