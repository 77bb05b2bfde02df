#include "drawn/call.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

#include <faltung/detail/model/convert.hpp>

namespace bench {
namespace {

namespace model = faltung::detail;

model::ElementType element_of(int type) { return static_cast<model::ElementType>(type - FALTUNG_INT8); }

const char* name_of(int type) {
  constexpr std::array names{"i8",  "i16", "i32",  "i64", "u8",  "u16", "u32",
                             "u64", "f16", "bf16", "f32", "f64", "c64", "c128"};
  return names.at(type - FALTUNG_INT8);
}

Shape shape_of(const faltung_list& list) { return {list.values, list.values + list.count}; }

/// `count` indices, `step` apart, of which each begins `run` neighbours.
struct Indices {
  Index count;
  Index step = 1;
  Index run = 1;
};

/// From the fastest axis out, each index adds what the faster ones touch, or the distance to the next if that is less.
double touched_bytes(const Array& array, const std::vector<Indices>& indices, Index sector) {
  std::multimap<Index, Index> counts;  // by their distance in bytes
  for (std::size_t a = 0; a < indices.size(); ++a) {
    const Index stride = std::abs(array.strides[a]) * bytes_of(array.type);
    counts.emplace(stride, indices[a].run);
    counts.emplace(stride * indices[a].step, indices[a].count);
  }
  auto bytes = static_cast<double>(bytes_of(array.type));
  for (const auto& [distance, count] : counts)
    bytes += static_cast<double>(count - 1) * std::min<double>(distance, std::max<double>(bytes, sector));
  return bytes;
}

std::vector<Indices> all_of(const Array& array) {
  std::vector<Indices> indices;
  for (const Index extent : array.extents) indices.push_back({extent});
  return indices;
}

}  // namespace

Index bytes_of(int type) { return model::size_of(element_of(type)); }

std::vector<std::byte> as_elements(const std::vector<double>& numbers, int type) {
  std::vector<std::byte> bytes(numbers.size() * bytes_of(type));
  model::with_type(element_of(type), [&]<class T>(model::Tag<T>) {
    for (std::size_t n = 0; n < numbers.size(); ++n) {
      const T element = model::convert<T>(numbers[n]);
      std::memcpy(&bytes[n * sizeof(T)], &element, sizeof(T));
    }
  });
  return bytes;
}

faltung_tensor Array::in(const std::byte* allocation) const {
  faltung_tensor tensor{};
  tensor.data = allocation == nullptr ? nullptr : allocation + origin * bytes_of(type);
  tensor.type = type;
  tensor.rank = static_cast<int>(extents.size());
  tensor.layout = strides.empty() ? FALTUNG_ROW_MAJOR : FALTUNG_STRIDED;
  std::ranges::copy(extents, tensor.extents);
  std::ranges::copy(strides, tensor.strides);
  return tensor;
}

Index Call::counted_taps() const {
  if (form == FALTUNG_DENSE || form == FALTUNG_BANK) return product(taps);
  Index count = form == FALTUNG_STAR ? 1 - std::ssize(taps) : 0;
  for (const std::vector<double>& part : weights)
    count += std::ssize(part) - (form == FALTUNG_SPARSE ? std::ranges::count(part, 0) : 0);
  return count;
}

double Call::bytes(Index sector) const {
  std::vector<Indices> read = all_of(input);
  for (std::size_t f = 0; f < taps.size(); ++f) {
    const Index a = options.axes.values[f];
    if (taps[f] * output.extents[a] < input.extents[a])
      read[a] = {output.extents[a], options.stride.values[f], taps[f]};
  }
  const Index filters = form == FALTUNG_BANK ? input.extents[bank_axis] : 1;
  return touched_bytes(input, read, sector) +
         touched_bytes(output, all_of(output), sector) * (options.beta.real != 0 ? 2 : 1) +
         static_cast<double>(filters * counted_taps() * bytes_of(weight_type));
}

bool Call::has_wide_sums() const {
  if (!is_integer(input.type) || !is_integer(weight_type))
    return model::holds_doubles(model::sum_type(element_of(input.type), element_of(weight_type)));
  double largest = std::ldexp(1, 8 * static_cast<int>(bytes_of(input.type)));
  for (const std::vector<double>& part : weights) largest *= std::max(1.0, std::reduce(part.begin(), part.end()));
  return largest > 0x1p32;
}

double Call::multiply_adds() const {
  const bool has_halves = is_integer(input.type) && is_integer(weight_type) && bytes_of(input.type) == 8;
  const bool has_parts = is_complex(input.type) || is_complex(weight_type);
  const int each = (has_halves || has_parts ? 2 : 1) * (is_complex(weight_type) ? 2 : 1) *
                   (options.missing == FALTUNG_RENORMALIZE ? 2 : 1);
  return static_cast<double>(each * counted_taps()) * static_cast<double>(product(output.extents));
}

std::string Call::text() const {
  constexpr std::array forms{"dense", "separable", "star", "sparse", "bank"};
  constexpr std::array extents{"", " valid", " full"};
  const auto array = [](const Array& a) {
    return std::string(name_of(a.type)) + " " + join(a.extents, 'x') + " (" + join(a.strides, ',') + ")";
  };
  const auto unless_ones = [](const char* name, const faltung_list& list) {
    return product(shape_of(list)) == 1 ? "" : name + join(shape_of(list), ',');
  };
  return array(input) + ", " + forms.at(form) + " " + name_of(weight_type) + " " + join(taps, 'x') + " along " +
         join(shape_of(options.axes), ',') + (form == FALTUNG_BANK ? " by " + std::to_string(bank_axis) : "") +
         (form == FALTUNG_SPARSE ? " with " + std::to_string(counted_taps()) : "") + extents.at(options.extent) +
         unless_ones(" stride ", options.stride) + unless_ones(" dilation ", options.dilation) +
         (options.missing == FALTUNG_RENORMALIZE ? " renormalize" : "") + (options.beta.real != 0 ? " beta" : "") +
         (is_in_place ? ", in place" : ", to " + array(output));
}

Filter::Filter(const Call& call) : call_(call) {
  const bool has_factors = call.form == FALTUNG_SEPARABLE || call.form == FALTUNG_STAR;
  for (const std::vector<double>& part : call.weights) {
    Array array;
    array.type = call.weight_type;
    array.extents = has_factors ? Shape{std::ssize(part)} : call.taps;
    if (call.form == FALTUNG_BANK) array.extents.insert(array.extents.begin(), call.input.extents[call.bank_axis]);
    parts_.push_back(array.in(elements_.emplace_back(as_elements(part, call.weight_type)).data()));
  }
}

faltung_filter Filter::view() const {
  return {parts_.data(), static_cast<int>(parts_.size()), call_.form, call_.bank_axis};
}

}  // namespace bench
