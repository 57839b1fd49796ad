"""The workflow on a real Temporal server."""

import asyncio
import json
import os
import subprocess
import sys
import threading
import uuid
from contextlib import ExitStack, asynccontextmanager

import botocore.session
import pytest
from temporalio.client import Client, WorkflowFailureError

import servers.temporal
from lastpage import LastpageError, Source
from lastpage.temporal import start, worker
from servers.process import HOST, free_port, running, tool
from support.collections import cursor_pages, source, start_of, things
from support.divided import DIVIDED
from support.scripted import Answer
from temporal_helpers import (
    EVERYTHING,
    KEY,
    RECORDS,
    REGIONS,
    TOKEN,
    by_region,
    in_order,
    partitioned,
    records_in,
    repeats,
    until,
    verdict,
)

WORKER = [sys.executable, "-m", "lastpage.temporal"]
COMPARED = ("values leave a gap", "a window is split", "a child is gone")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with servers.temporal.serve(tmp_path_factory.mktemp("temporal")) as address:
        yield address


class Cluster:
    """A task queue and a folder sink for one test."""

    def __init__(self, address, sink):
        self.address, self.sink, self.queue = address, sink, str(uuid.uuid4())

    async def connect(self):
        return await Client.connect(self.address)

    @asynccontextmanager
    async def working(self, spec, sink=None, key=KEY, **options):
        sources, sink = [Source.from_dict(spec)], sink or self.sink
        client = await self.connect()
        async with worker(client, sources, sink, task_queue=self.queue, key=key, **options):
            yield

    async def start(self, name="things", arguments=None, **options):
        ids = {"id": str(uuid.uuid4()), "task_queue": self.queue}
        return await start(await self.connect(), name, arguments, **ids, **options)

    def collect(self, spec, workers=None, **options):
        async def scenario():
            async with self.working(spec, **workers or {}):
                job = await self.start(**options)
                return job, await job.report()

        return run(scenario())

    def records(self, job):
        return in_order(records_in(self.sink / job.folder))


@pytest.fixture
def cluster(address, tmp_path):
    return Cluster(address, tmp_path / "sink")


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario, 240))


def all_of(history):
    return b"".join(event.SerializeToString() for event in history.events)


def held_at(position, release):
    """Holds back each region's page at `position`, and lists the regions that are waiting."""
    waiting = []

    def script(asked):
        if start_of(asked) != position or release.is_set():
            return by_region(asked)
        waiting.append(asked.query["region"])
        return Answer(by_region(asked), release=release)

    return script, waiting


def test_two_workers_finish_exactly_when_one_is_killed(cluster, serve, command):
    release = threading.Event()
    script, waiting = held_at(30, release)
    api = serve(script)
    spec = partitioned(api, auth={"type": "bearer", "env": "TOKEN"})
    argv = [*WORKER, command.source(spec), "--sink", cluster.sink, "--task-queue", cluster.queue]
    env = {"TEMPORAL_ADDRESS": cluster.address, "LASTPAGE_KEY": KEY, "TOKEN": TOKEN}

    async def scenario(doomed):
        job = await cluster.start(heartbeat_timeout=5)
        # Each worker has two slots, so both are now half way through two regions.
        await until(lambda: set(waiting) == set(REGIONS))
        doomed.kill()
        doomed.wait()
        release.set()
        return job, await job.report(), await job.handle.fetch_history()

    with ExitStack() as started:
        workers = []
        for _ in range(2):
            workers.append(subprocess.Popen([*argv, "--slots=2"], env=command.environment(env)))
            started.enter_context(workers[-1])
            started.callback(workers[-1].kill)
        job, report, history = run(scenario(workers[0]))
        workers[1].terminate()
        assert workers[1].wait() == 0

    assert report.complete and cluster.records(job) == EVERYTHING
    assert json.loads((cluster.sink / job.folder / "report.json").read_text()) == report.to_dict()
    # The dead worker's two shares went on from their checkpoints.
    assert sorted(repeats(api)) == [0, 0, 1, 1]
    assert {asked.headers["authorization"] for asked in api.asked} == {f"Bearer {TOKEN}"}

    recorded = all_of(history)
    assert b"reached the end" in recorded, "payloads are readable, so the search is fair"
    kept = b"".join(path.read_bytes() for path in cluster.sink.rglob("*.json"))
    for secret in (TOKEN, KEY, "a-private-note", "thing 1"):
        assert secret.encode() not in recorded + kept

    alone = command.collect(spec, env={"TOKEN": TOKEN})
    assert (verdict(alone.report), in_order(alone.records)) == (verdict(report), EVERYTHING)
    assert alone.report["counts"]["distinct"] == report["counts"]["distinct"]


def test_a_failing_partition_is_named_and_can_be_resumed(cluster, serve, command):
    broken = {"asia"}

    def script(asked):
        is_down = asked.query["region"] in broken and start_of(asked) == 20
        return Answer(status=403) if is_down else by_region(asked)

    api = serve(script)
    spec = partitioned(api)
    job, report = cluster.collect(spec, tries=2)
    assert (report.complete, report.reason) == (False, "request_failed")
    assert report["parts"]["incomplete"] == [{"part": "asia", "reason": "request_failed"}]
    assert "asia" in report.statement
    fetched = [record for record in EVERYTHING if record not in RECORDS["asia"][20:]]
    assert cluster.records(job) == fetched
    assert repeats(api) == [0, 0, 1, 0]

    broken.clear()
    job, resumed = cluster.collect(spec, resume=job.run_id)
    assert resumed.complete and cluster.records(job) == EVERYTHING
    assert repeats(api) == [0, 0, 2, 0]

    broken.add("asia")
    alone = command.collect(spec)
    assert (verdict(alone.report), in_order(alone.records)) == (verdict(report), fetched)


@pytest.mark.parametrize("case", [case for case in DIVIDED if case.name in COMPARED], ids=str)
def test_the_verdict_and_records_are_those_of_the_command(cluster, serve, command, case):
    spec = case.source(serve(case.script)) | {"name": "things"}
    (job, report), alone = cluster.collect(spec, tries=1), command.collect(spec)
    assert (report.reason, verdict(report)) == (case.reason, verdict(alone.report))
    lines = (cluster.sink / job.folder / "records/00000.jsonl").read_text().splitlines()
    assert (len(lines), sorted(lines)) == (case.count, sorted(alone.stdout.splitlines()))


def test_cancelling_keeps_what_was_fetched(cluster, serve):
    release = threading.Event()
    script, waiting = held_at(20, release)

    async def scenario():
        async with cluster.working(partitioned(serve(script)), max_concurrent_activities=2):
            job = await cluster.start(heartbeat_timeout=4)
            await until(lambda: len(waiting) == 2)
            await job.handle.cancel()
            return job, await job.report()

    job, report = run(scenario())
    release.set()
    assert (report.complete, report.reason, len(waiting)) == (False, "cancelled", 2)
    assert cluster.records(job) == in_order(RECORDS[waiting[0]][:20] + RECORDS[waiting[1]][:20])


def test_a_plain_source_is_one_share_with_arguments_a_caller_and_limits(cluster, serve):
    api = serve(cursor_pages(things(45)))
    spec = source(api, name="things", params={"status": {}})
    workers = {"auth": {"things": lambda caller: f"token-of-{caller}"}}
    options = {"arguments": {"status": "open"}, "caller": "ann", "max_pages": 2, "tries": 2}
    job, report = cluster.collect(spec, workers, **options)
    assert (report.reason, cluster.records(job)) == ("page_limit", things(40))
    seen = {(asked.query["status"], asked.headers["authorization"]) for asked in api.asked}
    assert seen == {("open", "Bearer token-of-ann")}


@pytest.fixture
def s3(tmp_path, monkeypatch):
    port = free_port()
    argv = [tool("venv/bin/python"), "-m", "moto.server", f"--host={HOST}", f"--port={port}"]
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{port}")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    with running(argv, tmp_path, port, {"AWS_EC2_METADATA_DISABLED": "true"}):
        client = botocore.session.Session().create_client("s3", "us-east-1")
        client.create_bucket(Bucket="audits")
        yield client


def test_the_sink_can_be_s3(cluster, serve, s3):
    spec = partitioned(serve(by_region))
    job, report = cluster.collect(spec, {"sink": "s3://audits/a prefix/"})

    def read(name):
        return s3.get_object(Bucket="audits", Key=f"a prefix/{job.folder}/{name}")["Body"].read()

    assert report.complete and json.loads(read("report.json")) == report.to_dict()
    assert in_order(map(json.loads, read("records/00000.jsonl").splitlines())) == EVERYTHING
    with pytest.raises(LastpageError, match="s3://absent/lastpage-sink: NoSuchBucket"):
        cluster.collect(spec, {"sink": "s3://absent"})


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        ({"key": "another key, which is long enough too"}, "bad_key", "same LASTPAGE_KEY"),
        ({"sink": "elsewhere"}, "bad_checkpoint", "same sink"),
    ],
)
def test_a_worker_that_is_set_up_differently_fails_the_workflow(
    cluster, serve, monkeypatch, tmp_path, change, code, message
):
    monkeypatch.chdir(tmp_path)
    release = threading.Event()
    script, waiting = held_at(20, release)
    spec = partitioned(serve(script))

    async def scenario():
        async with cluster.working(spec):
            job = await cluster.start()
            await until(lambda: waiting)
        async with cluster.working(spec, **change):
            with pytest.raises(LastpageError, match=message) as refusal:
                await job.report()
        return job, refusal.value

    job, error = run(scenario())
    release.set()
    assert error.code == code and not (cluster.sink / job.folder / "report.json").exists()


def test_bad_input_fails_the_workflow_with_its_cause(cluster, serve):
    api = serve(by_region)
    refusals = [
        ("things", "bad_options", "an object that names a source"),
        ({"source": "../things"}, "bad_source", "no source named `../things`. It has things."),
        ({"source": "things", "sink": "/"}, "bad_options", "`sink` is not a key"),
        ({"source": "things", "tries": 0}, "bad_options", "`tries` is a whole number"),
        ({"source": "things", "resume": "../x"}, "bad_options", "`resume` is the run id"),
        ({"source": "things", "resume": str(uuid.uuid4())}, "bad_checkpoint", "has no things/"),
        ({"source": "things", "arguments": {"colour": "red"}}, "bad_arguments", "colour"),
        ({"source": "things", "max_time": "soon"}, "bad_options", "max_time"),
    ]

    async def scenario():
        client = await cluster.connect()
        async with cluster.working(partitioned(api)):
            for given, code, message in refusals:
                ids = {"id": str(uuid.uuid4()), "task_queue": cluster.queue}
                with pytest.raises(WorkflowFailureError) as failure:
                    await client.execute_workflow("lastpage.collect", given, **ids)
                assert failure.value.cause.type == code and message in failure.value.cause.message

    run(scenario())
    assert not api.asked


def test_a_credential_that_cannot_be_had_fails_the_workflow_and_shows_nothing(cluster, serve):
    def auth(_):
        raise ValueError(f"the vault refused {TOKEN}")

    async def scenario():
        async with cluster.working(partitioned(serve(by_region)), auth={"things": auth}):
            job = await cluster.start()
            with pytest.raises(LastpageError, match="There is no credential"):
                await job.report()
            return all_of(await job.handle.fetch_history())

    recorded = run(scenario())
    assert b"There is no credential" in recorded and TOKEN.encode() not in recorded


def test_a_worker_with_no_key_does_not_start():
    argv = [*WORKER, "things.toml", "--sink", "sink"]
    done = subprocess.run(argv, env=os.environ, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "Set LASTPAGE_KEY to the same" in done.stderr
