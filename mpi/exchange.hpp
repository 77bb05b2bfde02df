// The messages of one step.
#pragma once

#include <optional>
#include <vector>

#include <faltung/detail/distributed.hpp>
#include <faltung/runtime/event.hpp>

#include "mpi/box.hpp"
#include "mpi/process_grid.hpp"

namespace faltung::detail::distributed {

/// The messages that go one way: one for each neighbour, and side by side in the plan's memory.
struct Traffic {
  struct Message {
    int peer = 0;
    Range bytes;
  };

  std::vector<Message> messages;
  Range bytes;
};

/// Sends the outgoing part of the plan's memory, and fills the incoming part. Copies between a GPU and the host go on a
/// stream of their own, beside the sums of the interior. MPI is called with the GPU current, without which UCX before
/// 1.19 refuses its addresses.
class Exchange {
 public:
  Exchange(const ProcessGrid& grid, const Traffic& outgoing, const Traffic& incoming, std::byte* memory, Device device,
           mpi::Transport transport);

  /// Marks the place in `stream` from which the outgoing messages are packed and the last incoming ones are unpacked.
  void mark(const StreamRef& stream);

  /// Waits for that place, and starts all messages. A rank that has failed starts them too.
  void start(Attempt& attempt);

  /// Gives MPI a turn: it may move nothing unless it is called.
  void progress();

  /// Waits for all messages. Later work on `stream` finds the incoming ones in the plan's memory.
  void finish(const StreamRef& stream, Attempt& attempt);

  /// The way that the messages take, in words.
  const char* route() const;

 private:
  struct Requests {
    Requests() = default;
    Requests(const Requests&) = delete;
    Requests& operator=(const Requests&) = delete;
    ~Requests();
    int count() const { return static_cast<int>(all.size()); }

    std::vector<MPI_Request> all;
  };

  Device device_;
  bool was_refused_ = false;  ///< device addresses, by the MPI
  std::byte* memory_;
  Range outgoing_;
  Range incoming_;
  Event packed_;
  Event arrived_;
  std::optional<Stream> copy_stream_;
  Buffer<std::byte> pinned_;  ///< the outgoing bytes, and then the incoming ones
  Requests requests_;
};

/// Whether the MPI says that it cannot take addresses of this build's GPUs. One that cannot be asked does not.
bool mpi_refuses_gpu_memory();

}  // namespace faltung::detail::distributed
