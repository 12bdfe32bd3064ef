"""All that an engine is asked to do, for one environment: step, reset and push."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_

from sdr_os.api import Pose, Readings
from sdr_os.api.engine import WILDEST_STATE
from sdr_os_jit.compiler.flow import each, only_if, variables
from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import as_number, clip, equal, negate, where
from sdr_os_jit.physics.algebra import (
    ORIGIN,
    Vector,
    add,
    apply,
    at_point,
    choose,
    length,
    rotation,
    transpose,
    unit,
)
from sdr_os_jit.physics.ground import Ground
from sdr_os_jit.physics.model import Model
from sdr_os_jit.physics.state import Parameters, State, Values
from sdr_os_jit.physics.step import Outcome, step
from sdr_os_jit.physics.tree import Tree

WILDEST_POSITION = 1e10
"""Or target; from here on MuJoCo too takes a simulation for diverged."""
MOTION = ("foot_pos", "body_pos", "body_quat", "body_vel", "body_ang_vel")
"""The readings that follow from the state alone."""
FORCES = ("torque", "foot_force", "body_force", "object_force", "grounded", "self_contact")
"""Those that only a step can find."""


@dataclass(frozen=True)
class Simulation:
    """One environment. Its `readings` hold flat values, as its state does."""

    model: Model
    state: State
    parameters: Parameters
    readings: Readings
    ages: Scalar
    """How many of the latest targets the longest delay needs."""

    def advance(self, targets: Values, ground: Ground, dt: Scalar, substeps: Scalar) -> None:
        """One control step."""
        model, state, parameters = self.model, self.state, self.parameters
        earlier, later = self._delay(targets[:])
        self.readings.grounded[0] = 0.0
        if model.capsule_pairs:
            self.readings.self_contact[0] = 0.0
        for substep in each(substeps):
            goals = choose(as_number(substep) < parameters.delay[1], earlier, later)
            torques, damping = [0.0] * len(model.joints), [0.0] * len(model.joints)
            for motor, j in enumerate(model.driven):
                low, high = self._torque_range(motor)
                error, kd = (
                    goals[motor] + parameters.zero[motor] - state.pos[j],
                    parameters.kd[motor],
                )
                wanted = parameters.kp[motor] * error - kd * state.vel[j]
                self.readings.torque[motor] = torques[j] = clip(wanted, low, high)
                damping[j] = where((low < wanted) & (wanted < high), kd, 0.0)
            self._report(step(model, state, parameters, ground, dt, torques, damping))
        self._contain(goals=later)
        self.publish()

    def reset(self, mask: Values, pose: Pose) -> None:
        chosen, state, model = mask[0], self.state, self.model
        with only_if(chosen):
            if model.has_base:
                _set(chosen, state.base_quat, unit(pose.base_quat[:], otherwise=(1.0, *ORIGIN)))
                for name in ("base_pos", "base_vel", "gyro"):
                    _set(chosen, getattr(state, name), getattr(pose, name))
            if model.box:
                quat = unit(pose.object_quat[:], otherwise=(1.0, *ORIGIN))
                gyro = apply(transpose(rotation(quat)), pose.object_ang_vel[:])
                _set(chosen, state.object_pos, pose.object_pos)
                _set(chosen, state.object_quat, quat)
                _set(chosen, state.object_vel, pose.object_vel)
                _set(chosen, state.object_gyro, gyro)
            order = (*model.driven, *model.passive)
            _set(chosen, state.pos, [*pose.joint_pos, *pose.passive_pos], order)
            _set(chosen, state.vel, [*pose.joint_vel, *pose.passive_vel], order)
            _clear(chosen, state.slipping, state.released)
            for age in each(self.ages):
                _set(chosen, state.targets, pose.joint_pos, self._rows_of(age))
            self.publish()
            for name, vectors in self._motion(Tree(model, state, self.parameters)):
                _set(chosen, getattr(self.readings, name), _flat(vectors))
            _clear(chosen, *(getattr(self.readings, name) for name in FORCES))

    def push(self, velocity: Values) -> None:
        self.state.base_vel[:] = add(self.state.base_vel[:], velocity[:])

    def publish(self) -> None:
        """Bring the readings of base, joints and box up to date."""
        model, state, readings = self.model, self.state, self.readings
        for name in ("base_pos", "base_quat", "base_vel", "gyro") * model.has_base:
            getattr(readings, name)[:] = getattr(state, name)[:]
        if model.box:
            for name in ("object_pos", "object_quat", "object_vel"):
                getattr(readings, name)[:] = getattr(state, name)[:]
            readings.object_ang_vel[:] = apply(rotation(state.object_quat[:]), state.object_gyro[:])
        readings.joint_pos[:] = [state.pos[j] for j in model.driven]
        readings.joint_vel[:] = [state.vel[j] for j in model.driven]
        readings.passive_pos[:] = [state.pos[j] for j in model.passive]
        readings.passive_vel[:] = [state.vel[j] for j in model.passive]

    def _rows_of(self, age: Scalar) -> list[Scalar]:
        motors = len(self.model.driven)
        return [age * motors + motor for motor in range(motors)]

    def _delay(self, targets: Vector) -> tuple[Vector, Vector]:
        """Take new targets. Give those in force at the start of this step, and at its end."""
        history, whole_steps = self.state.targets, self.parameters.delay[0]
        carried, earlier, later = (variables(targets) for _ in range(3))
        for age in each(self.ages):
            own, rows = carried[:], self._rows_of(age)
            _set(equal(as_number(age), whole_steps + 1), earlier, own)
            _set(equal(as_number(age), whole_steps), later, own)
            for motor, row in enumerate(rows):
                carried[motor], history[row] = history[row], own[motor]
        return earlier[:], later[:]

    def _torque_range(self, motor: int) -> tuple[Scalar, Scalar]:
        """A motor that brakes always has its full torque."""
        speed = self.state.vel[self.model.driven[motor]] * self.parameters.motor_curve[0]
        share, effort = speed * (2 / self.model.top_speeds[motor]), self.parameters.effort[motor]
        return -effort * clip(2 + share, 0.0, 1.0), effort * clip(2 - share, 0.0, 1.0)

    def _motion(self, tree: Tree) -> Iterable[tuple[str, list[Vector]]]:
        """Each reading of `MOTION`, with a vector for every foot or body."""
        feet = [tree.frames[body].place(centre) for body, centre in self.model.feet]
        frames = [tree.frames[body] for body in self.model.reported]
        values: list[list[Vector]] = [
            [add(tree.origin, foot) for foot in feet],
            [add(tree.origin, frame.position) for frame in frames],
            [frame.quat for frame in frames],
            [at_point(frame.velocity, frame.position) for frame in frames],
            [frame.velocity[:3] for frame in frames],
        ]
        return zip(MOTION, values, strict=True)

    def _report(self, outcome: Outcome) -> None:
        model, readings = self.model, self.readings
        for name, vectors in self._motion(outcome.tree):
            getattr(readings, name)[:] = _flat(vectors)
        readings.foot_force[:] = [length(outcome.ground_force(body)) for body, _ in model.feet]
        pairs = zip(model.bodies, outcome.contacts, strict=True)
        touches = [each.is_touching for body, each in pairs if not body.is_lower_leg]
        readings.grounded[0] = where(reduce(or_, touches, False), 1.0, readings.grounded[0])
        readings.body_force[:] = [length(outcome.contact_force(body)) for body in model.reported]
        if box := outcome.box:
            forces = (box.force(body, outcome.accelerations) for body in model.reported)
            readings.object_force[:] = list(map(length, forces))
        if own := outcome.self_contacts:
            readings.self_contact[0] = where(own.is_touching, 1.0, readings.self_contact[0])

    def _contain(self, goals: Vector) -> None:
        """Flag a simulation that has blown up, and put it at rest to keep its readings finite."""
        state, readings = self.state, self.readings
        tame = [abs(x) < WILDEST_STATE for x in (*state.base_vel, *state.gyro, *state.vel)]
        tame += [abs(x) < WILDEST_POSITION for x in (*state.base_pos, *state.pos, *goals)]
        tame += [abs(x) < WILDEST_STATE for x in (*state.object_vel, *state.object_gyro)]
        tame += [abs(x) < WILDEST_POSITION for x in state.object_pos]
        diverged = negate(reduce(and_, tame))
        readings.diverged[0] = as_number(diverged)
        with only_if(diverged):
            derived = (getattr(readings, name) for name in MOTION + FORCES)
            _clear(diverged, *vars(state).values(), *derived)
            _set(diverged, state.base_quat, [1.0], rows=[0])
            _set(diverged, state.base_pos, [1.0], rows=[2])
            if self.model.box:
                _set(diverged, state.object_quat, [1.0], rows=[0])


def _set(mask: Scalar, values: Values, new: Values, rows: Iterable[Scalar] | None = None) -> None:
    for row, each_new in zip(range(len(values)) if rows is None else rows, new, strict=True):
        values[row] = where(mask, each_new, values[row])


def _clear(mask: Scalar, *fields: Values) -> None:
    for values in filter(len, fields):
        for row in each(len(values)):
            values[row] = where(mask, 0.0, values[row])


def _flat(vectors: Iterable[Vector]) -> list[Scalar]:
    return [value for vector in vectors for value in vector]
