"""What the WIT asks of a host's HTTP."""

import gzip
import socket
import ssl
import threading
import tracemalloc
import zlib
from contextlib import suppress
from types import SimpleNamespace

import httpx
import pytest

from helpers import WAYS, ids, source, walk_by
from lastpage import Source
from lastpage._http.clients import _client
from servers import certificates
from support.collections import cursor_pages, things
from support.collections import source as keys_of
from support.scripted import Answer

LINK = {"style": "link", "next": "next"}
GZIP = {"Content-Encoding": "gzip"}
OK = b"HTTP/1.1 200 OK\r\n"
EMPTY = b'Content-Length: 23\r\n\r\n{"data":[],"next":null}'
CHUNKED = b'Transfer-Encoding: chunked\r\n\r\n17\r\n{"data":[],"next":null}\r\n'
each_way = pytest.mark.parametrize("way", WAYS)
each_client = pytest.mark.parametrize("way", ["sync client", "async client"])


@each_way
def test_a_link_goes_out_byte_for_byte(serve, way):
    target = "/things/a|b?%24top=5&$skip=%2bR%23T%3d+x&a=1&a=2&flag&f={a|b}"
    api = serve(
        lambda asked: {"data": [], "next": asked.number == 1 and asked.origin + target or None}
    )
    assert walk_by(way, source(api, paging=LINK))[1].complete
    assert api.asked[1].target == target


@each_client
def test_a_client_keeps_its_settings_but_follows_no_redirect(serve, way):
    other = serve(cursor_pages([]))
    api = serve(lambda _: Answer(status=302, headers={"Location": f"{other.url}/things"}))
    settings = {"follow_redirects": True, "headers": {"X-Team": "a"}, "params": {"v": "2"}}
    _, report = walk_by(way, source(api, path="/things?sort=id"), settings)
    assert (report.reason, other.asked) == ("unsafe_link", [])
    assert (api.asked[0].target, api.asked[0].headers["x-team"]) == ("/things?sort=id&v=2", "a")


@each_client
def test_a_proxy_gets_the_whole_url(serve, way):
    api, proxy = serve(cursor_pages([])), serve(cursor_pages(things(1)))
    assert walk_by(way, source(api), {"proxy": proxy.url})[1].complete
    assert proxy.asked[0].target == f"{api.url}/things"


@each_client
def test_a_mock_transport_serves_pages(way):
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json={"data": things(3)}))
    api = SimpleNamespace(url="http://mock.invalid")
    assert walk_by(way, source(api), {"transport": transport})[0] == things(3)


@each_way
def test_a_trickling_body_is_bounded_by_the_timeout(way):
    done = threading.Event()

    def trickle():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\n")
            while not done.wait(0.01):
                connection.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        api = SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        _, report = walk_by(way, source(api), max_time=0.3)
        done.set()
    assert report.reason == "time_limit"


@each_client
def test_decompression_stops_at_the_limit(serve, way):
    bomb = gzip.compress(b" " * (16 << 20)) * 64
    things_source = source(serve(lambda _: Answer(bomb, headers=GZIP)))
    tracemalloc.start()
    _, report = walk_by(way, things_source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report.reason == "bad_response" and peak < 256 << 20


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer(gzip.compress(b'{"data":') + gzip.compress(b"[]}"), headers=GZIP), "end_reached"),
        (Answer(gzip.compress(b'{"data":[]}')[:-4], headers=GZIP), "request_failed"),
        (Answer(b'{"data":[{"id":"caf\xe9"}]}'), "bad_response"),
        (Answer(b'{"data":[]}', hang_up=True), "request_failed"),
    ],
    ids=["gzip in members", "gzip cut short", "not UTF-8", "body cut short"],
)
def test_bodies_are_read_strictly(serve, answer, reason):
    assert walk_by("sync", source(serve(lambda _: answer)))[1].reason == reason


def raw_api(*replies):
    """Gives each reply, byte for byte, on a connection of its own, and then hangs up."""
    listener = socket.create_server(("127.0.0.1", 0))
    hung_up = threading.Semaphore(0)

    def answer():
        with listener:
            for reply in replies:
                with listener.accept()[0] as connection:
                    connection.recv(4096)
                    connection.sendall(reply)
                hung_up.release()

    threading.Thread(target=answer, daemon=True).start()
    return SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}", hung_up=hung_up)


@pytest.mark.parametrize("way", ["sync", "sync client"])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + EMPTY, "end_reached"),
        (OK + CHUNKED + b"0\r\n\r\n", "end_reached"),
        (OK + CHUNKED, "request_failed"),
        (OK + b"Bad Name: x\r\nLink: </more>; rel=next\r\n" + EMPTY, "request_failed"),
        (OK + b"Content-Length: 99\r\n" + EMPTY, "request_failed"),
    ],
    ids=["early hints", "chunks", "chunks cut short", "malformed header", "two lengths"],
)
def test_framing_is_read_strictly(way, reply, reason):
    assert walk_by(way, source(raw_api(reply), retry={"times": 0}))[1].reason == reason


def test_a_connection_that_the_server_has_closed_costs_no_retry():
    api = raw_api(OK + EMPTY, OK + EMPTY)
    for _ in range(2):
        assert walk_by("sync", source(api, retry={"times": 0}))[1].complete
        assert api.hung_up.acquire(timeout=20)


def test_the_environments_proxy_is_used(serve, monkeypatch):
    api, proxy = serve(cursor_pages([])), serve(cursor_pages(things(1)))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    # The proxy is read when a client is made.
    _client.cache_clear()
    assert walk_by("sync", source(api))[0] == things(1)
    assert (api.asked, proxy.asked[0].target) == ([], f"{api.url}/things")
    _client.cache_clear()


def test_connections_are_kept_but_no_cookies(serve):
    pages = cursor_pages(things(30))
    api = serve(lambda asked: Answer(pages(asked), headers={"Set-Cookie": "user=ann"}))
    walk_by("sync", source(api))
    assert len(api.connections) == 1
    assert not any("cookie" in asked.headers for asked in api.asked)


def test_ca_file_is_found_beside_the_source(serve, command):
    files = certificates.issue(command.folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files.certificate, files.key)
    api = serve(cursor_pages(things(2)), tls)
    _, report = walk_by("sync", source(api))
    assert (report.reason, report["counts"]["requests"]) == ("request_failed", 1)
    trusting = Source.from_file(command.source(keys_of(api, ca_file="ca.pem")))
    assert ids(walk_by("sync", trusting)[0]) == [1, 2]


def test_shared_auth_is_found_beside_the_source(serve, command, monkeypatch):
    api = serve(cursor_pages(things(2)))
    shared = f'origin = "{api.url}"\nauth = {{ type = "bearer", env = "SHARED" }}'
    (command.folder / "shared.auth").write_text(shared)
    monkeypatch.setenv("SHARED", "from-the-folder")
    assert ids(walk_by("sync", Source.from_file(command.source(keys_of(api))))[0]) == [1, 2]
    assert api.asked[0].headers["authorization"] == "Bearer from-the-folder"


def test_bare_deflate_and_a_declared_charset_are_read(serve):
    body = zlib.compress('{"data": [{"id": "é"}]}'.encode("latin-1"), wbits=-15)
    headers = {"Content-Encoding": "Deflate", "Content-Type": "text/json; charset=ISO-8859-1"}
    assert walk_by("sync", source(serve(lambda _: Answer(body, headers=headers))))[0] == [
        {"id": "é"}
    ]


def test_no_proxy_takes_a_range(serve, monkeypatch):
    api, proxy = serve(cursor_pages(things(5))), serve(lambda _: Answer(status=403))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "localhost, 127.0.0.0/8")
    assert (len(walk_by("sync", source(api))[0]), proxy.asked) == (5, [])
