"""The linear filters of `scipy.ndimage`, with its signatures, defaults and result types, for arrays of any library.

Integer results are rounded once and saturate, and float32 is summed in float32. Where SciPy raises a RuntimeError, this
raises `faltung.Error`, which is one.
"""

import functools
import numbers
import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._calls import filtered
from ._expr import Expr, sqrt
from ._filters import Filter, Weights
from ._fuse import Trace
from ._libraries import as_array, is_narrow, library_of, name_of
from ._native import Error
from ._types import Array, Indices

__all__ = [
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "laplace",
    "prewitt",
    "sobel",
    "uniform_filter",
    "uniform_filter1d",
]

Modes: TypeAlias = str | Sequence[str]
Sigmas: TypeAlias = float | Sequence[float]
Radii: TypeAlias = int | Sequence[int | None] | None
#: An array, or a dtype.
Output: TypeAlias = Any

_BOUNDARIES = {mode: mode for mode in ("reflect", "constant", "nearest", "mirror", "wrap")}
_BOUNDARIES |= {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}


def _boundary(mode: object) -> str:
    if not isinstance(mode, str) or mode not in _BOUNDARIES:
        raise Error(f"mode: it is {mode!r}; expected one of {', '.join(_BOUNDARIES)}")
    return _BOUNDARIES[mode]


def _each(value: Any, count: int, name: str) -> Sequence[Any]:
    if isinstance(value, str | int | float) or not np.iterable(value):
        return (value,) * count
    if len(values := list(value)) != count:
        raise Error(f"{name}: it has {len(values)} entries, but {count} axes are filtered")
    return values


class _Factor(NamedTuple):
    """A filter along one axis, for `correlate`."""

    axis: int
    taps: Array
    mode: str
    origin: int = 0


@functools.lru_cache(256)
def _dtypes(given: str, wanted: str, has_complex_weights: bool) -> tuple[str, str]:
    """That of the result, which is promoted if it must be complex, and that of real weights."""
    if (has_complex_weights or "complex" in given) and "complex" not in wanted:
        wanted = "complex64" if is_narrow(wanted) else "complex128"
    # A float has too few digits to spare for the sums of 16-bit integers.
    return wanted, "float32" if is_narrow(given) and is_narrow(wanted) and not given.endswith("int16") else "float64"


class _Job:
    """The arguments that all functions have."""

    __slots__ = ("cval", "dtype", "input", "out", "real")

    def __init__(self, input: Array, output: Output, cval: complex, has_complex_weights: bool = False) -> None:
        self.input = as_array(input)[0]
        self.cval = cval
        wanted = given = name_of(self.input.dtype)
        if type(cval) is not float and isinstance(cval, complex | np.complexfloating) and "complex" not in given:
            raise ValueError("cval: it is complex, but the input is real")
        self.out = output if output is not None and library_of(output) else None
        if output is not None:
            wanted = name_of(output if self.out is None else output.dtype)
        if self.out is not None and tuple(output.shape) != tuple(self.input.shape):
            raise Error(f"output: its shape is {tuple(output.shape)}, but that of the input {tuple(self.input.shape)}")
        self.dtype, self.real = _dtypes(given, wanted, has_complex_weights)
        if output is not None and self.dtype != wanted:
            if self.out is not None or isinstance(output, str):
                raise Error(f"output: the result is complex, and {wanted} is not")
            warnings.warn(f"output: the result is complex, so {wanted} is promoted", stacklevel=3)

    def axes(self, axes: Indices | None) -> Sequence[int]:
        rank = self.input.ndim
        if axes is None:
            return range(rank)
        if type(axes) is int and -rank <= axes < rank:
            return (axes % rank,)
        given = [operator.index(axis) for axis in (axes if isinstance(axes, Iterable) else (axes,))]
        if not all(-rank <= axis < rank for axis in given):
            raise np.exceptions.AxisError(f"axes: they are {given}, but the input has {rank}")
        if len({axis % rank for axis in given}) != len(given):
            raise ValueError(f"axes: they are {given}, but must be distinct")
        return [axis % rank for axis in given]

    def run(self, convolves: bool, weights: Weights | Filter, options: dict[str, object]) -> Array:
        options["fill"] = self.cval
        return filtered(convolves, self.input, weights, self.out, self.dtype, options, is_row_major=True)

    def fused(self, body: Callable[[Expr], Expr]) -> Array:
        return Trace(body, (self.input,), self.out, {}, is_row_major=True).run(self.out, self.dtype)

    def separable(self, factors: Sequence[_Factor], keeps_constants: bool = False) -> Array:
        """SciPy pads with cval before each pass. That is the same as padding once if the passes keep that value."""
        if factors and (keeps_constants or self.cval == 0):
            return self.run(False, *_product(factors))
        return self.fused(lambda x: self.passes(x, factors))

    def passes(self, x: Expr, factors: Sequence[_Factor]) -> Expr:
        for group in [factors] if factors and self.cval == 0 else [[factor] for factor in factors]:
            weights, options = _product(group)
            x = filtered(False, x, weights, None, None, options | {"fill": self.cval})
        return x


def _product(factors: Sequence[_Factor], form: str = "separable") -> tuple[Filter, dict[str, object]]:
    axes, taps, modes, origins = zip(*factors, strict=True)
    anchors = [len(each) // 2 + origin for each, origin in zip(taps, origins, strict=True)] if any(origins) else None
    return Filter(form, taps), {"axes": axes, "boundary": [*map(_boundary, modes)], "anchor": anchors}


def _dense(
    convolves: bool,
    input: Array,
    weights: Weights,
    output: Output,
    mode: str,
    cval: complex,
    origin: Indices,
    axes: Indices | None,
    skips_zeros: bool,
) -> Array:
    weights, library = as_array(weights)
    kind = name_of(weights.dtype)
    job = _Job(input, output, cval, is_complex := "complex" in kind)
    filtered_axes = job.axes(axes)
    shape = weights.shape
    if len(shape) != len(filtered_axes) or 0 in shape:
        raise Error(f"weights: their shape is {tuple(shape)}, but {len(filtered_axes)} axes are filtered")
    precision = job.real if not is_complex else "complex64" if job.real == "float32" else "complex128"
    if library.is_on_host(weights):
        weights = np.asarray(weights, precision)
        skips_zeros = skips_zeros and np.count_nonzero(weights) < weights.size
    elif kind != precision and ("int" in kind or kind == "bool" or (is_narrow(kind) and not is_narrow(precision))):
        weights = library.astype(weights, precision)
    if not filtered_axes:
        return job.fused(lambda x: x * weights.conj().item() if not convolves else x * weights.item())

    options: dict[str, object] = {"boundary": _boundary(mode)}
    if axes is not None:
        options["axes"] = sorted(filtered_axes)
    if type(origin) is not int or origin != 0:
        # The axes of the weights are in ascending order, and so are the origins unless some axes are left out.
        origins = _each(origin, len(shape), "origin")
        if len(shape) < job.input.ndim:
            origins = [each for _, each in sorted(zip(filtered_axes, origins, strict=True))]
        options["anchor"] = [taps // 2 + each for taps, each in zip(shape, origins, strict=True)]
    return job.run(convolves, Filter("sparse", (weights,)) if skips_zeros else weights, options)


def correlate(
    input: Array,
    weights: Weights,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Indices = 0,
    *,
    axes: Indices | None = None,
) -> Array:
    """The correlation with `weights`, which are conjugated. Taps that are 0 have no effect."""
    return _dense(False, input, weights, output, mode, cval, origin, axes, skips_zeros=True)


def convolve(
    input: Array,
    weights: Weights,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Indices = 0,
    *,
    axes: Indices | None = None,
) -> Array:
    """The convolution with `weights`. Taps that are 0 have no effect."""
    return _dense(True, input, weights, output, mode, cval, origin, axes, skips_zeros=True)


def correlate1d(
    input: Array,
    weights: Weights,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """The correlation along one axis."""
    return _dense(False, input, weights, output, mode, cval, origin, axis, skips_zeros=False)


def convolve1d(
    input: Array,
    weights: Weights,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """The convolution along one axis."""
    return _dense(True, input, weights, output, mode, cval, origin, axis, skips_zeros=False)


@functools.lru_cache(64)
def _taps(values: tuple[float, ...], dtype: str) -> Array:
    return np.array(values, dtype)


@functools.lru_cache(64, typed=True)
def _bell(sigma: float, order: int, truncate: float, radius: int | None, dtype: str) -> Array:
    if radius is None:
        radius = int(truncate * sigma + 0.5)
    if not isinstance(radius, numbers.Integral):
        raise ValueError(f"radius: it is {radius}; expected an integer")
    return np.array(_native.gaussian(sigma, order, radius)[::-1], dtype)


def _bells(
    job: _Job,
    axes: Sequence[int],
    sigma: Sigmas,
    order: Indices,
    mode: Modes,
    truncate: float = 4.0,
    radius: Radii = None,
) -> list[_Factor]:
    """An axis whose sigma is next to 0 has none."""
    named = {"sigma": sigma, "order": order, "mode": mode, "radius": radius}
    rows = zip(axes, *[_each(value, len(axes), name) for name, value in named.items()], strict=True)
    return [_Factor(a, _bell(float(s), n, float(truncate), r, job.real), m) for a, s, n, m, r in rows if s > 1e-15]


def gaussian_filter(
    input: Array,
    sigma: Sigmas,
    order: Indices = 0,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: Radii = None,
    axes: Indices | None = None,
) -> Array:
    """A Gaussian, or its derivative of that `order`, along each of the `axes`."""
    job = _Job(input, output, cval)
    factors = _bells(job, job.axes(axes), sigma, order, mode, truncate, radius)
    return job.separable(factors, keeps_constants=cval == 0 or not np.any(order))


def gaussian_filter1d(
    input: Array,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """A Gaussian, or its derivative of that `order`, along one axis."""
    job = _Job(input, output, cval)
    factor = _Factor(job.axes(axis)[0], _bell(float(sigma), order, float(truncate), radius, job.real), mode)
    return job.run(False, *_product([factor]))


@functools.lru_cache(64, typed=True)
def _box(size: int, dtype: str) -> Array:
    if size < 1:
        raise Error(f"size: it is {size}; expected at least 1")
    return np.full(size, 1 / size, dtype)


def uniform_filter(
    input: Array,
    size: Indices = 3,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: Indices = 0,
    *,
    axes: Indices | None = None,
) -> Array:
    """The mean of a box."""
    job = _Job(input, output, cval)
    filtered_axes = job.axes(axes)
    named = {"size": size, "mode": mode, "origin": origin}
    rows = zip(filtered_axes, *[_each(value, len(filtered_axes), name) for name, value in named.items()], strict=True)
    return job.separable([_Factor(a, _box(int(n), job.real), m, o) for a, n, m, o in rows if n > 1], True)


def uniform_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Array:
    """The mean of `size` samples along one axis."""
    job = _Job(input, output, cval)
    return job.run(False, *_product([_Factor(job.axes(axis)[0], _box(size, job.real), mode, origin)]))


def _edges(smoothing: tuple[float, ...], job: _Job, axis: int, mode: Modes) -> Array:
    [across] = job.axes(axis)
    modes = _each(mode, job.input.ndim, "mode")
    others = [_Factor(a, _taps(smoothing, job.real), modes[a]) for a in job.axes(None) if a != across]
    return job.separable([_Factor(across, _taps((-1, 0, 1), job.real), modes[across]), *others])


def sobel(input: Array, axis: int = -1, output: Output = None, mode: Modes = "reflect", cval: complex = 0.0) -> Array:
    """The difference along `axis`, smoothed by 1, 2, 1 along all others."""
    return _edges((1, 2, 1), _Job(input, output, cval), axis, mode)


def prewitt(input: Array, axis: int = -1, output: Output = None, mode: Modes = "reflect", cval: complex = 0.0) -> Array:
    """The difference along `axis`, smoothed by 1, 1, 1 along all others."""
    return _edges((1, 1, 1), _Job(input, output, cval), axis, mode)


def laplace(
    input: Array, output: Output = None, mode: Modes = "reflect", cval: complex = 0.0, *, axes: Indices | None = None
) -> Array:
    """The sum of the second differences along the `axes`."""
    job = _Job(input, output, cval)
    filtered_axes = job.axes(axes)
    modes = _each(mode, len(filtered_axes), "mode")
    arms = [_Factor(a, _taps((1, -2, 1), job.real), m) for a, m in zip(filtered_axes, modes, strict=True)]
    return job.run(False, *_product(arms, "star")) if arms else job.fused(lambda x: x)


def _of_derivatives(
    combine: Callable[[list[Expr]], Expr],
    order: int,
    job: _Job,
    sigma: Sigmas,
    mode: Modes,
    axes: Sequence[int],
    keywords: dict[str, Any],
) -> Array:
    """`sigma` is for all axes of the input. The derivative along each of the `axes` takes its mode on all of those."""
    every = job.axes(None)
    derivatives = [
        _bells(job, every, sigma, [order * (a == along) for a in every], own_mode, **keywords)
        for along, own_mode in zip(axes, _each(mode, len(axes), "mode"), strict=True)
    ]
    return job.fused(lambda x: combine([job.passes(x, factors) for factors in derivatives]) if derivatives else x)


def _total(terms: list[Expr]) -> Expr:
    return sum(terms[1:], terms[0])


def gaussian_laplace(
    input: Array,
    sigma: Sigmas,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Indices | None = None,
    **kwargs: Any,
) -> Array:
    """The sum of a Gaussian's second derivatives, fused. It also takes `truncate` and `radius`."""
    job = _Job(input, output, cval)
    filtered_axes = job.axes(axes)
    if len(filtered_axes) < job.input.ndim:
        sigmas = dict(zip(filtered_axes, _each(sigma, len(filtered_axes), "sigma"), strict=True))
        sigma = [sigmas.get(a, 0) for a in job.axes(None)]
    return _of_derivatives(_total, 2, job, sigma, mode, filtered_axes, kwargs)


def gaussian_gradient_magnitude(
    input: Array,
    sigma: Sigmas,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Indices | None = None,
    **kwargs: Any,
) -> Array:
    """The length of the vector of a Gaussian's first derivatives along the `axes`, fused.

    As in SciPy, it smooths along all axes. It also takes `truncate` and `radius`.
    """

    def length(slopes: list[Expr]) -> Expr:
        return sqrt(_total([slope * slope for slope in slopes]))

    job = _Job(input, output, cval)
    return _of_derivatives(length, 1, job, sigma, mode, job.axes(axes), kwargs)
