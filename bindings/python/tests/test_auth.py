"""Credentials go to the source's origin, and nowhere else."""

import hashlib
import hmac
import json
import logging
import sys
from base64 import b64encode
from urllib.parse import quote

import httpx
import pytest

from helpers import WAYS, source, walk_by
from lastpage import LastpageError, Tools, collect
from lastpage.aws import SigV4
from support.collections import cursor_pages, things
from support.scripted import Answer

SECRET = "s3cr3t/to+ken=="
MARK = "LASTPAGE-REDACTED"
LINK = {"style": "link", "next": "next"}


@pytest.fixture(autouse=True)
def token(monkeypatch, caplog):
    monkeypatch.setenv("TOKEN", SECRET)
    caplog.set_level(logging.DEBUG, "lastpage")
    caplog.set_level(logging.INFO, "httpx")
    yield
    assert not any("s3cr3t" in record.getMessage() for record in caplog.get_records("call"))


def echo(asked):
    """Echoes the secret in a record and in the next link."""
    link = f"{asked.origin}/things?key={quote(SECRET, safe='')}&after=1"
    record = {"id": asked.number, "note": SECRET, "team": "acme-corporation"}
    page = {"data": [record], "next": link if asked.number == 1 else None}
    return json.dumps(page).replace("/to", "\\/to")


def assert_hidden_and_restored(api, records, report):
    assert report.complete
    assert [(each["note"], each["team"]) for each in records] == [(MARK, "acme-corporation")] * 2
    assert api.asked[1].target == f"/things?key={quote(SECRET, safe='')}&after=1"


@pytest.mark.parametrize(
    ("auth", "sent", "value"),
    [
        ({"type": "bearer"}, "authorization", f"Bearer {SECRET}"),
        ({"type": "header", "name": "X-Acme", "prefix": "T "}, "x-acme", f"T {SECRET}"),
        ({"type": "query", "name": "key"}, "key", SECRET),
        (
            {"type": "basic", "username": "ann"},
            "authorization",
            "Basic " + b64encode(f"ann:{SECRET}".encode()).decode(),
        ),
    ],
    ids=["bearer", "header", "query", "basic"],
)
def test_each_scheme_of_a_source(serve, auth, sent, value):
    api = serve(echo)
    walked = walk_by("sync", source(api, paging=LINK, auth={**auth, "env": "TOKEN"}))
    assert_hidden_and_restored(api, *walked)
    assert all((asked.headers | asked.query)[sent] == value for asked in api.asked)


class Keyed(httpx.Auth):
    def auth_flow(self, request):
        request.headers.update({"X-Auth-Version": "1", "X-Team": "acme-corporation"})
        request.headers["X-Api-Key"] = SECRET
        yield request


@pytest.mark.parametrize("way", ["sync client", "async client"])
@pytest.mark.parametrize(
    ("settings", "auth"),
    [
        ({}, SECRET),
        ({}, Keyed()),
        ({}, lambda caller: SECRET),
        ({"auth": ("ann", SECRET)}, None),
        ({"headers": {"Authorization": f"Bearer {SECRET}"}}, None),
        ({"params": {"key": SECRET}}, None),
    ],
    ids=["secret", "httpx.Auth", "function", "client auth", "client header", "client parameter"],
)
def test_the_users_own_credential_is_hidden_too(serve, way, settings, auth):
    api = serve(echo)
    assert_hidden_and_restored(api, *walk_by(way, source(api, paging=LINK), settings, auth=auth))


def test_a_secret_goes_back_into_a_body(serve):
    api = serve(lambda asked: {"data": [], "next": f"c-{SECRET}" if asked.number == 1 else None})
    paging = {"style": "cursor", "next": "next", "param": "after", "in": "body"}
    walk_by("sync", source(api, paging=paging, method="POST", body={"q": 1}), auth=SECRET)
    assert api.asked[1].json == {"q": 1, "after": f"c-{SECRET}"}


def test_an_error_that_echoes_the_secret(serve, caplog):
    api = serve(lambda _: Answer({"error": f"bad token {SECRET}"}, 403))
    assert walk_by("sync", source(api), auth=SECRET)[1].reason == "request_failed"
    assert MARK in caplog.text


def test_no_other_origin_is_reached(serve):
    other = serve(cursor_pages([]))
    api = serve(lambda _: {"data": things(1), "next": f"{other.url}/things"})
    _, report = walk_by("sync", source(api, paging=LINK), auth=SECRET)
    assert (report.reason, other.asked) == ("unsafe_link", [])


def test_a_missing_credential_touches_no_file(serve, tmp_path):
    api = serve(cursor_pages([]))
    walk = collect(source(api, auth={"type": "bearer", "env": "UNSET"}), out=tmp_path / "out")
    with pytest.raises(LastpageError, match="UNSET") as raised:
        walk.finish()
    assert (raised.value.code, api.asked) == ("credential", [])
    assert not (tmp_path / "out").exists()


def test_a_command_is_asked_again_after_a_401(serve):
    pages = cursor_pages(things(30))
    api = serve(lambda asked: Answer(status=401) if asked.number == 2 else pages(asked))
    command = [sys.executable, "-c", "import os; print(os.urandom(8).hex())"]
    assert walk_by("sync", source(api, auth={"type": "bearer", "command": command}))[1].complete
    first, refused, renewed, last = (asked.headers["authorization"] for asked in api.asked)
    assert first == refused != renewed == last


def test_each_caller_has_a_credential_of_their_own(serve):
    api = serve(cursor_pages(things(3)))
    tools = Tools(source(api), auth={"ann": "token-of-ann", "bob": "token-of-bob"}.__getitem__)
    results = [tools.call("things", caller=caller) for caller in ("ann", "bob", "eve")]
    assert [asked.headers["authorization"][-3:] for asked in api.asked] == ["ann", "bob"]
    assert results[2]["error"]["code"] == "request_failed"


def signature(asked):
    """What AWS would compute from the request as it arrived."""
    fields = dict(part.strip(",").split("=") for part in asked.headers["authorization"].split()[1:])
    scope, names = fields["Credential"].split("/", 1)[1], fields["SignedHeaders"]
    query = sorted(f"{quote(k, safe='')}={quote(v, safe='')}" for k, v in asked.query.items())
    headers = "".join(f"{name}:{asked.headers[name]}\n" for name in names.split(";"))
    body = hashlib.sha256(asked.body).hexdigest()
    canonical = "\n".join([asked.method, asked.path, "&".join(query), headers, names, body])
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    key = b"AWS4dummysecret"
    last = "\n".join(["AWS4-HMAC-SHA256", asked.headers["x-amz-date"], scope, digest])
    for part in [*scope.split("/"), last]:
        key = hmac.digest(key, part.encode(), "sha256")
    return fields["Signature"], key.hex()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("service", "keys"), [("s3", {}), ("dynamodb", {"method": "POST", "body": {"Table": "é"}})]
)
def test_sigv4(serve, monkeypatch, way, service, keys):
    monkeypatch.setenv("AWS_SESSION_TOKEN", SECRET)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    api = serve(lambda asked: {"data": [{"id": SECRET}], "next": None})
    auth = {"type": "sigv4", "service": service}
    records, _ = walk_by(way, source(api, path="/b?prefix=a/b%2fc&acl", auth=auth, **keys))
    assert records == [{"id": MARK}]
    sent, expected = signature(api.asked[0])
    assert sent == expected
    assert f"/eu-west-1/{service}/" in api.asked[0].headers["authorization"]


def test_sigv4_is_an_auth_for_any_client(serve):
    api = serve(lambda _: {})
    with httpx.Client(verify=False, auth=SigV4("dynamodb", region="eu-west-1")) as client:
        client.post(f"{api.url}/?b=1&a=x y", content=b"\xff is not text")
    sent, expected = signature(api.asked[0])
    assert sent == expected


@pytest.mark.parametrize(
    "credential",
    [
        lambda token: {"auth": lambda caller: token},
        lambda token: {"auth": httpx.BasicAuth(token, "the-same-password")},
        lambda token: {"client": httpx.Client(verify=False, headers={"Authorization": token})},
    ],
    ids=["function", "Basic", "client header"],
)
def test_a_cursor_is_bound_to_the_users_own_credential(serve, credential):
    def tenants(asked):
        tenant = hashlib.sha256(asked.headers["authorization"].encode()).hexdigest()
        return cursor_pages([{"id": number, "of": tenant} for number in range(40)])(asked)

    things = source(serve(tenants))

    def call(token, arguments, **options):
        tools = Tools(things, sealed_cursors=True, **credential(token), **options)
        return tools.call("things", arguments)

    onward = {"cursor": call("acme-token-1", {})["next_cursor"]}
    assert call("beta-token-1", onward)["error"]["code"] == "cursor_mismatch"
    assert call("acme-token-1", onward)["items"][0]["id"] == 15
    assert "items" in call("beta-token-1", onward, same_account=True)


@pytest.mark.parametrize("way", WAYS)
def test_with_no_folder_to_write_to_only_a_refresh_token_is_refused(
    serve, monkeypatch, tmp_path, way
):
    (tmp_path / "home").write_text("a file is in the way")
    monkeypatch.setenv("REFRESH", "a-refresh-token")
    tokens = serve(lambda asked: {"access_token": f"access-token-{asked.number}"})
    api = serve(cursor_pages(things(25)))
    auth = {"type": "oauth2", "token_url": tokens.url, "client_id": "reports", "env": "TOKEN"}
    assert all(walk_by(way, source(api, auth=auth))[1].complete for _ in range(2))
    with pytest.raises(LastpageError, match="LASTPAGE_HOME"):
        walk_by(way, source(api, auth=auth | {"refresh_env": "REFRESH"}))
    assert len(tokens.asked) == 1
