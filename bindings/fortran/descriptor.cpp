// What the module cannot say in Fortran: the type, address and strides of an assumed-type array.
#include <ISO_Fortran_binding.h>
#include <faltung/faltung.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include <faltung/runtime/error.hpp>
#include <faltung/runtime/pointer.hpp>

#include "bindings/c/builder.hpp"
#include "core/call/messages.hpp"

namespace {

/// What stands in a tensor's `type` if it has no faltung_type. interop.f90 has the same numbers.
enum : int32_t { unknown_type = 0, derived_type = -1, uneven_strides = -2 };

int32_t type_of(CFI_type_t type) {
  constexpr std::pair<CFI_type_t, int32_t> types[] = {
      {CFI_type_int8_t, FALTUNG_INT8},    {CFI_type_int16_t, FALTUNG_INT16},
      {CFI_type_int32_t, FALTUNG_INT32},  {CFI_type_int64_t, FALTUNG_INT64},
      {CFI_type_int, FALTUNG_INT32},      {CFI_type_struct, derived_type},
      {CFI_type_float, FALTUNG_FLOAT32},  {CFI_type_float_Complex, FALTUNG_COMPLEX64},
      {CFI_type_double, FALTUNG_FLOAT64}, {CFI_type_double_Complex, FALTUNG_COMPLEX128}};
  for (const auto& [theirs, ours] : types) {
    if (theirs == type) return ours;
  }
  return unknown_type;
}

/// Copies the axes up to `axis` in Fortran's order, and returns the end of the copy.
char* gather(const CFI_cdesc_t& array, int axis, const char* from, char* to) {
  if (axis < 0) return std::copy_n(from, array.elem_len, to);
  for (CFI_index_t i = 0; i < array.dim[axis].extent; ++i)
    to = gather(array, axis - 1, from + i * array.dim[axis].sm, to);
  return to;
}

}  // namespace

extern "C" {

/// Returns the bytes of an element.
FALTUNG_API size_t faltung_fortran_describe(const CFI_cdesc_t* array, faltung_tensor* tensor) noexcept {
  *tensor = {array->base_addr, type_of(array->type), array->rank, {}, {}, FALTUNG_STRIDED};
  const auto bytes = static_cast<CFI_index_t>(array->elem_len);
  for (int a = 0; tensor->type > 0 && a < std::min<int>(array->rank, FALTUNG_MAX_RANK); ++a) {
    tensor->extents[a] = array->dim[a].extent;
    tensor->strides[a] = array->dim[a].sm / bytes;
    if (array->dim[a].extent > 1 && array->dim[a].sm % bytes != 0) tensor->type = uneven_strides;
  }
  return array->elem_len;
}

bool faltung_fortran_is_on_gpu(const void* address) noexcept {
  try {
    return !faltung::pointer_info(address).device.is_host();
  } catch (const faltung::Error&) {
    return true;  // Then nothing is read here, and the call that takes the array reports the error.
  }
}

void faltung_fortran_gather(const CFI_cdesc_t* array, void* to) noexcept {
  gather(*array, array->rank - 1, static_cast<const char*>(array->base_addr), static_cast<char*>(to));
}

void faltung_fortran_fail(const char* problem) noexcept { faltung::detail::c::fail_builder(problem); }

void faltung_fortran_count_from(int first) noexcept { faltung::detail::count_ordinals_from(first); }

faltung_options faltung_fortran_default_options() noexcept { return faltung_default_options(); }

}  // extern "C"
