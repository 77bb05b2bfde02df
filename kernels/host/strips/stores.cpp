// From a block's sums to its targets.
#include "kernels/host/strips/writing.hpp"

namespace faltung::detail::host {
namespace {

using x86::Address;
using x86::vector_bytes;
using x86::VectorOp;

/// The mask registers of a row's first and last vector, and of a realigned line.
constexpr int head_mask = 1;
constexpr int tail_mask = 2;
constexpr int line_mask = 3;

/// Outputs that go through the caches are fetched so far ahead.
constexpr Index bytes_ahead = 512;

/// A bit for each lane from a position on that is an output.
unsigned outputs_from(const RowShape& row, Index position) {
  const auto below = [&](Index end) { return (1U << std::clamp<Index>(end - position, 0, row.lanes())) - 1; };
  return below(row.outputs()) & ~below(0);
}

int mask_of(const Writing& kernel, Index vector) {
  const Index position = kernel.row.position_of(vector);
  const bool is_whole = position >= 0 && position + kernel.row.lanes() <= kernel.row.outputs();
  return !kernel.stencil.writes_output || is_whole ? 0 : vector == 0 ? head_mask : tail_mask;
}

void find_target(x86::Assembler& code, int n) {
  code.move(registers::row, registers::target_offset);
  code.add(registers::row, Address{registers::targets, n * Index{sizeof(Index)}});
}

class StoreWriter {
 public:
  StoreWriter(Writing& kernel, Stretch vectors)
      : kernel_(kernel),
        code_(kernel.code),
        row_(kernel.row),
        first_(vectors.begin),
        columns_(static_cast<int>(vectors.end - vectors.begin)),
        sums_(kernel.stencil.targets * columns_) {}

  void operator()() {
    if (kernel_.stencil.writes_output) scale();
    if (!kernel_.stencil.streams) return store(false);
    const Index unaligned = code_.jump_if_zero(field(offsetof(Strip, is_aligned)));
    store(true);
    const Index streamed = code_.jump();
    code_.land(unaligned);
    if (kernel_.stencil.realigns) {
      const Index in_parts = code_.jump_if_zero(field(offsetof(Strip, has_whole_rows)));
      for (int r = 0; r < kernel_.stencil.targets; ++r) stream_realigned(r);
      code_.load(registers::weights, field(offsetof(Strip, weights)));
      const Index realigned = code_.jump();
      code_.land(in_parts);
      store(false);
      code_.land(realigned);
    } else {
      store(false);
    }
    code_.land(streamed);
  }

 private:
  static Address column(int c) { return {registers::row, Index{c} * vector_bytes}; }

  int broadcast(const Number& number, int vector) {
    VectorBytes bytes{};
    row_.element_bytes() == 8 ? bytes.set(0, number.as<double>()) : bytes.set(0, number.as<float>());
    code_.emit(VectorOp::broadcast, vector, 0, Address{registers::constants, kernel_.add_constant(bytes)});
    return vector;
  }

  /// As Scaling does.
  void scale() {
    const Problem& problem = row_.problem;
    if (problem.alpha.is(1) && problem.beta.is(0)) return;
    const int alpha = broadcast(problem.alpha, sums_);
    if (problem.beta.is(0)) {
      for (int sum = 0; sum < sums_; ++sum) code_.emit(VectorOp::multiply, sum, sum, alpha);
      return;
    }
    const int beta = broadcast(problem.beta, sums_ + 1);
    const int old = sums_ + 2;
    for (int sum = 0; sum < sums_; ++sum) {
      const int c = sum % columns_;
      if (c == 0) find_target(code_, sum / columns_);
      code_.emit(VectorOp::multiply, old, beta, column(c), mask_of(kernel_, first_ + c));
      code_.emit(VectorOp::scale_and_add, sum, alpha, old);
    }
  }

  void store(bool past_caches) {
    for (int sum = 0; sum < sums_; ++sum) {
      const int c = sum % columns_;
      const int mask = mask_of(kernel_, first_ + c);
      if (c == 0) find_target(code_, sum / columns_);
      if (kernel_.stencil.fetches && !past_caches) code_.fetch({registers::row, column(c).offset + bytes_ahead}, true);
      code_.emit(past_caches && mask == 0 ? VectorOp::stream : VectorOp::store, sum, 0, column(c), mask);
    }
  }

  /// Only a whole line can pass the caches. Each ends some bytes into a vector, and begins in the one before. The
  /// register of the weights holds the address of the constants plus those bytes, which selects the words and masks.
  void stream_realigned(int r) {
    const int words = sums_;
    const Address carried = field(offsetof(Strip, carried) + r * sizeof(VectorBytes));
    find_target(code_, r);
    code_.distance_to_line(registers::weights, registers::row);
    code_.add(registers::row, registers::weights);
    code_.add(registers::weights, registers::constants);
    code_.emit(VectorOp::load, words, 0, Address{registers::weights, 0});
    int before = sums_ + 1;
    code_.emit(VectorOp::load, before, 0, carried);
    const bool is_last = first_ + columns_ == row_.vectors();
    if (!is_last) code_.emit(VectorOp::store, (r + 1) * columns_ - 1, 0, carried);
    for (int c = 0; c < columns_ + (is_last ? 1 : 0); ++c) {
      const int own = r * columns_ + lesser(c, columns_ - 1);
      const Index position = row_.position_of(first_ + c - 1);
      const bool is_whole = position >= 0 && position + 2 * row_.lanes() - 1 <= row_.outputs();
      code_.emit(VectorOp::replace, before, words, own);
      if (!is_whole) code_.set_mask(line_mask, Address{registers::weights, masks_from(position)});
      code_.emit(is_whole ? VectorOp::stream : VectorOp::store, before, 0, column(c - 1), is_whole ? 0 : line_mask);
      before = own;
    }
  }

  Index masks_from(Index position) {
    VectorBytes masks{};
    for (Index n = 0; n < row_.lanes(); ++n) masks.set(n * row_.element_bytes() / 4, outputs_from(row_, position + n));
    return kernel_.add_constant(masks);
  }

  Writing& kernel_;
  x86::Assembler& code_;
  const RowShape& row_;
  Index first_;  ///< vector
  int columns_;
  int sums_;
};

}  // namespace

/// The first two constants number their words.
void write_preparation(Writing& kernel) {
  constexpr int words = vector_bytes / 4;
  kernel.constants.resize(2);
  for (int n = 0; n < 2 * words; ++n) kernel.constants[n / words].set(n % words, n);
  for (const Index vector : {Index{0}, kernel.row.vectors() - 1}) {
    if (const int mask = mask_of(kernel, vector))
      kernel.code.set_mask(mask, outputs_from(kernel.row, kernel.row.position_of(vector)));
  }
}

void write_fetches(Writing& kernel, Stretch vectors) {
  for (int r = 0; r < kernel.stencil.targets && kernel.stencil.fetches; ++r) {
    find_target(kernel.code, kernel.stencil.targets + r);
    for (Index c = 0; c < vectors.end - vectors.begin; ++c)
      kernel.code.fetch({registers::row, c * vector_bytes}, false);
  }
}

void write_stores(Writing& kernel, Stretch vectors) { StoreWriter(kernel, vectors)(); }

}  // namespace faltung::detail::host
