// A part of an expression's graph that one kernel may do. It holds no addresses and no numbers.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <faltung/detail/model/boundary.hpp>
#include <faltung/detail/model/reduction.hpp>
#include <faltung/detail/model/word.hpp>

#include "backends/hasher.hpp"
#include "kernels/model/engine.hpp"

namespace faltung::detail::formula {

// These hash as their bytes, so spare fields stand where there would be padding. Their axes are those of the Formula.

/// A value at each index: a Pointwise operation, a conversion, or one of those that `index` is for.
struct Term {
  Op op = Op::number;
  ElementType type = ElementType::float32;
  short spare = 0;
  int operands[3] = {-1, -1, -1};  ///< earlier Terms
  int index = 0;                   ///< the Layout of a load, the place of a number, an axis, or a filter's Pass
};

/// How an array is read or written.
struct Layout {
  Index extents[max_rank] = {};
  Index strides[max_rank] = {};  ///< 0 where it is broadcast
  int array = 0;                 ///< the place of its address
  ElementType type = ElementType::float32;
  unsigned char misalignment = 0;  ///< of the address that is expected, modulo 16. Any other is served too
  short spare = 0;
};

struct Tap {
  int offsets[max_rank] = {};  ///< from an output's index to that of its sample
  int weight = 0;              ///< the place of a number
};

/// What the sides of one axis have besides their Boundary, in a filter with walls.
struct Extension {
  int turn = 0;              ///< the axes are extended one after the other, from 1 on
  int values[2] = {-1, -1};  ///< the places of their numbers, as in a WallRule; -1 for one that adds nothing
  int degrees[2] = {};

  friend bool operator==(const Extension&, const Extension&) = default;
};

/// One chain of multiply-adds over the Term's operand, which is of the Term's type: a filter, or a factor of one. No
/// sample is more than one fold away.
struct Pass {
  Index input_extents[max_rank] = {};
  Index output_extents[max_rank] = {};
  int reach[max_rank] = {};  ///< no offset is larger, and no sample further outside
  Boundary low[max_rank] = {};
  Boundary high[max_rank] = {};
  Extension extensions[max_rank] = {};
  int bank =
      -1;  ///< a Layout with the first weight of each output, from which the Taps then count. Only a GPU takes one
  int first_tap = 0;
  int taps = 0;
  int fill = 0;  ///< the place of a number
  ElementType weight_type = ElementType::float32;
  char spare[7] = {};

  bool has_walls() const { return std::ranges::any_of(extensions, &Extension::turn); }
  bool extrapolates() const {
    return std::ranges::any_of(extensions, [](const Extension& each) { return each.degrees[0] + each.degrees[1] > 0; });
  }
};

/// A Term that is stored. If it is reduced, its array has one double, or a complex one, for each part of the work, and
/// the same Reduction of those finishes it.
struct Result {
  int term = 0;
  int layout = 0;
  int reduces = 0;
  Reduction reduction = Reduction::sum;
};

/// Its axes are sorted, the slowest first, and it has at least one element. An array that is written overlaps no other,
/// unless it is the very same as one that no filter reads.
struct Formula {
  int rank = 0;
  Index extents[max_rank] = {};
  std::vector<Term> terms;
  std::vector<Layout> layouts;
  std::vector<Pass> passes;
  std::vector<Tap> taps;
  std::vector<Result> results;

  /// Of the operands of a Pointwise Term.
  ElementType operand_type(const Term& term) const { return terms[term.operands[term.op == Op::where ? 1 : 0]].type; }
  std::span<const Tap> taps_of(const Pass& pass) const { return std::span(taps).subspan(pass.first_tap, pass.taps); }

  Index size() const {
    Index count = 1;
    for (int a = 0; a < rank; ++a) count *= extents[a];
    return count;
  }

  /// For each Term, the last one that reads it. A Result is read after all of them.
  std::vector<int> last_uses() const {
    const auto count = static_cast<int>(terms.size());
    std::vector<int> last(count);
    for (int n = 0; n < count; ++n) {
      for (const int operand : terms[n].operands) {
        if (operand >= 0) last[operand] = n;
      }
    }
    for (const Result& result : results) last[result.term] = count;
    return last;
  }

  /// The most Passes that lie between a load and a Result.
  int nesting() const {
    std::vector<int> depths;
    for (const Term& term : terms) {
      int depth = 0;
      for (const int operand : term.operands) depth = greater(depth, operand < 0 ? 0 : depths[operand]);
      depths.push_back(depth + (term.op == Op::filter ? 1 : 0));
    }
    return std::ranges::max(depths);
  }

  Digest digest() const {
    Hasher hasher;
    const auto add = [&]<class Range>(const Range& range) {
      static_assert(std::has_unique_object_representations_v<std::remove_cvref_t<decltype(range[0])>>);
      hasher.add(std::as_bytes(std::span(range)));
    };
    const auto& [own_rank, own_extents, a, b, c, d, e] = *this;
    hasher.add(own_rank);
    add(own_extents), add(a), add(b), add(c), add(d), add(e);
    return hasher.digest();
  }
};

/// What the places of a Formula stand for in one execution.
struct Values {
  void* const* addresses;
  const Word* numbers;
};

/// A kernel for one Formula. Any number of threads may run it at once.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  /// At once on the host, and otherwise in the order of the Site.
  virtual void run(const Values& values, const Site& site) const = 0;

  /// One line, which starts with a word for Kokkos tools.
  virtual std::string describe() const = 0;

  /// The elements of a reduced Result's array. It depends on the Formula and the device alone.
  virtual Index parts() const { return 0; }
};

}  // namespace faltung::detail::formula
