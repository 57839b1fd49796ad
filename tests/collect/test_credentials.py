"""Auth, TLS and proxies, and where a credential may and may not go."""

import base64
import datetime
import ipaddress
import json
import ssl
import sys
from urllib.parse import quote

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from agent.client import Stdio
from support.collections import cursor_pages, instead, source, things, up_to
from support.scripted import Answer

TOKEN = "s3cret/to+ken=x"
ENV = {"TOKEN": TOKEN}
BEARER = {"type": "bearer", "env": "TOKEN"}
LINK = {"style": "link", "next": "next"}


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


@pytest.mark.parametrize(
    ("auth", "where", "value"),
    [
        (BEARER, "authorization", f"Bearer {TOKEN}"),
        ({"type": "basic", "username": "me"}, "authorization", basic(f"me:{TOKEN}")),
        ({"type": "basic"}, "authorization", basic(f"{TOKEN}:")),
        ({"type": "header", "name": "X-Key", "prefix": "Token "}, "x-key", f"Token {TOKEN}"),
        ({"type": "query", "name": "key"}, "key", TOKEN),
    ],
)
def test_every_page_has_the_credential_and_no_echo_comes_out(lastpage, serve, auth, where, value):
    def script(asked):
        echo = json.dumps([asked.target, asked.headers.get(where), quote(TOKEN)]).replace(
            "/", "\\/"
        )
        page = f'{{"data": [{{"id": {asked.number}, "echo": {echo}}}], "next": "n{asked.number}"}}'
        return Answer(page, 200 if asked.number < 3 else 403)

    api = serve(script)
    result = lastpage.collect(source(api, auth=auth | {"env": "TOKEN"}), "-v", env=ENV)
    assert [(asked.headers | asked.query)[where] for asked in api.asked] == [value] * 3
    output = result.stdout + result.stderr + json.dumps(result.report)
    assert "REDACTED" in result.stdout and "REDACTED" in result.stderr
    assert "s3cret" not in output and value[-12:] not in output


@pytest.mark.parametrize("auth", [BEARER, {"type": "query", "name": "key", "env": "TOKEN"}])
def test_a_link_that_holds_the_credential_still_works(lastpage, serve, auth):
    target = f"/things?key={quote(TOKEN, safe='')}&c=2"
    api = serve(instead([1], {"data": things(1), "next": target}, lambda _: {"data": things(1, 2)}))
    result = lastpage.collect(source(api, LINK, auth=auth), "-v", env=ENV)
    assert (result.ids, api.asked[1].target) == ([1, 2], target)
    assert "s3cret" not in result.stderr


def test_a_short_password_does_not_damage_records(lastpage, serve):
    auth = {"type": "basic", "username": "me", "env": "TOKEN"}
    result = lastpage.collect(
        source(serve(cursor_pages(things(3))), auth=auth), env={"TOKEN": "thing"}
    )
    assert result.records == things(3)


def test_a_filler_password_is_no_secret(lastpage, serve):
    first = {"data": [{"id": 1, "formula": "=X"}], "next": "/things?shard=X"}
    api = serve(instead([1], first, lambda _: {"data": []}))
    auth = {"type": "basic", "env": "TOKEN"}
    result = lastpage.collect(source(api, LINK, auth=auth), env={"TOKEN": "long-api-key:X"})
    assert (result.records, api.asked[1].target) == (first["data"], first["next"])


@pytest.mark.parametrize(
    "keys",
    [
        {"query": {"appid": "typed-secret"}},
        {"query": {"jwt": "typed-secret"}},
        {"method": "POST", "body": {"variables": {"logins": [{"token": "typed-secret"}]}}},
        {"session": {"open": [{"url": "/things", "body": {"password": "typed-secret"}}]}},
    ],
)
def test_a_typed_credential_reaches_no_report_log_or_job(lastpage, serve, keys):
    spec = source(serve(lambda _: {"data": things(3)}), **keys)
    result = lastpage.collect(spec, "-v")
    assert result.reason == "end_reached"
    assert "typed-secret" not in result.stderr + json.dumps(result.report)
    refused = lastpage.run("jobs", "submit", lastpage.source(spec))
    assert refused.returncode == 2 and "credential" in refused.stderr


def test_a_token_command_runs_again_when_its_token_is_refused(lastpage, serve):
    mint = "f = open('minted', 'a'); f.write('.'); print(f'token-number-{f.tell()}')"
    pages = cursor_pages(things(25))

    def script(asked):
        wanted = f"Bearer token-number-{1 if asked.number == 1 else 2}"
        return pages(asked) if asked.headers["authorization"] == wanted else Answer({}, 401)

    auth = {"type": "bearer", "command": [sys.executable, "-c", mint]}
    result = lastpage.collect(source(serve(script), auth=auth))
    assert (result.reason, result.ids) == ("end_reached", up_to(25))
    assert (lastpage.folder / "minted").read_text() == ".."


def test_sources_with_one_token_command_share_its_runs(lastpage, serve):
    mint = "f = open('minted', 'a'); f.write('.'); print(f'token-number-{f.tell()}')"
    pages = cursor_pages(things(25))
    api = serve(
        lambda asked: Answer({}, 401) if asked.headers["authorization"][-1] == "1" else pages(asked)
    )
    spec = source(api, auth={"type": "bearer", "command": [sys.executable, "-c", mint]})
    names = ["one", "two", "three"]
    server = Stdio(lastpage, *(lastpage.source(spec, name) for name in names)).connect()
    calls = [server.begin(f"{name}_scan") for name in names]
    assert [server.result(call)["matches"] for call in calls] == [25] * 3
    assert (server.close(), (lastpage.folder / "minted").read_text()) == (0, "..")


@pytest.mark.parametrize(
    ("auth", "named"),
    [
        ({"type": "bearer", "env": "NOT_SET"}, "NOT_SET"),
        ({"type": "bearer", "command": ["false"]}, "`false` failed"),
        ({"type": "sigv4", "service": "s3", "region": "us-east-1"}, "AWS_ACCESS_KEY_ID"),
    ],
)
def test_a_missing_credential_is_named_and_costs_nothing(lastpage, serve, auth, named):
    api, out = serve(cursor_pages([])), lastpage.folder / "out.jsonl"
    out.write_text("earlier\n")
    result = lastpage.collect(
        source(api, auth=auth), "--out", out, env={"HOME": str(lastpage.folder)}
    )
    assert (result.code, api.asked, out.read_text()) == (2, [], "earlier\n")
    assert named in result.stderr


@pytest.mark.parametrize(
    "lure",
    [
        lambda other, _: {"data": [], "next": other},
        lambda other, _: {"data": [], "next": other.removeprefix("http:")},
        lambda other, own: {"data": [], "next": f"{own}@{other.removeprefix('http://')}"},
        lambda other, _: Answer("", 307, {"Location": other}),
    ],
)
def test_no_request_leaves_the_origin(lastpage, serve, lure):
    other = serve(cursor_pages([]))
    api = serve(lambda asked: lure(other.url + "/things", asked.origin))
    assert lastpage.collect(source(api, LINK, auth=BEARER), env=ENV).reason == "unsafe_link"
    assert other.asked == []


def test_a_redirect_within_the_origin_keeps_the_credential_and_moves_the_base(lastpage, serve):
    answers = {
        "/things": Answer("", 301, {"Location": "/v2/things"}),
        "/v2/things": {"data": things(1), "next": "more"},
        "/v2/more": {"data": things(1, 2)},
    }
    api = serve(lambda asked: answers[asked.path])
    assert lastpage.collect(source(api, LINK, auth=BEARER), env=ENV).ids == [1, 2]
    assert all("authorization" in asked.headers for asked in api.asked)


@pytest.fixture
def tls(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (tmp_path / "ca.pem").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    return context


def test_tls_trusts_the_system_roots_and_a_custom_ca_and_nothing_else(lastpage, serve, tls):
    api = serve(cursor_pages(things(25)), tls)
    refused = lastpage.collect(source(api))
    assert (refused.reason, refused.report["counts"]["requests"]) == ("request_failed", 1)
    assert "certificate" in refused.stderr
    assert lastpage.collect(source(api, ca_file="ca.pem")).ids == up_to(25)
    system = {"SSL_CERT_FILE": str(lastpage.folder / "ca.pem")}
    assert lastpage.collect(source(api), env=system).ids == up_to(25)
