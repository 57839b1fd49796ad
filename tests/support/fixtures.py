"""Fixtures that the command's, the package's and the plugin's tests share."""

from contextlib import ExitStack, closing

import pytest

from support.scripted import ScriptedApi


@pytest.fixture
def serve():
    """Starts scripted APIs, and stops them after the test."""
    with ExitStack() as started:
        yield lambda script, tls=None: started.enter_context(closing(ScriptedApi(script, tls)))
