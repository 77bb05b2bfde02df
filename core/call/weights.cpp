#include "core/call/weights.hpp"

#include <algorithm>
#include <cstring>
#include <list>

#include "core/call/canonical.hpp"
#include "core/call/overlap.hpp"
#include "kernels/gpu/engine.hpp"
#include "kernels/host/gather/move.hpp"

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

/// Whether packing only moves the elements of one array, apart from any totals.
bool keeps_values(const Packing& packing) {
  const bool is_box = packing.form == Form::dense || packing.form == Form::sparse;
  const bool conjugates = packing.conjugate && holds_complex(packing.weight_type);
  return is_box && !conjugates && !packing.lifts && packing.lines[0].type == packing.weight_type;
}

void move_weights(const Packing& packing, void* packed) {
  const Index bytes = size_of(packing.weight_type);
  host::Box box;
  Index first = 0;
  Index pitch = bytes;
  for (int f = packing.rank - 1; f >= 0; pitch *= packing.lines[f--].taps) {
    box.add(0, packing.lines[f].taps, packing.lines[f].stride * bytes, pitch);
    first += packing.lines[f].first * bytes;
  }
  box.add(0, packing.filters, packing.filter_stride * bytes, packing.pitch() * bytes);
  box.move(static_cast<std::byte*>(packed), static_cast<const std::byte*>(packing.lines[0].data) + first, bytes);
}

void pack_on_host(const Packing& packing, void* packed, const Fusion* fusion) {
  if (packing.weight_type == ElementType::other) return fusion->pack(packing, packed, true);
  const bool moves = keeps_values(packing);
  if (moves) move_weights(packing, packed);
  for (Index n = moves ? packing.weights : 0; n < packing.size() && (!moves || packing.with_total);
       n += moves ? packing.pitch() : 1)
    pack_weight(packing, packed, n);
}

/// The Packing that takes the weights from those that `packing` has given, in another `type`.
Packing repacking(Packing packing, const void* packed, ElementType type) {
  if (packing.form == Form::star) {  // whose centres have been added up
    packing.form = Form::dense;
    packing.rank = 1;
    packing.lines[0].taps = packing.weights;
  }
  packing.conjugate = false;
  packing.filter_stride = packing.pitch();
  Index first = packing.weights;
  Index stride = 1;
  for (int f = packing.rank - 1; f >= 0; --f) {
    Packing::Line& line = packing.lines[f];
    line = {packed, type, line.part, line.taps, packing.form == Form::separable ? first -= line.taps : 0, stride};
    if (packing.form != Form::separable) stride *= line.taps;
  }
  return packing;
}

/// Copies a host factor to where `executor` can read it later, and points `line` at the copy.
Allocation take_snapshot(const Executor& executor, const TensorView& part, Packing::Line& line) {
  wait_for_writers(part);
  const Index size = part.element_bytes;
  Allocation copy = host_allocation(line.taps * size);
  for (Index k = 0; k < line.taps; ++k) {
    std::memcpy(static_cast<std::byte*>(copy.data) + k * size,
                static_cast<const std::byte*>(line.data) + (line.first + k * line.stride) * size, size);
  }
  if (!executor.on_host()) {
    const Allocation uploaded = executor.allocate(line.taps * size);
    executor.upload(uploaded, copy.data, line.taps * size);
    copy = uploaded;
  }
  line.data = copy.data;
  line.first = 0;
  line.stride = 1;
  return copy;
}

/// Whether packing would only copy the one array of weights.
bool changes_nothing(const Packing& packing) {
  if (!keeps_values(packing) || packing.with_total) return false;
  Index stride = 1;
  for (int f = packing.rank - 1; f >= 0; stride *= packing.lines[f--].taps) {
    const Packing::Line& line = packing.lines[f];
    if (line.first != 0 || (line.taps > 1 && line.stride != stride)) return false;
  }
  return packing.filters == 1 || packing.filter_stride == stride;
}

/// A copy keeps the weights from a call that overwrites them, as a sink may.
bool can_read_in_place(const Executor& executor, const Call& call, const TensorView& part) {
  return executor.stream && part.space == MemorySpace::device && part.device == executor.stream->device() &&
         call.arrays.fusion == nullptr && !may_overlap(part, call.arrays.output);
}

}  // namespace

Weights Weights::for_one_call(const Executor& executor, const Call& call, const Canonical& canonical) {
  const TensorView& part = call.filter.parts.front();
  if (!can_read_in_place(executor, call, part) || !changes_nothing(canonical.packing)) {
    return {executor, call, canonical};
  }
  Weights weights;
  weights.bytes_ = canonical.packed_bytes();
  weights.device_ = {part.data, part.storage, part.storage.get()};
  return weights;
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
      snapshots.push_back(take_snapshot(executor, part, packing.lines[f]));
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
  if (packing.weight_type == ElementType::other) {
    call.arrays.fusion->pack(packing, device_.data, false);
  } else if (executor.stream) {
    const ToolRegion region(executor, [] { return "pack"; });
    gpu::pack(*executor.stream, packing, device_.data);
  } else {
    executor.space->pack(packing, device_.data);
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
  if (executor.on_host() || device_.data != nullptr) return;
  device_ = executor.allocate(bytes_);
  executor.upload(device_, host_.data, bytes_);
}

}  // namespace faltung::detail
