"""The API that every contender reads: rendered pages, into which only a page's number is put.

GET /records?pages=N serves N pages of 100 records. Its other parameters are `cursor`, `brief`
(records with an id and nothing else), `flat` (records of ASCII, with nothing nested), `delay_ms`,
and `part` with `parts` (one equal slice). With `limit`, it pages by `offset` and gives a `total`.
With `ids=N` instead, it serves one page of N brief records, whose ids start at `first`.
"""

import json
import random
import re
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from urllib.parse import parse_qsl

PAGE_SIZE = 100
TOKEN = "bench-token-7f3a9c1e5b8d2046"
# Ids count up from FIRST_ID, so an id is its page's number and two more digits.
FIRST_PAGE = 1_000_000
FIRST_ID = FIRST_PAGE * PAGE_SIZE

WORDS = "invoice login export delayed missing refund browser report since café again".split()  # noqa: SIM905
DISTINCT_PAGES = 50
HOLE = "PAGE_NUMBER"
BETWEEN_RECORDS = re.compile(rb',(?=\{"id":)')


def ticket(rng: random.Random) -> dict[str, object]:
    def words(fewest: int, most: int) -> str:
        return " ".join(rng.choices(WORDS, k=rng.randint(fewest, most)))

    def moment() -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(rng.randint(17 * 10**8, 18 * 10**8)))

    user = rng.randint(1, 99_999)
    return {
        "subject": words(3, 7),
        "status": rng.choice(["open", "pending", "solved", "closed"]),
        "priority": rng.choice([None, "low", "normal", "urgent"]),
        "is_public": rng.random() < 0.5,
        "score": round(rng.random() * 100, 2),
        "created_at": moment(),
        "updated_at": moment(),
        "requester": {"id": user, "email": f"user{user}@example.com"},
        "tags": rng.sample(WORDS, k=rng.randint(0, 4)),
        "description": f'{words(8, 20)}\n"{words(8, 20)}"',
    }


def flat_ticket(rng: random.Random) -> dict[str, object]:
    """The same ticket, as it is quickest for other parsers to read."""
    plain = str.maketrans({"é": "e", '"': "", "\n": " "})
    return {
        name: value.translate(plain) if isinstance(value, str) else value
        for name, value in ticket(rng).items()
        if not isinstance(value, dict | list)
    }


def render(record: Callable[[], dict[str, object]]) -> list[bytes]:
    """One page's records, cut wherever its number goes."""
    records = []
    for index in range(PAGE_SIZE):
        fields = {"id": 0, **record()}
        text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
        records.append(text.replace("0", f"{HOLE}{index:02}", 1))
    return ",".join(records).encode().split(HOLE.encode())


class Api(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        rng = random.Random(1)
        self.pages = [render(lambda: ticket(rng)) for _ in range(DISTINCT_PAGES)]
        self.flat_pages = [render(lambda: flat_ticket(rng)) for _ in range(DISTINCT_PAGES)]
        self.brief_page = render(dict)
        self.requests = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def url(self, pages: int, more: str = "") -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/records?pages={pages}{more}"

    def page(self, query: dict[str, str]) -> bytes:
        if "ids" in query:
            first = int(query.get("first", FIRST_ID))
            listed = [{"id": first + number} for number in range(int(query["ids"]))]
            return json.dumps({"data": listed, "next_cursor": None}).encode()
        if "limit" in query:
            return self._page_at_an_offset(query)
        share = int(query["pages"]) // int(query.get("parts", 1))
        first = share * int(query.get("part", 0))
        number = int(query.get("cursor", f"c{first}")[1:])
        cursor = b'"c%d"' % (number + 1) if number + 1 < first + share else b"null"
        return b'{"data":[%b],"next_cursor":%b}' % (self._records(number, query), cursor)

    def _page_at_an_offset(self, query: dict[str, str]) -> bytes:
        total, start = int(query["pages"]) * PAGE_SIZE, int(query.get("offset", 0))
        end = min(start + int(query["limit"]), total)
        numbers = range(start // PAGE_SIZE, (end - 1) // PAGE_SIZE + 1)
        around = BETWEEN_RECORDS.split(b",".join(self._records(each, query) for each in numbers))
        records = around[start % PAGE_SIZE :][: max(end - start, 0)]
        return b'{"data":[%b],"total":%d}' % (b",".join(records), total)

    def _records(self, number: int, query: dict[str, str]) -> bytes:
        pages = self.flat_pages if "flat" in query else self.pages
        pieces = self.brief_page if "brief" in query else pages[number % DISTINCT_PAGES]
        return (b"%d" % (FIRST_PAGE + number)).join(pieces)


class Connection(socketserver.StreamRequestHandler):
    server: Api

    def handle(self) -> None:
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while request := self.rfile.readline():
            while self.rfile.readline().strip():
                pass
            self.server.requests += 1
            query = dict(parse_qsl(request.decode().split()[1].partition("?")[2]))
            body = self.server.page(query)
            if "delay_ms" in query:
                time.sleep(int(query["delay_ms"]) / 1000)
            head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d"
            self.wfile.write(head % len(body) + b"\r\n\r\n" + body)
