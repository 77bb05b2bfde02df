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
}
