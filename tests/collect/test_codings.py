"""Content codings, charsets and the older forms of a date."""

import gzip
import struct
import time
import zlib

import pytest

from support.collections import source
from support.scripted import Answer

TEXT = '{"data": [{"id": "é"}]}'
PAGE = TEXT.encode()


def zstd_frame(content):
    """RFC 8878: a header that has the size, and one last block that is not compressed."""
    block = (len(content) << 3 | 1).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(content)]) + block + content


SKIPPED_FRAME = struct.pack("<II", 0x184D2A50, 3) + b"abc"


@pytest.fixture
def collect(lastpage, serve):
    def collect(body, headers, status=200, **keys):
        return lastpage.collect(source(serve(lambda _: Answer(body, status, headers)), **keys))

    return collect


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("GZIP", gzip.compress(PAGE)),
        ("x-gzip", gzip.compress(PAGE[:9]) + gzip.compress(PAGE[9:])),
        ("deflate", zlib.compress(PAGE)),
        ("Deflate", zlib.compress(PAGE, wbits=-15)),
        ("zstd", zstd_frame(PAGE)),
        ("zstd", SKIPPED_FRAME + zstd_frame(PAGE[:9]) + SKIPPED_FRAME + zstd_frame(PAGE[9:])),
        ("deflate, identity, gzip", gzip.compress(zlib.compress(PAGE))),
        ("UTF-8", PAGE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_coding_is_undone(collect, coding, body):
    run = collect(body, {"Content-Encoding": coding})
    assert (run.reason, run.ids) == ("end_reached", ["é"])


@pytest.mark.parametrize(("coding", "squeeze"), [("deflate", zlib.compress), ("zstd", zstd_frame)])
def test_a_coded_body_that_is_cut_short_is_no_page(collect, coding, squeeze):
    body = squeeze(b'{"id": 1}\n' + b'{"id": 2}\n')[:-10]
    run = collect(body, {"Content-Encoding": coding}, format="ndjson", records="$")
    assert (run.reason, run.ids) == ("request_failed", [])


def test_an_unknown_coding_is_named(collect):
    run = collect(b"\x1f\x9d\x90\xff", {"Content-Encoding": "compress"})
    assert run.reason == "request_failed" and "`compress`" in run.stderr


def test_an_empty_error_keeps_its_status(collect):
    assert collect(b"", {"Content-Encoding": "zstd"}, 403).report["cause"] == "forbidden"


@pytest.mark.parametrize(
    ("charset", "body"),
    [
        ('"ISO-8859-1"', TEXT.encode("latin-1")),
        ("iso-8859-1", PAGE),
        ("utf-16", TEXT.encode("utf-16")),
    ],
    ids=["latin", "mislabelled", "utf-16"],
)
def test_a_declared_charset_is_read(collect, charset, body):
    assert collect(body, {"Content-Type": f"application/json; Charset={charset}"}).ids == ["é"]


def test_xml_declares_its_own(collect):
    body = '<?xml version="1.0" encoding="ISO-8859-1"?><all><it><id>é</id></it></all>'
    keys = {"format": "xml", "records": "all.it"}
    assert collect(body.encode("latin-1"), {"Content-Type": "text/xml"}, **keys).ids == ["é"]


@pytest.mark.parametrize("form", ["%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"])
def test_an_old_style_retry_after_is_obeyed(collect, form):
    run = collect("", {"Retry-After": time.strftime(form, time.gmtime(time.time() + 7200))}, 429)
    assert (run.reason, run.report["counts"]["requests"]) == ("time_limit", 1)
