"""Trying every term once, so that a faulty one is named before training."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import mujoco
import numpy as np

from sdr_os.api import Array, Arrays, InputError, Pose, Robot, Scene, Terrain
from sdr_os.errors import SdrError
from sdr_os.math.arrays import NumpyArrays
from sdr_os.sim.ground import GROUND
from sdr_os.sim.mujoco_scene import compile_scene
from sdr_os.tasks.machinery.ground import Ground
from sdr_os.tasks.machinery.state import State, Term
from sdr_os.tasks.machinery.task import Task

logger = logging.getLogger(__name__)

STARTS_CHECKED = 256
DEEPEST_START = 0.15
"""As a share of the standing height. Contacts are soft, and push a foot out from that far."""
PAST_LIMITS = 1.0
"""How far a joint may start outside its limits, rad. More is likely a slip of unit or order."""


def check_terms(task: Task, state: State) -> None:
    """All but the critic's, the groups and the starts, which the functions below check."""
    flat: dict[str, Mapping[str, Term]] = {
        "reward": task.rewards,
        "metric": task.metrics,
        "curriculum": task.all_curricula,
    }
    for kind, table in flat.items():
        for name, term in table.items():
            tried(f"the {kind} '{name}'", term, state)
    if task.reference_start:
        tried("the reference's start", task.reference_start, state)
    for name, term in task.terminations.items():
        if (dtype := tried(f"the termination '{name}'", term, state).dtype) != state.xp.bool:
            raise InputError(f"the termination '{name}' must be boolean, not {dtype}.")
    for name, term in task.disturbances.items():
        tried(f"the disturbance '{name}'", term, state, 3)
    for name, sensor in task.sensors.items():
        tried(f"the sensor '{name}'", sensor.biased(name), state, len(sensor.rest))
    for name, command in task.commands.items():
        if command.draw:
            tried(f"the command '{name}'", command.draw, state, len(command.rest))


def widths(kind: str, table: Mapping[str, Term], state: State) -> dict[str, int]:
    return {x: tried(f"{kind} '{x}'", term, state, "columns").shape[1] for x, term in table.items()}


def tried(label: str, term: Term, state: State, *columns: int | str) -> Array:
    """The term's value, which must have the shape (N, *columns). A word stands for any number."""
    value, envs = _called(label, term, state), state.gyro.shape[0]
    shape, wanted = tuple(getattr(value, "shape", ())), (envs, *columns)
    fits = (found == n or isinstance(n, str) for found, n in zip(shape, wanted, strict=False))
    if len(shape) != len(wanted) or not all(fits):
        raise InputError(
            f"{label} has the shape {shape} for {envs} environments.",
            f"It must be ({envs}, {columns[0]})."
            if columns
            else f"It must be ({envs},): sum over axis 1, or pick a column.",
        )
    return value


def check_starts(task: Task, state: State, standing: Pose, arrays: Arrays) -> None:
    """`standing` is in buffers that the terms may change."""
    pose = standing
    for name, term in task.all_starts.items():
        label = f"the start '{name}'"
        if not isinstance(changed := _called(label, term, state, pose), Pose):
            fix = "Return the pose: dataclasses.replace(pose, joint_pos=...)."
            raise InputError(f"{label} gives {type(changed).__name__}, not a Pose.", fix)
        for part in fields(Pose):
            buffer, value = getattr(pose, part.name), getattr(changed, part.name)
            shape, whole = tuple(getattr(value, "shape", ())), tuple(buffer.shape)
            if not (isinstance(value, int | float) or shape in (whole, whole[1:])):
                fix = f"It must be {whole} or {whole[1:]}, from `state.constant` if it is fixed."
                raise InputError(f"{label} gives a {part.name} of the shape {shape}.", fix)
            buffer[...] = value
    if task.starts:
        names = " or ".join(f"'{name}'" for name in task.starts)
        drawn = Pose(**{name: arrays.to_numpy(x) for name, x in vars(pose).items()})
        terrain = task.course.terrain if task.course else None
        check_poses(f"the start {names}", drawn, task.robot, terrain)


def warn_of_ending_at_once(task: Task, state: State, arrays: Arrays) -> None:
    """As a get-up would that kept the `fallen` of walking. `state` is that of the first starts."""
    for name, term in task.terminations.items():
        if (share := arrays.to_numpy(term(state)).mean()) > 0.5:
            message = "the termination '%s' holds in %.0f%% of the starts, and ends them at once."
            logger.warning(message, name, 100 * share)


def check_poses(label: str, poses: Pose, robot: Robot, terrain: Terrain | None) -> None:
    for name, values in vars(poses).items():
        if not np.isfinite(values).all():
            raise InputError(f"{label} gives a {name} that is NaN or infinite.")
    for joint, angles in zip(robot.joints, poses.joint_pos.T, strict=True):
        past = np.abs(angles - angles.clip(*joint.limits))
        if past.max() > PAST_LIMITS:
            raise InputError(
                f"{label} puts '{joint.name}' at {angles[past.argmax()]:.3g}, far past its limits.",
                f"They are {joint.limits[0]:.3g} to {joint.limits[1]:.3g}. Give radians.",
            )
    if not np.allclose(np.linalg.norm(poses.object_quat, axis=-1), 1, atol=0.01):
        raise InputError(f"{label} gives an object_quat that is not of length 1.")
    if not robot.base:
        return
    if not np.allclose(np.linalg.norm(poses.base_quat, axis=1), 1, atol=0.01):
        raise InputError(f"{label} gives a base_quat that is not of length 1.")
    depths, bodies = zip(*_deepest(poses, robot, terrain), strict=True)
    if sunk := np.count_nonzero(np.array(depths) > DEEPEST_START * robot.height):
        raise InputError(
            f"{label} puts the robot inside the ground in {sunk} of {len(depths)} draws: "
            f"'{bodies[np.argmax(depths)]}' is up to {100 * max(depths):.0f} cm below it.",
            "Raise base_pos, and let the robot drop.",
        )


def _deepest(poses: Pose, robot: Robot, terrain: Terrain | None) -> list[tuple[float, str]]:
    """For each pose, how far its lowest shape is below the ground, and that shape's body."""
    found = []
    model = compile_scene(Scene(robot=robot, envs=1, control_dt=0.02, substeps=1, exact=True))
    data, floor = mujoco.MjData(model), model.geom(GROUND).id
    shapes = np.flatnonzero(
        (model.geom_bodyid > 0) & (model.geom_contype | model.geom_conaffinity > 0)
    )
    joints = [model.joint(name).qposadr[0] for name in (*robot.joint_names, *robot.passive)]
    ground = Ground(terrain, NumpyArrays()) if terrain else None
    for row in range(min(len(poses.base_pos), STARTS_CHECKED)):
        data.qpos[:7] = *poses.base_pos[row], *poses.base_quat[row]
        data.qpos[joints] = *poses.joint_pos[row], *poses.passive_pos[row]
        mujoco.mj_kinematics(model, data)
        heights = np.array(
            [mujoco.mj_geomDistance(model, data, x, floor, 1e3, None) for x in shapes]
        )
        heights -= ground.under(data.geom_xpos[shapes]) if ground else 0.0
        found.append((-heights.min(), model.body(model.geom_bodyid[shapes[heights.argmin()]]).name))
    return found


def _called(label: str, term: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return term(*arguments)
    except SdrError as error:
        raise InputError(f"{label} failed: {error.cause}", error.fix) from error
    except Exception as error:
        raise InputError(f"{label} raised {type(error).__name__}: {error}") from error
