#!/usr/bin/env python3
"""Runs clang-tidy once on each C++ source of the repository, or on those below the given paths.

A file gets its flags from the first of the presets host, cuda and hip that compiles it, so these must be configured.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILDS = [ROOT / "build" / name for name in ("host", "cuda", "hip", "peers-host", "peers-gpu")]


def compiled_by(build: Path) -> set[Path]:
    """The sources that a build folder compiles as plain C++."""
    database = build / "compile_commands.json"
    entries = json.loads(database.read_text(encoding="utf-8")) if database.exists() else []
    return {Path(entry["file"]).resolve() for entry in entries if "nvcc" not in entry["command"]}


def tidy(source: Path, build: Path) -> bool:
    # g++ has given its warnings, and clang does not know all of its flags.
    command = ["clang-tidy", "--quiet", "-p", str(build), "--extra-arg=-w", "--extra-arg=-Qunused-arguments"]
    result = subprocess.run([*command, str(source)], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="", end="", flush=True)
    return result.returncode == 0


def main() -> int:
    tracked = subprocess.check_output(["git", "ls-files", "--full-name", *(sys.argv[1:] or [str(ROOT)])], text=True)
    sources = [ROOT / name for name in tracked.splitlines() if name.endswith(".cpp")]
    compiled = {build: compiled_by(build) for build in BUILDS}
    jobs = {}
    for source in sources:
        build = next((build for build in BUILDS if source in compiled[build]), None)
        if build is None and source.is_relative_to(ROOT / "tests" / "package"):
            jobs[source] = BUILDS[0]  # clang-tidy borrows the flags of a similar file.
        elif build is None:
            print(f"not checked, since no configured preset compiles it: {source.relative_to(ROOT)}")
        else:
            jobs[source] = build
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))) as pool:
        failures = list(pool.map(tidy, jobs, jobs.values())).count(False)
    print(f"clang-tidy: {len(jobs)} files, {failures} with findings")
    return 1 if failures or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
