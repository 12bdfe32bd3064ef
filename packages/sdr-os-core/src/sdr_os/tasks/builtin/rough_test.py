"""The rough-ground test: ten tries each at a hill, a field of bumps and a flight of stairs.

The ground is drawn afresh, apart from training's. The robot is told to go forward and is steered
along its lane, as a person with a gamepad would steer it.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Check, Dynamics, Exam, Verdict
from sdr_os.tasks import (
    SENSOR_NOISE,
    Proportions,
    Recording,
    Trials,
    heading,
    run_trials,
    standing_pose,
    terrain,
)
from sdr_os.tasks.builtin.basic_test import command_range, is_down

TRIES, LEAST_CROSSED = 10, 9
SPEED, TIME_ALLOWED = 0.6, 1.6
"""m/s; and the time for a crossing, as a multiple of what it takes at that speed."""
APPROACH, LENGTH, RUN_OUT, LANE = 1.6, 4.4, 6.0, 4.0
CROSSINGS = f"crossings in {TRIES} tries"
ADVICE = (
    "The feet may catch on the ground. Train on with a higher `training.budget`, or try a higher "
    "`rewards.follow_gait`, or a higher `kp` in robot.toml."
)


def rough_test_with_real_motors(exam: Exam) -> Verdict:
    return rough_test(exam, motor_curve=True)


def rough_test(exam: Exam, *, motor_curve: bool = False) -> Verdict:
    robot, size = exam.robot, Proportions.of(exam.robot)
    random = np.random.default_rng(
        np.random.SeedSequence((exam.seed, 1), spawn_key=[2]).generate_state(1)[0]
    )
    lanes = draw_lanes(random)
    ground = terrain.for_robot(np.concatenate(list(lanes.values()), axis=1), robot)
    count = len(lanes) * TRIES
    centres = (np.repeat(np.arange(len(lanes)), TRIES) - (len(lanes) - 1) / 2) * LANE
    first_edge = APPROACH - (APPROACH + LENGTH + RUN_OUT) / 2
    start = standing_pose(robot, count)
    start.base_pos[:, 0] = (first_edge - random.uniform(0.6, 0.9, count)) * size.length
    start.base_pos[:, 1] = (centres + random.uniform(-0.8, 0.8, count)) * size.length
    finish, speed = (first_edge + LENGTH + 0.4) * size.length, SPEED * size.command[0]
    lowest, highest = command_range(exam)

    def steer(_time: float, frame: Recording) -> dict[str, NDArray[np.float64]]:
        off_course = (frame["base_pos"][:, 1] - start.base_pos[:, 1]) / size.length
        turn = -2 * (heading(frame["base_quat"]) + 0.5 * off_course)
        command = np.stack([np.full(count, speed), np.zeros(count), turn], axis=1)
        return {"command": command.clip(lowest, highest)}

    trials = Trials(
        seconds=TIME_ALLOWED * (LENGTH + 1.3) * size.length / min(speed, highest[0] or speed),
        start=start,
        dynamics=replace(
            Dynamics.nominal(count),
            delay=np.resize([0.0, 0.01, 0.02], count),
            joint_drag=np.resize([0.0, 1.0], count),
            motor_curve=np.full(count, motor_curve),
        ),
        commands=steer,
        noise=SENSOR_NOISE,
        terrain=ground,
        self_collision=False,
        record={"height": lambda state: state.height},
        until=lambda frame: bool((frame["base_pos"][:, 0] > finish).all()),
    )
    recording = run_trials(exam, trials)
    place, height = recording["base_pos"], recording["height"]
    in_lane = np.abs(place[..., 1] / size.length - centres) < LANE / 2
    sound = np.logical_and.accumulate(in_lane & ~is_down(robot, recording, height), axis=0)
    crossed = (sound & (place[..., 0] > finish)).any(axis=0).reshape(len(lanes), TRIES).sum(axis=1)
    checks = (
        Check(CROSSINGS, name, float(number), LEAST_CROSSED, at_least=True)
        for name, number in zip(lanes, crossed, strict=True)
    )
    charts = {"Height above the ground, m": ["height"]}
    # In the lane with the fewest crossings, the try that came least far.
    reached = np.where(sound, place[..., 0], -np.inf).max(axis=0).reshape(len(lanes), TRIES)
    worst = int(crossed.argmin() * TRIES + reached[crossed.argmin()].argmin())
    advice = {CROSSINGS: ADVICE}
    return Verdict(
        tuple(checks), recording, charts, advice=advice, worst_trial=worst, terrain=ground
    )


def draw_lanes(random: np.random.Generator) -> dict[str, terrain.Heights]:
    columns, rows = terrain.cells(LANE), terrain.cells(APPROACH + LENGTH + RUN_OUT)
    obstacles = {
        "slope": terrain.hill(random.uniform(1.5, 1.8), top=0.8),
        "bumps": terrain.bumps(random, LENGTH, columns),
        "stairs": terrain.stairs(random.uniform(0.28, 0.36), steps=6, top=0.8),
    }
    before, after = terrain.level(APPROACH), terrain.level(LENGTH + RUN_OUT)
    return {
        name: terrain.join([before, each, after], columns)[:rows]
        for name, each in obstacles.items()
    }
