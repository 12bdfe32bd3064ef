"""The process that opens an upload. A file that crashes or hangs a parser takes only this down.

It is given a folder with the upload and the order, and leaves the robot or a problem there.
"""

import io
import json
import os
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

import mujoco
import numpy as np
import typer

from sdr_os.api import Robot
from sdr_os.cli.robot_check import check
from sdr_os.errors import SdrError
from sdr_os.robots.importing.places import FOLDERS_UP
from sdr_os.robots.model import load_model
from sdr_os.robots.storage import read_robot
from sdr_os_gateway.refusals import Problem
from sdr_os_gateway.teleop.stage import scenery
from sdr_os_gateway.uploads.reports import CHECK_FILE, STANCE_FILE, RobotCheck, Stance
from sdr_os_gateway.uploads.store import UploadOrder, Workspace
from sdr_os_gateway.uploads.unpacking import unpack
from sdr_os_gateway.uploads.vetting import confine, find_model


def inspect(workspace: Workspace, order: UploadOrder) -> None:
    # The importer also looks for meshes in the folders above a model, which must then be empty.
    folder = workspace.path.joinpath(*["_"] * FOLDERS_UP, "files")

    def reword(text: str) -> str:
        text = text.partition("\n  Searched:")[0].replace(f"{folder}{os.sep}", "")
        return text.replace(str(folder), "the upload").replace(
            "Put them there, or add --skip-missing-meshes to go on",
            "Zip them with the model, or choose to go on",
        )

    try:
        unpack(workspace.upload, order.filename, folder)
        model = find_model(folder, order.model)
        confine(model, folder)
        with redirect_stdout(io.StringIO()) as printed, suppress(typer.Exit):
            choices = order.model_dump(include={"skip_missing_meshes", "all_joints"})
            check(str(model), write=workspace.robot, **choices, as_json=True)
    except SdrError as error:
        problem = Problem(cause=reword(error.cause), fix=reword(error.fix))
        workspace.problem.write_text(problem.model_dump_json(), "utf-8")
        return
    found = json.loads(printed.getvalue())
    found |= {key: [reword(note) for note in found[key]] for key in ("repairs", "warnings")}
    for name, report in (
        (STANCE_FILE, _stance(read_robot(workspace.robot / "robot.toml"))),
        (CHECK_FILE, RobotCheck(file=model.name, **found)),
    ):
        (workspace.robot / name).write_text(report.model_dump_json(), "utf-8")


def _stance(robot: Robot) -> Stance:
    model = load_model(robot).compile()
    data = mujoco.MjData(model)
    if robot.base:
        data.qpos[:7] = (0, 0, robot.height, 1, 0, 0, 0)
    for joint in robot.joints:
        data.joint(joint.name).qpos = joint.default
    for each in robot.coupled:
        data.joint(each.name).qpos = each.position(data.joint(each.leader).qpos)
    mujoco.mj_kinematics(model, data)
    poses = np.concatenate([data.xpos, data.xquat], axis=1).round(4)
    return Stance(**vars(scenery(robot, model)), poses=poses.ravel().tolist())


if __name__ == "__main__":
    inspect(Workspace(Path(sys.argv[1])), UploadOrder.model_validate_json(sys.argv[2]))
