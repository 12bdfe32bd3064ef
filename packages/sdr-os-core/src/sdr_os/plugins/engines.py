"""Holding what an engine can do against what is asked of it."""

from collections.abc import Set

from sdr_os.api import Ability, EngineDescriptor, InputError, Scene, TaskDescriptor
from sdr_os.plugins.registry import installed

REFERENCE_ENGINE, BULK_ENGINE = "mujoco", "jit"


def require_abilities(engine: EngineDescriptor, task: TaskDescriptor) -> None:
    def lacks(each: EngineDescriptor) -> list[str]:
        return _missing(each, task.needs, task.needs_terrain)

    if missing := lacks(engine):
        able = " or ".join(each.name for each in installed().engines.values() if not lacks(each))
        raise InputError(
            f"the task '{task.name}' needs {' and '.join(missing)}, "
            f"which the engine '{engine.name}' lacks.",
            f"Use --engine {able}.",
        )


def objection(engine: EngineDescriptor, scene: Scene) -> str | None:
    """Why the engine cannot build this scene; None if it can."""
    if missing := _missing(engine, scene.needs, scene.terrain is not None):
        return f"it lacks {' and '.join(missing)}"
    return engine.objection(scene) if engine.objection else None


def refusal(engine: EngineDescriptor, scene: Scene, reason: str) -> InputError:
    return InputError(
        f"the engine '{engine.name}' cannot simulate {scene.robot.name}: {reason}.",
        f"Use --engine {REFERENCE_ENGINE}.",
    )


def _missing(engine: EngineDescriptor, needs: Set[Ability], terrain: bool) -> list[str]:
    return ["terrain"] * (terrain and not engine.terrain) + sorted(needs - engine.abilities)


def bulk_engine() -> EngineDescriptor | None:
    """For a test's hurdles that take hundreds of trials."""
    return installed().engines.get(BULK_ENGINE)
