// Runs faltung-image, which lies beside this program, as a user would.
#include <gtest/gtest.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include <faltung/runtime/device.hpp>

#include "image_file.hpp"

namespace {

namespace fs = std::filesystem;

constexpr const char* photograph = "examples/data/ascent.png";
constexpr const char* scipy_blur = "examples/data/ascent-blur.png";

struct Picture {
  explicit Picture(const fs::path& path) {
    unsigned char* data = stbi_load(path.c_str(), &width, &height, &channels, 0);
    if (data != nullptr) pixels.assign(data, data + std::ptrdiff_t{width} * height * channels);
    stbi_image_free(data);
  }

  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<unsigned char> pixels;
};

std::string bytes_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// 16 x 16 pixels: `left` in the left half, and `right` in the other.
template <class Sample>
Image halves(const std::vector<Sample>& left, const std::vector<Sample>& right) {
  std::vector<Sample> samples;
  for (int n = 0; n < 16 * 16; ++n) {
    for (const Sample sample : n % 16 < 8 ? left : right) samples.push_back(sample);
  }
  return {16, 16, static_cast<int>(left.size()), samples};
}

class FaltungImage : public testing::Test {
 protected:
  FaltungImage() { fs::create_directories(folder); }
  ~FaltungImage() override { fs::remove_all(folder); }

  bool run(const fs::path& input, const std::string& options, const std::string& before = "") const {
    const fs::path program = fs::canonical("/proc/self/exe").replace_filename("faltung-image");
    const std::string command = "'" + program.string() + "' '" + input.string() + "' '" + output.string() + "' ";
    return std::system((before + command + options).c_str()) == 0;
  }

  /// One channel of the output has SciPy's grey levels, or those of their negative.
  void expect_scipy_blur(int channels = 1, int channel = 0, bool negative = false) const {
    const Picture found(output);
    const Picture expected(scipy_blur);
    ASSERT_EQ(expected.pixels.size(), 512 * 512);
    ASSERT_EQ(found.width, 512);
    ASSERT_EQ(found.height, 512);
    ASSERT_EQ(found.channels, channels);
    for (std::size_t i = 0; i < expected.pixels.size(); ++i) {
      const int level = found.pixels[i * channels + channel];
      ASSERT_NEAR(negative ? 255 - level : level, expected.pixels[i], 1) << "pixel " << i;
    }
  }

  bool blur(const Image& image) const {
    write_image(folder / "in.png", Format::png, image);
    return run(folder / "in.png", "--gaussian 1");
  }

  /// The opaque half has `colour` and the transparent one another, which must not show.
  template <class Sample>
  void expect_no_bleeding(const std::vector<Sample>& colour, const std::vector<Sample>& hidden) const {
    ASSERT_TRUE(blur(halves(colour, hidden)));
    const auto found = std::get<std::vector<Sample>>(read_image(output).samples);
    const std::size_t channels = colour.size();
    for (std::size_t x = 0; x < 10; ++x) {
      for (std::size_t c = 0; c + 1 < channels; ++c) EXPECT_EQ(found[x * channels + c], colour[c]) << x;
    }
    // The taps of a Gaussian of sigma 1 up to its centre add up to 0.69947.
    EXPECT_NEAR(found[8 * channels - 1], 0.69947 * colour.back(), 1);
    EXPECT_EQ(found[16 * channels - 1], 0);
  }

  fs::path folder = fs::temp_directory_path() / ("faltung-image-" + std::to_string(getpid()));
  fs::path output = folder / "out.png";
};

TEST_F(FaltungImage, MatchesSciPyOnTheHost) {
  ASSERT_TRUE(run(photograph, "--gaussian 2 --device host"));
  expect_scipy_blur();
}

TEST_F(FaltungImage, MatchesSciPyOnTheGpu) {
  if (faltung::Device::gpu_count() == 0) GTEST_SKIP() << faltung::Device::no_gpu_reason();
  ASSERT_TRUE(run(photograph, "--gaussian 2 --device gpu"));
  expect_scipy_blur();
}

TEST_F(FaltungImage, KeepsColoursApart) {
  std::vector<unsigned char> colours;
  for (const unsigned char level : Picture(photograph).pixels) {
    colours.insert(colours.end(), {level, static_cast<unsigned char>(255 - level), level});
  }
  ASSERT_EQ(colours.size(), 512 * 512 * 3);
  ASSERT_NE(stbi_write_png((folder / "in.png").c_str(), 512, 512, 3, colours.data(), 0), 0);
  ASSERT_TRUE(run(folder / "in.png", "--gaussian 2"));
  for (int channel = 0; channel < 3; ++channel) expect_scipy_blur(3, channel, channel == 1);
}

TEST_F(FaltungImage, KeepsSixteenBits) {
  ASSERT_TRUE(blur(halves<std::uint16_t>({1000, 65535, 258}, {1100, 65535, 1})));
  const auto found = std::get<std::vector<std::uint16_t>>(read_image(output).samples);
  EXPECT_EQ(std::vector(&found[0], &found[3]), (std::vector<std::uint16_t>{1000, 65535, 258}));
  EXPECT_EQ(std::vector(&found[21], &found[24]), (std::vector<std::uint16_t>{1030, 65535, 181}));
}

TEST_F(FaltungImage, DoesNotShowTheColourOfTransparentPixels) {
  expect_no_bleeding<std::uint8_t>({200, 10, 30, 255}, {0, 255, 0, 0});
  expect_no_bleeding<std::uint8_t>({20, 128}, {255, 0});
  expect_no_bleeding<std::uint16_t>({65535, 300, 0, 65535}, {0, 65535, 65535, 0});
}

TEST_F(FaltungImage, WritesTheFormatOfTheExtension) {
  for (const char* name : {"out.jpg", "out.JPEG"}) {
    output = folder / name;
    ASSERT_TRUE(blur(halves<std::uint16_t>({25700, 65535}, {51400, 65535})));
    EXPECT_TRUE(bytes_of(output).starts_with("\xFF\xD8\xFF")) << name;
    const Picture found(output);
    ASSERT_EQ(found.width, 16);
    EXPECT_NEAR(found.pixels.front(), 100, 2);
    EXPECT_NEAR(found.pixels.back(), 200, 2);
  }
  for (const char* name : {"out.tiff", "out", "transparent.jpg"}) {
    output = folder / name;
    EXPECT_FALSE(blur(halves<std::uint8_t>({0, 255}, {0, 0}))) << name;
    EXPECT_FALSE(fs::exists(output)) << name;
  }
}

TEST_F(FaltungImage, FailsOnAFullDiskAndKeepsTheOldFile) {
  std::ofstream(output) << "old";
  EXPECT_FALSE(run(photograph, "--gaussian 2 --device host", "trap '' XFSZ; ulimit -f 8; "));
  EXPECT_EQ(bytes_of(output), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(FaltungImage, WritesNothingOnBadInput) {
  for (const char* options : {"", "--gaussian 0", "--gaussian nan", "--gaussian 2x", "--gaussian 2 --device disk"}) {
    EXPECT_FALSE(run(photograph, options)) << options;
  }
  EXPECT_FALSE(run(folder / "missing.png", "--gaussian 2"));
  EXPECT_FALSE(run("examples/data/README.md", "--gaussian 2"));
  EXPECT_FALSE(fs::exists(output));
}

}  // namespace
