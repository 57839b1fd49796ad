"""The page has a plain sentence for each word that docs/report.md gives."""

import re

from support.command import ROOT


def test_every_word_of_the_proof_has_a_sentence():
    report, known = (ROOT / "docs/report.md").read_text(), set()
    for title, cells in (
        ("The proof", slice(None)),
        ("Caveats", slice(2)),
        ("Assumptions", slice(2)),
    ):
        section = report.split(f"## {title}\n")[1].split("\n## ")[0]
        rows = [
            "".join(row.split("|")[cells]) for row in section.splitlines() if row.startswith("| `")
        ]
        known |= set(re.findall(r"`([a-z_]+)`", "".join(rows)))
    # These belong to sealed cursors, which write no receipt.
    known -= {"no_repeats_between_calls"}
    said = set(
        re.findall(r"^(\w+): ", (ROOT / "guest/receipt/src/words.txt").read_text(), re.MULTILINE)
    )
    assert len(known) > 40 and not known - said
