"""Receipts and output files, which the package shares with the command."""

import pytest

import lastpage
from lastpage import LastpageError, Source, collect
from receipts.folders import EXCHANGES, forge, lines
from support.collections import cursor_pages, instead, source, things
from support.scripted import Answer


def raises(code, match):
    return pytest.raises(LastpageError, match=match, check=lambda error: error.code == code)


def test_each_reads_the_others_receipts(command, serve, tmp_path):
    api, (old, new) = serve(cursor_pages(things(25))), (tmp_path / "old", tmp_path / "new")
    command.collect(source(api), "--receipt", old)
    api.script = cursor_pages(things(25, first=2))
    keys = Source.from_dict(source(api), name="source")
    report = collect(keys, receipt=new).finish()
    assert command.run("replay", new).returncode == 0
    assert lastpage.replay(new).to_dict() == report.to_dict() and lastpage.replay(old).complete
    found = lastpage.diff(old, new)
    assert [(it["status"], it["id"]) for it in found.differences] == [("added", 26), ("removed", 1)]
    assert found.complete and found.counts["added"] == 1

    with raises("bad_file", "never overwritten"):
        collect(keys, receipt=new).finish()
    forge(new, EXCHANGES, "thing 12", "thing 0")
    with raises("receipt_mismatch", "records.jsonl: line 11"):
        lastpage.replay(new)
    (old / EXCHANGES).unlink()
    (old / EXCHANGES).symlink_to(new / EXCHANGES)
    with raises("bad_receipt", "not a regular file"):
        lastpage.replay(old)


def test_a_walk_that_is_left_early_and_then_resumed(serve, tmp_path):
    keys = Source.from_dict(source(serve(cursor_pages(things(25)))))
    with collect(keys, checkpoint=tmp_path / "saved", receipt=tmp_path / "one") as walk:
        next(record for record in walk if record["id"] == 12)
    assert walk.report.reason == lastpage.replay(tmp_path / "one").reason == "cancelled"
    collect(keys, checkpoint=tmp_path / "saved", receipt=tmp_path / "two").finish()
    assert lines(tmp_path / "two/records.jsonl") == things(25)
    assert not lastpage.diff(tmp_path / "one", tmp_path / "two").complete


def test_an_output_file_has_one_writer(command, serve, tmp_path):
    keys, out = source(serve(cursor_pages(things(25)))), tmp_path / "out"
    with collect(Source.from_dict(keys), out=out) as walk:
        next(record for record in walk if record["id"] == 12)
        assert "another run is writing" in command.collect(keys, "--out", out).stderr
        with raises("bad_file", "another run is writing"):
            collect(Source.from_dict(keys), out=out).finish()
        out.unlink()
        with raises("write_failed", "changed or removed"):
            walk.finish()


def test_a_file_is_kept_from_a_walk_that_fetched_nothing_and_so_are_appended_lines(serve, tmp_path):
    keys = Source.from_dict(source(serve(instead([1], Answer("", 401), cursor_pages(things(5))))))
    files = {"out": tmp_path / "out", "checkpoint": tmp_path / "saved"}
    files["out"].write_text("old\n")
    assert not collect(keys, **files).finish() and files["out"].read_text() == "old\n"
    assert collect(keys, **files).finish()
    files["out"].write_text(files["out"].read_text() + "my note\n")
    assert collect(keys, **files).finish() and lines(files["out"]) == things(5)
    assert (tmp_path / "out.cut").read_text() == "my note\n"


def test_an_old_checkpoint_of_an_empty_list_sets_a_newer_file_aside(serve, tmp_path):
    keys = Source.from_dict(source(serve(cursor_pages([]))))
    files = {"out": tmp_path / "out", "checkpoint": tmp_path / "saved"}
    assert collect(keys, **files).finish()
    files["out"].write_text("newer\n")
    assert collect(keys, **files).finish() and files["out"].read_text() == ""
    assert (tmp_path / "out.cut").read_text() == "newer\n"
