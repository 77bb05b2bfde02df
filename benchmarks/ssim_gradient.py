#!/usr/bin/env python3
"""Times the mean SSIM of two images with its gradient, through PyTorch's autograd, beside `torch.compile`."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from ndimage import in_turn

import faltung

BELL = np.exp(-0.5 * (np.arange(-5, 6, dtype="float32") / 1.5) ** 2)
BELL /= BELL.sum()


def similarity(blur: Callable[[Any], Any], x: Any, y: Any) -> Any:
    mx, my = blur(x), blur(y)
    squares, product = mx * mx + my * my, mx * my
    spread = blur(x * x + y * y) - squares
    return (2 * product + 1e-4) * (2 * (blur(x * y) - product) + 9e-4) / ((squares + 1e-4) * (spread + 9e-4))


@faltung.fuse
def fused(x: Any, y: Any) -> Any:
    blur = partial(faltung.correlate, weights=faltung.separable(BELL, BELL), axes=(1, 2))
    return faltung.reduce(similarity(blur, x, y) / math.prod(x.shape), "sum")


def by_conv2d(bell: Any, images: Any) -> Any:
    rows = torch.conv2d(images[:, None], bell[None, None, None], padding="same")
    return torch.conv2d(rows, bell[None, None, :, None], padding="same")[:, 0]


def by_slices(bell: Any, images: Any) -> Any:
    padded = torch.nn.functional.pad(images, (len(bell) // 2,) * 4)
    for axis in (2, 1):
        padded = sum(bell[k] * padded.narrow(axis, k, images.shape[axis]) for k in range(len(bell)))
    return padded


def with_torch(blur: Callable[[Any], Any], x: Any, y: Any) -> Any:
    return similarity(blur, x, y).mean()


def gradient(loss: Callable[[Any, Any], Any], x: Any, y: Any) -> Any:
    return torch.autograd.grad(loss(x, y), x)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "host"], default="gpu", help="for one core, set OMP_NUM_THREADS=1")
    on_gpu = parser.parse_args().device == "gpu"
    device, shape = ("cuda", (16, 2048, 2048)) if on_gpu else ("cpu", (2, 1024, 1024))
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    x, y = torch.rand(shape, device=device, requires_grad=True), torch.rand(shape, device=device)

    bell = torch.as_tensor(BELL, device=device)
    peers = [torch.compile(partial(with_torch, partial(blur, bell))) for blur in (by_conv2d, by_slices)]
    calls: list[Any] = [partial(gradient, loss, x, y) for loss in (fused, *peers)]
    found, *others = (call() for call in calls)
    assert all((found - each).abs().max() < 1e-3 * each.abs().max() for each in others), "a gradient is wrong"
    ours, *theirs = in_turn(calls, torch.cuda.synchronize if on_gpu else lambda: None, 20 if on_gpu else 1, 5)
    print("| images | ms | `torch.compile` of `conv2d` | of slices | lead |\n|---|--:|--:|--:|--:|")
    print(f"| {shape} |{''.join(f' {1e3 * each:.4g} |' for each in (ours, *theirs))} {min(theirs) / ours:.1f}× |")


if __name__ == "__main__":
    main()
