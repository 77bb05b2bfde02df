"""CuPy's ndimage and signal."""

from collections.abc import Iterator

import cupy
import peer_scipy
from cupyx.scipy import ndimage, signal
from harness import Device, Problem, Way, chosen_problems, measure


def ways(problem: Problem) -> Iterator[Way]:
    cupy.fft.config.get_plan_cache().clear()
    cupy.get_default_memory_pool().free_all_blocks()
    return peer_scipy.ways(problem, cupy, ndimage, signal)


GPU = Device(
    wait=lambda _: cupy.cuda.runtime.deviceSynchronize(),
    gather=lambda output, indices: output[tuple(cupy.asarray(i) for i in indices)].get(),
)

if __name__ == "__main__":
    measure(chosen_problems(), ways, GPU)
