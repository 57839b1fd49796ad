"""What `collect --receipt` writes, for each kind of walk."""

import json
from urllib.parse import quote

import pytest

from receipts.folders import EXCHANGES, lines, read, sums, table
from support.collections import cursor_pages, from_request, instead, source, things
from support.divided import DIVIDED
from support.scripted import Answer

SECRET = "s3cr/et+4f8a2c9e1b7d"


def test_the_files_are_private_and_agree_with_the_run(receipt, serve):
    api = serve(instead([2], Answer("busy", 503), cursor_pages(things(25))))
    folder = receipt(source(api))
    assert receipt.records == receipt.printed == things(25)
    assert json.loads(read(folder / "report.json")) == receipt.report
    assert read(folder / "SHA256SUMS") == sums(folder)
    exchanges = [
        (it["request"]["url"], it["response"]["status"]) for it in lines(folder / EXCHANGES)
    ]
    assert exchanges == [(api.url + it.target, 503 if it.number == 2 else 200) for it in api.asked]
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()])
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("divided", DIVIDED, ids=str)
@pytest.mark.parametrize("runs", [[[]], [["--max-pages", 2], ["--max-records", 7], []]], ids=len)
def test_a_walk_in_parts_in_one_run_or_several(lastpage, receipt, serve, divided, runs):
    keys = divided.source(serve(divided.script))
    for limits in runs:
        folder = receipt(keys, "--out", "out", "--checkpoint", "checkpoint", *limits)
        assert receipt.records == lines(lastpage.folder / "out")
        assert len(lines(folder / EXCHANGES)) == receipt.report["counts"]["requests"]
    assert (receipt.report["reason"], len(receipt.records)) == (divided.reason, divided.count)


@pytest.mark.parametrize(
    ("script", "flags", "reason", "count"),
    [
        (cursor_pages([]), [], "end_reached", 0),
        (cursor_pages(things(25)), ["--max-records", 13], "record_limit", 13),
        (lambda _: Answer("Who?", 401), [], "request_failed", 0),
        (lambda _: Answer(b"\xff", hang_up=True), [], "request_failed", 0),
        (
            instead(from_request(2), Answer("<html>"), cursor_pages(things(25))),
            [],
            "bad_response",
            10,
        ),
    ],
)
def test_however_the_walk_ends(receipt, serve, script, flags, reason, count):
    receipt(source(serve(script)), *flags)
    assert (receipt.report["reason"], receipt.records) == (reason, things(count))


def test_a_reply_that_is_not_one_line_of_json_is_kept_as_text(receipt, serve):
    records = [{"id": 1, "note": 'a\\n/"\tb\r\n'}, {"id": 2, "note": "\bé😀"}]
    for count in 1, 2:
        body = json.dumps({"data": records[:count], "next": None}, indent=1, ensure_ascii=False)
        (exchange,) = lines(receipt(source(serve(lambda _, body=body: body))) / EXCHANGES)
        assert (exchange["response"]["body"], receipt.records) == (body, records[:count])


def test_redirects_forms_and_paging_that_was_found(receipt, serve):
    pages = cursor_pages(things(25))

    def moved(asked):
        target = asked.target.replace("/old", "/new")
        return (
            pages(asked)
            if "/new" in asked.path
            else Answer(status=307, headers={"Location": target})
        )

    api = serve(moved)
    form = {"method": "POST", "body": {"q": "a b"}, "body_format": "form"}
    bare = {"url": api.url + "/old", "paging": {"style": "link"}}
    for keys in source(api, path="/old", **form), bare:
        api.asked.clear()
        folder = receipt(keys)
        assert (receipt.report["complete"], receipt.records) == (True, things(25))
        assert len(lines(folder / EXCHANGES)) == len(api.asked)
    assert json.loads(read(folder / "source.json"))["paging"]["style"] == "cursor"


def test_a_run_without_a_receipt_leaves_no_hole_in_a_later_one(lastpage, receipt, serve):
    keys = source(serve(cursor_pages(things(25))))
    files = ["--out", "out", "--checkpoint", "checkpoint", "--max-pages", 1]
    receipt(keys, *files)
    lastpage.collect(keys, *files)
    receipt(keys, *files)
    assert (receipt.report["complete"], receipt.records) == (True, things(25))


def test_a_checkpoint_begun_without_one_refuses(lastpage, serve):
    keys, files = source(serve(cursor_pages(things(25)))), ["--out", "out", "--checkpoint", "saved"]
    lastpage.collect(keys, *files, "--max-pages", 1)
    done = lastpage.collect(keys, *files, "--receipt", "receipts/new")
    assert done.code == 2 and "begun without a receipt" in done.stderr
    assert not list((lastpage.folder / "receipts").iterdir())


def test_a_job_and_its_retry(lastpage, serve):
    api = serve(instead([2], Answer("no", 403), cursor_pages(things(25))))
    job = lastpage.run("jobs", "submit", lastpage.source(source(api)), "--receipt", "one").stdout
    lastpage.run("jobs", "work", "--until-idle")
    assert "never overwritten" in lastpage.run("jobs", "retry", job).stderr
    lastpage.run("jobs", "retry", job, "--receipt", "two")
    lastpage.run("jobs", "work", "--until-idle")
    assert [lastpage.run("replay", name).returncode for name in ("one", "two")] == [3, 0]
    assert lines(lastpage.folder / "two/records.jsonl") == things(25)


def test_a_folder_that_is_in_use_is_refused_before_any_request(lastpage, serve):
    api = serve(cursor_pages(things(5)))
    (lastpage.folder / "taken").mkdir()
    (lastpage.folder / "taken/notes").touch()
    for flags in ["taken"], ["taken/notes"], ["new", "--out", "new/out"]:
        assert lastpage.collect(source(api), "--receipt", *flags).code == 2
    assert not api.asked


@pytest.mark.parametrize(
    "keys",
    [
        {"auth": {"type": "query", "name": "api_key", "env": "TOKEN"}},
        {"auth": {"type": "bearer", "command": ["echo", SECRET]}},
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"headers": {"Cookie": f"theme=dark; id={SECRET}"}},
        {"query": {"api_key": SECRET}},
        {"path": f"/things?access_token={quote(SECRET)}"},
    ],
    ids=lambda keys: json.dumps(keys)[:40],
)
def test_no_credential_or_cookie_is_in_any_file(receipt, serve, keys):
    def echo(asked):
        is_last = "after" in asked.query
        link = None if is_last else f"/things?after=x&sig={quote(SECRET, safe='')}"
        body = json.dumps({"data": [{"id": int(is_last), "key": SECRET}], "next": link})
        return Answer(
            body.replace("/", "\\/"),
            headers={"Set-Cookie": "session=crumb", "Authorization": "crumb", "X-Key": SECRET},
        )

    folder = receipt(
        source(serve(echo), {"style": "link", "next": "next"}, **keys), env={"TOKEN": SECRET}
    )
    assert receipt.report["complete"] and len(receipt.records) == 2
    for path in folder.iterdir():
        assert "4f8a2c9e1b7d" not in read(path) and "crumb" not in read(path), path.name


def test_a_cursor_that_holds_the_credential_replays(receipt, serve):
    def echo(asked):
        is_last = asked.query.get("cursor") == f"a/{SECRET}"
        return {"data": [{"id": int(is_last)}], "next": None if is_last else f"a/{SECRET}"}

    keys = source(serve(echo), auth={"type": "bearer", "env": "TOKEN"})
    exchanges = read(receipt(keys, env={"TOKEN": SECRET}) / EXCHANGES)
    assert receipt.report["complete"] and exchanges.count('LASTPAGE-REDACTED"') == 2


def test_a_filter_that_is_only_named_like_a_credential_changes_no_record(receipt, serve):
    records = [{"id": 1, "created_at": "today"}]
    receipt(source(serve(cursor_pages(records)), query={"key": "created_at"}))
    assert receipt.records == records


RECORDS = [
    {"id": 1, "owner": None, "note": "=1+1", "debt": -2.50, "tags": ["a"], "@x": " -1"},
    {"id": 2, "owner": {"city": "Zürich", "zip": {}}, "note": 'a;"b"\n', "owner.city": "Bern"},
]
ROWS = [
    ["id", "note", "debt", "tags", "'@x", "owner.city", "owner.zip", "(other fields)"],
    ["1", "'=1+1", "-2.5", '["a"]', "' -1", "", "", ""],
    ["2", 'a;"b"\n', "", "", "", "Zürich", "{}", '{"owner.city":"Bern"}'],
]


def test_csv_has_nested_fields_as_columns_and_no_formula(lastpage, receipt, serve):
    keys = source(serve(cursor_pages(RECORDS, 1)))
    assert table(read(receipt(keys) / "records.csv")) == ROWS
    assert table(lastpage.collect(keys, "--format", "CSV").stdout) == ROWS
    files = ["--format", "csv", "--out", "out.csv", "--checkpoint", "saved", "--max-pages", 1]
    assert [lastpage.collect(keys, *files).code for _ in range(2)] == [3, 0]
    written = read(lastpage.folder / "out.csv")
    assert written.startswith("\ufeff") and table(written) == ROWS
    assert "add --format csv" in lastpage.collect(keys, "--out", "plain.CSV").stderr


def test_csv_keeps_the_fields_for_which_it_has_no_column(receipt, serve):
    records = [{"id": number, "by_day": {str(number): 1}} for number in range(600)]
    header, *rows = table(read(receipt(source(serve(cursor_pages(records, 300)))) / "records.csv"))
    assert (len(header), rows[-1][-1]) == (501, '{"by_day.599":1}')


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        (["--select", "name", "--where", "id<2"], [["name"], ["thing 1"]]),
        (["--group-by", "id", "--where", "id=3"], [["id", "count"], ["3", "1"]]),
        (
            ["--group-by", "name, id", "--aggregate", "sum(id)", "--where", "id=3"],
            [["name", "id", "count", "sum(id)"], ["thing 3", "3", "1", "3"]],
        ),
        ([], [["matches", "certainty"], ["5", "exact"]]),
    ],
)
def test_a_scan_as_csv(lastpage, serve, flags, rows):
    path = lastpage.source(source(serve(cursor_pages(things(5)))))
    assert table(lastpage.run("scan", path, "--format", "csv", *flags).stdout) == rows
