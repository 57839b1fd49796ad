"""A real authorization server, an API that believes it, and a person with a browser."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from servers.process import HOST, TESTS, free_port, running, tool
from support.collections import cursor_pages
from support.command import Lastpage
from support.scripted import Answer, Asked

# A Basic header must have these characters form-encoded first.
CLIENT_SECRET = "client+secret/of:reports%21"
RECORDS = 40


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


class Issuer:
    def __init__(self, url: str, key: rsa.RSAPrivateKey) -> None:
        self.url, self.key = url, key
        self._http = httpx.Client(base_url=url, trust_env=False, verify=False, timeout=120)
        self._earlier = 0

    def auth(self, **more: Any) -> dict[str, Any]:
        """The `auth` of the confidential client. Its secret is in CLIENT_SECRET."""
        client = {"client_id": "reports", "env": "CLIENT_SECRET", "scope": "things.read"}
        return {"type": "oauth2", "issuer": self.url} | client | more

    def public_auth(self) -> dict[str, Any]:
        client = {"client_id": "desktop", "scope": "openid offline_access"}
        return {"type": "oauth2", "issuer": self.url} | client

    def forget_requests(self) -> None:
        self._earlier += len(self.asked)

    @property
    def asked(self) -> list[dict[str, Any]]:
        """Each request for a token: its `grant`, and the fields of its reply."""
        return self._http.get("/asked").json()[self._earlier :]

    @property
    def grants(self) -> list[str]:
        return [reply.get("error", reply["grant"]) for reply in self.asked]

    @property
    def tokens(self) -> list[str]:
        kinds = ["access_token", "refresh_token"]
        return [reply[kind] for reply in self.asked for kind in kinds if kind in reply]

    def owner_of(self, token: str) -> str | None:
        form = {"token": token, "client_id": "reports", "client_secret": CLIENT_SECRET}
        about = self._http.post("/token/introspection", data=form).raise_for_status().json()
        return about.get("sub", about["client_id"]) if about["active"] else None

    def revoke(self, token: str) -> None:
        form = {"token": token, "client_id": "desktop"}
        self._http.post("/token/revocation", data=form).raise_for_status()

    def sign(self, key: Any = None, algorithm: str = "RS256", **claims: Any) -> str:
        """A token as the server would sign it, for claims that it would never make. None drops one."""
        claims = {"iss": self.url, "sub": "ann", "exp": int(time.time()) + 600} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        key = None if algorithm == "none" else key or self.key
        return jwt.encode(claims, key, algorithm, {"kid": "one", "typ": "at+jwt"})


@contextmanager
def authorization_server(folder: Path) -> Iterator[Issuer]:
    tool("npm/node_modules/oidc-provider")
    port, key = free_port(), new_key()
    jwk = jwt.algorithms.RSAAlgorithm.to_jwk(key, as_dict=True) | {"kid": "one"}
    del jwk["key_ops"]
    argv = ["node", TESTS / "servers/apps/oidc.mjs", str(port), json.dumps(jwk), CLIENT_SECRET]
    with running(argv, folder, port):
        yield Issuer(f"http://{HOST}:{port}", key)


def ids_of(owner: str) -> list[str]:
    return [f"{owner}-{number}" for number in range(RECORDS)]


class Guarded:
    """A script that gives each token's owner their own records. Its cursors work for anybody."""

    def __init__(self, issuer: Issuer) -> None:
        self.issuer = issuer
        self.expired: set[str] = set()
        # The tokens of the requests with these numbers expire there and then.
        self.expiries: set[int] = set()

    def __call__(self, asked: Asked) -> Any:
        token = asked.headers["authorization"].removeprefix("Bearer ")
        if asked.number in self.expiries:
            self.expired.add(token)
        if token in self.expired or not (owner := self.issuer.owner_of(token)):
            return Answer({"error": f"{token} is of no use"}, 401)
        return cursor_pages([{"id": id, "seen": token} for id in ids_of(owner)])(asked)


class Browser:
    def __init__(self, node: subprocess.Popen[str]) -> None:
        self._node = node

    def sign_in(self, url: str, user: str | None) -> str:
        """Gives the text of the last page."""
        print(json.dumps([url, user]), file=self._node.stdin, flush=True)
        return json.loads(self._node.stdout.readline())

    def log_in(
        self, lastpage: Lastpage, path: Path, user: str | None, *flags: str
    ) -> tuple[int, str]:
        """Gives the exit code of `lastpage login`, and what it said."""
        options = {"stderr": subprocess.PIPE, "encoding": "utf-8"}
        options["env"] = {"CLIENT_SECRET": CLIENT_SECRET}
        with lastpage.start("login", path, "--no-browser", *flags, **options) as login:
            try:
                said = login.stderr.readline()
                url = re.search(r"http://\S+", said)
                assert url, said
                self.sign_in(url[0], user)
                return login.wait(120), said + login.stderr.read()
            finally:
                login.kill()


@contextmanager
def browser() -> Iterator[Browser]:
    if not (chromium := shutil.which("chromium")):
        pytest.fail("chromium is not on PATH. Run make tools.", pytrace=False)
    argv = ["node", TESTS / "servers/browser.mjs", chromium]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(argv, **pipes) as node:
        yield Browser(node)


@pytest.fixture(scope="session")
def running_issuer(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Issuer]:
    with authorization_server(tmp_path_factory.mktemp("oidc")) as started:
        yield started


@pytest.fixture
def issuer(running_issuer: Issuer) -> Issuer:
    running_issuer.forget_requests()
    return running_issuer


@pytest.fixture(scope="session")
def person() -> Iterator[Browser]:
    with browser() as started:
        yield started


@pytest.fixture
def api(serve: Any, issuer: Issuer) -> Any:
    return serve(Guarded(issuer))
