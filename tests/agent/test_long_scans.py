"""A scan that outlasts one call: its cursor, its progress and its cancellation."""

import threading

import pytest

from agent.client import PATIENCE, where
from support.collections import CURSOR, OFFSET, PAGE, cursor_pages, instead, position_pages, source
from support.scripted import Answer

RECORDS = [{"id": number, "odd": number % 2 == 1, "third": number % 3} for number in range(1, 61)]
QUESTION = {"where": where("odd", "eq", True), "group_by": "third"}
GROUPS = [{"value": value, "count": 10} for value in range(3)]
STYLES = {
    "cursor": (CURSOR, cursor_pages),
    "offset": (OFFSET, position_pages),
    "page": (PAGE, position_pages),
    "fixed-page": ({"style": "page", "param": "page"}, position_pages),
}


def carried_on(server, **arguments):
    """The next result. On a busy machine a short call may get nowhere, and is made again."""
    for _ in range(50):
        result = server.scan(**arguments)
        if result.get("error", {}).get("code") != "request_failed":
            break
    return result


@pytest.mark.parametrize("style", STYLES)
def test_a_cursor_carries_the_scan_on(mcp, serve, held, style):
    paging, script = STYLES[style]
    api = serve(instead([3, 6], held, script(RECORDS)))
    # The job meets the second held answer, and waits for it until the timeout.
    server = mcp(source(api, paging, timeout="3s"), "--call-time", "400ms", pages_per_turn=1)
    results = [carried_on(server, **QUESTION)]
    while results[-1].cursor:
        results.append(carried_on(server, cursor=results[-1].cursor))
    assert results[0].reason == "more_pages"
    assert 0 < results[0]["matches"] < 30
    last = results[-1]
    assert (last.reason, last["coverage"]["distinct"]) == ("end_reached", 60)
    assert (last["matches"], last["groups"], last.ids) == (30, GROUPS, [1, 3, 5])


def test_a_scans_cursor_keeps_its_question_and_survives_a_restart(mcp, serve, held):
    keys = source(serve(instead([3], held, cursor_pages(RECORDS))))
    question = {"where": where("id", "eq", 60)}
    first = carried_on(mcp(keys, "--call-time", "400ms"), **question)
    assert (first["any"], first.reason) == ("unknown", "more_pages")
    server = mcp(keys)
    for changed in [{"where": where("id", "eq", 59)}, {"group_by": "odd"}]:
        assert server.scan(cursor=first.cursor, **changed).code == "cursor_mismatch"
    assert server.page(cursor=first.cursor).code == "cursor_mismatch"
    for repeated in [{}, question, {"where": None, "group_by": None}]:
        last = server.scan(cursor=first.cursor, **repeated)
        assert (last["matches"], last.ids, last.reason) == (1, [60], "end_reached")


def test_progress_increases_and_needs_a_token(mcp, serve):
    pause = Answer(status=429, headers={"Retry-After": "1"})
    server = mcp(source(serve(instead([3], pause, cursor_pages(RECORDS)))))
    server.call("things_scan", meta={"progressToken": "mine"})
    notices = [notice["params"] for notice in server.notices]
    steps = [notice["progress"] for notice in notices]
    assert len(steps) >= 2
    assert steps == sorted(set(steps))
    assert {notice["progressToken"] for notice in notices} == {"mine"}
    server.scan()
    assert len(server.notices) == len(notices)


@pytest.fixture
def stuck(mcp, serve, held):
    """A server with a scan that waits for its second page, and that call's number."""
    reached = threading.Event()

    def script(asked):
        if asked.number == 2:
            reached.set()
            return held
        return cursor_pages(RECORDS)(asked)

    server = mcp(source(serve(script)), "--call-time", "1h")
    number = server.begin("things_scan")
    assert reached.wait(PATIENCE)
    return server, number


def test_a_slow_call_blocks_no_other(stuck):
    server, number = stuck
    assert server.scan()["matches"] == 60
    server.send("notifications/cancelled", {"requestId": number})


def test_a_cancelled_call_gets_no_result(stuck):
    server, number = stuck
    server.send("notifications/cancelled", {"requestId": number})
    assert server.scan()["matches"] == 60
    assert "result" not in server.replies.get(number, {})
    assert server.close() == 0
