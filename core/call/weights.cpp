#include "core/call/weights.hpp"

#include <algorithm>
#include <list>

#include "core/call/canonical.hpp"
#include "core/call/overlap.hpp"
#include "core/call/packing.hpp"
#include "kernels/gpu/engine.hpp"

namespace faltung::detail {
namespace {

/// Whether earlier work of `executor` may still be writing the part.
bool is_read_in_order(const Executor& executor, const TensorView& part) {
  if (executor.on_host()) return executor.defers_on_host() && part.storage != nullptr;
  return part.space == MemorySpace::device || part.space == MemorySpace::managed;
}

void wait_for_writers(const TensorView& part) {
  const StorageUse use(calling_thread(), part.storage.get(), Access::read);
}

/// Copies a host factor to where `executor` can read it later, and points `line` at the copy.
Allocation take_snapshot(const Executor& executor, const TensorView& part, const Packing& packing,
                         Packing::Line& line) {
  wait_for_writers(part);
  const Index bytes = line.taps * packing.filters * part.element_bytes;
  Allocation copy = host_allocation(bytes);
  compact(packing, line, part.element_bytes, copy.data);
  if (!executor.on_host()) {
    const Allocation uploaded = executor.allocate(bytes);
    executor.upload(uploaded, copy.data, bytes);
    copy = uploaded;
  }
  line.data = copy.data;
  return copy;
}

void pack_on_device(const Executor& executor, const Packing& packing, void* packed) {
  if (!executor.stream) return executor.space->pack(packing, packed);
  const ToolRegion region(executor, [] { return "pack"; });
  gpu::pack(*executor.stream, packing, packed);
}

/// Calls `pack(packing, target)` for each, with its Lines in the `source`.
template <class Pack>
void derive(std::span<const Packing> packings, const void* source, void* target, const Pack& pack) {
  for (Packing packing : packings) {
    for (Packing::Line& line : packing.lines) line.data = source;
    pack(packing, target);
    target = static_cast<std::byte*>(target) + packing.size() * size_of(packing.weight_type);
  }
}

/// A copy keeps the weights from a call that overwrites them, as a sink may. Only a bank's takes long on the host.
bool can_read_in_place(const Executor& executor, const Call& call, const TensorView& part) {
  if (!executor.stream || call.arrays.fusion != nullptr) return false;
  const bool is_near = executor.on_host()
                           ? !executor.defers_on_host() && !call.filter.bank_axes.empty()
                           : part.space == MemorySpace::device && part.device == executor.stream->device();
  return is_near && !may_overlap(part, call.arrays.output);
}

}  // namespace

Weights Weights::for_one_call(const Executor& executor, const Call& call, const Canonical& canonical) {
  const TensorView& part = call.filter.parts.front();
  if (!can_read_in_place(executor, call, part) || !changes_nothing(canonical.packing)) {
    return {executor, call, canonical};
  }
  if (executor.on_host()) wait_for_writers(part);
  Weights weights = in_place(executor, part);
  weights.bytes_ = canonical.packed_bytes();
  return weights;
}

Weights Weights::in_place(const Executor& executor, const TensorView& array) {
  Weights weights;
  weights.device_ = {array.data, array.storage, array.storage.get()};
  if (executor.on_host()) weights.host_ = weights.device_;
  return weights;
}

Weights Weights::derived(const Executor& executor, std::span<const Packing> packings) const {
  Weights result;
  for (const Packing& packing : packings) result.bytes_ += checked_bytes(packing.size(), size_of(packing.weight_type));
  if (result.bytes_ == 0) return result;
  if (host_.data == nullptr) {
    result.device_ = executor.allocate(result.bytes_);
    std::list<StorageUse> uses;
    if (executor.stream) uses.emplace_back(*executor.stream, device_.storage, Access::read);
    if (executor.stream) uses.emplace_back(*executor.stream, result.device_.storage, Access::write);
    derive(packings, device_.data, result.device_.data,
           [&](const Packing& packing, void* packed) { pack_on_device(executor, packing, packed); });
    return result;
  }
  result.host_ = host_allocation(result.bytes_);
  const auto pack = [list = std::vector(packings.begin(), packings.end()), from = host_, to = result.host_] {
    derive(list, from.data, to.data,
           [](const Packing& packing, void* packed) { pack_on_host(packing, packed, nullptr); });
  };
  result.is_pending_ = is_pending_;
  is_pending_ ? static_cast<void>(executor.stream->then(pack)) : pack();
  return result;
}

Weights::Weights(const Executor& executor, const Call& call, const Canonical& canonical)
    : bytes_(canonical.packed_bytes()) {
  const auto& parts = call.filter.parts;
  if (std::any_of(parts.begin(), parts.end(), [&](const auto& part) { return is_read_in_order(executor, part); })) {
    pack_in_order(executor, call, canonical.packing);
    return;
  }
  std::for_each(parts.begin(), parts.end(), wait_for_writers);
  host_ = host_allocation(bytes_);
  pack_on_host(canonical.packing, host_.data, call.arrays.fusion);
}

void Weights::pack_in_order(const Executor& executor, const Call& call, Packing packing) {
  std::vector<Allocation> snapshots;
  std::list<StorageUse> uses;
  for (int f = 0; f < packing.rank; ++f) {
    const TensorView& part = call.filter.parts[packing.lines[f].part];
    if (!is_read_in_order(executor, part)) {
      snapshots.push_back(take_snapshot(executor, part, packing, packing.lines[f]));
    } else if (part.storage != nullptr && executor.stream) {
      uses.emplace_back(*executor.stream, part.storage.get(), Access::read);
    }
  }
  if (executor.on_host()) {
    host_ = host_allocation(bytes_);
    is_pending_ = true;
    executor.stream->then([packing, snapshots, packed = host_] { pack_on_host(packing, packed.data, nullptr); });
    return;
  }
  device_ = executor.allocate(bytes_);
  if (executor.stream) uses.emplace_back(*executor.stream, device_.storage, Access::write);
  if (packing.weight_type == ElementType::other) {
    call.arrays.fusion->pack(packing, device_.data, false);
  } else {
    pack_on_device(executor, packing, device_.data);
  }
}

void Weights::read_back(const Executor& executor) {
  if (executor.defers_on_host()) executor.synchronize();
  is_pending_ = false;
  if (host_.data != nullptr) return;
  host_ = host_allocation(bytes_);
  executor.download(host_.data, device_, bytes_);
}

void Weights::settle_types(Canonical& canonical) {
  if (values() == nullptr) return;
  const ElementType packed = canonical.packing.weight_type;
  suit_sums(canonical, host_.data);
  if (canonical.packing.weight_type == packed && !canonical.packing.lifts) return;
  bytes_ = canonical.packed_bytes();
  Allocation converted = host_allocation(bytes_);
  pack_on_host(repacking(canonical.packing, host_.data, packed), converted.data, nullptr);
  host_ = std::move(converted);
  device_ = {};
}

void Weights::assume_the_worst(const Executor& executor, const Call& call, Canonical& canonical) {
  if (assume_any_weights(canonical, call)) *this = Weights(executor, call, canonical);
}

void Weights::upload(const Executor& executor) {
  if (executor.on_host() || device_.data != nullptr || bytes_ == 0) return;
  device_ = executor.allocate(bytes_);
  executor.upload(device_, host_.data, bytes_);
}

}  // namespace faltung::detail
