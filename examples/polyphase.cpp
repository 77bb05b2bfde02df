// A polyphase filter bank, which splits a complex signal into channels as it arrives. The signal is a matrix with one
// frame of samples in each row. One bank filters each column with its phase of a low-pass; a second takes the Fourier
// transform of each row. Direct sums have the same bits however the signal is cut.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <numbers>
#include <span>
#include <vector>

#include <faltung/faltung.hpp>

#include "picture.hpp"

using namespace faltung;
using std::numbers::pi;
using Sample = std::complex<float>;

namespace {

constexpr Index channels = 64;
constexpr Index taps = 8;  // of each phase
constexpr Index frames = 512;

class Channelizer {
 public:
  explicit Channelizer(StreamRef stream)
      : stream_(stream), history_(Buffer<Sample>::zeroed(stream, (taps - 1) * channels)) {
    for (Index n = 0; n < taps * channels; ++n) {
      const double t = (static_cast<double>(n) + 0.5) / channels - taps / 2.0;
      low_pass_.push_back(static_cast<float>(std::sin(pi * t) / (pi * t) * std::pow(std::cos(pi * t / taps), 2)));
    }
    for (Index c = 0; c < channels; ++c) {
      for (Index p = 0; p < channels; ++p) tones_.emplace_back(std::polar(1.0 / channels, 2 * pi * c * p / channels));
    }
  }

  /// Turns the next frames into as many spectra.
  void push(std::span<const Sample> block, std::span<Sample> spectra) {
    const Index count = std::ssize(block) / channels;
    const Buffer<Sample> signal(stream_, history_.size() + block.size());
    stream_.copy(signal.slice(0, history_.size()), history_).copy(signal.slice(history_.size(), block.size()), block);
    history_ = signal.slice(block.size(), history_.size());

    const auto phases = tensor(low_pass_.data(), {channels, taps}, {1, channels});
    const auto filtered = correlate(stream_, tensor(signal, {taps - 1 + count, channels}), bank(phases, 1),
                                    {.axes = 0, .extent = Extent::valid, .method = Method::direct});

    // A stride of 0 shows each row to every tone, and `correlate` conjugates them.
    const auto rows = tensor(filtered.buffer(), {count, channels, channels}, {channels, 0, 1});
    const auto result = correlate(stream_, rows, bank(tensor(tones_.data(), {channels, channels}), 1),
                                  {.axes = 2, .extent = Extent::valid, .method = Method::direct});
    stream_.copy(spectra, result.buffer());
  }

 private:
  StreamRef stream_;
  Buffer<Sample> history_;
  std::vector<float> low_pass_;
  std::vector<Sample> tones_;
};

/// Feeds the signal in blocks of `count` frames, then `count + growth`, and so on.
std::vector<Sample> in_blocks(const Stream& stream, std::span<const Sample> signal, Index count, Index growth) {
  std::vector<Sample> spectra(signal.size());
  Channelizer channelizer(stream);
  for (Index first = 0; first < frames; first += count, count += growth) {
    const Index samples = std::min(count, frames - first) * channels;
    channelizer.push(signal.subspan(first * channels, samples), std::span(spectra).subspan(first * channels, samples));
  }
  stream.synchronize();
  return spectra;
}

}  // namespace

int main() try {
  // A steady tone in channel 20, and a fainter one that sweeps through all channels.
  std::vector<Sample> signal;
  for (Index n = 0; n < frames * channels; ++n) {
    signal.emplace_back(std::polar(1.0, 2 * pi * 20 * n / channels) +
                        std::polar(0.1, pi * n * n / (frames * channels)));
  }

  const Stream stream(Device::gpu_count() > 0 ? Device::gpu(0) : Device::host());
  const std::vector<Sample> spectra = in_blocks(stream, signal, frames, 0);
  const bool same = in_blocks(stream, signal, 1, 1) == spectra && in_blocks(stream, signal, 100, 0) == spectra;
  const float tone = std::abs(spectra[(frames - 1) * channels + 20]);
  std::printf("Blocks %s one call. Channel 20 has the amplitude %.3f.\n", same ? "equal" : "differ from", tone);

  draw("polyphase.png", 3 * channels, frames, -4, 0,
       [&](int row, int frame) { return std::log10(std::abs(spectra[frame * channels + channels - 1 - row / 3])); });
  return same && std::abs(tone - 1) < 0.01 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-polyphase: %s\n", error.what());
  return 1;
}
