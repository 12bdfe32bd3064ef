"""An engine's step against MuJoCo's bare batch call, from the same states and in turns."""

from dataclasses import replace
from time import perf_counter
from typing import Literal

import numpy as np

from sdr_os.api import Array, Engine, Pose, Scene
from sdr_os.math.arrays import NumpyArrays
from sdr_os.plugins.engines import objection, refusal
from sdr_os.sim import standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks.machinery.scenes import draw_dynamics
from sdr_os.training.plan import Plan
from sdr_os_bench.cases import Overrides, plan_for
from sdr_os_bench.targets.report import Cell, Report, at_least

LEAST_GAINS = {"feet": 15, "all": 6}
STEPS = 25
"""In a turn. Each turn starts afresh, since robots without a policy do not stay up for long."""


def physics_against_mujoco(settings: Overrides, seconds: float) -> Report:
    plan, rows, checks = plan_for(settings), list[dict[str, Cell]](), []
    trials: list[tuple[str, Literal["feet", "all"], bool]] = [
        ("feet only", "feet", False),
        ("all shapes", "all", False),
        ("all shapes, tumbling", "all", True),
    ]
    for name, collisions, tumbling in trials:
        ours, theirs = _speeds(plan, replace(plan.scene, collisions=collisions), tumbling, seconds)
        rows.append(
            {"collisions": name, "steps/s": ours, "mujoco.batch": theirs, "times": ours / theirs}
        )
        if not tumbling:
            checks.append(at_least(LEAST_GAINS[collisions], name, ours / theirs, "times"))
    return Report.of(plan, checks, rows)


class BarePhysics:
    """MuJoCo's own call, with no delay, motor curve or readings around it."""

    def __init__(self, plan: Plan, scene: Scene, seed: int) -> None:
        self._engine, self._scene = MujocoEngine(scene), scene
        self._engine.set_dynamics(draw_dynamics(plan.task, scene.envs, seed))

    def time(self, start: Pose, targets: list[Array]) -> float:
        """Both are on the host."""
        substeps = self._scene.substeps
        held = [np.repeat(each[:, None], substeps, 1).astype(float) for each in targets]
        self._engine.reset(np.ones(self._scene.envs, dtype=bool), start)
        began = perf_counter()
        for control in held:
            self._engine.batch.rollout(substeps, control)
        return perf_counter() - began


def _speeds(plan: Plan, scene: Scene, tumbling: bool, seconds: float) -> tuple[float, float]:
    """Control steps a second, towards the random targets of an untrained policy."""
    if reason := objection(plan.engine, scene):
        raise refusal(plan.engine, scene, reason)
    device, robot, random = plan.backend.start(plan.settings), scene.robot, np.random.default_rng(0)
    engine: Engine = plan.engine.create(scene, plan.device_for_engine(device))
    engine.set_dynamics(draw_dynamics(plan.task, scene.envs, 0))
    bare = BarePhysics(plan, scene, 0)
    start = standing_pose(robot, scene.envs, NumpyArrays(), scene.objects)
    if tumbling:
        turns = random.normal(size=(scene.envs, 4))
        start.base_quat[...] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
    spread = robot.per_joint("action_scale") * plan.settings.network.initial_std
    targets = list(start.joint_pos + spread * random.normal(size=(STEPS, *start.joint_pos.shape)))
    asarray = engine.arrays.asarray
    own_start = Pose(**{name: asarray(values) for name, values in vars(start).items()})
    own_targets, laps = list(map(asarray, targets)), list[tuple[float, float]]()
    # The first turn only warms up.
    while len(laps) < 2 or np.sum(laps[1:]) < seconds:
        engine.reset(asarray(np.ones(scene.envs, dtype=bool)), own_start)
        began = perf_counter()
        for each in own_targets:
            engine.step(each)
        device.synchronize()
        laps.append((perf_counter() - began, bare.time(start, targets)))
    ours, theirs = STEPS * scene.envs / np.mean(laps[1:], axis=0)
    return float(ours), float(theirs)
