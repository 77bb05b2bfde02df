"""The measurements of one run of compare.py, as a file, a table and a chart."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from suite import Case

TITLES = {"eigen": "Eigen", "npp": "NPP", "kokkos": "Kokkos loop", "cupy": "CuPy", "jax": "JAX", "torch": "cuDNN"}
TITLES |= {"cucim": "cuCIM", "inductor": "torch.compile", "halide": "Halide", "ipp": "IPP"}
TITLES |= {"opencv": "OpenCV", "scipy": "SciPy", "faltung": "Faltung"}


class Row(NamedTuple):
    case: str
    who: str
    way: str
    extent: str
    ms: float


@dataclass
class Times:
    hardware: str = ""
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def best(self, case: Case, who: str, extent: str | None = None) -> float | None:
        rows = (row for row in self.rows if (row.case, row.who) == (case.name, who) and extent in (None, row.extent))
        return min((row.ms for row in rows), default=None)

    def peers(self) -> list[str]:
        return list(dict.fromkeys(row.who for row in self.rows if row.who not in ("faltung", "floor")))

    def fastest_peer(self, case: Case) -> tuple[float, str] | None:
        return min(((ms, peer) for peer in self.peers() if (ms := self.best(case, peer))), default=None)

    def lead(self, case: Case) -> float | None:
        """The least over any way of a peer, each beside Faltung's call of the same extent."""
        rows = (row for row in self.rows if row.case == case.name and row.who not in ("faltung", "floor"))
        return min((row.ms / ms for row in rows if (ms := self.best(case, "faltung", row.extent))), default=None)

    def share(self, case: Case, who: str) -> float | None:
        """Faltung's is that of its call with the edges."""
        ms, floor = self.best(case, who, "same" if who == "faltung" else None), self.best(case, "floor", "same")
        return floor / ms if floor and ms else None

    def write(self, path: Path) -> None:
        lines = [f"# {self.hardware}", *("\t".join(map(str, row)) for row in self.rows)]
        path.write_text("\n".join(lines + [f"# {note}" for note in self.notes]) + "\n", encoding="utf-8")

    @staticmethod
    def read(path: Path) -> "Times":
        lines = path.read_text(encoding="utf-8").splitlines()
        hardware, *notes = [line[2:] for line in lines if line.startswith("#")]
        rows = [line.split("\t") for line in lines if not line.startswith("#")]
        return Times(hardware, [Row(case, who, way, extent, float(ms)) for case, who, way, extent, ms in rows], notes)


def summary(cases: list[Case], times: Times) -> list[str]:
    direct = [case for case in cases if case.is_direct]
    shares = []
    for who in ["faltung", *times.peers()]:
        ratios = [share for case in direct if (share := times.share(case, who))]
        if ratios:
            shares.append(f"{TITLES[who]} {geometric_mean(ratios):.0%} ({len(ratios)} cases)")
    lines = [f"Geometric mean of the share of the floor, on the direct cases that each runs: {', '.join(shares)}."]
    leads = {case: lead for case in cases if (lead := times.lead(case))}
    if direct_leads := [lead for case, lead in leads.items() if case.is_direct]:
        lines.append(f"Against the fastest peer of each direct case: {geometric_mean(direct_leads):.2f}×.")
    behind = [case.name for case, lead in leads.items() if lead <= 1]
    lines.append(f"Faltung is ahead on {len(leads) - len(behind)} of {len(leads)} cases.")
    return lines + ([f"It is behind on {', '.join(behind)}."] if behind else [])


def write_table(cases: list[Case], times: Times, path: Path) -> None:
    def cell(ms: float | None) -> str:
        return "" if ms is None else f"{ms:.3g}" if ms < 1000 else f"{ms:.0f}"

    peers = times.peers()
    rows = [["case", "floor", "Faltung", "share", "`valid`", *(TITLES[peer] for peer in peers), "lead"]]
    rows.append(["---"] + ["--:"] * (len(rows[0]) - 1))
    for case in cases:
        share, lead = times.share(case, "faltung"), times.lead(case)
        own = [cell(times.best(case, who, "same")) for who in ("floor", "faltung")]
        own += [f"{share:.0%}" if share else "", cell(times.best(case, "faltung", "valid"))]
        rows.append([case.name, *own, *(cell(times.best(case, p)) for p in peers), f"{lead:.2f}×" if lead else ""])
    lines = [f"{times.hardware}. Times in ms.", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
    lines += [*summary(cases, times), "", *(f"- {note}" for note in dict.fromkeys(times.notes))]
    path.write_text("\n".join(lines).rstrip() + "\n", encoding="utf-8")


def write_chart(cases: list[Case], times: Times, path: Path) -> None:
    """Two bars for each direct case: the share of the floor that Faltung and the fastest peer reach."""
    shown = [(case, share) for case in cases if case.is_direct and (share := times.share(case, "faltung"))]
    left, full, top, pitch = 120, 520, 84, 26
    width, bottom = left + full + 130, top + pitch * len(shown)
    blue, grey = "#1f6fc5", "#a9b0b8"

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'

    def bar(x: float, y: float, length: float, colour: str) -> str:
        return f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.1f}" height="10" fill="{colour}"/>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 30}" width="{width}"'
        ' font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#24292f">',
        f'<rect width="{width}" height="{bottom + 30}" fill="white"/>',
        text(left, 24, "Share of the hardware's limit (longer is faster)", 'font-size="16" font-weight="bold"'),
        text(left, 43, times.hardware, 'fill="#57606a"'),
        bar(left, 57, 18, blue) + text(left + 24, 66, "Faltung"),
        bar(left + 90, 57, 18, grey) + text(left + 114, 66, "the fastest peer of the case"),
    ]
    for percent in range(0, 101, 25):
        x = left + full * percent / 100
        parts.append(f'<path d="M{x:.0f} {top - 4}V{bottom}" stroke="#e1e4e8"/>')
        parts.append(text(x, bottom + 16, f"{percent}%", 'text-anchor="middle" fill="#57606a"'))
    for row, (case, own) in enumerate(shown):
        y = top + pitch * row
        parts.append(text(left - 8, y + 15, case.name, 'text-anchor="end"'))
        bars = [(y, own, blue, "")]
        if fastest := times.fastest_peer(case):
            bars.append((y + 11, times.share(case, fastest[1]) or 0, grey, TITLES[fastest[1]]))
        for bar_y, share, colour, who in bars:
            length = full * min(share, 1.1)
            parts.append(bar(left, bar_y, length, colour))
            parts.append(text(left + length + 4, bar_y + 9, f"{share:.0%} {who}".strip(), 'font-size="10"'))
    path.write_text("\n".join([*parts, "</svg>"]) + "\n", encoding="utf-8")
