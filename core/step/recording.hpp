// The graph that a function of expressions records.
#pragma once

#include <array>
#include <map>

#include <faltung/detail/step.hpp>

#include "core/call/weights.hpp"
#include "kernels/model/formula.hpp"

namespace faltung::detail::distributed {
class Excerpt;
}

namespace faltung::detail::step {

/// Inputs and operations. Numbers and the conversions that promotion adds do not count.
inline constexpr int most_nodes = 4096;

/// The operands of an operation are of the type that it computes in.
struct Node {
  Op op = Op::number;
  ElementType type = ElementType::float32;
  std::array<int, 3> operands{-1, -1, -1};  ///< earlier nodes
  int index = 0;                            ///< an input, an axis, a Filter, a Reduction, or what sets a variable apart
  Indices extents = {};
  Indices strides = {};  ///< of an input or a view, or else of an array of its own
  int value = -1;        ///< among the numbers, if it is made of numbers alone, so that the host works it out
  bool is_plain = false;

  bool is_number() const { return value >= 0; }
};

/// A chain of a filter, with the caller's axes.
struct Factor {
  formula::Pass pass;
  std::vector<formula::Tap> taps;
};

struct Filter {
  Canonical canonical;  ///< into an array of its own
  Weights weights;
  Options options;
  Halo halo;
  /// What a Formula has in its place: the factors in turn, and then a product with the number `alpha`, unless that is
  /// -1.
  std::vector<Factor> factors;
  int alpha = -1;
  const char* why_alone = nullptr;  ///< or else the reason why no Formula can
};

/// Each node is there once. All functions that add one throw if its operands do not suit it.
class FALTUNG_API Recording {
 public:
  /// For a plan, weights on a device are read back. A null executor suits numbers alone.
  Recording(const Executor* executor, bool is_for_plan);

  /// A copy that more can be recorded on.
  Recording reopened(const Executor* executor) const;

  int input(const Argument& argument);
  int number(const Handle& handle);
  int operate(Op op, std::span<const int> operands);
  int convert(int x, ElementType type);
  int position(int x, Index axis);
  int along(int x, Index axis, Index rank);
  int reduce(int x, Reduction reduction);
  int filter(Operation operation, int x, const FilterView& weights, const Options& options);

  /// The same elements with axes of extent 1 added or dropped.
  int reshaped(int x, const Indices& extents);

  /// The adjoint of the filter that gave a node, for a cotangent whose axes lie in that node's order.
  int adjoint(int filtered, int cotangent);

  /// A node that equals `x`, and that no other is merged with. Derivatives are taken by such nodes.
  int variable(int x);

  /// Records the nodes from the first of some variables on once more, without those. Returns what each has become.
  std::vector<int> without(std::span<const int> variables);

  /// Records the first `count` nodes once more, with others in place of the inputs. Returns what each has become.
  std::vector<int> again(std::span<const int> inputs, Index count);

  /// An input as it is read from an array with other strides.
  int with_strides(int input, const Indices& strides);

  /// A node that is an error wherever it is used.
  int undefined(std::string why);
  void require_defined(int x, std::string_view name) const;

  UInt64 number() const { return number_; }

  /// After this, its Exprs are refused.
  void close() { is_open_ = false; }
  bool is_open() const { return is_open_; }

  /// Works out the numbers that depend on inputs, among a copy of `numbers`.
  void bind(std::span<const Argument> inputs, std::span<Word> into) const;

  /// An array like the node's own, without memory.
  TensorView layout_of(int node) const;

  /// Adds all that it holds, but for the values of inputs that are numbers.
  void add_to(Hasher& hasher) const;

  std::vector<Node> nodes;
  std::vector<Filter> filters;
  std::vector<Word> numbers;  ///< those of nodes, and the weights and fills of Factors

 private:
  friend class distributed::Excerpt;

  int add(Node node);
  int add_number(const Word& word);
  int add_constant(const Word& word);
  int computed(Op op, std::span<const int> operands, ElementType type);
  int mask(int x);
  Word value_of(const Node& node, std::span<const Word> among) const;
  int add_filter(Filter filter, int x);
  int filter(const Call& call, int x, const Geometry& geometry);
  int with_profiles(Operation operation, int x, const FilterView& weights, const Options& options);
  int padded(int x, int axis, const std::array<Index, 2>& depths, const Sides& sides, const Scalar& fill);
  void split_into_factors(Filter& filter, const Problem& problem, const void* weights);

  const Executor* executor_;
  bool is_for_plan_;
  UInt64 number_;  ///< which no other has
  bool is_open_ = true;
  bool counts_ = true;
  int inputs_ = 0;
  int counted_ = 0;
  std::map<std::array<UInt64, 8>, int> known_;
  std::map<Digest, int> known_filters_;
  std::map<std::pair<UInt64, UInt64>, int> known_constants_;
  std::map<int, std::string> undefined_;
  std::vector<int> variables_;  ///< the numbers that depend on inputs
};

/// A closed Recording of a function, and its results.
struct Recorded {
  std::shared_ptr<const Recording> recording;
  std::vector<int> results;  ///< -1 for one that has no output, in a Schedule or a rank's part of a step
  bool has_optional_results = false;
};

/// Calls the function.
FALTUNG_API Recorded record(const Executor& executor, const Function& function, std::span<const Argument> inputs,
                            bool is_for_plan);

/// The gradients of some `variables`, which are inputs or from Recording::variable, for a cotangent of each result.
FALTUNG_API std::vector<Expr> gradients_of(std::span<const Expr> results, std::span<const Expr> cotangents,
                                           std::span<const Expr> variables);

/// The node of an Expr in an open Recording. A number is added to it.
FALTUNG_API int node_in(Recording& recording, const Expr& x, std::string_view name);

/// Adds the options that change how a step or a filter is run, and not its results.
void add_choices(Hasher& hasher, const Options& options);

// shapes.cpp

/// What a message calls an operation, and an argument.
const char* name_of(Op op);
FALTUNG_API std::string name_of(const char* list, std::size_t n);

/// Has an Error of `check(argument, n)` name the argument by its number, which costs nothing until there is one.
template <class T, class Check>
void check_each(std::span<const T> list, const char* word, const Check& check) {
  for (std::size_t n = 0; n < list.size(); ++n) {
    try {
      check(list[n], n);
    } catch (const Error& error) {
      throw Error(error.code(), name_of(word, n) + error.what());
    }
  }
}

/// The extents that both broadcast to, if there are any.
std::optional<Indices> broadcast(const Indices& a, const Indices& b);

/// For each axis, the one of the `other` extents that it is, or -1 if its extent is 1. They differ only in such axes.
FALTUNG_API Indices matching_axes(const Indices& extents, const Indices& other);

/// The axes from the largest |stride| down; the lower one wins a tie.
FALTUNG_API Indices axes_by_stride(const Indices& strides);

/// Those of a compact array whose axes lie in the order of `like`, or are row-major if that has another rank.
FALTUNG_API Indices compact_strides(const Indices& extents, const Indices& like);

/// The type that an operation on these computes in.
ElementType promoted(Op op, std::span<const Node* const> operands);

}  // namespace faltung::detail::step
