"""`mcp --http --issuer`: callers whom a real authorization server vouches for."""

import asyncio
import json
import sys
import threading
import time
from contextlib import ExitStack

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from agent.client import PATIENCE
from agent.hosting import Http, hosted
from servers.oidc import CLIENT_SECRET, ids_of, new_key
from servers.process import free_port
from support.collections import cursor_pages, source, things
from support.scripted import Answer


@pytest.fixture
def host(lastpage, issuer):
    """Serves an API's source to the issuer's people, with `auth` as their grant. Gives the URL."""
    with ExitStack() as started:

        def start(api, auth, *flags):
            port = free_port()
            flags += ("--issuer", issuer.url, "--audience", f"http://127.0.0.1:{port}/mcp")
            if auth:
                keys = "".join(f"auth.{key} = {json.dumps(value)}\n" for key, value in auth.items())
                grants = lastpage.source(f'[[grants]]\norigin = "{api.url}"\n{keys}', "grants")
                flags += ("--grants", grants)
            path, env = lastpage.source(source(api), "things"), {"CLIENT_SECRET": CLIENT_SECRET}
            return started.enter_context(hosted(lastpage, path, *flags, env=env, address=port))

        yield start


def test_the_official_client_finds_its_way_from_a_401(host, issuer, api, person):
    url = host(api, issuer.auth(exchange=True), "--scope", "things.read")

    async def scan():
        visits = []

        async def open_url(address):
            visits.append(asyncio.create_task(asyncio.to_thread(person.sign_in, address, "ann")))

        auth = BrowserAuth(
            "tests",
            open_url=open_url,
            http_client_factory=lambda: httpx2.AsyncClient(trust_env=False),
        )
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False, timeout=PATIENCE) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            result = await client.call_tool("things", {"limit": 40})
        await asyncio.gather(*visits)
        return result.structured_content

    assert [item["id"] for item in asyncio.run(scan())["items"]] == ids_of("ann")
    assert issuer.grants == [
        "authorization_code",
        "urn:ietf:params:oauth:grant-type:token-exchange",
    ]
    exchanged = f"Bearer {issuer.asked[1]['access_token']}"
    assert {asked.headers["authorization"] for asked in api.asked} == {exchanged}


def test_a_bad_token_gets_a_401_and_causes_no_request(host, issuer, api):
    url, now = host(api, issuer.auth(exchange=True)), int(time.time())
    session = Http(url, issuer.sign(aud=url)).connect()
    tokens = {
        "expired": issuer.sign(aud=url, exp=now - 2),
        "endless": issuer.sign(aud=url, exp=None),
        "not valid yet": issuer.sign(aud=url, nbf=now + 500),
        "unsigned": issuer.sign(aud=url, algorithm="none"),
        "another key": issuer.sign(new_key(), aud=url),
        "a shared secret": issuer.sign("s" * 32, "HS256", aud=url),
        "another audience": issuer.sign(aud=f"{url}/other"),
        "no audience": issuer.sign(),
        "another issuer": issuer.sign(aud=url, iss=f"{issuer.url}/other"),
        "nobody's": issuer.sign(aud=url, sub=None),
        "no JWT": "x" * 40,
    }
    for kind, token in tokens.items():
        call = {"name": "things", "arguments": {}}
        reply = session.ask("tools/call", call, {"Authorization": f"Bearer {token}"})
        assert reply.status_code == 401, kind
        assert "resource_metadata=" in reply.headers["WWW-Authenticate"]
    assert (api.asked, issuer.asked) == ([], [])
    assert session.call("things").ids == ids_of("ann")[:15]


def test_a_token_that_lacks_the_scope_is_told_which_to_ask_for(host, issuer, api):
    url = host(api, issuer.auth(exchange=True), "--scope", "things.read")
    refused = Http(url, issuer.sign(aud=url, scope="things.readme other")).hello()
    assert refused.status_code == 403
    assert 'scope="things.read", error="insufficient_scope"' in refused.headers["WWW-Authenticate"]
    for claims in [{"scope": "other things.read"}, {"scp": ["things.read"]}]:
        assert Http(url, issuer.sign(aud=url, **claims)).hello().status_code == 200


def test_two_people_have_their_own_records_cursors_sessions_and_jobs(lastpage, host, issuer, api):
    url = host(api, issuer.auth(exchange=True), "--call-time", "3s")
    ann, bob = (Http(url, issuer.sign(aud=url, sub=name)).connect() for name in ["ann", "bob"])
    first = ann.call("things")
    assert (first.ids, bob.call("things").ids) == (ids_of("ann")[:15], ids_of("bob")[:15])
    assert bob.call("things", cursor=first.cursor).code == "cursor_mismatch"
    assert ann.call("things", cursor=first.cursor).ids == ids_of("ann")[15:30]
    hers = {"Mcp-Session-Id": ann.headers["Mcp-Session-Id"]}
    assert bob.ask("tools/list", {}, hers).status_code == 404

    guarded, release = api.script, threading.Event()

    def script(asked):
        answer = guarded(asked)
        is_held = asked.query.get("cursor") == "at20" and not release.is_set()
        return Answer(answer, release=release) if is_held else answer

    api.script = script
    scan = ann.call("things_scan", group_by="id", limit=50)
    assert lastpage.run("jobs", "list").stdout.count("things") == 1
    assert bob.call("things_scan", cursor=scan.cursor).code == "cursor_mismatch"
    # The job outlives the token that it began with.
    guarded.expired.update(issuer.tokens)
    release.set()
    while scan.cursor:
        scan = ann.call("things_scan", cursor=scan.cursor)
    assert (scan.reason, scan["matches"]) == ("end_reached", len(ids_of("ann")))
    assert "bob" not in scan.text


def test_a_grants_command_is_told_the_caller(host, issuer, serve):
    api = serve(cursor_pages(things(3)))
    mint = "import os; print('token-of-' + os.environ['LASTPAGE_CALLER'])"
    url = host(api, {"type": "bearer", "command": [sys.executable, "-c", mint]})
    for name in ["ann", "bob"]:
        Http(url, issuer.sign(aud=url, sub=name)).connect().call("things")
    sent = [asked.headers["authorization"] for asked in api.asked]
    assert sent == ["Bearer token-of-ann", "Bearer token-of-bob"]


def test_an_open_source_needs_no_grant_and_an_allowed_page_passes_its_preflight(
    host, issuer, serve
):
    api, page = serve(cursor_pages(things(3))), "https://app.example.test"
    url = host(api, None, "--allow-origin", page)
    assert Http(url, issuer.sign(aud=url)).connect().call("things").ids == [1, 2, 3]
    assert "authorization" not in api.asked[0].headers
    ask = {"Access-Control-Request-Method": "POST"}
    ask["Access-Control-Request-Headers"] = "authorization"
    allowed, other = (
        Http(url).send("OPTIONS", ask | {"Origin": origin}).headers
        for origin in [page, "https://other.example.test"]
    )
    assert allowed["Access-Control-Allow-Origin"] == page
    assert allowed["Access-Control-Allow-Headers"] == "authorization"
    assert "Access-Control-Allow-Origin" not in other


def test_a_sources_own_credential_is_not_lent_to_strangers(lastpage, issuer, api):
    path = lastpage.source(source(api, auth={"type": "bearer", "env": "TOKEN"}))
    flags = ["--http", "0", "--issuer", issuer.url, "--audience", "http://127.0.0.1/mcp"]
    done = lastpage.run("mcp", path, *flags, env={"TOKEN": "the-operators-token"})
    assert done.returncode == 2 and "no grant" in done.stderr
