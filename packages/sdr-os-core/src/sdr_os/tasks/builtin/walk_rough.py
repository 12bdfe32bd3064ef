"""The task `walk-rough`: walking over slopes, bumps and stairs, which are felt and not seen."""

from dataclasses import replace

from sdr_os.api import Robot
from sdr_os.tasks import History, Proportions, Reward, Task, gait, stepping, terms, terrain
from sdr_os.tasks.builtin.walk import style_of, walk
from sdr_os.tasks.builtin.walk_basic import walk_basic

LIFT = 0.12


def walk_rough(robot: Robot) -> Task:
    """`walk` over slopes, bumps and stairs, which the robot feels but cannot see."""
    task, style = on_rough_ground(walk(robot), "walk-rough"), style_of(robot)
    lift, hz = LIFT * Proportions.of(robot).length, style.tempo * robot.gait_hz
    # A blind foot cannot land softly on a stair, nor the base keep an exact pace.
    task = task.reweighted(stamp=-0.5, hold_pace=2.0, jerk=-0.05, failure=-100.0)
    return replace(task, stepping=gait(robot, lift, hz, style.feedback))


def walk_rough_basic(robot: Robot) -> Task:
    """The same from `walk-basic`."""
    task = on_rough_ground(walk_basic(robot), "walk-rough-basic")
    return replace(task, stepping=stepping(robot, LIFT * Proportions.of(robot).length))


def on_rough_ground(task: Task, name: str) -> Task:
    robot, size = task.robot, Proportions.of(task.robot)
    lift, spread = LIFT * size.length, task.randomisation
    felt = [History(name="joint_pos", steps=2, scale=2.0)] if "joint_pos" in robot.sensors else []
    high_steps = Reward(terms.follow_gait, 1.0, lift=lift, tolerance=0.14 * size.length)
    extra = {"belly": Reward(terms.belly, -4.0)} if len(robot.feet) > 2 else {}
    return replace(
        task.with_rewards(follow_gait=high_steps, **extra).reweighted(tilt=-1.0),
        name=name,
        course=terrain.training_course(robot, promotion=terms.keeps_up),
        actor=(*task.actor, *felt),
        critic={**task.critic, "ground": terms.ground_nearby},
        randomisation=replace(spread, friction=(0.5, 1.2), push_speed=spread.push_speed / 2),
        episode_seconds=6.0,
        # Stairs need more foresight. Their test takes longer, so it is tried less often.
        defaults={"ppo.gamma": 0.97, **task.defaults, "training.screen_every": 25},
    )
