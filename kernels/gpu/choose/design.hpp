// Works out the streaming kernel for a Problem. None of this needs a device.
#pragma once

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

struct Design {
  Mapping mapping;
  Spec spec;
  ElementType staged = ElementType::float32;  ///< the type of the samples in shared memory
  Listing list;                               ///< for the listed walk
  bool may_share_x_pass = false;              ///< see Spec::shares_x_pass
  int chunk = 1;                              ///< the most output planes for one block
  int least_shared_bytes = 0;  ///< a block asks for this much, to keep further blocks off its multiprocessor
  double intensity = 0;        ///< the time of its arithmetic over that of its traffic to memory, at their peak rates

  /// The multiply-adds that one output takes.
  int work() const;

  /// The blocks for one chunk of z. It is a double since it may be beyond any grid.
  double blocks_a_chunk() const;
};

/// Everything but the Tiling. With `masked`, it is for the masked walk, and otherwise for the best other one. Gives
/// nothing if that walk cannot do the Problem.
std::optional<Design> outline_design(const Problem& problem, const Hints& hints, bool streams, bool masked);

/// The same for the walks that take a star or a separable filter of two axes in Pieces.
std::optional<Design> outline_in_pieces(const Problem& problem, const Hints& hints);

/// The Kind of an outlined Design.
Kind kind_of(const Design& design);

/// A kernel specialised for the Problem, with the tile of `choice`, or else with that of the device's table or a
/// better one near it, which leaves a thread some registers to spare. Without a choice, a long filter may be taken
/// in pieces. Gives nothing if none fits the device.
std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    int spare_registers = 0);
std::optional<Design> design_kernel(const Problem& problem, const Hints& hints, const DeviceProperties& device,
                                    const Choice& choice);

/// The same for the masked walk, whose kernel takes the extents of the filter at run time.
std::optional<Design> design_masked(const Problem& problem, const Hints& hints, const DeviceProperties& device);

}  // namespace faltung::detail::gpu
