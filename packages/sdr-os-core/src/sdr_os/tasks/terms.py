"""Terms for legged robots. Each is a plain function of the state, for use in any task."""

from dataclasses import replace
from itertools import combinations

from numpy.typing import ArrayLike

from sdr_os.api import Array, Pose
from sdr_os.tasks import State, symmetric


@symmetric
def linear_error(state: State) -> Array:
    """How far the base's velocity is from the commanded one, m/s."""
    error = state.velocity[:, :2] - state.command[:, :2]
    return state.xp.sqrt(state.xp.sum(error**2, axis=1))


@symmetric
def turn_error(state: State) -> Array:
    """How far the turn rate is from the commanded one, rad/s."""
    return state.xp.abs(state.gyro[:, 2] - state.command[:, 2])


@symmetric
def track_velocity(state: State, tolerance: float = 0.5) -> Array:
    """1 when moving as commanded, falling off over `tolerance` m/s."""
    return state.xp.exp(-((linear_error(state) / tolerance) ** 2))


@symmetric
def track_turn_rate(state: State, tolerance: float = 0.5) -> Array:
    """1 when turning as commanded, falling off over `tolerance` rad/s."""
    return state.xp.exp(-((turn_error(state) / tolerance) ** 2))


@symmetric
def keep_pace(state: State, tolerance: float = 0.25, seconds: float = 0.2) -> Array:
    """1 when all parts of the command are met on average over `seconds`.

    Each step makes the velocity swing by far more than the lasting error that a driver notices.
    """
    xp, drift = state.xp, state.memory("drift", 3)
    error = xp.concat([state.velocity[:, :2], state.gyro[:, 2:]], axis=1) - state.command
    drift[...] += (error - drift) * (state.dt / seconds)
    linear = xp.exp(-xp.sum(drift[:, :2] ** 2, axis=1) / tolerance**2)
    return (2 * linear + xp.exp(-((drift[:, 2] / 0.4) ** 2))) / 3


@symmetric
def hold_pace(state: State, linear: float = 0.1, turn: float = 0.15, seconds: float = 0.3) -> Array:
    """The same with tight tolerances, in m/s and rad/s, so that a gentle command counts too."""
    xp, lag = state.xp, state.memory("lag", 3)
    error = xp.concat([state.velocity[:, :2], state.gyro[:, 2:]], axis=1) - state.command
    lag[...] += (error - lag) * (state.dt / seconds)
    return xp.sum(1 / (1 + (lag / state.constant([linear, linear, turn])) ** 2), axis=1) / 3


@symmetric
def stamp(state: State, height: float = 0.02) -> Array:
    """The squared downward speeds of the feet that are within `height` m of the ground."""
    xp, before = state.xp, state.memory("foot_height", len(state.robot.feet))
    sinking = xp.clip((before - state.foot_height) / state.dt, 0.0, None)
    before[...] = state.foot_height
    return xp.sum(xp.where(state.foot_height < height, sinking**2, 0.0), axis=1)


@symmetric
def follow_gait(state: State, lift: float = 0.1, tolerance: float = 0.09) -> Array:
    """1 when each foot rises `lift` m in its turn and stays down otherwise."""
    error = state.foot_height - lift * state.xp.clip(state.swing, 0.0, None)
    return state.xp.exp(-state.xp.sum(error**2, axis=1) / tolerance**2)


@symmetric
def scuff(state: State, clearance: float = 0.05) -> Array:
    """How far swinging feet stay below `clearance` m, as a share of it."""
    wanted = state.xp.clip(state.swing, 0.0, None)
    shortfall = state.xp.clip(wanted - state.foot_height / clearance, 0.0, None)
    return state.xp.sum(wanted * shortfall, axis=1)


@symmetric
def bounce(state: State) -> Array:
    """The square of the base's vertical speed."""
    return state.velocity[:, 2] ** 2


@symmetric
def wobble(state: State) -> Array:
    """The square of the roll and pitch rates."""
    return state.xp.sum(state.gyro[:, :2] ** 2, axis=1)


@symmetric
def whirl(state: State) -> Array:
    """The square of the base's angular speed, about any axis."""
    return state.xp.sum(state.gyro**2, axis=1)


@symmetric
def tilt(state: State) -> Array:
    """The squared sine of the base's angle from level."""
    return 1 - state.gravity[:, 2] ** 2


@symmetric
def action_change(state: State) -> Array:
    """The square of the change from the last action."""
    return state.xp.sum((state.action - state.last_action) ** 2, axis=1)


@symmetric
def jerk(state: State) -> Array:
    """The square of the actions' second difference."""
    change, before = state.action - state.last_action, state.memory("change", state.action.shape[1])
    roughness = state.xp.sum((change - before) ** 2, axis=1)
    before[...] = change
    return roughness


@symmetric
def posture(state: State, weights: ArrayLike) -> Array:
    """The squared offsets from the standing pose, with a weight for each joint."""
    return state.joint_offset**2 @ state.constant(weights)


@symmetric
def fidget(state: State) -> Array:
    """When told to stand, the squared offsets from the standing pose."""
    return state.xp.sum(state.joint_offset**2, axis=1) * (1 - state.moving[:, 0])


@symmetric
def restless(state: State) -> Array:
    """1 while the robot steps to catch itself, though it is told to stand."""
    return state.alarmed[:, 0]


@symmetric
def alive(state: State) -> Array:
    """1, always."""
    return state.xp.ones_like(state.height)


@symmetric
def fallen(state: State) -> Array:
    """The base leans by over 50 degrees, or has sunk to half its standing height."""
    return (state.gravity[:, 2] > -0.64) | (state.height < 0.5 * state.robot.height)


@symmetric
def grounded(state: State) -> Array:
    """Something above the lower legs touches the ground. That takes `collisions="all"`."""
    return state.grounded > 0


@symmetric
def failure(state: State) -> Array:
    """1 in the step in which a termination ends the episode."""
    return state.xp.astype(state.failed, state.xp.float32)


@symmetric
def crowding(state: State, distance: float) -> Array:
    """How far any two feet come closer to each other than `distance` m, as a share of it."""
    xp, feet = state.xp, state.foot_pos
    pairs = combinations(range(len(state.robot.feet)), 2)
    squares = [xp.sum((feet[:, a, :2] - feet[:, b, :2]) ** 2, axis=1) for a, b in pairs]
    return xp.sum(xp.clip(1 - xp.sqrt(xp.stack(squares, axis=1)) / distance, 0.0, None), axis=1)


@symmetric
def belly(state: State, clearance: float = 0.85) -> Array:
    """How far nose and tail sink below `clearance` of the standing height, as a share of it.

    In training only feet collide, so nothing else keeps the body off the next stair.
    """
    xp, (w, x, y, z) = state.xp, state.xp.unstack(state.orientation, axis=1)
    forward = xp.stack([1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)], axis=1)
    reach = state.constant([[-0.8], [0.8]]) * state.robot.leg_length
    ends = state.position[:, None, :] + forward[:, None, :] * reach
    heights = (ends[:, :, 2] - state.ground(ends)) / state.robot.height
    return xp.sum(xp.clip(clearance - heights, 0.0, None), axis=1)


def keeps_up(state: State, share: float = 0.6) -> Array:
    """So far in this episode, the robot has covered `share` of the way that it was told to."""
    xp, wanted, totals = state.xp, state.command[:, :2], state.memory("keeps_up", 1)
    totals[:, 0] += xp.sum((state.velocity[:, :2] - share * wanted) * wanted, axis=1)
    return totals[:, 0] >= 0


def ground_nearby(state: State) -> Array:
    """For a critic: (N, 5) how the ground rises along the commanded way."""
    xp, (w, _, _, z) = state.xp, state.xp.unstack(state.orientation, axis=1)
    cos, sin = w * w - z * z, 2 * w * z
    forward, left = state.command[:, 0], state.command[:, 1]
    way = xp.stack([cos * forward - sin * left, sin * forward + cos * left], axis=1)
    way = way / (xp.sqrt(xp.sum(way**2, axis=1, keepdims=True)) + 0.1)
    steps = state.constant([-0.5, 0.0, 0.4, 0.7, 1.0, 1.4]) * state.robot.leg_length
    heights = state.ground(state.position[:, None, :2] + way[:, None, :] * steps[:, None])
    return xp.concat([heights[:, :1], heights[:, 2:]], axis=1) - heights[:, 1:2]


def yaw(state: State) -> Array:
    """The angle from +x to where the base looks, seen from above."""
    w, x, y, z = state.xp.unstack(state.orientation, axis=1)
    return state.xp.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def height_scan(state: State, points: ArrayLike) -> Array:
    """For a sensor: (N, K) the base's height above the ground at `points` (K, 2).

    Those are forward and left of the base, m, and turn with its yaw only.
    """
    xp, way = state.xp, yaw(state)[:, None]
    cos, sin, (forward, left) = xp.cos(way), xp.sin(way), xp.unstack(state.constant(points), axis=1)
    offsets = xp.stack([cos * forward - sin * left, sin * forward + cos * left], axis=2)
    return state.position[:, 2:] - state.ground(state.position[:, None, :2] + offsets)


def dropped(state: State, pose: Pose, height: float = 0.3) -> Pose:
    """A start: `height` m higher, in a random orientation and with random joint positions."""
    turn, (lowest, highest) = state.normal(4), state.constant(state.robot.per_joint("limits").T)
    return replace(
        pose,
        base_pos=pose.base_pos + state.constant([0.0, 0.0, height]),
        base_quat=turn / state.xp.sqrt(state.xp.sum(turn**2, axis=1, keepdims=True)),
        joint_pos=state.uniform(len(state.robot.joints), lowest, highest),
    )


def one_of(state: State, pose: Pose, poses: Pose, share: float = 1.0) -> Pose:
    """A start: any row of `poses`, such as `fallen_poses` gives, in this share of the episodes."""
    xp, (draw, chance) = state.xp, state.xp.unstack(state.uniform(2), axis=1)
    row = xp.astype(draw * (len(poses.joint_pos) - 0.01), xp.int64)
    drawn = {
        name: xp.where(
            (chance < share)[(slice(None), *[None] * (rows.ndim - 1))],
            xp.take(state.constant(rows), row, axis=0),
            getattr(pose, name),
        )
        for name, rows in vars(poses).items()
        if rows.size
    }
    return replace(pose, **drawn)


@symmetric
def impact(state: State, gentle: float = 2.0) -> Array:
    """How far the base's acceleration in this step exceeds `gentle`, in g."""
    xp, before = state.xp, state.memory("world_velocity", 3)
    change = xp.sqrt(xp.sum((state.world_velocity - before) ** 2, axis=1))
    before[...] = state.world_velocity
    return xp.clip(change / (9.81 * state.dt) - gentle, 0.0, None)


@symmetric
def overload(state: State, share: float = 0.7) -> Array:
    """How far the motors' torques exceed this share of their limits, as shares of those."""
    use = state.xp.abs(state.torque) / state.constant(state.robot.per_joint("effort_limit"))
    return state.xp.sum(state.xp.clip(use - share, 0.0, None), axis=1)


@symmetric
def self_contact(state: State) -> Array:
    """Two of the robot's own parts touch. That takes `self_collision`."""
    return state.self_contact > 0


@symmetric
def slip(state: State) -> Array:
    """The sum of the feet's speeds along the ground, whether they are down or not."""
    xp, before = state.xp, state.memory("foot_pos", 2 * len(state.robot.feet))
    now = xp.reshape(state.foot_pos[:, :, :2], before.shape)
    moved = xp.reshape(now - before, (before.shape[0], -1, 2))
    before[...] = now
    speeds = xp.sum(xp.sqrt(xp.sum(moved**2, axis=2)), axis=1) / state.dt
    return xp.where(state.time > 1.5 * state.dt, speeds, 0.0)
