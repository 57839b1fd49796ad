"""Sources of boto3 clients, walked on moto in each of its protocols."""

import asyncio
import base64
import json
import re
from decimal import Decimal

import boto3
import pytest

import lastpage.aws
from lastpage import Tools, collect
from servers.process import HOST, free_port, running, tool

NAMES = [f"name-{number:02}" for number in range(12)]


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    port = free_port()
    argv = [tool("venv/bin/python"), "-m", "moto.server", f"--host={HOST}", f"--port={port}"]
    with running(
        argv, tmp_path_factory.mktemp("moto"), port, {"AWS_EC2_METADATA_DISABLED": "true"}
    ):
        yield f"http://{HOST}:{port}"


@pytest.fixture
def client(moto):
    session = boto3.Session(region_name="us-east-1")

    def make(service, protocol):
        made = session.client(service, endpoint_url=moto)
        assert made.meta.service_model.resolved_protocol == protocol
        return made

    return make


def walked(client, operation, pages, **fixed):
    walk = collect(lastpage.aws.source(client, operation, **fixed))
    records = list(walk)
    assert (walk.report.reason, walk.report["counts"]["pages"]) == ("end_reached", pages)
    return records


def values(records, name):
    return sorted(record[name] for record in records)


def test_iam_roles_end_by_a_flag_and_have_times_in_rfc_3339(client):
    iam = client("iam", "query")
    for name in NAMES:
        iam.create_role(RoleName=name, AssumeRolePolicyDocument="{}")
    roles = walked(iam, "list_roles", 3, MaxItems=5)
    assert values(roles, "RoleName") == NAMES
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", roles[0]["CreateDate"])


def test_sns_topics_at_the_services_own_page_size(client):
    sns = client("sns", "query")
    made = [sns.create_topic(Name=f"topic-{number}")["TopicArn"] for number in range(105)]
    assert values(walked(sns, "list_topics", 2), "TopicArn") == sorted(made)


def test_ec2_reservations_that_share_an_owner_id(client):
    ec2 = client("ec2", "ec2")
    made = [ec2.run_instances(ImageId="ami-12c6146b", MinCount=1, MaxCount=1) for _ in range(7)]
    filters = [{"Name": "instance-state-name", "Values": ["running"]}]
    found = walked(ec2, "describe_instances", 2, Filters=filters, MaxResults=5)
    assert values(found, "ReservationId") == values(made, "ReservationId")
    assert len(set(values(found, "OwnerId"))) == 1


def bucket(s3, name, keys):
    s3.create_bucket(Bucket=name)
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    for key in keys:
        s3.put_object(Bucket=name, Key=key, Body=b"")
    return name


@pytest.mark.parametrize("operation", ["list_objects_v2", "list_objects"])
def test_s3_objects_by_a_token_and_by_the_last_key(client, operation):
    s3, keys = client("s3", "rest-xml"), [f"a b+ü/{name}" for name in NAMES]
    name = bucket(s3, operation.replace("_", "-"), keys)
    assert values(walked(s3, operation, 3, Bucket=name, MaxKeys=5), "Key") == keys
    assert walked(s3, operation, 1, Bucket=name, Prefix="absent") == []


def test_s3_versions_by_two_tokens_name_what_is_left_out(client):
    s3 = client("s3", "rest-xml")
    name = bucket(s3, "versions", ["one"] * 7 + ["two"] * 4)
    versions = walked(s3, "list_object_versions", 4, Bucket=name, MaxKeys=3)
    assert len(set(values(versions, "VersionId"))) == len(versions) == 11
    s3.delete_object(Bucket=name, Key="two")
    report = collect(lastpage.aws.source(s3, "list_object_versions", Bucket=name)).finish()
    assert report.statement.endswith("Not included: the reply's DeleteMarkers.")
    markers = walked(s3, "list_object_versions", 1, Bucket=name, result_key="DeleteMarkers")
    assert values(markers, "Key") == ["two"]


def test_s3_prefixes_hide_keys(client):
    s3 = client("s3", "rest-xml")
    name = bucket(s3, "folders", ["top", "folder/inner"])
    walk = collect(lastpage.aws.source(s3, "list_objects_v2", Bucket=name, Delimiter="/"))
    assert [record.get("Key") or record["Prefix"] for record in walk] == ["top", "folder/"]
    assert walk.report.reason == "grouped_prefixes"


def test_route53_record_sets_by_three_tokens_and_a_size_in_text(client):
    route53 = client("route53", "rest-xml")
    zone = route53.create_hosted_zone(Name="example.com", CallerReference="1")["HostedZone"]["Id"]
    address = {"Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}
    sets = [{"Name": f"{name}.example.com.", **address} for name in NAMES]
    changes = [{"Action": "CREATE", "ResourceRecordSet": each} for each in sets]
    route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": changes})
    found = walked(route53, "list_resource_record_sets", 3, HostedZoneId=zone, MaxItems=5)
    assert [each for each in found if each["Type"] == "A"] == sets


def table(dynamodb, name, key_type):
    dynamodb.create_table(
        TableName=name,
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": key_type}],
        BillingMode="PAY_PER_REQUEST",
    )


def test_dynamodb_by_a_binary_key_and_through_a_checkpoint(client, tmp_path):
    dynamodb, keys = client("dynamodb", "json"), [bytes([255, number]) for number in range(12)]
    table(dynamodb, "binary", "B")
    for key in keys:
        dynamodb.put_item(TableName="binary", Item={"id": {"B": key}})
    files = {"out": tmp_path / "items.jsonl", "checkpoint": tmp_path / "items.checkpoint"}

    def run(**limits):
        source = lastpage.aws.source(dynamodb, "scan", TableName="binary", Limit=5)
        return collect(source, **files, **limits).finish().reason

    assert [run(max_pages=1), run()] == ["page_limit", "end_reached"]
    items = map(json.loads, files["out"].read_text().splitlines())
    assert sorted(base64.b64decode(item["id"]["B"]) for item in items) == keys
    counting = lastpage.aws.source(dynamodb, "scan", TableName="binary", Select="COUNT")
    assert collect(counting).finish().reason == "request_failed"


def test_the_client_of_a_dynamodb_resource(moto):
    resource = boto3.Session().resource("dynamodb", "us-east-1", endpoint_url=moto)
    table(resource, "numbers", "N")
    for number in range(3):
        resource.Table("numbers").put_item(Item={"id": Decimal(number), "tags": {"b", "a"}})
    items = walked(resource.meta.client, "scan", 2, TableName="numbers", Limit=2)
    assert items == [{"id": id, "tags": ["a", "b"]} for id in "012"]


def test_log_events_that_are_alike_are_all_delivered(client):
    logs = client("logs", "json")
    logs.create_log_group(logGroupName="group")
    logs.create_log_stream(logGroupName="group", logStreamName="stream")
    now = logs.describe_log_groups()["logGroups"][0]["creationTime"]
    events = [{"timestamp": now, "message": "the same"}] * 12
    logs.put_log_events(logGroupName="group", logStreamName="stream", logEvents=events)
    found = walked(logs, "filter_log_events", 3, logGroupName="group", limit=5)
    assert values(found, "message") == ["the same"] * 12


def test_kinesis_shards_in_a_nested_list(client):
    kinesis = client("kinesis", "json")
    kinesis.create_stream(StreamName="stream", ShardCount=7)
    arn = "arn:aws:kinesis:us-east-1:123456789012:stream/stream"
    shards = walked(kinesis, "list_shards", 3, StreamARN=arn, MaxResults=3)
    assert walked(kinesis, "describe_stream", 1, StreamName="stream") == shards
    assert len(set(values(shards, "ShardId"))) == 7


def test_eks_clusters_are_strings(client):
    eks = client("eks", "rest-json")
    role = "arn:aws:iam::123456789012:role/cluster"
    for name in NAMES:
        eks.create_cluster(name=name, roleArn=role, resourcesVpcConfig={})
    assert walked(eks, "list_clusters", 3, maxResults=5) == NAMES


def test_cloudwatch_metrics(client):
    cloudwatch = client("cloudwatch", "json")
    names = [f"metric-{number:03}" for number in range(505)]
    data = [{"MetricName": name, "Value": 1} for name in names]
    cloudwatch.put_metric_data(Namespace="shop", MetricData=data)
    assert values(walked(cloudwatch, "list_metrics", 2, Namespace="shop"), "MetricName") == names


def test_tools_of_two_services_under_asyncio(client):
    ssm, sqs = client("ssm", "json"), client("sqs", "json")
    for name in NAMES:
        ssm.put_parameter(Name=name, Value="1", Type="String")
    parameters = lastpage.aws.source(ssm, "describe_parameters", MaxResults=5)
    tools = Tools([parameters, lastpage.aws.source(sqs, "list_queues", source_name="queues")])

    async def run():
        first = await tools.acall("ssm_describe_parameters", {"limit": 7})
        rest = await tools.acall("ssm_describe_parameters", {"cursor": first["next_cursor"]})
        return first, rest, await tools.acall("queues"), [it async for it in collect(parameters)]

    first, rest, queues, records = asyncio.run(run())
    assert [it["coverage"]["complete"] for it in (first, rest, queues)] == [False, True, True]
    assert first["items"] + rest["items"] == records and values(records, "Name") == NAMES
    assert queues["items"] == []
