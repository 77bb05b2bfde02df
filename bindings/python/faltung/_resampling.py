"""The polyphase filters of `faltung.signal`."""

import math
import operator
from typing import Any

import numpy as np

from ._calls import filtered
from ._libraries import as_array, as_type, name_of
from ._types import Array

_MODES = ("constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect", "line")
_BACKGROUNDS = {"mean": "mean", "median": "median", "minimum": "amin", "maximum": "amax"}


def _along(axis: int, index: Any) -> tuple[Any, ...]:
    return (slice(None),) * axis + (index,)


def _terms(mode: str, places: Array, n: int) -> list[tuple[Array, Array]]:
    """The indices and the weights of the samples that SciPy makes those at some `places` outside an axis of."""
    ones, first, last = np.ones(len(places)), np.zeros_like(places), np.full_like(places, n - 1)
    if mode in ("symmetric", "antisymmetric"):
        turns, rest = np.divmod(places, n)
        return [(np.where(turns % 2, n - 1 - rest, rest), ones if mode == "symmetric" else 1 - 2 * (turns % 2))]
    if mode in ("wrap", "edge") or n == 1:
        return [(places % n if mode == "wrap" else places.clip(0, n - 1), ones)]
    if mode in ("smooth", "line"):
        left = np.where(places < 0, 0, n - 2) if mode == "smooth" else first
        right = left + 1 if mode == "smooth" else last
        share = (places - left) / (right - left)
        return [(left, 1 - share), (right, share)]
    turns, rest = np.divmod(places, n - 1)
    odd = turns % 2
    image = np.where(odd, n - 1 - rest, rest)
    return [(image, ones)] if mode == "reflect" else [(image, 1 - 2 * odd), (last, turns + odd), (first, odd - turns)]


def _extended(x: Array, axis: int, depth: int, mode: str, cval: complex) -> Array:
    library = as_array(x)[1]
    xp, n = library.namespace(x), x.shape[axis]
    real = "float32" if name_of(x.dtype) in ("float32", "complex64") else "float64"

    def outside(places: Array) -> Array:
        if mode == "constant":
            return xp.full_like(x[_along(axis, places % n)], cval)
        shape = (-1,) + (1,) * (x.ndim - 1 - axis)
        terms = _terms(mode, places, n)
        return sum(x[_along(axis, at)] * library.beside(x, w.astype(real).reshape(shape)) for at, w in terms)

    return xp.concatenate((outside(np.arange(-depth, 0)), x, outside(np.arange(n, n + depth))), axis)


def upfirdn(
    h: Array, x: Array, up: int = 1, down: int = 1, axis: int = -1, mode: str = "constant", cval: complex = 0
) -> Array:
    """Upsamples `x` along an axis, convolves it with `h`, and keeps each `down`th output. It pays for no zero."""
    h, x, up, down = as_array(h)[0], as_array(x)[0], int(up), int(down)
    if h.ndim != 1 or h.shape[0] == 0:
        raise ValueError(f"h: it has the shape {tuple(h.shape)}; expected one axis of at least one tap")
    if up < 1 or down < 1:
        raise ValueError(f"up and down: they are {up} and {down}, but must be at least 1")
    if (mode := mode.lower()) not in _MODES:
        raise ValueError(f"mode: it is {mode!r}; expected one of {', '.join(_MODES)}")
    if not -x.ndim <= operator.index(axis) < x.ndim:
        raise np.exceptions.AxisError(axis, x.ndim)
    axis %= x.ndim
    dtype = name_of(
        np.result_type(np.float32, *(name_of(each.dtype).replace("bfloat16", "float32") for each in (h, x)))
    )
    h = as_type(h, dtype if "complex" in name_of(h.dtype) else name_of(np.finfo(dtype).dtype))
    options = {"axes": axis, "extent": "full", "upsample": up, "stride": down}
    if (mode == "constant" and cval == 0) or 0 in x.shape:
        return filtered(True, x, h, None, dtype, options, is_row_major=True)

    # SciPy extends the samples before it upsamples them. Whole periods keep the outputs where they were.
    period = down // math.gcd(up, down)
    depth = math.ceil(math.ceil(h.shape[0] / up) / period) * period
    first, count = depth * up // down, ((x.shape[axis] - 1) * up + h.shape[0] - 1) // down + 1
    extended = _extended(as_type(x, dtype), axis, depth, mode, cval)
    return filtered(True, extended, h, None, dtype, options, is_row_major=True)[
        _along(axis, slice(first, first + count))
    ]


def _low_pass(rate: int, window: Any) -> Array:
    """SciPy's: a windowed sinc with ten zeros on each side, whose taps add up to 1."""
    taps = 20 * rate + 1
    if isinstance(window, tuple) and len(window) == 2 and window[0] == "kaiser":
        envelope = np.kaiser(taps, window[1])
    else:
        from scipy.signal import get_window

        envelope = get_window(window, taps, fftbins=False)
    h = np.sinc((np.arange(taps) - taps // 2) / rate) * envelope
    return h / h.sum()


def _background(x: Array, padtype: str, axis: int) -> Array:
    xp = as_array(x)[1].namespace(x)
    if padtype == "median" and xp.__name__ == "torch":  # whose median is the lower of two
        return xp.quantile(x, 0.5, axis, keepdim=True)
    return getattr(xp, _BACKGROUNDS[padtype])(x, axis=axis, keepdims=True)


def resample_poly(
    x: Array,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: complex | None = None,
) -> Array:
    """Resamples `x` along an axis by up / down, through a low-pass filter with no delay.

    `window` has the filter's taps, or names the window to design it with. Any name but "kaiser" needs SciPy.
    """
    x, library = as_array(x)
    if up != int(up) or down != int(down) or up < 1 or down < 1:
        raise ValueError(f"up and down: they are {up} and {down}; expected integers of at least 1")
    if padtype not in (*_MODES, *_BACKGROUNDS):
        raise ValueError(f"padtype: it is {padtype!r}; expected one of {', '.join((*_MODES, *_BACKGROUNDS))}")
    if cval is not None and padtype != "constant":
        raise ValueError(f"cval: it has no effect with the padtype {padtype!r}")
    common = math.gcd(int(up), int(down))
    up, down, n = int(up) // common, int(down) // common, x.shape[axis]
    axis %= x.ndim
    if up == down:
        return library.namespace(x).concatenate((x,), axis)

    if isinstance(window, str | tuple | float | int):
        h = _low_pass(max(up, down), window)
        h = h.astype(np.float32) if name_of(x.dtype) in ("float16", "bfloat16", "float32", "complex64") else h
    elif (h := as_array(window)[0]).ndim != 1:
        raise ValueError(f"window: it has {h.ndim} axes; expected one")

    # Zeros before the taps put their middle on an output, and those after them give enough outputs.
    count, middle = -(-n * up // down), (h.shape[0] - 1) // 2
    before = -middle % down
    first = (middle + before) // down
    after = max((first + count - 1) * down - (n - 1) * up - (before + h.shape[0] - 1), 0)
    xp = as_array(h)[1].namespace(h)
    zeros = xp.zeros_like(h[np.zeros(before + after, int)])
    h = xp.concatenate((zeros[:before], h * up, zeros[before:]))

    kept = _along(axis, slice(first, first + count))
    if padtype not in _BACKGROUNDS:
        return upfirdn(h, x, up, down, axis, padtype, cval or 0)[kept]
    if not name_of(x.dtype).startswith(("float", "bfloat", "complex")):
        is_sample = padtype in ("minimum", "maximum")
        x = as_type(x, name_of(np.result_type(np.float32, name_of(x.dtype))) if is_sample else "float64")
    background = _background(x, padtype, axis)
    return upfirdn(h, x - background, up, down, axis)[kept] + background
