// What the host engine asks of an instruction set, and how one is chosen.
#pragma once

#include <faltung/detail/model/operations.hpp>

#include "kernels/host/formula/instructions.hpp"
#include "kernels/host/sum_kernels.hpp"

namespace faltung::detail::host {

/// A Pointwise operation on rows of `count` elements. The output overlaps none of the others.
using RowOperation = void (*)(Byte* output, const Byte* a, const Byte* b, const Byte* c, Index count);

/// Does some Instructions on `bytes` of rows of floats or of doubles.
using RowMachine = void (*)(const Instruction* code, Byte* const* places, const Byte* weights, Index bytes);

/// The transform of one line of complex points. Its passes of `radices` leave blocks of lanes x lanes points.
struct LineTransform {
  static constexpr int widest = 8;

  Index points = 0;
  Table<const int> radices;
  /// For each pass, the powers 1 to radix - 1 of each butterfly's root. Then, in vectors of real and of imaginary
  /// parts, the roots of a block's rows, and those that each block has on top.
  const Byte* twiddles = nullptr;
};

/// Correlates a line in place with the one whose `spectrum` is given, and multiplies it by its length. Without a
/// spectrum, the line becomes its own, in an order that only this function knows.
using LineCorrelator = void (*)(const LineTransform& transform, Byte* points, const Byte* spectrum);

struct InstructionSet {
  const char* name;
  int vector_bytes;
  bool with_fma;
  bool has_strips;  ///< it runs the machine code of strips/
  const SumKernels& (*kernels)(ElementType sum_type);
  RowOperation (*operation)(Op op, ElementType type);  ///< null unless vectors make it faster
  RowMachine machines[2];                              ///< in float and in double
  LineCorrelator correlators[2];                       ///< likewise
};

const InstructionSet& baseline_set();
#ifdef __x86_64__
const InstructionSet& avx2_set();
const InstructionSet& avx512_set();
#endif

/// The set called `name`, or the widest that this CPU has if `name` is null or empty. Throws if the CPU has no such
/// set.
const InstructionSet& find_instruction_set(const char* name);

/// The set that FALTUNG_HOST_ISA asks for, when it is first read with success.
const InstructionSet& instruction_set();

}  // namespace faltung::detail::host
