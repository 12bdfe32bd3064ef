"""What core offers, through the same hooks as any other plugin."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

from sdr_os.api import Ability, EngineDescriptor, RobotDescriptor, TaskDescriptor, hookimpl, lazy

SDR_OS_API = 1


@hookimpl
def register_robots() -> Iterator[RobotDescriptor]:
    summaries = {
        "go2": "Unitree Go2: a 15 kg quadruped with 12 joints",
        "g1": "Unitree G1: a 32 kg humanoid, with the 12 joints of its legs",
        "so101": "The Robot Studio SO-101: a 0.6 kg arm with 5 joints and a gripper",
        "g1-29": "Unitree G1 with all 29 joints of its legs, waist and arms",
        "cartpole": "A pole hinged on a driven cart",
    }
    for name, summary in summaries.items():
        load = partial(lazy("sdr_os.robots.storage:read_builtin"), name)
        yield RobotDescriptor(name=name, summary=summary, load=load)


@hookimpl
def register_tasks() -> Iterator[TaskDescriptor]:
    yield TaskDescriptor(
        name="walk",
        summary="Follow forward, sideways and turn commands on level ground, on an imperfect robot",
        robot="go2",
        build=lazy("sdr_os.tasks:walk"),
        test=lazy("sdr_os.tasks.builtin.walk_test:walk_test"),
        # Not side by side: a first test often fails early, and would wait for its confirmation.
    )
    yield TaskDescriptor(
        name="walk-rough",
        summary="The same over slopes, bumps and stairs, without sight",
        robot="go2",
        build=lazy("sdr_os.tasks:walk_rough"),
        test=lazy("sdr_os.tasks.builtin.rough_test:rough_test_with_real_motors"),
        thread_safe=True,
        needs_terrain=True,
    )
    yield TaskDescriptor(
        name="walk-basic",
        summary="A quicker walk with an easier test, for a nearly ideal robot",
        robot="go2",
        build=lazy("sdr_os.tasks:walk_basic"),
        test=lazy("sdr_os.tasks.builtin.basic_test:basic_test"),
        thread_safe=True,
    )
    yield TaskDescriptor(
        name="walk-rough-basic",
        summary="walk-basic over slopes, bumps and stairs",
        robot="go2",
        build=lazy("sdr_os.tasks.builtin.walk_rough:walk_rough_basic"),
        test=lazy("sdr_os.tasks.builtin.rough_test:rough_test"),
        thread_safe=True,
        needs_terrain=True,
    )
    skills = {
        "get-up": "Stand up from any way of lying",
        "pose": "Hold a commanded height, roll, pitch and yaw, with the feet in place",
        "jump": "Jump to a commanded height, and land on the spot",
        "run": "Follow commands at up to twice the speed of walking, and stop",
        "stairs": "Climb and descend stairs, with a scan of the ground's height",
    }
    for name, summary in skills.items():
        module = name.replace("-", "_")
        yield TaskDescriptor(
            name=name,
            summary=summary,
            robot="go2",
            build=lazy(f"sdr_os.tasks.builtin.{module}:{module}"),
            test=lazy(f"sdr_os.tasks.builtin.{module}_test:{module}_test"),
            thread_safe=True,
            needs_terrain=name == "stairs",
        )
    yield TaskDescriptor(
        name="track",
        summary="Follow a motion clip, such as a dance, and then stand",
        robot="g1-29",
        build=lazy("sdr_os.tasks:track"),
        test=lazy("sdr_os.tasks.builtin.track_test:track_test"),
        thread_safe=True,
        takes_motion=True,
    )
    yield TaskDescriptor(
        name="reach",
        summary="Bring an arm's tool to a goal, and hold it there",
        robot="so101",
        build=lazy("sdr_os.tasks.builtin.reach:reach"),
        test=lazy("sdr_os.tasks.builtin.reach_test:reach_test"),
        thread_safe=True,
    )
    yield TaskDescriptor(
        name="lift",
        summary="Pick a cube up from the table, and hold it at a goal",
        robot="so101",
        build=lazy("sdr_os.tasks.builtin.lift:lift"),
        test=lazy("sdr_os.tasks.builtin.lift_test:lift_test"),
        thread_safe=True,
        needs=frozenset({"objects"}),
    )
    yield TaskDescriptor(
        name="balance",
        summary="Keep a pole upright; solved in seconds, for trying an installation",
        robot="cartpole",
        build=lazy("sdr_os.tasks:balance"),
        test=lazy("sdr_os.tasks.builtin.balance_test:balance_test"),
        defaults={
            "training.envs": 128,
            "training.horizon": 16,
            "training.budget": 3_000_000,
            "network.actor": [32, 32],
            "network.critic": [32, 32],
            "ppo.gamma": 0.99,
            "ppo.gae_lambda": 0.95,
        },
    )


@hookimpl
def register_engines() -> Iterator[EngineDescriptor]:
    yield EngineDescriptor(
        name="mujoco",
        summary="MuJoCo on CPU threads: the reference",
        create=lazy("sdr_os.sim.mujoco_engine:MujocoEngine"),
        library="numpy",
        terrain=True,
        abilities=frozenset(get_args(Ability)),
    )
