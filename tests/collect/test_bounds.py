"""A run that passes the host's bound on the component ends alone, and as incomplete."""

import json
from contextlib import closing

from agent.client import Stdio
from support.collections import cursor_pages, source, things, up_to

TIGHT = ["--max-memory", 16]


def third_page_too_large(asked):
    page = cursor_pages(things(40))(asked)
    return page | {"padding": "x" * 20_000_000} if asked.query.get("cursor") == "at20" else page


def test_collect_keeps_its_records_and_can_resume_with_more_room(lastpage, serve):
    keys = source(serve(third_page_too_large))
    run = lastpage.collect(keys, *TIGHT)
    assert (run.reason, run.ids) == ("engine_failed", up_to(20))
    assert run.report["counts"]["distinct"] == 20
    assert "--max-memory" in run.stderr
    files = ["--out", "out.jsonl", "--checkpoint", "checkpoint"]
    assert lastpage.collect(keys, *TIGHT, *files).reason == "engine_failed"
    assert lastpage.collect(keys, *files).reason == "end_reached"
    lines = (lastpage.folder / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == up_to(40)


def test_verify_and_a_job_end_as_incomplete(lastpage, serve):
    path = lastpage.source(source(serve(third_page_too_large)))
    (lastpage.folder / "ids.txt").write_text("\n".join(map(str, up_to(40))))
    verified = lastpage.run("verify", path, "--manifest", "ids.txt", *TIGHT)
    assert (verified.returncode, verified.stdout) == (3, "")
    job = lastpage.run("jobs", "submit", path).stdout.strip()
    assert lastpage.run("jobs", "work", "--until-idle", *TIGHT).returncode == 0
    result = lastpage.run("jobs", "result", job)
    assert (result.returncode, len(result.stdout.splitlines())) == (3, 20)


def test_a_server_goes_on_serving(lastpage, serve):
    path = lastpage.source(source(serve(third_page_too_large)), "things")
    with closing(Stdio(lastpage, path, *TIGHT).connect()) as server:
        scan = server.scan()
        assert (scan["any"], scan.reason) == ("unknown", "engine_failed")
        assert server.page(limit=30).code == "request_failed"
        assert server.page().ids == up_to(15)
