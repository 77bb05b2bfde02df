#include "kernels/host/strips/block.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace faltung::detail::host {
namespace {

using x86::VectorOp;

constexpr int never = std::numeric_limits<int>::max();

}  // namespace

void Block::find_uses() {
  for (Step& step : steps_) step.next_use = never;
  for (auto n = static_cast<int>(steps_.size()); n-- > 0;) {
    Step& step = steps_[n];
    for (int k = 0; k < 3 && step.operands[k] >= 0; ++k) step.next_uses[k] = steps_[step.operands[k]].next_use;
    for (int k = 0; k < 3 && step.operands[k] >= 0; ++k) steps_[step.operands[k]].next_use = n;
  }
}

x86::Address Block::address_of(const Step& step) {
  if (step.kind != Kind::samples)
    return {step.kind == Kind::constant ? registers::constants : registers::weights, step.offset};
  if (std::exchange(current_row_, step.source) != step.source) {
    code_->move(registers::row, registers::source_offset);
    code_->add(registers::row, x86::Address{registers::sources, step.source * Index{sizeof(Index)}});
  }
  return {registers::row, step.offset};
}

/// A free one, or else that of the vector in memory which is needed last.
int Block::take_register(int vector, int now) {
  int best = sums_;
  int latest = now;
  for (int r = sums_; r < code_->vector_registers() && latest != never; ++r) {
    const int next_use = holders_[r] < 0 ? never : steps_[holders_[r]].next_use;
    if (next_use > latest && (next_use == never || steps_[holders_[r]].is_in_memory())) best = r, latest = next_use;
  }
  fits_ &= latest > now;
  if (holders_[best] >= 0) steps_[holders_[best]].held = -1;
  holders_[best] = vector;
  return steps_[vector].held = best;
}

int Block::in_register(int vector, int now) {
  const Step& step = steps_[vector];
  if (step.held < 0)
    code_->emit(step.kind == Kind::weight ? VectorOp::broadcast : VectorOp::load, take_register(vector, now), 0,
                address_of(step));
  return step.held;
}

void Block::write_step(int now) {
  Step& step = steps_[now];
  const auto [b, c, a] = step.operands;
  const int replaced = a < 0 ? -1 : in_register(a, now);
  const int first = in_register(b, now);
  const bool stays_in_memory = steps_[c].held < 0 && step.next_uses[1] == never && step.kind != Kind::mix;
  const x86::Source second = stays_in_memory ? x86::Source(address_of(steps_[c])) : in_register(c, now);
  for (int k = 0; k < 3 && step.operands[k] >= 0; ++k) steps_[step.operands[k]].next_use = step.next_uses[k];
  if (step.kind == Kind::mix)
    return code_->mix(step.mix, take_register(now, now), first, second.vector, static_cast<int>(step.offset));
  if (replaced >= 0) holders_[step.held = replaced] = now;
  code_->emit(step.op, replaced >= 0 ? replaced : step.sum, first, second);
}

bool Block::write(x86::Assembler& code) {
  code_ = &code;
  find_uses();
  std::ranges::fill(holders_, -1);
  for (int sum = 0; sum < sums_; ++sum) code.emit(VectorOp::exclusive_or, sum, sum, sum);
  for (int now = 0; now < std::ssize(steps_) && fits_; ++now) {
    if (!steps_[now].is_in_memory()) write_step(now);
  }
  return fits_;
}

}  // namespace faltung::detail::host
