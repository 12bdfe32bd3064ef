"""What a task asks of an engine."""

from sdr_os.api import Dynamics, InputError, Scene
from sdr_os.tasks.machinery.bodies import Tracked, find_frames
from sdr_os.tasks.machinery.task import Task


def scene_for(task: Task, envs: int, threads: int) -> Scene:
    return Scene(
        robot=task.robot,
        envs=envs,
        control_dt=task.control_dt,
        substeps=task.substeps,
        collisions=None if task.collisions == "feet" else "all",
        self_collision=_pairs(task),
        bodies=Tracked.of(task.robot, task.bodies).carriers,
        objects=task.objects,
        terrain=task.course.terrain if task.course else None,
        threads=threads,
    )


def draw_dynamics(task: Task, envs: int, seed: int) -> Dynamics:
    return task.randomisation.dynamics(task.robot, envs, seed, task.control_dt / task.substeps)


def _pairs(task: Task) -> bool | tuple[tuple[str, str], ...]:
    """A task may name a site or a foot, and an engine knows only the bodies that carry those."""
    if isinstance(task.self_collision, bool | None):
        return bool(task.self_collision)
    if any(isinstance(pair, str) or len(pair) != 2 for pair in task.self_collision):
        fix = 'Write True, or pairs such as (("left", "right"),).'
        raise InputError(f"self_collision is {task.self_collision!r}.", fix)
    found = find_frames(task.robot, [name for pair in task.self_collision for name in pair])
    return tuple((a.body, b.body) for a, b in zip(found[::2], found[1::2], strict=True))
