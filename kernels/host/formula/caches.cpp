// Which rows the host keeps for a Formula's filters, and the order that it takes the rows in.
#include <algorithm>
#include <bit>

#include "kernels/host/formula/routines.hpp"

namespace faltung::detail::host {
namespace {

using formula::Pass;
using formula::Tap;
using formula::Term;

/// The few rows that are live at once then fit in the first cache, and a tile's planes in the second.
constexpr Index segment_bytes = 4096;
constexpr Index plane_bytes = 512 << 10;
constexpr Index most_bytes = 8 << 20;
constexpr std::size_t most_caches = 32;
/// With less, the time between the loops is more than that in them.
constexpr Index shortest_filtered_row = 12;
constexpr int longest_reach = 256;

/// The indices, relative to those of the outputs, at which a Term is needed.
struct Demand {
  Coordinates low{};
  Coordinates high{};
  Index halo = 0;

  Index span(int a) const { return high.at(a) - low.at(a) + 1; }

  void join(const Demand& other) {
    for (int a = 0; a < max_rank; ++a)
      low.at(a) = lesser(low.at(a), other.low.at(a)), high.at(a) = greater(high.at(a), other.high.at(a));
    halo = greater(halo, other.halo);
  }
};

class CacheChooser {
 public:
  explicit CacheChooser(Routines& routines)
      : r_(routines), f_(routines.formula), x_(f_.rank - 1), demands_(f_.terms.size()), cache_of_(f_.taps.size(), -1) {}

  std::vector<int> operator()() && {
    for (auto n = static_cast<int>(f_.terms.size()); n-- > 0;) pass_demand_on(n);
    if (r_.caches.size() > most_caches) r_.obstacle = "the filters read too many different values";
    if (r_.obstacle.empty()) choose_order();
    for (Cache& cache : r_.caches) {
      if (r_.obstacle.empty()) size(cache);
    }
    return std::move(cache_of_);
  }

 private:
  /// A row is read where it lies unless some tap of it goes beyond an end.
  bool is_direct(const Term& filter, const Tap& tap) const {
    const Pass& pass = f_.passes[filter.index];
    const auto taps = f_.taps_of(pass);
    return r_.lies_in_rows(filter.operands[0]) && std::none_of(taps.begin(), taps.end(), [&](const Tap& other) {
             const bool leaves =
                 other.offsets[x_] < 0 || pass.output_extents[x_] + other.offsets[x_] > pass.input_extents[x_];
             return leaves && std::equal(tap.offsets, tap.offsets + x_, other.offsets);
           });
  }

  bool agree(const Pass& one, const Pass& other) const {
    for (int a = 0; a <= x_; ++a) {
      if (one.reach[a] == 0 || other.reach[a] == 0) continue;
      const bool fills = a == x_ && (one.low[a] == Boundary::constant || one.high[a] == Boundary::constant);
      if (one.low[a] != other.low[a] || one.high[a] != other.high[a] || (fills && one.fill != other.fill)) return false;
      if (a == x_ && one.extensions[a] != other.extensions[a]) return false;
    }
    return true;
  }

  /// Filters share a cache unless they differ in the sides of an axis that both run along.
  int cache_for(const Term& filter) {
    const Pass& pass = f_.passes[filter.index];
    const auto found = std::find_if(r_.caches.begin(), r_.caches.end(), [&](const Cache& cache) {
      return cache.term == filter.operands[0] && agree(cache.sides, pass);
    });
    Cache& cache = found != r_.caches.end() ? *found : r_.caches.emplace_back(Cache{filter.operands[0], pass});
    if (cache.sides.reach[x_] == 0) cache.sides.fill = pass.fill, cache.sides.extensions[x_] = pass.extensions[x_];
    for (int a = 0; a <= x_; ++a) {
      if (cache.sides.reach[a] == 0) cache.sides.low[a] = pass.low[a], cache.sides.high[a] = pass.high[a];
      cache.sides.reach[a] = greater(cache.sides.reach[a], pass.reach[a]);
    }
    return static_cast<int>(&cache - r_.caches.data());
  }

  void pass_demand_on(int n) {
    const Term& term = f_.terms[n];
    if (term.op != Op::filter) {
      for (const int operand : term.operands) {
        if (operand >= 0) demands_[operand].join(demands_[n]);
      }
      return;
    }
    const Pass& pass = f_.passes[term.index];
    if (holds_complex(pass.weight_type)) r_.obstacle = "the weights are complex";
    if (pass.extrapolates()) r_.obstacle = "a filter extrapolates";
    if (f_.extents[x_] < shortest_filtered_row && f_.size() > 4096) r_.obstacle = "the rows are short";
    if (pass.reach[x_] > longest_reach) r_.obstacle = "a filter reaches far along the rows";
    for (int k = pass.first_tap; k < pass.first_tap + pass.taps; ++k) {
      const Tap& tap = f_.taps[k];
      if (is_direct(term, tap)) continue;
      cache_of_[k] = cache_for(term);
      wraps_ |= pass.low[x_] == Boundary::wrap && pass.reach[x_] > 0;
      Demand demand = demands_[n];
      for (int a = 0; a < x_; ++a) demand.low.at(a) += tap.offsets[a], demand.high.at(a) += tap.offsets[a];
      demand.halo += 2 * pass.reach[x_];  // which also holds the samples that a side turns back to
      demands_[term.operands[0]].join(demand);
    }
  }

  /// Batches are outermost, so that the planes of a filter follow each other.
  void choose_order() {
    Index widest = f_.extents[x_];
    Index planes = 0;  // that are read for one plane of outputs
    for (const Pass& pass : f_.passes) widest = greater(widest, pass.input_extents[x_]);
    int element_bytes = 4;
    for (const Term& term : f_.terms)
      element_bytes = greater(element_bytes, term.op == Op::number ? 0 : size_of(term.type));
    r_.segments = wraps_ ? 1 : ceil_div(f_.extents[x_], segment_bytes / element_bytes);
    r_.segment = r_.segments == 1 ? widest : round_up<Index>(ceil_div(f_.extents[x_], r_.segments), 16);
    r_.segments = ceil_div(f_.extents[x_], r_.segment);
    Index halo = 0;
    for (const Demand& demand : demands_) halo = greater(halo, demand.halo);
    r_.longest_row = lesser(r_.segment + 2 * halo, widest);
    if (r_.longest_row > most_bytes) r_.obstacle = "a filter wraps round long rows";

    const auto reach = [&](int a) {
      Index sum = 0;
      for (const Pass& pass : f_.passes) sum += pass.reach[a];
      return sum;
    };
    for (int a = 0; a < x_; ++a) r_.outer.push_back(a);
    std::stable_partition(r_.outer.begin(), r_.outer.end(), [&](int a) { return reach(a) == 0; });
    r_.units = r_.segments;
    if (r_.outer.empty()) return;
    r_.y = r_.outer.back();
    r_.outer.pop_back();
    for (const int a : r_.outer) r_.units *= f_.extents[a], planes += reach(a);
    const Index most =
        planes == 0 ? 16 : std::clamp<Index>(plane_bytes / ((planes + 2) * r_.segment * element_bytes), 16, 64);
    r_.tile = ceil_div(f_.extents[r_.y], ceil_div(f_.extents[r_.y], most));
    r_.units *= ceil_div(f_.extents[r_.y], r_.tile);
  }

  void size(Cache& cache) {
    const Demand& demand = demands_[cache.term];
    const Pass& sides = cache.sides;
    const Index bytes = cache.bytes = size_of(f_.terms[cache.term].type);
    const bool keeps_planes = std::any_of(r_.outer.begin(), r_.outer.end(), [&](int a) { return demand.span(a) > 1; });
    cache.halo = demand.halo;
    cache.lead = demand.high;
    if (keeps_planes) cache.repeats += static_cast<double>(demand.span(r_.y) - 1) / static_cast<double>(r_.tile);
    const Index extent = sides.input_extents[x_];
    for (Index n = 0; n < sides.reach[x_]; ++n) {
      for (const Index i : {-1 - n, extent + n}) {
        cache.pads[i < 0 ? 0 : 1].emplace_back(Pad{i * bytes, Reflection::of(sides, x_, i)}).from.index *= bytes;
      }
    }
    // A row's first sample starts a line, and rows take an odd number of those, so that they meet in no set of a cache.
    const Index pad_bytes = round_up<Index>(sides.reach[x_] * bytes, cache_line);
    cache.row_bytes = (ceil_div<Index>(r_.longest_row * bytes + 2 * pad_bytes, cache_line) | 1) * cache_line;
    Index rows = 1;
    for (int a = x_ - 1; a >= 0; --a) {
      const Index span = demand.span(a) + (a == r_.y && keeps_planes ? r_.tile - 1 : 0);
      cache.slot_pitches.at(a) = span > 1 ? std::exchange(cache.slots, cache.slots * span) : 0;
      cache.pitches.at(a) = std::exchange(rows, rows * sides.input_extents[a]);
      if (cache.slots <= most_bytes / 2 / cache.row_bytes) continue;
      r_.obstacle = "the rows that a filter reads do not fit in the cache";
      return;
    }
    cache.slots = static_cast<Index>(std::bit_ceil<UInt64>(cache.slots));
    cache.rows = r_.reserve(cache.slots * cache.row_bytes) + pad_bytes;
    cache.held = r_.reserve(cache.slots * Index{sizeof(Index)});
  }

  Routines& r_;
  const formula::Formula& f_;
  int x_;
  std::vector<Demand> demands_;
  std::vector<int> cache_of_;
  bool wraps_ = false;
};

}  // namespace

Index Routines::reserve(Index more) {
  const Index offset = std::exchange(bytes, bytes + round_up(more, Index{cache_line}));
  if (bytes > most_bytes) obstacle = "the rows that the filters read do not fit in the cache";
  return offset;
}

bool Routines::lies_in_rows(int term) const {
  return formula.terms[term].op == Op::load &&
         formula.layouts[formula.terms[term].index].strides[formula.rank - 1] == 1;
}

std::vector<int> lay_out_caches(Routines& routines) { return CacheChooser(routines)(); }

}  // namespace faltung::detail::host
