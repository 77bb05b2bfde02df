// The few instructions of x86-64, with AVX2 or AVX-512, that strips are made of.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "kernels/host/instruction_set.hpp"

namespace faltung::detail::host::x86 {

/// Those of AVX-512. AVX2 has half of each.
inline constexpr int most_vector_bytes = 64;
inline constexpr int most_vector_registers = 32;

/// The general registers that a function need not preserve.
enum Register : unsigned char { rax = 0, rcx = 1, rdx = 2, rsi = 6, rdi = 7, r8 = 8, r9 = 9, r10 = 10, r11 = 11 };

struct Address {
  Register base = rax;
  Index offset = 0;  ///< it fits in 32 bits
};

/// The last operand of a vector instruction: a register, or else memory.
struct Source {
  Source(int vector) : vector(vector) {}
  Source(Address address) : address(address) {}

  int vector = -1;
  Address address;
};

/// Instructions that are written alike, in Intel's order: the first operand gets the result.
enum class VectorOp : unsigned char {
  load,           ///< a = c
  store,          ///< c = a
  stream,         ///< the same, past the caches
  broadcast,      ///< a = one element at c
  exclusive_or,   ///< a = b ^ c
  multiply,       ///< a = b * c
  add_product,    ///< a += b * c
  scale_and_add,  ///< a = a * b + c
  permute,        ///< a = the words of c that the words of b number
  pick,           ///< a = the words of b and c that the words of a number, with AVX-512
  replace,        ///< a = the words of a and c that the words of b number, with AVX-512
  widen,          ///< a = the first floats of c, as doubles
  narrow,         ///< and back
  multiply_doubles,
  add_doubles,
};

/// How two vectors become one, by a number that is part of the instruction.
enum class Mix : unsigned char {
  cut,    ///< with AVX-512: it begins so many words into the first, and goes on in the second
  blend,  ///< with AVX2: each word is that of the second if its bit is set
};

class Assembler {
 public:
  Assembler(bool has_avx512, bool in_double) : has_avx512_(has_avx512), in_double_(in_double) {}

  int vector_registers() const { return has_avx512_ ? most_vector_registers : most_vector_registers / 2; }

  /// Lanes that the `mask` register leaves out are not touched in memory, and are 0 in a register. Mask 0 has all.
  void emit(VectorOp op, int a, int b, Source c, int mask = 0);
  void mix(Mix how, int to, int first, int second, int number);
  /// The first 1, 2 or 4 words of one of the first 16 registers.
  void store_words(int vector, Address to, int words);
  /// Takes rax.
  void set_mask(int mask, unsigned lanes);
  void set_mask(int mask, Address lanes);  ///< which are not based on r8 to r11
  void fetch(Address line, bool for_writing);

  void load(Register to, Address from);
  void move(Register to, Register from);
  void add(Register to, Address from);
  void add(Register to, Register from);
  void add(Register to, Index number);
  /// The bytes from an address to the next cache line.
  void distance_to_line(Register to, Register address);
  void finish();

  /// These jump forward, to where `land` is called with what they return.
  Index jump();
  Index jump_if_zero(Address number);
  void land(Index jump);
  /// Counts down, and jumps back unless that gives 0.
  void repeat(Register count, Index from);

  Index size() const { return std::ssize(bytes_); }
  std::span<const unsigned char> bytes() const { return bytes_; }

 private:
  struct Encoding;

  void put(std::initializer_list<int> bytes);
  void put_word(Index word);
  void put_address(int operand, Address address, Index unit = 1);
  void put_general(int opcode, int operand, Address address);
  void put_general(int opcode, int operand, Register other);
  void put_vex(const Encoding& encoding, int a, int b, const Source& c, bool is_whole = true);
  void put_evex(const Encoding& encoding, int a, int b, const Source& c, int mask);

  bool has_avx512_;
  bool in_double_;
  std::vector<unsigned char> bytes_;
};

/// A copy that can be run, and never written. It is null if the system allows none.
std::shared_ptr<const void> executable(std::span<const unsigned char> bytes);

}  // namespace faltung::detail::host::x86
