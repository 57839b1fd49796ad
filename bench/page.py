"""Writes the figures into docs/performance.md, and draws its chart."""

import operator
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from runner import ROOT, Usage

PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/performance.svg"
COMPARISONS = {"<": operator.lt, "≤": operator.le, "≥": operator.ge}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    comparison: str | None = None
    target: float = 0
    detail: str = ""

    def cells(self) -> list[str]:
        digits = 0 if self.value >= 100 else 1 if self.value >= 10 else 2
        shown = f"{self.value:.{digits}f}{self.unit}" + (f" ({self.detail})" if self.detail else "")
        if self.comparison is None:
            return [self.name, shown, "", ""]
        met = COMPARISONS[self.comparison](self.value, self.target)
        target = f"{self.comparison} {self.target:g}{self.unit}"
        return [self.name, shown, target, "yes" if met else "**no**"]


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text() if cpuinfo.exists() else "")
    node = subprocess.check_output(["node", "--version"], text=True).strip().lstrip("v")
    return (
        f"Measured on {os.cpu_count()} cores of {model[1] if model else platform.machine()}, under "
        f"{platform.system()},\nwith Python {platform.python_version()}, Node.js {node} "
        f"and dlt {version('dlt')}."
    )


def chart(usages: dict[str, Usage]) -> str:
    left, widest, row = 180, 420, 28
    height = 48 + row * len(usages)
    most = max(usage.cpu for usage in usages.values())
    font = 'font-family="sans-serif" font-size="14" fill="#222"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 {height}" width="660" {font}>',
        f'<rect width="660" height="{height}" fill="#fff"/>',
        '<text x="12" y="24" font-weight="bold">CPU seconds for 200,000 records</text>',
    ]
    for index, (name, usage) in enumerate(usages.items()):
        top, width = 40 + row * index, round(widest * usage.cpu / most)
        colour = "#1f6feb" if name.startswith("lastpage") else "#9aa4af"
        parts += [
            f'<text x="{left - 8}" y="{top + 15}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{top}" width="{width}" height="20" fill="{colour}"/>',
            f'<text x="{left + width + 6}" y="{top + 15}">{usage.cpu:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def write(usages: dict[str, Usage], figures: list[Figure]) -> None:
    contenders = [
        [name, f"{usage.cpu:.2f} s", f"{usage.wall:.2f} s", f"{usage.peak_bytes / 1e6:.0f} MB"]
        for name, usage in usages.items()
    ]
    blocks = [
        table(["200,000 records", "CPU", "wall time", "peak memory"], contenders),
        table(["figure", "measured", "target", "met"], [figure.cells() for figure in figures]),
        machine(),
    ]
    start, end = "<!-- make bench writes from here -->\n", "<!-- to here -->\n"
    before, rest = PAGE.read_text(encoding="utf-8").split(start)
    written = "".join(f"\n{block}\n" for block in blocks) + "\n"
    PAGE.write_text(before + start + written + end + rest.split(end)[1], encoding="utf-8")
    CHART.write_text(chart(usages), encoding="utf-8")
