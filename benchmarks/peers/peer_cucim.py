"""cuCIM's row and column filters, which stage their samples in shared memory."""

from collections.abc import Iterator
from typing import Any

import cupy
from cucim.skimage._vendored import ndimage
from harness import Problem, Way, chosen_problems, measure
from peer_cupy import GPU


def ways(problem: Problem) -> Iterator[Way]:
    case = problem.case
    if len(case.shape) not in (2, 3) or max(case.filter) > 63 or (case.form != "separable" and len(case.axes) > 1):
        return
    cupy.get_default_memory_pool().free_all_blocks()
    x = problem.input(cupy)
    passes = [
        (cupy.asarray(w.ravel()), a, cupy.empty_like(x)) for w, a in zip(problem.passes(), case.axes, strict=True)
    ]

    def call() -> Any:
        y = x
        for line, axis, output in passes:
            y = ndimage.correlate1d(y, line, axis, output, mode="nearest", algorithm="shared_memory")
        return y

    yield Way("correlate1d", "same", call)


if __name__ == "__main__":
    measure(chosen_problems(), ways, GPU)
