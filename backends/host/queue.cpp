#include "backends/host/queue.hpp"

#include <pthread.h>

#include <memory>
#include <set>
#include <system_error>

#include "backends/host/system.hpp"

namespace faltung::detail::host {
namespace {

thread_local Queue* current_queue = nullptr;

}  // namespace

struct OpenQueues {
  __attribute__((constructor(102))) static void watch_forks() {
    pthread_atfork(nullptr, nullptr, [] {
      for (const auto& queue : immortal<OpenQueues>().queues) queue->forget_worker();
    });
  }

  ForkSafeMutex mutex;
  std::set<std::shared_ptr<Queue>> queues;
};

void synchronize_all_queues() {
  Fences ends;
  {
    auto& open = immortal<OpenQueues>();
    const std::lock_guard lock(open.mutex);
    for (const auto& queue : open.queues) ends.push_back({queue, queue->now()});
  }
  for (const Point& end : ends) end.stream->block_until(end.ticket);
}

std::shared_ptr<Queue> Queue::create() {
  auto queue = std::make_shared<Queue>();
  queue->start_worker();
  count_handles(+1);
  auto& open = immortal<OpenQueues>();
  const std::lock_guard lock(open.mutex);
  open.queues.insert(queue);
  return queue;
}

Queue* Queue::current() noexcept { return current_queue; }

void Queue::start_worker() {
  fault_point("pthread_create");
  try {
    worker_ = std::thread([self = shared_from_this(), this] { work(); });
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::device, std::string("pthread_create failed: ") + error.what());
  }
}

/// For a forked child, in which the next task starts another. What names the parent's threads is replaced without being
/// destroyed, and so are the tasks, which are the parent's to finish.
void Queue::forget_worker() {
  if (current() == this) return;
  std::construct_at(&worker_);
  std::construct_at(&has_work_);
  std::construct_at(&has_progressed_);
  if (finished_ == enqueued_) return;
  std::construct_at(&tasks_);
  finished_ = enqueued_;
  keep_error(std::make_exception_ptr(
      Error(ErrorCode::device, "the process was forked while this stream had work, which only the parent has done")));
}

void Queue::work() {
  current_queue = this;
  std::unique_lock<std::mutex> lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return closed_ || !tasks_.empty(); });
    if (tasks_.empty()) break;
    std::function<void()> task = std::exchange(tasks_.front(), nullptr);
    tasks_.pop_front();
    lock.unlock();
    run(task);
    task = nullptr;  // What a task holds is released before the task counts as done.
    lock.lock();
    ++finished_;
    has_progressed_.notify_all();
  }
  current_queue = nullptr;
  lock.unlock();
  unlist();
}

/// Not before the last task is done: a forked child must hear of any that is not.
void Queue::unlist() {
  auto& open = immortal<OpenQueues>();
  const std::lock_guard lock(open.mutex);
  open.queues.erase(std::static_pointer_cast<Queue>(shared_from_this()));
}

void Queue::close() noexcept {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  has_work_.notify_one();
  if (current() == this) {
    worker_.detach();  // A task held the last reference to its own stream.
  } else if (worker_.joinable()) {
    worker_.join();
  } else {
    unlist();
  }
  count_handles(-1);
}

/// The mutex is held.
void Queue::push(std::function<void()> task) {
  tasks_.push_back(std::move(task));
  ++enqueued_;
  has_work_.notify_one();
}

void Queue::then(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (!closed_ && !worker_.joinable()) start_worker();
  push(std::move(task));
}

void Queue::keep_until(Ticket ticket, const std::shared_ptr<void>& owner) {
  const std::lock_guard lock(mutex_);
  if (finished_ < ticket) push([owner] {});
}

Ticket Queue::now() noexcept {
  const std::lock_guard lock(mutex_);
  return enqueued_;
}

bool Queue::reached(Ticket ticket) {
  const std::lock_guard lock(mutex_);
  return finished_ >= ticket;
}

void Queue::block_until(Ticket ticket) {
  std::unique_lock<std::mutex> lock(mutex_);
  if (current() == this && finished_ < ticket)
    throw Error(ErrorCode::invalid_argument, "a callback cannot wait for the stream that is running it");
  has_progressed_.wait(lock, [&] { return finished_ >= ticket; });
}

void Queue::hold_back(StreamRef waiter, Ticket ticket) {
  if (reached(ticket)) return;
  if (waiter.device().is_host()) {
    waiter.then([self = shared_from_this(), ticket] { self->block_until(ticket); });
  } else {
    // All callbacks of a GPU share one thread of the driver: blocking that could block the very work waited for.
    block_until(ticket);
  }
}

}  // namespace faltung::detail::host
