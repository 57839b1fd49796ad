"""What a result says beside its records: in its other half, in words, or under unusual names."""

import json
import random

import pytest

from wrap.scripted import NUMBER, TEXT, Tool, after, by_cursor, by_page, people, text

TABLE = people(130)
FIRST = TABLE[:33]


def blocks(*bodies, **more):
    return {"content": [text(body)["content"][0] for body in bodies], **more}


def capped(write):
    """A tool that never gives more than 33 records, and whose cursor is always null."""
    return by_cursor(FIRST, write)


def halving(notice):
    """A page of over 25 records is cut, and its cursor still leads past all that were fetched."""

    def write(page):
        kept = page | {"people": page["people"][:20]}
        return notice(kept) if len(page["people"]) > 25 else text(page)

    return by_cursor(TABLE, write)


def failing_at_the_end(write):
    return by_cursor(
        TABLE,
        lambda page: text(page) if page["next_page_token"] else write(page | {"people": []}),
    )


def thinned(table):
    def run(page=1, per_page=20):
        return text([row for row in table[(page - 1) * per_page :][:per_page] if row])

    return Tool(run, page=NUMBER, per_page=NUMBER)


def with_a_flag_that_means_full(limit=20):
    page = TABLE[: min(limit, 32)]
    return text({"people": page, "has_more": len(page) == limit})


SHORT = {
    **{
        json.dumps(sign): capped(lambda page, sign=sign: text(page | sign))
        for sign in [
            {"partial": True},
            {"limit_reached": True},
            {"complete": False},
            {"remaining": 97},
            {"total_matches": 130},
            {"total_people": 130},
            {"warnings": ["The results are partial."]},
        ]
    },
    "33 of 130": capped(lambda page: blocks("Showing 33 of 130 results.", page)),
    "more results": by_page(FIRST, lambda page: blocks(page, "More results are available.")),
    "only the text says so": capped(
        lambda page: text(page | {"total": 130}, structuredContent=page)
    ),
    "a failure in words": failing_at_the_end(lambda page: blocks("Failed to fetch: 403", page)),
    "successful: false": failing_at_the_end(lambda page: text(page | {"successful": False})),
    "an error as a record": by_page(FIRST, lambda page: text(page or [{"error": "rate limited"}])),
    "no permission": by_page(FIRST, lambda page: text(page or "No permission to read that (403).")),
    "a second list": by_cursor(
        TABLE, lambda page: text(page | {"groups": [] if page["next_page_token"] else [{"id": 1}]})
    ),
    "a flag that means full": Tool(with_a_flag_that_means_full, limit=NUMBER),
    "an unknown token": Tool(lambda **_: text({"people": FIRST, "resume": 917}), cursor=TEXT),
}


@pytest.mark.parametrize("name", SHORT)
def test_a_list_that_shows_that_it_is_short_is_not_complete(wrap, name):
    scan = wrap(SHORT[name]).scan()
    assert not scan["coverage"]["complete"] and scan["matches"] >= 32


def cursor_beside(write):
    def run(cursor=None):
        page, cursor = after(TABLE, cursor, 12)
        return write(page, {"next_cursor": cursor})

    return Tool(run, cursor=TEXT)


def refusing_large_sizes(page_token=None, page_size=20):
    page, cursor = after(TABLE, page_token, page_size) if page_size <= 50 else ([], None)
    return text({"people": page, "next_page_token": cursor})


def from_one(startIndex=1, count=20):
    return text({"Resources": TABLE[max(startIndex - 1, 0) :][:count], "totalResults": 130})


WHOLE = {
    "cursor in the text": cursor_beside(
        lambda page, on: text({"people": page} | on, structuredContent={"people": page})
    ),
    "cursor in the structure": cursor_beside(lambda page, on: text(page, structuredContent=on)),
    "cursor in _meta": cursor_beside(lambda page, on: text(page, _meta=on)),
    "cursor in a block": cursor_beside(lambda page, on: blocks({"people": page}, on)),
    "a preview": by_cursor(
        TABLE, lambda page: text(page, structuredContent=page | {"people": page["people"][:3]})
    ),
    "a large size gives nothing": Tool(refusing_large_sizes, page_token=TEXT, page_size=NUMBER),
    "cut, by a flag": halving(lambda page: text(page | {"truncated": True})),
    "cut, in words": halving(lambda page: blocks(page, "Response truncated to fit.")),
    "cut, by a last item": halving(lambda page: text(page | {"people": [*page["people"], "…"]})),
    "offsets from 1": Tool(from_one, startIndex=NUMBER, count=NUMBER),
    "json lines": by_page(TABLE, lambda page: text("\n".join(map(json.dumps, page)))),
    "a banner": by_cursor(TABLE, lambda page: blocks("Warning: untrusted data.", page)),
    "no more": by_page(TABLE, lambda page: blocks(page, "" if page else "No more results.")),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_list_that_can_be_read_whole_is(wrap, name):
    scan = wrap(WHOLE[name]).scan()
    assert (scan["matches"], scan.reason) == (130, "end_reached")


@pytest.mark.parametrize("seed", range(4))
def test_pages_that_are_thinned_are_not_taken_for_a_clamp(wrap, seed):
    draw = random.Random(seed).random
    keeps = [lambda n: not 30 <= n < 190, lambda _: draw() < 0.15][seed > 0]
    table = [row if keeps(row["rank"]) else None for row in people(400)]
    assert wrap(thinned(table)).scan()["matches"] == len(list(filter(None, table)))


def test_text_around_the_records_comes_with_them(wrap):
    def write(page):
        return blocks("Only the last 7 days.", page | {"issue": {"title": "It crashes"}})

    client = wrap(by_cursor(TABLE, write))
    context = {"issue.title": "It crashes", "text": "Only the last 7 days."}
    assert client.page()["context"] == client.scan()["context"] == context


def test_lines_of_a_log_that_are_alike_all_count(wrap):
    lines = [{"name": f"job {number // 2}"} for number in range(30)]
    tool = Tool(lambda **_: text({"lines": lines, "next_cursor": None}), cursor=TEXT)
    assert wrap(tool).scan()["matches"] == 30
