// The loop that a Kokkos user writes: an MDRangePolicy over the `valid` outputs, and a sum over the taps in each. A
// star visits only its taps, a separable filter takes one pass an axis, and several tiles are tried.
#include <Kokkos_Core.hpp>

#include <algorithm>

#include "peer.hpp"

namespace bench {
namespace {

constexpr bool on_gpu = !std::is_same_v<Kokkos::DefaultExecutionSpace, Kokkos::DefaultHostExecutionSpace>;
using Triple = Kokkos::Array<int, 3>;

// Arrays of a lower rank get leading axes of one element.
Triple pad(const Shape& shape) {
  Triple result = {{1, 1, 1}};
  for (std::size_t i = 0; i < shape.size(); ++i) result[3 - shape.size() + i] = static_cast<int>(shape[i]);
  return result;
}

template <class T>
struct Loop {
  const T* in;
  const T* weights;
  T* out;
  Triple n, outputs;  // the extents of the input and the output
  Triple k, step;     // for each filter axis, its taps and the distance of their samples
  bool star;

  KOKKOS_INLINE_FUNCTION void operator()(int x, int y, int z) const {
    const T* first = in + (x * n[1] + y) * n[2] + z;
    const auto term = [&](int a, int b, int c) {
      return weights[(a * k[1] + b) * k[2] + c] * first[a * step[0] + b * step[1] + c * step[2]];
    };
    T sum = 0;
    if (star) {
      const int a0 = k[0] / 2, b0 = k[1] / 2, c0 = k[2] / 2;
      for (int a = 0; a < k[0]; ++a) sum += term(a, b0, c0);
      for (int b = 0; b < k[1]; ++b) sum += b == b0 ? 0 : term(a0, b, c0);
      for (int c = 0; c < k[2]; ++c) sum += c == c0 ? 0 : term(a0, b0, c);
    } else {
      for (int a = 0; a < k[0]; ++a) {
        for (int b = 0; b < k[1]; ++b) {
          for (int c = 0; c < k[2]; ++c) sum += term(a, b, c);
        }
      }
    }
    out[(x * outputs[1] + y) * outputs[2] + z] = sum;
  }
};

template <class T>
std::vector<Loop<T>> loops_of(Trial<T>& trial) {
  const Case& c = trial.problem();
  const bool separable = c.form == "separable";
  const std::size_t count = separable ? c.axes.size() : 1;
  std::vector<Loop<T>> loops;
  Shape n = c.shape;
  const T* in = trial.input();
  for (std::size_t pass = 0; pass < count; ++pass) {
    Shape outputs = n, taps, steps;
    for (std::size_t i = 0; i < c.axes.size(); ++i) {
      if (separable && i != pass) continue;
      outputs[c.axes[i]] -= c.filter[i] - 1;
      taps.push_back(c.filter[i]);
      steps.push_back(product(Shape(n.begin() + c.axes[i] + 1, n.end())));
    }
    const T* weights = trial.upload(separable ? trial.weights().factors[pass] : trial.weights().dense);
    T* out = pass + 1 == count ? trial.output() : trial.temporary();
    loops.push_back({in, weights, out, pad(n), pad(outputs), pad(taps), pad(steps), c.form == "star"});
    n = outputs;
    in = out;
  }
  return loops;
}

// On a GPU the first index of a policy runs along the threads of a warp, so the contiguous axis goes first.
template <class T>
struct Reversed {
  Loop<T> loop;
  KOKKOS_INLINE_FUNCTION void operator()(int z, int y, int x) const { loop(x, y, z); }
};

template <class T>
void run(const Loop<T>& loop, const Shape& tile) {
  using Kokkos::Iterate;
  const Index x = loop.outputs[0], y = loop.outputs[1], z = loop.outputs[2];
  if constexpr (on_gpu) {
    using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<3, Iterate::Left, Iterate::Left>, Kokkos::IndexType<int>>;
    Kokkos::parallel_for("loop", Policy({0, 0, 0}, {z, y, x}, {tile[2], tile[1], tile[0]}), Reversed<T>{loop});
  } else {
    using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<3, Iterate::Right, Iterate::Right>, Kokkos::IndexType<int>>;
    Kokkos::parallel_for("loop", Policy({0, 0, 0}, {x, y, z}, {tile[0], tile[1], tile[2]}), loop);
  }
}

std::vector<Shape> tiles_for(const Triple& n) {
  if (!on_gpu) return {{1, 1, std::min(n[2], 4096)}, {4, 16, std::min(n[2], 256)}};
  if (n[2] < 32) return {{1, 64, n[2]}, {4, 32, n[2]}};
  if (n[1] == 1) return {{1, 1, 256}, {1, 1, 512}};
  if (n[0] == 1) return {{1, 1, 256}, {1, 4, 64}, {1, 16, 32}};
  return {{1, 4, 64}, {1, 2, 128}, {4, 4, 32}};
}

}  // namespace

template <class T>
void measure(Trial<T>& trial) {
  const Case& c = trial.problem();
  if (c.shape.size() > 3) return;
  const std::vector<Loop<T>> loops = loops_of(trial);
  std::vector<Shape> tiles = tiles_for(pad(c.shape));
  if (trial.weights().taps > 1000) tiles.resize(1);  // Arithmetic is all that counts there, and it takes long.
  for (const Shape& tile : tiles) {
    trial.report("tile-" + join(tile, 'x'), "valid", trial.valid(), [&] {
      for (const Loop<T>& loop : loops) run(loop, tile);
    });
  }
}

template void measure(Trial<float>&);
template void measure(Trial<double>&);

int with_peer(const std::function<int()>& run) {
  const Kokkos::ScopeGuard kokkos;
  return run();
}

}  // namespace bench
