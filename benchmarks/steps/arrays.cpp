#include "arrays.hpp"

#include <bit>

#include "common/reference.hpp"

namespace bench {
namespace {

template <class T>
void fill(const faltung::StreamRef& stream, const faltung::Buffer<std::byte>& buffer, Index first) {
  const Index size = static_cast<Index>(buffer.size() / sizeof(T));
  const auto slice = [&](Index from, Index count) { return buffer.slice(from * sizeof(T), count * sizeof(T)); };
  std::vector<T> block(std::min(block_length, size));
  for (Index n = 0; n < std::ssize(block); ++n) block[n] = static_cast<T>(input_block()[(first + n) % block_length]);
  stream.copy(slice(0, std::ssize(block)), std::as_bytes(std::span(block))).synchronize();
  repeat_block(size, [&](Index to, Index count) { stream.copy(slice(to, count), slice(0, count)); });
}

}  // namespace

Layout layout_of(const Step& step, Case options) {
  options.shape.assign(step.extents.begin(), step.extents.end());
  return options.input();
}

StepArrays::StepArrays(const Step& step, const Layout& layout, const std::optional<faltung::StreamRef>& stream) {
  const auto add = [&]<class T>(Index n, T* data) {
    if (stream) {
      data = reinterpret_cast<T*>(buffers.emplace_back(*stream, layout.allocated * sizeof(T)).data());
      fill<T>(*stream, buffers.back(), 1000 * n);
    }
    (n < step.inputs ? inputs : outputs)
        .emplace_back(faltung::tensor(data + layout.origin, layout.extents, layout.strides));
  };
  for (Index n = 0; n < step.inputs + step.outputs; ++n) {
    const Index address = (n + 1) << 40;
    step.in_double ? add(n, std::bit_cast<double*>(address)) : add(n, std::bit_cast<float*>(address));
  }
}

std::vector<void*> StepArrays::addresses() const {
  std::vector<void*> all;
  for (const auto* list : {&inputs, &outputs}) {
    for (const faltung::StepArgument& argument : *list) all.push_back(argument.array.data);
  }
  return all;
}

}  // namespace bench
