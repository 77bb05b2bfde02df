#include "mpi/blocks.hpp"

#include <algorithm>

#include "support/geometry.hpp"

namespace faltung::test {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

const TargetKind& stream_target(bool on_gpu) {
  const auto matches = [&](const TargetKind& kind) { return kind.is_stream && kind.on_gpu == on_gpu; };
  return *std::find_if(all_targets().begin(), all_targets().end(), matches);
}

Ranks::Ranks(std::vector<int> ranks_along) : shape(std::move(ranks_along)), place(shape.size()) {
  const int dimensions = static_cast<int>(shape.size());
  const std::vector<int> periodic(dimensions, 0);
  MPI_Cart_create(MPI_COMM_WORLD, dimensions, shape.data(), periodic.data(), 0, &grid);
  MPI_Cart_coords(grid, world_rank(), dimensions, place.data());
}

detail::List<Range> Ranks::box_of(const Indices& extents) const {
  std::vector<Indices> all(world_size());
  MPI_Allgather(&extents, sizeof(Indices), MPI_BYTE, all.data(), sizeof(Indices), MPI_BYTE, grid);
  detail::List<Range> box;
  for (std::size_t a = 0; a < extents.size(); ++a) {
    Index begin = 0;
    for (std::vector<int> other = place; a < shape.size() && other[a]-- > 0;) {
      int rank = 0;
      MPI_Cart_rank(grid, other.data(), &rank);
      begin += all[rank][a];
    }
    box.push_back({begin, begin + extents[a]});
  }
  return box;
}

std::vector<int> random_shape(Random& random, int axes) {
  std::vector<int> shape(axes, 1);
  const Indices order = random.permutation(axes);
  Index turn = 0;
  for (int left = world_size(), factor = 2; left > 1; ++factor) {
    for (; left % factor == 0; left /= factor) {
      shape[order[turn % axes]] *= factor;
      turn += random.chance(0.75) ? 1 : 0;
    }
  }
  while (shape.size() > 1 && shape.back() == 1 && random.chance(0.5)) shape.pop_back();
  return shape;
}

Indices random_block(Random& random, const Case& whole, const Ranks& ranks) {
  const std::vector<Line> lines = lines_of(whole);
  Indices extents = whole.input.extents();
  for (std::size_t a = 0; a < ranks.shape.size(); ++a) {
    const Index thinnest = (lines[a].taps - 1) * lines[a].dilation + 1;
    const Index wanted = ranks.shape[a] - (random.chance(0.15) ? 1 : 0);
    const Index filled = std::max<Index>(std::min(wanted, extents[a] / thinnest), 1);
    const Indices owners = random.permutation(ranks.shape[a]);
    Index left = extents[a];
    extents[a] = 0;
    for (Index i = 0; i < filled; ++i) {
      const Index most = left - (filled - 1 - i) * thinnest;
      const Index width = i == filled - 1 ? left : random.chance(0.2) ? thinnest : random.between(thinnest, most);
      if (owners[i] == ranks.place[a]) extents[a] = width;
      left -= width;
    }
  }
  return extents;
}

Layout ordered_layout(Random& random, Indices extents, const Indices& order) {
  for (Index& extent : extents) extent = std::max<Index>(extent, 2);
  return random.chance(0.3) ? random.any_layout(extents, order) : random.padded_layout(extents, order);
}

std::string message_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

Outcome run_in_blocks(Target& target, StreamRef stream, const Case& whole, const Ranks& ranks, const Indices& extents,
                      const LayoutFor& layout_for, bool in_place) {
  Case c = whole;
  c.options.method = Method::direct;
  const Array expected = result_of(target, c);
  if (whole.options.method == Method::fft) c.options.method = Method::fft;
  c.input = crop(whole.input, ranks.box_of(extents));
  c.input_layout = layout_for(extents);
  c.output_layout = {};
  c.before = {};
  const Staged probe(target, c, zeros_like(extents));
  const Indices outputs = block_extents(ranks.grid, probe);
  const auto box = ranks.box_of(outputs);
  c.before = crop(whole.initial_output(expected.extents()), box);
  c.output_layout = layout_for(outputs);

  Staged staged(target, c, outputs);
  Placed& output = in_place ? staged.input : staged.output;
  target.wait();
  const DistributedPlan plan = plan_on(ranks.grid, stream, staged, output.view());
  staged.spoil_weights();

  // A first run on other samples shows up whatever a second takes from its buffers without renewing it.
  staged.input.write(Array(c.input.type(), extents, 5));
  plan.run(stream, staged.input.view(), output.view());
  target.wait();
  staged.output.write(*c.before);
  staged.input.write(c.input);
  plan.run(stream, staged.input.view(), output.view());

  Outcome outcome{difference(output.read(), crop(expected, box), whole.tolerance), plan.description};
  Index total = product(outputs);
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT64_T, MPI_SUM, ranks.grid);
  if (total != expected.size()) outcome.fault += " the blocks do not cover the output";
  if (!in_place) outcome.fault += difference(staged.input.read(), c.input);
  if (!outcome.fault.empty()) outcome.fault += "\n  in " + to_string(whole) + "\n" + plan.description;
  return outcome;
}

}  // namespace faltung::test
