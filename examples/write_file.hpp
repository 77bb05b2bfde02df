// How the examples write a file: whole, or not at all.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

/// Throws if it fails, as on a full disk, and then leaves what was at `path` as it was.
inline void write_file(const std::filesystem::path& path, const std::string& bytes) {
  namespace fs = std::filesystem;
  const fs::path target = fs::weakly_canonical(path);
  const fs::file_status before = fs::status(target);
  // A rename would also replace a pipe, a device or a file that is protected.
  const bool replaces = !fs::exists(before) || (fs::is_regular_file(before) && access(target.c_str(), W_OK) == 0);
  fs::path draft = target;
  if (replaces) draft.concat(".").concat(std::to_string(getpid()));

  std::ofstream file(draft, std::ios::binary);
  file << bytes;
  file.close();
  std::error_code error(file ? 0 : errno, std::generic_category());
  if (replaces) {
    std::error_code ignored;
    if (fs::is_regular_file(before)) fs::permissions(draft, before.permissions(), ignored);
    if (!error) fs::rename(draft, target, error);
    if (error) fs::remove(draft, ignored);
  }
  if (error) throw std::system_error(error, "cannot write " + path.string());
}

/// What stb's encoders call, with a std::string.
inline void append_bytes(void* string, void* bytes, int count) {
  static_cast<std::string*>(string)->append(static_cast<const char*>(bytes), count);
}
