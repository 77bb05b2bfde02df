#include "options.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include <faltung/expr.hpp>

#include "array.hpp"
#include "module.hpp"

namespace faltung::detail::python {
namespace {

[[noreturn]] void expected(const char* kind, nb::handle value, const char* name) {
  wrong_type(name, ": it is ", nb::repr(value).c_str(), "; expected ", kind);
}

template <class T>
T read(nb::handle value, const char* name, const char* kind) {
  T result{};
  if (!nb::try_cast(value, result)) expected(kind, value, name);
  return result;
}

template <class T>
T read_choice(nb::handle value, const char* name, std::initializer_list<std::pair<std::string_view, T>> choices) {
  const auto given = read<std::string_view>(value, name, "a string");
  for (const auto& [word, choice] : choices) {
    if (word == given) return choice;
  }
  std::string words;
  for (const auto& choice : choices) words += join({words.empty() ? "'" : ", '", choice.first, "'"});
  reject(name, ": it is '", given, "'; expected one of ", words);
}

bool is_sequence(nb::handle value) {
  if (nb::isinstance<nb::str>(value) || PySequence_Check(value.ptr()) == 0) return false;
  if (PySequence_Size(value.ptr()) >= 0) return true;
  PyErr_Clear();  // an array of rank 0
  return false;
}

/// One entry, or a sequence of them.
template <class Entries, class Read>
Entries read_list(nb::handle value, const char* name, const Read& read_entry) {
  if (!is_sequence(value)) return read_entry(value);
  if (nb::len(value) > max_rank)
    reject(name, ": it has ", nb::len(value), " entries, but the highest rank is ", max_rank);
  Entries entries;
  for (const nb::handle entry : value) entries.push_back(read_entry(entry));
  return entries;
}

bool is_pair(nb::handle value) { return is_sequence(value) && nb::len(value) == 2; }

Boundary read_boundary(nb::handle value) {
  using enum Boundary;
  return read_choice<Boundary>(value, "boundary",
                               {{"constant", constant},
                                {"nearest", nearest},
                                {"reflect", reflect},
                                {"mirror", mirror},
                                {"odd_reflect", odd_reflect},
                                {"odd_mirror", odd_mirror},
                                {"wrap", wrap},
                                {"ghost", ghost}});
}

/// A string, or a `faltung.Wall`.
Wall read_wall(nb::handle given) {
  if (nb::isinstance<nb::str>(given) || !nb::hasattr(given, "degree")) return read_boundary(given);
  if (!given.attr("degree").is_none())
    return extrapolate(read<Index>(given.attr("degree"), "extrapolate", "an integer"));
  const Boundary boundary = read_boundary(given.attr("boundary"));
  const nb::object value = given.attr("value");
  return nb::hasattr(value, "_node") ? wall(boundary, nb::cast<const Expr&>(value.attr("_node")))
                                     : wall(boundary, read_scalar(value, "wall"));
}

Sides read_sides(nb::handle value) {
  return is_pair(value) ? Sides(read_wall(value[0]), read_wall(value[1])) : Sides(read_wall(value));
}

Range read_range(nb::handle value) {
  if (!is_pair(value)) expected("a pair (begin, end) for each axis", value, "window");
  return {read<Index>(value[0], "window", "an integer"), read<Index>(value[1], "window", "an integer")};
}

template <auto field>
void indices(Options& options, nb::handle value, const char* name) {
  options.*field = read_indices(value, name);
}

template <auto field>
void scalar(Options& options, nb::handle value, const char* name) {
  options.*field = read_scalar(value, name);
}

struct Keyword {
  std::string_view name;
  void (*set)(Options& options, nb::handle value, const char* name);
};

constexpr Keyword keywords[] = {
    {"axes", indices<&Options::axes>},
    {"extent",
     [](Options& options, nb::handle value, const char* name) {
       using enum Extent;
       options.extent = read_choice<Extent>(value, name, {{"valid", valid}, {"same", same}, {"full", full}});
     }},
    {"boundary", [](Options& options, nb::handle value,
                    const char* name) { options.boundary = read_list<List<Sides>>(value, name, read_sides); }},
    {"fill", scalar<&Options::fill>},
    {"anchor", indices<&Options::anchor>},
    {"stride", indices<&Options::stride>},
    {"dilation", indices<&Options::dilation>},
    {"upsample", indices<&Options::upsample>},
    {"adjoint",
     [](Options& options, nb::handle value, const char* name) { options.adjoint = read<bool>(value, name, "a bool"); }},
    {"window", [](Options& options, nb::handle value,
                  const char* name) { options.window = read_list<List<Range>>(value, name, read_range); }},
    {"alpha", scalar<&Options::alpha>},
    {"beta", scalar<&Options::beta>},
    {"conjugate", [](Options& options, nb::handle value,
                     const char* name) { options.conjugate = read<bool>(value, name, "a bool"); }},
    {"missing",
     [](Options& options, nb::handle value, const char* name) {
       using enum Missing;
       options.missing = read_choice<Missing>(value, name, {{"propagate", propagate}, {"renormalize", renormalize}});
     }},
    {"method",
     [](Options& options, nb::handle value, const char* name) {
       using enum Method;
       options.method = read_choice<Method>(value, name, {{"automatic", automatic}, {"direct", direct}, {"fft", fft}});
     }},
    {"engine",
     [](Options& options, nb::handle value, const char* name) {
       using enum Engine;
       options.engine =
           read_choice<Engine>(value, name, {{"automatic", automatic}, {"native", native}, {"portable", portable}});
     }},
    {"specialize",
     [](Options& options, nb::handle value, const char* name) {
       using enum Specialize;
       options.specialize =
           read_choice<Specialize>(value, name, {{"automatic", automatic}, {"always", always}, {"never", never}});
     }},
    {"workspace_limit", [](Options& options, nb::handle value, const char* name) {
       const auto bytes = read<Index>(value, name, "an integer");
       if (bytes < 0) reject(name, ": it is ", bytes, "; expected a number of bytes");
       options.workspace_limit = bytes;
     }}};

}  // namespace

Indices read_indices(nb::handle value, const char* name) {
  return read_list<Indices>(value, name, [&](nb::handle entry) { return read<Index>(entry, name, "an integer"); });
}

Scalar read_scalar(nb::handle value, const char* name) {
  if (PyIndex_Check(value.ptr()) != 0) {
    if (Int64 integer = 0; nb::try_cast(value, integer)) return integer;
    if (UInt64 integer = 0; nb::try_cast(value, integer)) return integer;
  }
  const auto number = read<std::complex<double>>(value, name, "a number");
  return number.imag() != 0 || PyComplex_Check(value.ptr()) ? Scalar(number) : Scalar(number.real());
}

Reduction read_reduction(nb::handle value) {
  using enum Reduction;
  return read_choice<Reduction>(value, "reduce", {{"sum", sum}, {"min", min}, {"max", max}, {"norm2", norm2}});
}

Options read_options(const nb::dict& given) {
  Options options;
  for (const auto [key, value] : given) {
    const auto name = nb::cast<std::string_view>(key);
    const auto* const keyword = std::ranges::find(keywords, name, &Keyword::name);
    if (keyword == std::end(keywords)) wrong_type("'", name, "' is not an option");
    if (!value.is_none()) keyword->set(options, value, keyword->name.data());
  }
  return options;
}

FilterView read_filter(const nb::tuple& filter) {
  using enum Form;
  FilterView view;
  view.form = read_choice<Form>(filter[0], "filter",
                                {{"dense", dense}, {"separable", separable}, {"star", star}, {"sparse", sparse}});
  for (const nb::handle part : filter[1]) view.parts.push_back(nb::cast<const Array&>(part).view);
  if (view.parts.empty()) reject("filter: it has no weights");
  if (!filter[2].is_none()) view.bank_axes = read_indices(filter[2], "bank");
  return view;
}

}  // namespace faltung::detail::python
