// Keeps Python's arrays alive while a GPU works on them. The GIL guards all of this.
#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include <faltung/runtime/event.hpp>

#include "array.hpp"
#include "backends/host/fork.hpp"
#include "module.hpp"

namespace faltung::detail::python {
namespace {

/// In `x = f(x)`, a host that runs far ahead would keep every x from being reused. So a call waits for older ones while
/// their other arrays have this many bytes.
constexpr std::size_t most_bytes_held = std::size_t{1} << 30;

/// The calls that a stream has not finished, oldest first.
class Flights {
 public:
  void add(StreamRef stream, std::vector<Loan> loans) {
    if (spare_.empty()) spare_.emplace_back(stream.device());
    stream.record(spare_.back());
    for (const Loan& loan : loans) {
      Held& held = held_[loan.data()];
      if (held.count++ == 0) bytes_ += held.bytes = loan.nbytes();
    }
    flights_.push_back({spare_.back(), std::move(loans)});
    spare_.pop_back();
  }

  /// Moves the loans of finished calls out. Dropping them may run any Python code, so the caller does that last.
  void land(std::vector<Loan>& returned) {
    const bool are_all_over = flights_.size() > 1 && is_over(flights_.back().done);
    for (; !flights_.empty() && (are_all_over || is_over(flights_.front().done)); flights_.pop_front()) {
      for (Loan& loan : flights_.front().loans) {
        const auto held = held_.find(loan.data());
        if (--held->second.count == 0) bytes_ -= held_.extract(held).mapped().bytes;
        returned.push_back(std::move(loan));
      }
      spare_.push_back(flights_.front().done);
    }
  }

  /// The call to wait for, if too much is held. Two always stay in flight, so that the GPU is never idle.
  std::optional<Event> excess() const {
    if (flights_.size() <= 2) return std::nullopt;
    std::size_t allowed = most_bytes_held;
    for (const Loan& loan : flights_.back().loans) allowed += loan.nbytes();
    return bytes_ > allowed ? std::optional(flights_.front().done) : std::nullopt;
  }

  /// Asking takes a tenth of a small call's time, so those share it.
  bool is_worth_asking() const { return flights_.size() >= 16 || bytes_ >= 4 << 20; }

  bool empty() const { return flights_.empty(); }

 private:
  struct Flight {
    Event done;
    std::vector<Loan> loans;
  };
  struct Held {
    int count = 0;
    std::size_t bytes = 0;
  };

  /// After a fault nothing runs any more, and the application's next call on the GPU reports it.
  static bool is_over(const Event& event) try { return event.ready(); } catch (const Error&) {
    return true;
  }

  std::deque<Flight> flights_;
  std::vector<Event> spare_;
  std::unordered_map<const void*, Held> held_;
  std::size_t bytes_ = 0;
};

struct Airspace {
  std::map<std::pair<int, void*>, Flights> streams;
  bool is_watched = false;
};

/// Returns whether the watcher must be woken.
bool keep_alive(StreamRef stream, const nb::list& arrays) {
  // The arrays of a graph are the application's to keep, for as long as it launches that.
  if (stream.capturing()) return false;
  std::vector<Loan> loans;
  for (const nb::handle each : arrays) {
    if (const auto& array = nb::cast<const Array&>(each); !array.view.device.is_host()) loans.push_back(array.loan);
  }
  const auto flights = [&]() -> Flights& {
    return immortal<Airspace>().streams[{stream.device().index(), stream.native_handle()}];
  };
  std::vector<Loan> returned;
  if (flights().is_worth_asking()) flights().land(returned);
  flights().add(stream, std::move(loans));
  for (; const std::optional<Event> oldest = flights().excess(); flights().land(returned)) {
    const WithoutGil released;
    oldest->synchronize();
  }
  return !std::exchange(immortal<Airspace>().is_watched, true);
}

/// Returns whether any call is still in flight, and so whether the watcher must look again.
bool land() {
  auto& [streams, is_watched] = immortal<Airspace>();
  std::vector<Loan> returned;
  for (auto& [stream, flights] : streams) flights.land(returned);
  std::erase_if(streams, [](const auto& entry) { return entry.second.empty(); });
  return is_watched = !streams.empty();
}

}  // namespace

void bind_flights(nb::module_& module) {
  module.def("keep_alive", &keep_alive).def("land", &land);
  module.def("follow", [](StreamRef follower, StreamRef leader) {
    Event done(leader.device());
    leader.record(done);
    follower.wait(done);
  });
}

}  // namespace faltung::detail::python
