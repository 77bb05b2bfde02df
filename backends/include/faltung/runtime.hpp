#pragma once

#include <string_view>

/// The device runtime: one interface over the host, CUDA and HIP. It needs no Kokkos and no vendor header. All its
/// classes may be used from several threads at once, short of assigning to an object that another thread is using.

#include <faltung/runtime/buffer.hpp>
#include <faltung/runtime/compiler.hpp>
#include <faltung/runtime/device.hpp>
#include <faltung/runtime/error.hpp>
#include <faltung/runtime/event.hpp>
#include <faltung/runtime/growing_buffer.hpp>
#include <faltung/runtime/kernel_cache.hpp>
#include <faltung/runtime/linkage.hpp>
#include <faltung/runtime/module.hpp>
#include <faltung/runtime/pointer.hpp>
#include <faltung/runtime/pool.hpp>
#include <faltung/runtime/stream.hpp>

namespace faltung {

/// The version of the library that is linked, as "major.minor.patch". A zero follows the text.
FALTUNG_API std::string_view version() noexcept;

}  // namespace faltung
