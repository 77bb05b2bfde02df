#!/usr/bin/env python3
"""Times `faltung.ndimage` beside SciPy's or CuPy's module of that name, and what a call costs the host."""

import argparse
import importlib
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np

import faltung

SHAPES = {"4096²": (4096, 4096), "256³": (256, 256, 256)}


def calls_of(xp: Any, rank: int) -> dict[str, tuple[Any, ...]]:
    """Each function's arguments after the input. Weights are on the device, where CuPy needs them."""
    box = xp.asarray(np.random.default_rng(1).random((5, 5) if rank == 2 else (3, 3, 3), "float32"))
    line = xp.asarray(np.random.default_rng(2).random(9, "float32"))
    return {
        "correlate": (box,),
        "convolve": (box,),
        "correlate1d": (line,),
        "convolve1d": (line, 0),
        "gaussian_filter": (2,),
        "gaussian_filter1d": (2,),
        "uniform_filter": (5,),
        "uniform_filter1d": (5,),
        "sobel": (),
        "prewitt": (),
        "laplace": (),
        "gaussian_laplace": (2,),
        "gaussian_gradient_magnitude": (2,),
    }


def seconds_of(call: Callable[[], object], wait: Callable[[], object], count: int) -> float:
    wait()
    start = time.perf_counter()
    for _ in range(count):
        call()
    wait()
    return (time.perf_counter() - start) / count


def in_turn(calls: list[Callable[[], object]], wait: Callable[[], object], count: int, rounds: int) -> list[float]:
    """The least time of each, over rounds in which they take turns."""
    return list(np.min([[seconds_of(call, wait, count) for call in calls] for _ in range(rounds)], 0))


def large_arrays(xp: Any, peer: Any, wait: Callable[[], object], count: int) -> None:
    print(f"| function |{''.join(f' {name}, ms | peer | lead |' for name in SHAPES)}\n|---{'|--:' * 3 * len(SHAPES)}|")
    arrays = [xp.asarray(np.random.default_rng(0).random(shape, "float32")) for shape in SHAPES.values()]
    leads = []
    for name in calls_of(xp, 2):
        row = ""
        for x in arrays:
            calls: list[Any] = [
                partial(getattr(m, name), x, *calls_of(xp, x.ndim)[name]) for m in (faltung.ndimage, peer)
            ]
            assert float(xp.abs(calls[0]() - calls[1]()).max()) < 1e-4, f"{name} is wrong"
            ours, theirs = in_turn(calls, wait, count, 3)
            leads.append(theirs / ours)
            row += f" {1e3 * ours:.3g} | {1e3 * theirs:.3g} | {leads[-1]:.1f}× |"
        print(f"| `{name}` |{row}", flush=True)
    print(f"\nThe lead is {geometric_mean(leads):.1f}× in the geometric mean, and at least {min(leads):.1f}×.\n")


def small_arrays(cupy: Any, peer: Any, wait: Callable[[], object]) -> None:
    print("| function on 256² | µs | peer | ratio |\n|---|--:|--:|--:|")
    x = cupy.random.random((256, 256), "float32")
    calls: dict[str, list[Any]] = {
        name: [partial(getattr(module, name), x, *arguments) for module in (faltung.ndimage, peer)]
        for name, arguments in calls_of(cupy, 2).items()
    }
    theirs = calls["correlate"][1]
    calls["faltung.correlate"] = [partial(faltung.correlate, *theirs.args, boundary="reflect"), theirs]
    for name, pair in calls.items():
        ours, theirs = in_turn(pair, wait, 500, 5)
        print(f"| `{name}` | {1e6 * ours:.1f} | {1e6 * theirs:.1f} | {ours / theirs:.2f} |", flush=True)


def beside_cpp(cupy: Any, bench: str, wait: Callable[[], object]) -> None:
    print("\n| `correlate` | C++, ms | Python | ratio |\n|---|--:|--:|--:|")
    for shape, taps in [((8192, 8192), (3, 3)), ((8192, 8192), (7, 7)), ((512, 512, 512), (5, 5, 5))]:
        extents, box = ("x".join(map(str, each)) for each in (shape, taps))
        axes = ",".join(map(str, range(len(shape))))
        with tempfile.NamedTemporaryFile("w", buffering=1) as suite:
            suite.write(f"name\ttype\tshape\taxes\tfilter\tform\ncase\tf32\t{extents}\t{axes}\t{box}\tdense\n")
            command = [bench, "--suite", suite.name, "--one-shot", "--specialize", "always", "--tsv"]
            table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        cpp = float(table.splitlines()[1].split("\t")[1])
        x, weights = cupy.random.random(shape, "float32"), np.random.default_rng(1).random(taps, "float32")
        call = partial(faltung.correlate, x, weights, boundary="nearest", specialize="always")
        [seconds] = in_turn([call], wait, 100, 3)
        print(f"| {box} on {extents} | {cpp:.3g} | {1e3 * seconds:.3g} | {1e3 * seconds / cpp:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "host"], default="gpu", help="for one core, set OMP_NUM_THREADS=1")
    parser.add_argument("--bench", metavar="PATH", help="faltung-bench, to time large calls on the GPU beside C++")
    given = parser.parse_args()
    if given.device == "host":
        return large_arrays(np, importlib.import_module("scipy.ndimage"), lambda: None, 1)
    cupy, peer = map(importlib.import_module, ("cupy", "cupyx.scipy.ndimage"))
    large_arrays(cupy, peer, cupy.cuda.Device().synchronize, 20)
    small_arrays(cupy, peer, cupy.cuda.Device().synchronize)
    if given.bench:
        beside_cpp(cupy, given.bench, cupy.cuda.Device().synchronize)


if __name__ == "__main__":
    main()
