"""Scripted APIs that can be asked for a part of their list."""

import time
from bisect import bisect_left, bisect_right
from datetime import UTC, datetime

from support.collections import CURSOR, QUICK, start_of
from support.scripted import Answer

REGIONS = ["eu", "us", "apac", "latam"]
NEW_YEAR = 1_577_836_800


def regional(count):
    return [{"id": number, "region": REGIONS[number % 4]} for number in range(1, count + 1)]


def page_of(records, asked, size=10):
    end = start_of(asked) + size
    following = f"at{end}" if end < len(records) else None
    return {"data": records[end - size : end], "next": following, "total": len(records)}


def by_region(records, failing=()):
    def script(asked):
        region = asked.query.get("region")
        if region in failing:
            return Answer("down", 500)
        return page_of([row for row in records if region in (None, row["region"])], asked)

    return script


def region_source(api, values=REGIONS, **keys):
    return {
        "url": api.url + "/things?region=${value}",
        "records": "data",
        "retry": QUICK,
        "paging": CURSOR,
        "partitions": {"values": values},
    } | keys


def stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def seconds_of(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def github_search(times, failing=lambda start, end: False):
    """Issues made at these times, in order. As on GitHub, a query gives only its first 1,000."""

    def script(asked):
        start, end = map(seconds_of, asked.query["q"].partition("created:")[2].split(".."))
        if failing(start, end):
            return Answer({"message": "Server Error"}, 500)
        found = range(bisect_left(times, start), bisect_right(times, end))
        page, size = int(asked.query.get("page", 1)), int(asked.query.get("per_page", 30))
        if page * size > 1000:
            return Answer({"message": "Only the first 1000 search results are available"}, 422)
        items = [{"id": at + 1} for at in found[(page - 1) * size : page * size]]
        link = f"{asked.origin}{asked.target.replace(f'&page={page}', '')}&page={page + 1}"
        headers = {"Link": f'<{link}>; rel="next"'} if page * size < min(len(found), 1000) else {}
        body = {"total_count": len(found), "incomplete_results": False, "items": items}
        return Answer(body, headers=headers)

    return script


def search_source(api, **partitions):
    return {
        "url": api.url + "/search/issues?q=repo:a/b+created:${from}..${to}",
        "preset": "github-search",
        "retry": QUICK,
        "partitions": {"from": stamp(NEW_YEAR), "to": "2024-01-01T00:00:00Z"} | partitions,
    }
