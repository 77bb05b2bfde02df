// Faltung: convolution of a tensor of any rank along any of its axes. This header has all of the library.
#pragma once

#include <faltung/core/convolution.hpp>
#include <faltung/core/plan.hpp>
#include <faltung/core/reduce.hpp>
#include <faltung/runtime.hpp>
