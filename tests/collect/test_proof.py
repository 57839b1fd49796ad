"""Each obligation stays open without its evidence, and closes with it."""

import base64

import pytest

from support.collections import (
    CURSOR,
    OFFSET,
    PAGE,
    cursor_pages,
    from_request,
    instead,
    position_pages,
    source,
    things,
    up_to,
)
from support.scripted import Answer

FIXED = {"style": "page", "param": "page"}
KEYSET = {"style": "keyset", "next": "id", "param": "above"}
LINK = {"style": "link"}


def still_open(run):
    assert run.reason != "end_reached"
    return [name for name, word in run.report["evidence"]["proof"].items() if word is None]


def is_whole(run, count):
    return (run.reason, sorted(run.ids), run.report["caveats"]) == ("end_reached", up_to(count), [])


def by_key(records):
    def script(asked):
        return {"data": [r for r in records if r["id"] > int(asked.query.get("above", 0))][:10]}

    return script


def page_links(records, size_param="per_page"):
    def script(asked):
        size, page = int(asked.query.get(size_param, 20)), int(asked.query.get("page", 1))
        target = f"?page={page + 1}" + (f"&{size_param}={size}" if size_param else "")
        link = {"Link": f"<{target}>; rel=next"} if records[page * size :] else {}
        return Answer({"data": records[(page - 1) * size : page * size]}, headers=link)

    return script


@pytest.mark.parametrize(
    ("paging", "pages", "start", "gaps", "end", "count"),
    [
        (CURSOR, cursor_pages, "no_position", "cursor_chain", "no_next_cursor", "none_in_sight"),
        (KEYSET, by_key, "no_position", "key_chain", "empty_page", "none_in_sight"),
        (OFFSET, position_pages, "position_zero", "overlap", "empty_page", "position_of_the_end"),
        (FIXED, position_pages, "probe", "repeated_passes", "empty_page", "position_of_the_end"),
    ],
)
def test_the_report_names_its_evidence(lastpage, serve, paging, pages, start, gaps, end, count):
    run = lastpage.collect(source(serve(pages(things(35))), paging))
    assert is_whole(run, 35)
    always = {"pages": "paths_and_envelope", "identity": "no_clash"}
    named = {"start": start, "gaps": gaps, "end": end, "count": count}
    assert run.report["evidence"]["proof"] == always | named


def test_start_stays_open_if_both_probes_fail(lastpage, serve):
    pages = position_pages(things(25), first_page=0)
    api = serve(lambda a: pages(a) if a.query.get("page", "0") != "0" else Answer({}, 503))
    run = lastpage.collect(source(api, FIXED))
    assert (run.reason, run.ids) == ("unverified", up_to(25)[10:]) and "start" in still_open(run)
    assert "paging.first = 0" in run.stderr


def test_one_early_insertion_is_not_taken_for_a_page_zero(lastpage, serve):
    records = things(34)
    pages = position_pages(records)

    def script(asked):
        if asked.number == 2:
            records[:0] = things(6, 35)
        return pages(asked)

    run = lastpage.collect(source(serve(script), PAGE))
    assert is_whole(run, 40) and "paging.first" not in run.stderr


@pytest.mark.parametrize(
    ("paging", "query"), [(LINK, "$skiptoken=abc"), (KEYSET, "above=10"), (OFFSET, "cursor=abc")]
)
def test_a_cursor_in_the_url_of_any_style_leaves_start_open(lastpage, serve, paging, query):
    api = serve(lambda _: {"data": []})
    assert "start" in still_open(lastpage.collect(source(api, paging, f"/things?{query}")))
    vouched = paging | {"ignore": [query.partition("=")[0]]}
    assert is_whole(lastpage.collect(source(api, vouched, f"/things?{query}")), 0)


def test_a_link_shows_that_the_url_held_a_cursor(lastpage, serve):
    def script(asked):
        link = {"Link": "<?c=def>; rel=next"} if asked.query["c"] == "abc" else {}
        return Answer({"data": things(2, asked.number * 2)}, headers=link)

    assert still_open(lastpage.collect(source(serve(script), LINK, "/t?c=abc"))) == ["start"]


def test_a_keyset_whose_first_page_is_not_sorted(lastpage, serve):
    first = {"data": [{"id": 4}, {"id": 30}, {"id": 17}]}
    run = lastpage.collect(source(serve(instead([1], first, by_key(things(35)))), KEYSET))
    assert run.reason == "contradiction" and "start" in still_open(run)


@pytest.mark.parametrize("at", [1, 3])
@pytest.mark.parametrize(
    "error",
    [
        {"code": 40101, "data": []},
        {"msg": "token expired", "data": None},
        {"isError": True, "data": []},
        {"jobComplete": False, "data": []},
        {"meta": {"code": 500}, "data": []},
    ],
    ids=str,
)
def test_an_error_dressed_as_an_empty_page(lastpage, serve, error, at):
    run = lastpage.collect(
        source(serve(instead(from_request(at), error, cursor_pages(things(45)))))
    )
    assert (run.reason, run.ids) == ("bad_response", up_to(10 * at - 10))


def test_a_code_that_every_page_has_is_no_error(lastpage, serve):
    pages = position_pages(things(25))
    api = serve(lambda asked: pages(asked) | {"code": 10000, "msg": "done"})
    assert is_whole(lastpage.collect(source(api, OFFSET)), 25)


@pytest.mark.parametrize(
    ("headers", "reason"),
    [
        ({}, "provider_partial"),
        ({"Content-Range": "0-2/*"}, "provider_partial"),
        ({"Content-Range": "0-2/9"}, "contradiction"),
        ({"Content-Range": "0-2/3"}, "end_reached"),
    ],
)
def test_a_206_needs_a_range_that_explains_it(lastpage, serve, headers, reason):
    api = serve(lambda _: Answer({"data": things(3)}, 206, headers))
    assert lastpage.collect(source(api, {"style": "none"})).reason == reason


@pytest.mark.parametrize("obeys", [True, False])
def test_a_pass_that_a_cache_answers_proves_nothing(lastpage, serve, obeys):
    pages, seen = position_pages(things(35)), set()

    def script(asked):
        is_hit = asked.target in seen and not (obeys and "cache-control" in asked.headers)
        seen.add(asked.target)
        return Answer(pages(asked), headers={"Age": "9" if is_hit else "0"})

    run = lastpage.collect(source(serve(script), FIXED))
    assert is_whole(run, 35) if obeys else "a cache" in run.stderr and "gaps" in still_open(run)


@pytest.mark.parametrize("text", ["offset:%d", '{"skip": %d}', "arrayconnection:%d"])
def test_a_cursor_that_decodes_to_an_offset_is_checked(lastpage, serve, text):
    records = things(45)
    cursors = {base64.b64encode((text % at).encode()).decode(): at for at in range(10, 50, 10)}

    def script(asked):
        if asked.number == 2:
            del records[:3]
        start = cursors.get(asked.query.get("cursor"), 0)
        following = [cursor for cursor, at in cursors.items() if start < at < len(records)]
        return {"data": records[start : start + 10], "next": next(iter(following), None)}

    assert is_whole(lastpage.collect(source(serve(script))), 45)


def test_an_encoded_offset_is_made_to_overlap(lastpage, serve):
    records = things(400)

    def script(asked):
        cursor = base64.b64decode(asked.query.get("cursor", "")).decode()
        end = int(cursor.removeprefix("offset:") or 0) + 20
        following = base64.b64encode(b"offset:%d" % end).decode() if records[end:] else None
        return {"data": records[end - 20 : end], "next": following}

    api = serve(script)
    run = lastpage.collect(source(api))
    assert is_whole(run, 400) and run.report["evidence"]["proof"]["gaps"] == "overlap"
    assert len(api.asked) <= 20 * 1.5


@pytest.mark.parametrize(
    "refusal", [Answer({}, 400), Answer({}, 403), {"data": [], "next": None}, None], ids=str
)
def test_an_encoded_offset_that_the_api_takes_only_as_it_gave_it(lastpage, serve, refusal):
    def script(asked):
        start = int(asked.query.get("cursor", "offset:0").removeprefix("offset:"))
        if refusal and (start % 5 or asked.query.get("cursor") == "offset:0"):
            return refusal
        start = 0 if start % 5 else start
        following = f"offset:{start + 5}" if start < 30 else None
        return {"data": things(35)[start : start + 5], "next": following}

    assert is_whole(lastpage.collect(source(serve(script))), 35)


@pytest.mark.parametrize("repeated", [{10: 8}, {12: 9}], ids=["first", "among new ones"])
def test_ties_behind_a_cursor_that_hides_its_offset(lastpage, serve, repeated):
    records = things(35)
    api = serve(cursor_pages([records[repeated.get(at, at)] for at in range(35)]))
    run = lastpage.collect(source(api))
    assert (run.reason, still_open(run)) == ("drift", ["gaps"]) and "unique key" in run.stderr
    assert lastpage.collect(source(api, CURSOR | {"positional": False})).reason == "end_reached"


def test_a_total_vouches_for_a_cursor_that_repeats_records(lastpage, serve):
    pages = cursor_pages(things(12) + things(1, 3) + things(23, 13))
    assert is_whole(lastpage.collect(source(serve(lambda a: pages(a) | {"total": 35}))), 35)


@pytest.mark.parametrize("total", [{}, {"total": 47}])
def test_an_offset_that_is_rounded_down_to_a_whole_page(lastpage, serve, total):
    api = serve(lambda a: {"data": things(47)[int(a.query["offset"]) // 10 * 10 :][:10]} | total)
    assert is_whole(lastpage.collect(source(api, OFFSET)), 47)


@pytest.mark.parametrize(("most", "reason"), [(4, "contradiction"), (10, "end_reached")])
@pytest.mark.parametrize("count", [7, 35])
def test_offsets_that_advance_by_a_size_that_was_clamped(lastpage, serve, most, reason, count):
    pages = position_pages(things(count), most)
    api = serve(lambda a: pages(a) | {"more": int(a.query["offset"]) + 10 < count})
    run = lastpage.collect(source(api, OFFSET | {"advance": "size", "more": "more"}))
    assert run.reason == reason and ("paging.size = 4" in run.stderr) == (most == 4)


def test_a_look_steps_over_no_more_than_a_clamped_page(lastpage, serve):
    pages, hidden = position_pages(things(95)), range(31, 41)
    api = serve(lambda a: {"data": [r for r in pages(a)["data"] if r["id"] not in hidden]})
    run = lastpage.collect(source(api, OFFSET | {"size": 20}))
    assert sorted(run.ids) == sorted(set(up_to(95)) - set(hidden))


@pytest.mark.parametrize("end", [{}, {"end": "total"}])
@pytest.mark.parametrize(("served", "reason"), [(30, "contradiction"), (45, "end_reached")])
def test_a_total_that_is_only_a_lower_bound(lastpage, serve, end, served, reason):
    pages = position_pages(things(served))
    api = serve(lambda asked: pages(asked) | {"total": {"value": 30, "relation": "gte"}})
    run = lastpage.collect(source(api, OFFSET | end, total="total.value"))
    assert (run.reason, run.ids) == (reason, up_to(served))


@pytest.mark.parametrize("keys", [{}, {"total": "total.value | total"}], ids=str)
@pytest.mark.parametrize("relation", ["gte", "GREATER_THAN_OR_EQUAL_TO"])
def test_a_lower_bound_that_is_not_named_so_plainly(lastpage, serve, keys, relation):
    pages = position_pages(things(30))
    api = serve(lambda asked: pages(asked) | {"total": {"value": 30, "relation": relation}})
    assert lastpage.collect(source(api, OFFSET, **keys)).reason == "contradiction"


def test_a_reply_lost_under_a_cursor_that_never_changes(lastpage, serve):
    page = {"data": things(10), "next": "scroll"}
    answers = [page, Answer({}, 504)]
    api = serve(lambda _: answers.pop(0) if answers else page | {"data": []})
    run = lastpage.collect(source(api, CURSOR | {"end": "empty_page"}))
    assert (run.reason, still_open(run)) == ("unverified", ["gaps"])


@pytest.mark.parametrize(("size_param", "most"), [("per_page", 1.6), (None, 2.6)])
def test_linked_pages_are_proved_while_records_arrive(lastpage, serve, size_param, most):
    records = things(2000)[::-1]
    pages = page_links(records, size_param)

    def script(asked):
        if asked.number % 4 == 0:
            records[:0] = things(1, len(records) + 1)
        return pages(asked)

    api = serve(script)
    run = lastpage.collect(source(api, LINK))
    assert run.reason == "end_reached" and set(run.ids) >= set(up_to(2000))
    assert len(api.asked) <= 100 * most


@pytest.mark.parametrize("status", [400, 422, 500])
def test_links_are_the_fallback_if_other_sizes_are_refused(lastpage, serve, status):
    pages = page_links(things(95))
    api = serve(lambda a: pages(a) if a.query.get("per_page", "20") == "20" else Answer({}, status))
    assert is_whole(lastpage.collect(source(api, LINK)), 95)


@pytest.mark.parametrize("fault", [Answer({"data": []}), Answer({}, 404)], ids=["empty", "404"])
@pytest.mark.parametrize("paging", [OFFSET, PAGE, FIXED])
@pytest.mark.parametrize("at", [3, 4, 5])
def test_one_empty_page_or_404_is_not_the_end(lastpage, serve, paging, fault, at):
    api = serve(instead([at], fault, position_pages(things(35))))
    assert is_whole(lastpage.collect(source(api, paging)), 35)


@pytest.mark.parametrize(("paging", "pages"), [(KEYSET, by_key), (OFFSET, position_pages)])
@pytest.mark.parametrize("at", [1, 2])
def test_nor_is_it_at_the_start_or_for_a_key(lastpage, serve, paging, pages, at):
    api = serve(instead([at], {"data": []}, pages(things(15))))
    assert is_whole(lastpage.collect(source(api, paging)), 15)


def test_a_400_after_a_full_page_is_not_the_end(lastpage, serve):
    pages = position_pages(things(95))
    api = serve(lambda a: pages(a) if int(a.query.get("page", 1)) <= 4 else Answer({}, 400))
    run = lastpage.collect(source(api, FIXED))
    assert (run.reason, run.report["cause"], run.ids) == ("request_failed", "rejected", up_to(40))


@pytest.mark.parametrize("paging", [PAGE, FIXED])
@pytest.mark.parametrize("hidden", [range(25, 51), range(21, 41), [13, *range(25, 81)]])
def test_whole_pages_may_be_hidden(lastpage, serve, paging, hidden):
    pages = position_pages(things(95))
    api = serve(lambda a: {"data": [r for r in pages(a)["data"] if r["id"] not in hidden]})
    run = lastpage.collect(source(api, paging))
    assert (run.reason, sorted(run.ids)) == ("end_reached", sorted(set(up_to(95)) - set(hidden)))


@pytest.mark.parametrize("paging", [PAGE, FIXED])
@pytest.mark.parametrize("wraps", [False, True])
def test_a_short_page_that_later_numbers_repeat_or_wrap_from(lastpage, serve, paging, wraps):
    records = things(37)

    def script(asked):
        size = int(asked.query.get("limit", 10))
        instead_of_none = records[:size] if wraps else records[36 // size * size :]
        return {"data": position_pages(records)(asked)["data"] or instead_of_none}

    assert is_whole(lastpage.collect(source(serve(script), paging)), 37)


def test_a_lone_page_whose_probe_fails_is_not_the_end(lastpage, serve):
    api = serve(instead(from_request(2), Answer({}, 503), lambda _: {"data": things(15)}))
    run = lastpage.collect(source(api, CURSOR | {"size_param": "limit"}))
    assert (run.report["cause"], still_open(run)) == ("unavailable", ["end"])


@pytest.mark.parametrize("paging", [CURSOR, OFFSET])
@pytest.mark.parametrize(
    ("extra", "headers", "named"),
    [
        ({"count": 140}, {}, "count"),
        ({"meta": {"totalResults": 140}}, {}, "meta.totalResults"),
        ({}, {"X-Total-Count": "140"}, "header:x-total-count"),
    ],
)
def test_a_total_that_is_not_named_must_be_met(lastpage, serve, paging, extra, headers, named):
    pages = (cursor_pages if paging == CURSOR else position_pages)(things(35))
    api = serve(lambda asked: Answer(pages(asked) | extra, headers=headers))
    run = lastpage.collect(source(api, paging))
    assert (run.reason, still_open(run)) == ("contradiction", ["count"])
    assert f"`{named}` is 140" in run.stderr
    assert is_whole(lastpage.collect(source(api, paging | {"ignore": [named]})), 35)
    assert is_whole(lastpage.collect(source(api, paging, total_estimate=named)), 35)


@pytest.mark.parametrize(("served", "reason"), [(55, "end_reached"), (40, "contradiction")])
def test_a_total_that_counts_down_is_held_to_its_first_value(lastpage, serve, served, reason):
    pages = cursor_pages(things(served))
    api = serve(lambda asked: pages(asked) | {"total": 56 - pages(asked)["data"][0]["id"]})
    assert lastpage.collect(source(api, total="total")).reason == reason
    assert reason == "contradiction" or len(api.asked) == 6


def test_a_named_total_must_come(lastpage, serve):
    api = serve(cursor_pages(things(25)))
    run = lastpage.collect(source(api, total="meta.total"))
    assert (run.reason, still_open(run)) == ("unverified", ["count"])
    assert "total_optional" in run.stderr
    assert is_whole(lastpage.collect(source(api, total="meta.total", total_optional=True)), 25)


@pytest.mark.parametrize(("total", "reason"), [(2, "end_reached"), (3, "contradiction")])
def test_a_total_beside_an_inner_list(lastpage, serve, total, reason):
    api = serve(cursor_pages([{"id": 1, "work": {"total": total, "logs": things(2)}}]))
    assert lastpage.collect(source(api, records="data[*].work.logs[*]")).reason == reason


@pytest.mark.parametrize("paging", [OFFSET, FIXED])
def test_the_position_of_the_end_is_a_total(lastpage, serve, paging):
    records = things(35)
    records[24] = records[3]
    run = lastpage.collect(source(serve(position_pages(records)), paging))
    assert "count" in still_open(run) and "unique key" in run.stderr


def test_a_deletion_does_not_hide_a_jump_to_the_head(lastpage, serve):
    records = things(45)
    pages = position_pages(records)

    def script(asked):
        if asked.number == 2:
            records[0] = records.pop(40) | {"name": "edited"}
        return pages(asked) | {"total": len(records)}

    assert is_whole(lastpage.collect(source(serve(script), OFFSET, total="total")), 45)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"kind": "pull", "title": "other"}, "contradiction"),
        ({"title": "other", "updated_at": "later"}, "end_reached"),
    ],
)
def test_ids_that_recur_in_bulk_as_other_records(lastpage, serve, change, reason):
    first = [{"id": n, "kind": "issue", "title": f"t{n}", "updated_at": "then"} for n in range(20)]
    run = lastpage.collect(source(serve(cursor_pages(first + [r | change for r in first]))))
    assert (run.reason, len(run.records)) == (reason, 20 if reason == "end_reached" else 40)
