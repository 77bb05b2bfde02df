// The roles of a Problem's axes, and the parts that it is done in.
#include "kernels/host/strips/strips.hpp"

#include <algorithm>
#include <numeric>

#include <faltung/detail/model/chains.hpp>

#include "kernels/host/cycles.hpp"
#include "kernels/host/strips/worker.hpp"

namespace faltung::detail::host {
namespace {

/// With more, the code of a row outgrows the core's cache of decoded instructions, and the tiles' loops are as fast.
constexpr Index most_taps = 128;

/// Each product loads its lanes' weights, whereas the tiles share those among the rows of a box.
constexpr Index most_taps_of_a_lanewise_box = 9;

/// Longer rows are cut into segments, so that those which a strip reads stay in the core's cache for the next.
constexpr Index longest_row = 48 << 10;
constexpr Index longest_row_of_a_volume = 8 << 10;

/// Offsets along a row and among the weights have 32 bits.
constexpr double farthest = 0x1p30;

/// Of the rows that a task fills or negates.
constexpr Index most_made_bytes = 2 << 20;

bool leaves_by(const Axis& axis, bool (*is_such)(Boundary)) {
  return (axis.origin < 0 && (is_such(axis.low) || (!axis.folds_once() && is_such(axis.high)))) ||
         (axis.positions().end > axis.input_extent &&
          (is_such(axis.high) || (!axis.folds_once() && is_such(axis.low))));
}

/// About so many read nothing beyond the sides.
Index inner_outputs(const Axis& axis) {
  return std::clamp<Index>(ceil_div(greater<Index>(axis.input_extent - axis.reach(), 0), axis.step), 0,
                           axis.output_extent);
}

}  // namespace

bool Strips::may_suit(const Problem& problem, Index taps) {
  const ElementType type = problem.sum_type;
  return (type == ElementType::float32 || type == ElementType::float64) && problem.input_type == type &&
         problem.output_type == type && problem.weight_type == type && !problem.renormalize && taps > 0 &&
         taps <= most_taps && !cuts_chains(problem);
}

std::unique_ptr<const Strips> Strips::of(const Order& order) {
  std::unique_ptr<Strips> strips(new Strips(order));
  if (!strips->assign_axes() || !strips->can_make_rows()) return nullptr;
  const bool is_separate = order.problem.form == Form::separable && order.problem.filtered_rank() > 1;
  if (!(is_separate ? strips->add_separate_passes() : strips->add_single_pass(order.nonzero))) return nullptr;
  strips->cut_into_items(order.tasks);
  return strips;
}

bool Strips::assign_axes() {
  if (1.0 * problem_.weight_count() * row_.element_bytes() > farthest) return false;
  const Axis* const axes = problem_.axes;
  int lane = problem_.rank - 1;
  const auto has_stride = [](const Axis& axis, Index stride) {
    return axis.input_stride == stride && axis.output_stride == stride;
  };
  if (!has_stride(axes[lane], 1)) return false;
  if (lane > 0 && !axes[lane].filtered && has_stride(axes[lane - 1], axes[lane].output_extent) &&
      axes[lane - 1].step == 1 && axes[lane - 1].bank_stride == 0 && axes[lane].output_extent < 4 * row_.lanes()) {
    row_.channel_bank_stride = axes[lane].bank_stride;
    row_.channels = axes[lane--].output_extent;
  }
  const Axis& along = row_.axis = axes[lane];
  const double reach =
      (1.0 * along.input_extent + along.output_extent + along.reach() + magnitude(along.origin)) * row_.channels;
  if (along.step != 1 || reach * row_.element_bytes() > farthest ||
      lesser(row_.samples(), row_.outputs()) < row_.lanes())
    return false;
  if (problem_.form == Form::star) {  // so that its arms are whole vectors of the input
    const Index centre = (along.origin + along.centre * along.dilation) * row_.channels;
    row_.first = -((centre % row_.lanes() + row_.lanes()) % row_.lanes());
  }
  if (row_.is_lanewise() && !can_spread_weights({axes, axes + lane})) return false;

  std::vector<Axis> filtered;
  for (const Axis& axis : std::span(axes, lane)) (axis.filtered ? filtered : batch_axes_).push_back(axis);
  if (filtered.empty() && lane > 0) filtered.push_back(batch_axes_.back()), batch_axes_.pop_back();
  if (filtered.size() > 2) return false;
  filtered.resize(2);
  stream_ = filtered[0];
  cross_ = filtered[1];
  for (const Axis& axis : batch_axes_) batches_ *= axis.output_extent;
  return std::ranges::all_of(filtered, [&](const Axis& axis) {
    return (1.0 * axis.reach() + 8.0 * axis.step) * (magnitude(axis.input_stride) + 1) < 0x1p48 &&
           64.0 * magnitude(axis.bank_stride) < farthest;
  });
}

/// One table must serve all rows, and stay in the core's cache.
bool Strips::can_spread_weights(std::span<const Axis> outer_axes) const {
  const Index taps = problem_.weight_count();
  return std::ranges::all_of(outer_axes, [](const Axis& axis) { return axis.bank_stride == 0; }) &&
         1.0 * taps * row_.weight_row_bytes() <= core_cache() / 4 &&
         (problem_.has_factors() || problem_.filtered_rank() == 1 || taps <= most_taps_of_a_lanewise_box);
}

/// A kernel extends such a row at its ends like any other, which is not right for all sides.
bool Strips::can_make_rows() {
  const auto fills = [](Boundary side) { return side == Boundary::constant; };
  const auto negates = [](Boundary side) { return is_odd(side); };
  has_filled_rows_ = leaves_by(stream_, fills) || leaves_by(cross_, fills);
  has_negated_rows_ = leaves_by(stream_, negates) || leaves_by(cross_, negates);
  if (!has_filled_rows_ && !has_negated_rows_) return true;
  if (problem_.border.has_wall()) return false;
  const Index rows = has_negated_rows_ ? (stream_.taps + 8) * cross_.taps : 1;
  return !(has_filled_rows_ && leaves_by(row_.axis, negates)) &&
         rows <= most_made_bytes / (row_.samples() * row_.element_bytes());
}

void Strips::cut_into_items(int tasks) {
  // The segments meet where the blocks of all passes do, and between their heads and tails.
  Index step = 1;
  Stretch middle{0, row_.vectors()};
  for (const Pass& pass : passes_) {
    step = std::lcm<Index>(step, pass.columns);
    middle = {greater(middle.begin, pass.kernel.middle().begin), lesser(middle.end, pass.kernel.middle().end)};
  }
  const Index rows = passes_.back().rows;
  const Index blocks = ceil_div(stream_.output_extent, rows);
  const Index longest = (cross_.taps > 1 ? longest_row_of_a_volume : longest_row) / row_.vector_bytes;
  segment_ = round_up(greater(ceil_div(row_.vectors(), ceil_div(row_.vectors(), longest)), middle.begin), step);
  segments_ = lesser(ceil_div(row_.vectors(), segment_), middle.end / segment_ + 1);

  const Index planes = 2 * rows + stream_.taps - 1;
  const auto most_rows =
      static_cast<Index>(0.6 * core_cache()) / (planes * lesser(segment_, row_.vectors()) * row_.vector_bytes);
  bands_ = ceil_div(cross_.output_extent, greater(most_rows - cross_.taps + 1, 4 * cross_.taps));
  band_ = round_up<Index>(ceil_div(cross_.output_extent, bands_), passes_.size() > 2 ? passes_[1].rows : 1);
  bands_ = ceil_div(cross_.output_extent, band_);

  // A task takes consecutive items, which go in the order of memory.
  if (batches_ % tasks != 0 && batches_ < 8 * Index{tasks}) {
    const Index shortest = passes_.size() > 1 ? ceil_div(2 * stream_.taps, rows) : 1;
    chunks_ = std::clamp<Index>(blocks / shortest, 1, tasks / std::gcd<Index>(batches_, tasks));
  }
  tasks_ = static_cast<int>(lesser<Index>(tasks, item_count()));
  Arena arena;
  const Operands none;
  const Worker worker(*this, none, arena);
  task_bytes_ = round_up(arena.used(), Scratch::alignment);
}

Stretch Strips::segment(Index n) const {
  return {n * segment_, n + 1 < segments_ ? (n + 1) * segment_ : row_.vectors()};
}

void Strips::run(const Operands& operands, const Threads& threads, Byte* memory) const {
  const Scratch scratch(task_bytes_ * tasks_, memory);
  const Index items = item_count();
  const auto first_of = [&](Index n) { return items / tasks_ * n + items % tasks_ * n / tasks_; };
  threads.for_each(tasks_, [&](int task) {
    Arena arena(scratch.data() + task * task_bytes_);
    Worker(*this, operands, arena).run(first_of(task), first_of(task + 1));
  });
}

double Strips::cycles(Index taps) const {
  const Index rows = passes_.back().rows;
  const auto strips = [&](Index along_stream, Index across) { return 1.0 * batches_ * along_stream * across; };
  const double all = strips(ceil_div(stream_.output_extent, rows), cross_.output_extent);
  const double inner = strips(inner_outputs(stream_) / rows, inner_outputs(cross_));
  return all * (cycles::strip + cycles::tiled_tap * static_cast<double>(rows * row_.vectors() * taps)) +
         (all - inner) * cycles::folded_row * static_cast<double>(sources_.size());
}

std::string Strips::describe() const {
  using std::to_string;
  const Pass& last = passes_.back();
  return (cross_.filtered ? to_string(band_) + " x " : "") +
         to_string(lesser(segment_ * row_.lanes(), row_.outputs())) + " outputs, in strips of " + to_string(last.rows) +
         " x " + to_string(last.columns) + " vectors in registers; " + to_string(task_bytes_ / 1024) + " KiB a thread";
}

}  // namespace faltung::detail::host
