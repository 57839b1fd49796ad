"""OpenTelemetry export."""

import pytest

from agent.client import where
from support.collections import cursor_pages, instead, source, things
from support.scripted import Answer


def fetches(collector, call):
    return [span for span in collector.named("GET") if span["parent"] == call["id"]]


def test_one_trace_for_each_call_and_a_span_for_each_fetch(mcp, serve, collector):
    api = serve(instead([2], Answer(status=503), cursor_pages(things(40))))
    server = mcp(source(api), env=collector.env)
    server.page(), server.scan(), server.page(cursor="made up")
    assert server.close() == 0
    assert {asked.path for asked in collector.api.asked} == {"/v1/traces"}
    page, refused = collector.named("tools/call things")
    (scan,) = collector.named("tools/call things_scan")
    assert len({span["trace"] for span in collector.spans}) == 3
    assert len(collector.spans) == 3 + len(api.asked)
    for call, statuses in [(page, [200, 503, 200]), (scan, [200] * 4), (refused, [])]:
        children = fetches(collector, call)
        assert [span["http.response.status_code"] for span in children] == statuses
        assert [span["failed"] for span in children] == [status != 200 for status in statuses]
        assert all(span["trace"] == call["trace"] for span in children)
    assert (scan["lastpage.reason"], scan["lastpage.distinct"]) == ("end_reached", 40)
    assert (refused["error.type"], refused["failed"]) == ("cursor_invalid", True)


def test_a_call_joins_the_clients_trace(mcp, serve, collector):
    server = mcp(source(serve(cursor_pages([]))), env=collector.env)
    server.call("things", meta={"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"})
    span = collector.wait_for("tools/call things")
    assert (span["trace"], span["parent"]) == ("ab" * 16, "cd" * 8)
    assert server.call("things", meta={"traceparent": "nonsense"}).reason == "end_reached"


def test_no_credential_cursor_or_record_is_exported(mcp, serve, collector):
    def script(asked):
        if asked.number > 2:
            return Answer(f"private-error {asked.target}", 500)
        records = [{"id": f"private-{asked.number}-{at}"} for at in range(15)]
        return {"data": records, "next": f"private-cursor-{asked.number}"}

    auth = {"type": "query", "name": "key", "env": "TOKEN"}
    keys = source(serve(script), path="/private-path", auth=auth, params={"q": {}})
    server = mcp(keys, env=collector.env | {"TOKEN": "private-token"})
    cursors = [server.page(q="private-argument").cursor]
    cursors.append(server.page(cursor=cursors[0]).cursor)
    assert server.page(cursor=cursors[1]).code == "request_failed"
    server.scan(where=where("id", "eq", "private-value"))
    server.page(**{"private-name": 1})
    server.close()
    exported = b"".join(asked.body for asked in collector.api.asked)
    assert exported.count(b"tools/call") == 5
    assert [text for text in ["private-", *cursors] if text.encode() in exported] == []


def test_the_scan_command_exports_before_it_exits(lastpage, serve, collector):
    path = lastpage.source(source(serve(cursor_pages(things(25)))), "things")
    env = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector.api.url + "/mine"}
    assert lastpage.run("scan", path, env=env).returncode == 0
    (call,) = collector.named("tools/call things_scan")
    assert len(fetches(collector, call)) == 3
    assert collector.api.asked[0].path == "/mine"


def test_a_failing_collector_changes_no_result(lastpage, serve, collector):
    collector.api.script = lambda _: Answer(status=400)
    path = lastpage.source(source(serve(cursor_pages(things(25)))))
    done = lastpage.run("scan", path, env=collector.env)
    assert collector.api.asked
    assert (done.returncode, '"matches":25' in done.stdout) == (0, True)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "HTTPS_PROXY"])
def test_only_its_own_schemes_proxy_is_used_for_a_collector(lastpage, serve, collector, variable):
    path, proxy = lastpage.source(source(serve(cursor_pages(things(5))))), serve(lambda _: {})
    # The API is exempt by its address, and the collector goes by a name.
    endpoint = collector.api.url.replace("127.0.0.1", "localhost")
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, variable: proxy.url, "NO_PROXY": "127.0.0.1"}
    assert lastpage.run("scan", path, env=env).returncode == 0
    is_proxied = variable == "HTTP_PROXY"
    assert (bool(proxy.asked), bool(collector.spans)) == (is_proxied, not is_proxied)
