"""What can be done with a stored run. It needs no learner, and runs none of the user's code."""

from os import PathLike
from pathlib import Path

from sdr_os.api import InputError, Verdict
from sdr_os.config.threads import thread_count
from sdr_os.evaluation.examiner import Examiner
from sdr_os.files import write_whole
from sdr_os.plugins.engines import REFERENCE_ENGINE, require_abilities
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.policy.policy import Policy
from sdr_os.robots.storage import read_robot
from sdr_os.runs.folder import RunFolder


def evaluate(run: str | PathLike[str], *, engine: str | None = None) -> Verdict:
    """Put a run's exported policy through its task's test, in MuJoCo or another engine."""
    descriptor = installed().engines[engine or REFERENCE_ENGINE]
    folder = open_trained(Path(run))
    controller = OnnxController.read(folder.onnx)
    task = installed().tasks[controller.metadata["task"]]
    require_abilities(descriptor, task)
    examiner = Examiner(task, read_robot(folder.robot), descriptor, thread_count())
    return examiner.run(controller, "test")


def export(run: str | PathLike[str], out: str | PathLike[str]) -> Path:
    """Write a run's best policy as one ONNX file, and give its path."""
    model, path = to_onnx(Policy.read(open_trained(Path(run)).policy)), Path(out)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path} does not end in .onnx.", "Name the file, such as policy.onnx.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, model)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from error
    return path


def open_trained(path: Path) -> RunFolder:
    folder = RunFolder.open(path)
    if not (folder.policy.exists() or folder.onnx.exists()):
        fix = f"Go on with: sdr-os train --resume {folder.quoted}"
        raise InputError(f"{path} has no policy yet.", fix)
    return folder
