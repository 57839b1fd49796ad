"""Valkey, with a password, on one plain port and one for TLS."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from servers.certificates import issue
from servers.process import HOST, free_port, running, tool

PASSWORD = "valkey-password"


@dataclass(frozen=True)
class Valkey:
    port: int
    tls_port: int
    ca: Path

    @property
    def url(self) -> str:
        return f"redis://:{PASSWORD}@{HOST}:{self.port}"

    @property
    def tls_url(self) -> str:
        return f"rediss://:{PASSWORD}@{HOST}:{self.tls_port}"

    def ask(self, *command: str) -> list[str]:
        client = [tool("valkey/bin/valkey-cli"), "-h", HOST, "-p", str(self.port), "-a", PASSWORD]
        done = subprocess.run([*client, *command], check=True, capture_output=True, text=True)
        return done.stdout.split()


@contextmanager
def serve(folder: Path) -> Iterator[Valkey]:
    files = issue(folder)
    server = Valkey(free_port(), free_port(), files.ca)
    settings = {
        "bind": HOST,
        "port": server.port,
        "requirepass": PASSWORD,
        "save": "",
        "tls-port": server.tls_port,
        "tls-cert-file": files.certificate,
        "tls-key-file": files.key,
        "tls-auth-clients": "no",
    }
    flags = [text for name, value in settings.items() for text in (f"--{name}", str(value))]
    with running([tool("valkey/bin/valkey-server"), *flags], folder, server.port):
        yield server
