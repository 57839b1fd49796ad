"""A source of every paginator in botocore, and walks over two pages made from the models.

The real client checks and serializes each request. An event then answers in place of AWS.
One paginator of each form is walked. With WALK_EVERY_PAGINATOR=1 all are, which takes a minute.
"""

import gc
import os
from collections import Counter
from datetime import UTC, datetime

import botocore.session
import pytest
from botocore.awsrequest import AWSResponse
from botocore.config import Config

import lastpage.aws
from lastpage import LastpageError, collect

WALK_ALL = bool(os.environ.get("WALK_EVERY_PAGINATOR"))
REFUSED = {
    "iotsitewise.execute_query",
    "sagemaker.create_hub_content_presigned_urls",
    "swf.poll_for_decision_task",
    "timestream-query.query",
}
# Endpoint rules look into these members, so not just any text will do.
EXAMPLES = {
    "AccountId": "123456789012",
    "KvsARN": "arn:aws:cloudfront::123456789012:key-value-store/store",
}


def example(shape, word="a"):
    """A small value that fits the shape, and differs for each `word` where the shape lets it."""
    least = shape.metadata.get("min", 1)
    match shape.type_name:
        case "structure" if shape.is_document_type:
            return word
        case "structure":
            names = list(shape.members)[:1] if shape.is_tagged_union else shape.required_members
            return {name: example(shape.members[name], word) for name in names}
        case "list":
            return [example(shape.member, word)] * max(least, 1)
        case "map":
            return {example(shape.key, word): example(shape.value, word)}
        case "string":
            return word * max(least, 3)
        case "blob":
            return word.encode() * max(least, 1)
        case "timestamp":
            return datetime(2026, 1, 1, tzinfo=UTC)
        case "boolean":
            return True
    return max(least, 1)


def listed(value):
    return value if isinstance(value, list) else [value]


def shape_at(shape, path):
    for name in path.split("."):
        shape = shape.members[name]
    return shape


def put(page, path, value):
    *holders, last = path.split(".")
    for name in holders:
        page = page[name.removesuffix("[-1]")][-1] if "[" in name else page.setdefault(name, {})
    page[last] = value


def two_pages(operation, model):
    """Outputs of one record each, and the tokens with which the second must be asked for."""
    results = {key: shape_at(operation.output_shape, key) for key in listed(model["result_key"])}
    # In CloudWatch, these are warnings that the results are partial.
    if operation.name == "GetMetricData":
        results.pop("Messages", None)
    pages, tokens = [{}, {}], {}
    for page, word in zip(pages, "ab", strict=True):
        for key, shape in results.items():
            put(page, key, example(shape, word))
        if "more_results" in model:
            put(page, model["more_results"], word == "a")
    for name, path in zip(listed(model["input_token"]), listed(model["output_token"]), strict=True):
        tokens[name] = example(operation.input_shape.members[name], "t")
        put(pages[0], path.split(" || ")[-1], tokens[name])
    return pages, tokens


class Service:
    """A client whose calls are answered from `pages`, and noted in `asked`."""

    def __init__(self, session, name, url):
        # One service signs in a way that needs `botocore[crt]`, and nothing is sent anyway.
        config = Config(inject_host_prefix=False, signature_version=botocore.UNSIGNED)
        self.client = session.create_client(name, "us-east-1", endpoint_url=url, config=config)
        self.pages, self.asked = [], []
        self.client.meta.events.register("provide-client-params", self.note)
        self.client.meta.events.register("before-call", self.answer)

    def note(self, params, **_):
        self.asked.append(dict(params))

    def answer(self, **_):
        return AWSResponse("", 200, {}, None), self.pages[len(self.asked) - 1]

    def walk(self, source, operation, model, fixed):
        """The reason with which the walk ended, once its requests and its count are checked."""
        (self.pages, tokens), self.asked = two_pages(operation, model), []
        walk = collect(source)
        assert len(list(walk)) == len(self.asked) == 2, walk.report.statement
        first, second = self.asked
        assert fixed.items() <= first.items() and not tokens.keys() & first.keys(), source
        assert second == first | tokens, source
        return walk.report.reason


@pytest.fixture(autouse=True)
def no_garbage_collection():
    """It would go through all the loaded models again and again, which is slow."""
    gc.disable()
    yield
    gc.enable()


def every_paginator(url):
    session = botocore.session.Session()
    loader = session.get_component("data_loader")
    for name in loader.list_available_services("paginators-1"):
        if models := loader.load_service_model(name, "paginators-1")["pagination"]:
            service = Service(session, name, url)
            meta = service.client.meta
            for method, operation in meta.method_to_api_mapping.items():
                if operation in models:
                    yield (
                        service,
                        method,
                        meta.service_model.operation_model(operation),
                        models[operation],
                    )


def required_members(operation, model):
    fixed = example(operation.input_shape)
    fixed.pop(model.get("limit_key"), None)
    return fixed | {name: value for name, value in EXAMPLES.items() if name in fixed}


def form(operation, model):
    """Paginators of one form differ in little but the names of their results and their filters."""
    keys = listed(model["result_key"])
    results = [(key.count("."), shape_at(operation.output_shape, key).type_name) for key in keys]
    paging = [
        model.get(key) for key in ("input_token", "output_token", "limit_key", "more_results")
    ]
    is_required = keys[0] in operation.output_shape.required_members
    return repr((operation.service_model.resolved_protocol, results, paging, is_required))


def test_every_paginator_gives_a_source_or_is_refused_as_a_write(serve):
    api, built, refused, forms, reasons = serve(lambda _: {}), 0, set(), set(), Counter()
    for service, method, operation, model in every_paginator(api.url):
        fixed = required_members(operation, model)
        try:
            source = lastpage.aws.source(service.client, method, **fixed)
        except LastpageError as error:
            assert "may change data" in error.message
            refused.add(f"{operation.service_model.service_name}.{method}")
            continue
        built += 1
        if WALK_ALL or form(operation, model) not in forms:
            forms.add(form(operation, model))
            reasons[service.walk(source, operation, model, fixed)] += 1

    # docs/aws.md gives these figures.
    assert (built, refused, len(forms), api.asked) == (3708, REFUSED, 140, [])
    assert reasons.keys() <= {"end_reached", "search"}
    assert not WALK_ALL or reasons == {"end_reached": 3692, "search": 16}
