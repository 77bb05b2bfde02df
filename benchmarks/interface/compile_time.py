#!/usr/bin/env python3
"""Times the compilation of a file with one plain `correlate` call against one that only includes Kokkos.

Both get the command with which a configured build folder compiles the demo, less ccache. The figure is the least
processor time of several runs.
"""

import argparse
import json
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

KOKKOS = "#include <Kokkos_Core.hpp>\n"
CALL = """#include <faltung/faltung.hpp>
void smooth(Kokkos::View<double***> u, Kokkos::View<double[3][3][3]> w, Kokkos::View<double***> v) {
  faltung::correlate(Kokkos::DefaultExecutionSpace(), u, w, v);
}
"""


def demo_command(build: Path) -> list[str]:
    """The compiler and its flags. Ninja knows of the launcher that a Kokkos for CUDA puts before them."""
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    source = next((entry["file"] for entry in entries if entry["file"].endswith("examples/demo.cpp")), None)
    if source is None:
        sys.exit(f"{build} does not build the examples")
    commands = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "-s", f"{source}^"], text=True)
    words = shlex.split(commands.splitlines()[-1])
    return [word for word in words[: words.index("-MD")] if Path(word).name != "ccache"]


def seconds(command: list[str], build: Path, code: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "file.cpp"
        source.write_text(code, encoding="utf-8")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*command, "-c", source, "-o", source.with_suffix(".o")], cwd=build, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="such as build/host")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.runs < 1 or not (arguments.build / "compile_commands.json").exists():
        parser.error("expected a folder that a preset has configured, and at least one run")
    command = demo_command(arguments.build)
    runs = [[seconds(command, arguments.build, code) for code in (KOKKOS, CALL)] for _ in range(arguments.runs)]
    kokkos, call = map(min, zip(*runs, strict=True))
    print(f"Kokkos alone: {kokkos:.2f} s\none call:     {call:.2f} s\nratio:        {call / kokkos:.2f}")


if __name__ == "__main__":
    main()
