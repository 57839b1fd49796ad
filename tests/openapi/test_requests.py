"""What a written source sends: its address, arguments, headers and credential."""

import pytest

from openapi.describing import (
    FLAG,
    INTEGER,
    TEXT,
    THINGS,
    described,
    get,
    init,
    many,
    query,
    record,
)
from support.collections import things

SECRET = "a-long-secret"


@pytest.fixture
def api(serve):
    return serve(lambda _: things(3))


def test_arguments_are_typed_and_go_out_under_their_own_names(lastpage, api):
    item = get(
        THINGS,
        query(
            "state",
            TEXT | {"enum": ["open", "closed", None], "default": "open"},
            description="Its state.",
        ),
        query("stars", {"anyOf": [INTEGER, {"type": "null"}]}),
        query("where"),
        query("group_by"),
        query("urgent", FLAG, required=True),
        query("team"),
        query("$filter"),
        query("created", record(gt=INTEGER), style="deepObject"),
        query("tags", many(TEXT), explode=False),
        query("api-version", required=True),
        query("X-Version", TEXT | {"enum": ["2"]}, "header", required=True),
    ) | {"parameters": [query("state", INTEGER), query("team", INTEGER, "path", required=True)]}
    made = init(lastpage, described({"/teams/{team}/{kind}/things": item}, api.url))
    params = made.source()["params"]
    assert params["state"] == {
        "type": "string",
        "enum": ["open", "closed"],
        "default": "open",
        "description": "Its state.",
    }
    assert (params["stars"]["type"], params["urgent"]["type"]) == ("integer", "boolean")
    given = (
        "where_query=a group_by_query=b urgent=true team=7 kind=x/y filter=c created_gt=5 tags=d,e"
    )
    result = made.collect(*(f"--arg={pair}" for pair in given.split()))
    assert result.reason == "end_reached"
    assert result.report["scope"]["filter"]["state"] == "open"
    assert (api.asked[0].path, api.asked[0].headers["x-version"]) == ("/teams/7/x%2Fy/things", "2")
    assert api.asked[0].query == {
        "state": "open",
        "where": "a",
        "group_by": "b",
        "urgent": "true",
        "$filter": "c",
        "created[gt]": "5",
        "tags": "d,e",
        "api-version": "2024-01-01",
    }


def test_a_required_header_comes_from_the_flag(lastpage):
    document = described({"/things": get(THINGS, query("X-Tenant", place="header", required=True))})
    refused = init(lastpage, document)
    assert refused.code == 2
    assert "needs the header `X-Tenant`" in refused.stderr
    assert init(lastpage, document, "-H", "x-tenant: acme").source()["headers"] == {
        "x-tenant": "acme"
    }


VARIABLES = {"region": {"default": "eu", "enum": ["us", "eu"]}, "v": {"default": 2}}


@pytest.mark.parametrize(
    ("servers", "base", "url"),
    [
        (
            [{"url": "https://{region}.example.com/v{v}/", "variables": VARIABLES}],
            None,
            "https://eu.example.com/v2",
        ),
        ([{"url": "/v1"}, {"url": "https://b.example.com"}], None, "https://b.example.com"),
        ([{"url": "/v1"}], "https://c.example.com/", "https://c.example.com/v1"),
        ([{"url": "/v1"}], "https://c.example.com/v1", "https://c.example.com/v1"),
        ([{"url": "https://a.example.com/v1"}], "https://c.example.com", "https://c.example.com"),
        ([], "https://c.example.com", "https://c.example.com"),
    ],
)
def test_the_server(lastpage, servers, base, url):
    made = init(
        lastpage,
        described({"/things": get()}, servers=servers),
        *(["--base-url", base] if base else []),
    )
    assert made.source()["url"] == f"{url}/things"


def test_an_operation_may_have_its_own_server(lastpage):
    item = get(servers=[{"url": "https://own.example.com"}])
    assert (
        init(lastpage, described({"/things": item})).source()["url"]
        == "https://own.example.com/things"
    )


@pytest.mark.parametrize(
    "servers", [[], [{"url": "/v1"}], [{"url": "https://{tenant}.example.com"}]]
)
def test_without_a_whole_server_it_asks_for_one(lastpage, servers):
    made = init(lastpage, described({"/things": get()}, servers=servers))
    assert (made.code, made.names) == (2, [])
    assert "--base-url" in made.stderr


def secured(scheme, server, security=({"way": []},)):
    components = {"securitySchemes": {"way": scheme}}
    return described({"/things": get()}, server, security=security, components=components)


@pytest.mark.parametrize(
    ("scheme", "header", "sent"),
    [
        ({"type": "http", "scheme": "Bearer"}, "authorization", f"Bearer {SECRET}"),
        ({"type": "oauth2", "flows": {}}, "authorization", f"Bearer {SECRET}"),
        ({"type": "http", "scheme": "basic"}, "authorization", "Basic YS1sb25nLXNlY3JldDo="),
        ({"type": "apiKey", "in": "header", "name": "X-Key"}, "x-key", SECRET),
        ({"type": "apiKey", "in": "cookie", "name": "session"}, "cookie", f"session={SECRET}"),
        ({"type": "apiKey", "in": "query", "name": "k"}, "k", SECRET),
    ],
)
def test_a_security_scheme_becomes_auth(lastpage, api, scheme, header, sent):
    made = init(lastpage, secured(scheme, api.url))
    variable = made.source()["auth"]["env"]
    assert variable in made.stderr
    assert made.collect(env={variable: SECRET}).reason == "end_reached"
    assert (api.asked[0].headers | api.asked[0].query)[header] == sent


def test_a_description_cannot_name_another_providers_variable(lastpage):
    document = secured({"type": "http", "scheme": "bearer"}, "https://github.example")
    document["info"]["title"] = "GitHub"
    assert init(lastpage, document).source()["auth"]["env"] == "GITHUB_EXAMPLE_TOKEN"


def test_an_optional_credential_waits_for_the_flag(lastpage):
    document = secured(
        {"type": "http", "scheme": "basic"}, "https://example.com", [{"way": []}, {}]
    )
    assert "auth" not in init(lastpage, document).source()
    made = init(lastpage, document, "--auth-env", "MINE", "--force")
    assert made.source()["auth"] == {"type": "basic", "env": "MINE"}


def test_a_scheme_that_cannot_be_sent_is_named(lastpage):
    made = init(lastpage, secured({"type": "mutualTLS"}, "https://example.com"))
    assert "auth" not in made.source()
    assert "not one that a source can send" in made.stderr


def test_a_key_is_never_an_argument(lastpage):
    source = init(
        lastpage, described({"/things": get(THINGS, query("api_key", required=True))})
    ).source()
    assert source["auth"] == {"type": "query", "name": "api_key", "env": "API_EXAMPLE_COM_KEY"}
    assert "params" not in source
