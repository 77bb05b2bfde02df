#include "support/placed.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#ifdef FALTUNG_TEST_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace faltung::test {
namespace {

constexpr Index alignment = 256;

Layout shifted(Layout layout, Index by) {
  layout.offset += by;
  return layout;
}

}  // namespace

Placed::Placed(Target& target, const Array& array, const Layout& layout, Role role)
    : target_(target),
      type_(array.type()),
      extents_(array.extents()),
      layout_(layout),
      role_(role),
      margin_(target.tight_allocations ? 0 : alignment / bytes_of(type_)),
      size_(std::max<Index>(layout.end_for(extents_) + 2 * margin_, 1)) {
  const std::size_t bytes = size_ * bytes_of(type_);
  if (target.kind().on_gpu && role != Role::host_input) {
    on_gpu_ = target.tight_allocations ? Buffer<std::byte>::shareable(target.stream().device(), bytes)
                                       : Buffer<std::byte>(target.stream(), bytes);
    data_ = on_gpu_.data();
  } else {
    on_host_.resize(bytes + alignment);
    void* aligned = on_host_.data();
    std::size_t room = on_host_.size();
    data_ = static_cast<std::byte*>(std::align(alignment, bytes, aligned, room));
  }
  write(array);
}

Placed::~Placed() {
  try {
    if (!target_.kind().on_gpu || !target_.kind().is_stream) target_.wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever reads a result has met this error already
  }
  guard(false);
}

View Placed::view(const Layout& layout, const Indices& extents) const {
  return view_of(data_ + (margin_ + layout.origin_for(extents)) * bytes_of(type_), type_, extents,
                 layout.strides_for(extents));
}

void Placed::write(const Array& array) {
  const Array image = image_of(array);
  const std::size_t bytes = size_ * bytes_of(type_);
  if (on_host_.empty()) {
    target_.stream().copy_bytes(data_, image.data(), bytes);
  } else {
    guard(false);
    std::memcpy(data_, image.data(), bytes);
    guard(true);
  }
}

Array Placed::read() const {
  Array image(type_, size_);
  const std::size_t bytes = size_ * bytes_of(type_);
  if (on_host_.empty()) {
    if (!target_.kind().is_stream) target_.wait();
    target_.stream().copy_bytes(image.data(), data_, bytes).synchronize();
  } else {
    target_.wait();
    guard(false);
    std::memcpy(image.data(), data_, bytes);
    guard(true);
  }
  Array array = gather(image, shifted(layout_, margin_), extents_);
  const Array intact = image_of(array);
  if (std::memcmp(image.data(), intact.data(), bytes) != 0) {
    const Index place = std::mismatch(intact.data(), intact.data() + bytes, image.data()).first - intact.data();
    throw std::runtime_error("memory outside the array was written, at offset " +
                             std::to_string(place / bytes_of(type_) - margin_ - layout_.origin_for(extents_)) +
                             " from its element 0");
  }
  return array;
}

Array Placed::image_of(const Array& array) const {
  Array image(type_, size_);
  std::memset(image.data(), role_ == Role::output ? 0xa5 : 0xff, size_ * bytes_of(type_));
  scatter(array, shifted(layout_, margin_), image);
  return image;
}

void Placed::guard([[maybe_unused]] bool on) const {
#ifdef FALTUNG_TEST_ASAN
  if (on_host_.empty()) return;
  const Index bytes = bytes_of(type_);
  if (!on) return __asan_unpoison_memory_region(on_host_.data(), on_host_.size());
  __asan_poison_memory_region(on_host_.data(), on_host_.size());
  for_each_run(shifted(layout_, margin_), extents_, [&](Index /*i*/, Index place, Index count) {
    __asan_unpoison_memory_region(data_ + place * bytes, count * bytes);
  });
#endif
}

}  // namespace faltung::test
