"""Fifty clients of five callers share one `lastpage mcp --http`. With -s, it prints its figures."""

import asyncio
import os
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from agent.client import where
from agent.hosting import grant, grants_file
from load.wire import Client, serve
from support.collections import CURSOR

CLIENTS = 50
CALLS = int(os.environ.get("LASTPAGE_CALLS", "10000"))
# A session keeps its last results for a time, which would make memory depend on the machine's speed.
SESSION_CALLS = 20
CALLERS = ["ann", "ben", "cai", "dee", "eli"]
TEAMS = ["red", "green", "blue"]
RECORDS, PAGE = 230, 100
MIB = 1 << 20


def records(caller, team, start, end):
    """Ids are the same for everyone, so only `owner` and `team` show a foreign page."""
    return [{"id": at, "owner": caller, "team": team} for at in range(start, min(end, RECORDS))]


def api(query, headers):
    caller = headers["authorization"].removeprefix("Bearer upstream-")
    start = int(query.get("cursor", "at0")[2:])
    following = f"at{start + PAGE}" if start + PAGE < RECORDS else None
    return {"data": records(caller, query["team"], start, start + PAGE), "next": following}


class Load:
    def __init__(self, server, url, home):
        self.server, self.url, self.home = server, url, home
        self.calls, self.memory = Counter(), []
        # Each caller's newest cursor, with its team and position.
        self.cursors = {}

    async def client(self, number):
        caller, chance, place = CALLERS[number % len(CALLERS)], random.Random(number), None
        for _ in range(CALLS // CLIENTS // SESSION_CALLS):
            async with Client(self.url, f"{caller}-signs-in-with-this") as client:
                for _ in range(SESSION_CALLS):
                    place = place or (None, chance.choice(TEAMS), 0)
                    place = await self.call(client, caller, place, chance)

    async def call(self, client, caller, place, chance):
        """Makes one call, and gives the place that this client's own chain has reached."""
        other, roll, limit = chance.choice(CALLERS), chance.random(), chance.randint(5, 25)
        if roll < 0.03:
            await self.scan(client, caller, place[1])
        elif roll < 0.2 and other != caller and other in self.cursors:
            result = await client.call("things", cursor=self.cursors[other][0])
            assert result.code == "cursor_mismatch"
            self.count("foreign cursors")
        elif roll < 0.3 and caller in self.cursors:
            # Another client of this caller may be using it at this moment.
            await self.page(client, caller, self.cursors[caller], limit)
            self.count("shared cursors")
        else:
            place = await self.page(client, caller, place, limit)
            self.count("pages" if place else "last pages")
        return place

    async def page(self, client, caller, place, limit):
        cursor, team, start = place
        result = await client.call("things", cursor=cursor, team=team, limit=limit)
        end = min(start + limit, RECORDS)
        assert result["items"] == records(caller, team, start, end)
        assert (result["coverage"]["distinct"], result["coverage"]["complete"]) == (
            end,
            end == RECORDS,
        )
        if result.cursor:
            self.cursors[caller] = (result.cursor, team, end)
            return self.cursors[caller]

    async def scan(self, client, caller, team):
        result = await client.call(
            "things_scan", team=team, where=where("id", "lt", 7), group_by="owner"
        )
        assert (result.reason, result["groups"]) == ("end_reached", [{"value": caller, "count": 7}])
        assert result["items"] == records(caller, team, 0, 3)
        self.count("scans")

    def count(self, kind):
        self.calls[kind] += 1
        if self.calls.total() % (CALLS // 100) == 0:
            self.memory.append(self.resident("VmRSS"))

    def resident(self, field):
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) << 10

    def store_bytes(self):
        return sum(file.stat().st_size for file in self.home.iterdir())


async def run(lastpage):
    upstream = await serve(api)
    origin = f"http://127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
    keys = {"url": f"{origin}/things", "records": "data", "paging": CURSOR, "params": {"team": {}}}
    grants = grants_file(lastpage, **{name: grant(origin, f"{name}_API") for name in CALLERS})
    env = {f"{name.upper()}_SIGN_IN": f"{name}-signs-in-with-this" for name in CALLERS}
    env |= {f"{name}_API": f"upstream-{name}" for name in CALLERS}
    argv = ["mcp", lastpage.source(keys, "things"), "--grants", grants, "--pages-per-turn", CALLS]
    with lastpage.start(*argv, "--http", 0, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            load = Load(
                server, re.search(r"http://\S+/mcp", server.stderr.readline())[0], lastpage.home
            )
            async with asyncio.timeout(900):
                await asyncio.gather(*map(load.client, range(CLIENTS)))
            return load, load.resident("VmHWM")
        finally:
            server.kill()
            upstream.close()


def test_no_client_gets_a_wrong_page_and_the_server_stays_bounded(lastpage):
    load, peak = asyncio.run(run(lastpage))
    # The least of a stretch is what is held between calls.
    early, late = min(load.memory[20:40]), min(load.memory[80:])
    print(f"\n{dict(load.calls)}\nstore {load.store_bytes() / MIB:.0f} MiB; memory", end=" ")
    print(f"{early / MIB:.0f} MiB early, {late / MIB:.0f} MiB late, {peak / MIB:.0f} MiB at most")
    assert load.calls.total() == CALLS and len(load.calls) == 5
    assert peak < 200 * MIB and late - early < 30 * MIB
    assert load.store_bytes() < 10 * MIB + CALLS * 5000
