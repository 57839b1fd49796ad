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

    run = lastpage.collect(source(serve(script), paging, concurrency=4, timeout="20s"))
    assert (run.reason, run.ids, len(waiting)) == ("end_reached", up_to(205), 4)
    assert run.report["evidence"]["proof"]["gaps"] == "overlap"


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


@pytest.mark.parametrize("flags", [[], ["--max-pages", 5]])
def test_a_full_last_page_is_not_passed_by(lastpage, serve, flags):
    records = things(42)

    def script(asked):
        start = offset_of(asked)
        if start + 10 > len(records):
            return Answer("out of range", 400)
        return {"data": records[start : start + 10], "more": start + 10 < len(records)}

    run = lastpage.collect(source(serve(script), OFFSET | {"more": "more"}, concurrency=8), *flags)
    assert (run.reason, run.ids) == ("end_reached", up_to(42))


def test_a_request_beyond_the_end_is_not_waited_for(lastpage, serve):
    never = threading.Event()

    def script(asked):
        page = position_pages(things(25))(asked) | {"more": offset_of(asked) + 10 < 25}
        return Answer(page, release=None if offset_of(asked) < 25 else never)

    paging = OFFSET | {"more": "more"}
    run = lastpage.collect(source(serve(script), paging, concurrency=8, timeout="1h"))
    never.set()
    assert (run.reason, run.ids) == ("end_reached", up_to(25))


@pytest.mark.parametrize("keys", [{"rate": "1/s"}, {"retry": {"times": 0}}])
def test_nothing_is_asked_early_where_it_could_only_do_harm(lastpage, serve, keys):
    api = serve(lambda asked: position_pages(things(15))(asked) | {"more": not offset_of(asked)})
    run = lastpage.collect(source(api, OFFSET | {"more": "more"}, concurrency=32, **keys))
    assert (run.reason, len(api.asked)) == ("end_reached", 2)


@pytest.mark.parametrize("status", [200, 429])
def test_a_wait_that_an_early_request_is_given_outlives_the_run(lastpage, serve, status):
    pages, limited = position_pages(things(95)), {"error": "slow down"}
    refusal = Answer(limited, status, {"Retry-After": "600"})
    api = serve(lambda asked: refusal if offset_of(asked) == 16 else pages(asked))
    keys = {"concurrency": 4, "rules": [{"when": {"error": "slow down"}, "then": "retry"}]}
    for _ in range(2):
        flags = ["--out", "out.jsonl", "--checkpoint", "checkpoint", "--max-time", "60s"]
        assert lastpage.collect(source(api, OFFSET, **keys), *flags).reason == "time_limit"
        assert [offset_of(asked) for asked in api.asked].count(16) == 1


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
