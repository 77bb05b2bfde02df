#include <faltung/backends/host/queue.h>

#include <set>
#include <system_error>

#include <faltung/backends/host/system.h>

namespace faltung::detail::host {
namespace {

thread_local Queue* current_queue = nullptr;

struct OpenQueues {
  std::mutex mutex;
  std::set<std::shared_ptr<StreamState>> queues;
};

}  // namespace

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
  fault_point("pthread_create");
  auto queue = std::make_shared<Queue>();
  try {
    queue->worker_ = std::thread([queue] { queue->work(); });
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::device, std::string("pthread_create failed: ") + error.what());
  }
  count_handles(+1);
  auto& open = immortal<OpenQueues>();
  const std::lock_guard lock(open.mutex);
  open.queues.insert(queue);
  return queue;
}

Queue* Queue::current() noexcept { return current_queue; }

void Queue::work() {
  current_queue = this;
  std::unique_lock lock(mutex_);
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
}

void Queue::close() noexcept {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  has_work_.notify_one();
  if (current() == this) {
    worker_.detach();  // A task held the last reference to its own stream.
  } else {
    worker_.join();
  }
  count_handles(-1);
  auto& open = immortal<OpenQueues>();
  const std::lock_guard lock(open.mutex);
  open.queues.erase(shared_from_this());
}

/// The mutex is held.
void Queue::push(std::function<void()> task) {
  tasks_.push_back(std::move(task));
  ++enqueued_;
  has_work_.notify_one();
}

void Queue::then(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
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
  std::unique_lock lock(mutex_);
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
