"""OpenCV's filter2D and sepFilter2D, for images, stacks of images and lines."""

import os
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from harness import Device, Problem, Way, chosen_problems, measure


def ways(problem: Problem) -> Iterator[Way]:
    case = problem.case
    rank = len(case.shape)
    colour = rank == 3 and case.shape[2] <= 4 and 2 not in case.axes
    if not colour and min(case.axes) < rank - 2:
        return
    x = problem.input(np)
    y = np.empty_like(x)
    image = case.shape if colour else (1, *case.shape)[-2:]
    pairs = list(zip(x.reshape(-1, *image), y.reshape(-1, *image), strict=True))
    weights = problem.full_rank()
    weights = weights[:, :, 0] if colour else weights.reshape((1, *weights.shape)[-2:])

    def each_image(function: Any, *filters: Any) -> Any:
        for source, result in pairs:
            function(source, -1, *filters, result, borderType=cv2.BORDER_REPLICATE)
        return y

    if case.form == "separable" and len(case.axes) == 2:
        yield Way("sepFilter2D", "same", lambda: each_image(cv2.sepFilter2D, *reversed(problem.factors)))
        return
    yield Way("filter2D", "same", lambda: each_image(cv2.filter2D, weights))
    if 1 in weights.shape:
        one = np.ones(1, problem.dtype)
        row, column = (weights.ravel(), one) if weights.shape[0] == 1 else (one, weights.ravel())
        yield Way("sepFilter2D", "same", lambda: each_image(cv2.sepFilter2D, row, column))


if __name__ == "__main__":
    cv2.setNumThreads(int(os.environ.get("OMP_NUM_THREADS", "1")))
    measure(chosen_problems(), ways, Device())
