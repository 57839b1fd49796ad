"""Temporal's development server, with nothing on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from servers.process import HOST, free_port, running, tool


@contextmanager
def serve(folder: Path) -> Iterator[str]:
    """Yields its address."""
    port = free_port()
    argv = [tool("conda/bin/temporal"), "server", "start-dev", "--headless"]
    argv += [f"--ip={HOST}", f"--port={port}"]
    argv += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]

    # The port opens before the namespace exists.
    def is_ready() -> bool:
        return "Server:" in (folder / f"server-{port}.log").read_text()

    with running(argv, folder, port, {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}, is_ready):
        yield f"{HOST}:{port}"
