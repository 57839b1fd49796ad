"""A partitioned API, and ways to look at what a workflow left behind."""

import asyncio
import json
import time
from collections import Counter

from support.collections import cursor_pages, source, things

KEY = "one key that every worker is given"
TOKEN = "token-that-history-must-not-hold"
REGIONS = ["eu", "us", "asia", "africa"]
EACH = 60
RECORDS = {
    region: [thing | {"note": "a-private-note"} for thing in things(EACH, first=1 + EACH * at)]
    for at, region in enumerate(REGIONS)
}
EVERYTHING = [record for region in REGIONS for record in RECORDS[region]]


def by_region(asked):
    return cursor_pages(RECORDS[asked.query["region"]])(asked)


def partitioned(api, **keys):
    keys |= {"name": "things", "partitions": {"values": REGIONS}}
    return source(api, path="/things?region=${value}", **keys)


def repeats(api):
    """For each region, how many requests were for a page that had been asked for already."""
    asked = Counter((each.query["region"], each.query.get("cursor")) for each in api.asked)
    return [sum(n - 1 for (at, _), n in asked.items() if at == region) for region in REGIONS]


def in_order(records):
    return sorted(records, key=lambda record: record["id"])


def records_in(folder):
    files = sorted((folder / "records").glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def verdict(report):
    keys = ("complete", "reason", "statement", "kind", "consistency")
    return [report[key] for key in keys] + [report["parts"]["incomplete"]]


async def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.02)
