// Works out the streaming kernel for a Problem. None of this needs a device.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include <faltung/runtime/device.hpp>

#include "kernels/gpu/choose/hints.hpp"
#include "kernels/gpu/choose/mapping.hpp"
#include "kernels/gpu/choose/tables/tuning.hpp"
#include "kernels/gpu/choose/walks/tap_list.hpp"
#include "kernels/gpu/device/frame.hpp"

namespace faltung::detail::gpu {

/// A kernel that reads its weights as parameters runs at half speed once they, with the other parameters that it reads
/// meanwhile, outgrow the constant cache. One that streams reads more of those.
constexpr int cached_weight_bytes(const Spec& spec) { return spec.streams ? 1600 : 1984; }

/// The most middle taps whose tiles share a stage. With more, the tiles that fit in shared memory are too small.
inline constexpr int most_stacked_taps = 17;

/// The most output planes for one block, where the table says nothing.
inline constexpr int longest_chunk = 512;

/// The most registers that a tile may be expected to take. The compiler can give a thread 255.
inline constexpr int most_registers = 248;

/// What one Term costs: its registers, and the instructions for one tap.
struct TapCost {
  int words = 1;
  int operations = 1;
  bool converts = false;    ///< the input or the output has another type than the sums
  int spare_registers = 0;  ///< that each thread is to have beyond the estimate
};

struct Design {
  Mapping mapping;
  Spec spec;
  TapCost cost;
  Choice choice;                              ///< that the tile is from
  ElementType staged = ElementType::float32;  ///< the type of the samples in shared memory
  Listing list;                               ///< for the listed walk
  bool may_share_x_pass = false;              ///< see Spec::shares_x_pass
  int shortest_chunk = 1;                     ///< for the tuner, which times several
  int least_shared_bytes = 0;  ///< a block asks for this much, to keep further blocks off its multiprocessor

  /// The multiply-adds that one output takes.
  int work() const;

  /// The blocks for one chunk of z. It is a double since it may be beyond any grid.
  double blocks_a_chunk() const;
};

/// Where the tiles of a walk come from.
enum class TileSource {
  from_table,
  in_pieces,  ///< the best is about the largest that shared memory holds, which changes with every tap
  fixed,      ///< the kernel takes the extents of the filter at run time
};

/// Everything but the tile, for the best of those walks. Gives nothing if none can do the Problem.
std::optional<Design> outline_design(const Problem& problem, const Hints& hints, bool streams,
                                     TileSource tiles = TileSource::from_table);

/// The Kind of an outlined Design.
Kind kind_of(const Design& design, Niche niche = Niche::none);

/// A row's Choice, with what the table leaves open or has for another type of sums.
Choice completed(Choice choice, const Spec& spec);

/// A kernel specialised for the Problem, with the tile of the device's table or a better one near it, which leaves a
/// thread some registers to spare. Gives nothing if none fits the device.
std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    int spare_registers = 0);

/// The same for the masked walk, whose kernel takes the extents of the filter at run time.
std::optional<Design> design_masked(const Problem& problem, const Hints& hints, const DeviceProperties& device);

struct Prebuilt {
  const char* name;
  Design design;
};

/// The kernel of a common shape if the Problem has one, or else the masked kernel, if either serves.
std::optional<Prebuilt> find_prebuilt(const Problem& problem, const Hints& hints, const DeviceProperties& device);

/// Compiles a Design, and gives the local memory that each thread of its kernel has.
using LocalBytes = std::function<std::size_t(const Design&)>;

/// `design_kernel`, repeated with registers to spare while the kernel spills. If no attempt is free of spills, it gives
/// the one with the fewest.
std::optional<Design> design_without_spills(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                            const LocalBytes& local_bytes);

}  // namespace faltung::detail::gpu
