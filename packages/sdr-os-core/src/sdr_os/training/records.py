"""What a run writes before its first iteration and after its last."""

from datetime import UTC, datetime
from pathlib import Path

from sdr_os.api import Networks, Settings, Verdict
from sdr_os.config.resolve import to_toml
from sdr_os.files import write_whole
from sdr_os.learning.networks import weights_sha256
from sdr_os.plugins.host import software_versions
from sdr_os.policy.policy import Policy
from sdr_os.replay.clips import Replay
from sdr_os.robots.storage import write_robot
from sdr_os.runs.folder import RunFolder
from sdr_os.runs.metrics import read_rows
from sdr_os.runs.receipt import DeviceRecord, Receipt, file_sha256
from sdr_os.runs.report import render_report
from sdr_os.tasks.machinery.files import is_task_file
from sdr_os.training.loop import Trainer
from sdr_os.training.plan import Plan


def write_beginning(folder: RunFolder, plan: Plan, networks: Networks) -> None:
    """Copy in all that the run depends on. `config.toml` comes last, and makes it a run."""
    write_robot(plan.task.robot, folder.robot.parent)
    if is_task_file(plan.settings.task):
        write_whole(folder.task_source, Path(plan.settings.task).read_bytes())
    if plan.clip:
        folder.motions.mkdir(exist_ok=True)
        write_whole(folder.motions / plan.clip.path.name, plan.clip.content)
    if plan.settings.init_from:
        Policy.of(plan.task, networks).write(folder.initial_policy)
    write_config(folder, plan.settings)


def write_config(folder: RunFolder, settings: Settings) -> None:
    def inside(path: Path) -> str:
        return path.relative_to(folder.path).as_posix()

    copies = {
        "robot": inside(folder.robot),
        "task": inside(folder.task_source) if is_task_file(settings.task) else settings.task,
        "motion": settings.motion and inside(folder.motions / Path(settings.motion).name),
        "init_from": settings.init_from and inside(folder.initial_policy),
    }
    write_whole(folder.config, to_toml(settings.model_copy(update=copies)))


def write_ending(trainer: Trainer, verdict: Verdict) -> Receipt:
    folder, task = trainer.folder, trainer.plan.task
    receipt, rows = _receipt(trainer, verdict), read_rows(folder.metrics)
    replay = None
    if verdict.recording:
        replay = Replay.of(verdict, task.name, task.control_dt, metadata=task.metadata)
        replay.write(folder.replay)
    else:
        folder.replay.unlink(missing_ok=True)
    report = render_report(receipt, rows, verdict, task.robot, task.control_dt, replay)
    write_whole(folder.report, report)
    receipt.write(folder.receipt)
    return receipt


def _receipt(trainer: Trainer, verdict: Verdict) -> Receipt:
    plan, folder, device = trainer.plan, trainer.folder, trainer.setup.device
    tally, selection = trainer.tally, trainer.selector.selection
    files = [folder.policy, folder.onnx]
    files += [folder.motions / plan.clip.path.name] if plan.clip else []
    return Receipt(
        task=plan.task.name,
        robot=plan.task.robot.name,
        backend=plan.backend.name,
        engine=plan.engine.name,
        learner=plan.learner.name,
        device=DeviceRecord.of(device),
        compute_path="mock" if device.mock else "real",
        deterministic=device.deterministic and plan.engine.deterministic,
        threads=plan.threads,
        ranks=plan.place.ranks,
        seed=plan.settings.seed,
        passed=verdict.passed,
        checks=verdict.checks,
        policy_steps=selection.best_steps,
        steps_to_pass=selection.steps_to_pass,
        seconds_to_pass=selection.seconds_to_pass,
        steps_per_second=tally.steps / tally.learning_seconds,
        **tally.model_dump(exclude={"iteration"}),
        weights_sha256=weights_sha256(trainer.leader.learner.networks()),
        files={x.relative_to(folder.path).as_posix(): file_sha256(x) for x in files},
        versions=software_versions(),
        timestamp=datetime.now(UTC).isoformat(timespec="seconds"),
    )
