// Chore::extend and Chore::fold_back. The terms of an output along the axis are listed once for a box of the others.
#include "kernels/model/border.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/host/gather/move.hpp"
#include "kernels/host/sums.hpp"

namespace faltung::detail::host {
namespace {

constexpr Index least_of_a_task = 1 << 15;

template <class Sum>
class BorderWorker {
  using Rules = Bordering<Sum>;
  using Total = typename Rules::Total;

  /// The outputs of a box, whose totals lie on the stack.
  static constexpr Index box_size = 8192 / greater(sizeof(Total), sizeof(Complex<double>));

 public:
  BorderWorker(const Problem& problem, const Operands& operands)
      : problem_(problem), operands_(operands), rules_{problem, operands}, axis_(problem.axes[rules_.share.along]) {
    Index room = box_size;
    for (int a = problem.rank - 1; a >= 0; --a) {
      box_[a] = a == rules_.share.along ? 1 : lesser(room, problem.axes[a].output_extent);
      room /= box_[a];
      if (a != rules_.share.along) boxes_ *= ceil_div(problem.axes[a].output_extent, box_[a]);
    }
    for (Index o = 0; o < axis_.output_extent; ++o) {
      Run run{o, 1, terms_.size()};
      run.wall = rules_.for_each_term(o, [&](Index i, double weight) { terms_.push_back({i, weight}); });
      run.end = terms_.size();
      if (runs_.empty() || !continues(runs_.back(), run)) {
        runs_.push_back(run);
      } else {
        ++runs_.back().outputs;
        terms_.resize(run.begin);
      }
    }
  }

  Index boxes() const { return boxes_; }

  void run(Index box) const {
    Place place;
    for (int a = problem_.rank - 1; a >= 0; --a) {
      const Axis& axis = problem_.axes[a];
      const Index count = a == rules_.share.along ? 1 : ceil_div(axis.output_extent, box_[a]);
      const Index first = box % count * box_[a];
      box /= count;
      place.size *= place.extents[a] = lesser(box_[a], axis.output_extent - first);
      place.input += first * axis.input_stride;
      place.output += first * axis.output_stride;
    }
    for (const Run& run : runs_) {
      if (is_copy(run) && is_stored_as_summed() && problem_.input_type == problem_.sum_type) {
        copy(run, place);
        continue;
      }
      const Index most = box_size / place.size;
      for (Index first = 0; first < run.outputs; first += most)
        combine(run, first, lesser(most, run.outputs - first), place);
    }
  }

 private:
  struct Term {
    Index index;
    double weight;
  };

  /// Neighbouring outputs whose terms are those of the first, moved along with them.
  struct Run {
    Index first;
    Index outputs;
    std::size_t begin;
    std::size_t end = 0;
    Total wall = {};
  };

  struct Place {
    Index extents[max_rank] = {};
    Index size = 1;
    Index input = 0;
    Index output = 0;
  };

  bool is_copy(const Run& run) const {
    return run.end == run.begin + 1 && terms_[run.begin].weight == 1 && is_zero(run.wall);
  }

  bool continues(const Run& run, const Run& next) const {
    const bool is_empty = run.begin == run.end && next.begin == next.end && is_zero(run.wall) && is_zero(next.wall);
    return is_empty ||
           (is_copy(run) && is_copy(next) && terms_[next.begin].index == terms_[run.begin].index + run.outputs);
  }

  bool is_stored_as_summed() const {
    return problem_.output_type == problem_.sum_type && problem_.alpha.is(1) && problem_.beta.is(0);
  }

  const Byte* input_at(const Place& place, Index index) const {
    return static_cast<const Byte*>(operands_.input) +
           (place.input + index * axis_.input_stride) * size_of(problem_.input_type);
  }

  Byte* output_at(const Place& place, Index index) const {
    return static_cast<Byte*>(operands_.output) +
           (place.output + index * axis_.output_stride) * size_of(problem_.output_type);
  }

  /// A null stride stands for a compact array.
  void move(const Place& place, Index outputs, Index bytes, Byte* to, Index Axis::*to_stride, const Byte* from,
            Index Axis::*from_stride) const {
    Box box;
    Index pitch = bytes;
    for (int a = problem_.rank - 1; a >= 0; --a) {
      const auto step = [&](Index Axis::*stride) {
        return stride == nullptr ? pitch : problem_.axes[a].*stride * bytes;
      };
      const Index extent = a == rules_.share.along ? outputs : place.extents[a];
      box.add(0, extent, step(from_stride), step(to_stride));
      pitch *= extent;
    }
    box.move(to, from, bytes);
  }

  void copy(const Run& run, const Place& place) const {
    move(place, run.outputs, sizeof(Sum), output_at(place, run.first), &Axis::output_stride,
         input_at(place, terms_[run.begin].index), &Axis::input_stride);
  }

  void combine(const Run& run, Index first, Index outputs, const Place& place) const {
    const Index size = outputs * place.size;
    alignas(cache_line) Byte moved[box_size * greater(sizeof(Sum), sizeof(Complex<double>))];
    auto* const sums = reinterpret_cast<Sum*>(moved);
    Total totals[box_size];
    std::fill_n(totals, size, Total{});
    for (const Term& term : std::span(terms_).subspan(run.begin, run.end - run.begin)) {
      move(place, outputs, size_of(problem_.input_type), moved, nullptr, input_at(place, term.index + first),
           &Axis::input_stride);
      const auto add = [&](const auto& sample) {
        for (Index n = 0; n < size; ++n) totals[n] = Rules::added(term.weight, sample(n), totals[n]);
      };
      problem_.input_type == problem_.sum_type ? add([&](Index n) { return sums[n]; })
                                               : add(typename ArrayReader<Sum>::Line{moved, problem_.input_type, 0, 1});
    }

    const Index bytes = size_of(problem_.output_type);
    Byte* const output = output_at(place, run.first + first);
    const auto sum = [&, wall = run.wall](Index n) { return convert<Sum>(plus(totals[n], wall)); };
    const auto scaling = Scaling<Sum>::of(problem_.alpha, problem_.beta);
    if (scaling.accumulates) move(place, outputs, bytes, moved, nullptr, output, &Axis::output_stride);
    if (is_stored_as_summed()) {
      for (Index n = 0; n < size; ++n) sums[n] = sum(n);
    } else if (is_real_addition()) {
      for (Index n = 0; n < size; ++n) sums[n] = plus(sum(n), sums[n]);
    } else {
      for (Index n = 0; n < size; ++n) scaling.store_as(moved, problem_.output_type, n, sum(n));
    }
    move(place, outputs, bytes, output, &Axis::output_stride, moved, nullptr);
  }

  /// Whether storing is that, which needs no FMA.
  bool is_real_addition() const {
    return !is_exact<Sum> && problem_.output_type == problem_.sum_type && problem_.alpha.is(1) && problem_.beta.is(1);
  }

  const Problem& problem_;
  const Operands& operands_;
  Rules rules_;
  const Axis& axis_;
  Index box_[max_rank] = {};
  Index boxes_ = 1;
  std::vector<Term> terms_;
  std::vector<Run> runs_;
};

}  // namespace

void cross_border(const Problem& problem, const Operands& operands, const Threads& threads) {
  with_arithmetic(problem, [&]<class Arithmetic>(Tag<Arithmetic>) {
    const BorderWorker<typename Arithmetic::Sum> worker(problem, operands);
    const Index boxes = worker.boxes();
    const auto tasks =
        static_cast<int>(std::min<Index>({threads.count, boxes, problem.output_count() / least_of_a_task + 1}));
    threads.for_each(tasks, [&](int task) {
      for (Index box = boxes * task / tasks; box < boxes * (task + 1) / tasks; ++box) worker.run(box);
    });
  });
}

}  // namespace faltung::detail::host
