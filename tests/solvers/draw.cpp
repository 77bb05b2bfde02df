#include <cmath>
#include <sstream>

#include "solvers/matrix.hpp"
#include "support/reference.hpp"

namespace faltung::test {
namespace {

detail::Wall any_side(Random& random, bool has_walls, bool affine) {
  const auto boundary = static_cast<Boundary>(random.between(0, boundary_names.size() - 1));
  if (!has_walls || random.chance(0.4) || boundary == Boundary::wrap || boundary == Boundary::ghost) return boundary;
  if (boundary == Boundary::nearest) return extrapolate(random.between(0, 3));
  return wall(boundary, affine ? random.between(-3, 3) : 0);
}

void draw_options(Random& random, Options& options, const Indices& taps, bool affine) {
  const bool has_walls = random.chance(0.6);
  const bool upsamples = random.chance(0.35);
  const bool strided = random.chance(0.4);
  const bool dilated = random.chance(0.3);
  options.boundary = {};
  options.stride = options.dilation = options.upsample = {};
  for (const Index count : taps) {
    Sides sides(any_side(random, has_walls, affine), any_side(random, has_walls, affine));
    if (sides.low == Boundary::wrap || sides.high == Boundary::wrap) sides = Boundary::wrap;
    options.boundary.push_back(random.chance(0.15) ? Boundary::constant : sides);
    options.anchor.push_back(random.between(0, count - 1));
    options.stride.push_back(strided ? random.one_of({1, 2, 2, 3, 4, 6}) : 1);
    options.dilation.push_back(dilated ? random.one_of({1, 2, 3, 4}) : 1);
    options.upsample.push_back(upsamples ? random.one_of({1, 2, 2, 3, 4, 6}) : 1);
  }
  options.extent = random.one_of({Extent::same, Extent::same, Extent::valid, Extent::full});
  if (affine && random.chance(0.4)) options.fill = random.between(-3, 3);
  options.conjugate = random.chance(0.7);
}

void draw_weights(Random& random, Case& c, const Indices& taps, const Indices& leading, Type type) {
  c.weights.clear();
  Indices box = leading;
  for (const Index count : taps) {
    box.push_back(count);
    if (c.form != Form::separable && c.form != Form::star) continue;
    c.weights.push_back(random.integers(type, std::exchange(box, leading), -2, 2));
  }
  if (c.weights.empty()) c.weights.push_back(random.integers(type, box, -2, 2));
  if (c.form == Form::sparse) random.sprinkle(c.weights[0], 0.5, 0);
}

void draw_rest(Random& random, Case& c, const Indices& outputs) {
  const bool complex = is_complex(sum_type_of(c));
  c.output_type = random.chance(0.7) ? sum_type_of(c)
                  : complex          ? Type::complex128
                                     : random.one_of({Type::float64, Type::int16, Type::half});
  const auto factor = [&]() -> Scalar { return complex ? Scalar(std::complex(1.0, -2.0)) : random.one_of({1, -1, 2}); };
  if (random.chance(0.3)) c.options.alpha = factor();
  if (random.chance(0.3)) c.options.beta = factor();
  for (std::size_t a = 0, count = random.chance(0.2) ? outputs.size() : 0; a < count; ++a) {
    const Index begin = random.chance(0.5) ? 0 : random.between(0, outputs[a] / 2);
    c.options.window.push_back({begin, random.chance(0.5) ? outputs[a] : random.between(begin, outputs[a])});
  }
  const auto layout = [&](const Indices& extents) {
    return random.chance(0.5) ? Layout{} : random.any_layout(extents, random.permutation(std::ssize(extents)));
  };
  c.input_layout = layout(c.input.extents());
  c.output_layout = layout(outputs);
  for (const Array& part : c.weights) c.weight_layouts.push_back(layout(part.extents()));
  c.resident_weights = random.chance(0.3);
  c.planned = random.chance(0.4);
}

}  // namespace

Case draw_for_solvers(std::uint64_t seed, bool affine, Index longest) {
  for (Random random(Random(seed).bits());;) {
    Case c{.op = random.one_of({Op::correlate, Op::convolve}),
           .form = random.one_of({Form::dense, Form::dense, Form::separable, Form::star, Form::sparse})};
    const Index rank = random.between(1, 4);
    const Indices order = random.permutation(rank);
    Indices extents;
    Indices taps;
    for (Index a = 0; a < rank; ++a) extents.push_back(random.between(1, random.chance(0.3) ? 5 * longest : longest));
    for (Index f = 0, count = random.between(1, std::min<Index>(rank, 3)); f < count; ++f) {
      c.options.axes.push_back(order[f]);
      taps.push_back(random.between(1, count == 1 ? 12 : 7 - count));
    }
    draw_options(random, c.options, taps, affine);
    const Type sample = random.one_of({Type::float32, Type::float32, Type::float64, Type::complex64, Type::complex128,
                                       Type::int8, Type::half, Type::int64});
    const Type weight = random.chance(0.6) ? sample : random.one_of({Type::float32, Type::complex64, Type::int16});
    draw_weights(random, c, taps, {}, weight);
    const Matrix shape(c, extents);
    const Indices outputs = shape.outputs();
    if (!shape.is_valid() || product(extents) > 30 * longest * longest ||
        product(outputs) * product(taps) > 200 * longest * longest)
      continue;
    if (product(outputs) == 0 && !random.chance(0.1)) continue;

    if ((c.form == Form::dense || c.form == Form::star) && random.chance(0.4)) {
      const Indices shuffled = random.permutation(rank);
      Indices leading;
      for (Index b = 0, count = random.between(1, rank); b < count; ++b) {
        c.bank_axes.push_back(shuffled[b]);
        leading.push_back(outputs[shuffled[b]]);
      }
      draw_weights(random, c, taps, leading, weight);
    }
    c.input = random.integers(sample, extents, -3, 3);
    draw_rest(random, c, outputs);
    if (Matrix(c, extents).gain() < 0x1p18) return c;
  }
}

std::string describe(const Case& c) {
  std::ostringstream out;
  out << to_string(c) << "; upsample " << to_string(c.options.upsample) << ", bank " << to_string(c.bank_axes)
      << ", walls";
  for (const Sides& sides : c.options.boundary) {
    for (const auto& beyond : sides.beyond) out << ' ' << static_cast<int>(beyond.kind) << '=' << beyond.value.real();
  }
  return out.str();
}

}  // namespace faltung::test
