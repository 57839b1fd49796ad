from contextlib import ExitStack

import pytest

from wrap.scripted import Server, Wrapped, command_of


@pytest.fixture
def start(lastpage):
    """Starts `lastpage wrap` with these arguments, and ends it after the test."""
    with ExitStack() as started:

        def start(*argv, env=None):
            client = Wrapped(lastpage, *argv, env=env)
            started.callback(client.close)
            return client

        yield start


@pytest.fixture
def wrap(serve, start):
    """A connected client of a scripted server with these tools. Its `server` is that server."""

    def wrap(*tools, flags=("--pages-per-turn", 100), name="staff"):
        server = Server(tools, name)
        client = start(*flags, "--", *command_of(serve(server))).connect()
        client.server = server
        return client

    return wrap
