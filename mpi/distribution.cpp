#include "mpi/distribution.hpp"

#include <algorithm>
#include <bit>

#include "core/call/messages.hpp"
#include "core/step/checks.hpp"
#include "core/step/loop.hpp"

namespace faltung::detail::distributed {
namespace {

using step::Argument;

bool is_array(const Argument& argument) { return !argument.number && !argument.is_omitted; }

void require_the_same(const ProcessGrid& grid, const Hasher& hasher, const char* complaint) {
  const Digest first = grid.value_on(0, hasher.digest());
  grid.together([&] {
    if (hasher.digest() != first) reject(complaint);
  });
}

class Surveyor {
 public:
  Surveyor(Distribution& blocks, const ProcessGrid& grid, const step::Arguments& arguments)
      : blocks_(blocks), grid_(grid), arguments_(arguments) {}

  /// An output of one element may be a reduction's, whatever its rank.
  void meet() {
    Hasher kinds;
    for (const auto& list : {arguments_.inputs, arguments_.outputs}) {
      kinds.add(list.size());
      for (const Argument& argument : list) {
        const TensorView& array = argument.array;
        kinds.add(is_array(argument) ? 1 + array.rank() : 0).add(static_cast<UInt64>(array.type));
        if (is_array(argument) && (list.data() == arguments_.inputs.data() || volume(box_of(array.extents)) != 1))
          rank_ = greater(rank_, array.rank());
      }
    }
    require_the_same(grid_, kinds, "inputs and outputs: their counts, ranks or types differ from those of rank 0");
    rank_ = static_cast<int>(grid_.greatest(rank_));
    if (rank_ < greater(grid_.dimensions(), 1))
      reject("communicator: it has ", grid_.dimensions(), " dimensions, but the arrays have at most ", rank_, " axes");
    blocks_.inputs = partitions(arguments_.inputs, "input", Partition::Role::input);
    blocks_.outputs = partitions(arguments_.outputs, "output", Partition::Role::output);
    for (const auto* list : {&blocks_.inputs, &blocks_.outputs}) {
      for (const auto& partition : *list) {
        if (partition && std::ssize(partition->extents()) == rank_) splits_.push_back(*partition);
      }
    }
    blocks_.leading = splits_.front();
  }

  /// The whole inputs exist nowhere. They get addresses where no array can lie, so that they pass the usual checks.
  void outline_inputs(const Executor& executor) {
    for (std::size_t n = 0; n < blocks_.inputs.size(); ++n) {
      Argument& whole = blocks_.whole_inputs.emplace_back(arguments_.inputs[n]);
      if (!blocks_.inputs[n]) continue;
      for (int a = 0; a < whole.array.rank(); ++a) {
        if (!is_broadcast(*blocks_.inputs[n], a)) continue;
        blocks_.inputs[n]->broadcast(a);
        has_broadcast_.set(a);
      }
      TensorView& array = whole.array = blocks_.inputs[n]->outline(whole.array);
      array.strides = step::compact_strides(array.extents, array.strides);
      array.data = std::bit_cast<void*>((std::uintptr_t{1} << 61) + (std::uintptr_t{arrays_++} << 54));
      array.storage = nullptr;
      array.device = executor.stream->device();
      array.space = executor.on_host() ? MemorySpace::host : MemorySpace::device;
    }
  }

  void check_filters() const {
    for (const step::Filter& filter : blocks_.whole.recording->filters) {
      const Problem& problem = filter.canonical.whole().problem;
      for (const Axis& axis : std::span(problem.axes, problem.rank == rank_ ? rank_ : 0)) {
        if (!has_broadcast_[axis.user_axis] || axis.input_extent != 1 || axis.taps == 1) continue;
        fail(ErrorCode::unsupported, "filter: it runs along axis ", Ordinal{axis.user_axis},
             " of an input whose blocks all have extent 1 there, and which so counts as broadcast");
      }
    }
  }

  void place_results(std::span<const Argument> outputs) {
    const std::vector<step::Node>& nodes = blocks_.whole.recording->nodes;
    std::vector<Argument> whole(outputs.begin(), outputs.end());
    for (std::size_t n = 0; n < lesser(outputs.size(), blocks_.whole.results.size()); ++n) {
      std::optional<Partition>& partition = blocks_.outputs[n];
      const step::Node& result = nodes[blocks_.whole.results[n]];
      if (result.op == Op::reduce) partition.reset();
      for (int a = 0; partition && a < outputs[n].array.rank(); ++a) {
        const auto place = a - outputs[n].array.rank() + std::ssize(result.extents);
        if (is_broadcast(*partition, a) && (place < 0 || result.extents[place] == 1)) partition->broadcast(a);
      }
      if (partition) whole[n].array.extents = partition->extents();
      const bool reduces = result.op == Op::reduce && !outputs[n].is_omitted;
      const Indices& extents =
          blocks_.extents.emplace_back(reduces ? nodes[result.operands[0]].extents : whole[n].array.extents);
      const Box own = reduces ? part_to_reduce(extents) : partition ? partition->block() : box_of(0);
      blocks_.own.push_back(volume(own) > 0 ? std::optional(own) : std::nullopt);
    }
    step::check_results(blocks_.whole, whole);
    blocks_.whole.results.resize(outputs.size());
  }

 private:
  std::vector<std::optional<Partition>> partitions(std::span<const Argument> list, const char* word,
                                                   Partition::Role role) const {
    std::vector<std::optional<Partition>> all(list.size());
    for (std::size_t n = 0; n < list.size(); ++n) {
      if (is_array(list[n]))
        all[n].emplace(grid_, list[n].array, step::name_of(word, n), role, list[n].array.rank() == rank_);
    }
    return all;
  }

  bool is_broadcast(const Partition& partition, int axis) const {
    return partition.is_thin(axis) &&
           std::ranges::any_of(splits_, [&](const Partition& other) { return !other.is_thin(axis); });
  }

  /// Each element has one rank: that of an array with the same extent, or else about that of the longest.
  Box part_to_reduce(const Indices& extents) const {
    if (std::ssize(extents) != rank_) return grid_.rank() == 0 ? box_of(extents) : box_of(0);
    Box box;
    for (int a = 0; a < rank_; ++a) {
      const auto suits = [&](const Partition& each) {
        return std::pair(each.extents()[a] == extents[a], each.extents()[a]);
      };
      const Partition& like = *std::ranges::max_element(splits_, {}, suits);
      const bool is_empty = like.extents()[a] == 0;
      const int place = grid_.coordinate(grid_.rank(), a);
      const auto scaled = [&](Index at) {
        return static_cast<Index>(static_cast<long double>(at) * extents[a] /
                                  (is_empty ? grid_.ranks_along(a) : like.extents()[a]));
      };
      const Range block = is_empty ? Range{place, place + 1} : like.block()[a];
      box.push_back({scaled(block.begin), scaled(block.end)});
    }
    return box;
  }

  Distribution& blocks_;
  const ProcessGrid& grid_;
  const step::Arguments& arguments_;
  int rank_ = 0;
  unsigned arrays_ = 0;
  std::vector<Partition> splits_;  ///< the arrays of that rank, as if none were broadcast
  Axes has_broadcast_;
};

}  // namespace

Distribution::Distribution(const Executor& executor, const ProcessGrid& grid, const step::Function& function,
                           const step::Arguments& arguments, const Options& options, bool is_loop) {
  grid.together([&] { step::check_call(executor, arguments, options); });
  Surveyor surveyor(*this, grid, arguments);
  surveyor.meet();
  Hasher graph;
  grid.together([&] {
    surveyor.outline_inputs(executor);
    whole = step::record(executor, function, whole_inputs, true);
    surveyor.check_filters();
    if (is_loop) {
      step::check_loop(executor, whole, whole_inputs, std::nullopt, options);
      outputs.assign(inputs.begin(), inputs.begin() + std::ssize(whole.results));
    }
    surveyor.place_results(is_loop ? arguments.inputs.first(outputs.size()) : arguments.outputs);
    whole.recording->add_to(graph);
    graph.add(std::as_bytes(std::span(whole.results)));
  });
  require_the_same(grid, graph, "function: its operations, constants, weights or options differ from those of rank 0");
}

}  // namespace faltung::detail::distributed
