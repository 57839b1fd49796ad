"""`init URL`, then `collect` and `doctor`, with no edits, on each real server that lists by GET."""

import tomllib
from operator import itemgetter
from typing import Any

import pytest

from servers import aws, checks
from servers.azure_blob import BLOBS
from servers.drf import Drf
from servers.kubernetes import Kubernetes
from servers.s3 import KEYS
from servers.seed import NAMES, NUMBERS
from servers.tickets import TicketServer


def first_steps(lastpage: Any, url: str, preset: str | None, *flags: str, env: Any = None) -> Any:
    """Gives what `collect` gets from the source that `init` writes and `doctor` passes."""
    written = lastpage.run("init", url, *flags, env=env)
    assert written.returncode == 0, written.stderr
    assert tomllib.loads(written.stdout).get("preset") == preset
    examined = lastpage.run("doctor", lastpage.source(written.stdout), env=env)
    assert examined.returncode == 0, examined.stdout
    return lastpage.collect(written.stdout, env=env)


@pytest.mark.parametrize(
    "query, preset",
    [("", "datasette"), ("?_next=2400&_size=50", "datasette"), ("?_shape=array", None)],
)
def test_datasette(lastpage: Any, datasette: TicketServer, query: str, preset: str | None) -> None:
    url = f"{datasette.url}/helpdesk/tickets.json{query}"
    checks.assert_collected(first_steps(lastpage, url, preset), NUMBERS)


@pytest.mark.parametrize("shape, reason", [("objects", "provider_cap"), ("array", "sample")])
def test_cut_sql_is_incomplete(
    lastpage: Any, datasette: TicketServer, shape: str, reason: str
) -> None:
    url = f"{datasette.url}/helpdesk.json?sql=select+id+from+tickets&_shape={shape}"
    checks.assert_incomplete(lastpage.collect(lastpage.run("init", url).stdout), reason)


@pytest.mark.parametrize("path", ["/page", "/fixed-page?page=3", "/offset", "/cursor"])
def test_drf(lastpage: Any, drf: Drf, path: str) -> None:
    checks.assert_collected(first_steps(lastpage, drf.url + path, "drf"), NUMBERS)


def test_drf_with_a_token(lastpage: Any, drf: Drf) -> None:
    token = drf.issue_token("alice")
    header = f"Authorization: Token {token}"
    result = first_steps(
        lastpage, f"{drf.url}/tickets", "drf", "-H", header, env={"API_TOKEN": token}
    )
    checks.assert_collected(result, drf.visible_to("alice"))


def test_s3(lastpage: Any, s3_bucket: str) -> None:
    flags = [f"--set=auth.{key}={value}" for key, value in aws.sigv4("s3").items()]
    result = first_steps(lastpage, s3_bucket, "s3", *flags, env=aws.ENV)
    checks.assert_collected(result, KEYS, itemgetter("Key"))


@pytest.mark.parametrize("query", ["", "?restype=container&comp=list"])
def test_azure_blob(lastpage: Any, azure_container: str, query: str) -> None:
    result = first_steps(lastpage, azure_container + query, "azure-blob")
    checks.assert_collected(result, BLOBS, itemgetter("Name"))


def test_kubernetes(lastpage: Any, kube: Kubernetes) -> None:
    flags = ["--auth-env", "KUBE_TOKEN", "--set", f"ca_file={kube.ca_file}"]
    result = first_steps(lastpage, kube.url, "kubernetes", *flags, env={"KUBE_TOKEN": kube.token})
    checks.assert_collected(result, NAMES, lambda item: item["metadata"]["name"])
