// Reads the structs of faltung.h, in which any field may hold any value.
#pragma once

#include <faltung/faltung.h>

#include <faltung/detail/call.hpp>
#include <faltung/detail/model/reduction.hpp>

#include "core/call/messages.hpp"

namespace faltung::detail::c {

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) reject(name, ": it is a null pointer");
  return *pointer;
}

/// These throw what no C++ caller could have written; the rest is left to the library's validation.
FALTUNG_API TensorView read_tensor(const faltung_tensor* tensor, const char* name);
FALTUNG_API Indices read_bank_axes(const faltung_options* options);
FALTUNG_API FilterView read_filter(const faltung_filter* filter, const Indices& bank_axes);
FALTUNG_API Options read_options(const faltung_options* options);
TensorView read_workspace(void* workspace, std::size_t bytes);
ElementType read_type(Index given, const char* name);
Reduction read_reduction(Index given);
Indices read_list(const faltung_list& list, const char* name);

FALTUNG_API faltung_list list_of(const Indices& values);

/// An empty output may have any stream: a rank whose block is empty passes the same one as the others.
FALTUNG_API Executor executor_on(Device device, void* stream, bool is_empty);

}  // namespace faltung::detail::c
