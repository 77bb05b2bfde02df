"""JAX: a sum of shifted slices with the weights as constants, which XLA fuses into one kernel a pass."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import jax
import numpy as np
from harness import Device, Problem, Way, chosen_problems, measure


def compiled(problem: Problem) -> Any:
    def correlate(x: Any) -> Any:
        for w in problem.passes():
            extents = np.array(x.shape) - w.shape + 1
            terms = [w[tuple(tap)] * jax.lax.slice(x, tap.tolist(), (tap + extents).tolist()) for tap in np.argwhere(w)]
            # Without the barrier XLA may fuse the passes, and pay for the product of their taps.
            x = jax.lax.optimization_barrier(sum(terms[1:], terms[0]))
        return x

    return jax.jit(correlate).lower(jax.ShapeDtypeStruct(problem.case.shape, problem.dtype)).compile()


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    problems = chosen_problems()
    with ThreadPoolExecutor() as pool:
        programs = {p.case.name: pool.submit(compiled, p) for p in problems if p.case.taps <= 350}
        for _ in as_completed(programs.values()):
            print("(compiled)", flush=True)  # compare.py takes a long silence for a hang.

    def ways(problem: Problem) -> Iterator[Way]:
        if problem.case.name in programs:
            program = programs[problem.case.name].result()
            x = problem.input(jax.numpy)
            yield Way("xla", "valid", lambda: program(x))

    def wait(output: Any) -> None:
        jax.block_until_ready(jax.numpy.zeros(1) if output is None else output)

    gather = jax.jit(lambda output, indices: output[tuple(indices)])
    measure(problems, ways, Device(wait, lambda output, indices: np.asarray(gather(output, indices))))


if __name__ == "__main__":
    main()
