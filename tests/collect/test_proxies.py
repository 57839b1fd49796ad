"""Which requests go through a proxy, and how."""

import pytest

from support.collections import cursor_pages, source, things, up_to
from support.proxy import proxy_to


@pytest.fixture
def api(serve):
    return serve(cursor_pages(things(15)))


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "https_proxy", "ALL_PROXY"])
def test_plain_http_is_forwarded_by_whichever_proxy_is_set(lastpage, api, variable):
    with proxy_to(api) as (proxy, lines):
        assert lastpage.collect(source(api), env={variable: proxy["HTTP_PROXY"]}).ids == up_to(15)
    assert lines == [f"GET {api.url}/things{query} HTTP/1.1\r\n" for query in ["", "?cursor=at10"]]


def test_https_is_tunnelled(lastpage, api):
    keys = source(api, url=api.url.replace("http:", "https:"), retry={"times": 0}, timeout="1s")
    with proxy_to(api) as (proxy, lines):
        lastpage.collect(keys, env=proxy)
    assert lines == [f"CONNECT 127.0.0.1:{api.server_port} HTTP/1.1\r\n"]


@pytest.mark.parametrize(
    ("host", "listed", "is_exempt"),
    [
        ("127.0.0.1", "127.0.0.1", True),
        ("127.0.0.1", "localhost , 127.0.0.1 ", True),
        ("127.0.0.1", "localhost 127.0.0.1", True),
        ("127.0.0.1", "::1/128,127.0.0.0/8", True),
        ("127.0.0.1", "127.0.*", True),
        ("127.0.0.1", "127.0.", True),
        ("127.0.0.1", "*", True),
        ("127.0.0.1", "127.0.1.0/24, 127.0.0.10, localhost", False),
        ("localhost", "LOCALHOST.", True),
        ("localhost", ".localhost", True),
        ("localhost", "host, 127.0.0.1", False),
    ],
)
def test_no_proxy(lastpage, api, host, listed, is_exempt):
    keys = source(api, url=f"http://{host}:{api.server_port}/things")
    with proxy_to(api) as (proxy, lines):
        assert lastpage.collect(keys, env=proxy | {"NO_PROXY": listed}).ids == up_to(15)
    assert (not lines) == is_exempt
