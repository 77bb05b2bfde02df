#include <cufft.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "backends/devices/foreign.hpp"
#include "backends/host/fork.hpp"
#include "backends/modules/shared_library.hpp"
#include "kernels/fft/gpu/vendor.hpp"

namespace faltung::detail::fft {
namespace {

struct Cufft {
  decltype(cufftCreate)* create = nullptr;
  decltype(cufftDestroy)* destroy = nullptr;
  decltype(cufftSetAutoAllocation)* set_auto_allocation = nullptr;
  decltype(cufftMakePlanMany64)* make_plan = nullptr;
  decltype(cufftSetStream)* set_stream = nullptr;
  decltype(cufftSetWorkArea)* set_work_area = nullptr;
  decltype(cufftExecC2C)* run_floats = nullptr;
  decltype(cufftExecZ2Z)* run_doubles = nullptr;
  std::string problem;

  Cufft() {
    const std::string name = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
    SharedLibrary library({name, FALTUNG_TOOLKIT_LIBRARY_DIR "/" + name, "/usr/local/cuda/lib64/" + name});
    library.require(create, "cufftCreate");
    library.require(destroy, "cufftDestroy");
    library.require(set_auto_allocation, "cufftSetAutoAllocation");
    library.require(make_plan, "cufftMakePlanMany64");
    library.require(set_stream, "cufftSetStream");
    library.require(set_work_area, "cufftSetWorkArea");
    library.require(run_floats, "cufftExecC2C");
    library.require(run_doubles, "cufftExecZ2Z");
    problem = library.problem();
  }
};

const Cufft& cufft() { return immortal<Cufft>(); }

void check(cufftResult result, const std::string& call) {
  if (result == CUFFT_SUCCESS) return;
  if (result == CUFFT_ALLOC_FAILED) throw Error(ErrorCode::out_of_memory, call + ": CUFFT_ALLOC_FAILED: out of memory");
  throw Error(ErrorCode::device, call + ": it failed with cufftResult " + std::to_string(result));
}

class Plan final : public VendorTransforms {
 public:
  Plan(Device device, const Batch& batch) : device_(device), context_(state_of(device)), batch_(batch) {
    if (default_stream_is_barred(device)) {
      throw Error(ErrorCode::unsupported,
                  "method: cuFFT plans on the default stream, which would break the capture of a blocking stream; make "
                  "a Plan first, or capture a non-blocking stream");
    }
    const ForeignScope scope(device);
    check(cufft().create(&handle_), "cufftCreate");
    tables_ = own_foreign(device, [handle = handle_] { cufft().destroy(handle); });
    std::array<long long, 3> extents{batch.extents[0], batch.extents[1], batch.extents[2]};
    const int rank = extents[0] > 1 ? 3 : extents[1] > 1 ? 2 : 1;
    check(cufft().set_auto_allocation(handle_, 0), "cufftSetAutoAllocation");
    check(cufft().make_plan(handle_, rank, &extents.at(3 - rank), nullptr, 1, 0, nullptr, 1, 0,
                            batch.doubles ? CUFFT_Z2Z : CUFFT_C2C, batch.count, &work_bytes_),
          "cufftMakePlanMany64");
  }

  bool serves(const DeviceState* context, const Batch& batch) const { return context == context_ && batch == batch_; }

  Index work_bytes() const override { return static_cast<Index>(work_bytes_); }

  void run(const StreamRef& stream, void* data, void* work, bool inverse) const override {
    const int direction = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    const StorageUse use(stream, tables_.get(), Access::read);
    const ForeignScope scope(device_);
    const std::scoped_lock lock(mutex_);
    check(cufft().set_stream(handle_, static_cast<cudaStream_t>(stream.native_handle())), "cufftSetStream");
    if (work_bytes_ > 0) check(cufft().set_work_area(handle_, work), "cufftSetWorkArea");
    if (batch_.doubles) {
      auto* points = static_cast<cufftDoubleComplex*>(data);
      check(cufft().run_doubles(handle_, points, points, direction), "cufftExecZ2Z");
    } else {
      auto* points = static_cast<cufftComplex*>(data);
      check(cufft().run_floats(handle_, points, points, direction), "cufftExecC2C");
    }
  }

 private:
  Device device_;
  const DeviceState* context_;
  Batch batch_;
  cufftHandle handle_ = 0;
  std::shared_ptr<Storage> tables_;  ///< owns the handle
  std::size_t work_bytes_ = 0;
  mutable std::mutex mutex_;
};

/// Planning takes milliseconds, and one-shot calls repeat their shapes.
struct Cache {
  static constexpr std::size_t capacity = 256;
  std::mutex mutex;
  std::list<std::shared_ptr<const Plan>> plans;  ///< the last used first
};

}  // namespace

std::string why_no_vendor_transforms() { return cufft().problem; }

std::shared_ptr<const VendorTransforms> vendor_transforms(const StreamRef& stream, const Batch& batch) {
  Cache& cache = immortal<Cache>();
  const DeviceState* const context = state_of(stream.device());
  std::shared_ptr<const Plan> evicted;  // released after the lock, since that waits for its work
  const std::scoped_lock lock(cache.mutex);
  auto& plans = cache.plans;
  const auto found =
      std::find_if(plans.begin(), plans.end(), [&](const auto& plan) { return plan->serves(context, batch); });
  if (found != plans.end()) {
    plans.splice(plans.begin(), plans, found);
  } else {
    plans.push_front(std::make_shared<const Plan>(stream.device(), batch));
  }
  if (plans.size() > Cache::capacity) {
    evicted = std::move(plans.back());
    plans.pop_back();
  }
  return plans.front();
}

}  // namespace faltung::detail::fft
