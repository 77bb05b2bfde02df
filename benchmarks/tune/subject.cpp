#include "subject.hpp"

#include <algorithm>
#include <stdexcept>

#include "kernels/gpu/launch/kernels.hpp"

#include "bench/options.hpp"
#include "common/reference.hpp"

namespace faltung::tune {

using namespace detail;

Subject::Subject(const bench::Case& c)
    : name(c.name),
      input_offset(c.input().origin * c.element_bytes()),
      output_offset(c.output().origin * c.element_bytes()) {
  const auto bytes = static_cast<int>(c.element_bytes());
  if (std::max(c.input().allocated, c.output().allocated) * bytes > Bench::array_bytes)
    throw std::runtime_error(name + " is too large");

  // Only a sparse filter's values matter.
  FilterView filter;
  filter.form = static_cast<Form>(bench::parse_choice(c.form, "the form", {"dense", "sparse", "separable", "star"}));
  const bool has_factors = filter.form == Form::separable || filter.form == Form::star;
  std::vector<double> doubles =
      has_factors ? std::vector(*std::max_element(c.filter.begin(), c.filter.end()), 0.125) : bench::Weights(c).dense;
  std::vector<float> floats(doubles.begin(), doubles.end());
  void* const values = bytes == 8 ? static_cast<void*>(doubles.data()) : floats.data();
  for (std::size_t n = 0; n < (has_factors ? c.filter.size() : 1); ++n)
    filter.parts.push_back(view_of(values, bytes, has_factors ? Indices(c.filter[n]) : Indices(c.filter)));

  const auto view = [&](const bench::Layout& layout) {
    const Indices strides = layout.strides;
    return view_of(values, bytes, layout.extents, &strides);  // which is never read
  };
  const TensorView input = view(c.input());
  const TensorView output = view(c.output());
  const Options options = bench::options_of(c);
  const Executor executor{calling_thread()};
  const Call call{Operation::correlate, {input, output}, filter, options};
  Canonical canonical = canonicalize(executor, call);
  Weights packed(executor, call, canonical);
  packed.settle_types(canonical);
  canonical.whole().simplify();
  problem = canonical.whole().problem;
  const auto* const first = static_cast<const std::byte*>(packed.values());
  weights.assign(first, first + canonical.packed_bytes());
  hints = gpu::hints_for(problem, weights.data(), static_cast<int>(input_offset % gpu::sector_bytes));
}

double Subject::seconds(const Bench& bench, const gpu::Design& design) const {
  const Buffer<std::byte> on_device(bench.stream, weights.size());
  bench.stream.copy(on_device, weights);
  return bench.seconds(
      *gpu::prepare_specialised(bench.stream.device(), problem, design), problem,
      {bench.input.data() + input_offset, bench.output.data() + output_offset, on_device.data(), weights.data()});
}

}  // namespace faltung::tune
