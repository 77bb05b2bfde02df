#include "kernels/host/blockwise.hpp"

#include <algorithm>
#include <utility>

#include <faltung/detail/model/chains.hpp>

#include "kernels/host/cycles.hpp"
#include "kernels/host/scratch.hpp"
#include "kernels/model/taps.hpp"

namespace faltung::detail::host {
namespace {

/// Beyond so many samples in the box of one output, a block would be mostly halo.
constexpr double largest_footprint = 1 << 14;

/// To begin a run of memory costs as much as so many more bytes of it.
constexpr double run_bytes = 4096;

/// Fewer outputs are done sooner than another thread wakes, and so many multiply-adds repay machine code.
constexpr Index least_outputs = 8192;
constexpr double paying_work = 1e8;

/// Halos and short runs of memory cost more than the last cache does, as long as every core finds room there.
double block_bytes() { return lesser(2 * core_cache(), 0x1p21); }

/// Gives it compact strides, with long rows on cache lines of their own, and returns its bytes.
Index lay_out(Cuboid& cuboid, int rank, Index sum_bytes) {
  Index size = 1;
  for (int a = rank - 1; a >= 0; --a) {
    cuboid.strides.at(a) = size * sum_bytes < 4 * Index{cache_line} ? size : round_up(size, cache_line / sum_bytes);
    size = cuboid.strides.at(a) * cuboid.extents.at(a);
  }
  return round_up(size * sum_bytes, Scratch::alignment);
}

template <class Visit>
void for_each_row(const Cuboid& cuboid, int rank, Index sum_bytes, const Visit& visit, int a = 0, Index offset = 0) {
  if (a == rank - 1) return visit(static_cast<Byte*>(cuboid.sums) + offset * sum_bytes, cuboid.extents.at(a));
  for (Index i = 0; i < cuboid.extents.at(a); ++i)
    for_each_row(cuboid, rank, sum_bytes, visit, a + 1, offset + i * cuboid.strides.at(a));
}

}  // namespace

bool Blockwise::suits(const Problem& problem) {
  double footprint = 1;
  for (const Axis& axis : std::span(problem.axes, problem.rank)) footprint *= 1.0 * axis.reach() + 1;
  return problem.form != Form::copy && problem.sum_type != ElementType::other && !holds_integers(problem.sum_type) &&
         footprint <= largest_footprint && !cuts_chains(problem);
}

Blockwise::Blockwise(const Problem& problem, Copied copied, const void* weights, int threads, Compilation compilation)
    : problem_(problem), copied_(copied), sum_bytes_(size_of(problem.sum_type)) {
  choose_extents(threads);
  unsigned uneven = 0;
  bool has_halo = false;
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    blocks_ *= ceil_div(axis.output_extent, extents_.at(a));
    uneven |= axis.output_extent % extents_.at(a) != 0 ? 1U << a : 0;
    has_halo |= axis.filtered && !keeps_sides_.at(a);
    samples_.extents.at(a) = samples_along(a, extents_.at(a));
  }
  outputs_.extents = extents_;
  sample_bytes_ = lay_out(samples_, problem.rank, sum_bytes_);
  output_bytes_ = lay_out(outputs_, problem.rank, sum_bytes_);
  if (compilation == Compilation::once_it_pays && 1.0 * problem.output_count() * problem.weight_count() > paying_work)
    compilation = Compilation::if_available;
  for (unsigned short_axes = 0; short_axes <= uneven; ++short_axes) {
    for (const bool is_copied : {false, true}) {
      if ((short_axes & ~uneven) != 0 || (is_copied ? !copied.input && !has_halo : copied.input)) continue;
      const Problem own = problem_of({short_axes, is_copied});
      const auto made = sums_.try_emplace({short_axes, is_copied}, own, own, weights, instruction_set(), 1,
                                          Kernels::between_functors, compilation);
      task_bytes_ = greater(task_bytes_, sample_bytes_ + output_bytes_ + made.first->second.task_bytes());
    }
  }
}

/// A copy leaves out the samples that a long step passes over. Along the rows, only a far longer one is worth that.
Index Blockwise::copied_step(int a) const {
  const Axis& axis = problem_.axes[a];
  return axis.step / (a == problem_.rank - 1 ? 4 : 1) > axis.reach() + 1 ? axis.reach() + 1 : axis.step;
}

Index Blockwise::samples_along(int a, Index outputs) const {
  const Axis& axis = problem_.axes[a];
  return keeps_sides_.at(a) ? axis.input_extent : (outputs - 1) * copied_step(a) + axis.reach() + 1;
}

/// The axis that loses least is shortened next.
void Blockwise::choose_extents(int threads) {
  // The kernels would negate a fill that was copied.
  const bool may_keep = !problem_.has_odd_side() || !problem_.has_constant_side();
  const auto set = [&](int a, Index outputs) {
    const Axis& axis = problem_.axes[a];
    extents_.at(a) = outputs;
    keeps_sides_.at(a) = may_keep && copied_step(a) == axis.step && outputs == axis.output_extent &&
                         axis.input_extent <= axis.span(outputs);
  };
  for (int a = 0; a < problem_.rank; ++a) set(a, problem_.axes[a].output_extent);
  const auto share = static_cast<double>(greater(ceil_div<Index>(problem_.output_count(), threads), least_outputs));
  for (;;) {
    double samples = 1;
    double outputs = 1;
    double least_loss = unbounded_cycles;
    int best = -1;
    for (int a = problem_.rank - 1; a >= 0; --a) {
      const Axis& axis = problem_.axes[a];
      const double loss =
          (static_cast<double>(axis.reach()) + run_bytes / (samples * static_cast<double>(sum_bytes_))) /
          static_cast<double>(extents_.at(a) * copied_step(a));
      if (extents_.at(a) > 1 && loss < least_loss) least_loss = loss, best = a;
      samples *= static_cast<double>(samples_along(a, extents_.at(a)));
      outputs *= static_cast<double>(extents_.at(a));
    }
    const double bytes = (samples + (copied_.output ? outputs : 0)) * static_cast<double>(sum_bytes_);
    if (best < 0 || (bytes <= block_bytes() && outputs <= share)) return;
    const Index whole = problem_.axes[best].output_extent;
    const Index even = ceil_div(whole, ceil_div(whole, extents_.at(best) - ceil_div<Index>(extents_.at(best), 4)));
    const Index unit = best == problem_.rank - 1 ? cache_line / sum_bytes_ : 12;  // whole vectors, or whole strips
    set(best, even < unit                                ? even
              : round_up(even, unit) < extents_.at(best) ? round_up(even, unit)
                                                         : even / unit * unit);
  }
}

Problem Blockwise::problem_of(Kind kind) const {
  const auto [short_axes, is_copied] = kind;
  Problem own = problem_;
  own.has_functors = own.staged_output = false;
  if (is_copied) own.input_type = own.sum_type;
  if (copied_.output) own.output_type = own.sum_type, own.alpha = Problem().alpha, own.beta = {};
  for (int a = 0; a < own.rank; ++a) {
    Axis& axis = own.axes[a];
    axis.output_extent = (short_axes >> a & 1) != 0 ? axis.output_extent % extents_.at(a) : extents_.at(a);
    if (is_copied) axis.step = copied_step(a);
    if (!keeps_sides_.at(a)) axis.origin = 0, axis.input_extent = axis.span(axis.output_extent);
    if (is_copied) axis.input_stride = samples_.strides.at(a);
    if (copied_.output) axis.output_stride = outputs_.strides.at(a);
    // Functors keep every axis. The kernels are up to twice as fast if they take a box's single tap for a batch.
    const bool is_batch = axis.taps == 1 && axis.origin == 0 && is_inside(axis) && !own.has_factors();
    if (is_batch && own.filtered_rank() > 1) axis = as_batch(axis);
  }
  return own;
}

void Blockwise::run(const Operands& operands, const CuboidAccess& access, const Threads& threads) const {
  const Index tasks = lesser<Index>(threads.count, blocks_);
  const Scratch scratch(tasks * task_bytes_);
  threads.for_each(static_cast<int>(tasks), [&](int task) {
    for (Index n = blocks_ * task / tasks; n < blocks_ * (task + 1) / tasks; ++n)
      do_block(n, operands, access, scratch.data() + task * task_bytes_);
  });
}

void Blockwise::do_block(Index number, const Operands& operands, const CuboidAccess& access, Byte* scratch) const {
  Cuboid samples = samples_;
  Cuboid outputs = outputs_;
  samples.sums = scratch;
  outputs.sums = scratch + sample_bytes_;
  Kind kind{0, copied_.input};
  Index input = 0;
  Index output = 0;
  Index filter = 0;
  for (int a = problem_.rank - 1; a >= 0; --a) {
    const Axis& axis = problem_.axes[a];
    const Index blocks = ceil_div(axis.output_extent, extents_.at(a));
    const Index first = outputs.first.at(a) = std::exchange(number, number / blocks) % blocks * extents_.at(a);
    const Index count = outputs.extents.at(a) = lesser(extents_.at(a), axis.output_extent - first);
    const Index sample = samples.first.at(a) = keeps_sides_.at(a) ? 0 : axis.origin + first * axis.step;
    samples.extents.at(a) = samples_along(a, count);
    kind.first |= count < extents_.at(a) ? 1U << a : 0;
    kind.second |= !keeps_sides_.at(a) && (sample < 0 || sample + axis.span(count) > axis.input_extent);
    input += sample * axis.input_stride;
    output += first * axis.output_stride;
    filter += first * axis.bank_stride;
  }
  if (kind.second) copy_samples(samples, 0, 1, access);
  const Sums& sums = sums_.at(kind);
  const Operands own{
      kind.second ? samples.sums : static_cast<const Byte*>(operands.input) + input * size_of(problem_.input_type),
      copied_.output ? outputs.sums : static_cast<Byte*>(operands.output) + output * size_of(problem_.output_type),
      static_cast<const Byte*>(operands.weights) + filter * size_of(problem_.weight_type)};
  sums.run(sums.summed(), own, {}, scratch + sample_bytes_ + output_bytes_);
  if (copied_.output) access.write(outputs);
}

/// From the axis `a` on, the cuboid may reach beyond the sides. Each index out there is a cuboid of its own.
void Blockwise::copy_samples(Cuboid cuboid, int a, int sign, const CuboidAccess& access) const {
  if (sign == 0 || a == problem_.rank) {
    const SumKernels& kernels = instruction_set().kernels(problem_.sum_type);
    if (sign != 0) access.read(cuboid);
    if (sign > 0) return;
    return for_each_row(cuboid, problem_.rank, sum_bytes_, [&](Byte* row, Index count) {
      sign == 0 ? kernels.fill(row, count, problem_.fill) : kernels.negate(row, count);
    });
  }
  const Axis& axis = problem_.axes[a];
  const Index step = copied_step(a);
  const Index run = step < axis.step ? step : cuboid.extents.at(a);  // of consecutive samples
  for (Index n = 0, first = cuboid.first.at(a), end = cuboid.extents.at(a); n < end; n += cuboid.extents.at(a)) {
    const Index i = first + n / run * axis.step + n % run;
    const Folded<Index> at = axis.fold(i);
    cuboid.first.at(a) = at.index;
    cuboid.extents.at(a) = i >= 0 && i < axis.input_extent ? lesser(run - n % run, axis.input_extent - i) : 1;
    copy_samples(cuboid, a + 1, sign * at.sign, access);
    cuboid.sums = static_cast<Byte*>(cuboid.sums) + cuboid.extents.at(a) * cuboid.strides.at(a) * sum_bytes_;
  }
}

std::string Blockwise::describe() const {
  std::string extents;
  for (int a = 0; a < problem_.rank; ++a) extents += (a == 0 ? "" : " x ") + std::to_string(extents_.at(a));
  return "kernel: " + sums_.begin()->second.name() + " between the functors\ntile: " + extents + " outputs; " +
         std::to_string(task_bytes_ / 1024) + " KiB a thread\n";
}

}  // namespace faltung::detail::host
