#include "kernels/gpu/history.hpp"

#include <cstdint>
#include <string>
#include <unordered_map>

#include "kernels/gpu/choose/design.hpp"

namespace faltung::detail::gpu {
namespace {

constexpr std::size_t most_records = 1024;

template <class... Values>
void append(std::string& key, const Values&... values) {
  const Index words[] = {static_cast<Index>(values)...};
  key.append(reinterpret_cast<const char*>(words), sizeof(words));
}

std::string key_of(Device device, const Problem& problem, const Hints& hints) {
  std::string key;
  key.reserve(sizeof(Problem));
  append(key, reinterpret_cast<std::intptr_t>(state_of(device)), problem.rank, problem.form, problem.input_type,
         problem.output_type, problem.sum_type, problem.weight_type, problem.renormalize, problem.is_uncut,
         problem.is_gated, problem.alpha.is(1), problem.beta.is(0), stages_samples_as_given(problem),
         hints.host_weights == nullptr, hints.misalignment);
  for (int a = 0; a < problem.rank; ++a) {
    const Axis& axis = problem.axes[a];
    append(key, axis.input_extent, axis.input_stride, axis.output_extent, axis.output_stride, axis.origin, axis.taps,
           axis.step, axis.dilation, axis.centre, axis.bank_stride, axis.low, axis.high, axis.filtered);
  }
  if (problem.form == Form::sparse && hints.host_weights != nullptr) {
    const Index count = lesser(problem.weight_count(), most_weights);  // beyond that, no kernel lists the taps
    for (Index n = 0; n < count; ++n) {
      key += is_zero(load_as<Complex<double>>(hints.host_weights, problem.weight_type, n)) ? '0' : '1';
    }
  }
  return key;
}

using Records = std::unordered_map<std::string, std::shared_ptr<Record>>;

/// Two generations: what has not been used while the recent one filled up is forgotten.
struct History {
  std::mutex mutex;
  Records recent;
  Records older;
};

History& history() {
  static auto* const instance = new History;  // never destroyed: the destructors of static objects may still call
  return *instance;
}

}  // namespace

void clear_history() {
  const std::scoped_lock lock(history().mutex);
  history().recent.clear();
  history().older.clear();
}

std::shared_ptr<Record> record_of(Device device, const Problem& problem, const Hints& hints) {
  std::string key = key_of(device, problem, hints);
  Records forgotten;  // released after the lock, since that may unload modules
  const std::scoped_lock lock(history().mutex);
  if (const auto found = history().recent.find(key); found != history().recent.end()) return found->second;
  const auto older = history().older.find(key);
  auto record = older != history().older.end() ? older->second : std::make_shared<Record>();
  if (history().recent.size() == most_records) {
    forgotten.swap(history().older);
    history().older.swap(history().recent);
  }
  history().recent.emplace(std::move(key), record);
  return record;
}

}  // namespace faltung::detail::gpu
