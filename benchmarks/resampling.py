#!/usr/bin/env python3
"""Times `faltung.signal.upfirdn` beside SciPy's or CuPy's, and prolongation beside theirs along each axis."""

import argparse
import importlib
from functools import partial
from typing import Any

import numpy as np
from ndimage import in_turn

import faltung


def along_each_axis(upfirdn: Any, h: Any, x: Any) -> Any:
    for axis in range(x.ndim):
        x = upfirdn(h, x, 2, 1, axis)
    return x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "host"], default="gpu", help="for one core, set OMP_NUM_THREADS=1")
    on_gpu = parser.parse_args().device == "gpu"
    xp, peer = map(importlib.import_module, ("cupy", "cupyx.scipy.signal") if on_gpu else ("numpy", "scipy.signal"))
    wait = xp.cuda.Device().synchronize if on_gpu else lambda: None
    side = 256 if on_gpu else 128
    rng = np.random.default_rng(0)
    cube, line, hat = map(xp.asarray, (rng.random((side,) * 3), rng.random(4 * side**3), [0.5, 1, 0.5]))

    calls: dict[str, list[Any]] = {
        f"prolongation of {side}³": [
            partial(faltung.convolve, cube, faltung.separable(hat, hat, hat), upsample=2, extent="full"),
            partial(along_each_axis, peer.upfirdn, hat, cube),
        ]
    }
    for up, down in [(3, 2), (160, 147)]:
        h = xp.asarray(rng.random(20 * up + 1))
        name = f"{line.size:,} samples by {up}/{down}, {h.size} taps"
        calls[name] = [partial(module.upfirdn, h, line, up, down) for module in (faltung.signal, peer)]

    print("| call | ms | peer | lead |\n|---|--:|--:|--:|")
    for name, pair in calls.items():
        assert float(xp.abs(pair[0]() - pair[1]()).max()) < 1e-11, f"{name} is wrong"
        ours, theirs = in_turn(pair, wait, 20 if on_gpu else 1, 5)
        print(f"| {name} | {1e3 * ours:.3g} | {1e3 * theirs:.3g} | {theirs / ours:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
