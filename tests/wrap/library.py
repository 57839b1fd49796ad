"""A server on the official Python SDK. With a port it serves HTTP, and otherwise stdio."""

import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("library")
BOOKS = [{"id": number, "title": f"Book {number}"} for number in range(230)]


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_books(page: int = 1, per_page: int = 20) -> list[dict]:
    """The books on the shelves."""
    size = min(per_page, 50)
    return BOOKS[(page - 1) * size :][:size]


@server.tool()
async def lend(title: str, context: Context) -> dict[str, str]:
    """Lends a book."""
    await context.report_progress(1, 2)
    return {"lent": title}


@server.resource("library://rules")
def rules() -> str:
    return "Três semanas."


@server.resource("library://books/{number}")
def book(number: int) -> dict:
    return BOOKS[number]


@server.prompt()
def review(title: str) -> str:
    """Asks for a review."""
    return f"Review {title}."


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
