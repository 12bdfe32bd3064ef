"""How long each skill takes, from the start of `sdr-os train` to a passing policy on disk.

The exit status is 1 if a run fails, or takes over five minutes or 1 GiB.

    python benchmarks/skills.py go2 my_robot.urdf
"""

from itertools import product
from pathlib import Path

import typer

from sdr_os_bench.cases import StartUp
from sdr_os_bench.launches import launch

SKILLS = ["get-up", "pose", "jump", "run", "stairs"]
MOST_SECONDS, MOST_MIB = 300, 1024


def main(
    robots: list[str], skill: list[str] = SKILLS, seeds: int = 3, keep: Path | None = None
) -> None:
    """Train each skill on each robot, with warm caches. The runs are moved into `keep`."""
    misses = 0
    for robot, task in product(robots, skill):
        settings, name = {"task": task, "robot": robot}, f"{Path(robot).name}-{task}"
        StartUp(settings).warm_up()
        for seed in range(seeds):
            run = launch({**settings, "seed": seed}, keep=keep and keep / f"{name}-{seed}")
            print(f"{name:20} seed {seed} {run.summary}", flush=True)
            mib = run.peak_memory / 2**20
            misses += not run.passed or run.seconds > MOST_SECONDS or mib >= MOST_MIB
    raise typer.Exit(int(misses > 0))


if __name__ == "__main__":
    typer.run(main)
