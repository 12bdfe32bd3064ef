"""What the maker's simulator lacks, against the double: its controller, remote and health."""

import io
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
CHECK_MODE, RELEASE_MODE, STAND_DOWN = 1001, 1003, 1005
L2, A, SELECT = 5, 8, 3


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stiff(robot):
    return bool(robot.commands) and robot.commands[-1][1][3].any()


def stand(robot, program):
    program.expect("passive")
    program.say("stand")
    until(lambda: stiff(robot))


def test_the_maker_s_controller_is_released_only_when_asked(double, deploy):
    robot = double("go2")
    robot.own_controller = "normal"
    program = deploy("go2")
    assert (program.status(), set(robot.calls)) == (2, {CHECK_MODE})
    assert "--release" in program.said
    deploy("go2", "--release").expect("passive")
    assert list(dict.fromkeys(robot.calls)) == [CHECK_MODE, STAND_DOWN, RELEASE_MODE]
    assert robot.commands == []


def test_a_second_program_is_refused(double, deploy):
    robot, first = double("go2"), deploy("go2")
    stand(robot, first)
    second = deploy("go2")
    assert second.status() == 2
    assert "another program" in second.said
    assert first.end() == 0


def test_a_file_for_another_robot_exits_2(deploy):
    program = deploy("g1", "--robot", "unitree-go2")
    assert program.status() == 2
    assert "another robot" in program.said


def test_the_remote_and_ros_2_stop_it_and_so_does_a_signal(double, deploy, monkeypatch):
    from sdr_os_deploy import dds
    from sdr_os_deploy.sources.ros2 import TYPES

    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    stops = dds.Link("lo", 7).writer("rt/e_stop", TYPES["Bool"])
    robot, program = double("go2"), deploy("go2", "--ros2")
    program.expect("passive")
    # A button counts only once the loop has seen it up, and this stop shows that the loop reads.
    robot.press(SELECT)
    program.expect("stopped from the remote")
    robot.press(L2, A)
    until(lambda: stiff(robot))
    robot.press(SELECT)
    program.expect("stopped from the remote")
    until(lambda: not stiff(robot))
    robot.press(L2, A)
    until(lambda: stiff(robot))
    stops.write(TYPES["Bool"](True))
    program.expect("/e_stop")
    until(lambda: not stiff(robot))
    program.say("stand")
    until(lambda: stiff(robot))
    program.process.send_signal(signal.SIGTERM)
    assert (program.status(), stiff(robot)) == (130, False)


def hot(state):
    state.motor_state[3].temperature = [30, 125]


def frozen(state):
    state.tick = 1


@pytest.mark.parametrize(
    ("tamper", "said"), [(hot, "left_knee_joint is at 125 °C"), (frozen, "the guard stale")]
)
def test_a_g1_that_is_hot_or_repeats_itself(double, deploy, tamper, said):
    robot, program = double("g1"), deploy("g1")
    stand(robot, program)
    assert robot.commands[-1][1][3].all(), "the waist and the arms are held"
    robot.tamper = tamper
    assert (program.status(), stiff(robot)) == (3, False)
    assert said in program.said


def test_the_log_is_finished_after_a_kill(double, deploy):
    from mcap.reader import make_reader

    robot, program = double("go2"), deploy("go2", "--log", "killed.mcap")
    stand(robot, program)
    until(lambda: len(robot.commands) > 100)
    program.process.kill()
    program.status()  # the writer holds the output open until it has ended
    summary = make_reader(io.BytesIO(Path("killed.mcap").read_bytes())).get_summary()
    (channel,) = [each.id for each in summary.channels.values() if each.topic == "/command"]
    assert summary.statistics.channel_message_counts[channel] >= 100


def packets_sent(interface):
    (line,) = [x for x in Path("/proc/net/dev").read_text().splitlines() if f"{interface}:" in x]
    return int(line.split()[10])


def test_it_keeps_to_the_interface_that_it_is_given(double, deploy):
    for name in ("console0", "console1"):  # or the kernel itself would send on them
        Path(f"/proc/sys/net/ipv6/conf/{name}/disable_ipv6").write_text("1")
    robot, before = double("go2"), packets_sent("console0")
    program = deploy("go2", "--ros2")
    stand(robot, program)
    listing = subprocess.check_output(["ss", "-Hanp", "--udp", "--tcp"], text=True)
    own = [
        line.split()[4] for line in listing.splitlines() if f"pid={program.process.pid}," in line
    ]
    assert own
    assert [address for address in own if "%lo:" not in address] == []
    assert packets_sent("console0") == before


def test_the_wiring_check_sends_nothing(double, deploy):
    robot, program = double("go2"), deploy("go2", command=["wiring"])
    program.say("", "", *["s"] * 14)
    assert (program.status(), robot.commands) == (1, [])
    assert "FR_hip_joint, sign: no joint moved" in program.said


def test_the_benchmark_runs():
    command = [sys.executable, ROOT / "benchmarks" / "deploy.py", "--seconds", "1"]
    said = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    assert re.search(r"reading to command.*\d ms.*memory.*\d MiB", said, re.S)
