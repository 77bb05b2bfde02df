// The messages of one step.
#pragma once

#include <optional>
#include <vector>

#include <faltung/mpi/share.h>
#include <faltung/backends/event.hpp>
#include <faltung/mpi/call.hpp>

namespace faltung::detail::distributed {

/// Sends the outgoing part of the plan's memory, and fills the incoming part. Copies between a GPU and the host go on a
/// stream of their own, beside the sums of the interior.
class Exchange {
 public:
  Exchange(const Grid& grid, const Share& share, const Buffer<std::byte>& memory, Device device,
           mpi::Transport transport);

  /// Marks the place in `stream` from which the outgoing messages are packed and the last incoming ones are unpacked.
  void mark(const StreamRef& stream);

  /// Waits for that place, and starts all messages.
  void start();

  /// Gives MPI a turn: it may move nothing unless it is called.
  void progress();

  /// Waits for all messages. Later work on `stream` finds the incoming ones in the plan's memory.
  void finish(const StreamRef& stream);

  bool goes_through_host() const { return copy_stream_.has_value(); }

 private:
  struct Requests {
    Requests() = default;
    Requests(const Requests&) = delete;
    Requests& operator=(const Requests&) = delete;
    ~Requests();
    int count() const { return static_cast<int>(all.size()); }

    std::vector<MPI_Request> all;
  };

  std::byte* memory_;
  Range outgoing_;
  Range incoming_;
  Event packed_;
  Event arrived_;
  std::optional<Stream> copy_stream_;
  Buffer<std::byte> pinned_;
  Requests requests_;
};

}  // namespace faltung::detail::distributed
