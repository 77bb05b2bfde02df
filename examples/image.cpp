// Blurs a picture with a Gaussian, as scipy.ndimage.gaussian_filter does. The pixels stay 8-bit integers on both sides:
// the library converts as it loads, sums in float, and rounds once as it stores.
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <faltung/faltung.hpp>

using namespace faltung;

namespace {

/// A Gaussian that sums to 1, cut off at four standard deviations.
std::vector<float> gaussian(double sigma) {
  const auto radius = static_cast<int>(std::lround(4 * sigma));
  const auto bell = [&](int i) { return std::exp(-0.5 * (i / sigma) * (i / sigma)); };
  double sum = 0;
  for (int i = -radius; i <= radius; ++i) sum += bell(i);
  std::vector<float> taps;
  for (int i = -radius; i <= radius; ++i) taps.push_back(static_cast<float>(bell(i) / sum));
  return taps;
}

void blur(const std::string& from, const std::string& to, double sigma, Device device) {
  int width = 0;
  int height = 0;
  int channels = 0;
  const std::unique_ptr<std::uint8_t, void (*)(void*)> loaded(stbi_load(from.c_str(), &width, &height, &channels, 0),
                                                              stbi_image_free);
  if (!loaded) throw std::runtime_error("cannot read " + from + ": " + stbi_failure_reason());
  const std::span pixels(loaded.get(), static_cast<std::size_t>(height) * width * channels);

  const Stream stream(device);
  const Buffer<std::uint8_t> sharp(stream, pixels.size());
  const Buffer<std::uint8_t> blurred(stream, pixels.size());
  const Indices extents = {height, width, channels};
  const std::vector<float> taps = gaussian(sigma);
  const auto line = tensor(taps.data(), {taps.size()});

  stream.copy(sharp, pixels);
  correlate(stream, tensor(sharp, extents), separable(line, line), tensor(blurred, extents),
            {.axes = {0, 1}, .boundary = Boundary::reflect});
  stream.copy(pixels, blurred).synchronize();

  if (stbi_write_png(to.c_str(), width, height, channels, pixels.data(), 0) == 0) {
    throw std::runtime_error("cannot write " + to);
  }
  std::printf("%s: %d x %d pixels, %zu taps an axis, on %s\n", to.c_str(), width, height, taps.size(),
              device.properties().name.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const bool has_device = argc == 7 && words[5] == "--device" && (words[6] == "host" || words[6] == "gpu");
  if ((argc != 5 && !has_device) || words[3] != "--gaussian") {
    std::fputs("usage: faltung-image IN.png OUT.png --gaussian SIGMA [--device host|gpu]\n", stderr);
    return 2;
  }
  char* rest = nullptr;
  const double sigma = std::strtod(words[4].c_str(), &rest);
  if (*rest != '\0' || !(sigma > 0 && sigma <= 1000)) {
    throw std::runtime_error("SIGMA is '" + words[4] + "'; expected a number above 0, up to 1000");
  }
  const bool gpu = has_device ? words[6] == "gpu" : Device::gpu_count() > 0;
  blur(words[1], words[2], sigma, gpu ? Device::gpu(0) : Device::host());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-image: %s\n", error.what());
  return 1;
}
