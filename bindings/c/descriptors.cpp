#include "descriptors.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <cstring>
#include <limits>
#include <span>

#include <faltung/runtime.hpp>

#include "builder.hpp"

namespace faltung::detail::c {
namespace {

static_assert(FALTUNG_MAX_RANK == max_rank);

/// Of the options of any version.
constexpr std::size_t largest_size = 4096;

/// The C++ value of a C enumerator. `values` are in C's order, from `first`.
template <class T, std::size_t count>
T pick(const std::array<T, count>& values, Index given, const char* name, const char* kind, Index first = 0) {
  if (given < first || given >= first + Index{count}) reject(name, ": ", given, " is no ", kind);
  return values[given - first];
}

Boundary read_boundary(Index given) {
  using enum Boundary;
  constexpr std::array boundaries{constant, nearest, reflect, mirror, odd_reflect, odd_mirror, wrap, ghost};
  return pick(boundaries, given, "boundary", "faltung_boundary");
}

Indices first_of(const int64_t (&values)[FALTUNG_MAX_RANK], Index count, const char* name, const char* what) {
  if (count < 0 || count > max_rank) reject(name, ": its ", what, " is ", count, ", but expected 0 to ", max_rank);
  Indices list;
  for (Index i = 0; i < count; ++i) list.push_back(values[i]);
  return list;
}

Scalar read_scalar(const faltung_scalar& number, const char* name) {
  if (number.real == 0 && number.imag == 0 && number.integer != 0) return number.integer;
  if (number.integer != 0) reject(name, ": its `integer` is set, so its `real` and `imag` must be 0");
  return std::complex(number.real, number.imag);
}

Wall read_wall(const faltung_wall& given) {
  const Boundary boundary = read_boundary(given.boundary);
  const Scalar value = read_scalar(given.value, "walls");
  const bool has_profile = given.profile.builder != 0;
  if (given.degree != 0 && (boundary != Boundary::nearest || has_profile || !value.is_zero()))
    reject("walls: one with a degree must be FALTUNG_NEAREST, and have no value");
  if (given.degree != 0) return extrapolate(given.degree);
  if (!has_profile && value.is_zero() && boundary != Boundary::constant) return boundary;
  return has_profile ? wall(boundary, expr_of(given.profile, "walls")) : wall(boundary, value);
}

List<Sides> read_walls(const faltung_options& given) {
  if (given.walls.count < 0 || given.walls.count > max_rank)
    reject("walls: their count is ", given.walls.count, ", but expected 0 to ", max_rank);
  if (given.boundary.count != 0 || given.high_boundary.count != 0)
    reject("walls: they take the place of boundary, but both are given");
  List<Sides> sides;
  for (const auto& pair : std::span(given.walls.sides, given.walls.count))
    sides.push_back({read_wall(pair[0]), read_wall(pair[1])});
  return sides;
}

List<Sides> read_sides(const faltung_options& given) {
  if (given.walls.count != 0) return read_walls(given);
  Indices low = read_list(given.boundary, "boundary");
  Indices high = read_list(given.high_boundary, "high_boundary");
  if (low.empty()) low.push_back(FALTUNG_CONSTANT);
  if (high.empty()) high = low;
  if (low.size() != high.size() && std::min(low.size(), high.size()) > 1) {
    reject("high_boundary: it has ", high.size(), " entries, but boundary has ", low.size());
  }
  const auto entry = [](const Indices& list, std::size_t f) { return read_boundary(list[list.size() > 1 ? f : 0]); };
  List<Sides> sides;
  for (std::size_t f = 0; f < std::max(low.size(), high.size()); ++f) sides.push_back({entry(low, f), entry(high, f)});
  return sides;
}

List<Range> read_window(const faltung_options& given) {
  const Indices begin = read_list(given.window_begin, "window_begin");
  const Indices end = read_list(given.window_end, "window_end");
  if (begin.size() != end.size()) {
    reject("window_end: it has ", end.size(), " entries, but window_begin has ", begin.size());
  }
  List<Range> window;
  for (std::size_t a = 0; a < begin.size(); ++a) window.push_back({begin[a], end[a]});
  return window;
}

/// The fields that this version knows, from the struct of an older or a newer header.
faltung_options known_fields(const faltung_options* given) {
  constexpr std::size_t first_size = offsetof(faltung_options, specialize) + sizeof(int64_t);
  faltung_options known = faltung_default_options();
  if (given == nullptr) return known;
  if (given->size < first_size || given->size > largest_size) {
    reject("options: their size is ", given->size, "; start from faltung_default_options()");
  }
  const std::size_t shared = std::min<std::size_t>(given->size, sizeof(known));
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  if (std::any_of(bytes + shared, bytes + given->size, [](unsigned char byte) { return byte != 0; })) {
    fail(ErrorCode::unsupported, "options: one is set that this version of the library does not have");
  }
  std::memcpy(&known, given, shared);
  return known;
}

}  // namespace

ElementType read_type(Index given, const char* name) {
  using enum ElementType;
  constexpr std::array types{int8,   int16, int32,    int64,   uint8,   uint16,    uint32,
                             uint64, half,  bfloat16, float32, float64, complex64, complex128};
  return pick(types, given, name, "faltung_type", FALTUNG_INT8);
}

Reduction read_reduction(Index given) {
  return pick(std::array{Reduction::sum, Reduction::min, Reduction::max, Reduction::norm2}, given, "reduce",
              "faltung_reduction");
}

Indices read_list(const faltung_list& list, const char* name) {
  return first_of(list.values, list.count, name, "count");
}

TensorView read_tensor(const faltung_tensor* tensor, const char* name) {
  const faltung_tensor& given = required(tensor, name);
  TensorView view;
  view.data = const_cast<void*>(given.data);
  view.type = read_type(given.type, name);
  view.element_bytes = size_of(view.type);
  view.writable = true;

  Indices extents = first_of(given.extents, given.rank, name, "rank");
  const Indices strides = first_of(given.strides, given.rank, name, "rank");
  if (given.layout == FALTUNG_NUMBER) reject(name, ": its layout is FALTUNG_NUMBER, but expected an array");
  constexpr std::array layouts{FALTUNG_ROW_MAJOR, FALTUNG_COLUMN_MAJOR, FALTUNG_STRIDED};
  const faltung_layout layout = pick(layouts, given.layout, name, "faltung_layout");
  if (layout != FALTUNG_STRIDED && std::any_of(strides.begin(), strides.end(), [](Index s) { return s != 0; })) {
    reject(name, ": it has the strides ", strides, ", but its layout is not FALTUNG_STRIDED");
  }
  // This also proves that the products of the extents do not overflow.
  view.shape(extents, layout == FALTUNG_STRIDED ? &strides : nullptr, name);
  if (layout == FALTUNG_COLUMN_MAJOR) {
    for (int a = 0; a < view.rank(); ++a) {
      view.strides[a] = a == 0 ? 1 : view.strides[a - 1] * std::max<Index>(extents[a - 1], 1);
    }
  }
  view.locate();
  return view;
}

Indices read_bank_axes(const faltung_options* options) {
  const bool has_field =
      options != nullptr && options->size >= offsetof(faltung_options, walls) && options->size <= largest_size;
  return has_field ? read_list(options->bank_axes, "bank_axes") : Indices();
}

FilterView read_filter(const faltung_filter* filter, const Indices& bank_axes) {
  const faltung_filter& given = required(filter, "filter");
  constexpr std::array forms{Form::dense, Form::separable, Form::star, Form::sparse, Form::dense};
  FilterView view;
  view.form = pick(forms, given.form, "filter", "faltung_form");
  view.bank_axes = given.form == FALTUNG_BANK && bank_axes.empty() ? Indices(given.bank_axis) : bank_axes;
  if (given.count < 1 || given.count > max_rank) {
    reject("filter: its count of arrays is ", given.count, ", but expected 1 to ", max_rank);
  }
  required(given.weights, "filter: weights");
  for (int i = 0; i < given.count; ++i) view.parts.push_back(read_tensor(given.weights + i, "filter"));
  return view;
}

Options read_options(const faltung_options* options) {
  const faltung_options given = known_fields(options);
  constexpr std::array extents{Extent::same, Extent::valid, Extent::full};
  constexpr std::array missing{Missing::propagate, Missing::renormalize};
  constexpr std::array methods{Method::automatic, Method::direct, Method::fft};
  constexpr std::array specialize{Specialize::automatic, Specialize::always, Specialize::never};
  return {.axes = read_list(given.axes, "axes"),
          .extent = pick(extents, given.extent, "extent", "faltung_extent"),
          .boundary = read_sides(given),
          .fill = read_scalar(given.fill, "fill"),
          .anchor = read_list(given.anchor, "anchor"),
          .stride = read_list(given.stride, "stride"),
          .dilation = read_list(given.dilation, "dilation"),
          .window = read_window(given),
          .alpha = read_scalar(given.alpha, "alpha"),
          .beta = read_scalar(given.beta, "beta"),
          .conjugate = pick(std::array{false, true}, given.conjugate, "conjugate", "truth value, 0 or 1"),
          .missing = pick(missing, given.missing, "missing", "faltung_missing"),
          .method = pick(methods, given.method, "method", "faltung_method"),
          .specialize = pick(specialize, given.specialize, "specialize", "faltung_specialize"),
          .workspace_limit = given.workspace_limit,
          .adjoint = pick(std::array{false, true}, given.adjoint, "adjoint", "truth value, 0 or 1"),
          .upsample = read_list(given.upsample, "upsample")};
}

TensorView read_workspace(void* workspace, std::size_t bytes) {
  if (bytes > 0) required(static_cast<char*>(workspace), "workspace");
  const auto extent = static_cast<int64_t>(std::min<size_t>(bytes, std::numeric_limits<int64_t>::max()));
  const faltung_tensor memory{workspace, FALTUNG_UINT8, 1, {extent}, {}, FALTUNG_ROW_MAJOR};
  return read_tensor(&memory, "workspace");
}

faltung_list list_of(const Indices& values) {
  faltung_list list{std::ssize(values), {}};
  std::copy(values.begin(), values.end(), list.values);
  return list;
}

Executor executor_on(Device device, void* stream, bool is_empty) {
  if (!device.is_host()) return {StreamRef(device, stream)};
  if (stream != nullptr && !is_empty) {
    reject("stream: one is given, but the arrays are in host memory; expected a null pointer, or a GPU's memory");
  }
  return {calling_thread()};
}

}  // namespace faltung::detail::c
