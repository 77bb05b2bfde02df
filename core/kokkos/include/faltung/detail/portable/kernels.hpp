// Picks the functor for a Problem, and launches it.
#pragma once

#include <string>
#include <type_traits>

#include <faltung/detail/portable/general.hpp>
#include <faltung/detail/portable/host_launch.hpp>
#include <faltung/detail/portable/host_tiles.hpp>
#include <faltung/detail/portable/launch.hpp>
#include <faltung/detail/portable/team_stream.hpp>
#include <faltung/detail/portable/team_tiles.hpp>

namespace faltung::detail::portable {

/// Which functors are compiled beside the general one. Each costs seconds.
enum class Effort { general, tiles, streams };

template <class Arithmetic>
inline constexpr Effort usual_effort =
    std::is_floating_point_v<typename Arithmetic::Term>               ? Effort::streams
    : is_same<typename Arithmetic::Sum, Int1024>                      ? Effort::general
    : Arithmetic::renormalizes&& is_complex<typename Arithmetic::Sum> ? Effort::general
                                                                      : Effort::tiles;

/// The Frames of the streams that are compiled for taps that only the run time knows.
inline constexpr int shallow_stream = 5;
inline constexpr int deep_stream = 9;

template <class Work>
Capacity capacity_for(int scratch_bytes, int concurrency) {
  using Arithmetic = typename Work::Arithmetic;
  return {.scratch_bytes = scratch_bytes,
          .concurrency = concurrency,
          .term_bytes = sizeof(typename Arithmetic::Term),
          .weight_bytes = sizeof(typename Arithmetic::Weight)};
}

/// The functors for teams. With static taps there is one for those, and TeamTiles for a call whose axes come in
/// another order; otherwise TeamTiles and the streams.
template <class Work, class Known, Effort effort>
class TeamKernels {
 public:
  /// Calls `function(kernel, has_static_taps)` with the best functor for the Tiler's Problem, or returns false if none
  /// fits.
  template <class Teams, class Function>
  static bool with_kernel(const Teams& teams, const Tiler& tiler, const Work& work, const Function& function) {
    Capacity capacity = capacity_for<Work>(teams.scratch_bytes(), teams.concurrency());
    capacity.has_quads = Known::has_runs;
    capacity.team_size = teams.largest_team();
    if constexpr (streams) {
      const auto fixed = with_fixed_types(work);
      if (fixed && (stream<Form::dense>(capacity, tiler, *fixed, function) ||
                    stream<Form::separable>(capacity, tiler, *fixed, function) ||
                    stream<Form::star>(capacity, tiler, *fixed, function))) {
        return true;
      }
    }

    capacity.team_size = lesser(tile_team_size, capacity.team_size);
    const TileMap tiling = tiler({Kernel::team_tiles, capacity});
    if (tiling.kernel == Kernel::general) return false;
    if constexpr (Known::x + Known::y > 0 && Known::has_runs && !streams && !Work::Arithmetic::renormalizes) {
      if (Known::matches(tiling)) return function(TeamTiles<Work, Known>{tiling, work}, true);
    }
    return function(TeamTiles<Work, typename Known::WithoutTaps>{tiling, work}, false);
  }

 private:
  static constexpr int widest_static = 17;
  static constexpr bool streams = effort == Effort::streams && (Known::rank == 0 || Known::rank == 3) &&
                                  greater(Known::z, greater(Known::y, Known::x)) <= widest_static;

  template <Form form, int most = shallow_stream, class Fixed, class Function>
  static bool stream([[maybe_unused]] const Capacity& capacity, [[maybe_unused]] const Tiler& tiler,
                     [[maybe_unused]] const Fixed& work, [[maybe_unused]] const Function& function) {
    if constexpr (Known::template may_stream<form>) {
      using Stream = TeamStream<Fixed, Known, form, Known::has_taps ? deep_stream : most>;
      TileMap tiling = tiler({Kernel::team_stream, capacity, Stream::shape()});
      tiling.scratch.bytes += Stream::exchange_bytes;
      if (tiling.kernel != Kernel::general && tiling.scratch.bytes <= capacity.scratch_bytes && Known::matches(tiling))
        return function(Stream{tiling, work}, Known::has_taps);
      if constexpr (most < deep_stream && !Known::has_taps)
        return stream<form, deep_stream>(capacity, tiler, work, function);
    }
    return false;
  }
};

/// Every functor for one kind of Work on one execution space.
template <class Exec, class Work, class Known, Effort effort>
class Kernels {
 public:
  static void run(const Exec& exec, const Tiler& tiler, const Work& work) {
    const bool tiled = with_tiles(exec, tiler, work, [&](const auto& kernel, bool /*has_static_taps*/) {
      if constexpr (is_host<Exec>) {
        launch_on_host(exec, kernel);
      } else {
        KokkosTeams<Exec>{exec}.launch(kernel);
      }
      return true;
    });
    if (!tiled) for_each_index(exec, tiler.problem.output_count(), GeneralKernel<Work>{tiler.problem, work});
  }

  static std::string describe(const Exec& exec, const Tiler& tiler, const Work& work) {
    std::string text = portable::describe(TileMap{}, false);
    with_tiles(exec, tiler, work, [&](const auto& kernel, bool has_static_taps) {
      text = portable::describe(kernel.tiling, has_static_taps);
      return true;
    });
    return text;
  }

 private:
  template <class Function>
  static bool with_tiles([[maybe_unused]] const Exec& exec, [[maybe_unused]] const Tiler& tiler,
                         [[maybe_unused]] const Work& work, [[maybe_unused]] const Function& function) {
    if constexpr (effort == Effort::general || Known::rank > 3) {
      return false;
    } else if constexpr (is_host<Exec>) {
      const TileMap tiling =
          tiler({Kernel::host_tiles, capacity_for<Work>(host_scratch_bytes, static_cast<int>(exec.concurrency()))});
      return tiling.kernel != Kernel::general &&
             function(HostTiles<Work, Known>{tiling, work}, unrolls<Known::final_taps()> && Known::matches(tiling));
    } else {
      return TeamKernels<Work, Known, effort>::with_kernel(KokkosTeams<Exec>{exec}, tiler, work, function);
    }
  }
};

}  // namespace faltung::detail::portable
