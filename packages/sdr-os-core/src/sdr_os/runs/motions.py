"""A run's own copy of the clip that it follows."""

from pathlib import Path

from sdr_os.api import Robot
from sdr_os.config.settings import USUAL_FPS
from sdr_os.files import read_toml
from sdr_os.motions.files import read_motion
from sdr_os.motions.motion import Motion
from sdr_os.runs.folder import RunFolder


def stored_clip(folder: RunFolder) -> tuple[Path, float] | None:
    """The file and its frames a second. Whatever the settings say, it is inside the folder."""
    config = read_toml(folder.config)
    if "motion" not in config:
        return None
    fps = config.get("fps")
    path = folder.motions / Path(str(config["motion"])).name
    return path, fps if isinstance(fps, int | float) else USUAL_FPS


def stored_motion(folder: RunFolder, robot: Robot) -> Motion | None:
    clip = stored_clip(folder)
    return clip and read_motion(clip[0], robot, clip[1])
