"""A task or a test in a user's own Python file. Loading one runs it, so only do so if asked."""

import inspect
import logging
import runpy
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from sdr_os.api import Exam, InputError, Robot, TaskDescriptor, Verdict
from sdr_os.config.settings import TASK_EDITION
from sdr_os.errors import SdrError
from sdr_os.motions.motion import Motion
from sdr_os.plugins.registry import installed
from sdr_os.tasks.machinery.editions import in_edition, registered
from sdr_os.tasks.machinery.task import OWN_TEST, Task

logger = logging.getLogger(__name__)

_QUIET = Lock()


def is_task_file(name: str) -> bool:
    return Path(name).suffix.lower() == ".py"


def find_task(name: str, edition: int = TASK_EDITION) -> TaskDescriptor:
    """A registered task, or the one that a file builds or derives."""
    if not is_task_file(name):
        return registered(name, edition)
    file = _File(Path(name), edition)
    if not file.has_task:
        raise InputError(
            f"{file.path} has no function `derive` or `build`.",
            "Write `def derive(task):` to change a task, or `def build(robot):` to make one.",
        )
    return file.descriptor()


def find_test(name: str, edition: int) -> tuple[TaskDescriptor, bool]:
    """The same, but a file may hold a test alone. The flag says if there is a task to build.

    A name means today's test. A file is read in the `edition` of the run, whose source it may be.
    """
    if not is_task_file(name):
        return installed().tasks[name], True
    file = _File(Path(name), edition)
    if not (file.has_task or file.test):
        raise InputError(f"{file.path} has no function `test`.", "Write `def test(exam):`.")
    return file.descriptor(), file.has_task


def build_task(descriptor: TaskDescriptor, robot: Robot, motion: Motion | None) -> Task:
    """A task that takes no motion does not get it."""
    if descriptor.takes_motion and motion is None:
        raise no_motion(descriptor)
    task: Task = descriptor.build(robot, *[motion] * descriptor.takes_motion)
    return task


@contextmanager
def building_quietly() -> Iterator[None]:
    """For a task that is built only to be looked at. What it would tell of its clip is no news."""
    notices = logging.getLogger("sdr_os.tasks")
    with _QUIET:
        before = notices.level
        notices.setLevel(logging.WARNING)
        try:
            yield
        finally:
            notices.setLevel(before)


def no_motion(descriptor: TaskDescriptor) -> InputError:
    return InputError(
        f"'{descriptor.name}' follows a motion clip, and none was given.",
        "Add --motion FILE.csv, and --fps N unless the clip has 30 frames a second.",
    )


class _File:
    def __init__(self, path: Path, edition: int) -> None:
        if not path.is_file():
            raise InputError(f"{path} does not exist.")
        with _blaming(path):
            self._module: Mapping[str, Any] = runpy.run_path(str(path), run_name="sdr_os_task")
        self.path, self._edition = path, edition
        self._derive, self._build, self.test = map(self._function, ("derive", "build", "test"))
        self.has_task = bool(self._derive or self._build)
        self._wants_motion = _wants_motion(self._derive or self._build)
        # In a file for release 0.1.0, it may be the name of a helper.
        if self._derive and self.test and [*inspect.signature(self.test).parameters] != ["exam"]:
            logger.warning("`test` in %s is not used, since it is not `test(exam)`.", path)
            self.test = None

    def descriptor(self) -> TaskDescriptor:
        if self._derive:
            found = registered(str(self._module.get("BASE", "walk")), self._edition)
            takes_motion = found.takes_motion or self._wants_motion
            found = replace(found, build=partial(self._derived, found), takes_motion=takes_motion)
        else:
            usual = installed().tasks["track"].robot if self._wants_motion else "go2"
            found = TaskDescriptor(
                name=self.path.stem,
                summary=str(self.path),
                robot=str(self._module.get("ROBOT", usual)),
                build=self._built,
                takes_motion=self._wants_motion,
                test=lambda exam: registered(exam.task.name, self._edition).test(exam),
            )
        found = replace(found, build=in_edition(self._edition, found.build))
        return replace(found, test=self._tested, thread_safe=False) if self.test else found

    def _function(self, name: str) -> Callable[..., Any] | None:
        found = self._module.get(name)
        return found if callable(found) else None

    def _derived(self, base: TaskDescriptor, robot: Robot, motion: Motion | None = None) -> Task:
        original = build_task(base, robot, motion)
        task = self._made("derive", original, robot, motion)
        if task.name != original.name and not self.test:
            raise InputError(
                f"`derive` in {self.path} renames the task '{original.name}' to '{task.name}'.",
                "The name chooses the test. Keep it, set BASE, or write `def test(exam):`.",
            )
        return task

    def _built(self, robot: Robot, motion: Motion | None = None) -> Task:
        task = self._made("build", robot, robot, motion)
        if self.test:
            return task
        if task.name not in installed().tasks:
            raise InputError(
                f"{self.path} has no test, so nothing can say when '{task.name}' is learnt.",
                "Write `def test(exam):`, or name the task after the one whose test it must pass.",
            )
        # A task refuses a robot that its test cannot judge.
        if not (namesake := installed().tasks[task.name]).takes_motion:
            namesake.build(robot)
        return task

    def _made(self, function: str, argument: object, robot: Robot, motion: Motion | None) -> Task:
        with _blaming(self.path):
            task = self._module[function](argument, *[motion] * self._wants_motion)
        if not isinstance(task, Task):
            raise InputError(f"`{function}` in {self.path} returned {task!r}.", "Return a Task.")
        # The run stores the robot, and resuming would change it again.
        if task.robot != robot:
            raise InputError(
                f"`{function}` in {self.path} changes the robot.",
                "Edit the robot.toml that `sdr-os robots check --write` leaves, and use --robot.",
            )
        return replace(task, metadata={**task.metadata, OWN_TEST: True}) if self.test else task

    def _tested(self, exam: Exam) -> Verdict:
        with _blaming(self.path):
            verdict: Verdict = self._module["test"](exam)
        return verdict


def _wants_motion(function: Callable[..., Any] | None) -> bool:
    """Whether its second parameter is `motion`. One with a default is the file's own affair."""
    parameters = [*inspect.signature(function).parameters.values()][1:2] if function else []
    return any(each.name == "motion" and each.default is each.empty for each in parameters)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except SdrError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
