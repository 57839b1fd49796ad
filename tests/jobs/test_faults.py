import random
import resource
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from support.collections import cursor_pages, source, things, up_to
from support.scripted import Answer
from support.searches import by_region, region_source, regional


def kill_at_random(jobs, api, kills):
    """Kills workers while they start, fetch and commit. Gives how many requests each one made."""
    chance, made = random.Random(6), []
    for _ in range(kills):
        before, worker = len(api.asked), jobs.start_worker()
        goal = before + chance.randrange(4)
        jobs.wait_for(lambda goal=goal: len(api.asked) >= goal)
        time.sleep(chance.random() * 0.01)
        worker.kill()
        assert worker.wait() == -signal.SIGKILL
        made.append(len(api.asked) - before)
    return made


def slowly(script):
    """So that a busy machine cannot finish the job before it is killed."""
    return lambda asked: time.sleep(0.003) or script(asked)


def test_fifty_kills_cost_at_most_a_page_each(jobs, serve):
    api = serve(slowly(cursor_pages(things(6000))))
    job = jobs.submit(source(api))
    made = kill_at_random(jobs, api, 50)
    assert jobs.result(job).report == {}
    jobs.work()
    assert (jobs.result(job).reason, jobs.result(job).ids) == ("end_reached", up_to(6000))
    assert 600 < len(api.asked) <= 600 + sum(count > 0 for count in made)
    starts = [int(asked.query.get("cursor", "at0")[2:]) for asked in api.asked]
    assert starts == sorted(starts)


def test_kills_among_concurrent_parts_lose_nothing(jobs, serve):
    api = serve(slowly(by_region(regional(3000))))
    job = jobs.submit(region_source(api, total="total"))
    kill_at_random(jobs, api, 15)
    jobs.work()
    assert (jobs.result(job).reason, sorted(jobs.result(job).ids)) == ("end_reached", up_to(3000))
    assert len(api.asked) <= 301 + 15 * 4


def test_a_hung_worker_is_taken_over_and_can_write_nothing_more(jobs, serve):
    release, pages = threading.Event(), cursor_pages(things(50))
    api = serve(lambda asked: Answer(pages(asked), release=release if asked.number == 3 else None))
    job, hung = jobs.submit(source(api)), jobs.start_worker("--until-idle")
    jobs.wait_for(lambda: len(api.asked) == 3)
    # Holding the lock makes sure that the worker is not stopped while it does.
    with closing(sqlite3.connect(jobs.store)) as store:
        store.execute("BEGIN IMMEDIATE")
        hung.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
    jobs.work()
    release.set()
    hung.send_signal(signal.SIGCONT)
    assert hung.wait() == 0
    assert (jobs.result(job).reason, jobs.result(job).ids) == ("end_reached", up_to(50))


def test_a_full_disk_stops_the_worker_and_loses_nothing(jobs, serve):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (6_000_000, 6_000_000))

    records = [{"id": number, "text": "x" * 20_000} for number in up_to(800)]
    api = serve(cursor_pages(records))
    job = jobs.submit(source(api))
    worker = jobs.start_worker("--until-idle", preexec_fn=little_room)
    assert "disk is full" in worker.communicate()[1]
    assert worker.returncode == 1
    assert 0 < jobs.status(job)["records"] < 800
    jobs.work()
    assert (jobs.result(job).reason, jobs.result(job).records) == ("end_reached", records)
    assert len(api.asked) == 81


def test_a_full_disk_does_not_keep_jobs_from_being_cancelled_and_removed(jobs, serve):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    def run(*argv):
        return jobs.lastpage.start("jobs", *argv, preexec_fn=little_room).wait()

    records = [{"id": number, "text": "x" * 10_000} for number in up_to(500)]
    first = jobs.submit(source(serve(cursor_pages(records[:100]))))
    second = jobs.submit(source(serve(cursor_pages(records))))
    assert run("work", "--until-idle") == 1
    assert (run("cancel", second), jobs.status(second)["state"]) == (0, "cancelled")
    assert (run("remove", first), run("remove", second), jobs.run("list", "--json").stdout) == (
        0,
        0,
        "",
    )


def test_killed_workers_leave_no_files_behind(jobs, serve):
    held = Answer("{}", release=threading.Event())
    api = serve(lambda _: held)
    job, worker = jobs.submit(source(api)), jobs.start_worker()
    jobs.wait_for(lambda: api.asked)
    worker.kill()
    worker.wait()
    held.release.set()
    assert len(list(jobs.lastpage.home.glob(f"jobs.{job}-*"))) == 1
    # Its lease has run out, so nobody will look for that worker again.
    with closing(sqlite3.connect(jobs.store, isolation_level=None)) as store:
        store.execute("UPDATE jobs SET updated_ms = 0")
    jobs.work()
    assert not list(jobs.lastpage.home.glob(f"jobs.{job}-*"))


@pytest.fixture
def finished(jobs, serve):
    job = jobs.submit(source(serve(cursor_pages(things(500)))))
    jobs.work()
    return job


def test_a_locked_store_is_named_and_can_still_be_read(jobs, finished):
    with closing(sqlite3.connect(jobs.store)) as store:
        store.execute("BEGIN IMMEDIATE")
        done = jobs.run("remove", finished)
        assert (done.returncode, "locked" in done.stderr) == (1, True)
        assert jobs.result(finished).ids == up_to(500)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda content: b"not a database" * 100, "damaged"),
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: content.replace(b'"thing 250"', b'"thing 999"'), "damaged"),
        (lambda content: content[:60] + b"\0\0\0\x63" + content[64:], "newer release"),
    ],
)
def test_a_damaged_or_newer_store_gives_no_verdict_and_is_left_alone(jobs, finished, harm, cause):
    harmed = harm(jobs.store.read_bytes())
    jobs.store.write_bytes(harmed)
    result = jobs.result(finished)
    assert (result.code, result.report) == (1, {})
    assert cause in result.stderr and "jobs.db" in result.stderr
    assert jobs.store.read_bytes() == harmed


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE jobs SET pages = 9",
        "UPDATE jobs SET result = '{'",
        "DELETE FROM pages WHERE number = 9",
    ],
)
def test_a_job_that_disagrees_with_its_pages_gives_no_verdict(jobs, finished, harm):
    with closing(sqlite3.connect(jobs.store, isolation_level=None)) as store:
        store.execute(harm)
    result = jobs.result(finished)
    assert (result.code, result.report, "damaged" in result.stderr) == (1, {}, True)
