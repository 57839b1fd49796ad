"""`replay`, on receipts that somebody has damaged or forged."""

import gzip
import os
import shutil
import time
from email.utils import formatdate
from pathlib import Path

import pytest

from receipts.folders import EXCHANGES, forge, sums
from support.collections import cursor_pages, source, things
from support.scripted import Answer
from support.searches import page_of

FIXTURE = Path(__file__).parents[1] / "formats/receipt-v1"


@pytest.fixture
def folder(receipt, serve):
    return receipt(source(serve(cursor_pages(things(25))), account="acme"))


def says(lastpage, folder, code, message):
    done = lastpage.run("replay", folder)
    assert done.returncode == code and message in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("name", "old", "new", "place"),
    [
        ("records.jsonl", "thing 12", "thing 0", "records.jsonl: line 12"),
        ("records.jsonl", 'thing 25"}\n', 'thing 25"}\n{"id": 26}\n', "records.jsonl: line 26"),
        ("records.jsonl", '{"id": 25, "name": "thing 25"}\n', "", "records.jsonl: line 25"),
        ("records.csv", "thing 12", "thing 0", "records.csv: line 13"),
        ("report.json", "Checked 25", "Checked 26", "report.json: `statement`"),
        ("report.json", '"account": "acme"', '"account": "other"', "`scope.account`"),
        ("source.json", '"param": "cursor"', '"param": "c"', "source.json: `paging.param`"),
        ("receipt.json", "/things", "/others", "receipt.json: `source_digest`"),
        (
            "receipt.json",
            '"finished_ms": 1',
            '"finished_ms": 1000, "was": 1',
            "not within the walk's",
        ),
        ("steps.jsonl", "\n", '\n{"found":{"url":"http://example.com/"}}\n', "steps.jsonl: line 2"),
        ("receipt.json", '"delivered": 25', '"delivered": 30', "receipt.json"),
        ("steps.jsonl", '"ended":true', '"ended":false', "steps.jsonl"),
        ("steps.jsonl", '"judged":1', '"judged":99999999999', "steps.jsonl: line 2"),
        (EXCHANGES, "thing 12", "thing 0", "records.jsonl: line 12"),
        (EXCHANGES, "cursor=at10", "cursor=at11", f"{EXCHANGES}: line 2"),
        (EXCHANGES, '"at10"', '"at11"', f"{EXCHANGES}: line 2"),
        (EXCHANGES, '"next": null', '"next": "at30"', "report.json"),
        (EXCHANGES, '"time"', "time", f"{EXCHANGES}: line 1"),
    ],
)
def test_an_edit_is_caught_even_with_fresh_checksums(lastpage, folder, name, old, new, place):
    forge(folder, name, old, new)
    says(lastpage, folder, 4, place)


def test_the_page_is_held_only_to_its_checksum(lastpage, folder):
    (folder / "index.html").write_text("All is well.")
    says(lastpage, folder, 4, "index.html: it has changed")
    (folder / "SHA256SUMS").write_text(sums(folder).replace("  ", " *./") + "0  ../../outside\n")
    says(lastpage, folder, 0, "The list is complete.")


def test_a_partial_or_foreign_folder_names_the_file(lastpage, folder):
    says(lastpage, "absent", 2, "absent")
    says(lastpage, folder.parent, 2, "SHA256SUMS: it is missing")
    outside = (folder / "records.csv").rename(lastpage.folder / "outside.csv")
    says(lastpage, folder, 2, "records.csv: it is missing")
    (folder / "records.csv").symlink_to(outside)
    says(lastpage, folder, 2, "records.csv: it is not a regular file")
    (folder / "records.csv").unlink()
    os.mkfifo(folder / "records.csv")
    says(lastpage, folder, 2, "records.csv: it is not a regular file")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda whole: whole[:-30], EXCHANGES),
        (lambda _: gzip.compress(b"\xff\n"), "not UTF-8"),
        (lambda _: gzip.compress(bytes(1 << 20)) * 4000, "over the limit of 130 MiB"),
    ],
    ids=["cut short", "no text", "four gigabytes"],
)
def test_exchanges_that_cannot_be_read(lastpage, folder, content, cause):
    (folder / EXCHANGES).write_bytes(content((folder / EXCHANGES).read_bytes()))
    (folder / "SHA256SUMS").write_text(sums(folder))
    says(lastpage, folder, 4, cause)


def test_a_command_in_the_source_is_not_run(lastpage, folder):
    auth = '"source": {"auth": {"type": "bearer", "command": ["touch", "ran"]},'
    forge(folder, "receipt.json", '"source": {', auth)
    says(lastpage, folder, 4, "source.json: `auth`")
    assert not (lastpage.folder / "ran").exists()


def test_a_newer_format_is_refused(lastpage, folder):
    forge(folder, "receipt.json", '"version": 1', '"version": 2')
    says(lastpage, folder, 2, "Upgrade lastpage")


def test_a_stricter_judge_gives_both_verdicts(lastpage, folder):
    forge(folder, "receipt.json", '"judge": 1', '"judge": 0')
    forge(folder, "report.json", "and reached the end", "up to the end")
    says(
        lastpage, folder, 0, "This release says: Checked 25 records from source in acme and reached"
    )
    forge(folder, EXCHANGES, '"next": null', '"next": null, "has_more": true')
    says(lastpage, folder, 3, "up to the end. The list is complete.\nThis release says")
    forge(folder, "source.json", "/things", "/others")
    says(lastpage, folder, 4, "source.json: `url`")


def test_the_first_format_still_replays(lastpage):
    shutil.copytree(FIXTURE, lastpage.folder / "old")
    says(lastpage, "old", 0, "Checked 35 things and reached the end.")
    assert lastpage.run("diff", "old", "old").returncode == 0


def test_now_is_the_providers_when_our_clock_is_behind(receipt, serve):
    later = int(time.time()) + 7200
    times = [later - 90_000, later - 7300, later - 60, later - 1]

    def script(asked):
        start, end = int(asked.query["from"]), int(asked.query["to"])
        found = [{"id": at} for at in times if start <= at <= end]
        return Answer(page_of(found, asked), headers={"Date": formatdate(later, usegmt=True)})

    windows = {"from": later - 100_000, "unit": "seconds"}
    receipt(
        source(
            serve(script), path="/things?from=${from}&to=${to}", total="total", partitions=windows
        )
    )
    assert (receipt.report["complete"], sorted(record["id"] for record in receipt.records)) == (
        True,
        times,
    )
