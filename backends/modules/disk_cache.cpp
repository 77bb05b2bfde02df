#include "backends/modules/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <tuple>

namespace faltung::detail {
namespace {

constexpr std::string_view entry_suffix = ".kernel", draft_suffix = ".draft-";
constexpr std::size_t key_digits = 32;

/// A draft of this age belongs to a process that died while writing it.
constexpr std::time_t abandoned_seconds = 3600;

struct Header {
  std::array<char, 8> format = {'f', 'a', 'l', 't', 'u', 'n', 'g', '1'};
  Digest key = {};
  Digest checksum = {};
  bool operator==(const Header&) const = default;
};

Header header_of(const Digest& key, std::span<const std::byte> binary) {
  return {.key = key, .checksum = Hasher().add(binary).digest()};
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

File adopt(int descriptor, const char* mode) {
  File file(descriptor < 0 ? nullptr : fdopen(descriptor, mode));
  if (descriptor >= 0 && !file) close(descriptor);
  return file;
}

void make_private_directories(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

struct Listed {
  std::string path;
  std::size_t bytes = 0;
  timespec used = {};
  bool draft = false;
};

/// The files that this cache wrote.
std::vector<Listed> list(const std::string& directory) {
  std::vector<Listed> files;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(directory.c_str()), closedir);
  while (const dirent* const entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name.find_first_not_of("0123456789abcdef") != key_digits) continue;
    const bool draft = name.substr(key_digits).starts_with(draft_suffix);
    if (!draft && name.substr(key_digits) != entry_suffix) continue;
    std::string path = directory + '/' + entry->d_name;
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid())
      files.push_back({std::move(path), static_cast<std::size_t>(status.st_size), status.st_mtim, draft});
  }
  return files;
}

}  // namespace

Digest cache_key(const Source& source, std::string_view architecture, std::string_view compiler,
                 std::string_view library_build) {
  Hasher hasher;
  hasher.add(library_build).add(compiler).add(architecture).add(source.name).add(source.text);
  hasher.add(source.headers.size());
  for (const auto& [name, text] : source.headers) hasher.add(name).add(text);
  for (const std::string& option : source.options) hasher.add(option);
  return hasher.digest();
}

std::string DiskCache::path_of(const Digest& key) const {
  return directory_ + '/' + to_hex(key) + std::string(entry_suffix);
}

std::optional<std::vector<std::byte>> DiskCache::load(const Digest& key) const {
  if (directory_.empty()) return std::nullopt;
  const File file = adopt(open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), "rb");
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) return std::nullopt;
  const bool trusted = S_ISREG(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
  const auto size = static_cast<std::size_t>(status.st_size);
  if (!trusted || size <= sizeof(Header) || size > max_bytes_) return std::nullopt;

  Header header;
  std::vector<std::byte> binary(size - sizeof(Header));
  if (std::fread(&header, sizeof(header), 1, file.get()) != 1 ||
      std::fread(binary.data(), binary.size(), 1, file.get()) != 1 || header != header_of(key, binary))
    return std::nullopt;
  futimens(fileno(file.get()), nullptr);
  return binary;
}

void DiskCache::store(const Digest& key, std::span<const std::byte> binary) const {
  if (directory_.empty() || sizeof(Header) + binary.size() > max_bytes_) return;
  make_private_directories(directory_);
  std::string draft = directory_ + '/' + to_hex(key) + std::string(draft_suffix) + "XXXXXX";
  File file = adopt(mkostemp(draft.data(), O_CLOEXEC), "wb");
  if (!file) return;
  const Header header = header_of(key, binary);
  const bool written = std::fwrite(&header, sizeof(header), 1, file.get()) == 1 &&
                       std::fwrite(binary.data(), binary.size(), 1, file.get()) == 1 &&
                       std::fclose(file.release()) == 0;
  if (!written || std::rename(draft.c_str(), path_of(key).c_str()) != 0) unlink(draft.c_str());
  shrink_to(max_bytes_);
}

void DiskCache::shrink_to(std::size_t bytes) const {
  std::vector<Listed> files = list(directory_);
  std::sort(files.begin(), files.end(), [](const Listed& a, const Listed& b) {
    return std::tie(a.used.tv_sec, a.used.tv_nsec) > std::tie(b.used.tv_sec, b.used.tv_nsec);
  });
  std::size_t total = 0;
  for (const Listed& file : files) {
    if (!file.draft) total += file.bytes;
    const bool evict = file.draft ? std::time(nullptr) - file.used.tv_sec > abandoned_seconds : total > bytes || !bytes;
    if (evict) unlink(file.path.c_str());
  }
}

DiskCache::Usage DiskCache::usage() const {
  Usage total;
  for (const Listed& file : list(directory_))
    if (!file.draft) total = {total.entries + 1, total.bytes + file.bytes};
  return total;
}

}  // namespace faltung::detail
