"""Single filters, their plans, and `reduce`."""

from collections.abc import Mapping
from typing import Unpack

import numpy as np

from . import _native
from ._expr import Expr, cast, is_mask, node_of
from ._filters import Filter, Weights, borrow_filter
from ._fuse import current_trace
from ._libraries import NUMPY, Library, NeedsGradient, is_narrow, library_of, name_of
from ._place import Place, keep_alive
from ._types import Array, DType, Halo, Indices, Options, Reduction, Shape


class _Call:
    """All of a call but its output."""

    __slots__ = ("is_single", "native", "place")

    def __init__(
        self,
        convolves: bool,
        x: Array,
        weights: Weights | Filter,
        out: Array | None,
        dtype: DType | None,
        options: Mapping[str, object],
        is_row_major: bool = False,
    ) -> None:
        self.place = place = Place((x,) if out is None else (out, x), is_row_major)
        source = place.borrow(x, "input")
        stored = getattr(out, "dtype", dtype)
        self.is_single = is_narrow(source.dtype) and (stored is None or is_narrow(name_of(stored)))
        self.native = _native.Call(convolves, source, borrow_filter(weights, place, self.is_single), options)

    def output(self, out: Array | None, dtype: DType | None) -> _native.Array:
        return self.place.output(self.native.result(), out, dtype, self.native.keeps_output())


def _into_new_array(
    convolves: bool, x: Array, filter: Filter, dtype: str | None, options: Mapping[str, object], is_row_major: bool
) -> Array | None:
    """The usual call, for which a Place would take longer than a small array's kernel. It gives None for any other."""
    library, borrow = library_of(x), _native.Array.borrow
    if library is None or type(library) is Library or dtype == "bool" or "beta" in options or "window" in options:
        return None
    arrays = [borrow(library.export(x, "input", False, None), "input", False)]
    for part in filter.parts:
        own = library if type(part) is type(x) else NUMPY if type(part) is np.ndarray else None
        if own is None:
            return None
        arrays.append(borrow(own.export(part, "filter", False, None), "filter", False))
    call = _native.Call(convolves, arrays[0], (filter.form, arrays[1:], filter.bank_axes), options)
    shape, own_dtype, order = call.result()
    result = library.empty(x, shape, dtype or own_dtype, None if is_row_major else order)
    gpu, handle = library.locate(x)
    stream = _native.Stream(gpu, handle)
    call.run(stream, borrow(library.export(result, "out", True, None), "out", True))
    if gpu is not None:
        keep_alive(stream, arrays)
    return result


def _refuse_output(what: str, out: Array | None, dtype: DType | None) -> None:
    if out is not None or dtype is not None:
        raise TypeError(f"{what} in a fused function takes no out and no dtype: return it, or use `cast`")


def _recorded(convolves: bool, x: Expr, weights: Weights | Filter, options: Mapping[str, object]) -> Expr:
    trace = current_trace()

    def record() -> _native.Node:
        return node_of(x).filter(convolves, borrow_filter(weights, trace.place, is_narrow(x.dtype)), options)

    return Expr(record() if trace.watch is None else trace.watch(convolves, x, weights, options, record))


def filtered(
    convolves: bool,
    x: Array,
    weights: Weights | Filter,
    out: Array | None,
    dtype: DType | None,
    options: Mapping[str, object],
    is_row_major: bool = False,
) -> Array:
    if type(x) is Expr:
        _refuse_output("a filter", out, dtype)
        return _recorded(convolves, x, weights, options)
    if out is None:
        filter = weights if type(weights) is Filter else Filter("dense", (weights,))
        try:
            result = _into_new_array(
                convolves, x, filter, None if dtype is None else name_of(dtype), options, is_row_major
            )
            return (
                _through_place(convolves, x, filter, None, dtype, options, is_row_major) if result is None else result
            )
        except NeedsGradient:
            pass
        from ._autograd import differentiable_filter

        return differentiable_filter(convolves, x, filter, dtype, options, is_row_major)
    return _through_place(convolves, x, weights, out, dtype, options, is_row_major)


def _through_place(
    convolves: bool,
    x: Array,
    weights: Weights | Filter,
    out: Array | None,
    dtype: DType | None,
    options: Mapping[str, object],
    is_row_major: bool,
) -> Array:
    call = _Call(convolves, x, weights, out, dtype, options, is_row_major)
    call.native.run(call.place.stream, call.output(out, dtype))
    return call.place.finish()[0]


def correlate(
    x: Array, weights: Weights | Filter, out: Array | None = None, *, dtype: DType = None, **options: Unpack[Options]
) -> Array:
    """out[o] = sum over k of weights[k] * x[o + k - anchor], along the filtered axes and for every index of the others.

    `weights` is an array, a list, or what `separable`, `star`, `sparse` or `bank` returns; `Options` lists the
    keywords. The result is written to `out`, which may overlap `x`. Without that it is a new array of the kind of `x`,
    on its device, in `dtype` or else in the type of the sums. Work on a GPU is ordered on that library's current
    stream. In a fused function, `x` and the result are an `Expr`.
    """
    return filtered(False, x, weights, out, dtype, options)


def convolve(
    x: Array, weights: Weights | Filter, out: Array | None = None, *, dtype: DType = None, **options: Unpack[Options]
) -> Array:
    """`correlate` with the taps reversed, and never conjugated: out[o] = sum of weights[k] * x[o - k + anchor]."""
    return filtered(True, x, weights, out, dtype, options)


def output_extents(x: Array, weights: Weights | Filter, **options: Unpack[Options]) -> Shape:
    """The shape of the result of `correlate`."""
    call = _Call(False, x, weights, None, None, options)
    return call.native.result()[0]


def convolve_extents(x: Array, weights: Weights | Filter, **options: Unpack[Options]) -> Shape:
    """That of `convolve`, which differs only with a "ghost" side opposite another kind."""
    call = _Call(True, x, weights, None, None, options)
    return call.native.result()[0]


def gradient_of_weights(
    convolves: bool,
    x: Array,
    dy: Array,
    out: Array | None,
    shape: Shape,
    dtype: DType | None,
    options: Mapping[str, object],
) -> Array:
    place = Place((out, x, dy))
    source, cotangent = place.borrow(x, "input"), place.borrow(dy, "cotangent")
    names = source.dtype, cotangent.dtype
    kinds = ("complex64", "complex128") if any("complex" in name for name in names) else ("float32", "float64")
    gradient = place.output((shape, kinds[not all(map(is_narrow, names))], None), out, dtype, "beta" in options)
    _native.weight_gradient(place.stream, convolves, source, cotangent, gradient, options)
    return place.finish()[0]


def weight_gradient(
    x: Array,
    dy: Array,
    out: Array | None = None,
    *,
    shape: Indices | None = None,
    dtype: DType = None,
    **options: Unpack[Options],
) -> Array:
    """The gradient of the dense weights of `correlate(x, weights, **options)`, for the cotangent `dy` of its result.

    The shape of the weights is that of `out`, or else `shape`. Each run gives the same bits.
    """
    if (out is None) == (shape is None):
        raise TypeError("weight_gradient takes either `out` or the `shape` of the weights")
    return gradient_of_weights(
        False, x, dy, out, () if shape is None else tuple(np.ravel(shape).tolist()), dtype, options
    )


def shift(x: Expr, offsets: Indices, **options: Unpack[Options]) -> Expr:
    """x[i + offset] in a fused function, with an offset for each of the `axes`, or else for each axis of `x`."""
    shifted = Expr(node_of(x).shift(offsets, options))
    return cast(shifted, "bool") if is_mask(x) else shifted


def reduce(x: Array, reduction: Reduction, out: Array | None = None, *, dtype: DType = None) -> Array:
    """The "sum", "min", "max" or "norm2" of all of `x`, as an array of rank 0 on its device.

    Floats are added in double and integers exactly, with the same bits in each run. In a fused function it can only be
    a result.
    """
    if type(x) is Expr:
        _refuse_output("a reduction", out, dtype)
        return Expr(node_of(x).reduce(reduction), x.dtype == "bool" and reduction in ("min", "max"))
    place = Place((out, x))
    source = place.borrow(x, "input")
    gives_mask = source.dtype == "bool" and reduction in ("min", "max")
    layout = (), "bool" if gives_mask else _native.reduced_dtype(source, reduction), None
    _native.reduce(place.stream, source, reduction, place.output(layout, out, dtype))
    return place.finish()[0]


class Plan:
    """A filter that is prepared once. It owns a copy of its weights, its kernels and its workspace.

    It serves any arrays of the types, shapes and strides that it was made for, on any stream of its device.
    """

    def __init__(self, call: _Call, out: Array | None, dtype: DType | None) -> None:
        output = call.output(out, dtype)
        self._layout = (*call.native.result()[:2], output.layout()[2])
        self._dtype = getattr(out, "dtype", dtype)
        self._keeps_output = call.native.keeps_output()
        self._native = call.native.plan(call.place.stream, output)
        self._is_single = call.is_single
        self._like = call.place.stand_in()

    def __call__(self, x: Array, out: Array | None = None, *, workspace: Array | None = None) -> Array:
        """Runs it. Calls that bring a `workspace`, of at least `workspace_bytes()`, run side by side."""
        place = Place((out, x))
        source = place.borrow(x, "input")
        memory = None if workspace is None else place.borrow(workspace, "workspace", True)
        self._native.run(place.stream, source, place.output(self._layout, out, self._dtype, self._keeps_output), memory)
        return place.finish()[0]

    def set_weights(self, weights: Weights | Filter) -> None:
        """Gives it other weights, of the same form, shape and type, for the runs that follow. It compiles nothing."""
        place = Place((self._like,))
        self._native = self._native.with_weights(place.stream, borrow_filter(weights, place, self._is_single))
        place.finish()

    def workspace_bytes(self) -> int:
        """The temporary memory that a run needs."""
        return self._native.workspace_bytes()

    def halo(self) -> Halo:
        """The ghost cells that a block needs for this filter."""
        return Halo(*self._native.halo())

    def describe(self) -> str:
        """Lines of `key: value` for people to read: the engine, the kernel, its tile, the workspace, and why."""
        return self._native.describe()


def plan_correlate(
    x: Array, weights: Weights | Filter, out: Array | None = None, *, dtype: DType = None, **options: Unpack[Options]
) -> Plan:
    """Plans `correlate` for arrays like these, which it leaves as they are. It may wait for the stream."""
    return Plan(_Call(False, x, weights, out, dtype, options), out, dtype)


def plan_convolve(
    x: Array, weights: Weights | Filter, out: Array | None = None, *, dtype: DType = None, **options: Unpack[Options]
) -> Plan:
    """Plans `convolve` in the same way."""
    return Plan(_Call(True, x, weights, out, dtype, options), out, dtype)
