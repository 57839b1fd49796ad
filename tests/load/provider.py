"""An API whose tokens expire, and which gives each account a strict quota."""

import asyncio
import base64
import json
import secrets
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from load.wire import read_body, read_head

RECORDS, PAGE = 40, 10
# So many requests in any such time. Past that, it asks for a wait of the same time.
QUOTA, SECONDS = 16, 2
# A request that comes this soon after a refusal may have been on its way already.
ON_ITS_WAY = 1.2


def records(account, team, start, end):
    """Ids are the same for everyone, so only `account` and `team` show a foreign page."""
    return [{"id": at, "account": account, "team": team} for at in range(start, min(end, RECORDS))]


class Provider:
    def __init__(self, token_seconds):
        self.token_seconds, self.tokens, self.doors = token_seconds, {}, count()
        self.served, self.refused = defaultdict(deque), {}
        self.counts, self.listeners = Counter(), []
        # How long after a refusal each request came that its Retry-After covers.
        self.within_a_wait = []

    async def open_a_door(self):
        """Gives a URL. With one as its proxy, each server's requests can be told apart."""
        door = next(self.doors)

        async def converse(reader, writer):
            with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
                while True:
                    (_, target, _), headers = await read_head(reader)
                    form = (await read_body(reader, headers)).decode()
                    status, body = self.answer(door, urlsplit(target), headers, form)
                    self.counts[status] += 1
                    text, wait = json.dumps(body), f"Retry-After: {SECONDS}\r\n" * (status == 429)
                    head = f"HTTP/1.1 {status} -\r\n{wait}Content-Length: {len(text)}\r\n\r\n"
                    writer.write((head + text).encode())
            writer.close()

        self.listeners.append(await asyncio.start_server(converse, "127.0.0.1", 0))
        return f"http://127.0.0.1:{self.listeners[-1].sockets[0].getsockname()[1]}"

    def close(self):
        for listener in self.listeners:
            listener.close()

    def answer(self, door, target, headers, form):
        now, secret = time.monotonic(), headers.get("authorization", " ").split(" ")[1]
        if target.path == "/token":
            return 200, self.issue(dict(parse_qsl(form)), secret, now)
        account, expires = self.tokens[secret]
        if now >= expires:
            return 401, {}
        since = now - self.refused.get((door, account), -SECONDS)
        if since < SECONDS:
            self.within_a_wait.append(since)
        served = self.served[account]
        while served and served[0] <= now - SECONDS:
            served.popleft()
        if len(served) >= QUOTA:
            if since >= SECONDS:
                self.refused[door, account] = now
            return 429, {}
        served.append(now)
        query = dict(parse_qsl(target.query))
        start = int(query.get("cursor", "at0")[2:])
        following = f"at{start + PAGE}" if start + PAGE < RECORDS else None
        return 200, {
            "data": records(account, query["team"], start, start + PAGE),
            "next": following,
        }

    def issue(self, form, basic, now):
        account = form.get("client_id") or base64.b64decode(basic).decode().partition(":")[0]
        token = secrets.token_hex(16)
        self.tokens[token] = (account, now + self.token_seconds)
        # It promises more than it keeps, so that tokens also expire under their users.
        return {"access_token": token, "token_type": "Bearer", "expires_in": self.token_seconds * 2}
