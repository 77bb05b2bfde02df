// What the plans of filters, of steps and of loops have in common.
#include "plan.hpp"

#include "descriptors.hpp"
#include "status.hpp"

using namespace faltung::detail;
using namespace faltung::detail::c;

namespace {

faltung_status write_halo(const faltung_plan* plan, std::optional<faltung::Index> input, faltung_list* low,
                          faltung_list* high, int* corners) {
  return guarded([&] {
    required(low, "low");
    required(high, "high");
    required(corners, "corners");
    if (required(plan, "plan").loop) reject("plan: it is a loop's, which has no halo; ask a plan of its step");
    if (plan->filter && input.value_or(0) != 0)
      reject("halo: it is asked of input ", Ordinal{*input}, ", but there is one");
    const faltung::Halo halo = plan->step ? step::halo(plan->step.get(), input) : plan_halo(plan->filter.get());
    *low = list_of(halo.low);
    *high = list_of(halo.high);
    *corners = halo.corners ? 1 : 0;
  });
}

}  // namespace

void faltung_plan::refuse() const {
  if (filter) reject("plan: it is a filter's, which faltung_plan_run runs");
  if (step) reject("plan: it is a step's, which faltung_plan_run_step runs");
  reject("plan: it is a loop's, which faltung_plan_run_loop runs");
}

faltung_status faltung_plan_workspace_bytes(const faltung_plan* plan, size_t* bytes) {
  return guarded([&] {
    required(bytes, "bytes") = required(plan, "plan").step ? step::workspace_bytes(plan->step.get())
                               : plan->loop                ? step::workspace_bytes(plan->loop.get())
                                                           : plan_workspace_bytes(plan->filter.get());
  });
}

faltung_status faltung_plan_halo(const faltung_plan* plan, faltung_list* low, faltung_list* high, int* corners) {
  return write_halo(plan, std::nullopt, low, high, corners);
}

faltung_status faltung_plan_input_halo(const faltung_plan* plan, int input, faltung_list* low, faltung_list* high,
                                       int* corners) {
  return write_halo(plan, input, low, high, corners);
}

faltung_status faltung_plan_depth(const faltung_plan* plan, int64_t* depth) {
  return guarded([&] { required(depth, "depth") = required(plan, "plan").loop ? step::depth(plan->loop.get()) : 1; });
}

faltung_status faltung_plan_describe(const faltung_plan* plan, const char** text) {
  return guarded([&] { required(text, "text") = required(plan, "plan").description.c_str(); });
}

void faltung_plan_destroy(faltung_plan* plan) { delete plan; }
