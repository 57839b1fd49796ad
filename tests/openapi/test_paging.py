"""Each written source is run against an API that behaves as its description says."""

import pytest

from openapi.describing import (
    FLAG,
    INTEGER,
    TEXT,
    THINGS,
    URL,
    described,
    get,
    init,
    many,
    page,
    query,
    record,
    ref,
)
from support.collections import things, up_to
from support.scripted import Answer

COUNT, SIZE = 47, 10
RECORDS = things(COUNT)
LIMIT = query("limit", INTEGER | {"maximum": SIZE})


def paged(
    body, param="cursor", start=lambda value: int(value[2:]), headers=lambda _: {}, list_at="data"
):
    """`body` and `headers` take the next position, which is None after the last page."""

    def script(asked):
        value = asked.query.get(param) or asked.headers.get(param)
        at = start(value) if value else 0
        size = int(asked.query.get("limit", SIZE))
        if size > SIZE:
            return Answer({}, 400)
        following = at + size if at + size < COUNT else None
        records = RECORDS[at : at + size]
        content = {list_at: records} | body(following) if list_at else records
        return Answer(content, headers=headers(following))

    return script


def token(at):
    return at and f"at{at}"


def link(at):
    return at and f"/things?cursor=at{at}"


def nothing(_):
    return {}


def by_number(param, first=1, **options):
    return paged(nothing, param, lambda value: (int(value) - first) * SIZE, **options)


def speakeasy(kind, inputs, **outputs):
    inputs = [{"name": name, "in": "parameters", "type": role} for role, name in inputs.items()]
    return {"x-speakeasy-pagination": {"type": kind, "inputs": inputs, "outputs": outputs}}


def fern(**keys):
    return {"x-fern-pagination": {"results": "$response.data"} | keys}


ODD = page(onward=TEXT)
ODD_CURSOR = paged(lambda at: {"onward": token(at)}, "w")
ODD_LINK = paged(lambda at: {"onward": link(at)})
FERN_CURSOR = fern(cursor="$request.w", next_cursor="$response.onward")

DECLARED = {
    "azure": (
        get(ODD, **{"x-ms-pageable": {"nextLinkName": "onward", "itemName": "data"}}),
        ODD_LINK,
    ),
    "azure-odata": (
        get(
            {},
            query("$top", INTEGER | {"default": 3}),
            **{"x-ms-pageable": {"nextLinkName": "odata.nextLink"}},
        ),
        paged(lambda at: {"odata.nextLink": link(at)}, list_at="value"),
    ),
    "speakeasy-cursor": (
        get(ODD, query("w"), **speakeasy("cursor", {"cursor": "w"}, nextCursor="$.onward")),
        ODD_CURSOR,
    ),
    "speakeasy-url": (get(ODD, **speakeasy("url", {}, nextUrl="$.onward")), ODD_LINK),
    "speakeasy-last-record": (
        get(page(), query("w"), **speakeasy("cursor", {"cursor": "w"}, nextCursor="$.data[-1].id")),
        paged(nothing, "w", int),
    ),
    "speakeasy-offset": (
        get(
            page(),
            query("w"),
            LIMIT,
            **speakeasy("offsetLimit", {"offset": "w", "limit": "limit"}, results="$.data"),
        ),
        paged(nothing, "w", int),
    ),
    "speakeasy-page": (
        get(page(), query("w"), **speakeasy("offsetLimit", {"page": "w"}, results="$.data")),
        by_number("w"),
    ),
    "fern-cursor": (get(ODD, query("w"), **FERN_CURSOR), ODD_CURSOR),
    "fern-inherited": (get(ODD, query("w"), **{"x-fern-pagination": True}), ODD_CURSOR),
    "fern-uri": (get(ODD, **fern(next_uri="$response.onward")), ODD_LINK),
    "fern-page": (
        get(page(), query("page_number"), **fern(offset="$request.page_number")),
        by_number("page_number"),
    ),
    "fern-offset": (
        get(
            page(go=FLAG),
            query("w"),
            LIMIT,
            **fern(offset="$request.w", step="$request.limit", **{"has-next-page": "$response.go"}),
        ),
        paged(lambda at: {"go": bool(at)}, "w", int),
    ),
}

GUESSED = {
    "cursor": (
        get(page(meta=record(next_cursor=TEXT)), query("cursor"), LIMIT),
        paged(lambda at: {"meta": {"next_cursor": token(at)}}),
    ),
    "page-token": (
        get(page(nextPageToken=TEXT), query("pageToken")),
        paged(lambda at: {"nextPageToken": token(at)} if at else {}, "pageToken"),
    ),
    "same-name": (get(page(cursor=TEXT), query("cursor")), paged(lambda at: {"cursor": token(at)})),
    "offset-that-is-a-token": (
        get(page(offset=TEXT), query("offset")),
        paged(lambda at: {"offset": token(at)}, "offset"),
    ),
    "cursor-in-headers": (
        get(THINGS, query("x-ms-continuation", place="header"), headers=["x-ms-continuation"]),
        paged(
            nothing,
            "x-ms-continuation",
            headers=lambda at: {"x-ms-continuation": token(at) or ""},
            list_at=None,
        ),
    ),
    "link": (get(page(next=URL)), paged(lambda at: {"next": link(at)})),
    "hal": (
        get(page(_links=record(next=record(href=TEXT)))),
        paged(lambda at: {"_links": {"next": {"href": link(at)}} if at else {}}),
    ),
    "link-header": (
        get(THINGS, query("cursor"), headers=["Link"]),
        paged(
            nothing,
            headers=lambda at: {"Link": f'<{link(at)}>; rel="next"'} if at else {},
            list_at=None,
        ),
    ),
    "keyset": (
        get(page(has_more=FLAG), query("starting_after"), query("ending_before"), LIMIT),
        paged(lambda at: {"has_more": bool(at)}, "starting_after", int),
    ),
    "offset": (
        get(page(total=INTEGER), query("offset", INTEGER), LIMIT),
        paged(lambda _: {"total": COUNT}, "offset", int),
    ),
    "undescribed-body": (get({}, query("skip", INTEGER), LIMIT), paged(nothing, "skip", int)),
    "page": (get(THINGS, query("page", INTEGER, required=True)), by_number("page", list_at=None)),
    "spring": (
        get(
            record(content=THINGS),
            query(
                "pageable", record(page=INTEGER | {"minimum": 0}, sort=many(TEXT)), required=True
            ),
        ),
        by_number("page", first=0, list_at="content"),
    ),
    "composed": (
        get({"allOf": [ref("Paged"), page()]}, {"$ref": "#/components/parameters/cursor"}),
        paged(lambda at: {"next_cursor": token(at)}),
    ),
    "path-level-parameter": (
        get({"oneOf": [page(next_cursor=TEXT), record(message=TEXT)]})
        | {"parameters": [query("cursor")]},
        paged(lambda at: {"next_cursor": token(at)}),
    ),
}

COMPONENTS = {
    "schemas": {"Paged": record(next_cursor={"anyOf": [TEXT, {"type": "null"}]})},
    "parameters": {"cursor": query("cursor")},
}

# Each of these APIs gives ten records, and no sign that there are more.
UNKNOWN = {
    "only-a-size": get(page(), LIMIT),
    "cursor-with-no-next": get(page(), query("cursor")),
    "next-with-no-parameter": get(page(next_token=TEXT)),
    "echoed-cursor": get(
        page(cursor=TEXT | {"description": "The current cursor."}), query("cursor")
    ),
    "two-cursors": get(page(next=TEXT), query("marker"), query("continuation")),
    "odd-name": get(page(), query("resume_from")),
    "odd-name-with-prose": get(page(), query("w", description="Where the next page starts.")),
    "lowest-id": get(page(), query("from_id", INTEGER)),
    "most-things": get(page(), query("max_things", INTEGER)),
    "range-header": get(page(), query("Range", place="header")),
    "prose": get(page(), description="Returns the latest 10 things."),
    "remote-envelope": get(page(meta={"$ref": "common.json#/Meta"})),
    "custom": get(page(), **fern(type="custom")),
    "cursor-in-a-body": get(page(), **FERN_CURSOR),
    "azure-one-page-with-a-size": get(
        page(), LIMIT, **{"x-ms-pageable": {"nextLinkName": None, "itemName": "data"}}
    ),
}


def made_for(lastpage, serve, item, script):
    api = serve(script)
    return init(
        lastpage, described({"/things": item}, api.url, components=COMPONENTS, **FERN_CURSOR)
    )


@pytest.mark.parametrize("case", DECLARED | GUESSED)
def test_collects_every_record(lastpage, serve, case):
    made = made_for(lastpage, serve, *(DECLARED | GUESSED)[case])
    result = made.collect()
    assert (result.reason, result.ids) == ("end_reached", up_to(COUNT)), made.text()
    assert ("guess" in made.text()) == ("guess" in made.stdout) == (case in GUESSED)
    assert set(made.source().get("params", {})) <= {"sort"}


@pytest.mark.parametrize("case", UNKNOWN)
def test_paging_that_is_not_understood_is_never_complete(lastpage, serve, case):
    made = made_for(lastpage, serve, UNKNOWN[case], paged(nothing))
    result = made.collect()
    assert (result.reason, result.ids) == ("unverified", up_to(SIZE)), made.text()
    assert "paging unknown" in made.stdout
    assert "the paging is unknown" in result.stderr


@pytest.mark.parametrize(("more", "reason"), [(False, "end_reached"), (True, "contradiction")])
def test_a_flag_settles_a_lone_page(lastpage, serve, more, reason):
    item = get(page(has_more=FLAG), LIMIT)
    assert (
        made_for(lastpage, serve, item, paged(lambda _: {"has_more": more})).collect().reason
        == reason
    )


def test_a_cursor_that_is_only_an_echo_is_found_out(lastpage, serve):
    item = get(page(cursor=TEXT), query("cursor"), LIMIT)
    made = made_for(lastpage, serve, item, paged(lambda _: {"cursor": None}))
    assert made.collect().reason == "contradiction"


@pytest.mark.parametrize(
    ("about", "reason"), [("", "unverified"), ("Gives the next page.", "end_reached")]
)
def test_a_lone_page_needs_a_cursor_that_is_no_echo(lastpage, serve, about, reason):
    item = get(page(cursor=TEXT | {"description": about}), query("cursor"))
    made = made_for(lastpage, serve, item, lambda _: {"data": things(SIZE), "cursor": None})
    assert made.collect().reason == reason


def test_a_list_with_plain_filters_is_one_page(lastpage, serve):
    filters = [
        query("after", TEXT | {"format": "date"}),
        query("max_price", INTEGER),
        query("page_id"),
    ]
    item = get(THINGS, *filters, description="Things of the last 30 days. Not paginated.")
    made = made_for(lastpage, serve, item, lambda _: RECORDS)
    assert made.collect().reason == "end_reached"
    assert list(made.source()["params"]) == ["after", "max_price", "page_id"]


def test_a_list_as_long_as_its_maximum_may_be_cut(lastpage, serve):
    made = made_for(lastpage, serve, get(THINGS | {"maxItems": SIZE}), lambda _: things(SIZE))
    assert made.collect().reason == "provider_cap"


def test_a_size_that_filters_is_not_a_page_size(lastpage):
    size = query("size", INTEGER | {"maximum": 48}, description="The shoe's size.")
    source = init(lastpage, described({"/shoes": get(page(next=URL), size)})).source()
    assert "size_param" not in source["paging"]
    assert source["params"]["size"]["type"] == "integer"


def test_a_search_without_a_total_proves_nothing(lastpage):
    paths = {
        "/a/search": get(page(next=URL), id="a"),
        "/b/search": get(page(next=URL, total=INTEGER), id="b"),
    }
    made = init(lastpage, described(paths))
    assert made.source("a")["kind"] == "search"
    assert (made.source("b").get("kind"), made.source("b")["total"]) == (None, "total")


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (record(thing_id=TEXT, owner_id=TEXT), "thing_id"),
        (record(uuid=TEXT), "uuid"),
        (record(id=TEXT, type=TEXT, attributes=record()), ["type", "id"]),
        (record(metadata=record(uid=TEXT)), "metadata.uid"),
        (TEXT, "$"),
        (record(name=TEXT, owner_id=TEXT), []),
    ],
)
def test_only_a_sure_id_is_used(lastpage, item, expected):
    assert init(lastpage, described({"/things": get(many(item))})).source()["id"] == expected


@pytest.mark.parametrize(
    ("server", "item", "preset"),
    [
        ("https://api.github.com", get(THINGS, query("per_page", INTEGER)), "github"),
        ("https://api.stripe.com/", get(page(has_more=FLAG), query("starting_after")), "stripe"),
        ("https://run.googleapis.com", get(page(nextPageToken=TEXT), query("pageToken")), "google"),
        ("https://api.stripe.com", get(page(), query("offset", INTEGER)), None),
        ("https://notslack.com", get(page(next_cursor=TEXT), query("cursor")), None),
    ],
)
def test_a_known_provider_gets_its_preset(lastpage, server, item, preset):
    assert init(lastpage, described({"/things": item}, server)).source().get("preset") == preset


def test_a_preset_keeps_to_the_described_page_size(lastpage, serve):
    api = serve(paged(lambda at: {"has_more": bool(at)}, "starting_after", int))
    item = get(page(has_more=FLAG), query("starting_after"), LIMIT)
    made = init(
        lastpage, described({"/things": item}, "https://api.stripe.com"), "--base-url", api.url
    )
    assert (made.source()["preset"], made.source()["url"]) == ("stripe", f"{api.url}/things")
    result = made.collect()
    assert (result.reason, result.ids) == ("end_reached", up_to(COUNT))


def test_a_number_in_another_language_may_be_a_page(lastpage, serve):
    item = get(THINGS, query("seite", INTEGER | {"description": "Nummer der Seite"}))
    run = made_for(lastpage, serve, item, lambda _: things(SIZE)).collect()
    assert run.reason == "unverified"
    assert "`seite`" in run.stderr
