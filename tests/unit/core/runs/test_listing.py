import os
from pathlib import Path

import pytest

from sdr_os.runs.listing import list_runs
from sdr_os.runs.metrics import read_rows

ROWS = [b'{"format_version": 1, "steps": %s}' % x for x in (b'"x"', b"NaN", b"null", b"1e999")]


@pytest.mark.parametrize("line", [*ROWS, b'\0\0\0"steps": 96}', b"[1]", b"[" * 2000], ids=range(7))
def test_a_spoilt_row_is_skipped(balance_run, line):
    (balance_run / "receipt.json").unlink()
    with (balance_run / "metrics.jsonl").open("ab") as file:
        file.write(line + b"\n")
    (run,) = list_runs(Path("runs"))
    assert (run.status, run.steps) == ("stopped", 384)
    assert len(read_rows(balance_run / "metrics.jsonl")) == 3


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.toml", "format_version = 2", "config.toml has format version 2"),
        ("metrics.jsonl", '{"format_version": 2}\n', "metrics.jsonl has format version 2"),
        ("config.toml", "a = " + "[" * 2000, ""),
        ("receipt.json", "[" * 100_000, ""),
    ],
    ids=["newer settings", "newer metrics", "deep settings", "deep receipt"],
)
def test_a_file_that_cannot_be_read_marks_its_run(balance_run, name, content, words):
    (balance_run / "receipt.json").unlink()
    (balance_run / name).write_text(content)
    (run,) = list_runs(Path("runs"))
    assert (run.status, words in run.problem) == ("damaged", True)


def test_a_dangling_link_is_a_damaged_run():
    Path("runs/link").mkdir(parents=True)
    Path("runs/link/config.toml").symlink_to("gone")
    assert [run.status for run in list_runs(Path("runs"))] == ["damaged"]


@pytest.mark.parametrize(("owner", "call"), [(os, "scandir"), (Path, "lstat")])
def test_a_folder_may_be_moved_during_a_listing(balance_run, monkeypatch, owner, call):
    def move_first(path):
        if "sweep" in str(path) and Path("runs/sweep").exists():
            Path("runs/sweep").rename("elsewhere")
        return real(path)

    Path("runs/sweep/a").mkdir(parents=True)
    Path("runs/sweep/a/config.toml").touch()
    real = getattr(owner, call)
    with monkeypatch.context() as patch:
        patch.setattr(owner, call, move_first)
        assert [run.path.name for run in list_runs(Path("runs"))] == ["balance"]
