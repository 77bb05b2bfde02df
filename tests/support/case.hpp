// A call as plain data, which the reference and every target can run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/layout.hpp"

namespace faltung::test {

enum class Op { correlate, convolve };
enum class Form { dense, separable, star, sparse, bank };

struct Case {
  Array input = {};
  /// One array, or one for each filter axis of a separable or star filter.
  std::vector<Array> weights = {};
  Options options = {};
  Op op = Op::correlate;
  Form form = Form::dense;
  Index bank_axis = 0;
  /// Make a bank of a dense filter or a star. Only the Matrix knows these, walls, `upsample` and `adjoint`.
  Indices bank_axes = {};

  /// Left out, it is the input's.
  std::optional<Type> output_type = {};
  /// What the output holds before the call. Left out, it is NaN, or 77 in an integer.
  std::optional<Array> before = {};

  Layout input_layout = {};
  Layout output_layout = {};
  /// Empty, or one for each array of weights.
  std::vector<Layout> weight_layouts = {};
  /// Whether the weights are in the target's memory and not the host's.
  bool resident_weights = false;
  /// Whether it runs through a plan.
  bool planned = false;

  /// For `difference`.
  double tolerance = 0;

  /// The output before the call.
  Array initial_output(const Indices& extents) const;
};

/// The names of the enumerators, in their order.
inline constexpr std::array op_names{"correlate", "convolve"};
inline constexpr std::array form_names{"dense", "separable", "star", "sparse", "bank"};
inline constexpr std::array extent_names{"valid", "same", "full"};
inline constexpr std::array boundary_names{"constant",    "nearest",    "reflect", "mirror",
                                           "odd_reflect", "odd_mirror", "wrap",    "ghost"};

/// All of a case but its values, for the message of a failure.
std::string to_string(const Case& c);

}  // namespace faltung::test
