// A call as the entries of its matrix, written from the manual. It shares no code with the library.
#pragma once

#include <functional>

#include "support/random.hpp"

namespace faltung::test {

/// That of the call itself, even if the case asks for its adjoint. Its input has the extents `samples`.
class Matrix {
 public:
  Matrix(const Case& c, const Indices& samples);

  /// Whether the options fit the extents.
  bool is_valid() const { return is_valid_; }
  const Indices& outputs() const { return outputs_; }

  /// These scale by alpha, and add beta times the array that they are given.
  Array applied(const Array& input, const Array& before) const;
  Array adjoint(const Array& cotangent, const Array& before) const;
  Array weight_gradient(const Array& input, const Array& cotangent, const Array& before) const;

  /// A bound on the partial sums of any of them, for samples of size 1.
  long double gain() const;

 private:
  /// A weighted sum of samples, and a constant.
  struct Combination {
    std::vector<std::pair<Index, long double>> terms;
    Value constant = 0;
    bool is_fill = false;
  };

  struct Span {
    Index axis;
    Index taps;
    Index anchor;
    Index stride;
    Index dilation;
    Index upsample;
    Sides sides;
    Index low = 0;
  };

  /// The index of an output, the place and the value of a weight, and the sample that it meets.
  using Visit = std::function<void(Index, Index, Value, const Combination&)>;

  void for_each_entry(const Visit& visit) const;
  Value weight(const Indices& output, const Indices& tap, Index& place) const;
  Combination along(const Span& span, Index position) const;
  Combination sample(Indices position, std::size_t spans) const;
  Array stored(const std::vector<Value>& sums, Value alpha, const Array& before) const;

  const Case& case_;
  Indices samples_;
  Indices outputs_;
  Indices banks_;
  std::vector<Span> spans_;
  bool has_walls_ = false;
  bool is_valid_ = true;
};

/// A small case with walls, banks, upsampling and all else, whose sums are exact. For an adjoint, its input is still
/// that of the call itself. An `affine` one has a fill and wall values.
Case draw_for_solvers(std::uint64_t seed, bool affine, Index longest = 9);

/// More than `to_string` tells.
std::string describe(const Case& c);

}  // namespace faltung::test
