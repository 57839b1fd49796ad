"""What a receipt costs to write, to replay and to compare."""

import shutil

from page import Figure
from runner import LASTPAGE, Runner

PAGES = 10_000


def figures(runner: Runner) -> list[Figure]:
    folder = runner.folder / "receipt"

    def added_megabytes(pages: int, plain_bytes: float) -> float:
        shutil.rmtree(folder, ignore_errors=True)
        return (runner.collect(pages, "--receipt", str(folder)).peak_bytes - plain_bytes) / 1e6

    small = added_megabytes(PAGES // 10, runner.collect(PAGES // 10).peak_bytes)
    plain = runner.collect(PAGES)
    large = added_megabytes(PAGES, plain.peak_bytes)
    measured = [
        Figure(
            "A million records: memory that `--receipt` adds",
            large,
            " MB",
            detail=f"{small:.1f} MB for 100,000",
        )
    ]
    # Both exit with 0 only if all is complete and agrees.
    for name, arguments in ("replay", [str(folder)]), ("diff", [str(folder)] * 2):
        cpu = runner.run(LASTPAGE, name, *arguments)[0].cpu
        detail = f"{cpu:.1f} s and {plain.cpu:.1f} s"
        measured.append(
            Figure(
                f"A million records, `{name}` ÷ `collect`: CPU",
                cpu / plain.cpu,
                "×",
                "≤",
                2,
                detail,
            )
        )
    shutil.rmtree(folder)
    return measured
