"""The results as Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .contenders import FLOOR, PEERS, Role
from .inputs import REAL, Case
from .race import Entry
from .workloads import WORKLOADS


@dataclass(frozen=True)
class Cell:
    workload: str
    case: Case
    elements: int
    entries: dict[str, Entry | None]

    @property
    def fastest_peer(self) -> Entry | None:
        peers = (entry for entry in self.entries.values() if entry and entry.contender.role is Role.PEER)
        return min(peers, key=lambda peer: peer.median, default=None)

    @property
    def label(self) -> str:
        size = f"({self.elements:,})" if self.case.size == REAL else self.case.size
        return f"{self.case.name} {size}"

    def seconds(self, name: str) -> float:
        entry = self.entries[name]
        assert entry, "only peers may be left without a time"
        return entry.median

    def ratio(self, isa: str) -> float | None:
        """How many times faster than the fastest peer."""
        return self.fastest_peer.median / self.seconds(isa) if self.fastest_peer else None


def workload_table(cells: Sequence[Cell], isas: Sequence[str]) -> str:
    names = list(cells[0].entries)
    headings = [f"{name} †" if name in PEERS and not PEERS[name].reuses_output else name for name in names]
    rows = [
        [
            cell.label,
            *(_timing(entry) for entry in cell.entries.values()),
            " / ".join(
                _figure(1e3 * entry.preparation, 2) if entry else "–"
                for name, entry in cell.entries.items()
                if name != FLOOR.name
            ),
            f"{peer.contender.name} {peer.variant}".strip() if (peer := cell.fastest_peer) else "–",
            *(_times(cell.ratio(isa)) for isa in isas),
        ]
        for cell in cells
    ]
    header = ["input", *headings, "preparation, ms", "fastest peer", *(f"ratio, {isa}" for isa in isas)]
    return _section(cells[0].workload, header, rows)


def geometric_means(cells: Sequence[Cell], isas: Sequence[str]) -> str:
    skewed = [cell for cell in cells if cell.case.is_skewed and cell.fastest_peer]
    groups: dict[str, list[Cell]] = {}
    numeric = [cell for cell in skewed if WORKLOADS[cell.workload].is_numeric]
    for cell in numeric:
        groups.setdefault("**the numeric workloads**", []).append(cell)
    for cell in numeric:
        groups.setdefault(f"those at size {cell.case.size}", []).append(cell)
    for cell in skewed:
        groups.setdefault(cell.workload, []).append(cell)

    def mean(group: list[Cell], isa: str) -> str:
        return _times(statistics.geometric_mean(ratio for cell in group if (ratio := cell.ratio(isa))))

    rows = [[name, str(len(group)), *(mean(group, isa) for isa in isas)] for name, group in groups.items()]
    return _section("Geometric mean of the ratio, skewed inputs", ["inputs", "cells", *isas], rows)


def losses(cells: Sequence[Cell], isas: Sequence[str]) -> str:
    rows = [
        [cell.workload, cell.label, isa, _times(ratio), f"{cell.seconds(FLOOR.name) / cell.seconds(isa):.0%}"]
        for cell in cells
        for isa in isas
        if (ratio := cell.ratio(isa)) and ratio < 1
    ]
    return _section("Cells below 1×", ["workload", "input", "flatwork", "ratio", "share of the floor's speed"], rows)


def latencies(cells: Sequence[Cell]) -> str:
    rows = [[cell.workload, *(_timing(entry) for entry in cell.entries.values())] for cell in cells]
    return _section("Ten elements", ["workload", "stage, compile, plan and run", "warm call"], rows)


def _section(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines: Iterable[list[str]] = (header, ["---"] + ["--:"] * (len(header) - 1), *rows)
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else "None."
    return f"### {title}\n\n{table}\n"


def _timing(entry: Entry | None) -> str:
    if entry is None:
        return "wrong"
    return _figure(1e6 * entry.median, 3) + ("" if entry.spread is None else f" ±{entry.spread / 2:.0%}")


def _times(ratio: float | None) -> str:
    return "–" if ratio is None else f"{ratio:.2f}×"


def _figure(value: float, digits: int) -> str:
    """To that many significant digits, with no exponent."""
    return f"{float(f'{value:.{digits}g}'):,f}".rstrip("0").rstrip(".")
