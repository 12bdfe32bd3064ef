"""From lying down to damping, judged by the maker's simulator and by the double."""

import time
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow

COMMANDS = {
    "go2": [(0.5, 0.0, 0.0), (0.0, 0.4, 0.0), (0.0, 0.0, 0.8), (-0.4, 0.0, -0.5)],
    "g1": [(0.4, 0.0, 0.0), (0.0, 0.2, 0.0), (0.0, 0.0, 0.5)],
}
STANDING = {"go2": 0.25, "g1": 0.7}
SETTLING, QUIET, MEASURED, EVENT_AT = 1.0, 1.5, 2.0, 12.0


def between(report, start, end):
    samples = [sample for sample in report["series"] if start <= sample["t"] <= end]
    assert samples
    return samples


def headings(log, robot):
    """The judge's times, and the yaw that it sent at each."""
    from sdr_os_deploy.log.reader import read_log

    rows = [(at, *each["quat"].values()) for _, at, each in read_log(log)[1] if "quat" in each]
    times, w, x, y, z = np.transpose(rows)
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return times - time.time() + robot.now(), np.unwrap(yaw)


def mean_velocity(report, heading, end):
    """A biped's yaw swings with each step, too fast for the report's ten samples a second."""
    samples, (times, yaw) = between(report, end - MEASURED, end), heading
    kept = (end - MEASURED <= times) & (times <= end)
    turn = np.polyfit(times[kept] - end, yaw[kept], 1)[0]
    return np.append(np.mean([each["velocity"][:2] for each in samples], axis=0), turn)


def damps(sample):
    return sample["kp"] == [0, 0] and sample["kd"][0] > 0


def assert_well_formed(report):
    assert report["commands"] > 0
    faults = ("bad_crc", "bad_header", "not_finite", "beyond_limit")
    assert {name: report[name] for name in faults} == dict.fromkeys(faults, 0)


def start_walking(robot, program):
    program.expect("passive")
    program.say("stand", "run")
    program.expect("policy: walk")
    robot.open_harness()


@pytest.fixture
def publish(monkeypatch):
    """Sends a velocity at 10 Hz for some time, in turn as `Twist` and as `TwistStamped`."""
    from sdr_os_deploy import dds
    from sdr_os_deploy.sources import ros2

    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    link, types = dds.Link("lo", 7), ros2.TYPES
    writers = [link.writer("rt/cmd_vel", types[name]) for name in ("Twist", "TwistStamped")]

    def send(velocity, seconds, stamped):
        forward, left, turn = velocity
        message = types["Twist"](types["Vector3"](forward, left, 0), types["Vector3"](0, 0, turn))
        if stamped:
            header = types["Header"](types["Time"](0, 0), "base_link")
            message = types["TwistStamped"](header, message)
        for _ in range(round(10 * seconds)):
            writers[stamped].write(message)
            time.sleep(0.1)

    return send


@pytest.mark.parametrize("name", ["go2", "g1"])
def test_it_stands_follows_cmd_vel_stops_and_damps(name, judge, publish, deploy):
    robot, program = judge(name), deploy(name, "--ros2", "--log", "walk.mcap")
    start_walking(robot, program)
    began, ends = robot.now(), []
    time.sleep(1)
    for index, command in enumerate(COMMANDS[name]):
        publish(command, SETTLING + MEASURED, stamped=index % 2)
        ends.append(robot.now())
    time.sleep(QUIET + MEASURED)
    ends.append(robot.now())
    assert program.end() == 0
    report, heading = robot.finish(), headings(Path("walk.mcap"), robot)
    assert_well_formed(report)
    if name == "go2":
        assert report["series"][0]["position"][2] < 0.15
    assert min(each["position"][2] for each in between(report, began, ends[-1])) > STANDING[name]
    for command, end in zip(COMMANDS[name], ends, strict=False):
        velocity = mean_velocity(report, heading, end)
        print(f"{name}: {command} gave {velocity.round(2)}")
        assert np.linalg.norm((velocity - command)[:2]) < 0.15
        assert abs(velocity[2] - command[2]) < 0.2
    velocity = mean_velocity(report, heading, ends[-1])
    print(f"{name}: silence gave {velocity.round(3)}")
    assert np.abs(velocity).max() < 0.05
    assert damps(report["series"][-1])


@pytest.mark.parametrize("name", ["go2", "g1"])
@pytest.mark.parametrize(
    ("event", "guards"), [("silence", ["stale"]), ("shove", ["tilt", "joint_speed"])]
)
def test_silence_and_a_shove_end_in_damping(name, event, guards, judge, deploy):
    robot, program = judge(name, **{f"{event}_at": EVENT_AT}), deploy(name)
    start_walking(robot, program)
    at = robot.hasten(f"{event}_at")
    assert program.status() == 3
    assert any(f"the guard {guard} tripped" in program.said for guard in guards)
    report = robot.finish()
    assert_well_formed(report)
    damping = [damps(sample) for sample in report["series"]]
    first = damping.index(True)
    print(f"{name}: {event} at {at:.1f} s, and damping by {report['series'][first]['t']:.1f} s")
    assert report["series"][first]["t"] > at
    assert all(damping[first:])
