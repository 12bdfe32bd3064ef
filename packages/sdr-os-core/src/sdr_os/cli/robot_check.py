"""`sdr-os robots check`: what SDR_OS makes of a robot, before any training."""

from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from sdr_os.api import InputError, Robot
from sdr_os.cli.output import JsonFlag, out, print_json, print_table, stdout_reserved
from sdr_os.config.settings import RobotFileSettings
from sdr_os.robots.notes import Notes


def check(
    robot: Annotated[
        str, typer.Argument(help="A name, or a URDF, MJCF, xacro or robot.toml file.")
    ],
    write: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Leave the repaired model and an editable robot.toml."),
    ] = None,
    xacro: Annotated[
        bool, typer.Option("--xacro", help="Expand xacro, which runs its code.")
    ] = False,
    skip_missing_meshes: Annotated[
        bool, typer.Option("--skip-missing-meshes", help="Go on without missing collision meshes.")
    ] = False,
    all_joints: Annotated[
        bool, typer.Option("--all-joints", help="Drive a legged robot's waist and arms too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Drop a robot, say whether it stands, and list each repair and doubt."""
    from sdr_os.evaluation.drop import drop_test
    from sdr_os.robots.lookup import open_robot
    from sdr_os.sim.frames import imu_quat

    if write:
        _check_free(write)
    with stdout_reserved():
        options = RobotFileSettings(
            xacro=xacro, skip_missing_meshes=skip_missing_meshes, all_joints=all_joints
        )
        found, notes = open_robot(robot, options)
        imu_quat(found)
        landing = drop_test(found)
    # A description may fix its robot to the world on purpose; an import does so for want of legs.
    ok = landing.stands or (found.base is None and not notes.warnings)
    notes.warnings += landing.warnings
    if not ok:
        notes.warnings.append(f"it does not stand: {' Likely, '.join(landing.problems)}")
    written = _write(found, write, notes) if write else None
    if as_json:
        print_json(
            {
                "ok": ok,
                "mass_kg": found.mass,
                "joints": found.joint_names,
                "feet": [foot.name for foot in found.feet],
                "stands": landing.stands,
                "repairs": notes.repairs,
                "warnings": notes.warnings,
            }
        )
    else:
        _print_robot(found)
        _print_notes(notes)
        if landing.stands:
            out.print(f"It stands on its {len(found.feet)} feet.", style="bold green")
        if written:
            out.print(f"Wrote {written}. Edit it, and pass it to --robot.")
    raise typer.Exit(0 if ok else 1)


def _check_free(folder: Path) -> None:
    for path in (folder / "robot.toml", folder / "robot.xml"):
        if path.exists():
            cause = f"{path} exists, and may hold your edits."
            raise InputError(cause, "Remove it, or give --write another folder.")


def _write(robot: Robot, folder: Path, notes: Notes) -> Path:
    from sdr_os.robots.storage import write_robot

    try:
        return write_robot(robot, folder, notes)
    except OSError as error:
        cause = f"cannot write to {folder}: {error.strerror}."
        raise InputError(cause, "Give --write another folder.") from error


def _print_notes(notes: Notes) -> None:
    for repair in notes.repairs:
        out.print(Text.assemble(("repaired: ", "cyan"), repair))
    for warning in notes.warnings:
        out.print(Text.assemble(("warning: ", "bold yellow"), warning))


def _print_robot(robot: Robot) -> None:
    out.print(f"{robot.name}: {robot.mass:.2f} kg, {len(robot.joints)} driven joints", style="bold")
    if robot.base is None:
        out.print("It is fixed to the world.")
    else:
        size = f"Legs of {robot.leg_length:.3f} m, base at {robot.height:.3f} m"
        out.print(f"{size}, gait of {robot.gait_hz} Hz.")
        out.print(f"Feet: {', '.join(foot.name for foot in robot.feet)}")
    if robot.front and robot.imu:
        turn = f", turned by {list(robot.imu_rpy)}" * any(robot.imu_rpy)
        out.print(Text(f"Front: {robot.front}. IMU frame: {robot.imu}{turn}."))
    figures = ["default", "kp", "kd", "effort_limit", "velocity_limit"]
    rows = [
        [joint.name, *(f"{getattr(joint, key):.3g}" for key in figures), joint.mirror or ""]
        for joint in robot.joints
    ]
    print_table(["joint", *figures, "mirror"], rows)
