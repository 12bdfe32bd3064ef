"""`sdr-os robots check`: what SDR_OS makes of a robot, before any training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from sdr_os.api import InputError, Robot
from sdr_os.cli.output import JsonFlag, out, print_json, print_table, stdout_reserved
from sdr_os.config.settings import RobotFileSettings
from sdr_os.robots.notes import Notes, listed


@dataclass(frozen=True)
class Outcome:
    ok: bool
    praise: str
    stands: bool = False
    arm: dict[str, Any] | None = None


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
    """Say whether a robot stands, or an arm holds its pose, and list each repair and doubt."""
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
        is_arm = found.tool and not found.base
        outcome = _try_arm(found, notes) if is_arm else _try_standing(found, notes)
    written = _write(found, write, notes) if write else None
    if as_json:
        print_json(
            {
                "ok": outcome.ok,
                "mass_kg": found.mass,
                "joints": found.joint_names,
                "feet": [foot.name for foot in found.feet],
                "stands": outcome.stands,
                "repairs": notes.repairs,
                "warnings": notes.warnings,
                **({"arm": outcome.arm} if outcome.arm else {}),
            }
        )
    else:
        _print_robot(found)
        _print_notes(notes)
        if outcome.praise:
            out.print(outcome.praise, style="bold green")
        if written:
            out.print(f"Wrote {written}. Edit it, and pass it to --robot.")
    raise typer.Exit(0 if outcome.ok else 1)


def _try_standing(robot: Robot, notes: Notes) -> Outcome:
    from sdr_os.evaluation.drop import drop_test

    landing = drop_test(robot)
    # A description may fix its robot to the world on purpose; an import does so for want of legs.
    ok = landing.stands or (robot.base is None and not notes.warnings)
    notes.warnings += landing.warnings
    if not ok:
        notes.warnings.append(f"it does not stand: {' Likely, '.join(landing.problems)}")
    return Outcome(ok, f"It stands on its {len(robot.feet)} feet." * landing.stands, landing.stands)


def _try_arm(robot: Robot, notes: Notes) -> Outcome:
    from sdr_os.evaluation.hold import hold_test

    hold = hold_test(robot)
    notes.warnings += hold.problems
    praise = f"It holds its home pose, sags by {1000 * hold.sag:.0f} mm there"
    praise += f", and reaches {hold.reach:.2f} m."
    parts = robot.model_dump(mode="json", include={"tool", "gripper", "coupled"})
    arm = parts | {"reach_m": hold.reach, "sag_m": round(hold.sag, 4)}
    return Outcome(not hold.problems, "" if hold.problems else praise, arm=arm)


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
    if robot.base is None and robot.tool:
        out.print(Text(f"An arm. Its tool is at {list(robot.tool.offset)} in '{robot.tool.link}'."))
        if grip := robot.gripper:
            ends = f"open at {grip.open:.3g} and closed at {grip.closed:.3g}"
            out.print(Text(f"Gripper: '{grip.joint}', {ends}. Fingers: {listed(grip.fingers)}."))
        for each in robot.coupled:
            out.print(Text(f"'{each.name}' follows '{each.leader}'."))
    elif robot.base is None:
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
