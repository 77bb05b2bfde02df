#include "image_file.hpp"

#include <png.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <csetjmp>
#include <limits>
#include <memory>
#include <stdexcept>

#include "write_file.hpp"

namespace {

template <class Sample>
constexpr int brightest = std::numeric_limits<Sample>::max();

template <class Sample>
Image decode(const std::string& path, Sample* (*load)(const char*, int*, int*, int*, int)) {
  Image image;
  const std::unique_ptr<Sample, void (*)(void*)> data(
      load(path.c_str(), &image.width, &image.height, &image.channels, 0), stbi_image_free);
  if (!data) throw std::runtime_error("cannot read " + path + ": " + stbi_failure_reason());
  image.samples = std::vector(data.get(), data.get() + std::ptrdiff_t{image.width} * image.height * image.channels);
  return image;
}

/// By libpng, since stb writes only 8 bits. It reports an error by a jump, which must pass no destructor.
template <class Sample>
bool encode_png(const Image& image, const std::vector<Sample>& samples, std::string& bytes) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  if (info == nullptr) throw std::bad_alloc();
  if (setjmp(png_jmpbuf(png)) != 0) {
    png_destroy_write_struct(&png, &info);
    return false;
  }
  const auto append = [](png_structp writer, png_bytep data, std::size_t count) {
    append_bytes(png_get_io_ptr(writer), data, static_cast<int>(count));
  };
  png_set_write_fn(png, &bytes, append, [](png_structp) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  const int colours =
      (image.channels > 2 ? PNG_COLOR_MASK_COLOR : 0) | (image.channels % 2 == 0 ? PNG_COLOR_MASK_ALPHA : 0);
  png_set_IHDR(png, info, image.width, image.height, 8 * sizeof(Sample), colours, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  for (std::size_t row = 0; row < samples.size(); row += samples.size() / image.height) {
    png_write_row(png, reinterpret_cast<png_const_bytep>(&samples[row]));
  }
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return true;
}

template <class Sample>
bool encode_jpeg(const Image& image, const std::vector<Sample>& samples, std::string& bytes) {
  constexpr int quality = 95;
  if (image.is_transparent()) throw std::runtime_error("a JPEG cannot hold transparent pixels; write a PNG");
  if (std::max(image.width, image.height) > 65535)
    throw std::runtime_error("a JPEG has at most 65535 pixels a side; write a PNG");
  std::vector<std::uint8_t> rounded(samples.size());
  std::transform(samples.begin(), samples.end(), rounded.begin(),
                 [](int sample) { return (sample * 255 + brightest<Sample> / 2) / brightest<Sample>; });
  return stbi_write_jpg_to_func(append_bytes, &bytes, image.width, image.height, image.channels, rounded.data(),
                                quality) != 0;
}

}  // namespace

bool Image::is_transparent() const {
  const auto any_alpha_is_short = [&]<class Sample>(const std::vector<Sample>& all) {
    for (std::size_t alpha = channels - 1; alpha < all.size(); alpha += channels) {
      if (all[alpha] != brightest<Sample>) return true;
    }
    return false;
  };
  return channels % 2 == 0 && std::visit(any_alpha_is_short, samples);
}

Format format_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".png") return Format::png;
  if (extension == ".jpg" || extension == ".jpeg") return Format::jpeg;
  throw std::runtime_error("cannot write " + path + ": its name must end in .png, .jpg or .jpeg");
}

Image read_image(const std::string& path) {
  return stbi_is_16_bit(path.c_str()) != 0 ? decode(path, stbi_load_16) : decode(path, stbi_load);
}

void write_image(const std::string& path, Format format, const Image& image) {
  std::string bytes;
  const auto encode = [&](const auto& samples) {
    return format == Format::png ? encode_png(image, samples, bytes) : encode_jpeg(image, samples, bytes);
  };
  if (!std::visit(encode, image.samples)) throw std::runtime_error("cannot encode " + path);
  write_file(path, bytes);
}
