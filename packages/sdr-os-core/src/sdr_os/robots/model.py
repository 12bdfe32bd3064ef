"""The repaired model with its description applied: what every engine loads."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from sdr_os.api import CoupledJoint, Robot
from sdr_os.errors import InputError, suggest
from sdr_os.robots.documents import MESH_SUFFIXES, compile_spec, flatten_mjcf, read_xml, to_spec

IMPORTED = "imported/"
"""How the name starts of a contact exclusion that an import has written."""


def load_model(robot: Robot, keep: Sequence[str] = ()) -> mujoco.MjSpec:
    """The robot alone, with the description's limits, armature and joint friction.

    Held joints are welded, and every link without a joint is merged into its parent, unless it
    is one of the bodies to `keep`.
    """
    return merge_fixed_links(robot, load_links(robot), keep)


def load_links(robot: Robot, looks: bool = True) -> mujoco.MjSpec:
    """The same before any link is merged. Without `looks`, it lacks the meshes that only show."""
    spec = to_spec(read_document(robot.model), robot.model)
    _check_description(robot, spec)
    if not looks:
        _drop_looks(spec)
    for joint in robot.joints:
        element = spec.joint(joint.name)
        in_degrees = spec.compiler.degree and element.type == mujoco.mjtJoint.mjJNT_HINGE
        element.range = np.degrees(joint.limits) if in_degrees else joint.limits
        element.limited = mujoco.mjtLimited.mjLIMITED_TRUE
        element.armature = joint.armature
        element.frictionloss = joint.friction
        element.damping[0] = joint.damping
    for each in robot.coupled:
        _couple(spec, each)
    if robot.held:
        _weld_held_joints(robot, spec)
    return spec


def merge_fixed_links(robot: Robot, spec: mujoco.MjSpec, keep: Sequence[str]) -> mujoco.MjSpec:
    """A step costs by the body, and makers' files have up to five for each one that moves."""
    check_names(robot, "body", keep, spec.bodies)
    if all(body.joints for body in spec.bodies[1:]):
        return spec
    # MuJoCo spares a body that something refers to. A maker's exclusion is no reason to.
    for exclusion in [each for each in spec.excludes if each.name.startswith(IMPORTED)]:
        spec.delete(exclusion)
    kind, owner = mujoco.mjtSensor.mjSENS_FRAMEPOS, mujoco.mjtObj.mjOBJ_XBODY
    names = (*robot.lower_legs, *keep)
    anchors = [spec.add_sensor(type=kind, objtype=owner, objname=name) for name in names]
    spec.compiler.fusestatic = True
    compile_spec(spec, robot.model)
    spec.compiler.fusestatic = False
    for anchor in anchors:
        spec.delete(anchor)
    return spec


def check_names(robot: Robot, kind: str, names: Iterable[str], elements: Iterable[Any]) -> None:
    known = {element.name for element in elements}
    for name in names:
        if name not in known:
            raise InputError(f"{robot.model} has no {kind} '{name}'.", suggest(name, known))


def read_document(path: Path) -> Element:
    """A repaired model as one tree, whose meshes have absolute paths."""
    root = read_xml(path)
    if root.tag != "mujoco":
        raise InputError(f"{path} is not MJCF.", "Make one with: sdr-os robots check --write")
    for mesh in flatten_mjcf(root, path).iterfind(".//mesh[@file]"):
        file = Path(mesh.attrib["file"])
        if not file.is_file() or file.resolve().suffix.lower() not in MESH_SUFFIXES:
            cause = f"{path} names {file}, which is missing or is no mesh."
            raise InputError(cause, "Keep the folder of meshes beside the model.")
    return root


def _drop_looks(spec: mujoco.MjSpec) -> None:
    """A maker's meshes take a hundred megabytes in each compiled copy of the model."""
    rule, rules = spec.compiler.inertiafromgeom, mujoco.mjtInertiaFromGeom
    for geom in [geom for geom in spec.geoms if geom.meshname]:
        gives_mass = rule == rules.mjINERTIAFROMGEOM_TRUE or (
            rule == rules.mjINERTIAFROMGEOM_AUTO and not geom.parent.explicitinertial
        )
        if not (geom.contype or geom.conaffinity or gives_mass):
            spec.delete(geom)
    used = {shape.meshname for shape in (*spec.geoms, *spec.sites)}
    for mesh in [mesh for mesh in spec.meshes if mesh.name not in used]:
        spec.delete(mesh)


def _couple(spec: mujoco.MjSpec, joint: CoupledJoint) -> None:
    """MuJoCo counts both positions from those in which the model is drawn."""

    def drawn_at(name: str) -> float:
        element = spec.joint(name)
        in_degrees = spec.compiler.degree and element.type == mujoco.mjtJoint.mjJNT_HINGE
        return float(np.radians(element.ref) if in_degrees else element.ref)

    # The tie is soft in proportion to how light its joints are, and must hold a grip.
    spec.joint(joint.name).armature += spec.joint(joint.leader).armature
    tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=joint.leader)
    tie.data[:2] = joint.position(drawn_at(joint.leader)) - drawn_at(joint.name), joint.multiplier


def _weld_held_joints(robot: Robot, spec: mujoco.MjSpec) -> None:
    model = compile_spec(spec, robot.model)
    data = mujoco.MjData(model)
    for name, position in robot.held.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)
    for name in robot.held:
        body = spec.joint(name).parent
        own, parent = data.body(body.name), data.body(body.parent.name)
        body.pos = (own.xpos - parent.xpos) @ parent.xmat.reshape(3, 3)
        mujoco.mju_mulQuat(body.quat, parent.xquat * [1, -1, -1, -1], own.xquat)
        body.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        spec.delete(spec.joint(name))


def _check_description(robot: Robot, spec: mujoco.MjSpec) -> None:
    """People edit descriptions, so a name in one may not be in the model."""
    joints = [*robot.joint_names, *robot.passive, *robot.held]
    check_names(robot, "joint", joints, spec.joints)
    check_names(robot, "body", [*robot.lower_legs, robot.base or "world"], spec.bodies)
    hand = [robot.tool.link] if robot.tool else []
    check_names(
        robot, "body", [*hand, *(robot.gripper.fingers if robot.gripper else ())], spec.bodies
    )
    check_names(robot, "geom", [name for foot in robot.feet for name in foot.geoms], spec.geoms)
    for joint in spec.joints:
        if joint.type != mujoco.mjtJoint.mjJNT_FREE and joints.count(joint.name) != 1:
            raise InputError(
                f"joint '{joint.name}' of {robot.model} is described {joints.count(joint.name)} "
                "times.",
                "List it once in robot.toml: under joints, passive or held.",
            )
