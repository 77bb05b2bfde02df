#include "peer.hpp"

#include <cstdlib>
#include <iostream>

#include "common/arguments.hpp"

namespace bench {
namespace {

constexpr double budget_ms = 30;

void print_failure(const Case& c, const std::string& way, const std::exception& error) {
  std::cout << c.name << '\t' << way << "\t\tfailed: " << error.what() << std::endl;
  // compare.py starts a new process for the remaining cases.
  if (!device::recover()) std::_Exit(1);
}

}  // namespace

template <class T>
Trial<T>::Trial(const Case& c) : case_(c), weights_(c) {
  const Index size = product(c.shape);
  const std::vector<T> block(input_block().begin(), input_block().end());
  T* input = temporary();
  device::copy(input, block.data(), std::min(size, block_length) * sizeof(T));
  repeat_block(size, [&](Index to, Index count) { device::copy(input + to, input, count * sizeof(T)); });
  input_ = input;
  output_ = temporary();
}

template <class T>
T* Trial<T>::temporary() {
  const Layout layout = case_.input();
  Index margin = 0;
  for (std::size_t i = 0; i < case_.axes.size(); ++i) margin += case_.filter[i] * layout.strides[case_.axes[i]];
  margin = (margin / 1024 + 1) * 1024;
  const std::size_t bytes = (layout.allocated + 2 * margin) * sizeof(T);
  std::byte* memory = allocations_.emplace_back(device::allocate(bytes)).get();
  device::fill(memory, 0, bytes);
  return reinterpret_cast<T*>(memory) + margin;
}

template <class T>
const T* Trial<T>::upload(const std::vector<double>& values) {
  const std::vector<T> converted(values.begin(), values.end());
  std::byte* memory = allocations_.emplace_back(device::allocate(values.size() * sizeof(T))).get();
  device::copy(memory, converted.data(), values.size() * sizeof(T));
  return reinterpret_cast<const T*>(memory);
}

template <class T>
Layout Trial<T>::valid() const {
  Case c = case_;
  c.extent = "valid";
  return c.output();
}

template <class T>
void Trial<T>::check(const std::string& extent, const Layout& layout, const Work& call) {
  Case c = case_;
  c.extent = extent;
  device::fill(output_, 0xff, product(c.shape) * sizeof(T));
  device::time_ms(call);
  const Reference reference(c, weights_);
  std::vector<double> found;
  for (const Index offset : reference.offsets(layout)) {
    T value = 0;
    device::copy(&value, output_ + offset, sizeof(T));
    found.push_back(value);
  }
  reference.check(found);
}

template <class T>
bool Trial<T>::is_right(const std::string& extent, const Layout& layout, const Work& call) {
  try {
    check(extent, layout, call);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

template <class T>
void Trial<T>::report(const std::string& way, const std::string& extent, const Layout& layout, const Work& call) {
  try {
    check(extent, layout, call);
    const double ms = median_ms(device::time_ms, call, budget_ms);
    std::cout << case_.name << '\t' << way << '\t' << extent << '\t' << ms << std::endl;
  } catch (const std::exception& error) {
    print_failure(case_, way, error);
  }
}

template class Trial<float>;
template class Trial<double>;

}  // namespace bench

int main(int argc, char** argv) try {
  using namespace bench;
  Arguments arguments(argc, argv);
  const std::vector<Case> suite = read_suite(arguments.text("--suite"));
  const std::vector<Case> cases = select(suite, arguments.text("--only"));
  arguments.finish();
  return with_peer([&] {
    for (const Case& c : cases) {
      std::cout << c.name << std::endl;
      try {
        if (c.type == "f32") {
          Trial<float> trial(c);
          measure(trial);
        } else {
          Trial<double> trial(c);
          measure(trial);
        }
      } catch (const std::exception& error) {
        print_failure(c, "setup", error);
      }
    }
    return 0;
  });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
