// Runs faltung-image, which lies beside this program, as a user would.
#include <gtest/gtest.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <faltung/backends/device.hpp>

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

class Image : public testing::Test {
 protected:
  Image() { fs::create_directories(folder); }
  ~Image() override { fs::remove_all(folder); }

  bool run(const fs::path& input, const std::string& options) const {
    const fs::path program = fs::canonical("/proc/self/exe").replace_filename("faltung-image");
    const std::string command = "'" + program.string() + "' '" + input.string() + "' '" + output.string() + "' ";
    return std::system((command + options).c_str()) == 0;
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

  fs::path folder = fs::temp_directory_path() / ("faltung-image-" + std::to_string(getpid()));
  fs::path output = folder / "out.png";
};

TEST_F(Image, MatchesSciPyOnTheHost) {
  ASSERT_TRUE(run(photograph, "--gaussian 2 --device host"));
  expect_scipy_blur();
}

TEST_F(Image, MatchesSciPyOnTheGpu) {
  if (faltung::Device::gpu_count() == 0) GTEST_SKIP() << faltung::Device::no_gpu_reason();
  ASSERT_TRUE(run(photograph, "--gaussian 2 --device gpu"));
  expect_scipy_blur();
}

TEST_F(Image, KeepsColoursApart) {
  std::vector<unsigned char> colours;
  for (const unsigned char level : Picture(photograph).pixels) {
    colours.insert(colours.end(), {level, static_cast<unsigned char>(255 - level), level});
  }
  ASSERT_EQ(colours.size(), 512 * 512 * 3);
  ASSERT_NE(stbi_write_png((folder / "in.png").c_str(), 512, 512, 3, colours.data(), 0), 0);
  ASSERT_TRUE(run(folder / "in.png", "--gaussian 2"));
  for (int channel = 0; channel < 3; ++channel) expect_scipy_blur(3, channel, channel == 1);
}

TEST_F(Image, WritesNothingOnBadInput) {
  for (const char* options : {"", "--gaussian 0", "--gaussian nan", "--gaussian 2x", "--gaussian 2 --device disk"}) {
    EXPECT_FALSE(run(photograph, options)) << options;
  }
  EXPECT_FALSE(run(folder / "missing.png", "--gaussian 2"));
  EXPECT_FALSE(run("examples/data/README.md", "--gaussian 2"));
  EXPECT_FALSE(fs::exists(output));
}

}  // namespace
