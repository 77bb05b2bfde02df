// The host in a build without FFTW.
#include <limits>

#include "kernels/fft/convolvers.hpp"

namespace faltung::detail::fft {

double host_cost(const Problem& /*problem*/, const Budget& /*budget*/) {
  return std::numeric_limits<double>::infinity();
}

std::shared_ptr<const Convolver> host_convolver(const Problem& /*problem*/, const Budget& /*budget*/) {
  throw Error(ErrorCode::unsupported, "method: fft on the host needs FFTW; build with -DFALTUNG_FFTW=ON");
}

}  // namespace faltung::detail::fft
