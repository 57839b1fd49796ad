import json
import signal
import threading

import pytest

from support.collections import cursor_pages, instead, source, things, up_to
from support.scripted import Answer

SECRET = "a-secret-that-is-never-stored"


def stalling(serve, at_request):
    """An API of 50 records that holds one answer back until the event is set."""
    release, script = threading.Event(), cursor_pages(things(50))

    def answer(asked):
        return Answer(script(asked), release=release if asked.number == at_request else None)

    return serve(answer), release


def test_there_is_no_verdict_until_the_job_ends(jobs, serve):
    api, release = stalling(serve, 3)
    job = jobs.submit(source(api))
    assert (jobs.status(job)["state"], api.asked) == ("queued", [])
    (jobs.lastpage.folder / "result.json").write_text('{"complete": true}')
    worker = jobs.start_worker("--until-idle")
    jobs.wait_for(lambda: len(api.asked) == 3)
    early, status = jobs.result(job), jobs.status(job)
    assert (early.code, early.stdout, early.report) == (3, "", {})
    assert (status["state"], status["records"], status["reason"]) == ("running", 20, None)
    assert "20 records" in jobs.run("status", job).stdout
    release.set()
    assert worker.wait() == 0
    result = jobs.result(job)
    assert (result.reason, result.ids) == ("end_reached", up_to(50))
    assert result.report["statement"] in result.stderr
    assert "complete" in jobs.run("list").stdout


def test_a_failed_job_keeps_its_records_and_goes_on_when_retried(jobs, serve):
    api = serve(instead([3], Answer("no", 403), cursor_pages(things(50))))
    job = jobs.submit(source(api))
    jobs.work()
    failed = jobs.result(job)
    assert (failed.reason, failed.ids) == ("request_failed", up_to(20))
    assert "403" in jobs.status(job)["problem"]
    assert jobs.run("retry", job).returncode == 0
    assert jobs.result(job).report == {}
    jobs.work()
    assert (jobs.result(job).reason, jobs.result(job).ids) == ("end_reached", up_to(50))
    assert len(api.asked) == 6
    assert jobs.run("retry", job).returncode == 2


def test_a_running_job_can_be_cancelled_and_retried(jobs, serve):
    api, _ = stalling(serve, 3)
    job = jobs.submit(source(api))
    jobs.start_worker()
    jobs.wait_for(lambda: len(api.asked) == 3)
    assert jobs.run("cancel", job).returncode == 0
    assert (jobs.result(job).reason, jobs.result(job).ids) == ("cancelled", up_to(20))
    jobs.run("retry", job)
    jobs.work()
    assert (jobs.result(job).reason, jobs.result(job).ids) == ("end_reached", up_to(50))


def test_a_queued_job_is_cancelled_without_a_request_or_a_credential(jobs, serve):
    api = serve(cursor_pages(things(5)))
    job = jobs.submit(source(api, auth={"type": "bearer", "env": "TOKEN"}))
    assert jobs.run("cancel", job).returncode == 0
    jobs.work()
    assert (jobs.result(job).reason, jobs.status(job)["state"], api.asked) == (
        "cancelled",
        "cancelled",
        [],
    )


def test_stopping_a_worker_puts_its_job_back(jobs, serve):
    api, _ = stalling(serve, 3)
    job, worker = jobs.submit(source(api)), jobs.start_worker()
    jobs.wait_for(lambda: len(api.asked) == 3)
    worker.send_signal(signal.SIGTERM)
    assert (worker.wait(), jobs.status(job)["state"]) == (0, "queued")


def test_workers_share_the_jobs_and_run_each_once(jobs, serve):
    api = serve(cursor_pages(things(30)))
    submitted = [jobs.submit(source(api)) for _ in range(8)]
    workers = [jobs.start_worker("--until-idle") for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    assert [jobs.result(job).ids for job in submitted] == [up_to(30)] * 8
    assert len(api.asked) == 24


def test_the_credential_is_the_workers_and_is_never_stored(jobs, serve):
    api = serve(lambda asked: {"data": [{"id": 1, "echo": asked.headers["authorization"]}]})
    job = jobs.submit(source(api, auth={"type": "bearer", "env": "TOKEN"}), env={"TOKEN": "early"})
    jobs.work()
    assert jobs.result(job).reason == "request_failed"
    assert "TOKEN" in jobs.status(job)["problem"]
    jobs.run("retry", job)
    jobs.work({"TOKEN": SECRET})
    assert jobs.result(job).reason == "end_reached"
    assert [asked.headers["authorization"] for asked in api.asked] == [f"Bearer {SECRET}"]
    for path in jobs.lastpage.home.iterdir():
        assert SECRET.encode() not in path.read_bytes()
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "keys",
    [
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"headers": {"X-Api-Key": SECRET}},
        {"path": f"/things?access_token={SECRET}"},
    ],
)
def test_a_credential_written_into_the_source_is_refused(jobs, serve, keys):
    done = jobs.run("submit", jobs.lastpage.source(source(serve(None), **keys)))
    assert (done.returncode, done.stdout) == (2, "")
    assert "credential" in done.stderr and SECRET not in done.stderr


def test_a_job_that_cannot_run_fails_alone(jobs, serve):
    api = serve(cursor_pages(things(5)))
    off, on = jobs.submit(source(api, name="off")), jobs.submit(source(api))
    jobs.work({"LASTPAGE_ROLLOUT_OFF": "off"})
    assert (jobs.status(off)["state"], jobs.status(on)["state"]) == ("failed", "complete")
    assert jobs.result(off).code == 3
    assert "switched off" in jobs.result(off).stderr


def test_arguments_and_limits_are_checked_and_kept(jobs, serve):
    api = serve(cursor_pages(things(50)))
    spec = source(api, params={"status": {"enum": ["open"]}})
    assert jobs.run("submit", jobs.lastpage.source(spec), "--arg", "status=shut").returncode == 2
    job = jobs.submit(spec, "--arg", "status=open", "--max-records", 25)
    (jobs.lastpage.folder / "source.json").unlink()
    jobs.work()
    assert (jobs.result(job).reason, jobs.result(job).ids) == ("record_limit", up_to(25))
    assert api.asked[0].query == {"status": "open"}


def test_only_jobs_that_have_ended_are_removed(jobs, serve):
    spec = source(serve(cursor_pages(things(5))))
    first, second = jobs.submit(spec), jobs.submit(spec)
    jobs.work()
    waiting = jobs.submit(spec)

    def listed():
        return [json.loads(line)["id"] for line in jobs.run("list", "--json").stdout.splitlines()]

    assert jobs.run("remove", waiting).returncode == 2
    assert jobs.run("remove", first).returncode == 0
    jobs.run("remove", "--older-than", "1d")
    assert listed() == [second, waiting]
    jobs.run("remove", "--older-than", "0s")
    assert listed() == [waiting]
    assert jobs.result(first).code == 2
