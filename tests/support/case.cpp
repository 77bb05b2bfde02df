#include "support/case.hpp"

#include <sstream>

namespace faltung::test {
namespace {

template <class Names, class Enum>
const char* name_in(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

std::ostream& operator<<(std::ostream& out, const Scalar& number) {
  out << number.real();
  return number.imag() == 0 ? out : out << " + " << number.imag() << "i";
}

std::ostream& operator<<(std::ostream& out, const Layout& layout) {
  if (!layout.strides.empty()) out << " strides " << to_string(layout.strides);
  return layout.offset == 0 ? out : out << " offset " << layout.offset;
}

std::ostream& operator<<(std::ostream& out, const Options& options) {
  out << "axes " << to_string(options.axes) << ", " << name_in(extent_names, options.extent) << ", boundary";
  for (const Sides& sides : options.boundary) {
    out << ' ' << name_in(boundary_names, sides.low) << ':' << name_in(boundary_names, sides.high);
  }
  out << ", fill " << options.fill << ", anchor " << to_string(options.anchor) << ", stride "
      << to_string(options.stride) << ", dilation " << to_string(options.dilation) << ", alpha " << options.alpha
      << ", beta " << options.beta;
  if (!options.window.empty()) out << ", window";
  for (const Range& range : options.window) out << ' ' << range.begin << ':' << range.end;
  if (!options.conjugate) out << ", not conjugated";
  if (options.missing == Missing::renormalize) out << ", renormalize";
  if (options.workspace_limit != Options{}.workspace_limit) out << ", workspace_limit " << options.workspace_limit;
  return out;
}

}  // namespace

Array Case::initial_output(const Indices& extents) const {
  if (before) return *before;
  const Type type = output_type.value_or(input.type());
  return {type, extents, is_integral(type) ? 77 : not_a_number};
}

std::string to_string(const Case& c) {
  std::ostringstream out;
  out << (c.planned ? "plan_" : "") << name_in(op_names, c.op) << ' ' << name_of(c.input.type()) << ' '
      << to_string(c.input.extents()) << c.input_layout << " with " << name_in(form_names, c.form);
  for (std::size_t i = 0; i < c.weights.size(); ++i) {
    out << ' ' << name_of(c.weights[i].type()) << ' ' << to_string(c.weights[i].extents());
    if (!c.weight_layouts.empty()) out << c.weight_layouts[i];
  }
  if (c.form == Form::bank) out << " along axis " << c.bank_axis;
  if (c.resident_weights) out << " (resident)";
  out << " into " << name_of(c.before ? c.before->type() : c.output_type.value_or(c.input.type())) << c.output_layout
      << "; " << c.options;
  return out.str();
}

}  // namespace faltung::test
