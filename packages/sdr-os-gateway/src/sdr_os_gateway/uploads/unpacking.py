"""An upload as a folder of models and meshes. Nothing else in an archive is written."""

import shutil
import stat
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from sdr_os.api import InputError
from sdr_os.robots.documents import MESH_SUFFIXES
from sdr_os_gateway.uploads.limits import MIB, MOST_FILES, MOST_UNPACKED_BYTES

MODEL_SUFFIXES = (".urdf", ".xml", ".mjcf")
NO_XACRO = "Expand it to plain URDF on your own machine, and upload that."
ZIP_AGAIN = "Zip the robot's own folder again, with plain files only."
SPOILT = (BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)


def check_kind(name: str) -> None:
    suffix = Path(name).suffix.lower()
    if suffix == ".xacro":
        raise InputError(f"{name} is a xacro file, which is a program.", NO_XACRO)
    if suffix not in (*MODEL_SUFFIXES, ".zip"):
        raise InputError(
            f"{name} is not a robot's file.",
            "Upload a .urdf, an MJCF as .xml or .mjcf, or a .zip of one with its meshes.",
        )


def unpack(upload: Path, name: str, folder: Path) -> None:
    """`name` is what the file was called on its owner's machine."""
    folder.mkdir(parents=True)
    if Path(name).suffix.lower() != ".zip":
        # A level down, since many models name ../meshes, which is then only missing.
        (folder / "model").mkdir()
        shutil.copyfile(upload, folder / "model" / PureWindowsPath(name).name)
        return
    try:
        with ZipFile(upload) as archive:
            for member, path in _wanted(archive.infolist(), name):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                # Reading ends at the size that the archive states, whatever the data expands to.
                with archive.open(member) as packed, (folder / path).open("xb") as file:
                    shutil.copyfileobj(packed, file)
    except SPOILT as error:
        raise InputError(f"{name} cannot be unpacked: {error}.", ZIP_AGAIN) from error


def _wanted(members: list[ZipInfo], name: str) -> list[tuple[ZipInfo, PurePosixPath]]:
    less = "Leave out all but the robot's model and its meshes."
    if len(members) > MOST_FILES:
        raise InputError(f"{name} holds more than {MOST_FILES:,} files.", less)
    if sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
        raise InputError(f"{name} unpacks to more than {MOST_UNPACKED_BYTES // MIB} MiB.", less)
    return [
        (member, path)
        for member in members
        if (path := _path(member)).suffix.lower() in (*MODEL_SUFFIXES, *MESH_SUFFIXES)
        and not (member.is_dir() or "__MACOSX" in path.parts)
    ]


def _path(member: ZipInfo) -> PurePosixPath:
    # Windows' rules know both kinds of slash, and drives.
    path, label = PureWindowsPath(member.filename), f"'{member.filename[:200]}'"
    if path.anchor or ".." in path.parts:
        raise InputError(f"{label} leads out of the archive's folder.", ZIP_AGAIN)
    if stat.S_ISLNK(member.external_attr >> 16):
        raise InputError(f"{label} is a link.", ZIP_AGAIN)
    if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InputError(f"{label} is encrypted, or packed in an unusual way.", ZIP_AGAIN)
    return PurePosixPath(path.as_posix())
