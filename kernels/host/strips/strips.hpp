// Short filters on rows of floats or doubles, by machine code that is written for the Problem. It needs AVX2 or
// AVX-512.
//
// The rows of a strip are neighbours along the *stream axis*, the outermost filtered one, and share what they load.
// One more axis may be filtered, the *cross axis*. A kernel finds each row through a table, so those two axes fold
// without a copy, and it makes the samples beyond the ends of a row in registers.
#pragma once

#include <string>

#include <faltung/detail/model/threads.hpp>

#include "kernels/host/strips/kernel.hpp"
#include "kernels/model/value.hpp"

namespace faltung::detail::host {

class Strips {
 public:
  /// All that they depend on.
  struct Order {
    Problem problem;
    int vector_bytes;
    std::vector<Index> nonzero = {};  ///< the weights of a sparse filter that count
    int tasks = 1;
    bool outgrows_caches = false;
    bool fetches = false;  ///< the arrays are not in the core's own cache

    bool operator==(const Order&) const = default;
  };

  /// By its types and its number of taps.
  static bool may_suit(const Problem& problem, Index taps);

  /// For a Problem that may suit. It is null if that turns out not to.
  static std::unique_ptr<const Strips> of(const Order& order);

  Strips(const Strips&) = delete;
  Strips& operator=(const Strips&) = delete;
  ~Strips() = default;

  void run(const Operands& operands, const Threads& threads, Byte* memory = nullptr) const;
  Index task_bytes() const { return task_bytes_; }

  /// An estimate, for a single pass.
  double cycles(Index taps) const;
  std::string describe() const;

 private:
  class Worker;

  /// A row of samples, from the first tap of a strip's first output.
  struct Source {
    Index along_stream;
    Index across;

    auto operator<=>(const Source&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs
  };

  struct Pass {
    StripKernel kernel;
    int rows;
    int columns;
    bool streams;
  };

  explicit Strips(const Order& order)
      : problem_(order.problem),
        row_{problem_, order.vector_bytes},
        outgrows_caches_(order.outgrows_caches),
        fetches_(order.fetches) {}

  bool assign_axes();
  bool can_spread_weights(std::span<const Axis> outer_axes) const;
  bool can_make_rows();
  bool add_single_pass(std::span<const Index> nonzero);
  bool add_separate_passes();
  bool add_pass(Stencil stencil);
  void cut_into_items(int tasks);
  Index item_count() const { return batches_ * chunks_ * bands_ * segments_; }
  Stretch segment(Index n) const;

  Problem problem_;
  RowShape row_;
  Axis stream_;
  Axis cross_;  ///< or else it has one row
  std::vector<Axis> batch_axes_;
  bool outgrows_caches_;
  bool fetches_;
  bool has_filled_rows_ = false;
  bool has_negated_rows_ = false;

  /// A separable filter has one along the rows, maybe one across, and one along the stream axis.
  std::vector<Pass> passes_;
  std::vector<Source> sources_;  ///< of a single pass

  /// An item is one batch, one chunk of the stream axis, one band of the cross axis and one segment of the rows.
  Index batches_ = 1;
  Index chunks_ = 1;
  Index bands_ = 1;
  Index band_ = 1;
  Index segments_ = 1;
  Index segment_ = 1;  ///< vectors, but for the last, which also has those that are left
  int tasks_ = 1;
  Index task_bytes_ = 0;
};

}  // namespace faltung::detail::host
