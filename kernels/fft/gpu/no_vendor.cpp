// For GPUs whose vendor has no FFT library that this one knows.
#include "kernels/fft/gpu/vendor.hpp"

namespace faltung::detail::fft {

std::string why_no_vendor_transforms() { return "this build's GPU back end has none"; }

std::shared_ptr<const VendorTransforms> vendor_transforms(const StreamRef& /*stream*/, const Batch& /*batch*/) {
  throw Error(ErrorCode::unsupported, why_no_vendor_transforms());
}

}  // namespace faltung::detail::fft
