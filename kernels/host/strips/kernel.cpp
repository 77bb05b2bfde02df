// A kernel has the code of the blocks at the head of a row, a loop over those in its middle, and that of its tail.
#include "kernels/host/strips/kernel.hpp"

#include "kernels/host/strips/writing.hpp"

namespace faltung::detail::host {
namespace {

constexpr Index most_code_bytes = 64 << 10;

/// The whole blocks that have all their outputs, and read nothing beyond the ends. Realigned stores treat the first and
/// the last vector apart.
Stretch middle_of(const Stencil& stencil, const RowShape& row) {
  const auto [low, high] = std::ranges::minmax(stencil.taps, {}, &Stencil::Tap::position);
  const Index step = stencil.columns * row.lanes();
  const auto up_to = [&](Index position) { return greater<Index>(position - row.first, 0); };
  Index begin = row.first < 0 || stencil.realigns ? 1 : 0;
  Index end = up_to(row.outputs() - (stencil.realigns ? 1 : 0)) / step;
  if (stencil.reads_input) {
    begin = greater(begin, ceil_div(up_to(-low.position), step));
    end = lesser(end, up_to(row.round_down(row.samples()) - high.position) / step);
  }
  return begin < end ? Stretch{begin * stencil.columns, end * stencil.columns} : Stretch{0, 0};
}

/// Goes on along the rows, by a number of bytes or by that at an address.
void advance(Writing& kernel, auto bytes) {
  kernel.code.add(registers::source_offset, bytes);
  kernel.code.add(registers::target_offset, bytes);
  if (kernel.row.is_lanewise()) kernel.code.add(registers::weights, bytes);
}

void write_entry(Writing& kernel) {
  x86::Assembler& code = kernel.code;
  code.move(registers::strip, x86::rdi);
  code.load(registers::sources, field(offsetof(Strip, sources)));
  code.load(registers::targets, field(offsetof(Strip, targets)));
  code.load(registers::source_offset, field(offsetof(Strip, source_offset)));
  code.load(registers::target_offset, field(offsetof(Strip, target_offset)));
  code.load(registers::weights, field(offsetof(Strip, weights)));
  code.load(registers::constants, field(offsetof(Strip, constants)));
  code.load(registers::count, field(offsetof(Strip, middles)));
  advance(kernel, field(offsetof(Strip, start)));
  write_preparation(kernel);
}

/// The blocks are as even as can be, since a narrow one has few chains that could hide each other's latency.
bool write_blocks(Writing& kernel, Stretch vectors) {
  const Index count = vectors.end - vectors.begin;
  const Index blocks = ceil_div<Index>(count, kernel.stencil.columns);
  for (Index n = 0; n < blocks; ++n) {
    const Stretch own{vectors.begin + count * n / blocks, vectors.begin + count * (n + 1) / blocks};
    write_fetches(kernel, own);
    if (!write_sums(kernel, own) || kernel.code.size() > most_code_bytes) return false;
    write_stores(kernel, own);
    advance(kernel, (own.end - own.begin) * kernel.row.vector_bytes);
  }
  return true;
}

/// The part runs if the Strip's member at `flag` is not 0.
bool write_part(Writing& kernel, std::size_t flag, Stretch vectors) {
  const Index skip = kernel.code.jump_if_zero(field(flag));
  if (!write_blocks(kernel, vectors)) return false;
  if (flag == offsetof(Strip, middles)) kernel.code.repeat(registers::count, skip);
  kernel.code.land(skip);
  return true;
}

}  // namespace

std::optional<StripKernel> StripKernel::of(const Stencil& stencil, const RowShape& row) {
  StripKernel made;
  made.vectors_ = row.vectors();
  made.columns_ = stencil.columns;
  made.targets_ = stencil.targets;
  made.realigns_ = stencil.realigns;
  made.vector_bytes_ = row.vector_bytes;
  made.first_byte_ = row.first * row.element_bytes();
  const auto [begin, end] = made.middle_ = middle_of(stencil, row);
  Writing kernel{stencil, row, made.constants_};
  write_entry(kernel);
  if (!write_part(kernel, offsetof(Strip, has_head), {0, begin}) ||
      !write_part(kernel, offsetof(Strip, middles), {begin, lesser(begin + stencil.columns, end)}) ||
      !write_part(kernel, offsetof(Strip, has_tail), {end, row.vectors()}))
    return {};
  kernel.code.finish();
  made.code_ = x86::executable(kernel.code.bytes());
  return made.code_ ? std::optional(std::move(made)) : std::nullopt;
}

Strip StripKernel::strip_of(Stretch vectors) const {
  const Index inner = lesser(vectors.end, middle_.end) - greater(vectors.begin, middle_.begin);
  return {.constants = constants_.data(),
          .start = first_byte_ + vectors.begin * vector_bytes_,
          .has_head = vectors.begin < middle_.begin ? 1 : 0,
          .middles = greater<Index>(inner, 0) / columns_,
          .has_tail = vectors.end > middle_.end ? 1 : 0,
          .may_realign = vectors == Stretch{0, vectors_} ? 1 : 0};
}

/// A part shares a line with each of its neighbours, which other tasks may have. So its first block and its last vector
/// are stored as they lie.
void StripKernel::realign_part(const Strip& part) const {
  Strip strip = part;
  const auto before = [&](int target, Index start) {
    return bit_cast<void*>(strip.targets[target] + strip.target_offset + start - vector_bytes_);
  };
  const Index end = strip.start + (strip.has_head * middle_.begin + strip.middles * columns_) * vector_bytes_;
  if (strip.has_head == 0) {
    Strip first = strip;
    first.middles = 1;
    first.has_tail = 0;
    call(first);
    strip.start += columns_ * vector_bytes_;
    --strip.middles;
    for (int r = 0; r < targets_; ++r) std::memcpy(&strip.carried[r], before(r, strip.start), sizeof(VectorBytes));
  }
  strip.may_realign = 1;
  call(strip);
  for (int r = 0; r < targets_ && strip.has_tail == 0; ++r)
    std::memcpy(before(r, end), &strip.carried[r], sizeof(VectorBytes));
}

}  // namespace faltung::detail::host
