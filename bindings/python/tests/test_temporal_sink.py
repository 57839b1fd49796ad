"""The activities against a sink, in the races and faults that a server cannot be made to time."""

import asyncio
import dataclasses
import json
import threading
from datetime import timedelta

import pytest
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

import servers.aws
import servers.s3
from lastpage import LastpageError, Source
from lastpage.temporal import _merge
from lastpage.temporal._activities import Activities
from lastpage.temporal._payloads import Order
from lastpage.temporal._sink import open_sink
from lastpage.temporal._worker import _hold
from support.collections import instead
from support.scripted import Answer
from temporal_helpers import (
    EVERYTHING,
    KEY,
    RECORDS,
    REGIONS,
    by_region,
    in_order,
    partitioned,
    records_in,
    until,
)

ORDER = Order(source="things")


class Steps:
    def __init__(self, api, sink):
        sources = _hold([Source.from_dict(partitioned(api))], {}, {}, KEY)
        self.activities = Activities(sources, open_sink(sink), KEY, same_account=False)
        self.environment = ActivityEnvironment()
        self.folder = sink / "things" / self.environment.info.workflow_run_id
        self.planned = asyncio.run(self.environment.run(self.activities.plan, ORDER))

    def walk(self, share):
        return self.environment.run(self.activities.walk, ORDER, self.planned, share)

    def walk_all(self):
        return [asyncio.run(self.walk(share)) for share in range(len(REGIONS))]

    def merge(self, walked):
        return asyncio.run(self.environment.run(self.activities.merge, ORDER, self.planned, walked))


@pytest.fixture
def steps(serve, tmp_path):
    return Steps(serve(by_region), tmp_path / "sink")


def test_an_attempt_that_was_given_up_on_cannot_corrupt_its_share(serve, tmp_path):
    release = threading.Event()
    stale = Answer({"data": [{"id": "stale"}], "next": None}, release=release)
    api = serve(instead([3], stale, by_region))
    steps = Steps(api, tmp_path / "sink")

    async def scenario():
        zombie = asyncio.create_task(steps.walk(0))
        await until(lambda: len(api.asked) == 3)
        await steps.walk(0)
        release.set()
        return await zombie

    walked = [asyncio.run(scenario()), *steps.walk_all()[1:]]
    assert steps.merge(walked)["complete"]
    assert in_order(records_in(steps.folder)) == EVERYTHING


def test_a_share_heartbeats_its_position_while_it_waits(serve, tmp_path):
    release, beats = threading.Event(), []
    api = serve(
        lambda asked: Answer(by_region(asked), release=release if asked.number == 3 else None)
    )
    steps = Steps(api, tmp_path / "sink")
    timeout = timedelta(milliseconds=40)
    steps.environment.info = dataclasses.replace(steps.environment.info, heartbeat_timeout=timeout)

    def on_heartbeat(position):
        if len(api.asked) == 3 and not release.is_set():
            beats.append(dict(position))
        if len(beats) == 3:
            release.set()

    steps.environment.on_heartbeat = on_heartbeat
    asyncio.run(steps.walk(1))
    assert beats == [beats[0]] * 3 and beats[0]["share"] == 1 and beats[0]["items"] >= 2


def test_a_share_that_failed_for_good_keeps_its_records_and_is_not_complete(steps):
    walked = steps.walk_all()
    report = steps.merge([walked[0], None, *walked[2:]])
    assert not report["complete"]
    assert report["parts"]["incomplete"] == [{"part": "us", "reason": "request_failed"}]
    assert in_order(records_in(steps.folder)) == EVERYTHING


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "is damaged"),
        (lambda path: path.write_bytes(path.with_stem("00000001").read_bytes()), "does not follow"),
    ],
)
def test_a_harmed_sink_gives_no_verdict(steps, harm, message):
    walked = steps.walk_all()
    harm(steps.folder / "shares/1/00000002.gz")
    with pytest.raises(ApplicationError, match=f"shares/1/00000002.gz {message}") as failure:
        steps.merge(walked)
    assert failure.value.non_retryable and not (steps.folder / "report.json").exists()


def test_a_merge_can_be_run_again_and_splits_its_files(steps, monkeypatch):
    monkeypatch.setattr(_merge, "FILE_BYTES", len(json.dumps(RECORDS["eu"])))
    walked = steps.walk_all()
    assert steps.merge(walked) == steps.merge(walked)
    assert len(list(steps.folder.glob("records/*"))) > 1
    assert in_order(records_in(steps.folder)) == EVERYTHING


def test_a_sink_that_cannot_be_written_is_tried_again(steps):
    (steps.folder / "shares").touch()
    with pytest.raises(ApplicationError, match="Not a directory") as failure:
        asyncio.run(steps.walk(0))
    assert (failure.value.type, failure.value.non_retryable) == ("store_failed", False)


@pytest.mark.parametrize("place", ["", "gs://bucket/prefix", "s3://"])
def test_a_sink_is_a_folder_or_a_bucket(place):
    with pytest.raises(LastpageError, match="A sink is a folder, or"):
        open_sink(place)


def test_an_s3_server_that_overwrites_is_refused(tmp_path, monkeypatch):
    with servers.s3.serve(tmp_path) as url:
        origin, _, bucket = url.rpartition("/")
        for name, value in (servers.aws.ENV | {"AWS_ENDPOINT_URL": origin}).items():
            monkeypatch.setenv(name, value)
        with pytest.raises(LastpageError, match="ignores `If-None-Match`"):
            open_sink(f"s3://{bucket}/walks")
