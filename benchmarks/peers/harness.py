"""The harness of the peers that are written in Python. It takes and prints what peer.hpp describes."""

import argparse
import itertools
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from suite import Case, read_suite

BLOCK = np.random.default_rng(1).uniform(-1, 1, 262147)
"""An input repeats this block of prime length, so the host knows every sample of an array on a GPU."""


class Problem:
    """A case with its weights."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.dtype = np.float32 if case.type == "f32" else np.float64
        rng = np.random.default_rng(2)
        self.factors = [rng.uniform(-1, 1, k).astype(self.dtype) for k in case.filter]
        self.dense = rng.uniform(-1, 1, case.filter).astype(self.dtype)
        if case.form == "separable":
            self.dense = np.asarray(math.prod(np.ix_(*self.factors)))
        elif case.form == "sparse":
            self.dense[rng.random(case.filter) > 0.25] = 0
        elif case.form == "star":
            off_centre = sum(k != n // 2 for k, n in zip(np.indices(case.filter), case.filter, strict=True))
            self.dense[off_centre > 1] = 0

    def input(self, xp: Any) -> Any:
        """The input as an array of NumPy, CuPy, PyTorch or JAX, on the host or wherever `xp` puts arrays."""
        size = math.prod(self.case.shape)
        return xp.tile(xp.asarray(BLOCK.astype(self.dtype)), (size // BLOCK.size + 1,))[:size].reshape(self.case.shape)

    def passes(self) -> list[Any]:
        """The filters to apply in turn, each with the rank of the input."""
        rank = len(self.case.shape)
        if self.case.form == "separable":
            pairs = zip(self.factors, self.case.axes, strict=True)
            return [f.reshape([-1 if a == axis else 1 for a in range(rank)]) for f, axis in pairs]
        return [self.full_rank()]

    def full_rank(self) -> Any:
        """All taps, with the rank of the input."""
        axes = self.case.axes
        padded = self.dense.reshape(self.dense.shape + (1,) * (len(self.case.shape) - len(axes)))
        return np.ascontiguousarray(np.moveaxis(padded, range(len(axes)), axes))

    def check(self, output: Any, extent: str, gather: Callable[[Any, Any], Any]) -> None:
        """Compares the corners and some random outputs with a plain sum in double."""
        weights = self.full_rank().astype(np.float64)
        shape, taps = np.array(self.case.shape), np.array(weights.shape)
        extents = shape - taps + 1 if extent == "valid" else shape
        if tuple(output.shape) != tuple(extents):
            raise ValueError(f"wrong extents {tuple(output.shape)}")
        corners = list(itertools.product(*[(0, n - 1) for n in extents]))
        indices = np.concatenate([corners, np.random.default_rng(3).integers(extents, size=(64, len(shape)))])
        tolerance = 16 * np.finfo(self.dtype).eps * np.abs(weights).sum()
        for index, found in zip(indices, gather(output, indices.T), strict=True):
            first = index if extent == "valid" else index - taps // 2
            window = np.ix_(*[np.arange(i, i + k) for i, k in zip(first, taps, strict=True)])
            samples = BLOCK[np.ravel_multi_index(window, self.case.shape, mode="clip") % BLOCK.size]
            expected = (samples.astype(self.dtype) * weights).sum()
            if not abs(found - expected) <= tolerance:
                raise ValueError(f"wrong result: output {index} is {found}, expected {expected}")


@dataclass
class Way:
    """One way to compute a case. `call` returns the output, whose extent is `same` (with `nearest`) or `valid`."""

    name: str
    extent: str
    call: Callable[[], Any]


@dataclass
class Device:
    """`wait` takes an output or None and returns once it is computed; `gather` brings output[indices] to the host."""

    wait: Callable[[Any], object] = lambda output: None
    gather: Callable[[Any, Any], Any] = lambda output, indices: output[tuple(indices)]


def median_ms(call: Callable[[], Any], device: Device) -> float:
    """As median_ms in common/timing.hpp, on the wall clock."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        device.wait(call())
        return 1e3 * (time.perf_counter() - start)

    calls = 1
    samples = [batch(calls)]
    while samples[0] < 5 and calls < 4096:
        calls *= 2
        samples = [batch(calls)]
    while (len(samples) < 3 and samples[0] < 500) or sum(samples) < 30:
        samples.append(batch(calls))
    return statistics.median(samples) / calls


def chosen_problems() -> list[Problem]:
    parser = argparse.ArgumentParser()
    parser.add_argument("--suite", required=True)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    return [Problem(case) for case in read_suite(arguments.suite, arguments.only)]


def measure(problems: list[Problem], ways: Callable[[Problem], Iterable[Way]], device: Device) -> None:
    def print_failure(problem: Problem, way: str, error: Exception) -> None:
        print(problem.case.name, way, "", "failed: " + " ".join(repr(error).split())[:200], sep="\t", flush=True)
        try:
            device.wait(None)
        except Exception:
            sys.exit(1)  # compare.py starts a new process for the remaining cases.

    for problem in problems:
        print(problem.case.name, flush=True)
        try:
            for way in ways(problem):
                try:
                    problem.check(way.call(), way.extent, device.gather)
                    print(problem.case.name, way.name, way.extent, median_ms(way.call, device), sep="\t", flush=True)
                except Exception as error:
                    print_failure(problem, way.name, error)
        except Exception as error:
            print_failure(problem, "setup", error)
