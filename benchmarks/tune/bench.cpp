#include "bench.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include <faltung/runtime/event.hpp>
#include <faltung/runtime/kernel_cache.hpp>

namespace faltung::tune {

using namespace detail;

Bench::Bench(Device device) : stream(device), input(stream, array_bytes), output(stream, array_bytes) {
  // Each 16-bit word is a normal number near 1 as a half, and as the top of a float or a double.
  std::vector<unsigned short> block(1 << 20);
  std::mt19937 random(1);
  for (auto& word : block) word = 0x3f00 | (random() & 0x80ff);
  for (Index at = 0; at < array_bytes; at += 2 << 20) stream.copy_bytes(input.data() + at, block.data(), 2 << 20);
}

double Bench::seconds(const PreparedKernel& kernel, const Problem& problem, const Operands& operands) const {
  std::array<double, 3> times{};
  for (double& time : times) {
    kernel.run(problem, operands, {{&stream}});
    Timer timer(stream);
    kernel.run(problem, operands, {{&stream}});
    kernel.run(problem, operands, {{&stream}});
    time = timer.seconds() / 2;
  }
  std::sort(times.begin(), times.end());
  return times[1];
}

TensorView view_of(void* data, int bytes, const Indices& extents, const Indices* strides) {
  TensorView view;
  view.data = data;
  view.type = bytes == 1   ? ElementType::uint8
              : bytes == 2 ? ElementType::half
              : bytes == 4 ? ElementType::float32
                           : ElementType::float64;
  view.element_bytes = bytes;
  view.writable = true;
  view.shape(extents, strides);
  view.locate();
  return view;
}

/// Compiling takes far longer than timing, so it runs on every core. The compiler's threads would wait for each other,
/// so these are processes, which never touch the GPU.
void compile_all(const std::vector<Source>& sources) {
  const std::string architecture = Device::gpu(0).properties().architecture;
  const unsigned workers = std::max(std::thread::hardware_concurrency(), 1U);
  unsigned running = 0;
  for (const Source& source : sources) {
    if (running == workers && wait(nullptr) > 0) --running;
    const pid_t child = fork();
    if (child > 0) ++running;
    if (child != 0) continue;
    try {
      KernelCache::instance().binary(source, architecture);
    } catch (const Error&) {
      _exit(1);  // the parent meets the error itself, and reports it
    }
    _exit(0);
  }
  while (wait(nullptr) > 0) {
  }
}

}  // namespace faltung::tune
