"""An API on loopback that answers as a test tells it to."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Asked:
    method: str
    target: str
    headers: dict
    body: bytes
    origin: str
    number: int

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    """A body of bytes or text is sent as it is, and any other as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    # The body is held back until this is set.
    release: threading.Event | None = None
    hang_up: bool = False

    def encoded(self):
        body = self.body if isinstance(self.body, (bytes, str)) else json.dumps(self.body)
        return body.encode() if isinstance(body, str) else body


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        api = self.server
        body = self.read_body()
        headers = {name.lower(): value for name, value in self.headers.items()}
        with api.lock:
            api.connections.add(self.client_address)
            asked = Asked(self.command, self.path, headers, body, api.url, len(api.asked) + 1)
            api.asked.append(asked)
            answer = api.script(asked)
        with suppress(OSError):
            self.send(answer if isinstance(answer, Answer) else Answer(answer))

    do_GET = do_POST = do_DELETE = serve

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def send(self, answer):
        body = answer.encoded()
        self.send_response_only(answer.status)
        usual = {"Server": self.version_string(), "Date": self.date_time_string()}
        for name, values in (usual | {"Content-Type": "application/json"} | answer.headers).items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, value)
        self.send_header("Content-Length", len(body) + answer.hang_up)
        self.end_headers()
        if answer.release:
            answer.release.wait(120)
        self.wfile.write(body)
        self.close_connection = answer.hang_up

    def log_message(self, *_):
        pass


class ScriptedApi(ThreadingHTTPServer):
    """`script` takes an Asked, and gives an Answer or just the body of a 200."""

    def __init__(self, script, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.script, self.asked, self.connections = script, [], set()
        self.lock = threading.Lock()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
