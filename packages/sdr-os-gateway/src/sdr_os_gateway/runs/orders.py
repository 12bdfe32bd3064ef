"""What a request may ask training to do. It names installed things, and never a file."""

import json
from http import HTTPStatus
from typing import Annotated

from pydantic import Field

from sdr_os.api import InputError
from sdr_os.config.resolve import check_names, resolve
from sdr_os.config.sources import flatten, from_mapping, parse_assignments
from sdr_os.files import read_toml
from sdr_os.plugins.registry import installed
from sdr_os.runs.folder import RunFolder
from sdr_os.training.plan import chosen_robot
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.wire import Incoming

FOLDER_NAME = r"^\w([\w .-]{0,58}\w)?$"
OPEN_SETTINGS = ("training", "network", "ppo", "rewards", "command_range", "threads", "device")
"""The settings and groups of settings that cannot name a file."""

Word = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[ -~]+$")]
Steps = Annotated[int, Field(ge=1, le=10**12)]


class Start(Incoming):
    """A new run."""

    task: Word
    robot: Word | None = None
    """By default, the task's own."""
    backend: Word | None = None
    """By default, the best available."""
    engine: Word | None = None
    learner: Word | None = None
    seed: int | None = Field(None, ge=0, lt=2**32)
    steps: Steps | None = None
    """Run this many steps, pass or not. By default, until the task's test passes."""
    name: str | None = Field(None, pattern=FOLDER_NAME)
    """The run's folder. By default, made of the task, the robot and the time."""
    settings: dict[Word, bool | int | float | Word | list[int]] = Field({}, max_length=64)
    """As `--set` takes them, by dotted name."""

    def arguments(self, folder: RunFolder) -> list[str]:
        """For `sdr-os train`. A name that is not installed is refused."""
        registry = installed()
        task = registry.tasks[self.task]
        chosen = {
            registry.robots.kind: registry.robots[self.robot or task.robot].name,
            registry.backends.kind: self.backend and registry.backends[self.backend].name,
            registry.engines.kind: self.engine and registry.engines[self.engine].name,
            registry.learners.kind: self.learner and registry.learners[self.learner].name,
        }
        flags = _flags(**chosen, seed=self.seed, steps=self.steps, out=folder.path)
        return [task.name, *flags, *(f"--set={each}" for each in self._assignments())]

    def check(self) -> None:
        """Refuse bad settings, and a robot that does not suit the task. No backend is probed."""
        registry = installed()
        task = registry.tasks[self.task]
        robot = registry.robots[self.robot or task.robot].name
        layer = from_mapping(parse_assignments(self._assignments()), "settings")
        check_names([layer], {})
        settings = resolve(layer).model_copy(update={"robot": robot})
        task.build(chosen_robot(task, settings)).reweighted(**settings.rewards).wiring()

    def _assignments(self) -> list[str]:
        for key in self.settings:
            if key.partition(".")[0] not in OPEN_SETTINGS or "=" in key:
                raise InputError(
                    f"'{key}' cannot be set from here.",
                    f"Choose among {', '.join(OPEN_SETTINGS)}, or use the command line.",
                )
        return [
            f"{key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in self.settings.items()
        ]


class Resume(Incoming):
    """More of a run that exists."""

    steps: Steps | None = None
    """Go on to this many steps in all. A finished run needs it."""

    def arguments(self, folder: RunFolder) -> list[str]:
        require_no_code(folder)
        return _flags(resume=folder.path, steps=self.steps)


def require_no_code(folder: RunFolder) -> None:
    """Resuming loads what `config.toml` names, and a task file or a xacro file is a program."""
    harmless = {
        "task": list(installed().tasks),
        "robot": [folder.robot.relative_to(folder.path).as_posix()],
        "init_from": [folder.initial_policy.name],
    }
    for key, value in flatten(read_toml(folder.config)):
        # A backend's table may hold any setting again.
        allowed = harmless.get(key.rpartition(".")[2])
        if allowed is not None and value not in allowed:
            raise RefusedError(
                HTTPStatus.FORBIDDEN,
                f"resuming this run would load {value!r}, and a request may run no one's code.",
                "If you trust it, use: sdr-os train --resume DIR",
            )


def _flags(**values: object) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value is not None]
