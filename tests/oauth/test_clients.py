"""The command as an OAuth2 client of a real server: by its own credentials, and for a person."""

import json
import subprocess
import threading
from urllib.parse import parse_qsl

import pytest

from agent.client import Stdio
from servers.oidc import CLIENT_SECRET, ids_of
from support.collections import cursor_pages, source, things
from support.scripted import Answer

ENV = {"CLIENT_SECRET": CLIENT_SECRET}
RESUMABLE = ["--out", "out.jsonl", "--checkpoint", "walk.checkpoint"]


def written(lastpage):
    return [json.loads(line)["id"] for line in (lastpage.folder / "out.jsonl").open()]


def assert_nowhere(lastpage, secrets, *texts):
    stored = [path.read_bytes() for path in lastpage.home.rglob("*") if path.is_file()]
    for content in [*stored, *map(str.encode, texts)]:
        assert not any(secret.encode() in content for secret in secrets)


@pytest.fixture
def logged_in(lastpage, issuer, api, person):
    """A source of the public client, at which Ann has logged in."""
    spec = source(api, auth=issuer.public_auth())
    code, said = person.log_in(lastpage, lastpage.source(spec), "ann")
    assert code == 0 and "Logged in as ann." in said
    return spec


def test_a_clients_token_is_reused_and_renewed_once_after_a_401(lastpage, issuer, api):
    api.script.expiries = {3}
    results = [lastpage.collect(source(api, auth=issuer.auth()), "-v", env=ENV) for _ in range(2)]
    assert [(each.reason, each.ids) for each in results] == [("end_reached", ids_of("reports"))] * 2
    assert issuer.grants == ["client_credentials"] * 2
    assert issuer.asked[0]["scope"] == "things.read"
    shown = [each.stdout + each.stderr for each in results]
    assert_nowhere(lastpage, [CLIENT_SECRET, *issuer.tokens], *shown)


def test_an_api_that_refuses_every_token_causes_one_renewal(lastpage, issuer, serve):
    spec = source(serve(lambda _: Answer({}, 401)), auth=issuer.auth())
    assert lastpage.collect(spec, env=ENV).reason == "request_failed"
    assert len(issuer.grants) == 2


def test_a_wrong_secret_is_named_and_gets_nobody_elses_token(lastpage, issuer, api):
    spec = source(api, auth=issuer.auth())
    assert lastpage.collect(spec, "--max-pages", 1, env=ENV).reason == "page_limit"
    refused = lastpage.collect(spec, env={"CLIENT_SECRET": "not-the-secret-1"})
    assert (refused.code, len(api.asked)) == (2, 1)
    assert "invalid_client" in refused.stderr and "not-the-secret-1" not in refused.stderr


def test_a_secret_is_not_sent_in_the_clear_or_after_a_redirect(lastpage, serve):
    api, elsewhere = serve(cursor_pages([])), serve(lambda _: {"access_token": "stolen-token"})
    auth = {"type": "oauth2", "client_id": "reports", "env": "CLIENT_SECRET"}
    plain = lastpage.collect(source(api, auth=auth | {"token_url": "http://id.invalid/"}), env=ENV)
    assert plain.code == 2 and "auth.token_url" in plain.stderr
    moved = serve(lambda _: Answer("", 307, {"Location": elsewhere.url}))
    result = lastpage.collect(source(api, auth=auth | {"token_url": moved.url}), env=ENV)
    assert (result.code, elsewhere.asked, api.asked) == (2, [], [])


def test_a_token_is_replaced_before_it_expires_and_the_secret_may_go_in_the_form(lastpage, serve):
    def tokens(asked):
        if dict(parse_qsl(asked.body.decode())).get("client_secret") != CLIENT_SECRET:
            return Answer({"error": "invalid_client"}, 401)
        return {"access_token": f"brief-token-{asked.number}", "expires_in": "0"}

    api = serve(cursor_pages(things(25)))
    auth = {"type": "oauth2", "client_id": "reports", "env": "CLIENT_SECRET"}
    spec = source(api, auth=auth | {"token_url": serve(tokens).url})
    assert lastpage.collect(spec, env=ENV).reason == "end_reached"
    assert len({asked.headers["authorization"] for asked in api.asked}) == 3


def test_a_login_in_a_browser_lasts_through_rotations(lastpage, issuer, api, logged_in):
    api.script.expiries = {2, 7}
    results = [lastpage.collect(logged_in, "-v") for _ in range(2)]
    assert [each.ids for each in results] == [ids_of("ann")] * 2
    # The server ends the whole login if a spent refresh token comes again.
    assert issuer.grants == ["authorization_code", "refresh_token", "refresh_token"]
    assert_nowhere(lastpage, issuer.tokens, *(each.stdout + each.stderr for each in results))


def test_a_login_by_device_code(lastpage, issuer, api, person):
    spec = source(api, auth=issuer.auth(scope="openid offline_access"))
    code, said = person.log_in(lastpage, lastpage.source(spec), "bob", "--device")
    assert code == 0 and "enter the code" in said
    assert lastpage.collect(spec, env=ENV).ids == ids_of("bob")


def test_a_login_that_is_cancelled_names_the_error(lastpage, issuer, api, person):
    spec = source(api, auth=issuer.public_auth())
    code, said = person.log_in(lastpage, lastpage.source(spec), None)
    assert code == 2 and "access_denied" in said
    result = lastpage.collect(spec)
    assert (result.code, api.asked) == (2, []) and "lastpage login" in result.stderr


def test_a_rotated_token_stands_in_for_the_variables(lastpage, issuer, api, logged_in):
    spec = logged_in | {"auth": logged_in["auth"] | {"refresh_env": "REFRESH"}}
    env, api.script.expiries = {"REFRESH": issuer.asked[0]["refresh_token"]}, {5, 10}
    assert [lastpage.collect(spec, env=env).ids for _ in range(3)] == [ids_of("ann")] * 3
    assert issuer.grants[1:] == ["refresh_token"] * 3
    refused = lastpage.collect(spec, env={"REFRESH": "another-value-1"})
    assert refused.code == 2 and "invalid_grant" in refused.stderr and "REFRESH" in refused.stderr


def test_scans_and_processes_that_share_a_login_renew_it_once(lastpage, issuer, api, logged_in):
    guarded, held, all_held = api.script, [], threading.Event()

    def script(asked):
        if "cursor" not in asked.query or all_held.is_set():
            return guarded(asked)
        held.append(asked)
        if len(held) == 4:
            guarded.expired.add(issuer.tokens[0])
            all_held.set()
        return Answer("expired", 401, release=all_held)

    api.script = script
    names = ["one", "two", "three"]
    paths = [lastpage.source(logged_in | {"url": f"{api.url}/{name}"}, name) for name in names]
    server = Stdio(lastpage, *paths).connect()
    calls = [server.begin(f"{name}_scan") for name in names]
    with lastpage.start("collect", paths[0], stdout=subprocess.DEVNULL) as other:
        assert [server.result(call)["matches"] for call in calls] == [len(ids_of("ann"))] * 3
    assert (other.returncode, server.close()) == (0, 0)
    assert issuer.grants == ["authorization_code", "refresh_token"]


def test_a_refused_refresh_loses_nothing_and_only_the_same_person_goes_on(
    lastpage, issuer, api, person, logged_in
):
    guarded = api.script

    def script(asked):
        if asked.number == 3:
            issuer.revoke(issuer.asked[0]["refresh_token"])
        return guarded(asked)

    api.script = script
    stopped = lastpage.collect(logged_in, *RESUMABLE)
    assert (stopped.reason, written(lastpage)) == ("request_failed", ids_of("ann")[:20])
    assert "invalid_grant" in stopped.stderr and "Log in again" in stopped.stderr

    person.log_in(lastpage, lastpage.source(logged_in), "bob")
    asked_before = len(api.asked)
    refused = lastpage.collect(logged_in, *RESUMABLE)
    assert (refused.code, len(api.asked)) == (2, asked_before)

    person.log_in(lastpage, lastpage.source(logged_in), "ann")
    assert lastpage.collect(logged_in, *RESUMABLE).reason == "end_reached"
    assert written(lastpage) == ids_of("ann")
