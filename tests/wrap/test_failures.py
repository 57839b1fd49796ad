"""Tools and servers that fail, in the ways that real ones do."""

import json
import os
import signal
import sys
import time

import pytest

from agent.client import PATIENCE, handshake
from wrap.scripted import CRASH, TEXT, Tool, by_cursor, by_page, lines, people, text

TABLE = people()
FAILURES = {
    "isError": text("403 Forbidden", isError=True),
    "an error object": text({"status": "error", "message": "denied"}),
    "an empty list": text([]),
    "prose": text("Something went wrong."),
    "nothing": {"content": []},
}


def failing_late(failure):
    def write(page):
        records = page["people"] if isinstance(page, dict) else page
        return failure if any(record["rank"] >= 130 for record in records) else text(page)

    return write


@pytest.mark.parametrize("tool", [by_cursor, by_page])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_in_the_middle_keeps_the_records_and_is_not_complete(wrap, tool, failure):
    scan = wrap(tool(TABLE, failing_late(FAILURES[failure]))).scan()
    assert not scan["coverage"]["complete"] and scan["certainty"] != "exact"
    assert 80 <= scan["matches"] <= 130


def test_an_empty_first_page_proves_nothing_without_a_sign(wrap):
    client = wrap(by_page([]), by_cursor([], name="signed"))
    assert (client.page().reason, client.page("signed").reason) == ("unverified", "end_reached")


def test_an_error_on_the_first_page_is_passed_on(wrap):
    client = wrap(by_cursor(TABLE, lambda _: FAILURES["isError"]))
    assert client.raw() == FAILURES["isError"]
    error = {"code": -32602, "message": "no"}
    client.server.hook = lambda message: lines({"id": message["id"], "error": error})
    assert client.reply(client.begin("people"))["error"] == error


def test_what_is_no_list_reaches_the_model_whole_and_not_complete(wrap):
    prose = text("1. Ann\n2. Bo\nFor more, pass page_token k7.", _meta={"cost": 1})
    client = wrap(tool := Tool(lambda **_: prose, page_token=TEXT))
    for arguments in {}, {"cursor": "k7"}, {"page_token": "k8"}:
        result = client.raw(**arguments)
        assert json.loads(result["content"].pop()["text"])["coverage"]["complete"] is False
        assert result == prose
    assert tool.calls == [{}, {"page_token": "k7"}, {"page_token": "k8"}]
    assert client.scan().code == "request_failed"


def test_a_made_up_cursor_is_refused(wrap):
    assert wrap(by_cursor(TABLE)).page(cursor="page-2").code == "cursor_invalid"


def test_a_server_that_dies_fails_every_call(wrap):
    client = wrap(by_cursor(TABLE, failing_late(CRASH)))
    scan = client.scan()
    assert scan.reason == "request_failed" and scan["matches"] >= 80
    for method, params in ("tools/call", {"name": "people"}), ("ping", {}):
        error = client.reply(client.ask(method, params))["error"]
        assert "has ended (exit status: 9)" in error["message"]
    assert client.close() == 1


def test_noise_on_stdout_is_named_and_left_out(wrap):
    client = wrap(by_cursor(TABLE))
    client.server.hook = lambda it: b"Listening\n" + lines({"id": it["id"], "result": {}})
    assert client.reply(client.ask("ping", {}))["result"] == {}
    assert not client.notices and "should write its log to stderr" in client.log.read_text()


def test_a_call_that_hangs_is_given_up_and_cancelled(wrap):
    client = wrap(by_cursor(TABLE), flags=["--call-time", "300ms"])
    client.server.hook = lambda message: b"" if message["method"] == "tools/call" else None
    assert "did not answer in time" in client.page().advice
    client.reply(client.ask("ping", {}))
    call, cancel = client.server.heard[-3:-1]
    assert cancel["params"]["requestId"] == call["id"]


def test_a_missing_program_is_named(lastpage):
    done = lastpage.run("wrap", "--", "no-such-server")
    assert done.returncode == 2 and "`no-such-server` did not start" in done.stderr


STUBBORN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.fork()
with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
time.sleep(300)
"""


def eventually(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("end", ["input closes", "killed", "too slow"])
def test_no_process_is_left_behind(lastpage, start, end):
    (pids := lastpage.folder / "pids").touch()
    client = start("--start-time", "200ms", "--", sys.executable, "-S", "-c", STUBBORN)
    eventually(lambda: len(pids.read_text().split()) == 2)
    if end == "too slow":
        error = client.reply(client.ask("initialize", handshake()))["error"]
        assert "--start-time" in error["message"]
    elif end == "killed":
        os.kill(client.process.pid, signal.SIGKILL)
    else:
        assert client.close() == 0
    eventually(lambda: not any(map(is_running, pids.read_text().split())))
