"""One limiter for each origin and credential, and a fair share of the server for each source."""

import threading
import time

from agent.client import PATIENCE, Stdio
from agent.hosting import SIGN_IN, SIGN_IN_ENV, Http, grant, grants_file, hosted
from support.collections import cursor_pages, instead, source, things, up_to
from support.scripted import Answer
from support.searches import by_region, region_source, regional

TEAMS = {"team": {}}


def refusal(seconds):
    return Answer(status=429, headers={"Retry-After": seconds})


def test_a_rate_holds_across_calls_and_sources(lastpage, mcp, serve):
    api = serve(cursor_pages(things(5)))
    keys = source(api, rate="1/h", params=TEAMS)
    server = mcp(keys, lastpage.source(keys, "others"), lastpage.source(source(api), "unbound"))
    assert server.page(team="a").ids == up_to(5)
    for tool in ["things", "things_scan", "others"]:
        assert server.call(tool, {"team": "b"}).code == "request_failed"
    assert len(api.asked) == 1
    assert server.call("unbound").ids == up_to(5)


def test_a_retry_after_holds_for_everyone_with_that_credential_and_nobody_else(lastpage, serve):
    def asked_after_both_call(his_secret):
        api = serve(instead([1], refusal(600), cursor_pages(things(5))))
        grants = grants_file(lastpage, alice=grant(api.url, "HERS"), bob=grant(api.url, "HIS"))
        env = SIGN_IN_ENV | {"HERS": "one-secret", "HIS": his_secret}
        path = lastpage.source(source(api), "things")
        with hosted(lastpage, path, "--grants", grants, env=env) as url:
            alice, bob = (Http(url, token).connect() for token in SIGN_IN.values())
            assert all("seconds" in alice.call(tool).advice for tool in ["things", "things_scan"])
            bob.call("things")
        return {asked.headers["authorization"] for asked in api.asked[1:]}

    assert asked_after_both_call("one-secret") == set()
    assert asked_after_both_call("another-secret") == {"Bearer another-secret"}


def test_waiting_for_a_limit_uses_up_no_retries_but_has_an_end(lastpage, serve):
    retry = {"times": 1, "wait": "1ms"}
    api = serve(instead(range(2, 12), refusal(0.01), cursor_pages(things(25))))
    assert lastpage.collect(source(api, retry=retry)).ids == up_to(25)
    run = lastpage.collect(source(serve(lambda _: refusal(0.01)), retry=retry))
    assert (run.report["cause"], run.report["counts"]["requests"]) == ("rate_limited", 21)


def test_parts_all_get_through_an_honest_limit(lastpage, serve):
    regions, served = by_region(regional(120)), [0.0]

    def script(asked):
        if time.monotonic() < served[-1] + 0.09:
            return refusal(0.1)
        served.append(time.monotonic())
        return regions(asked)

    run = lastpage.collect(region_source(serve(script), retry={"times": 1, "wait": "1ms"}))
    assert (run.reason, sorted(run.ids)) == ("end_reached", up_to(120))


def test_a_slow_source_with_600_calls_waiting_holds_up_no_other(lastpage, serve):
    held = Answer("{}", release=threading.Event())
    slow = lastpage.source(source(serve(lambda _: held), timeout="1h"), "slow")
    quick = lastpage.source(source(serve(cursor_pages(things(5)))), "things")
    server = Stdio(lastpage, slow, quick, "--call-time", "1h", "--pages-per-turn", 1000).connect()
    try:
        for _ in range(600):
            server.begin("slow")
        assert server.page().ids == up_to(5)
        assert not server.replies
    finally:
        server.process.kill()
        server.process.wait(PATIENCE)
        held.release.set()
