"""`sdr-os-deploy replay`: a log's commands on the simulated robot, and how the real one differs.

The simulated base is turned as the IMU says, since nothing else would keep its balance. Delay,
gains and joint zeros are then fitted, so that the simulated joints move as the logged ones did.
"""

import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sdr_os_deploy import physics, rotations
from sdr_os_deploy.driver import Floats
from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.log.reader import read_log
from sdr_os_deploy.log.stretch import Stretch, choose

logger = logging.getLogger(__name__)

SECONDS = 4.0
"""That are compared. In much less, one joint's zero cannot be told from another's."""
WARM_UP = 0.6
"""s that are not compared, in which the simulation forgets the base's unknown height and speed."""
GUIDE = 100.0
"""rad/s: the natural frequency of the spring that turns the base."""
SPREAD = {"delay": 0.02, "damping": 0.3, "friction": 0.5, "armature": 1.0, "gain": 0.3, "zero": 0.1}
"""How far each may plausibly be from the model's: s, N m s/rad, N m, two logarithms, and rad."""
NOTABLE = {"delay": 0.02, "gain": 0.3, "zero": 0.05}
INDEPENDENT, PER_STRIDE = 0.1, 5
"""s within which errors count as one. A model's own error repeats with each stride, so only that
many of them narrow the uncertainty."""
DELAYS, ROUNDS = np.arange(0, 0.1, 0.01), 4
POOR_FIT = 0.01
"""rad."""


class Replay:
    def __init__(self, model: str, about: dict[str, Any], stretch: Stretch) -> None:
        import mujoco

        self._mujoco, self._log = mujoco, stretch
        self._robot, self._model = physics.load(model)
        if set(self._robot.joint_names) != set(about["joints"]):
            raise RefusedError(f"{model} has other joints than the log.", "Give another --model.")
        self._data = mujoco.MjData(self._model)
        self._pos, self._vel = physics.addresses(self._model, about["joints"])
        self._drag = self._model.dof_damping[self._vel], self._model.dof_frictionloss[self._vel]
        self._armature = self._model.dof_armature[self._vel]
        self._inertia = 1 / self._model.dof_invweight0[3:6]
        self._effort = np.array(about["effort_limit"])
        self._times = stretch.times - stretch.times[0]
        self._steps = np.arange(0, self._times[-1], physics.STEP)
        mounting = about.get("imu_quat", rotations.IDENTITY)
        quat = np.array([rotations.multiply(q, rotations.inverse(mounting)) for q in stretch.quat])
        # q and -q are one rotation, and an IMU may jump between them.
        quat[1:] *= np.cumprod(np.sign((quat[1:] * quat[:-1]).sum(axis=1)))[:, None]
        gyro = np.array([rotations.rotate(mounting, each) for each in stretch.gyro])
        self._quat, self._gyro = (_at(self._steps, self._times, each) for each in (quat, gyro))

    def errors(self, values: dict[str, Floats]) -> Floats:
        """Simulated less logged joint positions, after the warm-up."""
        model, data, pos, vel = self._model, self._data, self._pos, self._vel
        model.dof_damping[vel] = np.maximum(0, self._drag[0] + values["damping"])
        model.dof_frictionloss[vel] = np.maximum(0, self._drag[1] + values["friction"])
        model.dof_armature[vel] = self._armature * np.exp(values["armature"])
        targets, kp, kd = self._law(float(values["delay"][0]))
        gain, zero = np.exp(values["gain"]), values["zero"]
        targets, kp, kd = targets - zero, kp * gain, kd * gain
        self._mujoco.mj_resetData(model, data)
        qpos, qvel, applied = data.qpos, data.qvel, data.qfrc_applied
        qpos[pos], qvel[vel] = self._log.joint_pos[0] - zero, self._log.joint_vel[0]
        if floating := bool(self._robot.base):
            qpos[2], qpos[3:7], qvel[3:6] = self._robot.height, self._quat[0], self._gyro[0]
        path, effort, turn = np.empty((len(self._steps), len(pos))), self._effort, np.zeros(3)
        for step in range(len(path)):
            if floating:
                self._mujoco.mju_subQuat(turn, self._quat[step], qpos[3:7])
                slip = self._gyro[step] - qvel[3:6]
                applied[3:6] = self._inertia * GUIDE * (GUIDE * turn + 2 * slip)
            path[step] = qpos[pos]
            torque = kp[step] * (targets[step] - path[step]) - kd[step] * qvel[vel]
            applied[vel] = np.minimum(np.maximum(torque, -effort), effort)
            self._mujoco.mj_step(model, data)
        errors = _at(self._times, self._steps, path) + zero - self._log.joint_pos
        return np.asarray(errors[self._times > WARM_UP])

    def _law(self, delay: float) -> Floats:
        """Its mean over each step, so that a delay need be no whole number of steps."""
        law = self._log.law.reshape(len(self._times), -1)
        times = np.concatenate([[-1.0], self._times[1:], self._times[-1:] + 1.0])
        integral = np.cumsum(np.vstack([0 * law[0], law * np.diff(times)[:, None]]), axis=0)
        edges = np.append(self._steps, self._steps[-1] + physics.STEP) - delay
        means = np.diff(_at(edges, times, integral), axis=0) / physics.STEP
        return means.reshape(len(means), 3, -1).swapaxes(0, 1)


def _at(times: Floats, known: Floats, rows: Floats) -> Floats:
    return np.stack([np.interp(times, known, column) for column in rows.T], axis=1)


@dataclass(frozen=True)
class Fit:
    values: dict[str, Floats]
    """The robot's less the model's. Gains are shares of the model's."""
    doubts: dict[str, Floats]
    """Two standard deviations of each."""
    before: Floats
    after: Floats
    """Each joint's root mean square error, rad: of the plain model, and of the fitted one."""

    def notable(self, name: str) -> Any:
        return np.abs(self.values[name]) > np.maximum(NOTABLE[name], self.doubts[name])


def fit(replay: Replay, joints: int) -> Fit:
    from scipy.optimize import approx_fprime, least_squares

    sizes = [joints if name in ("gain", "zero") else 1 for name in SPREAD]

    def named(scaled: Floats) -> dict[str, Floats]:
        parts = zip(SPREAD, np.split(scaled, np.cumsum(sizes)[:-1]), strict=True)
        return {name: SPREAD[name] * part for name, part in parts}

    scaled = np.zeros(sum(sizes))
    before = replay.errors(named(scaled))
    # A stride repeats, so the delay has more than one minimum, and is searched for first.
    starts = [np.append(delay / SPREAD["delay"], scaled[1:]) for delay in DELAYS]
    scaled = min(starts, key=lambda start: _rms(replay.errors(named(start))).mean())
    after = replay.errors(named(scaled))
    # Each round weighs the log against the spreads by the error that the last one left.
    for _ in range(ROUNDS):
        weight = np.sqrt(SECONDS / INDEPENDENT / len(after)) / max(_rms(after).mean(), 1e-3)

        def misfit(scaled: Floats, weight: float = weight) -> Floats:
            return np.append(weight * replay.errors(named(scaled)), scaled)

        # Contacts make the errors rough, so the slopes are taken over long steps.
        found = least_squares(
            lambda x: misfit(x - 1),
            scaled + 1,  # the first trust region is as large as the starting point
            lambda x: approx_fprime(x - 1, misfit, 0.1),
            max_nfev=4,
            ftol=0.02,
        )
        scaled = found.x - 1
        last, after = after, replay.errors(named(scaled))
        if _rms(after).mean() > 0.7 * _rms(last).mean():
            break
    repeats = SECONDS / INDEPENDENT / PER_STRIDE
    doubts = 2 * np.sqrt(repeats * np.diag(np.linalg.inv(found.jac.T @ found.jac)))
    values, margins = named(scaled), named(doubts)
    gain = np.exp(values["gain"])
    values["gain"], margins["gain"] = gain - 1, gain * margins["gain"]
    return Fit(values, margins, _rms(before), _rms(after))


def _rms(errors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(errors**2, axis=0)))


def report(found: Fit, joints: Sequence[str]) -> list[str]:
    values, doubts, width = found.values, found.doubts, max(map(len, joints))
    lines = [f"{'joint':{width}}  gain         zero, rad       error, rad  once fitted"]
    differences = []
    delay = f"{round(1000 * values['delay'][0])} ± {max(1, 1000 * doubts['delay'][0]):.0f} ms"
    if found.notable("delay")[0]:
        differences.append(f"Commands take effect {delay} late.")
    for index, name in enumerate(joints):
        gain, zero = 1 + values["gain"][index], values["zero"][index]
        lines.append(
            f"{name:{width}}  {gain:.2f} ± {doubts['gain'][index]:.2f}  "
            f"{zero:+.3f} ± {doubts['zero'][index]:.3f}  "
            f"{found.before[index]:<10.3f}  {found.after[index]:.3f}"
        )
        if found.notable("gain")[index]:
            differences.append(f"{name} gives {gain:.0%} of the torque that it is asked for.")
        if found.notable("zero")[index]:
            differences.append(
                f"{name} reads {abs(zero):.2f} rad too {'high' if zero > 0 else 'low'}."
            )
    lines.append(f"Delay: {delay}.")
    if found.after.mean() > POOR_FIT:
        lines.append(
            "The fit is poor: the robot also differs in other ways, for which gains and zeros may "
            "stand in. Check that its feet bore its weight, and try another --start."
        )
    return [*lines, "", *(differences or ["No difference stands out."])]


def replay(arguments: Namespace) -> int:
    about, entries = read_log(arguments.log)
    policy, stored = about["policies"][0], about["model"]
    model = arguments.model or (stored if stored and Path(stored).exists() else policy["robot"])
    stretch = choose(entries, policy["joints"], WARM_UP + SECONDS, arguments.start)
    if not stretch:
        raise RefusedError(
            f"{arguments.log} has no {WARM_UP + SECONDS:g} s in which a policy moves the robot.",
            "Record a walk on level ground, or give an earlier --start.",
        )
    simulation = Replay(model, policy, stretch)
    logger.info("Fitting to the log from %.1f to %.1f s.", stretch.times[0], stretch.times[-1])
    found = fit(simulation, len(policy["joints"]))
    print(*report(found, policy["joints"]), sep="\n")
    return int(any(found.notable(name).any() for name in NOTABLE))
