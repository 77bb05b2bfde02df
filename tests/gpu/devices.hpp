// The limits of two kinds of GPU, for designing kernels without one.
#pragma once

#include <faltung/runtime/device.hpp>

namespace faltung::testing {

inline DeviceProperties like_hopper(int multiprocessors) {
  DeviceProperties device;
  device.architecture = "sm_90";
  device.multiprocessors = multiprocessors;
  device.warp_width = 32;
  device.max_threads_per_block = 1024;
  device.max_threads_per_multiprocessor = 2048;
  device.registers_per_multiprocessor = 65536;
  device.shared_bytes_per_block = 227 << 10;
  device.shared_bytes_per_multiprocessor = 228 << 10;
  return device;
}

inline DeviceProperties like_gfx90a(int multiprocessors) {
  DeviceProperties device = like_hopper(multiprocessors);
  device.architecture = "gfx90a";
  device.warp_width = 64;
  device.registers_per_multiprocessor = 131072;
  device.shared_bytes_per_block = device.shared_bytes_per_multiprocessor = 64 << 10;
  return device;
}

}  // namespace faltung::testing
