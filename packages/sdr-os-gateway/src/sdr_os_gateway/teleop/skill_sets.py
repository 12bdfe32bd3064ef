"""The passed runs of one robot, which can be driven as one."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path

from sdr_os.runs.folder import RunFolder
from sdr_os.runs.receipt import Receipt, file_sha256
from sdr_os_deploy.kinds import Kind, kind_of
from sdr_os_gateway.refusals import RefusedError
from sdr_os_gateway.runs.archive import Archive
from sdr_os_gateway.runs.views import DAMAGE
from sdr_os_gateway.teleop.policies import Stamp, load_policy, load_robot, stamp
from sdr_os_gateway.wire import Outgoing, Text

SAME_ROBOT = (
    *("robot", "joints", "held_joints", "control_dt", "default_joint_pos"),
    *("effort_limit", "velocity_limit", "armature"),
)
"""What policies' metadata must agree in, beside the model. Their gains may differ."""


class SkillRun(Outgoing):
    task: Text
    kind: Kind
    run: str
    """The run's id."""
    name: Text
    policy_sha256: str | None


class SkillSet(Outgoing):
    id: str
    robot: Text
    skills: list[SkillRun]
    """The newest passed run of each task. It starts under the first."""


@dataclass(frozen=True)
class Candidate:
    set_id: str
    robot: str
    task: str
    kind: Kind
    sha256: str | None
    rank: tuple[bool, bool, bool, float, str]
    """The plainest gait comes first."""


def skill_sets(archive: Archive) -> list[SkillSet]:
    """One for each robot that has passed two tasks or more."""
    found: dict[str, dict[str, tuple[Candidate, SkillRun]]] = {}
    for run in archive.runs():
        folder = RunFolder(archive.shelf.root / run.name)
        stamps = (stamp(folder.onnx), stamp(folder.receipt), stamp(folder.robot))
        if run.status != "damaged" and (each := _candidate(folder.path, stamps)):
            entry = SkillRun(
                task=each.task, kind=each.kind, run=run.id, name=run.name, policy_sha256=each.sha256
            )
            found.setdefault(each.set_id, {}).setdefault(each.task, (each, entry))
    ranked = [sorted(tasks.values(), key=lambda pair: pair[0].rank) for tasks in found.values()]
    return [
        SkillSet(id=pairs[0][0].set_id, robot=pairs[0][0].robot, skills=[run for _, run in pairs])
        for pairs in ranked
        if len(pairs) > 1
    ]


def find_skill_set(archive: Archive, set_id: str) -> SkillSet:
    for each in skill_sets(archive):
        if each.id == set_id:
            return each
    raise RefusedError(
        HTTPStatus.NOT_FOUND, "there is no such set of skills.", "Were its runs moved?"
    )


@lru_cache(maxsize=4096)
def _candidate(path: Path, _stamps: tuple[Stamp, ...]) -> Candidate | None:
    """None unless the run has passed, and can be driven."""
    folder = RunFolder(path)
    try:
        if not Receipt.read(folder.receipt).passed:
            return None
        policy, model = load_policy(folder, None), file_sha256(load_robot(folder).model)
        about = policy.controller.metadata
        same = json.dumps([model, *(about.get(key) for key in SAME_ROBOT)])
        kind, task = kind_of(about), about["task"]
        fastest = about["command_range"][0][1] if kind == "gait" else 0.0
        rank = (kind != "gait", task != "walk", bool(about.get("sensors")), fastest, task)
    except (*DAMAGE, KeyError):
        return None
    set_id = hashlib.sha256(same.encode()).hexdigest()[:12]
    return Candidate(set_id, about["robot"], task, kind, policy.sha256, rank)
