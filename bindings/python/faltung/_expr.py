"""Arithmetic on whole arrays inside a fused function. It computes nothing: it records a graph."""

from collections.abc import Callable
from typing import NoReturn, TypeAlias

import numpy as np

from . import _native
from ._libraries import library_of, name_of
from ._types import DType, Shape

Operand: TypeAlias = "Expr | complex"


def node_of(value: object) -> _native.Node:
    """A number of Python takes the type of the array that it meets, and one of NumPy keeps its own."""
    if type(value) is Expr:
        return value._node
    if isinstance(value, np.number):
        return _native.Node(value).cast(name_of(value.dtype))
    if library_of(value) is not None:
        raise TypeError(
            "an array can take part in an expression only as an argument of a function under `fuse`, and not as a list"
        )
    return _native.Node(bool(value) if isinstance(value, np.bool_) else value)


def is_mask(value: object) -> bool:
    return value._is_mask if type(value) is Expr else isinstance(value, bool | np.bool_)


def _binary(name: str, gives_mask: bool = False) -> Callable[["Expr", Operand], "Expr"]:
    code = _native.operations[name]
    return lambda a, b: Expr(_native.operate(code, a._node, node_of(b)), gives_mask)


def _reflected(name: str) -> Callable[["Expr", Operand], "Expr"]:
    code = _native.operations[name]
    return lambda b, a: Expr(_native.operate(code, node_of(a), b._node))


def _operate(name: str, *operands: Operand, gives_mask: bool = False) -> "Expr":
    return Expr(_native.operate(_native.operations[name], *map(node_of, operands)), gives_mask)


def _logical(name: str, *operands: Operand) -> "Expr":
    if not all(map(is_mask, operands)):
        raise TypeError("&, |, ^ and ~ take comparisons and arrays of bool; write `x != 0` for other values")
    return _operate(name, *operands, gives_mask=True)


class Expr:
    """An array or a number inside a fused function. It may not be used once that function has returned.

    Shapes broadcast and types promote as in NumPy 2. But half is computed in float, and integers in 64 bits, exactly
    and then saturated. In arithmetic, bool counts as 0 and 1.
    """

    __slots__ = ("_is_mask", "_node")
    #: NumPy's scalars leave their operators to ours.
    __array_ufunc__ = None

    def __init__(self, node: _native.Node, is_mask: bool = False) -> None:
        self._node = node
        self._is_mask = is_mask

    @property
    def shape(self) -> Shape:
        return self._node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> str:
        """The name of its element type."""
        return "bool" if self._is_mask else self._node.dtype

    def along(self, axis: int, rank: int) -> "Expr":
        """A profile, which has one axis, laid along `axis` of an array of `rank` whose other extents are 1."""
        return Expr(self._node.along(axis, rank), self._is_mask)

    def __repr__(self) -> str:
        return f"Expr(shape={self.shape}, dtype={self.dtype})"

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an Expr has no truth value: use faltung.where(condition, a, b) for `if`, and &, |, ~ for and, or, not"
        )

    def __array__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("an Expr has no values yet: use Faltung's functions on it, not NumPy's")

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _binary("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _binary("divide"), _reflected("divide")
    __mod__, __rmod__ = _binary("remainder"), _reflected("remainder")
    __rpow__ = _reflected("pow")
    __lt__, __le__ = _binary("less", True), _binary("less_equal", True)
    __gt__, __ge__ = _binary("greater", True), _binary("greater_equal", True)
    __eq__ = _binary("equal", True)  # type: ignore[assignment]
    __ne__ = _binary("not_equal", True)  # type: ignore[assignment]

    def __pow__(self, exponent: Operand) -> "Expr":
        """The powers 2 and 0.5 are exact, as in NumPy, and so are the positive constant powers of integers."""
        if type(exponent) is int and (exponent == 2 or (exponent > 0 and "int" in self.dtype)):
            if exponent == 1:
                return self
            root = self if exponent < 4 else self ** (exponent // 2)
            return root * root * self if exponent % 2 else root * root
        return sqrt(self) if type(exponent) is float and exponent == 0.5 else pow(self, exponent)

    def __pos__(self) -> "Expr":
        return self

    def __neg__(self) -> "Expr":
        return _operate("negate", self)

    def __abs__(self) -> "Expr":
        return abs(self)

    def __and__(self, other: Operand) -> "Expr":
        return _logical("logical_and", self, other)

    def __or__(self, other: Operand) -> "Expr":
        return _logical("logical_or", self, other)

    def __xor__(self, other: Operand) -> "Expr":
        return _logical("not_equal", self, other)

    def __invert__(self) -> "Expr":
        return _logical("logical_not", self)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


def where(condition: Operand, a: Operand, b: Operand) -> Expr:
    """`a` where the condition is not 0, and `b` elsewhere."""
    return _operate("where", condition, a, b, gives_mask=is_mask(a) and is_mask(b))


def fma(a: Operand, b: Operand, c: Operand) -> Expr:
    """a * b + c, rounded once."""
    return _operate("fma", a, b, c)


def min(a: Operand, b: Operand) -> Expr:
    """The lesser at each element, or NaN if either is."""
    return _operate("min", a, b, gives_mask=is_mask(a) and is_mask(b))


def max(a: Operand, b: Operand) -> Expr:
    """The greater at each element, or NaN if either is."""
    return _operate("max", a, b, gives_mask=is_mask(a) and is_mask(b))


def abs(x: Operand) -> Expr:
    """The magnitude, which is real."""
    return _operate("abs", x)


def sqrt(x: Operand) -> Expr:
    """The square root, rounded correctly."""
    return _operate("sqrt", x)


def floor(x: Operand) -> Expr:
    """The greatest integer that is not above `x`, in the type of `x`."""
    return _operate("floor", x)


def isnan(x: Operand) -> Expr:
    """True where `x` is NaN."""
    return _operate("isnan", x, gives_mask=True)


def conj(x: Operand) -> Expr:
    """The complex conjugate."""
    return _operate("conj", x)


def real(x: Operand) -> Expr:
    """The real part."""
    return _operate("real", x)


def imag(x: Operand) -> Expr:
    """The imaginary part."""
    return _operate("imag", x)


def exp(x: Operand) -> Expr:
    """The exponential, to a few ulp."""
    return _operate("exp", x)


def log(x: Operand) -> Expr:
    """The natural logarithm, to a few ulp."""
    return _operate("log", x)


def sin(x: Operand) -> Expr:
    """The sine, to a few ulp."""
    return _operate("sin", x)


def cos(x: Operand) -> Expr:
    """The cosine, to a few ulp."""
    return _operate("cos", x)


def tanh(x: Operand) -> Expr:
    """The hyperbolic tangent, to a few ulp."""
    return _operate("tanh", x)


def pow(x: Operand, exponent: Operand) -> Expr:
    """The power, to a few ulp."""
    return _operate("pow", x, exponent)


def atan2(y: Operand, x: Operand) -> Expr:
    """The angle of the point (x, y), to a few ulp."""
    return _operate("atan2", y, x)


def cast(x: Operand, dtype: DType) -> Expr:
    """Converts as a store does: integers round to the nearest and saturate. To bool, it is `x != 0`."""
    name = name_of(dtype)
    return _operate("not_equal", x, 0, gives_mask=True) if name == "bool" else Expr(node_of(x).cast(name))


def position(x: Expr, axis: int) -> Expr:
    """The index of each element of `x` along an axis, in int64."""
    return Expr(node_of(x).position(axis))
