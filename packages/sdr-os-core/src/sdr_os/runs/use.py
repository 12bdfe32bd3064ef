"""What can be done with a stored run. It needs no learner, and runs no code of the run's own."""

import logging
import shlex
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from sdr_os.api import InputError, Robot, TaskDescriptor, Verdict
from sdr_os.config.threads import thread_count
from sdr_os.evaluation.examiner import Examiner
from sdr_os.evaluation.table import describe
from sdr_os.files import write_whole
from sdr_os.plugins.engines import REFERENCE_ENGINE, bulk_engine, require_abilities
from sdr_os.plugins.registry import installed
from sdr_os.policy.controller import OnnxController
from sdr_os.policy.export import to_onnx
from sdr_os.policy.policy import Policy
from sdr_os.robots.storage import read_robot
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.motions import stored_motion
from sdr_os.runs.receipt import Receipt, file_sha256
from sdr_os.tasks import Task
from sdr_os.tasks.machinery.editions import edition_of, registered
from sdr_os.tasks.machinery.files import build_task, building_quietly, find_test, is_task_file
from sdr_os.tasks.machinery.task import OWN_TEST

logger = logging.getLogger(__name__)


def evaluate(
    run: str | PathLike[str], *, engine: str | None = None, test: str | PathLike[str] | None = None
) -> Verdict:
    """Put a run's exported policy through its task's test, in MuJoCo or another engine.

    `test` is another task's name, or a Python file, which is then executed. Without it, a run
    whose test or sensors are in its own file gives its stored verdict, which has `is_stored` set.
    """
    descriptor = installed().engines[engine or REFERENCE_ENGINE]
    folder = open_trained(Path(run))
    controller, robot = OnnxController.read(folder.onnx), read_robot(folder.robot)
    metadata = controller.metadata
    if test is None and needs_source(folder, metadata):
        return _stored_verdict(folder, is_enough=engine is None)
    if metadata["joints"] != robot.joint_names:
        raise InputError(
            f"{folder.robot} has other joints than the policy, or has them in another order.",
            "Undo any edit in the run's folder.",
        )
    # The policy's own word is only ever a name: it could otherwise choose a file to execute.
    edition = edition_of(metadata)
    if test:
        task, builds = find_test(fspath(test), edition)
    else:
        task, builds = registered(metadata["task"], edition), False
    require_abilities(descriptor, task)
    learnt = _rebuilt(task, robot, folder) if builds else None
    is_in_file = bool(test and builds and is_task_file(fspath(test)))
    if metadata.get("sensors") and not (is_in_file or folder.task_source.exists()):
        # An installed task's sensors serve in any test, and run no code of the folder's.
        learnt = _rebuilt(registered(metadata["task"], edition), robot, folder)
    bulk = None if engine else bulk_engine()
    examiner = Examiner(task, robot, descriptor, thread_count(), learnt=learnt, bulk=bulk)
    return examiner.run(controller, "test")


def _rebuilt(descriptor: TaskDescriptor, robot: Robot, folder: RunFolder) -> Task:
    motion = stored_motion(folder, robot) if descriptor.takes_motion else None
    if descriptor.takes_motion and not motion:
        raise InputError(
            f"'{descriptor.name}' tests how a clip is followed, and {folder.path} has none.",
            "Choose another --test.",
        )
    with building_quietly():
        return build_task(descriptor, robot, motion)


def needs_source(folder: RunFolder, metadata: Mapping[str, Any]) -> bool:
    """Whether the run's test or sensors are in its own task file."""
    return bool(metadata.get(OWN_TEST) or (metadata.get("sensors") and folder.task_source.exists()))


def distrust(folder: RunFolder, command: str, flags: str = "") -> tuple[str, str]:
    """Why such a run is not tested again, and the command that does it."""
    source = shlex.quote(str(folder.task_source))
    return (
        f"testing this run needs its own {folder.task_source.name}, which is never run unasked.",
        f"If you trust that file: sdr-os {command} {folder.quoted}{flags} --test {source}",
    )


def is_finished(folder: RunFolder) -> bool:
    """Whether it has a receipt, which describes its exported policy."""
    files = Receipt.read(folder.receipt).files if folder.receipt.exists() else {}
    return files.get(folder.onnx.name) == file_sha256(folder.onnx)


def _stored_verdict(folder: RunFolder, is_enough: bool) -> Verdict:
    cause, repeat = distrust(folder, "eval")
    if not (is_enough and is_finished(folder)):
        raise InputError(cause, repeat)
    logger.warning("this is the stored verdict: %s\n  %s", cause, repeat)
    return Verdict(Receipt.read(folder.receipt).checks, is_stored=True)


def export(run: str | PathLike[str], out: str | PathLike[str]) -> Path:
    """Write a run's best policy as one ONNX file, and give its path. Warns if it did not pass."""
    policy, path = _tested_policy(open_trained(Path(run))), Path(out)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path} does not end in .onnx.", "Name the file, such as policy.onnx.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, to_onnx(policy))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from error
    if not policy.header.checks:
        logger.warning("this policy has not taken its test. Keep it off a real robot.")
    elif failures := Verdict(policy.header.checks).failures:
        worst = describe(failures[0])
        logger.warning("this policy did not pass its test: %s. Keep it off a real robot.", worst)
    return path


def _tested_policy(folder: RunFolder) -> Policy:
    """Release 0.1.0 kept the verdict only in the receipt."""
    policy = Policy.read(folder.policy)
    if policy.header.checks or not folder.receipt.exists():
        return policy
    receipt = Receipt.read(folder.receipt)
    is_same = receipt.files.get(folder.policy.name) == file_sha256(folder.policy)
    return policy.with_checks(receipt.checks) if is_same else policy


def open_trained(path: Path) -> RunFolder:
    folder = RunFolder.open(path)
    if not (folder.policy.exists() or folder.onnx.exists()):
        fix = f"Go on with: sdr-os train --resume {folder.quoted}"
        raise InputError(f"{path} has no policy yet.", fix)
    return folder
