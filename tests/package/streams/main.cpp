// An application that knows nothing of Kokkos.
#include <faltung/faltung.hpp>
#include <vector>

int main() {
  const std::vector<double> line{1, 2, 3}, taps{1, 10, 100};
  const faltung::Stream stream(faltung::Device::host());
  const auto sums = faltung::correlate(stream, faltung::tensor(line.data(), 3), faltung::tensor(taps.data(), 3));
  double total = 0;
  faltung::reduce(stream, sums, faltung::Reduction::sum, total);
  return total == 210 + 321 + 32 ? 0 : 1;
}
