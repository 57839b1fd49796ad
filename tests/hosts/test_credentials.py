"""The command, both packages and the plugin have one gate, and so treat credentials alike."""

import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import pytest

from hosts.echoes import CORPUS, MARK
from servers.oidc import CLIENT_SECRET, ids_of
from support.collections import cursor_pages, source, things, up_to
from support.command import BINARY, ROOT, Lastpage
from support.scripted import Answer

HERE, PYTHON = Path(__file__).parent, ROOT / ".tools/python/bin/python"
WALKERS = {
    "python": [PYTHON, HERE / "walk_each.py"],
    "js": ["node", HERE / "walk_each.mjs"],
    "plugin": [ROOT / ".tools/plugin/venv/bin/python", HERE / "walk_each_in_plugin.py"],
}
COMMANDS = {
    "rust": [BINARY],
    "python": [PYTHON, ROOT / "bindings/python/examples/collect.py"],
    "js": ["node", ROOT / "bindings/js/examples/collect.mjs"],
}
BEARER = {"type": "bearer", "env": "TOKEN"}
RESUMABLE = ["--out", "out.jsonl", "--checkpoint", "walk.checkpoint"]

on_every_host = pytest.mark.parametrize("host", ["rust", *WALKERS])
on_every_command = pytest.mark.parametrize("host", COMMANDS)


@pytest.fixture(scope="module")
def walkers(tmp_path_factory):
    """One process for each host, since starting one takes longer than most walks do."""
    env = Lastpage(tmp_path_factory.mktemp("walkers")).environment()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with ExitStack() as started:
        yield {
            host: started.enter_context(subprocess.Popen(argv, env=env, **pipes))
            for host, argv in WALKERS.items()
        }


@pytest.fixture
def walk(lastpage, walkers, host):
    """Gives the records, the reason and the log."""

    def run(spec, **variables):
        if host == "rust":
            result = lastpage.collect(spec, "-v", env=variables)
            return result.records, result.reason, result.stderr
        variables["LASTPAGE_HOME"] = str(lastpage.home)
        print(
            json.dumps([str(lastpage.source(spec)), variables]),
            file=walkers[host].stdin,
            flush=True,
        )
        return json.loads(walkers[host].stdout.readline())

    return run


def start(lastpage, host, path, *flags, **variables):
    argv = list(map(str, [*COMMANDS[host], "collect", path, *flags]))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    env = lastpage.environment(variables)
    # With no terminal, as under an agent, a token command is ended with all that it has started.
    return subprocess.Popen(argv, env=env, cwd=lastpage.folder, start_new_session=True, **pipes)


def exit_code(process):
    process.communicate(timeout=120)
    return process.returncode


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@on_every_host
@pytest.mark.parametrize("case", CORPUS, ids=str)
def test_the_corpus_of_echoes(walk, serve, case):
    auth = case.auth | {"env": "TOKEN"}
    # Some JSON writers escape each slash, and some each `=`.
    page = json.dumps({"data": [{"id": 1, "echoes": list(case.shown)}], "next": None})
    for body in [page, page.replace("/", "\\/").replace("=", "\\u003d")]:
        records, reason, _ = walk(
            source(serve(lambda _, body=body: body), auth=auth), TOKEN=case.secret
        )
        assert (records[0]["echoes"], reason) == (list(case.shown.values()), "end_reached")
    refusal = Answer("no: " + ", ".join(case.in_errors), 403)
    _, reason, log = walk(source(serve(lambda _: refusal), auth=auth), TOKEN=case.secret)
    assert reason == "request_failed" and "no: " + ", ".join([MARK] * len(case.in_errors)) in log


@on_every_host
def test_only_a_true_echo_is_put_back(walk, serve):
    secret, forged = "s3cr3t/t0ken", f"{MARK}~{'0' * 25}"
    links = [
        f"/things?at=1&sig={quote(secret, safe='')}",
        f"/things?at=2&a={MARK}&b={forged}",
        None,
    ]

    def script(asked):
        at = int(asked.query.get("at", 0))
        return {"data": things(15, 15 * at + 1), "next": links[at]}

    api = serve(script)
    records, reason, log = walk(
        source(api, {"style": "link", "next": "next"}, auth=BEARER), TOKEN=secret
    )
    assert ([record["id"] for record in records], reason) == (up_to(45), "end_reached")
    assert {asked.target for asked in api.asked} == {"/things", *links[:2]}
    assert "s3cr3t" not in log and f"sig={MARK}~" not in log


@on_every_host
def test_client_credentials_at_a_real_server_and_every_token_is_hidden(walk, issuer, api):
    guarded = api.script
    guarded.expiries = {2}

    def script(asked):
        page = guarded(asked)
        if asked.number == 3:
            page["data"][0]["seen"] = issuer.tokens[0]
        return page

    api.script = script
    records, reason, log = walk(source(api, auth=issuer.auth()), CLIENT_SECRET=CLIENT_SECRET)
    assert (records, reason) == (
        [{"id": id, "seen": MARK} for id in ids_of("reports")],
        "end_reached",
    )
    assert not any(secret in log for secret in [CLIENT_SECRET, *issuer.tokens])


def test_the_command_and_the_packages_share_a_login_and_one_renewal(lastpage, issuer, api, person):
    path = lastpage.source(source(api, auth=issuer.public_auth()))
    assert person.log_in(lastpage, path, "ann")[0] == 0
    guarded, held, all_held = api.script, [], threading.Event()

    def script(asked):
        if "cursor" not in asked.query or all_held.is_set():
            return guarded(asked)
        held.append(asked)
        if len(held) == len(COMMANDS):
            guarded.expired.add(issuer.tokens[0])
            all_held.set()
        return Answer("expired", 401, release=all_held)

    api.script = script
    assert list(map(exit_code, [start(lastpage, host, path) for host in COMMANDS])) == [0] * 3
    assert issuer.grants == ["authorization_code", "refresh_token"]


@on_every_command
def test_a_checkpoint_of_the_command_is_bound_on_every_host(lastpage, serve, host):
    def tenants(asked):
        tenant = asked.headers["authorization"][:11]
        return cursor_pages([{"id": number, "of": tenant} for number in range(40)])(asked)

    api = serve(tenants)
    path = lastpage.source(source(api, auth=BEARER))

    def resume(host, token, *flags):
        before = len(api.asked)
        code = exit_code(
            start(lastpage, host, path, *RESUMABLE, "--max-pages", 1, *flags, TOKEN=token)
        )
        return code, len(api.asked) - before

    assert resume("rust", "acme-token-1") == resume(host, "acme-token-1") == (3, 1)
    assert resume(host, "beta-token-1") == (2, 1)
    assert resume(host, "acme-token-2") == (3, 2)
    assert resume(host, "acme-token-3", "--same-account") == (0, 1)


@on_every_command
def test_a_token_command_that_fails_is_run_once_more(lastpage, serve, host):
    mint = "f = open('runs', 'a'); f.write('.'); exit(1) if f.tell() == 1 else print('a-token-1')"
    auth = {"type": "bearer", "command": [sys.executable, "-c", mint]}
    path = lastpage.source(source(serve(cursor_pages(things(25))), auth=auth))
    assert exit_code(start(lastpage, host, path)) == 0
    assert (lastpage.folder / "runs").read_text() == ".."


@on_every_command
@pytest.mark.parametrize("ending", ["the time limit", "a kill"])
def test_a_hung_token_command_ends_with_the_run(lastpage, serve, host, ending):
    # The pause lets the host start its watchdog, which it does just after the command.
    auth = {"type": "bearer", "command": ["sh", "-c", "sleep 300 & sleep 1; touch started; wait"]}
    path = lastpage.source(source(serve(cursor_pages([])), auth=auth))
    process = start(lastpage, host, path, "--max-time", "1h" if ending == "a kill" else "1s")
    if ending == "a kill":
        eventually((lastpage.folder / "started").exists)
        process.kill()
    # The command's child has the same stderr, which closes only when it has ended too.
    _, said = process.communicate(timeout=50)
    assert process.returncode == -signal.SIGKILL or "took over 1 s" in said
