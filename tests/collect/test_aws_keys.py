"""AWS keys that have to be fetched, from services on loopback."""

import pytest

from support.scripted import Answer

LATER = "2999-01-01T00:00:00Z"
AUTH = {"type": "sigv4", "service": "execute-api", "region": "eu-west-1"}
KEYS = {"AccessKeyId": "FETCHEDKEY", "SecretAccessKey": "dummy-secret", "Expiration": LATER}


@pytest.fixture
def collect(lastpage, serve):
    """Gives the outcome, and the API that was to be signed for."""

    def collect(env):
        api, none = serve(lambda _: [{"id": 1}]), str(lastpage.folder / "none")
        source = {"url": f"{api.url}/things", "auth": AUTH, "paging": {"style": "none"}}
        files = {"AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none}
        return lastpage.collect(source, env=files | env), api

    return collect


def assert_signed_with_the_keys(done, api):
    assert done.ids == [1], done.stderr
    assert "Credential=FETCHEDKEY/" in api.asked[0].headers["authorization"]
    assert api.asked[0].headers["x-amz-security-token"] == "dummy-session"


def test_a_containers_keys_are_fetched_again_after_a_fault(collect, serve):
    keys = KEYS | {"Token": "dummy-session"}
    agent = serve(lambda asked: Answer(hang_up=True) if asked.number == 1 else keys)
    env = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent.url}/keys",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN": "dummy-token",
    }
    assert_signed_with_the_keys(*collect(env))
    assert agent.asked[1].headers["authorization"] == "dummy-token"


def test_a_web_identity_is_exchanged_at_sts(collect, serve, tmp_path):
    fields = KEYS | {"SessionToken": "dummy-session"}
    keys = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    action = "AssumeRoleWithWebIdentity"
    result = f"<{action}Result><Credentials>{keys}</Credentials></{action}Result>"
    sts = serve(lambda _: f"<{action}Response>{result}</{action}Response>")
    (tmp_path / "identity").write_text("dummy-identity")
    env = {
        "AWS_ENDPOINT_URL_STS": sts.url,
        "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/reader",
        "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "identity"),
    }
    assert_signed_with_the_keys(*collect(env))
    assert b"WebIdentityToken=dummy-identity" in sts.asked[0].body


def test_a_refusal_of_keys_sends_no_request(collect, serve):
    agent = serve(lambda _: Answer(status=403))
    done, api = collect({"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.url})
    assert agent.asked
    assert (done.code, api.asked) == (2, [])
    assert "there are no AWS credentials" in done.stderr
