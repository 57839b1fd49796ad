"""Comparing a walk with a trusted export."""

import json

import pytest

from support.collections import cursor_pages, source

RECORDS = [
    {
        "id": 17,
        "name": "Zoë, Ltd",
        "paid": True,
        "due": "2026-01-05",
        "sum": 1234.5,
        "by": {"team": "a"},
    },
    {
        "id": 18,
        "name": "two\nlines",
        "paid": False,
        "due": "2026-02-13",
        "sum": 7,
        "by": {"team": "b"},
    },
    {
        "id": 1019,
        "name": None,
        "paid": False,
        "due": "2026-03-04",
        "sum": 0.25,
        "by": {"team": "a"},
    },
]


@pytest.fixture
def verify(lastpage, serve):
    def run(manifest, *flags, records=RECORDS, **keys):
        api, report = serve(cursor_pages(records, 2)), lastpage.folder / "outcome.json"
        data = manifest if isinstance(manifest, bytes) else manifest.encode()
        (lastpage.folder / "export").write_bytes(data)
        spec = lastpage.source(source(api, **keys))
        done = lastpage.run("verify", spec, "--manifest", "export", "--report", report, *flags)
        done.asked = api.asked
        done.outcome = json.loads(report.read_text() or "null") if report.exists() else None
        return done

    return run


@pytest.mark.parametrize(
    "manifest",
    [
        "17\n18\n1019\n",
        "\ufeffID\r\n 17 \r\n\r\n18\r\n1019",
        "Export of 5 January\n\nid\n17\n18\n1019\n",
        'id\r"17"\r18.0\r"1,019"\r17\r',
        '[17, "18", 1019]',
        "id,sum\n17,1234.5\n18,7\n1019,0.25\nTotal,1241.75\n",
        json.dumps(RECORDS, indent=1),
        json.dumps({"data": RECORDS, "links": []}),
        "\n\n".join(map(json.dumps, RECORDS)),
        '{"ID": "17"}\n{"ID": "18"}\n{"ID": "1019"}',
        'name,id,by.team\n"Zoë, Ltd",17,a\n"two\r\nlines",18,b\n,1019,a\n',
        "sep=;\nInvoices, all;;\n;;\n Id ;Paid;Sum\n17;TRUE;1.234,50\n;;\n18;FALSE;7\n1019;no;0,25\n",
        'id\tdue\tNotes\n="17"\t05/01/2026\tcall\n\'18\t13/02/2026\n1019\t04/03/2026\t\t\n',
        "id|due\n17|Jan 5, 2026\n18|2/13/26\nid|due\n1019|3/4/2026\n",
    ],
)
def test_an_export_matches_however_it_was_saved(verify, manifest):
    done = verify(manifest)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert (done.outcome["verdict"], done.outcome["matched"]) == ("match", 3)


def test_it_lists_what_is_missing_extra_and_changed(verify):
    done = verify("id,sum,Notes\n17,1234.5,x\n18,8,y\n99,1,z\n")
    assert done.returncode == 4
    assert list(map(json.loads, done.stdout.splitlines())) == [
        {"status": "missing", "id": "99"},
        {"status": "extra", "id": "1019"},
        {"status": "changed", "id": "18", "field": "sum", "expected": "8", "found": "7"},
    ]
    assert (done.outcome["compared_columns"], done.outcome["ignored_columns"]) == (
        ["sum"],
        ["Notes"],
    )
    assert "1 match, 1 missing, 1 extra, 1 changed" in done.stderr and "Notes" in done.stderr
    assert verify("id,sum\n17,1\n18,1\n1019,1\n", "--compare").returncode == 0


def test_only_evidence_excuses_a_difference(lastpage, verify):
    records = [
        {"id": 1, "n": 2, "updatedAt": "2026-01-05T12:00:01+02:00"},
        {"id": 2, "n": 2, "updatedAt": "2026-01-05T11:59:59+02:00"},
        {"id": 3, "created": 1767607201},
        {"id": 4, "expires_at": "2030-01-01T00:00:00Z"},
    ]
    manifest, since = "id,n\n1,1\n2,1\n5,1\n", ("--exported-at", "2026-01-05T10:00:00Z")
    assert verify(manifest, records=records).outcome["excused"] == []
    done = verify(manifest, *since, records=records)
    excused = {(entry["id"], entry["difference"]) for entry in done.outcome["excused"]}
    assert (done.returncode, excused) == (4, {("1", "changed"), ("3", "extra")})
    (lastpage.folder / "known").write_text("2\n4\n5\n")
    done = verify(manifest, *since, "--known-changes", "known", records=records)
    assert (done.returncode, len(done.outcome["excused"])) == (0, 5)
    assert verify(manifest, "--exported-at", "05/01/2026").returncode == 2


def test_an_incomplete_walk_proves_nothing(verify):
    done = verify("17\n18\n", "--max-pages", 1)
    assert (done.returncode, done.outcome["verdict"]) == (3, "incomplete")
    assert done.outcome["report"]["reason"] == "page_limit"


def test_other_ids(verify):
    assert verify("Ticket,x\n17,\n18,\n1019,\n", "--id-column", "ticket").returncode == 0
    composite = "Team,ID\na,17\nb,18\na,1019\n"
    assert verify(composite, id=["by.team", "id"]).returncode == 0
    assert verify("", records=[]).returncode == 0


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("number,name\n17,a\n", "no column is called `id`"),
        ("id,ID\n17,18\n", "several columns"),
        ("Export of 5 January\n17\n18\n", "line 1, `Export of 5 January`, may be a title"),
        ("id,name\n17,a\n\n,b\n", "line 4: the id is empty"),
        ("id,name\n17,a\n17,b\n", "lines 2 and 3 have the same id"),
        ("id,name\n17,Zoë, Ltd\n", "line 2 has more cells"),
        ('id,name\n17,"a\n18,b\n', "quote on line 2"),
        ('id,size,name\n17,5" disk,"a\n18,,b\n', "quote on line 2"),
        ('id,name\r17,"a\r18,b\r', "never closed"),
        ('id,name\n17,a\n18,"cut o', "quote on line 3"),
        ("id\n1.23457E+15\n", "rounded"),
        ('[{"id": 17},\n {"name": "a"}]', "line 2 has no `id`"),
        ('// export\n[{"id": 17}]', "line 2 looks like JSON"),
        ('[{"id": 17}', "not valid JSON"),
        ("id\n17\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_export_is_refused_before_any_request(verify, manifest, cause):
    done = verify(manifest)
    assert (done.returncode, done.asked) == (2, []) and cause in done.stderr, done.stderr


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_a_stray_quote_in_the_last_row_is_text(verify, end):
    records = [{"id": 1, "size": '5" disk', "name": "two\nlines"}]
    done = verify(f'id,size,name\n1,5" disk,"two\nlines"{end}', records=records)
    assert done.returncode == 0, done.stderr


def test_a_column_of_dates_is_read_one_way(verify):
    done = verify("id,due\n17,05/01/2026\n18,2026-02-13\n1019,03/04/2026\n")
    assert done.returncode == 2 and "lines 2 and 4" in done.stderr


def test_a_field_that_only_a_later_record_has_is_compared_in_the_earlier_ones(verify):
    records = [{"id": 1}, {"id": 2}, {"id": 3, "tag": "c"}, {"id": 4}]
    done = verify("id,tag,Notes\n1,a,x\n2,,x\n3,other,x\n4,d,x\n", records=records)
    changed = [(change["id"], change["found"]) for change in done.outcome["changed"]]
    assert (changed, done.outcome["matched"]) == ([("1", ""), ("3", "c"), ("4", "")], 1)
