// The packed weights of a call or a plan.
#pragma once

#include <span>

#include "core/call/canonical.hpp"

namespace faltung::detail {

class FALTUNG_API Weights {
 public:
  Weights() = default;

  /// Reads weights on the host at once, and the others in order on `executor`.
  Weights(const Executor& executor, const Call& call, const Canonical& canonical);

  /// The same, but weights that are packed as they lie are read there, if that saves a launch or a long copy.
  static Weights for_one_call(const Executor& executor, const Call& call, const Canonical& canonical);

  /// An array that kernels read as it is.
  static Weights in_place(const Executor& executor, const TensorView& array);

  /// What some Packings make of these, one after the other. Their Lines have no data.
  Weights derived(const Executor& executor, std::span<const Packing> packings) const;

  /// Makes sure that there is a copy on the host, which may mean waiting for `executor`.
  void read_back(const Executor& executor);

  /// If the host has their values by now, gives the call the sums that suit them, and converts them for those.
  void settle_types(Canonical& canonical);

  /// For weights that the host cannot see: gives the call sums that suit any, and packs them anew for those.
  void assume_the_worst(const Executor& executor, const Call& call, Canonical& canonical);

  /// Makes sure that there is a copy that the kernels of `executor` can read.
  void upload(const Executor& executor);

  /// Null unless the host has them by now.
  const void* values() const { return is_pending_ ? nullptr : host_.data; }

  /// Either may have no data.
  const Allocation& on_host() const { return host_; }
  const Allocation& on_device() const { return device_; }

 private:
  void pack_in_order(const Executor& executor, const Call& call, Packing packing);

  std::size_t bytes_ = 0;
  Allocation host_;
  bool is_pending_ = false;  ///< a host stream has yet to fill `host_`
  Allocation device_;
};

}  // namespace faltung::detail
