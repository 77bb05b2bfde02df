"""A whole step as `faltung-bench-steps --graph` prints it, and its value as arithmetic on shifted slices."""

import json
import operator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Offsets: TypeAlias = tuple[int, ...]


@dataclass
class Term:
    op: str
    operands: list[int]
    array: int = 0
    value: float = 0
    taps: list[tuple[Offsets, float]] = field(default_factory=list)


class Graph:
    """The peers leave out the edges: each term lacks `margins` at the ends of each axis, and the results `margin`."""

    def __init__(self, text: str) -> None:
        fields = json.loads(text)
        self.type: str = fields["type"]
        self.shape: Offsets = tuple(fields["shape"])
        self.results: list[int] = fields["results"]
        self.terms = [Term(**term) for term in fields["terms"]]
        self.inputs = 1 + max(term.array for term in self.terms)
        self.margins: list[list[tuple[int, int]]] = []
        for term in self.terms:
            term.taps = [(tuple(offsets), weight) for offsets, weight in term.taps if weight]
            self.margins.append([self._margin(term, axis) for axis in range(len(self.shape))])
        self.margin = [self._margin(Term("results", self.results), axis) for axis in range(len(self.shape))]

    def _margin(self, term: Term, axis: int) -> tuple[int, int]:
        shifts = [0, *(offsets[axis] for offsets, _ in term.taps)]
        low, high = (max((self.margins[n][axis][end] for n in term.operands), default=0) for end in (0, 1))
        return low - min(shifts), high + max(shifts)

    def evaluate(self, xp: Any, *arrays: Any) -> list[Any]:
        """The results without the margin, by NumPy, PyTorch or JAX."""
        values: list[Any] = []

        def shifted(n: int, margins: list[tuple[int, int]], offsets: Offsets) -> Any:
            if self.terms[n].op == "number":
                return values[n]
            axes = zip(arrays[0].shape, margins, self.margins[n], offsets, strict=True)
            return values[n][tuple(slice(m[0] - own[0] + k, size - m[1] - own[0] + k) for size, m, own, k in axes)]

        for term, margins in zip(self.terms, self.margins, strict=True):
            if term.op == "load":
                values.append(arrays[term.array])
            elif term.op == "number":
                values.append(float(term.value))
            elif term.op == "filter":
                products = [weight * shifted(term.operands[0], margins, offsets) for offsets, weight in term.taps]
                values.append(sum(products[1:], products[0]))
            else:
                operands = [shifted(n, margins, (0,) * len(margins)) for n in term.operands]
                if term.op in ("minimum", "maximum"):
                    operands = [xp.asarray(x, dtype=arrays[0].dtype) if isinstance(x, float) else x for x in operands]
                values.append(getattr(operator if hasattr(operator, term.op) else xp, term.op)(*operands))
        return [shifted(n, self.margin, (0,) * len(self.shape)) for n in self.results]
