"""Each way in which a tool with no profile may page, and may write its result."""

import csv
import io
import json

import pytest

from agent.client import where
from questions.firm import relation
from wrap.scripted import NUMBER, TEXT, Tool, after, by_cursor, by_page, people, text

TABLE = people()


def ids(table):
    return [record["id"] for record in table]


def by_offset(table):
    def run(startAt=0, maxResults=10):
        return text({"total": len(table), "values": table[startAt:][: min(maxResults, 40)]})

    return Tool(run, startAt=NUMBER, maxResults=NUMBER | {"maximum": 60})


def by_last_id(table):
    def run(starting_after=None, limit=10):
        start = ids(table).index(starting_after) + 1 if starting_after else 0
        page = table[start:][: min(limit, 40)]
        return text({"data": page, "has_more": start + len(page) < len(table)})

    return Tool(run, starting_after=TEXT, limit=NUMBER)


def by_relay(table):
    def run(first=10, **rest):
        page, cursor = after(table, rest.get("after"), first)
        return text({"nodes": page, "pageInfo": {"hasNextPage": bool(cursor), "endCursor": cursor}})

    return Tool(run, after=TEXT, first=NUMBER)


def from_page_zero(table):
    def run(page=0, size=10):
        size = min(size, 40)
        return text({"items": table[page * size :][:size], "total": len(table)})

    return Tool(run, page=NUMBER | {"default": 0}, size=NUMBER)


def as_csv(table):
    def run(cursor=None, limit=10):
        page, cursor = after(table, cursor, limit)
        writer = csv.writer(out := io.StringIO())
        writer.writerow(["id", "team", "Cursor"])
        writer.writerows([it["id"], it["team"], cursor if it is page[-1] else ""] for it in page)
        return text(out.getvalue())

    return Tool(run, cursor=TEXT, limit=NUMBER)


def with_an_idle_position(table):
    def run(page_token=None, start_at=0, limit=10):
        page, cursor = after(table, page_token, limit)
        return text({"issues": page, "next_page_token": cursor})

    return Tool(run, page_token=TEXT, start_at=NUMBER, limit=NUMBER)


def writing(write):
    return lambda table: by_cursor(table, write)


SHAPES = {
    "cursor": by_cursor,
    "bare pages": by_page,
    "offset": by_offset,
    "last id": by_last_id,
    "relay": by_relay,
    "page zero": from_page_zero,
    "csv": as_csv,
    "two positions": with_an_idle_position,
    "structured": writing(lambda page: text("Here they are.", structuredContent=page)),
    "fenced": writing(lambda page: text(f"Found:\n```json\n{json.dumps(page)}\n```")),
    "json in a string": writing(
        lambda page: text(page, structuredContent={"result": json.dumps(page)})
    ),
}


@pytest.mark.parametrize("count", [230, 43, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_record_comes_once_and_the_list_is_complete(wrap, shape, count):
    client = wrap(SHAPES[shape](table := people(count)))
    assert client.both_routes() == (ids(table), "end_reached")


def test_paging_arguments_become_ours_and_filters_stay(wrap):
    client = wrap(tool := by_cursor(TABLE))
    assert client.tools["people"]["inputSchema"]["properties"].keys() == {"cursor", "limit", "team"}
    assert "outputSchema" not in client.tools["people"]
    scan = client.scan(arguments={"team": "b"}, where=where("rank", "eq", 2))
    assert (scan["any"], scan["coverage"]["distinct"]) == ("no", 115)
    assert scan["coverage"]["scope"]["filter"] == {"team": "b"}
    assert "server_reports_failures" in scan["coverage"]["assumptions"]
    assert {call["team"] for call in tool.calls} == {"b"}


def test_a_filter_stays_text(wrap):
    client = wrap(tool := by_cursor(TABLE))
    client.scan(arguments={"team": (odd := '${paging.cursor}&page_token="x"')})
    assert {call["team"] for call in tool.calls} == {odd}


def test_a_date_named_after_is_a_filter(wrap):
    tool = by_page(TABLE)
    tool.definition["inputSchema"]["properties"]["after"] = TEXT | {"format": "date-time"}
    assert "after" in wrap(tool).tools["people"]["inputSchema"]["properties"]


def test_a_total_that_is_the_length_of_the_page_ends_nothing(wrap):
    client = wrap(by_page(TABLE, lambda page: text({"people": page, "total": len(page)})))
    assert client.both_routes() == (ids(TABLE), "end_reached")


@pytest.mark.parametrize(
    ("count", "signs", "reason"),
    [
        (30, lambda page: {"total": 30}, "end_reached"),
        (30, lambda page: {"truncated": len(page) < 30}, "end_reached"),
        (30, lambda page: {}, "unverified"),
        (230, lambda page: {"total": 230}, "provider_cap"),
        (230, lambda page: {"truncated": False}, "unverified"),
        (230, lambda page: {"has_more": True}, "provider_cap"),
    ],
)
def test_a_tool_with_only_a_size_needs_a_flag_or_a_total(wrap, count, signs, reason):
    def run(max_items=10):
        page = TABLE[: min(max_items, count, 100)]
        return text({"people": page, **signs(page)})

    assert wrap(Tool(run, max_items=NUMBER)).both_routes() == (ids(TABLE[:count][:100]), reason)


def test_the_turn_limit_points_to_the_scan(wrap):
    client = wrap(by_cursor(TABLE), flags=["--pages-per-turn", 1])
    refusal = client.page(cursor=client.page().cursor)
    assert refusal.code == "turn_limit" and "`scan`" in refusal.advice


def test_a_scan_joins_two_tools(wrap):
    client = wrap(by_cursor(TABLE), by_page(TABLE[:-3], name="members"))
    scan = client.scan(related=relation("not_in", key="id"), select=["id"])
    assert (scan.ids, scan["certainty"]) == (ids(TABLE[-3:]), "exact")
