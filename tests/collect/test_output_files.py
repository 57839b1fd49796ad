"""An output file has one writer, and "complete" is said only of one that holds exactly the records."""

import json
import subprocess
import threading

import pytest

from support.collections import cursor_pages, instead, source, things
from support.scripted import Answer

FILES = {"alone": ["--out", "out"], "resumable": ["--out", "out", "--checkpoint", "saved"]}


def written(lastpage):
    return list(map(json.loads, (lastpage.folder / "out").read_text().splitlines()))


def meddling(change):
    """Calls `change` when the second page is asked for."""
    pages = cursor_pages(things(25))
    return lambda asked: (asked.number == 2 and change(), pages(asked))[1]


def overwrite(path):
    with path.open("r+") as file:
        file.write('{"id": 7')


CHANGES = {
    "emptied": lambda path: path.write_text(""),
    "removed": lambda path: path.unlink(),
    "added to": lambda path: path.write_text(path.read_text() + "{}\n"),
    "overwritten": overwrite,
}


@pytest.mark.parametrize("files", FILES)
@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_during_the_run_is_not_called_complete(lastpage, serve, files, change):
    api = serve(meddling(lambda: CHANGES[change](lastpage.folder / "out")))
    done = lastpage.collect(source(api), *FILES[files])
    assert done.code == 1 and "does not hold the records" in done.stderr
    assert not done.report.get("complete")


def test_a_second_run_is_refused(lastpage, serve):
    arrived, release, pages = threading.Event(), threading.Event(), cursor_pages(things(25))

    def script(asked):
        arrived.set()
        return Answer(pages(asked), release=release)

    path = lastpage.source(source(serve(script)))
    first = lastpage.start("collect", path, "--out", "out", stderr=subprocess.DEVNULL)
    assert arrived.wait(120)
    for files in FILES.values():
        second = lastpage.run("collect", path, *files)
        assert second.returncode == 2 and "another run is writing" in second.stderr
    release.set()
    assert first.wait(120) == 0 and written(lastpage) == things(25)


@pytest.mark.parametrize("flags", [*FILES.values(), ["--out", "out", "--format", "csv"]])
def test_only_records_or_a_complete_walk_replace_a_file(lastpage, serve, flags):
    (lastpage.folder / "out").write_text('{"id": 0}\n')
    keys = source(serve(instead([1], Answer("Who?", 401), cursor_pages([]))))
    assert (lastpage.collect(keys, *flags).code, written(lastpage)) == (3, [{"id": 0}])
    assert (lastpage.collect(keys, *flags).code, written(lastpage)) == (0, [])


def test_a_rerun_keeps_appended_lines_and_says_how_old_its_verdict_is(lastpage, serve):
    keys, out = source(serve(cursor_pages(things(5)))), lastpage.folder / "out"
    ended = lastpage.collect(keys, *FILES["resumable"]).report["scope"]["finished_at"]
    out.write_text(out.read_text() + "my note\n")
    done = lastpage.collect(keys, *FILES["resumable"])
    assert (done.code, written(lastpage)) == (0, things(5))
    assert "moved to out.cut" in done.stderr and f"walk ended at {ended}" in done.stderr
    assert (lastpage.folder / "out.cut").read_text() == "my note\n"


@pytest.mark.parametrize("table", [[], things(5)], ids=["empty", "five"])
@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_an_old_checkpoint_loses_nothing_of_a_newer_file(lastpage, serve, table, form):
    keys, flags = source(serve(cursor_pages(table))), [*FILES["resumable"], "--format", form]
    out, cut = lastpage.folder / "out", lastpage.folder / "out.cut"
    assert [lastpage.collect(keys, *flags).code for _ in range(2)] == [0, 0] and not cut.exists()
    old = out.read_bytes()
    out.write_text("newer\n")
    done = lastpage.collect(keys, *flags)
    if table and form == "jsonl":
        assert (done.code, out.read_text()) == (2, "newer\n")
    else:
        assert (done.code, out.read_bytes(), cut.read_text()) == (0, old, "newer\n")


def test_a_table_is_kept_from_a_resumed_walk_that_has_no_record(lastpage, serve):
    keys, out = source(serve(lambda _: Answer("Who?", 401))), lastpage.folder / "out"
    out.write_text("id\n0\n")
    for _ in range(2):
        assert lastpage.collect(keys, *FILES["resumable"], "--format", "csv").code == 3
        assert out.read_text() == "id\n0\n"


@pytest.mark.parametrize("link", ["hard", "to nothing yet", "of the folder"])
def test_the_report_cannot_be_the_output_under_another_name(lastpage, serve, link):
    out, other, earlier = lastpage.folder / "out", lastpage.folder / "other", ""
    if link == "hard":
        out.write_text(earlier := "{}\n")
        other.hardlink_to(out)
    else:
        other.symlink_to(out if link == "to nothing yet" else lastpage.folder)
    report = "other/out" if link == "of the folder" else "other"
    path = lastpage.source(source(serve(cursor_pages(things(5)))))
    done = lastpage.run("collect", path, "--out", "out", "--report", report)
    assert (done.returncode, out.read_text()) == (2, earlier) and "two purposes" in done.stderr
