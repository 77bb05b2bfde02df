"""The gradients of a function of expressions."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._expr import Expr, node_of
from ._fuse import Body, Fused, Outputs, current_trace


def _required_parameters(function: Body) -> int:
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind == each.VAR_POSITIONAL for each in parameters):
        raise TypeError("pullback: the function takes any number of arguments, so `inputs` must be given")
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)


def _gradients(
    function: Body, inputs: int, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Expr | None, ...]:
    if len(arguments) <= inputs:
        raise TypeError(f"pullback: it takes the function's {inputs} inputs, and then a cotangent for each result")
    values = list(arguments[:inputs])
    places = [
        n
        for n, value in enumerate(values)
        if type(value) is Expr and value.dtype.startswith(("float", "bfloat", "complex"))
    ]

    def call(variables: list[_native.Node]) -> list[_native.Node]:
        for n, variable in zip(places, variables, strict=True):
            values[n] = Expr(variable)
        results = function(*values, **keywords)
        return [node_of(each) for each in (results if isinstance(results, tuple | list) else (results,))]

    if not places:
        raise TypeError("pullback: none of the inputs is floating, so none has a gradient")
    nodes = [node_of(each) for each in (*(values[n] for n in places), *arguments[inputs:])]
    # Autograd would miss the adjoints of learnt filters, so their weights are refused as in a plan.
    trace = current_trace()
    watch, trace.watch = trace.watch, None
    try:
        found = dict(zip(places, map(Expr, _native.pull_back(call, nodes, len(places))), strict=True))
    finally:
        trace.watch = watch
    return tuple(found.get(n) for n in range(inputs))


class Pullback(Fused):
    """What `pullback` returns."""

    def _bound(self, arguments: Sequence[Any], keywords: Mapping[str, Any], out: Outputs) -> tuple[Body, list[Any]]:
        body, inputs = super()._bound(arguments, keywords, out)
        if out is None:
            return body, inputs
        wanted = out if isinstance(out, tuple | list) else (out,)

        def only_wanted(*exprs: Expr) -> list[Expr | None]:
            gradients = body(*exprs)
            if len(wanted) > len(gradients):
                raise ValueError(f"out: it has {len(wanted)} arrays, but there are {len(gradients)} gradients")
            return [None if array is None else gradient for array, gradient in zip(wanted, gradients, strict=False)]

        return only_wanted, inputs


def pullback(function: Body, inputs: int | None = None) -> Pullback:
    """The fused function of the inputs of `function` and a cotangent for each result, which returns their gradients.

    Those are a tuple, with None for an input that is not floating. With `out`, only the gradients that have an array
    there are computed. The number of `inputs` is by default that of the function's parameters without a default.
    """
    count = _required_parameters(function) if inputs is None else inputs

    def gradients(*arguments: Any, **keywords: Any) -> tuple[Expr | None, ...]:
        return _gradients(function, count, arguments, keywords)

    return Pullback(gradients, {})
