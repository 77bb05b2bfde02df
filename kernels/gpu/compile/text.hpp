// What generated kernels are written with.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace faltung::detail::gpu {

template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::string text;
  const auto add = [&]<class Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (add(parts), ...);
  return text;
}

/// The statements of one block of code, and of the loops in it. Each expression is computed once.
class Statements {
 public:
  /// The names of its values begin with `letter`.
  explicit Statements(const char* letter = "v") : letter_(letter) {}

  /// The name of its value.
  std::string let(const std::string& expression, double cost = 1);
  void add(const std::string& statement, double cost = 1);

  /// A name that nothing has yet.
  std::string new_name() { return text_of(letter_, names_++); }

  /// What follows is the body of a loop of so many `turns`, up to `close`.
  void open(const std::string& head, double turns);
  void close();

  /// How often the next statement runs.
  double turns() const { return blocks_.back().turns; }

  std::string text;
  double instructions = 0;
  int statements = 0;

 private:
  struct Block {
    double turns = 1;
    std::map<std::string, std::string> names = {};
  };

  const char* letter_;
  std::vector<Block> blocks_{1};
  int names_ = 0;
};

}  // namespace faltung::detail::gpu
