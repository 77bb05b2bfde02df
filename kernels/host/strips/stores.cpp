// From a block's sums to its targets.
#include <bit>

#include "kernels/host/strips/writing.hpp"

namespace faltung::detail::host {
namespace {

using x86::Address;
using x86::VectorOp;

/// The mask registers of a row's first and last vector, and of a realigned line.
constexpr int head_mask = 1;
constexpr int tail_mask = 2;
constexpr int line_mask = 3;

/// Outputs that go through the caches are fetched so far ahead.
constexpr Index bytes_ahead = 512;

/// The lanes of the vector at a position that are outputs.
Stretch outputs_among(const RowShape& row, Index position) {
  const auto lane_of = [&](Index output) { return std::clamp<Index>(output - position, 0, row.lanes()); };
  return {lane_of(0), lane_of(row.outputs())};
}

/// A bit for each of those.
unsigned outputs_from(const RowShape& row, Index position) {
  const auto [begin, end] = outputs_among(row, position);
  return (1U << end) - (1U << begin);
}

int mask_of(const Writing& kernel, Index vector) {
  const bool is_whole = outputs_among(kernel.row, kernel.row.position_of(vector)) == Stretch{0, kernel.row.lanes()};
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
      const Index in_parts = code_.jump_if_zero(field(offsetof(Strip, may_realign)));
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
  Address column(int c, Index bytes = 0) const { return {registers::row, c * row_.vector_bytes + bytes}; }
  Stretch lanes_of(int c) const { return outputs_among(row_, row_.position_of(first_ + c)); }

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
      const int mask = mask_of(kernel_, first_ + c);
      if (mask == 0 || row_.has_avx512()) {
        code_.emit(VectorOp::multiply, old, beta, column(c), mask);
      } else {
        load_lanes(old, c);
        code_.emit(VectorOp::multiply, old, beta, old);
      }
      code_.emit(VectorOp::scale_and_add, sum, alpha, old);
    }
  }

  void store(bool past_caches) {
    const bool fetches = kernel_.stencil.fetches && kernel_.stencil.writes_output && !past_caches;
    for (int sum = 0; sum < sums_; ++sum) {
      const int c = sum % columns_;
      const int mask = mask_of(kernel_, first_ + c);
      if (c == 0) find_target(code_, sum / columns_);
      if (fetches && column(c).offset % cache_line == 0) code_.fetch(column(c, bytes_ahead), true);
      if (mask == 0 || row_.has_avx512()) {
        code_.emit(past_caches && mask == 0 ? VectorOp::stream : VectorOp::store, sum, 0, column(c), mask);
      } else {
        store_lanes(sum, c);
      }
    }
  }

  /// These two serve AVX2, whose masked moves are slow on AMD's cores, and may fault there in the lanes they leave out.
  void load_lanes(int to, int c) {
    const Index bytes = row_.element_bytes();
    const auto [begin, end] = lanes_of(c);
    code_.emit(VectorOp::exclusive_or, to, to, to);
    for (Index lane = begin; lane < end; ++lane) {
      code_.emit(VectorOp::broadcast, to + 1, 0, column(c, lane * bytes));
      code_.mix(x86::Mix::blend, to, to, to + 1, (bytes == 8 ? 3 : 1) << lane * bytes / 4);
    }
  }

  void store_lanes(int sum, int c) {
    const Index bytes = row_.element_bytes();
    const auto [begin, end] = lanes_of(c);
    for (Index at = begin * bytes; at < end * bytes;) {
      const auto words = static_cast<int>(std::bit_floor(static_cast<unsigned>(end * bytes - at) / 4));
      if (at > 0) {
        code_.emit(VectorOp::load, sums_, 0, Address{registers::constants, at});
        code_.emit(VectorOp::permute, sums_, sums_, sum);
      }
      code_.store_words(at > 0 ? sums_ : sum, column(c, at), words);
      at += Index{4} * words;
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
      const bool is_whole = row_.begins_whole_line(first_ + c - 1);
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
  constexpr int words = sizeof(VectorBytes) / 4;
  kernel.constants.resize(2);
  for (int n = 0; n < 2 * words; ++n) kernel.constants[n / words].set(n % words, n);
  for (const Index vector : {Index{0}, kernel.row.vectors() - 1}) {
    if (const int mask = mask_of(kernel, vector); mask != 0 && kernel.row.has_avx512())
      kernel.code.set_mask(mask, outputs_from(kernel.row, kernel.row.position_of(vector)));
  }
}

void write_fetches(Writing& kernel, Stretch vectors) {
  if (!kernel.stencil.fetches || !kernel.stencil.reads_input) return;
  for (int r = 0; r < kernel.stencil.targets; ++r) {
    find_target(kernel.code, kernel.stencil.targets + r);
    for (Index at = 0; at < (vectors.end - vectors.begin) * kernel.row.vector_bytes; at += cache_line)
      kernel.code.fetch({registers::row, at}, false);
  }
}

void write_stores(Writing& kernel, Stretch vectors) { StoreWriter(kernel, vectors)(); }

}  // namespace faltung::detail::host
