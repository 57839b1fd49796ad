"""What `lastpage wrap` adds to a call that it only passes on."""

import json
import statistics
import subprocess
import sys
import time

from page import Figure
from runner import LASTPAGE, Runner

CALLS = 2000
RESULT = {
    "tools": [{"name": "get", "inputSchema": {"type": "object"}}],
    "content": [{"type": "text", "text": "0123456789" * 1000}],
}
SERVER = """
import json, sys
for line in sys.stdin:
    number = json.dumps(json.loads(line)["id"])
    print('{"jsonrpc":"2.0","id":%s,"result":%s}' % (number, sys.argv[1]), flush=True)
"""


def median_ms(command: list[str], runner: Runner) -> float:
    pipe, times = subprocess.PIPE, []
    with subprocess.Popen(command, env=runner.env, stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdout
        for number, method in enumerate(["initialize", *["tools/call"] * CALLS]):
            message = {"jsonrpc": "2.0", "id": number, "method": method, "params": {"name": "get"}}
            started = time.perf_counter()
            print(json.dumps(message), file=server.stdin, flush=True)
            answer = server.stdout.readline()
            times.append(time.perf_counter() - started)
            if json.loads(answer)["result"] != RESULT:
                sys.exit("a call that was passed on came back changed")
    return statistics.median(times) * 1000


def passing_through(runner: Runner) -> list[Figure]:
    server = [sys.executable, "-c", SERVER, json.dumps(RESULT)]
    direct = median_ms(server, runner)
    wrapped = median_ms([LASTPAGE, "wrap", "--", *server], runner)
    detail = f"{wrapped:.2f} ms and {direct:.2f} ms"
    return [
        Figure("A call through `wrap`, less a direct one", wrapped - direct, " ms", "≤", 2, detail)
    ]
