#include "core/step/loop.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/call/messages.hpp"
#include "core/call/overlap.hpp"
#include "core/step/halo.hpp"

namespace faltung::detail::step {
namespace {

constexpr Index depths[] = {2, 3, 4, 6, 8, 10, 12, 16};

/// The estimates are rough, and single steps need less memory.
constexpr double least_gain = 1.15;

/// While a loop is planned, its copies lie where no array can.
void* nowhere() { return std::bit_cast<void*>(std::uintptr_t{1} << 61); }

bool are_alike(const TensorView& a, const TensorView& b) {
  return a.type == b.type && a.extents == b.extents && a.strides == b.strides;
}

}  // namespace

/// In a single step, a result may overwrite an array that no filter reads. If the result for that array is the old
/// state of the other, as in leapfrog, then the two only trade places.
std::vector<Stopover> stopovers_of(const Recorded& step, std::size_t inputs, bool is_deep,
                                   const std::function<bool(int, int)>& are_alike) {
  const std::vector<Halo> halos = halos_of(step, inputs);
  const auto may_be_overwritten = [&](int n) {
    const auto is_zero = [](Index depth) { return depth == 0; };
    return !is_deep && std::ranges::all_of(halos[n].low, is_zero) && std::ranges::all_of(halos[n].high, is_zero);
  };
  const auto states = static_cast<int>(step.results.size());
  std::vector<Stopover> stopovers(states);
  for (int n = 0; n < states; ++n) {
    const int old = step.results[n];
    if (old == n) stopovers[n] = {.array = n, .is_written = false};
    if (old == n || old >= states || std::cmp_less(step.results[old], inputs) || stopovers[old].array >= 0) continue;
    if (!may_be_overwritten(n) || !are_alike(n, old)) continue;
    stopovers[n] = {.array = old, .is_written = false};
    stopovers[old] = {.array = n};
  }
  for (int n = 0; n < states; ++n) {
    const bool is_reduction = step.recording->nodes[step.results[n]].op == Op::reduce;
    if (stopovers[n].array < 0 && (may_be_overwritten(n) || is_reduction)) stopovers[n].array = n;
  }
  return stopovers;
}

class Loop::Planner {
 public:
  Planner(Loop& loop, const Executor& executor, const Recorded& step, std::span<const Argument> inputs,
          const Options& options, bool is_for_plan, const ComputeEngine* engine)
      : loop_(loop),
        executor_(executor),
        step_(step),
        inputs_(inputs),
        options_(options),
        is_for_plan_(is_for_plan),
        engine_(engine != nullptr ? *engine : *engines_for(executor, options.engine, false).on_arrays),
        conditions_{.site = site_of(executor, nullptr),
                    .compilation = compilation_for(options.specialize, is_for_plan)} {}

  void operator()(std::optional<Index> steps) {
    steps_ = steps;
    conditions_.runs = steps.value_or(1);
    loop_.reduces_ = std::ranges::any_of(step_.results, [&](int n) { return is_reduction(n); });
    if (steps_ && loop_.reduces_) --*steps_;
    place_state(false);
    if (add_deep_passes() && complete()) return;
    loop_.passes_.clear();
    loop_.workspace_bytes_ = 0;
    place_state(false);
    try {
      if (complete()) return;
    } catch (const Error& error) {
      if (loop_.copies_bytes_ == 0 || !std::string_view(error.what()).starts_with("workspace_limit")) throw;
      fail(error.code(), error.what(), ", which is what the copy of the state leaves of ", options_.workspace_limit);
    }
    fail(ErrorCode::out_of_memory, "workspace_limit: the loop needs ", loop_.workspace_bytes_,
         " bytes, but the limit is ", options_.workspace_limit);
  }

 private:
  bool is_reduction(int node) const { return step_.recording->nodes[node].op == Op::reduce; }
  int states() const { return static_cast<int>(step_.results.size()); }

  /// Adds what every loop needs, and returns whether the workspace is within its limit.
  bool complete() {
    add_pass(1);
    loop_.return_ = copies_home();
    return static_cast<std::size_t>(loop_.workspace_bytes_) <= options_.workspace_limit;
  }

  void place_state(bool is_deep) {
    std::vector<Stopover>& stopovers = loop_.stopovers_;
    stopovers = stopovers_of(step_, inputs_.size(), is_deep,
                             [&](int n, int other) { return are_alike(inputs_[n].array, inputs_[other].array); });
    loop_.copies_bytes_ = 0;
    for (int n = 0; n < states(); ++n) {
      TensorView copy = inputs_[n].array;
      if (stopovers[n].array >= 0) continue;
      // The order of a reduction goes by the layout.
      if (!loop_.reduces_) copy.strides = compact_strides(copy.extents, copy.strides);
      const Index before = copy.empty() ? 0 : -bounds_of(copy).lowest * copy.element_bytes;
      const Index misalignment = loop_.reduces_ ? (std::bit_cast<Index>(copy.data) - before) % 16 : 0;
      stopovers[n].strides = copy.strides;
      stopovers[n].offset = round_up(loop_.copies_bytes_, workspace_alignment) + misalignment + before;
      loop_.copies_bytes_ = stopovers[n].offset + (copy.empty() ? 0 : bounds_of(copy).highest + 1) * copy.element_bytes;
    }
    loop_.lay_out(inputs_, nowhere(), trip_);
  }

  /// Only the last step's reductions count.
  std::vector<Argument> outputs_of(std::vector<Argument> outputs, Index depth) const {
    for (int n = 0; n < states() && depth > 1; ++n) {
      if (is_reduction(step_.results[n])) outputs[n] = nullptr;
    }
    return outputs;
  }

  double picoseconds(Index depth) const {
    return picoseconds_of(repeated(step_, inputs_, depth), {inputs_, outputs_of(trip_.written_away, depth)}, engine_,
                          conditions_);
  }

  bool is_taken(Index depth) const {
    return fuses_whole(repeated(step_, inputs_, depth), {inputs_, outputs_of(trip_.written_away, depth)}, engine_,
                       conditions_);
  }

  /// Those that beat single steps, the best first. An odd number of passes is followed by a copy.
  std::vector<Index> promising_depths() {
    const Index steps = steps_.value_or(480);
    if (steps < 2 || feeds_back_a_reduction(step_)) return {};
    const double single = picoseconds(1);
    if (single == unbounded_cost) return {};
    place_state(true);
    if (static_cast<std::size_t>(loop_.copies_bytes_) > options_.workspace_limit) return {};
    conditions_.compilation = greater(conditions_.compilation, Compilation::if_available);
    std::multimap<double, Index> rated;
    double least = single;
    for (const Index depth : depths) {
      const double each = depth <= steps ? picoseconds(depth) : unbounded_cost;
      if (each > 1.3 * least * static_cast<double>(depth)) break;
      least = lesser(least, each / static_cast<double>(depth));
      const Index passes = ceil_div(steps, depth);
      const double all = each * static_cast<double>(passes) + single * static_cast<double>(passes % 2);
      if (least_gain * all < single * static_cast<double>(steps)) rated.emplace(all, depth);
    }
    std::vector<Index> best;
    for (const auto& entry : rated) best.push_back(entry.second);
    return best;
  }

  /// The best depth that the engine takes, and those for the steps that it leaves over.
  bool add_deep_passes() {
    Index refused = std::numeric_limits<Index>::max();
    for (const Index depth : promising_depths()) {
      if (depth >= refused) continue;
      // Once its kernel is compiled, the engine may know better.
      const double expected = picoseconds(depth);
      if (!is_taken(depth) || picoseconds(depth) > least_gain * expected || !add_pass(depth)) {
        refused = depth;
        continue;
      }
      for (Index rest = steps_ ? *steps_ % depth : depth / 2; rest > 1; rest /= 2) {
        if (add_pass(rest) && steps_) break;
      }
      return true;
    }
    return false;
  }

  std::shared_ptr<const Schedule> schedule(const Recorded& recorded, const Arguments& arguments, bool is_deep,
                                           Index runs) {
    const Index own_offset = round_up(loop_.copies_bytes_, workspace_alignment);
    // Filters fit themselves into what the copies leave. Where that is hopeless, or single steps are still to be tried,
    // `complete` has the last word.
    const bool is_bound =
        !is_deep && loop_.passes_.empty() && std::cmp_less_equal(own_offset, options_.workspace_limit);
    Options own = options_;
    own.workspace_limit = is_bound ? own.workspace_limit - own_offset : Options().workspace_limit;
    auto made =
        std::make_shared<const Schedule>(executor_, recorded, arguments, own, is_for_plan_ || is_deep, &engine_, runs);
    const Index bytes = made->workspace_bytes() > 0 ? own_offset + made->workspace_bytes() : loop_.copies_bytes_;
    loop_.workspace_bytes_ = greater(loop_.workspace_bytes_, bytes);
    return made;
  }

  /// Whether one Schedule is as good for both ways.
  bool is_symmetric() const {
    return std::ranges::equal(inputs_, trip_.away, [](const Argument& home, const Argument& away) {
      return home.array.strides == away.array.strides &&
             (std::bit_cast<std::uintptr_t>(home.array.data) ^ std::bit_cast<std::uintptr_t>(away.array.data)) % 16 ==
                 0;
    });
  }

  bool add_pass(Index depth) {
    const auto way = [&](std::span<const Argument> from, const std::vector<Argument>& to) {
      const Recorded recorded = repeated(step_, from, depth);
      const std::vector<Argument> outputs = outputs_of(to, depth);
      const bool is_fused = depth == 1 || fuses_whole(recorded, {from, outputs}, engine_, conditions_);
      return is_fused ? schedule(recorded, {from, outputs}, depth > 1, conditions_.runs) : nullptr;
    };
    Pass pass{depth, way(inputs_, trip_.written_away), nullptr};
    pass.back = !pass.there || is_symmetric() ? pass.there : way(trip_.away, trip_.written_home);
    if (pass.back) loop_.passes_.push_back(pass);
    return pass.back != nullptr;
  }

  std::shared_ptr<const Schedule> copies_home() {
    const auto copying = std::make_shared<Recording>(nullptr, false);
    Recorded copies{copying, {}};
    std::vector<Argument> outputs;
    for (int n = 0; n < states(); ++n) {
      copies.results.push_back(copying->input(trip_.away[n]));
      outputs.push_back(loop_.stopovers_[n].array == n ? nullptr : inputs_[n]);
    }
    if (std::ranges::all_of(outputs, &Argument::is_omitted)) return nullptr;
    return schedule(copies, {std::span(trip_.away).first(states()), outputs}, false, 1);
  }

  Loop& loop_;
  const Executor& executor_;
  const Recorded& step_;
  std::span<const Argument> inputs_;
  const Options& options_;
  bool is_for_plan_;
  const ComputeEngine& engine_;
  Conditions conditions_;
  std::optional<Index> steps_;  ///< that deep passes may do
  Trip trip_;
};

Loop::Loop(const Executor& executor, const Recorded& step, std::span<const Argument> inputs, std::optional<Index> steps,
           const Options& options, bool is_for_plan, const ComputeEngine* engine) {
  Planner(*this, executor, step, inputs, options, is_for_plan, engine)(steps);
}

void Loop::lay_out(std::span<const Argument> inputs, void* copies, Trip& trip) const {
  trip.away.assign(inputs.begin(), inputs.end());
  trip.written_away.clear();
  trip.written_home.clear();
  for (std::size_t n = 0; n < stopovers_.size(); ++n) {
    const auto& [array, offset, strides, is_written] = stopovers_[n];
    TensorView& away = trip.away[n].array;
    if (array >= 0) {
      away = inputs[array].array;
    } else {
      away.data = std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(copies) + offset);
      away.storage = nullptr;
      away.strides = strides;
    }
    trip.written_away.push_back(is_written ? trip.away[n] : nullptr);
    trip.written_home.push_back(is_written ? inputs[n] : nullptr);
  }
}

void Loop::prime(const Executor& executor) const {
  const Pass& single = passes_.back();
  single.there->prime(executor);
  if (single.back != single.there) single.back->prime(executor);
}

void Loop::run(const Executor& executor, std::span<const Argument> inputs, Index steps,
               const Allocation& workspace) const {
  // Each thread keeps the lists, so that a run allocates nothing, but not the Buffers in them.
  thread_local Trip trip;
  const auto clear = [](Trip* own) { own->away.clear(), own->written_away.clear(), own->written_home.clear(); };
  const std::unique_ptr<Trip, decltype(clear)> release(&trip, clear);
  lay_out(inputs, workspace.data, trip);
  Allocation own = workspace;
  own.data = workspace_bytes_ > copies_bytes_
                 ? static_cast<std::byte*>(workspace.data) + round_up(copies_bytes_, workspace_alignment)
                 : nullptr;
  bool is_away = false;
  for (const Pass& pass : passes_) {
    for (; steps >= pass.depth + (reduces_ && pass.depth > 1 ? 1 : 0); steps -= pass.depth, is_away = !is_away) {
      is_away ? pass.back->run(executor, {trip.away, trip.written_home}, own)
              : pass.there->run(executor, {inputs, trip.written_away}, own);
    }
  }
  const std::size_t states = stopovers_.size();
  if (is_away && return_) return_->run(executor, {std::span(trip.away).first(states), inputs.first(states)}, own);
}

std::string Loop::describe() const {
  std::string others;
  for (const Pass& pass : std::span(passes_).subspan(1))
    others += join({others.empty() ? ", and for the rest " : ", ", pass.depth});
  const std::string& pass = passes_.front().there->description();
  return join({pass.substr(0, pass.rfind("workspace: ")), "depth: ", depth(), others, "\nworkspace: ", workspace_bytes_,
               " bytes\n"});
}

}  // namespace faltung::detail::step
