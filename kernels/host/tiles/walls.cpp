#include "kernels/host/tiles/walls.hpp"

#include <utility>

#include "kernels/model/border.hpp"

namespace faltung::detail::host {

LaneWalls::LaneWalls(const Tiling& tiling, Arena& arena) : tiling_(tiling) {
  const Border& border = tiling.problem.border;
  if (!border.has_wall()) return;
  mend_ = with_arithmetic(tiling.problem, []<class Arithmetic>(Tag<Arithmetic>) {
    return mend_rows<Conditional<Arithmetic::rounds, typename Arithmetic::Sum, float>>;
  });
  const Index most = tiling.row_bytes / tiling.sum_bytes;
  ghosts_.data = arena.take<Ghost>(most);
  terms_.data = arena.take<Term>(most * (greater(border.sides[0].degree, border.sides[1].degree) + 1));
}

void LaneWalls::move_to(const Item& item) {
  const int x = tiling_.rank - 1;
  if (mend_ == nullptr || std::exchange(first_pixel_, item.first[x]) == item.first[x]) return;
  const TileAxis& lane = tiling_.lane();
  const Problem& problem = tiling_.problem;
  ghosts_.size = terms_.size = 0;
  const auto add_ghost = [&](Index position, Index in_slice) {
    for (Index c = 0; c < tiling_.channel.output_extent; ++c) {
      const WallShare share = for_each_sample(problem.border, position, [&](Index sample, double weight) {
        terms_.add({sample * lane.input_stride + c * tiling_.channel.input_stride, weight});
      });
      const auto wall = with_arithmetic(problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
        return convert<Complex<double>>(value_of<typename Arithmetic::Sum>(problem.border, share));
      });
      ghosts_.add({in_slice + c * tiling_.sum_bytes, terms_.size, wall});
    }
  };
  for (Index phase = 0; phase < lane.phases; ++phase) {
    const Index first = lane.origin + item.first[x] * lane.step + phase * lane.phase_step;
    for (Index n = 0; n < item.extent[x] + lane.overhang; ++n) {
      const Index position = first + n * lane.step;
      if (position < 0 || position >= lane.input_extent)
        add_ghost(position, lane.first_offset + phase * lane.phase_pitch + n * lane.pitch);
    }
  }
}

template <class Sum>
void LaneWalls::mend_rows(const LaneWalls& walls, Table<Place> rows, Table<Place> slices, Byte* scratch,
                          const Byte* input) {
  using Total = typename Bordering<Sum>::Total;
  const ElementType type = walls.tiling_.problem.input_type;
  for (const Place& slice : slices) {
    for (const Place& row : rows) {
      const int sign = slice.sign * row.sign;
      if (sign == 0) continue;
      const typename ArrayReader<Sum>::Line line{input + slice.in_array + row.in_array, type, 0, 1};
      Index t = 0;
      for (const Ghost& ghost : walls.ghosts_) {
        Total total{};
        for (; t < ghost.terms; ++t)
          total = Bordering<Sum>::added(walls.terms_[t].weight, line(walls.terms_[t].offset), total);
        const auto sample = convert<Sum>(plus(total, convert<Total>(ghost.wall)));
        *reinterpret_cast<Sum*>(scratch + slice.in_slice + row.in_slice + ghost.in_slice) =
            sign < 0 ? negate(sample) : sample;
      }
    }
  }
}

}  // namespace faltung::detail::host
