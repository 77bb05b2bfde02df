"""Plans over arrays whose blocks lie on the ranks of a Cartesian communicator of mpi4py.

The arrays are this rank's blocks, without ghost cells, and all else is that of the whole arrays. Dimension d of `grid`
splits axis d. Making a plan, running it and dropping it are collective, and an exception on one rank is one on all.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack

from . import _native
from ._expr import is_mask
from ._filters import Filter, Weights, borrow_filter
from ._fuse import Body, Outputs, Tracing, _listed, borrow_inputs
from ._libraries import is_narrow, name_of
from ._place import Place
from ._types import Array, DType, Halo, Layout, Options, Shape, Specialize

if not hasattr(_native, "MpiPlan"):
    raise ImportError("faltung was built without MPI: install it with -C cmake.define.FALTUNG_MPI=ON")

from mpi4py import MPI

__all__ = [
    "LoopPlan",
    "Plan",
    "StepPlan",
    "convolve_extents",
    "output_extents",
    "plan_convolve",
    "plan_correlate",
    "plan_evaluate",
    "plan_iterate",
]

#: How halos in a GPU's memory reach MPI.
Transport: TypeAlias = Literal["through_host", "gpu_aware"]

_OURS, _THEIRS = (
    text.strip("\0").partition("\n")[0] for text in (_native.MpiPlan.library(), MPI.Get_library_version())
)
if _OURS != _THEIRS:
    raise ImportError(f"faltung was built with {_OURS}, but mpi4py runs on {_THEIRS}")


@contextmanager
def _for_all(abandon: Callable[[str], None]) -> Iterator[None]:
    """An exception takes the place of the collective call that follows, which then raises on the other ranks."""
    try:
        yield
    except Exception as error:
        abandon(str(error))
        raise


class _Grid:
    def __init__(self, grid: MPI.Comm, transport: Transport = "through_host") -> None:
        if not isinstance(grid, MPI.Comm):
            raise TypeError(f"grid: it is of type {type(grid).__name__}; expected a communicator of mpi4py")
        self.handle = grid.py2f()
        self.for_all = partial(_for_all, partial(_native.MpiPlan.abandon_planning, self.handle))
        self.is_gpu_aware = transport == "gpu_aware"
        with self.for_all():
            if transport not in ("through_host", "gpu_aware"):
                raise ValueError(f"transport: it is {transport!r}; expected 'through_host' or 'gpu_aware'")


class _Plan:
    _native: _native.MpiPlan

    def halo(self) -> Halo:
        """The most that one step reaches beyond a block of any input."""
        return Halo(*self._native.halo())

    def describe(self) -> str:
        """Lines of `key: value` for people to read: this rank's messages and bytes, and the plan of its interior."""
        return self._native.describe()


class _Call:
    """All of a filter's call but its output."""

    def __init__(
        self,
        convolves: bool,
        grid: _Grid,
        x: Array,
        weights: Weights | Filter,
        options: Mapping[str, object],
        out: Array | None = None,
        dtype: DType = None,
    ) -> None:
        self.convolves, self.grid, self.options = convolves, grid, options
        with grid.for_all():
            self.place = Place((out, x))
            self.source = self.place.borrow(x, "input")
            stored = getattr(out, "dtype", dtype)
            is_single = is_narrow(self.source.dtype) and (stored is None or is_narrow(name_of(stored)))
            self.filter = borrow_filter(weights, self.place, is_single)
        self.layout: Layout = _native.MpiPlan.result(grid.handle, convolves, self.source, self.filter, options)


class Plan(_Plan):
    """One rank's share of a filter. It serves any blocks of the types, shapes and strides that it was made for."""

    def __init__(self, call: _Call, out: Array | None, dtype: DType) -> None:
        grid = call.grid
        with grid.for_all():
            output = call.place.output(call.layout, out, dtype)
        self._layout = (output.layout()[0], call.layout[1], output.layout()[2])
        self._dtype = getattr(out, "dtype", dtype)
        self._keeps_output = "window" in call.options or "beta" in call.options
        self._native = _native.MpiPlan.of_filter(
            call.place.stream,
            grid.handle,
            call.convolves,
            call.source,
            call.filter,
            output,
            call.options,
            grid.is_gpu_aware,
        )

    def __call__(self, x: Array, out: Array | None = None) -> Array:
        """Returns this rank's block of the result."""
        with _for_all(self._native.abandon):
            place = Place((out, x))
            source = place.borrow(x, "input")
            output = place.output(self._layout, out, self._dtype, self._keeps_output)
        self._native.run(place.stream, source, output)
        return place.finish()[0]


def _written(place: Place, out: Outputs) -> list[_native.Array | None]:
    return [
        place.no_output() if each is None else place.written(each, "out", None, False, None) for each in _listed(out)
    ]


def _steps(steps: int | None) -> int | None:
    if steps is not None and not 0 <= operator.index(steps) < 2**63:
        raise ValueError(f"steps: there are {steps}; expected at least 0, and fewer than 2**63")
    return None if steps is None else operator.index(steps)


class _Traced(_Plan):
    _masks: list[bool]

    def _borrow(self, place: Place, inputs: Sequence[Any]) -> list[_native.Array | complex]:
        borrowed = borrow_inputs(place, inputs)
        for n, (planned, given) in enumerate(zip(self._masks, borrowed, strict=False)):
            if planned and getattr(given, "dtype", None) != "bool":
                raise TypeError(f"input {n}: the plan was made for an array of bool")
        return borrowed


class StepPlan(_Traced):
    """One rank's share of a step. Its numbers may have any values."""

    def __init__(
        self, grid: _Grid, body: Body, inputs: Sequence[Any], out: Outputs, options: Mapping[str, object]
    ) -> None:
        with grid.for_all():
            trace = Tracing(body, inputs, out)
            outputs = _written(trace.place, out)
        self._masks = trace.masks
        self._native = _native.MpiPlan.of_step(
            trace.place.stream, grid.handle, trace.call, trace.borrowed, outputs, options, grid.is_gpu_aware
        )
        self._is_tuple = trace.is_tuple

    def __call__(self, *inputs: Any, out: Outputs = None) -> Any:
        """Runs it, and returns `out`."""
        with _for_all(self._native.abandon):
            place = Place((*_listed(out), *inputs))
            borrowed, outputs = self._borrow(place, inputs), _written(place, out)
        self._native.run_step(place.stream, borrowed, outputs)
        results = place.finish()
        return tuple(results) if self._is_tuple else results[0]


class LoopPlan(_Traced):
    """One rank's share of a loop."""

    def __init__(
        self, grid: _Grid, body: Body, inputs: Sequence[Any], steps: int | None, options: Mapping[str, object]
    ) -> None:
        with grid.for_all():
            trace, steps = Tracing(body, inputs, None), _steps(steps)

        def call(nodes: list[_native.Node]) -> list[_native.Node]:
            recorded = trace.call(nodes)
            for n, (result, is_bool) in enumerate(zip(trace.results, trace.masks, strict=False)):
                if result is None or (is_bool and not is_mask(result)):
                    raise ValueError(f"input {n}: its result is None or of another type, but a state keeps its type")
            return recorded

        self._masks = trace.masks
        self._native = _native.MpiPlan.of_loop(
            trace.place.stream, grid.handle, call, trace.borrowed, steps, options, grid.is_gpu_aware
        )
        self._states = len(trace.results)

    def __call__(self, *inputs: Any, steps: int | None = None) -> None:
        """Runs so many steps in place, or else as many as it was made for. It cannot be interrupted."""
        with _for_all(self._native.abandon):
            place, steps = Place(inputs), _steps(steps)
            borrowed = self._borrow(place, inputs)
            for n, array in enumerate(inputs[: self._states]):
                borrowed[n] = place.written(array, f"input {n}", None, True, None)
        self._native.run_loop(place.stream, borrowed, steps)
        place.finish()

    def depth(self) -> int:
        """The most steps that share one exchange."""
        return self._native.depth()


def output_extents(grid: MPI.Comm, x: Array, weights: Weights | Filter, **options: Unpack[Options]) -> Shape:
    """The shape of this rank's block of the result of `correlate`."""
    return _Call(False, _Grid(grid), x, weights, options).layout[0]


def convolve_extents(grid: MPI.Comm, x: Array, weights: Weights | Filter, **options: Unpack[Options]) -> Shape:
    """That of `convolve`."""
    return _Call(True, _Grid(grid), x, weights, options).layout[0]


def plan_correlate(
    grid: MPI.Comm,
    x: Array,
    weights: Weights | Filter,
    out: Array | None = None,
    *,
    dtype: DType = None,
    transport: Transport = "through_host",
    **options: Unpack[Options],
) -> Plan:
    """Plans `correlate` of the whole array, for blocks like these, which it leaves as they are."""
    return Plan(_Call(False, _Grid(grid, transport), x, weights, options, out, dtype), out, dtype)


def plan_convolve(
    grid: MPI.Comm,
    x: Array,
    weights: Weights | Filter,
    out: Array | None = None,
    *,
    dtype: DType = None,
    transport: Transport = "through_host",
    **options: Unpack[Options],
) -> Plan:
    """Plans `convolve` in the same way."""
    return Plan(_Call(True, _Grid(grid, transport), x, weights, options, out, dtype), out, dtype)


def plan_evaluate(
    grid: MPI.Comm,
    function: Body,
    *inputs: Any,
    out: Outputs,
    specialize: Specialize = "automatic",
    workspace_limit: int | None = None,
    transport: Transport = "through_host",
) -> StepPlan:
    """Plans a function of arrays and numbers, fused or not, which sees the shapes and positions of the whole arrays.

    The arrays of the most axes are blocks, and those of fewer are whole on each rank. Every rank gets each reduction.
    """
    options = {"specialize": specialize, "workspace_limit": workspace_limit}
    return StepPlan(_Grid(grid, transport), function, inputs, out, options)


def plan_iterate(
    grid: MPI.Comm,
    function: Body,
    *inputs: Any,
    steps: int | None = None,
    specialize: Specialize = "automatic",
    workspace_limit: int | None = None,
    transport: Transport = "through_host",
) -> LoopPlan:
    """Plans a loop in the same way, whose results become its first inputs. It is fastest for so many `steps`."""
    options = {"specialize": specialize, "workspace_limit": workspace_limit}
    return LoopPlan(_Grid(grid, transport), function, inputs, steps, options)
