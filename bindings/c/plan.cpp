// What the plans of filters and of steps have in common.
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
    if (required(plan, "plan").filter && input.value_or(0) != 0)
      reject("halo: it is asked of input ", Ordinal{*input}, ", but there is one");
    const faltung::Halo halo = plan->step ? step::halo(plan->step.get(), input) : plan_halo(plan->filter.get());
    *low = list_of(halo.low);
    *high = list_of(halo.high);
    *corners = halo.corners ? 1 : 0;
  });
}

}  // namespace

faltung_status faltung_plan_workspace_bytes(const faltung_plan* plan, size_t* bytes) {
  return guarded([&] {
    required(bytes, "bytes") = required(plan, "plan").step ? step::workspace_bytes(plan->step.get())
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

faltung_status faltung_plan_describe(const faltung_plan* plan, const char** text) {
  return guarded([&] { required(text, "text") = required(plan, "plan").description.c_str(); });
}

void faltung_plan_destroy(faltung_plan* plan) { delete plan; }
