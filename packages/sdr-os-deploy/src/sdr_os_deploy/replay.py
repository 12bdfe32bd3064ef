"""`sdr-os-deploy replay`: a log's commands on the simulated robot, and how the real one differs.

The simulated base is turned as the IMU says, since nothing else would keep its balance. Delay,
gains and joint zeros are then fitted, so that the simulated joints move as the logged ones did.
"""

import logging
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sdr_os_deploy import physics, rotations
from sdr_os_deploy.driver import Floats
from sdr_os_deploy.errors import RefusedError
from sdr_os_deploy.log import COMMAND, READING
from sdr_os_deploy.log.reader import Entry, read_log

logger = logging.getLogger(__name__)

WARM_UP = 0.6
"""s that are not compared, in which the simulation forgets the base's unknown height and speed."""
LONGEST_GAP = 0.1
LEAST_MOTION = 0.2
"""rad/s, the root mean square over joints and time."""
SPREAD = {"delay": 0.02, "damping": 0.3, "friction": 0.5, "gain": 0.3, "zero": 0.1}
"""How far each may plausibly be from the model's: s, N m s/rad, N m, as a logarithm, and rad."""
NOTABLE = {"delay": 0.02, "gain": 0.2, "zero": 0.05}
INDEPENDENT = 0.1
"""s. Errors that are closer in time count as one, for the uncertainty."""


@dataclass(frozen=True)
class Stretch:
    """A part of a log in which a policy ran. Each array has a row for each time."""

    times: Floats
    joint_pos: Floats
    joint_vel: Floats
    quat: Floats
    gyro: Floats
    law: Floats
    """T x 3 x J: the targets, kp and kd that were sent."""


def liveliest(entries: Iterable[Entry], joints: Sequence[str], seconds: float) -> Stretch | None:
    """The stretch of at most that length in which the joints moved most."""
    runs: list[list[Floats]] = [[]]
    reading: dict[str, Any] = {}
    for topic, time, message in entries:
        if topic == READING:
            reading = message
        elif topic == COMMAND and message["state"] == "policy":
            parts = [reading["joint_pos"], reading["joint_vel"]]
            parts += [message[name] for name in ("targets", "kp", "kd")]
            quat = reading["quat"].values() if "quat" in reading else rotations.IDENTITY
            gyro = reading["gyro"].values() if "gyro" in reading else (0, 0, 0)
            if runs[-1] and time - runs[-1][-1][0] > LONGEST_GAP:
                runs.append([])
            row = [time, *quat, *gyro, *(part[name] for part in parts for name in joints)]
            runs[-1].append(np.array(row))
    best, most = None, -1.0
    for rows in (np.array(run) for run in runs if run and run[-1][0] - run[0][0] > 2 * WARM_UP):
        times, columns = rows[:, 0], rows[:, 8:].reshape(len(rows), 5, -1)
        motion = np.cumsum(np.abs(columns[:, 1]).sum(axis=1))
        ends = np.searchsorted(times, times + seconds + WARM_UP) - 1
        start = int(np.argmax(motion[ends] - motion))
        if (moved := motion[ends[start]] - motion[start]) > most:
            kept = slice(start, ends[start] + 1)
            imu, part, most = rows[kept], columns[kept], moved
            best = Stretch(
                times[kept], part[:, 0], part[:, 1], imu[:, 1:5], imu[:, 5:8], part[:, 2:]
            )
    return best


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
        targets, kp, kd = self._law(float(values["delay"][0]))
        gain, zero = np.exp(values["gain"]), values["zero"]
        targets, kp, kd = targets - zero, kp * gain, kd * gain
        self._mujoco.mj_resetData(model, data)
        qpos, qvel, applied = data.qpos, data.qvel, data.qfrc_applied
        qpos[pos], qvel[vel] = self._log.joint_pos[0] - zero, self._log.joint_vel[0]
        if floating := bool(self._robot.base):
            qpos[2] = self._robot.height
        path, effort = np.empty((len(self._steps), len(pos))), self._effort
        for step in range(len(path)):
            if floating:
                qpos[3:7], qvel[3:6] = self._quat[step], self._gyro[step]
            path[step] = qpos[pos]
            torque = kp[step] * (targets[step] - path[step]) - kd[step] * qvel[vel]
            applied[vel] = np.minimum(np.maximum(torque, -effort), effort)
            self._mujoco.mj_step(model, data)
        errors = _at(self._times, self._steps, path) + zero - self._log.joint_pos
        return errors[self._times > WARM_UP]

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
    doubts: dict[str, Floats]
    """Two standard deviations of each."""
    before: Floats
    after: Floats
    """Each joint's root mean square error, rad: of the plain model, and of the fitted one."""

    def notable(self, name: str) -> Any:
        return np.abs(self.values[name]) > np.maximum(NOTABLE[name], self.doubts[name])


def fit(replay: Replay, joints: int, seconds: float) -> Fit:
    from scipy.optimize import approx_fprime, least_squares

    sizes = [joints if name in ("gain", "zero") else 1 for name in SPREAD]

    def named(scaled: Floats) -> dict[str, Floats]:
        parts = zip(SPREAD, np.split(scaled, np.cumsum(sizes)[:-1]), strict=True)
        return {name: SPREAD[name] * part for name, part in parts}

    scaled = np.zeros(sum(sizes))
    before = after = replay.errors(named(scaled))
    # The second round weighs the log against the spreads by the error that the first one left.
    for _ in range(2):
        weight = np.sqrt(seconds / INDEPENDENT / len(after)) / max(_rms(after).mean(), 1e-3)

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
        after = replay.errors(named(scaled))
    doubts = 2 * np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)))
    return Fit(named(scaled), named(doubts), _rms(before), _rms(after))


def _rms(errors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(errors**2, axis=0)))


def report(found: Fit, joints: Sequence[str]) -> list[str]:
    values, doubts, width = found.values, found.doubts, max(map(len, joints))
    lines = [f"{'joint':{width}}  gain         zero, rad       error, rad  once fitted"]
    differences = []
    delay = f"{1000 * values['delay'][0]:.0f} ± {max(1, 1000 * doubts['delay'][0]):.0f} ms"
    if found.notable("delay")[0]:
        differences.append(f"Commands take effect {delay} late.")
    for index, name in enumerate(joints):
        gain, zero = np.exp(values["gain"][index]), values["zero"][index]
        lines.append(
            f"{name:{width}}  {gain:.2f} ± {gain * doubts['gain'][index]:.2f}  "
            f"{zero:+.3f} ± {doubts['zero'][index]:.3f}  "
            f"{found.before[index]:<10.3f}  {found.after[index]:.3f}"
        )
        if found.notable("gain")[index]:
            differences.append(f"{name} gives {gain:.0%} of the torque that it is asked for.")
        if found.notable("zero")[index]:
            differences.append(
                f"{name} reads {abs(zero):.2f} rad too {'high' if zero > 0 else 'low'}."
            )
    return [*lines, f"Delay: {delay}.", "", *(differences or ["No difference stands out."])]


def replay(arguments: Namespace) -> int:
    about, entries = read_log(arguments.log)
    policy, stored = about["policies"][0], about["model"]
    model = arguments.model or (stored if stored and Path(stored).exists() else policy["robot"])
    stretch = liveliest(entries, policy["joints"], arguments.seconds)
    if not stretch or np.sqrt(np.mean(stretch.joint_vel**2)) < LEAST_MOTION:
        raise RefusedError(
            f"no policy moves the robot in {arguments.log}.",
            "Record a few seconds in which it walks on level ground.",
        )
    simulation = Replay(model, policy, stretch)
    seconds = stretch.times[-1] - stretch.times[0] - WARM_UP
    logger.info("Fitting %s to the log's liveliest %.1f s.", policy["robot"], seconds)
    found = fit(simulation, len(policy["joints"]), seconds)
    print(*report(found, policy["joints"]), sep="\n")
    return int(any(found.notable(name).any() for name in NOTABLE))
