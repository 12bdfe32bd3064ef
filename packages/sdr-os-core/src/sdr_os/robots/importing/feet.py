"""Feet: the shapes at the end of each leg that meet the ground."""

import mujoco
import numpy as np

from sdr_os.api import Foot
from sdr_os.robots.importing.inertia import equivalent_box
from sdr_os.robots.importing.legs import Limb
from sdr_os.robots.importing.skeleton import Shape, Skeleton
from sdr_os.robots.importing.source import Floats, Source

SOLE = 0.015
"""What is within this share of the leg's length of its lowest point counts as sole."""
FLAT = 0.002
"""And within this share, as flat."""


def add_missing_feet(source: Source, skeleton: Skeleton, legs: list[Limb], upright: Floats) -> bool:
    """Give a shape to each leg that ends without one, and say whether there was such a leg."""
    bare = [leg for leg in legs if not _has_foot(skeleton, leg)]
    for leg in bare:
        welded = skeleton.welded_to(leg.bodies[-1])
        if len(legs) == 2 and len(leg.bending) > 2:
            body = max(welded, key=lambda each: skeleton.model.body_mass[each])
            geom, kind = _flat_foot(source, skeleton, body, upright), "a box from its inertia"
        else:
            body = min(welded, key=lambda each: np.linalg.norm(skeleton.origin(each) - leg.tip))
            geom, kind = source.spec.bodies[body].add_geom(), "a ball at its end"
            geom.size[0], geom.pos = 0.05 * leg.length, skeleton.within(body, leg.tip)
        geom.contype, geom.mass = 1, 0.0
        source.notes.repairs.append(
            f"link '{skeleton.model.body(body).name}' had no shape to stand on, and now has {kind}."
        )
    return bool(bare)


def sole_centre(skeleton: Skeleton, leg: Limb) -> Floats:
    shapes = _sole(skeleton, leg)
    lowest = min(shape.bottom for shape in shapes) + SOLE * leg.length
    points = np.concatenate([s.points[s.points[:, 2] - s.radius <= lowest] for s in shapes])
    return np.asarray((points.min(axis=0) + points.max(axis=0)) / 2)


def sole_tilt(skeleton: Skeleton, leg: Limb) -> float:
    """The turn about the leg's axis by which the longest flat stretch of the foot is off level."""
    shapes, forward = skeleton.shapes(leg.bodies[-1]), np.cross(leg.axis, [0.0, 0.0, 1.0])
    if not shapes:
        return 0.0
    points = np.concatenate([shape.points for shape in shapes])
    radii = np.concatenate([np.full(len(shape.points), shape.radius) for shape in shapes])
    tilts, along = np.radians(np.arange(-30, 30.1, 0.25))[:, None], points @ forward
    heights = np.cos(tilts) * points[:, 2] + np.sin(tilts) * along - radii
    touches = heights <= heights.min(axis=1, keepdims=True) + FLAT * leg.length
    lengths = np.where(touches, along, -np.inf).max(1) - np.where(touches, along, np.inf).min(1)
    best = tilts[lengths >= 0.9 * lengths.max()]
    is_tilted = lengths.max() > 0.1 * leg.length and best.min() * best.max() > 0
    return float(np.median(best)) if is_tilted else 0.0


def floor_level(skeleton: Skeleton, legs: list[Limb]) -> float:
    return min(shape.bottom for leg in legs for shape in _sole(skeleton, leg))


def describe_feet(skeleton: Skeleton, legs: list[Limb], stance: dict[int, float]) -> list[Foot]:
    """Neighbours swing in turn: a walk on two legs, a trot on four, two tripods on six."""
    model, feet = skeleton.model, []
    skeleton.pose({})
    tips = [skeleton.within(leg.bodies[-1], leg.tip) for leg in legs]
    skeleton.pose(stance)
    soles = [_sole(skeleton, leg) for leg in legs]
    names = [model.body(model.geom_bodyid[sole[0].geom]).name for sole in soles]
    for index, (leg, sole) in enumerate(zip(legs, soles, strict=True)):
        body = leg.bodies[-1]
        centre = skeleton.origin(body) + skeleton.orientation(body) @ tips[index]
        if len(leg.bending) > 2:
            centre = sole_centre(skeleton, leg)
        knee = leg.bodies.index(model.jnt_bodyid[leg.bending[1] if leg.bending else leg.joints[-1]])
        foot = Foot(
            name=names[index],
            body=model.body(body).name,
            geoms=tuple(model.geom(shape.geom).name for shape in sole),
            position=tuple(skeleton.within(body, centre).round(5) + 0.0),
            radius=round(max(0.0, centre[2] - sole[0].bottom), 5),
            phase=(index // 2 + index) % 2 / 2,
            lower_leg=tuple(model.body(each).name for each in leg.bodies[knee:]),
            mirror=names[index ^ 1],
        )
        feet.append(foot)
    return feet


def _sole(skeleton: Skeleton, leg: Limb) -> list[Shape]:
    """Lowest first."""
    shapes = sorted(skeleton.shapes(leg.bodies[-1]), key=lambda shape: shape.bottom)
    return [shape for shape in shapes if shape.bottom <= shapes[0].bottom + SOLE * leg.length]


def _has_foot(skeleton: Skeleton, leg: Limb) -> bool:
    return any(
        np.all(
            np.abs(leg.tip - leg.tip.clip(shape.points.min(0), shape.points.max(0)))
            <= shape.radius + 0.05 * leg.length
        )
        for shape in skeleton.shapes(leg.bodies[-1])
    )


def _flat_foot(source: Source, skeleton: Skeleton, body: int, upright: Floats) -> mujoco.MjsGeom:
    """A level box that has about the link's inertia."""
    link, level = skeleton.model.body(body), skeleton.orientation(body).T @ upright.T
    principal = np.zeros(9)
    mujoco.mju_quat2Mat(principal, link.iquat)
    axes = level.T @ principal.reshape(3, 3)
    size = equivalent_box(link.mass[0], axes**2 @ link.inertia)
    geom = source.spec.bodies[body].add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=link.ipos)
    geom.size = np.maximum(size, 0.005)
    mujoco.mju_mat2Quat(geom.quat, level.ravel())
    return geom
