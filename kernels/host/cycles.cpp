#include "kernels/host/cycles.hpp"

#include <unistd.h>

#include <algorithm>

#include "backends/host/fork.hpp"

namespace faltung::detail::host {
namespace {

#ifndef _SC_LEVEL2_CACHE_SIZE
constexpr long reported_cache(int /*level*/) { return 0; }
#else
long reported_cache(int level) { return sysconf(level == 2 ? _SC_LEVEL2_CACHE_SIZE : _SC_LEVEL3_CACHE_SIZE); }
#endif

template <int level>
double cache_bytes(long usual) {
  const long reported = first_result([] { return reported_cache(level); });
  return static_cast<double>(reported > 0 ? std::clamp(reported, usual / 8, usual * 64) : usual);
}

}  // namespace

double core_cache() { return std::clamp<double>(cache_bytes<2>(512 << 10), 256 << 10, 2 << 20); }

/// One that is spread over chiplets reports the size of all, of which a thread can use only its own.
double last_cache(int threads) {
  constexpr long usual = 32 << 20;
  return lesser(cache_bytes<3>(usual), 1.0 * threads * usual);
}

}  // namespace faltung::detail::host
