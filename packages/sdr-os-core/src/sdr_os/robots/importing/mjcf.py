"""MJCF: keep the robot, and note what its actuators, constraints and keyframe say."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from sdr_os.robots.documents import flatten_mjcf, to_spec
from sdr_os.robots.importing.inertia import set_inertia
from sdr_os.robots.importing.source import Coupling, Floats, Motor, Source, fault
from sdr_os.robots.notes import Notes, listed

NAMES = ("name", "model", "file", "class", "childclass", "joint", "mesh", "material")


def read_mjcf(root: Element, path: Path) -> Source:
    flatten_mjcf(root, path)
    _check_finite(root, path)
    paired = {pair.get(end) for pair in root.iter("pair") for end in ("geom1", "geom2")}
    exclusions = [(each.get("body1", ""), each.get("body2", "")) for each in root.iter("exclude")]
    root[:] = [section for section in root if section.tag != "contact"]
    spec = to_spec(root, path)
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    source = Source(path, spec, Notes(), {m.name: m.file for m in spec.meshes if m.file})
    source.exclusions = exclusions
    # A shape that collides only by way of a <pair> would otherwise pass for a visual one.
    for geom in spec.geoms:
        geom.contype |= geom.name in paired
    for body in spec.bodies[1:]:
        if body.explicitinertial:
            _check_inertia(source, body)
    return source


def read_drives(source: Source, model: mujoco.MjModel) -> None:
    """Fill in the motors, couplings and pose, which need the file's defaults resolved."""
    joints = [model.joint(index) for index in range(model.njnt)]
    joints = [joint for joint in joints if joint.type != mujoco.mjtJoint.mjJNT_FREE]
    for joint in joints:
        if joint.type == mujoco.mjtJoint.mjJNT_BALL:
            raise fault(source.path, f"joint '{joint.name}'", "is a ball", "Use three hinges.")
        actuators = [each for each in range(model.nu) if _drives(model, each, joint.id)]
        if actuators or not model.nu:
            source.motors[joint.name] = _motor(model, joint.id, actuators)
        if model.nkey:
            source.pose[joint.name] = float(model.key_qpos[0, joint.qposadr[0]])
    source.couplings += [
        _equality(model, each) for each in np.flatnonzero(model.eq_active0).tolist()
    ]
    source.couplings += [_tendon(model, each) for each in range(model.ntendon)]


def _check_finite(root: Element, path: Path) -> None:
    for owner in root.iter():
        for element in (owner, *owner.findall("inertial")):
            for key in [key for key in element.attrib if key not in NAMES]:
                words = element.attrib[key].lower().split()
                negative = key in ("mass", "density") and any(w.startswith("-") for w in words)
                if negative or {word.lstrip("+-") for word in words} & {"nan", "inf"}:
                    label = f"{owner.tag} '{owner.get('name', '')}'"
                    problem = f'has {key}="{element.get(key)}"'
                    raise fault(path, label, problem, "Write its real, finite value.")


def _check_inertia(source: Source, body: mujoco.MjsBody) -> None:
    if np.isnan(body.fullinertia[0]):
        tensor = np.diag(body.inertia)
    else:
        tensor = np.array(body.fullinertia)[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
    compiler = source.spec.compiler
    frame: Floats = np.array(body.iquat)
    if body.ialt.type != mujoco.mjtOrientation.mjORIENTATION_QUAT:
        frame = np.array(
            source.spec.resolve_orientation(compiler.degree, compiler.eulerseq, body.ialt)
        )
    set_inertia(source, body, tensor, frame)


def _drives(model: mujoco.MjModel, actuator: int, joint: int) -> bool:
    kinds = (mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value)
    return bool(
        model.actuator_trntype[actuator] in kinds and model.actuator_trnid[actuator, 0] == joint
    )


def _motor(model: mujoco.MjModel, joint: int, actuators: list[int]) -> Motor:
    motor, efforts = Motor(), []
    if model.jnt_actfrclimited[joint]:
        efforts.append(np.abs(model.jnt_actfrcrange[joint]).max())
    for actuator in map(model.actuator, actuators):
        gear = abs(actuator.gear[0])
        if actuator.forcelimited:
            efforts.append(gear * np.abs(actuator.forcerange).max())
        if actuator.biastype == mujoco.mjtBias.mjBIAS_AFFINE:
            kp, kd = np.maximum(-actuator.biasprm[1:3], 0) * gear**2
            motor = replace(motor, kp=motor.kp + float(kp), kd=motor.kd + float(kd))
        elif actuator.ctrllimited:
            efforts.append(gear * np.abs(actuator.gainprm[0] * actuator.ctrlrange).max())
    return replace(motor, effort_limit=float(min(efforts, default=0.0)))


def _equality(model: mujoco.MjModel, index: int) -> Coupling:
    label = f"equality '{model.equality(index).name or index}'"
    ends = [end for end in (model.eq_obj1id[index], model.eq_obj2id[index]) if end >= 0]
    kind = int(model.eq_objtype[index])
    if model.eq_type[index] == mujoco.mjtEq.mjEQ_JOINT:
        names = tuple(model.joint(end).name for end in ends)
        return Coupling(label, names, tuple(model.eq_data[index, :5].tolist()))
    if model.eq_type[index] == mujoco.mjtEq.mjEQ_TENDON:
        return Coupling(label, ())
    bodies = model.site_bodyid[ends] if kind == mujoco.mjtObj.mjOBJ_SITE.value else ends
    names = tuple(model.body(body).name for body in bodies)
    return Coupling(f"{label} between {listed(names)}", _joints_between(model, list(bodies)))


def _tendon(model: mujoco.MjModel, index: int) -> Coupling:
    label = f"tendon '{model.tendon(index).name or index}'"
    path = slice(model.tendon_adr[index], model.tendon_adr[index] + model.tendon_num[index])
    kinds, objects = model.wrap_type[path], model.wrap_objid[path]
    joints = objects[kinds == mujoco.mjtWrap.mjWRAP_JOINT.value]
    bodies = model.site_bodyid[objects[kinds == mujoco.mjtWrap.mjWRAP_SITE.value]]
    names = [model.joint(joint).name for joint in joints]
    return Coupling(label, (*names, *_joints_between(model, list(bodies))))


def _joints_between(model: mujoco.MjModel, bodies: list[int]) -> tuple[str, ...]:
    """The joints that move some of these bodies but not all."""
    lines = []
    for body in bodies:
        line = set()
        while body:
            line.add(body)
            body = model.body_parentid[body]
        lines.append(line)
    between = set.union(*lines) - set.intersection(*lines) if lines else set()
    return tuple(model.joint(j).name for j in range(model.njnt) if model.jnt_bodyid[j] in between)
