// The runtime alone, without Kokkos: a kernel of one's own is compiled when the program first runs, kept in the cache,
// and launched on chunks whose copies overlap it. The Buffers order the three streams, so there are no events.
#include <cstdio>
#include <functional>
#include <numeric>

#include <faltung/runtime.hpp>

using namespace faltung;

namespace {

constexpr unsigned chunk = 1 << 20;
constexpr std::size_t chunks = 8;

const Source source{.name = "scramble.cu", .text = R"(
  extern "C" __global__ void scramble(unsigned* y, const unsigned* x, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = (x[i] ^ x[i] >> 7) * 2654435761U;
  })"};

unsigned scramble(unsigned x) { return (x ^ x >> 7) * 2654435761U; }

using Chunk = Buffer<unsigned>;
using Stage = std::function<void(const Chunk& y, const Chunk& x)>;

Stage on_gpu(StreamRef stream) {
  const Kernel<unsigned*, const unsigned*, unsigned> kernel(KernelCache::instance().get(stream.device(), source),
                                                            "scramble");
  const bool compiled = KernelCache::instance().statistics().compilations > 0;
  std::printf("The kernel %s.\n", compiled ? "was compiled" : "came from the cache on disk");
  return
      [=](const Chunk& y, const Chunk& x) { stream.launch(kernel, {.grid = chunk / 256, .block = 256}, y, x, chunk); };
}

/// The host runs callbacks and no kernels. A Use declares what the library cannot see.
Stage on_host(StreamRef stream) {
  return [=](const Chunk& y, const Chunk& x) {
    const Use reads(stream, x, Access::read), writes(stream, y, Access::write);
    stream.then([to = y.data(), from = x.data()] {
      for (unsigned i = 0; i < chunk; ++i) to[i] = scramble(from[i]);
    });
  };
}

}  // namespace

int main() try {
  const Device device = Device::gpu_count() > 0 ? Device::gpu(0) : Device::host();
  const Stream upload(device), compute(device), download(device);
  const Stage stage = device.is_host() ? on_host(compute) : on_gpu(compute);

  const auto input = Chunk::pinned(device, chunks * chunk);
  const auto output = Chunk::pinned(device, chunks * chunk);
  std::iota(input.data(), input.data() + input.size(), 0U);

  // While one pair of Buffers is computed on, the other is emptied and filled.
  const Chunk x[] = {Chunk(upload, chunk), Chunk(upload, chunk)};
  const Chunk y[] = {Chunk(compute, chunk), Chunk(compute, chunk)};
  for (std::size_t i = 0; i < chunks; ++i) {
    upload.copy(x[i % 2], input.slice(i * chunk, chunk));
    stage(y[i % 2], x[i % 2]);
    download.copy(output.slice(i * chunk, chunk), y[i % 2]);
  }
  download.synchronize();

  std::size_t right = 0;
  for (unsigned i = 0; i < output.size(); ++i) right += output.data()[i] == scramble(i);
  std::printf("%zu of %zu values are right on %s.\n", right, output.size(), device.properties().name.c_str());
  return right == output.size() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-pipeline: %s\n", error.what());
  return 1;
}
