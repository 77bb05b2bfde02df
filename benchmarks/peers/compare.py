#!/usr/bin/env python3
"""Runs Faltung and its peers on one suite, and writes times.tsv, table.md, chart.svg and log.txt.

A peer that is not installed, crashes, hangs or gives a wrong answer loses those cases, and the rest goes on.
"""

import argparse
import os
import queue
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

from report import Row, Times, write_chart, write_table
from suite import Case, read_suite

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PEERS = {
    "gpu": ["eigen", "npp", "kokkos", "cupy", "cucim", "jax", "inductor", "torch"],
    "host": ["halide", "ipp", "opencv", "scipy", "eigen", "kokkos"],
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(PEERS), default="gpu")
    parser.add_argument("--suite", type=Path, help="default: the device's suite in benchmarks/")
    parser.add_argument("--only", default="", metavar="NAMES", help="cases, with commas between")
    parser.add_argument("--peers", metavar="NAMES", help="peers, with commas between; default: all of the device")
    parser.add_argument("--threads", type=int, default=1, help="on the host, for Faltung, OpenCV and Kokkos")
    parser.add_argument("--rounds", type=int, default=1, help="of each case; the least time counts")
    parser.add_argument("--out", type=Path, help="default: build/comparison-DEVICE")
    parser.add_argument("--bench", metavar="COMMAND", help="faltung-bench and further options; default: build it")
    parser.add_argument("--programs", type=Path, metavar="FOLDER", help="the C++ peers; default: build them")
    parser.add_argument("--cmake", default="", metavar="OPTIONS", help="for the build of the C++ peers")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that has the Python peers")
    parser.add_argument("--patience", type=float, default=40, metavar="SECONDS", help="for a peer's next line")
    parser.add_argument("--limit", type=float, default=600, metavar="SECONDS", help="for all cases of a peer")
    parser.add_argument("--report-only", action="store_true", help="redo the table and the chart from times.tsv")
    arguments = parser.parse_args()
    gpu = arguments.device == "gpu"
    arguments.suite = arguments.suite or HERE.parent / ("suite.tsv" if gpu else "suite-cpu.tsv")
    arguments.out = arguments.out or ROOT / "build" / f"comparison-{arguments.device}"
    arguments.peers = arguments.peers.split(",") if arguments.peers else PEERS[arguments.device]
    if unknown := set(arguments.peers) - set(PEERS[arguments.device]):
        parser.error(f"no peer {', '.join(sorted(unknown))}; there are {', '.join(PEERS[arguments.device])}")
    return arguments


def build(arguments: argparse.Namespace, log: IO[str]) -> None:
    gpu = arguments.device == "gpu"
    if not arguments.bench:
        preset = "cuda" if gpu else "host"
        subprocess.run([ROOT / "dev", "build", preset], check=True)
        arguments.bench = shlex.quote(str(ROOT / "build" / preset / "bin" / "faltung-bench"))
    if not arguments.programs:
        folder = arguments.programs = ROOT / "build" / f"peers-{arguments.device}"
        print(f"building the C++ peers in {folder}", flush=True)
        options = [f"-DPEERS_GPU={gpu}", *shlex.split(arguments.cmake)]
        subprocess.run(["cmake", "-S", HERE, "-B", folder, "-G", "Ninja", *options], stdout=log, stderr=log)
        subprocess.run(["cmake", "--build", folder, "--", "-k", "0"], stdout=log, stderr=log)


def run_faltung(extent: str, arguments: argparse.Namespace, cases: list[Case], times: Times, log: IO[str]) -> bool:
    command = [*shlex.split(arguments.bench), "--suite", arguments.suite, "--device", arguments.device, "--tsv"]
    command += ["--only", ",".join(case.name for case in cases), "--threads", str(arguments.threads)]
    # Halide and IPP write `valid` outputs into the corner of a whole array.
    command += ["--extent", extent, "--layout", "right" if arguments.device == "gpu" else "padded"]
    result = subprocess.run(command, capture_output=True, text=True)
    print(result.stdout, result.stderr, file=log, flush=True)
    if result.returncode != 0:
        print(result.stderr, end="", flush=True)
    times.hardware = result.stderr.partition("hardware: ")[2].partition("\n")[0]
    for line in result.stdout.splitlines()[1:]:
        name, ms, _, floor_ms, _ = line.split("\t")
        times.rows.append(Row(name, "faltung", "", extent, float(ms)))
        times.rows.append(Row(name, "floor", "", extent, float(floor_ms)))
    return result.returncode == 0


def run_until_stuck(command: list[str], deadline: float, patience: float, log: IO[str]) -> tuple[list[str], bool]:
    """The lines that a peer printed, and whether it came to its end."""
    pending: queue.Queue[str] = queue.Queue()
    lines = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:

        def read() -> None:
            for line in process.stdout or []:
                pending.put(line)
            pending.put("")

        reader = threading.Thread(target=read)
        reader.start()
        try:
            while line := pending.get(timeout=max(0.01, min(patience, deadline - time.monotonic()))):
                lines.append(line.rstrip("\n"))
            process.wait(patience)
        except (queue.Empty, subprocess.TimeoutExpired):
            process.kill()
        reader.join()
    return lines, process.returncode == 0


def run_peer(peer: str, arguments: argparse.Namespace, cases: list[Case], times: Times, log: IO[str]) -> None:
    script, program = HERE / f"peer_{peer}.py", arguments.programs / peer
    if not script.exists() and not program.exists():
        times.notes.append(f"{peer} was not built; see log.txt")
        return
    command = [arguments.python, str(script)] if script.exists() else [str(program.resolve())]
    command += ["--suite", str(arguments.suite), "--only"]
    deadline = time.monotonic() + arguments.limit
    left = [case.name for case in cases]
    while left and time.monotonic() < deadline:
        lines, finished = run_until_stuck([*command, ",".join(left)], deadline, arguments.patience, log)
        print(*lines, sep="\n", file=log, flush=True)
        started = [line for line in lines if line in left]
        for name, way, extent, outcome in (fields for line in lines if len(fields := line.split("\t")) == 4):
            if outcome.startswith("failed"):
                times.notes.append(f"{peer}.{way} on {name} {outcome}")
            else:
                times.rows.append(Row(name, peer, way, extent, float(outcome)))
        if not started:
            times.notes.append(f"{peer} did not start; see log.txt")
            return
        if not finished:
            times.notes.append(f"{peer} crashed or ran out of time on {started[-1]}")
        left = left[len(started) :]
    if left:
        times.notes.append(f"{peer} had no time left for {', '.join(left)}")


def main() -> int:
    arguments = parse_arguments()
    cases = read_suite(arguments.suite, arguments.only)
    out = arguments.out
    out.mkdir(parents=True, exist_ok=True)
    right = True
    if arguments.report_only:
        times = Times.read(out / "times.tsv")
    else:
        os.environ.update(OMP_NUM_THREADS=str(arguments.threads), XLA_PYTHON_CLIENT_PREALLOCATE="false")
        os.environ["JAX_PLATFORMS"] = "cuda"  # JAX would fall back on the host without a word.
        times = Times()
        with open(out / "log.txt", "w", encoding="utf-8") as log:
            build(arguments, log)
            # A shared core drifts within minutes, so there all take their turns on one case before the next.
            groups = [cases] if arguments.device == "gpu" else [[case] for case in cases]
            for group in groups * arguments.rounds:
                start = time.monotonic()
                for extent in ("same", "valid"):
                    right &= run_faltung(extent, arguments, group, times, log)
                for peer in arguments.peers:
                    run_peer(peer, arguments, group, times, log)
                    times.write(out / "times.tsv")
                print(f"{', '.join(case.name for case in group)}: {time.monotonic() - start:.0f} s", flush=True)
    write_table(cases, times, out / "table.md")
    write_chart(cases, times, out / "chart.svg")
    print((out / "table.md").read_text(encoding="utf-8"), f"The table and the chart are in {out}.", sep="\n")
    return 0 if right else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare.py: {error}")
