// What one task of a Gathering does.
#include <algorithm>
#include <cstring>

#include "kernels/host/cycles.hpp"
#include "kernels/host/gather/samples.hpp"
#include "kernels/host/strided.hpp"
#include "kernels/host/sums.hpp"

namespace faltung::detail::host {
namespace {

ElementType part_of(ElementType type) { return weight_type(type, ElementType::float32); }

class Worker {
 public:
  Worker(const Gathering& gathering, const Operands& operands, ElementType weight_type, Arena& arena)
      : g_(gathering),
        problem_(gathering.problem),
        kernels_(g_.set.kernels(problem_.sum_type)),
        operands_(operands),
        given_type_(part_of(weight_type)),
        sum_bytes_(size_of(problem_.sum_type)),
        scalar_bytes_(size_of(part_of(problem_.sum_type))),
        parts_(holds_complex(problem_.weight_type) ? 2 : 1),
        tap_pitch_(g_.lanewise ? g_.row_pitch * sum_bytes_ / scalar_bytes_ : 1),
        past_caches_(problem_.beta.is(0) &&
                     1.0 * std::ssize(g_.phases) * problem_.output_count() * size_of(problem_.output_type) >=
                         last_cache(g_.tasks)),
        samples_(gathering, arena) {
    scalars_ = g_.taps.size() * parts_ * tap_pitch_;
    for (const int a : g_.order) {
      if (problem_.axes[a].bank_stride != 0 && !g_.shape.in_row[a])
        filter_pitches_[a] = std::exchange(scalars_, scalars_ * g_.shape.extents[a]);
    }
    Index sums = g_.sums;
    for (const GatheredPhase& phase : g_.phases) sums = greater(sums, phase.neighbours * g_.sums);
    sums_ = arena.take<Byte>(sums * sum_bytes_);
    outputs_ = arena.take<Byte>(is_stored_as_summed() ? 0 : sums * size_of(problem_.output_type));
    weights_ = arena.take<Byte>(scalars_ * scalar_bytes_);
    given_weights_ = arena.take<Byte>(problem_.is_bank() ? scalars_ * Index{sizeof(Int128)} : 0);
    columns_ = arena.take<Gather::Column>(g_.sums * sum_bytes_ / g_.set.vector_bytes + Gather::columns);
    old_outputs_ = arena.take<Byte>(problem_.beta.is(0) ? 0 : sums * sum_bytes_);
  }

  void run(Index begin, Index end) {
    if (is_plain_copy()) {
      for (Index n = begin; n < end; ++n) copy(Block(g_, n));
      return;
    }
    samples_.clear();
    std::fill(sums_, given_weights_, Byte{});
    if (problem_.is_bank() && converts_weights()) std::fill_n(given_weights_, scalars_ * size_of(given_type_), Byte{});
    if (!problem_.is_bank() && problem_.form != Form::copy) list_weights();
    for (Index n = begin; n < end; ++n) {
      const Block block(g_, n);
      if (problem_.is_bank() && problem_.form != Form::copy) gather_weights(block);
      if (!g_.phases.empty()) {
        sum_phases(block);
        continue;
      }
      for (const TapGroup& group : g_.groups) sum(block, group);
      store(block, output_of(block), 1);
    }
    if (past_caches_) fence_stores();
  }

 private:
  bool is_unscaled() const { return problem_.alpha.is(1) && problem_.beta.is(0); }
  bool is_stored_as_summed() const { return is_unscaled() && problem_.output_type == problem_.sum_type; }
  bool is_plain_copy() const {
    return problem_.form == Form::copy && is_unscaled() && problem_.input_type == problem_.output_type;
  }
  bool converts_weights() const { return given_type_ != part_of(problem_.sum_type); }

  Byte* output_of(const Block& block) const {
    Index offset = 0;
    for (int a = 0; a < problem_.rank; ++a) offset += block.first[a] * problem_.axes[a].output_stride;
    return static_cast<Byte*>(operands_.output) + offset * size_of(problem_.output_type);
  }

  void copy(const Block& block) const {
    const Index bytes = size_of(problem_.input_type);
    Box box;
    for (const int a : g_.by_output) {
      const Axis& axis = problem_.axes[a];
      box.add(block.first[a], block.extents[a], axis.input_stride * bytes, axis.output_stride * bytes);
    }
    box.move(output_of(block), operands_.input, bytes);
  }

  /// Calls `visit(first, end)` for each run of taps whose packed weights follow each other.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const std::vector<Index>& places = g_.taps.weights;
    for (Index t = 0, end = 0; t < g_.taps.size(); t = end) {
      while (++end < g_.taps.size() && places[end] == places[end - 1] + 1) continue;
      visit(t, end);
    }
  }

  /// Those of the one filter, in the order of the sum.
  void list_weights() const {
    const auto* const packed = static_cast<const Byte*>(operands_.weights);
    const Index given_bytes = parts_ * size_of(given_type_);
    const Converter convert = g_.set.kernels(part_of(problem_.sum_type)).to_sum(given_type_);
    for_each_run([&](Index t, Index end) {
      Byte* const to = weights_ + t * parts_ * scalar_bytes_;
      const Byte* const from = packed + g_.taps.weights[t] * given_bytes;
      convert != nullptr ? convert(to, from, (end - t) * parts_)
                         : static_cast<void>(std::memcpy(to, from, (end - t) * given_bytes));
    });
  }

  /// Those of a block's filters, unless they are the last one's. Both parts of a complex lane take the same number.
  void gather_weights(const Block& block) {
    const Index bytes = size_of(given_type_);
    Index first = 0;
    for (int a = 0; a < problem_.rank; ++a) first += block.first[a] * problem_.axes[a].bank_stride;
    if (std::exchange(first_weight_, first) == first) return;
    for_each_run([&](Index t, Index end) {
      Box box;
      if (g_.lanewise) box.add(0, sum_bytes_ / scalar_bytes_, 0, bytes);
      box.add(g_.taps.weights[t] * parts_, (end - t) * parts_, bytes, tap_pitch_ * bytes);
      for (const int a : g_.order) {
        const Index stride = problem_.axes[a].bank_stride * parts_ * bytes;
        const Index pitch =
            g_.lanewise && g_.shape.in_row[a] ? g_.pitches[a] * sum_bytes_ / scalar_bytes_ : filter_pitches_[a];
        if (pitch != 0)
          box.add(block.first[a], stride != 0 ? block.extents[a] : g_.shape.extents[a], stride, pitch * bytes);
      }
      box.move((converts_weights() ? given_weights_ : weights_) + t * parts_ * tap_pitch_ * bytes, operands_.weights,
               bytes);
    });
    if (converts_weights())
      g_.set.kernels(part_of(problem_.sum_type)).to_sum(given_type_)(weights_, given_weights_, scalars_);
  }

  /// Those of one list follow each other, and the last is repeated to fill a block of them.
  Table<Gather::Column> list_columns(const Block& block, const TapGroup& group) const {
    Table<Gather::Column> columns{columns_, 0};
    Index row = 1;
    for (int a = 0; a < problem_.rank; ++a) row += g_.shape.in_row[a] ? (block.extents[a] - 1) * g_.pitches[a] : 0;
    for (int at = 0; at < row * sum_bytes_; at += g_.set.vector_bytes) columns.add({0, at, at, g_.lanewise ? at : 0});
    Index list = group.taps * parts_;
    for (const bool whole : {false, true}) {
      for (const int a : g_.order) {
        if (g_.shape.in_row[a] || group.axes[a].is_whole != whole) continue;
        const Gather::Column step{static_cast<int>(whole ? std::exchange(list, list * block.extents[a]) : 0),
                                  static_cast<int>(whole ? 0 : group.axes[a].pitch * sum_bytes_),
                                  static_cast<int>(g_.pitches[a] * sum_bytes_),
                                  static_cast<int>(filter_pitches_[a] * scalar_bytes_)};
        for (Index n = 0, end = columns.size * (block.extents[a] - 1); n < end; ++n) {
          const Gather::Column& from = columns[n];
          columns.add(
              {from.list + step.list, from.source + step.source, from.target + step.target, from.weight + step.weight});
        }
      }
    }
    while (columns.size % Gather::columns != 0) columns.add(columns[columns.size - 1]);
    return columns;
  }

  void sum(const Block& block, const TapGroup& group) {
    using enum Gather::Weights;
    samples_.gather(block, group, operands_.input);
    const Table<Gather::Column> columns = list_columns(block, group);
    if (problem_.form == Form::copy) {
      for (const Gather::Column& column : columns)
        std::memcpy(sums_ + column.target, samples_.data() + column.source, g_.set.vector_bytes);
      return;
    }
    const Index step = tap_pitch_ * scalar_bytes_;
    const Gather::Weights kind = g_.lanewise ? of_lanes : problem_.is_bank() ? of_columns : shared;
    kernels_.gather[static_cast<int>(kind)]({columns, samples_.lists(), group.taps * parts_, samples_.data(), sums_,
                                             weights_ + group.first * parts_ * step, step, group.first > 0});
  }

  void sum_phases(const Block& block) {
    const TapGroup& group = g_.groups.front();
    samples_.gather(block, group, operands_.input);
    const Table<Gather::Column> columns = list_columns(block, group);
    Byte* const output = output_of(block);
    for (auto phase = g_.phases.begin(); phase != g_.phases.end(); phase += phase->neighbours) {
      Block own = block;
      for (int a = 0; a < problem_.rank; ++a)
        own.extents[a] = lesser(block.extents[a], phase->extents[a] - block.first[a]);
      if (std::count(own.extents, own.extents + problem_.rank, 0) > 0) continue;
      for (Index n = 0; n < phase->neighbours; ++n) {
        const Index first = phase[n].first_tap * parts_;
        kernels_.gather[0]({columns, samples_.lists() + first, phase[n].taps * parts_, samples_.data(),
                            sums_ + n * g_.sums * sum_bytes_, weights_ + first * scalar_bytes_, scalar_bytes_, false});
      }
      store(own, output + phase->output * size_of(problem_.output_type), phase->neighbours);
    }
  }

  /// The sums of so many neighbouring `phases` are scaled and converted as one long row.
  void store(const Block& block, Byte* output, Index phases) const {
    const Index bytes = size_of(problem_.output_type);
    const auto move = [&](Byte* to, const Byte* from, bool is_to_output) {
      Box box;
      const auto add = [&](Index count, Index pitch, Index stride) {
        box.add(0, count, (is_to_output ? pitch : stride) * bytes, (is_to_output ? stride : pitch) * bytes);
      };
      if (phases > 1) add(phases, g_.sums, 1);
      for (const int a : g_.by_output) add(block.extents[a], g_.pitches[a], problem_.axes[a].output_stride);
      box.move(to, from, bytes, is_to_output && past_caches_);
    };
    if (is_stored_as_summed()) return move(output, sums_, true);
    if (!problem_.beta.is(0)) move(outputs_, output, false);
    Place row{0, 0, 1};
    const RowFormat format{bytes,
                           0,
                           1,
                           static_cast<int>(bytes),
                           true,
                           false,
                           kernels_.to_sum(problem_.output_type),
                           kernels_.from_sum(problem_.output_type),
                           nullptr};
    kernels_.store({format,
                    {&row, 1},
                    phases * g_.sums,
                    &problem_,
                    nullptr,
                    0,
                    old_outputs_,
                    wide_accumulator(problem_, g_.set.with_fma)},
                   outputs_, sums_, false);
    move(output, outputs_, true);
  }

  const Gathering& g_;
  const Problem& problem_;
  const SumKernels& kernels_;
  const Operands& operands_;
  ElementType given_type_;  ///< of a part of a packed weight
  Index sum_bytes_;
  Index scalar_bytes_;
  Index parts_;                          ///< of a weight
  Index tap_pitch_;                      ///< of the weights, in scalars
  Index filter_pitches_[max_rank] = {};  ///< likewise
  Index scalars_ = 0;
  Index first_weight_ = -1;  ///< of the filters that are there
  bool past_caches_;         ///< the outputs of its phases outgrow them
  GatheredSamples samples_;
  Byte* sums_;
  Byte* outputs_;
  Byte* weights_;
  Byte* given_weights_;
  Gather::Column* columns_;
  Byte* old_outputs_;
};

}  // namespace

Index scratch_bytes_of(const Gathering& gathering) {
  Arena arena;
  const Operands none;
  const Worker worker(gathering, none, gathering.problem.weight_type, arena);
  return round_up(arena.used(), Scratch::alignment);
}

void Gathering::run(const Operands& operands, ElementType weight_type, const Threads& threads) const {
  const Scratch scratch(bytes * tasks);
  threads.for_each(tasks, [&](int task) {
    Arena arena(scratch.data() + task * bytes);
    Worker(*this, operands, weight_type, arena).run(blocks * task / tasks, blocks * (task + 1) / tasks);
  });
}

}  // namespace faltung::detail::host
