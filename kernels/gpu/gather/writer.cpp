// The frame of a kernel that gathers: which outputs a thread has, and how they are stored.
#include <algorithm>

#include <faltung/detail/model/chains.hpp>

#include "kernels/gpu/compile/compilation.hpp"
#include "kernels/gpu/gather/code.hpp"
#include "kernels/model/traffic.hpp"

namespace faltung::detail {

Source gather_parts_source();

namespace gpu {
namespace {

constexpr int warp_multiple = 64;

bool has_long_offsets(const Problem& problem) {
  double reach = static_cast<double>(problem.weight_count());
  for (const Axis& axis : std::span(problem.axes, problem.rank)) {
    const double indices =
        4096.0 * axis.step + 2.0 * axis.input_extent + axis.span(axis.output_extent) + magnitude(axis.origin);
    reach += indices * (1.0 + magnitude(axis.input_stride)) +
             1.0 * axis.output_extent * (magnitude(axis.output_stride) + axis.bank_stride);
  }
  return reach >= 0x1p31;
}

class Writer {
 public:
  Writer(const Problem& problem, const Hints& hints, const GatherBlocking& blocking)
      : problem_(problem),
        hints_(hints),
        blocking_(blocking),
        by_input_(axes_by(problem, &Axis::input_stride)),
        by_output_(axes_by(problem, &Axis::output_stride)) {
    // Samples that are only copied keep their type.
    if (problem.form == Form::copy && problem.input_type == problem.output_type && !scales() && !accumulates())
      problem_.sum_type = problem.input_type;
    for (int a = 0; a < problem.rank; ++a) threads_ *= blocking.threads[a];
    code_.threads = round_up(threads_ * blocking.parts, warp_multiple);
  }

  GatherCode operator()() && {
    const std::string types = text_of("using Offset = ", has_long_offsets(problem_) ? "Index" : "int",
                                      ";\nusing Sum = ", name_in_source(problem_.sum_type),
                                      ";\nusing Weight = ", name_in_source(problem_.weight_type),
                                      ";\nusing Output = ", name_in_source(problem_.output_type),
                                      ";\nusing Arithmetic = ", problem_.renormalize ? "Renormalized" : "Plain",
                                      "<Sum, Weight>;\nusing Term = Arithmetic::Term;\n");
    std::string body = locate();
    body += text_of("Sum sums[", blocking_.run, "] = {};\n");
    body += cuts_chains(problem_) ? sums_of_parts() : text_of("if (is_active) {\n", sums(), "}\n");
    body += "is_active &= threads == 0;\n";
    body += exchanges() ? store_exchanged() : store_own();
    code_.text =
        text_of(types, "FALTUNG_DEVICE void gather(const GatherArguments& p, unsigned blocks) {\n", body, "}\n");
    return std::move(code_);
  }

 private:
  bool scales() const { return !problem_.alpha.is(1); }
  bool accumulates() const { return !problem_.beta.is(0); }
  Index extent(int a) const { return problem_.axes[a].output_extent; }
  /// Of output r of a run, from the first.
  Index distance(int r) const { return Index{r} * blocking_.spacing(); }

  /// A thread at an end moves back, so that all its outputs exist, and leaves those before its `start` to others.
  std::string moved_back(int a) const {
    const Index last = extent(a) - blocking_.reach(a);
    const int spacing = a == blocking_.axis ? blocking_.spacing() : 1;
    if (spacing == 1) return text_of("lesser<Offset>(start", a, ", ", last, ")");
    return text_of("start", a, " - (greater<Offset>(start", a, " - ", last, ", 0) + ", spacing - 1, ") / ", spacing,
                   " * ", spacing);
  }

  std::string locate() {
    std::string text = "unsigned threads = thread_index();\n";
    std::string is_active = text_of("threads < ", blocking_.parts);
    std::string filter;
    for (const int a : by_input_) {
      const Index tiles = ceil_div<Index>(extent(a), blocking_.tile(a));
      code_.blocks *= tiles;
      text += text_of("const Offset corner", a, " = static_cast<Offset>(blocks % ", tiles, ") * ", blocking_.tile(a),
                      ";\nblocks /= ", tiles, ";\nconst Offset start", a, " = corner", a,
                      " + static_cast<Offset>(threads % ", blocking_.threads[a], ") * ", blocking_.pitch(a),
                      ";\nthreads /= ", blocking_.threads[a], ";\nconst Offset i", a, " = ", moved_back(a), ";\n");
      if (extent(a) % blocking_.tile(a) != 0) is_active += text_of(" && start", a, " < ", extent(a));
      filter += text_of(" + i", a, " * Offset{", problem_.axes[a].bank_stride, "}");
    }
    return text_of(text, "bool is_active = ", is_active, ";\n",
                   "const auto* __restrict__ const input = static_cast<const ", name_in_source(problem_.input_type),
                   "*>(p.input);\n",
                   "[[maybe_unused]] const Weight* __restrict__ const weights = static_cast<const Weight*>(p.weights)",
                   problem_.is_bank() ? filter : "", ";\n",
                   problem_.has_constant_side() ? "[[maybe_unused]] const Sum fill = p.fill.as<Sum>();\n" : "");
  }

  /// Threads that meet no side have code of their own, along the axes where they are most.
  std::string sums() {
    bool inside[max_rank] = {};
    auto [text, effort] = write_sums(problem_, hints_, blocking_, inside);
    code_.effort = effort;
    std::string condition;
    double share = 1;
    for (const int a : by_input_) {
      const Axis& axis = problem_.axes[a];
      const Index first = ceil_div(greater<Index>(-axis.origin, 0), axis.step);
      const Index room = axis.input_extent - axis.origin - axis.span(blocking_.reach(a));
      const Index last = room < 0 ? -1 : lesser(room / axis.step, extent(a) - blocking_.reach(a));
      const Index in_one_warp = a == by_input_[0] ? 32 * blocking_.pitch(a) : 0;
      const double own =
          static_cast<double>(last - first + blocking_.reach(a) - in_one_warp) / static_cast<double>(extent(a));
      inside[a] = (first > 0 || last < extent(a) - blocking_.reach(a)) && own * share > 0.6;
      if (!inside[a]) continue;
      share *= own;
      condition += text_of(condition.empty() ? "" : " && ", "i", a, " >= ", first, " && i", a, " <= ", last);
    }
    if (condition.empty()) return text;
    const auto [inner, least] = write_sums(problem_, hints_, blocking_, inside);
    code_.effort.instructions = share * least.instructions + (1 - share) * effort.instructions;
    return text_of("if (", condition, ") {\n", inner, "} else {\n", text, "}\n");
  }

  /// `threads` and `blocks` count those that share their outputs. The first of them adds up the parts of all, in their
  /// order.
  std::string sums_of_parts() {
    const Index parts = Cut::of(problem_).count(problem_);
    const std::string of_a_part = sums();
    const auto rounds = static_cast<double>(ceil_div<Index>(parts, blocking_.parts));
    GatherEffort& effort = code_.effort;
    effort.instructions += 4.0 * blocking_.run * blocking_.parts;
    effort = {rounds * effort.instructions, rounds * effort.samples, rounds * effort.weights, rounds * effort.waits};
    const std::string for_run = text_of("FALTUNG_UNROLL\nfor (int r = 0; r < ", blocking_.run, "; ++r) ");
    const auto add = [&](const std::string& sum) {
      return text_of(for_run, "chains[r].part = ", sum, ", chains[r].cut(", problem_.weight_count(), ");\n");
    };
    std::string adding = add("sums[r]");
    if (blocking_.parts > 1) {
      code_.shared_bytes = code_.threads * blocking_.run * size_of(problem_.sum_type);
      const std::string own = text_of("shared_at<Sum>(0)[r * ", code_.threads, " + thread_index()");
      adding = text_of(for_run, own, "] = sums[r];\nsync_block();\nfor (int n = 0; threads == 0 && n < lesser(",
                       blocking_.parts, ", ", parts, " - first); ++n) {\n", add(text_of(own, " + n * ", threads_, "]")),
                       "}\nsync_block();\n");
    }
    const int at_once = threads_ * blocking_.run;
    code_.rounds = ceil_div<Index>(parts, blocking_.parts);
    code_.parts_bytes = code_.blocks * parts * at_once * size_of(problem_.sum_type);
    const std::string kept =
        text_of("static_cast<Sum*>(p.parts)[(Index{block_index() % ", code_.blocks, "} * ", parts, " + part) * ",
                at_once, " + r * ", threads_, " + thread_index() % ", threads_, "]");
    return text_of("Chain<Arithmetic> chains[", blocking_.run,
                   "];\nFALTUNG_NO_UNROLL\nfor (int first = static_cast<int>(blocks) * ", blocking_.parts, "; first < ",
                   parts, "; first += greater(p.spread, 1) * ", blocking_.parts,
                   ") {\nconst int part = first + static_cast<int>(threads);\nif (is_active && part < ", parts,
                   " && p.parts != nullptr && p.spread == 0) {\n", for_run, "sums[r] = ", kept,
                   ";\n} else if (is_active && part < ", parts, ") {\n", of_a_part, "if (p.spread > 0) {\n", for_run,
                   kept, " = sums[r];\n}\n}\nif (p.spread > 0) continue;\n", adding, "}\nif (p.spread > 0) return;\n",
                   for_run, "sums[r] = chains[r].end(true);\n");
  }

  /// Whether the lanes of a warp would store to many more sectors than they fill.
  bool exchanges() const {
    const auto sectors = [&](const std::vector<int>& order, bool by_threads) {
      Index lanes[max_rank] = {};
      Index left = 32;
      for (const int a : order)
        left /= lanes[a] = lesser<Index>(left, by_threads ? blocking_.threads[a] : blocking_.tile(a));
      Traffic traffic(size_of(problem_.output_type), 32);
      for (const int a : by_output_)
        traffic.add_axis(static_cast<double>(lanes[a]),
                         problem_.axes[a].output_stride * (by_threads ? blocking_.pitch(a) : 1));
      return traffic.bytes / traffic.elements;
    };
    return sectors(by_input_, true) > 1.9 * sectors(by_output_, false);
  }

  std::string put(const std::string& offset, const std::string& sum) const {
    return text_of("put<", scales(), ", ", accumulates(), ">(p, static_cast<Output*>(p.output)[", offset, "], ", sum,
                   ");\n");
  }

  /// Writes `statement(r)` for each output that the thread owns.
  template <class Statement>
  std::string for_own(const Statement& statement) const {
    const int a = blocking_.axis;
    std::string text = "if (is_active) {\n";
    for (int r = 0; r < blocking_.run; ++r) {
      const bool always = extent(a) % (blocking_.run * blocking_.spacing()) == 0 || r + 1 == blocking_.run;
      text += (always ? "" : text_of("if (i", a, " + ", distance(r), " >= start", a, ") ")) + statement(r);
    }
    return text + "}\n";
  }

  std::string store_own() const {
    std::string offset = "0";
    for (const int a : by_input_) offset += text_of(" + i", a, " * Offset{", problem_.axes[a].output_stride, "}");
    return text_of("const Offset offset = ", offset, ";\n") + for_own([&](int r) {
             return put(text_of("offset + ", distance(r) * problem_.axes[blocking_.axis].output_stride),
                        text_of("sums[", r, "]"));
           });
  }

  /// The sums lie in the order of the output, with odd pitches that keep them out of each other's banks.
  std::string store_exchanged() {
    int pitches[max_rank] = {};
    int size = 1;
    int outputs = 1;
    std::string place = "0";
    std::string digits = "unsigned digits = n;\nint from = 0;\nOffset to = 0;\nbool exists = true;\n";
    for (const int a : by_output_) {
      const int tile = blocking_.tile(a);
      pitches[a] = size >= 16 && tile > 1 ? size | 1 : size;
      size = pitches[a] * tile;
      outputs *= tile;
      place += text_of(" + (i", a, " - corner", a, ") * ", pitches[a]);
      digits += text_of("from += digits % ", tile, " * ", pitches[a], ";\nconst Offset o", a, " = corner", a,
                        " + static_cast<int>(digits % ", tile, ");\ndigits /= ", tile, ";\nto += o", a, " * Offset{",
                        problem_.axes[a].output_stride, "};\n");
      if (extent(a) % tile != 0) digits += text_of("exists &= o", a, " < ", extent(a), ";\n");
      if (tile > 1) code_.effort.instructions += 3.0 * blocking_.run;
    }
    code_.shared_bytes = greater(code_.shared_bytes, size * size_of(problem_.sum_type));
    const std::string own = for_own([&](int r) {
      return text_of("shared[place + ", distance(r) * pitches[blocking_.axis], "] = sums[", r, "];\n");
    });
    return text_of("Sum* const shared = shared_at<Sum>(0);\nconst Offset place = ", place, ";\n", own,
                   "sync_block();\nFALTUNG_UNROLL\nfor (unsigned first = 0; first < ", outputs,
                   "; first += ", code_.threads, ") {\nconst unsigned n = first + thread_index();\n", digits,
                   "if (exists && n < ", outputs, ") ", put("to", "shared[from]"), "}\n",
                   problem_.is_gated ? "sync_block();\n" : "");
  }

  Problem problem_;
  const Hints& hints_;
  const GatherBlocking& blocking_;
  std::vector<int> by_input_;
  std::vector<int> by_output_;
  int threads_ = 1;
  GatherCode code_;
};

}  // namespace

GatherCode write_gather(const Problem& problem, const Hints& hints, const GatherBlocking& blocking) {
  GatherCode code = Writer(problem, hints, blocking)();
  // Few blocks loop over the boxes, so that a closed gate ends the launch at once.
  code.text += text_of("FALTUNG_DEVICE void gather(const GatherArguments& p) {\n",
                       problem.is_gated ? text_of("if (p.gate != nullptr && *p.gate == 0) return;\nFALTUNG_NO_UNROLL\n",
                                                  "for (unsigned n = block_index(); n < ", code.blocks,
                                                  "; n += block_count()) gather(p, n);\n")
                                        : "gather(p, block_index());\n",
                       "}\n");
  return code;
}

Source source_of(const GatherCode& code) {
  Source source = gather_parts_source();
  source.text +=
      text_of("namespace faltung::detail::gpu {\n", code.text, "FALTUNG_KERNEL(", code.threads, ", ",
              greater(512 / code.threads, 1), ") faltung_gather(const GatherArguments p) { gather(p); }\n}\n");
  return source;
}

}  // namespace gpu
}  // namespace faltung::detail
