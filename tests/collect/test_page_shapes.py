"""Pages that are not a JSON list, and ends that are not a cursor's."""

import json

import pytest

from collect.test_proof import FIXED, is_whole
from support.collections import CURSOR, PAGE, position_pages, source, things, up_to
from support.scripted import Answer

BY_HEADER = CURSOR | {"next": "header:Next"}


def collect_texts(lastpage, serve, format, *texts):
    def script(asked):
        at = int(asked.query.get("cursor", "t0")[1:])
        return Answer(texts[at], headers={"Next": f"t{at + 1}"} if texts[at + 1 :] else {})

    keys = source(serve(script), BY_HEADER, format=format)
    del keys["records"]
    return lastpage.collect(keys)


@pytest.mark.parametrize(
    "second",
    [
        'id,note\r\n002,"a, ""b""\nc"\r\n',
        '\ufeffid;note\n\n002;"a, ""b""\nc"',
        'note\tid\n"a, ""b""\nc"\t002\n\n',
    ],
)
def test_csv(lastpage, serve, second):
    run = collect_texts(lastpage, serve, "csv", "id,note\n001,\n", second, "id,note\n")
    assert run.reason == "end_reached"
    assert run.records == [{"id": "001", "note": ""}, {"id": "002", "note": 'a, "b"\nc'}]


@pytest.mark.parametrize(
    ("format", "second", "words"),
    [
        ("csv", "id,note\n2,a\n3", "line 3 has 1 cells"),
        ("csv", "id,note\n2,a,b\n", "line 2 has 3 cells"),
        ("csv", 'id,note\n2,"cut he', "never closed"),
        ("csv", "2,a\n3,b\n", "not the header"),
        ("csv", "id,no", "not the header"),
        ("csv", "id,id\n2,3\n", "same name"),
        ("csv", "", "empty"),
        ("csv", '{"error": "quota"}', "markup or JSON"),
        ("csv", "<html>Log in</html>", "markup or JSON"),
        ("csv", "Rate limit exceeded", "a message"),
        ("csv", "error,message\n401,denied", "a message"),
        ("ndjson", '{"id": "2"}\n{"id": "3', "line 2"),
        ("ndjson", '{"id": "2"} {"id": "3"}\n', "line 1"),
        ("ndjson", '{"id": "2"}\n{"error": "timeout"}\n', "reports an error"),
    ],
)
def test_a_page_that_is_cut_or_malformed(lastpage, serve, format, second, words):
    first = "id,note\n1,a\n" if format == "csv" else '{"id": "1"}\n'
    run = collect_texts(lastpage, serve, format, first, second)
    assert (run.reason, run.ids) == ("bad_response", ["1"]) and words in run.stderr


def test_ndjson(lastpage, serve):
    texts = '{"id": 1, "n": 1.10}\r\n\r\n{"id": 2}', "", '{"id": 3}\n'
    run = collect_texts(lastpage, serve, "ndjson", *texts)
    assert is_whole(run, 3) and '"n": 1.10' in run.stdout


@pytest.mark.parametrize(
    ("body", "records"),
    [
        ({"a": {"n": 1}, "b": True}, [{"n": 1, "key": "a"}, {"key": "b", "value": True}]),
        ({}, []),
        (None, []),
    ],
)
def test_records_under_their_keys(lastpage, serve, body, records):
    api = serve(lambda _: json.dumps(body))
    run = lastpage.collect({"url": api.url, "key_field": "key"})
    assert (run.reason, run.records) == ("end_reached", records)
    assert run.report["evidence"]["proof"]["identity"] == "no_clash"


@pytest.mark.parametrize(
    "error", [{"error": "denied"}, {"error": {"code": 401}}, {"status": "error", "message": "no"}]
)
def test_an_error_is_no_keyed_record(lastpage, serve, error):
    keys = source(serve(lambda _: error), {}, records="$", key_field="id")
    assert lastpage.collect(keys).reason == "bad_response"


def test_keyed_records_are_hinted_at(lastpage, serve):
    api = serve(lambda _: {"data": {"a": {"n": 1}, "b": {"n": 2}}})
    assert 'key_field = "id"' in lastpage.collect(source(api)).stderr


def result(text, **more):
    return {"result": {"content": [{"type": "text", "text": text}]} | more}


UNWRAP = {"unwrap": "result.content[0].text"}
ONE_PAGE = json.dumps({"data": things(3), "next": None})


@pytest.mark.parametrize(
    ("body", "keys", "reason", "count"),
    [
        (result(ONE_PAGE), UNWRAP, "end_reached", 3),
        (
            result("id\n1\n2\n"),
            UNWRAP | {"format": "csv", "records": "$", "paging": {}},
            "end_reached",
            2,
        ),
        (result(ONE_PAGE, isError=True), UNWRAP, "provider_partial", 3),
        (result(ONE_PAGE, nextCursor="b"), UNWRAP, "contradiction", 3),
        (result("Error: not found", isError=True), UNWRAP, "bad_response", 0),
        ({"result": {"content": [{"text": ONE_PAGE}] * 2}}, UNWRAP, "bad_response", 0),
        ({"result": {"content": []}}, UNWRAP | {"records_optional": True}, "bad_response", 0),
    ],
)
def test_a_page_inside_a_string(lastpage, serve, body, keys, reason, count):
    run = lastpage.collect(source(serve(lambda _: body)) | keys)
    assert (run.reason, len(run.records)) == (reason, count)


@pytest.mark.parametrize("records", ["result.content", "users"])
def test_a_tools_text_is_no_list_of_one(lastpage, serve, records):
    run = lastpage.collect(source(serve(lambda _: result(ONE_PAGE)), {}, records=records))
    assert run.reason == "bad_response" and 'unwrap = "result.content[0].text"' in run.stderr


@pytest.mark.parametrize("paging", [FIXED, PAGE, PAGE | {"size": 25}])
@pytest.mark.parametrize("count", [0, 10, 40, 47])
def test_the_number_of_pages(lastpage, serve, paging, count):
    def script(asked):
        size = min(int(asked.query.get("limit", 10)), 10)
        last = -(-count // size)
        page = max(min(int(asked.query.get("page", 1)), last), 1)
        return {"data": things(count)[(page - 1) * size :][:size], "n": last}

    assert is_whole(lastpage.collect(source(serve(script), paging | {"pages": "n"})), count)


def test_a_flag_outweighs_the_number_of_pages(lastpage, serve):
    pages = position_pages(things(35))
    api = serve(lambda a: pages(a) | {"n": 2, "has_more": int(a.query.get("page", 1)) < 4})
    assert is_whole(lastpage.collect(source(api, FIXED | {"pages": "n"})), 35)


@pytest.mark.parametrize("size", [25, 100])
def test_pages_that_were_counted_at_a_size_that_was_clamped(lastpage, serve, size):
    pages = position_pages(things(47))
    api = serve(lambda a: pages(a) | {"n": -(-47 // int(a.query["limit"]))})
    paging = PAGE | {"size": size, "pages": "n", "verify": False}
    assert sorted(lastpage.collect(source(api, paging)).ids) == up_to(47)


@pytest.mark.parametrize("paging", [FIXED, PAGE])
@pytest.mark.parametrize("count", [17, 40, 47])
def test_a_number_of_pages_that_is_rounded_down(lastpage, serve, paging, count):
    pages = position_pages(things(count))
    api = serve(lambda a: pages(a) | {"n": count // int(a.query.get("limit", 10))})
    assert is_whole(lastpage.collect(source(api, paging | {"pages": "n"})), count)


def test_a_number_of_pages_that_never_comes(lastpage, serve):
    run = lastpage.collect(source(serve(position_pages(things(35))), PAGE | {"pages": "n"}))
    assert (run.reason, run.ids) == ("unverified", up_to(35)) and "paging.pages" in run.stderr


@pytest.mark.parametrize(
    ("tied", "least_step", "reason"),
    [(3, 0, "end_reached"), (9, 0, "end_reached"), (10, 0, "unverified"), (3, 1, "unverified")],
)
def test_an_inclusive_keyset(lastpage, serve, tied, least_step, reason):
    records = [row | {"at": (row["id"] - 1) // tied} for row in things(47)]

    def script(asked):
        since = int(asked.query.get("since", -1)) + least_step
        return {"data": [row for row in records if row["at"] >= since][:10]}

    paging = {"style": "keyset", "next": "at", "param": "since", "inclusive": True}
    run = lastpage.collect(source(serve(script), paging))
    assert (run.reason, run.ids == up_to(47)) == (reason, reason == "end_reached")
    assert run.report["counts"]["duplicates"] == 0


@pytest.mark.parametrize(("count", "reason"), [(100, "provider_cap"), (30, "end_reached")])
def test_a_cap_that_counts_hidden_rows(lastpage, serve, count, reason):
    pages = position_pages(things(count)[:50])
    api = serve(lambda a: {"data": [row for row in pages(a)["data"] if row["id"] % 5]})
    keys = source(api, FIXED | {"size": 10}, cap=50)
    assert lastpage.collect(keys | {"cap_counts_hidden": True}).reason == reason


@pytest.mark.parametrize("paging", [FIXED, PAGE])
def test_pages_that_repeat_at_the_cap(lastpage, serve, paging):
    def script(asked):
        size = int(asked.query.get("limit", 10))
        start = min((max(int(asked.query.get("page", 1)), 1) - 1) * size, 50 - size)
        return {"data": things(100)[start : start + size]}

    run = lastpage.collect(source(serve(script), paging, cap=50))
    assert (run.reason, sorted(run.ids)) == ("provider_cap", up_to(50))


@pytest.mark.parametrize("text", ['"url": "x"\n}', '// a comment\n{"url": "x"}', '[{"url": }]'])
def test_broken_json_is_not_called_toml(lastpage, text):
    (lastpage.folder / "s.json").write_text(text)
    assert "not valid JSON" in lastpage.run("collect", "s.json").stderr


def test_a_question_takes_an_empty_cell_for_a_missing_value(lastpage, serve):
    keys = {"url": serve(lambda _: "id,owner\n1,ann\n2,\n").url, "format": "csv"}
    done = lastpage.run("scan", lastpage.source(keys), "--where", "!owner?")
    assert json.loads(done.stdout)["matches"] == 1
