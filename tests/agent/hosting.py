"""Grants files, `lastpage mcp --http`, and bare HTTP requests to it."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

import httpx

from agent.client import PATIENCE, Result, handshake

SIGN_IN = {"alice": "alice-signs-in-with-this", "bob": "bob-signs-in-with-this-one"}
SIGN_IN_ENV = {f"{name.upper()}_SIGN_IN": token for name, token in SIGN_IN.items()}


def grant(origin, variable=None, **auth):
    """An inline TOML table."""
    auth = {"type": "bearer", "env": variable} | auth
    keys = ", ".join(f'{key} = "{value}"' for key, value in auth.items())
    return f'{{ origin = "{origin}"' + (f", auth = {{ {keys} }} }}" if variable else " }")


def grants_file(lastpage, *local, **callers):
    lines = [f"grants = [{', '.join(local)}]"]
    for name, granted in callers.items():
        lines += [f"[callers.{name}]", f'token_env = "{name.upper()}_SIGN_IN"']
        lines += [f"grants = [{granted}]"]
    return lastpage.source("\n".join(lines), "grants")


@contextmanager
def hosted(lastpage, *argv, env=None, address="0"):
    """Serves on a port that the system picks, and yields the URL that the server announces."""
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with lastpage.start("mcp", *argv, "--http", address, env=env, **options) as server:
        try:
            announcement = server.stderr.readline()
            url = re.search(r"http://\S+/mcp", announcement)
            assert url, announcement
            yield url[0]
        finally:
            server.kill()


class Http:
    """One caller's session, by default in the last revision that has sessions."""

    def __init__(self, url, token=None, revision="2025-11-25"):
        self.url, self.numbers, self.revision = url, count(1), revision
        self.headers = {"Accept": "application/json, text/event-stream"}
        self.headers |= {"Authorization": f"Bearer {token}"} if token else {}

    def send(self, method="POST", headers=None, **options):
        # Loading the system's certificates is slow, and plain HTTP has no use for them.
        options |= {"trust_env": False, "verify": False, "timeout": PATIENCE}
        return httpx.request(method, self.url, headers=self.headers | (headers or {}), **options)

    def ask(self, method, params, headers=None):
        message = {"jsonrpc": "2.0", "id": next(self.numbers), "method": method, "params": params}
        return self.send(headers=headers, json=message)

    def hello(self, headers=None):
        return self.ask("initialize", handshake(self.revision), headers)

    def connect(self):
        self.headers["Mcp-Session-Id"] = self.hello().headers["Mcp-Session-Id"]
        self.headers["Mcp-Protocol-Version"] = self.revision
        self.send(json={"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    def reply(self, method, params):
        response = self.ask(method, params).raise_for_status()
        return json.loads(re.findall(r"^data: ?(\{.*)$", response.text, re.MULTILINE)[-1])

    def call(self, tool, **arguments):
        return Result(self.reply("tools/call", {"name": tool, "arguments": arguments})["result"])
