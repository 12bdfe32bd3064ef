"""The `balance` task: keep a pole upright over the middle of its track."""

from sdr_os.api import Array, InputError, Robot
from sdr_os.tasks import LastAction, Randomisation, Reading, Reward, State, Task, terms


def upright(state: State, tolerance: float = 0.2) -> Array:
    """1 with the pole vertical, falling off over `tolerance` rad."""
    return state.xp.exp(-((state.passive_pos[:, 0] / tolerance) ** 2))


def centred(state: State, tolerance: float = 0.7) -> Array:
    """1 with the cart in the middle, falling off over `tolerance` m."""
    return state.xp.exp(-((state.joint_offset[:, 0] / tolerance) ** 2))


def toppled(state: State) -> Array:
    """The pole leans by over 0.6 rad, or the cart is 1.5 m from the middle."""
    lean, distance = state.xp.abs(state.passive_pos[:, 0]), state.xp.abs(state.joint_offset[:, 0])
    return (lean > 0.6) | (distance > 1.5)


def balance(robot: Robot) -> Task:
    """Balancing for a fixed robot with one driven and one passive joint."""
    if robot.base or len(robot.joints) != 1 or len(robot.passive) != 1:
        raise InputError(
            f"{robot.name} has no pole to balance: that takes one driven and one passive joint.",
            "Use --robot cartpole.",
        )
    if "passive_pos" not in robot.sensors:
        raise InputError(
            f"{robot.name} has no sensor for its pole, so it cannot learn to balance it.",
            'Run `sdr-os robots check --write`, and add "passive_pos" and "passive_vel" to '
            "`sensors` in robot.toml.",
        )
    return Task(
        name="balance",
        robot=robot,
        actor=(*(Reading(name=name) for name in robot.sensors), LastAction()),
        rewards={
            "upright": Reward(upright, 1.0),
            "centred": Reward(centred, 1.0),
            "action_change": Reward(terms.action_change, -0.02),
        },
        reward_floor=0.0,
        terminations={"toppled": toppled},
        metrics={"lean": lambda state: state.xp.abs(state.passive_pos[:, 0])},
        randomisation=Randomisation(delay=(0.0, robot.delay), start_joints=0.6, start_passive=0.25),
        episode_seconds=4.0,
    )
