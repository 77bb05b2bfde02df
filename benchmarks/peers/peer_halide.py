"""Halide, with a few schedules for each form: blocks of rows by vectors, whose taps are unrolled or in loops."""

import math
from collections.abc import Iterator
from typing import Any

import halide as hl
import numpy as np
from harness import Device, Problem, Way, chosen_problems, measure
from planes import Planes

TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts).with_feature(hl.TargetFeature.NoBoundsQuery)
BAND = 48
"""So many rows of a volume stream along z together, so that their planes stay in the L2 cache."""

x, y, z, xi, yi, band = (hl.Var(name) for name in ("x", "y", "z", "xi", "yi", "band"))
Part = tuple[Any, tuple[int, int, int]]
"""A box of weights, and the offset of its first tap."""


class Pipeline:
    """The `valid` outputs of a case, in blocks of `vectors` by `rows`."""

    def __init__(self, planes: Planes, style: str, vectors: int, rows: int) -> None:
        self.planes = planes
        kind, self.number = (hl.Float(32), hl.f32) if planes.dtype == np.float32 else (hl.Float(64), hl.f64)
        self.lanes = TARGET.natural_vector_size(kind)
        self.vectors, self.rows = min(vectors, planes.inner[2] // self.lanes), min(rows, planes.inner[1])
        self.sums: list[tuple[Any, Any, list[tuple[Any, int]]]] = []
        self.input = hl.ImageParam(kind, 3, "input")
        *earlier, self.output = self.passes(style)
        self.schedule(earlier, style)

    def passes(self, style: str) -> list[Any]:
        planes = self.planes
        if style == "unrolled":
            return [self.unrolled()]
        if planes.case.form != "separable":
            return [
                self.summed(self.input, arms(planes.weights) if planes.case.form == "star" else box(planes.weights))
            ]
        stages = [self.input]
        for axis, factor in sorted(planes.factors.items(), reverse=style == "x-first"):
            stages.append(self.summed(stages[-1], box(factor.reshape([-1 if a == axis else 1 for a in range(3)]))))
        return stages[1:]

    def unrolled(self) -> Any:
        weights, channels = self.planes.weights, self.planes.channels
        taps = sorted(np.argwhere(weights).tolist(), key=lambda tap: (tap[0], tap[2], tap[1]))
        terms = [self.input[x + i * channels, y + j, z + k] * self.number(float(weights[k, j, i])) for k, j, i in taps]
        result = hl.Func()
        result[x, y, z] = sum(terms[1:], terms[0])
        return result

    def summed(self, source: Any, parts: list[Part]) -> Any:
        sums, result, domains = hl.Func(), hl.Func(), []
        sums[x, y, z] = self.number(0.0)
        for weights, (k, j, i) in parts:
            r = hl.RDom([(0, n) for n in weights.shape[::-1]])
            table = hl.Buffer(np.ascontiguousarray(weights)).copy()  # A view would dangle.
            sums[x, y, z] += source[x + i + r.x * self.planes.channels, y + j + r.y, z + k + r.z] * table[r.x, r.y, r.z]
            domains.append((r, weights.shape[1]))
        result[x, y, z] = sums[x, y, z]
        self.sums.append((sums, result, domains))
        return result

    def in_blocks(self, stage: Any, tail: Any) -> None:
        stage.tile(x, y, xi, yi, self.vectors * self.lanes, self.rows, tail)
        stage.vectorize(xi, self.lanes).unroll(xi).unroll(yi)

    def schedule(self, earlier: list[Any], style: str) -> None:
        planes, output = self.planes, self.output
        nz, ny, nx = planes.inner
        self.in_blocks(output.bound(x, 0, nx).bound(y, 0, ny).bound(z, 0, nz), hl.TailStrategy.Auto)
        if planes.weights.shape[0] > 1:
            blocks = math.ceil(ny / math.ceil(ny / BAND) / self.rows)
            output.split(y, band, y, blocks, hl.TailStrategy.GuardWithIf).reorder(xi, yi, x, y, z, band)
        for stage in earlier:
            self.in_blocks(stage.align_storage(x, self.lanes), hl.TailStrategy.ShiftInwards)
        if style == "x-last":
            for stage, level in zip(reversed(earlier), (y, z), strict=False):
                stage.compute_at(output, level).hoist_storage_root()
        elif len(earlier) == 1:  # a sliding window of filtered rows
            earlier[0].store_at(output, z).compute_at(output, y)
        elif earlier:  # and one of filtered planes
            earlier[1].store_at(output, band).compute_at(output, z)
            earlier[0].compute_at(earlier[1], z)
        for sums, result, domains in self.sums:
            sums.compute_at(result, x).vectorize(x, self.lanes).unroll(x).unroll(y)
            for n, (r, rows) in enumerate(domains):
                update = sums.update(n).reorder(x, y, r.y, r.x, r.z).vectorize(x, self.lanes).unroll(x).unroll(y)
                if rows <= 31:  # The rows of the block then share their loads.
                    update.unroll(r.y)
        for buffer, extents in ((self.input, planes.shape), (output.output_buffer(), planes.inner)):
            buffer.set_host_alignment(64)
            for d in range(3):
                buffer.dim(d).set_bounds(0, extents[2 - d]).set_stride(math.prod(planes.shape[3 - d :]))

    def way(self, name: str) -> Way:
        run = self.output.compile_to_callable([self.input], TARGET)
        planes = self.planes
        buffers = hl.Buffer(planes.input), hl.Buffer(planes.output[tuple(map(slice, planes.inner))])

        def call() -> Any:
            run(*buffers)
            return planes.valid

        return Way(name, "valid", call)


def box(weights: Any) -> list[Part]:
    return [(weights, (0, 0, 0))]


def arms(star: Any) -> list[Part]:
    k, j, i = (n // 2 for n in star.shape)
    plane, row, column = slice(k, k + 1), slice(j, j + 1), slice(i, i + 1)
    parts = [
        (star[:k, row, column], (0, j, i)),
        (star[plane, :, column], (k, 0, i)),
        (star[plane, row, :i], (k, j, 0)),
        (star[plane, row, i + 1 :], (k, j, i + 1)),
        (star[k + 1 :, row, column], (k + 1, j, i)),
    ]
    return [part for part in parts if part[0].size > 0]


def schedules(planes: Planes) -> list[tuple[str, int, int]]:
    """Their styles, vectors and rows."""
    case, (_, rows, columns) = planes.case, planes.weights.shape
    wide = TARGET.natural_vector_size(hl.Float(32)) == 16  # which also means 32 registers
    if case.form == "separable":
        return [("x-last", 4 if wide else 1, 4), ("x-last", 2, 4), ("x-first", 2, 4)]
    if case.form == "star":
        return [("unrolled", 2, 4), ("unrolled", 4, 1), ("loops", 2, 4), ("loops", 4 if wide else 1, 4)]
    if rows == 1:
        return [("loops", 8, 1), ("unrolled", 4, 1) if columns <= 15 else ("loops", 12, 1)]
    if case.taps <= 28:
        return [("unrolled" if case.taps <= 9 else "loops", 2, 4), ("unrolled", 4, 1), ("loops", 4 if wide else 3, 4)]
    return [("loops", 4 if wide else 2, 4), ("loops", 2 if wide else 1, 8)][: 1 if case.taps > 350 else 2]


def ways(problem: Problem) -> Iterator[Way]:
    planes = Planes(problem)
    for style, vectors, rows in schedules(planes):
        planes.same[...] = 0
        yield Pipeline(planes, style, vectors, rows).way(f"{style}-{vectors}x{rows}")


if __name__ == "__main__":
    measure(chosen_problems(), ways, Device())
