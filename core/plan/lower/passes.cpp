// A separable filter, a few factors at a time.
#include <array>

#include "core/call/messages.hpp"
#include "core/plan/lower/rewrites.hpp"
#include "kernels/host/sums.hpp"

namespace faltung::detail {
namespace {

/// No kernel is worth asking for more.
constexpr std::size_t most_factors = 3;

class Passes {
 public:
  Passes(const Node& whole, const PassRules& rules)
      : whole_(whole), rules_(rules), axes_(filtered_axes(whole.problem)) {}

  /// All but the last have a temporary at offset 0.
  std::vector<Node> nodes() const {
    std::vector<Node> passes;
    for (std::size_t end = axes_.size(); end > 0;) {
      const auto pass = [&](std::size_t count) {
        const auto axes = std::span(axes_).subspan(end - count, count);
        Node node = passes.empty() ? first_pass(axes) : later_pass(passes.back(), axes);
        if (count < end && stage_output(node, 0) > most_workspace)
          fail(ErrorCode::out_of_memory, "workspace: the call needs more of it than the address space holds");
        return node;
      };
      std::size_t count = std::min({end, most_factors, axes_.size() - 1});
      while (count > 1 && !fuses(pass(count), count)) --count;
      passes.push_back(pass(count));
      end -= count;
    }
    return passes;
  }

  /// They alternate between two arrays.
  Graph graph() const {
    std::vector<Node> passes = nodes();
    std::array<Index, 2> bytes{};
    for (std::size_t n = 0; n + 1 < passes.size(); ++n)
      bytes.at(n % 2) = greater(bytes.at(n % 2), staged_bytes(passes[n]));
    const Index second = bytes[1] == 0 ? bytes[0] : round_up(bytes[0], workspace_alignment);
    for (std::size_t n = 1; n + 1 < passes.size(); n += 2)
      passes[n].output.offset = passes[n + 1].input.offset = second;
    for (Node& pass : passes) pass.simplify();
    return {std::move(passes), second + bytes[1]};
  }

  /// In multiply-adds, counting each trip through memory as a few of them.
  bool pay() const {
    constexpr double trip = 2;
    double passes = 0;
    double nested = 1;
    double growth = 1;
    for (const int a : axes_) {
      const Axis& axis = whole_.problem.axes[a];
      passes += growth * (static_cast<double>(axis.taps) + trip);
      nested *= static_cast<double>(axis.taps) + 1;
      const Stretch read = axis.samples_read();
      const Index staged = is_extended(a) ? axis.span(axis.output_extent) : read.end - read.begin;
      growth *= static_cast<double>(staged) / static_cast<double>(axis.output_extent);
    }
    return passes < nested;
  }

 private:
  bool knows_fills() const { return rules_.weights != nullptr && !holds_integers(whole_.problem.sum_type); }

  /// Whether the first pass must extend an axis for the later one along it. A boundary commutes with the passes before
  /// it, unless it would negate a fill that the first pass has met, or what they make of its own is not known.
  /// Extending is also the less work where a few outputs wrap around.
  // NOLINTNEXTLINE(misc-no-recursion): into the slower axes
  bool is_extended(int a) const {
    const Problem& problem = whole_.problem;
    const Axis& axis = problem.axes[a];
    const Stretch read = axis.samples_read();
    bool negates_fill = false;
    for (int other = 0; other < problem.rank && axis.has_odd_side(); ++other)
      negates_fill |= other != a && problem.axes[other].has_constant_side() && (other > a || is_extended(other));
    return (!problem.fill.is(0) && (negates_fill || (axis.has_constant_side() && !knows_fills()))) ||
           axis.span(axis.output_extent) < read.end - read.begin;
  }

  /// An axis that is extended has no factor.
  bool fuses(Node pass, std::size_t factors) const {
    if (pass.problem.filtered_rank() > static_cast<int>(factors)) return false;
    pass.simplify();
    return rules_.fuses(pass);
  }

  /// What the factors along the axes after `last` make of the fill.
  Number fill_after(int last) const {
    Number fill = whole_.problem.fill;
    for (auto a = axes_.rbegin(); *a > last && !fill.is(0) && knows_fills(); ++a) {
      const Axis& axis = whole_.problem.axes[*a];
      Problem line{.rank = 1,
                   .axes = {{.origin = 1, .taps = axis.taps, .filtered = true}},
                   .output_type = ElementType::complex128,
                   .sum_type = whole_.problem.sum_type,
                   .weight_type = whole_.problem.weight_type,
                   .is_uncut = whole_.problem.is_uncut,
                   .fill = fill,
                   .beta = {}};
      const Index offset = whole_.weights.offset + axis.first_weight * whole_.weights.element_bytes;
      Complex<double> sum{};
      host::run_general(line, {nullptr, &sum, static_cast<const std::byte*>(rules_.weights) + offset}, {});
      fill = {sum.real, sum.imag};
    }
    return fill;
  }

  void take_factors(Node& node, std::span<const int> axes) const {
    const Index first = whole_.problem.axes[axes.front()].first_weight;
    node.problem.form = axes.size() > 1 ? Form::separable : Form::dense;
    node.weights.advance(first);
    for (Axis& axis : node.problem.axes) axis.first_weight = axis.centre = 0;
    for (const int a : axes) node.problem.axes[a].first_weight = whole_.problem.axes[a].first_weight - first;
  }

  /// The other filtered axes become batches, or filters of one tap if they are extended.
  Node first_pass(std::span<const int> axes) const {
    Node node = whole_;
    for (int a = 0; a < axes.front(); ++a) {
      Axis& other = node.problem.axes[a];
      if (!other.filtered) continue;
      if (is_extended(a)) {
        other.output_extent = other.span(other.output_extent);
        other.taps = other.step = other.dilation = 1;
        continue;
      }
      const Stretch read = other.samples_read();
      node.input.advance(read.begin * other.input_stride);
      other = {.input_extent = read.end - read.begin,
               .input_stride = other.input_stride,
               .output_extent = read.end - read.begin};
    }
    take_factors(node, axes);
    return node;
  }

  Node later_pass(const Node& earlier, std::span<const int> axes) const {
    Node node = reading(earlier, whole_);
    for (const int a : axes) {
      const Axis staged = node.problem.axes[a];
      Axis& along = node.problem.axes[a] = whole_.problem.axes[a];
      if (is_extended(a)) {
        along.origin = 0;
        along.low = along.high = Boundary::ghost;
      } else {
        along.origin -= along.samples_read().begin;
      }
      along.input_extent = staged.input_extent;
      along.input_stride = staged.input_stride;
    }
    node.problem.fill = fill_after(axes.back());
    take_factors(node, axes);
    return node;
  }

  const Node& whole_;
  const PassRules& rules_;
  std::vector<int> axes_;
};

}  // namespace

std::vector<Node> passes_of(const Node& whole, const PassRules& rules) {
  const Passes passes(whole, rules);
  const bool is_one =
      whole.problem.form != Form::separable || whole.problem.filtered_rank() < 2 || rules.fuses(whole) || !passes.pay();
  return is_one ? std::vector{whole} : passes.nodes();
}

std::optional<Graph> in_passes(const Node& whole, const PassRules& rules, const Room& room) {
  // Temporaries of 1,024 bits would dwarf the arrays.
  if (whole.problem.renormalize || whole.problem.sum_type == ElementType::int1024 || !Passes(whole, rules).pay())
    return std::nullopt;
  return within(room, whole, [&](const Node& block) { return Passes(block, rules).graph(); });
}

}  // namespace faltung::detail
