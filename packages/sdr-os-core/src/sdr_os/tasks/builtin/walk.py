"""The task `walk`: `walk-basic`, made to hold on an imperfect robot and to be gentle with it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sdr_os.api import Array, Robot
from sdr_os.tasks import (
    Actions,
    Clock,
    Proportions,
    Reward,
    State,
    Task,
    foot_gap,
    gait,
    odometry,
    terms,
)
from sdr_os.tasks.builtin.walk_basic import walk_basic


@dataclass(frozen=True, kw_only=True)
class Style:
    """What differs between walking on two legs and on more. Lengths and speeds are a Go2's."""

    tempo: float
    """Factor on the robot's `gait_hz`. Short steps land softly, and catch a shove sooner."""
    lift: float
    clearance: float
    """The share of `lift` below which a swinging foot scuffs. Higher steps tip a robot sooner."""
    feedback: tuple[float, ...]
    """From the odometry to the stride: at once, to step under a shove, and slowly, to keep pace."""
    foot_gap: float
    """How close feet may come, as a share of the closest two when standing."""
    push: float
    pace_tolerance: float
    pace_seconds: float
    weights: Mapping[str, float]
    defaults: Mapping[str, float]


MANY_LEGS = Style(
    tempo=1.24,
    lift=0.06,
    clearance=0.5,
    feedback=(0.0, 0.4, 0.0, -3.9, -3.9, -6.0),
    foot_gap=0.6,
    push=1.15,
    pace_tolerance=0.06,
    pace_seconds=0.5,
    weights={
        "keep_pace": 3.5,
        "hold_pace": 7.0,
        "scuff": -4.0,
        "crowding": -3.0,
        "restless": -0.75,
        "failure": -600.0,
    },
    defaults={
        "training.envs": 768,
        "training.horizon": 16,
        # A shorter view learns sooner, but falls more often and drifts into walking too fast.
        "ppo.gamma": 0.98,
        "ppo.gae_lambda": 0.88,
        "ppo.entropy": 0.009,
        "ppo.learning_rate": 0.003,
        "network.initial_std": 0.28,
    },
)
TWO_LEGS = Style(
    tempo=1.2,
    lift=0.08,
    clearance=0.7,
    feedback=(1.2, 1.2, 0.0, -1.0, -1.0, -6.0),
    foot_gap=0.85,
    push=1.15,
    pace_tolerance=0.08,
    pace_seconds=0.3,
    weights={},
    defaults={
        "training.envs": 512,
        "ppo.gamma": 0.975,
        "ppo.gae_lambda": 0.9,
        "ppo.entropy": 0.005,
        "training.screen_limit": 1.15,
    },
)
DEFAULTS = {
    "training.averaging": 0.97,
    "ppo.kl_target": 0.02,
    "ppo.anneal_after": 150,
    "training.screen_every": 22,
    "training.screen_limit": 1.0,
}
STEPS_PER_CYCLE = 30
"""With fewer physics steps to a gait cycle, a policy walks faster in the test than in training."""


def style_of(robot: Robot) -> Style:
    return TWO_LEGS if len(robot.feet) == 2 else MANY_LEGS


def walk(robot: Robot) -> Task:
    """Walking for any robot with legs. Its figures follow from the robot's description."""
    task, size, style = walk_basic(robot), Proportions.of(robot), style_of(robot)
    lift, hz = style.lift * size.length, style.tempo * robot.gait_hz
    actor = [Clock(hz=hz) if isinstance(block, Clock) else block for block in task.actor]
    is_coarse = task.substeps / task.control_dt < STEPS_PER_CYCLE * hz
    # Uniform draws are seldom gentle, and never at the end of the range.
    command = replace(task.commands["command"], part_at_rest=0.3, gentle=0.24, bold=0.27)
    task = task.with_rewards(
        follow_gait=Reward(terms.follow_gait, 2.0, lift=lift, tolerance=1.3 * lift),
        scuff=Reward(terms.scuff, -2.5, clearance=style.clearance * lift),
        hold_pace=Reward(
            terms.hold_pace,
            5.5,
            linear=style.pace_tolerance * size.speed,
            seconds=style.pace_seconds,
        ),
        stamp=Reward(terms.stamp, -3.3 / size.length, height=0.02 * size.length),
        crowding=Reward(terms.crowding, -15.0, distance=style.foot_gap * foot_gap(robot)),
        restless=Reward(terms.restless, -1.5),
        jerk=Reward(terms.jerk, -0.15),
        failure=Reward(terms.failure, -400.0),
    ).reweighted(tilt=-20.0, posture=-0.1, alive=2.0, **style.weights)
    return replace(
        task,
        name="walk",
        commands={"command": command},
        actor=tuple(actor),
        odometry=odometry(robot),
        critic={
            **task.critic,
            "lag": lambda state: state.memory("lag", 3),
            "feet": lambda state: state.foot_height,
            "balance": balance,
        },
        actions=Actions(),
        stepping=gait(robot, lift, hz, style.feedback),
        smoothing=0.4,
        substeps=task.substeps * (2 if is_coarse else 1),
        reward_floor=None,
        collisions="all",
        terminations={**task.terminations, "grounded": terms.grounded},
        randomisation=replace(
            task.randomisation,
            friction=(0.35, 1.3),
            payload=(-0.1, 0.25),
            delay=(0.0, max(robot.delay, 0.03)),
            motor_curve=0.75,
            kp=(0.8, 1.2),
            kd=(0.7, 1.3),
            strength=(0.85, 1.1),
            joint_zero=(-0.03, 0.03),
            armature=(0.8, 1.2),
            link_mass=(0.85, 1.15),
            centre_of_mass=(-0.05 * size.length, 0.05 * size.length),
            slope=(0.0, 0.08),
            gyro_bias=(-0.03, 0.03),
            imu_tilt=(-0.03, 0.03),
            push_speed=style.push * size.speed * size.pace,
            push_seconds=2.7,
        ),
        episode_seconds=10.0,
        defaults={**task.defaults, **DEFAULTS, **style.defaults},
    )


def balance(state: State) -> Array:
    """For the critic: the true tilt and its rate, and whether the robot steps to catch itself."""
    return state.xp.concat([state.gravity[:, :2], state.gyro, state.alarmed], axis=1)
