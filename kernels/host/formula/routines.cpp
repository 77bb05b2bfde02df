// Writes the Routines of a Formula.
#include "kernels/host/formula/routines.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "kernels/host/simd/rows.hpp"

namespace faltung::detail::host {
namespace {

using formula::Pass;
using formula::Term;

constexpr std::size_t most_terms = 512;

/// The Code of an operation whose first or second operand is in the register, or `end` if there is none.
Code code_of(Op op, ElementType type, bool is_second) {
  if (type < ElementType::float32) return Code::end;
  switch (op) {
    case Op::filter: return Code::chain;
    case Op::negate: return Code::negate;
    case Op::add: return Code::add;
    case Op::subtract: return is_second ? Code::subtract_from : Code::subtract;
    default: break;
  }
  switch (holds_complex(type) ? Op::load : op) {
    case Op::multiply: return Code::multiply;
    case Op::divide: return is_second ? Code::divide_into : Code::divide;
    case Op::less: return is_second ? Code::greater : Code::less;
    case Op::less_equal: return is_second ? Code::greater_equal : Code::less_equal;
    case Op::where: return Code::select;
    default: return Code::end;
  }
}

/// What the Routines of a Formula share while they are written.
struct Shared {
  Routines& routines;
  std::vector<int> cache_of_tap;
  std::map<int, Operand> numbers = {};  ///< by their Terms
  int places = 1;
};

class RoutineWriter {
 public:
  /// `own` is the Term of the Cache that it is for, or -1.
  RoutineWriter(Shared& shared, const std::vector<int>& tops, int own)
      : shared_(shared), r_(shared.routines), f_(r_.formula), x_(f_.rank - 1), own_(own), uses_(f_.terms.size()) {
    for (const int top : tops) {
      if (uses_[top].target >= 0) continue;
      uses_[top].target = static_cast<int>(routine_.targets.size());
      routine_.targets.push_back({shared_.places++, own < 0 ? r_.reserve(row_bytes(top)) : 0});
    }
    routine_.last.fill(std::numeric_limits<Index>::max());
  }

  Target& target_of(int term) { return routine_.targets[uses_[term].target]; }

  Routine operator()() && {
    find_uses();
    for (const int n : steps_) has_code(n) ? add_instructions(n) : add_line(n);
    target_of(steps_.back()).is_last = has_code(steps_.back());
    for (Line& line : routine_.lines) {
      if (!line.instructions.empty()) line.instructions.emplace_back();
    }
    std::stable_sort(routine_.supplies.begin(), routine_.supplies.end(),
                     [](const Supply& a, const Supply& b) { return a.term > b.term; });
    return std::move(routine_);
  }

 private:
  struct Use {
    int target = -1;
    std::vector<int> readers = {};  ///< the last first
    int line = -1;
    bool is_wide = false;  ///< it is a comparison that stays in the lanes of its operands
    Operand operand = {};
    Index borrowed = 0;  ///< the bytes of its buffer, which is free after the last reader
  };

  ElementType type_of(int n) const { return uses_[n].is_wide ? f_.operand_type(f_.terms[n]) : f_.terms[n].type; }
  Index row_bytes(int term) const { return r_.longest_row * size_of(type_of(term)); }

  /// The Cache that another Routine computes a Term into, unless it is as quick to have again.
  int cache_with(int term) const {
    const auto found =
        std::find_if(r_.caches.begin(), r_.caches.end(), [&](const Cache& cache) { return cache.term == term; });
    return term == own_ || found == r_.caches.end() || f_.terms[term].operands[0] < 0
               ? -1
               : static_cast<int>(found - r_.caches.begin());
  }

  /// Such a Term takes no work, unless it must be copied to a Target.
  bool is_given(int n) const { return f_.terms[n].op == Op::number || r_.lies_in_rows(n) || cache_with(n) >= 0; }

  bool has_code(int n) const {
    const Term& term = f_.terms[n];
    if (is_given(n)) return term.type >= ElementType::float32;
    return (term.op != Op::where || uses_[term.operands[0]].is_wide) &&
           code_of(term.op, type_of(n), false) != Code::end;
  }

  /// Only `where` of the same type may read it.
  bool may_be_wide(int n) const {
    const Term& term = f_.terms[n];
    if (!gives_mask(term.op) || is_given(n) || uses_[n].target >= 0) return false;
    const ElementType type = f_.operand_type(term);
    const auto selects = [&](int reader) { return f_.terms[reader].op == Op::where && f_.terms[reader].type == type; };
    return code_of(term.op, type, false) != Code::end &&
           std::all_of(uses_[n].readers.begin(), uses_[n].readers.end(), selects);
  }

  std::span<const int> operands_of(int n) const {
    const Term& term = f_.terms[n];
    const bool has_any = term.op != Op::filter && !is_given(n);
    return std::span(term.operands).first(has_any ? 3 - std::count(term.operands, term.operands + 3, -1) : 0);
  }

  void find_uses() {
    for (auto n = static_cast<int>(f_.terms.size()); n-- > 0;) {
      if (uses_[n].target < 0 && (uses_[n].readers.empty() || is_given(n))) continue;
      steps_.insert(steps_.begin(), n);
      uses_[n].is_wide = may_be_wide(n);
      for (const int operand : operands_of(n)) uses_[operand].readers.push_back(n);
    }
    int before = -1;
    for (const int n : steps_) {
      const bool goes_on = before >= 0 && has_code(before) && has_code(n) && type_of(before) == type_of(n);
      if (!goes_on) routine_.lines.push_back({n, size_of(type_of(n))});
      uses_[n].line = static_cast<int>(routine_.lines.size()) - 1;
      before = n;
    }
  }

  /// Returns the place of a row, which is added unless it is known.
  int place_of(int term, int cache, Source source) {
    auto supply = std::find_if(routine_.supplies.begin(), routine_.supplies.end(),
                               [&](const Supply& each) { return each.term == term && each.cache == cache; });
    if (supply == routine_.supplies.end())
      supply =
          routine_.supplies.insert(supply, {term, cache, cache < 0 ? r_.accesses[f_.terms[term].index] : Access{}});
    for (const Source& known : supply->sources) {
      if (known.pass == source.pass && known.offsets == source.offsets) return known.place;
    }
    for (int a = 0; a < x_ && source.pass >= 0; ++a) {
      const Pass& pass = f_.passes[source.pass];
      const Index offset = source.offsets.at(a);
      routine_.first.at(a) = greater(routine_.first.at(a), -offset);
      routine_.last.at(a) = lesser(routine_.last.at(a), pass.input_extents[a] - 1 - offset);
      source.delta += offset * (cache < 0 ? supply->access.pitches : r_.caches[cache].pitches).at(a);
      if (cache >= 0) source.slot_delta += offset * r_.caches[cache].slot_pitches.at(a);
      if (source.negated == 0 && (is_odd(pass.low[a]) || is_odd(pass.high[a]) || pass.has_walls()))
        source.negated = padded_row(pass, type_of(term));
    }
    source.place = shared_.places++;
    supply->sources.push_back(source);
    return source.place;
  }

  /// Returns the offset of its first sample.
  Index padded_row(const Pass& pass, ElementType type) {
    const Index pad = Index{pass.reach[x_] + 1} * size_of(type);
    return r_.reserve(r_.longest_row * size_of(type) + 2 * pad) + pad;
  }

  Operand given(int n) {
    const Term& term = f_.terms[n];
    if (term.op != Op::number) return {place_of(n, cache_with(n), {})};
    const auto [found, is_new] = shared_.numbers.try_emplace(n);
    if (!is_new) return found->second;
    const Index buffer = r_.reserve(row_bytes(n) + cache_line);
    const int bytes = size_of(term.type);
    r_.constants.push_back({buffer, term.index, bytes, round_up<Index>(r_.longest_row, 2 * cache_line / bytes)});
    return found->second = {0, static_cast<int>(buffer), holds_complex(term.type) ? -1 : 0};
  }

  Operand operand_for(int n) { return is_given(n) ? given(n) : uses_[n].operand; }

  /// Finds a Term its memory: a block is enough while no other Line reads it.
  Operand keep(int n) {
    Use& use = uses_[n];
    if (use.target >= 0) return use.operand = {target_of(n).place};
    const bool stays = uses_[use.readers.front()].line == use.line;
    use.borrowed = stays ? most_block_bytes : row_bytes(n);
    const auto reusable = free_.find({use.borrowed, stays});
    const Index buffer = reusable != free_.end() ? free_.extract(reusable).mapped() : r_.reserve(use.borrowed);
    return use.operand = {0, static_cast<int>(buffer), stays ? 0 : -1};
  }

  void release_operands(int n) {
    for (const int operand : operands_of(n)) {
      Use& use = uses_[operand];
      if (use.borrowed > 0 && use.readers.front() == n)
        free_.emplace(std::pair{std::exchange(use.borrowed, 0), use.operand.mask == 0}, use.operand.offset);
    }
  }

  void add_line(int n) {
    const Term& term = f_.terms[n];
    Line& line = routine_.lines[uses_[n].line];
    line.output = keep(n);
    if (is_given(n)) line.operands[0] = given(n);
    for (std::size_t k = 0; k < operands_of(n).size(); ++k) line.operands.at(k) = operand_for(term.operands[k]);
    release_operands(n);
    line.copies = is_given(n);
    if (operands_of(n).empty()) return;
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

  void add_instructions(int n) {
    const Term& term = f_.terms[n];
    Line& line = routine_.lines[uses_[n].line];
    if (line.term == n) {
      line.machine = instruction_set().machines[holds_doubles(type_of(n)) ? 1 : 0];
      line.weights = reserve_weights(uses_[n].line);
      in_register_ = -1;
    }
    if (is_given(n)) {
      line.instructions.push_back({Code::load, 0, given(n)});
    } else if (term.op == Op::filter) {
      add_chain(line, term);
    } else {
      const int arity = arity_of(term.op);
      const bool is_second = arity == 2 && term.operands[1] == in_register_;
      if (!is_second && term.operands[0] != in_register_)
        line.instructions.push_back({Code::load, 0, operand_for(term.operands[0])});
      line.instructions.push_back({code_of(term.op, type_of(n), is_second), arity == 3 ? short{1} : short{0},
                                   arity == 1 ? Operand{} : operand_for(term.operands[is_second ? 0 : 1])});
      if (arity == 3) line.instructions.push_back({Code::load, 0, operand_for(term.operands[2])});
    }
    release_operands(n);
    in_register_ = n;
    if (!is_handed_on(n)) line.instructions.push_back({Code::store, 0, keep(n)});
  }

  /// Whether the next step is the only one to read a Term, and can take it from the register.
  bool is_handed_on(int n) const {
    const Use& use = uses_[n];
    if (use.target >= 0 || use.readers.size() > 1) return false;
    const int reader = use.readers[0];
    return reader == *std::upper_bound(steps_.begin(), steps_.end(), n) && uses_[reader].line == use.line &&
           (f_.terms[reader].op != Op::where || use.is_wide);
  }

  Index reserve_weights(int line) {
    Index bytes = 0;
    for (const int n : steps_) {
      const Term& term = f_.terms[n];
      if (uses_[n].line == line && term.op == Op::filter && !is_given(n))
        bytes += Index{f_.passes[term.index].taps} * size_of(f_.passes[term.index].weight_type);
    }
    return next_weight_ = r_.reserve(bytes);
  }

  void add_chain(Line& line, const Term& term) {
    const Pass& pass = f_.passes[term.index];
    const int bytes = size_of(term.type);
    Source source{.pass = term.index};
    bool is_filled = false;
    for (int a = 0; a < x_; ++a)
      is_filled |= pass.reach[a] > 0 && (pass.low[a] == Boundary::constant || pass.high[a] == Boundary::constant);
    if (is_filled && !pass.has_walls()) {
      source.filled = padded_row(pass, term.type);
      r_.constants.push_back({source.filled - Index{pass.reach[x_]} * bytes, pass.fill, bytes,
                              r_.longest_row + 2 * Index{pass.reach[x_]}});
    }
    line.instructions.push_back({Code::chain, static_cast<short>(pass.taps)});
    for (int k = pass.first_tap; k < pass.first_tap + pass.taps; ++k) {
      const formula::Tap& tap = f_.taps[k];
      std::copy_n(tap.offsets, x_, source.offsets.begin());
      const int place = place_of(term.operands[0], shared_.cache_of_tap[k], source);
      line.instructions.push_back({Code::load, 0, {place, tap.offsets[x_] * bytes}});
      r_.constants.push_back({next_weight_, tap.weight, size_of(pass.weight_type), 1});
      next_weight_ += size_of(pass.weight_type);
    }
  }

  Shared& shared_;
  Routines& r_;
  const formula::Formula& f_;
  int x_;
  int own_;
  Routine routine_;
  std::vector<Use> uses_;
  std::vector<int> steps_;                             ///< the Terms that take work, in their order
  std::multimap<std::pair<Index, bool>, Index> free_;  ///< buffers, by their bytes and whether they are blocks
  int in_register_ = -1;
  Index next_weight_ = 0;
};

}  // namespace

Routines::Routines(const formula::Formula& given) : formula(given) {
  if (formula.terms.size() > most_terms) {
    obstacle = "the arithmetic is long";
    return;
  }
  for (const formula::Layout& layout : formula.layouts) {
    Access& access = accesses.emplace_back(Access{layout.array});
    for (int a = 0; a < formula.rank; ++a) access.pitches.at(a) = layout.strides[a] * size_of(layout.type);
    access.step = std::exchange(access.pitches.at(formula.rank - 1), 0);
  }
  Shared shared{*this, lay_out_caches(*this)};
  if (!obstacle.empty()) return;
  for (Cache& cache : caches) cache.routine = RoutineWriter(shared, {cache.term}, cache.term)();
  std::vector<int> tops;
  for (const formula::Result& result : formula.results) tops.push_back(result.term);
  RoutineWriter writer(shared, tops, -1);
  for (const formula::Result& result : formula.results) {
    Target& target = writer.target_of(result.term);
    if (result.reduces == 0 && formula.layouts[result.layout].strides[formula.rank - 1] == 1)
      target.access = accesses[result.layout];
    results.push_back(target.place);
  }
  main = std::move(writer)();
  spread_fetches(*this);
  places = reserve(shared.places * Index{sizeof(void*)});
}

}  // namespace faltung::detail::host
