"""A policy's joints among a robot's motors, and the limits that every command keeps."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sdr_os_deploy.driver import Floats, Motor, MotorCommand, Reading, State
from sdr_os_deploy.kinds import Metadata

ROUNDING = 1e-6
"""rad: more than float32 can move a target, so that none lands outside its limit."""


class Joints:
    """Every array is in the motors' order. Of two limits, the tighter counts."""

    def __init__(self, motors: Sequence[Motor], metadata: Metadata) -> None:
        self.names = [motor.name for motor in motors]
        self.driven = np.array([self.names.index(name) for name in metadata["joints"]])
        """The motor of each of the policy's joints."""

        def figures(name: str) -> tuple[Floats, Floats]:
            """The motors' own, and the same with the policy's in place."""
            own = np.array([getattr(motor, name) for motor in motors], float)
            return own, self.merge(own, metadata["position_limits" if name == "limits" else name])

        limits = np.array(figures("limits"))
        self.lowest = limits[:, :, 0].max(axis=0) + ROUNDING
        self.highest = limits[:, :, 1].min(axis=0) - ROUNDING
        self.effort_limit = np.minimum(*figures("effort_limit"))
        self.velocity_limit = np.minimum(*figures("velocity_limit"))
        kp, kd = figures("kp"), figures("kd")
        self._gains = {"policy": (kp[1], kd[1]), "stand": (np.maximum(*kp), np.maximum(*kd))}
        held = [metadata["held_joints"].get(motor.name, motor.hold) for motor in motors]
        start = metadata.get("start_joint_pos", metadata["default_joint_pos"])
        self._pose = self.merge(np.array(held, float), start)
        within = np.clip(np.nan_to_num(self._pose), self.lowest, self.highest)
        self.damping = MotorCommand(within, np.zeros(len(motors)), kd[0], "damping")

    def merge(self, others: Floats, driven: ArrayLike) -> Floats:
        merged = others.copy()
        merged[self.driven] = driven
        return merged

    def start_pose(self, present: Floats) -> Floats:
        return np.clip(
            np.where(np.isnan(self._pose), present, self._pose), self.lowest, self.highest
        )

    def command(self, state: State, targets: Floats, reading: Reading) -> MotorCommand:
        """The nearest targets that are within the limits of both position and torque."""
        kp, kd = self._gains[state]
        braking, effort = kd * reading.joint_vel, self.effort_limit
        neutral, reach = reading.joint_pos + braking / kp, effort / kp
        targets = np.minimum(np.maximum(targets, neutral - reach), neutral + reach)
        targets = np.minimum(np.maximum(targets, self.lowest), self.highest)
        # Where no target meets both, as for a joint beyond its limit, the gains give way.
        share = reach / np.maximum(np.abs(targets - neutral) - ROUNDING, reach)
        return MotorCommand(targets, kp * share, kd * share, state)


class Ramp:
    """From rest to rest."""

    SHORTEST, SPEED = 2.0, 0.6
    """s, and the mean rad/s of the joint that has furthest to go."""

    def __init__(self, start: Floats, end: Floats, now: float) -> None:
        self._start, self.end, self._began = start, end, now
        self._seconds = max(self.SHORTEST, float(np.abs(end - start).max()) / self.SPEED)
        self.ends_at = now + self._seconds

    def at(self, now: float) -> Floats:
        if now >= self.ends_at:
            return self.end
        share = max(0.0, now - self._began) / self._seconds
        return self._start + (self.end - self._start) * (share * share * (3 - 2 * share))
