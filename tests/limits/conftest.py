import json
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from agent.client import Stdio
from limits.capped import Capped
from support.collections import things


@pytest.fixture
def lastpage(tmp_path):
    return Capped(tmp_path)


@pytest.fixture
def mcp(lastpage):
    started = []

    def start(keys, *flags):
        started.append(Stdio(lastpage, lastpage.source(keys, "things"), *flags))
        return started[-1].connect()

    yield start
    for server in started:
        server.close()


@pytest.fixture
def endless():
    """An API whose second page is `start` and then `piece` for ever, as bytes on the wire."""
    started = []

    def serve(start, piece):
        class Handler(StreamRequestHandler):
            def handle(self):
                request = b"".join(iter(self.rfile.readline, b"\r\n"))
                if b"cursor=" not in request:
                    page = json.dumps({"data": things(2), "next": "at2"}).encode()
                    self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + page)
                    return
                with suppress(OSError):
                    self.wfile.write(start)
                    while True:
                        self.wfile.write(piece)

        api = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        api.url = f"http://127.0.0.1:{api.server_address[1]}"
        threading.Thread(target=api.serve_forever, args=(0.01,), daemon=True).start()
        started.append(api)
        return api

    yield serve
    for api in started:
        api.shutdown()
        api.server_close()
