// Faltung: convolution of a tensor of any rank along any of its axes. This header has all of the library.
#pragma once

#include <faltung/convolution.hpp>
#include <faltung/evaluate.hpp>
#include <faltung/gaussian.hpp>
#include <faltung/gradients.hpp>
#include <faltung/iterate.hpp>
#include <faltung/plan.hpp>
#include <faltung/reduce.hpp>
#include <faltung/runtime.hpp>
