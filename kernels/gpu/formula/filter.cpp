// A plain call that no tile takes, as a Formula: the generated kernels know walls, and weights that vary.
#include <array>

#include "kernels/gpu/formula/kernel.hpp"
#include "kernels/model/pass.hpp"

namespace faltung::detail::gpu {
namespace {

/// Under more taps, rims or gathering cost less than what a tile gains.
constexpr Index most_taps = 64;

/// The numbers of the Formula are the weights, as they are packed, and then its constants.
constexpr std::size_t most_numbers = most_taps + 2 * max_rank + 2;

class FilterKernel final : public PreparedKernel {
 public:
  FilterKernel(const Problem& problem, std::span<const Walls> walls, const Conditions& conditions)
      : is_bank_(problem.is_bank()), kernel_(fused(formula_of(problem, walls, conditions), conditions).kernel) {}

  void run(const Problem& problem, const Operands& operands, const LaunchContext& context) const override {
    std::array<Word, most_numbers> numbers;
    for (Index n = 0; n < problem.weight_count() && !is_bank_; ++n)
      numbers.at(n) = formula::weight_at(problem, operands.host_weights, n);
    std::ranges::copy(constants_, numbers.begin() + most_taps);
    const std::array addresses{const_cast<void*>(operands.input), operands.output, const_cast<void*>(operands.weights)};
    kernel_->run({addresses.data(), numbers.data()}, context.site);
  }

  std::string name() const override { return "specialised formula"; }
  std::string describe() const override { return "kernel: " + name() + "\ntile: " + kernel_->describe() + "\n"; }
  bool needs_weights_in_memory() const override { return is_bank_; }
  bool exists() const { return kernel_ != nullptr; }

 private:
  formula::Formula formula_of(Problem problem, std::span<const Walls> walls, const Conditions& conditions) {
    formula::Formula f{.rank = problem.rank, .terms = {}, .layouts = {}, .passes = {}, .taps = {}, .results = {}};
    const auto constant = [&](const Word& word) {
      constants_.push_back(word);
      return static_cast<int>(most_taps + constants_.size()) - 1;
    };
    f.layouts = {{.array = 0,
                  .type = problem.input_type,
                  .misalignment = static_cast<unsigned char>(conditions.input_address % 16)},
                 {.array = 1, .type = problem.output_type}};
    // Arrays of the same strides mostly lie alike too.
    if (std::all_of(problem.axes, problem.axes + f.rank,
                    [](const Axis& axis) { return axis.input_stride == axis.output_stride; }))
      f.layouts[1].misalignment = f.layouts[0].misalignment;
    if (is_bank_) f.layouts.push_back({.array = 2, .type = problem.weight_type});
    formula::Pass pass{.bank = is_bank_ ? 2 : -1,
                       .fill = constant(formula::in_sums(problem, problem.fill)),
                       .weight_type = problem.weight_type};
    for (int a = 0; a < f.rank; ++a) {
      Axis& axis = problem.axes[a];
      axis.user_axis = a;
      pass.input_extents[a] = axis.input_extent;
      f.extents[a] = pass.output_extents[a] = axis.output_extent;
      for (formula::Layout& layout : f.layouts) {
        layout.extents[a] = layout.array == 0 ? axis.input_extent : axis.output_extent;
        layout.strides[a] = std::array{axis.input_stride, axis.output_stride, axis.bank_stride}.at(layout.array);
      }
    }
    spell(pass, problem, filtered_axes(problem), walls, conditions.host_weights, constant,
          [&](formula::Tap tap, Index weight) {
            tap.weight = static_cast<int>(weight);
            f.taps.push_back(tap);
          });
    pass.taps = static_cast<int>(f.taps.size());
    f.passes = {pass};

    const auto add = [&](Op op, ElementType type, int first, int second = -1, int index = 0) {
      f.terms.push_back({op, type, 0, {first, second, -1}, index});
      return static_cast<int>(f.terms.size()) - 1;
    };
    const auto as = [&](ElementType type, int n) { return f.terms[n].type == type ? n : add(Op::convert, type, n); };
    int sum = add(Op::filter, problem.sum_type, as(problem.sum_type, add(Op::load, problem.input_type, -1)));
    if (!problem.alpha.is(1))
      sum = add(Op::multiply, problem.sum_type,
                add(Op::number, problem.sum_type, -1, -1, constant(formula::in_sums(problem, problem.alpha))), sum);
    f.results = {{as(problem.output_type, sum), 1}};
    return f;
  }

  bool is_bank_;
  std::vector<Word> constants_;
  std::shared_ptr<const formula::Kernel> kernel_;
};

}  // namespace

std::shared_ptr<const PreparedKernel> prepare_as_formula(const Problem& problem, std::span<const Walls> walls,
                                                         const Conditions& conditions) {
  const Axis& x = problem.axes[problem.rank - 1];
  const bool has_rows = x.input_stride == 1 && x.output_stride == 1 && x.output_extent >= 32;
  const bool is_plain =
      problem.beta.is(0) && (problem.alpha.is(1) || !holds_complex(problem.sum_type)) && !problem.is_gated;
  if (!has_rows || !is_plain || problem.weight_count() > most_taps ||
      (!problem.is_bank() && conditions.host_weights == nullptr) ||
      (problem.form == Form::separable && problem.filtered_rank() > 1) ||
      formula::obstacle_to_passes(problem, !walls.empty()) != nullptr) {
    return nullptr;
  }
  const auto kernel = std::make_shared<const FilterKernel>(problem, walls, conditions);
  return kernel->exists() ? kernel : nullptr;
}

}  // namespace faltung::detail::gpu
