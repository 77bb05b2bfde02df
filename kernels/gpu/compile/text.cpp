#include "kernels/gpu/compile/text.hpp"

namespace faltung::detail::gpu {

std::string Statements::let(const std::string& expression, double cost) {
  for (const Block& block : blocks_) {
    if (const auto found = block.names.find(expression); found != block.names.end()) return found->second;
  }
  const std::string& name = blocks_.back().names[expression] = new_name();
  add(text_of("const auto ", name, " = ", expression), cost);
  return name;
}

void Statements::add(const std::string& statement, double cost) {
  text += statement + ";\n";
  instructions += cost * turns();
  ++statements;
}

void Statements::open(const std::string& head, double turns) {
  text += text_of("FALTUNG_NO_UNROLL\n", head, " {\n");
  blocks_.push_back({this->turns() * turns});
}

void Statements::close() {
  text += "}\n";
  blocks_.pop_back();
}

}  // namespace faltung::detail::gpu
