"""Sources that misread their API. Each would end early, and none may be called complete."""

import pytest

from support.collections import CURSOR, OFFSET, PAGE, cursor_pages, position_pages, source, things
from support.scripted import Answer

FIXED_PAGE = {"style": "page", "param": "page"}


@pytest.mark.parametrize(("key", "name"), [("last", "has_more"), ("more", "isLast")])
def test_a_flag_under_the_opposite_key(lastpage, serve, key, name):
    pages = cursor_pages(things(25))
    api = serve(lambda asked: pages(asked) | {name: bool(pages(asked)["next"]) == (key == "last")})
    run = lastpage.collect(source(api, CURSOR | {key: name}))
    assert (run.reason, len(run.records)) == ("contradiction", 10)
    assert f"`{name}` means the opposite" in run.stderr


def test_a_flag_with_a_misleading_name_can_be_vouched_for(lastpage, serve):
    pages = cursor_pages(things(25))
    api = serve(lambda asked: pages(asked) | {"last": bool(pages(asked)["next"])})
    run = lastpage.collect(source(api, CURSOR | {"more": "last", "ignore": ["last"]}))
    assert (run.reason, run.records) == ("end_reached", things(25))


def counted_pages(records, past, name):
    """It announces the pages of 95 records, and answers `past` behind those that it has."""
    pages = position_pages(records)

    def script(asked):
        page = pages(asked) | {"meta": {name: -(-95 // int(asked.query.get("limit", 10)))}}
        return page if page["data"] or past == 200 else Answer({}, past)

    return script


@pytest.mark.parametrize("paging", [PAGE, FIXED_PAGE])
@pytest.mark.parametrize(
    ("past", "name"), [(200, "total_pages"), (400, "last_page"), (404, "pages")]
)
def test_pages_that_run_out_before_their_count(lastpage, serve, paging, past, name):
    cut = lastpage.collect(source(serve(counted_pages(things(50), past, name)), paging))
    assert (cut.reason, cut.records) == ("contradiction", things(50))
    assert f"`meta.{name}`" in cut.stderr
    whole = lastpage.collect(source(serve(counted_pages(things(95), past, name)), paging))
    assert (whole.reason, whole.records) == ("end_reached", things(95))


@pytest.mark.parametrize("count", [47, 1000])
def test_an_offset_that_counts_pages(lastpage, serve, count):
    records = things(count)
    api = serve(lambda asked: {"data": records[int(asked.query["offset"]) * 10 :][:10]})
    run = lastpage.collect(source(api, OFFSET))
    assert run.reason == "drift"
    assert "counts pages" in run.stderr


@pytest.mark.parametrize("paging", [PAGE, FIXED_PAGE])
@pytest.mark.parametrize("first_page", [0, 1])
def test_an_api_that_insists_on_a_page_number(lastpage, serve, paging, first_page):
    pages = position_pages(things(47), first_page=first_page)
    api = serve(lambda asked: pages(asked) if "page" in asked.query else Answer({}, 400))
    run = lastpage.collect(source(api, paging))
    assert (run.reason, sorted(run.ids)) == ("end_reached", list(range(1, 48)))
    assert ("paging.first = 0" in run.stderr) == (first_page == 0)


def test_a_total_that_the_pages_run_past_ends_nothing(lastpage, serve):
    pages = position_pages(things(95))
    api = serve(lambda asked: pages(asked) | {"total": 45})
    run = lastpage.collect(source(api, OFFSET | {"end": "total"}, total="total"))
    assert (run.reason, run.records) == ("end_reached", things(95))


@pytest.mark.parametrize("keys", [{"path": "/things?state=${value}"}, {"query": {"to": "${to}"}}])
def test_a_hole_with_no_partitions(lastpage, serve, keys):
    api = serve(cursor_pages([]))
    run = lastpage.collect(source(api, **keys))
    assert (run.code, api.asked) == (2, [])
    assert "nothing fills" in run.stderr
