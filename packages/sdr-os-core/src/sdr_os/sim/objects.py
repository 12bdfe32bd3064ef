"""Free objects in a MuJoCo model. Their bodies come after the robot's."""

from collections.abc import Sequence

import mujoco
import numpy as np

from sdr_os.api import Box
from sdr_os.sim.dynamics import Floats

MEETS_GROUND, MEETS_OBJECTS = 1, 2
"""The bits of a shape's `contype`."""
COLOUR = (0.9, 0.25, 0.2, 1.0)


def object_names(objects: Sequence[Box]) -> list[str]:
    """Each is that of a body, of its joint and of its shape."""
    return [f"sdr_os/object_{index}" for index in range(len(objects))]


def add_objects(spec: mujoco.MjSpec, objects: Sequence[Box]) -> None:
    for name, box in zip(object_names(objects), objects, strict=True):
        body = spec.worldbody.add_body(name=name, pos=box.at_rest)
        body.add_freejoint().name = name
        squares = np.square(box.size)
        body.explicitinertial, body.mass, body.ipos = True, box.mass, (0, 0, 0)
        body.inertia = box.mass * (squares.sum() - squares) / 12
        # Above the ground's priority, so that the object's friction is that of all its contacts.
        shape = body.add_geom(name=name, priority=200, rgba=COLOUR)
        shape.type, shape.size = mujoco.mjtGeom.mjGEOM_BOX, np.divide(box.size, 2)
        shape.contype, shape.conaffinity = MEETS_GROUND | MEETS_OBJECTS, MEETS_OBJECTS
        shape.friction[0] = box.friction
        shape.solimp[:2] = hardened(shape.solimp[:2], box.hardness)


def hardened(impedance: Floats, factor: Floats | float) -> Floats:
    """A contact with the impedance d pushes in proportion to d / (1 - d)."""
    return np.asarray(impedance * factor / (1 - impedance + impedance * factor))
