"""The task `walk-basic`: follow forward, sideways and turn commands, on a nearly ideal robot."""

from sdr_os.api import InputError, Robot
from sdr_os.tasks import (
    SENSOR_NOISE,
    Clock,
    Command,
    LastAction,
    Proportions,
    Randomisation,
    Reading,
    Reward,
    Task,
    stepping,
    terms,
)

SENSOR_SCALES = {"gyro": 0.25, "gravity": 2.0, "joint_pos": 2.0, "joint_vel": 0.1}
BIPED_DEFAULTS = {
    # A biped takes about a second to fall, so the learner has to look further ahead.
    "ppo.gamma": 0.98,
    "ppo.epochs": 3,
    "training.envs": 256,
    "training.horizon": 24,
    "network.initial_std": 0.3,
}


def walk_basic(robot: Robot) -> Task:
    """Walking for any robot with legs. Its figures follow from the robot's description."""
    if robot.base is None or len(robot.feet) < 2 or not (robot.leg_length and robot.gait_hz):
        raise InputError(
            f"{robot.name} cannot walk: that takes a free base and at least two legs.",
            "`sdr-os robots check` shows what was found in a robot's file.",
        )
    size, biped = Proportions.of(robot), len(robot.feet) == 2
    leg, lift = size.leg, 0.07 * min(size.leg, 1.25)
    sensors = [name for name in SENSOR_SCALES if name in robot.sensors]
    return Task(
        name="walk-basic",
        robot=robot,
        commands={
            "command": Command(
                ranges=robot.command_range,
                rest=(0, 0, 0),
                mirror_signs=(1, -1, -1),
                part_at_rest=0.4,
                all_at_rest=0.08,
                seconds=3.0,
                # Legs that stop stepping at full speed trip the robot.
                ramp_seconds=0.6 * max(leg, 1.0) ** 0.5,
            )
        },
        actor=(
            *(Reading(name=name, scale=SENSOR_SCALES[name]) for name in sensors),
            Reading(name="command"),
            LastAction(scale=0.5),
            Clock(hz=robot.gait_hz),
        ),
        critic={
            "velocity": lambda state: state.velocity,
            "drift": lambda state: state.memory("drift", 3),
            "height": lambda state: state.height[:, None] / robot.height - 1,
        },
        rewards={
            "track_velocity": Reward(terms.track_velocity, 1.0, tolerance=0.4 * size.speed),
            "track_turn_rate": Reward(terms.track_turn_rate, 1.0, tolerance=0.6),
            "keep_pace": Reward(terms.keep_pace, 2.25, tolerance=0.25 * size.speed),
            "follow_gait": Reward(terms.follow_gait, 1.5, lift=lift, tolerance=1.3 * lift),
            "scuff": Reward(terms.scuff, -1.5, clearance=0.7 * lift),
            "bounce": Reward(terms.bounce, -0.5 / leg),
            "wobble": Reward(terms.wobble, -0.03 * leg),
            "tilt": Reward(terms.tilt, -12.0),
            "action_change": Reward(terms.action_change, -0.05),
            "posture": Reward(terms.posture, -0.3, weights=robot.per_joint("sideways")),
            "fidget": Reward(terms.fidget, -0.5),
            "alive": Reward(terms.alive, 0.5),
        },
        reward_floor=0.0,
        terminations={"fallen": terms.fallen},
        metrics={"linear_error": terms.linear_error, "turn_error": terms.turn_error},
        randomisation=Randomisation(
            friction=(0.25, 1.0),
            payload=(-0.05, 0.25),
            delay=(0.0, max(robot.delay, 0.02)),
            joint_drag=(-0.4, 1.4),
            motor_curve=0.5,
            noise=SENSOR_NOISE,
            push_speed=(0.4 if biped else 1.0) * size.speed,
            push_seconds=3.0,
            start_joints=0.1,
        ),
        smoothing=0.5,
        episode_seconds=5.0,
        stepping=stepping(robot, lift),
        defaults=BIPED_DEFAULTS if biped else {},
    )
