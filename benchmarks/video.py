"""How long `sdr-os video` takes for ten seconds of video, from its start to its exit.

That includes the run's whole test. The exit status is 1 if the target is missed.

    python benchmarks/video.py runs/my-go2
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import typer

VIDEO_SECONDS, TARGET_SECONDS = 10, 30


def seconds_taken(run: Path, out: Path) -> float:
    command = [sys.executable, "-m", "sdr_os", "video", str(run), "--out", str(out)]
    began = perf_counter()
    done = subprocess.run([*command, "--seconds", str(VIDEO_SECONDS)], stdout=subprocess.DEVNULL)
    if done.returncode:
        raise typer.Exit(done.returncode)
    return perf_counter() - began


def main(runs: list[Path]) -> None:
    """Time each format for each run. MP4 is left out where there is no ffmpeg."""
    suffixes, slowest = ["webp", "gif", *["mp4"] * bool(shutil.which("ffmpeg"))], 0.0
    with TemporaryDirectory() as folder:
        for run in runs:
            for suffix in suffixes:
                out = Path(folder) / f"video.{suffix}"
                taken = seconds_taken(run, out)
                print(f"{run}  {suffix:4}  {taken:5.1f} s  {out.stat().st_size / 1e6:5.1f} MB")
                slowest = max(slowest, taken)
    print(f"slowest: {slowest:.1f} s, against a target of {TARGET_SECONDS} s")
    raise typer.Exit(int(slowest >= TARGET_SECONDS))


if __name__ == "__main__":
    typer.run(main)
