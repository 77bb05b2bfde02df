// The transforms of the GPU vendor's library, which is loaded on first use.
#pragma once

#include <array>
#include <memory>
#include <string>

#include <faltung/detail/model/basics.hpp>
#include <faltung/runtime/stream.hpp>

namespace faltung::detail::fft {

/// Complex arrays that lie one after the other.
struct Batch {
  std::array<Index, 3> extents = {1, 1, 1};  ///< the slowest first; any 1s are in front
  Index count = 1;
  bool doubles = false;

  friend bool operator==(const Batch&, const Batch&) = default;
};

/// Unscaled transforms in place. Any number of threads and streams may share them. A graph keeps what it needs of
/// them, and they may be destroyed with work in flight.
class VendorTransforms {
 public:
  VendorTransforms() = default;
  VendorTransforms(const VendorTransforms&) = delete;
  VendorTransforms& operator=(const VendorTransforms&) = delete;
  virtual ~VendorTransforms() = default;

  virtual Index work_bytes() const = 0;
  virtual void run(const StreamRef& stream, void* data, void* work, bool inverse) const = 0;
};

/// Empty if the library is there.
std::string why_no_vendor_transforms();

/// The library must be there. Throws `unsupported` if planning them would break a capture, which is so only if the
/// captured stream synchronises with the default one.
std::shared_ptr<const VendorTransforms> vendor_transforms(const StreamRef& stream, const Batch& batch);

}  // namespace faltung::detail::fft
