"""SciPy's ndimage and signal. CuPy has the same interface, and peer_cupy.py shares `ways`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Device, Problem, Way, chosen_problems, measure


def ways(problem: Problem, xp: Any, ndimage: Any, signal: Any) -> Iterator[Way]:
    case = problem.case
    x = problem.input(xp)
    outputs = [xp.empty_like(x) for _ in problem.passes()]
    weights = xp.asarray(problem.full_rank())
    lines = [xp.asarray(w.ravel()) for w in problem.passes()]

    def by_lines() -> Any:
        y = x
        for line, axis, output in zip(lines, case.axes, outputs, strict=True):
            y = ndimage.correlate1d(y, line, axis, output, mode="nearest")
        return y

    if case.taps > 100 and case.form == "dense":
        flipped = xp.ascontiguousarray(xp.flip(weights))
        yield Way("fftconvolve", "valid", lambda: signal.fftconvolve(x, flipped, "valid", case.axes))
        if len(case.axes) < 3:
            yield Way("oaconvolve", "valid", lambda: signal.oaconvolve(x, flipped, "valid", case.axes))
    if case.form == "separable" or len(case.axes) == 1:
        yield Way("correlate1d", "same", by_lines)
    elif case.taps <= 1000:
        yield Way("ndimage", "same", lambda: ndimage.correlate(x, weights, outputs[0], mode="nearest"))


if __name__ == "__main__":
    from scipy import ndimage, signal

    measure(chosen_problems(), lambda problem: ways(problem, np, ndimage, signal), Device())
