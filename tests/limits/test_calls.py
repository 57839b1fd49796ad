"""What a model or a client can send to the MCP server, which must go on serving."""

from contextlib import suppress

import httpx
import pytest

from agent.client import where
from agent.hosting import SIGN_IN, Http, hosted
from support.collections import cursor_pages, instead, source, things, up_to

HUGE = "A" * (1 << 20)


@pytest.fixture
def keys(serve):
    return source(serve(cursor_pages(things(5))), params={"state": {}})


def test_huge_arguments_get_short_errors(mcp, keys):
    server = mcp(keys)
    for tool, arguments, code in [
        ("things", {"cursor": f"lp_{HUGE}"}, "cursor_invalid"),
        ("things_scan", {"cursor": f"lp.{HUGE}"}, "cursor_invalid"),
        ("things_scan", {"cursor": f"lpj_{HUGE}"}, "cursor_invalid"),
        ("things", {"cursor": [0] * 200_000}, "cursor_invalid"),
        ("things", {"state": HUGE}, "bad_arguments"),
        ("things", {"limit": "[" * 100_000}, "bad_arguments"),
        ("things", {HUGE: 1}, "bad_arguments"),
        ("things_scan", {"group_by": HUGE}, "bad_arguments"),
        ("things_scan", {"where": "[" * 100_000}, "bad_arguments"),
        ("things_scan", {"where": where("id", "eq", 1) * 20_000}, "bad_arguments"),
        ("things_scan", {"where": where("id", HUGE, 1)}, "bad_arguments"),
        ("things_scan", {"where": where("id", "eq", HUGE)}, "bad_arguments"),
    ]:
        result = server.call(tool, arguments)
        assert (result.code, len(result.text) < 2000) == (code, True), result.text[:500]
    assert server.page().ids == up_to(5)


def test_a_call_that_outgrows_memory_fails_alone(mcp, serve):
    page = '{"data":[' + "0," * 3_000_000 + "0]}"
    api = serve(instead([1], page, cursor_pages(things(5))))
    server = mcp(source(api), "--max-memory", 32)
    assert server.page().code == "request_failed"
    assert server.page().ids == up_to(5)


def test_http_refuses_huge_and_deep_requests(lastpage, keys):
    token = SIGN_IN["alice"]
    path = lastpage.source(keys, "things")
    with hosted(lastpage, path, env={"LASTPAGE_MCP_TOKEN": token}) as url:
        client = Http(url, token).connect()
        json = {"Content-Type": "application/json"}
        assert client.send(headers=json, content=b" " * (5 << 20)).status_code == 413
        assert client.send(headers=json, content=b"[" * 1_000_000).is_client_error
        # The server may hang up before the client has sent it all.
        with suppress(httpx.NetworkError):
            assert client.send(headers={"Padding": "x" * (2 << 20)}).status_code == 431
        assert client.call("things", cursor=HUGE).code == "cursor_invalid"
        assert client.call("things").ids == up_to(5)
