// Walls, banks, adjoints, upsampling and weight gradients, each beside the plain call or its floor.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <numeric>
#include <string>
#include <vector>

#include <faltung/faltung.hpp>

#include "bench/ceilings.hpp"
#include "common/arguments.hpp"

namespace {

using namespace faltung;

constexpr const char* usage = R"(usage: faltung-bench-solvers [OPTION...]

  --device D    gpu or host
  --type T      double or float
  --side N      the arrays have N * N * N elements (512 on a GPU, and 256 on the host)
  --only TEXT   the rows whose names hold it
  --time MS     for each timing (20)
  --describe    print each plan's description too
)";

struct Settings {
  explicit Settings(bench::Arguments arguments)
      : on_gpu(arguments.choice("--device", {"gpu", "host"}) == "gpu"),
        in_double(arguments.choice("--type", {"double", "float"}) == "double"),
        describes(arguments.flag("--describe")),
        side(arguments.number("--side", on_gpu ? 512 : 256, 16)),
        only(arguments.text("--only")),
        budget_ms(static_cast<double>(arguments.number("--time", 20, 0))) {
    arguments.finish();
  }

  bool on_gpu;
  bool in_double;
  bool describes;
  Index side;
  std::string only;
  double budget_ms;
};

Index product(const Indices& list) { return std::accumulate(list.begin(), list.end(), Index{1}, std::multiplies()); }

template <class T>
class Table {
 public:
  explicit Table(const Settings& settings)
      : settings_(settings),
        owned_(settings.on_gpu ? Device::gpu() : Device::host()),
        stream_(settings.on_gpu ? StreamRef(owned_) : calling_thread()),
        ceilings_(bench::Ceilings::of(stream_, 1)),
        n_(settings.side),
        cube_{n_, n_, n_},
        u_(array(cube_)),
        v_(array(cube_)) {}

  void print() {
    std::printf("%s\n\n| call | ms | beside | ratio |\n|---|--:|---|--:|\n", ceilings_->hardware().c_str());
    walls();
    banks();
    adjoints();
    upsampling();
    const auto gradient = array({3, 3, 3});
    compare(
        "weight gradient, 3 x 3 x 3", "the call",
        [&] {
          return bench::Work([&] { weight_gradient(stream_, u_, v_, gradient, {.boundary = Boundary::reflect}); });
        },
        [&] {
          return planned(u_, array({3, 3, 3}), v_, {.boundary = Boundary::reflect});
        });
  }

 private:
  using Maker = std::function<bench::Work()>;

  Tensor<T> array(const Indices& extents) const {
    const Buffer<T> buffer(stream_, product(extents));
    std::vector<T> period(std::min<std::size_t>(buffer.size(), 1'000'003));
    for (std::size_t n = 0; n < period.size(); ++n) period[n] = static_cast<T>(1 + n * n % 61) / 64;
    for (std::size_t first = 0; first < buffer.size(); first += period.size()) {
      period.resize(std::min(period.size(), buffer.size() - first));
      stream_.copy(buffer.slice(first, period.size()), period).synchronize();
    }
    return tensor(buffer, extents);
  }

  Tensor<T> within(const Tensor<T>& whole, const Indices& extents) const { return tensor(whole.buffer(), extents); }

  template <class Filter>
  bench::Work planned(const Tensor<T>& input, const Filter& filter, const Tensor<T>& output,
                      const Options& options) const {
    const auto plan = std::make_shared<Plan<>>(plan_correlate(stream_, input, filter, output, options));
    if (settings_.describes) std::puts(plan->describe().c_str());
    return [=, this] { (*plan)(stream_, input, output); };
  }

  double time(const bench::Work& work) const {
    return bench::median_ms(bench::stopwatch_of(stream_), work, settings_.budget_ms);
  }

  void print_row(const std::string& name, const char* beside, const bench::Work& work,
                 const std::function<double()>& other_ms) const {
    work();
    const auto [ms, ratio] = bench::median_turn(settings_.on_gpu || settings_.budget_ms == 0 ? 1 : 5, [&] {
      const double own_ms = time(work);
      return bench::Turn{own_ms, own_ms / other_ms()};
    });
    std::printf("| %s | %.3g | %s | %.2f |\n", name.c_str(), ms, beside, ratio);
    std::fflush(stdout);
  }

  bool takes(const std::string& name) const { return name.find(settings_.only) != std::string::npos; }

  void compare(const std::string& name, const char* beside, const Maker& ours, const Maker& other) const {
    if (!takes(name)) return;
    const bench::Work plain = other();
    plain();
    print_row(name, beside, ours(), [&] { return time(plain); });
  }

  /// The floor moves so many elements once, or does so many multiply-adds.
  void beside_floor(const std::string& name, Index elements, Index taps, const Maker& ours) {
    if (!takes(name)) return;
    const double arithmetic = static_cast<double>(taps) / ceilings_->fmas_per_ms(sizeof(T) == 8);
    print_row(name, "its floor", ours(), [&] {
      const double copies = static_cast<double>(elements) / static_cast<double>(2 * product(cube_));
      return std::max(arithmetic, copies * ceilings_->copy_ms(v_.data(), u_.data(), product(cube_) * sizeof(T)));
    });
  }

  void walls() {
    const auto three = array(3);
    const auto five = array(5);
    const auto row = [&](const char* name, const auto& filter, const detail::Wall& side) {
      compare(
          name, "no walls", [&] { return planned(u_, filter, v_, {.boundary = side}); },
          [&] { return planned(u_, filter, v_, {.boundary = side.boundary}); });
    };
    row("Dirichlet walls, 7 points", star(three, three, three), wall(Boundary::odd_reflect, 1));
    row("Neumann walls, 3 x 3 x 3", array({3, 3, 3}), wall(Boundary::reflect, 1));
    row("extrapolate(4) walls, 13 points", star(five, five, five), extrapolate(4));
  }

  void banks() {
    for (int axis = 0; axis < 3; ++axis) {
      const Options options{.axes = axis, .boundary = Boundary::reflect};
      compare(
          "bank of 5 taps along axis " + std::to_string(axis), "one filter",
          [&] {
            return planned(u_, bank(array({n_, 5}), axis), v_, options);
          },
          [&] { return planned(u_, array(5), v_, options); });
    }
    const Options options{.boundary = Boundary::reflect};
    for (int axis = 0; axis < 3; ++axis) {
      compare(
          "bank of 3 x 3 x 3 along axis " + std::to_string(axis), "one filter",
          [&] {
            return planned(u_, bank(array({n_, 3, 3, 3}), axis), v_, options);
          },
          [&] {
            return planned(u_, array({3, 3, 3}), v_, options);
          });
    }
    beside_floor("7 points for each point", 9 * product(cube_), 7 * product(cube_), [&] {
      const auto arm = array({n_, n_, n_, 3});
      return planned(u_, bank(star(arm, arm, arm), {0, 1, 2}), v_, options);
    });
  }

  void adjoints() {
    const auto row = [&](const std::string& name, const Tensor<T>& input, const Tensor<T>& filter, Options options) {
      const auto output = within(v_, output_extents(input, filter, options));
      compare(
          "adjoint of " + name, "the call",
          [&, options]() mutable {
            options.adjoint = true;
            return planned(output, filter, input, options);
          },
          [&] { return planned(input, filter, output, options); });
    };
    using enum Boundary;
    for (const auto& [name, side] : {std::pair{"constant", constant},
                                     {"wrap", wrap},
                                     {"reflect", reflect},
                                     {"mirror", mirror},
                                     {"nearest", nearest}})
      row(std::string("3 x 3 x 3, ") + name, u_, array({3, 3, 3}), {.boundary = side});
    const auto image = within(u_, {n_ * n_ / 16, 16 * n_});
    row("5 x 5, reflect", image, array({5, 5}), {.boundary = reflect});
    row("31 x 31, reflect", image, array({31, 31}), {.boundary = reflect});
    row("3 x 3 x 3, stride 2, reflect", u_, array({3, 3, 3}), {.boundary = reflect, .stride = 2});
  }

  void upsampling() {
    const auto row = [&](const char* name, const Indices& extents, const auto& filter, Index taps,
                         const Options& options) {
      const auto input = within(u_, extents);
      const auto output = within(v_, output_extents(input, filter, options));
      const Index outputs = product(output.extents());
      beside_floor(name, product(extents) + outputs, taps * outputs,
                   [&] { return planned(input, filter, output, options); });
    };
    const auto three = array(3);
    const Indices coarse{n_ / 2, n_ / 2, n_ / 2};
    row("prolongation, 3 x 3 x 3", coarse, array({3, 3, 3}), 4, {.upsample = 2});
    row("prolongation, 3 + 3 + 3", coarse, separable(three, three, three), 3, {.upsample = 2});
    row("resampling by 3/2, 61 taps", product(cube_) / 2, array(61), 20, {.stride = 2, .upsample = 3});
    row("resampling by 160/147, 3201 taps", product(cube_) / 2, array(3201), 20, {.stride = 147, .upsample = 160});
  }

  const Settings& settings_;
  Stream owned_;
  StreamRef stream_;
  std::unique_ptr<bench::Ceilings> ceilings_;
  Index n_;
  Indices cube_;
  Tensor<T> u_;
  Tensor<T> v_;
};

}  // namespace

int main(int argc, char** argv) try {
  bench::Arguments arguments(argc, argv);
  if (arguments.flag("--help")) return std::puts(usage) < 0 ? 1 : 0;
  const Settings settings(arguments);
  settings.in_double ? Table<double>(settings).print() : Table<float>(settings).print();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "faltung-bench-solvers: %s\n", error.what());
  return 1;
}
