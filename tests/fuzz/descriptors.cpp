#include "fuzz/descriptors.hpp"

#include <algorithm>
#include <cmath>

#include "support/random.hpp"

namespace faltung::test {
namespace {

constexpr double most_elements = 1 << 13;

template <class Draw>
faltung_list draw_list(Choices& choices, Index entries, const Draw& draw) {
  faltung_list list{choices.mostly(choices.one_of<Index>({0, 1, entries})), {}};
  for (Index i = 0; i < std::min<Index>(list.count, max_rank); ++i) list.values[i] = choices.mostly(draw(i));
  return list;
}

faltung_scalar draw_scalar(Choices& choices, double usual) {
  if (!choices.one_in(3)) return {usual, 0, 0};
  if (!choices.one_in(8)) return {static_cast<double>(choices.between(-2, 2)), 0, 0};
  return choices.one_of<faltung_scalar>(
      {{0.5, 0, 0}, {1, 2, 0}, {0, 0, 3}, {1, 0, 3}, {NAN, 0, 0}, {INFINITY, 0, 0}, {1e300, 0, 0}, {0, 0, INT64_MAX}});
}

Indices indices_of(const faltung_list& list, const Indices& otherwise = {}) {
  return list.count == 0 ? otherwise : Indices(std::span(list.values, list.count));
}

Scalar scalar_of(const faltung_scalar& number) {
  return number.integer != 0 ? Scalar(number.integer) : Scalar(std::complex(number.real, number.imag));
}

/// Walls, banks along filtered axes, upsampling and adjoints.
void draw_solver_options(Choices& choices, Index rank, Index filtered, faltung_options& options) {
  options.adjoint = choices.mostly(choices.between(0, 1));
  options.upsample = draw_list(choices, filtered, [&](Index) { return choices.between(1, 3); });
  if (choices.one_in(4)) options.bank_axes = draw_list(choices, 2, [&](Index) { return choices.between(0, rank - 1); });
  if (choices.one_in(2)) return;
  options.boundary.count = options.high_boundary.count = 0;
  options.walls.count = choices.mostly(choices.one_of<Index>({1, filtered}));
  for (Index f = 0; f < filtered; ++f) {
    for (faltung_wall& side : options.walls.sides[f]) {
      side.boundary = choices.mostly(choices.between(FALTUNG_CONSTANT, FALTUNG_GHOST));
      side.value = draw_scalar(choices, 0);
      side.degree = choices.mostly(side.boundary == FALTUNG_NEAREST ? choices.between(0, 3) : 0);
    }
  }
}

}  // namespace

int draw_type(Choices& choices, int usual) {
  return static_cast<int>(
      choices.mostly(choices.one_in(4) ? choices.between(FALTUNG_INT8, FALTUNG_COMPLEX128) : usual));
}

Described::Described(Choices& choices, const Indices& shape, int type) {
  tensor.type = type;
  tensor.rank = static_cast<int>(choices.mostly(std::ssize(shape)));
  tensor.layout = choices.mostly(choices.between(FALTUNG_ROW_MAJOR, FALTUNG_STRIDED));
  const int rank = std::clamp(tensor.rank, 0, max_rank);
  double count = 1;
  for (int a = 0; a < rank; ++a) {
    extents.push_back(tensor.extents[a] = choices.mostly(a < std::ssize(shape) ? shape[a] : 1));
    count *= extents[a] < 0 ? INFINITY : std::max(static_cast<double>(extents[a]), 1.0);
  }
  if (count > 0x1p60 || type < FALTUNG_INT8 || type > FALTUNG_COMPLEX128) return;

  layout = tensor.layout == FALTUNG_COLUMN_MAJOR ? layout_left(extents) : layout_right(extents);
  double span = 1;
  const Index gap = choices.between(1, 2);
  for (int a = 0; a < rank; ++a) {
    if (tensor.layout == FALTUNG_STRIDED) {
      const Index factor = choices.one_in(16) ? 0 : choices.one_in(4) ? -gap : gap;
      layout.strides[a] = tensor.strides[a] = choices.mostly(layout.strides[a] * factor);
    }
    span += std::abs(static_cast<double>(layout.strides[a])) * static_cast<double>(std::max<Index>(extents[a] - 1, 0));
  }
  if (span > most_elements) return;

  const Type element = all_types.at(type - FALTUNG_INT8);
  memory = Random(choices.byte()).integers(element, static_cast<Index>(span), -3, 3);
  if (!is_integral(element) && choices.one_in(8)) memory.set(choices.byte() % memory.size(), not_a_number);
  tensor.data = memory.data() + (product(extents) > 0 ? layout.origin_for(extents) * bytes_of(element) : 0);
}

Drawn::Drawn(Choices& choices) : convolves(choices.one_in(2)) {
  const Index rank = choices.one_in(8) ? choices.between(4, 8) : choices.between(1, 3);
  const Index longest = rank == 1 ? 250 : rank == 2 ? 40 : rank == 3 ? 12 : 3;
  Indices shape;
  for (Index a = 0; a < rank; ++a) shape.push_back(choices.one_in(64) ? 0 : choices.between(1, longest));
  const int type = choices.one_of<int>({FALTUNG_FLOAT32, FALTUNG_FLOAT64, FALTUNG_COMPLEX64, FALTUNG_INT16});
  input = Described(choices, shape, draw_type(choices, type));

  const Indices order = Random(choices.byte()).permutation(rank);
  filter.form =
      static_cast<int>(choices.mostly(choices.between(FALTUNG_DENSE, rank > 1 ? FALTUNG_BANK : FALTUNG_SPARSE)));
  filter.bank_axis = choices.mostly(order[rank - 1]);
  const Index filtered = choices.between(1, filter.form == FALTUNG_BANK && rank > 1 ? rank - 1 : rank);
  Indices taps;
  for (Index f = 0; f < filtered; ++f) taps.push_back(choices.between(1, longest / 3 + 1));
  if (filter.form == FALTUNG_SEPARABLE || filter.form == FALTUNG_STAR) {
    for (const Index count : taps) weights.emplace_back(choices, count, draw_type(choices, type));
  } else {
    Indices box = filter.form == FALTUNG_BANK ? Indices(shape[order[rank - 1]]) : Indices();
    for (const Index count : taps) box.push_back(count);
    weights.emplace_back(choices, box, draw_type(choices, type));
  }
  // A count within the limit promises that many descriptors, and a filter that repeats its taps could take hours.
  filter.count = static_cast<int>(choices.mostly(std::ssize(weights)));
  for (const Described& part : weights) {
    tensors.push_back(part.tensor);
    if (part.tensor.data != nullptr && static_cast<double>(product(part.extents)) > most_elements) {
      tensors.back().data = nullptr;
    }
  }
  tensors.resize(max_rank);
  filter.weights = tensors.data();

  options.axes.count = choices.mostly(filtered == rank && choices.one_in(2) ? 0 : filtered);
  for (Index f = 0; f < filtered; ++f)
    options.axes.values[f] = choices.mostly(order[f] - (choices.one_in(4) ? rank : 0));
  const auto boundary = [&](Index) { return choices.between(FALTUNG_CONSTANT, FALTUNG_GHOST); };
  const auto step = [&](Index) { return choices.one_in(3) ? choices.between(2, 4) : 1; };
  options.boundary = draw_list(choices, filtered, boundary);
  if (choices.one_in(3)) options.high_boundary = draw_list(choices, filtered, boundary);
  options.anchor = draw_list(choices, filtered, [&](Index f) { return choices.between(0, taps[f % filtered] - 1); });
  options.stride = draw_list(choices, filtered, step);
  options.dilation = draw_list(choices, filtered, step);
  options.fill = draw_scalar(choices, 0);
  options.alpha = draw_scalar(choices, 1);
  options.beta = draw_scalar(choices, 0);
  if (choices.one_in(4)) options.workspace_limit = choices.mostly(Index{1} << choices.between(0, 16));
  options.extent = choices.mostly(choices.between(FALTUNG_SAME, FALTUNG_FULL));
  options.conjugate = choices.mostly(choices.between(0, 1));
  options.missing = choices.mostly(choices.one_in(8) ? FALTUNG_RENORMALIZE : FALTUNG_PROPAGATE);
  options.method = choices.mostly(choices.between(0, choices.one_in(2) ? FALTUNG_METHOD_FFT : FALTUNG_METHOD_DIRECT));
  options.specialize = choices.mostly(choices.between(0, 2));
  is_plain = !choices.one_in(4);
  if (!is_plain) draw_solver_options(choices, rank, filtered, options);
  if (choices.byte() == 255) options.size = choices.one_of<std::uint64_t>({0, sizeof(options) - 1, 4097, UINT64_MAX});
}

void draw_window(Choices& choices, const Indices& extents, faltung_options& options) {
  options.window_begin.count = choices.mostly(std::ssize(extents));
  options.window_end.count = choices.mostly(std::ssize(extents));
  for (std::size_t a = 0; a < extents.size(); ++a) {
    const Index begin = choices.between(0, extents[a]);
    options.window_begin.values[a] = choices.mostly(begin);
    options.window_end.values[a] = choices.mostly(choices.between(begin, extents[a]));
  }
}

Case Drawn::outline() const {
  Case c{.op = convolves ? Op::convolve : Op::correlate,
         .form = static_cast<Form>(filter.form),
         .bank_axis = filter.form == FALTUNG_BANK ? filter.bank_axis : 0,
         .input_layout = input.layout};
  c.options = {.axes = indices_of(options.axes),
               .extent = std::array{Extent::same, Extent::valid, Extent::full}.at(options.extent),
               .boundary = {},
               .fill = scalar_of(options.fill),
               .anchor = indices_of(options.anchor),
               .stride = indices_of(options.stride, 1),
               .dilation = indices_of(options.dilation, 1),
               .alpha = scalar_of(options.alpha),
               .beta = scalar_of(options.beta),
               .conjugate = options.conjugate == 1,
               .missing = static_cast<Missing>(options.missing),
               .workspace_limit = options.workspace_limit};
  const Indices low = indices_of(options.boundary, 0);
  const Indices high = indices_of(options.high_boundary, low);
  for (std::size_t f = 0; f < std::max(low.size(), high.size()); ++f) {
    c.options.boundary.push_back(
        {static_cast<Boundary>(low[f % low.size()]), static_cast<Boundary>(high[f % high.size()])});
  }
  for (Index a = 0; a < options.window_begin.count; ++a) {
    c.options.window.push_back({options.window_begin.values[a], options.window_end.values[a]});
  }
  return c;
}

}  // namespace faltung::test
