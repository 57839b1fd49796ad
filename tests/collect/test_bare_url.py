"""`collect URL` with no paging flags finds the paging itself."""

import json

import pytest

from init.kinds import KINDS, people
from support.collections import cursor_pages, source, things
from support.scripted import Answer


def collect(lastpage, url, *flags):
    done = lastpage.run("collect", url, "--report", "report.json", *flags)
    return done, json.loads((lastpage.folder / "report.json").read_text())


@pytest.mark.parametrize("kind", ["cursor", "offset", "page", "page-from-zero", "keyset"])
def test_it_walks_what_it_finds(lastpage, serve, kind):
    api = serve(KINDS[kind](people(130)))
    done, report = collect(lastpage, api.url + "/people")
    assert [json.loads(line) for line in done.stdout.splitlines()] == people(130)
    assert (report["complete"], report["counts"]["requests"]) == (True, len(api.asked))


def test_a_first_page_with_a_link_costs_no_search(lastpage, serve):
    def script(asked):
        link = {} if asked.query else {"Link": "<?c=b>; rel=next"}
        return Answer(things(2, 2 * asked.number), headers=link)

    api = serve(script)
    assert collect(lastpage, api.url + "/things")[1]["complete"] and len(api.asked) == 2


def test_a_lone_page_is_delivered_and_says_what_would_prove_it(lastpage, serve):
    url = serve(lambda _: things(30)).url + "/things"
    done, report = collect(lastpage, url)
    assert (report["reason"], len(done.stdout.splitlines())) == ("unverified", 30)
    assert 'paging.style = "none"' in done.stderr
    assert collect(lastpage, url, "--style", "none")[1]["complete"]
    assert collect(lastpage, url, "--next", "header:Link")[1]["complete"]


def test_a_checkpoint_keeps_what_was_found(lastpage, serve):
    api = serve(KINDS["cursor"](people(530)))
    flags = ("--out", "out.jsonl", "--checkpoint", "checkpoint", "--max-records", 300)
    assert collect(lastpage, api.url + "/people", *flags)[1]["reason"] == "record_limit"
    searched = len(api.asked)
    assert collect(lastpage, api.url + "/people", *flags)[1]["complete"]
    lines = (lastpage.folder / "out.jsonl").read_text().splitlines()
    assert [json.loads(line) for line in lines] == people(530)
    assert all("cursor" in asked.query for asked in api.asked[searched:])


@pytest.mark.parametrize(("pages", "reason"), [(2, "end_reached"), (1, "unverified")])
def test_one_part_with_a_link_vouches_for_the_others(lastpage, serve, pages, reason):
    def script(asked):
        goes_on = asked.path == "/b" and not asked.query and pages == 2
        link = {"Link": "<?c=x>; rel=next"} if goes_on else {}
        return Answer(cursor_pages(things(2, 2 * asked.number))(asked)["data"], headers=link)

    keys = source(serve(script), {"style": "link"}, "/${value}", records="$")
    assert lastpage.collect(keys | {"partitions": {"values": ["a", "b"]}}).reason == reason


def test_a_total_that_the_first_page_does_not_meet_starts_the_search(lastpage, serve):
    def script(asked):
        offset = int(asked.query.get("offset", 0))
        return {"data": things(55)[offset:][:20], "total": 55, "offset": offset, "limit": 20}

    done = lastpage.run("collect", serve(script).url + "/things")
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 55, done.stderr
