"""Running an exported policy in a batch of trials, and recording what happens."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdr_os.api import Box, Dynamics, Engine, Exam, InputError, Pose, Readings, Scene, Terrain
from sdr_os.api.engine import EXACT_STEP
from sdr_os.errors import suggest
from sdr_os.math.arrays import NumpyArrays
from sdr_os.sim import Sensors, standing_pose
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.sim.self_collision import leg_pairs
from sdr_os.tasks.machinery.bodies import Tracked
from sdr_os.tasks.machinery.scenes import scene_for
from sdr_os.tasks.machinery.sensors import Sensor
from sdr_os.tasks.machinery.state import State, Term
from sdr_os.tasks.machinery.task import OWN_TEST
from sdr_os.tasks.machinery.validation import check_poses, tried

SCREEN_STEP, BULK_STEP = 0.01, 0.005
POSES = ("base_pos", "base_quat", "joint_pos", "passive_pos")
"""The readings that a replay needs."""
OBJECT_POSES = ("object_pos", "object_quat", "object_size")
"""And what it needs of objects, if there are any. The last is not a reading."""
COMMAND = "command"

Recording = dict[str, NDArray[Any]]
"""Every field of `Readings`, "targets", "command/NAME" for each of the policy's commands, and each
recorded term, as (steps, trials, ...)."""
Commands = Mapping[str, ArrayLike]


@dataclass(frozen=True, kw_only=True)
class Trials:
    """N trials. All arrays are NumPy's."""

    seconds: float
    start: Pose
    """Such as `standing_pose(robot, N)`."""
    dynamics: Dynamics | None = None
    """Such as a `Randomisation` draws. By default, ideal motors and joints."""
    commands: Commands | Callable[[float, Recording], Commands] = field(default_factory=dict)
    """(N, parts) by name: fixed, or chosen from each step's time and readings. Others rest."""
    noise: Mapping[str, ArrayLike] = field(default_factory=dict)
    """By sensor, the half width of uniform noise: one for all, or (N,)."""
    push: NDArray[np.float64] | None = None
    """(N, 3) added to the base's velocity, in the frame of its heading."""
    push_times: ArrayLike = 1.0
    """When, s: one time for all, or (N,). With (K, N) times and a push of (K, N, 3), K times."""
    terrain: Terrain | None = None
    objects: tuple[Box, ...] = ()
    """They lie in their places, unless the start has them: `standing_pose(..., objects=...)`."""
    self_collision: bool | Literal["legs"] = True
    """With "legs", only one leg with another."""
    bodies: tuple[str, ...] = ()
    """Those that recorded terms read. The task's own are there too, if the task is known."""
    record: Mapping[str, Term] = field(default_factory=dict)
    """Terms to evaluate after each step. Their state has no actions, phase or reference."""
    until: Callable[[Recording], bool] | None = None
    """Ends all trials early, given a step's readings."""
    keep: tuple[str, ...] | None = None
    """The readings to record. By default all, with the targets and commands."""
    rolling_friction: tuple[float, float] | None = None
    """The ground's torsional and rolling friction, m. Such trials always run in MuJoCo."""
    bulk: bool = False
    """These are too many to wait for MuJoCo. They run in the compiled engine, in 5 ms steps,
    unless `eval` is given an engine."""


def run_trials(exam: Exam, trials: Trials) -> Recording:
    """Run the exported policy in exact physics; in a screen, in training's."""
    start = _start(exam, trials)
    count, random = len(start.joint_pos), np.random.default_rng(exam.seed)
    bodies = Tracked.of(exam.robot, (*trials.bodies, *(exam.task.bodies if exam.task else ())))
    scene, dynamics = _scene(exam, trials, bodies), trials.dynamics or Dynamics.nominal(count)
    if len(dynamics.delay) != count:
        raise InputError(f"{count} trials have the dynamics of {len(dynamics.delay)} robots.")
    engine, terms = _builder(exam, trials)(scene), _Terms(exam, trials, scene, bodies)
    arrays, dt = engine.arrays, scene.control_dt
    start = Pose(**{name: arrays.asarray(value) for name, value in vars(start).items()})
    engine.set_dynamics(dynamics)
    engine.reset(arrays.asarray(np.ones(count, dtype=bool)), start)

    imperfect, noise = Sensors(dynamics, NumpyArrays()), {**terms.noise, **trials.noise}
    frames, frame, memory = [], engine.readings.on_host(arrays), exam.controller.start(count)
    terms.begin(frame)
    pushes, poses = _pushes_by_step(trials, count, dt), []
    sizes = np.tile([box.size for box in trials.objects], (count, 1, 1))
    shown = POSES + OBJECT_POSES * bool(trials.objects)
    for step in range(max(1, round(trials.seconds / dt))):
        asked = trials.commands(step * dt, frame) if callable(trials.commands) else trials.commands
        commands = terms.command(asked)
        sensed = {**frame, **imperfect.measure(frame), **terms.sense(), **commands}
        for name, width in noise.items():
            if name not in sensed:
                cause = f"the test has noise for '{name}', which is no sensor."
                raise InputError(cause, suggest(name, sensed))
            spread = np.reshape(width, (-1, 1)) * random.uniform(-1, 1, sensed[name].shape)
            sensed[name] = sensed[name] + spread
        targets, memory = exam.controller(sensed, memory)
        if step in pushes:
            engine.push(arrays.asarray(_by_heading(frame["base_quat"], pushes[step])))
        engine.step(arrays.asarray(targets))
        frame = engine.readings.on_host(arrays)
        given = terms.as_given(commands)
        whole = {**frame, "targets": targets, **given} | (
            {"object_size": sizes} if sizes.size else {}
        )
        frames.append({name: whole[name] for name in trials.keep or whole} | terms.record(frame))
        if exam.stage != "screen":
            poses.append({name: whole[name] for name in (*shown, *given)})
        if trials.until and trials.until(frame):
            break
    if poses:
        exam._recorded.append((_stacked(poses), trials.terrain))
    return _stacked(frames)


def _stacked(frames: list[Recording]) -> Recording:
    return {name: np.stack([each[name] for each in frames]) for name in frames[0]}


def heading(quat: NDArray[Any]) -> NDArray[np.float64]:
    """The angle from +x to where each base looks, seen from above."""
    w, x, y, z = quat.T
    return np.asarray(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))


def _pushes_by_step(trials: Trials, count: int, dt: float) -> dict[int, NDArray[np.float64]]:
    if trials.push is None:
        return {}
    pushes = np.reshape(trials.push, (-1, *np.shape(trials.push)[-2:]))
    steps = np.broadcast_to(np.rint(np.divide(trials.push_times, dt)), (len(pushes), count))
    return {int(step): (pushes * (steps == step)[..., None]).sum(0) for step in np.unique(steps)}


def _builder(exam: Exam, trials: Trials) -> Callable[[Scene], Engine]:
    if trials.rolling_friction:
        return MujocoEngine
    return (trials.bulk and exam.build_bulk_engine) or exam.build_engine


def _by_heading(quat: NDArray[Any], vector: NDArray[np.float64]) -> NDArray[np.float64]:
    turned = (vector[:, 0] + 1j * vector[:, 1]) * np.exp(1j * heading(quat))
    return np.stack([turned.real, turned.imag, vector[:, 2]], axis=1)


def _is_own_test(exam: Exam) -> bool:
    """Written for this very task. Another test may be given any policy."""
    return bool(exam.task and exam.task.metadata.get(OWN_TEST))


def _start(exam: Exam, trials: Trials) -> Pose:
    """With a row for each trial, where one was given for all."""
    if not isinstance(trials.start, Pose) or np.ndim(trials.start.joint_pos) != 2:
        fix = "Change the arrays of standing_pose(robot, N)."
        raise InputError("the start of trials must be a Pose, with joint_pos (N, joints).", fix)
    start = standing_pose(exam.robot, len(trials.start.joint_pos), objects=trials.objects)
    placed = np.shape(trials.start.object_pos)[1:2] not in ((), (0,))
    if placed and not trials.objects:
        raise InputError("the start of trials has objects, and they have none.", "Set `objects`.")
    for name, values in vars(trials.start).items():
        if placed or not name.startswith("object_"):
            getattr(start, name)[...] = values
    # The test's own cases are rehearsed before training. One unlucky draw must not end a run.
    if _is_own_test(exam) and exam.seed == 0:
        check_poses("the test's start", start, exam.robot, trials.terrain)
    return start


def _scene(exam: Exam, trials: Trials, bodies: Tracked) -> Scene:
    dt, is_screen = exam.controller.metadata["control_dt"], exam.stage == "screen"
    is_bulk = trials.bulk and exam.build_bulk_engine is not None
    training = scene_for(exam.task, 1, 1) if is_screen and exam.task else None
    step = SCREEN_STEP if is_screen else BULK_STEP if is_bulk else EXACT_STEP
    if training:
        step = min(step, max(BULK_STEP, training.control_dt / training.substeps))
    exact, collisions = step == EXACT_STEP, training.collisions if training else None
    own_pairs = bool(trials.self_collision) and (
        training.self_collision if training else not is_screen
    )
    if trials.self_collision == "legs" and not is_screen:
        own_pairs = leg_pairs(exam.robot)
    return Scene(
        robot=exam.robot,
        envs=len(trials.start.joint_pos),
        control_dt=dt,
        substeps=max(1, round(dt / step)),
        exact=exact,
        collisions="all" if is_bulk and not is_screen else collisions,
        self_collision=own_pairs,
        bodies=bodies.carriers,
        objects=trials.objects,
        terrain=trials.terrain,
        threads=exam.threads,
        options={"rolling_friction": trials.rolling_friction} if trials.rolling_friction else {},
    )


class _Terms:
    """The task's sensors and the recorded terms, on a copy of the engine's readings."""

    def __init__(self, exam: Exam, trials: Trials, scene: Scene, bodies: Tracked) -> None:
        metadata, arrays = exam.controller.metadata, NumpyArrays()
        arrays.seed(exam.seed)
        known: Mapping[str, Sensor] = exam.task.sensors if exam.task else {}
        for name in sorted(metadata.get("sensors", {}).keys() - known.keys()):
            raise InputError(
                f"the policy reads the sensor '{name}', and nothing provides it.",
                "Give --test a file whose `build` or `derive` declares that sensor.",
            )
        self._sensors = {name: known[name] for name in metadata.get("sensors", {})}
        self.noise = {name: sensor.noise for name, sensor in self._sensors.items() if sensor.noise}
        self._only_commands = exam.task.commands if _is_own_test(exam) else None
        self._recorded, self._readings = trials.record, Readings.allocate(scene, arrays)
        self._rest = metadata.get("inputs_at_rest", {})
        self._is_used = bool(self._sensors or trials.record)
        self._commands = {
            name: arrays.zeros(scene.envs, len(ranges)) + self._rest.get(name, 0.0)
            for name, ranges in metadata.get("input_ranges", {}).items()
        }
        self._at_rest = {name: values.copy() for name, values in self._commands.items()}
        robot, dt, terrain = scene.robot, scene.control_dt, scene.terrain
        self._state = State(robot, self._readings, arrays, self._commands, dt, terrain, bodies)

    def begin(self, frame: Recording) -> None:
        if self._is_used:
            self._read(frame)
            self._state.restart(np.zeros((len(self._state.time), 1)))

    def command(self, asked: Commands) -> Recording:
        """The commands in full. One for all trials will do."""
        count, full = len(self._state.time), {}
        for name, values in asked.items():
            if self._only_commands is not None and name not in self._only_commands:
                cause = f"the test gives the command '{name}', which the task does not have."
                raise InputError(cause, suggest(name, self._only_commands))
            parts = len(self._rest[name]) if name in self._rest else np.atleast_1d(values).shape[-1]
            if np.shape(values) not in ((parts,), (1, parts), (count, parts)):
                raise InputError(
                    f"the test gives the command '{name}' the shape {np.shape(values)}.",
                    f"It must be ({count}, {parts}).",
                )
            self._commands[name] = full[name] = np.broadcast_to(values, (count, parts))
        return full

    def as_given(self, commands: Recording) -> Recording:
        """A copy of each of the policy's commands, under its name in a recording."""
        return {
            f"{COMMAND}/{name}": np.array(commands.get(name, rest), dtype=np.float32)
            for name, rest in self._at_rest.items()
        }

    def sense(self) -> Recording:
        return {
            name: tried(f"the sensor '{name}'", sensor.biased(name), self._state, len(sensor.rest))
            for name, sensor in self._sensors.items()
        }

    def record(self, frame: Recording) -> Recording:
        if self._is_used:
            self._read(frame)
            self._state.refresh()
        return {name: np.array(term(self._state)) for name, term in self._recorded.items()}

    def _read(self, frame: Recording) -> None:
        for name, values in frame.items():
            getattr(self._readings, name)[...] = values
