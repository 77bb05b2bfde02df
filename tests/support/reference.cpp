#include "support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

namespace faltung::test {
namespace {

template <class T>
T multiply_add(T a, T b, T c) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fma(a, b, c);
  } else {
    return a * b + c;
  }
}

template <class T>
bool is_absent(T x) {
  return std::isnan(std::real(x)) || std::isnan(std::imag(x));
}

Value value_of(const Scalar& number) {
  return number.is_integer() ? Value(number.integer()) : Value(number.real(), number.imag());
}

/// Values of the type of the sums, in row-major order.
template <class T>
struct Grid {
  Indices extents;
  std::vector<T> values;

  explicit Grid(const Indices& shape) : extents(shape), values(product(shape)) {}

  Grid(const Array& array, Type type) : Grid(array.extents()) {
    std::memcpy(static_cast<void*>(values.data()), array.as(type).data(), values.size() * sizeof(T));
  }

  template <class Function>
  Grid map(const Function& function) const {
    Grid result = *this;
    for (T& x : result.values) x = function(x);
    return result;
  }
};

/// A weight, and its index along each axis of the input.
template <class T>
struct Tap {
  Indices index;
  T weight;
};

/// One `valid` correlation: the lines that it runs along, and the taps in the order of the chain for each filter of a
/// bank, or for the only one.
template <class T>
struct Pass {
  std::vector<Line> lines;
  std::vector<std::vector<Tap<T>>> filters;
};

template <class T>
class Reference {
 public:
  explicit Reference(const Case& c) : case_(c), type_(sum_type_of(c)), lines_(lines_of(c)) {
    const Indices strides = c.input_layout.strides_for(c.input.extents());
    for (std::size_t a = 0; a < lines_.size(); ++a) {
      if (lines_[a].filter_axis >= 0) order_.push_back(a);
    }
    std::stable_sort(order_.begin(), order_.end(),
                     [&](std::size_t a, std::size_t b) { return std::abs(strides[a]) > std::abs(strides[b]); });
  }

  void write(Array& output) const {
    const Options& options = case_.options;
    const Grid<T> samples = extended(Grid<T>(case_.input, type_));
    Grid<T> sums = options.missing == Missing::renormalize ? renormalized(samples) : filtered(samples, passes());

    const T alpha = scalar(options.alpha);
    const T beta = scalar(options.beta);
    // Outputs of a kind that the sums cannot hold are added in a wider type.
    const bool widens = beta != T{} && (is_integral(type_) != is_integral(output.type()) ||
                                        (is_complex(output.type()) && !is_complex(type_)));
    const Grid<T> before = beta == T{} || widens ? Grid<T>(sums.extents) : Grid<T>(output, type_);
    for (Index i = 0; i < output.size(); ++i) {
      sums.values[i] = multiply_add(alpha, sums.values[i], beta * before.values[i]);
    }
    Array all(type_, sums.extents);
    std::memcpy(all.data(), sums.values.data(), sums.values.size() * sizeof(T));
    if (widens) {
      Array wide(Type::complex128, sums.extents);
      for (Index i = 0; i < wide.size(); ++i) {
        wide.set(i, all[i] + (is_complex(type_) ? value_of(options.beta) * output[i]
                                                : value_of(options.beta).real() * output[i]));
      }
      all = wide;
    }
    if (options.window.empty()) {
      output = all.as(output.type());
    } else {
      paste(crop(all, options.window).as(output.type()), options.window, output);
    }
  }

  Array maxima(const std::function<long double(Value)>& measure) const {
    Grid<T> grid =
        extended(Grid<T>(case_.input, type_)).map([&](T x) { return T(static_cast<double>(measure(Value(x)))); });
    for (const std::size_t a : order_) {
      Indices extents = grid.extents;
      extents[a] = lines_[a].outputs();
      const Indices pitches = layout_right(grid.extents).strides;
      Grid<T> next(extents);
      Indices index = zeros_like(extents);
      for (T& most : next.values) {
        const T* sample = grid.values.data();
        for (std::size_t b = 0; b < extents.size(); ++b)
          sample += index[b] * pitches[b] * (b == a ? lines_[a].stride : 1);
        const Index pitch = lines_[a].dilation * pitches[a];
        double largest = 0;
        for (Index k = 0, taps = lines_[a].taps; k < taps; ++k) largest = std::max(largest, sample[k * pitch].real());
        most = largest;
        advance(index, extents);
      }
      grid = std::move(next);
    }
    Array all(type_, grid.extents);
    std::memcpy(all.data(), grid.values.data(), grid.values.size() * sizeof(T));
    return all;
  }

 private:
  using Total = std::conditional_t<std::is_same_v<T, float>, double,
                                   std::conditional_t<std::is_same_v<T, std::complex<float>>, std::complex<double>, T>>;

  T scalar(const Scalar& number) const { return Grid<T>(Array(type_, 1, value_of(number)), type_).values[0]; }

  /// The input with the samples beyond all of its sides.
  Grid<T> extended(const Grid<T>& input) const {
    Indices extents;
    std::vector<std::vector<Origin>> origins;
    for (const Line& line : lines_) {
      extents.push_back(line.low + line.samples + line.high);
      origins.emplace_back();
      for (Index i = -line.low; i < line.samples + line.high; ++i) origins.back().push_back(origin_of(i, line));
    }
    const T fill = scalar(case_.options.fill);
    Grid<T> result(extents);
    Indices index = zeros_like(extents);
    for (T& sample : result.values) {
      Index place = 0;
      int sign = 1;
      for (std::size_t a = 0; a < extents.size(); ++a) {
        place = place * input.extents[a] + origins[a][index[a]].index;
        sign *= origins[a][index[a]].sign;
      }
      sample = sign == 0 ? fill : sign > 0 ? input.values[place] : -input.values[place];
      advance(index, extents);
    }
    return result;
  }

  /// The weights of a part as those of the correlation. Reversing all axes reverses the row-major order.
  std::vector<T> weights(std::size_t part, Index filter = 0, Index filters = 1) const {
    Array given = case_.weights[part];
    if (case_.op == Op::correlate && case_.options.conjugate && is_complex(given.type())) {
      for (Index i = 0; i < given.size(); ++i) given.set(i, std::conj(given[i]));
    }
    const std::vector<T> all = Grid<T>(given, type_).values;
    const Index count = given.size() / filters;
    std::vector<T> taken(all.begin() + filter * count, all.begin() + (filter + 1) * count);
    if (case_.op == Op::convolve) std::reverse(taken.begin(), taken.end());
    return taken;
  }

  std::vector<Tap<T>> box_taps(const std::vector<T>& weights) const {
    Indices extents = std::vector<Index>(order_.size());
    for (const std::size_t a : order_) extents[lines_[a].filter_axis] = lines_[a].taps;
    std::vector<Tap<T>> taps;
    Indices k = zeros_like(extents);
    for (const T& weight : weights) {
      Tap<T> tap{zeros_like(case_.input.extents()), weight};
      for (const std::size_t a : order_) tap.index[a] = k[lines_[a].filter_axis];
      if (case_.form != Form::sparse || weight != T{}) taps.push_back(tap);
      advance(k, extents);
    }
    return taps;
  }

  std::vector<Tap<T>> star_taps() const {
    Tap<T> centre{{}, T{}};
    for (const Line& line : lines_) centre.index.push_back(line.anchor);
    std::vector<Tap<T>> taps;
    for (const std::size_t a : order_) {
      const std::vector<T> arm = weights(lines_[a].filter_axis);
      for (Index k = 0; k < lines_[a].taps; ++k) {
        if (k == lines_[a].anchor) continue;
        taps.push_back({centre.index, arm[k]});
        taps.back().index[a] = k;
      }
    }
    for (int f = 0; f < std::ssize(order_); ++f) {
      for (const Line& line : lines_) centre.weight += line.filter_axis == f ? weights(f)[line.anchor] : T{};
    }
    taps.push_back(centre);
    return taps;
  }

  std::vector<Pass<T>> passes() const {
    std::vector<Pass<T>> passes;
    if (case_.form == Form::separable) {
      for (auto a = order_.rbegin(); a != order_.rend(); ++a) {
        Pass<T> pass{std::vector<Line>(lines_.size()), std::vector<std::vector<Tap<T>>>(1)};
        pass.lines[*a] = lines_[*a];
        Indices index = zeros_like(case_.input.extents());
        for (const T& weight : weights(lines_[*a].filter_axis)) {
          pass.filters[0].push_back({index, weight});
          ++index[*a];
        }
        passes.push_back(pass);
      }
      return passes;
    }
    Pass<T> pass{lines_, {}};
    const Index filters = case_.form == Form::bank ? case_.weights[0].extents()[0] : 1;
    for (Index f = 0; f < filters; ++f) {
      std::vector<Tap<T>> taps = case_.form == Form::star ? star_taps() : box_taps(weights(0, f, filters));
      std::sort(taps.begin(), taps.end(), [&](const Tap<T>& s, const Tap<T>& t) {
        const auto a = std::find_if(order_.begin(), order_.end(), [&](auto b) { return s.index[b] != t.index[b]; });
        return a != order_.end() && s.index[*a] < t.index[*a];
      });
      pass.filters.push_back(taps);
    }
    return {pass};
  }

  /// A long chain starts anew after every `period` taps, and within those after every `part`.
  std::pair<std::size_t, std::size_t> cuts_of(const Pass<T>& pass) const {
    const Index longest = type_ == Type::float32 || type_ == Type::complex64 ? 1024 : 65536;
    if (std::ssize(pass.filters[0]) <= longest) return {SIZE_MAX, SIZE_MAX};
    Index inner = 1;
    for (auto a = order_.rbegin(); a != order_.rend() && case_.form != Form::star; inner *= pass.lines[*a++].taps) {
      const Index taps = pass.lines[*a].taps;
      if (inner * taps <= longest) continue;
      const Index parts = (taps - 1) / (longest / inner) + 1;
      const Index length = (taps - 1) / parts + 1;
      return {taps * inner, (longest / inner % 1024 == 0 ? (length + 31) / 32 * 32 : length) * inner};
    }
    return {SIZE_MAX, SIZE_MAX};
  }

  Grid<T> filtered(const Grid<T>& samples, const Pass<T>& pass) const {
    const std::size_t rank = lines_.size();
    const Indices pitches = layout_right(samples.extents).strides;
    Indices extents = samples.extents;
    for (std::size_t a = 0; a < rank; ++a) {
      if (pass.lines[a].filter_axis >= 0) extents[a] = pass.lines[a].outputs();
    }
    std::vector<std::vector<std::pair<Index, T>>> chains;
    for (const auto& taps : pass.filters) {
      chains.emplace_back();
      for (const Tap<T>& tap : taps) {
        Index offset = 0;
        for (std::size_t a = 0; a < rank; ++a) offset += tap.index[a] * pass.lines[a].dilation * pitches[a];
        chains.back().emplace_back(offset, tap.weight);
      }
    }
    const std::size_t bank_axis = (case_.bank_axis + rank) % rank;
    const auto [period, part] = cuts_of(pass);
    Grid<T> sums(extents);
    Indices index = zeros_like(extents);
    for (T& output : sums.values) {
      const T* first = samples.values.data();
      for (std::size_t a = 0; a < rank; ++a) first += index[a] * pass.lines[a].stride * pitches[a];
      const auto& chain = chains[case_.form == Form::bank ? index[bank_axis] : 0];
      T sum{};
      Total total{};
      for (std::size_t n = 0; n < chain.size(); ++n) {
        if (n % period % part == 0) {
          total += static_cast<Total>(std::exchange(sum, T{}));
          if (chain.size() <= 131072) total = static_cast<Total>(static_cast<T>(total));
        }
        sum = multiply_add(chain[n].second, first[chain[n].first], sum);
      }
      output = static_cast<T>(total + static_cast<Total>(sum));
      advance(index, extents);
    }
    return sums;
  }

  Grid<T> filtered(Grid<T> samples, const std::vector<Pass<T>>& passes) const {
    for (const Pass<T>& pass : passes) samples = filtered(samples, pass);
    return samples;
  }

  Grid<T> renormalized(const Grid<T>& samples) const {
    const std::vector<Pass<T>> weighted = passes();
    std::vector<Pass<T>> counting = weighted;
    for (Pass<T>& pass : counting) {
      for (auto& taps : pass.filters) {
        for (Tap<T>& tap : taps) tap.weight = T(1);
      }
    }
    Grid<T> sums = filtered(samples.map([](T x) { return is_absent(x) ? T(0) : x; }), weighted);
    const Grid<T> total = filtered(samples.map([](T) { return T(1); }), weighted);
    const Grid<T> present = filtered(samples.map([](T x) { return is_absent(x) ? T(0) : T(1); }), weighted);
    const Grid<T> absent = filtered(samples.map([](T x) { return is_absent(x) ? T(1) : T(0); }), counting);
    const T undefined = scalar(std::nan(""));
    for (std::size_t i = 0; i < sums.values.size(); ++i) {
      if (absent.values[i] == T(0)) continue;
      sums.values[i] = present.values[i] == T(0) ? undefined : sums.values[i] * total.values[i] / present.values[i];
    }
    return sums;
  }

  const Case& case_;
  Type type_;
  std::vector<Line> lines_;
  std::vector<std::size_t> order_;  ///< the filtered axes, from the outermost loop of a chain to the innermost
};

}  // namespace

Type sum_type_of(const Case& c) {
  std::vector<Type> types{c.input.type()};
  for (const Array& part : c.weights) types.push_back(part.type());
  if (std::all_of(types.begin(), types.end(), is_integral)) return Type::int64;
  const bool wide =
      (is_integral(types[0]) && bytes_of(types[0]) >= 4) ||
      std::any_of(types.begin(), types.end(), [](Type t) { return t == Type::float64 || t == Type::complex128; });
  if (std::any_of(types.begin(), types.end(), is_complex)) return wide ? Type::complex128 : Type::complex64;
  return wide ? Type::float64 : Type::float32;
}

Array footprint_maxima(Case c, const std::function<long double(Value)>& measure) {
  c.input = c.input.as(Type::complex128);
  return Reference<std::complex<double>>(c).maxima(measure);
}

Array reference(const Case& c) {
  Array output = c.initial_output(expected_extents(c));
  if (output.size() == 0) return output;
  switch (sum_type_of(c)) {
    case Type::int64: Reference<std::int64_t>(c).write(output); break;
    case Type::float32: Reference<float>(c).write(output); break;
    case Type::float64: Reference<double>(c).write(output); break;
    case Type::complex64: Reference<std::complex<float>>(c).write(output); break;
    default: Reference<std::complex<double>>(c).write(output); break;
  }
  return output;
}

}  // namespace faltung::test
