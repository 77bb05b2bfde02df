"""Runs a function of expressions on arrays: an application's whole step, in as few passes over memory as pay."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial, update_wrapper
from typing import Any, TypeAlias, overload

import numpy as np

from . import _native
from ._expr import Expr, is_mask, node_of
from ._libraries import NeedsGradient, library_of, name_of
from ._place import Place
from ._types import Array, DType, Halo, Layout, Specialize

Body: TypeAlias = Callable[..., Any]
Outputs: TypeAlias = Array | Sequence[Array | None] | None

#: Sees each filter of a trace, with its operands and the function that records it, and gives the node to go on with.
Watch: TypeAlias = Callable[[bool, Expr, Any, Mapping[str, object], Callable[[], _native.Node]], _native.Node]

_tracing: ContextVar["Tracing | None"] = ContextVar("tracing", default=None)


def current_trace() -> "Tracing":
    if (trace := _tracing.get()) is None:
        raise ValueError("filter: its Expr is from a function that has returned")
    return trace


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | complex | np.number) and not isinstance(value, bool)


def _is_input(value: object) -> bool:
    return library_of(value) is not None or _is_number(value)


def borrow_inputs(place: Place, inputs: Sequence[Any]) -> list[_native.Array | complex]:
    for n, value in enumerate(inputs):
        if not _is_input(value):
            raise TypeError(f"input {n}: it is of type {type(value).__name__}; expected an array or a number")
    return [value if _is_number(value) else place.borrow(value, f"input {n}") for n, value in enumerate(inputs)]


def _masks(borrowed: list[_native.Array | complex]) -> list[bool]:
    return [isinstance(each, _native.Array) and each.dtype == "bool" for each in borrowed]


def _listed(out: Outputs) -> Sequence[Array | None]:
    return () if out is None else out if isinstance(out, tuple | list) else (out,)


def _outputs(
    place: Place, layouts: list[Layout | None], out: Outputs, dtypes: Sequence[DType]
) -> list[_native.Array | None]:
    """A result that is None has no layout, and stays None."""
    given = [None] * len(layouts) if out is None else _listed(out)
    if len(given) != len(layouts):
        raise ValueError(f"out: it has {len(given)} arrays, but the function returns {len(layouts)}")
    return [
        place.no_output() if layout is None else place.output(layout, array, dtype)
        for layout, array, dtype in zip(layouts, given, dtypes, strict=False)
    ]


class Tracing:
    """One call of a body, with an Expr for each input."""

    def __init__(
        self, body: Body, inputs: Sequence[Any], out: Outputs, is_row_major: bool = False, watch: Watch | None = None
    ) -> None:
        self.watch = watch
        self.place = Place((*_listed(out), *inputs), is_row_major)
        self.is_tuple = False
        self.borrowed = borrow_inputs(self.place, inputs)
        self.masks = _masks(self.borrowed)
        self.results: list[object] = []
        self._body = body
        self._inputs = inputs

    def call(self, nodes: list[_native.Node]) -> list[_native.Node]:
        """What the library calls, once."""

        def expr_of(node: _native.Node, given: object, is_bool: bool) -> Expr:
            if isinstance(given, np.number):
                return Expr(node.cast(name_of(given.dtype)))
            return Expr(node, is_bool)

        token = _tracing.set(self)
        try:
            returned = self._body(*map(expr_of, nodes, self._inputs, self.masks))
        finally:
            _tracing.reset(token)
        if returned is None:
            raise TypeError("a fused function must return its results")
        self.is_tuple = isinstance(returned, tuple | list)
        self.results.extend(returned if self.is_tuple else (returned,))
        return [node_of(0 if result is None else result) for result in self.results]


class Trace(Tracing):
    """That of a step on this process alone."""

    def __init__(
        self,
        body: Body,
        inputs: Sequence[Any],
        out: Outputs,
        options: Mapping[str, object],
        is_row_major: bool = False,
        watch: Watch | None = None,
    ) -> None:
        super().__init__(body, inputs, out, is_row_major, watch)
        self.native = _native.Trace(self.place.stream, self.call, self.borrowed, options)
        self.layouts: list[Layout | None] = [
            None if result is None else (shape, "bool" if is_mask(result) else dtype, order)
            for (shape, dtype, order), result in zip(self.native.results(), self.results, strict=True)
        ]

    def run(self, out: Outputs, dtype: DType = None) -> Any:
        self.native.run(_outputs(self.place, self.layouts, out, [dtype] * len(self.layouts)))
        results = self.place.finish()
        return tuple(results) if self.is_tuple else results[0]

    def iterate(self, arrays: Sequence[Any], steps: int) -> None:
        """`arrays` are its first inputs, of which it takes one for each result."""
        if len(self.layouts) > len(arrays):
            raise ValueError(
                f"inputs: {len(arrays)} are given by position, but the function returns {len(self.layouts)}; "
                "expected one for each result"
            )
        state = []
        for n, (layout, array) in enumerate(zip(self.layouts, arrays, strict=False)):
            if layout is None:
                raise TypeError(f"input {n}: its result is None; return the input to keep it")
            _, dtype, order = layout
            if self.masks[n] and dtype != "bool":
                raise ValueError(f"input {n}: it is of bool, but its result is of {dtype}, and a state keeps its type")
            state.append(self.place.written(array, f"input {n}", None, True, order))
        try:
            self.native.iterate(state, steps)
        finally:
            self.place.finish()


class StepPlan:
    """A step that was traced and prepared once. It owns a copy of its weights, its kernels and its workspace.

    It serves any arrays of the types, shapes and strides that it was made for, and any numbers of the same kinds.
    """

    def __init__(self, trace: Trace, out: Outputs) -> None:
        self._masks = trace.masks
        self._is_tuple = trace.is_tuple
        self._dtypes = [getattr(given, "dtype", None) for given in _listed(out)] or [None] * len(trace.layouts)
        outputs = _outputs(trace.place, trace.layouts, out, self._dtypes)
        self._layouts = [
            None if own is None or given is None else (*own[:2], given.layout()[2])
            for own, given in zip(trace.layouts, outputs, strict=True)
        ]
        self._native = trace.native.plan(outputs)

    def __call__(self, *inputs: Any, out: Outputs = None, workspace: Array | None = None) -> Any:
        """Runs it. Calls that bring a `workspace`, of at least `workspace_bytes()`, run side by side."""
        place = Place((*_listed(out), *inputs))
        borrowed = borrow_inputs(place, inputs)
        for n, (planned, given) in enumerate(zip(self._masks, _masks(borrowed), strict=False)):
            if planned and not given:
                raise TypeError(f"input {n}: the plan was made for an array of bool")
        memory = None if workspace is None else place.borrow(workspace, "workspace", True)
        self._native.run(place.stream, borrowed, _outputs(place, self._layouts, out, self._dtypes), memory)
        results = place.finish()
        return tuple(results) if self._is_tuple else results[0]

    def workspace_bytes(self) -> int:
        """The temporary memory that a run needs."""
        return self._native.workspace_bytes()

    def halo(self, input: int | None = None) -> Halo:
        """The ghost cells that a block of one input needs, through all nested filters; or the most that any needs."""
        return Halo(*self._native.halo(input))

    def describe(self) -> str:
        """Lines of `key: value` for people to read: the launches, the workspace, and why each cut was made."""
        return self._native.describe()


class Fused:
    """What `fuse` makes of a function."""

    def __init__(self, body: Body, options: Mapping[str, object]) -> None:
        update_wrapper(self, body)
        self._body = body
        self._options = options

    def __call__(self, /, *arguments: Any, out: Outputs = None, **keywords: Any) -> Any:
        """Returns what the body does, one array or a tuple. `out` has an array, or None, for each of them."""
        if out is None and any(type(value) is Expr for value in (*arguments, *keywords.values())):
            return self._body(*arguments, **keywords)
        body, inputs = self._bound(arguments, keywords, out)
        try:
            return Trace(body, inputs, out, self._options).run(out)
        except NeedsGradient:
            if out is not None:
                raise
        from ._autograd import differentiable_step

        return differentiable_step(body, inputs, self._options)

    def plan(self, /, *arguments: Any, out: Outputs = None, **keywords: Any) -> StepPlan:
        """Traces the body once, for arrays and numbers like these, which it leaves as they are.

        The plan takes only those, in the order given here. All other arguments are fixed.
        """
        return StepPlan(Trace(*self._bound(arguments, keywords, out), out, self._options), out)

    def iterate(self, /, *arguments: Any, steps: int, **keywords: Any) -> None:
        """Runs so many steps in place: the results become the first arrays, which are given by position.

        Those then have the bits of single steps. After an interrupt, they hold the state of one whole step.
        """
        if not isinstance(steps, int | np.integer):
            raise TypeError(f"steps: it is of type {type(steps).__name__}; expected an integer")
        if not 0 <= steps < 2**63:
            raise ValueError(f"steps: there are {steps}; expected at least 0, and fewer than 2**63")
        trace = Trace(*self._bound(arguments, keywords, None), None, self._options)
        trace.iterate([value for value in arguments if _is_input(value)], int(steps))

    def _bound(self, arguments: Sequence[Any], keywords: Mapping[str, Any], out: Outputs) -> tuple[Body, list[Any]]:
        """The body as a function of the arrays and numbers alone, and those."""
        values = [*arguments, *keywords.values()]
        places = [n for n, value in enumerate(values) if _is_input(value)]
        inputs = [values[n] for n in places]

        def body(*exprs: Expr) -> Any:
            for n, expr in zip(places, exprs, strict=True):
                values[n] = expr
            return self._body(*values[: len(arguments)], **dict(zip(keywords, values[len(arguments) :], strict=True)))

        return body, inputs

    def __get__(self, instance: object, owner: type | None = None) -> "Fused":
        return self if instance is None else Fused(partial(self._body, instance), self._options)

    def __reduce__(self) -> Any:
        """A function of a module is pickled by its name, as an ordinary one is."""
        name = getattr(self, "__qualname__", "")
        is_named = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_named else (Fused, (self._body, self._options))


@overload
def fuse(body: Body, *, specialize: Specialize = ..., workspace_limit: int | None = ...) -> Fused: ...
@overload
def fuse(*, specialize: Specialize = ..., workspace_limit: int | None = ...) -> Callable[[Body], Fused]: ...
def fuse(
    body: Body | None = None, *, specialize: Specialize = "automatic", workspace_limit: int | None = None
) -> Fused | Callable[[Body], Fused]:
    """A decorator, under which a function of arrays runs in as few passes over memory as pay: mostly one.

    The body gets an `Expr` for each argument that is an array or a number, and any other as it is. It is traced at
    every call, so it always sees the present values of what it closes over; the plan for the graph comes from a cache.
    The bits are those of evaluating each operation by itself, with all inputs read before any output is written.
    """
    options = {"specialize": specialize, "workspace_limit": workspace_limit}
    return partial(Fused, options=options) if body is None else Fused(body, options)
