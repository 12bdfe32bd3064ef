"""What a case times: the settings that it uses, and the person's own files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from sdr_os.api import Settings
from sdr_os.config.sources import flatten
from sdr_os.plugins.registry import installed
from sdr_os.runs.receipt import file_sha256
from sdr_os.tasks.machinery.files import is_task_file
from sdr_os.training.plan import Plan, make_plan
from sdr_os_bench.cases import Case

CHOICES = {
    "task", "robot", "robot_file", "motion", "fps", "backend", "device", "fake_device", "engine",
    "learner",
}  # fmt: skip
"""The other settings' defaults follow from these."""
SIZES = {
    "envs": "training.envs",
    "horizon": "training.horizon",
    "actor": "network.actor",
    "critic": "network.critic",
    "activation": "network.activation",
    "symmetry": "network.symmetry",
    "epochs": "ppo.epochs",
    "minibatches": "ppo.minibatches",
}
"""These are recorded at their defaults too, since a change of default changes the work."""


@contextmanager
def quietly() -> Iterator[None]:
    """For planning once more, whose notices would only be repeats."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


@quietly()
def describe(kind: type[Case], plan: Plan) -> dict[str, Any]:
    """The fields of `Config` that are known before anything runs."""
    choices = [each for each in plan.overrides if each.key.partition(".")[0] in CHOICES]
    defaults, given = _by_name(make_plan([choices]).settings), _by_name(plan.settings)
    used = {
        name: value
        for name, value in given.items()
        if not any(fnmatchcase(name, pattern) for pattern in kind.ignores)
    }
    others = sorted(used.keys() - {"seed", "threads", *SIZES.values()})
    minibatch = plan.steps_per_iteration // plan.settings.ppo.minibatches
    return {
        "task": plan.task.name,
        "robot": plan.task.robot.name,
        "backend": plan.backend.name,
        "engine": plan.engine.name,
        "learner": used.get("learner"),
        "threads": plan.threads,
        "batch_size": minibatch if kind.learns else plan.settings.training.envs,
        **{field: used.get(name) for field, name in SIZES.items()},
        "settings": {name: used[name] for name in others if used[name] != defaults.get(name)},
        "files": {role: file_sha256(path) for role, path in own_files(plan).items()},
    }


def own_files(plan: Plan) -> dict[str, Path]:
    """Those that a task, a robot or a clip is read from, unless it is a registered one."""
    task, robot = plan.settings.task, plan.settings.robot
    files = {"task": Path(task)} if is_task_file(task) else {}
    if robot and robot not in installed().robots:
        path = Path(robot).expanduser()
        files["robot"] = path / "robot.toml" if path.is_dir() else path
        files["model"] = plan.task.robot.model
    return files | ({"motion": plan.clip.path} if plan.clip else {})


def _by_name(settings: Settings) -> dict[str, Any]:
    own = settings.options | {str(settings.engine): settings.engine_options}
    return dict(flatten(settings.model_dump(mode="json") | own))
