#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <thread>

#include "../application.hpp"
#include "gpu.hpp"

namespace faltung::test::simulated {
namespace {

using Clock = std::chrono::steady_clock;
using Moment = std::shared_future<Clock::time_point>;

thread_local bool in_callback = false;

/// The application's handle and each launch share it, and the last of them to go runs the callbacks.
struct Graph {
  ~Graph() {
    const bool was_in_callback = std::exchange(in_callback, true);
    for (detail::vendor::Callback* callback : callbacks) callback->run(callback);
    in_callback = was_in_callback;
  }

  std::vector<std::function<void()>> nodes;
  std::vector<detail::vendor::Callback*> callbacks;
};

std::atomic<int> running_captures = 0;
std::atomic<std::uint64_t> last_capture = 0;
thread_local int capture_mode = 0;

/// One for each stream that ever was. Its thread ends whenever there is no work.
struct Queue {
  void push(std::function<void()> work) {
    const std::lock_guard lock(mutex);
    if (capturing) return graph->nodes.push_back(std::move(work));
    tasks.push_back(std::move(work));
    if (!std::exchange(running, true)) std::thread([this] { run(); }).detach();
  }

  void run() {
    std::unique_lock lock(mutex);
    for (; !tasks.empty(); tasks.pop_front(), ++done, progress.notify_all()) {
      const std::function<void()>& work = tasks.front();
      lock.unlock();
      work();
      lock.lock();
    }
    running = false;
  }

  void drain() {
    std::unique_lock lock(mutex);
    progress.wait(lock, [this, end = done + tasks.size()] { return done >= end; });
  }

  std::uint64_t id = 0;
  std::mutex mutex;
  std::condition_variable progress;
  std::deque<std::function<void()>> tasks;
  std::shared_ptr<Graph> graph;
  std::atomic<std::uint64_t> capture = 0;
  std::size_t done = 0;
  bool running = false;
  std::atomic<bool> capturing = false;
  int priority = 0;
  SimulatedContext* context = current;
};

struct Streams {
  std::mutex mutex;
  std::deque<Queue> queues;
  std::map<void*, Queue*> by_handle;
  char handles[1024] = {};

  Queue& add(void* handle) {
    queues.emplace_back().id = queues.size();
    return *(by_handle[handle] = &queues.back());
  }
};

Streams& streams() {
  static auto* const all = new Streams;
  return *all;
}

Queue& queue_of(void* handle) {
  const std::lock_guard lock(streams().mutex);
  const auto found = streams().by_handle.find(handle);
  if (found != streams().by_handle.end()) return *found->second;
  require(handle == nullptr, "no use of a destroyed stream");
  return streams().add(handle);
}

struct SimulatedEvent {
  Moment get() {
    const std::lock_guard lock(mutex);
    require(!captured, "no use outside a capture of an event from inside it");
    return moment;
  }

  std::mutex mutex;
  Moment moment;
  bool captured = false;
};

struct Events {
  std::mutex mutex;
  std::map<void*, std::unique_ptr<SimulatedEvent>> by_handle;
};

Events& events() {
  static auto* const all = new Events;
  return *all;
}

SimulatedEvent& event_of(void* handle) {
  const std::lock_guard lock(events().mutex);
  std::unique_ptr<SimulatedEvent>& event = events().by_handle[handle];
  require(event != nullptr, "no use of a destroyed event");
  if (!event) event = std::make_unique<SimulatedEvent>();
  return *event;
}

Moment moment_of(void* event) { return event_of(event).get(); }

}  // namespace

void require(bool condition, const char* rule) {
  if (!condition) ADD_FAILURE() << "the vendor's rule was broken: " << rule;
}

void call(const char* name) {
  require(current != nullptr, "a context is current");
  require(!in_callback, "a callback does not call the vendor");
  detail::fault_point(name);
}

void enqueue(void* stream, std::function<void()> work) { queue_of(stream).push(std::move(work)); }

void drain_all_streams() {
  std::vector<Queue*> all;
  {
    const std::lock_guard lock(streams().mutex);
    for (Queue& queue : streams().queues) all.push_back(&queue);
  }
  for (Queue* queue : all) queue->drain();
}

bool is_any_stream_capturing() { return running_captures > 0; }

void reset_streams_and_events() {
  drain_all_streams();
  const std::scoped_lock lock(streams().mutex, events().mutex);
  streams().by_handle.clear();
  events().by_handle.clear();
}

}  // namespace faltung::test::simulated

namespace faltung::detail::vendor {

using namespace test::simulated;

void* create_stream(int priority) {
  call("create_stream");
  const std::lock_guard lock(streams().mutex);
  char* handle = streams().handles;
  while (streams().by_handle.contains(handle)) ++handle;
  streams().add(handle).priority = priority;
  return handle;
}

void destroy_stream(void* stream) noexcept {
  call("destroy_stream");
  const std::lock_guard lock(streams().mutex);
  require(streams().by_handle.erase(stream) == 1, "a stream is destroyed once");
}

int stream_priority(void* stream) { return queue_of(stream).priority; }
bool is_per_thread(void*) noexcept { return false; }

std::optional<Place> place_of(void* stream) {
  if (!stream || queue_of(stream).capturing) return std::nullopt;
  SimulatedContext* const context = queue_of(stream).context;
  return Place{context->index, context};
}

std::uint64_t stream_id(void* stream) {
  call("stream_id");
  require(!queue_of(stream).capturing, "no stream's id is asked during a capture");
  return queue_of(stream).id;
}

std::optional<std::uint64_t> capture_id(void* stream) {
  call("capture_id");
  const Queue& queue = queue_of(stream);
  return queue.capturing ? std::optional(queue.capture.load()) : std::nullopt;
}

bool stream_idle(void* stream) {
  call("stream_idle");
  Queue& queue = queue_of(stream);
  const std::lock_guard lock(queue.mutex);
  return queue.tasks.empty();
}

void synchronize_stream(void* stream) {
  call("synchronize_stream");
  require(!queue_of(stream).capturing, "no wait for a stream that is capturing");
  queue_of(stream).drain();
}

void wait_event(void* stream, void* event) {
  call("wait_event");
  require(!queue_of(stream).capturing, "a capture waits for no work outside it");
  if (const Moment moment = moment_of(event); moment.valid()) enqueue(stream, [moment] { moment.wait(); });
}

void enqueue_callback(void* stream, Callback* callback) {
  call("enqueue_callback");
  enqueue(stream, [callback] {
    in_callback = true;
    callback->run(callback);
    in_callback = false;
  });
}

void call_after_graph(void* stream, Callback* callback) {
  call("call_after_graph");
  queue_of(stream).graph->callbacks.push_back(callback);
}

int relax_capture_mode() noexcept { return std::exchange(capture_mode, 1); }
void restore_capture_mode(int mode) noexcept { capture_mode = mode; }
bool default_stream_is_barred() { return false; }

void* create_event(bool) {
  call("create_event");
  auto event = std::make_unique<SimulatedEvent>();
  void* const handle = event.get();
  const std::lock_guard lock(events().mutex);
  events().by_handle[handle] = std::move(event);
  return handle;
}

void destroy_event(void* event) noexcept {
  call("destroy_event");
  const std::lock_guard lock(events().mutex);
  require(events().by_handle.erase(event) == 1, "an event is destroyed once");
}

void record_event(void* event, void* stream) {
  call("record_event");
  auto& state = event_of(event);
  const std::lock_guard lock(state.mutex);
  state.captured = queue_of(stream).capturing;
  if (state.captured) return;
  const auto promise = std::make_shared<std::promise<Clock::time_point>>();
  state.moment = promise->get_future();
  enqueue(stream, [promise] { promise->set_value(Clock::now()); });
}

bool event_ready(void* event) {
  call("event_ready");
  const Moment moment = moment_of(event);
  return !moment.valid() || moment.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void synchronize_event(void* event) {
  call("synchronize_event");
  if (const Moment moment = moment_of(event); moment.valid()) moment.wait();
}

double elapsed_seconds(void* start, void* stop) {
  return std::chrono::duration<double>(moment_of(stop).get() - moment_of(start).get()).count();
}

}  // namespace faltung::detail::vendor

namespace faltung::test::application {

std::function<void()> capture(void* stream, const std::function<void()>& enqueue, void* target) {
  auto& queue = simulated::queue_of(stream);
  queue.graph = std::make_shared<simulated::Graph>();
  queue.capture = ++simulated::last_capture;
  queue.capturing = true;
  ++simulated::running_captures;
  enqueue();
  --simulated::running_captures;
  queue.capturing = false;
  return [stream, target, graph = std::move(queue.graph)] {
    simulated::enqueue(target ? target : stream, [graph] {
      for (const auto& node : graph->nodes) node();
    });
  };
}

}  // namespace faltung::test::application
