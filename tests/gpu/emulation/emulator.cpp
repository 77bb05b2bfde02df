#include "emulator.hpp"

#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

// AddressSanitizer has to be told of each change of stack. Without it these are null.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier)
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** bottom, std::size_t* size);
// NOLINTEND(bugprone-reserved-identifier)
}

namespace faltung::emulation {
namespace {

constexpr std::size_t stack_bytes = std::size_t{128} << 10;

enum class State { ready, at_warp_barrier, at_block_barrier, done };

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

struct Fibre {
  ucontext_t context{};
  std::unique_ptr<char[]> stack{new char[stack_bytes]};
  State state = State::ready;
  unsigned offered[2] = {};  ///< to other lanes, in turn
  int offers = 0;
  std::vector<Copy> open;
  std::deque<std::vector<Copy>> committed;
};

struct Machine {
  const Launch& launch;
  const std::function<void()>& kernel;
  std::vector<Fibre> fibres;
  std::vector<unsigned char> shared = {};
  unsigned block = 0;
  int thread = 0;
  bool votes = false;  ///< since the last barrier of the block
  bool outcome = false;
  const char* fault = nullptr;
  ucontext_t scheduler{};
  const void* scheduler_stack = nullptr;
  std::size_t scheduler_stack_bytes = 0;

  Fibre& running() { return fibres[thread]; }
};

thread_local Machine* machine = nullptr;

void start_switch(void** saved, const void* stack, std::size_t bytes) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(saved, stack, bytes);
}

void finish_switch(void* saved, const void** stack, std::size_t* bytes) {
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(saved, stack, bytes);
}

void suspend(State state) {
  void* saved = nullptr;
  machine->running().state = state;
  start_switch(state == State::done ? nullptr : &saved, machine->scheduler_stack, machine->scheduler_stack_bytes);
  swapcontext(&machine->running().context, &machine->scheduler);
  finish_switch(saved, nullptr, nullptr);
}

void thread_main() {
  finish_switch(nullptr, &machine->scheduler_stack, &machine->scheduler_stack_bytes);
  machine->kernel();
  suspend(State::done);
}

void resume(int thread) {
  void* saved = nullptr;
  machine->thread = thread;
  start_switch(&saved, machine->running().stack.get(), stack_bytes);
  swapcontext(&machine->scheduler, &machine->running().context);
  finish_switch(saved, nullptr, nullptr);
}

void start(Fibre& fibre) {
  fibre.offers = 0;
  fibre.open.clear();
  fibre.committed.clear();
  getcontext(&fibre.context);
  fibre.context.uc_stack = {fibre.stack.get(), 0, stack_bytes};
  makecontext(&fibre.context, thread_main, 0);
}

/// Where the threads [first, first + count) have all stopped.
State common_state(int first, int count) {
  const auto begin = machine->fibres.begin() + first;
  if (std::any_of(begin, begin + count, [&](const Fibre& fibre) { return fibre.state != begin->state; })) {
    throw std::logic_error("some threads did not reach a barrier");
  }
  return begin->state;
}

/// Each warp runs as far as it can before the next one starts.
void run_block() {
  const Launch& launch = machine->launch;
  machine->shared.assign(launch.shared_bytes, 0xff);
  std::for_each(machine->fibres.begin(), machine->fibres.end(), start);
  do {
    for (int n = 0; n < launch.threads; n += launch.warp) {
      const int first = launch.reversed ? launch.threads - launch.warp - n : n;
      do {
        for (int lane = 0; lane < launch.warp; ++lane)
          resume(first + (launch.reversed ? launch.warp - 1 - lane : lane));
      } while (common_state(first, launch.warp) == State::at_warp_barrier);
    }
    machine->outcome = std::exchange(machine->votes, false);
  } while (common_state(0, launch.threads) == State::at_block_barrier);
  if (machine->fault != nullptr) throw std::logic_error(machine->fault);
}

}  // namespace

void run(const Launch& launch, const std::function<void()>& kernel) {
  if (launch.threads % launch.warp != 0) throw std::logic_error("a block must be whole warps");
  const std::unique_ptr<Machine> state(new Machine{launch, kernel, std::vector<Fibre>(launch.threads)});
  machine = state.get();
  for (; machine->block < launch.blocks; ++machine->block) run_block();
}

unsigned thread_index() { return machine->thread; }
unsigned block_index() { return machine->block; }
unsigned block_count() { return machine->launch.blocks; }
void sync_block() { suspend(State::at_block_barrier); }

bool any_in_block(bool condition) {
  machine->votes = machine->votes || condition;
  sync_block();
  return machine->outcome;
}

void sync_warp() { suspend(State::at_warp_barrier); }

unsigned word_of_lane(unsigned word, int further) {
  const int turn = machine->running().offers++ % 2;
  machine->running().offered[turn] = word;
  sync_warp();
  const int lane = machine->thread % 32 + further;
  return lane < 0 || lane >= 32 ? ~0U : machine->fibres[machine->thread + further].offered[turn];
}

unsigned char* shared_memory() { return machine->shared.data(); }

void start_copy(void* to, const void* from, std::size_t bytes) {
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % bytes != 0) {
    machine->fault = "a copy is misaligned";
  } else if (machine->launch.readable && !machine->launch.readable(from, bytes)) {
    machine->fault = "a copy reads outside the input";
  } else if (machine->launch.reversed) {
    std::memcpy(to, from, bytes);
  } else {
    machine->running().open.push_back({to, from, bytes});
  }
}

void commit_copies() {
  Fibre& fibre = machine->running();
  fibre.committed.push_back(std::move(fibre.open));
  fibre.open.clear();
}

void finish_copies(std::size_t pending) {
  for (auto& groups = machine->running().committed; groups.size() > pending; groups.pop_front()) {
    for (const Copy& copy : groups.front()) std::memcpy(copy.to, copy.from, copy.bytes);
  }
}

}  // namespace faltung::emulation
