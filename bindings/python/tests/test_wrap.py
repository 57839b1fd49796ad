"""`lastpage.wrap`, on functions as people write them."""

import asyncio
import dataclasses
from datetime import date
from functools import partial

import httpx
import pydantic
import pytest

import lastpage
from agents_under_test import AGENTS, Stopped
from lastpage import LastpageError, Tools

ROWS = [{"id": number, "state": "open" if number % 5 else "shut"} for number in range(230)]
NONE = "There are none."
SPAM = {"where": [{"field": "state", "op": "eq", "value": "spam"}]}


def things(state: str | None = None, page: int = 1, per_page: int = 10):
    """Our things."""
    size = min(per_page, 40)
    return [row for row in ROWS if state in (None, row["state"])][(page - 1) * size :][:size]


def verdict(result):
    return result["matches"], result["coverage"]["reason"]


def test_a_function_pages_by_our_cursor_and_can_be_scanned():
    tools = lastpage.wrap(things, pages_per_turn=9)
    paging, _ = tools.definitions
    assert paging["inputSchema"]["properties"].keys() == {"state", "cursor", "limit"}
    assert paging["description"].startswith("Our things.")
    results = [tools.call("things", {"limit": 100})]
    while cursor := results[-1]["next_cursor"]:
        results.append(tools.call("things", {"limit": 100, "cursor": cursor}))
    assert [item for result in results for item in result["items"]] == ROWS
    assert results[-1]["coverage"]["assumptions"].count("server_reports_failures") == 1
    assert verdict(tools.call("things_scan", {"state": "shut"})) == (46, "end_reached")


def test_an_async_function_with_models_and_dates():
    @dataclasses.dataclass
    class Thing:
        id: int
        since: date

    class Page(pydantic.BaseModel):
        items: list[Thing]
        next_cursor: str | None

    async def things(since: date, cursor: str | None = None) -> Page:
        start = ["", "red", "green"].index(cursor or "")
        items = [Thing(start * 7 + number, since) for number in range(7)]
        assert isinstance(since, date)
        return Page(items=items, next_cursor=["red", "green", None][start])

    tools = lastpage.wrap(things)
    scan = asyncio.run(tools.acall("things_scan", {"since": "2026-01-05"}))
    assert verdict(scan) == (21, "end_reached") and scan["items"][0]["since"] == "2026-01-05"
    assert "valid date" in asyncio.run(tools.acall("things", {"since": "soon"})).text
    with pytest.raises(LastpageError, match="acall"):
        tools.call("things", {"since": "2026-01-05"})


def test_a_schema_stands_in_for_a_signature_and_a_profile_adds_to_it():
    numbers = {name: {"type": "integer"} for name in ("page", "per_page")}
    schema = {"type": "object", "properties": numbers}
    profile = {"excludes": ["drafts"]}
    tools = lastpage.wrap(lambda **it: things(**it), name="all", schema=schema, profile=profile)
    assert tools.call("all_scan")["coverage"]["statement"].endswith("Not included: drafts.")


def test_what_a_partial_fixes_is_not_the_models_to_change():
    tools = lastpage.wrap(partial(things, state="shut"))
    assert verdict(tools.call("things_scan")) == (46, "end_reached")
    assert tools.call("things", {"state": "open"})["error"]["code"] == "bad_arguments"


def test_wrapped_functions_can_be_joined():
    def members(offset=0, limit=50):
        return {"members": ROWS[:-2][offset:][:limit], "total": 228}

    related = {"field": "id", "op": "not_in", "source": "members", "key": "id"}
    scan = Tools([lastpage.wrap(things), lastpage.wrap(members)]).call(
        "things_scan", {"related": [related]}
    )
    assert (scan["matches"], scan["certainty"]) == (2, "exact")


def failing(error, from_page):
    def run(page: int = 1):
        if page >= from_page:
            raise error
        return things(page=page)

    return lastpage.wrap(run, name="things")


def test_an_exception_is_raised_on_the_first_page_and_later_ends_the_walk():
    with pytest.raises(KeyError, match="secret"):
        failing(KeyError("secret"), 1).call("things")
    response = httpx.Response(403, request=httpx.Request("GET", "http://api.invalid"))
    error = httpx.HTTPStatusError("secret", request=response.request, response=response)
    scan = failing(error, 4).call("things_scan")
    assert (*verdict(scan), scan["coverage"]["cause"]) == (30, "request_failed", "forbidden")
    assert "secret" not in scan.text


def test_a_result_that_is_no_list_comes_whole():
    result = lastpage.wrap(lambda page=1: "Ann and Bo.", name="things").call("things")
    assert (result["result"], result["coverage"]["complete"]) == ("Ann and Bo.", False)


def with_a_client(client: httpx.Client, page: int = 1):
    return []


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (dataclasses.is_dataclass, "no position or page-size argument"),
        (lambda page=1: [], "Pass `name`"),
        (with_a_client, "functools.partial"),
    ],
)
def test_what_cannot_be_wrapped_says_why(function, cause):
    with pytest.raises(LastpageError, match=cause):
        lastpage.wrap(function)


@pytest.mark.parametrize("framework", AGENTS)
def test_each_framework_checks_an_answer_against_a_wrapped_function(framework):
    def answering_after(*call):
        agent = AGENTS[framework](lastpage.wrap(things), lambda done, _: NONE if done else call)
        return agent()

    assert answering_after("things_scan", SPAM) == NONE
    with pytest.raises(Stopped):
        answering_after("things", {})
