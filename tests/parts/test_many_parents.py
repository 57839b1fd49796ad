"""One page can name more parents than a walk keeps in its state."""

import json

import pytest

from support.collections import source, things, up_to

FILES = ["--out", "out.jsonl", "--checkpoint", "checkpoint"]


@pytest.fixture
def families(serve):
    def start(count):
        def script(asked):
            parents = [{"id": f"{number:036}"} for number in up_to(count)]
            records = parents if asked.path == "/teams" else things(1, int(asked.path[7:]))
            return {"data": records, "next": None}

        api = serve(script)
        return source(api, path="/teams/${id}", parent={"url": api.url + "/teams"})

    return start


def test_a_stopped_walk_counts_every_parent_and_resumes_them_all(lastpage, families):
    keys = families(520)
    stopped = lastpage.collect(keys, *FILES, "--max-pages", 150, "--receipt", "stopped")
    parts = stopped.report["parts"]
    assert (stopped.reason, len(parts["incomplete"])) == ("page_limit", 100)
    assert parts["complete"] + len(parts["incomplete"]) + parts["unnamed"] == 1 + 520
    assert lastpage.collect(keys, *FILES, "--receipt", "whole").reason == "end_reached"
    lines = (lastpage.folder / "out.jsonl").read_text().splitlines()
    assert sorted(json.loads(line)["id"] for line in lines) == up_to(520)
    assert [lastpage.run("replay", folder).returncode for folder in ("stopped", "whole")] == [3, 0]


def test_a_checkpoint_holds_each_parent_only_a_few_times(lastpage, families):
    assert lastpage.collect(families(400), *FILES).reason == "end_reached"
    assert (lastpage.folder / "checkpoint").stat().st_size < 400 * 1500
