// The files of faltung-image.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

struct Image {
  int width = 0;
  int height = 0;
  int channels = 0;  ///< grey or RGB, and then perhaps alpha
  std::variant<std::vector<std::uint8_t>, std::vector<std::uint16_t>> samples;

  /// Whether it has alpha, and some pixel is not opaque.
  bool is_transparent() const;
};

enum class Format { png, jpeg };

/// By the extension. Throws if it is neither's.
Format format_of(const std::string& path);

/// A PNG or a JPEG, at its own depth.
Image read_image(const std::string& path);

/// A PNG keeps the depth. A JPEG rounds to 8 bits, and cannot be transparent.
void write_image(const std::string& path, Format format, const Image& image);
