// Blurs a picture with a Gaussian, as scipy.ndimage.gaussian_filter does. Opaque pixels stay integers of 8 or 16 bits
// on both sides: the library converts as it loads, sums in float, and rounds once as it stores.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include <faltung/faltung.hpp>

#include "image_file.hpp"

using namespace faltung;

namespace {

template <class Sample>
void blur(std::vector<Sample>& samples, const Indices& extents, const Tensor<float>& taps, const Stream& stream) {
  const Buffer<Sample> sharp(stream, samples.size());
  const Buffer<Sample> blurred(stream, samples.size());

  stream.copy(sharp, samples);
  correlate(stream, tensor(sharp, extents), separable(taps, taps), tensor(blurred, extents),
            {.axes = {0, 1}, .boundary = Boundary::reflect});
  stream.copy(samples, blurred).synchronize();
}

/// Weights each colour by its pixel's alpha, so that one which cannot be seen adds nothing to its neighbours.
template <class Sample>
void blur_with_alpha(std::vector<Sample>& samples, const Indices& extents, const Tensor<float>& taps,
                     const Stream& stream) {
  const auto channels = static_cast<std::size_t>(extents[2]);
  const auto alpha_of = [&](std::size_t n) { return n - n % channels + channels - 1; };
  std::vector<float> weighted(samples.begin(), samples.end());
  for (std::size_t n = 0; n < samples.size(); ++n) {
    if (n != alpha_of(n)) weighted[n] *= weighted[alpha_of(n)];
  }
  blur(weighted, extents, taps, stream);
  for (std::size_t n = 0; n < samples.size(); ++n) {
    const float alpha = weighted[alpha_of(n)];
    const float value = n == alpha_of(n) ? alpha : alpha > 0 ? weighted[n] / alpha : 0;
    samples[n] = static_cast<Sample>(std::min<long>(std::lround(value), std::numeric_limits<Sample>::max()));
  }
}

void blur_file(const std::string& from, const std::string& to, double sigma, Device device) {
  const Format format = format_of(to);
  Image image = read_image(from);
  const Indices extents = {image.height, image.width, image.channels};
  const auto taps = gaussian<float>(sigma);
  const Stream stream(device);
  const auto blur_samples = [&](auto& samples) {
    if (image.is_transparent()) return blur_with_alpha(samples, extents, taps, stream);
    blur(samples, extents, taps, stream);
  };
  std::visit(blur_samples, image.samples);
  write_image(to, format, image);
  std::printf("%s: %d x %d pixels, %zu taps an axis, on %s\n", to.c_str(), image.width, image.height,
              taps.buffer().size(), device.properties().name.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const bool has_device = argc == 7 && words[5] == "--device" && (words[6] == "host" || words[6] == "gpu");
  if ((argc != 5 && !has_device) || words[3] != "--gaussian") {
    std::fputs("usage: faltung-image IN OUT --gaussian SIGMA [--device host|gpu]\nIN and OUT are PNG or JPEG files.\n",
               stderr);
    return 2;
  }
  char* rest = nullptr;
  const double sigma = std::strtod(words[4].c_str(), &rest);
  if (*rest != '\0' || !(sigma > 0 && sigma <= 1000)) {
    throw std::runtime_error("SIGMA is '" + words[4] + "'; expected a number above 0, up to 1000");
  }
  const bool gpu = has_device ? words[6] == "gpu" : Device::gpu_count() > 0;
  blur_file(words[1], words[2], sigma, gpu ? Device::gpu(0) : Device::host());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-image: %s\n", error.what());
  return 1;
}
