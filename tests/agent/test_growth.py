"""Chains and scans store what each step changed, and still know all that they have seen."""

import sqlite3
import threading
import time
from contextlib import closing

import pytest

from agent.client import PATIENCE, ids_of, where
from support.collections import (
    CURSOR,
    OFFSET,
    cursor_pages,
    instead,
    position_pages,
    source,
    start_of,
    things,
    up_to,
)
from support.scripted import Answer

# A source with a credential written into it gets no job.
WITHOUT_A_JOB = {"headers": {"Authorization": "Bearer written"}}


def sql(path, statement):
    with closing(sqlite3.connect(path)) as store, store:
        return store.execute(statement).fetchall()


def stored_bytes(lastpage):
    return sql(lastpage.home / "cursors.db", "select sum(length(value)) from items")[0][0]


def test_a_late_call_stores_as_little_as_an_early_one(tools, lastpage):
    server, cursor, sizes = tools(things(6100), 100, fields=["id"]), None, []
    for _ in range(60):
        cursor = server.page(cursor=cursor, limit=100).cursor
        sizes.append(stored_bytes(lastpage))
    assert sizes[59] - sizes[39] < 1.5 * sizes[19]


AGAIN = things(400) + things(3) + things(3, 200) + things(20, 401)
# Where a cursor may be an offset, records that come again would be a sign of drift.
TRUE_CURSOR = CURSOR | {"positional": False}
KINDS = {
    "a cursor": lambda serve: source(serve(cursor_pages(AGAIN, 25)), TRUE_CURSOR),
    "offsets": lambda serve: source(serve(position_pages(things(420), 25)), OFFSET | {"size": 25}),
    "fixed pages, read twice": lambda serve: source(
        serve(position_pages(things(420), 25)), {"style": "page", "param": "page"}
    ),
    "parts": lambda serve: source(
        serve(lambda it: cursor_pages(AGAIN if it.path == "/a" else things(50, 90), 25)(it)),
        TRUE_CURSOR,
        path="/${value}",
        partitions={"values": ["a", "b"]},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_chain_knows_a_record_that_it_showed_long_ago(mcp, serve, kind):
    results = mcp(KINDS[kind](serve)).pages(limit=20)
    assert (ids_of(results), results[-1].reason) == (up_to(420), "end_reached")


def test_branches_of_a_chain_do_not_see_each_other(tools):
    server = tools(AGAIN, 25, paging=TRUE_CURSOR)
    results = server.pages(limit=50)
    branch = server.pages(results[2], limit=35)
    assert (ids_of(branch), branch[-1].reason) == (up_to(420)[100:], "end_reached")


def test_a_chain_that_has_lost_old_ids_expires_rather_than_repeat_them(tools, lastpage):
    server = tools(things(30) + things(10), 10)
    results = [server.page(limit=10)]
    path = lastpage.home / "cursors.db"
    first_items = sql(path, "select key, value from items where key like 'part/%'")
    results.append(server.page(limit=10, cursor=results[0].cursor))
    # The largest of them has the first page's ids.
    sql(path, f"delete from items where key = '{max(first_items, key=lambda it: len(it[1]))[0]}'")
    third = server.page(limit=10, cursor=results[1].cursor)
    assert third.ids == up_to(30)[20:]
    assert server.page(limit=10, cursor=third.cursor).code == "cursor_expired"


def test_what_a_cursor_rests_on_lasts_as_long_as_the_cursor(tools, lastpage):
    server = tools(things(60) + things(10), 10)
    results = [server.page(limit=10)]
    for _ in range(4):
        before_ms = time.time() * 1000
        results.append(server.page(limit=10, cursor=results[-1].cursor))
    early = f"delete from items where expires_ms < {before_ms + 4 * 3600_000 - 1}"
    sql(lastpage.home / "cursors.db", early)
    assert ids_of(server.pages(results[-1], limit=10)) == up_to(60)[40:]


def test_a_chain_of_many_parents_reaches_every_child(mcp, serve):
    def script(asked):
        records = things(450) if asked.path == "/teams" else things(1, int(asked.path[7:]))
        return {"data": records, "next": None}

    api = serve(script)
    keys = source(api, path="/teams/${id}", parent={"url": api.url + "/teams"})
    results = mcp(keys).pages(limit=60)
    assert (ids_of(results), results[-1].reason) == (up_to(450), "end_reached")


RECORDS = [{"id": n, "team": n % 7, "size": n * 37 % 101} for n in up_to(80)]
QUESTIONS = [
    {"group_by": "team", "aggregate": ["count_distinct(size)", "sum(size)", "max(size)"]},
    {"where": where("team", "ne", 3), "select": ["id"], "limit": 100},
    {"select": ["id", "size"], "order_by": "-size", "limit": 4},
]


def answer_in(result):
    return {name: value for name, value in result.items() if name != "coverage"}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_scan_over_several_calls_answers_as_one_call_does(mcp, serve, held, question):
    api = serve(instead([3, 6, 9], held, cursor_pages(RECORDS)))
    server = mcp(source(api, **WITHOUT_A_JOB), "--call-time", "400ms")
    results = []
    while not results or results[-1].cursor:
        result = server.scan(**question, cursor=results[-1].cursor if results else None)
        # On a busy machine a short call may get nowhere.
        assert "error" not in result or result.code == "request_failed"
        results += [] if "error" in result else [result]
    assert len(results) > 1
    assert answer_in(results[-1]) == answer_in(mcp(source(api)).scan(**question))


def test_a_job_saves_only_new_rows_and_another_worker_adds_them_up(mcp, serve, lastpage):
    records = [record | {"text": "x" * (1800 if record["id"] <= 10 else 1)} for record in RECORDS]
    gates = {position: threading.Event() for position in (10, 20, 30, 40)}
    pages = cursor_pages(records)
    api = serve(lambda asked: Answer(pages(asked), release=gates.get(start_of(asked))))
    question = {"select": ["id", "text"], "limit": 100, "aggregate": ["count_distinct(size)"]}
    server = mcp(source(api), "--call-time", "1s")
    cursor = server.scan(**question).cursor

    def frames():
        rows = sql(
            lastpage.home / "jobs.db", "select length(checkpoint) from pages order by number"
        )
        return [size for (size,) in rows]

    for count, position in enumerate([10, 20, 30], 1):
        deadline = time.monotonic() + PATIENCE
        while len(frames()) < count:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        if position < 30:
            # A job saves once a second at most.
            time.sleep(1.05)
            gates[position].set()
    server.process.kill()
    for gate in gates.values():
        gate.set()
    assert lastpage.run("jobs", "work", "--until-idle").returncode == 0
    first, *later = frames()
    assert first > 20_000 and max(later) < first / 2
    server = mcp(source(api))
    carried_on, whole = server.scan(cursor=cursor), server.scan(**question)
    assert carried_on["totals"] == whole["totals"]
    assert (carried_on["matches"], carried_on.ids) == (80, up_to(80))
