"""What the skills on the spot have in common: their senses, their world and their care."""

from sdr_os.api import Array, InputError, Robot
from sdr_os.tasks import (
    SENSOR_NOISE,
    LastAction,
    Proportions,
    Randomisation,
    Reading,
    State,
    symmetric,
    terms,
)
from sdr_os.tasks.builtin.walk_basic import SENSOR_SCALES

SENSES: tuple[Reading | LastAction, ...] = (
    *(Reading(name=name, scale=scale) for name, scale in SENSOR_SCALES.items()),
    LastAction(scale=0.5),
)
ALARM_SPEED = 0.4
"""For a gait with high or quick steps. The jolt of stopping those must not pass for a shove."""
DEFAULTS = {
    "training.envs": 768,
    "training.horizon": 16,
    "training.budget": 40_000_000,
    "training.averaging": 0.95,
    "training.screen_every": 25,
    "training.screen_limit": 1.0,
    "ppo.kl_target": 0.02,
    "ppo.learning_rate": 0.003,
}


def require_four_legs(robot: Robot, skill: str) -> None:
    """`skill` completes "It cannot ..."."""
    if robot.base is None or len(robot.feet) < 4 or not robot.leg_length:
        has = f"it has {len(robot.feet)}" if robot.base else "it is fixed in place"
        raise InputError(
            f"{robot.name} cannot {skill}: that takes four legs or more, and {has}.",
            "`sdr-os robots check` shows what was found in a robot's file.",
        )
    if missing := [name for name in SENSOR_SCALES if name not in robot.sensors]:
        raise InputError(
            f"{robot.name} cannot {skill} without measuring {' and '.join(missing)}.",
            "`sensors` in its robot.toml lists what it measures.",
        )


def imperfect(robot: Robot) -> Randomisation:
    """A little wider than the tests' conditions, and with errors that those leave out."""
    shift = 0.02 * Proportions.of(robot).length
    return Randomisation(
        friction=(0.4, 1.2),
        payload=(-0.05, 0.17),
        delay=(0.0, max(robot.delay, 0.02)),
        joint_drag=(-0.2, 1.4),
        motor_curve=1.0,
        kp=(0.9, 1.1),
        kd=(0.8, 1.2),
        strength=(0.95, 1.05),
        joint_zero=(-0.015, 0.015),
        centre_of_mass=(-shift, shift),
        gyro_bias=(-0.03, 0.03),
        imu_tilt=(-0.015, 0.015),
        noise=SENSOR_NOISE,
        start_joints=0.2,
    )


def truth(state: State) -> Array:
    """For the critic: how the base lies and moves, without noise."""
    parts = [state.velocity, state.gyro, state.gravity, state.height[:, None], state.foot_height]
    return state.xp.concat(parts, axis=1)


def feet_below(state: State) -> tuple[Array, Array]:
    """How far each foot is ahead of the base and left of it, seen from above."""
    xp, yaw = state.xp, terms.yaw(state)[:, None]
    x, y = xp.unstack(state.foot_pos[:, :, :2] - state.position[:, None, :2], axis=2)
    return xp.cos(yaw) * x + xp.sin(yaw) * y, xp.cos(yaw) * y - xp.sin(yaw) * x


@symmetric
def feet_down(state: State) -> Array:
    """The share of the feet that are on the ground."""
    return state.xp.mean(state.xp.astype(state.foot_contact, state.xp.float32), axis=1)


@symmetric
def in_stance(state: State, tolerance: float = 0.25) -> Array:
    """1 in the standing pose, falling off with the joints' offsets over `tolerance` rad."""
    return 1 / (1 + state.xp.mean(state.joint_offset**2, axis=1) / tolerance**2)


@symmetric
def stillness(state: State) -> Array:
    """1 when the base is at rest."""
    motion = state.xp.sum((state.velocity / 0.15) ** 2 + (state.gyro / 0.6) ** 2, axis=1)
    return 1 / (1 + motion)


@symmetric
def toppled(state: State) -> Array:
    """The base leans by over 50 degrees, or something above the lower legs touches the ground."""
    return (state.gravity[:, 2] > -0.64) | (state.grounded > 0)


@symmetric
def at_ease(state: State) -> Array:
    """For a gait that is told to stand: 1 when it stands as still as the next skill needs."""
    return (1 - state.moving[:, 0]) * feet_down(state) * (stillness(state) + in_stance(state)) / 2
