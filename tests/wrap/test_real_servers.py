"""Four popular MCP servers, as their makers publish them."""

import sys

import pytest

from servers.process import TESTS, tool

# The program, its list tool, that tool's arguments, and what the tool can give of 230 records.
SERVERS = {
    "notion": ("node_modules/.bin/notion-mcp-server", "API-get-users", {}, 230),
    "gitlab": ("node_modules/.bin/mcp-gitlab", "list_issues", {"project_id": "1"}, 230),
    "jira": ("atlassian/bin/mcp-atlassian", "jira_search", {"jql": "project = OPS"}, 230),
    "iam": ("iam/bin/awslabs.iam-mcp-server", "list_roles", {}, 100),
}


@pytest.mark.parametrize("name", SERVERS)
def test_the_verdict_is_true_before_and_after_the_backend_refuses(lastpage, start, name):
    program, lister, arguments, count = SERVERS[name]
    isolated = ["unshare", "--map-root-user", "--net", sys.executable, "-m", "wrap.backends", name]
    flags = ["--pages-per-turn", 100, "--start-time", "110s", "--call-time", "110s"]
    env = {"PYTHONPATH": str(TESTS), "HOME": str(lastpage.folder)}
    client = start(*flags, "--", *isolated, tool(f"wrapped/{program}"), env=env).connect()

    scan = client.scan(lister, arguments=arguments)
    pages = client.pages(tool=lister, limit=100, **arguments)
    items = {str(item) for page in pages for item in page["items"]}
    assert scan["matches"] == len(items) == count
    assert scan.reason == pages[-1].reason == ("end_reached" if count == 230 else "provider_cap")

    (lastpage.folder / "refuse").touch()
    result = client.raw("scan", source=lister, arguments=arguments)
    if name == "iam":
        assert result["isError"]
    else:
        scan = result["structuredContent"]
        assert not scan["coverage"]["complete"] and 50 <= scan["matches"] <= 120
