"""The convolutions and resamplers of `scipy.signal`, with its signatures, defaults and result types, for any arrays.

Each takes the fastest method that keeps Faltung's bound on the error. Integer results saturate.
"""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from ._calls import filtered
from ._filters import bank
from ._fuse import Trace
from ._libraries import as_array, as_type, is_narrow, name_of
from ._resampling import resample_poly, upfirdn
from ._types import Array, Indices

__all__ = [
    "convolve",
    "convolve2d",
    "correlate",
    "correlate2d",
    "fftconvolve",
    "oaconvolve",
    "resample_poly",
    "upfirdn",
]

Mode: TypeAlias = Literal["full", "valid", "same"]
Method: TypeAlias = Literal["auto", "direct", "fft"]
Boundary: TypeAlias = Literal["fill", "wrap", "symm"]

_METHODS = {"auto": "automatic", "direct": "direct", "fft": "automatic"}
_BOUNDARIES = {"fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap"}
_BOUNDARIES |= {"symm": "reflect", "symmetric": "reflect"}


def _chosen(choices: dict[str, str], given: str, name: str) -> str:
    if given not in choices:
        raise ValueError(f"{name}: it is {given!r}; expected one of {', '.join(choices)}")
    return choices[given]


def _operands(in1: Array, in2: Array, mode: str) -> tuple[Array, Array]:
    in1, in2 = as_array(in1)[0], as_array(in2)[0]
    if in1.ndim != in2.ndim:
        raise ValueError(f"in1 has {in1.ndim} axes, but in2 has {in2.ndim}")
    if mode not in ("full", "valid", "same"):
        raise ValueError(f"mode: it is {mode!r}; expected one of full, valid, same")
    return in1, in2


def _common(first: str, second: str) -> str:
    if first == second:
        return first
    return name_of(np.result_type(*(name.replace("bfloat16", "float32") for name in (first, second))))


def _namespace(array: Array) -> Any:
    return as_array(array)[1].namespace(array)


def _reversed(in2: Array) -> Array:
    """What to convolve with, for the correlation with `in2`."""
    if "complex" in name_of(in2.dtype):
        in2 = in2.conj()
    return _namespace(in2).flip(in2, tuple(range(in2.ndim))) if in2.ndim else in2


def _must_swap(in1: Array, in2: Array, mode: str, axes: Sequence[int], is_padded_with_zeros: bool) -> bool:
    """Convolution commutes, so the smaller array can be the filter."""
    first, second = ([x.shape[a] for a in axes] for x in (in1, in2))
    if mode != "valid":
        is_near = as_array(in1)[1] is as_array(in2)[1]
        return mode == "full" and is_padded_with_zeros and is_near and math.prod(second) > math.prod(first)
    if all(n >= k for n, k in zip(first, second, strict=True)):
        return False
    if all(n <= k for n, k in zip(first, second, strict=True)):
        return True
    raise ValueError(
        f"mode: 'valid' needs one of the shapes {tuple(in1.shape)} and {tuple(in2.shape)} to hold the other"
    )


def _convolved(in1: Array, in2: Array, mode: str, axes: Sequence[int], dtype: str, **options: Any) -> Array:
    """Along the `axes`, which ascend. All others broadcast."""
    if 0 in in1.shape or 0 in in2.shape:
        raise ValueError("in1 and in2 must not be empty")
    if not axes:
        factors = as_type(in1, dtype), as_type(in2, dtype)
        return Trace(operator.mul, factors, None, {}, is_row_major=True).run(None, dtype)[()]
    is_padded_with_zeros = options.get("boundary", "constant") == "constant" and not options.get("fill")
    if _must_swap(in1, in2, mode, axes, is_padded_with_zeros):
        in1, in2 = in2, in1
    anchors = options.pop("anchor", None) or [(in2.shape[a] - 1) // 2 for a in axes]
    for n, a in enumerate(axes if mode == "same" and is_padded_with_zeros else ()):
        # Further taps meet only zeros.
        first = max(anchors[n] - in1.shape[a] + 1, 0)
        in2 = in2[(slice(None),) * a + (slice(first, anchors[n] + in1.shape[a]),)]
        anchors[n] -= first
    if not is_narrow(dtype) and "int" not in dtype:
        in2 = as_type(in2, "complex128" if "complex" in name_of(in2.dtype) else "float64")
    taps = [in2.shape[a] for a in axes]
    options = {"extent": mode, "anchor": anchors} | options
    banked = tuple(a for a in range(in1.ndim) if a not in axes and in2.shape[a] > 1)
    if not banked:
        return filtered(True, in1, in2.reshape(taps), None, dtype, options | {"axes": axes}, is_row_major=True)

    # The axes along which the filter changes become one.
    xp, front = _namespace(in1), tuple(range(len(banked)))
    in1 = xp.broadcast_to(in1, [in2.shape[a] if a in banked else n for a, n in enumerate(in1.shape)])
    stack = xp.moveaxis(in1, banked, front)
    weights = bank(_namespace(in2).moveaxis(in2, banked, front).reshape(-1, *taps), 0)
    options["axes"] = [1 + a - sum(b < a for b in banked) for a in axes]
    result = filtered(True, stack.reshape(-1, *stack.shape[len(banked) :]), weights, None, dtype, options, True)
    return xp.moveaxis(result.reshape(*stack.shape[: len(banked)], *result.shape[1:]), front, banked)


def convolve(in1: Array, in2: Array, mode: Mode = "full", method: Method = "auto") -> Array:
    """The convolution of two arrays of one rank, in their common type."""
    in1, in2 = _operands(in1, in2, mode)
    dtype = _common(name_of(in1.dtype), name_of(in2.dtype))
    return _convolved(in1, in2, mode, range(in1.ndim), dtype, method=_chosen(_METHODS, method, "method"))


def correlate(in1: Array, in2: Array, mode: Mode = "full", method: Method = "auto") -> Array:
    """The correlation of two arrays of one rank, in their common type. `in2` is conjugated."""
    in1, in2 = _operands(in1, in2, mode)
    return convolve(in1, _reversed(in2), mode, method)


def _in_two_dimensions(correlates: bool, in1: Array, in2: Array, mode: str, boundary: str, fillvalue: Any) -> Array:
    in1, in2 = _operands(in1, in2, mode)
    if in1.ndim != 2:
        raise ValueError(f"in1 and in2 have {in1.ndim} axes; expected 2")
    dtype = _common(name_of(in1.dtype), name_of(in2.dtype))
    fill = np.asarray(fillvalue)
    if fill.size != 1 or (fill.dtype.kind == "c" and "complex" not in dtype):
        raise ValueError(f"fillvalue: it is {fillvalue!r}; expected one number that {dtype} can hold")
    value = fill.item() if "float" in dtype or "complex" in dtype else int(fill.item())
    options: dict[str, Any] = {"boundary": _chosen(_BOUNDARIES, boundary, "boundary"), "fill": value}
    if correlates:
        in2 = _reversed(in2)
        if mode == "same":
            options["anchor"] = [taps // 2 for taps in in2.shape]
    return _convolved(in1, in2, mode, (0, 1), dtype, **options)


def convolve2d(
    in1: Array, in2: Array, mode: Mode = "full", boundary: Boundary = "fill", fillvalue: complex = 0
) -> Array:
    """The convolution of two matrices, of which `in1` is continued by the `boundary`."""
    return _in_two_dimensions(False, in1, in2, mode, boundary, fillvalue)


def correlate2d(
    in1: Array, in2: Array, mode: Mode = "full", boundary: Boundary = "fill", fillvalue: complex = 0
) -> Array:
    """The correlation of two matrices, of which `in1` is continued by the `boundary`. `in2` is conjugated."""
    return _in_two_dimensions(True, in1, in2, mode, boundary, fillvalue)


def _axes(axes: Indices | None, rank: int) -> list[int]:
    if axes is None:
        return list(range(rank))
    given: list[Any] = list(axes) if np.iterable(axes) else [axes]
    if not given or not all(isinstance(axis, numbers.Integral) and -rank <= int(axis) < rank for axis in given):
        raise ValueError(f"axes: they are {axes!r}; expected some of the {rank} axes of the inputs")
    if len(distinct := {int(axis) % rank for axis in given}) != len(given):
        raise ValueError(f"axes: they are {axes!r}, but must be distinct")
    return sorted(distinct)


def fftconvolve(in1: Array, in2: Array, mode: Mode = "full", axes: Indices | None = None) -> Array:
    """The convolution along the `axes`, in floating point. All other axes broadcast."""
    in1, in2 = _operands(in1, in2, mode)
    plain = _common(name_of(in1.dtype), name_of(in2.dtype))
    if in1.ndim == 0:
        return _convolved(in1, in2, mode, (), plain)
    if 0 in in1.shape or 0 in in2.shape:
        return as_type(in1.reshape(-1)[:0], "float64")
    names = (name_of(x.dtype) for x in (in1, in2))
    dtype = _common(*("float32" if "float16" in n else "float64" if "int" in n or n == "bool" else n for n in names))

    # Along an axis of one element, a convolution is a product.
    given = _axes(axes, in1.ndim)
    filtered_axes = [a for a in given if in1.shape[a] > 1 and in2.shape[a] > 1]
    for a, (n, k) in enumerate(zip(in1.shape, in2.shape, strict=True)):
        if a not in given and n != k and 1 not in (n, k):
            raise ValueError(f"the shapes {tuple(in1.shape)} and {tuple(in2.shape)} do not broadcast along axis {a}")
        if mode == "same" and n == 1:
            in2 = in2[(slice(None),) * a + (slice((k - 1) // 2, (k + 1) // 2),)]
    return _convolved(in1, in2, mode, filtered_axes, dtype if filtered_axes else plain)


def oaconvolve(in1: Array, in2: Array, mode: Mode = "full", axes: Indices | None = None) -> Array:
    """The same as `fftconvolve`, which already cuts a long array into blocks."""
    return fftconvolve(in1, in2, mode, axes)
