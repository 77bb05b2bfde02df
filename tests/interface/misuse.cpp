// This file must not compile. Each call gives exactly one error, which holds the text in the comment above it.
#include <string>
#include <vector>

#include <faltung/faltung.hpp>

using namespace faltung;

/// A memory space that no execution space can reach.
struct Elsewhere {
  using memory_space = Elsewhere;
  using execution_space = Kokkos::DefaultHostExecutionSpace;
  using device_type = Kokkos::Device<execution_space, Elsewhere>;
  using size_type = std::size_t;
  static constexpr const char* name() { return "Elsewhere"; }
};

struct NoArithmetic {};

struct Ones {
  KOKKOS_FUNCTION float operator()(Index /*i*/) const { return 1; }
};

template <class T, class Space = Kokkos::HostSpace>
using Line = const Kokkos::View<T*, Space>&;

void misuse(const Kokkos::DefaultHostExecutionSpace& exec, const Stream& stream, Line<float> line,
            Line<const float> constant, Line<Kokkos::complex<float>> complex, Line<NoArithmetic> odd,
            Line<float, Elsewhere> far, const std::vector<float>& vector) {
  // expect: the first argument must be a Kokkos execution space
  correlate(0, line, line, line);
  // expect: the input must be a Kokkos View
  correlate(exec, vector, line, line);
  // expect: the filter must be a Kokkos View
  correlate(exec, line, 1.0F, line);
  // expect: the output must be a Kokkos View
  convolve(exec, line, line, source(line, Ones{}));
  // expect: the output's elements are const
  static_cast<void>(plan_correlate(exec, line, line, constant));
  // expect: cannot reach the input's memory space
  correlate(exec, far, line, line);
  // expect: cannot reach the output's memory space
  correlate(exec, line, line, far);
  // expect: neither the execution space nor the host can reach the filter's memory space
  correlate(exec, line, far, line);
  // expect: the element types must allow weight * sample
  static_cast<void>(correlate(exec, odd, line));
  // expect: the sums are complex
  correlate(exec, complex, line, line);
  // expect: functors and unusual element types need a Kokkos execution space
  correlate(stream, source(line, Ones{}), line, line);
  // expect: a plan's fourth argument is its workspace
  Plan<>()(exec, line, line, Options{});
}

// What would compile into a fault has no overload.
template <class Memory>
concept CanBeZeroed = requires(const Stream& stream, Memory& memory) {
  stream.zero(memory);
};
static_assert(CanBeZeroed<std::vector<float>> && CanBeZeroed<float[3]> && CanBeZeroed<Buffer<float>>);
static_assert(!CanBeZeroed<Kokkos::View<float*, Kokkos::LayoutStride>> && !CanBeZeroed<GrowingBuffer<float>>);
static_assert(!std::is_constructible_v<Device, std::nullptr_t> && !std::is_constructible_v<StreamRef, Stream>);

// The library takes none of an application's names.
using Scalar = double;
struct Range {};
template <class T>
int erase(const T& /*operand*/);
Scalar names(Range /*range*/, const Indices& extents) { return erase(extents); }
