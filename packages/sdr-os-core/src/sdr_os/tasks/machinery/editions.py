"""Editions of the built-in tasks. A run keeps the one that it started with.

In edition 1, `walk` and `walk-rough` were the tasks and tests that now end in "-basic". Task files
and plugins call `walk(robot)` themselves, so the edition reaches it through a context variable.
"""

from collections.abc import Callable, Mapping
from contextvars import ContextVar, copy_context
from dataclasses import replace
from functools import wraps
from typing import Any

from sdr_os.api import Robot, TaskDescriptor
from sdr_os.config.settings import TASK_EDITION
from sdr_os.plugins.registry import installed
from sdr_os.tasks.machinery.task import Task

KEY = "task_edition"
"""The setting, and the same in a policy's metadata. Edition 1 stored neither."""
FIRST_EDITIONS = {"walk": "walk-basic", "walk-rough": "walk-rough-basic"}

Build = Callable[[Robot], Task]

_in_force = ContextVar(KEY, default=TASK_EDITION)


def edition_of(metadata: Mapping[str, Any]) -> int:
    return 1 if metadata.get(KEY, 1) == 1 else TASK_EDITION


def by_edition(name: str, first: Build, present: Build) -> Build:
    @wraps(present)
    def build(robot: Robot) -> Task:
        return replace(first(robot), name=name) if _in_force.get() == 1 else present(robot)

    return build


def in_edition(edition: int, build: Callable[..., Task]) -> Callable[..., Task]:
    def run(*arguments: Any) -> Task:
        context = copy_context()
        context.run(_in_force.set, edition)
        return context.run(build, *arguments)

    return run


def registered(name: str, edition: int = TASK_EDITION) -> TaskDescriptor:
    found = installed().tasks[name]
    if edition == TASK_EDITION:
        return found
    test = installed().tasks[FIRST_EDITIONS.get(name, name)].test
    return replace(found, build=in_edition(edition, found.build), test=test)
