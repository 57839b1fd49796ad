"""Each record once, and none taken for another."""

import pytest

from support.collections import (
    CURSOR,
    OFFSET,
    cursor_pages,
    instead,
    position_pages,
    source,
    things,
)
from support.scripted import Answer


@pytest.mark.parametrize(("revisions", "ids"), [("first", [1, 2, 3]), ("all", [1, 2, 2, 3])])
def test_repeats_and_revisions(lastpage, serve, revisions, ids):
    records = [*things(2), things(1)[0], {"id": 2, "name": "edited"}, *things(1, 3)]
    result = lastpage.collect(source(serve(cursor_pages(records, 2)), revisions=revisions))
    counts = result.report["counts"]
    assert (result.reason, result.ids) == ("end_reached", ids)
    assert (counts["distinct"], counts["duplicates"], counts["revised"]) == (len(ids), 1, 1)


@pytest.mark.parametrize(
    ("id", "records"),
    [
        ("id", [{"id": 1}, {"id": "1"}, {"id": 2**64}, {"id": 2**64 + 1}]),
        ("id", [{"id": None}, {"id": None}, {"id": ""}, {"id": ""}, {}, {}]),
        (
            ["a", "b"],
            [{"a": "x", "b": "yz"}, {"a": "xy", "b": "z"}, {"a": "x"}, {"a": "x", "c": 1}],
        ),
        ("$", ["a", "b", 3]),
        ([], [{"id": 1}, {"id": 1}, {"id": 1}]),
    ],
)
def test_different_records_are_all_delivered(lastpage, serve, id, records):
    result = lastpage.collect(source(serve(cursor_pages(records, 1)), id=id))
    assert (result.reason, result.records) == ("end_reached", records)


@pytest.mark.parametrize("count", [3, 35])
@pytest.mark.parametrize("paging", [OFFSET, {"style": "page", "param": "page"}])
def test_records_without_id_whose_fields_change_order(lastpage, serve, paging, count):
    def record(number, turn):
        inner = dict([("x", [number, 0]), ("y", 2)][::turn])
        return dict([("n", number), ("inner", inner)][::turn])

    def script(asked):
        turn = 1 if asked.number % 2 else -1
        return position_pages([record(number, turn) for number in range(count)])(asked)

    result = lastpage.collect(source(serve(script), paging, id=[]))
    assert (result.reason, result.records) == ("end_reached", [record(n, 1) for n in range(count)])


def test_a_few_records_that_share_an_id_and_take_turns(lastpage, serve):
    records = [{"id": n % 23, "name": f"thing {n}", "n": n} for n in range(26)]
    result = lastpage.collect(
        source(serve(position_pages(records)), {"style": "page", "param": "page"})
    )
    assert result.reason == "contradiction"


def test_a_second_pass_repeats_no_revision(lastpage, serve):
    records = [{"id": 3 if number == 25 else number, "n": number} for number in range(45)]
    paging = {"style": "page", "param": "page"}
    api = serve(lambda asked: {"data": records[int(asked.query.get("page", 1)) * 10 - 10 :][:10]})
    result = lastpage.collect(source(api, paging, revisions="all"))
    assert (result.reason, result.records) == ("end_reached", records)


def test_a_feed_may_change_a_record_back(lastpage, serve):
    records = [{"id": 1, "state": state} for state in ["on", "off", "on"]]
    result = lastpage.collect(source(serve(cursor_pages(records, 1)), revisions="all"))
    assert (result.reason, result.records) == ("end_reached", records)


def test_one_id_with_two_contents_on_a_page_loses_neither(lastpage, serve):
    records = [{"id": number // 2, "n": number} for number in range(9)]
    result = lastpage.collect(source(serve(cursor_pages(records, 3))))
    assert (result.reason, result.records) == ("contradiction", records)


def test_a_restart_delivers_identical_records_without_ids_once_each(lastpage, serve):
    records = [{"line": number % 4} for number in range(25)]
    api = serve(instead([3], Answer({}, 410), cursor_pages(records)))
    result = lastpage.collect(source(api, CURSOR | {"on_stale": "restart"}, id=[]))
    assert (result.reason, result.records) == ("end_reached", records)
    assert result.report["counts"]["restarts"] == 1


@pytest.mark.parametrize("paging", [OFFSET, {"style": "page", "param": "page"}])
def test_identical_records_without_ids_survive_the_checks_on_positions(lastpage, serve, paging):
    records = [{"line": number % 7} for number in range(45)]
    result = lastpage.collect(source(serve(position_pages(records)), paging, id=[]))
    assert result.reason == "end_reached"
    assert sorted(map(str, result.records)) == sorted(map(str, records))


def test_the_order_of_fields_is_not_content(lastpage, serve):
    result = lastpage.collect(source(serve(cursor_pages([{"id": 1, "a": 2}, {"a": 2, "id": 1}]))))
    assert (result.reason, result.ids, result.report["counts"]["revised"]) == (
        "end_reached",
        [1],
        0,
    )
