"""What ten times the work costs where state is stored or held: it should be about ten times."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial

import tool_calls
from api import FIRST_ID, PAGE_SIZE
from page import Figure
from runner import LASTPAGE, Runner, Usage

MOST = 13
# So few that a call can show a whole page of the API.
FIELDS = ["id", "subject"]
# A run's usage, and the bytes that it stored.
Cost = tuple[Usage, int]


def late_call(runner: Runner, limit: int) -> Figure:
    early, late = tool_calls.early_and_late_ms(runner, limit, fields=FIELDS)
    name = f"Tool call that fetches, {limit} items: page 500 ÷ page 2"
    return Figure(name, late / early, "×", "≤", 1.5, f"{late:.1f} ms and {early:.1f} ms")


def chain(runner: Runner, length: int) -> Cost:
    tool_calls.chain(runner, length, PAGE_SIZE, fields=FIELDS)
    return runner.last_usage(), tool_calls.stored_bytes(runner)


def parents(runner: Runner, count: int) -> Cost:
    """All of them are in one page, and each has one child."""
    checkpoint, parent = runner.folder / "checkpoint", {"url": runner.api.url(1, f"&ids={count}")}
    source = runner.source(runner.api.url(1, "&ids=1&first=${id}"), parent=parent)
    files = "--out", str(runner.out), "--checkpoint", str(checkpoint)
    usage, _ = runner.run(LASTPAGE, "collect", source, *files)
    if len(set(runner.out.read_text().splitlines())) != count:
        sys.exit(f"the {count} parents did not each give their child")
    size = checkpoint.stat().st_size
    checkpoint.unlink()
    runner.out.unlink()
    return usage, size


def scan_job(runner: Runner, pages: int) -> Cost:
    """Each record is a group. A job saves by the clock, so the API is slow enough for many saves."""
    source = runner.source(runner.api.url(pages, "&brief=1&delay_ms=10"))
    with tool_calls.serving(runner, source, "--call-time", "500ms") as call:
        last_request = runner.api.requests + pages
        result, _ = call("records_scan", group_by="id", limit=1)
        was_a_job = result["next_cursor"] is not None
        # A call costs what its answer holds, and calls this short would outnumber any real ones.
        deadline = time.monotonic() + 60
        while runner.api.requests < last_request and time.monotonic() < deadline:
            time.sleep(0.05)
        while result["next_cursor"]:
            result, _ = call("records_scan", cursor=result["next_cursor"])
    if not (
        was_a_job and result["coverage"]["complete"] and result["matches"] == pages * PAGE_SIZE
    ):
        sys.exit(f"the scan did not end as a job that counted every record: {result}")
    return runner.last_usage(), tool_calls.stored_bytes(runner)


def manifest(runner: Runner, rows: int) -> Cost:
    """The command exits with 0 only if the list is complete and matches."""
    path = runner.folder / "manifest.csv"
    ids = range(FIRST_ID, FIRST_ID + rows)
    path.write_text("id,owner\n" + "".join(f"{id},user{id}@example.com\n" for id in ids))
    source = runner.source(runner.api.url(rows // PAGE_SIZE, "&brief=1"))
    return runner.run(LASTPAGE, "verify", source, "--manifest", str(path))[0], 0


def median(costs: Sequence[Cost]) -> Cost:
    usages, sizes = zip(*costs, strict=True)
    return Usage.median(usages), statistics.median_low(sizes)


def tenfold(what: str, size: int, run: Callable[[int], Cost]) -> list[Figure]:
    # The small run is so short that one figure for it is mostly the machine's noise.
    rounds = [(run(size), run(10 * size)) for _ in range(3)]
    (small, small_bytes), (large, large_bytes) = map(median, zip(*rounds, strict=True))
    measures = [
        ("bytes stored", "MB", large_bytes / 1e6, small_bytes / 1e6),
        ("CPU", "s", large.cpu, small.cpu),
        ("memory", "MB", large.peak_bytes / 1e6, small.peak_bytes / 1e6),
    ]
    return [
        Figure(
            f"Ten times the {what}: {name}",
            more / less,
            "×",
            "≤",
            MOST,
            f"{more:.3g} {unit} and {less:.3g} {unit}",
        )
        for name, unit, more, less in measures
        if less
    ]


def figures(runner: Runner) -> list[Figure]:
    return [
        *tenfold("calls of a chain", 30, partial(chain, runner)),
        late_call(runner, 15),
        late_call(runner, PAGE_SIZE),
        *tenfold("parents, with checkpoints", 300, partial(parents, runner)),
        *tenfold("records of a scan's job", 80, partial(scan_job, runner)),
        *tenfold("rows of a manifest", 30_000, partial(manifest, runner)),
    ]
