"""`init URL` finds how a list pages, or writes a source that cannot say "complete"."""

import pytest

from init.kinds import (
    KINDS,
    busy,
    by_cursor,
    by_key,
    by_offset,
    by_page,
    chat_history,
    people,
    seal,
)
from init.steps import assert_all, init_and_collect
from support.scripted import Answer


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_list(lastpage, serve, kind):
    records = people(437)
    api = serve(KINDS[kind](records))
    done = lastpage.run("init", f"{api.url}/people")
    assert "page two brought new records" in done.stderr
    assert len(api.asked) <= 30
    assert {asked.method for asked in api.asked} == {"GET"}
    assert len(done.stdout.splitlines()) <= 15
    collected = lastpage.collect(done.stdout)
    assert collected.reason == "end_reached", done.stdout + collected.stderr
    assert sorted(map(int, collected.ids)) == [record["id"] for record in records]


# On one page, these show no cursor, and take no size that would make them show one.
UNKNOWABLE = {"cursor-fixed-size", "link-of-odata"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_short_list_that_grows_later(lastpage, serve, kind):
    records = people(7)
    written = init_and_collect(lastpage, serve(KINDS[kind](records)).url + "/people")
    assert len(written.collected.records) == 7
    assert written.collected.reason == ("sample" if kind == "link-of-odata" else "end_reached")
    records[:] = people(230)
    later = lastpage.collect(written.text)
    if kind in UNKNOWABLE:
        assert later.reason == "contradiction"
    else:
        assert (later.reason, len(later.records)) == ("end_reached", 230), written.text


@pytest.mark.parametrize("count", [0, 1, 2, 3, 20, 21])
@pytest.mark.parametrize("kind", ["cursor", "offset", "page-from-zero"])
def test_a_tiny_list_never_leads_to_a_false_complete(lastpage, serve, kind, count):
    records = people(count)
    written = init_and_collect(lastpage, serve(KINDS[kind](records)).url + "/people")
    assert len(written.collected.records) == count
    assert written.collected.reason == "end_reached" or count == 0
    records[:] = people(230)
    later = lastpage.collect(written.text)
    assert (later.reason == "end_reached") == (len(later.records) == 230)


@pytest.mark.parametrize("kind", ["cursor", "offset", "page", "keyset", "link-header"])
def test_a_busy_list(lastpage, serve, kind):
    records = people(437)
    written = init_and_collect(lastpage, serve(busy(KINDS[kind], records)).url + "/people")
    assert written.collected.reason == "end_reached", written.text
    assert {r["id"] for r in records} & {r["id"] for r in people(437)} <= {*written.collected.ids}


CUT = {
    "no-parameter-works": lambda records: lambda _: records[:20],
    "only-the-size-works": by_offset("unheard_of", "limit", most=50),
    "a-cursor-with-no-parameter": by_cursor("q7", "", lambda p, t, _: {"data": p, "next": t}),
    "a-total-above-the-page": lambda records: lambda _: {"data": records[:20], "total": 437},
    "a-count-of-the-page": lambda records: lambda _: {"data": records[:20], "count": 20},
    "unknown-parameters-are-filters": lambda records: lambda a: [] if a.query else records[:20],
    "unknown-parameters-are-refused": lambda records: (
        lambda asked: Answer({}, 400) if asked.query else records[:20]
    ),
    "a-filter-called-size": lambda records: (
        lambda asked: records[100:110] if "size" in asked.query else records[:20]
    ),
    "busy-and-cut": lambda records: busy(lambda now: lambda _: now[:20], records),
}


@pytest.mark.parametrize("kind", CUT)
def test_a_cut_list_is_never_complete(lastpage, serve, kind):
    api = serve(CUT[kind](people(437)))
    written = init_and_collect(lastpage, f"{api.url}/people")
    assert written.collected.reason in ("sample", "contradiction")
    assert len(written.collected.records) >= 20
    assert "Could not tell" in written.stderr
    assert "offset" in written.stderr, "it says what it tried"
    assert len(api.asked) <= 51


def test_one_page_is_whole_if_its_total_says_so(lastpage, serve):
    records = people(7)
    api = serve(lambda _: {"data": records[:20], "total": len(records)})
    written = init_and_collect(lastpage, f"{api.url}/people")
    assert_all(written, records)
    assert len(api.asked) <= 12
    records[:] = people(21)
    assert lastpage.collect(written.text).reason == "contradiction"


def test_a_hidden_offset_is_marked(lastpage, serve):
    api = serve(KINDS["cursor-that-hides-an-offset"](people(50)))
    assert init_and_collect(lastpage, api.url).keys["paging"]["positional"] is True


def test_the_budget_holds(lastpage, serve):
    api = serve(KINDS["keyset"](people(437)))
    done = lastpage.run("init", api.url, "--max-requests", 4)
    assert len(api.asked) == 4
    assert "stopped after 4 requests" in done.stderr
    assert lastpage.collect(done.stdout).reason == "sample"


@pytest.mark.parametrize(
    "kind, query",
    [
        ("page", "page=3&per_page=5"),
        ("page", "page=9999"),
        ("page-from-zero", "page=1"),
        ("offset", "limit=1"),
        ("offset", "offset=430&limit=10"),
        ("offset-fixed-size", "start=40"),
        ("cursor", f"cursor={seal(1700)}&limit=3"),
        ("link-header", f"c={seal(1700)}"),
        ("keyset", "after_id=1700"),
        ("keyset-since", "since=1700"),
    ],
)
def test_the_url_of_a_later_page(lastpage, serve, kind, query):
    records = people(437)
    api = serve(KINDS[kind](records))
    written = init_and_collect(lastpage, f"{api.url}/people?q=a%2Bb&{query}")
    assert_all(written, records)
    assert written.keys["url"] == f"{api.url}/people?q=a%2Bb"


@pytest.mark.parametrize("first", [0, 1])
def test_an_api_that_insists_on_a_page_number(lastpage, serve, first):
    records = people(137)
    script = by_page("page", "per_page", first)(records)
    api = serve(lambda a: script(a) if int(a.query.get("page", -1)) >= first else Answer({}, 400))
    assert_all(init_and_collect(lastpage, f"{api.url}/people?page=2"), records)


def test_a_preset_is_known_by_its_shape(lastpage, serve):
    records = people(137)
    kind = by_key(
        "starting_after", "limit", wrap=lambda p, m: {"object": "list", "data": p, "has_more": m}
    )
    written = init_and_collect(lastpage, serve(kind(records)).url)
    assert written.keys["preset"] == "stripe"
    assert_all(written, records)


@pytest.mark.parametrize("count", [7, 137])
def test_a_lookalike_does_not_get_the_preset(lastpage, serve, count):
    records = people(count)
    kind = by_cursor(
        "cursor", "page_size", lambda p, t, _: {"results": p, "next": t, "previous": None}
    )
    written = init_and_collect(lastpage, serve(kind(records)).url)
    assert "preset" not in written.keys
    assert_all(written, records)


def test_paging_that_the_user_gives_is_tried(lastpage, serve):
    records = people(137)
    api = serve(by_offset("unheard_of", "limit")(records))
    flags = ["--style", "offset", "--param"]
    assert_all(init_and_collect(lastpage, api.url, *flags, "unheard_of"), records)
    wrong = lastpage.run("init", api.url, *flags, "offset")
    assert (wrong.returncode, wrong.stdout) == (2, "")
    assert "does not work" in wrong.stderr


def test_a_search_engine_is_never_complete(lastpage, serve):
    """It serves only its first hits, and counts no further."""
    kind = by_offset(
        "offset",
        "limit",
        wrap=lambda page, _: {"hits": page, "processingTimeMs": 1, "estimatedTotalHits": 150},
    )
    written = init_and_collect(lastpage, serve(kind(people(150))).url)
    assert (written.collected.reason, len(written.collected.records)) == ("search", 150)


@pytest.mark.parametrize("count", [110, 1000])
@pytest.mark.parametrize("total", [len, lambda _: 100], ids=["of the page", "capped"])
def test_a_total_that_is_not_the_lists_ends_nothing(lastpage, serve, count, total):
    records = people(count)
    kind = by_offset("offset", "limit", wrap=lambda page, _: {"data": page, "total": total(page)})
    assert_all(init_and_collect(lastpage, serve(kind(records)).url + "/people"), records)


@pytest.mark.parametrize("size", ["limit", "unheard_of_size"])
def test_the_length_of_a_page_does_not_show_that_it_is_the_only_one(lastpage, serve, size):
    kind = by_offset("unheard_of", size, wrap=lambda page, _: {"data": page, "total": len(page)})
    written = init_and_collect(lastpage, serve(kind(people(137))).url + "/people")
    assert written.collected.reason == "sample"


def test_a_key_that_leads_away_from_the_list_is_no_paging(lastpage, serve):
    written = init_and_collect(lastpage, serve(chat_history(people(137))).url + "/people")
    assert written.collected.reason == "sample"


@pytest.mark.parametrize("end", [0, -1])
def test_a_number_that_stands_for_no_next_page(lastpage, serve, end):
    records = people(35)

    def script(asked):
        start = max(int(asked.query.get("cursor", 0)), 0)
        following = start + 20 if start + 20 < len(records) else end
        return {"data": records[start : start + 20], "next_cursor": following}

    written = init_and_collect(lastpage, serve(script).url + "/people")
    assert written.keys["paging"]["end_cursor"] == end
    assert_all(written, records)
