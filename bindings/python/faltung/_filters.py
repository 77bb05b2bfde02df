"""The forms of a filter. An array or a list by itself is a dense filter."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Number
from typing import TypeAlias

import numpy as np

from . import _native
from ._expr import Expr, Operand
from ._libraries import library_of
from ._place import Place
from ._types import Array, Boundary, Indices, Wall

#: An array, or a list of numbers. A list's numbers take the precision of the data.
Weights: TypeAlias = Array


@dataclass(eq=False, slots=True)
class Filter:
    """What `separable`, `star`, `sparse` and `bank` return. It refers to its weights, which each call reads anew."""

    form: str
    parts: tuple[Weights, ...]
    bank_axes: Indices | None = None


def _one_by_one(parts: tuple[Weights, ...]) -> tuple[Weights, ...]:
    is_list = len(parts) == 1 and isinstance(parts[0], list | tuple) and parts[0]
    return tuple(parts[0]) if is_list and not isinstance(parts[0][0], Number) else parts


def separable(*factors: Weights | Sequence[Weights]) -> Filter:
    """The outer product of 1-D filters, one for each filter axis: given one by one, or in a list."""
    return Filter("separable", _one_by_one(factors))


def star(*arms: Weights | Sequence[Weights]) -> Filter:
    """1-D filters that cross at the anchor, as in a finite-difference stencil: given one by one, or in a list."""
    return Filter("star", _one_by_one(arms))


def sparse(weights: Weights) -> Filter:
    """The taps of `weights` that are not 0. No other sample has any effect, not even a NaN."""
    return Filter("sparse", (weights,))


def bank(weights: Weights | Filter, axis: Indices) -> Filter:
    """A filter for each index of the result along one `axis` or several, filtered or not.

    The leading indices of `weights` pick it: they are a dense filter's array, or a `star` of such arrays.
    """
    if isinstance(weights, Filter) and weights.bank_axes is None:
        return Filter(weights.form, weights.parts, axis)
    return Filter("dense", (weights,), axis)


def wall(boundary: Boundary, value: Operand) -> Wall:
    """A side with a value of its own, which goes wherever a boundary does.

    A sample beyond it is the value for "constant". For "odd_reflect" and "odd_mirror" (Dirichlet), it is twice the
    value minus its mirror image. For "reflect" and "mirror" (Neumann), it is its mirror image plus the value times
    their distance. In a fused function, the value may be an `Expr` with extent 1 along the axis.
    """
    return Wall(boundary, value)


def extrapolate(degree: int) -> Wall:
    """The side that continues the polynomial through the nearest `degree` + 1 samples, for a degree up to 8."""
    return Wall("nearest", degree=operator.index(degree))


def gaussian(sigma: float, order: int = 0, radius: int | None = None) -> list[float]:
    """The taps of a Gaussian, which add up to 1, or of its derivative of that `order`, for `convolve`.

    There are 2 * radius + 1, and they reach 4 sigma by default. As a list, they take the precision of the data.
    """
    return _native.gaussian(float(sigma), operator.index(order), radius if radius is None else operator.index(radius))


def in_precision(weights: Weights, is_single: bool) -> Array:
    """An array of NumPy, whose floats are rounded to single precision if `is_single`."""
    array = np.asarray(weights)
    if is_single and array.dtype.kind in "fc":
        return array.astype(np.float32 if array.dtype.kind == "f" else np.complex64, copy=False)
    return array


def borrow_filter(
    weights: Weights | Filter, place: Place, is_single: bool
) -> tuple[str, list[_native.Array], Indices | None]:
    """The filter as the extension takes it."""
    is_composed = isinstance(weights, Filter)
    parts = []
    for part in weights.parts if is_composed else (weights,):
        if isinstance(part, Expr):
            raise TypeError("filter: its weights are an input of the fused function; let the body close over them")
        parts.append(place.borrow(part if library_of(part) else in_precision(part, is_single), "filter"))
    return (weights.form, parts, weights.bank_axes) if is_composed else ("dense", parts, None)
