#include "kernels/host/formula/worker.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/host/formula/sides.hpp"
#include "kernels/host/vectorized.hpp"
#include "kernels/reduce/runs.hpp"

namespace faltung::detail::host {
namespace {

using formula::Layout;
using formula::Pass;
using formula::Term;

/// Calls `function(bytes)`, with a constant for the usual sizes.
template <class Function>
FALTUNG_INLINE void with_bytes(Index bytes, const Function& function) {
  if (bytes == 4) return function(std::integral_constant<Index, 4>{});
  bytes == 8 ? function(std::integral_constant<Index, 8>{}) : function(bytes);
}

/// Strides are in elements, and one of 0 repeats an element.
void copy_row(Byte* to, Index to_stride, const void* from, Index from_stride, Index count, int bytes) {
  if (to_stride == 1 && from_stride == 1) return static_cast<void>(std::memmove(to, from, count * bytes));
  with_bytes(bytes, [&](auto size) {
    for (Index n = 0; n < count; ++n)
      std::memcpy(to + n * to_stride * size, static_cast<const Byte*>(from) + n * from_stride * size, size);
  });
}

/// A Formula has at most so many `axes` besides x. Its rows are short, so what is done between them counts.
template <int axes>
class Worker {
 public:
  Worker(const Routines& routines, const formula::Values& values, Byte* scratch)
      : r_(routines),
        f_(routines.formula),
        values_(values),
        scratch_(scratch),
        x_(f_.rank - 1),
        places_(reinterpret_cast<Byte**>(scratch + r_.places)) {
    places_[0] = scratch;
    for (const auto& [buffer, number, bytes, count] : r_.constants)
      copy_row(scratch_ + buffer, 1, &values_.numbers[number], 0, count, bytes);
    for (const formula::Result& result : f_.results) {
      const void* const output = values.addresses[f_.layouts[result.layout].array];
      for (const Term& term : f_.terms)
        is_in_place_ |= term.op == Op::load && values.addresses[f_.layouts[term.index].array] == output;
    }
  }

  void do_parts(Index first, Index end) {
    const auto first_unit = [&](Index n) {
      return static_cast<Index>(static_cast<__int128_t>(r_.units) * n / parts_of(r_));
    };
    for (Index part = first; part < end; ++part) {
      starts_part_ = true;
      for (Index unit = first_unit(part), last = first_unit(part + 1); unit < last; ++unit) do_unit(unit, part);
    }
  }

 private:
  /// Some samples that follow each other along x.
  struct Row {
    std::array<Index, axes> at;
    Index start;
    Index count;

    Index weighted(const Coordinates& pitches) const {
      Index sum = 0;
      for (int a = 0; a < axes; ++a) sum += at[a] * pitches[a];
      return sum;
    }
  };

  Byte* address_of(const Access& access, const Row& row) const {
    return static_cast<Byte*>(values_.addresses[access.array]) + row.weighted(access.pitches) + row.start * access.step;
  }

  void do_unit(Index unit, Index part) {
    Row row{};
    for (auto a = r_.outer.rbegin(); a != r_.outer.rend(); unit /= f_.extents[*a++]) row.at[*a] = unit % f_.extents[*a];
    const Index height = r_.y < 0 ? 1 : f_.extents[r_.y];
    const Index tiles = ceil_div(height, r_.tile);
    row.start = unit / tiles * r_.segment;
    row.count = lesser(r_.segment, f_.extents[x_] - row.start);
    if (std::exchange(segment_, row.start) != row.start) {
      for (const Cache& cache : r_.caches) std::fill_n(held_in(cache), cache.slots, -1);
    }
    for (Index y = unit % tiles * r_.tile, end = lesser(y + r_.tile, height); y < end; ++y) {
      if (r_.y >= 0) row.at[r_.y] = y;
      std::size_t stored = 0;
      for (const Target& target : r_.main.targets) {
        const bool is_direct = target.access.array >= 0 && (target.is_last || !is_in_place_);
        places_[target.place] = is_direct ? address_of(target.access, row) : scratch_ + target.buffer;
        stored += is_direct ? 1 : 0;
      }
      run(r_.main, row);
      if (stored < f_.results.size()) store_results(row, part);
      starts_part_ = false;
    }
  }

  void store_results(const Row& row, Index part) {
    for (std::size_t n = 0; n < f_.results.size(); ++n) {
      const formula::Result& result = f_.results[n];
      const Layout& layout = f_.layouts[result.layout];
      const Byte* const values = places_[r_.results[n]];
      Byte* const output = address_of(r_.accesses[result.layout], row);
      if (result.reduces != 0) {
        reduce(result, values, row.count, output + part * size_of(layout.type));
      } else if (output != values) {
        copy_row(output, layout.strides[x_], values, 1, row.count, size_of(layout.type));
      }
    }
  }

  void reduce(const formula::Result& result, const Byte* row, Index count, Byte* partial) const {
    with_type(f_.terms[result.term].type, [&]<class T>(Tag<T>) {
      if constexpr (!is_integer<T>) {
        reduction::with_fold<reduction::Wide<T>>(result.reduction, [&]<class F>(F) {
          auto& value = *reinterpret_cast<typename F::Value*>(partial);
          value = vectorized([&] {
            return reduction::fold_run<F>(reinterpret_cast<const T*>(row), count, std::integral_constant<Index, 1>{},
                                          starts_part_ ? F::identity() : value);
          });
        });
      }
    });
  }

  Byte* row_at(const Operand& operand) const { return places_[operand.place] + operand.offset; }

  /// The places of its Targets are set.
  void run(const Routine& routine, const Row& row) {
    bool is_inside = true;
    for (int a = 0; a < axes; ++a) is_inside &= row.at[a] >= routine.first[a] && row.at[a] <= routine.last[a];
    for (const Supply& supply : routine.supplies) is_inside ? find_rows(supply, row) : find_folded_rows(supply, row);
    for (const Line& line : routine.lines) {
      if (line.machine != nullptr) {
        line.machine(line.instructions.data(), places_, scratch_ + line.weights, row.count * line.bytes);
      } else if (line.operation != nullptr) {
        line.operation(row_at(line.output), row_at(line.operands[0]), row_at(line.operands[1]),
                       row_at(line.operands[2]), row.count);
      } else {
        run_rare(line, row);
      }
    }
  }

  [[gnu::noinline]] void run_rare(const Line& line, const Row& row) const {
    const Term& term = f_.terms[line.term];
    Byte* const output = row_at(line.output);
    const Byte* const input = row_at(line.operands[0]);
    if (line.copies) return copy_row(output, 1, input, 1, row.count, line.bytes);
    if (line.converter != nullptr) return line.converter(output, input, row.count);
    if (term.op == Op::load) {
      return copy_row(output, 1, address_of(r_.accesses[term.index], row), f_.layouts[term.index].strides[x_],
                      row.count, line.bytes);
    }
    if (term.op == Op::position) {
      for (Index n = 0; n < row.count; ++n) {
        const Index index = term.index == x_ ? row.start + n : row.at[term.index];
        std::memcpy(output + n * sizeof(index), &index, sizeof(index));
      }
      return;
    }
    const ElementType from = f_.operand_type(term);
    for (Index n = 0; n < row.count; ++n) {
      Word word;
      std::memcpy(word.bits, input + n * size_of(from), size_of(from));
      std::memcpy(output + n * line.bytes, converted(word, from, term.type).bits, line.bytes);
    }
  }

  Index* held_in(const Cache& cache) const { return reinterpret_cast<Index*>(scratch_ + cache.held); }
  Index first_in(const Cache& cache) const { return greater<Index>(segment_ - cache.halo, 0); }

  /// Where the sample `start` of the first slot lies.
  Byte* sample_in(const Cache& cache, Index start) const {
    return scratch_ + cache.rows + (start - first_in(cache)) * cache.bytes;
  }

  /// Sets the places of Sources that are all inside their arrays.
  void find_rows(const Supply& supply, const Row& row) {
    if (supply.cache < 0) {
      Byte* const own = address_of(supply.access, row);
      for (const Source& source : supply.sources) places_[source.place] = own + source.delta;
      return;
    }
    const Cache& cache = r_.caches[supply.cache];
    const Index number = row.weighted(cache.pitches);
    const Index own_slot = row.weighted(cache.slot_pitches);
    Byte* const first = sample_in(cache, row.start);
    for (const Source& source : supply.sources) {
      const Index slot = (own_slot + source.slot_delta) & (cache.slots - 1);
      places_[source.place] = first + slot * cache.row_bytes;
      if (std::exchange(held_in(cache)[slot], number + source.delta) == number + source.delta) continue;
      Row other = row;
      for (int a = 0; a < axes; ++a) other.at[a] += source.offsets[a];
      compute(cache, slot, other);
    }
  }

  /// A row's slot goes by its indices before they are folded, so that the Sources never take each other's.
  [[gnu::noinline]] void find_folded_rows(const Supply& supply, const Row& row) {
    for (const Source& source : supply.sources) {
      Row other = row;
      int sign = 1;
      bool meets_wall = false;
      for (int a = 0; a < lesser(x_, axes) && source.pass >= 0; ++a) {
        const Pass& pass = f_.passes[source.pass];
        const auto along = fold(row.at[a] + source.offsets[a], pass.input_extents[a], pass.low[a], pass.high[a]);
        other.at[a] = along.index;
        sign *= along.sign;
        meets_wall |= pass.extensions[a].turn > 0 && along.index != row.at[a] + source.offsets[a];
      }
      Byte*& place = places_[source.place];
      if (sign == 0 && !meets_wall) {
        place = scratch_ + source.filled;
      } else if (supply.cache < 0) {
        place = address_of(supply.access, other);
      } else {
        const Cache& cache = r_.caches[supply.cache];
        const Index number = other.weighted(cache.pitches);
        const Index slot = (row.weighted(cache.slot_pitches) + source.slot_delta) & (cache.slots - 1);
        place = sample_in(cache, row.start) + slot * cache.row_bytes;
        if (std::exchange(held_in(cache)[slot], number) != number) compute(cache, slot, other);
      }
      if (sign < 0 || meets_wall) place = extended(supply, source, row);
    }
  }

  /// A copy of the row that a Source has found, as it is beyond the sides.
  Byte* extended(const Supply& supply, const Source& source, const Row& row) const {
    const Pass& pass = f_.passes[source.pass];
    const ElementType type = f_.terms[supply.term].type;
    const Index bytes = size_of(type);
    const Index reach = pass.reach[x_];
    const Index pad = supply.cache < 0 ? 0 : reach;
    const Index first = greater(-reach, -pad - row.start);
    const Index end = lesser(row.count + reach, pass.input_extents[x_] - row.start + pad);
    Byte* const copy = scratch_ + source.negated;
    std::copy(places_[source.place] + first * bytes, places_[source.place] + end * bytes, copy + first * bytes);
    Coordinates at = source.offsets;
    for (int a = 0; a < axes; ++a) at[a] += row.at[a];
    extend_row(pass, x_, at, {copy - row.start * bytes, row.start + first, row.start + end}, type, values_.numbers);
    return copy;
  }

  void compute(const Cache& cache, Index slot, Row& row) {
    const Index extent = cache.sides.input_extents[x_];
    row.start = first_in(cache);
    row.count = lesser(segment_ + r_.segment + cache.halo, extent) - row.start;
    Byte* const first = places_[cache.routine.targets[0].place] = scratch_ + cache.rows + slot * cache.row_bytes;
    run(cache.routine, row);
    if (cache.pads[0].empty()) return;
    Byte* const origin = first - row.start * cache.bytes;
    with_bytes(cache.bytes, [&](auto bytes) {
      const auto pad = [&](const std::vector<Pad>& pads) {
        for (const auto& [to, from] : pads) {
          std::memcpy(origin + to,
                      from.sign == 0 ? static_cast<const void*>(values_.numbers + from.number) : origin + from.index,
                      bytes);
          if (from.sign < 0 || (from.sign > 0 && from.number >= 0))
            reflect(from, origin + to, 1, f_.terms[cache.term].type, values_.numbers);
        }
      };
      if (row.start == 0) pad(cache.pads[0]);
      if (row.start + row.count == extent) pad(cache.pads[1]);
    });
  }

  const Routines& r_;
  const formula::Formula& f_;
  const formula::Values& values_;
  Byte* scratch_;
  int x_;
  Byte** places_;
  Index segment_ = -1;  ///< where the caches' segment begins
  bool is_in_place_ = false;
  bool starts_part_ = false;
};

}  // namespace

void do_parts(const Routines& routines, const formula::Values& values, Byte* scratch, Index first, Index end) {
  routines.formula.rank <= 3 ? Worker<2>(routines, values, scratch).do_parts(first, end)
                             : Worker<max_rank - 1>(routines, values, scratch).do_parts(first, end);
  for (const formula::Result& result : routines.formula.results) {
    if (result.reduces == 0 || result.reduction != Reduction::norm2) continue;
    auto* const norms = static_cast<double*>(values.addresses[routines.formula.layouts[result.layout].array]);
    std::for_each(norms + first, norms + end, [](double& squares) { squares = FALTUNG_SQRT(squares); });
  }
}

}  // namespace faltung::detail::host
