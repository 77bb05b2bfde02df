#include "kernels/fft/host/twiddles.hpp"

#include <complex>
#include <map>
#include <mutex>
#include <numbers>
#include <span>

#include "backends/host/fork.hpp"

namespace faltung::detail::fft {
namespace {

constexpr Index most_points_kept = 1 << 18;

/// exp(-2 pi i k / n)
std::complex<double> root(Index k, Index n) {
  const Index nearest = (k + n / 2) % n - n / 2;
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(nearest) / static_cast<double>(n));
}

}  // namespace

Twiddles::Twiddles(const host::InstructionSet& set, Index points, bool doubles)
    : correlator_(set.correlators[doubles ? 1 : 0]), points_(points) {
  doubles ? fill<double>(set.vector_bytes / 8) : fill<float>(set.vector_bytes / 4);
}

template <class Real>
void Twiddles::fill(int lanes) {
  std::vector<Real> numbers;
  const auto add = [&](std::size_t count, const auto& root_of) {
    numbers.resize(numbers.size() + 2 * count);
    Real* const parts = &*(numbers.end() - static_cast<Index>(2 * count));
    for (std::size_t n = 0; n < count; ++n) {
      const std::complex<double> value = root_of(static_cast<Index>(n));
      parts[n] = static_cast<Real>(value.real());
      parts[count + n] = static_cast<Real>(value.imag());
    }
  };
  for (Index rows = points_ / lanes; rows > lanes; rows /= radices_.back()) {
    const int radix = radices_.emplace_back(lesser<Index>(rows / lanes, host::LineTransform::widest));
    for (Index n = 0; n < rows / radix; ++n) {
      for (int k = 1; k < radix; ++k) add(1, [&](Index /*lane*/) { return root(n * k, rows); });
    }
  }
  const Index block_points = Index{lanes} * lanes;
  for (int row = 0; row < lanes; ++row) add(lanes, [&](Index lane) { return root(row * lane, block_points); });
  for (Index block = 0; block < points_ / block_points; ++block) {
    // Each pass has sorted the frequencies by their lowest digit.
    Index frequency = 0;
    Index digits = block;
    for (auto radix = radices_.rbegin(); radix != radices_.rend(); digits /= *radix++)
      frequency = frequency * *radix + digits % *radix;
    add(lanes, [&](Index lane) { return root(frequency * lane, points_); });
  }
  const auto bytes = std::as_bytes(std::span(numbers));
  table_.assign(bytes.begin(), bytes.end());
}

std::shared_ptr<const Twiddles> Twiddles::of(Index points, bool doubles) {
  const auto make = [&] { return std::make_shared<const Twiddles>(host::instruction_set(), points, doubles); };
  if (points > most_points_kept) return make();
  struct Kept {
    host::ForkSafeMutex mutex;
    std::map<std::pair<Index, bool>, std::shared_ptr<const Twiddles>> tables;
  };
  Kept& kept = immortal<Kept>();
  const std::scoped_lock lock(kept.mutex);
  auto& twiddles = kept.tables[{points, doubles}];
  if (!twiddles) twiddles = make();
  return twiddles;
}

void Twiddles::correlate(void* points, const void* spectrum) const {
  correlator_({points_, {radices_.data(), std::ssize(radices_)}, table_.data()}, static_cast<std::byte*>(points),
              static_cast<const std::byte*>(spectrum));
}

}  // namespace faltung::detail::fft
