"""Masses and inertias: a possible one is kept exactly, and any other is repaired."""

import mujoco
import numpy as np

from sdr_os.robots.importing.source import Floats, Source, fault
from sdr_os.robots.notes import listed

TRACE = 1e-12
"""The mass and inertia that let MuJoCo compile an empty link, so that it can be looked at."""
EMPTY_SHARE = 1e-5
"""Of the robot's mass, for an empty link that moves."""
LIGHTEST_TRUNK = 0.05
"""Of the robot's mass. Real trunks have a fifth or more."""
GYRATION = 0.01
"""Radius of gyration where nothing better is known, m."""


def set_inertia(source: Source, body: mujoco.MjsBody, tensor: Floats, frame: Floats) -> None:
    """Give `body` the inertia `tensor`, whose axes the quaternion `frame` turns into the body's."""
    if body.mass < 0:
        problem = f"has a negative mass, {body.mass:g}"
        raise fault(source.path, f"link '{body.name}'", problem, "Write its mass in kilograms.")
    moments, axes = np.linalg.eigh(tensor)
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    possible = _nearest_possible(moments, body.mass) if body.mass else np.zeros(3)
    if body.mass and not np.allclose(possible, moments, rtol=1e-6, atol=0):
        source.notes.repairs.append(
            f"link '{body.name}' had an impossible inertia, with the principal moments "
            f"{_figures(moments)}; they are now {_figures(possible)} kg m^2."
        )
    if not body.mass and moments[2] > 0:
        source.notes.repairs.append(
            f"link '{body.name}' has no mass, so its principal moments of {_figures(moments)} "
            "kg m^2 are left out."
        )
    principal = np.zeros(4)
    mujoco.mju_mat2Quat(principal, axes.ravel())
    mujoco.mju_mulQuat(body.iquat, frame, principal)
    body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    body.inertia, body.fullinertia[0], body.explicitinertial = possible, np.nan, True


def fill_empty_links(source: Source, model: mujoco.MjModel, root: int) -> None:
    """Change `model` so that whatever moves has mass, and other empty links have none."""
    # A total mass that the file sets scales the trace too.
    empty = model.body_mass <= 100 * TRACE
    model.body_mass[empty], model.body_inertia[empty] = 0.0, 0.0
    bodies = np.flatnonzero(model.body_rootid == root)
    total = model.body_mass[bodies].sum()
    if not total:
        fix = "Give each link an <inertial>, with its mass in kilograms."
        raise fault(source.path, "the robot", "has no mass", fix)
    carried = np.bincount(model.body_weldid[bodies], model.body_mass[bodies], model.nbody)
    moving = [body for body in bodies if model.body_jntnum[body] or body == root]
    if lacking := [body for body in moving if not carried[model.body_weldid[body]]]:
        model.body_mass[lacking] = EMPTY_SHARE * total
        model.body_inertia[lacking] = EMPTY_SHARE * total * GYRATION**2
        model.body_ipos[lacking] = 0.0
        names = listed([model.body(body).name for body in lacking])
        source.notes.repairs.append(
            f"links that move but had no mass now have {EMPTY_SHARE * total:.2g} kg: {names}."
        )


def shrink_swollen_links(source: Source, model: mujoco.MjModel, leg_length: float) -> None:
    """Change inertias in `model` that would take mass far outside the link, and the legs' reach."""
    reach = np.zeros(model.nbody)
    offsets = np.linalg.norm(model.geom_pos - model.body_ipos[model.geom_bodyid], axis=1)
    np.maximum.at(reach, model.geom_bodyid, offsets + model.geom_rbound)
    np.maximum.at(reach, model.body_parentid, np.linalg.norm(model.body_pos, axis=1))
    # The stray inertia of a link with next to no mass does no harm.
    masses = np.maximum(model.body_mass, 0.005 * model.body_mass.sum())
    most = masses * np.maximum(2 * reach, 1.5 * leg_length) ** 2
    for body in np.flatnonzero(model.body_inertia.max(axis=1) > most):
        moment = model.body_mass[body] * max(0.45 * reach[body], GYRATION) ** 2
        source.notes.repairs.append(
            f"link '{model.body(body).name}' had the inertia of something far larger, with the "
            f"principal moments {_figures(np.sort(model.body_inertia[body]))}; each is now "
            f"{moment:.3g} kg m^2. If you know better, correct its <inertial>."
        )
        model.body_inertia[body] = moment


def check_trunk(source: Source, model: mujoco.MjModel, root: int, hips: list[int]) -> None:
    """The trunk is all that does not hang from the bodies `hips`."""
    total = model.body_subtreemass[root]
    trunk = round(total - model.body_subtreemass[hips].sum(), 9) + 0.0
    if hips and trunk < LIGHTEST_TRUNK * total:
        name = model.body(model.body_parentid[hips[0]]).name
        source.notes.warnings.append(
            f"the trunk, link '{name}', has next to no mass: {trunk:.3g} of the robot's "
            f"{total:.3g} kg. Set `mass` in its <inertial>, and check the file again."
        )


def equivalent_box(mass: float, moments: Floats) -> Floats:
    """Half sizes of the solid box with these principal moments."""
    return np.asarray(np.sqrt(np.maximum(1.5 * (moments.sum() - 2 * moments) / mass, 0)))


def _nearest_possible(moments: Floats, mass: float) -> Floats:
    """Ascending moments must be positive, and the smaller two must add up to the largest."""
    if moments[2] <= 0:
        return np.full(3, mass * GYRATION**2)
    mended = np.where(moments > 0, moments, 1e-3 * moments[2])
    # The margin keeps a flat plate, which lies on the boundary, possible after rounding.
    mended[:2] += max(0.0, mended[2] * (1 + 1e-9) - mended[:2].sum()) / 2
    return mended


def _figures(moments: Floats) -> str:
    return ", ".join(f"{moment:.3g}" for moment in moments)
