"""Running an exported policy in a batch of trials, and recording what happens."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Dynamics, Exam, Pose, Scene, Terrain
from sdr_os.api.engine import EXACT_STEP
from sdr_os.math.arrays import NumpyArrays
from sdr_os.sim import Sensors

SCREEN_STEP = 0.01
PUSH_TIME = 1.0

Recording = dict[str, NDArray[Any]]
"""Every field of `Readings`, and "targets", each with time as its first axis."""
Commands = Mapping[str, NDArray[np.float64]]


@dataclass(frozen=True, kw_only=True)
class Trials:
    """N trials. All arrays are on the host."""

    seconds: float
    start: Pose
    dynamics: Dynamics
    commands: Commands | Callable[[float, Recording], Commands] = field(default_factory=dict)
    """Fixed, or chosen from each step's time and readings."""
    noise: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """By sensor, (N,) half widths of uniform noise."""
    push: NDArray[np.float64] | None = None
    """(N, 3) added to the base's velocity after one second, in the frame of its heading."""
    terrain: Terrain | None = None
    until: Callable[[Recording], bool] | None = None
    """Ends all trials early, given a step's readings."""


def run_trials(exam: Exam, trials: Trials) -> Recording:
    count, dt = len(trials.dynamics.delay), exam.controller.metadata["control_dt"]
    exact = exam.stage != "screen"
    engine = exam.build_engine(
        Scene(
            robot=exam.robot,
            envs=count,
            control_dt=dt,
            substeps=max(1, round(dt / (EXACT_STEP if exact else SCREEN_STEP))),
            exact=exact,
            terrain=trials.terrain,
            threads=exam.threads,
        )
    )
    arrays, random = engine.arrays, np.random.default_rng(exam.seed)
    start = Pose(**{name: arrays.asarray(value) for name, value in vars(trials.start).items()})
    engine.set_dynamics(trials.dynamics)
    engine.reset(arrays.asarray(np.ones(count, dtype=bool)), start)

    sensors = Sensors(trials.dynamics, NumpyArrays())
    frames, frame, state = [], engine.readings.on_host(arrays), exam.controller.start(count)
    for step in range(round(trials.seconds / dt)):
        commands = trials.commands
        if callable(commands):
            commands = commands(step * dt, frame)
        sensed = {**frame, **commands, **sensors.measure(frame)}
        for name, width in trials.noise.items():
            sensed[name] = sensed[name] + width[:, None] * random.uniform(-1, 1, sensed[name].shape)
        targets, state = exam.controller(sensed, state)
        if trials.push is not None and step == round(PUSH_TIME / dt):
            engine.push(arrays.asarray(_by_heading(frame["base_quat"], trials.push)))
        engine.step(arrays.asarray(targets))
        frame = engine.readings.on_host(arrays)
        frames.append({**frame, "targets": targets})
        if trials.until and trials.until(frame):
            break
    return {name: np.stack([each[name] for each in frames]) for name in frames[0]}


def heading(quat: NDArray[Any]) -> NDArray[np.float64]:
    """The angle from +x to where each base looks, seen from above."""
    w, x, y, z = quat.T
    return np.asarray(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))


def _by_heading(quat: NDArray[Any], vector: NDArray[np.float64]) -> NDArray[np.float64]:
    turned = (vector[:, 0] + 1j * vector[:, 1]) * np.exp(1j * heading(quat))
    return np.stack([turned.real, turned.imag, vector[:, 2]], axis=1)
