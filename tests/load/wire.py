"""HTTP/1.1 on asyncio streams. A full client and server would cost more CPU than what they test."""

import asyncio
import json
import re
from contextlib import suppress
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from agent.client import Result, handshake


async def read_head(reader):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    headers = (line.partition(":") for line in lines)
    return first.split(), {name.lower(): value.strip() for name, _, value in headers}


async def read_body(reader, headers):
    if "transfer-encoding" not in headers:
        return await reader.readexactly(int(headers.get("content-length", 0)))
    body = b""
    while size := int(await reader.readline(), 16):
        body += (await reader.readexactly(size + 2))[:-2]
    await reader.readline()
    return body


async def serve(script):
    """An API that answers each GET with the JSON of `script(query, headers)`."""

    async def converse(reader, writer):
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            while True:
                (_, target, _), headers = await read_head(reader)
                body = json.dumps(script(dict(parse_qsl(urlsplit(target).query)), headers)).encode()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        writer.close()

    return await asyncio.start_server(converse, "127.0.0.1", 0)


def without_a_session(tool, arguments):
    """The headers and params of a call in revision 2026-07-28."""
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
    headers = {"Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": tool}
    return headers, {"name": tool, "arguments": arguments, "_meta": meta}


class Client:
    """One MCP session on one connection."""

    def __init__(self, url, token):
        self.address, self.numbers = urlsplit(url), count(1)
        self.headers = {
            "Host": self.address.netloc,
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "Authorization": f"Bearer {token}",
        }

    async def __aenter__(self):
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.address.port)
        headers, _ = await self.post(id=0, method="initialize", params=handshake())
        self.headers["Mcp-Session-Id"] = headers["mcp-session-id"]
        self.headers["Mcp-Protocol-Version"] = handshake()["protocolVersion"]
        await self.post(method="notifications/initialized")
        return self

    async def __aexit__(self, failure, *_):
        if not failure:
            await self.send("DELETE", "")
        self.writer.close()

    async def post(self, **message):
        return await self.send("POST", json.dumps({"jsonrpc": "2.0"} | message))

    async def send(self, method, body):
        headers = self.headers | {"Content-Length": len(body)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.writer.write(f"{method} /mcp HTTP/1.1\r\n{lines}\r\n{body}".encode())
        (_, status, *_), headers = await read_head(self.reader)
        body = await read_body(self.reader, headers)
        assert status.startswith("2"), (status, body)
        return headers, body

    async def call(self, tool, **arguments):
        number, params = next(self.numbers), {"name": tool, "arguments": arguments}
        _, events = await self.post(id=number, method="tools/call", params=params)
        reply = json.loads(re.findall(rb"^data: ?(\{.*)$", events, re.MULTILINE)[-1])
        assert reply["id"] == number and "result" in reply, reply
        return Result(reply["result"])
