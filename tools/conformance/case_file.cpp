#include "case_file.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>
#include <sstream>
#include <stdexcept>

#include "common/lines.hpp"

namespace faltung::conformance {
namespace {

using test::Array;
using test::Type;
using test::Value;

[[noreturn]] void reject(const std::string& key, const std::string& complaint) {
  throw std::runtime_error(key + ": " + complaint);
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    pieces.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return pieces;
}

template <class Enum, class Names>
Enum enumerator(const std::string& key, const std::string& word, const Names& names) {
  const auto found = std::find(names.begin(), names.end(), word);
  if (found == names.end()) reject(key, "'" + word + "' is not known");
  return static_cast<Enum>(found - names.begin());
}

/// The `key=value` fields of a line. Each must be taken exactly once.
class Fields {
 public:
  void add(const std::string& field) {
    const std::size_t equals = field.find('=');
    if (equals == std::string::npos) reject(field, "expected key=value");
    const std::string key = field.substr(0, equals);
    if (!fields_.emplace(key, field.substr(equals + 1)).second) reject(key, "given twice");
  }

  std::string text(const std::string& key) {
    auto field = fields_.extract(key);
    if (field.empty()) reject(key, "missing");
    return field.mapped();
  }

  /// None may be less than `least`. Unless `count` is 0, there must be that many.
  Indices integers(const std::string& key, Index least, std::size_t count = 0) {
    const std::vector<std::string> words = list(key, count);
    if (words.empty() || words.size() > 8) reject(key, "expected 1 to 8 entries");
    Indices values;
    for (const std::string& word : words) {
      int value = 0;
      const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
      if (error != std::errc() || end != word.data() + word.size() || value < least) {
        reject(key, "'" + word + "' is not an integer of at least " + std::to_string(least));
      }
      values.push_back(value);
    }
    return values;
  }

  Array array(const std::string& key, const Indices& extents) {
    std::vector<Value> values;
    for (const std::string& word : list(key, 0)) {
      char* end = nullptr;
      values.emplace_back(std::strtod(word.c_str(), &end));
      if (word.empty() || *end != '\0') reject(key, "'" + word + "' is not a number");
    }
    double expected = 1;
    for (const Index extent : extents) expected *= static_cast<double>(extent);
    if (static_cast<double>(values.size()) != expected) {
      reject(key, std::to_string(values.size()) + " values for the extents " + test::to_string(extents));
    }
    return Array::of(Type::float64, extents, values);
  }

  std::vector<std::string> list(const std::string& key, std::size_t count) {
    std::vector<std::string> words = split(text(key), ',');
    if (count != 0 && words.size() != count) reject(key, "expected one entry for each filter axis");
    return words;
  }

  void finish() const {
    if (!fields_.empty()) reject(fields_.begin()->first, "not a known key");
  }

 private:
  std::map<std::string, std::string> fields_;
};

Options read_options(Fields& fields, std::size_t filter_rank, Index rank) {
  Options options;
  options.axes = fields.integers("axes", -rank, filter_rank);
  if (*std::max_element(options.axes.begin(), options.axes.end()) >= rank) reject("axes", "beyond the input's rank");
  options.extent = enumerator<Extent>("extent", fields.text("extent"), test::extent_names);
  options.boundary = {};
  for (const std::string& pair : fields.list("boundary", filter_rank)) {
    const std::vector<std::string> sides = split(pair, ':');
    if (sides.size() != 2) reject("boundary", "'" + pair + "' is not low:high");
    options.boundary.push_back({enumerator<Boundary>("boundary", sides[0], test::boundary_names),
                                enumerator<Boundary>("boundary", sides[1], test::boundary_names)});
  }
  options.fill = static_cast<double>(fields.array("fill", 1)[0].real());
  options.anchor = fields.integers("anchor", 0, filter_rank);
  options.stride = fields.integers("stride", 1, filter_rank);
  options.dilation = fields.integers("dilation", 1, filter_rank);
  return options;
}

std::vector<Array> read_weights(Fields& fields, test::Form form, const Indices& taps) {
  if (form == test::Form::dense || form == test::Form::sparse) return {fields.array("weights", taps)};
  Index total = 0;
  for (const Index count : taps) total += count;
  const Array all = fields.array("weights", total);
  std::vector<Array> factors;
  Index first = 0;
  for (const Index count : taps) {
    factors.push_back(test::crop(all, test::Range{first, first + count}));
    first += count;
  }
  return factors;
}

void read_entry(const std::string& line, Entry& entry) {
  Fields fields;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    if (word.starts_with("name=")) entry.name = word.substr(5);
    fields.add(word);
  }
  if (fields.text("name").empty()) reject("name", "empty");
  test::Case& problem = entry.problem;
  problem.op = enumerator<test::Op>("op", fields.text("op"), test::op_names);
  problem.form = enumerator<test::Form>("form", fields.text("form"), test::form_names);
  if (problem.form == test::Form::bank) reject("form", "the format has no banks");
  const Indices shape = fields.integers("shape", 0);
  const Indices taps = fields.integers("filter", 1);
  problem.input = fields.array("input", shape);
  problem.weights = read_weights(fields, problem.form, taps);
  problem.options = read_options(fields, taps.size(), static_cast<Index>(shape.size()));
  entry.expected = fields.array("output", fields.integers("output_shape", 0));
  fields.finish();
}

}  // namespace

std::vector<Entry> read_cases(const std::string& path) {
  std::vector<Entry> entries;
  int number = 0;
  for (const std::string& line : bench::read_lines(path)) {
    ++number;
    const std::size_t first = line.find_first_not_of(" \t");
    if (first == std::string::npos || line[first] == '#') continue;
    Entry& entry = entries.emplace_back();
    try {
      read_entry(line, entry);
    } catch (const std::exception& error) {
      const std::string name = entry.name.empty() ? "a case with no name" : entry.name;
      reject(path + ":" + std::to_string(number), name + ": " + error.what());
    }
  }
  if (entries.empty()) throw std::runtime_error(path + ": has no cases");
  return entries;
}

}  // namespace faltung::conformance
