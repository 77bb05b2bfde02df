#include "backends/host/system.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>
#include <thread>

namespace faltung::detail::host {
namespace {

[[noreturn]] void fail(const char* call) {
  const int number = errno;
  throw Error(number == ENOMEM ? ErrorCode::out_of_memory : ErrorCode::device,
              std::string(call) + " failed: errno " + std::to_string(number) + " (" +
                  std::generic_category().message(number) + ")");
}

/// The value of the first line "key : value" in a file of /proc; empty if there is none.
std::string read_field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t start = line.find_first_not_of(" \t:", key.size());
    if (line.starts_with(key) && start != std::string::npos) return line.substr(start);
  }
  return {};
}

std::size_t system_size(int name) { return static_cast<std::size_t>(std::max(sysconf(name), 0L)); }

void* map_pages(std::size_t bytes, int protection, int flags, int descriptor = -1) {
  fault_point("mmap");
  void* const address = mmap(nullptr, bytes, protection, flags, descriptor, 0);
  if (address == MAP_FAILED) fail("mmap");
  return address;
}

Handle own_pages(void* address, std::size_t bytes) {
  return {Device::host(), address, [bytes](void* pages) { munmap(pages, bytes); }};
}

struct Descriptor {
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  int number;
};

/// An anonymous file, found through its owner's table of descriptors. It cannot be left behind by a crash.
struct SharedName {
  pid_t process;
  int descriptor;
  ino_t inode;
};

}  // namespace

DeviceProperties properties() {
  DeviceProperties result;
  utsname system{};
  if (uname(&system) == 0) result.architecture = system.machine;
  result.name = read_field("/proc/cpuinfo", "model name");
  if (result.name.empty()) result.name = result.architecture + " processor";
  cpu_set_t allowed;
  result.multiprocessors = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                               ? CPU_COUNT(&allowed)
                               : static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  result.warp_width = 1;
  result.memory_bytes = system_size(_SC_PHYS_PAGES) * page_bytes();
#ifdef _SC_LEVEL2_CACHE_SIZE
  result.l2_bytes = system_size(_SC_LEVEL2_CACHE_SIZE);
#endif
  result.managed_memory = result.virtual_memory = result.reads_pageable_memory = true;
  return result;
}

MemoryInfo memory_info() {
  const std::size_t total = system_size(_SC_PHYS_PAGES) * page_bytes();
  const std::string available = read_field("/proc/meminfo", "MemAvailable");
  const std::size_t free = available.empty() ? system_size(_SC_AVPHYS_PAGES) * page_bytes()
                                             : std::strtoull(available.c_str(), nullptr, 10) * 1024;
  return {std::min(free, total), total};
}

Handle allocate(std::size_t bytes) {
  void* const address = map_pages(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  // Strided sweeps over a large array miss the TLB on small pages.
  if (bytes >= std::size_t{4} << 20) madvise(address, bytes, MADV_HUGEPAGE);
  return own_pages(address, bytes);
}

Handle allocate_shared(std::size_t bytes, vendor::IpcBytes& name) {
  fault_point("memfd_create");
  Descriptor file{memfd_create("faltung", MFD_CLOEXEC)};
  if (file.number < 0) fail("memfd_create");
  struct stat status {};
  if (ftruncate(file.number, static_cast<off_t>(bytes)) != 0) fail("ftruncate");
  if (fstat(file.number, &status) != 0) fail("fstat");
  void* const address = map_pages(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.number);
  const SharedName shared{getpid(), file.number, status.st_ino};
  std::memcpy(name.data(), &shared, sizeof(shared));
  return {Device::host(), address, [bytes, number = std::exchange(file.number, -1)](void* pages) {
            munmap(pages, bytes);
            close(number);
          }};
}

Handle open_shared(const vendor::IpcBytes& name, std::size_t bytes) {
  SharedName shared{};
  std::memcpy(&shared, name.data(), sizeof(shared));
  const std::string path = "/proc/" + std::to_string(shared.process) + "/fd/" + std::to_string(shared.descriptor);
  const auto is_the_buffer = [&](const struct stat& status) {
    return S_ISREG(status.st_mode) && status.st_ino == shared.inode &&
           static_cast<std::size_t>(status.st_size) >= bytes;
  };
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && is_the_buffer(status)) {
    fault_point("open");
    const Descriptor file{open(path.c_str(), O_RDWR | O_CLOEXEC)};
    if (file.number < 0) fail("open");
    if (fstat(file.number, &status) == 0 && is_the_buffer(status))
      return own_pages(map_pages(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.number), bytes);
  }
  throw Error(ErrorCode::invalid_argument, "open_ipc: the exported Buffer is gone, or belongs to another user or node");
}

std::size_t page_bytes() { return system_size(_SC_PAGESIZE); }

Handle reserve(std::size_t bytes) { return own_pages(map_pages(bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS), bytes); }

Handle map(void* address, std::size_t bytes) {
  fault_point("mprotect");
  if (mprotect(address, bytes, PROT_READ | PROT_WRITE) != 0) fail("mprotect");
  return {Device::host(), address, [bytes](void* pages) {
            madvise(pages, bytes, MADV_DONTNEED);
            mprotect(pages, bytes, PROT_NONE);
          }};
}

}  // namespace faltung::detail::host
