"""What a provider can send: each is refused with its cause, or read rightly."""

import json
import zlib

import pytest

from support.collections import cursor_pages, instead, source, things
from support.scripted import Answer

OK = b"HTTP/1.1 200 OK\r\n"
SPACES = b" " * (1 << 20)


def endless_gzip():
    stream = zlib.compressobj(wbits=31)
    start, piece = (stream.compress(SPACES) + stream.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return OK + b"Content-Encoding: gzip\r\n\r\n" + start, piece


def endless_brotli():
    """Each meta-block is 8 MiB of spaces, and ends on a byte."""
    start = bytes.fromhex("cfffff3f002440e2b14072efff0c")
    piece = bytes.fromhex("fcffff034002200e0b40f7fecf00")
    return OK + b"Content-Encoding: br\r\n\r\n" + start, piece * 100


ENDLESS = {
    "body": (OK + b"\r\n", SPACES, "64 MiB"),
    "chunks": (
        OK + b"Transfer-Encoding: chunked\r\n\r\n",
        b"100000\r\n" + SPACES + b"\r\n",
        "64 MiB",
    ),
    "declared length": (OK + b"Content-Length: 9000000000000000000\r\n\r\n", SPACES, "64 MiB"),
    "error body": (b"HTTP/1.1 500 Oops\r\n\r\n", SPACES, "64 MiB"),
    "events": (OK + b"Content-Type: text/event-stream\r\n\r\n", b": ping\n\n" * 10**5, "64 MiB"),
    "gzip": (*endless_gzip(), "64 MiB"),
    "brotli": (*endless_brotli(), "64 MiB"),
    "header": (OK + b"Link: ", b"x" * 4096, "120 KiB"),
}


@pytest.mark.parametrize("case", ENDLESS)
def test_what_never_ends_is_refused_and_the_records_are_kept(lastpage, endless, case):
    start, piece, cause = ENDLESS[case]
    done = lastpage.collect(source(endless(start, piece)))
    assert (done.reason, done.ids) == ("bad_response", [1, 2])
    assert cause in done.stderr


def test_endless_headers_are_refused(lastpage, endless):
    done = lastpage.collect(source(endless(OK, b"Name: value\r\n" * 100)))
    assert (done.reason, done.ids) == ("request_failed", [1, 2])
    assert "too many headers" in done.stderr


@pytest.mark.parametrize(
    "answer, paging",
    [
        (Answer({"data": things(2), "next": "x" * (20 << 20)}), {}),
        (Answer({"data": things(2), "next": [0] * 100_000}), {}),
        (
            Answer({"data": things(2), "next": "/" + "x" * (1 << 20)}),
            {"style": "link", "next": "next"},
        ),
        (
            Answer({"data": things(2)}, headers={"Link": f"</{'x' * 100_000}>; rel=next"}),
            {"style": "link"},
        ),
        (
            Answer({"data": things(2), "next": "a", "other": "x" * (1 << 20)}),
            {"style": "cursor", "next": "next", "param": "cursor", "also": {"other": "other"}},
        ),
    ],
    ids=["text", "list", "link", "Link header", "second value"],
)
def test_a_huge_cursor_is_refused_and_never_sent(lastpage, serve, answer, paging):
    api = serve(lambda _: answer)
    done = lastpage.collect(source(api, paging) if paging else source(api))
    assert (done.reason, done.ids, len(api.asked)) == ("bad_response", [1, 2], 1)
    assert "32 KiB" in done.stderr and len(done.stderr) < 2000


def test_a_cursor_within_the_limit_is_sent(lastpage, serve):
    cursor = "x" * 32_000
    first = {"data": things(2), "next": cursor}
    api = serve(instead([1], first, lambda _: {"data": [], "next": None}))
    assert lastpage.collect(source(api)).reason == "end_reached"
    assert api.asked[1].query["cursor"] == cursor


def nested(opening, closing, depth=100_000):
    return opening * depth + "0" + closing * depth


@pytest.mark.parametrize("deep", [nested("[", "]"), nested('{"a":', "}")], ids=["lists", "objects"])
@pytest.mark.parametrize(
    "page", ['{"data":[{"id":1,"a":#}]}', '{"data":[{"id":#}]}', '{"a":#,"data":[{"id":1}]}']
)
def test_json_of_any_depth_is_delivered(lastpage, serve, page, deep):
    page = page.replace("#", deep)
    done = lastpage.collect(source(serve(lambda _: page)))
    assert done.reason == "end_reached"
    assert done.stdout.count("\n") == 1 and f"[{done.stdout.strip()}]" in page


@pytest.mark.parametrize("deep", [nested("[", "]"), nested('{"a":', "}")], ids=["lists", "objects"])
def test_the_tools_cut_a_deep_record(mcp, serve, deep):
    server = mcp(source(serve(lambda _: f'{{"data":[{{"id":1,"a":{deep}}}]}}')))
    for result in [server.page(), server.scan(group_by="a")]:
        assert (result.reason, result.ids) == ("end_reached", [1])
        assert result["items"][0]["_trimmed"]


@pytest.mark.parametrize(
    "body, keys, cause",
    [
        ("[" * 10_000_000, {}, "not JSON"),
        (nested("<a>", "</a>"), {"format": "xml"}, "deeper than 100"),
        (
            '<!DOCTYPE r [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><r><data>&b;</data></r>',
            {"format": "xml"},
            "unknown entity",
        ),
    ],
    ids=["open JSON", "deep XML", "XML entities"],
)
def test_a_body_that_cannot_be_read_is_refused(lastpage, serve, body, keys, cause):
    done = lastpage.collect(source(serve(lambda _: body), **keys))
    assert (done.reason, done.ids) == ("bad_response", [])
    assert cause in done.stderr


MILLIONS = 1_000_000


@pytest.mark.parametrize("page", ['{"data":[{"id":1,"a":[#]}]}', '{"a":[#],"data":[{"id":1}]}'])
def test_millions_of_tiny_values_beside_an_id(lastpage, serve, page):
    page = page.replace("#", ",".join("0" * MILLIONS))
    done = lastpage.collect(source(serve(lambda _: page)))
    assert (done.reason, done.ids) == ("end_reached", [1])


def test_millions_of_tiny_records(lastpage, serve):
    page = json.dumps({"data": list(range(MILLIONS))})
    done = lastpage.collect(source(serve(lambda _: page), id="$"))
    assert done.reason == "end_reached"
    assert done.stdout.split() == list(map(str, range(MILLIONS)))


@pytest.mark.parametrize(
    "count, flags", [(30_000_000, []), (3_000_000, ["--max-memory", 32])], ids=["cap", "flag"]
)
def test_a_page_that_outgrows_memory_ends_the_walk_with_its_records(lastpage, serve, count, flags):
    page = '{"data":[' + "0," * count + "0]}"
    api = serve(instead([2], page, cursor_pages(things(4), 2)))
    done = lastpage.collect(source(api), *flags)
    assert (done.reason, done.ids) == ("engine_failed", [1, 2])
    assert "memory" in done.stderr
