"""The scripted gait and the odometry, against the legs' own kinematics."""

from dataclasses import replace

import numpy as np
import pytest

from sdr_os.tasks import Clock, foot_gap, odometry, walk
from sdr_os.tasks.machinery.legs import Legs
from sdr_os.tasks.machinery.odometer import Odometer
from sdr_os.tasks.machinery.pipeline import Pipeline


def played(task, command, seconds=2.0):
    """The joint targets of an actor that adds nothing, and whose odometry is not fed back."""
    interface = replace(
        task, stepping=task.stepping.model_copy(update={"feedback": ()})
    ).interface()
    pipeline = Pipeline(interface, np, np.asarray)
    inputs = {name: np.array([rest]) for name, rest in interface.inputs.items()}
    inputs["command"], state, targets = np.array([command]), np.zeros((1, pipeline.state_size)), []
    for _ in range(round(seconds / task.control_dt)):
        state = pipeline.observe(inputs, state)[1]
        targets.append(pipeline.act(np.zeros((1, 12)), inputs, state)[0][0])
    return np.array(targets)


def test_diagonal_feet_rise_together_and_stride_further_when_told_to_go_faster(go2):
    legs, standing = Legs(go2), go2.per_joint("default")

    def feet(speed):
        targets = played(walk(go2), (speed, 0, 0))[50:]
        return np.array([[legs.place(foot, x - standing) for foot in go2.feet] for x in targets])

    slow, fast = feet(0.2), feet(1.0)
    together = np.corrcoef(slow[..., 2].T)[0]
    assert together[3] > 0.99
    assert max(together[1:3]) < -0.5
    assert np.ptp(fast[:, 0, 0]) > 2 * np.ptp(slow[:, 0, 0])
    assert not np.ptp(played(walk(go2), (0, 0, 0)), axis=0).any()


@pytest.mark.parametrize(("gait_hz", "substeps"), [(2.5, 2), (2.9, 4)])
def test_a_quick_gait_trains_on_finer_physics(go2, gait_hz, substeps):
    assert walk(go2.model_copy(update={"gait_hz": gait_hz})).substeps == substeps


def test_targets_stay_within_the_joints_limits(go2):
    lowest, highest = go2.per_joint("limits").T
    targets = played(walk(go2), (30, 30, 30), seconds=20)
    assert ((lowest <= targets) & (targets <= highest)).all()
    assert ((targets == lowest) | (targets == highest)).any()


@pytest.mark.parametrize(("velocity", "alarmed"), [((0.03, -0.02), 0), ((0.0, 0.3), 1)])
def test_odometry_reads_a_standing_robots_drift_and_is_alarmed_by_a_shove(go2, velocity, alarmed):
    legs, odometer = Legs(go2), Odometer(odometry(go2), 0.02, np, np.asarray)
    sliding = np.vstack([legs.rolling(foot) for foot in go2.feet])
    speeds = np.linalg.pinv(sliding) @ -np.tile(velocity, 4)
    still, memory, alarms = np.zeros((1, 3)), np.zeros((1, odometer.size)), []
    for step in range(30):
        seen = {"joint_pos": speeds[None] * 0.02 * step, "gyro": still, "command": still}
        memory = odometer.advance(seen, np.array([[step * 0.06]]), still[:, :1], memory)
        alarms.append(odometer.is_alarmed(memory).item())
    assert (alarms[0], alarms[-1]) == (0, alarmed)
    assert odometer.errors(memory)[0, :2] == pytest.approx(velocity, rel=0.25, abs=1e-3)


def test_an_actor_without_a_clock_has_neither_gait_nor_odometry(go2):
    task = walk(go2)
    interface = replace(task, actor=[x for x in task.actor if not isinstance(x, Clock)]).interface()
    assert interface.stepping is None
    assert "odometry" not in {block.kind for block in interface.blocks}


@pytest.mark.parametrize("name", ["gyro", "joint_pos"])
def test_odometry_does_not_bring_back_a_sensor_that_the_actor_gave_up(go2, name):
    task = walk(go2)
    assert task.interface().blocks[-1] == task.odometry
    actor = [block for block in task.actor if getattr(block, "name", None) != name]
    assert name not in replace(task, actor=actor).interface().inputs


def test_a_go2s_closest_feet_are_side_by_side(go2):
    assert foot_gap(go2) == pytest.approx(2 * abs(Legs(go2).place(go2.feet[0])[1]), rel=0.01)
