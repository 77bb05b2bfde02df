// Writes the statements that compute a Formula's Terms at the places where a thread needs them.
#pragma once

#include <functional>
#include <set>

#include "kernels/gpu/formula/coordinates.hpp"

namespace faltung::detail::gpu {

/// Of an operation on one value. Doubles take two turns of a scheduler.
double instructions_of(Op op, ElementType type);

/// The expression of a Term that converts or is Pointwise, for the names of its operands.
std::string expression_of(const formula::Formula& formula, const formula::Term& term,
                          const std::function<std::string(int operand)>& name_of);

/// How many of a thread's columns can move at once. It notes the bytes that the array must then be aligned to.
int pack_width(const formula::Layout& layout, int x, int columns, std::map<int, int>& alignments);

class ValueWriter {
 public:
  /// With `packs`, it moves a thread's columns of an aligned array at once.
  ValueWriter(const formula::Formula& formula, const FormulaBlocking& blocking, Parameter& parameter,
              Coordinates& coordinates, bool packs);

  /// Sends what follows to another Scope, in which nothing is computed yet.
  void write_to(Scope& scope);

  /// The name of a Term's value. Once `is_too_long`, it is of no use.
  std::string value(int term, const Place& at);
  bool is_too_long() const { return scope_->statements > most_statements; }

  std::string element(const formula::Layout& layout, const Place& at);
  /// How many columns move at once.
  int pack_width(const formula::Layout& layout);
  void count_access(const formula::Layout& layout);

  /// The declarations of the partial sums and weights that the values so far carry from step to step.
  std::string carried() const;
  /// Adds one plane to each of those, and to no other.
  void advance_all();

  std::map<int, int> alignments;  ///< the bytes that each array's packs take

 private:
  /// The time to compile grows faster than the code.
  static constexpr int most_statements = 2000;

  /// A filter along z at one place of the plane.
  struct Carry {
    int term;
    Place at;
    int ages;
  };

  std::string compute(int n, const Place& at);
  std::string load(const formula::Layout& layout, const Place& at);
  std::string selected(const formula::Term& filter, Place at);
  Coordinate wrapped(Coordinate at, int axis);
  std::string sample(const formula::Term& filter, const formula::Tap& tap, Place at);
  std::string beyond_walls(const formula::Term& filter, const Place& at, std::string name);
  std::string weight(const formula::Pass& pass, const formula::Tap& tap, Place at, int planes_on);
  /// The sum is that of the output so many planes after a thread's own.
  std::string add_tap(const formula::Term& filter, const formula::Tap& tap, const Place& at, const std::string& sum,
                      int planes_on = -1);
  int ages_of(const formula::Term& filter) const;
  std::string advance(std::size_t number);

  const formula::Formula& f_;
  const FormulaBlocking& blocking_;
  Parameter& parameter_;
  Coordinates& coordinates_;
  bool packs_;
  int x_;
  std::array<bool, max_rank> is_periodic_{};  ///< along these, only loads and positions fold their indices
  Scope* scope_ = nullptr;
  std::map<std::pair<int, Place>, std::string> known_;
  std::set<std::pair<int, Place>> rows_;  ///< of the arrays, that are read
  std::vector<Carry> carries_;
  std::map<std::string, std::string> kept_weights_;  ///< the names of those that a marching thread loads once
};

}  // namespace faltung::detail::gpu
