"""`init URL`: records and ids, credentials, and URLs that are no list."""

import pytest

from init.kinds import KINDS, by_offset, people
from init.steps import assert_all, init_and_collect
from support.scripted import Answer

SECRET = "s3cr3t-t0ken-value"


@pytest.mark.parametrize(
    "record, id, revisions",
    [
        (lambda n: {"uuid": f"u{n}", "id": n // 2}, "uuid", None),
        (lambda n: {"owner_id": n, "ticket_id": n}, "ticket_id", None),
        (lambda n: {"metadata": {"uid": f"u{n}"}}, "metadata.uid", None),
        # Unique on the first pages, and not in the end.
        (lambda n: {"name": f"n{n % 400}", "at": n}, "name", "all"),
        (lambda n: {"value": n}, [], None),
        (lambda n: f"word {n}", [], None),
    ],
)
def test_the_id_loses_no_record(lastpage, serve, record, id, revisions):
    records = [record(number) for number in range(437)]
    written = init_and_collect(lastpage, serve(KINDS["offset"](records)).url + "/tickets")
    assert (written.keys["id"], written.keys.get("revisions")) == (id, revisions)
    assert (written.collected.reason, written.collected.records) == ("end_reached", records)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda page, _: {"facets": [{"n": n} for n in range(99)], "errors": [], "people": page},
        lambda page, _: {"response": {"docs": page}, "tags": ["a"]},
        lambda page, _: {'odd.name "x"\\': page},
    ],
)
def test_the_list_is_found_among_others(lastpage, serve, wrap):
    records = people(137)
    api = serve(by_offset("offset", "limit", wrap=wrap)(records))
    assert_all(init_and_collect(lastpage, f"{api.url}/people"), records)


def guarded(script, holds):
    echo = lambda asked: Answer({"error": f"bad {asked.headers} {asked.target}"}, 401)
    return lambda asked: script(asked) if holds(asked) else echo(asked)


def has_header(name, value):
    return lambda asked: asked.headers.get(name) == value


BEARER = has_header("authorization", f"Bearer {SECRET}")


@pytest.mark.parametrize(
    "query, flags, holds",
    [
        ("", ["--auth-env", "API_TOKEN"], BEARER),
        ("", ["-H", f"Authorization: Bearer {SECRET}"], BEARER),
        (
            "",
            ["-H", f"authorization: Token {SECRET}"],
            has_header("authorization", f"Token {SECRET}"),
        ),
        ("", ["-H", f"X-Api-Key: {SECRET}"], has_header("x-api-key", SECRET)),
        ("", ["-H", f"Cookie: {SECRET}"], has_header("cookie", SECRET)),
        (f"?api_key={SECRET}", [], lambda asked: asked.query.get("api_key") == SECRET),
        ("", ["--set", f"query.token={SECRET}"], lambda asked: asked.query.get("token") == SECRET),
    ],
)
def test_no_credential_is_written(lastpage, serve, query, flags, holds):
    records = people(137)
    api = serve(guarded(KINDS["cursor"](records), holds))
    written = init_and_collect(lastpage, api.url + query, *flags, env={"API_TOKEN": SECRET})
    assert SECRET not in written.text + written.stderr
    assert "REDACTED" not in written.text
    assert_all(written, records)


def test_a_link_that_echoes_the_credential(lastpage, serve):
    records = people(50)

    def script(asked):
        start = int(asked.query.get("o", 0))
        link = f"/?key={asked.query['key']}&o={start + 20}" if start + 20 < 50 else None
        return {"data": records[start : start + 20], "next": link}

    flags = ["--set", "auth.type=query", "--set", "auth.name=key", "--set", "auth.env=KEY"]
    written = init_and_collect(lastpage, serve(script).url, *flags, env={"KEY": SECRET})
    assert SECRET not in written.text and "REDACTED" not in written.text
    assert_all(written, records)


def test_other_headers_stay_as_text(lastpage, serve):
    records, value = people(30), 'a "b" \\ # c'
    api = serve(guarded(KINDS["cursor"](records), has_header("x-tenant", value)))
    assert_all(init_and_collect(lastpage, api.url, "-H", f"X-Tenant: {value}"), records)


@pytest.mark.parametrize("padding", [0, 130])
def test_a_refused_credential_is_not_echoed(lastpage, serve, padding):
    api = serve(
        lambda asked: Answer({"error": "x" * padding + asked.headers["authorization"]}, 401)
    )
    done = lastpage.run("init", api.url, "-H", f"Authorization: Bearer {SECRET}")
    assert "401" in done.stderr and SECRET[:6] not in done.stderr


HTML = {"Content-Type": "text/html"}
LOGIN = Answer("<!DOCTYPE html><html><form><input type=password></form></html>", headers=HTML)


@pytest.mark.parametrize(
    "answer, cause",
    [
        (LOGIN, "login page"),
        (Answer("<html><body>Welcome</body></html>", headers=HTML), "web page"),
        (Answer(status=302, headers={"Location": "https://sso.invalid/login"}), "redirects"),
        (Answer({"message": "Requires authentication"}, 401), "--auth-env"),
        (Answer({"message": "Not Found"}, 404), "404"),
        (Answer(status=405), "GET"),
        ({"status": "ok", "version": "1.2"}, "not a list"),
        ({"id": 7, "name": "one", "tags": ["a"], "items": [{"sku": 1}]}, "one record"),
        ({"data": {"id": 7, "roles": [{"name": "a"}]}}, "one record"),
        ({"ok": False, "error": "not_authed"}, "not_authed"),
        ({"cats": [{"id": 1}], "dogs": [{"id": 1}]}, "several lists"),
        ("id,name\n1,a\n", "not JSON"),
        (b"", "empty"),
        (b"\xff\xfe\x00", "UTF-8"),
        ("42", "not a list"),
    ],
)
def test_what_is_no_list_gets_a_short_message(lastpage, serve, answer, cause):
    api = serve(lambda _: answer)
    done = lastpage.run("init", f"{api.url}/things")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert len(done.stderr) < 300 and done.stderr.count("\n") == 1
    assert len(api.asked) == 1


def test_a_redirect_to_a_login_page(lastpage, serve):
    away = Answer(status=302, headers={"Location": "/login"})
    done = lastpage.run("init", serve(lambda a: LOGIN if a.path == "/login" else away).url)
    assert done.returncode == 2 and "login page" in done.stderr


def test_a_server_that_fails(lastpage, serve):
    done = lastpage.run("init", serve(lambda _: Answer(status=500)).url)
    assert (done.returncode, done.stdout) == (1, "")
    assert "500" in done.stderr


@pytest.mark.parametrize("flags", [["--set", "method=POST"], ["--preset", "elasticsearch"]])
def test_it_never_posts(lastpage, serve, flags):
    api = serve(lambda _: [])
    done = lastpage.run("init", api.url, *flags)
    assert done.returncode == 2 and "only GET" in done.stderr
    assert not api.asked


def test_a_file_is_no_url(lastpage):
    done = lastpage.run("init", "api.example.com/things")
    assert done.returncode == 2 and "https://" in done.stderr


def test_an_id_that_repeats_on_a_later_page(lastpage, serve):
    records = [{"id": number % 150, "at": number} for number in range(250)]
    written = init_and_collect(lastpage, serve(KINDS["offset"](records)).url)
    assert written.collected.records == records
