#include "kernels/host/formula/worker.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/host/vectorized.hpp"
#include "kernels/reduce/runs.hpp"

namespace faltung::detail::host {
namespace {

using formula::Layout;
using formula::Pass;
using formula::Term;

/// Strides are in elements, and one of 0 repeats an element.
void copy_row(Byte* to, Index to_stride, const void* from, Index from_stride, Index count, int bytes) {
  if (to_stride == 1 && from_stride == 1) return static_cast<void>(std::memmove(to, from, count * bytes));
  const auto copy = [&](auto size) {
    for (Index n = 0; n < count; ++n)
      std::memcpy(to + n * to_stride * size, static_cast<const Byte*>(from) + n * from_stride * size, size);
  };
  if (bytes == 4) return copy(std::integral_constant<Index, 4>{});
  bytes == 8 ? copy(std::integral_constant<Index, 8>{}) : copy(Index{bytes});
}

void negate_row(Byte* row, Index count, ElementType type) {
  const auto flip = [&](auto* parts) {
    std::for_each_n(parts, count * (holds_complex(type) ? 2 : 1), [](auto& x) { x = -x; });
  };
  holds_doubles(type) ? flip(reinterpret_cast<double*>(row)) : flip(reinterpret_cast<float*>(row));
}

class Worker {
 public:
  Worker(const Routines& routines, const formula::Values& values, Byte* scratch)
      : r_(routines),
        f_(routines.formula),
        values_(values),
        scratch_(scratch),
        x_(f_.rank - 1),
        places_(reinterpret_cast<const Byte**>(scratch + r_.places)),
        lists_(places_ + r_.lines.size()) {
    for (const Line& line : r_.lines) set_numbers(line, f_.terms[line.term]);
    for (const formula::Result& result : f_.results) {
      for (const Term& term : f_.terms) {
        is_in_place_ |=
            term.op == Op::load && address_of(f_.layouts[term.index], {}) == address_of(f_.layouts[result.layout], {});
      }
    }
  }

  void do_part(Index part) {
    const auto first_unit = [&](Index n) {
      return static_cast<Index>(static_cast<__int128_t>(r_.units) * n / parts_of(r_));
    };
    starts_part_ = true;
    for (Index unit = first_unit(part); unit < first_unit(part + 1); ++unit) do_unit(unit, part);
  }

 private:
  void set_numbers(const Line& line, const Term& term) const {
    const int bytes = size_of(term.type);
    if (term.op == Op::number)
      copy_row(scratch_ + line.buffer, 1, &values_.numbers[term.index], 0, r_.longest_row, bytes);
    if (term.op != Op::filter || line.cache >= 0) return;
    const Pass& pass = f_.passes[term.index];
    Byte* weight = scratch_ + line.weights;
    for (const formula::Tap& tap : f_.taps_of(pass)) {
      weight =
          std::copy_n(reinterpret_cast<const Byte*>(&values_.numbers[tap.weight]), size_of(pass.weight_type), weight);
    }
    copy_row(scratch_ + line.filled, 1, &values_.numbers[pass.fill], 0, r_.longest_row + 2 * pass.reach[x_], bytes);
  }

  Byte* address_of(const Layout& layout, const Coordinates& at) const {
    Index offset = 0;
    for (int a = 0; a <= x_; ++a) offset += at[a] * layout.strides[a];
    return static_cast<Byte*>(values_.addresses[layout.array]) + offset * size_of(layout.type);
  }

  void do_unit(Index unit, Index part) {
    Coordinates at{};
    for (auto a = r_.outer.rbegin(); a != r_.outer.rend(); unit /= f_.extents[*a++]) at[*a] = unit % f_.extents[*a];
    const Index height = r_.y < 0 ? 1 : f_.extents[r_.y];
    const Index tiles = ceil_div(height, r_.tile);
    at[x_] = unit / tiles * r_.segment;
    if (std::exchange(segment_, at[x_]) != at[x_]) {
      for (const Cache& cache : r_.caches)
        std::fill_n(reinterpret_cast<Index*>(scratch_ + cache.held), cache.slots, -1);
    }
    const Index count = lesser(r_.segment, f_.extents[x_] - at[x_]);
    for (Index y = unit % tiles * r_.tile, end = lesser(y + r_.tile, height); y < end; ++y) {
      if (r_.y >= 0) at[r_.y] = y;
      run(r_.main, at, count, nullptr);
      store_results(at, count, part);
      starts_part_ = false;
    }
  }

  void store_results(const Coordinates& at, Index count, Index part) {
    for (std::size_t n = 0; n < f_.results.size(); ++n) {
      const formula::Result& result = f_.results[n];
      const Layout& layout = f_.layouts[result.layout];
      const Byte* const row = places_[r_.results[n]];
      if (result.reduces != 0) {
        fold(result, row, count, static_cast<Byte*>(values_.addresses[layout.array]) + part * size_of(layout.type));
      } else if (Byte* const output = address_of(layout, at); output != row) {
        copy_row(output, layout.strides[x_], row, 1, count, size_of(layout.type));
      }
    }
  }

  void fold(const formula::Result& result, const Byte* row, Index count, Byte* partial) const {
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

  /// Leaves the place of each Line's row in `places_`. The last Line writes to `into`, if there is one.
  void run(const Routine& routine, const Coordinates& at, Index count, Byte* into) {
    for (int n = routine.first; n < routine.end; ++n) {
      const Line& line = r_.lines[n];
      const Term& term = f_.terms[line.term];
      Byte* output = scratch_ + line.buffer;
      const bool is_final = into != nullptr && n + 1 == routine.end;
      if (term.op == Op::number && !is_final) {
        places_[n] = output;
        continue;
      }
      if (is_final) output = into;
      if (line.result >= 0 && !is_in_place_) output = address_of(f_.layouts[f_.results[line.result].layout], at);
      places_[n] = output;
      if (line.operation != nullptr) {
        line.operation(output, places_[line.operands[0]], places_[line.operands[1]], places_[line.operands[2]], count);
      } else if (line.cache >= 0) {
        const Byte* const row = cached_row(r_.caches[line.cache], at, at, number_of(r_.caches[line.cache], at));
        copy_row(output, 1, row + at[x_] * size_of(term.type), 1, count, size_of(term.type));
      } else if (term.op == Op::filter) {
        filter(line, term, at, count, output);
      } else if (term.op == Op::load) {
        // In place, a result that is an input must be read before any other is stored.
        const Layout& layout = f_.layouts[term.index];
        const bool stays = layout.strides[x_] == 1 && !is_final && !line.is_result;
        if (stays) places_[n] = address_of(layout, at);
        if (!stays) copy_row(output, 1, address_of(layout, at), layout.strides[x_], count, size_of(term.type));
      } else {
        run_rare(line, term, at, count, output);
      }
    }
  }

  void run_rare(const Line& line, const Term& term, const Coordinates& at, Index count, Byte* output) const {
    const int bytes = size_of(term.type);
    if (term.op == Op::number) return copy_row(output, 1, scratch_ + line.buffer, 1, count, bytes);
    if (term.op == Op::position) {
      for (Index n = 0; n < count; ++n) {
        const Index index = at[term.index] + (term.index == x_ ? n : 0);
        std::memcpy(output + n * sizeof(index), &index, sizeof(index));
      }
      return;
    }
    const Byte* const input = places_[line.operands[0]];
    if (line.converter != nullptr) return line.converter(output, input, count);
    const ElementType from = f_.operand_type(term);
    for (Index n = 0; n < count; ++n) {
      Word word;
      std::memcpy(word.bits, input + n * size_of(from), size_of(from));
      std::memcpy(output + n * bytes, converted(word, from, term.type).bits, bytes);
    }
  }

  Index number_of(const Cache& cache, const Coordinates& at) const {
    Index number = 0;
    for (int a = 0; a < x_; ++a) number += at[a] * cache.pitches[a];
    return number;
  }

  /// Where sample 0 of a row would lie. Its slot goes by the indices that it was `asked` for, before they were folded,
  /// so that the rows of one filter never take each other's.
  const Byte* cached_row(const Cache& cache, const Coordinates& asked, Coordinates at, Index number) {
    Index slot = 0;
    for (int a = 0; a < x_; ++a) slot += (asked[a] & cache.masks[a]) * cache.slot_pitches[a];
    const Pass& pass = f_.passes[cache.pass];
    const ElementType type = f_.terms[cache.term].type;
    const Index begin = greater<Index>(segment_ - cache.halo, 0);
    Byte* const first = scratch_ + cache.rows + slot * cache.row_bytes + pad_bytes(cache, f_);
    Byte* const origin = first - begin * size_of(type);
    if (std::exchange(reinterpret_cast<Index*>(scratch_ + cache.held)[slot], number) == number) return origin;

    const Index extent = pass.input_extents[x_];
    const Index end = lesser(segment_ + r_.segment + cache.halo, extent);
    at[x_] = begin;
    run(cache.routine, at, end - begin, first);
    const auto pad = [&](Index i) {
      const Folded<Index> from = detail::fold(i, extent, pass.low[x_], pass.high[x_]);
      const bool is_held = from.sign != 0 && from.index >= begin && from.index < end;
      copy_row(origin + i * size_of(type), 0,
               is_held ? origin + from.index * size_of(type) : static_cast<const void*>(&values_.numbers[pass.fill]), 0,
               1, size_of(type));
      if (from.sign < 0) negate_row(origin + i * size_of(type), 1, type);
    };
    for (Index i = 1; i <= cache.pad && begin == 0; ++i) pad(-i);
    for (Index i = 0; i < cache.pad && end == extent; ++i) pad(extent + i);
    return origin;
  }

  void filter(const Line& line, const Term& term, const Coordinates& at, Index count, Byte* output) {
    const Pass& pass = f_.passes[term.index];
    const int bytes = size_of(term.type);
    const Byte** const rows = std::exchange(lists_, lists_ + line.rows.size());
    bool is_inside = true;
    for (int a = 0; a < x_; ++a) is_inside &= at[a] >= pass.reach[a] && at[a] + pass.reach[a] < pass.input_extents[a];
    const Term& operand = f_.terms[term.operands[0]];
    const Byte* const own = operand.op == Op::load && is_inside ? address_of(f_.layouts[operand.index], at) : nullptr;
    for (std::size_t n = 0; n < line.rows.size(); ++n) {
      const SourceRow& row = line.rows[n];
      rows[n] = is_inside && row.cache < 0 ? own + row.delta : row_of(line, term, n, at, count, is_inside);
    }
    for (std::size_t k = 0; k < line.taps.size(); ++k) lists_[k] = rows[line.taps[k].first] + line.taps[k].second;
    chains_[holds_doubles(term.type) ? 1 : 0](output, lists_, scratch_ + line.weights, pass.taps,
                                              count * bytes / size_of(pass.weight_type));
    lists_ = rows;
  }

  /// The place in a filter's nth row that has the index of its first output.
  const Byte* row_of(const Line& line, const Term& term, std::size_t n, const Coordinates& at, Index count,
                     bool is_inside) {
    const Pass& pass = f_.passes[term.index];
    const SourceRow& row = line.rows[n];
    const Index bytes = size_of(term.type);
    Coordinates asked = at;
    for (int a = 0; a < x_; ++a) asked[a] += row.offsets[a];
    Coordinates folded = asked;
    int sign = 1;
    for (int a = 0; a < x_ && !is_inside; ++a) {
      const Folded<Index> along = detail::fold(asked[a], pass.input_extents[a], pass.low[a], pass.high[a]);
      folded[a] = along.index;
      sign *= along.sign;
    }
    const Index reach = pass.reach[x_];
    if (sign == 0) return scratch_ + line.filled + reach * bytes;
    const Byte* const found =
        row.cache < 0
            ? address_of(f_.layouts[f_.terms[term.operands[0]].index], folded)
            : cached_row(r_.caches[row.cache], asked, folded, number_of(r_.caches[row.cache], folded)) + at[x_] * bytes;
    if (sign > 0) return found;

    // The fill beyond the ends of a row keeps its sign.
    Byte* const negated =
        scratch_ + line.filled + (static_cast<Index>(n + 1) * (r_.longest_row + 2 * reach) + reach) * bytes;
    const Index extent = pass.input_extents[x_];
    const Index first = row.cache < 0 ? 0 : -reach;
    const Index end = row.cache < 0 ? count : lesser(count + reach, extent + reach - at[x_]);
    std::copy(found + first * bytes, found + end * bytes, negated + first * bytes);
    const Index from = pass.low[x_] == Boundary::constant ? greater(first, -at[x_]) : first;
    const Index to = pass.high[x_] == Boundary::constant ? lesser(end, extent - at[x_]) : end;
    negate_row(negated + from * bytes, greater<Index>(to - from, 0), term.type);
    return negated;
  }

  const Routines& r_;
  const formula::Formula& f_;
  const formula::Values& values_;
  Byte* scratch_;
  int x_;
  const Byte** places_;
  const Byte** lists_;  ///< the top of a stack, since a filter's row may need another filter's
  const RowChain* chains_ = instruction_set().chains;
  Index segment_ = -1;  ///< where the caches' segment begins
  bool is_in_place_ = false;
  bool starts_part_ = false;
};

}  // namespace

void do_parts(const Routines& routines, const formula::Values& values, Byte* scratch, Index first, Index end) {
  Worker worker(routines, values, scratch);
  for (Index part = first; part < end; ++part) worker.do_part(part);
  for (const formula::Result& result : routines.formula.results) {
    if (result.reduces == 0 || result.reduction != Reduction::norm2) continue;
    auto* const norms = static_cast<double*>(values.addresses[routines.formula.layouts[result.layout].array]);
    std::for_each(norms + first, norms + end, [](double& squares) { squares = FALTUNG_SQRT(squares); });
  }
}

}  // namespace faltung::detail::host
