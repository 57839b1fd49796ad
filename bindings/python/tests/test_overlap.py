"""Requests that are under way together."""

import asyncio
import gc
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest

from helpers import WAYS, ids, source, walk_by
from lastpage import Tools, collect
from support.scripted import Answer

PATIENCE = 20
PARTS = {"path": "/things?part=${value}", "partitions": {"values": [1, 2, 3, 4, 5, 6]}}


def page(part):
    return {"data": [{"id": int(part)}], "next": None}


class Groups:
    """Holds each reply back until `size` requests are open, and counts the most that ever were."""

    def __init__(self, size, answer=lambda asked: Answer(page(asked.query["part"]))):
        self._barrier = threading.Barrier(size, self._close_all)
        self._answer, self._open, self.most = answer, 0, 0

    def __call__(self, asked):
        self._open += 1
        self.most = max(self.most, self._open)
        answer = self._answer(asked)
        answer.release = SimpleNamespace(wait=lambda _: self._barrier.wait(PATIENCE))
        return answer

    def _close_all(self):
        self._open -= self._barrier.parties


def threads_end(before):
    """The component's clock has a thread too, which ends in its own time."""
    new = [each for each in set(threading.enumerate()) - before if each.name == "lastpage"]
    for thread in new:
        thread.join(PATIENCE)
    return not any(thread.is_alive() for thread in new)


@pytest.mark.parametrize("way", WAYS)
def test_as_many_requests_are_open_as_the_source_allows(serve, way):
    api = serve(groups := Groups(3))
    records, report = walk_by(way, source(api, concurrency=3, **PARTS))
    assert (sorted(ids(records)), report.complete, groups.most) == ([1, 2, 3, 4, 5, 6], True, 3)
    assert len(api.asked) == 6


def test_a_scan_overlaps_its_requests_too(serve):
    api = serve(groups := Groups(3))
    result = Tools(source(api, concurrency=3, **PARTS)).call("things_scan")
    assert (result["coverage"]["complete"], groups.most) == (True, 3)


@pytest.mark.parametrize("way", ["sync", "async"])
def test_requests_that_are_refused_together_renew_the_credential_once(serve, way):
    def answer(asked):
        is_good = asked.headers["authorization"] == "Bearer secret-number-2"
        return Answer(page(asked.query["part"])) if is_good else Answer({}, status=401)

    def auth(caller):
        given.append(f"secret-number-{len(given) + 1}")
        return given[-1]

    given, api = [], serve(Groups(6, answer))
    _, report = walk_by(way, source(api, concurrency=6, **PARTS), auth=auth)
    assert (report.complete, len(given), len(api.asked)) == (True, 2, 12)


@pytest.mark.parametrize("kind", ["fetch", "auth", "hook", "transport"])
def test_the_users_own_code_is_never_run_twice_at_once(serve, kind):
    alone, overlaps = threading.Lock(), []

    def visit(result=None):
        overlaps.append(alone.locked())
        with alone:
            # Only gives another request the chance to come in.
            time.sleep(0.01)
        return result

    class Flow(httpx.Auth):
        def auth_flow(self, request):
            yield visit(request)

    def respond(request):
        return visit(httpx.Response(200, json=page(request.url.params["part"])))

    options = {
        "fetch": lambda: {"fetch": lambda request: visit(page(request.params["part"]))},
        "auth": lambda: {"auth": lambda _: Flow()},
        "hook": lambda: {"client": httpx.Client(verify=False, event_hooks={"request": [visit]})},
        "transport": lambda: {"client": httpx.Client(transport=httpx.MockTransport(respond))},
    }[kind]()
    api = serve(lambda asked: page(asked.query["part"]))
    assert collect(source(api, concurrency=6, **PARTS), **options).finish().complete
    assert overlaps == [False] * 6


@pytest.mark.parametrize("ending", ["close", "aclose", "cancel", "drop"])
def test_a_walk_that_ends_early_hangs_up_and_leaves_no_thread(ending):
    def answer_one_of_three():
        connections = [listener.accept()[0] for _ in range(3)]
        for connection in connections:
            connection.settimeout(PATIENCE)
            connection.recv(4096)
        body = b'{"data":[{"id":1}],"next":null}'
        with connections.pop() as first:
            first.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        return connections

    async def take_one():
        async with walk:
            await anext(aiter(walk))

    before = set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as server:
        listener.settimeout(PATIENCE)
        unanswered = server.submit(answer_one_of_three)
        api = SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        keys = PARTS | {"partitions": {"values": [1, 2, 3]}}
        walk = collect(source(api, concurrency=3, **keys))
        asyncio.run(take_one()) if ending == "aclose" else next(iter(walk))
        if ending == "drop":
            walk = None
            gc.collect()
        else:
            (walk.cancel(), walk.finish()) if ending == "cancel" else walk.close()
            assert walk.report.reason == "cancelled"
    for connection in unanswered.result():
        with connection:
            assert connection.recv(1) == b""
    assert threads_end(before)


def test_a_walk_goes_on_after_its_event_loop_has_ended(serve):
    def script(asked):
        is_held = asked.query["part"] != "1"
        return Answer(page(asked.query["part"]), release=release if is_held else None)

    async def take_one():
        return await anext(aiter(walk))

    release = threading.Event()
    walk = collect(source(serve(script), concurrency=3, **PARTS))
    first = asyncio.run(take_one())
    release.set()
    assert (sorted(ids([first, *walk])), walk.report.complete) == ([1, 2, 3, 4, 5, 6], True)
