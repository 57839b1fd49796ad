"""A checkpoint, a cursor or a job goes on only under the account that it was read under."""

import json

import pytest

from agent.client import Stdio
from support.collections import cursor_pages, instead, source
from support.scripted import Answer

RESUMABLE = ["--out", "out.jsonl", "--checkpoint", "walk.checkpoint"]
ACME = [f"acme-{number}" for number in range(40)]
BEARER = {"type": "bearer", "env": "TOKEN"}


def tenant_of(asked):
    return asked.headers["authorization"].split()[1].split("-")[0]


def tenants(asked):
    return cursor_pages([{"id": f"{tenant_of(asked)}-{number}"} for number in range(40)])(asked)


def numbered_alike(asked):
    return cursor_pages([{"id": number, "of": tenant_of(asked)} for number in range(40)])(asked)


def with_built_in_records(asked):
    own = [{"id": f"{tenant_of(asked)}-{number}"} for number in range(40)]
    return cursor_pages([{"id": "admin"}, {"id": "guest"}, *own])(asked)


def resume(lastpage, spec, token, *flags):
    return lastpage.collect(spec, *RESUMABLE, *flags, env={"TOKEN": token})


def files(lastpage):
    return [(lastpage.folder / name).read_bytes() for name in RESUMABLE[1::2]]


def written(lastpage):
    return [json.loads(line)["id"] for line in files(lastpage)[0].splitlines()]


@pytest.mark.parametrize("script", [tenants, numbered_alike, with_built_in_records])
def test_another_tenants_token_is_refused_and_a_renewed_one_goes_on(lastpage, serve, script):
    spec = source(serve(script), auth=BEARER)
    assert resume(lastpage, spec, "acme-token-1", "--max-pages", 2).reason == "page_limit"
    before = files(lastpage)
    refused = resume(lastpage, spec, "beta-token-1")
    assert (refused.code, files(lastpage)) == (2, before) and "--same-account" in refused.stderr
    assert resume(lastpage, spec, "acme-token-2").reason == "end_reached"
    assert len(written(lastpage)) == len(set(written(lastpage))) >= 40
    # Nor is the finished report another tenant's.
    assert resume(lastpage, spec, "beta-token-1").code == 2


def test_new_records_at_the_head_do_not_make_it_another_list(lastpage, serve):
    api = serve(tenants)
    spec = source(api, auth=BEARER)
    resume(lastpage, spec, "acme-token-1", "--max-pages", 2)
    grown = cursor_pages([{"id": id} for id in [*range(7), *ACME]])
    api.script = lambda asked: tenants(asked) if "cursor" in asked.query else grown(asked)
    assert (resume(lastpage, spec, "acme-token-2").reason, written(lastpage)) == (
        "end_reached",
        ACME,
    )


def test_the_owner_can_vouch_for_a_credential_but_not_for_another_account(lastpage, serve):
    api = serve(tenants)
    spec = source(api, auth=BEARER, account="acme")
    resume(lastpage, spec, "acme-token-1", "--max-pages", 1)
    api.script = lambda asked: tenants(asked) if "cursor" in asked.query else Answer({}, 403)
    assert "could not be read" in resume(lastpage, spec, "acme-token-2").stderr
    renamed = resume(lastpage, spec | {"account": "beta"}, "acme-token-1", "--same-account")
    assert renamed.code == 2 and "`account`" in renamed.stderr
    vouched = resume(lastpage, spec, "acme-token-2", "--same-account", "--max-pages", 1)
    assert vouched.reason == "page_limit"
    assert (resume(lastpage, spec, "acme-token-2").reason, written(lastpage)) == (
        "end_reached",
        ACME,
    )


def test_a_command_stands_for_its_account_whatever_it_prints(lastpage, serve):
    api = serve(tenants)
    spec = source(api, auth={"type": "bearer", "command": ["printenv", "TOKEN"]})
    resume(lastpage, spec, "acme-token-1", "--max-pages", 2)
    other = spec | {"auth": {"type": "bearer", "command": ["echo", "beta-token-1"]}}
    assert resume(lastpage, other, "").code == 2
    assert (resume(lastpage, spec, "acme-token-2").reason, len(api.asked)) == ("end_reached", 4)


def test_a_cursor_shows_its_buffered_records_to_no_other_tenant(lastpage, serve):
    path = lastpage.source(source(serve(tenants), auth=BEARER), "things")

    def page(token, *flags, **arguments):
        server = Stdio(lastpage, path, *flags, env={"TOKEN": token}).connect()
        result = server.page(**arguments)
        server.close()
        return result

    cursor = page("acme-token-1", limit=5).cursor
    assert page("beta-token-1", cursor=cursor, limit=5).code == "cursor_mismatch"
    assert page("acme-token-2", cursor=cursor, limit=5).ids == ACME[5:10]
    assert page("other-spelling-1", "--same-account", cursor=cursor, limit=5).ids == ACME[5:10]


def test_a_job_keeps_its_records_when_a_worker_has_another_tenants_token(lastpage, serve):
    api = serve(instead([3], Answer({}, 403), tenants))
    path, acme = lastpage.source(source(api, auth=BEARER)), {"TOKEN": "acme-token-1"}
    job = lastpage.run("jobs", "submit", path, env=acme).stdout.strip()

    def work(token):
        lastpage.run("jobs", "work", "--until-idle", env={"TOKEN": token})
        return json.loads(lastpage.run("jobs", "status", job, "--json").stdout)

    assert work("acme-token-1")["state"] == "incomplete"
    lastpage.run("jobs", "retry", job)
    refused = work("beta-token-1")
    assert (refused["state"], refused["records"]) == ("failed", 20)
    assert "--same-account" in refused["problem"]
    api.script = lambda asked: tenants(asked) if "cursor" in asked.query else Answer({}, 403)
    lastpage.run("jobs", "retry", job, "--same-account")
    assert work("acme-token-2")["state"] == "complete"
    records = lastpage.run("jobs", "result", job).stdout.splitlines()
    assert [json.loads(line)["id"] for line in records] == ACME
