"""The repaired model as plain MJCF, written from the compiled one at full precision.

Defaults, includes, frames, actuators and scenery have done their work by then, and are gone.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from sdr_os.robots.front import FRAME
from sdr_os.robots.importing.base import BaseFrame
from sdr_os.robots.importing.source import ZERO, Floats
from sdr_os.robots.model import IMPORTED
from sdr_os.robots.storage import store_mesh

VISUAL_GROUP = 2
HULL = "/sdr_os_hull"
"""After a mesh's name, that of its convex hull."""
SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3}
KEPT_SHAPES = [getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}").value for kind in (*SIZES, "mesh")]
STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def write_model(
    model: mujoco.MjModel,
    root: int,
    base: BaseFrame | None,
    exclusions: Sequence[tuple[str, str]],
    path: Path,
    hulls: Collection[int] = (),
) -> None:
    """Write the tree of `root`: free, or without a `base`, fixed to the world.

    On the bodies `hulls`, a collision mesh that is not drawn is written as its convex hull.
    """
    document = Element("mujoco")
    SubElement(document, "compiler", angle="radian", inertiafromgeom="false")
    assets, world = SubElement(document, "asset"), SubElement(document, "worldbody")
    elements = {0: world}
    for body in np.flatnonzero(model.body_rootid == root).tolist():
        elements[body] = _add_body(elements[model.body_parentid[body]], model, body)
    if base:
        _set_free(world, base)
    drawn = world.findall(".//geom[@mesh][@contype]/..")
    for link in (elements[each] for each in hulls if elements[each] in drawn):
        for geom in (each for each in link.iterfind("geom[@mesh]") if "contype" not in each.attrib):
            geom.attrib["mesh"] += HULL
    for name in dict.fromkeys(geom.attrib["mesh"] for geom in world.iterfind(".//geom[@mesh]")):
        file = store_mesh(_stl(model, name), ".stl", path.parent)
        SubElement(assets, "mesh", name=name, file=file, inertia="shell")
    _add_exclusions(document, exclusions)
    indent(document)
    path.write_text(tostring(document, encoding="unicode"), encoding="utf-8")


def _numbers(**attributes: ArrayLike) -> dict[str, str]:
    return {
        key: " ".join(f"{number + 0.0:.15g}" for number in np.ravel(values))
        for key, values in attributes.items()
    }


def _frame(pos: Floats, quat: Floats) -> dict[str, str]:
    return _numbers(pos=pos) | (_numbers(quat=quat) if quat[1:].any() else {})


def _add_body(parent: Element, model: mujoco.MjModel, index: int) -> Element:
    body = model.body(index)
    element = SubElement(parent, "body", {"name": body.name} | _frame(body.pos, body.quat))
    if body.mass[0]:
        figures = _numbers(mass=body.mass, diaginertia=body.inertia)
        SubElement(element, "inertial", figures | _frame(body.ipos, body.iquat))
    for joint in np.flatnonzero(model.jnt_bodyid == index).tolist():
        if model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE:
            _add_joint(element, model, joint)
    for geom in np.flatnonzero(model.geom_bodyid == index).tolist():
        _add_geom(element, model, geom)
    for site in map(model.site, np.flatnonzero(model.site_bodyid == index).tolist()):
        if site.name:
            SubElement(element, "site", {"name": site.name} | _frame(site.pos, site.quat))
    return element


def _add_joint(body: Element, model: mujoco.MjModel, index: int) -> None:
    joint = model.joint(index)
    kind = "slide" if joint.type == mujoco.mjtJoint.mjJNT_SLIDE else "hinge"
    optional = {
        "pos": joint.pos,
        "range": joint.range * joint.limited,
        "ref": joint.qpos0,
        "stiffness": model.jnt_stiffness[index],
        "springref": joint.qpos_spring,
        "armature": joint.armature,
        "damping": joint.damping,
        "frictionloss": joint.frictionloss,
    }
    figures = _numbers(
        axis=joint.axis, **{k: v for k, v in optional.items() if np.abs(v).max() > ZERO}
    )
    SubElement(body, "joint", {"name": joint.name, "type": kind} | figures)


def _add_geom(body: Element, model: mujoco.MjModel, index: int) -> None:
    geom = model.geom(index)
    kind = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_").lower()
    if geom.type[0] not in KEPT_SHAPES:
        return
    element = SubElement(body, "geom", name=geom.name, type=kind)
    if kind == "mesh":
        element.set("mesh", model.mesh(geom.dataid[0]).name)
    else:
        element.attrib |= _numbers(size=geom.size[: SIZES[kind]])
    colour = geom.rgba if geom.matid[0] < 0 else model.mat_rgba[geom.matid[0]]
    element.attrib |= _frame(geom.pos, geom.quat) | _numbers(rgba=colour.astype(float).round(3))
    if not (geom.contype[0] or geom.conaffinity[0]):
        element.attrib |= _numbers(contype=0, conaffinity=0, group=VISUAL_GROUP)


def _add_exclusions(document: Element, exclusions: Sequence[tuple[str, str]]) -> None:
    """Those between two of the robot's own bodies."""
    bodies = {body.attrib["name"] for body in document.iter("body")}
    if own := sorted({tuple(sorted(pair)) for pair in exclusions if bodies.issuperset(pair)}):
        contact = SubElement(document, "contact")
        for index, (first, second) in enumerate(own):
            SubElement(contact, "exclude", name=f"{IMPORTED}{index}", body1=first, body2=second)


def _set_free(world: Element, base: BaseFrame) -> None:
    root = world[0]
    root.attrib = {"name": root.attrib["name"]}
    root[:] = [child for child in root if child.tag != "joint"]
    if base.is_turned or base.origin.any():
        quat = np.zeros(4)
        mujoco.mju_mat2Quat(quat, base.upright.ravel())
        root.attrib |= _frame(-base.upright @ base.origin, quat)
        world[0] = Element("body", name=f"{root.attrib['name']}{FRAME}")
        world[0].append(root)
    world[0].insert(0, Element("freejoint"))


def _stl(model: mujoco.MjModel, name: str) -> bytes:
    is_own = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_MESH, name) >= 0
    mesh = model.mesh(name if is_own else name.removesuffix(HULL)).id
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    if not is_own and model.mesh_graphadr[mesh] >= 0:
        # The graph has its counts of vertices and faces, their edges, and then the faces.
        graph = model.mesh_graph[model.mesh_graphadr[mesh] :]
        faces = graph[2 + 3 * graph[0] + 3 * graph[1] :][: 3 * graph[1]].reshape(-1, 3)
    triangles = np.zeros(len(faces), STL_TRIANGLE)
    triangles["corners"] = model.mesh_vert[model.mesh_vertadr[mesh] + faces]
    return bytes(80) + len(faces).to_bytes(4, "little") + triangles.tobytes()
