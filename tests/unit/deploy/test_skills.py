"""The hand-overs, on made-up readings and with policies that only note what they are given."""

import numpy as np
import pytest

pytest.importorskip("sdr_os_deploy", reason="sdr-os-deploy is not installed")

from sdr_os_deploy.skills import PATIENCE, RAMP_SECONDS, SkillError, Skills

DT, FORWARD = 0.02, {"command": [0.5, 0, 0]}
REST, SIT = [0.3, 0, 0, 0], [0.24, 0, -0.4, 0]
TASKS = {
    "walk": {"input_ranges": {"command": [(-1, 1)] * 3}},
    "run": {"input_ranges": {"command": [(-1, 2.5), (-0.5, 0.5), (-1, 1)]}},
    "pose": {"input_ranges": {"pose": [(0.2, 0.33), *[(-0.4, 0.4)] * 3]}, "postures": {"sit": SIT}},
    "jump": {"input_ranges": {"jump": [(0, 0.25)]}, "jump_heights": [0.1, 0.25], "jump_seconds": 1},
    "get-up": {"input_ranges": {}, "guards_off": ["tilt"]},
}


class Noting:
    """Its state counts its steps."""

    def __init__(self, task, calls, **changes):
        about, self.calls = TASKS[task], calls
        rests = {"gravity": [0, 0, -1], "command": [0, 0, 0], "pose": REST, "jump": [0]}
        self.metadata = {
            "task": task,
            "robot": "dog",
            "joints": ["hip", "knee"],
            "held_joints": {},
            "control_dt": DT,
            "default_joint_pos": [0, 0],
            **about,
            **changes,
            "inputs_at_rest": {name: rests[name] for name in ("gravity", *about["input_ranges"])},
        }

    def start(self, batch):
        return np.zeros((batch, 1), np.float32)

    def __call__(self, readings, state):
        given = {name: values[0].tolist() for name, values in readings.items()}
        self.calls.append({"task": self.metadata["task"], "age": state.item(), **given})
        return np.zeros((1, 2), np.float32), state + 1


class Robot:
    def __init__(self, *tasks):
        self.calls, self._steps = [], 0
        self.skills = Skills([Noting(task, self.calls) for task in tasks or TASKS])

    def spend(self, seconds, commands=None, tilt=0.0, knee=0.0, swing=0.0, spin=0.0):
        """Gives the policies' calls in that time."""
        before = len(self.calls)
        for _ in range(round(seconds / DT)):
            self._steps += 1
            readings = {
                "joint_pos": [swing * np.sin(self._steps / 4), knee],
                "gravity": [0, np.sin(tilt), -np.cos(tilt)],
                "gyro": [spin, 0, 0],
            }
            self.skills.step(readings, commands)
        return self.calls[before:]


def tasks(calls):
    return list(dict.fromkeys(call["task"] for call in calls))


@pytest.fixture
def robot():
    return Robot()


@pytest.mark.parametrize("unfit", [{"swing": 0.2}, {"tilt": 0.25}, {"knee": 0.4}, {"spin": 0.5}])
def test_a_skill_takes_over_from_a_zero_state_once_the_robot_stands_still(robot, unfit):
    robot.skills.ask("run")
    waiting = robot.spend(2, FORWARD, **unfit)
    assert (tasks(waiting), robot.skills.status.waiting) == (["walk"], True)
    assert not np.any([call["command"] for call in waiting])
    first = next(call for call in robot.spend(1, FORWARD) if call["task"] == "run")
    assert (first["age"], first["command"]) == (0, FORWARD["command"])


def test_a_request_that_has_waited_too_long_is_dropped(robot):
    robot.skills.ask("jump")
    robot.spend(PATIENCE + 0.1, swing=0.2)
    assert "did not stand still" in robot.skills.status.note
    assert tasks(robot.spend(2)) == ["walk"]


def test_a_command_is_kept_within_the_range_of_the_gait_that_drives(robot):
    assert robot.skills.input_ranges["command"] == [(-1, 2.5), (-1, 1), (-1, 1)]
    assert robot.spend(0.1, {"command": [2.5, 1, 0]})[-1]["command"] == [1, 1, 0]
    robot.skills.ask("run")
    assert robot.spend(1, {"command": [2.5, 1, 0]})[-1]["command"] == [2.5, 0.5, 0]


def test_a_posture_is_entered_and_left_slowly_and_ignores_the_sticks(robot):
    robot.skills.ask("run")
    robot.spend(1)
    robot.skills.ask("sit")
    calls = robot.spend(2, {"pose": [0.33, 0.4, 0.4, 0.4]})
    assert calls[-1]["pose"] == pytest.approx(SIT)
    robot.skills.ask("stand")
    calls += robot.spend(2)
    poses = np.array([call["pose"] for call in calls if call["task"] == "pose"])
    assert np.abs(np.diff(poses, axis=0)).max() == pytest.approx(0.8 * DT / RAMP_SECONDS, rel=1e-3)
    assert poses[-10:] == pytest.approx(np.tile(REST, (10, 1)))
    assert calls[-1]["task"] == "run"


def test_one_request_is_one_jump_and_the_trigger_rests_between_two(robot):
    robot.skills.ask("jump", 0.25)
    calls = robot.spend(1)
    with pytest.raises(SkillError, match="middle of a jump"):
        robot.skills.ask("jump")
    while robot.calls[-1]["jump"] != [0]:
        calls += robot.spend(DT)
    robot.skills.ask("jump", 0.125)
    calls += robot.spend(4, {"jump": [0.2]})
    triggers = [call["jump"][0] for call in calls if call["task"] == "jump"]
    changes = [
        now for before, now in zip([None, *triggers], triggers, strict=False) if now != before
    ]
    assert changes == [0, 0.25, 0, 0.125, 0]
    assert triggers.count(0.25) == pytest.approx(1 / DT, abs=1)
    assert calls[-1]["task"] == "walk"


@pytest.mark.parametrize(("after", "steps"), [(0.1, 0), (0.5, 0), (1.0, 1 / DT)])
def test_a_stop_drops_a_jump_that_has_not_begun_and_lets_one_land(robot, after, steps):
    robot.skills.ask("jump")
    robot.spend(after)
    robot.skills.cancel()
    assert robot.spend(4)[-1]["task"] == "walk"
    assert sum(call.get("jump", [0]) != [0] for call in robot.calls) == pytest.approx(steps, abs=1)


def test_a_fallen_robot_lies_limp_until_it_is_asked_to_get_up_and_lies_still(robot):
    assert robot.spend(2, FORWARD, tilt=3) + robot.spend(0.1, tilt=3, spin=1) == []
    assert (robot.skills.status.skill, robot.skills.status.fallen) == (None, True)
    with pytest.raises(SkillError, match="Ask for get-up first"):
        robot.skills.ask("walk")
    robot.skills.ask("get-up")
    assert robot.spend(1, tilt=3, spin=1) == []
    assert robot.spend(1, tilt=3, swing=0.5) == []
    assert tasks(robot.spend(1, tilt=3, swing=0.1)) == ["get-up"]
    assert tasks(robot.spend(1, knee=1)) == ["get-up"]
    assert robot.skills.guards_off == {"tilt"}
    assert tasks(robot.spend(1)) == ["get-up", "walk"]
    assert (robot.skills.status.fallen, robot.skills.guards_off) == (False, set())


def test_getting_up_ends_with_a_stop_or_when_it_takes_too_long(robot):
    robot.spend(1, tilt=3)
    robot.skills.ask("get-up")
    assert robot.spend(1, tilt=3)
    robot.skills.cancel()
    assert robot.spend(1, tilt=3) == []
    robot.skills.ask("get-up")
    assert len(robot.spend(PATIENCE + 2, tilt=3)) == pytest.approx(PATIENCE / DT, abs=2)
    assert robot.skills.status.note == "It could not get up."


def test_a_robot_that_lies_level_on_its_belly_can_get_up(robot):
    robot.skills.ask("get-up")
    assert tasks(robot.spend(PATIENCE, knee=1.2)) == ["walk", "get-up"]


@pytest.mark.parametrize("upright", [{"tilt": 0.45, "knee": 0.6}, {"swing": 0.9}])
def test_a_robot_on_stairs_or_in_stride_is_not_dropped_to_get_up(robot, upright):
    robot.skills.ask("get-up")
    assert len(robot.spend(PATIENCE + 1, **upright)) == round((PATIENCE + 1) / DT)
    assert (tasks(robot.calls), robot.skills.status.fallen) == (["walk"], False)
    assert "did not stand still" in robot.skills.status.note


def test_a_single_policy_drives_whatever_happens():
    assert len(Robot("walk").spend(1, FORWARD, tilt=3)) == 1 / DT


@pytest.mark.parametrize(
    ("request_", "words"),
    [(("fly",), "Choose from walk"), (("jump", 0.3), "0.1 to 0.25"), (("jump", np.nan), "range")],
)
def test_a_request_that_cannot_be_met_changes_nothing(robot, request_, words):
    with pytest.raises(SkillError, match=words):
        robot.skills.ask(*request_)
    assert tasks(robot.spend(1)) == ["walk"]


@pytest.mark.parametrize(
    ("task", "changes", "words"),
    [
        ("walk", {}, "two policies"),
        ("run", {"joints": ["knee", "hip"]}, "`joints`"),
        ("run", {"control_dt": 0.01}, "`control_dt`"),
    ],
)
def test_policies_that_do_not_go_together_are_refused(task, changes, words):
    with pytest.raises(SkillError, match=words):
        Skills([Noting("walk", []), Noting(task, [], **changes)])
