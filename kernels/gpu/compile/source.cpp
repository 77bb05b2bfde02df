#include "kernels/gpu/compile/source.hpp"

#include <locale>
#include <sstream>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/device/prebuilt.hpp"

namespace faltung::detail {

Source stream_kernel_source();

namespace gpu {
namespace {

template <class... Values>
void write_list(std::ostream& out, const Values&... values) {
  ((out << values << ", "), ...);
}

/// The fields in their order. The structured bindings stop compiling when one is added: write it in the lists too.
void write_spec(std::ostream& out, const Spec& spec) {
  const auto& [walk, streams, has_middle, stacks_middle, taps_z, taps_y, taps_x, middle_taps, step_z, step_y, step_x,
               dilation_x, group, skew, lead, factor_z, factor_middle, factor_y, factor_x, centre_y, centre_x, weights,
               weight_pitch, weights_in_memory, skips_zeros, unit_stride, load_bytes, store_bytes, caches_loads,
               has_gaps, shares_x_pass, compact_loads, may_fill, may_negate, folds_again, may_scale, may_accumulate,
               is_gated, staged_bytes, sum_bytes, weight_bytes, output_bytes, warp, blocking] = spec;
  const auto& [threads_x, threads_y, columns, items, along_x, steps, stages, unrolled_y, unrolled_x, blocks, layers,
               unrolls_middle] = blocking;
  out << "{Walk{" << static_cast<int>(walk) << "}, ";
  write_list(out, streams, has_middle, stacks_middle, taps_z, taps_y, taps_x, middle_taps, step_z, step_y, step_x,
             dilation_x, group, skew, lead, factor_z, factor_middle, factor_y, factor_x, centre_y, centre_x, weights,
             weight_pitch, weights_in_memory, skips_zeros, unit_stride, load_bytes, store_bytes, caches_loads, has_gaps,
             shares_x_pass, compact_loads, may_fill, may_negate, folds_again, may_scale, may_accumulate, is_gated,
             staged_bytes, sum_bytes, weight_bytes, output_bytes, warp);
  out << '{';
  write_list(out, threads_x, threads_y, columns, items, along_x, steps, stages, unrolled_y, unrolled_x, blocks, layers,
             unrolls_middle);
  out << "}}";
}

/// A masked kernel without the paths that this Spec does not take, which would be most of its code.
Spec masked_spec_for(const Spec& given) {
  Spec spec = masked_spec(given.staged_bytes, given.sum_bytes, given.weight_bytes, given.output_bytes);
  spec.has_middle = given.middle_taps > 1;
  spec.middle_taps = lesser(given.middle_taps, 2);
  spec.may_fill = given.may_fill;
  spec.may_negate = given.may_negate;
  spec.may_scale = given.may_scale;
  spec.may_accumulate = given.may_accumulate;
  spec.is_gated = given.is_gated;
  return spec;
}

void write_taps(std::ostream& out, const Design& design) {
  const std::vector<ListedTap>& taps = design.list.taps;
  std::size_t n = 0;
  for (const ListedRun& run : design.list.runs) {
    out << (n == 0 ? "" : ", ") << "TapRun<" << taps[n].middle << ", " << taps[n].y << ", " << run.first << ", "
        << run.length;
    for (; n < run.end; ++n) {
      out << ", Tap<" << taps[n].z << ", " << taps[n].x << ", "
          << (design.spec.weights_in_memory ? taps[n].packed : static_cast<int>(n)) << '>';
    }
    out << '>';
  }
}

}  // namespace

std::string description_of(const Problem& problem, const Design& design, const std::string& name) {
  const Spec& spec = design.spec;
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::boolalpha << "struct " << name << " {\n"
      << "  using Input = " << name_in_source(problem.input_type) << ";\n"
      << "  using Staged = " << name_in_source(design.staged) << ";\n"
      << "  using Output = " << name_in_source(problem.output_type) << ";\n"
      << "  using Arithmetic = " << (problem.renormalize ? "Renormalized<" : "Plain<")
      << name_in_source(problem.sum_type) << ", " << name_in_source(problem.weight_type) << ">;\n"
      << "  using Taps = TapList<";
  write_taps(out, design);
  out << ">;\n  FALTUNG_INLINE static constexpr Spec spec() { return ";
  write_spec(out, spec.walk == Walk::masked ? masked_spec_for(spec) : spec);
  out << "; }\n};\n";
  return out.str();
}

Source source_of(const Problem& problem, const Design& design) {
  Source source = stream_kernel_source();
  source.text += "namespace faltung::detail::gpu {\n" + description_of(problem, design, "Specialised") +
                 "FALTUNG_STREAM_KERNEL(" + specialised_kernel_name + ", Specialised)\n}\n";
  return source;
}

}  // namespace gpu
}  // namespace faltung::detail
