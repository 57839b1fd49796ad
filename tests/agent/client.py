"""A small MCP client that sees the wire, and holds every result to the tools' contract."""

import itertools
import json
import queue
import subprocess
import threading

from jsonschema import Draft202012Validator

PATIENCE = 120
ERROR_CODES = {
    "bad_arguments",
    "cursor_invalid",
    "cursor_mismatch",
    "cursor_expired",
    "turn_limit",
    "request_failed",
}


def handshake(revision="2025-11-25"):
    client = {"name": "tests", "version": "1"}
    return {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}


class Result(dict):
    """A tool's text block, parsed. `text` and `structured` are the two halves as they came."""

    def __init__(self, wire):
        (block,) = wire["content"]
        self.text, self.structured = block["text"], wire.get("structuredContent")
        super().__init__(json.loads(self.text))
        assert bool(wire.get("isError")) == ("error" in self)
        if "error" in self:
            assert self["error"].keys() == {"code", "message", "hint"}
            assert self.code in ERROR_CODES
            assert self["error"]["hint"]
        else:
            assert self["coverage"]["complete"] == (self.reason == "end_reached")
            assert (self.cursor is not None) == (self.reason == "more_pages")
            assert ("scope" in self["coverage"]) == (self.cursor is None)
            assert self.structured == dict(self)

    def __missing__(self, key):
        raise AssertionError(f"no `{key}` in {self.text[:600]}")

    @property
    def code(self):
        return self["error"]["code"]

    @property
    def advice(self):
        return f"{self['error']['message']} {self['error']['hint']}"

    @property
    def reason(self):
        return self["coverage"]["reason"]

    @property
    def cursor(self):
        return self["next_cursor"]

    @property
    def ids(self):
        return [item["id"] for item in self["items"]]


def ids_of(results):
    return [number for result in results for number in result.ids]


def where(field, op, value):
    return [{"field": field, "op": op, "value": value}]


class Stdio:
    """One `lastpage mcp` or `lastpage wrap` process."""

    def __init__(self, lastpage, *argv, env=None, command="mcp"):
        self.log = lastpage.folder / f"mcp-{id(self)}.log"
        with self.log.open("w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = lastpage.start(command, *argv, env=env, encoding="utf-8", **pipes)
        self.numbers, self.lines = itertools.count(1), queue.Queue()
        self.replies, self.notices, self.tools = {}, [], {}
        threading.Thread(target=self.read, daemon=True).start()

    def connect(self, revision="2025-11-25"):
        self.hello = self.reply(self.ask("initialize", handshake(revision)))["result"]
        self.send("notifications/initialized", {})
        listed = self.reply(self.ask("tools/list", {}))["result"]["tools"]
        self.tools = {tool["name"]: tool for tool in listed}
        return self

    def read(self):
        with self.process.stdout as lines:
            for line in lines:
                self.lines.put(line)
        self.lines.put(None)

    def send(self, method, params, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def ask(self, method, params):
        self.send(method, params, id=(number := next(self.numbers)))
        return number

    def reply(self, number):
        while number not in self.replies:
            line = self.lines.get(timeout=PATIENCE)
            assert line, self.log.read_text()
            message = json.loads(line)
            if "id" in message:
                self.replies[message["id"]] = message
            else:
                self.notices.append(message)
        return self.replies.pop(number)

    def begin(self, tool, arguments=None, meta=None):
        params = {"name": tool, "arguments": arguments or {}}
        return self.ask("tools/call", params | ({"_meta": meta} if meta else {}))

    def result(self, number):
        reply = self.reply(number)
        assert "result" in reply, (reply, self.log.read_text())
        return Result(reply["result"])

    def call(self, tool, arguments=None, meta=None):
        result = self.result(self.begin(tool, arguments, meta))
        if "error" not in result:
            Draft202012Validator(self.tools[tool]["outputSchema"]).validate(result.structured)
        return result

    def page(self, **arguments):
        return self.call("things", arguments)

    def scan(self, **arguments):
        return self.call("things_scan", arguments)

    def pages(self, first=None, **arguments):
        """Every result of a chain of calls."""
        results = [first or self.page(**arguments)]
        while results[-1].cursor:
            assert len(results) < 1000, "the chain does not end"
            results.append(self.page(**arguments, cursor=results[-1].cursor))
        return results

    def close(self):
        """Closes stdin, which is how a client ends a server. Gives the exit code."""
        self.process.stdin.close()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
