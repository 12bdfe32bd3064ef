"""The task `run`: `walk` with quicker steps, at up to twice its speed."""

from dataclasses import replace

from sdr_os.api import InputError, Robot
from sdr_os.tasks import Clock, Proportions, Reward, Task, gait, odometry, terms
from sdr_os.tasks.builtin import skill
from sdr_os.tasks.builtin.walk import MANY_LEGS, walk

TOP_SPEED = 2.5
"""Of a Go2, m/s."""
TEMPO, LIFT = 1.5, 0.07
LEAST_SWING = 2.0
"""How many times faster than the robot runs its motors must be able to swing a straight leg."""


def top_speed(robot: Robot) -> float:
    return TOP_SPEED * Proportions.of(robot).speed


def run(robot: Robot) -> Task:
    skill.require_four_legs(robot, "run")
    size, speed = Proportions.of(robot), top_speed(robot)
    slowest = min(robot.joints, key=lambda joint: joint.velocity_limit)
    if slowest.velocity_limit < (needed := LEAST_SWING * speed / robot.leg_length):
        raise InputError(
            f"{robot.name} cannot run at {speed:.1f} m/s: that takes joints that turn at "
            f"{needed:.0f} rad/s, and {slowest.name} reaches {slowest.velocity_limit:.3g}.",
            "Train `walk`, or check `velocity_limit` in its robot.toml.",
        )
    task, hz, lift = walk(robot), TEMPO * robot.gait_hz, LIFT * size.length
    (backward, _), *sideways = robot.command_range
    command = replace(
        task.commands["command"],
        ranges=(
            (backward / 2, speed),
            *((low / 2, high / 2) for low, high in sideways[:1]),
            sideways[1],
        ),
        all_at_rest=0.2,
        gentle=0.1,
        seconds=4.0,
        ramp_seconds=1.2 * max(size.leg, 1.0) ** 0.5,
    )
    return replace(
        task.with_rewards(
            follow_gait=Reward(terms.follow_gait, 2.0, lift=lift, tolerance=1.3 * lift),
            at_ease=Reward(skill.at_ease, 4.0),
            impact=Reward(terms.impact, -1.0),
            overload=Reward(terms.overload, -1.0),
        ).reweighted(stamp=-1.0 / size.length, fidget=-2.0, jerk=-0.2, failure=-200.0),
        name="run",
        commands={"command": command},
        actor=tuple(Clock(hz=hz) if isinstance(block, Clock) else block for block in task.actor),
        stepping=gait(robot, lift, hz, MANY_LEGS.feedback),
        odometry=odometry(robot, skill.ALARM_SPEED),
        substeps=4,
        randomisation=replace(skill.imperfect(robot), push_speed=0.6 * size.speed),
        defaults={**task.defaults, **skill.DEFAULTS},
    )
