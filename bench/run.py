"""`make bench`: measures every target, and writes the figures into docs/performance.md."""

import gzip
import statistics
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import busy
import page
import questions
import receipts
import stored_state
import tool_calls
import wrap
from api import PAGE_SIZE, Api
from page import Figure
from runner import ROOT, Runner, Usage

PAGES = 2000
ROUNDS = 3
COMMAND, RUST_LOOP = "lastpage collect", "Rust loop"
PYTHON_PACKAGE, PYTHON_LOOP, DLT = "lastpage for Python", "Python loop", "dlt RESTClient"
JS_PACKAGE, JS_LOOP = "lastpage for JavaScript", "JavaScript fetch loop"


def in_turns(rounds: int, contenders: Mapping[str, Callable[[], Usage]]) -> dict[str, Usage]:
    """Taking turns spreads a busy moment of the machine over all of them."""
    runs = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: Usage.median(run[name] for run in runs) for name in contenders}


def start_up(runner: Runner) -> list[Figure]:
    first = runner.collect(1)
    first_in_python = runner.script("package.py", 1)
    one_page = {
        COMMAND: partial(runner.collect, 1),
        PYTHON_LOOP: partial(runner.script, "loop.py", 1),
        PYTHON_PACKAGE: partial(runner.script, "package.py", 1),
    }
    ours, loop, package = (usage.wall for usage in in_turns(11, one_page).values())
    detail = f"{ours * 1000:.0f} ms and {loop * 1000:.0f} ms"
    ratio = "Python package ÷ Python loop"
    return [
        Figure("One page, wall time: `collect` ÷ Python loop", ours / loop, "×", "≤", 0.5, detail),
        Figure("One page, wall time: the first `collect` ever", first.wall, " s", "<", 2),
        Figure(f"One page, wall time: {ratio}", package / loop, "×", "≤", 3, f"{package:.2f} s"),
        Figure(
            "One page, wall time: Python package, when it compiles the component",
            first_in_python.wall,
            " s",
        ),
    ]


def race(runner: Runner) -> dict[str, Usage]:
    scripts = {
        JS_LOOP: "loop.mjs",
        JS_PACKAGE: "package.mjs",
        PYTHON_LOOP: "loop.py",
        PYTHON_PACKAGE: "package.py",
        DLT: "rest_client.py",
    }
    return in_turns(
        ROUNDS,
        {
            RUST_LOOP: partial(runner.rust_loop, PAGES),
            COMMAND: partial(runner.collect, PAGES),
            **{name: partial(runner.script, file, PAGES) for name, file in scripts.items()},
        },
    )


def against_dlt(kind: str, usages: dict[str, Usage]) -> list[Figure]:
    dlt, command, package = (usages[name].cpu for name in (DLT, COMMAND, PYTHON_PACKAGE))
    return [
        Figure(f"CPU{kind}: dlt ÷ `collect`", dlt / command, "×", "≥", 12),
        Figure(f"CPU{kind}: Python package ÷ dlt", package / dlt, "×", "≤", 0.5),
    ]


def against_loops(usages: dict[str, Usage]) -> list[Figure]:
    cpu = {name: usage.cpu for name, usage in usages.items()}
    return [
        Figure("CPU: `collect` ÷ Rust loop", cpu[COMMAND] / cpu[RUST_LOOP], "×", "≤", 2),
        Figure(
            "CPU: JavaScript package ÷ fetch loop", cpu[JS_PACKAGE] / cpu[JS_LOOP], "×", "≤", 1.5
        ),
    ]


def flat_records(runner: Runner) -> list[Figure]:
    contenders = {
        COMMAND: partial(runner.collect, PAGES, query="&flat=1"),
        PYTHON_PACKAGE: partial(runner.script, "package.py", PAGES, "&flat=1"),
        DLT: partial(runner.script, "rest_client.py", PAGES, "&flat=1"),
    }
    return against_dlt(", flat ASCII records", in_turns(ROUNDS, contenders))


def tool_call(runner: Runner) -> list[Figure]:
    calls = tool_calls.chain(runner, 540)
    figures = []
    for fetched, kind in (False, "from a buffered page"), (True, "that fetches"):
        for first in 2, 500:
            near = [call for call in calls[first - 1 :][:40] if call.fetched == fetched]
            ms = statistics.median(call.seconds for call in near) * 1000
            name = f"Tool call {kind}, from page {first}"
            figures.append(Figure(name, ms, " ms") if fetched else Figure(name, ms, " ms", "<", 5))
    return figures


def growth(name: str, collect: Callable[[int], Usage]) -> list[Figure]:
    small, large = Usage.median(collect(PAGES) for _ in range(3)), collect(10 * PAGES)
    each = (large.peak_bytes - small.peak_bytes) / (9 * PAGES * PAGE_SIZE)
    detail = f"{large.cpu:.1f} s and {small.cpu:.2f} s"
    return [
        Figure(f"Ten times the records{name}: CPU", large.cpu / small.cpu, "×", "≤", 13, detail),
        Figure(f"Ten times the records{name}: memory for each added", each, " bytes", "≤", 64),
    ]


def record_limit(runner: Runner) -> list[Figure]:
    usage = runner.collect(10_000_000 // PAGE_SIZE, query="&brief=1")
    return [
        Figure("10 million records under the default limits: memory", usage.peak_bytes / 1e6, " MB")
    ]


def partitions(runner: Runner) -> list[Figure]:
    def wall(parts: int) -> float:
        query = f"&delay_ms=50&parts={parts}&part=${{value}}"
        values = {"values": list(range(parts))}
        return runner.collect(160, query=query, partitions=values, concurrency=8).wall

    one, eight = wall(1), wall(8)
    detail = f"{one:.1f} s and {eight:.1f} s"
    return [Figure("50 ms a page, wall time: 1 partition ÷ 8", one / eight, "×", "≥", 6, detail)]


def slow_network(runner: Runner, pages: int = 200) -> list[Figure]:
    query = "&delay_ms=50"
    paging = {"style": "offset", "param": "offset", "size_param": "limit", "size": PAGE_SIZE}
    keys: dict[str, Any] = {"paging": paging, "total": "total", "concurrency": 8}
    # Any loop waits once for each page, however it pages. This one adds the least to that.
    loop = runner.rust_loop(pages, query).wall
    walls = {
        "`collect`": runner.collect(pages, query=query, **keys).wall,
        "Python package": runner.script("package.py", pages, query, **keys).wall,
        "JavaScript package": runner.script("package.mjs", pages, query, **keys).wall,
    }
    about = "50 ms a request, `concurrency = 8`, offset pages, wall time"
    return [
        Figure(
            f"{about}: {name} ÷ a bare loop",
            wall / loop,
            "×",
            "≤",
            0.25,
            f"{wall:.1f} s and {loop:.1f} s",
        )
        for name, wall in walls.items()
    ]


def size() -> list[Figure]:
    wasm = (ROOT / "dist/lastpage.wasm").read_bytes()
    megabytes, detail = len(gzip.compress(wasm)) / 1e6, f"{len(wasm) / 1e6:.2f} MB as it is"
    return [Figure("`dist/lastpage.wasm`, gzipped", megabytes, " MB", "≤", 1, detail)]


def main() -> None:
    figures: list[Figure] = []

    def add(measured: list[Figure]) -> None:
        figures.extend(measured)
        for figure in measured:
            print(" | ".join(figure.cells()), file=sys.stderr)

    with tempfile.TemporaryDirectory(prefix="lastpage-bench-") as folder, Api() as api:
        runner = Runner(api, Path(folder))
        # First, while no run has left a cache behind.
        starts = start_up(runner)
        usages = race(runner)
        add(against_dlt("", usages))
        add(flat_records(runner))
        add(against_loops(usages) + starts)
        add(slow_network(runner))
        add(tool_call(runner))
        add(wrap.passing_through(runner))
        add(questions.grouped_sum(runner))
        add(receipts.figures(runner))
        add(growth("", runner.collect))
        add(growth(", each only an id", partial(runner.collect, query="&brief=1")))
        add(growth(", with checkpoints", runner.collect_with_checkpoint))
        add(stored_state.figures(runner))
        add(record_limit(runner))
        add(partitions(runner))
        add(busy.figures())
        add(size())
        api.shutdown()
    page.write(usages, figures)


if __name__ == "__main__":
    main()
