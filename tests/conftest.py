import pytest

from support.command import Lastpage
from support.fixtures import serve  # noqa: F401 - a fixture


@pytest.fixture
def lastpage(tmp_path):
    return Lastpage(tmp_path)
