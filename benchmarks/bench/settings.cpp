#include "settings.hpp"

#include <algorithm>
#include <thread>

#include <faltung/runtime/device.hpp>

#include "common/arguments.hpp"

namespace bench {
namespace {

template <class Enum>
Enum choose(Arguments& arguments, const std::string& name, const std::vector<std::string>& in_order) {
  return static_cast<Enum>(parse_choice(arguments.text(name, in_order[0]), name, in_order));
}

std::vector<Case> choose_cases(Arguments& arguments, bool gpu) {
  const std::string suite = arguments.text("--suite");
  const Draw draw{.count = static_cast<int>(std::min<Index>(arguments.number("--random", 0, 0), 100000)),
                  .seed = static_cast<unsigned>(arguments.number("--seed", 1, 0)),
                  .bytes = gpu ? 100'000'000 : 16'000'000,
                  .fewest_taps = arguments.number("--fewest-taps", 1, 1),
                  .most_taps = arguments.number("--most-taps", most_direct_taps, 16)};
  if (suite.empty() == (draw.count == 0))
    throw std::runtime_error("give either --suite FILE or --random N; see --help");
  if (draw.fewest_taps > draw.most_taps) throw std::runtime_error("--fewest-taps is more than --most-taps");
  std::vector<Case> cases = draw.count > 0 ? random_cases(draw) : read_suite(suite);
  cases = select(cases, arguments.text("--only"));

  for (const std::string option : {"extent", "boundary", "layout", "offset", "stride", "dilation"}) {
    const std::string value = arguments.text("--" + option);
    if (value.empty()) continue;
    for (Case& c : cases) c.set(option, value);
  }
  if (arguments.flag("--scale")) {
    for (Case& c : cases) c.scale(10);
  }
  return cases;
}

}  // namespace

const char* Settings::usage() {
  return R"(usage: faltung-bench --suite FILE | --random N [OPTION...]

Times each case through the public interface, checks its result, and sets the time against the floor: the larger of a
copy of the array and the case's multiply-adds at the sustained rate, both measured in the same run.

cases
  --suite FILE         benchmarks/suite.tsv for a GPU, benchmarks/suite-cpu.tsv for the host
  --random N           N drawn cases of 15 kinds, of 100 to 400 MB on a GPU and 16 to 64 MB on the host
  --seed S             for --random (1)
  --fewest-taps N, --most-taps N
                       of a filter's box, for --random (1 and 350). Stars and separable filters may have more, and
                       those of small images fewer
  --only A,B           only the cases of these names
  --extent X           valid, same or full
  --boundary B         constant, nearest, reflect, mirror, odd_reflect, odd_mirror or wrap
  --layout L           right or left: the same extents and axes, row-major or column-major; or padded: row-major, with
                       the outputs in a corner of an array like the input
  --offset N           the arrays are subviews, with N elements around them on each axis longer than 16
  --stride N, --dilation N
  --scale              ten times the elements

calls
  --device D           host or gpu (a GPU if there is one)
  --threads N          on the host (1)
  --engine E           automatic, native or portable
  --kokkos             call with a Kokkos execution space instead of a stream, as --engine portable does
  --method M           automatic, direct or fft (direct up to 350 taps, and automatic beyond)
  --specialize S       automatic, always or never
  --one-shot           call correlate instead of a plan, once warm
  --weights W          host or device (host)
  --jobs N             the plans for a GPU that are made at once (two a core, up to 32)

output
  --time MS            for the timing of each case (40 on a GPU, 200 on the host)
  --tsv                print name, ms, copy_ms, floor_ms and kernel with tabs between; the rest goes to stderr
  --describe           print each plan's description too
  --list               print the cases as a suite, and run nothing
)";
}

Settings::Settings(int argc, char** argv) {
  Arguments arguments(argc, argv);
  const std::string device = arguments.choice("--device", {"any", "host", "gpu"});
  gpu = device == "gpu" || (device == "any" && faltung::Device::gpu_count() > 0);
  cases = choose_cases(arguments, gpu);
  threads = static_cast<int>(std::min<Index>(arguments.number("--threads", 1, 1), 4096));
  engine = choose<faltung::Engine>(arguments, "--engine", {"automatic", "native", "portable"});
  through_kokkos = arguments.flag("--kokkos") || engine == faltung::Engine::portable;
  if (const std::string name = arguments.text("--method"); !name.empty()) {
    method = static_cast<faltung::Method>(parse_choice(name, "--method", {"automatic", "direct", "fft"}));
  }
  specialize = choose<faltung::Specialize>(arguments, "--specialize", {"automatic", "always", "never"});
  one_shot = arguments.flag("--one-shot");
  device_weights = arguments.choice("--weights", {"host", "device"}) == "device";
  jobs = arguments.number("--jobs", std::clamp(2 * std::thread::hardware_concurrency(), 1U, 32U), 1);
  budget_ms = static_cast<double>(arguments.number("--time", gpu ? 40 : 200, 1));
  tsv = arguments.flag("--tsv");
  describe = arguments.flag("--describe");
  list = arguments.flag("--list");
  arguments.finish();
}

}  // namespace bench
