"""Convolution of a tensor of any rank along any of its axes, at the speed of the hardware.

Arrays of NumPy, CuPy, PyTorch and JAX come and go without a copy. `correlate` and `convolve` run one filter, `fuse`
runs a whole step in one pass over memory, and `faltung.ndimage` and `faltung.signal` stand in for SciPy's modules.
"""

from . import _native, ndimage, signal
from ._calls import (
    Plan,
    convolve,
    convolve_extents,
    correlate,
    output_extents,
    plan_convolve,
    plan_correlate,
    reduce,
    shift,
    weight_gradient,
)
from ._expr import (
    Expr,
    abs,
    atan2,
    cast,
    conj,
    cos,
    exp,
    floor,
    fma,
    imag,
    isnan,
    log,
    max,
    min,
    position,
    pow,
    real,
    sin,
    sqrt,
    tanh,
    where,
)
from ._filters import Filter, bank, extrapolate, gaussian, separable, sparse, star, wall
from ._fuse import Fused, StepPlan, fuse
from ._native import Error, gpu_backend, gpu_count
from ._pullback import pullback
from ._types import Halo, Options, Wall

__version__ = _native.version

__all__ = [
    "Error",
    "Expr",
    "Filter",
    "Fused",
    "Halo",
    "Options",
    "Plan",
    "StepPlan",
    "Wall",
    "abs",
    "atan2",
    "bank",
    "cast",
    "conj",
    "convolve",
    "convolve_extents",
    "correlate",
    "cos",
    "exp",
    "extrapolate",
    "floor",
    "fma",
    "fuse",
    "gaussian",
    "gpu_backend",
    "gpu_count",
    "imag",
    "isnan",
    "log",
    "max",
    "min",
    "ndimage",
    "output_extents",
    "plan_convolve",
    "plan_correlate",
    "position",
    "pow",
    "pullback",
    "real",
    "reduce",
    "separable",
    "shift",
    "signal",
    "sin",
    "sparse",
    "sqrt",
    "star",
    "tanh",
    "wall",
    "weight_gradient",
    "where",
]
