#!/usr/bin/env python3
"""Runs clang-tidy once on each C and C++ source of the repository, or on those below the given paths.

A file gets its flags from the first of the presets host, cuda and hip that compiles it, so these must be configured.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILDS = [ROOT / "build" / name for name in ("host", "cuda", "hip", "peers-host", "peers-gpu")]


@dataclass
class Flags:
    folder: str
    words: list[str]


def known_flags() -> dict[Path, Flags]:
    """How each source is compiled, of those that are plain C or C++."""
    known: dict[Path, Flags] = {}
    for database in (build / "compile_commands.json" for build in BUILDS):
        for entry in json.loads(database.read_text(encoding="utf-8")) if database.exists() else []:
            compiler, *words = shlex.split(entry["command"])
            if "nvcc" not in compiler:
                known.setdefault(Path(entry["file"]).resolve(), Flags(entry["directory"], words[: words.index("-o")]))
    return known


def tidy(source: Path, flags: Flags) -> bool:
    # g++ has given its warnings, and clang does not know all of its flags.
    command = ["clang-tidy", "--quiet", str(source), "--", *flags.words, "-w", "-Qunused-arguments"]
    result = subprocess.run(command, cwd=flags.folder, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="", end="", flush=True)
    return result.returncode == 0


def main() -> int:
    tracked = subprocess.check_output(["git", "ls-files", "--full-name", *(sys.argv[1:] or [str(ROOT)])], text=True)
    known = known_flags()
    jobs = {}
    for name in (name for name in tracked.splitlines() if name.endswith((".c", ".cpp"))):
        # The package tests' applications are built outside the project, much as these two are inside it.
        twin = "tests/c/calls.c" if name.endswith(".c") else "examples/les.cpp"
        flags = known.get(ROOT / (twin if name.startswith("tests/package/") else name))
        if flags:
            jobs[ROOT / name] = flags
        else:
            print(f"not checked, since no configured build has flags for it: {name}")
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))) as pool:
        failures = list(pool.map(tidy, jobs, jobs.values())).count(False)
    print(f"clang-tidy: {len(jobs)} files, {failures} with findings")
    return 1 if failures or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
