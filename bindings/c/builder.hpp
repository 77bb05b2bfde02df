#pragma once

#include <faltung/faltung.h>

#include <faltung/detail/step.hpp>

namespace faltung::detail::c {

/// It gives the calling thread a builder while `function` runs, and throws that one's first error afterwards.
FALTUNG_API step::Function function_of(faltung_function function, void* context, std::size_t results);

/// Gives the calling thread's builder an error, unless it has one.
FALTUNG_API void fail_builder(const char* problem) noexcept;

/// One of the function that the calling thread is recording.
Expr expr_of(const faltung_expr& x, const char* name);

}  // namespace faltung::detail::c
