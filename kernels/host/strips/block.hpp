// The straight code of one block, from its vectors to its registers.
#pragma once

#include "kernels/host/strips/writing.hpp"

namespace faltung::detail::host {

/// A list of multiply-adds into sums that lie in the first registers. Their operands share the others: each is made
/// when it is first needed, and one that is in memory gives way if another is needed sooner.
class Block {
 public:
  explicit Block(int sums) : sums_(sums) {}

  /// These return the number of a new vector. Offsets are in bytes.
  int samples(int source, Index offset) { return add({.kind = Kind::samples, .source = source, .offset = offset}); }
  int weight(Index offset) { return add({.kind = Kind::weight, .offset = offset}); }
  int lane_weights(Index offset) { return add({.kind = Kind::lane_weights, .offset = offset}); }
  int constant(Index offset) { return add({.kind = Kind::constant, .offset = offset}); }
  int mix(x86::Mix how, int first, int second, int number) {
    return add({.kind = Kind::mix, .mix = how, .offset = number, .operands = {first, second, -1}});
  }
  /// The first operand, which is used nowhere else, is replaced by the result.
  int operate(x86::VectorOp op, int a, int b, int c) {
    return add({.kind = Kind::operation, .op = op, .operands = {b, c, a}});
  }

  /// The second factor can stay in memory, if it is a whole vector there.
  void add_product(int sum, int first, int second) { steps_.push_back({.sum = sum, .operands = {first, second, -1}}); }

  /// Returns false if the registers are too few.
  bool write(x86::Assembler& code);

 private:
  enum class Kind : unsigned char { samples, weight, lane_weights, constant, mix, operation, product };

  /// It makes a vector, or else adds to a sum.
  struct Step {
    Kind kind = Kind::product;
    x86::VectorOp op = x86::VectorOp::add_product;
    x86::Mix mix = x86::Mix::cut;
    int sum = -1;
    int source = 0;
    Index offset = 0;
    int operands[3] = {-1, -1, -1};
    int next_uses[3] = {};  ///< of each of them, after this one
    int next_use = 0;
    int held = -1;  ///< the register

    bool is_in_memory() const { return kind <= Kind::constant; }
  };

  int add(const Step& step) {
    steps_.push_back(step);
    return static_cast<int>(steps_.size()) - 1;
  }

  void find_uses();
  x86::Address address_of(const Step& step);
  int take_register(int vector, int now);
  int in_register(int vector, int now);
  void write_step(int now);

  int sums_;
  std::vector<Step> steps_;
  x86::Assembler* code_ = nullptr;
  int holders_[x86::most_vector_registers] = {};
  int current_row_ = -1;
  bool fits_ = true;
};

}  // namespace faltung::detail::host
