"""Mistakes of the operator's, and the log."""

import pytest

from runtime import SetupError
from support.collections import cursor_pages, instead, source, things
from support.scripted import Answer

BEARER = {"auth": {"type": "bearer", "env": "TOKEN"}}
OAUTH2 = {"type": "oauth2", "token_url": "https://id.invalid/token", "client_id": "reports"}
REFRESHING = {"auth": OAUTH2 | {"refresh_env": "REFRESH"}}
SIGV4 = {"auth": {"type": "sigv4", "service": "s3"}}


@pytest.mark.parametrize(
    ("keys", "variables", "error"),
    [
        ({}, {"LASTPAGE_SOURCE_THINGS": " "}, "bad_config: There is no source"),
        ({}, {"LASTPAGE_KEY": None}, "bad_config: Set LASTPAGE_KEY"),
        ({}, {"LASTPAGE_KEY": "short"}, "bad_config: Set LASTPAGE_KEY"),
        ({}, {"LASTPAGE_LOG": "loud"}, "bad_config: LASTPAGE_LOG"),
        ({}, {"LASTPAGE_OPTIONS": "turn=1"}, "bad_config: .* not a JSON object"),
        ({}, {"LASTPAGE_OPTIONS": {"sealed_cursors": False}}, "bad_config: .* cannot set"),
        ({}, {"LASTPAGE_OPTIONS": {"call_time": "soon"}}, "bad_options: LASTPAGE_OPTIONS"),
        ({}, {"LASTPAGE_ROLLOUT": "of"}, "bad_options: .*rollout"),
        ({"recrods": "data"}, {}, "(?s)bad_source: LASTPAGE_SOURCE_THINGS: .*records"),
        ({"ca_file": "ca.pem"}, {}, "bad_config: .*ca_file"),
        ({"auth": {"type": "bearer", "command": ["true"]}}, {}, "bad_config: .*auth.command"),
        (REFRESHING, {"REFRESH": "a-token"}, "bad_config: .*refresh token"),
        (BEARER, {}, "bad_config: .*TOKEN is missing"),
        (BEARER, {"TOKEN": "two\nlines"}, "bad_config: .*one line"),
        (SIGV4, {}, "bad_config: .*AWS_ACCESS_KEY_ID"),
        (SIGV4, {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}, "bad_config: .*region"),
    ],
)
def test_a_wrong_set_up_is_named_before_any_request(plugin, serve, keys, variables, error):
    api = serve(cursor_pages([]))
    with pytest.raises(SetupError, match=error):
        plugin(source(api, **keys), **variables).call()
    assert not api.asked


def test_two_sources_cannot_share_a_tool(plugin, serve):
    listing = source(serve(cursor_pages([])))
    with pytest.raises(SetupError, match="another source has the tool `things_scan`"):
        plugin(listing, LASTPAGE_SOURCE_THINGS_SCAN=listing).describe()


@pytest.mark.parametrize(
    "switches",
    [{"LASTPAGE_ROLLOUT": "off"}, {"LASTPAGE_ROLLOUT": "on", "LASTPAGE_ROLLOUT_THINGS": "off"}],
)
def test_a_source_that_is_switched_off_fetches_nothing(plugin, serve, switches):
    api = serve(cursor_pages([]))
    result = plugin(source(api), **switches).call()
    assert result["error"]["code"] == "request_failed"
    assert not api.asked


@pytest.mark.parametrize(
    ("level", "shown"), [(None, set()), ("info", {"info"}), ("debug", {"info", "debug"})]
)
def test_the_log_has_levels(plugin, serve, level, shown):
    api = serve(instead([1], Answer("busy", 503), cursor_pages(things(1))))
    tools = plugin(source(api), LASTPAGE_LOG=level)
    assert tools.call()["coverage"]["complete"]
    assert {line.split(": ")[1] for line in tools.log.splitlines()} == shown


@pytest.mark.parametrize("level", [None, "off"])
def test_a_providers_error_goes_to_the_log_and_not_to_the_model(plugin, serve, level):
    tools = plugin(source(serve(lambda _: Answer("no such tenant", 403))), LASTPAGE_LOG=level)
    assert "tenant" not in str(tools.call())
    assert ("no such tenant" in tools.log) == (level is None)
