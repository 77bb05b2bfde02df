"""Reads the suites of faltung-bench."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    type: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    filter: tuple[int, ...]
    form: str

    @property
    def taps(self) -> int:
        """The multiply-adds that an output needs."""
        if self.form == "separable":
            return sum(self.filter)
        if self.form == "star":
            return sum(self.filter) - len(self.filter) + 1
        return math.prod(self.filter) // (4 if self.form == "sparse" else 1)

    @property
    def is_direct(self) -> bool:
        """Whether the case counts towards the means: it is neither one for an FFT nor a matter of launch time."""
        return self.taps <= 350 and math.prod(self.shape) * int(self.type[1:]) // 8 >= 1 << 20


def read_suite(path: str | Path, only: str = "") -> list[Case]:
    """The cases that the comma-separated `only` names, or all."""

    def numbers(text: str) -> tuple[int, ...]:
        return tuple(int(part) for part in text.replace("x", ",").split(","))

    with open(path, encoding="utf-8-sig") as file:
        rows = list(csv.DictReader((line.rstrip() for line in file), delimiter="\t"))
    if any(row.get("options") for row in rows):
        raise ValueError(f"{path} has cases with options, which the peers do not take")
    cases = {
        r["name"]: Case(r["name"], r["type"], numbers(r["shape"]), numbers(r["axes"]), numbers(r["filter"]), r["form"])
        for r in rows
    }
    names = only.split(",") if only else list(cases)
    if unknown := [name for name in names if name not in cases]:
        raise ValueError(f"{path} has no case {unknown[0]!r}")
    return [cases[name] for name in names]
