"""An MCP server made of a test's functions, and a client of `lastpage wrap` that stands before it."""

import hashlib
import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

from agent.client import Stdio, ids_of
from support.scripted import Answer

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
CRASH = Answer(status=410)


def people(count=230):
    return [{"id": f"p{n * 37 % 1009}", "rank": n, "team": "ab"[n % 2]} for n in range(count)]


def token(record):
    return hashlib.sha1(record["id"].encode()).hexdigest()


def after(table, cursor, size, most=40):
    """A page by an opaque cursor, and the next cursor."""
    start = [token(record) for record in table].index(cursor) + 1 if cursor else 0
    page = table[start : start + min(size, most)]
    return page, token(page[-1]) if start + len(page) < len(table) else None


def numbered(table, page, size, most=40):
    size = min(size, most)
    return table[(page - 1) * size : page * size]


def text(body, **more):
    body = body if isinstance(body, str) else json.dumps(body)
    return {"content": [{"type": "text", "text": body}], **more}


class Tool:
    def __init__(self, run, name="people", reads=True, **arguments):
        self.run, self.calls = run, []
        schema = {"type": "object", "properties": arguments, "additionalProperties": False}
        hints = {"readOnlyHint": reads}
        self.definition = {"name": name, "inputSchema": schema, "annotations": hints}

    def __call__(self, arguments):
        self.calls.append(arguments)
        if not Draft202012Validator(self.definition["inputSchema"]).is_valid(arguments):
            return text("invalid arguments", isError=True)
        return self.run(**arguments)


def by_cursor(table, write=text, **more):
    def run(page_token=None, page_size=10, team=None):
        chosen = [record for record in table if team in (None, record["team"])]
        page, cursor = after(chosen, page_token, page_size)
        return write({"people": page, "next_page_token": cursor})

    return Tool(run, page_token=TEXT, page_size=NUMBER, team=TEXT, **more)


def by_page(table, write=text, **more):
    def run(page=1, per_page=10):
        return write(numbered(table, page, per_page))

    return Tool(run, page=NUMBER, per_page=NUMBER, **more)


class Server:
    """`hook` sees each message first. It may give the bytes to print, or CRASH."""

    def __init__(self, tools, name="staff"):
        self.tools = {tool.definition["name"]: tool for tool in tools}
        self.name, self.heard, self.hook = name, [], lambda _: None

    def __call__(self, asked):
        self.heard.append(message := asked.json)
        if (answer := self.hook(message)) is not None:
            return answer
        if "id" not in message or "method" not in message:
            return b""
        result = self.result(message["method"], message.get("params") or {})
        return result if result is CRASH else lines({"id": message["id"], "result": result})

    def result(self, method, params):
        if method == "initialize":
            about = {"name": self.name, "version": "1"}
            return {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": about}
        if method == "tools/list":
            return {"tools": [tool.definition for tool in self.tools.values()]}
        if method == "tools/call":
            return self.tools[params["name"]](params.get("arguments", {}))
        return {}


def lines(*messages):
    return "".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in messages).encode()


def command_of(api):
    return [sys.executable, "-S", Path(__file__).with_name("pipe.py"), api.url]


class Wrapped(Stdio):
    def __init__(self, lastpage, *argv, env=None):
        super().__init__(lastpage, *argv, env=env, command="wrap")

    def raw(self, tool="people", **arguments):
        return self.reply(self.begin(tool, arguments))["result"]

    def page(self, tool="people", **arguments):
        return self.result(self.begin(tool, arguments))

    def scan(self, source="people", **arguments):
        return self.call("scan", {"source": source, **arguments})

    def both_routes(self, tool="people"):
        """The ids that paging gives, and the reason with which it and a scan both end."""
        pages, scan = self.pages(tool=tool, limit=100), self.scan(tool)
        ids = ids_of(pages)
        assert (scan["matches"], scan.reason) == (len(ids), pages[-1].reason)
        return ids, scan.reason
