from dataclasses import replace

import numpy as np
import pytest

from sdr_os import InputError
from sdr_os.robots.lookup import find_robot
from sdr_os.sim.mujoco_engine import MujocoEngine
from sdr_os.tasks import (
    Command,
    History,
    Randomisation,
    Reading,
    Reward,
    balance,
    odometry,
    terms,
    walk,
    walk_basic,
)
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.legs import Legs
from sdr_os.tasks.machinery.pipeline import Pipeline
from sdr_os.tasks.machinery.scenes import scene_for
from sdr_os.tasks.machinery.stepping import OVERREACH, WIDEN
from sdr_os.tasks.machinery.symmetry import AsymmetricError, find_mirror

ENVS = 6
STILL = np.zeros((ENVS, 12), dtype="f4")


@pytest.fixture(scope="module")
def task():
    return walk(find_robot("go2"))


def start(task):
    return TaskEnvironment(task, MujocoEngine(scene_for(task, ENVS, 1)), seed=0)


def test_a_diverged_environment_is_reset_and_counted(task):
    environment = start(task)
    environment.engine.batch.qvel[2, 7] = np.nan
    environment.step(STILL)
    assert (environment.done[2], environment.timed_out[2], environment.reward[2]) == (1, 0, 0)
    assert np.isfinite(environment.observation).all()
    environment.step(STILL)
    statistics = environment.take_statistics()
    assert statistics["diverged"] == 1
    assert np.isfinite(list(statistics.values())).all()


def test_running_out_of_time_is_not_a_failure(task):
    environment = start(replace(task, episode_seconds=0.1))
    timed_out = 0
    for _ in range(10):
        environment.step(STILL)
        timed_out += environment.timed_out
    assert timed_out.tolist() == [2] * ENVS
    assert environment.take_statistics()["failures"] == 0


def test_a_terms_memory_lasts_for_one_episode_and_is_saved(task):
    def count(state):
        steps = state.memory("steps", 1)
        steps[...] += 1
        return steps[:, 0]

    counting = replace(task, rewards={"count": Reward(count, 50.0)}, episode_seconds=0.06)
    environment, counts = start(counting), []
    for _ in range(9):
        environment.step(STILL)
        counts.append(round(float(environment.reward[0])))
    assert sorted(counts[3:]) == [1, 1, 2, 2, 3, 3]
    assert "term.steps" in environment.state()


def test_a_mirrored_robot_sees_the_mirrored_observation(task):
    """Against physics itself, so a wrong sign anywhere in the mirror shows."""
    never_alarmed = odometry(task.robot).model_copy(update={"alarm_speed": 99})
    calm = replace(
        task,
        actor=(*task.actor, History(name="gyro", steps=2)),
        odometry=never_alarmed,
        randomisation=Randomisation(),
        stepping=None,
        commands={
            "command": Command(ranges=((0, 0),) * 3, rest=(0, 0, 0), mirror_signs=(1, -1, -1))
        },
        episode_seconds=1e6,
    )
    environment, mirror = start(calm), find_mirror(calm)
    actions = np.random.default_rng(0).normal(0, 0.5, (3, 12)).astype("f4")
    for _ in range(8):
        environment.step(np.vstack([actions, actions @ mirror.action]))
    seen = environment.observation[:, : environment.actor_inputs]
    assert np.abs(seen[:3] - seen[3:]).max() > 0.5
    assert seen[:3] @ mirror.observation == pytest.approx(seen[3:], abs=0.03)


def test_the_stepping_pattern_lifts_each_foot_in_turn_and_strides_as_commanded(go2):
    task = walk_basic(go2)
    pipeline, legs, foot = (
        Pipeline(task.interface(), np, np.asarray),
        Legs(task.robot),
        task.robot.feet[0],
    )

    def offsets(phase, command):
        targets, _ = pipeline.act(STILL[:1], {}, np.hstack([np.zeros(12), command, phase])[None])
        return (targets[0] - task.robot.per_joint("default")) / (1 - task.smoothing)

    def place(phase, command):
        return legs.place(
            foot, offsets(phase - task.stepping.lift_phases[0], command)
        ) - legs.place(foot)

    def reach(phase, command):
        """The stride alone, which is all that turns round with the command."""
        phase -= task.stepping.stride_phases[0]
        return legs.place(
            foot, (offsets(phase, command) - offsets(phase, np.negative(command))) / 2
        )

    half_a_cycle = 0.5 / task.robot.gait_hz
    for command in ([0.3, 0, 0], [0, -0.3, 0]):
        stride = reach(0.5, command) - reach(0, command)
        assert stride == pytest.approx(np.multiply(command, half_a_cycle * OVERREACH), abs=0.002)
    assert place(0.25, [0.3, 0, 0])[2] > 0.07 > 0 > place(0.75, [0.3, 0, 0])[2]
    wider = [0, WIDEN * legs.place(foot)[1], 0]
    for phase in (0.25, 0.75):
        assert place(phase, [0, 0, 0]) == pytest.approx(wider, abs=0.001)


def test_a_sudden_stop_ramps_the_command_down_before_the_gait_ends(go2):
    wiring = walk_basic(go2).interface()
    pipeline, inputs = (
        Pipeline(wiring, np, np.asarray),
        {name: np.array([rest]) for name, rest in wiring.inputs.items()},
    )
    state, speeds, clocks = np.hstack([np.zeros(12), [1.2, 0, 0], 0])[None], [], []
    for _ in range(100):
        seen, state = pipeline.observe(inputs, state)
        speeds.append(pipeline.in_force("command", inputs, state)[0, 0])
        clocks.append(seen[0, -2:].any())
    assert speeds[:23] == pytest.approx(np.linspace(1.16, 0.28, 23))
    assert speeds[23:] == pytest.approx(0.28 * (1 - 0.02 / 0.15) ** np.arange(1, 78))
    assert clocks == [True] * 46 + [False] * 54


def test_an_unmarked_term_turns_symmetry_off(task):
    with pytest.raises(AsymmetricError, match="'drift'"):
        find_mirror(task.with_rewards(drift=Reward(lambda state: state.velocity[:, 1], 1.0)))


def test_terms_can_be_reweighted_and_removed(task):
    changed = task.reweighted(tilt=-1.0, wobble=0)
    assert changed.rewards["tilt"].weight == -1
    assert set(task.rewards) - set(changed.rewards) == {"wobble"}
    with pytest.raises(InputError, match="Did you mean 'tilt'"):
        task.reweighted(tillt=1.0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": {"wide": Reward(lambda s: s.torque, 1)}}, r"'wide' has the shape \(6, 12\)"),
        ({"rewards": {"scalar": Reward(lambda s: 1.0, 1)}}, r"'scalar' has the shape \(\)"),
        ({"rewards": {"typo": Reward(lambda s: s.torqe, 1)}}, "'typo' raised AttributeError"),
        ({"rewards": {"bare": terms.tilt}}, "'bare' is not a Reward"),
        ({"rewards": {}}, "no reward terms"),
        ({"terminations": {"soft": terms.tilt}}, "'soft' must be boolean"),
        ({"critic": {"flat": terms.tilt}}, r"(?s)'flat'.*\(6, columns\)"),
        ({"actor": (Reading(name="velocity"),)}, "'velocity' cannot be exported"),
        ({"actor": (terms.tilt,)}, "'tilt' cannot be exported"),
        ({"control_dt": 0.015}, "multiple of 2 ms"),
    ],
)
def test_a_bad_term_is_named_before_training(task, change, message):
    with pytest.raises(InputError, match=message):
        start(replace(task, **change))


def test_a_robot_without_joint_feedback_does_without_those_inputs(task):
    servo = task.robot.model_copy(update={"sensors": ("gyro", "gravity")})
    assert set(walk(servo).interface().inputs) == {"gyro", "gravity", "command"}


def test_a_task_refuses_a_robot_that_cannot_do_it():
    with pytest.raises(InputError, match="cartpole cannot walk"):
        walk(find_robot("cartpole"))
    with pytest.raises(InputError, match="go2 has no pole"):
        balance(find_robot("go2"))


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        (Command, {"ranges": (0.2, 0.3), "rest": (0.25,)}, "one entry for each part"),
        (Command, {"ranges": ((0.2, 0.3),), "rest": 0.25}, "one entry for each part"),
        (Command, {"ranges": ((0, 1),), "rest": (0,), "mirror_signs": (1, 1)}, "for each part"),
        (Randomisation, {"friction": 0.5}, "lowest, highest"),
        (Randomisation, {"payload": (0.3, 0.1)}, "lowest, highest"),
        (Randomisation, {"delay": (0, 20)}, "from 0 to 0.1 s"),
    ],
)
def test_a_malformed_declaration_is_named(kind, fields, message):
    with pytest.raises(InputError, match=message):
        kind(**fields)


def test_a_pole_that_no_sensor_sees_is_refused():
    blind = find_robot("cartpole").model_copy(update={"sensors": ("joint_pos", "joint_vel")})
    with pytest.raises(InputError, match="no sensor for its pole"):
        balance(blind)
