#!/usr/bin/env python3
"""Fits the weights of a model of a GPU kernel's time to measured times, and writes them into the library's source."""

import argparse
import re
import subprocess
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

HERE = Path(__file__).resolve().parent
KERNELS = HERE.parents[1] / "kernels/gpu"
# For each program: its data, the weights, and the power of the norm that joins the times of the units.
MODELS = {
    "faltung-tiles": (["cases.tsv", "times.txt"], KERNELS / "choose/tables/weights.inc", 2),
    "faltung-blockings": (["blockings.txt"], KERNELS / "formula/weights.inc", 3),
}
Numbers: TypeAlias = NDArray[np.float64]


class Data:
    """The times and the terms that a program prints."""

    def __init__(self, text: str, power: int) -> None:
        self.power = power
        rows = [line.split() for line in text.splitlines()]
        self.case = np.unique([row[0] for row in rows], return_inverse=True)[1]
        self.time = np.array([float(row[1]) for row in rows])
        self.units = np.cumsum([0, *map(int, rows[0][2].split(",")[:-2])])
        self.terms = np.array([row[3:] for row in rows], dtype=float)
        self.rows_of = [np.flatnonzero(self.case == case) for case in range(self.case.max() + 1)]
        self.best = np.array([self.time[rows].min() for rows in self.rows_of])

    def expected(self, weights: Numbers) -> Numbers:
        return np.asarray(np.linalg.norm(np.add.reduceat(self.terms * weights, self.units, axis=1), self.power, axis=1))

    def fit(self, used: NDArray[np.bool_]) -> Numbers:
        """The model only ranks the tiles of a case, so most of its mean error is forgiven. Slow tiles count less."""
        unit = 1 / np.mean(self.terms / self.time[:, None], axis=0)
        say = np.minimum(1.25 * self.best[self.case] / self.time, 1) ** 2 / np.sqrt(np.bincount(self.case))[self.case]

        def residuals(shares: Numbers) -> Numbers:
            error = np.log(self.expected(shares * unit) / self.time)
            mean = np.bincount(self.case, error * say**2) / np.bincount(self.case, say**2)
            return np.asarray(((error - 0.8 * mean[self.case]) * say)[used])

        start = np.full(len(unit), 1.5 / len(unit))
        return np.asarray(least_squares(residuals, start, bounds=(0, np.inf), loss="soft_l1", f_scale=0.015).x * unit)

    def loss_on_unseen_cases(self) -> float:
        """By how much the model's choice is behind the best time, in the mean, with a third left out of each fit."""
        expected = np.empty_like(self.time)
        for third in range(3):
            unseen = self.case % 3 == third
            expected[unseen] = self.expected(self.fit(~unseen))[unseen]
        chosen = np.array([self.time[rows[expected[rows].argmin()]] for rows in self.rows_of])
        return float(np.exp(np.mean(np.log(chosen / self.best))) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help=f"the path of {' or '.join(MODELS)}")
    program = parser.parse_args().program.absolute()
    files, source, power = MODELS[program.name]
    data = Data(subprocess.check_output([program, "terms", *files], cwd=HERE, text=True), power)
    weights = iter(data.fit(np.ones(len(data.time), dtype=bool)))
    source.write_text(re.sub(r"= [\d.e+-]+,", lambda _: f"= {next(weights):.3g},", source.read_text()))
    print(f"{len(data.time)} times of {len(data.best)} cases; on unseen cases, the model's choice is", end=" ")
    print(f"{data.loss_on_unseen_cases():.1%} behind the best")


if __name__ == "__main__":
    main()
