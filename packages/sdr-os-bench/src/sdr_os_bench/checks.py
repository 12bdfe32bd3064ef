"""Whether what is timed is right. Each check runs the fast path at its timed size."""

from typing import Any, cast

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from sdr_os.api import (
    Array,
    Arrays,
    Dynamics,
    Engine,
    Pose,
    Readings,
    Scene,
    Tensors,
)
from sdr_os.conformance.reference import Values
from sdr_os.math.arrays import NumpyArrays, derive_seed
from sdr_os.plugins.engines import REFERENCE_ENGINE
from sdr_os.sim.ground import ground_shapes
from sdr_os.sim.mujoco_scene import compile_scene
from sdr_os.sim.objects import object_names
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.scenes import draw_dynamics, scene_for
from sdr_os.training.setup import Setup
from sdr_os_bench.records import Agreement

# Limits on the mean error, as a share of the reference's mean size.
ROUNDING = 1e-4
OTHER_SOLVER = 0.25
"""Another engine's contacts differ. Joints in the wrong order, or still, give 1 or more."""

NOT_FINITE = 1e30
"""Stands for the error of a result that is not a number, since JSON has no infinity."""
PHYSICS_STEPS, PHYSICS_ENVS = 10, 16


def agreement(found: ArrayLike, wanted: ArrayLike, reference: str, tolerance: float) -> Agreement:
    ours, theirs = (np.asarray(each, dtype=np.float64).ravel() for each in (found, wanted))
    errors = np.nan_to_num(np.abs(ours - theirs), nan=NOT_FINITE, posinf=NOT_FINITE)
    varies = errors.max() < NOT_FINITE and ours.std() > 0 and theirs.std() > 0
    return Agreement(
        reference=reference,
        max_abs_error=errors.max(),
        mean_abs_error=errors.mean(),
        correlation=np.corrcoef(ours, theirs)[0, 1] if varies else float(errors.max() == 0),
        relative_error=errors.mean() / np.fmax(np.abs(theirs).mean(), 1e-12),
        tolerance=tolerance,
    )


def random_actions(setup: Setup, steps: int) -> Values:
    """(steps, N, A), as an untrained policy takes them."""
    shape = (steps, setup.environment.envs, setup.environment.actions)
    return np.random.default_rng(0).normal(0, setup.plan.settings.network.initial_std, shape)


def random_targets(setup: Setup, steps: int) -> Values:
    per_joint = setup.plan.task.robot.per_joint
    return per_joint("default") + per_joint("action_scale") * random_actions(setup, steps)


def check_physics(setup: Setup) -> Agreement:
    """How the joints move from where the environments now stand, against `mj_step`."""
    plan, engine, envs = setup.plan, setup.environment.engine, setup.environment.envs
    arrays, before, targets = engine.arrays, engine.state(), random_targets(setup, PHYSICS_STEPS)
    now = engine.readings.on_host(arrays)
    start = {name: now[name] for name in ("base_pos", "base_quat", "joint_pos", "passive_pos")}
    start |= {name: now[name] for name in ("object_pos", "object_quat") if plan.task.objects}
    engine.set_dynamics(Dynamics.nominal(envs))
    pose = Pose(**{name: arrays.asarray(array) for name, array in start.items()})
    engine.reset(arrays.asarray(np.ones(envs, dtype=bool)), pose)
    path = []
    for row in targets:
        engine.step(arrays.asarray(row))
        path.append(arrays.to_numpy(engine.readings.joint_pos))
    engine.set_dynamics(draw_dynamics(plan.task, envs, derive_seed(plan.seed)))
    engine.load_state(before)

    chosen = np.unique(np.linspace(0, envs - 1, PHYSICS_ENVS, dtype=int))
    some = Pose(**{name: array[chosen] for name, array in start.items()})
    wanted = _plain_physics(scene_for(plan.task, len(chosen), 1), some, targets[:, chosen])
    tolerance = ROUNDING if plan.engine.name == REFERENCE_ENGINE else OTHER_SOLVER
    found = np.stack(path)[:, chosen]
    return agreement(found - some.joint_pos, wanted - some.joint_pos, "an mj_step loop", tolerance)


def _plain_physics(scene: Scene, start: Pose, targets: Values) -> Values:
    """Joint positions (T, N, J), one robot after another, with ideal joints and motors."""
    robot, model, path = scene.robot, compile_scene(scene), np.empty_like(targets)
    model.geom_friction[ground_shapes(model), 0] = Dynamics.nominal(1).friction
    for name in robot.joint_names:
        model.joint(name).damping = model.joint(name).frictionloss = 0
    for env in range(scene.envs):
        data = mujoco.MjData(model)
        if robot.base:
            data.qpos[:7] = (*start.base_pos[env], *start.base_quat[env])
        angles = (*start.joint_pos[env], *start.passive_pos[env])
        for name, angle in zip((*robot.joint_names, *robot.passive), angles, strict=True):
            data.joint(name).qpos = angle
        for index, name in enumerate(object_names(scene.objects)):
            data.joint(name).qpos = (*start.object_pos[env, index], *start.object_quat[env, index])
        for step, row in enumerate(targets[:, env]):
            data.ctrl = row.astype(np.float32)
            for _ in range(scene.substeps):
                mujoco.mj_step(model, data)
            path[step, env] = [data.joint(name).qpos[0] for name in robot.joint_names]
    return path


def check_task(setup: Setup) -> dict[str, Agreement]:
    """The physics; then the task's step, against itself run eagerly in float64.

    That takes the same readings and the same random draws.
    """
    physics, fast, arrays = check_physics(setup), setup.environment, setup.environment.arrays
    engine, tap = fast.engine, _Tap(fast.engine)
    echo = _Echo(tap, scene_for(fast.task, fast.envs, 1))
    # The same seed gives the same errors of the sensors.
    plain = TaskEnvironment(fast.task, echo, derive_seed(setup.plan.seed))
    found: dict[str, list[Array]] = {"reward": [], "observation": []}
    wanted: dict[str, list[Array]] = {name: [] for name in found}
    fast.engine = cast(Engine, tap)
    try:
        for seed, actions in enumerate(random_actions(setup, 4)):
            plain.load_state(fast.state())
            for environment, results in ((fast, found), (plain, wanted)):
                arrays.seed(seed)
                environment.step(environment.arrays.asarray(actions))
                for name, rows in results.items():
                    rows.append(environment.arrays.to_numpy(getattr(environment, name)))
    finally:
        fast.engine = engine
    reference = "the task in float64"
    parts = {name: agreement(found[name], wanted[name], reference, ROUNDING) for name in found}
    return {"joints' motion": physics, **parts}


class _Float64(NumpyArrays):
    """Its random numbers come from another library's stream."""

    def __init__(self, source: Arrays) -> None:
        self._source = source
        super().__init__()

    def asarray(self, values: ArrayLike) -> Array:
        array = np.array(values)
        return array.astype(np.float64) if array.dtype.kind == "f" else array

    def zeros(self, *shape: int) -> Array:
        return np.zeros(shape)

    def uniform(self, *shape: int) -> Array:
        return self.asarray(self._source.to_numpy(self._source.uniform(*shape)))

    def normal(self, *shape: int) -> Array:
        return self.asarray(self._source.to_numpy(self._source.normal(*shape)))


class _Tap:
    """An engine that keeps what it read after its latest step, and after its latest reset."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.after_step = self.after_reset = self._read()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def step(self, targets: Array) -> None:
        self._engine.step(targets)
        self.after_step = self._read()

    def reset(self, which: Array, pose: Pose) -> None:
        self._engine.reset(which, pose)
        self.after_reset = self._read()

    def _read(self) -> Tensors:
        return self._engine.readings.on_host(self.arrays)


class _Echo:
    """An engine that simulates nothing, and reads what a tapped one has read."""

    def __init__(self, tap: _Tap, scene: Scene) -> None:
        self._tap = tap
        self.arrays: Arrays = _Float64(tap.arrays)
        self.readings = Readings.allocate(scene, self.arrays)
        self.reset()

    def step(self, *_: Any, **__: Any) -> None:
        self._show(self._tap.after_step)

    def reset(self, *_: Any, **__: Any) -> None:
        self._show(self._tap.after_reset)

    set_dynamics = push = load_state = reset

    def state(self) -> Tensors:
        return {}

    def _show(self, readings: Tensors) -> None:
        for name, array in readings.items():
            getattr(self.readings, name)[...] = array
