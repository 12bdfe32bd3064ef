"""URDF: check what MuJoCo's loader would misread or refuse obscurely, then hand it over."""

from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np

from sdr_os.robots.documents import MOST_BODIES, MOST_NESTING, check_limit, to_spec
from sdr_os.robots.importing.inertia import set_inertia
from sdr_os.robots.importing.source import OPEN_CHAIN, Source, fault
from sdr_os.robots.importing.urdf_joints import take_motors, tidy_joint
from sdr_os.robots.importing.urdf_names import check_names
from sdr_os.robots.importing.urdf_values import check_numbers, label, link_of, number, take, vector
from sdr_os.robots.notes import Notes, listed

MASS_OPTIONS = ("boundmass", "boundinertia", "settotalmass", "inertiafromgeom", "inertiagrouprange")
"""Those of MuJoCo's compiler that a URDF may set, and that change the robot."""


def read_urdf(root: Element, path: Path) -> Source:
    source = Source(path, mujoco.MjSpec(), Notes())
    _read_extensions(source, root)
    check_names(root, path, source.notes)
    links, joints = root.findall("link"), root.findall("joint")
    check_limit(path, len(links), MOST_BODIES, "links")
    top = _check_tree(links, joints, path)
    for element in (*links, *joints):
        check_numbers(element, path)
    for joint in joints:
        tidy_joint(joint, top, path)
    take_motors(source, joints)
    inertials = {link.attrib["name"]: take(link, "inertial") for link in links}
    for link in links:
        _drop_empty_shapes(link, source.notes)
    options = {
        key: value for each in root.iterfind("mujoco/compiler") for key, value in each.items()
    }
    mesh_files = _number_meshes(links)
    source.spec = spec = to_spec(_document(root, links, joints, options), path)
    source.mesh_folder = options.get("meshdir", options.get("assetdir", ""))
    source.mesh_files = {mesh.name: mesh_files[Path(mesh.file).name] for mesh in spec.meshes}
    for body in spec.bodies[1:]:
        if (inertial := inertials[body.name]) is not None:
            _apply_inertial(source, body, inertial)
    return source


def _read_extensions(source: Source, root: Element) -> None:
    """URDF has no word for a closed linkage or a sensor, so simulators each added their own."""
    for query in ("loop_joint", "constraint", "gazebo/{*}joint", "mujoco/{*}equality/*"):
        for element in root.iterfind("{*}" + query):
            problem = "closes a linkage, which is not simulated"
            raise fault(source.path, label(element), problem, OPEN_CHAIN)
    for transmission in root.iterfind("{*}transmission"):
        names = [joint.get("name", "") for joint in transmission.iterfind("{*}joint")]
        if len(names) > 1:
            source.notes.warnings.append(
                f"{label(transmission)} shares its motors among joints {listed(names)}, "
                "which now have one each."
            )
    for gazebo in root.iterfind("{*}gazebo[@reference]"):
        if gazebo.find("{*}sensor[@type='imu']") is not None:
            source.imus.append(gazebo.attrib["reference"])


def _check_tree(links: list[Element], joints: list[Element], path: Path) -> str:
    """Give the name of the one link from which all others hang."""
    if not links:
        raise fault(path, "<robot>", "has no links", "Name the file that holds the whole robot.")
    for elements in (links, joints):
        counts = Counter(element.get("name") for element in elements)
        for element in elements:
            if not element.get("name") or counts[element.get("name")] > 1:
                raise fault(path, label(element), "has no name of its own", "Give it one.")
    names = [link.attrib["name"] for link in links]
    parents = _parents(joints, set(names), path)
    for name in names:
        chain = [name]
        while chain[-1] in parents:
            if (parent := parents[chain[-1]]) in chain:
                loop = listed(chain[chain.index(parent) :])
                raise fault(path, f"links {loop}", "form a loop", "Remove one of their joints.")
            chain.append(parent)
            check_limit(path, len(chain), MOST_NESTING - 10, "links in one chain")
    roots = [name for name in names if name not in parents]
    if len(roots) > 1:
        fix = "A robot has one root. Attach the others with joints, or remove them."
        raise fault(path, f"links {listed(roots)}", "are each a root", fix)
    return roots[0]


def _parents(joints: list[Element], links: set[str], path: Path) -> dict[str, str]:
    parents: dict[str, str] = {}
    for joint in joints:
        parent, child = link_of(joint, "parent"), link_of(joint, "child")
        if unknown := {parent, child} - links:
            problem = f"names the link {listed(sorted(unknown))}, which does not exist"
            raise fault(path, label(joint), problem, "Correct its <parent> and <child>.")
        if child in parents:
            problem = f"closes a loop: link '{child}' already hangs from '{parents[child]}'"
            raise fault(path, label(joint), problem, "Give each link one parent.")
        parents[child] = parent
    return parents


def _drop_empty_shapes(link: Element, notes: Notes) -> None:
    kept = []
    for part in link:
        shape = part.find("geometry/*")
        figures = {} if shape is None else shape.attrib
        keys = figures.keys() & {"size", "radius", "length"}
        sizes = [size for key in keys for size in vector(shape, key)]
        if shape is None or min(sizes, default=1) <= 0:
            notes.repairs.append(f"{label(link)} had a <{part.tag}> of no size, now left out.")
        else:
            kept.append(part)
        part.attrib.clear()
    link[:] = kept


def _number_meshes(links: list[Element]) -> dict[str, str]:
    """MuJoCo tells meshes apart by the last part of their paths, so give each its own."""
    aliases: dict[tuple[str, str], str] = {}
    for mesh in (mesh for link in links for mesh in link.iter("mesh")):
        key = (mesh.get("filename", ""), mesh.get("scale", ""))
        mesh.set("filename", aliases.setdefault(key, f"mesh_{len(aliases)}.stl"))
    return {alias: written for (written, _), alias in aliases.items()}


def _document(
    root: Element, links: list[Element], joints: list[Element], stated: dict[str, str]
) -> Element:
    document = Element("robot", name=root.get("name", "robot"))
    options = dict.fromkeys(("discardvisual", "fusestatic", "inertiafromgeom"), "false")
    options |= {key: stated[key] for key in MASS_OPTIONS if key in stated}
    SubElement(SubElement(document, "mujoco"), "compiler", options)
    document.extend([*root.findall("material[@name]"), *links, *joints])
    return document


def _apply_inertial(source: Source, body: mujoco.MjsBody, inertial: Element) -> None:
    origin, moments = inertial.find("origin"), inertial.find("inertia")
    tensor = [[number(moments, "i" + "".join(sorted(a + b))) for b in "xyz"] for a in "xyz"]
    frame = np.zeros(4)
    mujoco.mju_euler2Quat(frame, vector(origin, "rpy"), "XYZ")
    body.mass, body.ipos = number(inertial.find("mass"), "value"), vector(origin, "xyz")
    set_inertia(source, body, np.array(tensor), frame)
