"""Starts, commands, sensors, actions and the rest, as a user's task declares them."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from sdr_os import InputError
from sdr_os.api import Exam, Settings
from sdr_os.learning.networks import initial_networks, mean_action, plain_dense
from sdr_os.learning.normaliser import deviation
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.policy.policy import Policy
from sdr_os.tasks import (
    Actions,
    Clock,
    Command,
    History,
    LastAction,
    Randomisation,
    Reading,
    Reference,
    ReferencePose,
    Reward,
    Sensor,
    Task,
    Trials,
    Trigger,
    run_trials,
    standing_pose,
    terms,
    walk,
)
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.pipeline import Pipeline
from sdr_os.tasks.machinery.scenes import scene_for
from sdr_os.tasks.machinery.symmetry import AsymmetricError, find_mirror

ENVS = 5
POINTS = ((0.3, 0.1), (0.3, -0.1))
SCAN = Sensor(
    term=partial(terms.height_scan, points=POINTS),
    rest=(0.3, 0.3),
    meaning="m",
    mirror_order=(1, 0),
)
THIGHS = ("FR_thigh_joint", "FL_thigh_joint")


@pytest.fixture
def bare(go2):
    return Task(
        name="bare",
        robot=go2,
        actor=(Reading(name="gravity"), Reading(name="joint_pos")),
        rewards={"alive": Reward(terms.alive, 1.0)},
        terminations={},
        episode_seconds=1e6,
    )


def start(task, engine="mujoco", **options):
    built = installed().engines[engine].create(scene_for(task, ENVS, 1), None)
    return TaskEnvironment(task, built, 0, **options)


def step(environment, times=1, action=0.0):
    for _ in range(times):
        environment.step(environment.arrays.asarray(np.full((ENVS, environment.actions), action)))


def critic(environment):
    return environment.arrays.to_numpy(environment.observation)[:, environment.actor_inputs :]


def on_its_back(state, pose):
    lift = state.constant([0, 0, 0.3])
    return replace(pose, base_quat=state.constant([0, 1, 0, 0]), base_pos=pose.base_pos + lift)


def flying(state, pose):
    return replace(pose, base_pos=pose.base_pos * 100, base_vel=state.constant([0, 1, 0]))


def test_a_reset_reads_the_true_state(bare):
    seen = {"velocity": lambda s: s.velocity, "height": lambda s: s.height[:, None]}
    task = replace(bare, starts={"back": on_its_back, "flying": flying}, critic=seen)
    environment = start(replace(task, episode_seconds=0.02))
    for _ in range(2):
        assert environment.observation[:, 2] == pytest.approx(2)
        assert critic(environment) == pytest.approx(np.tile([0, -1, 0, 63.1], (ENVS, 1)))
        step(environment)


@pytest.mark.parametrize("engine", ["mujoco", pytest.param("jit", marks=pytest.mark.slow)])
def test_an_episode_s_first_observation_has_its_own_feet_bodies_and_forces(bare, engine):
    seen = {
        "feet": lambda state: state.foot_height,
        "place": lambda state: state.body("FL_foot").position - state.foot_pos[:, 0],
        "speed": lambda state: state.body("FL_foot").velocity,
        "torque": lambda state: state.torque,
    }
    task = replace(bare, bodies=("FL_foot",), starts={"flying": flying}, critic=seen)
    environment = start(replace(task, episode_seconds=0.02), engine)
    wanted = [99 * bare.robot.height] * 4 + [0, 0, 0] + [0, 1, 0] + [0] * 12
    for _ in range(2):
        assert critic(environment) == pytest.approx(np.tile(wanted, (ENVS, 1)), abs=2e-3)
        step(environment, action=1.0)


def test_disturbances_add_up(bare):
    def shove(state):
        return state.xp.ones_like(state.gyro) * state.constant([0.1, 0, 0])

    task = replace(bare, starts={"flying": flying}, disturbances={"one": shove, "two": shove})
    step(environment := start(task), 3)
    assert environment.engine.readings.base_vel[:, 0] == pytest.approx(0.6, abs=1e-3)


def test_a_disturbance_that_reads_feet_and_bodies_resumes_exactly(bare):
    def shove(state):
        own = state.gravity + state.velocity + state.body("FL_foot").velocity
        return 0.01 * (own + state.foot_height[:, :3] + state.torque[:, :3])

    task = replace(bare, bodies=("FL_foot",), disturbances={"shove": shove})
    whole, resumed = start(task), start(task)
    step(whole, 3, action=0.5)
    resumed.load_state(saved := whole.state())
    step(whole), step(resumed)
    np.testing.assert_equal(resumed.state(), whole.state())
    resumed.load_state({name: x for name, x in saved.items() if not name.startswith("last.")})
    np.testing.assert_equal(resumed.state()["engine.physics"], saved["engine.physics"])


def test_a_reward_for_failing_is_paid_in_the_step_that_fails(bare):
    task = replace(
        bare,
        rewards={"failed": Reward(lambda state: state.failed, -50.0)},
        terminations={"late": lambda state: state.time > 0.03},
    )
    environment = start(task)
    for failed in (0, 1, 0):
        step(environment)
        assert (environment.reward[0], environment.done[0]) == (-failed, failed)


def test_a_new_episode_sees_nothing_of_the_last(bare, go2):
    standing = go2.per_joint("default")
    task = replace(
        bare,
        actions=Actions(origin=Reference(poses=standing + np.c_[[0.0, 0.1, 0.2]])),
        terminations={"late": lambda state: state.time > 0.03},
        critic={"all": lambda s: np.c_[s.reference - standing, s.last_action, s.failed]},
    )
    step(environment := start(task), 2, action=1.0)
    assert critic(environment) == pytest.approx(0, abs=1e-6)


def test_a_final_observation_does_not_make_a_term_s_memory_run_twice(bare):
    def count(state):
        state.memory("count", 1)[...] += 1
        return state.memory("count", 1)

    step(environment := start(replace(bare, critic={"count": count}), keeps_final=True), 2)
    assert critic(environment) == pytest.approx(3)


def test_a_termination_that_holds_in_most_starts_is_named(bare, caplog):
    start(replace(bare, starts={"back": on_its_back}, terminations={"fallen": terms.fallen}))
    assert "'fallen' holds in 100% of the starts" in caplog.text


def test_a_curriculum_moves_when_an_episode_ends_and_a_command_can_follow_it(bare):
    goal = Command(
        ranges=((0, 9),), rest=(0,), seconds=np.inf, draw=lambda s: s.levels["far"][:, None]
    )
    task = replace(
        bare,
        commands={"goal": goal},
        critic={"goal": lambda state: state.commands["goal"]},
        terminations={"late": lambda state: state.time > 0.05},
        curricula={"far": lambda state: state.levels["far"] + 2 * state.failed},
    )
    environment, goals = start(task), []
    for _ in range(7):
        step(environment)
        goals.append(critic(environment)[0, 0])
    assert goals == [0, 0, 2, 2, 2, 4, 4]
    assert environment.take_statistics()["level/far"] == 4
    again = start(task)
    again.load_state(environment.state())
    step(again, 2)
    assert critic(again)[0, 0] == 6


def test_sites_and_feet_are_read_in_the_world_and_contacts_by_body(bare):
    task = replace(
        bare, bodies=("FL_foot", "imu", "base"), substeps=20, starts={"back": on_its_back}
    )
    environment, places = start(task), []
    state, foot = environment._state, environment._state.body("FL_foot")
    for _ in range(3):
        step(environment, action=0.5)
        places.append((foot.position.copy(), foot.velocity.copy()))
    assert foot.position == pytest.approx(state.foot_pos[:, 0], abs=1e-6)
    mean_speed = (places[2][1] + places[1][1]) / 2
    assert (places[2][0] - places[1][0]) / 0.02 == pytest.approx(mean_speed, abs=0.15)
    assert np.abs(mean_speed).max() > 1
    assert state.body("imu").orientation == pytest.approx(state.orientation, abs=0.01)
    assert (
        state.in_base_frame(foot.position)[0, 2]
        < -0.1
        < 0.1
        < (foot.position - state.position)[0, 2]
    )
    step(environment := start(replace(task, collisions="all", substeps=4)), 80)
    touching = [environment._state.body(name).contact.all() for name in ("base", "FL_foot")]
    assert touching == [True, False]


def test_the_actor_sees_a_robot_s_imperfect_sensors_and_terms_see_the_truth(bare, go2):
    spread = Randomisation(joint_zero=(0.1, 0.1), imu_tilt=(0.1, 0.1))
    environment = start(replace(bare, randomisation=spread, critic={"down": lambda s: s.gravity}))
    assert environment.observation[:, 3:15] == pytest.approx(-0.1, abs=1e-6)
    assert environment.observation[0, :2] == pytest.approx([0.1, -0.1], abs=0.01)
    assert critic(environment)[0] == pytest.approx([0, 0, -1])


def test_learners_can_have_groups_and_the_observation_before_a_reset(bare):
    task = replace(
        bare,
        critic={"time": lambda state: state.time[:, None]},
        groups={"style": lambda state: state.joint_pos[:, :2]},
        terminations={"late": lambda state: state.time > 0.03},
    )
    assert start(task).final_observation is None
    step(environment := start(task, keeps_final=True))
    assert (environment.final_observation == environment.observation).all()
    step(environment)
    assert environment.final_observation[:, -1] == pytest.approx(0.04)
    assert not environment.observation[:, -1].any()
    assert environment.groups == {"policy": 15, "critic": 16, "style": 2}
    assert {
        name: environment.group(name).shape[1] for name in environment.groups
    } == environment.groups
    assert (environment.group("style") == environment.engine.readings.joint_pos[:, :2]).all()


def targets_of(task, action, joint_pos, steps=1):
    pipeline, found = Pipeline(task.interface(), np, np.asarray), []
    inputs, state = (
        {"gravity": np.zeros((1, 3)), "joint_pos": joint_pos[None]},
        np.zeros((1, pipeline.state_size)),
    )
    for _ in range(steps):
        _, state = pipeline.observe(inputs, state)
        found.append(pipeline.act(np.array([action]), inputs, state)[0][0])
    return np.array(found) - task.robot.per_joint("default")


def test_actions_move_chosen_joints_from_the_standing_or_the_present_pose(bare, go2):
    bent, wanted = go2.per_joint("default") + 0.1, np.zeros(12)
    for origin, offset in (("standing", 0), ("present", 0.1)):
        task = replace(bare, actions=Actions(joints=THIGHS, origin=origin, scale=0.25))
        wanted[[4, 1]] = 0.25 + offset, -0.5 + offset
        assert targets_of(task, [1, -2], bent)[0] == pytest.approx(wanted)


@pytest.mark.parametrize(("loops", "rows"), [(False, [1, 2, 2, 2]), (True, [1, 2, 0, 1])])
def test_actions_follow_a_reference(bare, go2, loops, rows):
    standing = go2.per_joint("default")
    motion = Reference(poses=(standing + np.c_[[0.0, 0.1, 0.2]]).tolist(), loops=loops)
    task = replace(bare, actions=Actions(origin=motion))
    assert targets_of(task, [0] * 12, standing, steps=4)[:, 0] == pytest.approx(np.divide(rows, 10))
    environment = start(replace(task, critic={"reference": lambda state: state.reference}))
    step(environment)
    assert critic(environment)[0] == pytest.approx(standing + 0.1)


def test_targets_stay_inside_the_limits_only_if_asked(bare, go2):
    standing, highest = go2.per_joint("default"), go2.per_joint("limits")[:, 1]
    held, free = (
        targets_of(replace(bare, actions=Actions(scale=2.0, within_limits=x)), [4] * 12, standing)[
            0
        ]
        for x in (True, False)
    )
    assert (held, free) == (pytest.approx(highest - standing), pytest.approx([8] * 12))


def everything(bare, origin):
    """A task that uses each part of the model."""
    if origin == "reference":
        origin = Reference(
            poses=(bare.robot.per_joint("default") + np.c_[[0.0, 0.1, 0.2]]).tolist(), loops=True
        )
    followed = [ReferencePose()] if isinstance(origin, Reference) else []
    return replace(
        bare.with_sensor("scan", SCAN),
        actor=(Reading(name="gravity"), Reading(name="scan"), LastAction(), Clock(hz=2), *followed),
        actions=Actions(joints=THIGHS, origin=origin, scale=3.0),
        smoothing=0.5,
        bodies=("FL_foot",),
        commands={"goal": Command(ranges=((0, 1),), rest=(0,), draw=lambda s: s.normal(1))},
        critic={
            "paw": lambda s: s.in_base_frame(s.body("FL_foot").velocity),
            "goal": lambda s: s.commands["goal"],
        },
        groups={"turn": lambda state: state.body("FL_foot").orientation},
        starts={"dropped": partial(terms.dropped, height=0.4)},
        disturbances={"wind": lambda state: state.uniform(3) * state.every(0.1)},
        curricula={"falls": lambda state: state.levels["falls"] + state.failed},
        randomisation=Randomisation(
            kp=(0.8, 1.2), slope=(0, 0.1), imu_tilt=(-0.1, 0.1), joint_zero=(0, 0.1)
        ),
        metadata={"scan_points": POINTS, "task": "not this"},
    )


def exported(task, environment):
    networks = initial_networks(environment, Settings().network, None, 0)
    *hidden, (weight, bias) = networks.actor
    networks = replace(networks, actor=(*hidden, (weight * 100, bias)))
    return networks, OnnxController(to_onnx(Policy.of(task, networks)))


def exam_of(task, controller, known=True):
    build = partial(installed().engines["mujoco"].create, device=None)
    return Exam(
        robot=task.robot,
        controller=controller,
        build_engine=build,
        stage="screen",
        seed=0,
        threads=1,
        task=task if known else None,
    )


@pytest.mark.parametrize(("in_training", "in_screens"), [(1, 2), (4, 4), (10, 4)])
def test_a_screen_follows_finer_training_physics_down_to_5_ms(bare, in_training, in_screens):
    task, scenes = replace(bare, substeps=in_training), []
    exam = exam_of(task, exported(task, start(task))[1])
    noting = replace(exam, build_engine=lambda x: scenes.append(x) or exam.build_engine(x))
    run_trials(noting, Trials(seconds=0.02, start=standing_pose(task.robot, 1)))
    assert [(x.substeps, x.all_shapes_collide) for x in scenes] == [(in_screens, False)]


@pytest.mark.parametrize("origin", ["present", "reference"])
def test_the_exported_file_in_trials_acts_as_training_does(bare, origin):
    task = replace(
        everything(bare, origin), starts={}, disturbances={}, randomisation=Randomisation()
    )
    environment, wanted = start(task), []
    networks, controller = exported(task, environment)
    for _ in range(8):
        seen = (environment.observation - networks.mean) / deviation(networks)
        environment.step(mean_action(np, plain_dense(np, "relu"), networks.actor, None, seen))
        wanted.append(environment._targets.copy())
    recording = run_trials(
        exam_of(task, controller), Trials(seconds=0.16, start=standing_pose(task.robot, ENVS))
    )
    assert recording["targets"] == pytest.approx(np.array(wanted), abs=1e-3)
    assert np.ptp(wanted, axis=0).max() > 0.1
    metadata = controller.metadata
    assert (metadata["sensors"], metadata["task"]) == ({"scan": "m"}, "bare")
    assert metadata["scan_points"] == [[0.3, 0.1], [0.3, -0.1]]
    with pytest.raises(InputError, match="the sensor 'scan', and nothing provides it"):
        run_trials(
            exam_of(task, controller, known=False),
            Trials(seconds=1, start=standing_pose(task.robot, 1)),
        )


@pytest.mark.slow
def test_all_of_the_model_compiles_and_agrees_with_numpy(bare, caplog):
    """The same engine and random numbers lie under both, so only the terms' arithmetic differs."""
    task = everything(bare, "reference")
    scene, create = scene_for(task, ENVS, 1), installed().engines["jit"].create
    fast, plain = (
        TaskEnvironment(task, create(replace(scene, options={"compile_terms": x}), None), 0, True)
        for x in (True, False)
    )
    with caplog.at_level(logging.WARNING):
        step(fast, 4, 0.1), step(plain, 4, 0.1)
    assert not caplog.records
    assert not any(part.on_numpy for part in fast._parts)
    for name, array in plain.state().items():
        np.testing.assert_allclose(fast.state()[name], array, atol=2e-3, err_msg=name)


def test_all_of_the_model_runs_in_a_graph_of_torch(bare, lifted):
    pytest.importorskip("torch")
    from sdr_os_torch.device import TorchArrays
    from sdr_os_torch.gpu.fake_graph import FakeGraph
    from sdr_os_torch.gpu.graphs import GraphArrays

    task = everything(bare, "reference")
    fast, plain = (
        TaskEnvironment(task, lifted(scene_for(task, ENVS, 1), arrays), 0, True)
        for arrays in (GraphArrays("cpu", FakeGraph, "cuda.graphs"), TorchArrays("cpu"))
    )
    step(fast, 4, 0.1), step(plain, 4, 0.1)
    np.testing.assert_allclose(fast.final_observation, plain.final_observation, atol=1e-5)
    assert np.ptp(critic(fast), axis=0).all()


def test_the_exported_file_holds_no_constant_that_a_runtime_warns_of(bare, capfd):
    task = replace(bare, actions=Actions(origin=Reference(poses=np.zeros((2, 12)))))
    exported(task, start(task))
    assert not capfd.readouterr().err


def test_the_randomisation_sets_the_noise_of_a_task_s_own_sensor(bare):
    task = bare.with_sensor("scan", replace(SCAN, noise=1.0))
    quiet = replace(task, randomisation=Randomisation(noise={"scan": 0.0}))
    assert [np.ptp(start(each).observation[:, -1]) > 0 for each in (task, quiet)] == [True, False]


def test_a_history_and_a_reading_of_one_sensor_may_not_change_places(bare):
    blocks = (Reading(name="gyro"), History(name="gyro", steps=1))
    one, other = (replace(bare, actor=x).interface().layout for x in (blocks, blocks[::-1]))
    assert one == other[::-1] == ["gyro (3)", "history of gyro (3)"]


def test_a_fault_in_a_task_s_own_trials_is_named(bare, go2):
    jump = Command(ranges=((0, 1),), rest=(0,))
    task = replace(bare.with_command("jump", jump), metadata={"own_test": True})
    exam, standing = exam_of(task, exported(task, start(task))[1]), standing_pose(go2, 2)
    for message, change in {
        "Did you mean 'jump'": {"commands": {"jmp": [1]}},
        "noise for 'gyros'": {"noise": {"gyros": 1}},
        "must be a Pose": {"start": terms.dropped},
        "test's start puts the robot inside": {"start": replace(standing, base_pos=np.zeros(3))},
    }.items():
        with pytest.raises(InputError, match=message):
            run_trials(exam, Trials(**{"seconds": 0.02, "start": standing, **change}))


def test_a_sensor_s_mirror_image_and_chosen_twins_keep_symmetry(bare):
    task = replace(bare.with_sensor("scan", SCAN), actions=Actions(joints=THIGHS))
    mirror = find_mirror(task)
    assert mirror.observation[-2:, -2:].tolist() == mirror.action.tolist() == [[0, 1], [1, 0]]
    with pytest.raises(AsymmetricError, match="without its twin"):
        find_mirror(replace(task, actions=Actions(joints=THIGHS[:1])))
    with pytest.raises(AsymmetricError, match="'scan' has no mirror image"):
        find_mirror(replace(task, sensors={"scan": replace(SCAN, mirror_order=None)}))


def test_the_stepping_pattern_keeps_its_size_under_other_actions(go2):
    usual = walk(go2)
    found = replace(usual, actions=Actions(joints=THIGHS, scale=0.3)).interface().stepping.actions
    assert np.multiply(found, 0.3) == pytest.approx(
        np.array(usual.stepping.actions)[:, [4, 1]] * 0.6
    )


def moved(**changes):
    return {
        "starts": {
            "mine": lambda state, pose: replace(pose, **{k: x(state) for k, x in changes.items()})
        }
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            moved(base_pos=lambda s: s.uniform(3, 0.0, 0.2)),
            r"'mine' puts the robot inside the ground in 5 of 5 .* cm",
        ),
        (
            moved(
                base_quat=lambda s: s.constant([0.7, 0, 0.71, 0]),
                base_pos=lambda s: s.constant([0, 0, 0.2]),
            ),
            "inside the ground",
        ),
        (moved(base_quat=lambda s: s.uniform(4) + 1), "not of length 1"),
        (moved(gyro=lambda s: s.uniform(3) * np.nan), "gyro that is NaN"),
        (
            moved(joint_pos=lambda s: s.uniform(3)),
            r"'mine' gives a joint_pos of the shape \(5, 3\)",
        ),
        ({"starts": {"mine": lambda state, pose: None}}, "gives NoneType, not a Pose"),
        ({"disturbances": {"wind": lambda s: s.uniform(2)}}, r"(?s)'wind' has the shape.*\(5, 3\)"),
        ({"curricula": {"hard": lambda s: s.uniform(1)}}, r"'hard' has the shape \(5, 1\)"),
        ({"groups": {"flat": terms.tilt}}, "the group 'flat' has the shape"),
        ({"groups": {"policy": terms.tilt}}, "every task has the observation group 'policy'"),
        (
            {"commands": {"to": Command(ranges=((0, 1),), rest=(0,), draw=terms.tilt)}},
            "command 'to' has the shape",
        ),
        (
            {"sensors": {"scan": replace(SCAN, rest=(0,), mirror_order=None)}},
            r"sensor 'scan' has the shape \(5, 2\)",
        ),
        ({"sensors": {"gyro": SCAN}}, "the name of another input"),
        ({"sensors": {"scan": terms.tilt}}, "'scan' is not a Sensor"),
        ({"actor": (Reading(name="scan"),)}, "no sensor gives it"),
        ({"actor": (ReferencePose(),)}, "have no Reference"),
        ({"bodies": ("FL_fot",)}, "Did you mean 'FL_foot'"),
        ({"bodies": "FL_foot"}, "Add a comma"),
        (
            {"metrics": {"nose": lambda s: s.body("imu").force}},
            r"(?s)'nose' failed.*bodies=\('imu',\)",
        ),
        ({"self_collision": ("FL_calf", "FR_calf")}, "pairs such as"),
        ({"actions": Actions(joints=("FL_thigh",))}, "Did you mean 'FL_thigh_joint'"),
        ({"actions": Actions(origin="now")}, "origin is 'now'"),
        ({"actions": Actions(origin=Reference(poses=[[0, 0]]))}, "all 12 joints"),
        (moved(joint_pos=lambda s: s.uniform(12, 40.0, 50.0)), "(?s)far past its limits.*radians"),
        ({"starts": [terms.dropped]}, "starts is no dict"),
        ({"commands": {"jump": (0, 1)}}, "'jump' is not a Command"),
        ({"commands": {"state": Command(ranges=((0, 1),), rest=(0,))}}, "name of another input"),
        ({"randomisation": {"kp": (1, 2)}}, r"Write randomisation=Randomisation\("),
        ({"randomisation": Randomisation(noise={"gyros": 1})}, "Did you mean 'gyro'"),
        ({"actor": Reading(name="gyro")}, "Add a comma"),
        ({"rewards": {"alive": Reward(1.0, terms.alive)}}, "'alive' has the weight"),
        ({"actions": Actions(origin=np.zeros((2, 12)))}, "or a Reference"),
        ({"actions": Actions(scale=[0.1] * 12)}, "one number"),
        ({"substeps": 0}, "substeps is 0"),
        ({"episode_seconds": np.inf}, "episode_seconds is inf"),
        ({"smoothing": 1.0}, "smoothing is 1.0"),
        ({"metadata": {"points": np.zeros(2)}}, "cannot be written as JSON"),
    ],
)
def test_a_fault_is_named_before_training(bare, change, message):
    with pytest.raises(InputError, match=message):
        start(replace(bare, **change))


def test_a_trigger_s_move_runs_once_for_each_request_whatever_the_command_does(bare):
    task = replace(
        bare,
        commands={"go": Command(ranges=((0, 1),), rest=(0,), seconds=1e9, all_at_rest=1.0)},
        actor=(Trigger(name="go", seconds=0.06, marks=2),),
    )
    environment, seen = start(task), []
    networks = initial_networks(environment, Settings().network, None, 0)
    controller = OnnxController(to_onnx(Policy.of(task, networks)))
    state = controller.start(1)
    for command in (0, 0.5, 0, 0.9, 0.9, 0.9, 0, 0.7):
        _, state = controller({"go": np.array([[command]], "f4")}, state)
        seen.append(state[0, -3:-1].tolist())
    wanted = [(0, 0), (0.5, 1), (0.5, 2), (0.5, 3), (0, 0), (0, 0), (0, 0), (0.7, 1)]
    assert np.array(seen) == pytest.approx(np.array(wanted))


def test_a_trigger_without_its_command_is_refused(bare):
    with pytest.raises(InputError, match="needs a command"):
        start(replace(bare, actor=(Trigger(name="go", seconds=1),)))
