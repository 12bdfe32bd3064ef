"""Where robots start."""

from collections.abc import Sequence

from sdr_os.api import Arrays, Box, Pose, Robot
from sdr_os.math.arrays import NumpyArrays


def standing_pose(
    robot: Robot, envs: int, arrays: Arrays | None = None, objects: Sequence[Box] = ()
) -> Pose:
    """Level and at rest at the origin, with the feet just touching the ground, in new buffers.

    Without `arrays`, those are NumPy's. The `objects` lie in their places.
    """
    arrays = arrays or NumpyArrays()
    joints, passive, zeros = len(robot.joints), len(robot.passive), arrays.zeros
    pose = Pose(
        base_pos=zeros(envs, 3),
        base_quat=zeros(envs, 4),
        joint_pos=zeros(envs, joints),
        passive_pos=zeros(envs, passive),
        base_vel=zeros(envs, 3),
        gyro=zeros(envs, 3),
        joint_vel=zeros(envs, joints),
        passive_vel=zeros(envs, passive),
        object_pos=zeros(envs, len(objects), 3),
        object_quat=zeros(envs, len(objects), 4),
        object_vel=zeros(envs, len(objects), 3),
        object_ang_vel=zeros(envs, len(objects), 3),
    )
    pose.base_pos[:, 2], pose.base_quat[:, 0] = robot.height, 1.0
    pose.joint_pos[...] = arrays.asarray(robot.per_joint("default"))
    for each in robot.coupled:
        leader = robot.joints[robot.joint_names.index(each.leader)]
        pose.passive_pos[:, robot.passive.index(each.name)] = each.position(leader.default)
    if objects:
        pose.object_pos[...] = arrays.asarray([box.at_rest for box in objects])
        pose.object_quat[:, :, 0] = 1.0
    return pose
