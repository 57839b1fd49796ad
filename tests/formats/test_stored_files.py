"""Files that a release wrote or read must open in every later one. A fixture is never changed."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent.client import Stdio
from support.proxy import proxy_to
from support.scripted import Answer

# These files are at version 1 still. Later folders hold only the formats that have changed.
VERSIONS = [Path(__file__).parent / "v1"]
ENV = {"LASTPAGE_KEY": "a key that only these fixtures use", "TOKEN": "any-token"}


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def stored(request, lastpage):
    shutil.copytree(request.param, lastpage.folder, dirs_exist_ok=True)
    return lastpage.folder


def test_a_source_its_grants_and_its_finished_checkpoint(lastpage, stored):
    records = (stored / "things.jsonl").read_text()
    files = [
        "--out",
        "things.jsonl",
        "--checkpoint",
        "things.checkpoint",
        "--grants",
        "grants.toml",
    ]
    done = lastpage.run("collect", "things.toml", *files, env=ENV)
    assert done.returncode == 0 and "Checked 12 things and reached the end" in done.stderr
    assert (stored / "things.jsonl").read_text() == records


def test_a_walk_keeps_the_id_that_its_preset_had(lastpage, stored, serve):
    projects = [{"projectId": f"p{number}", "name": f"n{number}"} for number in range(3)]

    # The stored cursor has expired, so the walk starts again and must know its two records.
    def script(asked):
        return Answer({}, 400) if "pageToken" in asked.query else {"projects": projects}

    files = ["--out", "projects.jsonl", "--checkpoint", "projects.checkpoint"]
    with proxy_to(serve(script)) as (proxy, _):
        done = lastpage.run("collect", "projects.toml", *files, env=ENV | proxy)
    assert done.returncode == 0, done.stderr
    assert list(map(json.loads, (stored / "projects.jsonl").read_text().splitlines())) == projects


def test_a_cursor_store(lastpage, stored):
    lastpage.home.mkdir()
    with closing(sqlite3.connect(lastpage.home / "cursors.db")) as store:
        store.executescript((stored / "cursors.sql").read_text())
    cases = json.loads((stored / "sealed-state.json").read_text())
    case = next(case for case in cases if "arguments" in case["options"])
    (stored / "things.json").write_text(case["source"])
    with closing(Stdio(lastpage, "things.json", env=ENV).connect()) as server:
        assert server.page(limit=3, **case["options"]["arguments"]).ids == [15, 16, 17]


def test_a_job_store(lastpage, stored):
    lastpage.home.mkdir()
    with closing(sqlite3.connect(lastpage.home / "jobs.db")) as store:
        store.executescript((stored / "jobs.sql").read_text())
    listed = lastpage.run("jobs", "list", "--json").stdout.splitlines()
    complete, stopped = (json.loads(line)["id"] for line in listed)
    assert lastpage.run("jobs", "result", stopped).returncode == 3
    # Its last page is in its checkpoint, so it needs no request.
    lastpage.run("jobs", "retry", stopped)
    lastpage.run("jobs", "work", "--until-idle", env=ENV)
    for job in [complete, stopped]:
        result = lastpage.run("jobs", "result", job)
        assert (result.returncode, result.stdout) == (0, (stored / "things.jsonl").read_text())


def test_a_token_cache_and_a_checkpoint_that_is_bound_to_its_login(lastpage, serve):
    """The checkpoint's next link echoed the access token, which has since expired."""
    shutil.copytree(Path(__file__).parent / "v2/login", lastpage.folder, dirs_exist_ok=True)
    issuer = serve(lambda _: {"access_token": "access-token-2", "refresh_token": "refresh-token-2"})
    api = serve(lambda _: {"data": [{"id": 3, "seen": "access-token-1"}], "next": None})
    source = lastpage.folder / "things.toml"
    source.write_text(source.read_text().replace("ISSUER", issuer.url))
    flags = ["collect", source, "--out", "things.jsonl", "--checkpoint", "things.checkpoint"]
    with proxy_to(api) as (proxy, _):
        done = lastpage.run(*flags, env=ENV | proxy | {"REFRESH": "refresh-token-0"})
    assert done.returncode == 0, done.stderr
    assert b"refresh_token=refresh-token-1" in issuer.asked[0].body
    assert [asked.target for asked in api.asked] == ["/things?after=2&sig=access-token-2"]
    last = (lastpage.folder / "things.jsonl").read_text().splitlines()[-1]
    assert json.loads(last) == {"id": 3, "seen": "LASTPAGE-REDACTED"}
