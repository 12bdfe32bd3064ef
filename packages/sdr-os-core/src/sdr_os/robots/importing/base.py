"""The base's frame, which must look along +x with +z up, from about where the hips are."""

from dataclasses import dataclass

import mujoco
import numpy as np

from sdr_os.robots.front import axis_name
from sdr_os.robots.importing.legs import Limb
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import Floats, Source


@dataclass(frozen=True)
class BaseFrame:
    upright: Floats
    """Turns vectors of the root link into this frame."""
    origin: Floats
    """In the root link's frame."""

    @property
    def is_turned(self) -> bool:
        return not np.allclose(self.upright, np.eye(3))


def free_base(source: Source, skeleton: Skeleton, legs: list[Limb], upright: Floats) -> BaseFrame:
    """The root link's own frame where that will do. Whatever held the root lets go."""
    model, repairs = skeleton.model, source.notes.repairs
    root = model.body(skeleton.root).name
    for joint in map(model.joint, skeleton.joints_of(skeleton.root)):
        if joint.type != mujoco.mjtJoint.mjJNT_FREE:
            source.motors.pop(joint.name, None)
            repairs.append(f"joint '{joint.name}' gives way to a free base.")
    for coupling in source.couplings:
        if {*coupling.joints} & {model.joint(j).name for j in skeleton.joints_of(skeleton.root)}:
            repairs.append(f"{coupling.label} gives way to a free base.")
    # Height and speed are those of the origin, which some files put on the floor or in a corner.
    hips = np.mean([leg.start for leg in legs], axis=0)
    astray = np.linalg.norm(hips) > 0.4 * legs[0].length
    frame = BaseFrame(upright, hips if astray else np.zeros(3))
    if astray:
        repairs.append(
            f"the base's origin is moved from that of link '{root}' to between the hips."
        )
    if frame.is_turned:
        forward, _, up = map(axis_name, upright)
        repairs.append(
            f"the base is turned: {forward} of link '{root}' is forward, and {up} is up."
        )
        source.notes.warnings.append(
            f"the policy's gyro and gravity are in the turned frame, not in that of '{root}', "
            "and which end is the front is a guess. Correct `imu` and `front` in robot.toml."
        )
    _doubt_imus(source, skeleton, upright)
    return frame


def _doubt_imus(source: Source, skeleton: Skeleton, upright: Floats) -> None:
    """A driver may or may not turn its readings into the base's frame, so the user has to say."""
    model, data = skeleton.model, skeleton.data
    frames = {model.site(site).name: data.site_xmat[site] for site in range(model.nsite)}
    frames |= {model.body(body).name: data.xmat[body] for body in skeleton.bodies}
    to_base = upright @ data.xmat[skeleton.root].reshape(3, 3).T
    for name in dict.fromkeys(name for name in source.imus if name in frames):
        if not np.allclose(to_base @ frames[name].reshape(3, 3), np.eye(3), atol=1e-3):
            source.notes.warnings.append(
                f"the file's IMU is turned against the base, in whose frame the policy takes its "
                f'gyro and gravity. For the frame of the IMU, set `imu = "{name}"` in robot.toml.'
            )
