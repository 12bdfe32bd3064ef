"""From what a person typed after `--robot` to a robot."""

import logging
from pathlib import Path

from sdr_os.api import InputError, Robot
from sdr_os.config.settings import RobotFileSettings
from sdr_os.plugins.registry import installed
from sdr_os.robots.front import face_front
from sdr_os.robots.notes import Notes
from sdr_os.robots.storage import read_robot

logger = logging.getLogger(__name__)


def find_robot(
    name: str, options: RobotFileSettings | None = None, moved: int | None = None
) -> Robot:
    """A registered robot, or one from a `robot.toml`, a URDF, an MJCF or a xacro file.

    If a clip has `moved` joints, and those are more than its legs', an import drives all of them.
    """
    options = options or RobotFileSettings()
    robot, notes = open_robot(name, options)
    if robot.held and options.all_joints is None and (moved or 0) > len(robot.joints):
        robot, notes = open_robot(name, options.model_copy(update={"all_joints": True}))
    for warning in notes.warnings:
        logger.warning("%s", warning)
    if notes.repairs:
        logger.info(
            "Repairs to %s: %d. `sdr-os robots check` lists them.", name, len(notes.repairs)
        )
    return robot


def open_robot(name: str, options: RobotFileSettings) -> tuple[Robot, Notes]:
    path, registered = Path(name).expanduser(), installed().robots
    if not name.strip():
        raise InputError(
            "the robot's name is empty.", f"Give a file, or one of: {', '.join(registered)}."
        )
    notes = Notes()
    if name in registered or not (path.suffix or path.exists()):
        return face_front(registered[name].load(), notes), notes
    if path.is_dir() or path.suffix.lower() == ".toml":
        path = path / "robot.toml" if path.is_dir() else path
        robot = read_robot(path)
        # A run's own copy may date from a release that took any name.
        if not robot.name.strip() and not (path.parent.parent / "metrics.jsonl").exists():
            raise InputError(f"{path}: name is empty.", "Give the robot one. Reports show it.")
        return face_front(robot, notes), notes
    # Only a robot that needs importing pays for the importer's libraries.
    from sdr_os.robots.importing import import_robot

    return import_robot(path, options)
