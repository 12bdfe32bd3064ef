"""The robot and the clip that settings name, and the task that is built on them."""

import logging
from dataclasses import dataclass
from pathlib import Path

from sdr_os.api import InputError, Settings, TaskDescriptor
from sdr_os.config.settings import USUAL_FPS
from sdr_os.motions.files import joint_count, parse_motion, read_content
from sdr_os.plugins.registry import installed
from sdr_os.robots.lookup import find_robot
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.motions import stored_clip
from sdr_os.tasks import Task
from sdr_os.tasks.machinery.files import build_task, no_motion

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClipFile:
    """As it was read, so that the run's copy is what it learns, whatever becomes of the file."""

    path: Path
    content: bytes
    fps: float


def chosen_clip(descriptor: TaskDescriptor, settings: Settings) -> ClipFile | None:
    """Without a motion of its own, a run that starts from another follows that one's."""
    if not descriptor.takes_motion:
        for flag in [name for name in ("motion", "fps") if getattr(settings, name) is not None]:
            takers = " or ".join(x.name for x in installed().tasks.values() if x.takes_motion)
            raise InputError(
                f"'{Path(settings.task).name}' takes no motion clip, so --{flag} has no use.",
                f"Leave that out, or train {takers}. A task file takes a clip with "
                "`def build(robot, motion):`.",
            )
        return None
    if settings.motion:
        path, fps = Path(settings.motion).expanduser(), USUAL_FPS
    elif inherited := _clip_of(settings.init_from):
        path, fps = inherited
    else:
        raise no_motion(descriptor)
    return ClipFile(path, read_content(path), settings.fps or fps)


def chosen_task(descriptor: TaskDescriptor, settings: Settings, clip: ClipFile | None) -> Task:
    moved = joint_count(clip.content, clip.path) if clip else None
    name = descriptor.robot if settings.robot is None else settings.robot
    robot = find_robot(name, settings.robot_file, moved)
    if settings.command_range:
        robot = robot.model_copy(update={"command_range": settings.command_range})
    motion = parse_motion(clip.content, clip.path, robot, clip.fps) if clip else None
    if motion:
        is_assumed = settings.motion and settings.fps is None
        logger.info(
            "motion %s: %d frames at %g frames a second%s, %.1f s",
            *(motion.name, len(motion.joint_pos), motion.fps),
            *(" (the default of --fps)" if is_assumed else "", motion.seconds),
        )
    return build_task(descriptor, robot, motion)


def _clip_of(run: str | None) -> tuple[Path, float] | None:
    return (
        stored_clip(RunFolder(Path(run))) if run and RunFolder(Path(run)).config.exists() else None
    )
