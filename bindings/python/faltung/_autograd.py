"""Filters and fused functions as operations of PyTorch's autograd. It is imported once a tensor requires a gradient."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from . import _native
from ._calls import filtered, gradient_of_weights
from ._expr import Expr, node_of
from ._filters import Filter, Weights
from ._fuse import Body, Trace, borrow_inputs
from ._place import Place
from ._types import Array, DType, Wall

Options = Mapping[str, Any]


def _is_learnt(value: object) -> bool:
    return isinstance(value, torch.Tensor) and bool(value.requires_grad)


def _refuse_learnt_numbers(name: str, value: object) -> None:
    if isinstance(value, Wall):
        value = value.value
    if _is_learnt(value):
        raise TypeError(f"{name}: a number of it requires a gradient, which would be lost; detach it")
    for each in value if isinstance(value, tuple | list) else ():
        _refuse_learnt_numbers(name, each)


def _learnt_weights(weights: Weights | Filter, options: Options) -> Array | None:
    """Refuses all else that requires a gradient."""
    filter = weights if isinstance(weights, Filter) else Filter("dense", (weights,))
    lists = [part for part in filter.parts if isinstance(part, tuple | list)]
    for name, value in {"filter": lists, **options}.items():
        _refuse_learnt_numbers(name, value)
    if not any(map(_is_learnt, filter.parts)):
        return None
    if filter.form != "dense" or filter.bank_axes is not None:
        raise TypeError("filter: it requires a gradient, which only dense weights get; detach it")
    return filter.parts[0]


def _without_values(side: Any) -> Any:
    if isinstance(side, Wall):
        return side if side.degree is not None else side.boundary
    return [_without_values(each) for each in side] if isinstance(side, tuple | list) else side


def _like(gradient: Array, value: Array) -> Array:
    return (gradient if value.is_complex() else gradient.real).to(value)


def _weight_gradient(convolves: bool, x: Array, dy: Array, weights: Array, options: Options) -> Array:
    own = {name: value for name, value in options.items() if name not in ("beta", "method")}
    return _like(gradient_of_weights(convolves, x, dy, None, tuple(weights.shape), None, own), weights)


class _Filtering(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: tuple[bool, Filter, DType, Options, bool], x: Array, *parts: Weights) -> Array:
        convolves, filter, dtype, options, is_row_major = ctx.call = call
        ctx.operands = [None if isinstance(each, torch.Tensor) else each for each in (x, *parts)]
        ctx.save_for_backward(*(each if isinstance(each, torch.Tensor) else None for each in (x, *parts)))
        result = filtered(convolves, x, filter, None, dtype, options, is_row_major)
        return result if isinstance(result, torch.Tensor) else torch.from_dlpack(result)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, dy: Array) -> tuple[Array | None, ...]:
        convolves, filter, _, options, _ = ctx.call
        x, *parts = (
            other if saved is None else saved for saved, other in zip(ctx.saved_tensors, ctx.operands, strict=True)
        )
        gradients: list[Array | None] = [None] * (2 + len(parts))
        if ctx.needs_input_grad[1]:
            back = {
                "adjoint": not options.get("adjoint"),
                "boundary": _without_values(options.get("boundary")),
                "fill": 0,
                "beta": 0,
            }
            make = torch.empty_like if options.get("window") is None else torch.zeros_like
            dx = make(x, dtype=torch.promote_types(x.dtype, dy.dtype))
            filtered(convolves, dy, replace(filter, parts=tuple(parts)), dx, None, {**options, **back})
            gradients[1] = _like(dx, x)
        if ctx.needs_input_grad[2]:
            gradients[2] = _weight_gradient(convolves, x, dy, parts[0], options)
        return tuple(gradients)


def differentiable_filter(
    convolves: bool, x: Array, filter: Filter, dtype: DType, options: Options, is_row_major: bool
) -> Array:
    _learnt_weights(filter, options)
    if options.get("missing") == "renormalize":
        raise ValueError("missing: renormalize has no derivative, but a tensor requires a gradient")
    return _Filtering.apply((convolves, filter, dtype, options, is_row_major), x, *filter.parts)


@dataclass
class _LearntFilter:
    convolves: bool
    options: Options
    #: Its nodes.
    operand: int
    result: int


class _Step(torch.autograd.Function):  # type: ignore[misc]
    """Its tensors are the inputs of the trace, and then the weights of the learnt filters."""

    @staticmethod
    def forward(
        ctx: Any, trace: Trace, filters: list[_LearntFilter], options: Options, *values: Any
    ) -> tuple[Array, ...]:
        ctx.recorded, ctx.filters, ctx.options = trace.native.recorded(), filters, options
        ctx.others = [None if isinstance(each, torch.Tensor) else each for each in values]
        ctx.save_for_backward(*(each if isinstance(each, torch.Tensor) else None for each in values))
        ctx.set_materialize_grads(False)
        results = trace.run(None)
        return tuple(
            each if each is None or isinstance(each, torch.Tensor) else torch.from_dlpack(each)
            for each in (results if trace.is_tuple else (results,))
        )

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *cotangents: Array | None) -> tuple[Array | None, ...]:
        values = [other if saved is None else saved for saved, other in zip(ctx.saved_tensors, ctx.others, strict=True)]
        count = len(values) - len(ctx.filters)
        wanted = [n for n, needs in enumerate(ctx.needs_input_grad[3:]) if needs]
        learnt = {n: ctx.filters[n - count] for n in wanted if n >= count}
        variables = [learnt[n].result if n in learnt else n for n in wanted]
        kept = [each.operand for each in learnt.values() if each.operand >= count]
        results = [n for n, cotangent in enumerate(cotangents) if cotangent is not None]

        inputs = [*values[:count], *(cotangents[n] for n in results)]
        place = Place([values[n] for n in wanted if n < count] + inputs[::-1])
        trace = _native.Trace(
            place.stream, ctx.recorded, borrow_inputs(place, inputs), ctx.options, results, variables, kept
        )
        trace.run([place.output(layout, None, None) for layout in trace.results()])
        arrays = place.finish()
        operands = dict(enumerate(values[:count])) | dict(zip(kept, arrays[len(wanted) :], strict=True))

        gradients: list[Array | None] = [None] * len(values)
        for n, gradient in zip(wanted, arrays, strict=False):
            if filter := learnt.get(n):
                gradient = _weight_gradient(
                    filter.convolves, operands[filter.operand], gradient, values[n], filter.options
                )
            gradients[n] = _like(gradient, values[n])
        return None, None, None, *gradients


def _has_profile(side: Any) -> bool:
    return (
        any(map(_has_profile, side))
        if isinstance(side, tuple | list)
        else isinstance(side, Wall) and type(side.value) is Expr
    )


def differentiable_step(body: Body, inputs: Sequence[Any], options: Options) -> Any:
    filters: list[_LearntFilter] = []
    tensors: list[Array] = []

    def watch(
        convolves: bool, x: Expr, weights: Weights | Filter, own: Options, record: Callable[[], _native.Node]
    ) -> _native.Node:
        tensor = _learnt_weights(weights, own)
        with torch.no_grad():
            node = record()
        if tensor is None:
            return node
        if _has_profile(own.get("boundary")):
            raise TypeError("filter: it requires a gradient, which it gets with no wall whose value is an Expr")
        node = node.variable()
        filters.append(_LearntFilter(convolves, own, node_of(x).number, node.number))
        tensors.append(tensor)
        return node

    with torch.no_grad():
        # The body may compute its weights from others that are learnt.
        trace = Trace(torch.enable_grad()(body), inputs, None, options, watch=watch)
    results = _Step.apply(trace, filters, options, *inputs, *tensors)
    return results if trace.is_tuple else results[0]
