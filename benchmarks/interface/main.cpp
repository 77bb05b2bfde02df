#include <cstdio>
#include <optional>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <faltung/faltung.hpp>

#include "common/arguments.hpp"
#include "parts.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(usage: faltung-bench-interface [--device host|gpu] [--only functors|images] [--small]

Times and checks what the interface offers beyond a plain call: sources and sinks, other element types,
`window` and `renormalize`. The functors run on Kokkos's default space, so on a GPU they need a Kokkos built for one.
Arrays are 512^3 and 8192^2 on a GPU, 192^3 and 2048^2 on the host, and tiny with --small. OMP_NUM_THREADS sets the
host's threads.
)";

int host_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

void run(Arguments arguments) {
  const std::string device = arguments.choice("--device", {"any", "host", "gpu"});
  const bool gpu = device == "gpu" || (device == "any" && faltung::Device::gpu_count() > 0);
  const std::string only = arguments.choice("--only", {"both", "functors", "images"});
  const bool small = arguments.flag("--small");
  arguments.finish();

  std::optional<faltung::Stream> owned;
  const faltung::StreamRef stream = gpu ? owned.emplace(faltung::Device::gpu()) : faltung::calling_thread();
  const auto ceilings = Ceilings::of(stream, host_threads());
  std::printf("hardware: %s\n%-22s %9s %9s %6s\n", ceilings->hardware().c_str(), "name", "ms", "floor_ms", "share");
  const Index image = gpu ? 8192 : 2048;
  const Index field = gpu ? 512 : 192;
  if (only != "functors") measure_images(stream, *ceilings, small ? 200 : image);
  if (only == "images") return;
  if (gpu == std::is_same_v<Kokkos::DefaultExecutionSpace, Kokkos::DefaultHostExecutionSpace>) {
    std::printf("functors: not measured, because Kokkos's default space is %s\n",
                Kokkos::DefaultExecutionSpace::name());
    return;
  }
  const Kokkos::ScopeGuard kokkos;
  measure_wave(small ? 30 : field);
  measure_functors(small ? 200 : image, small ? 30 : field);
}

}  // namespace

void print_line(const std::string& name, double ms, double floor_ms, const std::string& remark) {
  std::printf("%-22s %9.4g ", name.c_str(), ms);
  if (floor_ms > 0) {
    std::printf("%9.4g %5.1f%%  %s\n", floor_ms, 100 * floor_ms / ms, remark.c_str());
  } else {
    std::printf("%16s  %s\n", "", remark.c_str());
  }
  std::fflush(stdout);
}

std::string ratio_text(double ratio, const std::string& of_what) {
  char number[32];
  std::snprintf(number, sizeof(number), "%.2f", ratio);
  return number + (" times " + of_what);
}

}  // namespace bench

int main(int argc, char** argv) try {
  bench::Arguments arguments(argc, argv);
  if (arguments.flag("--help")) {
    std::fputs(bench::usage, stdout);
  } else {
    bench::run(arguments);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-bench-interface: %s\n", error.what());
  return 1;
}
