// Eigen's Tensor::convolve, which gives the `valid` extent. nvcc compiles this file for the GPU, where Eigen has
// kernels for float alone.
#ifdef __CUDACC__
#define EIGEN_USE_GPU
#endif
#include <type_traits>
#include <unsupported/Eigen/CXX11/Tensor>

#include "peer.hpp"

namespace bench {
namespace {

#ifdef __CUDACC__
constexpr bool has_double = false;
const Eigen::GpuDevice& eigen_device() {
  static const cudaStream_t default_stream = nullptr;
  static Eigen::GpuStreamDevice stream(&default_stream);
  static const Eigen::GpuDevice device(&stream);
  return device;
}
#else
constexpr bool has_double = true;
Eigen::DefaultDevice eigen_device() { return {}; }
#endif

// 32-bit indices are what Eigen's users pick for speed.
template <class T, int rank>
using Map = Eigen::TensorMap<Eigen::Tensor<T, rank, Eigen::RowMajor, int>, Eigen::Aligned>;

template <int rank>
Eigen::array<int, rank> to_array(const Shape& shape) {
  Eigen::array<int, rank> result;
  for (int i = 0; i < rank; ++i) result[i] = static_cast<int>(shape[i]);
  return result;
}

template <class T>
struct Pass {
  const T* in;
  const T* weights;
  T* out;
  Shape shape, axes, filter;
};

template <int rank, int filter_rank, class T>
Work convolution(const Pass<T>& pass) {
  const Map<T, rank> in(const_cast<T*>(pass.in), to_array<rank>(pass.shape));
  const Map<T, filter_rank> weights(const_cast<T*>(pass.weights), to_array<filter_rank>(pass.filter));
  const auto axes = to_array<filter_rank>(pass.axes);
  auto extents = to_array<rank>(pass.shape);
  for (int i = 0; i < filter_rank; ++i) extents[axes[i]] -= static_cast<int>(pass.filter[i]) - 1;
  return [=, data = pass.out] {
    Map<T, rank> out(data, extents);
    out.device(eigen_device()) = in.convolve(weights, axes);
  };
}

template <class T>
Work convolution(const Pass<T>& pass) {
  switch (10 * pass.shape.size() + pass.axes.size()) {
    case 11: return convolution<1, 1>(pass);
    case 21: return convolution<2, 1>(pass);
    case 22: return convolution<2, 2>(pass);
    case 31: return convolution<3, 1>(pass);
    case 32: return convolution<3, 2>(pass);
    default: return convolution<3, 3>(pass);
  }
}

template <class T>
Work separable_passes(Trial<T>& trial) {
  const Case& c = trial.problem();
  std::vector<Work> passes;
  Shape shape = c.shape;
  const T* in = trial.input();
  for (std::size_t i = 0; i < c.axes.size(); ++i) {
    T* out = i + 1 == c.axes.size() ? trial.output() : trial.temporary();
    const T* weights = trial.upload(trial.weights().factors[i]);
    passes.push_back(convolution(Pass<T>{in, weights, out, shape, {c.axes[i]}, {c.filter[i]}}));
    shape[c.axes[i]] -= c.filter[i] - 1;
    in = out;
  }
  return [passes] {
    for (const Work& pass : passes) pass();
  };
}

}  // namespace

template <class T>
void measure(Trial<T>& trial) {
  if constexpr (has_double || std::is_same_v<T, float>) {
    const Case& c = trial.problem();
    if (c.shape.size() > 3) return;
    if (c.form == "separable") return trial.report("passes", "valid", trial.valid(), separable_passes(trial));
    const Pass<T> pass{trial.input(), trial.upload(trial.weights().dense), trial.output(), c.shape, c.axes, c.filter};
    trial.report("convolve", "valid", trial.valid(), convolution(pass));
  }
}

template void measure(Trial<float>&);
template void measure(Trial<double>&);

int with_peer(const std::function<int()>& run) { return run(); }

}  // namespace bench
