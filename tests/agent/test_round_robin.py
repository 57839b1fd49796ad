"""Several `lastpage mcp --http` that share a home, with each request sent to the next."""

from contextlib import ExitStack
from itertools import cycle

import pytest

from agent.client import Result, ids_of
from agent.hosting import SIGN_IN, Http, hosted
from load.wire import without_a_session
from support.collections import cursor_pages, source, things, up_to

TOKEN = SIGN_IN["alice"]


class RoundRobin(Http):
    def __init__(self, urls, revision):
        super().__init__(None, TOKEN, revision)
        self.urls = cycle(urls)

    def send(self, *arguments, **options):
        self.url = next(self.urls)
        return super().send(*arguments, **options)


@pytest.fixture
def urls(lastpage, serve):
    path = lastpage.source(source(serve(cursor_pages(things(50)))), "things")
    env = {"LASTPAGE_MCP_TOKEN": TOKEN}
    with ExitStack() as stack:
        yield [stack.enter_context(hosted(lastpage, path, env=env)) for _ in range(3)]


def chain(call):
    results = [call()]
    while results[-1].cursor:
        results.append(call(cursor=results[-1].cursor))
    return ids_of(results), results[-1].reason


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_a_session_is_good_on_every_server(urls, revision):
    client = RoundRobin(urls, revision).connect()
    assert len({str(client.reply("tools/list", {})["result"]) for _ in urls}) == 1
    assert chain(lambda **given: client.call("things", **given)) == (up_to(50), "end_reached")
    assert all(client.send("DELETE").is_success for _ in urls)
    assert client.ask("tools/list", {}).status_code == 404


def test_the_newest_revision_needs_none(urls):
    client = RoundRobin(urls, None)

    def call(**arguments):
        headers, params = without_a_session("things", arguments)
        client.headers |= headers
        return Result(client.reply("tools/call", params)["result"])

    assert chain(call) == (up_to(50), "end_reached")


def test_a_session_that_no_server_began_is_not_found(urls):
    client = RoundRobin(urls, "2025-11-25").connect()
    for made_up in ["", "a-session", "x" + client.headers["Mcp-Session-Id"]]:
        assert client.ask("tools/list", {}, {"Mcp-Session-Id": made_up}).status_code == 404
