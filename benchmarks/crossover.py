#!/usr/bin/env python3
"""Times direct, fft and automatic over a sweep of filter sizes in 1, 2 and 3 dimensions, and draws the chart."""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from html import escape
from math import log
from pathlib import Path

METHODS = ("direct", "fft", "automatic")
COLOURS = {"direct": "#d95f02", "fft": "#1b6fb3", "automatic": "#222222"}
WIDTHS = {1: (32, 64, 128, 256, 384, 512, 1024, 4096), 2: (9, 13, 17, 19, 23, 31, 47, 63), 3: (5, 7, 8, 9, 11, 13, 15)}
SHAPES = {
    "gpu": {1: "256x262144", 2: "8192x8192", 3: "384x384x384"},
    "host": {1: "16x262144", 2: "2048x2048", 3: "160x160x160"},
}
AXES = {1: "1", 2: "0,1", 3: "0,1,2"}


@dataclass
class Row:
    rank: int
    width: int
    ms: dict[str, float]

    def loss(self) -> float:
        """The time of automatic over that of the faster method."""
        return self.ms["automatic"] / min(self.ms["direct"], self.ms["fft"])


def measure(bench: str, device: str, budget_ms: int) -> tuple[str, list[Row]]:
    rows = {f"{rank}d-{width}": Row(rank, width, {}) for rank, widths in WIDTHS.items() for width in widths}
    lines = ["name\ttype\tshape\taxes\tfilter\tform"]
    for name, row in rows.items():
        taps = "x".join([str(row.width)] * row.rank)
        lines.append(f"{name}\tf32\t{SHAPES[device][row.rank]}\t{AXES[row.rank]}\t{taps}\tdense")
    hardware = ""
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.tsv")
        suite.write_text("\n".join(lines) + "\n", encoding="utf-8")
        for method in METHODS:
            options = ["--suite", str(suite), "--device", device, "--method", method, "--time", str(budget_ms)]
            run = subprocess.run([bench, *options, "--tsv"], capture_output=True, text=True, check=False)
            if run.returncode != 0:
                sys.exit(f"{bench} failed with --method {method}:\n{run.stderr}{run.stdout}")
            hardware = run.stderr.splitlines()[0].removeprefix("hardware: ")
            for line in run.stdout.splitlines()[1:]:
                name, ms, *_ = line.split("\t")
                rows[name].ms[method] = float(ms)
    return hardware, list(rows.values())


def table(hardware: str, rows: list[Row]) -> str:
    lines = [f"# {hardware}", "\t".join(["rank", "width", *METHODS, "automatic/best"])]
    for row in rows:
        times = [f"{row.ms[method]:.4g}" for method in METHODS]
        lines.append("\t".join([str(row.rank), str(row.width), *times, f"{row.loss():.2f}"]))
    return "\n".join(lines) + "\n"


def read_table(path: Path) -> tuple[str, list[Row]]:
    hardware, _, *lines = path.read_text(encoding="utf-8").splitlines()
    cells = [line.split("\t") for line in lines]
    return hardware[2:], [Row(int(c[0]), int(c[1]), dict(zip(METHODS, map(float, c[2:5]), strict=True))) for c in cells]


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def panel(rows: list[Row], left: int, low: float, high: float) -> list[str]:
    """Both axes are logarithmic."""

    def x(row: Row) -> float:
        return left + 10 + 220 * log(row.width / rows[0].width) / log(rows[-1].width / rows[0].width)

    def y(ms: float) -> float:
        return 260 - 200 * log(ms / low) / log(high / low)

    parts = [text(left + 120, 298, f"{rows[0].rank}-D: taps along each axis")]
    for ms in (step * 10.0**power for power in range(-3, 5) for step in (1, 2, 5)):
        if low <= ms <= high:
            parts.append(f'<path d="M{left} {y(ms):.1f}h240" stroke="#dddddd"/>')
            parts.append(text(left - 4, y(ms) + 4, f"{ms:g}", "end"))
    labelled = float("-inf")
    for row in rows:
        if x(row) - labelled >= 24:
            labelled = x(row)
            parts.append(text(labelled, 278, str(row.width)))
    for method in ("direct", "fft"):
        points = " ".join(f"{x(row):.1f},{y(row.ms[method]):.1f}" for row in rows)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{COLOURS[method]}" stroke-width="2"/>')
    ring = f'r="4" fill="none" stroke="{COLOURS["automatic"]}"'
    return parts + [f'<circle cx="{x(row):.1f}" cy="{y(row.ms["automatic"]):.1f}" {ring}/>' for row in rows]


def chart(hardware: str, rows: list[Row]) -> str:
    times = [ms for row in rows for ms in row.ms.values()]
    parts = [
        '<rect width="900" height="310" fill="white"/>',
        text(20, 24, f"Time in ms, in float: {hardware}", "start"),
    ]
    for n, (method, mark) in enumerate(zip(METHODS, "——○", strict=True)):
        parts.append(text(640 + 75 * n, 24, f"{mark} {method}", "start", COLOURS[method]))
    for rank in WIDTHS:
        parts += panel([row for row in rows if row.rank == rank], 290 * rank - 240, min(times) / 1.2, max(times) * 1.1)
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 310" font-family="sans-serif" font-size="12">'
    return "\n".join([opening, *parts, "</svg>"]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--bench", help="the path of faltung-bench")
    source.add_argument("--times", type=Path, help="a table that this printed before, instead of measuring")
    parser.add_argument("--device", choices=SHAPES, default="gpu")
    parser.add_argument("--time", type=int, default=20, help="ms for the timing of each case")
    parser.add_argument("--chart", type=Path, help="where to write the chart, as SVG")
    arguments = parser.parse_args()
    if arguments.times:
        hardware, rows = read_table(arguments.times)
    else:
        hardware, rows = measure(arguments.bench, arguments.device, arguments.time)
    print(table(hardware, rows), end="")
    if arguments.chart:
        arguments.chart.write_text(chart(hardware, rows), encoding="utf-8")


if __name__ == "__main__":
    main()
