// For tests that call the library with Views of the default execution space.
#pragma once

#include <algorithm>

#include <faltung/faltung.hpp>

#include "support/fixture.hpp"

/// The name of such a suite. CTest labels it `gpu` if the default space is one.
#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
#define FALTUNG_KOKKOS_SUITE(name) Gpu##name
#else
#define FALTUNG_KOKKOS_SUITE(name) Host##name
#endif

namespace faltung::test {

using Exec = Kokkos::DefaultExecutionSpace;

class WithKokkos : public testing::Test {
 protected:
  void SetUp() override {
    const auto space = std::find_if(all_targets().begin(), all_targets().end(), [](auto& t) { return !t.is_stream; });
    if (const std::string absence = space->absence(); !absence.empty()) GTEST_SKIP() << absence;
    start_kokkos();
  }

  Random random{1};
};

/// Copies between an Array and a View of its extents, with any strides. All of the View's span is copied.
template <class View>
void transfer(Array& array, const View& view, Access access) {
  using Bytes = Kokkos::View<char*, typename View::memory_space>;
  Layout layout;
  for (std::size_t a = 0; a < View::rank; ++a) layout.strides.push_back(static_cast<Index>(view.stride(a)));
  Array span(array.type(), layout.end_for(array.extents()));
  const std::size_t bytes = span.size() * bytes_of(span.type());
  const Bytes there(reinterpret_cast<char*>(view.data()), bytes);
  const Kokkos::View<char*, Kokkos::HostSpace> here(reinterpret_cast<char*>(span.data()), bytes);
  Kokkos::deep_copy(here, there);
  if (access == Access::read) {
    array = gather(span, layout, array.extents());
  } else {
    scatter(array, layout, span);
    Kokkos::deep_copy(there, here);
  }
}

template <class View>
View filled(const View& view, Array array) {
  transfer(array, view, Access::write);
  return view;
}

template <class View>
Array contents(const View& view, Type type = Type::float64) {
  Indices extents;
  for (std::size_t a = 0; a < View::rank; ++a) extents.push_back(static_cast<Index>(view.extent(a)));
  Array array(type, extents);
  transfer(array, view, Access::read);
  return array;
}

}  // namespace faltung::test
