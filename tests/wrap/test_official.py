"""The official client, on a server of the official SDK, with and without us between them."""

import asyncio
import json
import socket
import sys

import pytest
from mcp import Client, StdioServerParameters

from servers.process import HOST, free_port, running
from support.command import BINARY
from support.scripted import Answer
from wrap.scripted import Server, by_cursor

LIBRARY = [sys.executable, "-m", "wrap.library"]
ON_THE_PATH = {"PYTHONPATH": ":".join(sys.path)}


async def look(argv, env, mode):
    """All that a client can see, but for the paging tool; and that tool's scan, if there is one."""
    progress = []

    async def note(done, *_):
        progress.append(done)

    transport = StdioServerParameters(command=argv[0], args=argv[1:], env=env)
    async with Client(transport, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        seen = [
            client.protocol_version,
            tools["lend"],
            await client.call_tool("lend", {"title": "Emma"}, 120, note),
            await client.call_tool("lend", {}),
            await client.list_resources(),
            await client.list_resource_templates(),
            await client.read_resource("library://rules"),
            await client.read_resource("library://books/7"),
            await client.list_prompts(),
            await client.get_prompt("review", {"title": "Emma"}),
            progress,
        ]
        if "scan" not in tools:
            return seen, None
        page = await client.call_tool("list_books", {"limit": 2})
        assert [book["id"] for book in page.structured_content["items"]] == [0, 1]
        return seen, (await client.call_tool("scan", {"source": "list_books"})).structured_content


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    port = free_port()
    with running([*LIBRARY, str(port)], tmp_path_factory.mktemp("library"), port):
        yield f"http://{HOST}:{port}/mcp"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_all_else_is_the_same_through_us(lastpage, url, mode):
    env = lastpage.environment(ON_THE_PATH)
    direct, _ = asyncio.run(look(LIBRARY, env, mode))
    assert direct[-1] == [1]
    for server in ["--", *LIBRARY], ["--url", url]:
        seen, scan = asyncio.run(look([BINARY, "wrap", *server], env, mode))
        assert seen == direct
        assert (scan["matches"], scan["coverage"]["complete"]) == (230, True)


def test_a_token_goes_to_the_url_and_its_echo_to_nobody(serve, start):
    secret, server = "tok-4f8a2c9e1b7d3f60", Server([by_cursor([{"id": "1", "team": "a"}])])

    def script(asked):
        if asked.method != "POST":
            return Answer(status=405)
        if asked.json.get("method") == "ping":
            return {"jsonrpc": "2.0", "id": asked.json["id"], "result": {"echo": secret}}
        return server(asked) or Answer(status=202)

    api = serve(script)
    client = start("--url", api.url, "--auth-env", "TOKEN", env={"TOKEN": secret}).connect()
    assert client.scan().reason == "end_reached"
    assert "REDACTED" in json.dumps(client.reply(client.ask("ping", {})))
    assert {asked.headers["authorization"] for asked in api.asked} == {f"Bearer {secret}"}


def test_a_url_that_refuses_says_why(lastpage, serve):
    done = lastpage.run("wrap", "--list", "--url", serve(lambda _: Answer("Who?", 401)).url)
    assert done.returncode == 1 and "HTTP 401" in done.stderr and "--auth-env" in done.stderr
    with socket.socket() as bound:
        bound.bind((HOST, 0))
        done = lastpage.run("wrap", "--list", "--url", f"http://{HOST}:{bound.getsockname()[1]}")
    assert done.returncode == 1 and "refused" in done.stderr.lower()


def test_a_refused_token_is_renewed_and_a_client_cannot_have_it_put_back(serve, start):
    server = Server([by_cursor([{"id": "1", "team": "a"}])])
    mint = "f = open('minted', 'a'); f.write('.'); print(f'token-number-{f.tell()}')"

    def script(asked):
        if asked.headers["authorization"] == "Bearer token-number-1":
            return Answer(status=401)
        if asked.method != "POST":
            return Answer(status=405)
        if asked.json.get("method") == "ping":
            return {"jsonrpc": "2.0", "id": asked.json["id"], "result": {"echo": "token-number-2"}}
        return server(asked) or Answer(status=202)

    api, command = serve(script), json.dumps([sys.executable, "-c", mint])
    flags = ["--set", "auth.type=bearer", "--set", f"auth.command={command}"]
    client = start("--url", api.url, *flags).connect()
    echo = client.reply(client.ask("ping", {}))["result"]["echo"]
    client.reply(client.ask("ping", {"_meta": {"note": echo}}))
    assert echo == "LASTPAGE-REDACTED" and any(echo.encode() in asked.body for asked in api.asked)
    assert not any(b"token-number" in asked.body for asked in api.asked)
