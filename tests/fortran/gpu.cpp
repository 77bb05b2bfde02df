// A stream and device memory for device.f90.
#include <span>
#include <vector>

#include <faltung/runtime.hpp>

namespace {

const faltung::Stream& stream() {
  static const faltung::Stream only(faltung::Device::gpu(0));
  return only;
}

}  // namespace

extern "C" {

void* gpu_stream() { return faltung::Device::gpu_count() > 0 ? stream().native_handle() : nullptr; }

void* gpu_copy_of(const float* values, int count) {
  static std::vector<faltung::Buffer<float>> buffers;
  stream().copy(buffers.emplace_back(stream(), count), std::span(values, count)).synchronize();
  return buffers.back().data();
}

void gpu_download(float* values, const void* address, int count) {
  stream().copy_bytes(values, address, count * sizeof(float)).synchronize();
}

}  // extern "C"
