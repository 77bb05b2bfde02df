// The kernels that take any Problem.
#pragma once

#include <faltung/detail/model/general.hpp>
#include <faltung/detail/model/packing.hpp>

#include "kernels/gpu/device/arguments.hpp"
#include "kernels/model/border.hpp"
#include "kernels/model/gradient.hpp"
#include "kernels/model/weighing.hpp"

#include "primitives.hpp"

namespace faltung::detail::gpu {

using GeneralWeights = InlineWeights<unsigned char, inline_weight_bytes>;

/// Calls `function(n)` for each n below `count`, with neighbouring threads on neighbouring n, whatever the grid.
template <class Function>
FALTUNG_DEVICE void for_each_index(Index count, const Function& function) {
  const Index stride = Index{block_count()} * general_threads;
  for (Index n = Index{block_index()} * general_threads + thread_index(); n < count; n += stride) function(n);
}

/// A thread for each output, and no shared memory, so that no size or stride is beyond it.
template <class Arithmetic>
FALTUNG_DEVICE void general_kernel(const Problem& problem, const Operands& operands, const GeneralWeights& given) {
  using Sum = typename Arithmetic::Sum;
  using Weight = typename Arithmetic::Weight;
  if (operands.gate != nullptr && *operands.gate == 0) return;
  const auto* weights = static_cast<const Weight*>(or_parameter<void>(operands.weights, given.values));
  const ArrayReader<Sum> reader{operands.input};
  const auto scaling = Scaling<Sum>::of(problem.alpha, problem.beta);
  const Sum fill = problem.fill.as<Sum>();
  for_each_index(problem.output_count(), [&](Index n) {
    const Position position = output_position(problem, n);
    const Sum sum = GeneralSum<Arithmetic, ArrayReader<Sum>>(problem, reader, weights, fill, position)();
    scaling.store_as(operands.output, problem.output_type, output_offset(problem, position), sum);
  });
}

template <class Arithmetic>
FALTUNG_DEVICE void weigh_kernel(const Problem& problem, const Operands& operands, Index count) {
  if (operands.gate != nullptr && problem.is_gated && *operands.gate == 0) return;
  constexpr int together = weighed_together;
  const Weigher<Arithmetic> weigher{problem, operands};
  with_step(problem.weighing, [&](auto step) {
    constexpr Weighing own = decltype(step)::value;
    const Index stride = Index{block_count()} * general_threads * together;
    for (Index n = Index{block_index()} * general_threads * together + thread_index(); n < count; n += stride) {
      typename Arithmetic::Term terms[together] = {};
      FALTUNG_UNROLL
      for (int k = 0; k < together; ++k)
        terms[k] = weigher.template read<own>(lesser(n + k * general_threads, count - 1));
      FALTUNG_UNROLL
      for (int k = 0; k < together; ++k) {
        const Index at = n + k * general_threads;
        if (at < count) weigher.template write<own>(at, terms[k], weigher.total_of(at));
      }
    }
  });
}

struct Prefetch {
  FALTUNG_DEVICE void operator()(const void* element) const { prefetch(element); }
};

template <class Sum>
using PrefetchedGradient = Gradient<Sum, Prefetch, 2>;

/// `Worker` is Bordering or PrefetchedGradient.
template <template <class> class Worker, class Arithmetic>
FALTUNG_DEVICE void chore_kernel(const Problem& problem, const Operands& operands) {
  const Worker<typename Arithmetic::Sum> worker{problem, operands};
  for_each_index(worker.threads(), worker);
}

FALTUNG_DEVICE void pack_kernel(const Packing& packing, void* packed) {
  for_each_index(packing.size(), [&](Index n) { pack_weight(packing, packed, n); });
}

/// For one block. It opens the second of two gates if any of the numbers is below `least` but not 0, or else the first.
FALTUNG_DEVICE void tiny_weights_kernel(const void* numbers, ElementType type, Index count, double least,
                                        unsigned* gates) {
  bool found = false;
  for_each_index(count, [&](Index n) {
    const double size = magnitude(load_as<double>(numbers, type, n));
    found = found || (size > 0 && size < least);
  });
  found = any_in_block(found);
  if (thread_index() < 2) gates[thread_index()] = found == (thread_index() == 1) ? 1 : 0;
}

}  // namespace faltung::detail::gpu
