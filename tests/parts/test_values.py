import json
import threading

import pytest

from support.collections import OFFSET, things, up_to
from support.scripted import Answer
from support.searches import REGIONS, by_region, page_of, region_source, regional


def test_the_parts_make_the_whole_and_are_checked_against_its_total(lastpage, serve):
    api = serve(by_region(regional(130)))
    run = lastpage.collect(region_source(api, total="total"))
    assert (run.reason, sorted(run.ids)) == ("end_reached", up_to(130))
    assert run.report["parts"] == {"complete": 4, "incomplete": [], "unnamed": 0}
    assert run.report["scope"]["filter"] == {"region": REGIONS}
    assert run.report["scope"]["excludes"] == []
    assert run.report["counts"]["requests"] == len(api.asked) == 17
    assert "records_stay_in_their_part" in run.report["evidence"]["assumptions"]


def test_a_value_that_was_left_out_is_a_gap(lastpage, serve):
    run = lastpage.collect(
        region_source(serve(by_region(regional(40))), REGIONS[:3], total="total")
    )
    assert (run.reason, len(run.ids)) == ("contradiction", 30)
    assert "leave a gap" in run.stderr


@pytest.mark.parametrize("keys", [{}, {"total": "total"}])
def test_parts_that_may_not_be_all_say_so(lastpage, serve, keys):
    source = region_source(serve(by_region(regional(40))), **keys)
    source["partitions"] = {"values": ["eu", "us"], "subset": bool(keys)}
    run = lastpage.collect(source)
    assert (run.reason, len(run.ids)) == ("end_reached", 20)
    assert "outside the 2 listed values" in run.report["statement"]


@pytest.mark.parametrize(
    ("keys", "total"),
    [({"id": []}, 20), ({"partitions": {"values": ["eu", "us"], "tag": True}}, 20), ({}, 5)],
)
def test_a_total_that_cannot_rule_out_a_gap_does_not_widen_the_scope(lastpage, serve, keys, total):
    api = serve(lambda asked: {"data": things(10), "total": 10 if asked.query else total})
    run = lastpage.collect(region_source(api, ["eu", "us"], total="total", **keys))
    assert "outside the 2 listed values" in run.report["statement"]
    assert "total" not in run.report["evidence"]["checks"]


@pytest.mark.parametrize("values", [["apps", "users"], ["users", "apps"]])
def test_a_presets_view_of_each_part_counts(lastpage, serve, values):
    api = serve(lambda asked: [{"id": asked.path}])
    source = {"preset": "okta", "partitions": {"values": values}}
    listed = lastpage.collect(source | {"url": api.url + "/api/v1/${value}"})
    assert listed.reason == "end_reached" and "deprovisioned users" in listed.report["statement"]
    assert lastpage.collect(source | {"url": api.url + "/api/v1/${value}?q=ann"}).reason == "search"


def test_parts_with_different_kinds_of_id_are_not_proved(lastpage, serve):
    twins = [{"id": 2, "name": "a"}, {"id": 2, "name": "b"}]
    api = serve(lambda asked: {"data": things(1) if asked.query["region"] == "eu" else twins})
    variants = [{"when": {"query.region": "us"}, "set": {"id": "name"}}]
    assert (
        lastpage.collect(region_source(api, ["eu", "us"], variants=variants)).reason == "unverified"
    )


def test_a_record_that_moves_behind_the_walk_is_found_by_the_second_reading(lastpage, serve):
    records = regional(40)

    def script(asked):
        if asked.query.get("region") == "us":
            records[2]["region"] = "eu"
        return by_region(records)(asked)

    run = lastpage.collect(region_source(serve(script), total="total", concurrency=1))
    assert (run.reason, sorted(run.ids)) == ("end_reached", up_to(40))


def test_a_failing_part_is_named_and_the_others_are_kept(lastpage, serve):
    run = lastpage.collect(region_source(serve(by_region(regional(120), ["us"])), total="total"))
    assert (run.reason, len(run.ids)) == ("request_failed", 90)
    assert run.report["parts"]["incomplete"] == [{"part": "us", "reason": "request_failed"}]
    assert "Incomplete parts: us." in run.report["statement"]


def test_resuming_tries_only_the_failed_part_again(lastpage, serve):
    failing = ["us"]
    api = serve(by_region(regional(120), failing))
    flags = ["--out", "out.jsonl", "--checkpoint", "checkpoint"]
    assert lastpage.collect(region_source(api), *flags).reason == "request_failed"
    failing.clear()
    api.asked.clear()
    assert lastpage.collect(region_source(api), *flags).reason == "end_reached"
    assert {asked.query["region"] for asked in api.asked} == {"us"}
    lines = (lastpage.folder / "out.jsonl").read_text().splitlines()
    assert sorted(json.loads(line)["id"] for line in lines) == up_to(120)


def test_many_failures_stop_the_walk_and_every_part_is_accounted_for(lastpage, serve):
    api = serve(lambda _: Answer("no", 401))
    run = lastpage.collect(region_source(api, up_to(300)))
    parts = run.report["parts"]
    assert (run.reason, len(parts["incomplete"]), parts["unnamed"]) == ("request_failed", 100, 200)
    assert len(api.asked) < 55


def test_parts_are_fetched_at_once_but_no_more_than_allowed(lastpage, serve):
    release, waiting = threading.Event(), []

    def script(asked):
        waiting.extend([] if release.is_set() else [asked])
        if asked.number == 3:
            threading.Timer(0.3, release.set).start()
        return Answer({"data": things(1, asked.number)}, release=release)

    run = lastpage.collect(region_source(serve(script), up_to(9), concurrency=3))
    assert (run.reason, len(run.ids), len(waiting)) == ("end_reached", 9, 3)


@pytest.mark.parametrize(
    ("flags", "reason", "count"),
    [
        (["--max-pages", 5], "page_limit", 50),
        (["--max-pages", 12], "end_reached", 120),
        (["--max-records", 35], "record_limit", 35),
        (["--max-records", 120], "end_reached", 120),
    ],
)
def test_limits_hold_for_all_parts_together(lastpage, serve, flags, reason, count):
    run = lastpage.collect(region_source(serve(by_region(regional(120)))), *flags)
    assert (run.reason, len(set(run.ids)), len(run.ids)) == (reason, count, count)
    assert bool(run.report["parts"]["incomplete"]) == (reason != "end_reached")


def test_a_record_in_two_parts_comes_once(lastpage, serve):
    run = lastpage.collect(region_source(serve(lambda asked: page_of(things(15), asked))))
    assert (run.reason, sorted(run.ids)) == ("end_reached", up_to(15))
    assert run.report["counts"]["duplicates"] == 45


def test_ids_that_are_unique_only_within_a_part_lose_nothing(lastpage, serve):
    api = serve(lambda asked: {"data": [{"id": 1, "of": asked.query["region"]}]})
    untagged = lastpage.collect(region_source(api))
    assert (untagged.reason, len(untagged.ids)) == ("contradiction", 4)
    assert "partitions.tag" in untagged.stderr
    tagged = lastpage.collect(region_source(api, partitions={"values": REGIONS, "tag": True}))
    assert tagged.reason == "end_reached"
    assert sorted(record["_part"] for record in tagged.records) == sorted(REGIONS)


def test_each_part_checks_its_own_positions(lastpage, serve):
    lists = {"eu": things(50), "us": things(50, 51)}

    def script(asked):
        records, start = lists[asked.query["region"]], int(asked.query.get("offset", 0))
        if start > 15 and len(records) == 50:
            del records[:3]
        return {"data": records[start : start + 10]}

    run = lastpage.collect(region_source(serve(script), list(lists), paging=OFFSET))
    assert (run.reason, sorted(run.ids)) == ("end_reached", up_to(100))
    assert run.report["consistency"] == "checked"


def test_values_stay_text_and_keep_their_type_in_a_body(lastpage, serve):
    api = serve(lambda _: {"data": []})
    values = ["a&b=c #${value}", 7]
    source = region_source(api, values, method="POST", body={"where": {"is": "${value}"}})
    assert lastpage.collect(source | {"concurrency": 1}).reason == "end_reached"
    assert [asked.query for asked in api.asked] == [{"region": str(value)} for value in values]
    assert [asked.json for asked in api.asked] == [{"where": {"is": value}} for value in values]


def test_a_prefix_under_another_is_not_walked(lastpage, serve):
    api = serve(lambda _: {"data": []})
    keys = {
        "url": api.url + "/?prefix=${prefix}",
        "partitions": {"prefixes": ["ab", "b", "a", "b"]},
    }
    assert lastpage.collect(region_source(api, **keys)).reason == "end_reached"
    assert sorted(asked.query["prefix"] for asked in api.asked) == ["a", "b"]


def test_scan_and_verify_take_the_parts_as_one_walk(lastpage, serve):
    path = lastpage.source(region_source(serve(by_region(regional(130)))))
    answer = json.loads(lastpage.run("scan", path, "--where", "id>100").stdout)
    assert (answer["matches"], answer["coverage"]["complete"]) == (30, True)
    (lastpage.folder / "ids.txt").write_text("\n".join(map(str, up_to(130))))
    assert lastpage.run("verify", path, "--manifest", "ids.txt").returncode == 0


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"partitions": {"values": []}}, "from 1 to 10,000"),
        ({"partitions": {"values": up_to(10_001)}}, "from 1 to 10,000"),
        ({"partitions": {"valeus": [1]}}, "Did you mean `values`"),
        ({"partitions": {"values": [1], "from": 1}}, "set one of"),
        ({"partitions": {"from": 1, "to": 9}}, "nothing fills `${value}`"),
        ({"partitions": {"from": 9, "to": 1}}, "comes before"),
        ({"partitions": {"from": "01/02/2020"}}, "like 2026-01-05"),
        ({"partitions": {"from": 1}}, "needs its end"),
        ({"url": "http://127.0.0.1:1/things"}, "write `${value}`"),
        ({"url": "http://${value}.test/"}, "host"),
        ({"concurrency": 0}, "from 1 to 64"),
        ({"rate": "fast"}, "10/s"),
    ],
)
def test_a_mistake_is_named_before_any_request(lastpage, serve, keys, cause):
    api = serve(by_region([]))
    run = lastpage.collect(region_source(api) | keys)
    assert (run.code, api.asked) == (2, [])
    assert cause in run.stderr
