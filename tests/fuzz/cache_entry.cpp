#include <unistd.h>

#include "backends/modules/disk_cache.hpp"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzz/choices.hpp"
#include "fuzz/targets.hpp"

namespace faltung::test {
namespace {

struct Folder {
  ~Folder() { std::filesystem::remove_all(path); }
  std::filesystem::path path = std::filesystem::temp_directory_path() / ("faltung-fuzz-" + std::to_string(getpid()));
};

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void damage(std::string& file, Choices& choices) {
  const auto place = static_cast<std::size_t>(choices.byte()) % (file.size() + 1);
  switch (choices.between(0, 3)) {
    case 0: return file.resize(place);
    case 1: return static_cast<void>(file.insert(place, 1, static_cast<char>(choices.byte())));
    case 2: return static_cast<void>(file.replace(place, 1, 1, static_cast<char>(choices.byte())));
    default: file.assign(choices.rest().begin(), choices.rest().end());
  }
}

}  // namespace

Outcome try_cache_entry(std::span<const std::uint8_t> bytes) {
  static const Folder folder;
  const detail::DiskCache cache(folder.path, 1 << 20);
  const detail::Digest key = detail::cache_key({.text = "kernel"}, "sm_90", "compiler", "build");

  Choices choices(bytes);
  std::vector<std::byte> binary(choices.between(1, 64));
  for (std::byte& each : binary) each = static_cast<std::byte>(choices.byte());
  cache.store(key, binary);
  const std::string stored = contents(cache.path_of(key));
  std::string file = stored;
  for (auto n = choices.between(0, 3); n > 0; --n) damage(file, choices);
  std::ofstream(cache.path_of(key), std::ios::binary) << file;

  const auto loaded = cache.load(key);
  if (file == stored && loaded != binary) throw std::runtime_error("a whole entry did not load");
  if (!loaded) return Outcome::refused;
  // The bytes may have spelt out another whole entry.
  cache.store(key, *loaded);
  if (contents(cache.path_of(key)) != file) throw std::runtime_error("a damaged entry was loaded");
  return Outcome::compared;
}

}  // namespace faltung::test
