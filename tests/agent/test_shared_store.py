"""A store that callers share, in SQLite and in Valkey, and that machines share."""

import socket
import sqlite3
from contextlib import closing

import pytest

import servers.valkey
from agent.client import ids_of, where
from agent.hosting import SIGN_IN, SIGN_IN_ENV, Http, grant, grants_file, hosted
from support.collections import cursor_pages, instead, source, things, up_to

KEY = {"LASTPAGE_KEY": "a key that all of these servers share"}


@pytest.fixture(scope="module")
def running_valkey(tmp_path_factory):
    with servers.valkey.serve(tmp_path_factory.mktemp("valkey")) as server:
        yield server


@pytest.fixture
def valkey(running_valkey):
    running_valkey.ask("FLUSHALL")
    return running_valkey


@pytest.fixture
def machine(mcp, lastpage, valkey):
    """Starts a server that shares nothing but Valkey with the others."""

    def start(name, keys, *flags, **env):
        own = {"LASTPAGE_STORE": valkey.url, "LASTPAGE_HOME": str(lastpage.folder / name)}
        return mcp(keys, *flags, env=KEY | own | env)

    return start


@pytest.mark.parametrize("kind", ["sqlite", "valkey"])
def test_a_caller_who_fills_the_store_evicts_only_their_own_cursors(lastpage, serve, valkey, kind):
    api = serve(cursor_pages([record | {"text": "x" * 1000} for record in things(200)], 100))
    grants = grants_file(lastpage, alice=grant(api.url), bob=grant(api.url))
    env = SIGN_IN_ENV | KEY | {"LASTPAGE_STORE_MIB": "1"}
    env |= {"LASTPAGE_STORE": valkey.url} if kind == "valkey" else {}
    flags = ["--grants", grants, "--pages-per-turn", 100]
    with hosted(lastpage, lastpage.source(source(api), "things"), *flags, env=env) as url:
        alice, bob = (Http(url, token).connect() for token in SIGN_IN.values())
        hers = alice.call("things").cursor
        his = [bob.call("things").cursor for _ in range(12)]
        assert bob.call("things", cursor=his[0]).code == "cursor_expired"
        # The store is full, and it is he who must make room for her.
        hers_too = alice.call("things").cursor
        for caller, cursor in (alice, hers), (alice, hers_too), (bob, his[-1]):
            assert caller.call("things", cursor=cursor).ids[0] == 16
    if kind == "valkey":
        items = valkey.ask("KEYS", "*:item:*")
        assert sum(int(valkey.ask("STRLEN", key)[0]) for key in items) <= 1 << 20
        assert "alice" not in str(valkey.ask("KEYS", "*"))
    else:
        with closing(sqlite3.connect(lastpage.home / "cursors.db")) as store:
            assert store.execute("select sum(length(value)) from items").fetchone()[0] <= 1 << 20
            assert "alice" not in "".join(store.iterdump())


def test_an_item_that_cannot_fit_fails_its_call_and_evicts_nothing(mcp, serve):
    def script(asked):
        size = int(asked.query["size"])
        return cursor_pages([record | {"text": "x" * size} for record in things(200)], 100)(asked)

    server = mcp(source(serve(script), params={"size": {}}), env={"LASTPAGE_STORE_MIB": "1"})
    cursor = server.page(size="1").cursor
    assert server.page(size="10000").code == "request_failed"
    assert "LASTPAGE_STORE_MIB" in server.log.read_text()
    assert server.page(cursor=cursor).ids[0] == 16


def test_machines_take_turns_along_one_chain(machine, serve, valkey, lastpage):
    api = serve(cursor_pages(things(100) + things(5)))
    over_tls = {"LASTPAGE_STORE": valkey.tls_url, "SSL_CERT_FILE": str(valkey.ca)}
    machines = [machine("a", source(api)), machine("b", source(api), **over_tls)]
    results = [machines[0].page()]
    while results[-1].cursor:
        results.append(machines[len(results) % 2].page(cursor=results[-1].cursor))
    assert ids_of(results) == up_to(100)
    assert not list(lastpage.folder.rglob("cursors.db"))
    lifetimes = [int(valkey.ask("TTL", key)[0]) for key in valkey.ask("KEYS", "*:item:*")]
    assert min(lifetimes) > 0 and max(lifetimes) <= 5 * 3600


def test_a_long_scan_goes_on_at_whichever_machine_is_called(machine, serve, held, lastpage):
    keys = source(serve(instead([3], held, cursor_pages(things(60)))))
    first = machine("a", keys, "--call-time", "1s").scan(where=where("id", "gt", 15))
    assert (first["matches"], first.reason) == (5, "more_pages")
    last = machine("b", keys).scan(cursor=first.cursor)
    assert (last["matches"], last.reason) == (45, "end_reached")
    assert not list(lastpage.folder.rglob("jobs.db"))


def test_a_server_outlives_its_connections_and_what_valkey_forgets(machine, serve, valkey):
    server = machine("a", source(serve(cursor_pages(things(100)))))
    cursor = server.page().cursor
    valkey.ask("CLIENT", "KILL", "TYPE", "normal")
    valkey.ask("SCRIPT", "FLUSH")
    assert server.page(cursor=cursor).ids[0] == 16
    valkey.ask("FLUSHALL")
    assert server.page(cursor=cursor).code == "cursor_expired"
    assert ids_of(server.pages()) == up_to(100)


def test_a_store_that_cannot_be_used_is_named_without_its_password(lastpage, serve, valkey):
    path = lastpage.source(source(serve(cursor_pages([]))))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refusing = f"redis://:secret-password@127.0.0.1:{closed.getsockname()[1]}"
        for env, code, cause in [
            ({"LASTPAGE_STORE": refusing}, 1, "refused"),
            ({"LASTPAGE_STORE": valkey.url.replace(":valkey-", ":secret-")}, 1, "wrongpass"),
            ({"LASTPAGE_STORE": valkey.tls_url}, 1, "certificate"),
            ({"LASTPAGE_STORE": "postgres://:secret-password@db"}, 2, "must be like redis://"),
            ({"LASTPAGE_STORE": valkey.url, "LASTPAGE_KEY": ""}, 2, "needs lastpage_key"),
            ({"LASTPAGE_STORE_MIB": "lots"}, 2, "whole number"),
        ]:
            done = lastpage.run("mcp", path, env=KEY | env)
            assert done.returncode == code and cause in done.stderr.lower(), done.stderr
            assert "LASTPAGE_STORE" in done.stderr and "secret-" not in done.stderr
            assert servers.valkey.PASSWORD not in done.stderr
