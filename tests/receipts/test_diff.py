"""`diff`, of two nights' receipts."""

import json

import pytest

from receipts.folders import forge, table
from support.collections import cursor_pages, source, things


@pytest.fixture
def night(receipt, serve):
    api = serve(None)

    def night(records, *flags, **keys):
        api.script = cursor_pages(records) if isinstance(records, list) else lambda _: records
        return receipt(source(api, params={"team": {}}, **keys), *flags)

    return night


@pytest.fixture
def diff(lastpage):
    def diff(old, new):
        done = lastpage.run("diff", old, new)
        diff.lines, diff.stderr = list(map(json.loads, done.stdout.splitlines())), done.stderr
        return done.returncode, [(line["status"], line["id"]) for line in diff.lines]

    return diff


OLD = things(14)
NEW = [{"id": 2, "name": "two", "owner": {"city": "Bern"}}, *things(13, first=3)]


def test_complete_receipts_give_certain_differences(lastpage, night, diff):
    old, new = night(OLD), night(NEW)
    assert diff(old, night(OLD[::-1])) == (0, [])
    assert diff(old, new) == (4, [("changed", 2), ("added", 15), ("removed", 1)])
    fields = {"name": {"old": "thing 2", "new": "two"}, "owner.city": {"new": "Bern"}}
    assert diff.lines[0] == {"status": "changed", "id": 2, "record": NEW[0], "fields": fields}
    assert "1 added, 1 removed, 1 changed. Both lists are complete." in diff.stderr
    header, *rows = table(lastpage.run("diff", old, new, "--format", "csv").stdout)
    assert header[:3] == ["status", "id", "record.id"] and rows[1][:2] == ["added", "15"]


def test_an_incomplete_receipt_makes_nothing_certain_that_is_not(night, diff):
    part = ["--max-records", 12]
    unseen = [("changed", 2), ("not_seen", 1), ("not_seen", 14)]
    assert diff(night(OLD), night(NEW, *part)) == (3, unseen)
    first_seen = [("first_seen", number) for number in (13, 14, 15)]
    assert diff(night(OLD, *part), night(NEW)) == (3, [("changed", 2), *first_seen, ("removed", 1)])
    assert diff(night(OLD, *part), night(OLD, *part)) == (3, [])


@pytest.mark.parametrize("id", ["id", []])
def test_records_are_compared_as_values(night, diff, id):
    def page(record):
        return night(f'{{"data": [{record}], "next": null}}', id=id)

    old = page('{"id": 1, "n": 1.0, "o": {"a": "é", "b": [1, 2]}, "big": 9007199254740993}')
    same = '{"big":9007199254740993,"o":{"b":[1,2],"a":"\\u00e9"},"n":1,"id":1}'
    assert diff(old, page(same)) == (0, [])
    for other in same.replace("[1,2]", "[2,1]"), same.replace("993", "992"):
        found = [("changed", 1)] if id else [("added", None), ("removed", None)]
        assert diff(old, page(other)) == (4, found)


def test_copies_without_an_id_are_counted_and_only_the_last_revision_is(night, diff):
    assert diff(night(["a", "a", "b"], id=[]), night(["b", "a"], id=[])) == (4, [("removed", None)])
    edited = [*things(10), {"id": 1, "name": "one"}]
    assert diff(night(edited, revisions="all"), night(edited[1:], revisions="all")) == (0, [])


def test_receipts_of_different_lists_are_refused(night, diff):
    old = night(OLD)
    for what, other in [
        ("arguments", night(OLD, "--arg", "team=red")),
        ("account", night(OLD, account="acme")),
        ("source", night(OLD, query={"all": 1})),
    ]:
        assert diff(old, other) == (2, []) and f"differ in their {what}" in diff.stderr


def test_a_damaged_receipt_is_named(night, diff):
    old, new = night(OLD), night(OLD, "--max-records", 12)
    forge(new, "report.json", '"complete": false', '"complete": true')
    assert diff(old, new) == (2, []) and "report.json of the new receipt" in diff.stderr
    (old / "records.jsonl").write_text("")
    assert diff(old, old) == (2, []) and "records.jsonl of the old receipt" in diff.stderr
