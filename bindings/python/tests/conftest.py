"""The tests import the installed wheel, and reach only servers that they start on loopback."""

import os

import pytest

from support.command import Lastpage
from support.fixtures import serve  # noqa: F401 - a fixture

# Set before any framework is imported.
os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="true",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    OTEL_SDK_DISABLED="true",
)


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        is_ours = name.startswith(("LASTPAGE_", "AWS_")) and name != "LASTPAGE_BINARY"
        if is_ours or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LASTPAGE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummykey")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummysecret")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)


@pytest.fixture
def command(tmp_path):
    """The `lastpage` command, with the same LASTPAGE_HOME as the package."""
    return Lastpage(tmp_path)
