// What makes the objects of a vendor's library, such as cuFFT's plans, behave as the runtime's own do.
#pragma once

#include <functional>
#include <memory>

#include <faltung/runtime/buffer.hpp>

namespace faltung::detail {

/// A DeviceScope in which the library may also allocate, free and wait without breaking the capture of any stream.
class FALTUNG_API ForeignScope {
 public:
  [[nodiscard]] explicit ForeignScope(Device gpu);
  ~ForeignScope();
  ForeignScope(const ForeignScope&) = delete;
  ForeignScope& operator=(const ForeignScope&) = delete;

 private:
  DeviceScope scope_;
  int capture_mode_;
};

/// Whether work on the default stream would break a capture now: that of a stream which synchronises with it.
FALTUNG_API bool default_stream_is_barred(Device gpu);

/// Owns an object that the library has just made on `gpu`. Work that needs it is declared with a StorageUse. `destroy`
/// is called in a ForeignScope once the Storage, that work and the graphs that hold it have gone; never after a reset.
FALTUNG_API std::shared_ptr<Storage> own_foreign(Device gpu, std::function<void()> destroy);

}  // namespace faltung::detail
