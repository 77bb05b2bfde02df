#include "core/call/packing.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/host/gather/move.hpp"

namespace faltung::detail {
namespace {

std::span<const Packing::Bank> banks_of(const Packing& packing) {
  return {packing.banks, packing.banks + packing.bank_rank};
}

bool is_box(const Packing& packing) { return packing.form == Form::dense || packing.form == Form::sparse; }

bool keeps_type(const Packing& packing) {
  return !packing.lifts && std::all_of(packing.lines, packing.lines + packing.rank,
                                       [&](const Packing::Line& line) { return line.type == packing.weight_type; });
}

/// Whether packing only moves the elements of one array, apart from any totals.
bool keeps_values(const Packing& packing) {
  const bool conjugates = packing.conjugate && holds_complex(packing.weight_type);
  const auto is_whole = [](const Packing::Bank& bank) {
    return bank.skew == 0 && bank.first >= 0 && bank.first + (bank.extent - 1) * bank.step < bank.given;
  };
  return is_box(packing) && !conjugates && keeps_type(packing) && std::ranges::all_of(banks_of(packing), is_whole);
}

/// Moves the weights of some `lines` of one array, in all filters, which lie `pitch` apart in the target.
void move_weights(const Packing& packing, std::span<const Packing::Line> lines, Index pitch, Index bytes,
                  void* target) {
  host::Box box;
  Index first = 0;
  Index step = bytes;
  for (auto line = lines.rbegin(); line != lines.rend(); step *= line++->taps) {
    if (line->taps > 1) box.add(0, line->taps, line->stride * bytes, step);
    first += line->first;
  }
  for (int b = packing.bank_rank - 1; b >= 0; pitch *= packing.banks[b--].extent) {
    const Packing::Bank& bank = packing.banks[b];
    if (bank.extent > 1) box.add(0, bank.extent, bank.step * lines[0].bank_strides[b] * bytes, pitch * bytes);
    first += bank.first * lines[0].bank_strides[b];
  }
  box.move(static_cast<std::byte*>(target), static_cast<const std::byte*>(lines[0].data) + first * bytes, bytes);
}

/// Packs a large bank from a list of where a filter's weights lie, which holds for all but those near its ends.
template <class Weight>
class BankPacker {
 public:
  explicit BankPacker(const Packing& packing) : packing_(packing) {
    for (Index n = 0, first = 0, f = 0; n < packing.weights; ++n) {
      Index taps[max_rank] = {};
      Index offset = 0;
      if (!is_box(packing) && n == first + packing.lines[f].taps) first += packing.lines[f++].taps;
      for (Index l = packing.rank - 1, rest = n; l >= 0; rest /= packing.lines[l--].taps) {
        const Packing::Line& line = packing.lines[l];
        taps[l] = is_box(packing) ? rest % line.taps : l == f ? n - first : line.centre;
        if (is_box(packing) || l == f) offset += line.first + taps[l] * line.stride;
      }
      for (int b = 0; b < packing.bank_rank; ++b)
        offset += taps[packing.banks[b].line] * packing.banks[b].skew * packing.lines[f].bank_strides[b];
      sources_.push_back({f, offset});
      if (packing.form == Form::star && packing.adds_centres && taps[f] == packing.lines[f].centre)
        centres_.push_back(n);
    }
    std::ranges::sort(centres_, {}, [&](Index n) { return packing.lines[sources_[n].line].part; });
  }

  void operator()(Weight* packed) const {
    const int last = packing_.bank_rank - 1;
    const Packing::Bank& fastest = packing_.banks[last];
    for (Index first = 0; first < packing_.filters; first += fastest.extent) {
      Index starts[max_rank] = {};
      bool is_inside = true;
      for (Index b = last, rest = first; b >= 0; rest /= packing_.banks[b--].extent) {
        const Packing::Bank& bank = packing_.banks[b];
        const Index index = bank.first + rest % bank.extent * bank.step;
        is_inside &= b == last || holds(bank, index);
        for (int f = 0; f < packing_.rank; ++f) starts[f] += index * packing_.lines[f].bank_strides[b];
      }
      for (Index n = 0; n < fastest.extent; ++n) {
        pack(packed, first + n, starts, is_inside && holds(fastest, fastest.first + n * fastest.step));
        for (int f = 0; f < packing_.rank; ++f) starts[f] += fastest.step * packing_.lines[f].bank_strides[last];
      }
    }
  }

 private:
  struct Source {
    Index line;
    Index offset;
  };

  bool holds(const Packing::Bank& bank, Index index) const {
    return index >= 0 && index + (packing_.lines[bank.line].taps - 1) * bank.skew < bank.given;
  }

  void pack(Weight* packed, Index filter, const Index* starts, bool is_inside) const {
    const Index first = filter * packing_.pitch();
    Weight* const own = packed + first;
    const Index listed = is_inside ? packing_.weights : 0;
    for (Index n = 0; n < listed; ++n) {
      const auto [f, offset] = sources_[n];
      const Weight weight = static_cast<const Weight*>(packing_.lines[f].data)[starts[f] + offset];
      own[n] = packing_.conjugate ? conjugated(weight) : weight;
    }
    if (is_inside) {
      Weight centre{};
      for (const Index n : centres_) centre = plus(centre, own[n]);
      for (const Index n : centres_) own[n] = centre;
    }
    for (Index n = listed; n < packing_.pitch(); ++n) pack_weight(packing_, packed, first + n);
  }

  const Packing& packing_;
  std::vector<Source> sources_;
  std::vector<Index> centres_;  ///< that are added, in this order
};

}  // namespace

void pack_on_host(const Packing& packing, void* packed, const Fusion* fusion) {
  if (packing.weight_type == ElementType::other) return fusion->pack(packing, packed, true);
  if (packing.filters == 0) return;
  const bool moves = keeps_values(packing);
  if (!moves && packing.filters > 1 && keeps_type(packing) && !holds_integers(packing.weight_type)) {
    Problem types;
    types.sum_type = types.weight_type = packing.weight_type;
    return with_arithmetic(types, [&]<class Arithmetic>(Tag<Arithmetic>) {
      using Weight = typename Arithmetic::Weight;
      if constexpr (Arithmetic::rounds) BankPacker<Weight>{packing}(static_cast<Weight*>(packed));
    });
  }
  if (moves)
    move_weights(packing, {packing.lines, packing.lines + packing.rank}, packing.pitch(), size_of(packing.weight_type),
                 packed);
  for (Index n = moves ? packing.weights : 0; n < packing.size() && (!moves || packing.with_total);
       n += moves ? packing.pitch() : 1)
    pack_weight(packing, packed, n);
}

bool changes_nothing(const Packing& packing) {
  if (!keeps_values(packing) || packing.with_total) return false;
  Index stride = 1;
  for (int f = packing.rank - 1; f >= 0; stride *= packing.lines[f--].taps) {
    const Packing::Line& line = packing.lines[f];
    if (line.first != 0 || (line.taps > 1 && line.stride != stride)) return false;
  }
  for (int b = packing.bank_rank - 1; b >= 0; stride *= packing.banks[b--].extent) {
    if (packing.banks[b].extent > 1 && packing.lines[0].bank_strides[b] != stride) return false;
  }
  return true;
}

Packing repacking(Packing packing, const void* packed, ElementType type) {
  packing.conjugate = packing.adds_centres = false;
  Index first = packing.weights;
  Index stride = 1;
  for (int f = packing.rank - 1; f >= 0; --f) {
    Packing::Line& line = packing.lines[f];
    line = {packed, type, line.part, line.taps, is_box(packing) ? 0 : first -= line.taps, stride, line.centre};
    if (is_box(packing)) stride *= line.taps;
    for (Index b = packing.bank_rank - 1, pitch = packing.pitch(); b >= 0; pitch *= packing.banks[b--].extent)
      line.bank_strides[b] = pitch;
  }
  return packing;
}

void compact(const Packing& packing, Packing::Line& line, Index element_bytes, void* copy) {
  move_weights(packing, {&line, 1}, line.taps, element_bytes, copy);
  line.first = 0;
  line.stride = 1;
  for (Index b = packing.bank_rank - 1, pitch = line.taps; b >= 0; pitch *= packing.banks[b--].extent)
    line.bank_strides[b] = pitch;
}

}  // namespace faltung::detail
