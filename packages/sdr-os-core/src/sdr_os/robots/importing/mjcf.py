"""MJCF: keep the robot, and note what its actuators, constraints and keyframe say."""

from pathlib import Path
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from sdr_os.robots.documents import flatten_mjcf, inline_includes, to_spec
from sdr_os.robots.importing.actuators import mark_stated, read_actuators
from sdr_os.robots.importing.inertia import set_inertia
from sdr_os.robots.importing.mjcf_names import check_names, check_numbers, list_unused
from sdr_os.robots.importing.source import Coupling, Floats, Source, fault
from sdr_os.robots.notes import Notes, listed


def read_mjcf(root: Element, path: Path) -> Source:
    inline_includes(root, path)
    imus, notes = [gyro.get("site", "") for gyro in root.iterfind("sensor/gyro")], Notes()
    flatten_mjcf(root, path)
    check_numbers(root, path)
    check_names(root, path)
    list_unused(root, notes)
    mark_stated(root)
    paired = {pair.get(end) for pair in root.iter("pair") for end in ("geom1", "geom2")}
    exclusions = [(each.get("body1", ""), each.get("body2", "")) for each in root.iter("exclude")]
    root[:] = [section for section in root if section.tag != "contact"]
    spec = to_spec(root, path)
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    source = Source(path, spec, notes, exclusions=exclusions, imus=imus)
    source.mesh_files = {mesh.name: mesh.file for mesh in spec.meshes if mesh.file}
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
        if model.nkey:
            source.pose[joint.name] = float(model.key_qpos[0, joint.qposadr[0]])
    read_actuators(source, model, [joint.id for joint in joints])
    _list_curves(source, model)
    source.couplings += [
        _equality(model, each) for each in np.flatnonzero(model.eq_active0).tolist()
    ]
    source.couplings += [_tendon(model, each) for each in range(model.ntendon)]


def _list_curves(source: Source, model: mujoco.MjModel) -> None:
    """Springs and dampers are linear in the repaired model."""
    curves = {
        "stiffness": model.jnt_stiffnesspoly,
        "damping": model.dof_dampingpoly[model.jnt_dofadr],
    }
    for figure, terms in curves.items():
        for second, third in np.unique(terms[terms.any(axis=1)], axis=0):
            joints = np.flatnonzero((terms == (second, third)).all(axis=1))
            source.notes.repairs.append(
                f"the quadratic and cubic {figure} of joints "
                f"{listed([model.joint(joint).name for joint in joints], 4)}, "
                f"{second:g} and {third:g}, are now 0."
            )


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
