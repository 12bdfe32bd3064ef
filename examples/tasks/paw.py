"""Stand on three legs, and hold the left front paw at a commanded point.

The exported policy takes `paw`: where that foot should be, in metres from the base.
"""

import numpy as np

from sdr_os.api import Array, Check, Exam, Robot, Verdict
from sdr_os.tasks import (
    SENSOR_NOISE,
    Actions,
    Command,
    LastAction,
    Randomisation,
    Reading,
    Reward,
    State,
    Task,
    Trials,
    run_trials,
    standing_pose,
    terms,
)

PAW = "FL_foot"
REACH = ((0.25, 0.40), (0.08, 0.20), (-0.20, -0.08))
"""Forward, left and up from the base, m."""
WORLD = Randomisation(friction=(0.5, 1.0), delay=(0.0, 0.02), kp=(0.9, 1.1), noise=SENSOR_NOISE)


def miss(state: State) -> Array:
    """How far the paw is from the commanded point, m."""
    error = state.in_base_frame(state.body(PAW).position) - state.commands["paw"]
    return state.xp.sqrt(state.xp.sum(error**2, axis=1))


def reach(state: State, tolerance: float) -> Array:
    """1 at the commanded point, falling off over `tolerance` m."""
    return state.xp.exp(-miss(state) / tolerance)


def on_three_legs(state: State) -> Array:
    """True when the other feet are down and the paw is not."""
    wanted = state.constant([foot.name != PAW for foot in state.robot.feet]) > 0
    return state.xp.all(state.foot_contact == wanted, axis=1)


def off_centre(state: State) -> Array:
    """How far the base is from the middle of the other feet, seen from above, m."""
    feet = [state.foot_pos[:, i, :2] for i, foot in enumerate(state.robot.feet) if foot.name != PAW]
    error = state.position[:, :2] - sum(feet) / len(feet)
    return state.xp.sqrt(state.xp.sum(error**2, axis=1))


def build(robot: Robot) -> Task:
    return Task(
        name="paw",
        robot=robot,
        bodies=(PAW,),
        commands={"paw": Command(ranges=REACH, rest=(0.32, 0.14, -0.14), part_at_rest=0)},
        actor=(
            Reading(name="gyro", scale=0.25),
            Reading(name="gravity"),
            Reading(name="joint_pos"),
            Reading(name="joint_vel", scale=0.1),
            Reading(name="paw", scale=10.0),
            LastAction(),
        ),
        critic={"velocity": lambda state: state.velocity},
        rewards={
            "alive": Reward(terms.alive, 1.0),
            "near": Reward(reach, 2.0, tolerance=0.15),
            "there": Reward(reach, 2.0, tolerance=0.03),
            "on_three_legs": Reward(on_three_legs, 2.0),
            "off_centre": Reward(off_centre, -15.0),
            "tilt": Reward(terms.tilt, -5.0),
            "action_change": Reward(terms.action_change, -0.02),
        },
        reward_floor=0.0,
        terminations={"fallen": terms.fallen},
        metrics={"miss": miss},
        randomisation=WORLD,
        actions=Actions(scale=0.5),
        smoothing=0.7,
        episode_seconds=4.0,
    )


def test(exam: Exam) -> Verdict:
    """Twenty random points. Each must be held through the last of three seconds."""
    low, high = np.transpose(REACH)
    trials = Trials(
        seconds=3.0,
        start=standing_pose(exam.robot, 20),
        dynamics=WORLD.dynamics(exam.robot, 20, exam.seed),
        commands={"paw": np.random.default_rng(exam.seed).uniform(low, high, (20, 3))},
        noise=WORLD.noise,
        bodies=(PAW,),
        record={"miss": miss, "three": on_three_legs, "fallen": terms.fallen},
    )
    trace = run_trials(exam, trials)
    misses = trace["miss"][-50:].max(axis=0)
    fell = trace["fallen"] | (trace["grounded"] > 0)
    checks = (
        Check("miss, 19th best of 20", "holding", np.sort(misses)[18], 0.03, "m"),
        Check("time not on three legs", "holding", 1 - trace["three"][-50:].mean(), 0.05),
        Check("falls", "holding", fell.any(axis=0).sum(), 0),
        Check("legs that touch", "holding", trace["self_contact"].any(axis=0).sum(), 0),
    )
    return Verdict(checks, trace, charts={"Distance from the point, m": ["miss"]})
