#include "mpi/excerpt.hpp"

#include <algorithm>

namespace faltung::detail::distributed {

Excerpt::Excerpt(const Dependencies& step, Boxes wanted)
    : step_(&step), wanted_(std::move(wanted)), needed_(step.needs(wanted_)) {
  for (int n = 0; n < std::ssize(needed_); ++n) {
    if (step.node(n).op != Op::filter || !needed_[n] || volume(*needed_[n]) == 0) continue;
    const int x = step.node(n).operands[0];
    const Box& read = *needed_[x];
    for (Index a = 0; a < std::ssize(read); ++a) {
      if (!step.reach(n).axis(a).filtered) continue;
      Range& frame = frames_.try_emplace({std::ssize(read), a, step.node(x).extents[a]}, read[a]).first->second;
      frame = hull(frame, read[a]);
    }
  }
  compute(wanted_);
}

Boxes Excerpt::framed(std::span<const Indices> extents) const {
  Boxes boxes = wanted_;
  for (std::size_t n = 0; n < boxes.size(); ++n) {
    if (!boxes[n] || step_->node(step_->top(n)).extents != extents[n]) continue;
    Box& box = *boxes[n];
    for (Index a = 0; a < std::ssize(box); ++a) {
      const auto frame = frames_.find({std::ssize(box), a, extents[n][a]});
      if (frame != frames_.end()) box[a] = hull(box[a], frame->second);
      if (!step_->is_periodic(step_->top(n))[a]) box[a] = intersection(box[a], {0, extents[n][a]});
    }
  }
  return boxes;
}

Box Excerpt::operand_box(int n, const Box& box, int operand) const {
  if (step_->node(n).op != Op::filter) return step_->through(box, operand, &step_->node(n));
  const Reach& reach = step_->reach(n);
  const Axes run_on = step_->run_on(n, *needed_[n]);
  Box held = box;
  for (Index a = 0; a < std::ssize(held); ++a) {
    if (reach.axis(a).filtered) held[a] = frames_.at({std::ssize(held), a, step_->node(operand).extents[a]});
  }
  return reach.completed(held, reach.closed(box, run_on), run_on);
}

void Excerpt::compute(Boxes results) {
  computed_ = std::move(results);
  boxes_.assign(needed_.size(), {});
  const auto ask = [&](int n, const Box& box) {
    if (std::ranges::find(boxes_[n], box) == boxes_[n].end()) boxes_[n].push_back(box);
  };
  for (std::size_t n = 0; n < computed_.size(); ++n) {
    if (computed_[n]) ask(step_->top(n), step_->through(*computed_[n], step_->top(n)));
  }
  for (auto n = static_cast<int>(boxes_.size()); n-- > 0;) {
    for (const Box& box : boxes_[n]) {
      for (const int x : step_->node(n).operands) {
        if (x >= 0 && volume(box) > 0) ask(x, operand_box(n, box, x));
      }
    }
  }
  loads_.clear();
  held_.assign(step_->whole().recording->inputs_, {});
  needed_inputs_ = held_;
  for (int n = 0; n < std::ssize(boxes_); ++n) {
    const step::Node& node = step_->node(n);
    if (node.op != Op::load) continue;
    for (const Box& box : boxes_[n]) {
      if (volume(box) == 0) continue;
      loads_.push_back({node.index, box});
      include(held_[node.index], box);
      include(needed_inputs_[node.index], *needed_[n]);
    }
  }
}

int Excerpt::filtered(step::Recording& recording, int n, const Box& box, int x) const {
  const step::Node& node = step_->node(n);
  const step::Filter& whole = step_->whole().recording->filters[node.index];
  const Reach& reach = step_->reach(n);
  const Box closed = reach.closed(box, step_->run_on(n, *needed_[n]));
  const Indices& strides = recording.nodes[x].strides;
  Canonical part = reach.restricted(closed, operand_box(n, box, node.operands[0]), strides,
                                    step::compact_strides(extents_of(closed), strides));
  part.outputs = extents_of(closed);
  int result = recording.add_filter({std::move(part), whole.weights, whole.options, {}, {}}, x);
  // The method is chosen as it is for the whole array.
  recording.filters[recording.nodes[result].index].canonical.outputs = whole.canonical.outputs;
  for (int a = 0; a < std::ssize(box); ++a) {
    const std::array depths{closed[a].begin - box[a].begin, box[a].end - closed[a].end};
    if (closed[a] != box[a]) result = recording.padded(result, a, depths, Boundary::constant, 0);
  }
  return result;
}

step::Recorded Excerpt::record(const Executor& executor, std::span<const Indices> strides) const {
  const auto recording = std::make_shared<step::Recording>(step_->whole().recording->reopened(&executor));
  recording->counts_ = false;
  const auto with_number = [&](Op op, int x, Index number) {
    return recording->operate(op, std::array{x, recording->number(step::handle_of(number))});
  };
  std::vector<std::vector<int>> places(boxes_.size());
  const auto place_of = [&](int n, const Box& box) {
    return places[n][std::ranges::find(boxes_[n], box) - boxes_[n].begin()];
  };
  const auto recorded = [&](int n, const Box& box) {
    step::Node node = step_->node(n);
    if (node.is_number()) return n;
    const Indices whole = std::exchange(node.extents, extents_of(box));
    node.strides = step::compact_strides(node.extents, node.strides);
    // Only an adjoint reads an empty array, and none of its elements.
    if (volume(box) == 0) return recording->add({Op::position, node.type, {-1, -1, -1}, 0, node.extents, node.strides});
    if (node.op == Op::load) {
      node.index = recording->inputs_++;
      node.strides = strides[node.index - held_.size()];
    }
    for (int& x : node.operands) x = x < 0 ? x : place_of(x, operand_box(n, box, x));
    if (node.op == Op::filter) return filtered(*recording, n, box, node.operands[0]);
    if (node.op == Op::view) return recording->reshaped(node.operands[0], node.extents);
    int x = recording->add(node);
    if (node.op != Op::position) return x;
    const Range range = box[node.index];
    if (range.begin != 0) x = with_number(Op::add, x, range.begin);
    return range.begin < 0 || range.end > whole[node.index] ? with_number(Op::remainder, x, whole[node.index]) : x;
  };
  for (int n = 0; n < std::ssize(boxes_); ++n) {
    for (const Box& box : boxes_[n]) places[n].push_back(recorded(n, box));
  }

  step::Recorded part{recording, std::vector<int>(computed_.size(), -1)};
  for (std::size_t n = 0; n < computed_.size(); ++n) {
    if (!computed_[n]) continue;
    const int x = place_of(step_->top(n), step_->through(*computed_[n], step_->top(n)));
    const step::Node& result = step_->node(step_->whole().results[n]);
    part.results[n] = result.op == Op::reduce ? recording->reduce(x, static_cast<Reduction>(result.index)) : x;
  }
  recording->close();
  return part;
}

double Excerpt::work() const {
  double elements = 0;
  for (int n = 0; n < std::ssize(boxes_); ++n) {
    for (const Box& box : boxes_[n]) elements += step_->node(n).op == Op::filter ? static_cast<double>(volume(box)) : 0;
  }
  for (const auto& box : computed_) elements += box && elements == 0 ? static_cast<double>(volume(*box)) : 0;
  return elements;
}

}  // namespace faltung::detail::distributed
