#include "mpi/scattered.hpp"

#include <algorithm>
#include <numeric>

namespace faltung::test {

detail::List<Range> Cuts::box_of(const Indices& extents, bool broadcasts) const {
  detail::List<Range> box;
  for (std::size_t a = 0; a < extents.size(); ++a) {
    const Index n = extents[a];
    const int count = a < ranks_.shape.size() && (n != 1 || !broadcasts) ? ranks_.shape[a] : 1;
    Random random(Random(seed_).bits() + 8 * n + a);
    std::vector<Index> starts{0, n};
    for (int c = 1; c < count; ++c) starts.push_back(uneven_ ? random.between(0, n) : n * c / count);
    std::sort(starts.begin(), starts.end());
    // Blocks that all have extent 1 would be broadcast.
    if (n == count && n > 1 && broadcasts) starts[1] = 0;
    const int place = count > 1 ? ranks_.place[a] : 0;
    box.push_back({starts[place], starts[place + 1]});
  }
  return box;
}

void Scattered::add(const Array& array, Indices order) {
  const Indices& extents = array.extents();
  while (order.size() < extents.size()) order.push_back(std::ssize(order));
  detail::List<Range> box;
  for (const Index extent : extents) box.push_back({0, extent});
  if (extents.size() == rank_) box = cuts_.box_of(extents);
  const Array block = extents.empty() ? array : crop(array, box);
  const auto place = [&](const Array& each) -> const Placed& {
    return arrays_.emplace_back(
        target_, each, extents.empty() || is_row_major ? Layout{} : ordered_layout(random_, each.extents(), order));
  };
  const Placed& placed_whole = place(array);
  const Placed& placed_block = place(block);
  entries_.push_back({placed_whole.view(), placed_block.view(), box, &placed_whole, &placed_block});
  target_.wait();
}

void Scattered::add(const StepArgument& number) { entries_.push_back({number, number}); }

Arguments Scattered::whole(const std::vector<int>& numbers) const {
  Arguments list;
  for (const int n : numbers) list.push_back(entries_[n].whole);
  return list;
}

Arguments Scattered::blocks(const std::vector<int>& numbers) const {
  Arguments list;
  for (const int n : numbers) list.push_back(entries_[n].block);
  return list;
}

std::string Scattered::fault() const {
  for (std::size_t n = 0; n < entries_.size(); ++n) {
    const Entry& entry = entries_[n];
    if (entry.placed_whole == nullptr) continue;
    const Array whole = entry.placed_whole->read();
    const std::string fault = entry.box.empty() ? difference(entry.placed_block->read(), whole, 1e-11)
                                                : difference(entry.placed_block->read(), crop(whole, entry.box));
    if (!fault.empty()) return "array " + std::to_string(n) + ": " + fault;
  }
  return {};
}

std::vector<int> counting(std::size_t first, std::size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

bool exchanges(const std::string& description) {
  int sends = description.find("transport: none") == std::string::npos ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &sends, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return sends != 0;
}

void OnRanks::SetUp() {
  if (GetParam() && Device::gpu_count() == 0) GTEST_SKIP() << Device::no_gpu_reason();
  target = stream_target(GetParam()).open();
}

Ranks OnRanks::even_grid(int axes) {
  std::vector<int> shape(axes);
  MPI_Dims_create(world_size(), axes, shape.data());
  return Ranks(shape);
}

}  // namespace faltung::test
