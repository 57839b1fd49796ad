import pytest

from runtime import DIST, Plugin
from support.fixtures import serve  # noqa: F401 - a fixture


@pytest.fixture(scope="session")
def wasm():
    return (DIST / "lastpage-plugin.wasm").read_bytes()


@pytest.fixture
def plugin(wasm, tmp_path):
    """Sets the plugin up with a source named `things`, and any other variables."""

    def configure(source=None, **variables):
        return Plugin(wasm, tmp_path / "stderr", {"LASTPAGE_SOURCE_THINGS": source} | variables)

    return configure
