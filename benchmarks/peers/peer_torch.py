"""cuDNN through PyTorch, with its algorithm search on and TF32 off."""

from collections.abc import Iterator
from typing import Any

import torch
from harness import Device, Problem, Way, chosen_problems, measure
from torch.nn import functional

CONVOLUTIONS = {1: functional.conv1d, 2: functional.conv2d, 3: functional.conv3d}


def ways(problem: Problem) -> Iterator[Way]:
    case = problem.case
    rank = len(case.shape)
    if rank > 3 or case.taps > 350:
        return
    x = problem.input(torch)
    passes = [torch.asarray(w) for w in problem.passes()]

    def apply(y: Any, filters: list[Any], groups: int = 1) -> Any:
        for w in filters:
            y = CONVOLUTIONS[y.ndim - 2](y, w, groups=groups)
        return y

    unfiltered = [axis for axis in (0, rank - 1) if axis not in case.axes]
    if not unfiltered or case.shape[-1] > 16 and 0 in case.axes:
        whole = [w[None, None] for w in passes]
        yield Way("conv", "valid", lambda: apply(x[None, None], whole)[0, 0])
        return

    # An unfiltered first or last axis serves as the batch, or as the channels of a depthwise convolution.
    axis = unfiltered[0]
    count = case.shape[axis]
    stack = x.movedim(axis, 0)
    single = [w.movedim(axis, 0)[None] for w in passes]
    repeated = [w.expand(count, *w.shape[1:]).contiguous() for w in single]
    yield Way("batch", "valid", lambda: apply(stack[:, None], single)[:, 0].movedim(0, axis))
    yield Way("depthwise", "valid", lambda: apply(stack[None], repeated, count)[0].movedim(0, axis))


def gather(output: Any, indices: Any) -> Any:
    return output[tuple(torch.tensor(i.tolist()) for i in indices)].cpu().numpy()


GPU = Device(wait=lambda _: torch.cuda.synchronize(), gather=gather)

if __name__ == "__main__":
    torch.set_default_device("cuda")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    measure(chosen_problems(), ways, GPU)
