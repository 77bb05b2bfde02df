#include "kernels/host/strips/assembler.hpp"

#include <sys/mman.h>

#include <cstring>

namespace faltung::detail::host::x86 {
namespace {

int inverse(int number, int bit) { return ~number >> bit & 1; }

}  // namespace

/// The fields of a VEX or EVEX instruction, as Intel's manual names them.
struct Assembler::Encoding {
  int map;  ///< 1 for 0F, 2 for 0F38, 3 for 0F3A
  int opcode;
  bool prefix;  ///< 66
  bool wide;
  int unit = most_vector_bytes;  ///< of EVEX's short offsets
  bool zeroes = true;            ///< what a mask leaves out
};

void Assembler::put(std::initializer_list<int> bytes) {
  for (const int byte : bytes) bytes_.push_back(static_cast<unsigned char>(byte));
}

void Assembler::put_word(Index word) {
  const auto bits = static_cast<int>(word);
  put({bits, bits >> 8, bits >> 16, bits >> 24});
}

void Assembler::put_address(int operand, Address address, Index unit) {
  const Index units = address.offset / unit;
  const bool is_short = address.offset % unit == 0 && units >= -128 && units < 128;
  const int mode = address.offset == 0 ? 0 : is_short ? 1 : 2;
  put({mode << 6 | (operand & 7) << 3 | (address.base & 7)});
  if (mode == 1) put({static_cast<int>(units)});
  if (mode == 2) put_word(address.offset);
}

void Assembler::put_general(int opcode, int operand, Address address) {
  put({0x48 | operand >> 3 << 2 | address.base >> 3, opcode});
  put_address(operand, address);
}

void Assembler::put_general(int opcode, int operand, Register other) {
  put({0x48 | operand >> 3 << 2 | other >> 3, opcode, 0xc0 | (operand & 7) << 3 | (other & 7)});
}

void Assembler::put_vex(const Encoding& encoding, int a, int b, const Source& c, bool is_whole) {
  const int last = c.vector >= 0 ? c.vector : int{c.address.base};
  put({0xc4, inverse(a, 3) << 7 | 0x40 | inverse(last, 3) << 5 | encoding.map,
       (encoding.wide ? 0x80 : 0) | (~b & 15) << 3 | (is_whole ? 4 : 0) | (encoding.prefix ? 1 : 0), encoding.opcode});
  c.vector >= 0 ? put({0xc0 | (a & 7) << 3 | (last & 7)}) : put_address(a, c.address);
}

void Assembler::put_evex(const Encoding& encoding, int a, int b, const Source& c, int mask) {
  const int last = c.vector >= 0 ? c.vector : int{c.address.base};
  put({0x62, inverse(a, 3) << 7 | inverse(last, 4) << 6 | inverse(last, 3) << 5 | inverse(a, 4) << 4 | encoding.map,
       (encoding.wide ? 0x80 : 0) | (~b & 15) << 3 | 4 | (encoding.prefix ? 1 : 0),
       (mask != 0 && encoding.zeroes ? 0x80 : 0) | 0x40 | inverse(b, 4) << 3 | mask, encoding.opcode});
  c.vector >= 0 ? put({0xc0 | (a & 7) << 3 | (last & 7)}) : put_address(a, c.address, encoding.unit);
}

void Assembler::emit(VectorOp op, int a, int b, Source c, int mask) {
  const bool wide = in_double_;
  const auto encoding = [&]() -> Encoding {
    switch (op) {
      case VectorOp::load: return {1, 0x10, wide, wide};                             // vmovups
      case VectorOp::store: return {1, 0x11, wide, wide, most_vector_bytes, false};  // vmovups
      case VectorOp::stream: return {1, 0x2b, wide, wide};                           // vmovntps
      case VectorOp::broadcast:
        return {2, wide ? 0x19 : 0x18, true, wide && has_avx512_, wide ? 8 : 4};    // vbroadcastss
      case VectorOp::exclusive_or: return {1, 0xef, true, false};                   // vpxord
      case VectorOp::multiply: return {1, 0x59, wide, wide};                        // vmulps
      case VectorOp::add_product: return {2, 0xb8, true, wide};                     // vfmadd231ps
      case VectorOp::scale_and_add: return {2, 0xa8, true, wide};                   // vfmadd213ps
      case VectorOp::permute: return {2, 0x16, true, false};                        // vpermps
      case VectorOp::pick: return {2, 0x77, true, false};                           // vpermi2ps
      case VectorOp::replace: return {2, 0x7f, true, false};                        // vpermt2ps
      case VectorOp::widen: return {1, 0x5a, false, false, most_vector_bytes / 2};  // vcvtps2pd
      case VectorOp::narrow: return {1, 0x5a, true, true};                          // vcvtpd2ps
      case VectorOp::multiply_doubles: return {1, 0x59, true, true};                // vmulpd
      default: return {1, 0x58, true, true};                                        // vaddpd
    }
  };
  if (op == VectorOp::widen || op == VectorOp::narrow) b = 0;
  has_avx512_ ? put_evex(encoding(), a, b, c, mask) : put_vex(encoding(), a, b, c);
}

void Assembler::mix(Mix how, int to, int first, int second, int number) {
  if (how == Mix::cut) put_evex({3, 0x03, true, false}, to, second, first, 0);  // valignd
  if (how == Mix::blend) put_vex({3, 0x0c, true, false}, to, first, second);    // vblendps
  put({number});
}

void Assembler::store_words(int vector, Address to, int words) {
  const int opcode = words == 1 ? 0x7e : words == 2 ? 0x13 : 0x11;  // vmovd, vmovlps, vmovups
  put_vex({1, opcode, words == 1, false}, vector, 0, to, false);
}

void Assembler::set_mask(int mask, unsigned lanes) {
  put({0xb8});  // mov eax
  put_word(lanes);
  put({0xc5, 0xf8, 0x92, 0xc0 | mask << 3});  // kmovw
}

void Assembler::set_mask(int mask, Address lanes) {
  put({0xc5, 0xf8, 0x90});  // kmovw
  put_address(mask, lanes);
}

void Assembler::fetch(Address line, bool for_writing) {
  if (line.base >= r8) put({0x41});
  put({0x0f, for_writing ? 0x0d : 0x18});  // prefetchw, prefetcht1
  put_address(for_writing ? 1 : 2, line);
}

void Assembler::load(Register to, Address from) { put_general(0x8b, to, from); }
void Assembler::move(Register to, Register from) { put_general(0x8b, to, from); }
void Assembler::add(Register to, Address from) { put_general(0x03, to, from); }

void Assembler::add(Register to, Register from) { put_general(0x03, to, from); }

void Assembler::add(Register to, Index number) {
  put_general(0x81, 0, to);
  put_word(number);
}

void Assembler::distance_to_line(Register to, Register address) {
  move(to, address);
  put_general(0xf7, 3, to);  // neg
  put_general(0x83, 4, to);  // and
  put({most_vector_bytes - 1});
}

void Assembler::finish() { put({0xc5, 0xf8, 0x77, 0xc3}); }  // vzeroupper, ret

Index Assembler::jump() {
  put({0xe9, 0, 0, 0, 0});
  return size();
}

Index Assembler::jump_if_zero(Address number) {
  put_general(0x83, 7, number);  // cmp
  put({0, 0x0f, 0x84, 0, 0, 0, 0});
  return size();
}

void Assembler::land(Index jump) {
  const auto distance = static_cast<int>(size() - jump);
  std::memcpy(&bytes_[jump - sizeof(distance)], &distance, sizeof(distance));
}

void Assembler::repeat(Register count, Index from) {
  put_general(0xff, 1, count);  // dec
  put({0x0f, 0x85});
  put_word(from - size() - 4);
}

std::shared_ptr<const void> executable(std::span<const unsigned char> bytes) {
  const std::size_t size = bytes.size();
  void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  const std::shared_ptr<void> owner(pages, [size](void* own) { munmap(own, size); });
  std::memcpy(pages, bytes.data(), size);
  return mprotect(pages, size, PROT_READ | PROT_EXEC) == 0 ? owner : nullptr;
}

}  // namespace faltung::detail::host::x86
