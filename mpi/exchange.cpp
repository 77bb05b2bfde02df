#include "mpi/exchange.hpp"

namespace faltung::detail::distributed {

Exchange::Requests::~Requests() {
  if (!mpi_is_running()) return;
  for (MPI_Request& request : all) MPI_Request_free(&request);
}

Exchange::Exchange(const ProcessGrid& grid, const Traffic& outgoing, const Traffic& incoming, std::byte* memory,
                   Device device, mpi::Transport transport)
    : device_(device),
      memory_(memory),
      outgoing_(outgoing.bytes),
      incoming_(incoming.bytes),
      packed_(device),
      arrived_(device) {
  const DeviceScope scope(device_);
  was_refused_ = !device.is_host() && transport == mpi::Transport::gpu_aware && mpi_refuses_gpu_memory();
  if (!device.is_host() && (transport == mpi::Transport::through_host || was_refused_)) {
    copy_stream_.emplace(device, device.priorities().most_urgent);
    pinned_ = Buffer<std::byte>::pinned(device, incoming_.end - outgoing_.begin);
  }
  // MPI counts in int, and keeps the parts of a longer message in order.
  constexpr Index longest = Index{1} << 30;
  const auto add = [&](const char* name, const auto& init, const Traffic::Message& message) {
    for (Index at = message.bytes.begin; at < message.bytes.end; at += longest) {
      MPI_Request request = MPI_REQUEST_NULL;
      std::byte* const data = copy_stream_ ? pinned_.data() + (at - outgoing_.begin) : memory_ + at;
      const auto bytes = static_cast<int>(lesser(message.bytes.end - at, longest));
      check(name, init(data, bytes, MPI_BYTE, message.peer, 0, grid.handle(), &request));
      requests_.all.push_back(request);
    }
  };
  for (const auto& message : incoming.messages) add("MPI_Recv_init", MPI_Recv_init, message);
  for (const auto& message : outgoing.messages) add("MPI_Send_init", MPI_Send_init, message);
}

const char* Exchange::route() const {
  if (was_refused_) return "pinned host memory, since MPI says that it is not GPU-aware";
  return copy_stream_ ? "pinned host memory" : "direct";
}

void Exchange::mark(const StreamRef& stream) {
  if (stream != calling_thread()) stream.record(packed_);
}

void Exchange::start(Attempt& attempt) {
  attempt([&] {
    if (!copy_stream_) return packed_.synchronize();
    copy_stream_->wait(packed_).copy_bytes(pinned_.data(), memory_ + outgoing_.begin, length(outgoing_)).synchronize();
  });
  const DeviceScope scope(device_);
  check("MPI_Startall", MPI_Startall(requests_.count(), requests_.all.data()));
}

void Exchange::progress() {
  const DeviceScope scope(device_);
  int done = 0;
  check("MPI_Testall", MPI_Testall(requests_.count(), requests_.all.data(), &done, MPI_STATUSES_IGNORE));
}

void Exchange::finish(const StreamRef& stream, Attempt& attempt) {
  const DeviceScope scope(device_);
  check("MPI_Waitall", MPI_Waitall(requests_.count(), requests_.all.data(), MPI_STATUSES_IGNORE));
  if (!copy_stream_) return;
  attempt([&] {
    const Use use(*copy_stream_, pinned_, Access::read);
    copy_stream_->copy_bytes(memory_ + incoming_.begin, pinned_.data() + (incoming_.begin - outgoing_.begin),
                             length(incoming_));
    copy_stream_->record(arrived_);
    stream.wait(arrived_);
  });
}

}  // namespace faltung::detail::distributed
