"""The types of arguments and results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

#: An array of NumPy, CuPy, PyTorch or JAX, which have no type in common, or of any other producer of DLPack.
Array: TypeAlias = Any
#: A dtype of NumPy or PyTorch, or its name.
DType: TypeAlias = Any
Indices: TypeAlias = int | Sequence[int]
Shape: TypeAlias = tuple[int, ...]
Boundary: TypeAlias = Literal["constant", "nearest", "reflect", "mirror", "odd_reflect", "odd_mirror", "wrap", "ghost"]
Reduction: TypeAlias = Literal["sum", "min", "max", "norm2"]
Specialize: TypeAlias = Literal["automatic", "always", "never"]
#: A result's shape, its dtype, and its axes from the slowest to the fastest unless it is row-major.
Layout: TypeAlias = tuple[Shape, str, Shape | None]


@dataclass(frozen=True, eq=False, slots=True)
class Wall:
    """What `wall` and `extrapolate` return."""

    boundary: Boundary
    value: Any = 0
    degree: int | None = None


Side: TypeAlias = Boundary | Wall


class Options(TypedDict, total=False):
    """The keywords of a filter. Where one has an entry for each filter axis, a single entry serves all of them."""

    #: Filter axis i runs along input axis `axes[i]`. It may be left out if the filter has an axis for each.
    axes: Indices | None
    #: Which outputs exist; "same" by default.
    extent: Literal["valid", "same", "full"]
    #: "constant" by default. A pair within the list is the two sides of an axis.
    boundary: Side | Sequence[Side | tuple[Side, Side]]
    #: The value beyond a "constant" side.
    fill: complex
    #: The tap that lies on the output's own sample; K // 2 of K taps by default.
    anchor: Indices | None
    #: The distances between the samples of neighbouring outputs, and of neighbouring taps.
    stride: Indices
    dilation: Indices
    #: (begin, end) for each output axis. Only these outputs are written.
    window: Sequence[tuple[int, int]] | None
    #: out = alpha * sum + beta * out
    alpha: complex
    beta: complex
    #: Whether `correlate` conjugates complex weights, as it does by default.
    conjugate: bool
    #: With "renormalize" a NaN sample is absent, and the other taps are scaled up.
    missing: Literal["propagate", "renormalize"]
    method: Literal["automatic", "direct", "fft"]
    engine: Literal["automatic", "native"]
    #: Whether GPU kernels are compiled for the filter's exact shape.
    specialize: Specialize
    #: The most bytes of temporary memory.
    workspace_limit: int | None
    #: The exact adjoint of the call with the same other options, from the shape of its result to that of its input.
    adjoint: bool
    #: Before all else, the n samples of each filtered axis become (n - 1) * upsample + 1, with zeros between them.
    upsample: Indices


class Halo(NamedTuple):
    """The ghost cells that a block needs before and after each axis, and whether it needs their corners."""

    low: Shape
    high: Shape
    corners: bool
