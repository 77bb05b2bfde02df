#include "trial.hpp"

#include <random>
#include <stdexcept>

#include "kernels/gpu/choose/tile.hpp"
#include "kernels/gpu/launch/kernels.hpp"

namespace faltung::tune {
namespace {

using namespace detail;

/// Large, and not a power of two, so that no tile wins by dividing it or the multiprocessors evenly.
Indices extents_of(const Kind& kind) {
  if (kind.niche == gpu::Niche::wide) return {100, 1000, 1280};
  if (kind.niche == gpu::Niche::batch_inside) return {700, 300, 320};
  if (kind.taps_z > 0) return {360, 448, 576};
  if (kind.taps_y > 0) return {7000, 10240};
  return {3500, 20480};
}

}  // namespace

Trial::Trial(const Bench& bench, const Kind& kind) : bench_(bench) {
  Indices taps;
  for (const int count : {kind.taps_z, kind.taps_y, kind.taps_x}) {
    if (count > 0) taps.push_back(count);
  }
  std::vector<double> doubles(greater(kind.taps_z, 1) * greater(kind.taps_y, 1) * kind.taps_x);
  std::mt19937 random(2);
  for (double& weight : doubles) weight = static_cast<double>(random() % 1000 + 1) / 3000;
  std::vector<float> floats(doubles.begin(), doubles.end());
  void* weights = kind.sum_bytes == 8 ? static_cast<void*>(doubles.data()) : floats.data();

  FilterView filter;
  if (kind.walk == gpu::Walk::dense || taps.size() == 1) {
    filter.form = kind.walk == gpu::Walk::dense ? Form::dense : Form::sparse;
    filter.parts.push_back(view_of(weights, kind.sum_bytes, taps));
  } else {
    filter.form = kind.walk == gpu::Walk::listed ? Form::star : Form::separable;
    for (const Index count : taps) filter.parts.push_back(view_of(weights, kind.sum_bytes, count));
  }
  Options options{.boundary = Boundary::nearest, .stride = kind.step};
  if (taps.size() == 1) options.axes = 1;
  if (kind.niche == gpu::Niche::batch_inside) options.axes = {0, 2};
  if (kind.niche == gpu::Niche::missing_samples) options.missing = Missing::renormalize;
  const TensorView input = view_of(bench.input.data(), kind.sample_bytes, extents_of(kind));
  const TensorView output =
      view_of(bench.output.data(), kind.sample_bytes, output_extents_of(Operation::correlate, input, filter, options));
  const Executor executor{bench.stream};
  const Call call{Operation::correlate, {input, output}, filter, options};
  const Canonical canonical = canonicalize(executor, call);
  problem_ = canonical.whole().problem;
  weights_ = Weights(executor, call, canonical);
  weights_.upload(executor);
}

std::optional<gpu::Design> Trial::design(const Choice& choice) const {
  const auto outline = gpu::outline_design(problem_, gpu::hints_for(problem_, weights_.values(), 0), choice.streams);
  if (!outline) return std::nullopt;
  auto design = gpu::with_tile(*outline, gpu::completed(choice, outline->spec), bench_.stream.device().properties());
  // A Choice that had to be changed is the same as another, which is the one that belongs in the table.
  const auto has_choice = [&](const Choice& taken) {
    return taken.columns == choice.columns && taken.steps == choice.steps && taken.stages == choice.stages;
  };
  return design && has_choice(design->choice) ? design : std::nullopt;
}

std::optional<Source> Trial::source(const Choice& choice) const {
  const auto fitted = design(choice);
  return fitted ? std::optional(gpu::source_of(problem_, *fitted)) : std::nullopt;
}

Trial::Kernel Trial::compile(const Choice& choice) const {
  const auto fitted = design(choice);
  return fitted ? gpu::prepare_specialised(bench_.stream.device(), problem_, *fitted) : nullptr;
}

double Trial::seconds(const Kernel& kernel, Index offset) const {
  const Operands operands{bench_.input.data() + offset, bench_.output.data() + offset, weights_.on_device().data,
                          weights_.on_host().data};
  return bench_.seconds(*kernel, problem_, operands);
}

Times Trial::time(const Kernel& kernel) {
  const Index size = size_of(problem_.output_type);
  const double misaligned = seconds(kernel, size);
  const double aligned = seconds(kernel, 0);
  std::vector<std::byte> tail(1 << 20);
  bench_.stream
      .copy_bytes(tail.data(), bench_.output.data() + problem_.output_count() * size - tail.size(), tail.size())
      .synchronize();
  if (expected_.empty()) expected_ = tail;
  if (tail != expected_) throw std::runtime_error("two kernels differ in their outputs:\n" + kernel->describe());
  return {aligned, misaligned};
}

double Trial::bytes() const {
  double inputs = 1;
  for (int a = 0; a < problem_.rank; ++a) inputs *= static_cast<double>(problem_.axes[a].input_extent);
  return (inputs + static_cast<double>(problem_.output_count())) * size_of(problem_.input_type);
}

double Trial::operations() const { return static_cast<double>(problem_.output_count() * problem_.weight_count()); }

}  // namespace faltung::tune
