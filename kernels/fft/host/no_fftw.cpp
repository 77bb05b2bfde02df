// The host in a build without FFTW.
#include "kernels/fft/ways.hpp"

namespace faltung::detail::fft {

double host_cost(const Problem& /*problem*/, const Budget& /*budget*/) { return unbounded_cost; }

Offer on_host(const StreamRef& /*stream*/, const Problem& /*problem*/, const Budget& /*budget*/) {
  return Offer::declined("method: fft on the host needs FFTW; build with -DFALTUNG_FFTW=ON");
}

}  // namespace faltung::detail::fft
