"""Intel's IPP, from its wheel: border filters, FIR filters and convolutions, direct and by FFT."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from harness import Device, Problem, Way, chosen_problems, measure
from planes import Planes, aligned

LINKS = Path(__file__).resolve().parents[2] / "build" / "ipp"
REPLICATE, IN_MEMORY = 1, 0xF0  # borders
DIRECT, BY_FFT, VALID = 1, 2, 0x10000  # algorithms
ROUND_TO_NEAREST = 1

Call = Callable[[], None]
libraries: list[ctypes.CDLL] = []


class Size(ctypes.Structure):
    _fields_ = [("width", ctypes.c_int), ("height", ctypes.c_int)]


class Volume(ctypes.Structure):
    _fields_ = [("width", ctypes.c_int), ("height", ctypes.c_int), ("depth", ctypes.c_int)]


def bind(name: str, *arguments: Any) -> Call:
    function = next(getattr(library, name) for library in libraries if hasattr(library, name))
    plain = [a.ctypes.data_as(ctypes.c_void_p) if isinstance(a, np.ndarray) else a for a in arguments]

    def call() -> None:
        if (status := function(*plain)) < 0:
            raise RuntimeError(f"{name} gave status {status}")

    return call


def room(name: str, count: int, *arguments: Any) -> list[Any]:
    """Memory of the sizes that a function writes to its last `count` arguments."""
    sizes = np.zeros(count, np.int32)
    bind(name, *arguments, *(sizes[n:] for n in range(count)))()
    return [aligned((int(size) + 64,), np.uint8) for size in sizes]


class Filters:
    """Each method gives the calls that compute a case in one way."""

    def __init__(self, planes: Planes) -> None:
        self.planes = planes
        self.suffix, self.kind = ("32f", 13) if planes.dtype == np.float32 else ("64f", 19)
        self.zeros = np.zeros(4, planes.dtype)
        self.pitch = planes.input.strides[1]
        self.plane = Size(*planes.shape[:0:-1])
        self.taps = Size(*planes.weights.shape[:0:-1])

    def on_images(self, sources: Any, targets: Any, weights: Any, region: Size, border: int) -> list[Call]:
        size, channels, pitch = Size(*weights.shape[::-1]), self.planes.channels, sources.strides[1]
        spec, buffer = room("ippiFilterBorderGetSize", 2, size, region, self.kind, self.kind, channels)
        bind(f"ippiFilterBorderInit_{self.suffix}", weights, size, self.kind, channels, ROUND_TO_NEAREST, spec)()
        name = f"ippiFilterBorder_{self.suffix}_C{channels}R"
        pairs = zip(sources, targets, strict=True)
        return [bind(name, a, pitch, b, pitch, region, border, self.zeros, spec, buffer) for a, b in pairs]

    def with_border(self, sources: Any, targets: Any, weights: Any) -> list[Call]:
        """IPP's anchor is (K - 1) / 2, so an even filter gets a zero tap."""
        odd = np.pad(weights, [(0, 1 - k % 2) for k in weights.shape])
        region = Size(sources.shape[2] // self.planes.channels, sources.shape[1])
        return self.on_images(sources, targets, odd, region, REPLICATE)

    def in_memory(self) -> list[Call]:
        p = self.planes
        anchors = p.input[:, (self.taps.height - 1) // 2 :, (self.taps.width - 1) // 2 * p.channels :]
        return self.on_images(anchors, p.output, p.weights[0], Size(p.inner[2] // p.channels, p.inner[1]), IN_MEMORY)

    def separable(self, fused: bool) -> list[Call]:
        p = self.planes
        calls, sources = [], p.input
        if 0 in p.factors:
            sources, flat = aligned(p.shape, p.dtype, 1024), (1, p.shape[0], -1)
            calls = self.with_border(p.input.reshape(flat), sources.reshape(flat), p.factors[0][:, None])
        if fused:
            (spec,) = room("ippiFilterSeparableGetSpecSize", 1, self.taps, self.kind, 1)
            (buffer,) = room("ippiFilterSeparableGetBufferSize", 1, self.plane, self.taps, self.kind, self.kind, 1)
            bind("ippiFilterSeparableInit_32f", p.factors[2], p.factors[1], self.taps, self.kind, 1, spec)()
            rest = self.pitch, self.plane, REPLICATE, ctypes.c_float(0), spec, buffer
            pairs = zip(sources, p.output, strict=True)
            return calls + [bind("ippiFilterSeparable_32f_C1R", a, self.pitch, b, *rest) for a, b in pairs]
        between = aligned((1, *p.shape[1:]), p.dtype, 3072)
        for source, target in zip(sources, p.output, strict=True):
            calls += self.with_border(source[None], between, p.factors[1][:, None])
            calls += self.with_border(between, target[None], p.factors[2][None])
        return calls

    def fir(self, algorithm: int) -> list[Call]:
        p, taps = self.planes, self.taps.width
        spec, buffer = room("ippsFIRSRGetSize", 2, taps, self.kind)
        bind(f"ippsFIRSRInit_{self.suffix}", p.weights[0, 0, ::-1].copy(), taps, algorithm, spec)()
        pairs = zip(p.input[0], p.output[0], strict=True)
        return [bind(f"ippsFIRSR_{self.suffix}", a[taps - 1 :], b, p.inner[2], spec, a, None, buffer) for a, b in pairs]

    def convolution(self, name: str, weights: Any, algorithm: int) -> list[Call]:
        types = [self.kind, 1] if name == "ippiConv" else []
        (buffer,) = room(f"{name}GetBufferSize", 1, self.plane, self.taps, *types, algorithm | VALID)
        between = self.pitch, self.plane, weights, weights.strides[0], self.taps
        pairs = zip(self.planes.input, self.planes.output, strict=True)
        return [bind(f"{name}_32f_C1R", a, *between, b, self.pitch, algorithm | VALID, buffer) for a, b in pairs]

    def volume(self) -> list[Call]:
        p = self.planes
        size, region, steps = Volume(*p.weights.shape[::-1]), Volume(*p.shape[::-1]), p.input.strides[:2]
        spec, buffer = room("ipprFilterBorderGetSize", 2, size, region, self.kind, self.kind, 1)
        bind(f"ipprFilterBorderInit_{self.suffix}", p.weights, size, self.kind, 1, spec)()
        name = f"ipprFilterBorder_{self.suffix}_C1V"
        return [bind(name, p.input, *steps, p.output, *steps, region, REPLICATE, self.zeros, spec, buffer)]


def ways(problem: Problem) -> Iterator[Way]:
    planes = Planes(problem)
    filters, weights, single = Filters(planes), planes.weights, planes.dtype == np.float32

    def way(name: str, extent: str, calls: list[Call]) -> Way:
        output = planes.same if extent == "same" else planes.valid
        planes.same[...] = 0

        def call() -> Any:
            for each in calls:
                each()
            return output

        return Way(name, extent, call)

    if problem.case.form == "separable":
        yield way("passes", "same", filters.separable(False))
        if single:
            yield way("FilterSeparable", "same", filters.separable(True))
        return
    if weights.shape[0] > 1:
        if weights.size <= 343:
            yield way("FilterBorder-3D", "same", filters.volume())
        return
    if weights.size <= 225:
        yield way("FilterBorder", "same", filters.with_border(planes.input, planes.output, weights[0]))
        yield way("FilterBorder-InMem", "valid", filters.in_memory())
    if weights.shape[1] == 1:
        yield way("FIRSR-direct", "valid", filters.fir(DIRECT))
        yield way("FIRSR-fft", "valid", filters.fir(BY_FFT))
    elif single and planes.channels == 1:
        flipped = weights[0, ::-1, ::-1].copy()
        if weights.size <= 961:
            yield way("Conv-direct", "valid", filters.convolution("ippiConv", flipped, DIRECT))
        if weights.size >= 225:
            yield way("Conv-fft", "valid", filters.convolution("ippiConv", flipped, BY_FFT))
            yield way("CrossCorr-fft", "valid", filters.convolution("ippiCrossCorrNorm", weights[0], BY_FFT))


def load() -> None:
    """IPP asks the loader for this CPU's code by names with its minor version, which the wheel does not have. The
    loader reads its path only when a process starts."""
    if os.environ.get("LD_LIBRARY_PATH") != str(LINKS):
        LINKS.mkdir(parents=True, exist_ok=True)
        for library in Path(sys.prefix, "lib").glob("libipp*.so.*"):
            for link in (LINKS / library.name, LINKS / f"{library.name}.{version('ipp').split('.')[1]}"):
                link.unlink(missing_ok=True)
                link.symlink_to(library)
        os.execve(sys.executable, sys.orig_argv, os.environ | {"LD_LIBRARY_PATH": str(LINKS)})
    libraries.extend(ctypes.CDLL(f"libipp{name}.so.12", ctypes.RTLD_GLOBAL) for name in ("core", "vm", "s", "i", "cv"))
    libraries[0].ippInit()


if __name__ == "__main__":
    load()
    measure(chosen_problems(), ways, Device())
