// The ranks of a plan, and how they come to the same verdict.
#pragma once

#include <mpi.h>

#include <exception>
#include <vector>

#include <faltung/detail/list.hpp>

namespace faltung::detail::distributed {

/// Throws unless an MPI call has succeeded.
void check(const char* call, int result);

/// Whether MPI may be called. A plan may outlive MPI_Finalize.
bool mpi_is_running() noexcept;

/// The first failure in a rank's work. The work after it is skipped, while the rank keeps its appointments with others.
class Attempt {
 public:
  template <class Work>
  void operator()(const Work& work) noexcept {
    try {
      if (!error_) work();
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  const std::exception_ptr& error() const { return error_; }

 private:
  std::exception_ptr error_;
};

/// A duplicate of a Cartesian communicator, so that no message of the application can meet one of ours.
class ProcessGrid {
 public:
  explicit ProcessGrid(MPI_Comm cartesian);
  ~ProcessGrid();
  ProcessGrid(const ProcessGrid&) = delete;
  ProcessGrid& operator=(const ProcessGrid&) = delete;

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  int dimensions() const { return static_cast<int>(shape_.size()); }

  /// The number of ranks along an axis of the array, and the place of a rank among them. Axes beyond the
  /// communicator's dimensions have one rank.
  int ranks_along(int axis) const { return axis < dimensions() ? shape_[axis] : 1; }
  int coordinate(int rank, int axis) const { return rank / pitch(axis) % ranks_along(axis); }

  /// How far apart the numbers of two ranks are that are neighbours along an axis.
  int pitch(int axis) const;

  /// If any rank has an error, all throw the Error of the lowest of those. An exception of the application's own type
  /// stays what it is on its rank.
  void settle(const std::exception_ptr& error) const;

  /// Runs `work` on each rank, and settles what it throws.
  template <class Work>
  void together(const Work& work) const {
    Attempt attempt;
    attempt(work);
    settle(attempt.error());
  }

  /// The greatest of all ranks' values.
  double greatest(double value) const;

  /// Every rank's value.
  template <class T>
  std::vector<T> gather(const T& value) const {
    std::vector<T> all(size_);
    check("MPI_Allgather", MPI_Allgather(&value, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, handle_));
    return all;
  }

  /// The value of rank `root`.
  template <class T>
  T value_on(int root, T value) const {
    check("MPI_Bcast", MPI_Bcast(&value, sizeof(T), MPI_BYTE, root, handle_));
    return value;
  }

 private:
  MPI_Comm handle_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  std::vector<int> shape_;
};

}  // namespace faltung::detail::distributed
