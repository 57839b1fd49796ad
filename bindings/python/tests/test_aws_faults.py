"""Sources of clients whose service misbehaves, and calls of `source` that are wrong."""

import logging
import socket
from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qsl

import boto3
import botocore.session
import httpx
import pytest
from botocore.config import Config
from botocore.stub import Stubber

import lastpage.aws
from agents_under_test import AGENTS, Stopped
from lastpage import LastpageError, Tools, collect
from lastpage._mode import Blocking
from support.scripted import Answer

LOADER = botocore.session.Session().get_component("data_loader")


def client_of(service, url, **credentials):
    session = botocore.session.Session()
    # Reading a service's model takes longer than any test here.
    session.register_component("data_loader", LOADER)
    config = Config(retries={"total_max_attempts": 1}, inject_host_prefix=False)
    return boto3.Session(botocore_session=session, **credentials).client(
        service, "us-east-1", endpoint_url=url, config=config
    )


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    async def pause(*_):
        pass

    monkeypatch.setattr(Blocking, "pause", pause)


@pytest.fixture
def aws(serve):
    """Makes a client whose endpoint gives these answers in turn, and then repeats the last."""

    def make(service, *answers, **credentials):
        make.api = serve(lambda asked: answers[min(asked.number, len(answers)) - 1])
        return client_of(service, make.api.url, **credentials)

    return make


def outcome(client, operation, **fixed):
    walk = collect(lastpage.aws.source(client, operation, **fixed))
    return list(walk), walk.report.reason


def tables(*names, token=None):
    return {"TableNames": names, "LastEvaluatedTableName": token}


def error(code, status=400, message="No."):
    return Answer({"__type": code, "message": message}, status)


FIRST, LAST = tables("one", token="one"), tables("two")


# Each of these is a way in which botocore's own paginator ends as if all were well, or never ends.


def test_a_missing_list_that_the_model_promises_is_no_empty_page(aws):
    first = {"StreamNames": ["one"], "HasMoreStreams": True, "NextToken": "next"}
    for last in ({"HasMoreStreams": False}, {}):
        assert outcome(aws("kinesis", first, last), "list_streams") == (["one"], "bad_response")
    assert outcome(aws("kinesis", {}), "list_streams") == ([], "bad_response")


@pytest.mark.parametrize(
    "body",
    ["<html>Sign in</html>", '{"TableNames": ["tw', "", "null", {"message": "Internal error"},
     {"errors": ["no"]}, {"Tables": [{"Name": "two"}]}],
)  # fmt: skip
def test_a_success_that_is_no_page_is_no_empty_page(aws, body):
    records, reason = outcome(aws("dynamodb", FIRST, Answer(body)), "list_tables")
    assert records == ["one"] and reason in ("bad_response", "request_failed")


@pytest.mark.parametrize("body", ["<html><p>Sign in</p></html>", "<Desc", "", "{}"])
@pytest.mark.parametrize(
    "call",
    [
        "ec2.describe_volumes",
        "sns.list_topics",
        "s3.list_buckets",
        "eventbridgev2.list_event_buses",
    ],
)
def test_nor_is_it_in_the_other_protocols(aws, call, body):
    service, operation = call.split(".")
    records, reason = outcome(aws(service, Answer(body)), operation)
    assert records == [] and reason in ("bad_response", "request_failed")


def test_a_list_that_may_be_left_out_is_empty(aws):
    assert outcome(aws("sqs", {}), "list_queues") == ([], "end_reached")


def test_a_flag_that_says_more_without_a_token(aws):
    kms = aws("kms", {"Keys": [{"KeyId": "1"}], "Truncated": True})
    assert outcome(kms, "list_keys") == ([{"KeyId": "1"}], "contradiction")


def test_a_missing_flag(aws):
    assert outcome(aws("kms", {"Keys": [{"KeyId": "1"}]}), "list_keys")[1] == "unverified"


def test_a_token_that_the_model_does_not_know(aws):
    dynamodb = aws("dynamodb", {"TableNames": ["one"], "NextToken": "next"})
    assert outcome(dynamodb, "list_tables") == (["one"], "contradiction")


@pytest.mark.parametrize("cycle", [["aaa"], ["aaa", "bbb"], ["aaa", "bbb", "ccc"]])
def test_tokens_that_come_round(aws, cycle):
    pages = [tables(token, token=token) for token in cycle]
    records, reason = outcome(aws("dynamodb", *pages * 10), "list_tables")
    assert (sorted(set(records)), reason) == (cycle, "loop") and len(aws.api.asked) < 10


def test_an_empty_page_with_a_token_goes_on(aws):
    dynamodb = aws("dynamodb", tables(token="none"), FIRST, LAST)
    assert outcome(dynamodb, "list_tables") == (["one", "two"], "end_reached")


# Errors.

PASSING = [
    error("ThrottlingException"),
    error("ProvisionedThroughputExceededException"),
    error("InternalServerError", 500),
    Answer("<html>Bad gateway</html>", 502),
    Answer(LAST, hang_up=True),
]


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried(aws, fault):
    dynamodb = aws("dynamodb", FIRST, fault, fault, LAST)
    assert outcome(dynamodb, "list_tables") == (["one", "two"], "end_reached")


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        (error("AccessDeniedException"), "forbidden", 2),
        (error("ExpiredTokenException"), "unauthorized", 2),
        (error("ValidationException"), "rejected", 2),
        (error("ThrottlingException"), "rate_limited", 6),
        (error("ServiceUnavailable", 503), "unavailable", 6),
    ],
)
def test_a_lasting_fault_keeps_the_records(aws, fault, cause, requests):
    walk = collect(lastpage.aws.source(aws("dynamodb", FIRST, fault), "list_tables"))
    assert list(walk) == ["one"] and len(aws.api.asked) == requests
    assert (walk.report.reason, walk.report["cause"]) == ("request_failed", cause)


def test_a_gateways_error_in_an_xml_protocol_is_retried(aws):
    page = "<DescribeVolumesResponse><volumeSet/></DescribeVolumesResponse>"
    ec2 = aws("ec2", *[Answer("upstream is down", 503)] * 4, Answer(page))
    assert outcome(ec2, "describe_volumes") == ([], "end_reached")


def test_an_expired_token(aws):
    dynamodb = aws("dynamodb", FIRST, error("ExpiredNextTokenException"))
    assert outcome(dynamodb, "list_tables") == (["one"], "cursor_expired")


def test_a_refused_connection():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dynamodb = client_of("dynamodb", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        report = collect(lastpage.aws.source(dynamodb, "list_tables")).finish()
    assert (report.reason, report["counts"]["requests"]) == ("request_failed", 5)


def test_no_credentials(aws, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    report = collect(lastpage.aws.source(aws("dynamodb", LAST), "list_tables")).finish()
    assert (report.reason, report["cause"], aws.api.asked) == ("request_failed", "unauthorized", [])


def test_the_clients_credentials_sign_and_stay_out_of_the_log(aws, caplog):
    keys = {"aws_access_key_id": "own", "aws_secret_access_key": "x", "aws_session_token": "hush"}
    quote = error("InvalidSignatureException", message="It should be x-amz-security-token:hush")
    with caplog.at_level(logging.DEBUG, "lastpage"):
        assert outcome(aws("dynamodb", quote, **keys), "list_tables") == ([], "request_failed")
    assert "Credential=own/" in aws.api.asked[0].headers["authorization"]
    logged = str([vars(record) for record in caplog.records])
    assert "InvalidSignatureException" in logged and "hush" not in logged


@pytest.mark.parametrize(
    ("call", "fixed", "page", "fine"),
    [
        ("xray.batch_get_traces", {"TraceIds": ["1"]}, {"UnprocessedTraceIds": ["1"]},
         {"UnprocessedTraceIds": []}),
        ("resource-groups.list_group_resources", {}, {"QueryErrors": [{"Message": "No."}]},
         {"Resources": [{"Status": {}}]}),
        ("resource-explorer-2.search", {"QueryString": ""}, {"Count": {"Complete": False}},
         {"Count": {"Complete": True}}),
        ("ecr.describe_image_scan_findings", {"repositoryName": "app", "imageId": {}},
         {"imageScanStatus": {"status": "IN_PROGRESS"}},
         {"imageScanStatus": {"status": "COMPLETE"}}),
    ],
)  # fmt: skip
def test_a_reply_that_says_it_lacks_results(aws, call, fixed, page, fine):
    service, operation = call.split(".")
    client = aws(service, page, fine)
    assert outcome(client, operation, **fixed) == ([], "provider_partial")
    assert outcome(client, operation, **fixed)[1] in ("end_reached", "search")


def test_a_total_that_is_not_met(aws):
    page = {"ResolverQueryLogConfigs": [{"Id": "1"}], "TotalCount": 9}
    client = aws("route53resolver", *[page | {"TotalFilteredCount": n} for n in (1, 2)])
    reasons = [outcome(client, "list_resolver_query_log_configs")[1] for _ in range(2)]
    assert reasons == ["end_reached", "contradiction"]


# Requests and records.


def test_fixed_members_are_sent_as_given_and_are_the_scope(aws):
    start = datetime(2026, 1, 1, 2, tzinfo=timezone(timedelta(hours=2)))
    attributes = [{"AttributeKey": "Username", "AttributeValue": "${paging.size} {a}"}]
    client = aws("cloudtrail", {"Events": [], "NextToken": "next"}, {"Events": []})
    source = lastpage.aws.source(
        client, "lookup_events", StartTime=start, LookupAttributes=attributes, MaxResults=7
    )
    sent = {"StartTime": start.timestamp(), "LookupAttributes": [*attributes], "MaxResults": 7}
    attributes.clear()
    report = collect(source).finish()
    assert [asked.json for asked in aws.api.asked] == [sent, sent | {"NextToken": "next"}]
    scope = report["scope"]
    assert report.complete and scope["filter"].keys() == {"StartTime", "LookupAttributes"}
    assert (scope["filter"]["StartTime"], scope["account"]) == ("2026-01-01T00:00:00Z", "us-east-1")


@pytest.mark.parametrize(
    ("call", "sent"),
    [
        ("sqs.list_queues", {"MaxResults": 1000}),
        ("cognito-idp.list_user_pools", {"MaxResults": 60}),
        ("dynamodb.list_tables", {}),
    ],
)
def test_a_size_is_added_only_where_it_is_needed(aws, call, sent):
    service, operation = call.split(".")
    assert outcome(aws(service, {}), operation) == ([], "end_reached")
    assert aws.api.asked[0].json == sent


@pytest.mark.parametrize(
    ("size", "gives_tokens", "reason"), [(6, True, "end_reached"), (10, False, "contradiction")]
)
def test_a_lone_full_page_is_checked_with_a_size_that_the_model_allows(
    serve, size, gives_tokens, reason
):
    def script(asked):
        form = dict(parse_qsl(asked.body.decode()))
        start = int(form.get("NextToken", 0))
        end = min(start + int(form["MaxResults"]), size)
        items = "".join(f"<item><vpcId>{number}</vpcId></item>" for number in range(start, end))
        token = f"<nextToken>{end}</nextToken>" if gives_tokens and end < size else ""
        return f"<DescribeVpcsResponse><vpcSet>{items}</vpcSet>{token}</DescribeVpcsResponse>"

    api = serve(script)
    found = outcome(client_of("ec2", api.url), "describe_vpcs", MaxResults=size)
    assert found == ([{"VpcId": str(number)} for number in range(size)], reason)
    assert b"MaxResults=5" in api.asked[1].body


def test_kinesis_gets_no_stream_name_beside_a_token(aws):
    kinesis = aws("kinesis", {"Shards": [], "NextToken": "next"}, {"Shards": []})
    assert outcome(kinesis, "list_shards", StreamName="one") == ([], "end_reached")
    assert [it.json for it in aws.api.asked] == [{"StreamName": "one"}, {"NextToken": "next"}]


def test_records_that_share_an_id_or_are_identical_are_all_kept(aws):
    items = [{"id": {"S": "1"}, "n": {"N": number}} for number in "1123"]
    pages = [{"Items": items[:3], "LastEvaluatedKey": {"id": {"S": "1"}}}, {"Items": items[3:]}]
    assert outcome(aws("dynamodb", *pages), "scan", TableName="one") == (items, "end_reached")


def test_a_map_gives_a_record_for_each_key(aws):
    gateway = aws("apigateway", {"values": {"a": [[1, 9]]}, "position": "2"}, {"values": {}}, {})
    fixed = {"usagePlanId": "1", "startDate": "2026-01-01", "endDate": "2026-01-02"}
    records = [{"key": "a", "value": [[1, 9]]}]
    assert outcome(gateway, "get_usage", **fixed) == (records, "end_reached")
    assert outcome(gateway, "get_usage", **fixed) == ([], "end_reached")


def test_a_stubbed_client_with_a_single_value_on_each_page(aws):
    rds, fixed = aws("rds", {}), {"DBInstanceIdentifier": "db", "LogFileName": "log"}
    with Stubber(rds) as stubber:
        for text, more in [("one\n", True), ("two\n", False)]:
            page = {"LogFileData": text, "Marker": text, "AdditionalDataPending": more}
            stubber.add_response("download_db_log_file_portion", page)
        found = outcome(rds, "download_db_log_file_portion", **fixed)
    assert found == (["one\n", "two\n"], "end_reached")


def test_pages_in_cbor(aws):
    first = b"\xa2\x6aEventBuses\x81\xa1\x64Name\x63one\x69NextToken\x64next"
    last = b"\xa1\x6aEventBuses\x81\xa1\x64Name\x63two"
    client = aws("eventbridgev2", Answer(first), Answer(last))
    assert outcome(client, "list_event_buses") == (
        [{"Name": "one"}, {"Name": "two"}],
        "end_reached",
    )
    assert b"\x69NextToken\x64next" in aws.api.asked[1].body


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_an_agent_may_say_none_only_after_a_complete_walk(aws, agent):
    def ask(*answers):
        source = lastpage.aws.source(aws("dynamodb", *answers), "list_tables", source_name="things")
        return agent(source, lambda results, _: "There are none." if results else ("things", {}))()

    assert ask(tables()) == "There are none."
    with pytest.raises(Stopped):
        ask(tables(token="next"), error("AccessDeniedException"))


def test_a_number_that_json_lacks(aws):
    page = {"Services": [{"DurationHistogram": [{"Value": "NaN"}, {"Value": "-Infinity"}]}]}
    found = outcome(aws("xray", page), "get_trace_graph", TraceIds=["1"])
    assert found == (page["Services"], "end_reached")


def test_a_checkpoint_is_for_one_set_of_members(aws, tmp_path):
    client = aws("dynamodb", {"Items": [{}], "LastEvaluatedKey": {"id": {"S": "1"}}})
    one, two = (lastpage.aws.source(client, "scan", TableName=name) for name in ("one", "two"))
    assert collect(one, checkpoint=tmp_path / "at", max_pages=1).finish().reason == "page_limit"
    with pytest.raises(LastpageError) as raised:
        collect(two, checkpoint=tmp_path / "at").finish()
    assert raised.value.code == "bad_checkpoint"


def test_the_client_is_the_only_way_out(aws):
    source = lastpage.aws.source(aws("dynamodb", LAST), "list_tables")
    with httpx.Client() as other:
        assert Tools(source, client=other).call(source.name)["items"] == ["two"]
    assert "authorization" in aws.api.asked[0].headers
    with pytest.raises(LastpageError, match="takes no `auth`"):
        collect(source, auth="a secret")


@pytest.mark.parametrize(
    ("call", "fixed", "code", "words"),
    [
        ("iam.list_userz", {}, "bad_source", "Did you mean `list_users`"),
        ("iam.ListUsers", {}, "bad_source", "Did you mean `list_users`"),
        ("iam.delete_user", {}, "bad_source", "no paginator for iam.delete_user"),
        ("dynamodb.execute_statement", {}, "bad_source", "no paginator"),
        ("swf.poll_for_decision_task", {}, "bad_source", "may change data"),
        ("iam.list_users", {"result_key": "Roles"}, "bad_source", "It has: Users"),
        ("iam.list_users", {"source_name": "a b"}, "bad_source", "at most 59 letters"),
        ("iam.list_user_tags", {}, "bad_arguments", 'Missing required parameter.*"UserName"'),
        ("iam.list_users", {"Path": "/"}, "bad_arguments", "must be one of: PathPrefix"),
        ("iam.list_users", {"PathPrefix": 1}, "bad_arguments", "Invalid type"),
        ("iam.list_users", {"Marker": "x"}, "bad_arguments", "`Marker` is for paging"),
        ("iam.list_users", {"PaginationConfig": {}}, "bad_arguments", "is for paging"),
        ("kinesis.list_streams", {"ExclusiveStartStreamName": "x"}, "bad_arguments", "for paging"),
        ("iam.list_users", {"MaxItems": 1001}, "bad_arguments", "from 1 to 1000"),
        ("iam.list_users", {"MaxItems": "many"}, "bad_arguments", "from 1 to 1000"),
        ("ec2.describe_vpcs", {"MaxResults": 4}, "bad_arguments", "from 5 to 1000"),
    ],
)
def test_a_wrong_call_fails_before_anything_is_sent(aws, call, fixed, code, words):
    service, operation = call.split(".")
    with pytest.raises(LastpageError, match=words) as raised:
        lastpage.aws.source(aws(service, {}), operation, **fixed)
    assert (raised.value.code, aws.api.asked) == (code, [])


def test_a_session_is_no_client():
    with pytest.raises(TypeError, match="expected a client"):
        lastpage.aws.source(boto3.Session(), "list_users")
