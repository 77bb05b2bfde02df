// The text of a generated kernel's parameter, and of the indices that its threads work with.
#pragma once

#include <array>
#include <map>
#include <set>

#include "kernels/gpu/compile/text.hpp"
#include "kernels/gpu/formula/code.hpp"

namespace faltung::detail::gpu {

/// Each function gives a field's name, and adds the field if it is new. Extents and strides are in the code, where most
/// become a part of an instruction and take no register. Numbers are not, so other weights need no other kernel.
class Parameter {
 public:
  explicit Parameter(FormulaCode& code);

  std::string address(const formula::Layout& layout);
  std::string number(int place, ElementType type);

  /// With the type of the offsets in the Formula's arrays.
  std::string declaration(const formula::Formula& formula);

  /// The fields that `cut_into_chunks` sets.
  static constexpr const char* chunk = "p.chunk.value";
  static constexpr const char* chunks = "p.chunks";

 private:
  std::string field(const std::string& type, const std::string& name, int alignment, std::span<const std::byte> bytes,
                    std::optional<Patch> patch = {});

  FormulaCode& code_;
  std::set<std::string> names_;
  std::string fields_;
};

struct Scope : Statements {
  Effort effort;  ///< but for its instructions
};

/// An index along one axis: a variable and a constant. Two that are equal have the same value.
struct Coordinate {
  int anchor = 0;
  int offset = 0;

  friend bool operator==(const Coordinate&, const Coordinate&) = default;
  friend bool operator<(const Coordinate& a, const Coordinate& b) {
    return a.anchor != b.anchor ? a.anchor < b.anchor : a.offset < b.offset;
  }
};

using Place = std::array<Coordinate, max_rank>;

/// Knows the range of each variable, so that it folds only where an index may leave its axis.
class Coordinates {
 public:
  struct Range {
    Index least;
    Index most;
  };

  /// Anchor a is the variable `i<a>`: the first index of a thread along axis a.
  explicit Coordinates(std::span<const Range> ranges);

  /// From now on the ranges of these axes narrow to whatever keeps all indices inside.
  void assume_inside(int axis) { anchors_[axis].is_assumed = true; }
  const Range& range(int axis) const { return anchors_[axis].range; }

  /// Whether an index is within an axis in every thread.
  bool is_inside(Coordinate at, Index extent);

  /// The plane that a marching thread adds to its partial sums, which is at least `least` while it warms up.
  Coordinate ahead(int axis, int offset, int least);

  /// `outside` and `negated` are conditions, which are empty if they never hold.
  struct Folded {
    Coordinate at;
    std::string outside;
    std::string negated;
  };
  Folded fold(Scope& scope, Coordinate at, Index extent, Boundary low, Boundary high);

  /// The conditions for an index to be beyond each side, which are empty if they never hold.
  std::array<std::string, 2> beyond(Scope& scope, Coordinate at, Index extent);

  /// The condition for an index to be within an axis, which is empty if it always is.
  std::string within(Scope& scope, Coordinate at, Index extent);

  std::string name(Scope& scope, Coordinate at);

 private:
  struct Anchor {
    Range range;
    Coordinate from = {-1, 0};
    std::string before = {};  ///< the text of the variable has that of `from` between these
    std::string after = {};
    bool is_assumed = false;
  };

  Coordinate derived(const Anchor& anchor);

  std::vector<Anchor> anchors_;
};

}  // namespace faltung::detail::gpu
