"""A case as an array of (z, y, x), which is how Halide and IPP take it."""

import math
from typing import Any

import numpy as np
from harness import Problem

PAGE = 4096


def aligned(shape: tuple[int, ...], dtype: Any, shift: int = 0) -> Any:
    """Zeros at `shift` bytes past a page. Different shifts keep arrays out of the same sets of the L1 cache."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.full(size + 2 * PAGE, 0, np.uint8)
    return raw[-raw.ctypes.data % PAGE + shift :][:size].view(dtype).reshape(shape)


class Planes:
    """Trailing channels are folded into x, whose taps then lie `channels` apart."""

    def __init__(self, problem: Problem) -> None:
        self.case = case = problem.case
        self.dtype = problem.dtype
        weights, shape = problem.full_rank(), list(case.shape)
        self.same = aligned(case.shape, self.dtype, PAGE // 2 + 64)
        self.valid = self.same[tuple(slice(n - k + 1) for n, k in zip(shape, weights.shape, strict=True))]
        self.channels = 1
        if len(shape) == 3 and weights.shape[2] == 1 and shape[2] <= 4:
            self.channels, weights, shape = shape[2], weights[..., 0], [shape[0], shape[1] * shape[2]]
        self.shape = (1,) * (3 - len(shape)) + tuple(shape)
        self.weights = np.ascontiguousarray(weights.reshape((1,) * (3 - weights.ndim) + weights.shape))
        self.factors = dict(enumerate(problem.factors, 3 - len(problem.factors)))
        self.input = aligned(self.shape, self.dtype)
        self.input[...] = problem.input(np).reshape(self.shape)
        self.output = self.same.reshape(self.shape)
        steps = (1, 1, self.channels)
        self.inner = tuple(n - (k - 1) * s for n, k, s in zip(self.shape, self.weights.shape, steps, strict=True))
