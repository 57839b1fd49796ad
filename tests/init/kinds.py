"""Healthy APIs of many kinds. Each takes a list of records, which may change while it is served."""

import base64
import hashlib
import json

from support.scripted import Answer


def people(count):
    """Their ids have gaps, so that an id never passes for an offset."""
    teams = ["red", "blue", "green"]
    return [{"id": 1000 + 7 * n, "name": f"p{n}", "team": teams[n % 3]} for n in range(count)]


def size_of(asked, name, usual=20, most=100):
    return min(int(asked.query.get(name, usual)), most)


def seal(key):
    text = f"{hashlib.sha1(str(key).encode()).hexdigest()[:6]}|{key}"
    return base64.b64encode(text.encode()).decode()


def after(records, token):
    """The records behind a cursor, or None if it is damaged."""
    if not token:
        return records
    try:
        key = int(base64.b64decode(token).split(b"|")[1])
    except (ValueError, IndexError):
        return None
    return [record for record in records if record["id"] > key]


def by_cursor(param, size_param, wrap):
    """`wrap` makes the answer from the page, the next cursor and the request."""

    def kind(records):
        def script(asked):
            rest = after(records, asked.query.get(param) or asked.headers.get(param))
            if rest is None:
                return Answer({"error": "bad cursor"}, 400)
            page = rest[: size_of(asked, size_param)]
            return wrap(page, seal(page[-1]["id"]) if len(rest) > len(page) else None, asked)

        return script

    return kind


def by_offset(param, size_param, first=0, most=100, wrap=lambda page, _: page):
    def kind(records):
        def script(asked):
            start = max(int(asked.query.get(param, first)) - first, 0)
            return wrap(records[start : start + size_of(asked, size_param, most=most)], records)

        return script

    return kind


def by_page(param, size_param, first=1, most=100, past=None, wrap=lambda page, *_: page):
    """Past the end it gives an empty page, or with `past`, that status or the "last" page."""

    def kind(records):
        def script(asked):
            size = size_of(asked, size_param, most=most)
            index = max(int(asked.query.get(param, first)) - first, 0)
            last = max(len(records) - 1, 0) // size
            if index > last and past not in (None, "last"):
                return Answer({"detail": "no such page"}, past)
            index = min(index, last) if past else index
            following = index + first + 1 if index < last else None
            return wrap(records[index * size : (index + 1) * size], records, following)

        return script

    return kind


def by_key(param, size_param, newest_first=False, wrap=lambda page, _: page):
    def kind(records):
        def script(asked):
            sign, key = -1 if newest_first else 1, asked.query.get(param)
            rest = [r for r in records[::sign] if key is None or sign * r["id"] > sign * int(key)]
            page = rest[: size_of(asked, size_param)]
            return wrap(page, len(rest) > len(page))

        return script

    return kind


def strict(kind, *known):
    """Refuses every parameter that it does not know."""

    def strict_kind(records):
        script = kind(records)
        unknown = Answer({"message": "unknown parameter"}, 400)
        return lambda asked: unknown if asked.query.keys() - set(known) else script(asked)

    return strict_kind


def link(asked, token, origin=None):
    size = f"&limit={asked.query['limit']}" if "limit" in asked.query else ""
    escaped = token and token.replace("+", "%2B").replace("=", "%3D")
    return token and f"{asked.origin if origin is None else origin}/people?c={escaped}{size}"


def without_blanks(body):
    return {name: value for name, value in body.items() if value}


def link_header(page, token, asked):
    return Answer(page, headers={"Link": f'<{link(asked, token)}>; rel="next"'} if token else {})


def xml(page, token, _):
    items = "".join(f"<person><id>{record['id']}</id></person>" for record in page)
    return f"<list><people>{items}</people><NextToken>{token or ''}</NextToken></list>"


def odata(records):
    """`$top` limits the whole result, and not a page."""

    def script(asked):
        rest = after(records, asked.query.get("c"))
        if rest is None:
            return Answer({"error": "bad token"}, 400)
        rest = rest[: int(asked.query.get("$top", 10**6))]
        body = {"value": rest[:20]}
        if len(rest) > 20:
            top = f"&$top={len(rest) - 20}" if "$top" in asked.query else ""
            body["@odata.nextLink"] = link(asked, seal(rest[19]["id"])) + top
        return body

    return script


def hidden_offset(records):
    def script(asked):
        try:
            start = json.loads(base64.b64decode(asked.query.get("cursor", "e30="))).get("offset", 0)
        except ValueError:
            return Answer({"error": "bad cursor"}, 400)
        end = start + size_of(asked, "limit")
        token = base64.b64encode(json.dumps({"offset": end}).encode()).decode()
        return {"data": records[start:end], "next_cursor": token if end < len(records) else None}

    return script


KINDS = {
    "cursor": by_cursor("cursor", "limit", lambda p, t, _: {"data": p, "meta": {"next": t}}),
    "cursor-fixed-size": by_cursor("cursor", "", lambda p, t, _: {"data": p, "meta": {"next": t}}),
    "cursor-of-another-name": by_cursor(
        "page_token", "max_results", lambda p, t, _: {"people": p, "next_token": t or ""}
    ),
    "cursor-behind-a-flag": by_cursor(
        "after",
        "first",
        lambda p, t, _: {
            "nodes": p,
            "pageInfo": {"hasNextPage": bool(t), "endCursor": seal(p[-1]["id"]) if p else None},
        },
    ),
    "cursor-in-a-header": by_cursor(
        "cursor", "limit", lambda p, t, _: Answer(p, headers=without_blanks({"X-Next-Cursor": t}))
    ),
    "cursor-sent-in-a-header": by_cursor(
        "x-continuation-token",
        "limit",
        lambda p, t, _: Answer(p, headers=without_blanks({"X-Continuation-Token": t})),
    ),
    "cursor-of-protocol-buffers": by_cursor(
        "nextPageToken", "pageSize", lambda p, t, _: {"executions": p, "nextPageToken": t or ""}
    ),
    "cursor-in-xml": by_cursor("NextToken", "MaxResults", xml),
    "cursor-that-hides-an-offset": hidden_offset,
    "link-header": by_cursor("c", "limit", link_header),
    "link-relative": by_cursor(
        "c",
        "limit",
        lambda p, t, asked: {
            "_embedded": {"people": p},
            "_links": without_blanks({"next": t and {"href": link(asked, t, "")}}),
        },
    ),
    "link-in-a-list": by_cursor(
        "c",
        "limit",
        lambda p, t, asked: {
            "items": p,
            "links": [{"rel": "next", "href": link(asked, t)}] if t else [],
        },
    ),
    "link-behind-a-proxy": by_cursor(
        "c", "limit", lambda p, t, a: {"items": p, "next_url": link(a, t, "http://inner.invalid")}
    ),
    "link-of-odata": odata,
    "offset": by_offset("offset", "limit"),
    "offset-skip-take": by_offset("skip", "take"),
    "offset-from-one": by_offset("startIndex", "count", first=1),
    "offset-clamped": by_offset("offset", "limit", most=30),
    "offset-fixed-size": by_offset("start", ""),
    "offset-strict": strict(
        by_offset("offset", "limit", wrap=lambda p, every: {"results": p, "total": len(every)}),
        "offset",
        "limit",
    ),
    "page": by_page("page", "per_page"),
    "page-from-zero": by_page("page", "size", first=0),
    "page-fixed-size": by_page("page", ""),
    "page-fixed-size-from-zero": by_page("p", "", first=0),
    "page-clamped": by_page("pageNumber", "pageSize", most=25),
    "page-404": by_page("page", "limit", past=404),
    "page-called-offset": by_page("offset", "limit", first=0),
    "page-that-stays-on-the-last": by_page(
        "page", "limit", past="last", wrap=lambda p, every, _: {"data": p, "total": len(every)}
    ),
    "page-named-by-the-response": by_page(
        "page", "per_page", wrap=lambda p, _, n: {"people": p, "pagination": {"next_page": n}}
    ),
    "keyset": by_key("after_id", "limit"),
    "keyset-since": by_key("since", "per_page"),
    "keyset-newest-first": by_key("before", "limit", newest_first=True),
    "keyset-with-a-flag": by_key(
        "starting_after", "limit", wrap=lambda p, more: {"data": p, "has_more": more}
    ),
}


def busy(kind, records):
    """Before each request, one of the first records goes and one is edited. Now and then one is added."""
    script = kind(records)

    def changing(asked):
        del records[3]
        records[5] = records[5] | {"name": f"edit {asked.number}"}
        if asked.number % 7 == 0:
            records.append({"id": records[-1]["id"] + 7, "name": "new", "team": "red"})
        return script(asked)

    return changing


def chat_history(records):
    """Unasked, it gives the newest page, oldest first."""

    def script(asked):
        size = size_of(asked, "limit")
        if "after" not in asked.query:
            return records[-size:]
        return [record for record in records if record["id"] > int(asked.query["after"])][:size]

    return script
