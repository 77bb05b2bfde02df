#include "case.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "lines.hpp"

namespace bench {
namespace {

// An axis up to this long holds components, such as colours: it is neither stretched nor given a margin.
constexpr Index longest_short_axis = 16;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Shape parse_shape(const std::string& text, char separator, const std::string& what, Index least) {
  Shape shape;
  for (const std::string& part : split(text, separator)) shape.push_back(parse_index(part, what, least));
  if (shape.empty()) throw std::runtime_error(what + " is empty");
  return shape;
}

Layout lay_out(const Case& c, const Shape& extents) {
  const std::size_t rank = extents.size();
  Layout layout{extents, Shape(rank), 0, 1};
  for (std::size_t i = 0; i < rank; ++i) {
    const std::size_t axis = c.layout == "left" ? i : rank - 1 - i;
    const Index margin = c.shape[axis] > longest_short_axis ? c.offset : 0;
    layout.strides[axis] = layout.allocated;
    layout.origin += margin * layout.allocated;
    layout.allocated *= extents[axis] + 2 * margin;
  }
  return layout;
}

Case parse_case(const std::string& line) {
  const std::vector<std::string> fields = split(line, '\t');
  if (fields.size() != 6 && fields.size() != 7) throw std::runtime_error("expected 6 or 7 fields with tabs between");
  Case c;
  c.name = fields[0];
  c.type = fields[1];
  c.shape = parse_shape(fields[2], 'x', "the shape", 1);
  c.axes = parse_shape(fields[3], ',', "the list of axes", 0);
  c.filter = parse_shape(fields[4], 'x', "the filter", 1);
  c.form = fields[5];
  parse_choice(c.type, "the type", {"f32", "f64"});
  parse_choice(c.form, "the form", {"dense", "separable", "star", "sparse"});
  if (c.axes.size() != c.filter.size()) throw std::runtime_error("the filter needs one extent for each of the axes");
  if (*std::max_element(c.axes.begin(), c.axes.end()) >= std::ssize(c.shape)) {
    throw std::runtime_error("an axis lies beyond the shape's rank");
  }
  double elements = 1;
  for (const Index extent : c.shape) elements *= static_cast<double>(extent);
  if (elements > 1e15) throw std::runtime_error("no machine holds an array of that shape");
  for (const std::string& option : split(fields.size() == 7 ? fields[6] : "", ' ')) {
    const std::size_t equals = std::min(option.find('='), option.size());
    c.set(option.substr(0, equals), option.substr(std::min(equals + 1, option.size())));
  }
  return c;
}

}  // namespace

Index product(const Shape& shape) {
  Index result = 1;
  for (const Index extent : shape) result *= extent;
  return result;
}

Index Layout::offset_of(const Shape& index) const {
  Index offset = origin;
  for (std::size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

void Case::set(const std::string& option, const std::string& value) {
  parse_choice(option, "an option", {"extent", "boundary", "layout", "offset", "stride", "dilation"});
  const auto number = [&](Index least) {
    const Index n = parse_index(value, "the " + option, least);
    if (n > 1000) throw std::runtime_error("the " + option + " is " + value + "; expected at most 1000");
    return n;
  };
  if (option == "extent") {
    parse_choice(value, "the extent", {"valid", "same", "full"});
    extent = value;
  } else if (option == "boundary") {
    parse_choice(value, "the boundary",
                 {"constant", "nearest", "reflect", "mirror", "odd_reflect", "odd_mirror", "wrap"});
    boundary = value;
  } else if (option == "layout") {
    parse_choice(value, "the layout", {"right", "left", "padded"});
    layout = value;
  } else if (option == "offset") {
    offset = number(0);
  } else {
    (option == "stride" ? stride : dilation) = number(1);
  }
}

void Case::scale(double factor) {
  // The last long axis takes up what rounding left over. Alignment is kept, so the case stays the same kind.
  const auto is_long = [](Index n) { return n > 4 * longest_short_axis; };
  auto left = std::count_if(shape.begin(), shape.end(), is_long);
  for (Index& n : shape) {
    if (!is_long(n)) continue;
    const double wanted = static_cast<double>(n) * std::pow(factor, 1.0 / static_cast<double>(left--));
    const Index stretched = std::max<Index>(1, std::llround(wanted / 32)) * 32 + n % 4;
    factor *= static_cast<double>(n) / static_cast<double>(stretched);
    n = stretched;
  }
}

Index Case::low_reach(std::size_t i) const {
  if (extent == "valid") return 0;
  return (extent == "same" ? filter[i] / 2 : filter[i] - 1) * dilation;
}

Layout Case::input() const { return lay_out(*this, shape); }

Layout Case::output() const {
  Shape extents = shape;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index span = (filter[i] - 1) * dilation;
    const Index positions = shape[axes[i]] + (extent == "valid" ? -span : extent == "full" ? span : 0);
    if (positions < 1) throw std::runtime_error(name + " has no outputs");
    extents[axes[i]] = (positions + stride - 1) / stride;
  }
  if (layout != "padded" || extent == "full") return lay_out(*this, extents);
  Layout corner = input();
  corner.extents = extents;
  return corner;
}

std::vector<Case> read_suite(const std::string& path) {
  const std::vector<std::string> lines = read_lines(path);
  if (lines.empty() || !lines[0].starts_with("name\t"))
    throw std::runtime_error(path + " does not start with the header of a suite");
  std::vector<Case> cases;
  for (std::size_t n = 1; n < lines.size(); ++n) {
    try {
      if (!lines[n].empty()) cases.push_back(parse_case(lines[n]));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(path + ":" + std::to_string(n + 1) + ": " + error.what());
    }
  }
  if (cases.empty()) throw std::runtime_error(path + " holds no case");
  return cases;
}

std::string format_suite(const std::vector<Case>& cases) {
  std::ostringstream text;
  text << "name\ttype\tshape\taxes\tfilter\tform\toptions\n";
  for (const Case& c : cases) {
    text << c.name << '\t' << c.type << '\t' << join(c.shape, 'x') << '\t' << join(c.axes, ',') << '\t'
         << join(c.filter, 'x') << '\t' << c.form << "\textent=" << c.extent << " boundary=" << c.boundary
         << " layout=" << c.layout << " offset=" << c.offset << " stride=" << c.stride << " dilation=" << c.dilation
         << '\n';
  }
  return text.str();
}

std::vector<Case> select(const std::vector<Case>& cases, const std::string& names) {
  if (names.empty()) return cases;
  std::vector<Case> chosen;
  for (const std::string& name : split(names, ',')) {
    const auto found = std::find_if(cases.begin(), cases.end(), [&](const Case& c) { return c.name == name; });
    if (found == cases.end()) throw std::runtime_error("there is no case '" + name + "'");
    chosen.push_back(*found);
  }
  return chosen;
}

std::string join(const Shape& shape, char separator) {
  std::string text;
  for (const Index n : shape) {
    if (!text.empty()) text += separator;
    text += std::to_string(n);
  }
  return text;
}

Index parse_index(const std::string& text, const std::string& what, Index least) {
  Index value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < least) {
    throw std::runtime_error(what + " has '" + text + "'; expected a whole number from " + std::to_string(least));
  }
  return value;
}

int parse_choice(const std::string& text, const std::string& what, const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), text);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string message = what + " is '" + text + "'; expected one of";
  for (const std::string& choice : choices) message += " " + choice;
  throw std::runtime_error(message);
}

}  // namespace bench
