"""torch.compile: a sum of shifted slices with the weights as constants, which becomes one kernel a pass."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from harness import Problem, Way, chosen_problems, measure
from peer_torch import GPU

MOST_TAPS = 63
"""Beyond so many, the sum is cut into several kernels, and takes minutes to compile."""


def compiled(weights: Any, shape: tuple[int, ...]) -> Any:
    extents = (np.array(shape) - weights.shape + 1).tolist()
    taps = [
        (float(weights[tuple(tap)]), tuple(slice(k, k + n) for k, n in zip(tap, extents, strict=True)))
        for tap in np.argwhere(weights).tolist()
    ]

    def correlate(x: Any) -> Any:
        terms = [weight * x[window] for weight, window in taps]
        return sum(terms[1:], terms[0])

    return torch.compile(correlate, dynamic=False, fullgraph=True)


def ways(problem: Problem) -> Iterator[Way]:
    if problem.case.taps > MOST_TAPS:
        return
    torch.compiler.reset()
    x = problem.input(torch)
    passes, shape = [], problem.case.shape
    for weights in problem.passes():
        passes.append(compiled(weights, shape))
        shape = tuple(n - k + 1 for n, k in zip(shape, weights.shape, strict=True))

    def call() -> Any:
        y = x
        for each in passes:
            y = each(y)
        return y

    yield Way("slices", "valid", call)


if __name__ == "__main__":
    torch.set_default_device("cuda")
    measure(chosen_problems(), ways, GPU)
