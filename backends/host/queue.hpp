#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "backends/streams/stream_state.hpp"

namespace faltung::detail::host {

/// A scratchpad in host memory.
struct LocalScratchpad {
  Scratchpad get() { return {data, &semaphore}; }

  alignas(256) std::byte data[Scratchpad::bytes] = {};
  unsigned semaphore = 0;
};

/// The host's stream: tasks that one worker thread runs in order. A ticket is the number of tasks enqueued, so waits
/// are exact and cost nothing to prepare.
class Queue final : public StreamState {
 public:
  static std::shared_ptr<Queue> create();

  /// The queue whose worker is the calling thread, if any.
  static Queue* current() noexcept;

  Ticket now() noexcept override;
  bool reached(Ticket ticket) override;
  void block_until(Ticket ticket) override;
  void hold_back(StreamRef waiter, Ticket ticket) override;
  void keep_until(Ticket ticket, const std::shared_ptr<void>& owner) override;
  void pin() noexcept override {}
  void then(std::function<void()> task) override;
  void synchronize() override { block_until(now()); }
  bool idle() override { return reached(now()); }
  int priority() override { return 0; }
  Scratchpad scratchpad() override { return scratchpad_.get(); }
  void close() noexcept override;

 private:
  friend struct OpenQueues;
  void start_worker();
  void forget_worker();
  void work();
  void unlist();
  void push(std::function<void()> task);

  ForkSafeMutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_progressed_;
  std::deque<std::function<void()>> tasks_;
  Ticket enqueued_ = 0;
  Ticket finished_ = 0;
  bool closed_ = false;
  std::thread worker_;
  LocalScratchpad scratchpad_;
};

}  // namespace faltung::detail::host
