// Has the Instructions fetch the arrays' next rows bit by bit, so that memory works while they do.
#include <algorithm>
#include <limits>
#include <map>

#include "kernels/host/formula/routines.hpp"

namespace faltung::detail::host {
namespace {

/// What memory delivers while it answers.
constexpr Index bytes_ahead = 1024;

/// The row of an array that no earlier output has touched.
struct Lead {
  Coordinates offsets;
  int place;
  const Access* access;
};

void find_leads(const Routine& routine, const Coordinates& own, std::map<int, Lead>& leads) {
  for (const Supply& supply : routine.supplies) {
    for (const Source& source : supply.cache < 0 ? std::span(supply.sources) : std::span<const Source>()) {
      Lead lead{own, source.place, &supply.access};
      for (int a = 0; a < max_rank; ++a) lead.offsets.at(a) += source.offsets.at(a);
      Lead& known = leads.try_emplace(supply.access.array, lead).first->second;
      if (lead.offsets > known.offsets) known = lead;
    }
  }
  for (const Target& target : routine.targets) {
    if (target.access.array >= 0) leads.try_emplace(target.access.array, Lead{own, target.place, &target.access});
  }
}

std::vector<Instruction> fetches_for(const Routines& routines) {
  std::map<int, Lead> leads;
  find_leads(routines.main, {}, leads);
  for (const Cache& cache : routines.caches) find_leads(cache.routine, cache.lead, leads);
  std::vector<Instruction> fetches;
  for (int part = 0; part < fetches_a_block; ++part) {
    for (const auto& [array, lead] : leads) {
      const Index row = routines.segment * lead.access->step;
      const Index ahead = ceil_div(bytes_ahead, row) * (routines.y < 0 ? row : lead.access->pitches.at(routines.y));
      if (ahead != 0 && magnitude(ahead) < std::numeric_limits<int>::max())
        fetches.push_back({Code::fetch, 0, {lead.place, static_cast<int>(ahead), part}});
    }
  }
  return fetches;
}

}  // namespace

void spread_fetches(Routines& routines) {
  const std::vector<Instruction> fetches = fetches_for(routines);
  std::vector<Line*> lines;
  Index all = 0;
  const auto list = [&](Routine& routine) {
    for (Line& line : routine.lines) lines.push_back(&line), all += std::ssize(line.instructions);
  };
  std::for_each(routines.caches.rbegin(), routines.caches.rend(), [&](Cache& cache) { list(cache.routine); });
  list(routines.main);
  Index passed = 0;
  Index spread = 0;
  for (Line* const line : lines) {
    std::vector<Instruction> mixed;
    for (auto each = line->instructions.begin(); each != line->instructions.end();) {
      passed += 1 + each->followers;
      while (spread < std::ssize(fetches) * passed / all) mixed.push_back(fetches[spread++]);
      const auto next = each + 1 + each->followers;
      mixed.insert(mixed.end(), std::exchange(each, next), next);
    }
    line->instructions = std::move(mixed);
  }
}

}  // namespace faltung::detail::host
