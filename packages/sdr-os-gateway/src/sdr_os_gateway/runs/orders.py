"""What a request may ask training to do. It names what the gateway has, and never a file."""

import json
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sdr_os.api import InputError, Settings
from sdr_os.config.settings import FASTEST_FPS, SLOWEST_FPS
from sdr_os.config.sources import flatten, from_environment, from_mapping, parse_assignments
from sdr_os.files import read_toml
from sdr_os.plugins.registry import installed
from sdr_os.runs.folder import RunFolder
from sdr_os.tasks.machinery.files import building_quietly
from sdr_os.training.plan import make_plan
from sdr_os.training.subject import chosen_clip, chosen_task
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.runs.shelf import Shelf
from sdr_os_gateway.runs.typed import OPEN_SETTINGS, SOURCE, check_spelling, in_the_forms_words
from sdr_os_gateway.wire import Incoming

FOLDER_NAME = r"^\w([\w .-]{0,58}\w)?$"

Word = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[ -~]+$")]
Typed = Annotated[str, Field(min_length=1, max_length=100)]
Steps = Annotated[int, Field(ge=1, le=10**12)]


class Start(Incoming):
    """A new run."""

    task: Word
    robot: Word | None = None
    """An installed or an uploaded one. By default, the task's own."""
    motion: Word | None = None
    """An uploaded clip's id, for a task that follows one."""
    fps: float | None = Field(None, ge=SLOWEST_FPS, le=FASTEST_FPS)
    """The clip's frames a second. By default, 30."""
    backend: Word | None = None
    """By default, the best available."""
    engine: Word | None = None
    learner: Word | None = None
    seed: int | None = Field(None, ge=0, lt=2**32)
    steps: Steps | None = None
    """Run this many steps, pass or not. By default, until the task's test passes."""
    name: str | None = Field(None, pattern=FOLDER_NAME)
    """The run's folder. By default, made of the task, the robot and the time."""
    settings: dict[Typed, bool | int | float | Typed | list[int | float]] = Field({}, max_length=64)
    """As `--set` takes them, by dotted name."""

    def arguments(self, folder: RunFolder, shelf: Shelf) -> list[str]:
        """For `sdr-os train`. A name that is not installed is refused."""
        chosen = self._chosen(shelf)
        task, flags = chosen.pop("task"), _flags(**chosen, steps=self.steps, out=folder.path)
        return [str(task), *flags, *(f"--set={each}" for each in self._assignments())]

    def check(self, shelf: Shelf) -> None:
        """Make the plan that training will make, and refuse whatever it would."""
        chosen, descriptor = self._chosen(shelf), installed().tasks[self.task]
        if descriptor.takes_motion and not self.motion:
            fix = "Upload one to /api/motions, and give its id as `motion`."
            raise InputError(f"'{self.task}' follows a motion clip, and none was given.", fix)
        with in_the_forms_words(chosen["motion"]), building_quietly():
            if self.settings:
                named = Settings(**{key: chosen[key] for key in ("task", "robot", "motion", "fps")})
                task = chosen_task(descriptor, named, chosen_clip(descriptor, named))
                for key, value in self._texts().items():
                    check_spelling(key, value, task.rewards)
            given = parse_assignments(self._assignments())
            make_plan([from_environment(), *(from_mapping(x, SOURCE) for x in (given, chosen))])

    def _chosen(self, shelf: Shelf) -> dict[str, Any]:
        registry = installed()
        task = registry.tasks[self.task]
        return {
            "task": task.name,
            "robot": shelf.robots.argument(self.robot or task.robot),
            "motion": self.motion and str(shelf.motions.file(self.motion)),
            "fps": self.fps,
            "backend": self.backend and registry.backends[self.backend].name,
            "engine": self.engine and registry.engines[self.engine].name,
            "learner": self.learner and registry.learners[self.learner].name,
            "seed": self.seed,
        }

    def _texts(self) -> dict[str, str]:
        return {key: x if isinstance(x, str) else json.dumps(x) for key, x in self.settings.items()}

    def _assignments(self) -> list[str]:
        """Checked again here, since a ticket on disk has not been through `check`."""
        for key in self.settings:
            if key.partition(".")[0] not in OPEN_SETTINGS or "=" in key:
                raise InputError(f"'{key}' cannot be set from here.")
        return [f"{key}={value}" for key, value in self._texts().items()]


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
        harmless["motion"] = [f"{folder.motions.name}/{Path(str(value)).name}"]
        allowed = harmless.get(key.rpartition(".")[2])
        if allowed is not None and value not in allowed:
            raise RefusedError(
                HTTPStatus.FORBIDDEN,
                f"resuming this run would load {value!r}, and a request may run no one's code.",
                "If you trust it, use: sdr-os train --resume DIR",
            )


def _flags(**values: object) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value is not None]
