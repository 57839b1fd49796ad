"""Times each call of one chain of the paging tool, as a client of `lastpage mcp` sees it."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any

from api import FIRST_ID
from runner import LASTPAGE, Runner


@dataclass(frozen=True)
class Call:
    page: int
    seconds: float
    fetched: bool


def chain(runner: Runner, length: int) -> list[Call]:
    source = runner.source(runner.api.url(length))
    command = [LASTPAGE, "mcp", source, "--pages-per-turn", str(length)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=runner.env, stdin=pipe, stdout=pipe, text=True) as server:
        answers = server.stdout
        assert answers

        def send(**message: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        send(id=0, method="initialize", params=hello)
        answers.readline()
        send(method="notifications/initialized")
        calls, ids = [], []
        result: dict[str, Any] = {"next_cursor": None}
        for page in range(1, length + 1):
            params = {"name": "records", "arguments": {"cursor": result["next_cursor"]}}
            requests, started = runner.api.requests, time.perf_counter()
            send(id=page, method="tools/call", params=params)
            answer = answers.readline()
            calls.append(Call(page, time.perf_counter() - started, runner.api.requests > requests))
            result = json.loads(answer)["result"]["structuredContent"]
            ids += [item["id"] for item in result["items"]]
    if len(ids) < length or ids != list(range(FIRST_ID, FIRST_ID + len(ids))):
        sys.exit("the chain of tool calls did not show each record once, in order")
    return calls
