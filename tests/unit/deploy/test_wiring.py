"""The guided check, with a person who does as told and a robot that may be wired wrongly."""

from dataclasses import replace

import numpy as np
import pytest

from sdr_os_deploy import rotations, wiring
from sdr_os_deploy.driver import Reading

ANGLE = 0.45
YAWED = (np.sqrt(0.5), 0, 0, np.sqrt(0.5))


def check(robot, capsys, fault=lambda answer: answer, mounting=rotations.IDENTITY, declared=None):
    motors, pos, held = robot.driver.motors, robot.driver.pos, [0]

    def person(instruction):
        turn = np.zeros(3)
        for index, motor in enumerate(motors):
            if instruction.startswith(f"Hold {motor.name} at"):
                held[0], pos[index] = index, np.radians(float(instruction.split()[3]))
        if instruction.startswith("Now"):
            pos[held[0]] += 0.35
        for words, axis in {"front down": 1, "right side down": 0, "to its left": 2}.items():
            turn[axis] = ANGLE * (words in instruction)
        base = np.append(np.cos(turn.sum() / 2), np.sin(turn / 2))
        reading = Reading(pos.copy(), 0 * pos, rotations.multiply(base, mounting), np.zeros(3))
        return fault(wiring.Answer(reading, rotations.rotate(rotations.inverse(mounting), turn)))

    about = {**robot.about, "imu_quat": declared or rotations.IDENTITY}
    status = wiring.guide(robot.driver, about, person)
    assert robot.driver.sent == []
    return status, capsys.readouterr().out.partition("checks passed.\n")[2].splitlines()


def reading(name, change):
    def fault(answer):
        changed = {name: change(getattr(answer.reading, name))}
        return replace(answer, reading=replace(answer.reading, **changed))

    return fault


def test_a_sound_robot_passes(bench, capsys):
    assert check(bench(), capsys) == (0, [])
    assert check(bench(), capsys, mounting=YAWED, declared=YAWED) == (0, [])


@pytest.mark.parametrize(
    ("fault", "first", "count"),
    [
        (reading("joint_pos", lambda q: q * [-1, *[1] * 12]), "RR_hip_joint, sign: its sign", 1),
        (reading("joint_pos", lambda q: q + np.eye(13)[4] / 3), "FL_thigh_joint, zero: it", 1),
        (reading("joint_pos", lambda q: q[[3, 1, 2, 0, *range(4, 13)]]), "FL_hip_joint moved", 2),
        (reading("quat", lambda q: np.roll(q, -1)), "orientation, pitch: it measured", 3),
        (reading("quat", rotations.inverse), "mostly about -y", 3),
        (lambda answer: replace(answer, turned=np.degrees(answer.turned)), "radians", 3),
        (lambda answer: replace(answer, turned=answer.turned * (1, 1, -1)), "gyro, yaw", 1),
        (lambda answer: None, "skipped RR_hip_joint", 16),
    ],
)
def test_it_names_what_is_wrong(bench, capsys, fault, first, count):
    status, faults = check(bench(), capsys, fault)
    assert (status, first in faults[0], len(faults) >= count) == (1, True, True)


def test_an_imu_that_is_turned_without_the_file_saying_so(bench, capsys):
    status, faults = check(bench(), capsys, mounting=YAWED)
    assert status == 1
    assert "gyro, pitch: it measured a turn mostly about +x" in faults[0]
