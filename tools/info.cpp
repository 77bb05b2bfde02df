// faltung-info: prints the back ends, the devices, the versions and the kernel cache.

#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>

#include <faltung/runtime.hpp>

namespace {

using namespace faltung;

template <class... Parts>
void row(std::string_view label, const Parts&... parts) {
  std::cout << "  " << std::left << std::setw(18) << label;
  (std::cout << ... << parts) << '\n';
}

std::string size_text(std::size_t bytes) {
  constexpr const char* units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < std::size(units); ++unit) value /= 1024;
  std::ostringstream text;
  text << std::setprecision(4) << value << ' ' << units[unit];
  return text.str();
}

std::string shape_text(const std::array<int, 3>& n) {
  return std::to_string(n[0]) + " x " + std::to_string(n[1]) + " x " + std::to_string(n[2]);
}

const char* yes_or_no(bool value) { return value ? "yes" : "no"; }

void print_build() {
  std::cout << "Faltung " << version() << '\n';
  row("GPU back end", gpu_backend());
  try {
    row("compiler", compiler_version());
  } catch (const Error& error) {
    row("compiler", "none: ", error.what());
  }
  const int count = Device::gpu_count();
  row("GPUs", count, count == 0 ? ": " + Device::no_gpu_reason() : "");
}

void print_gpu_limits(Device gpu) {
  const DeviceProperties& p = gpu.properties();
  row("PCI id", p.pci_id);
  row("driver version", p.driver_version);
  row("ECC", yes_or_no(p.ecc));
  row("multiprocessors", p.multiprocessors, ", with warps of ", p.warp_width);
  row("threads", p.max_threads_per_block, " a block, ", p.max_threads_per_multiprocessor, " a multiprocessor");
  row("registers", p.registers_per_block, " a block, ", p.registers_per_multiprocessor, " a multiprocessor");
  row("shared memory", size_text(p.shared_bytes_per_block), " a block, ", size_text(p.shared_bytes_per_multiprocessor),
      " a multiprocessor");
  row("largest block", shape_text(p.max_block));
  row("largest grid", shape_text(p.max_grid));
  row("managed memory", yes_or_no(p.managed_memory));
  row("virtual memory", yes_or_no(p.virtual_memory));
  std::string peers;
  for (int i = 0; i < Device::gpu_count(); ++i)
    if (i != gpu.index() && gpu.can_access(Device::gpu(i))) peers += (peers.empty() ? "" : ", ") + std::to_string(i);
  row("peers", peers.empty() ? "none" : peers);
}

/// A GPU that another process holds exclusively must not hide the rest.
bool print_device(Device device) try {
  const DeviceProperties& p = device.properties();
  std::cout << '\n' << to_string(device) << ": " << p.name << '\n';
  row("architecture", p.architecture);
  if (device.is_host()) {
    row("threads", p.multiprocessors);
  } else {
    print_gpu_limits(device);
  }
  if (p.l2_bytes > 0) row("L2 cache", size_text(p.l2_bytes));
  const MemoryInfo memory = device.memory();
  row("memory", size_text(memory.free_bytes), " free of ", size_text(memory.total_bytes));
  return true;
} catch (const Error& error) {
  std::cerr << "faltung-info: " << to_string(device) << ": " << error.what() << '\n';
  return false;
}

void print_cache() {
  const KernelCacheOptions options = KernelCache::instance().options();
  const KernelCacheStatistics statistics = KernelCache::instance().statistics();
  std::cout << "\nkernel cache\n";
  row("folder", options.directory.empty() ? "none" : options.directory);
  row("entries", statistics.disk_entries);
  row("size", size_text(statistics.disk_bytes), " of at most ", size_text(options.max_disk_bytes));
}

constexpr const char* usage =
    "usage: faltung-info [--clear-cache]\n"
    "Prints the back ends, the devices, the versions and the kernel cache.\n"
    "  --clear-cache  empties the kernel cache instead\n";

}  // namespace

int main(int argc, char** argv) {
  const std::string_view option = argc == 2 ? argv[1] : "";
  if (option == "--help" || option == "-h") {
    std::cout << usage;
    return 0;
  }
  if (option == "--clear-cache") {
    KernelCache::instance().clear_disk();
    print_cache();
    return 0;
  }
  if (argc > 1) {
    std::cerr << usage;
    return 2;
  }

  print_build();
  bool all_printed = print_device(Device::host());
  for (int i = 0; i < Device::gpu_count(); ++i) all_printed &= print_device(Device::gpu(i));
  print_cache();
  return all_printed ? 0 : 1;
}
