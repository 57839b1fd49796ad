"""Times each call of one chain of the paging tool, as a client of `lastpage mcp` sees it."""

import itertools
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from api import FIRST_ID
from runner import LASTPAGE, Runner

# Calls a tool, and gives its result and how many seconds that took.
Caller = Callable[..., tuple[Any, float]]


@dataclass(frozen=True)
class Call:
    page: int
    seconds: float
    fetched: bool


@contextmanager
def serving(runner: Runner, *arguments: str) -> Iterator[Caller]:
    home = runner.folder / "tools"
    shutil.rmtree(home, ignore_errors=True)
    command, pipe = runner.measured(LASTPAGE, "mcp", *arguments), subprocess.PIPE
    env = runner.env | {"LASTPAGE_HOME": str(home)}
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True) as server:
        answers, numbers = server.stdout, itertools.count(1)

        def send(**message: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method: str, params: object) -> tuple[Any, float]:
            assert answers
            started = time.perf_counter()
            send(id=next(numbers), method=method, params=params)
            answer = answers.readline()
            seconds = time.perf_counter() - started
            return json.loads(answer)["result"], seconds

        def call(tool: str, **arguments: object) -> tuple[Any, float]:
            result, seconds = ask("tools/call", {"name": tool, "arguments": arguments})
            return json.loads(result["content"][0]["text"]), seconds

        client = {"name": "bench", "version": "1"}
        ask(
            "initialize",
            {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client},
        )
        send(method="notifications/initialized")
        yield call


def stored_bytes(runner: Runner) -> int:
    """What the last server left in its stores."""
    return sum(path.stat().st_size for path in (runner.folder / "tools").glob("*.db*"))


def calls_of(runner: Runner, call: Caller, limit: int | None = None) -> Iterator[Call]:
    """Begins a chain, and makes each call when it is asked for."""
    cursor, shown = None, 0
    for page in itertools.count(1):
        requests = runner.api.requests
        result, seconds = call("records", cursor=cursor, limit=limit)
        cursor, ids = result["next_cursor"], [item["id"] - FIRST_ID for item in result["items"]]
        if not (cursor and ids) or ids != list(range(shown, shown + len(ids))):
            sys.exit("the chain of tool calls did not show each record once, in order")
        shown += len(ids)
        yield Call(page, seconds, runner.api.requests > requests)


def endless(runner: Runner, **keys: object) -> AbstractContextManager[Caller]:
    """Serves a list whose end no chain reaches."""
    source = runner.source(runner.api.url(100_000), **keys)
    return serving(runner, source, "--pages-per-turn", "100000")


def chain(runner: Runner, length: int, limit: int | None = None, **keys: object) -> list[Call]:
    with endless(runner, **keys) as call:
        return list(itertools.islice(calls_of(runner, call, limit), length))


def early_and_late_ms(runner: Runner, limit: int, **keys: object) -> tuple[float, float]:
    """Calls that fetch, from page 2 and from page 500 on. They take turns, in case the machine is busy."""

    def next_fetch(calls: Iterator[Call], first: int) -> float:
        return next(each.seconds for each in calls if each.fetched and each.page >= first) * 1000

    with endless(runner, **keys) as call:
        long = calls_of(runner, call, limit)
        pairs = [
            (next_fetch(long, 500), next_fetch(calls_of(runner, call, limit), 2)) for _ in range(21)
        ]
    late, early = map(statistics.median, zip(*pairs, strict=True))
    return early, late
