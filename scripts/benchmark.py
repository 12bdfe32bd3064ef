"""Measure a backend's cases and hold each to its baseline: python scripts/benchmark.py BACKEND

Results and a summary go to `build/benchmarks/BACKEND`. The exit status is 1 after a regression.
A result that is the first of its kind, or no slower, is accepted into `baselines` in that folder.
That is done here, since only a machine with the backend can tell that a device fits it.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from sdr_os_bench.baselines import place_of
from sdr_os_bench.records import Benchmark

CASES = ("physics", "task-step", "inference", "update", "iteration")


def bench(*arguments: str | Path, check: bool = True) -> int:
    command = [sys.executable, "-m", "sdr_os", "bench", *arguments]
    return subprocess.run(command, check=check).returncode


def holds(backend: str, case: str, folder: Path) -> bool:
    result, summary = folder / f"{case}.json", folder / f"{case}.md"
    bench("run", f"--backend={backend}", f"--case={case}", "--output", result)
    measured = Benchmark.read(result)
    # A CPU engine's physics runs on the host, whatever the backend.
    on_gpu = measured.device.kind != "cpu" and measured.on_device
    bench("verify-receipt", result, *["--require-gpu"] * on_gpu)
    if (baseline := place_of(measured, Path("baselines"))).exists():
        if bench("compare", result, "--summary", summary, check=False):
            return False
        # Slowdowns that are each too small to prove would otherwise add up unseen.
        if measured.performance.mean_time_ms > Benchmark.read(baseline).performance.mean_time_ms:
            return True
    else:
        summary.write_text(f"\n`{case}` on `{backend}` has no baseline for this hardware yet.\n")
    bench("accept", result, "--baselines", folder / "baselines")
    return True


def main(backend: str) -> None:
    folder = Path("build/benchmarks", backend)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if failed := [case for case in CASES if not holds(backend, case, folder)]:
        sys.exit(f"Not held to the baseline: {', '.join(failed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
