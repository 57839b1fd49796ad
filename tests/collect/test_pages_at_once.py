"""`concurrency` on a list that is paged by offset or number."""

import threading

import pytest

from support.collections import (
    OFFSET,
    PAGE,
    cursor_pages,
    instead,
    position_pages,
    source,
    things,
    up_to,
)
from support.scripted import Answer


def offset_of(asked):
    return int(asked.query.get("offset", 0))


@pytest.mark.parametrize("paging", [OFFSET, PAGE])
def test_pages_are_fetched_at_once_and_delivered_in_order(lastpage, serve, paging):
    pages, release, waiting = position_pages(things(205)), threading.Event(), []

    def script(asked):
        if pages(asked)["data"] and pages(asked)["data"][0]["id"] < 100:
            return pages(asked)
        waiting.extend([] if release.is_set() else [asked])
        if len(waiting) == 4:
            threading.Timer(0.3, release.set).start()
        return Answer(pages(asked), release=release)

    api = serve(script)
    run = lastpage.collect(source(api, paging, concurrency=4, timeout="20s"))
    assert (run.reason, run.ids, len(waiting)) == ("end_reached", up_to(205), 4)
    assert run.report["evidence"]["proof"]["gaps"] == "overlap"
    assert run.report["counts"]["requests"] == len(api.asked)


def test_a_page_that_was_served_before_the_one_in_front_of_it_hides_no_record(lastpage, serve):
    records, seen = things(100), set()

    def script(asked):
        # The page at 24 is answered from before an insertion, and the page at 16 from after it.
        is_old = offset_of(asked) in (0, 8, 24) and offset_of(asked) not in seen
        seen.add(offset_of(asked))
        return position_pages(records if is_old else things(5, 1000) + records)(asked)

    run = lastpage.collect(source(serve(script), OFFSET, concurrency=4))
    assert run.reason == "end_reached"
    assert set(run.ids) >= set(up_to(100)) and len(run.ids) == len(set(run.ids))


def test_an_early_page_never_ends_the_list(lastpage, serve):
    # Record 20 is edited, and so moves to the end, after the early request for the last page has been answered.
    before, seen = things(34), set()
    after = [it for it in before if it["id"] != 20] + [{"id": 20, "name": "edited"}]

    def script(asked):
        start = offset_of(asked)
        rows = before if start in (0, 8, 24) and start not in seen else after
        seen.add(start)
        return {"data": rows[start : start + 10], "more": start + 10 < len(rows)}

    run = lastpage.collect(source(serve(script), OFFSET | {"more": "more"}, concurrency=4))
    assert (run.reason, sorted(run.ids)) == ("end_reached", up_to(34))


def test_no_page_is_asked_for_beyond_a_total_or_a_limit(lastpage, serve):
    pages = position_pages(things(205))

    def requests(*flags, **keys):
        api = serve(lambda asked: pages(asked) | {"total": 205})
        lastpage.collect(source(api, OFFSET, total="total", **keys), *flags)
        return sorted(offset_of(asked) for asked in api.asked)

    for flags in [], ["--max-pages", 5], ["--max-records", 45]:
        assert requests(*flags, concurrency=8) == requests(*flags)


@pytest.mark.parametrize("status", [429, 503, 400])
def test_an_early_request_that_fails_is_made_again_in_its_turn(lastpage, serve, status):
    pages, failed = position_pages(things(95)), []

    def script(asked):
        if offset_of(asked) == 24 and not failed:
            failed.append(asked)
            return Answer("no", status)
        return pages(asked)

    run = lastpage.collect(source(serve(script), OFFSET, concurrency=4))
    assert (run.reason, run.ids, len(failed)) == ("end_reached", up_to(95), 1)


def test_a_refusal_that_lasts_stops_the_walk_with_the_records_before_it(lastpage, serve):
    pages = position_pages(things(95))
    api = serve(lambda asked: Answer("no", 403) if offset_of(asked) == 24 else pages(asked))
    run = lastpage.collect(source(api, OFFSET, concurrency=4))
    assert (run.reason, run.ids) == ("request_failed", up_to(26))


def test_its_receipt_replays(lastpage, serve, tmp_path):
    api = serve(instead([5], Answer("busy", 503), position_pages(things(95))))
    run = lastpage.collect(source(api, OFFSET, concurrency=4), "--receipt", tmp_path / "receipt")
    assert run.reason == "end_reached"
    assert '"early":true' in (tmp_path / "receipt/steps.jsonl").read_text()
    assert lastpage.run("replay", tmp_path / "receipt").returncode == 0


def test_a_cursor_is_still_followed_one_page_at_a_time(lastpage, serve):
    api = serve(cursor_pages(things(45)))
    run = lastpage.collect(source(api, concurrency=8))
    assert (run.reason, run.ids, len(api.asked)) == ("end_reached", up_to(45), 5)


def test_it_has_the_same_bounds_as_for_parts(lastpage, serve):
    done = lastpage.run("collect", lastpage.source(source(serve(None), OFFSET, concurrency=65)))
    assert done.returncode == 2 and "from 1 to 64" in done.stderr
