#!/usr/bin/env python3
"""Times whole steps through Faltung and in the other ways that a user has, and prints a table.

The peers leave out the edges. On the host, each step is timed in turn by both, and the least of some rounds counts.
"""

import argparse
import multiprocessing
import os
import shlex
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean
from threading import Barrier, Lock
from typing import Any

# Huge pages would favour the loop, and JAX would leave no memory to the others.
os.environ.update(NUMPY_MADVISE_HUGEPAGE="0", XLA_PYTHON_CLIENT_PREALLOCATE="false")

import numpy as np
from harness import median_ms
from step_graph import Graph
from step_ways import WAYS, Prepared


def checked(way: Callable[[Graph], Prepared], graph: Graph) -> Prepared:
    """Compares a corner of the results with NumPy's in double."""
    prepared = way(graph)
    corner = tuple(slice(40) for _ in graph.shape)
    expected = graph.evaluate(np, *(prepared.to_host(x[corner]).astype(np.float64) for x in prepared.inputs))
    for call in prepared.calls:
        for result, right in zip(call(), expected, strict=True):
            np.testing.assert_allclose(prepared.to_host(result[tuple(map(slice, right.shape))]), right, 1e-3, 1e-4)
    return prepared


def peer_ms(prepared: Prepared) -> float:
    return min(median_ms(call, prepared.device) for call in prepared.calls)


def among_others(way: Callable[[Graph], Prepared], graph: Graph, compiled: Barrier, turn: Lock) -> float:
    """The steps compile side by side, and are then timed one at a time."""
    try:
        prepared = checked(way, graph)
    finally:
        compiled.wait()
    with turn:
        return peer_ms(prepared)


def on_gpu(way: Callable[[Graph], Prepared], graphs: list[Graph]) -> list[float]:
    with multiprocessing.Manager() as manager, ProcessPoolExecutor(len(graphs)) as pool:
        shared: list[Any] = [manager.Barrier(len(graphs)), manager.Lock()]
        return [job.result() for job in [pool.submit(among_others, way, graph, *shared) for graph in graphs]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", metavar="COMMAND", help="faltung-bench-steps, and further options")
    parser.add_argument("--device", choices=list(WAYS), default="gpu")
    parser.add_argument("--rounds", type=int, default=3, help="on the host")
    given = parser.parse_args()
    ways = WAYS[given.device]

    def bench(*options: str) -> list[str]:
        command = [*shlex.split(given.bench), "--device", given.device, *options]
        return subprocess.check_output(command, text=True).splitlines()

    def floor_and_ms(name: str) -> list[float]:
        row = next(line for line in bench("--only", name) if line.startswith(f"| {name} |"))
        return [float(cell) for cell in row.split("|")[2:4]]

    graphs = {name: Graph(text) for name, text in (line.split("\t") for line in bench("--graph"))}
    columns = [on_gpu(way, list(graphs.values())) for way in ways.values()] if given.device == "gpu" else []
    print(f"| step | floor | Faltung | share | {' | '.join(ways)} | lead |\n|---{'|--:' * (4 + len(ways))}|")
    shares, leads = [], []
    for n, (name, graph) in enumerate(graphs.items()):
        if columns:
            floor, ms, *peers = floor_and_ms(name) + [column[n] for column in columns]
        else:
            prepared = [checked(way, graph) for way in ways.values()]
            floor, ms, *peers = np.min([floor_and_ms(name) + [*map(peer_ms, prepared)] for _ in range(given.rounds)], 0)
        shares.append(floor / ms)
        leads.append(min(peers) / ms)
        times = " | ".join(f"{each:.3g}" for each in peers)
        print(f"| {name} | {floor:.3g} | {ms:.3g} | {shares[-1]:.0%} | {times} | {leads[-1]:.2f}× |", flush=True)
    print(f"| geometric mean | | | {geometric_mean(shares):.0%} |{' |' * len(ways)} {geometric_mean(leads):.2f}× |")


if __name__ == "__main__":
    main()
