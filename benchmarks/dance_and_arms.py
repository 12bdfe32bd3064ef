"""How long `track`, `reach` and `lift` take, from `sdr-os train` to a passing policy on disk.

The exit status is 1 if a run fails, or takes over its task's time or 2 GiB.

    python benchmarks/dance_and_arms.py --motion dance.csv --fps 60 --reach so101 --lift so101
"""

from pathlib import Path

import typer

from sdr_os_bench.cases import StartUp
from sdr_os_bench.launches import launch

MOST_SECONDS, MOST_MIB = {"track": 900, "reach": 60, "lift": 600}, 2048
NONE: list[str] = []


def main(
    motion: list[str] = NONE,
    fps: float = 30,
    reach: list[str] = NONE,
    lift: list[str] = NONE,
    seeds: int = 2,
    keep: Path | None = None,
) -> None:
    """Train each clip and each arm, with warm caches. The runs are moved into `keep`."""
    cases = [(clip, {"task": "track", "motion": clip, "fps": fps}) for clip in motion]
    for task, arms in {"reach": reach, "lift": lift}.items():
        cases += [(arm, {"task": task, "robot": arm}) for arm in arms]
    if not cases:
        raise typer.BadParameter("give at least one of --motion, --reach and --lift.")
    misses = 0
    for file, settings in cases:
        name, most = f"{Path(file).stem}-{settings['task']}", MOST_SECONDS[settings["task"]]
        StartUp(settings).warm_up()
        for seed in range(seeds):
            run = launch({**settings, "seed": seed}, keep=keep and keep / f"{name}-{seed}")
            print(f"{name:30} seed {seed} {run.summary}", flush=True)
            misses += not run.passed or run.seconds > most or run.peak_memory >= MOST_MIB * 2**20
    raise typer.Exit(int(misses > 0))


if __name__ == "__main__":
    typer.run(main)
