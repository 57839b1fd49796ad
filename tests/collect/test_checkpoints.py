"""Resuming: no record is lost or written twice."""

import json
import signal
import subprocess
import threading

import pytest

from support.collections import (
    CURSOR,
    OFFSET,
    cursor_pages,
    instead,
    position_pages,
    source,
    things,
)
from support.scripted import Answer

FLAGS = ("--out", "out.jsonl", "--checkpoint", "walk.checkpoint")


def written(lastpage):
    return [json.loads(line) for line in (lastpage.folder / "out.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("limit", [("--max-pages", 2), ("--max-records", 7)])
@pytest.mark.parametrize(("paging", "pages"), [(CURSOR, cursor_pages), (OFFSET, position_pages)])
def test_the_same_command_goes_on_after_a_limit(lastpage, serve, paging, pages, limit):
    api = serve(pages(things(45)))
    codes = [lastpage.collect(source(api, paging), *FLAGS, *limit).code for _ in range(8)]
    assert codes[:2] == [3, 3] and codes[-1] == 0 and written(lastpage) == things(45)
    assert len({asked.target for asked in api.asked}) == len(api.asked)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Answer({}, 403), "request_failed"),
        (Answer({"data": [], "next": "x" * 40_000}), "bad_response"),
    ],
)
def test_it_goes_on_after_a_failure(lastpage, serve, fault, reason):
    spec = source(serve(instead([3], fault, cursor_pages(things(45)))))
    assert lastpage.collect(spec, *FLAGS).reason == reason
    result = lastpage.collect(spec, *FLAGS)
    assert (result.reason, result.report["counts"]["distinct"]) == ("end_reached", 45)
    assert written(lastpage) == things(45)


def test_it_goes_on_after_a_failing_step_is_taken_out_of_the_session(lastpage, serve):
    pages, steps = cursor_pages(things(45)), [{"url": "/open"}, {"url": "/refused"}]
    answers = {"/open": {}, "/refused": Answer({}, 403)}
    api = serve(lambda asked: answers[asked.path] if asked.path in answers else pages(asked))
    assert lastpage.collect(source(api, session={"open": steps}), *FLAGS).reason == "request_failed"
    assert lastpage.collect(source(api, session={"open": steps[:1]}), *FLAGS).code == 0
    assert written(lastpage) == things(45)


def test_an_expired_cursor_can_be_cured_by_turning_restarts_on(lastpage, serve):
    api = serve(instead([3, 4], Answer({}, 410), cursor_pages(things(45))))
    assert lastpage.collect(source(api), *FLAGS).reason == "cursor_expired"
    assert lastpage.collect(source(api, CURSOR | {"on_stale": "restart"}), *FLAGS).code == 0
    assert written(lastpage) == things(45)


@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGINT, 3), (signal.SIGTERM, 3), (signal.SIGKILL, -9)]
)
def test_it_goes_on_after_a_signal(lastpage, serve, sent, code):
    reached, release, pages = threading.Event(), threading.Event(), cursor_pages(things(45))

    def script(asked):
        if asked.number == 3:
            reached.set()
            return Answer(pages(asked), release=release)
        return pages(asked)

    spec = source(serve(script))
    argv = ("collect", lastpage.source(spec), "--report", "first.json", *FLAGS)
    process = lastpage.start(*argv, stderr=subprocess.DEVNULL)
    assert reached.wait(60)
    assert written(lastpage) == things(20), "records stream out as they arrive"
    assert "another run" in lastpage.collect(spec, *FLAGS).stderr
    process.send_signal(sent)
    assert process.wait(60) == code
    release.set()
    assert ('"cancelled"' in (lastpage.folder / "first.json").read_text()) == (code == 3)
    assert lastpage.collect(spec, *FLAGS).reason == "end_reached"
    assert written(lastpage) == things(45)


def test_half_written_ends_of_both_files_are_dropped(lastpage, serve):
    spec = source(serve(cursor_pages(things(45))))
    lastpage.collect(spec, *FLAGS, "--max-pages", 2)
    for name, tail in [("out.jsonl", '{"id": 21}\n{"id'), ("walk.checkpoint", '{"key":"chec')]:
        with open(lastpage.folder / name, "a") as file:
            file.write(tail)
    assert lastpage.collect(spec, *FLAGS).reason == "end_reached"
    assert written(lastpage) == things(45)


def test_a_frame_costs_a_page_and_hides_its_contents(lastpage, serve):
    lastpage.collect(source(serve(cursor_pages(things(2000)))), *FLAGS, "--max-records", 1995)
    path = lastpage.folder / "walk.checkpoint"
    lines = path.read_text().splitlines()
    assert len(lines[-2]) < len(lines[3]) * 1.2
    assert "thing " not in "".join(lines) and path.stat().st_mode & 0o077 == 0


def edit(name, change):
    return lambda folder: (folder / name).write_text(change((folder / name).read_text()))


@pytest.mark.parametrize(
    ("damage", "keys", "cause"),
    [
        (lambda _: None, {"id": "name"}, "another source"),
        (edit("home/key", str.swapcase), {}, "another key"),
        (edit("out.jsonl", lambda text: text.replace("thing 3", "thing X")), {}, "not the output"),
        (edit("out.jsonl", lambda text: text[:-5]), {}, "not the output"),
        (edit("walk.checkpoint", lambda text: "my notes\n"), {}, "not a checkpoint"),
        (edit("walk.checkpoint", lambda text: text.replace(":1}", ":2}", 1)), {}, "newer release"),
        (
            edit("walk.checkpoint", lambda text: text.replace('"value":"', '"value":"AAAA')),
            {},
            "damaged",
        ),
        (
            edit("walk.checkpoint", lambda text: text.replace("checkpoint/1", "checkpoint/9")),
            {},
            "damaged",
        ),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_and_nothing_is_lost(
    lastpage, serve, damage, keys, cause
):
    api = serve(cursor_pages(things(45)))
    lastpage.collect(source(api), *FLAGS, "--max-pages", 2)
    damage(lastpage.folder)
    files = [lastpage.folder / "out.jsonl", lastpage.folder / "walk.checkpoint"]
    before = [file.read_text() for file in files]
    result = lastpage.collect(source(api, **keys), *FLAGS)
    assert (result.code, len(api.asked)) == (2, 2) and cause in result.stderr
    assert [file.read_text() for file in files] == before
