"""Sources, walks and reports."""

import asyncio
import gc
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pydantic
import pytest

from helpers import WAYS, ids, source, walk_by
from lastpage import LastpageError, Response, Source, UnreadReportWarning, check_answer, collect
from support.collections import CURSOR, QUICK, cursor_pages, instead, things, up_to
from support.scripted import Answer

SDK = {"url": "https://sdk.invalid/things", "records": "data", "paging": CURSOR, "retry": QUICK}


def sdk_page(request):
    start = int(request.params.get("cursor", 0))
    return {"data": things(10, start + 1), "next": str(start + 10) if start < 20 else None}


@pytest.mark.parametrize("way", WAYS)
def test_gives_the_records_and_then_the_report(serve, way):
    api = serve(instead([2], Answer(status=503), cursor_pages(things(25))))
    records, report = walk_by(way, source(api))
    assert records == things(25)
    assert report and report.reason == "end_reached"
    assert report["counts"]["requests"] == 4
    report.require_complete()


def test_an_incomplete_walk_is_a_result(serve):
    records, report = walk_by("sync", source(serve(cursor_pages(things(25)))), max_pages=2)
    assert (ids(records), bool(report), report.reason) == (up_to(20), False, "page_limit")
    with pytest.raises(LastpageError) as raised:
        report.require_complete()
    assert pickle.loads(pickle.dumps(raised.value)).code == "incomplete"
    found = check_answer(report, "There are no urgent things.")
    assert not found and found.claims[0].kind == "none"
    assert check_answer(report, found.suggestion)


def test_a_missed_verdict_warns_only_if_it_was_incomplete(serve):
    things_source = source(serve(cursor_pages(things(25))))
    with pytest.warns(UnreadReportWarning, match="page limit"):
        list(collect(things_source, max_pages=1))
    with warnings.catch_warnings(action="error"):
        list(collect(things_source))
        gc.collect()


@pytest.mark.parametrize("taken", [1, 24, 25])
def test_leaving_early_is_never_complete(serve, taken):
    with collect(source(serve(cursor_pages(things(25))))) as walk:
        for record in walk:
            if record["id"] == taken:
                break
        with pytest.raises(LastpageError) as raised:
            _ = walk.report
    assert raised.value.code == "unfinished"
    assert walk.report.reason == "cancelled"
    assert walk.report["counts"]["distinct"] == taken // 10 * 10
    assert list(walk) == []


def test_a_record_that_python_cannot_parse_fails_in_its_turn(serve):
    page = f'{{"data":[{{"id":1}},{{"id":2,"huge":{"9" * 5000}}}],"next":null}}'
    with collect(source(serve(lambda _: page))) as walk:
        assert next(iter(walk)) == {"id": 1}
        with pytest.raises(ValueError, match="digits"):
            next(iter(walk))
    assert (walk.report.reason, walk.report["counts"]["distinct"]) == ("cancelled", 0)


def test_records_and_lines_can_be_taken_in_turns(serve):
    with collect(source(serve(cursor_pages(things(25))))) as walk:
        first, _, *rest = next(iter(walk)), next(walk.lines()), *walk
    assert ids([first, *rest]) == [1, *up_to(25)[2:]]


def test_lines_keep_their_exact_text(serve):
    record = '{"id":12345678901234567890,"price":1.10,"note":"a\u2028b \\u00e9"}'
    walk = collect(source(serve(lambda _: f'{{"data":[{record}],"next":null}}')))
    assert list(walk.lines()) == [record]


@pytest.mark.parametrize("is_async", [False, True])
def test_cancel_does_not_wait_for_the_server(serve, is_async):
    release, pages = threading.Event(), cursor_pages(things(25))

    def script(asked):
        if asked.number == 1:
            return pages(asked)
        walk.cancel()
        return Answer(pages(asked), release=release)

    walk = collect(source(serve(script)))
    report = asyncio.run(walk.afinish()) if is_async else walk.finish()
    release.set()
    assert (report.reason, report["counts"]["distinct"]) == ("cancelled", 10)


def test_a_cancelled_task_leaves_a_report():
    async def main():
        async def fetch(request):
            if request.params:
                task.cancel()
                await asyncio.Event().wait()
            return sdk_page(request)

        walk = collect(Source.from_dict(SDK), fetch=fetch)

        async def consume():
            async with walk:
                return [line async for line in walk.alines()]

        task = asyncio.create_task(consume())
        with pytest.raises(asyncio.CancelledError):
            await task
        return walk.report

    assert asyncio.run(main()).reason == "cancelled"


def test_blocking_walks_work_inside_an_event_loop():
    async def main():
        return collect(Source.from_dict(SDK), fetch=sdk_page).finish()

    assert asyncio.run(main()).complete


def test_threads_share_a_source(serve):
    shared = source(serve(cursor_pages(things(60))))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda way: walk_by(way, shared), WAYS * 4))
    assert all(records == things(60) and report.complete for records, report in results)


def test_a_function_stands_in_for_http():
    failures = [ConnectionError(), Response(status=429, headers={"Retry-After": 0})]

    def fetch(request):
        if failures:
            if isinstance(failure := failures.pop(), Exception):
                raise failure
            return failure
        return {"data": [{"id": request.caller, "at": datetime(2026, 1, 5, tzinfo=UTC)}]}

    records, report = walk_by("sync", Source.from_dict(SDK), fetch=fetch, caller="ann")
    assert records == [{"id": "ann", "at": "2026-01-05T00:00:00+00:00"}] and report.complete


@pytest.mark.parametrize("way", ["sync", "async"])
def test_a_failing_function_ends_the_walk_without_its_text(way, caplog):
    def fetch(request):
        if request.params:
            raise KeyError("a-secret")
        return sdk_page(request)

    records, report = walk_by(way, Source.from_dict(SDK), fetch=fetch)
    assert (len(records), report.reason) == (10, "request_failed")
    assert "KeyError" in caplog.text and "a-secret" not in caplog.text


def test_an_async_function_needs_async_iteration():
    async def fetch(request):
        return sdk_page(request)

    assert walk_by("async", Source.from_dict(SDK), fetch=fetch)[1].complete
    with pytest.raises(LastpageError, match="async for"):
        walk_by("sync", Source.from_dict(SDK), fetch=fetch)


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda: Source.from_text("url = "), "bad_source"),
        (lambda: Source.from_file("no-such-file.toml"), "bad_source"),
        (lambda: Source.from_dict({**SDK, "recrods": "data"}), "bad_source"),
        (lambda: collect(Source.from_dict(SDK), {"status": "x"}, fetch=sdk_page), "bad_arguments"),
        (lambda: collect(Source.from_dict(SDK), max_time="soon", fetch=sdk_page), "bad_options"),
        (lambda: collect(Source.from_dict(SDK), auth="token", fetch=sdk_page), "bad_options"),
        (lambda: check_answer({}, "None."), "bad_report"),
    ],
)
def test_errors_carry_a_code(call, code):
    with pytest.raises(LastpageError) as raised:
        call()
    assert raised.value.code == code


def test_rollout_variables_reach_a_loaded_source(monkeypatch):
    loaded = Source.from_dict(SDK, name="my-things")
    monkeypatch.setenv("LASTPAGE_ROLLOUT", "off")
    with pytest.raises(LastpageError) as raised:
        collect(loaded, fetch=sdk_page)
    assert raised.value.code == "rollout_off"
    monkeypatch.setenv("LASTPAGE_ROLLOUT_MY_THINGS", "shadow")
    assert collect(loaded, fetch=sdk_page).finish()["authoritative"] is False
    monkeypatch.setenv("LASTPAGE_ROLLOUT_MY_THINGS", "maybe")
    with pytest.raises(LastpageError, match="LASTPAGE_ROLLOUT_MY_THINGS"):
        collect(loaded, fetch=sdk_page)


def test_an_sdks_429_is_retried_and_its_models_are_read():
    class Page(pydantic.BaseModel):
        data: list[dict[str, int]]

    class Limited(Exception):
        status_code = 429

    outcomes = [Page(data=[{"id": 1}]), Limited()]

    def fetch(request):
        if isinstance(outcome := outcomes.pop(), Exception):
            raise outcome
        return outcome

    records, report = walk_by("sync", Source.from_dict(SDK), fetch=fetch)
    assert (records, report.complete) == ([{"id": 1}], True)


def test_a_page_that_is_not_json_is_named(caplog):
    _, report = walk_by("sync", Source.from_dict(SDK), fetch=lambda _: {"data": [Exception()]})
    assert report.reason == "request_failed" and "Exception, which is not JSON" in caplog.text


def test_the_components_memory_and_time_are_bounded(monkeypatch):
    page = '{"data": [' + "1," * 2_000_000 + "1]}"
    keys = Source.from_dict(SDK)
    with monkeypatch.context() as patch, pytest.raises(LastpageError, match="LASTPAGE_MAX_MEMORY"):
        patch.setenv("LASTPAGE_MAX_MEMORY", "16")
        walk_by("sync", keys, fetch=lambda _: page)
    monkeypatch.setattr("lastpage._component.STEP_SECONDS", -1)
    with pytest.raises(LastpageError, match="too long"):
        walk_by("sync", keys, fetch=lambda _: page)
