#include <faltung/detail/portable/host_launch.hpp>

#include "kernels/host/scratch.hpp"

namespace faltung::detail::portable {

void with_thread_scratch(Index bytes, const std::function<void(unsigned char*)>& work) {
  const host::Scratch scratch(bytes);
  work(reinterpret_cast<unsigned char*>(scratch.data()));
}

}  // namespace faltung::detail::portable
