#include "kernels/fft/host/fftw.hpp"

#include <fftw3.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <string>
#include <tuple>

#include <faltung/runtime/error.hpp>

#include "backends/host/fork.hpp"

namespace faltung::detail::fft {
namespace {

/// One pass over an array of `length` x `next` x `rest` points, in that order.
struct Pass {
  Index length;
  Index next;
  Index rest;

  Planes before() const { return next == 1 ? Planes{1, length} : Planes{length, next * rest}; }
  Planes after() const { return {next, rest * length}; }
  Index room() const { return round_up<Index>(greater(before().size(), after().size()), 8); }
};

/// Estimating is quick, touches no array, and gives the same plan, and so the same bits, in every run.
void* make_plan(const Pass& pass, bool doubles, int sign) {
  constexpr unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
  const std::string tile = "a tile of " + std::to_string(pass.length * pass.next * pass.rest) + " points";
  const std::unique_ptr<void, void (*)(void*)> arrays(fftw_malloc(2 * pass.room() * (doubles ? 16 : 8)), fftw_free);
  if (!arrays) throw Error(ErrorCode::out_of_memory, "the host has no room for " + tile);

  const auto dimension = [](Index n, Index from, Index to) {
    return fftw_iodim{static_cast<int>(n), static_cast<int>(from), static_cast<int>(to)};
  };
  const fftw_iodim along = dimension(pass.length, pass.next == 1 ? 1 : pass.before().pitch(), 1);
  const std::array across{dimension(pass.next, pass.rest, pass.after().pitch()), dimension(pass.rest, 1, pass.length)};
  void* plan = nullptr;
  if (doubles) {
    auto* points = static_cast<fftw_complex*>(arrays.get());
    plan = fftw_plan_guru_dft(1, &along, 2, across.data(), points, points + pass.room(), sign, flags);
  } else {
    auto* points = static_cast<fftwf_complex*>(arrays.get());
    plan = fftwf_plan_guru_dft(1, &along, 2, across.data(), points, points + pass.room(), sign, flags);
  }
  if (plan == nullptr) throw Error(ErrorCode::unsupported, "method: FFTW has no plan for " + tile);
  return plan;
}

/// FFTW's planner is not safe from several threads.
void* plan_for(const Pass& pass, bool doubles, int sign) {
  struct Cache {
    host::ForkSafeMutex mutex;
    std::map<std::tuple<Index, Index, Index, bool, int>, void*> plans;
  };
  Cache* const cache = &immortal<Cache>();
  const std::scoped_lock lock(cache->mutex);
  void*& plan = cache->plans[{pass.length, pass.next, pass.rest, doubles, sign}];
  if (plan == nullptr) plan = make_plan(pass, doubles, sign);
  return plan;
}

}  // namespace

Fftw::Fftw(std::vector<Index> extents, bool doubles) : doubles_(doubles) {
  const Index points = std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies<>());
  for (std::size_t n = 0; n < extents.size(); ++n) {
    const Index next = extents.size() > 1 ? extents[1] : 1;
    const Pass pass{extents[0], next, points / extents[0] / next};
    if (n == 0) planes_ = pass.before();
    room_ = greater(room_, pass.room());
    forward_.push_back(plan_for(pass, doubles, FFTW_FORWARD));
    inverse_.push_back(plan_for(pass, doubles, FFTW_BACKWARD));
    std::rotate(extents.begin(), extents.begin() + 1, extents.end());
  }
}

void Fftw::run(void*& data, void*& spare, bool inverse) const {
  for (void* plan : inverse ? inverse_ : forward_) {
    if (doubles_) {
      fftw_execute_dft(static_cast<fftw_plan>(plan), static_cast<fftw_complex*>(data),
                       static_cast<fftw_complex*>(spare));
    } else {
      fftwf_execute_dft(static_cast<fftwf_plan>(plan), static_cast<fftwf_complex*>(data),
                        static_cast<fftwf_complex*>(spare));
    }
    std::swap(data, spare);
  }
}

}  // namespace faltung::detail::fft
