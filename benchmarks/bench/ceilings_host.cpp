// The host's ceilings, with the widest vectors that the CPU has. This file is compiled with contraction on, so that
// a * b + c is one instruction.
#include <algorithm>
#include <cstring>

#include "ceilings.hpp"

namespace bench {
namespace {

constexpr long fma_rounds = 1 << 18;

template <class T, int bytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(bytes)));  // NOLINT(modernize-use-using): g++ drops it from an alias
};

// Enough chains to keep every FMA unit busy through its latency, and few enough for the registers. Returns the count.
template <class T, int bytes, int chains>
[[gnu::always_inline]] inline double multiply_add() {
  using Vector = typename VectorOf<T, bytes>::type;
  volatile T opaque = static_cast<T>(0.731);
  const Vector factor = Vector{} + opaque;
  const Vector term = Vector{} + opaque;
  Vector sums[chains];
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (long round = 0; round < fma_rounds; ++round) {
#pragma GCC unroll 32
    for (int i = 0; i < chains; ++i) sums[i] = sums[i] * factor + term;
  }
  Vector total = {};
  for (const Vector& sum : sums) total += sum;
  for (std::size_t lane = 0; lane < bytes / sizeof(T); ++lane) opaque = total[lane];
  return 1.0 * fma_rounds * chains * bytes / sizeof(T);
}

template <int bytes>
[[gnu::always_inline]] inline void copy_vectors(char* to, const char* from, std::size_t count) {
  using Vector = typename VectorOf<char, bytes>::type;
  for (std::size_t i = 0; i < count / bytes; ++i) {
    reinterpret_cast<volatile Vector*>(to)[i] = reinterpret_cast<const Vector*>(from)[i];
  }
}

struct InstructionSet {
  const char* name;
  double (*multiply_add)(bool in_double);
  void (*copy)(char* to, const char* from, std::size_t bytes);
};

template <int bytes, int chains>
[[gnu::always_inline]] inline double multiply_add(bool in_double) {
  return in_double ? multiply_add<double, bytes, chains>() : multiply_add<float, bytes, chains>();
}

void copy_128(char* to, const char* from, std::size_t n) { copy_vectors<16>(to, from, n); }

#ifdef __x86_64__
[[gnu::target("avx512f")]] double multiply_add_512(bool in_double) { return multiply_add<64, 24>(in_double); }
[[gnu::target("avx2,fma")]] double multiply_add_256(bool in_double) { return multiply_add<32, 12>(in_double); }
double multiply_add_128(bool in_double) { return multiply_add<16, 12>(in_double); }
[[gnu::target("avx512f")]] void copy_512(char* to, const char* from, std::size_t n) { copy_vectors<64>(to, from, n); }
[[gnu::target("avx2")]] void copy_256(char* to, const char* from, std::size_t n) { copy_vectors<32>(to, from, n); }

InstructionSet widest() {
  if (__builtin_cpu_supports("avx512f")) return {"AVX-512", multiply_add_512, copy_512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {"AVX2", multiply_add_256, copy_256};
  return {"SSE2", multiply_add_128, copy_128};
}
#else
InstructionSet widest() {
  return {"128-bit vectors", [](bool in_double) { return multiply_add<16, 24>(in_double); }, copy_128};
}
#endif

class HostCeilings final : public Ceilings {
 public:
  explicit HostCeilings(int threads) : threads_(threads) {}

  std::string hardware() const override {
    return faltung::Device::host().properties().name + ", " + set_.name + ", " + std::to_string(threads_) +
           (threads_ == 1 ? " thread" : " threads");
  }

  double copy_ms(void* to, const void* from, std::size_t bytes) override {
    const std::size_t share = (bytes / threads_ / 64 + 1) * 64;
    const auto time_copy = [&](auto copy) {
      return time([&](int thread) {
        const std::size_t first = std::min(bytes, thread * share);
        copy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first, std::min(share, bytes - first));
      });
    };
    const double shared_ms = std::min(time_copy(std::memcpy), time_copy(set_.copy));
    // A small array is copied before other threads have woken up.
    return threads_ == 1 ? shared_ms : std::min(shared_ms, HostCeilings(1).copy_ms(to, from, bytes));
  }

  // The best of several medians: a neighbour on the core can only slow a measurement down.
  double fmas_per_ms(bool in_double) override {
    const double fmas = threads_ * set_.multiply_add(in_double);
    double best = 0;
    for (int attempt = 0; attempt < 4; ++attempt) {
      best = std::max(best, fmas / time([&](int) { set_.multiply_add(in_double); }));
    }
    return best;
  }

  double launch_ms() override { return 0; }

 private:
  double time(const std::function<void(int thread)>& work) const {
    const Work call = [&] {
#ifdef _OPENMP
#pragma omp parallel for schedule(static) num_threads(threads_) if (threads_ > 1)
#endif
      for (int thread = 0; thread < threads_; ++thread) work(thread);
    };
    call();
    return median_ms(wall_ms, call, 40);
  }

  int threads_;
  InstructionSet set_ = widest();
};

}  // namespace

std::unique_ptr<Ceilings> host_ceilings(int threads) { return std::make_unique<HostCeilings>(threads); }

}  // namespace bench
