"""The command, the Python package and the JavaScript package run one component alike."""

import itertools
import json
import subprocess
from contextlib import ExitStack

import pytest

from presets.corpus import cases
from support.collections import OFFSET, cursor_pages, position_pages, source, things, up_to
from support.command import BINARY, ROOT, Lastpage
from support.divided import DIVIDED

PYTHON = str(ROOT / ".tools/python/bin/python")
HOSTS = {
    "rust": [BINARY],
    "python": [PYTHON, ROOT / "bindings/python/examples/collect.py"],
    "js": ["node", ROOT / "bindings/js/examples/collect.mjs"],
}
COLLECTORS = {
    "python": [PYTHON, ROOT / "tests/hosts/collect_each.py"],
    "js": ["node", ROOT / "tests/hosts/collect_each.mjs"],
}
TOOL_CALLERS = {
    "python": [PYTHON, ROOT / "tests/hosts/call_sealed.py"],
    "js": ["node", ROOT / "tests/hosts/call_sealed.mjs"],
}
ENV = {
    "LASTPAGE_KEY": "one key that every host is given!",
    "AWS_ACCESS_KEY_ID": "dummykey",
    "AWS_SECRET_ACCESS_KEY": "dummysecret",
    "AWS_REGION": "us-east-1",
}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """One process for each package, since starting one takes longer than most walks do."""
    env = Lastpage(tmp_path_factory.mktemp("packages")).environment(ENV)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with ExitStack() as started:
        yield {
            host: started.enter_context(subprocess.Popen(argv, env=env, **pipes))
            for host, argv in COLLECTORS.items()
        }


def run(lastpage, *argv):
    done = subprocess.run(
        list(map(str, argv)),
        capture_output=True,
        check=False,
        encoding="utf-8",
        env=lastpage.environment(ENV),
        cwd=lastpage.folder,
        timeout=300,
    )
    assert done.returncode in (0, 3), done.stderr
    return done


def collect(lastpage, host, spec, *flags):
    argv = ["collect", lastpage.source(spec), "--report", "report.json", *flags]
    done = run(lastpage, *HOSTS[host], *argv)
    return done, json.loads((lastpage.folder / "report.json").read_text())


def walk(lastpage, packages, host, spec, limits):
    """Gives the records as text, and the report."""
    pages, seconds = limits.get("max_pages"), limits.get("max_seconds")
    if host == "rust":
        flags = ["--max-pages", pages] if pages else []
        flags += ["--max-time", f"{seconds}s"] if seconds else []
        done, report = collect(lastpage, host, spec, *flags)
        return done.stdout.split("\n")[:-1], report
    asked = [str(lastpage.source(spec)), pages, seconds and f"{seconds}s"]
    print(json.dumps(asked), file=packages[host].stdin, flush=True)
    return json.loads(packages[host].stdout.readline())


def comparable(lines, report, api):
    """Each host has had a server on another port, at another time."""
    del report["scope"]["started_at"], report["scope"]["finished_at"]
    del report["evidence"]["source_digest"]
    return json.loads(json.dumps([lines, report]).replace(api.url, "ORIGIN"))


@pytest.mark.parametrize("case", cases(), ids=str)
def test_the_corpus_gives_the_same_records_and_reports(lastpage, packages, case):
    outcomes = []
    for host in HOSTS:
        with case.serve() as served:
            lines, report = walk(lastpage, packages, host, served.source, case.limits)
        served.check(list(map(json.loads, lines)), report)
        outcomes.append(comparable(lines, report, served.api))
    assert outcomes == [outcomes[0]] * len(HOSTS)


@pytest.mark.parametrize("case", DIVIDED, ids=str)
def test_a_walk_of_several_walks_gives_the_same(lastpage, packages, serve, case):
    api, outcomes = serve(case.script), []
    for host in HOSTS:
        lines, report = walk(lastpage, packages, host, case.source(api), {})
        assert (report["reason"], len(set(lines))) == (case.reason, case.count)
        # Parts are fetched at once, so the order varies.
        outcomes.append(comparable(sorted(lines), report, api))
    assert outcomes == [outcomes[0]] * len(HOSTS)


def test_each_host_resumes_the_checkpoint_of_another(lastpage, serve):
    spec = source(serve(position_pages(things(45))), OFFSET)
    flags = ["--out", "out.jsonl", "--checkpoint", "walk.checkpoint", "--max-records", 7]
    order = ["rust", "python", "js", "rust", "js", "python", "rust"]
    reasons = [collect(lastpage, host, spec, *flags)[1]["reason"] for host in order]
    assert reasons == ["record_limit"] * 6 + ["end_reached"]
    lines = (lastpage.folder / "out.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == things(45)


def test_a_sealed_cursor_of_one_host_continues_in_another(lastpage, serve):
    path = lastpage.source(source(serve(cursor_pages(things(55))), name="things"))
    cursor, ids = "", []
    for caller in itertools.islice(itertools.cycle(TOOL_CALLERS.values()), 4):
        page = json.loads(run(lastpage, *caller, path, cursor).stdout)
        cursor, ids = page["next_cursor"], ids + [item["id"] for item in page["items"]]
    assert (cursor, ids, page["coverage"]["complete"]) == (None, up_to(55), True)
