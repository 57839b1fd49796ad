"""Sources from the schema that drf-spectacular generates, against the server that it describes."""

import json

import httpx
import pytest

from openapi.describing import init
from servers import checks
from servers.drf import serve
from servers.seed import NUMBERS
from servers.tickets import ticket

OPEN_LISTS = ["cursor_list", "fixed_page_list", "offset_list", "page_list"]


@pytest.fixture(scope="module")
def drf(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("drf")) as server:
        yield server


def schema(drf, format="yaml"):
    return (
        httpx.get(f"{drf.url}/schema?format={format}", trust_env=False, timeout=60)
        .raise_for_status()
        .text
    )


@pytest.fixture
def made(lastpage, drf):
    return init(lastpage, schema(drf), "--base-url", drf.url)


def test_each_list_gets_a_source_and_nothing_else_does(lastpage, drf, made):
    assert made.names == [*OPEN_LISTS, "tickets_list"]
    assert "Skipped DELETE /ticket/{id}" in made.stderr
    from_json = init(lastpage, schema(drf, "json"), "--base-url", drf.url)
    assert (from_json.stdout, from_json.stderr) == (made.stdout, made.stderr)


@pytest.mark.parametrize("name", OPEN_LISTS)
def test_collects_every_row(made, name):
    checks.assert_collected(made.collect(name=name), NUMBERS)


def test_a_token_goes_with_its_prefix(drf, made):
    env = {made.source("tickets_list")["auth"]["env"]: drf.issue_token("bob")}
    checks.assert_collected(made.collect(name="tickets_list", env=env), drf.visible_to("bob"))


def test_the_scan_tool_takes_the_described_filter(lastpage, made):
    source = made.source("cursor_list")
    assert source["description"] == "Support tickets."
    assert sorted(source["params"]["status"]["enum"]) == ["closed", "open"]
    done = lastpage.run("scan", made.folder / "cursor_list.toml", "--arg", "status=closed")
    result = json.loads(done.stdout)
    assert result["coverage"]["complete"] is True
    assert result["matches"] == sum(ticket(number)["status"] == "closed" for number in NUMBERS)
