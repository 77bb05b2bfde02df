#include "mpi/process_grid.hpp"

#include <new>
#include <string>

#include "core/call/messages.hpp"

namespace faltung::detail::distributed {

void check(const char* call, int result) {
  if (result == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(result, text, &length);
  fail(ErrorCode::device, call, " failed: ", std::string_view(text, length));
}

bool mpi_is_running() noexcept {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

ProcessGrid::ProcessGrid(MPI_Comm cartesian) {
  if (!mpi_is_running()) reject("communicator: MPI is not initialized");
  if (cartesian == MPI_COMM_NULL) reject("communicator: it is MPI_COMM_NULL");
  int topology = MPI_UNDEFINED;
  check("MPI_Topo_test", MPI_Topo_test(cartesian, &topology));
  if (topology != MPI_CART) reject("communicator: it is not Cartesian; make one with MPI_Cart_create");
  int count = 0;
  check("MPI_Cartdim_get", MPI_Cartdim_get(cartesian, &count));
  shape_.resize(count);
  std::vector<int> periods(count);
  std::vector<int> coordinates(count);
  if (count > 0)
    check("MPI_Cart_get", MPI_Cart_get(cartesian, count, shape_.data(), periods.data(), coordinates.data()));
  check("MPI_Comm_rank", MPI_Comm_rank(cartesian, &rank_));
  check("MPI_Comm_size", MPI_Comm_size(cartesian, &size_));
  check("MPI_Comm_dup", MPI_Comm_dup(cartesian, &handle_));
  MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
}

ProcessGrid::~ProcessGrid() {
  if (mpi_is_running()) MPI_Comm_free(&handle_);
}

// The standard numbers the ranks of a Cartesian communicator in row-major order.
int ProcessGrid::pitch(int axis) const {
  int ranks = 1;
  for (int a = axis + 1; a < dimensions(); ++a) ranks *= shape_[a];
  return ranks;
}

double ProcessGrid::greatest(double value) const {
  check("MPI_Allreduce", MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, handle_));
  return value;
}

void ProcessGrid::settle(const std::exception_ptr& error) const {
  int culprit = error ? rank_ : size_;
  ErrorCode code = ErrorCode::device;
  std::string message;
  bool is_foreign = false;
  try {
    if (error) std::rethrow_exception(error);
  } catch (const Error& own) {
    code = own.code();
    message = own.what();
  } catch (const std::bad_alloc&) {
    code = ErrorCode::out_of_memory;
    message = "the host is out of memory";
  } catch (const std::exception& other) {
    message = other.what();
    is_foreign = true;
  } catch (...) {
    message = "it has thrown an exception of an unknown type";
    is_foreign = true;
  }
  check("MPI_Allreduce", MPI_Allreduce(MPI_IN_PLACE, &culprit, 1, MPI_INT, MPI_MIN, handle_));
  if (culprit == size_) return;

  code = value_on(culprit, code);
  message.resize(value_on(culprit, message.size()));
  check("MPI_Bcast", MPI_Bcast(message.data(), static_cast<int>(message.size()), MPI_CHAR, culprit, handle_));
  if (is_foreign) std::rethrow_exception(error);
  fail(code, "rank ", culprit, ": ", message);
}

}  // namespace faltung::detail::distributed
