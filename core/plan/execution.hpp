// Enqueues a Program.
#pragma once

#include <memory>

#include "core/plan/program.hpp"

namespace faltung::detail {

/// Primes the kernels that need it, in order on `executor`. It comes once before `execute`.
void prime(const Executor& executor, const std::shared_ptr<const Program>& program, const Allocation& workspace);

/// Runs the launches in order on `executor`, after the work on Buffers that they must wait for.
void execute(const Executor& executor, const std::shared_ptr<const Program>& program, const Arrays& arrays,
             const Allocation& workspace);

}  // namespace faltung::detail
