#pragma once

/// The device runtime: one interface over the host, CUDA and HIP. It needs no Kokkos and no vendor header. All its
/// classes may be used from several threads at once, short of assigning to an object that another thread is using.

#include <faltung/backends/buffer.hpp>
#include <faltung/backends/compiler.hpp>
#include <faltung/backends/device.hpp>
#include <faltung/backends/error.hpp>
#include <faltung/backends/event.hpp>
#include <faltung/backends/growing_buffer.hpp>
#include <faltung/backends/kernel_cache.hpp>
#include <faltung/backends/module.hpp>
#include <faltung/backends/pointer.hpp>
#include <faltung/backends/pool.hpp>
#include <faltung/backends/stream.hpp>
#include <faltung/backends/version.hpp>
