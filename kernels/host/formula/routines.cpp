#include "kernels/host/formula/routines.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "kernels/host/simd/rows.hpp"

namespace faltung::detail::host {
namespace {

using formula::Pass;
using formula::Term;

/// The few rows that are live at once then fit in the first cache, and a tile's planes in the second.
constexpr Index segment_bytes = 4096;
constexpr Index plane_bytes = 256 << 10;
constexpr Index most_bytes = 8 << 20;
constexpr std::size_t most_terms = 512;
constexpr std::size_t most_caches = 32;
/// With less, the time between the loops is more than that in them.
constexpr Index shortest_filtered_row = 12;
constexpr int longest_reach = 256;

/// The indices, relative to those of the outputs, at which a Term is needed.
struct Demand {
  Coordinates low{};
  Coordinates high{};
  Index halo = 0;

  void join(const Demand& other) {
    for (int a = 0; a < max_rank; ++a)
      low.at(a) = lesser(low.at(a), other.low.at(a)), high.at(a) = greater(high.at(a), other.high.at(a));
    halo = greater(halo, other.halo);
  }
};

class Builder {
 public:
  explicit Builder(Routines& routines)
      : r_(routines), f_(routines.formula), x_(f_.rank - 1), demands_(f_.terms.size()) {}

  void operator()() {
    for (auto n = static_cast<int>(f_.terms.size()); n-- > 0;) pass_demand_on(n);
    if (r_.caches.size() > most_caches) r_.obstacle = "the filters read too many different values";
    if (!r_.obstacle.empty()) return;
    choose_order();
    for (Cache& cache : r_.caches) size(cache);
    if (!r_.obstacle.empty()) return;
    for (Cache& cache : r_.caches) cache.routine = add_routine({cache.term}, cache.term);
    std::vector<int> tops;
    for (const formula::Result& result : f_.results) tops.push_back(result.term);
    r_.main = add_routine(tops, -1);
    for (const formula::Result& result : f_.results) {
      if (result.reduces == 0 && f_.layouts[result.layout].strides[x_] == 1)
        r_.lines[line_of_[result.term]].result = static_cast<int>(r_.results.size());
      r_.lines[line_of_[result.term]].is_result = true;
      r_.results.push_back(line_of_[result.term]);
    }
    r_.places = reserve(
        static_cast<Index>((r_.lines.size() + 2 * (f_.taps.size() + 1) * (r_.caches.size() + 1)) * sizeof(void*)));
    if (r_.bytes > most_bytes) r_.obstacle = "the rows that the filters read do not fit in the cache";
  }

 private:
  Index reserve(Index bytes) { return std::exchange(r_.bytes, r_.bytes + round_up(bytes, Index{cache_line})); }
  Index row_bytes(ElementType type) const { return r_.longest_row * size_of(type); }

  bool needs_pad(const Pass& pass, const formula::Tap& tap) const {
    return tap.offsets[x_] != 0 || pass.output_extents[x_] > pass.input_extents[x_];
  }

  bool lies_in_rows(int term) const {
    return f_.terms[term].op == Op::load && f_.layouts[f_.terms[term].index].strides[x_] == 1;
  }

  /// A row is read where it lies unless some tap of it needs the pad.
  bool is_direct(const Term& filter, const formula::Tap& tap) const {
    const Pass& pass = f_.passes[filter.index];
    const auto taps = f_.taps_of(pass);
    return lies_in_rows(filter.operands[0]) && std::none_of(taps.begin(), taps.end(), [&](const formula::Tap& other) {
             return needs_pad(pass, other) && std::equal(tap.offsets, tap.offsets + x_, other.offsets);
           });
  }

  /// Filters with the same sides share a cache, and one that does not run along x takes any.
  int cache_for(const Term& filter) {
    const Pass& pass = f_.passes[filter.index];
    const auto found = std::find_if(r_.caches.begin(), r_.caches.end(), [&](const Cache& cache) {
      const Pass& other = f_.passes[cache.pass];
      const bool fills = pass.low[x_] == Boundary::constant || pass.high[x_] == Boundary::constant;
      return cache.term == filter.operands[0] && (pass.reach[x_] == 0 || cache.pad == 0 ||
                                                  (other.low[x_] == pass.low[x_] && other.high[x_] == pass.high[x_] &&
                                                   (!fills || other.fill == pass.fill)));
    });
    Cache& cache = found != r_.caches.end() ? *found : r_.caches.emplace_back(Cache{filter.operands[0], filter.index});
    if (cache.pad == 0) cache.pass = filter.index;
    cache.pad = greater<Index>(cache.pad, pass.reach[x_]);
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
    if (f_.extents[x_] < shortest_filtered_row && f_.size() > 4096) r_.obstacle = "the rows are short";
    if (pass.reach[x_] > longest_reach) r_.obstacle = "a filter reaches far along the rows";
    for (const formula::Tap& tap : f_.taps_of(pass)) {
      if (is_direct(term, tap)) continue;
      cache_of_[n] = cache_for(term);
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
    const Pass& pass = f_.passes[cache.pass];
    const auto span = [&](int a) { return demand.high.at(a) - demand.low.at(a) + 1; };
    const bool keeps_planes = std::any_of(r_.outer.begin(), r_.outer.end(), [&](int a) { return span(a) > 1; });
    cache.halo = demand.halo;
    // An odd number of lines, so that neighbouring rows meet in no set of the cache.
    cache.row_bytes =
        (ceil_div<Index>(row_bytes(f_.terms[cache.term].type) + 2 * pad_bytes(cache, f_), cache_line) | 1) * cache_line;
    Index rows = 1;
    for (int a = x_ - 1; a >= 0 && r_.obstacle.empty(); --a) {
      const auto slots =
          static_cast<Index>(std::bit_ceil<UInt64>(span(a) + (a == r_.y && keeps_planes ? r_.tile - 1 : 0)));
      cache.masks.at(a) = slots - 1;
      cache.slot_pitches.at(a) = std::exchange(cache.slots, cache.slots * slots);
      cache.pitches.at(a) = std::exchange(rows, rows * pass.input_extents[a]);
      if (cache.slots > most_bytes / cache.row_bytes)
        r_.obstacle = "the rows that a filter reads do not fit in the cache";
    }
    if (!r_.obstacle.empty()) return;
    cache.rows = reserve(cache.slots * cache.row_bytes);
    cache.held = reserve(cache.slots * Index{sizeof(Index)});
  }

  /// Another routine's Term is copied from its cache, unless it is as quick to have again.
  int cache_to_copy(int term, int own) const {
    const auto found =
        std::find_if(r_.caches.begin(), r_.caches.end(), [&](const Cache& cache) { return cache.term == term; });
    return term == own || found == r_.caches.end() || f_.terms[term].operands[0] < 0
               ? -1
               : static_cast<int>(found - r_.caches.begin());
  }

  Routine add_routine(const std::vector<int>& tops, int own) {
    const auto count = static_cast<int>(f_.terms.size());
    std::vector<int> last_use(count, -1);
    for (const int top : tops) last_use[top] = count;
    const auto operands_of = [&](int n) {
      const bool reads_rows = f_.terms[n].op != Op::filter && cache_to_copy(n, own) < 0;
      return std::span(f_.terms[n].operands)
          .first(reads_rows ? 3 - std::count(f_.terms[n].operands, f_.terms[n].operands + 3, -1) : 0);
    };
    for (int n = count; n-- > 0;) {
      for (const int operand : last_use[n] < 0 ? std::span<const int>() : operands_of(n))
        last_use[operand] = greater(last_use[operand], n);
    }

    const auto first = static_cast<int>(r_.lines.size());
    std::multimap<Index, Index> free;  // buffers by their bytes
    for (int n = 0; n < count; ++n) {
      if (last_use[n] < 0) continue;
      const Term& term = f_.terms[n];
      Line line{.term = n, .cache = cache_to_copy(n, own)};
      const auto reusable = term.op == Op::number ? free.end() : free.find(row_bytes(term.type));
      if (!lies_in_rows(n) || last_use[n] == count) {
        line.buffer = reusable != free.end() ? free.extract(reusable).mapped() : reserve(row_bytes(term.type));
      }
      for (std::size_t k = 0; k < operands_of(n).size(); ++k) {
        const int operand = term.operands[k];
        line.operands.at(k) = line_of_[operand];
        if (last_use[operand] != n || f_.terms[operand].op == Op::number || lies_in_rows(operand)) continue;
        free.emplace(row_bytes(f_.terms[operand].type), r_.lines[line_of_[operand]].buffer);
        last_use[operand] = 0;
      }
      if (line.cache < 0) choose_loop(line, term);
      line_of_[n] = static_cast<int>(r_.lines.size());
      r_.lines.push_back(std::move(line));
    }
    return {first, static_cast<int>(r_.lines.size())};
  }

  void choose_loop(Line& line, const Term& term) {
    if (term.op == Op::filter) return list_rows(line, term);
    if (term.operands[0] < 0) return;
    const InstructionSet& set = instruction_set();
    const ElementType from = f_.operand_type(term);
    if (term.op == Op::convert) {
      const auto has_kernels = [](ElementType type) {
        return type == ElementType::int64 || type >= ElementType::float32;
      };
      if (has_kernels(term.type)) line.converter = set.kernels(term.type).to_sum(from);
      if (line.converter == nullptr && has_kernels(from)) line.converter = set.kernels(from).from_sum(term.type);
      return;
    }
    line.operation = set.operation(term.op, from);
    if (line.operation == nullptr)
      with_pointwise(term.op, from, [&]<class P>(P) { line.operation = operate_on_rows<P>; });
  }

  void list_rows(Line& line, const Term& term) {
    const Pass& pass = f_.passes[term.index];
    bool negates = false;
    for (const formula::Tap& tap : f_.taps_of(pass)) {
      SourceRow row{{}, is_direct(term, tap) ? -1 : cache_of_.at(line.term), 0};
      for (int a = 0; a < x_; ++a) {
        row.offsets.at(a) = tap.offsets[a];
        if (row.cache < 0)
          row.delta += tap.offsets[a] * f_.layouts[f_.terms[term.operands[0]].index].strides[a] * size_of(term.type);
        negates |= is_odd(pass.low[a]) || is_odd(pass.high[a]);
      }
      const auto known = std::find_if(line.rows.begin(), line.rows.end(),
                                      [&](const SourceRow& each) { return each.offsets == row.offsets; });
      line.taps.emplace_back(known - line.rows.begin(), Index{tap.offsets[x_]} * size_of(term.type));
      if (known == line.rows.end()) line.rows.push_back(row);
    }
    line.weights = reserve(Index{pass.taps} * size_of(pass.weight_type));
    line.filled = reserve((1 + (negates ? std::ssize(line.rows) : 0)) * (r_.longest_row + 2 * pass.reach[x_]) *
                          size_of(term.type));
  }

  Routines& r_;
  const formula::Formula& f_;
  int x_;
  std::vector<Demand> demands_;
  std::map<int, int> cache_of_;  ///< of the Terms that are filters
  std::map<int, int> line_of_;   ///< of each Term in the latest routine
  bool wraps_ = false;
};

}  // namespace

Routines::Routines(const formula::Formula& given) : formula(given) {
  if (formula.terms.size() > most_terms) {
    obstacle = "the arithmetic is long";
  } else {
    Builder{*this}();
  }
}

}  // namespace faltung::detail::host
