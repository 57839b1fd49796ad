"""A scan that outlasts its call goes on as a job, which its cursor polls."""

import json
import threading
import time

import pytest

from agent.client import PATIENCE, ids_of, where
from agent.hosting import SIGN_IN, SIGN_IN_ENV, Http, grant, grants_file, hosted
from support.collections import cursor_pages, instead, source, things, up_to
from support.scripted import Answer
from support.searches import by_region, region_source, regional

BRIEF = ["--call-time", "1s"]


def gated(script, is_held):
    """Holds some answers back until the gate opens."""
    gate = threading.Event()
    return lambda asked: Answer(script(asked), release=gate if is_held(asked) else None), gate


def from_the_third_page(asked):
    return asked.query.get("cursor", "at0") not in ["at0", "at10"]


def listed(lastpage):
    return [json.loads(line) for line in lastpage.run("jobs", "list", "--json").stdout.splitlines()]


def ended(lastpage):
    deadline = time.monotonic() + PATIENCE
    while (job := listed(lastpage)[0])["state"] in ["queued", "running"]:
        assert time.monotonic() < deadline
    return job


@pytest.fixture
def waiting(mcp, serve):
    """A server whose scan for the last of 60 records has become a job, and waits at the gate."""
    script, gate = gated(cursor_pages(things(60)), from_the_third_page)
    keys = source(serve(script))
    server = mcp(keys, *BRIEF)
    server.keys, server.gate, server.first = keys, gate, server.scan(where=where("id", "eq", 60))
    yield server
    gate.set()


def test_the_job_goes_on_unasked_and_the_answer_is_unknown_until_it_ends(lastpage, waiting):
    polled = waiting.scan(cursor=waiting.first.cursor)
    for result in [waiting.first, polled]:
        assert (result["any"], result.reason, result["coverage"]["distinct"]) == (
            "unknown",
            "more_pages",
            20,
        )
    waiting.gate.set()
    job = ended(lastpage)
    assert (job["kind"], job["state"], job["records"]) == ("scan", "complete", 60)
    last = waiting.scan(cursor=polled.cursor)
    assert (last["any"], last.ids, last.reason, last.cursor) == ("yes", [60], "end_reached", None)
    assert json.loads(lastpage.run("jobs", "result", job["id"]).stdout) == last


def test_a_worker_carries_on_the_scan_of_a_server_that_has_gone(lastpage, mcp, waiting):
    waiting.close()
    waiting.gate.set()
    assert lastpage.run("jobs", "work", "--until-idle").returncode == 0
    last = mcp(waiting.keys).scan(cursor=waiting.first.cursor)
    assert (last["matches"], last["coverage"]["distinct"], last.reason) == (1, 60, "end_reached")


def test_a_cancelled_job_ends_the_scan_as_unknown(lastpage, waiting):
    assert lastpage.run("jobs", "cancel", listed(lastpage)[0]["id"]).returncode == 0
    last = waiting.scan(cursor=waiting.first.cursor)
    assert (last["any"], last.reason, last.cursor) == ("unknown", "cancelled", None)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def answer_of(server, cursor):
    return until(lambda: not (result := server.scan(cursor=cursor)).cursor and result)


@pytest.mark.parametrize("is_polled", [True, False])
def test_a_job_that_is_retried_goes_on(lastpage, waiting, is_polled):
    job = listed(lastpage)[0]["id"]
    lastpage.run("jobs", "cancel", job)
    waiting.gate.set()
    assert lastpage.run("jobs", "retry", job).returncode == 0
    assert is_polled or ended(lastpage)["state"] == "complete"
    last = answer_of(waiting, waiting.first.cursor)
    assert (last.ids, last.reason) == ([60], "end_reached")


def test_a_cancelled_poll_pauses_the_job_until_the_next(lastpage, mcp, waiting):
    job, other = listed(lastpage)[0]["id"], mcp(waiting.keys, "--call-time", "1h")
    poll = other.begin("things_scan", {"cursor": waiting.first.cursor}, {"progressToken": 1})
    until(lambda: other.reply(other.ask("ping", {})) and other.notices)
    other.send("notifications/cancelled", {"requestId": poll})
    until(lambda: "paused" in lastpage.run("jobs", "status", job).stdout)
    waiting.gate.set()
    assert lastpage.run("jobs", "work", "--until-idle").returncode == 0
    assert [(job["state"], job["records"] < 60) for job in listed(lastpage)] == [("queued", True)]
    assert answer_of(waiting, waiting.first.cursor).ids == [60]


def test_abandoned_scans_give_way_and_a_queued_one_says_so(lastpage, mcp, serve):
    stuck, gate = gated(cursor_pages(things(60)), from_the_third_page)
    slow, slow_gate = gated(cursor_pages(things(60)), from_the_third_page)
    api = serve(lambda asked: (slow if asked.query["team"] == "fifth" else stuck)(asked))
    server = mcp(source(api, params={"team": {}}), *BRIEF)
    four = [server.begin("things_scan", {"team": team}) for team in "abcd"]
    cursors = [server.result(number).cursor for number in four]
    cursors.append(server.scan(team="fifth").cursor)

    def one_is_queued():
        polls = [server.begin("things_scan", {"cursor": cursor}) for cursor in cursors]
        return "is queued" in " ".join(server.result(poll).text for poll in polls)

    until(one_is_queued)
    slow_gate.set()
    assert answer_of(server, cursors[4])["matches"] == 60
    gate.set()
    assert [answer_of(server, cursor)["matches"] for cursor in cursors[:4]] == [60] * 4


def test_a_job_that_waits_for_the_provider_says_so(lastpage, mcp, serve):
    limit = Answer(status=429, headers={"Retry-After": "600"})
    api = serve(instead([3], limit, cursor_pages(things(60))))
    server = mcp(source(api), *BRIEF)
    cursor = server.scan().cursor
    until(lambda: "waits for the provider" in server.scan(cursor=cursor)["coverage"]["statement"])
    assert (
        "waits for the provider" in lastpage.run("jobs", "status", listed(lastpage)[0]["id"]).stdout
    )
    assert len(api.asked) == 3


def test_a_scan_whose_job_cannot_run_says_so(lastpage, mcp, waiting):
    waiting.close()
    lastpage.run("jobs", "work", "--until-idle", env={"LASTPAGE_ROLLOUT": "off"})
    assert mcp(waiting.keys, *BRIEF).scan(cursor=waiting.first.cursor).code == "request_failed"


def test_a_source_with_a_credential_in_it_is_scanned_without_a_job(lastpage, mcp, serve):
    script, gate = gated(cursor_pages(things(60)), from_the_third_page)
    server = mcp(source(serve(script), headers={"Authorization": "Bearer written"}), *BRIEF)
    first = server.scan()
    gate.set()
    assert (server.scan(cursor=first.cursor)["matches"], listed(lastpage)) == (60, [])


def test_a_job_uses_its_callers_grant_and_only_they_can_poll_it(lastpage, serve):
    script, gate = gated(cursor_pages(things(60)), from_the_third_page)
    api = serve(script)
    grants = grants_file(lastpage, alice=grant(api.url, "ALICE"), bob=grant(api.url, "BOB"))
    env = SIGN_IN_ENV | {"ALICE": "token-of-alice", "BOB": "token-of-bob"}
    with hosted(
        lastpage, lastpage.source(source(api), "things"), "--grants", grants, *BRIEF, env=env
    ) as url:
        alice, bob = (Http(url, token).connect() for token in SIGN_IN.values())
        cursor = bob.call("things_scan").cursor
        assert alice.call("things_scan", cursor=cursor).code == "cursor_mismatch"
        gate.set()
        assert ended(lastpage)["state"] == "complete"
        assert bob.call("things_scan", cursor=cursor)["matches"] == 60
    assert {asked.headers["authorization"] for asked in api.asked} == {"Bearer token-of-bob"}


def test_both_tools_take_parts_as_one_walk(lastpage, mcp, serve):
    script, gate = gated(by_region(regional(200)), from_the_third_page)
    server = mcp(region_source(serve(script), total="total"), *BRIEF)
    first = server.scan(where=where("id", "gt", 50))
    assert (first.reason, first["coverage"]["distinct"]) == ("more_pages", 80)
    gate.set()
    ended(lastpage)
    last = server.scan(cursor=first.cursor)
    assert (last["matches"], last.reason) == (150, "end_reached")
    pages = list(server.pages())
    assert (sorted(ids_of(pages)), pages[-1].reason) == (up_to(200), "end_reached")
