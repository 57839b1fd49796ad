"""The paging tool: what one call returns, and what a chain of them adds up to."""

import json

import pytest

from agent.client import ids_of
from support.collections import CURSOR, cursor_pages, from_request, instead, source, things, up_to
from support.scripted import Answer


@pytest.mark.parametrize("size", [1, 7, 15, 100])
def test_fifteen_items_whatever_the_upstream_page_size(tools, size):
    server = tools(things(40), size)
    results = server.pages()
    assert [len(result.ids) for result in results] == [15, 15, 10]
    assert ids_of(results) == up_to(40)
    assert [result["coverage"]["distinct"] for result in results] == [15, 30, 40]
    assert [result.reason for result in results] == ["more_pages", "more_pages", "end_reached"]
    targets = [asked.target for asked in server.api.asked]
    assert len(targets) == len(set(targets))


def test_a_call_fetches_only_what_it_needs(tools):
    server = tools(things(1000))
    server.page()
    assert len(server.api.asked) == 2


@pytest.mark.parametrize("count", [0, 1, 15])
def test_a_collection_that_fits_is_complete_at_once(tools, count):
    result = tools(things(count)).page()
    assert (result.ids, result.reason) == (up_to(count), "end_reached")


def test_the_verdict_comes_first_in_both_halves(tools):
    server = tools(things(40))
    for result in [server.page(), server.scan()]:
        for half in [result, result.structured]:
            assert list(half)[:2] == ["coverage", "next_cursor"]
            assert list(half)[-1] == "items"
        assert result.text == json.dumps(result, separators=(",", ":"))


def test_the_last_result_has_the_scope(tools):
    keys = {"account": "acme", "excludes": ["drafts"], "params": {"status": {}}}
    last = tools(things(20), path="/things?team=red", **keys).pages(status="open")[-1]
    scope = last["coverage"]["scope"]
    assert (scope["source"], scope["account"], scope["excludes"]) == ("things", "acme", ["drafts"])
    assert scope["filter"] == {"team": "red", "status": "open"}
    assert "drafts" in last["coverage"]["statement"]


def test_the_total_is_shown_as_approximate(mcp, serve):
    api = serve(lambda asked: cursor_pages(things(40))(asked) | {"count": 40})
    results = mcp(source(api, total="count")).pages()
    assert [result["approximate_total"] for result in results] == [40, 40, 40]


def test_limit(tools):
    server = tools(things(300))
    for limit, count in [(1, 1), (0, 15), (None, 15), ("20", 20), (20.0, 20), (10**9, 100)]:
        assert server.page(limit=limit).ids == up_to(count), limit
    assert server.page(cursor=server.page(limit=2).cursor, limit=3).ids == [3, 4, 5]


def test_a_repeated_record_is_shown_once_in_a_chain(tools):
    records = things(40) + things(5) + things(5, first=41)
    results = tools(records, paging=CURSOR | {"positional": False}).pages()
    assert ids_of(results) == up_to(45)
    assert results[-1].reason == "end_reached"


def test_empty_pages_do_not_end_a_chain(mcp, serve):
    def script(asked):
        if asked.number <= 250:
            return {"data": [], "next": f"c{asked.number}"}
        return {"data": things(2), "next": None}

    results = mcp(source(serve(script))).pages()
    assert (ids_of(results), results[-1].reason) == ([1, 2], "end_reached")


@pytest.mark.parametrize("kind", ["search", "sample"])
def test_a_null_cursor_is_not_a_claim_of_coverage(tools, kind):
    assert tools(things(20), kind=kind).pages()[-1].reason == kind


def test_a_flag_on_the_first_page_holds_for_the_chain(mcp, serve):
    api = serve(lambda asked: cursor_pages(things(50))(asked) | {"cut": asked.number == 1})
    results = mcp(source(api, rules=[{"when": {"cut": True}, "then": "partial"}])).pages()
    assert (ids_of(results), results[-1].reason) == (up_to(50), "provider_partial")


def test_a_loop_ends_the_chain(mcp, serve):
    results = mcp(source(serve(lambda _: {"data": things(20), "next": "same"}))).pages()
    assert (ids_of(results), results[-1].reason) == (up_to(20), "loop")


def test_a_mistyped_next_path_is_not_the_end(tools):
    paging = {"style": "cursor", "next": "nxet", "param": "cursor"}
    assert tools(things(40), paging=paging).pages()[-1].reason == "contradiction"


@pytest.mark.parametrize("failure", [Answer(status=500), Answer(status=403), Answer("<html>")])
def test_items_are_returned_even_if_the_next_fetch_failed(mcp, serve, failure):
    api = serve(instead(from_request(2), failure, cursor_pages(things(40))))
    result = mcp(source(api)).page()
    assert result.ids == up_to(10)
    assert not result["coverage"]["complete"]


def test_a_chain_goes_on_once_the_provider_is_back(mcp, serve):
    api = serve(cursor_pages(things(40), 15))
    server = mcp(source(api))
    first, working = server.page(), api.script
    api.script = lambda _: Answer(status=503)
    assert server.page(cursor=first.cursor).code == "request_failed"
    api.script = working
    results = server.pages(first)
    assert (ids_of(results), results[-1].reason) == (up_to(40), "end_reached")
