// Writes the chains of a thread that gathers. The innermost taps are unrolled, where the outputs of a run share
// samples.
#include <array>
#include <bit>
#include <functional>

#include <faltung/detail/model/chains.hpp>

#include "kernels/gpu/gather/code.hpp"
#include "kernels/model/taps.hpp"

namespace faltung::detail::gpu {
namespace {

/// The multiply-adds of floats in the body of a loop. More would take longer to compile, and spill.
constexpr Index most_unrolled = 320;

/// A tap along one axis, or the place of a weight: a variable that is at most `most`, if there is one, and a constant.
struct Count {
  std::string variable = {};
  Index most = 0;
  Index constant = 0;
};

using Tap = std::array<Count, max_rank>;

/// The name of a Term for each output of the run.
using Terms = std::vector<std::string>;

class SumWriter {
 public:
  SumWriter(const Problem& problem, const Hints& hints, const GatherBlocking& blocking, const bool (&inside)[max_rank])
      : problem_(problem),
        hints_(hints),
        blocking_(blocking),
        inside_(inside),
        axes_(filtered_axes(problem)),
        words_(greater(size_of(problem.sum_type) / 4, 1)),
        a_tap_(words_ * (holds_complex(problem.weight_type) || problem.renormalize ? 2 : 1) *
               (holds_integers(problem.sum_type) ? 2 : 1)),
        unrolled_(greater<Index>(
            most_unrolled / blocking.run / (problem.renormalize ? 3 * words_ : greater(a_tap_ / 2, 1)), 1)) {}

  std::pair<std::string, GatherEffort> operator()() && {
    Terms terms = zeros();
    if (problem_.form == Form::star) {
      add_star(terms);
    } else if (problem_.form == Form::sparse && hints_.knows_weights) {
      add_listed(terms);
    } else if (cuts_chains(problem_)) {
      add_part(terms);
    } else if (problem_.form != Form::copy) {
      add_box(0, {}, {}, terms);
    }
    for (int r = 0; r < blocking_.run; ++r) {
      const std::string total = problem_.renormalize ? weight({.constant = problem_.weight_count()}, r) : "Weight{}";
      code_.add(text_of("sums[", r, "] = ",
                        problem_.form == Form::copy ? sample({}, r)
                                                    : text_of("Arithmetic::finish(", terms[r], ", ", total, ")")),
                problem_.renormalize ? 20 : 0);
    }
    effort_.instructions = code_.instructions;
    return {std::move(code_.text), effort_};
  }

 private:
  Terms zeros() const { return Terms(blocking_.run, "Term{}"); }

  /// Adds to the `count` of such loads, unless it is known.
  std::string load(const std::string& element, double& count) {
    const int before = code_.statements;
    std::string name = code_.let(element);
    count += (code_.statements - before) * code_.turns();
    return name;
  }

  std::string weight(const Count& place, int r) {
    const Index constant = place.constant + Index{r} * blocking_.spacing() * problem_.axes[blocking_.axis].bank_stride;
    const std::string first = place.variable.empty() ? "weights" : code_.let("weights + " + place.variable);
    return load(text_of(first, "[", constant, "]"), effort_.weights);
  }

  /// The index of the sample of output r along an axis, or else its name once it is folded.
  struct Coordinate {
    std::string index;
    Index constant = 0;
    std::string sign = {};  ///< empty if it is 1
  };

  Coordinate coordinate(int a, const Count& tap, int r) {
    const Axis& axis = problem_.axes[a];
    const std::string first =
        code_.let(text_of("i", a, " * ", axis.step,
                          tap.variable.empty() ? "" : text_of(" + ", tap.variable, " * Offset{", axis.dilation, "}")),
                  0.5);
    const Index least =
        axis.origin + tap.constant * axis.dilation + (a == blocking_.axis ? r * blocking_.spacing() : 0) * axis.step;
    const Index most = least + (axis.output_extent - blocking_.reach(a)) * axis.step + tap.most * axis.dilation;
    const bool is_low = least < 0;
    const bool is_high = most >= axis.input_extent;
    if (inside_[a] || (!is_low && !is_high)) return {first, least};

    const auto side = [](Boundary boundary) { return text_of("Boundary{", static_cast<int>(boundary), "}"); };
    const std::string index = text_of(first, " + Offset{", least, "}");
    const bool once = folds_once(axis.low, -least, axis.input_extent) &&
                      folds_once(axis.high, most + 1 - axis.input_extent, axis.input_extent);
    const std::string sides = text_of(side(axis.low), ", ", side(axis.high), ", ");
    const std::string folded = once ? code_.let(text_of("fold_once<", sides, is_low, ", ", is_high, ", ",
                                                        axis.input_extent, ", Offset>(", index, ")"),
                                                is_low && is_high ? 5 : 3)
                                    : code_.let(text_of("fold_often<", sides, axis.input_extent, ", ", least, ", ",
                                                        most, ", Offset>(", index, ")"),
                                                axis.has_odd_side() ? 10 : 6);
    const auto alters = [](Boundary boundary) { return Edge<Index>::of(boundary, false, 2).sign != 1; };
    const bool has_sign = ((is_low || !once) && alters(axis.low)) || ((is_high || !once) && alters(axis.high));
    return {folded + ".index", 0, has_sign ? folded + ".sign" : ""};
  }

  /// The parts of its address go from those that most samples share to those that change the fastest.
  std::string sample(const Tap& tap, int r) {
    std::string pointer = "input";
    std::string sign;
    Index constant = 0;
    const auto add_axis = [&](int a) {
      const Coordinate at = coordinate(a, tap.at(a), r);
      const Index stride = problem_.axes[a].input_stride;
      constant += at.constant * stride;
      if (stride != 0) pointer = code_.let(text_of(pointer, " + ", at.index, " * Offset{", stride, "}"));
      if (!at.sign.empty()) sign = sign.empty() ? at.sign : code_.let(text_of(sign, " * ", at.sign));
    };
    for (int a = 0; a < problem_.rank; ++a) {
      if (!problem_.axes[a].filtered) add_axis(a);
    }
    std::ranges::for_each(axes_, add_axis);
    std::string name = load(text_of(pointer, "[", constant, "]"), effort_.samples);
    if (problem_.input_type != problem_.sum_type) name = code_.let(text_of("convert_fast<Sum>(", name, ")"), 4);
    if (!sign.empty() && problem_.has_odd_side())
      name = code_.let(text_of(sign, " < 0 ? negate(", name, ") : ", name), words_);
    if (!sign.empty() && problem_.has_constant_side()) name = code_.let(text_of(sign, " == 0 ? fill : ", name), words_);
    return name;
  }

  Terms terms_at(const Tap& tap) {
    Terms terms;
    for (int r = 0; r < blocking_.run; ++r)
      terms.push_back(code_.let(text_of("Arithmetic::term(", sample(tap, r), ")"), problem_.renormalize ? 3 : 0));
    return terms;
  }

  void add_terms(const Count& place, const Terms& terms, Terms& sums) {
    const bool may_skip = problem_.form == Form::sparse && !hints_.knows_weights;
    for (int r = 0; r < blocking_.run; ++r) {
      const std::string w = weight(place, r);
      const std::string test = may_skip ? text_of("Arithmetic::skips(", w, ") ? ", sums[r], " : ") : "";
      sums[r] = code_.let(text_of(test, "Arithmetic::add(", w, ", ", terms[r], ", ", sums[r], ")"), a_tap_);
    }
  }

  using Add = std::function<void(const Count&)>;

  /// A loop of about so many `turns`, whose variable goes from `begin` by `each` while that many are left before `end`.
  /// `add(count)` changes the `sums`, and is called for `first` and those that follow, with the variable.
  void loop(const std::string& begin, const std::string& end, Index each, Index turns, Count first, Terms& sums,
            const Add& add) {
    Terms carried;
    for (const std::string& sum : sums)
      code_.add(text_of("Term ", carried.emplace_back(code_.new_name()), " = ", sum), 0);
    const std::string k = first.variable = code_.new_name();
    code_.open(text_of("for (int ", k, " = ", begin, "; ", k, " + ", each, " <= ", end, "; ", k, " += ", each, ")"),
               static_cast<double>(turns));
    effort_.waits += code_.turns();
    sums = carried;
    for (Index n = 0; n < each; ++n, ++first.constant) add(first);
    for (int r = 0; r < blocking_.run; ++r) code_.add(text_of(carried[r], " = ", sums[r]), 1.0 / blocking_.run);
    code_.close();
    sums = carried;
  }

  /// Calls `add(count)` for each of [begin, end). There is a loop if they are over `most`.
  void for_each(Index begin, Index end, Index most, Terms& sums, const Add& add) {
    if (end - begin > most) {
      const Index each = (end - begin) / ceil_div(end - begin, most);
      const Index turns = (end - begin) / each;
      loop("0", text_of(turns * each), each, turns, {"", (turns - 1) * each, begin}, sums, add);
      begin += turns * each;
    }
    for (; begin < end; ++begin) add({.constant = begin});
  }

  /// How many taps along filtered axis f can be unrolled, with all those of the later ones.
  Index unrolled_along(std::size_t f) const {
    auto most = static_cast<double>(unrolled_);
    for (const int a : std::span(axes_).subspan(f + 1)) most /= static_cast<double>(problem_.axes[a].taps);
    return static_cast<Index>(greater(most, 1.0));
  }

  /// Tap k of filtered axis f, with all of the later ones. `place` counts the taps of the axes before it.
  // NOLINTNEXTLINE(misc-no-recursion): one level for each axis
  void add_slice(std::size_t f, const Count& k, Tap tap, const Count& place, Terms& sums) {
    const Axis& axis = problem_.axes[axes_[f]];
    const bool is_separable = problem_.form == Form::separable;
    tap.at(axes_[f]) = k;
    Count own{k.variable, 0, axis.first_weight + k.constant};
    if (!is_separable) own.constant += place.constant * axis.taps;
    if (!is_separable && !place.variable.empty())
      own.variable = code_.let(text_of(place.variable, " * ", axis.taps, k.variable.empty() ? "" : " + ", k.variable));
    if (f + 1 == axes_.size()) return add_terms(own, terms_at(tap), sums);
    if (!is_separable) return add_box(f + 1, tap, own, sums);
    Terms pass = zeros();
    add_box(f + 1, tap, {}, pass);
    add_terms(own, pass, sums);
  }

  // NOLINTNEXTLINE(misc-no-recursion): likewise
  void add_box(std::size_t f, const Tap& tap, const Count& place, Terms& sums) {
    for_each(0, problem_.axes[axes_[f]].taps, unrolled_along(f), sums,
             [&](const Count& k) { add_slice(f, k, tap, place, sums); });
  }

  /// See Cut. The last part of a line may be shorter than the others.
  void add_part(Terms& sums) {
    const Cut cut = Cut::of(problem_);
    const Index taps = problem_.axes[cut.axis].taps;
    const Index in_a_line = ceil_div(taps, cut.taps);
    const Count line{code_.let(text_of("part / ", in_a_line))};
    const auto f = static_cast<std::size_t>(std::ranges::find(axes_, cut.axis) - axes_.begin());
    Tap tap;
    Index inner = 1;
    for (std::size_t before = f; before-- > 0; inner *= problem_.axes[axes_[before]].taps) {
      const Index own = problem_.axes[axes_[before]].taps;
      tap.at(axes_[before]) = {code_.let(text_of(line.variable, " / ", inner, " % ", own)), own - 1};
    }
    const std::string begin = code_.let(text_of("part % ", in_a_line, " * ", cut.taps));
    const std::string end = code_.let(text_of("lesser(", begin, " + ", cut.taps, ", ", taps, ")"));
    const auto each =
        static_cast<Index>(std::bit_floor<std::size_t>(std::min({unrolled_along(f), cut.taps, Index{32}})));
    const Add add = [&](const Count& k) { add_slice(f, k, tap, line, sums); };
    loop(begin, end, each, cut.taps / each, {"", taps - each}, sums, add);
    const std::string rest = text_of(end, " - (", end, " - ", begin, ") % ", each);
    if (each > 1) loop(rest, end, 1, greater(cut.taps % each, taps % cut.taps % each), {"", taps - 1}, sums, add);
  }

  void add_star(Terms& sums) {
    const Index most = greater<Index>(unrolled_ / std::ssize(axes_), 1);
    for (Arm arm{0, static_cast<int>(axes_.size()) - 1}; arm.exists(); ++arm.number) {
      Tap tap;
      for (const int a : axes_) tap.at(a).constant = problem_.axes[a].centre;
      const Axis& axis = problem_.axes[axes_[arm.axis()]];
      for_each(arm.begin(axis), arm.end(axis), most, sums, [&](const Count& k) {
        tap.at(axes_[arm.axis()]) = k;
        add_terms({k.variable, 0, axis.first_weight + k.constant}, terms_at(tap), sums);
      });
    }
  }

  /// A long list is a table in the code.
  void add_listed(Terms& sums) {
    const std::vector<Index>& places = hints_.nonzero;
    const bool has_table = std::ssize(places) > unrolled_;
    if (has_table) {
      code_.text += "static constexpr unsigned places[] = {";
      for (const Index place : places) code_.text += text_of(place, ",");
      code_.text += "};\n";
    }
    for_each(0, std::ssize(places), has_table ? greater<Index>(unrolled_ / 4, 1) : unrolled_, sums,
             [&](const Count& n) {
               Tap tap;
               if (n.variable.empty()) {
                 for (const int a : axes_) tap.at(a).constant = tap_at(problem_, places[n.constant]).at(a);
                 return add_terms({.constant = places[n.constant]}, terms_at(tap), sums);
               }
               const std::string place = load(text_of("places[", n.variable, " + ", n.constant, "]"), effort_.weights);
               Index inner = 1;
               for (auto a = axes_.rbegin(); a != axes_.rend(); inner *= problem_.axes[*a++].taps) {
                 const Index taps = problem_.axes[*a].taps;
                 if (taps > 1)
                   tap.at(*a) = {code_.let(text_of("static_cast<int>(", place, " / ", inner, " % ", taps, ")"), 3),
                                 taps - 1};
               }
               add_terms({place}, terms_at(tap), sums);
             });
  }

  const Problem& problem_;
  const Hints& hints_;
  const GatherBlocking& blocking_;
  const bool (&inside_)[max_rank];
  std::vector<int> axes_;  ///< that are filtered
  int words_;              ///< of a sum
  int a_tap_;              ///< the instructions
  Index unrolled_;         ///< taps
  Statements code_;
  GatherEffort effort_{.waits = 1};
};

}  // namespace

std::pair<std::string, GatherEffort> write_sums(const Problem& problem, const Hints& hints,
                                                const GatherBlocking& blocking, const bool (&inside)[max_rank]) {
  return SumWriter(problem, hints, blocking, inside)();
}

}  // namespace faltung::detail::gpu
