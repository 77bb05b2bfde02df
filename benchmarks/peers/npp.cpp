// NVIDIA's NPP. Its filters without a border read beyond the region that they are given. Here that region is the whole
// array as one image, which keeps every pointer aligned and serves stacks of images and long lines in one call; only
// the `valid` outputs count. Its filters with a border serve single float images.
#include <cuda_runtime_api.h>
#include <nppi_filtering_functions.h>

#include <stdexcept>
#include <type_traits>

#include "peer.hpp"

namespace bench {
namespace {

const NppStreamContext& context() {
  static const NppStreamContext value = [] {
    cudaDeviceProp gpu{};
    if (cudaGetDeviceProperties(&gpu, 0) != cudaSuccess) throw std::runtime_error("there is no GPU");
    NppStreamContext c{};
    c.nMultiProcessorCount = gpu.multiProcessorCount;
    c.nMaxThreadsPerMultiProcessor = gpu.maxThreadsPerMultiProcessor;
    c.nMaxThreadsPerBlock = gpu.maxThreadsPerBlock;
    c.nSharedMemPerBlock = gpu.sharedMemPerBlock;
    c.nCudaDevAttrComputeCapabilityMajor = gpu.major;
    c.nCudaDevAttrComputeCapabilityMinor = gpu.minor;
    return c;
  }();
  return value;
}

enum class Call { filter, border, line };

// A filter on an image whose rows are packed.
struct Pass {
  NppiSize image;
  NppiSize filter;
  int channels;
  std::vector<double> weights;
};

NppiSize size_of(Index width, Index height) { return {static_cast<int>(width), static_cast<int>(height)}; }

Pass along_axis(const Shape& shape, Index axis, const std::vector<double>& weights) {
  const Index size = product(shape);
  const Index inner = product(Shape(shape.begin() + axis + 1, shape.end()));
  if (inner > 1) return {size_of(inner, size / inner), size_of(1, std::ssize(weights)), 1, weights};
  const Index width = shape[axis] > 16384 && size % 8192 == 0 ? 8192 : shape[axis];
  return {size_of(width, size / width), size_of(std::ssize(weights), 1), 1, weights};
}

template <class T>
NppStatus enqueue(Call call, const Pass& p, const T* in, T* out, NppiSize roi, const T* w, NppiPoint anchor) {
  const int step = roi.width * p.channels * static_cast<int>(sizeof(T));
  const auto pick = [](auto* for_float, auto* for_double) {
    if constexpr (std::is_same_v<T, float>) return for_float;
    if constexpr (std::is_same_v<T, double>) return for_double;
  };
  if (call == Call::line && p.filter.height == 1) {
    const auto row = pick(nppiFilterRow_32f_C1R_Ctx, nppiFilterRow_64f_C1R_Ctx);
    return row(in, step, out, step, roi, w, p.filter.width, anchor.x, context());
  }
  if (call == Call::line) {
    const auto column = pick(nppiFilterColumn_32f_C1R_Ctx, nppiFilterColumn_64f_C1R_Ctx);
    return column(in, step, out, step, roi, w, p.filter.height, anchor.y, context());
  }
  if constexpr (std::is_same_v<T, float>) {
    if (call == Call::border) {
      const auto border = p.channels == 3 ? nppiFilterBorder_32f_C3R_Ctx : nppiFilterBorder_32f_C1R_Ctx;
      return border(in, step, roi, {0, 0}, out, step, roi, w, p.filter, anchor, NPP_BORDER_REPLICATE, context());
    }
  }
  const auto filter = pick(p.channels == 3 ? nppiFilter_32f_C3R_Ctx : nppiFilter_32f_C1R_Ctx, nppiFilter_64f_C1R_Ctx);
  return filter(in, step, out, step, roi, w, p.filter, anchor, context());
}

// NPP's manual has the weights reversed, and does not say from which end the anchor counts. `convention` tries both
// for each.
template <class T>
Work chain(Trial<T>& trial, Call call, const std::vector<Pass>& passes, const std::vector<T*>& outputs,
           int convention) {
  std::vector<const T*> weights;
  for (const Pass& p : passes) {
    weights.push_back(trial.upload(convention < 2 ? std::vector(p.weights.rbegin(), p.weights.rend()) : p.weights));
  }
  return [=, input = trial.input()] {
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const Pass& p = passes[i];
      const NppiPoint anchor = {(p.filter.width - convention % 2) / 2, (p.filter.height - convention % 2) / 2};
      const int band = call == Call::border ? p.image.height : 1 << 17;  // A taller image overflows NPP's grid.
      for (int row = 0; row < p.image.height; row += band) {
        const Index first = Index{row} * p.image.width * p.channels;
        const T* in = (i == 0 ? input : outputs[i - 1]) + first;
        const NppiSize roi = {p.image.width, std::min(band, p.image.height - row)};
        const NppStatus status = enqueue(call, p, in, outputs[i] + first, roi, weights[i], anchor);
        if (status < 0) throw std::runtime_error("NPP status " + std::to_string(status));
      }
    }
  };
}

template <class T>
void report(Trial<T>& trial, const std::string& way, Call call, const std::vector<Pass>& passes) {
  const Case& c = trial.problem();
  const std::string extent = call == Call::border ? "same" : "valid";
  Layout layout = c.output();
  for (std::size_t i = 0; i < c.axes.size() && extent == "valid"; ++i) {
    layout.origin += c.low_reach(i) * layout.strides[c.axes[i]];
  }
  std::vector<T*> outputs(passes.size(), trial.output());
  for (std::size_t i = 0; i + 1 < passes.size(); ++i) outputs[i] = trial.temporary();
  int convention = 0;
  while (convention < 3 && !trial.is_right(extent, layout, chain(trial, call, passes, outputs, convention)))
    ++convention;
  trial.report(way, extent, layout, chain(trial, call, passes, outputs, convention));
}

}  // namespace

template <class T>
void measure(Trial<T>& trial) {
  constexpr bool single = std::is_same_v<T, float>;
  const Case& c = trial.problem();
  const Index rank = std::ssize(c.shape);
  if (c.form == "separable" || c.axes.size() == 1) {
    std::vector<Pass> passes;
    for (std::size_t i = 0; i < c.axes.size(); ++i) {
      const Weights& w = trial.weights();
      passes.push_back(along_axis(c.shape, c.axes[i], c.form == "separable" ? w.factors[i] : w.dense));
    }
    report(trial, "line", Call::line, passes);
    report(trial, "filter", Call::filter, passes);
    return;
  }
  const bool colour = single && rank == 3 && c.shape[2] == 3 && c.axes == Shape{0, 1};
  if (!colour && c.axes != Shape{rank - 2, rank - 1}) return;
  const int channels = colour ? 3 : 1;
  const Index width = c.shape[c.axes[1]];
  const Pass pass = {size_of(width, product(c.shape) / width / channels), size_of(c.filter[1], c.filter[0]), channels,
                     trial.weights().dense};
  report(trial, "filter", Call::filter, {pass});
  if (single && (colour || rank == 2)) report(trial, "border", Call::border, {pass});
}

template void measure(Trial<float>&);
template void measure(Trial<double>&);

int with_peer(const std::function<int()>& run) { return run(); }

}  // namespace bench
