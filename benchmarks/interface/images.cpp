#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <stdexcept>

#include <faltung/faltung.hpp>

#include "bench/arrays.hpp"
#include "parts.hpp"

namespace bench {
namespace {

using Complex = std::complex<double>;
constexpr double budget_ms = 60;

// The outer product of `line` with itself, given to the library whole or as its factors.
struct Filter {
  std::vector<float> line;
  bool separable = false;
};

template <class T>
Complex widen(const T& value) {
  return static_cast<float>(value);
}

Complex widen(const std::complex<float>& value) { return value; }

template <class T>
class Image {
 public:
  /// `value` makes a sample from a position in the repeated block.
  template <class Value>
  Image(faltung::StreamRef stream, Index n, Value value)
      : stream_(stream), n_(n), in_(stream, n * n), out_(stream, n * n) {
    for (Index i = 0; i < block_length; ++i) block_.push_back(value(i));
    fill_with(stream, in_.data(), n * n, block_);
  }

  /// The time of a plan, whose result is checked to within `tolerance`.
  double time(const Filter& filter, faltung::Options options, double tolerance) {
    options.boundary = faltung::Boundary::nearest;
    const Index k = std::ssize(filter.line);
    std::vector<float> dense;
    for (Index tap = 0; tap < k * k; ++tap) dense.push_back(filter.line[tap / k] * filter.line[tap % k]);
    const auto line = faltung::tensor(filter.line.data(), {k});
    const auto in = faltung::tensor(in_, {n_, n_});
    const auto out = faltung::tensor(out_, {n_, n_});
    const faltung::Plan<> plan =
        filter.separable
            ? faltung::Plan<>(plan_correlate(stream_, in, faltung::separable(line, line), out, options))
            : faltung::Plan<>(plan_correlate(stream_, in, faltung::tensor(dense.data(), {k, k}), out, options));
    const Stopwatch stopwatch = stopwatch_of(stream_);
    const Work call = [&] { plan(stream_, in, out); };
    stream_.zero(out_);
    stopwatch(call);
    const double ms = median_ms(stopwatch, call, budget_ms);
    check(dense, k, options.window.empty() ? 0 : options.window[0].begin, tolerance);
    return ms;
  }

  double floor_ms(Ceilings& ceilings, double fmas_an_output) {
    const double fma_ms = fmas_an_output * static_cast<double>(n_ * n_) / ceilings.fmas_per_ms(false);
    return std::max(fma_ms, ceilings.copy_ms(out_.data(), in_.data(), in_.size_bytes()));
  }

 private:
  // All filters here sum to 1, so the renormalised sum is the plain one where nothing is absent.
  Complex expected(const std::vector<float>& dense, Index k, Index offset) const {
    Complex sum = 0;
    double present = 0;
    for (Index tap = 0; tap < k * k; ++tap) {
      const Index row = std::clamp<Index>(offset / n_ + tap / k - k / 2, 0, n_ - 1);
      const Index column = std::clamp<Index>(offset % n_ + tap % k - k / 2, 0, n_ - 1);
      const Complex sample = widen(block_[(row * n_ + column) % block_length]);
      if (std::isnan(sample.real())) continue;
      sum += sample * double{dense[tap]};
      present += dense[tap];
    }
    return present == 0 ? std::numeric_limits<double>::quiet_NaN() : sum / present;
  }

  void check(const std::vector<float>& dense, Index k, Index margin, double tolerance) const {
    const Index last = n_ - 1 - margin;
    Shape offsets = {margin * n_ + margin, margin * n_ + last, last * n_ + margin, last * n_ + last};
    const Index inner = n_ - 2 * margin;
    for (Index i = 1; i <= 200; ++i) offsets.push_back((margin + i * 7919 % inner) * n_ + margin + i * i * 613 % inner);
    const std::vector<T> found = gather(stream_, out_.data(), offsets);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const Complex want = expected(dense, k, offsets[i]);
      const Complex got = widen(found[i]);
      if (std::isnan(want.real()) ? std::isnan(got.real()) : std::abs(got - want) <= tolerance) continue;
      throw std::runtime_error("output " + std::to_string(offsets[i]) + " is " + std::to_string(got.real()) +
                               ", expected " + std::to_string(want.real()));
    }
  }

  faltung::StreamRef stream_;
  Index n_;
  faltung::Buffer<T> in_;
  faltung::Buffer<T> out_;
  std::vector<T> block_;
};

float noise(Index i) { return static_cast<float>(input_block()[i % block_length]); }

}  // namespace

void measure_images(faltung::StreamRef stream, Ceilings& ceilings, Index n) {
  const Filter three = {{0.1875F, 0.5F, 0.3125F}};
  const auto measure_type = [&](const std::string& name, auto value, double tolerance, double fmas_a_tap) {
    Image<decltype(value(0))> image(stream, n, value);
    const double ms = image.time(three, {}, tolerance);
    print_line("3x3 " + name, ms, image.floor_ms(ceilings, 9 * fmas_a_tap));
  };
  const auto grey = [](Index i) { return static_cast<std::uint8_t>(127 * (1 + noise(i))); };
  const auto half = [](Index i) { return faltung::Half(noise(i)); };
  const auto complex = [](Index i) { return std::complex(noise(i), noise(i + 1000)); };
  measure_type("uint8", grey, 0.501, 1);
  measure_type("half", half, 1e-3, 1);
  measure_type("complex float", complex, 1e-5, 2);

  // A quarter of the samples are land, in runs of 1,000, and one more in a hundred is missing by itself.
  Image<float> whole(stream, n, noise);
  Image<float> ocean(stream, n, [](Index i) {
    return i / 1000 % 4 == 0 || noise(i + 1) > 0.98F ? std::numeric_limits<float>::quiet_NaN() : noise(i);
  });
  const std::vector<float> five = {0.0625F, 0.1875F, 0.375F, 0.25F, 0.125F};
  const std::vector<float> nine = {0.03125F, 0.0625F, 0.125F, 0.15625F, 0.25F, 0.1875F, 0.09375F, 0.0625F, 0.03125F};
  const std::pair<std::string, Filter> filters[] = {{"3x3", three}, {"5x5", {five}}, {"9+9 separable", {nine, true}}};
  for (const auto& [name, filter] : filters) {
    const auto k = static_cast<double>(filter.line.size());
    const double plain = whole.time(filter, {}, 1e-5);
    print_line(name + " float", plain, whole.floor_ms(ceilings, filter.separable ? 2 * k : k * k));
    const double window = whole.time(filter, {.window = {{1, n - 1}, {1, n - 1}}}, 1e-5);
    print_line("  window", window, 0, ratio_text(window / plain, "the plain call"));
    const double renormalized = ocean.time(filter, {.missing = faltung::Missing::renormalize}, 1e-5);
    print_line("  renormalize", renormalized, 0, ratio_text(renormalized / plain, "the plain call"));
  }
}

}  // namespace bench
