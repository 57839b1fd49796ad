import json

import pytest

from support.collections import CURSOR, QUICK, up_to
from support.scripted import Answer
from support.searches import page_of


def tracker(issues, gone=()):
    """Issue N has N comments, numbered from 1 within it."""

    def script(asked):
        if asked.path.endswith("/issues"):
            return page_of(issues, asked)
        number = int(asked.path.split("/")[-2])
        comments = [{"id": at} for at in up_to(number)]
        return Answer("gone", 404) if number in gone else page_of(comments, asked)

    return script


def issues(count):
    return [{"id": 100 + number, "number": number} for number in up_to(count)]


def comments(api, **keys):
    return {
        "url": api.url + "/issues/${number}/comments",
        "records": "data",
        "retry": QUICK,
        "paging": CURSOR,
        "parent": {"url": api.url + "/issues?state=all"},
    } | keys


def test_every_comment_of_every_issue(lastpage, serve):
    source = comments(serve(tracker(issues(25))))
    run = lastpage.collect(source)
    found = sorted((record["_parent"]["number"], record["id"]) for record in run.records)
    assert found == [(number, at) for number in up_to(25) for at in up_to(number)]
    assert (run.reason, run.report["parts"]["complete"]) == ("end_reached", 26)
    assert run.report["scope"]["filter"] == {"parent.state": "all"}
    answer = json.loads(lastpage.run("scan", lastpage.source(source), "--where", "id=1").stdout)
    assert answer["matches"] == 25


def test_a_child_that_fails_is_named_unless_a_rule_explains_it(lastpage, serve):
    api = serve(tracker(issues(5), gone=[3]))
    run = lastpage.collect(comments(api))
    assert run.report["parts"]["incomplete"] == [{"part": "number=3", "reason": "request_failed"}]
    assert (run.reason, len(run.ids)) == ("request_failed", 12)
    excused = lastpage.collect(comments(api, rules=[{"status": [404], "then": "empty"}]))
    assert (excused.reason, len(excused.ids)) == ("end_reached", 12)


def test_the_rule_for_a_vanished_parent_does_not_excuse_a_missing_parent_list(lastpage, serve):
    api = serve(lambda _: Answer("gone", 404))
    run = lastpage.collect(comments(api, rules=[{"status": [404], "then": "empty"}]))
    assert run.reason == "request_failed"


@pytest.mark.parametrize(
    ("keys", "reason"),
    [({"kind": "search"}, "search"), ({"paging": CURSOR | {"next": "nxt"}}, "contradiction")],
)
def test_a_parent_list_that_is_not_proved_spoils_the_whole(lastpage, serve, keys, reason):
    source = comments(serve(tracker(issues(12))))
    source["parent"] |= keys
    run = lastpage.collect(source)
    assert run.reason == reason
    assert run.report["parts"]["incomplete"] == [{"part": "the parent list", "reason": reason}]


def test_a_parents_value_stays_data(lastpage, serve):
    keys = ["a/b?c", "..", None, "x OR y", 2**70, "a/b?c"]
    parents = [{"id": at, "key": key} for at, key in enumerate(keys)]
    api = serve(lambda asked: {"data": parents if asked.path == "/issues" else []})
    run = lastpage.collect(comments(api, url=api.url + "/of/${key}", concurrency=1))
    assert [asked.target for asked in api.asked[1:]] == [
        "/of/a%2Fb%3Fc",
        "/of/x%20OR%20y",
        f"/of/{2**70}",
    ]
    assert (run.reason, len(run.report["parts"]["incomplete"])) == ("bad_response", 2)
    api.asked.clear()
    lastpage.collect(comments(api, url=api.url + "/of?q=parent:${key}"))
    assert [asked.query["q"] for asked in api.asked[1:]] == [f"parent:{2**70}"]


def test_a_parent_can_have_parts_and_share_a_path_argument(lastpage, serve):
    def script(asked):
        state = asked.query.get("state")
        return tracker(issues(14)[state == "open" :: 2])(asked)

    api = serve(script)
    parent = {
        "url": api.url + "/{repo}/issues?state=${value}",
        "partitions": {"values": ["open", "closed"]},
    }
    source = comments(api, parent=parent, params={"repo": {"in": "path"}})
    flags = [
        "--arg",
        "repo=log",
        "--out",
        "out.jsonl",
        "--checkpoint",
        "checkpoint",
        "--max-pages",
        3,
    ]
    runs = [lastpage.collect(source, *flags) for _ in range(8)]
    assert (runs[0].reason, runs[-1].reason) == ("page_limit", "end_reached")
    lines = (lastpage.folder / "out.jsonl").read_text().splitlines()
    assert len(lines) == len(set(lines)) == sum(up_to(14))
    assert api.asked[0].path == "/log/issues"
    assert runs[-1].report["scope"]["filter"] == {"repo": "log", "parent.state": ["open", "closed"]}
    assert "outside the 2 listed values" in runs[-1].report["statement"]


def test_a_childs_own_parent_field_is_not_written_over(lastpage, serve):
    children = [{"id": 1, "_parent": "a"}, {"id": 1, "_parent": "b"}]
    api = serve(lambda asked: {"data": issues(1) if asked.path == "/issues" else children})
    run = lastpage.collect(comments(api, id=["id", "_parent"]))
    assert (run.reason, run.records) == ("unverified", children)


def test_what_the_parent_leaves_out_is_in_the_statement(lastpage, serve):
    api = serve(lambda _: [])
    url = api.url + "/repos/a/b/issues"
    source = {"url": url + "/${number}/comments", "preset": "github", "parent": {"url": url}}
    assert "closed issues" in lastpage.collect(source).report["statement"]


@pytest.mark.parametrize(
    ("parent", "cause"),
    [
        ({"url": "http://127.0.0.2:1/issues"}, "same host"),
        ({"recrods": "data"}, "`parent.recrods`: unknown key"),
        ({"auth": {"type": "bearer", "env": "X"}}, "whole source"),
    ],
)
def test_a_mistake_in_the_parent_is_named(lastpage, serve, parent, cause):
    source = comments(serve(tracker([])))
    source["parent"] |= parent
    run = lastpage.collect(source)
    assert run.code == 2
    assert cause in run.stderr
