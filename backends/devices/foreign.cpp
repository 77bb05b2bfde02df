#include "backends/devices/foreign.hpp"

#include "backends/memory/storage.hpp"
#include "backends/vendor.hpp"

namespace faltung::detail {

ForeignScope::ForeignScope(Device gpu) : scope_(gpu), capture_mode_(vendor::relax_capture_mode()) {}

ForeignScope::~ForeignScope() { vendor::restore_capture_mode(capture_mode_); }

bool default_stream_is_barred(Device gpu) {
  const DeviceScope scope(gpu);
  return vendor::default_stream_is_barred();
}

std::shared_ptr<Storage> own_foreign(Device gpu, std::function<void()> destroy) {
  const auto release = [gpu, destroy = std::move(destroy)](void* /*unused*/) {
    const ForeignScope scope(gpu);
    destroy();
  };
  // A Handle needs a value that is not null.
  return std::make_shared<HeldStorage>(gpu, std::make_shared<Handle>(gpu, last_state_of(gpu), release));
}

}  // namespace faltung::detail
