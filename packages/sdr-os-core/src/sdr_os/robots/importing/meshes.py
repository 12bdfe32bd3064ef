"""Meshes: found, read in any common format, scaled, and reduced to what MuJoCo takes."""

import io
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from sdr_os.errors import InputError
from sdr_os.robots.documents import MESH_SUFFIXES, check_limit
from sdr_os.robots.importing.places import find_file, places_for
from sdr_os.robots.importing.source import LARGEST, Floats, Source, fault
from sdr_os.robots.notes import listed

MOST_MESH_BYTES = 128 << 20
MOST_TRIANGLES = 2_000_000
MOST_BYTES_IN_ALL = 1 << 30
KEPT_TRIANGLES = 200_000
"""MuJoCo reads no STL file with more."""


def load_meshes(source: Source, skip_missing: bool) -> None:
    """Put each mesh's triangles into the spec, so that MuJoCo itself opens no file."""
    spec, written = source.spec, source.mesh_files
    solid = {geom.meshname for geom in spec.geoms if geom.contype or geom.conaffinity}
    used = {geom.meshname for geom in spec.geoms}
    weighty = _giving_mass(spec)
    files = {name: _locate(source, name, name in solid) for name in written if name in used}
    missing = [name for name, file in files.items() if file is None]
    _report_missing(source, [name for name in missing if name in solid], missing, skip_missing)
    found = {name: file for name, file in files.items() if file}
    size = sum(file.stat().st_size for file in found.values())
    check_limit(source.path, size, MOST_BYTES_IN_ALL, "bytes of meshes")
    lost = []
    for name in written:
        if name not in weighty:
            # No mass comes from it, so it need not enclose a volume.
            spec.mesh(name).inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        if name not in found or not _fill(source, spec.mesh(name), found[name], name in solid):
            lost.append(name)
    for geom in [geom for geom in spec.geoms if geom.meshname in lost]:
        spec.delete(geom)
    for name in lost:
        spec.delete(spec.mesh(name))
    if lighter := [written[name] for name in lost if name in weighty]:
        source.notes.warnings.append(
            f"links lack the mass that these meshes would give them: {listed(lighter, 4)}. "
            "Supply the meshes, or give each link an <inertial>."
        )
    source.notes.repairs[:] = dict.fromkeys(source.notes.repairs)


def _locate(source: Source, name: str, solid: bool) -> Path | None:
    written = source.mesh_files[name]
    if Path(written.strip()).suffix.lower() in MESH_SUFFIXES:
        return find_file(_places(source, written))
    if solid:
        fix = f"Convert it to one of {', '.join(MESH_SUFFIXES)}."
        raise fault(source.path, f"mesh '{written}'", "is not a kind of mesh that is read", fix)
    return None


def _places(source: Source, written: str) -> list[Path]:
    """In a stated folder, MuJoCo looks for the whole path or for its last part."""
    path, folder = Path(written.strip().replace("\\", "/")), source.mesh_folder.replace("\\", "/")
    whole, last = (
        [source.path.absolute().parent / folder / each] if folder else []
        for each in (path, path.name)
    )
    return [*whole, *places_for(written, source.path), *last]


def _report_missing(source: Source, solid: list[str], missing: list[str], skip: bool) -> None:
    needed = list(dict.fromkeys(source.mesh_files[name] for name in solid))
    looks = list(dict.fromkeys(source.mesh_files[n] for n in missing if n not in solid))
    if needed and not skip:
        places = dict.fromkeys(p.parent for file in needed for p in _places(source, file))
        raise InputError(
            f"{source.path} names collision meshes that cannot be found: {listed(needed, 100)}.\n"
            f"  Searched: {', '.join(map(str, places))}",
            "Put them there, or add --skip-missing-meshes to go on without them.",
        )
    if needed:
        source.notes.warnings.append(
            f"collision meshes are missing, so their parts touch nothing: {listed(needed, 4)}."
        )
    if looks:
        source.notes.warnings.append(
            f"visual meshes are missing, which changes only the looks: {listed(looks, 4)}."
        )


def _fill(source: Source, mesh: mujoco.MjsMesh, file: Path, solid: bool) -> bool:
    """False for a visual mesh that cannot be used."""
    try:
        shape = _read(file)
        shape.apply_transform(_placement(mesh))
        _check_size(shape, file, solid)
    except InputError as error:
        if solid:
            raise
        source.notes.warnings.append(f"a visual mesh is left out: {error.cause}")
        return False
    if len(shape.faces) > KEPT_TRIANGLES:
        source.notes.repairs.append(f"{file.name} is reduced from {len(shape.faces):,} triangles.")
        shape = _reduced(shape)
    if file.suffix.lower() != ".stl":
        source.notes.repairs.append(f"{file.suffix.lower()} meshes are converted to STL.")
    elif _is_text_stl(file):
        source.notes.repairs.append("text STL meshes are converted to binary STL.")
    mesh.file, mesh.scale, mesh.refpos, mesh.refquat = "", (1, 1, 1), (0, 0, 0), (1, 0, 0, 0)
    mesh.uservert, mesh.userface = shape.vertices.ravel().tolist(), shape.faces.ravel().tolist()
    return True


def _placement(mesh: mujoco.MjsMesh) -> Floats:
    """The 4 x 4 matrix from the file's coordinates to those of the shape."""
    turn, matrix = np.zeros(9), np.eye(4)
    mujoco.mju_quat2Mat(turn, mesh.refquat / np.linalg.norm(mesh.refquat))
    matrix[:3, :3] = np.diag(mesh.scale) @ turn.reshape(3, 3).T
    matrix[:3, 3] = -matrix[:3, :3] @ mesh.refpos
    return matrix


def _giving_mass(spec: mujoco.MjSpec) -> set[str]:
    """The meshes from which some body's mass or inertia follows."""
    rule, rules = spec.compiler.inertiafromgeom, mujoco.mjtInertiaFromGeom
    low, high = spec.compiler.inertiagrouprange
    return {
        geom.meshname
        for geom in spec.geoms
        if rule == rules.mjINERTIAFROMGEOM_TRUE
        or (rule == rules.mjINERTIAFROMGEOM_AUTO and not geom.parent.explicitinertial)
        if low <= geom.group <= high and (geom.density if np.isnan(geom.mass) else geom.mass)
    }


def _is_text_stl(file: Path) -> bool:
    """A binary one has 84 bytes that end in its count of triangles, and then 50 for each."""
    with file.open("rb") as content:
        return file.stat().st_size != 84 + 50 * int.from_bytes(content.read(84)[80:], "little")


def _read(file: Path) -> Any:
    import trimesh

    check_limit(file, file.stat().st_size, MOST_MESH_BYTES, "bytes")
    kind = file.suffix.lower()[1:]
    try:
        # From bytes, so that no library follows the file's word to materials or textures.
        content = io.BytesIO(file.read_bytes())
        if kind == "dae":
            corners = _collada_triangles(content)
        else:
            corners = trimesh.load_mesh(content, kind, process=False, skip_materials=True).triangles
    except Exception as error:  # Each format's reader has errors of its own.
        raise InputError(
            f"{file} cannot be read as a mesh ({error}).", "Export it again."
        ) from error
    check_limit(file, len(corners), MOST_TRIANGLES, "triangles")
    shape = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners)) if len(corners) else None
    if shape is None or len(shape.vertices) < 4:
        raise InputError(f"{file} holds no solid shape.", "Export it again, or fetch it in full.")
    return shape


def _collada_triangles(content: io.BytesIO) -> Any:
    """In metres. As in ROS, the file's own up axis is not applied."""
    import collada

    tolerated = [collada.common.DaeUnsupportedError, collada.common.DaeBrokenRefError]
    document = collada.Collada(content, ignore=tolerated, aux_file_loader=lambda _: None)
    parts = [part for shape in document.scene.objects("geometry") for part in shape.primitives()]
    parts = [part.triangleset() if hasattr(part, "triangleset") else part for part in parts]
    corners = [p.vertex[p.vertex_index] for p in parts if len(p) and p.vertex_index.shape[1] == 3]
    return np.concatenate(corners) * (document.assetInfo.unitmeter or 1.0)


def _check_size(shape: Any, file: Path, solid: bool) -> None:
    if solid and np.linalg.matrix_rank(shape.vertices - shape.vertices[0], tol=1e-7) < 3:
        raise InputError(f"{file} is flat, so nothing can collide with it.", "Give it thickness.")
    if (size := shape.extents.max()) > LARGEST:
        raise InputError(
            f"{file} is {size:,.0f} m across, so it seems to be in millimetres.",
            'Add scale="0.001 0.001 0.001" to its <mesh>.',
        )


def _reduced(shape: Any) -> Any:
    simpler = shape.simplify_quadric_decimation(face_count=KEPT_TRIANGLES // 4)
    return simpler if len(simpler.faces) <= KEPT_TRIANGLES else shape.convex_hull
