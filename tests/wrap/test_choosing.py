"""Which tools are wrapped, by their hints, by flags and by profiles."""

import pytest

from wrap.scripted import (
    NUMBER,
    TEXT,
    Server,
    Tool,
    after,
    by_cursor,
    by_page,
    command_of,
    lines,
    people,
    text,
)

TABLE = people()


def test_a_tool_that_may_write_is_called_only_when_the_client_calls_it(wrap):
    client = wrap(tool := by_cursor(TABLE, reads=False))
    assert client.tools["people"] == tool.definition
    assert client.result(client.begin("scan", {"source": "people"})).code == "bad_arguments"
    assert client.raw(page_size=2) == tool.run(page_size=2)
    assert tool.calls == [{"page_size": 2}]


def test_walk_vouches_for_a_tool(wrap):
    client = wrap(by_cursor(TABLE, reads=False), flags=["--walk", "people", "--walk", "peple"])
    assert client.scan()["matches"] == 230
    assert "There is no tool `peple` to walk" in client.log.read_text()


def test_the_servers_own_scan_keeps_its_name(wrap):
    client = wrap(by_cursor(TABLE), Tool(lambda: text("theirs"), name="scan"))
    assert client.raw("scan") == text("theirs")
    assert client.call("lastpage_scan", {"source": "people"})["matches"] == 230


def test_a_tool_that_is_added_later_is_wrapped(wrap):
    client = wrap(by_cursor(TABLE))
    client.server.tools["later"] = by_page(TABLE, name="later")
    changed = {"method": "notifications/tools/list_changed"}
    client.server.hook = lambda it: (
        lines(changed, {"id": it["id"], "result": {}}) if it["method"] == "ping" else None
    )
    client.reply(client.ask("ping", {}))
    assert [notice["method"] for notice in client.notices] == [changed["method"]]
    assert client.scan("later")["matches"] == 230


def test_list_says_why_and_calls_nothing(lastpage, serve):
    tools = [by_cursor(TABLE), by_page(TABLE, name="purge", reads=False), Tool(None, name="me")]
    done = lastpage.run("wrap", "--list", "--", *command_of(serve(Server(tools))))
    assert done.stdout.splitlines() == [
        "wrapped    people  it pages by `page_token`, sized by `page_size`",
        "unchanged  purge   it may change data. If it only reads, name it with --walk",
        "unchanged  me      it has no position or page-size argument",
        "1 of 3 tools are wrapped, and `scan` is added.",
    ]
    assert done.returncode == 0 and not any(tool.calls for tool in tools)


def test_a_profile_is_picked_by_the_servers_name(wrap):
    tools = [by_page(TABLE, name="search_code"), by_page(TABLE, name="list_notifications")]
    client = wrap(*tools, name="github-mcp-server")
    assert client.scan("search_code").reason == "search"
    coverage = client.scan("list_notifications")["coverage"]
    assert coverage["statement"].endswith("Not included: notifications that were read.")
    assert "assumptions" not in coverage


def test_a_profile_file_finds_a_cursor_in_prose(lastpage, wrap):
    def run(resume=None, limit=10):
        page, cursor = after(TABLE, resume, limit)
        result = text(page)
        result["content"] += text(f"To go on, resume at <{cursor}>.")["content"] if cursor else []
        return result

    profile = lastpage.folder / "staff.toml"
    keys = 'reads = true\npositions = ["resume"]\ncursor_pattern = "resume at <{cursor}>"'
    profile.write_text(f"version = 1\n[tools.people]\n{keys}\n")
    client = wrap(Tool(run, reads=False, resume=TEXT, limit=NUMBER), flags=["--profile", profile])
    scan = client.scan()
    assert (scan["matches"], scan.reason) == (230, "end_reached")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[tools.people]\nread = true", "`tools.people.read`: there is no such key"),
        ("[all]\nreads = 'yes'", "write it in the form `reads = true`"),
        ("[all]\ncap = 'many'", "`all.cap`"),
        ("version = 2", "this release reads version 1"),
        ("[tools", "TOML"),
    ],
)
def test_a_bad_profile_is_refused_before_the_server_starts(lastpage, content, cause):
    (lastpage.folder / "bad.toml").write_text(content)
    done = lastpage.run("wrap", "--profile", "bad.toml", "--", "touch", "started")
    assert done.returncode == 2 and cause in done.stderr, done.stderr
    assert not (lastpage.folder / "started").exists()
