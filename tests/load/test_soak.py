"""Fifty callers on two servers that keep being killed, under a quota and with tokens that expire.

LASTPAGE_SOAK_SECONDS sets for how long they start new work. With -s, it prints its figures.
"""

import asyncio
import json
import os
import random
import re
import time
from collections import Counter
from itertools import cycle

from agent.client import PATIENCE, Result, handshake, where
from agent.hosting import grant, grants_file
from load.provider import ON_ITS_WAY, RECORDS, Provider, records
from load.wire import read_body, read_head, without_a_session
from support.collections import CURSOR
from support.command import BINARY

SECONDS = float(os.environ.get("LASTPAGE_SOAK_SECONDS", "5"))
CALLERS = {f"caller{number}": f"account{number % 5}" for number in range(50)}
REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", None]
KILL_EVERY, TOKEN_SECONDS = max(2, SECONDS / 40), max(4, SECONDS / 20)
MIB = 1 << 20


class Servers:
    """Two processes with one home, and a round-robin that passes over one that is down."""

    def __init__(self, lastpage, provider, argv, env):
        self.lastpage, self.provider, self.argv, self.env = lastpage, provider, argv, env
        self.processes, self.ports, self.turns, self.kills = {}, {}, cycle([0, 1]), 0

    async def start(self, which):
        env = self.lastpage.environment(
            self.env | {"HTTP_PROXY": await self.provider.open_a_door()}
        )
        log = self.lastpage.folder / f"server-{which}-{self.kills}.log"
        with log.open("w") as stderr:
            self.processes[which] = await asyncio.create_subprocess_exec(
                BINARY, *map(str, self.argv), env=env, stderr=stderr
            )
        while not (found := re.search(r":(\d+)/mcp", log.read_text())):
            assert self.processes[which].returncode is None, log.read_text()
            await asyncio.sleep(0.05)
        self.ports[which] = int(found[1])

    async def kill(self, which):
        self.ports.pop(which, None)
        process = self.processes.pop(which)
        assert process.returncode is None, "a server ended by itself"
        process.kill()
        await process.wait()

    async def keep_killing(self, until):
        while time.monotonic() + KILL_EVERY < until:
            await asyncio.sleep(KILL_EVERY)
            await self.kill(self.kills % 2)
            self.kills += 1
            await self.start((self.kills - 1) % 2)

    async def post(self, headers, **message):
        """Sends the request again if its server dies. Gives the reply's headers and last message."""
        body = json.dumps({"jsonrpc": "2.0"} | message)
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        request = f"POST /mcp HTTP/1.1\r\n{lines}Content-Length: {len(body)}\r\n\r\n{body}"
        while True:
            which = next(self.turns)
            if (port := self.ports.get(which)) is None:
                await asyncio.sleep(0.01)
                continue
            try:
                return await exchange(port, request)
            except (OSError, EOFError, ValueError):
                if self.ports.get(which) == port:
                    raise


async def exchange(port, request):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(request.encode())
        (_, status, *_), headers = await read_head(reader)
        body = await read_body(reader, headers)
    finally:
        writer.close()
    assert status.startswith("2"), (status, body)
    messages = re.findall(rb"^(?:data: ?)?(\{.*)$", body, re.MULTILINE)
    return headers, json.loads(messages[-1]) if messages else None


class Caller:
    def __init__(self, number, servers, counts):
        self.name, self.servers, self.counts = f"caller{number}", servers, counts
        self.account, self.revision = CALLERS[self.name], REVISIONS[number // 10]
        self.chance, self.calls = random.Random(number), 0
        self.headers = {
            "Host": "localhost",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "Authorization": f"Bearer {self.name}-signs-in-with-this",
        }

    async def work(self, until):
        if self.revision:
            hello = {"id": 0, "method": "initialize", "params": handshake(self.revision)}
            headers, _ = await self.servers.post(self.headers, **hello)
            self.headers["Mcp-Session-Id"] = headers["mcp-session-id"]
            self.headers["Mcp-Protocol-Version"] = self.revision
            await self.servers.post(self.headers, method="notifications/initialized")
        while True:
            team = f"{self.name}-{self.calls}"
            await (self.scan(team) if self.chance.random() < 0.4 else self.page(team, until))
            if time.monotonic() >= until:
                return

    async def call(self, tool, **arguments):
        """Does as a model is told: when the provider has asked for a wait, calls again later."""
        headers, params = without_a_session(tool, arguments)
        if self.revision:
            headers, params = {}, {"name": tool, "arguments": arguments}
        while True:
            self.calls += 1
            message = {"id": self.calls, "method": "tools/call", "params": params}
            _, reply = await self.servers.post(self.headers | headers, **message)
            self.counts["calls"] += 1
            if "error" not in (result := Result(reply["result"])):
                return result
            assert "asked us to wait" in result.advice, result.text
            self.counts["put off"] += 1
            await asyncio.sleep(0.5 + self.chance.random())

    async def page(self, team, until):
        cursor, start = None, 0
        while start == 0 or cursor and time.monotonic() < until:
            result = await self.call("things", team=team, cursor=cursor, limit=15)
            end, cursor = start + len(result["items"]), result.cursor
            assert result["items"] == records(self.account, team, start, end) != []
            assert result["coverage"]["complete"] == (end == RECORDS) == (cursor is None)
            self.counts["pages"] += 1
            start = end

    async def scan(self, team):
        question = {"team": team, "where": where("id", "gt", 32), "group_by": "team"}
        result = await self.call("things_scan", **question)
        self.counts["scans as jobs"] += bool(result.cursor)
        while result.cursor:
            result = await self.call("things_scan", cursor=result.cursor)
        assert (result.reason, result["coverage"]["distinct"]) == ("end_reached", RECORDS)
        assert result["groups"] == [{"value": team, "count": 7}]
        assert result["items"] == records(self.account, team, 33, 36)
        self.counts["scans"] += 1


async def soak(lastpage, provider, counts):
    origin = await provider.open_a_door()
    oauth2 = {"type": "oauth2", "token_url": f"{origin}/token"}
    grants = {name: grant(origin, "SECRET", **oauth2, client_id=it) for name, it in CALLERS.items()}
    keys = {"url": f"{origin}/things", "records": "data", "paging": CURSOR, "params": {"team": {}}}
    argv = ["mcp", lastpage.source(keys, "things"), "--grants", grants_file(lastpage, **grants)]
    argv += ["--http", 0, "--call-time", "2s", "--pages-per-turn", 10**6]
    env = {f"{name.upper()}_SIGN_IN": f"{name}-signs-in-with-this" for name in CALLERS}
    servers = Servers(lastpage, provider, argv, env | {"SECRET": "the-clients-secret"})
    try:
        async with asyncio.timeout(SECONDS + PATIENCE):
            await asyncio.gather(servers.start(0), servers.start(1))
            until = time.monotonic() + SECONDS
            callers = [Caller(number, servers, counts).work(until) for number in range(50)]
            async with asyncio.TaskGroup() as tasks:
                for work in [servers.keep_killing(until), *callers]:
                    tasks.create_task(work)
        counts["kills"] = servers.kills
    finally:
        for which in list(servers.processes):
            await servers.kill(which)
        provider.close()


def test_no_page_is_wrong_no_scan_is_lost_and_the_quota_is_kept(lastpage):
    provider, counts = Provider(TOKEN_SECONDS), Counter()
    asyncio.run(soak(lastpage, provider, counts))
    sizes = {file.name: file.stat().st_size for file in lastpage.home.glob("*.db*")}
    latest = max(provider.within_a_wait, default=0)
    print(f"\n{dict(counts)}\nupstream {dict(provider.counts)}, {len(provider.tokens)} tokens")
    print(f"{len(provider.within_a_wait)} requests crossed a refusal, the latest by {latest:.3f} s")
    print(f"store {sum(sizes.values()) / MIB:.1f} MiB: {sizes}")
    assert counts["kills"] and counts["pages"] and counts["scans"] and provider.counts[429]
    assert len(provider.tokens) > len(set(CALLERS.values()))
    assert latest < ON_ITS_WAY, sorted(provider.within_a_wait)
    # Each of the two SQLite files has a log of some 4 MiB beside it.
    assert sum(sizes.values()) < 16 * MIB + 8000 * counts["pages"] + 30_000 * counts["scans"]
