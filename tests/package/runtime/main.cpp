#include <vector>

#include <faltung/runtime.hpp>

int main() {
  using namespace faltung;
  const Stream stream(Device::gpu_count() > 0 ? Device::gpu(0) : Device::host());
  const Buffer<int> buffer(stream, 3);
  std::vector<int> values(3);
  stream.fill(buffer, 7).copy(values, buffer).synchronize();
  return values == std::vector{7, 7, 7} ? 0 : 1;
}
