// What the tilings for hosts and for teams share. For the library's own source files.
#pragma once

#include <optional>

#include <faltung/detail/portable/tiling.hpp>

namespace faltung::detail::portable {

/// What a Tiler answers with: the best tiles for one thread each, for one team each, and for a team that streams.
TileMap tile_for_host(const Problem& problem, const Capacity& capacity);
TileMap tile_for_teams(const Problem& problem, const Capacity& capacity);
TileMap tile_for_stream(const Problem& problem, const Capacity& capacity, const StreamShape& shape);

/// Which axes get the roles, where there is a choice.
struct Casting {
  Index shortest_row = 1;       ///< a batch axis shorter than this does not become x
  bool rows_as_planes = false;  ///< the filtered axis that would be y is z, so that a tile needs no halo along it
};

/// A TileMap with its roles and batches, but no tiles yet; or nothing if `problem` cannot be cast like this.
std::optional<TileMap> cast_roles(const Problem& problem, const Casting& casting);

/// Gives `role` tiles of `outputs`. Returns false if their samples could fit in no scratch memory.
bool set_tile(TileAxis& role, int outputs);

/// Cuts z into the chunks that finish soonest when `workers` tiles run at once and each chunk reads its halo again.
void split_planes(TileMap& tiling, Index workers);

/// The number of tiles, in a type that cannot overflow.
double count_tiles(const TileMap& tiling);

/// Keeps the cheapest TileMap that it is offered.
class Cheapest {
 public:
  void offer(const TileMap& tiling, double cost_of_tile);
  bool empty() const { return best_.kernel == Kernel::general; }
  const TileMap& best() const { return best_; }

 private:
  TileMap best_;
  double cost_ = 0;
};

/// Lays the parts of scratch memory one after the other, each aligned for a Quad and a vector load.
ScratchLayout lay_out(Index sample_bytes, Index row_bytes, Index sum_bytes, Index weight_bytes);

}  // namespace faltung::detail::portable
