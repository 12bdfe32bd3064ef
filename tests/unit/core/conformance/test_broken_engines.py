"""Each engine check fails on the fault that it is there for."""

from dataclasses import replace

import numpy as np
import pytest

from sdr_os.api import Dynamics, Section
from sdr_os.conformance import Subject, run_check
from sdr_os.conformance.bodies import MOTION
from sdr_os.conformance.catalogue import ENGINE_CHECKS
from sdr_os.math.rotations import to_local
from sdr_os.plugins.registry import installed
from sdr_os.robots.storage import read_builtin
from sdr_os.sim import gravity
from sdr_os.sim.mujoco_engine import MujocoEngine, vary


def misreading(name, change):
    class Misreading(MujocoEngine):
        def step(self, targets):
            super().step(targets)
            getattr(self.readings, name)[...] = change(self.readings)

    return Misreading


def building(change):
    return lambda scene, device: MujocoEngine(change(scene), device)


def with_robot(**changes):
    def change(scene):
        update = {name: value(scene.robot) for name, value in changes.items()}
        return replace(scene, robot=scene.robot.model_copy(update=update))

    return building(change)


def mistaking(parameter, change, *, only_if_exact=False):
    class Mistaking(MujocoEngine):
        def set_dynamics(self, dynamics):
            if self._scene.exact or not only_if_exact:
                dynamics = replace(dynamics, **{parameter: change(getattr(dynamics, parameter))})
            super().set_dynamics(dynamics)

    return Mistaking


def ignoring(parameter, **when):
    return mistaking(parameter, lambda _: getattr(Dynamics.nominal(1), parameter), **when)


def ignoring_basic(parameter):
    return mistaking(parameter, lambda values: getattr(Dynamics.nominal(len(values)), parameter))


def starting(change):
    class Starting(MujocoEngine):
        def reset(self, mask, pose):
            super().reset(mask, replace(pose, **change(pose, self.readings)))

    return Starting


def without(speed):
    return starting(lambda pose, now: {speed: 0.0})


def numbers_as(change):
    """An engine that goes wrong where a pose has a plain number."""
    return starting(
        lambda pose, now: {
            k: change(getattr(now, k)) for k, x in vars(pose).items() if isinstance(x, float)
        }
    )


def by_column(values):
    return np.roll(values, 1, axis=-1)


def by_row(values):
    return np.roll(np.atleast_2d(values), 1, axis=0)


def first_of_a_column(values):
    return values[:1] if values.shape[-1] == 1 else values


def in_own_frames(readings, vectors):
    quats = readings.body_quat.reshape(-1, 4)
    return to_local(np, quats, vectors.reshape(-1, 3)).reshape(vectors.shape)


def at_centres_of_mass(readings):
    """Roughly: a calf's is 13 cm below its origin."""
    turned_back = replace(readings, body_quat=readings.body_quat * [1, -1, -1, -1])
    arms = in_own_frames(turned_back, np.zeros_like(readings.body_pos) - [0, 0, 0.13])
    return readings.body_vel + np.cross(readings.body_ang_vel, arms)


def in_file_order(robot):
    order = read_builtin("go2").joint_names
    return tuple(sorted(robot.joints, key=lambda joint: order.index(joint.name)))


def softer(robot):
    return tuple(joint.model_copy(update={"kp": joint.kp * 0.7}) for joint in robot.joints)


def world_gyro(readings):
    return to_local(np, readings.base_quat * [1, -1, -1, -1], readings.gyro)


class IgnoresPushes(MujocoEngine):
    def push(self, velocity):
        pass


class ResetsAll(MujocoEngine):
    def reset(self, mask, pose):
        super().reset(np.ones_like(mask), pose)


class KeepsOldTargets(MujocoEngine):
    def reset(self, mask, pose):
        history = self.state()["targets"]
        super().reset(mask, pose)
        if not mask.all():
            self.load_state(self.state() | {"targets": history})


def keeping(name):
    class Keeping(MujocoEngine):
        def reset(self, mask, pose):
            before = getattr(self.readings, name).copy()
            super().reset(mask, pose)
            getattr(self.readings, name)[...] = before

    return Keeping


class ClearsAllForces(MujocoEngine):
    def reset(self, mask, pose):
        super().reset(mask, pose)
        self.readings.foot_force[...] = 0.0


class SharesTargets(MujocoEngine):
    def step(self, targets):
        super().step(np.concatenate([targets[:-1], targets[:1]]))


class ReplacesBuffers(MujocoEngine):
    def step(self, targets):
        super().step(targets)
        self.readings = replace(self.readings, gyro=self.readings.gyro.copy())


class ForgetsTargets(MujocoEngine):
    def load_state(self, state):
        super().load_state(state | {"targets": self.state()["targets"]})


class RaisesOnNan(MujocoEngine):
    def step(self, targets):
        super().step(targets)
        if self.readings.diverged.any():
            raise FloatingPointError("NaN in the batch")


class OnlyReportsSpeeds(MujocoEngine):
    def reset(self, mask, pose):
        super().reset(mask, pose)
        self._qvel[mask] = 0.0


class KeepsTheTorqueLimit(MujocoEngine):
    def set_dynamics(self, dynamics):
        kp, kd = dynamics.kp * dynamics.strength, dynamics.kd * dynamics.strength
        super().set_dynamics(replace(dynamics, kp=kp, kd=kd, strength=np.ones(1)))


class KeepsInertias(MujocoEngine):
    def set_dynamics(self, dynamics):
        super().set_dynamics(dynamics)
        vary(self.batch, {"body_inertia": self.model.body_inertia})


class NeverTakesBack(MujocoEngine):
    armature = 1.0

    def set_dynamics(self, dynamics):
        self.armature = self.armature * dynamics.armature
        super().set_dynamics(replace(dynamics, armature=self.armature))


class LeansWithoutShrinking(MujocoEngine):
    def set_dynamics(self, dynamics):
        super().set_dynamics(dynamics)
        leaning = gravity(dynamics)
        vary(self.batch, {"opt.gravity": leaning * -9.81 / leaning[:, 2:]})


def ignoring_collisions(value):
    return building(lambda s: replace(s, collisions=None) if s.collisions == value else s)


def colliding(value):
    return building(lambda s: replace(s, self_collision=value))


class FeelsItselfAsGround(MujocoEngine):
    def step(self, targets):
        super().step(targets)
        self.readings.foot_force[...] += 20 * self.readings.self_contact[:, None]


def sloping(scene):
    return replace(scene, terrain=replace(scene.terrain, vertical_faces=False))


def transposed(scene):
    return replace(scene, terrain=replace(scene.terrain, heights=scene.terrain.heights.T))


def stretched(scene):
    return replace(scene, control_dt=scene.control_dt * 1.05)


BASIC = ("friction", "payload", "delay", "joint_drag", "motor_curve")
CHECK_OF = {
    "kp": "gains",
    "kd": "gains",
    "strength": "strength",
    "joint_zero": "joint-zero",
    "armature": "armature",
    "link_mass": "link-mass",
    "centre_of_mass": "centre-of-mass",
    "slope": "slope",
}
LEFT_TO_SENSORS = ("gyro_bias", "imu_tilt")
OF_OBJECTS = {"object_friction": "slid", "object_mass": "weight", "object_hardness": "hardness"}

FAULTS = [
    ("free-fall", "velocity error", building(stretched)),
    ("free-fall", "velocity error", IgnoresPushes),
    ("free-fall", "quaternion", misreading("base_quat", lambda r: np.roll(r.base_quat, -1, 1))),
    ("standing", "weight carried", misreading("foot_force", lambda r: r.foot_force / 9.81)),
    ("standing", "off the ground", misreading("foot_pos", lambda r: r.foot_pos + 0.022)),
    ("joint-order", "named joints", with_robot(joints=in_file_order)),
    ("joint-order", "named joints", with_robot(feet=lambda robot: read_builtin("go2").feet)),
    ("masked-reset", "the others", ResetsAll),
    ("masked-reset", "new episode", KeepsOldTargets),
    ("seven-environments", "joint difference", SharesTargets),
    ("seven-environments", "wrong shape", ReplacesBuffers),
    ("one-environment", "unnoticed", misreading("grounded", lambda r: 0)),
    ("one-environment", "raised", misreading("torque", lambda r: r.torque.squeeze()[:, :12])),
    ("engine-agreement", "gyro", misreading("gyro", world_gyro)),
    ("engine-agreement", "base_pos", with_robot(joints=softer)),
    *(("dynamics", name, ignoring_basic(name)) for name in BASIC),
    ("engine-state", "afterwards", ForgetsTargets),
    ("terrain", "off the ground", building(transposed)),
    ("vertical-faces", "off the ground", building(sloping)),
    ("objects", "position error", without("object_vel")),
    ("collisions", "backs off the ground", ignoring_collisions("all")),
    ("body-motion", "body_vel", misreading("body_vel", at_centres_of_mass)),
    ("body-forces", "on the calves", misreading("body_force", lambda r: r.body_force / 9.81)),
    ("reset-readings", "foot_pos", keeping("foot_pos")),
    ("self-collision", "overlap", colliding(False)),
    ("collision-pairs", "unasked", colliding(True)),
    ("velocities", "in flight", OnlyReportsSpeeds),
    *((check, "in training", ignoring(name)) for name, check in CHECK_OF.items()),
    ("divergence", "wrong flags", misreading("diverged", lambda r: 0)),
    ("divergence", "raised FloatingPointError", RaisesOnNan),
]
SUBTLER_FAULTS = [
    ("collisions", "the ground held up", ignoring_collisions("feet")),
    ("collisions", "wrong flags", misreading("grounded", lambda r: r.grounded.max())),
    ("body-motion", "body_pos", building(lambda s: replace(s, bodies=tuple(sorted(s.bodies))))),
    ("body-motion", "body_quat", misreading("body_quat", lambda r: np.roll(r.body_quat, -1, 2))),
    (
        "body-motion",
        "body_ang_vel",
        misreading("body_ang_vel", lambda r: in_own_frames(r, r.body_ang_vel)),
    ),
    ("body-forces", "their feet", building(lambda s: replace(s, bodies=s.bodies[::-1]))),
    ("body-forces", "in the air", misreading("body_force", lambda r: r.body_force + 1)),
    (
        "body-forces",
        "on the back",
        misreading("body_force", lambda r: r.body_force * (1 - r.grounded[:, None])),
    ),
    *(("reset-readings", name, keeping(name)) for name in MOTION),
    *(
        ("reset-readings", "left", keeping(name))
        for name in ("torque", "foot_force", "body_force", "grounded")
    ),
    ("reset-readings", "the others", ClearsAllForces),
    ("self-collision", "wrong flags", misreading("self_contact", lambda r: r.self_contact.max())),
    ("self-collision", "feet in the air", FeelsItselfAsGround),
    ("self-collision", "unnoticed", colliding((("FL_calf", "FR_calf"), ("RL_calf", "RR_calf")))),
    ("self-collision", "grounded", misreading("grounded", lambda r: r.self_contact)),
    ("self-collision", "weight", misreading("foot_force", lambda r: 0)),
    ("self-collision", "standing", misreading("self_contact", lambda r: r.foot_force.any(axis=1))),
    ("collision-pairs", "overlap", colliding(False)),
    ("collision-pairs", "after a reset", keeping("self_contact")),
    ("collision-pairs", "between the calves", misreading("body_force", lambda r: 0)),
    *(("velocities", "the pose's", without(name)) for name in ("base_vel", "gyro", "joint_vel")),
    ("objects", "orientation error", without("object_ang_vel")),
    ("objects", "masked reset", ResetsAll),
    *(("objects", symptom, ignoring(name)) for name, symptom in OF_OBJECTS.items()),
    ("objects", "object_force", misreading("object_force", lambda r: 0)),
    ("velocities", "the pole's", without("passive_vel")),
    ("velocities", "to the default", numbers_as(np.copy)),
    ("velocities", "to one number", numbers_as(np.zeros_like)),
    ("gains", "kp on joint_pos in exact", ignoring("kp", only_if_exact=True)),
    ("gains", "kd on joint_pos in training", mistaking("kd", by_column)),
    ("strength", "torque limit", KeepsTheTorqueLimit),
    ("joint-zero", "shifted targets", mistaking("joint_zero", np.negative)),
    ("joint-zero", "in short", mistaking("joint_zero", first_of_a_column)),
    ("armature", "in training", mistaking("armature", by_row)),
    ("armature", "in training", NeverTakesBack),
    ("link-mass", "in exact", KeepsInertias),
    ("centre-of-mass", "in training", mistaking("centre_of_mass", by_column)),
    ("slope", "lean", mistaking("slope", np.negative)),
    ("slope", "size", LeansWithoutShrinking),
]


@pytest.mark.parametrize(
    ("check", "symptom", "engine"),
    [*FAULTS, *(pytest.param(*each, marks=pytest.mark.slow) for each in SUBTLER_FAULTS)],
)
def test_a_broken_engine_fails(subject_with, check, symptom, engine):
    subject = subject_with(engine=engine)
    if symptom.startswith("raised"):
        outcome = run_check(subject, check)
        assert outcome.status == "failed"
        assert symptom in outcome.reason
    else:
        # One missed figure fails a check, so the trials after it need not run.
        assert any(
            symptom in each.name for each in ENGINE_CHECKS[check](subject) if not each.passed
        )


def test_every_engine_check_has_a_fault_here():
    assert {check for check, _, _ in FAULTS} == set(ENGINE_CHECKS)


def test_every_field_of_dynamics_has_a_fault_here():
    assert {*BASIC, *CHECK_OF, *LEFT_TO_SENSORS, *OF_OBJECTS} == set(Dynamics.__dataclass_fields__)


def test_the_checks_share_ten_scenes_that_have_the_engine_s_settings(monkeypatch):
    scenes = []

    def counted(scene, device):
        scenes.append(scene)
        return MujocoEngine(scene, device)

    class Own(Section):
        lanes: int = 4

    engines = installed().engines
    counting = replace(engines["mujoco"], name="counting", create=counted, settings=Own)
    monkeypatch.setitem(engines, "counting", counting)
    pytest.importorskip("sdr_os_torch")
    subject = Subject("cpu", engine="counting", settings={"threads": 1, "counting.lanes": 8})
    assert {run_check(subject, name).status for name in ENGINE_CHECKS} == {"passed"}
    assert [scene.options for scene in scenes] == [{"lanes": 8}] * 10


def test_a_scene_that_cannot_be_built_is_tried_once(subject_with):
    attempts = []

    def failing(scene, device):
        attempts.append(scene)
        raise RuntimeError("no compiler")

    subject = subject_with(engine=failing)
    reasons = {run_check(subject, name).reason for name in ("free-fall", "standing")}
    assert reasons == {"raised RuntimeError: no compiler"}
    assert len(attempts) == 1
