"""The steps of an import, in order. The user's file is only ever read."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import mujoco
import numpy as np

from sdr_os.api import Robot
from sdr_os.config.settings import RobotFileSettings
from sdr_os.errors import InputError
from sdr_os.robots.documents import MOST_SHAPES, check_limit, compile_spec, read_xml
from sdr_os.robots.front import axis_name, scratch_model
from sdr_os.robots.importing.arms import find_arm, stand_at_origin
from sdr_os.robots.importing.base import free_base
from sdr_os.robots.importing.controls import narrow_ranges
from sdr_os.robots.importing.description import describe
from sdr_os.robots.importing.feet import add_missing_feet
from sdr_os.robots.importing.inertia import (
    TRACE,
    check_trunk,
    fill_empty_links,
    shrink_swollen_links,
)
from sdr_os.robots.importing.legs import find_limbs, find_upright, pair_legs
from sdr_os.robots.importing.macros import expand_xacro, uses_xacro
from sdr_os.robots.importing.meshes import load_meshes
from sdr_os.robots.importing.mjcf import read_drives, read_mjcf
from sdr_os.robots.importing.skeleton import Skeleton
from sdr_os.robots.importing.source import LARGEST, OPEN_CHAIN, Source, fault
from sdr_os.robots.importing.urdf import read_urdf
from sdr_os.robots.importing.writer import KEPT_SHAPES, write_model
from sdr_os.robots.notes import Notes, listed


def import_robot(path: Path, options: RobotFileSettings) -> tuple[Robot, Notes]:
    """The repaired model lasts as long as this process; `write_robot` keeps it."""
    source = _read(path, options)
    check_limit(path, len(source.spec.geoms), MOST_SHAPES, "shapes")
    _check_metres(source)
    load_meshes(source, options.skip_missing_meshes)
    model = _compile(source)
    if not source.motors:
        read_drives(source, model)
    root = _find_root(source, model)
    skeleton = Skeleton(model, root)
    # A gripper's two fingers could pass for legs.
    arm = find_arm(source, skeleton)
    limbs = [] if arm else find_limbs(skeleton, source.motors)
    upright = find_upright(limbs, skeleton.data.xmat[root].reshape(3, 3))
    legs = pair_legs(limbs, upright)
    base = free_base(source, skeleton, legs, upright) if legs else None
    if arm:
        stand_at_origin(source, model, root)
    elif not legs:
        _explain_no_legs(source)
    elif add_missing_feet(source, skeleton, legs, upright):
        model = _compile(source)
    fill_empty_links(source, model, root)
    if legs:
        shrink_swollen_links(source, model, max(leg.length for leg in legs))
    check_trunk(source, model, root, [leg.bodies[0] for leg in legs])
    narrow_ranges(source, model)
    repaired = scratch_model()
    # That is all that MuJoCo uses of a mesh. But objects meet a finger in its true shape.
    hulls = [x for x in skeleton.bodies if skeleton.carrier[x] not in arm.fingers] if arm else []
    write_model(model, root, base, source.exclusions, repaired, hulls)
    robot = describe(source, repaired, bool(options.all_joints))
    if base:
        robot = robot.model_copy(update={"front": axis_name(base.upright[0]), "imu": robot.base})
    return robot, source.notes


def _read(path: Path, options: RobotFileSettings) -> Source:
    root = read_xml(path)
    if path.suffix.lower() == ".xacro" or uses_xacro(root):
        if not options.xacro:
            cause = f"{path} is a xacro file, and expanding it runs the code in it."
            raise InputError(cause, "If you trust it, add --xacro.")
        root = expand_xacro(path)
    kind = root.tag.rpartition("}")[2]
    if kind not in ("robot", "mujoco"):
        fix = "Give a URDF, which starts with <robot>, or an MJCF, which starts with <mujoco>."
        raise fault(path, f"<{kind}>", "starts no robot file", fix)
    return read_urdf(root, path) if kind == "robot" else read_mjcf(root, path)


def _explain_no_legs(source: Source) -> None:
    lack = f"{source.path} has no legs (left and right chains of two or more driven hinges)"
    if source.couplings:
        raise InputError(f"{lack}, and {source.couplings[0].label} couples joints.", OPEN_CHAIN)
    source.notes.warnings.append(f"{lack}, so it is fixed to the world.")


def _check_metres(source: Source) -> None:
    for top in source.spec.worldbody.bodies:
        for body in (top, *top.find_all("body")):
            lengths = [part.pos for part in (*body.bodies, *body.geoms)]
            lengths += [geom.size for geom in body.geoms]
            if top.bodies and (longest := np.abs(lengths).max(initial=0)) > LARGEST:
                problem = f"spans {longest:g} m, so the file seems to be in millimetres"
                fix = "Export it in metres, or divide every length by 1,000."
                raise fault(source.path, f"link '{body.name}'", problem, fix)


def _compile(source: Source) -> mujoco.MjModel:
    """Descriptions go by name, so everything gets one."""
    spec = source.spec
    for kind, elements in (("link", spec.bodies), ("joint", spec.joints), ("shape", spec.geoms)):
        taken = {element.name for element in elements}
        numbers: dict[str, Iterator[int]] = defaultdict(count)
        for element in (element for element in elements if not element.name):
            stem = f"{element.parent.name}_{kind}"
            element.name = next(n for i in numbers[stem] if (n := f"{stem}_{i}") not in taken)
            taken.add(element.name)
    spec.compiler.boundmass = max(spec.compiler.boundmass, TRACE)
    spec.compiler.boundinertia = max(spec.compiler.boundinertia, TRACE)
    with warnings.catch_warnings():
        # MuJoCo still applies it, and the repaired model has the masses that result.
        warnings.filterwarnings("ignore", ".*'settotalmass' is deprecated")
        return compile_spec(spec, source.path)


def _find_root(source: Source, model: mujoco.MjModel) -> int:
    """The top body of the one tree that has joints. All else is scenery."""
    hinged = model.jnt_bodyid[model.jnt_type != mujoco.mjtJoint.mjJNT_FREE.value]
    roots = np.unique(model.body_rootid[hinged]).tolist()
    if not roots:
        raise fault(source.path, "the robot", "has no joint that moves", "Is it the whole robot?")
    if len(roots) > 1:
        names = listed([model.body(root).name for root in roots])
        raise fault(
            source.path, f"bodies {names}", "are each a root", "Keep one robot in the file."
        )
    if scenery := np.count_nonzero(model.body_rootid[model.geom_bodyid] != roots[0]):
        source.notes.repairs.append(
            f"shapes around the robot, such as a floor, are left out: {scenery}."
        )
    own = (model.body_rootid[model.geom_bodyid] == roots[0]) & ~np.isin(
        model.geom_type, KEPT_SHAPES
    )
    if odd := [model.geom(geom).name for geom in np.flatnonzero(own)]:
        source.notes.repairs.append(f"planes and distance fields are left out: {listed(odd)}.")
    return int(roots[0])
