"""MJCF's actuators, as the position motor with limits that each driven joint gets."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from sdr_os.robots.importing.source import ZERO, Floats, Motor, Source
from sdr_os.robots.notes import listed

Gain, Bias, Dynamics, Input = mujoco.mjtGain, mujoco.mjtBias, mujoco.mjtDyn, mujoco.mjtCtrlInput

ON_JOINTS = (mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value)
ENDLESS = (-np.inf, np.inf)


@dataclass(frozen=True)
class Drive:
    """One actuator, before its gear."""

    kp: float = 0.0
    kd: float = 0.0
    force: tuple[float, float] = ENDLESS
    speed: float = np.inf
    targets: tuple[float, float] = ENDLESS
    changes: tuple[str, ...] = ()
    """How the motor that replaces it differs."""


def mark_stated(root: Element) -> None:
    """Write into the file what compiling would lose, so that MuJoCo applies the defaults to it."""
    for section in (*root.iter("default"), *root.iter("actuator")):
        for element in section:
            element.attrib.pop("user", None)
            if nominal := element.get("nominal", "").split():
                element.set("user", nominal[0])
    for element in root.iter():
        for key in element.attrib.keys() & {
            "armature",
            "damping",
            "frictionloss",
            "kv",
            "dampratio",
        }:
            first, *others = element.attrib[key].split() or [""]
            if _is_zero(first) and not {"kv", "dampratio"} <= element.attrib.keys():
                element.set(key, " ".join([repr(ZERO), *others]))
        if len(bias := element.get("biasprm", "").split()) > 2 and _is_zero(bias[2]):
            element.set("biasprm", " ".join([*bias[:2], repr(-ZERO), *bias[3:]]))


def read_actuators(source: Source, model: mujoco.MjModel, joints: list[int]) -> None:
    """A joint without an actuator has no motor, unless the file has no actuators at all."""
    by_joint: dict[int, list[int]] = defaultdict(list)
    changes: dict[str, list[str]] = defaultdict(list)
    for index in range(model.nactuator):
        name, joint = model.actuator(index).name, int(model.actuator_trnid[index, 0])
        group = int(model.actuator_group[index])
        if model.actuator_trntype[index] not in ON_JOINTS or joint not in joints:
            changes["they act on no hinge or slide, and are left out"].append(name or f"#{index}")
        elif 0 <= group < 31 and model.opt.disableactuator >> group & 1:
            changes[f"group {group} is disabled, so they are left out"].append(name or f"#{index}")
        else:
            by_joint[joint].append(index)
    for change, names in changes.items():
        source.notes.repairs.append(f"actuators {listed(names)}: {change}.")
    changes.clear()
    for joint in (joint for joint in joints if joint in by_joint or not model.nactuator):
        name = model.joint(joint).name
        source.motors[name], remarks = _motor(model, joint, by_joint[joint])
        for remark in dict.fromkeys(remarks):
            changes[remark].append(name)
    for change, names in changes.items():
        source.notes.repairs.append(f"the actuators of joints {listed(names, 4)}: {change}.")


def _is_zero(word: str) -> bool:
    return "0" in word and not word.lower().partition("e")[0].strip("+-0.")


def _motor(model: mujoco.MjModel, joint: int, actuators: list[int]) -> tuple[Motor, list[str]]:
    """Actuators on one joint add up."""
    drives, gears = [_drive(model, each) for each in actuators], model.actuator_gear[actuators, 0]
    geared = [(drive, gear) for drive, gear in zip(drives, gears.tolist(), strict=True) if gear]
    changes = [change for drive in drives for change in drive.changes]
    changes += ["a gear of 0 gives no torque, so the motor is estimated"] * (not gears.all())
    forces = [np.sort(np.multiply(drive.force, gear)) for drive, gear in geared]
    low, high = np.sum(forces, axis=0) if forces else ENDLESS
    if model.jnt_actfrclimited[joint]:
        low, high = np.clip((low, high), *model.jnt_actfrcrange[joint])
    effort = float(min(-low, high) if low < 0 < high else max(-low, high))
    if not np.isclose(-low, high):
        changes.append(f"the torque range of {low:g} to {high:g} is now {effort:g} either way")
    speed = min((drive.speed / abs(gear) for drive, gear in geared), default=np.inf)
    targets = [np.sort(np.divide(drive.targets, gear)) for drive, gear in geared if drive.kp]
    dof = model.jnt_dofadr[joint]

    def total(of_joint: float, of_actuators: Floats | list[float]) -> float | None:
        value = float(of_joint + np.dot(of_actuators, gears**2))
        return None if value == 0 else round(value, 15)

    return Motor(
        effort_limit=effort if np.isfinite(effort) else 0.0,
        velocity_limit=speed if np.isfinite(speed) else 0.0,
        kp=total(0, [drive.kp for drive in drives]) or 0.0,
        kd=total(0, [drive.kd for drive in drives]),
        armature=total(model.dof_armature[dof], model.actuator_armature[actuators]),
        damping=total(model.dof_damping[dof], model.actuator_damping[actuators]),
        friction=total(model.dof_frictionloss[dof], np.zeros(len(actuators))),
        targets=_span(targets[0]) if targets else ENDLESS,
        delay=float(model.actuator_delay[actuators].max(initial=0)),
    ), changes


def _drive(model: mujoco.MjModel, index: int) -> Drive:
    gain, bias = Gain(model.actuator_gaintype[index]), Bias(model.actuator_biastype[index])
    if gain == Gain.mjGAIN_DCMOTOR:
        drive = _dc_motor(model, index)
    elif gain == Gain.mjGAIN_PID:
        drive = _pid(model, index)
    elif gain == Gain.mjGAIN_FIXED and bias in (Bias.mjBIAS_NONE, Bias.mjBIAS_AFFINE):
        drive = _linear(model, index)
    else:
        kinds = (each.name.rpartition("_")[2].lower() for each in (gain, bias))
        what = "gaintype '{}' with biastype '{}'".format(*kinds)
        figures = " ".join(f"{x:g}" for x in np.trim_zeros(model.actuator_gainprm[index], "b"))
        drive = Drive(changes=(f"{what} (gainprm {figures}) gives way to a position motor",))
    if model.actuator_forcelimited[index]:
        drive = replace(drive, force=_span(np.clip(drive.force, *model.actuator_forcerange[index])))
    second, third = model.actuator_dampingpoly[index]
    curved = _left_out({"quadratic damping": second, "cubic damping": third})
    return replace(drive, changes=(*drive.changes, *curved))


def _linear(model: mujoco.MjModel, index: int) -> Drive:
    """Its force is `gain * input + offset - kp * length - kd * speed`."""
    gain, inputs = model.actuator_gainprm[index, 0], _inputs(model, index)[0]
    is_affine = model.actuator_biastype[index] == Bias.mjBIAS_AFFINE.value
    offset, kp, kd = model.actuator_biasprm[index, :3] * (1, -1, -1) * is_affine
    changes, dynamics = [], Dynamics(model.actuator_dyntype[index])
    if dynamics == Dynamics.mjDYN_INTEGRATOR:
        changes.append(f"the input, a rate from {inputs[0]:g} to {inputs[1]:g}, is now a position")
        inputs = ENDLESS
    elif dynamics != Dynamics.mjDYN_NONE:
        changes += _left_out({"the time constant": model.actuator_dynprm[index, 0]})
    if model.actuator_actlimited[index]:
        inputs = _span(np.clip(inputs, *model.actuator_actrange[index]))
    pushes = np.sort(np.multiply(inputs, gain) + offset) if gain else np.array(ENDLESS)
    if kp > 0:
        return Drive(kp, kd, targets=_span(pushes / kp), changes=tuple(changes))
    if kp < 0 or not gain:
        changes.append(f"a gain of {kp + 0.0:g} holds no position, so `kp` is estimated")
    if kd > ZERO:
        changes.append(f"the speed gain of {kd:g} is now the `kd` of a position motor")
        return Drive(kd=kd, speed=float(np.abs(pushes).max() / kd), changes=tuple(changes))
    return Drive(force=_span(pushes), changes=tuple(changes))


def _pid(model: mujoco.MjModel, index: int) -> Drive:
    _, kp, kd = -model.actuator_biasprm[index, :3]
    integral_limit, slew = model.actuator_dynprm[index, :2]
    unused = {"ki": model.actuator_gainprm[index, 0], "imax": integral_limit, "slewmax": slew}
    changes = [*_left_out(unused)]
    if kp <= 0:
        changes.append(f"a gain of {kp + 0.0:g} holds no position, so `kp` is estimated")
    return _with_inputs(model, index, Drive(max(kp, 0.0), kd, changes=tuple(changes)))


def _dc_motor(model: mujoco.MjModel, index: int) -> Drive:
    resistance, constant, _, _, kp, ki, kd, most_volts = model.actuator_gainprm[index, :8]
    dynamics, bias = model.actuator_dynprm[index], model.actuator_biasprm[index]
    volts = _named_inputs(model, index).get("voltage", ENDLESS)
    if np.isinf(volts).all():
        rated = most_volts or model.actuator_user[index, :1].sum() or np.inf
        volts = (-rated, rated)
    unused = {
        "the electrical time constant": dynamics[0],
        "the current's rate limit": dynamics[1],
        "the thermal resistance": dynamics[2],
        "the LuGre stiffness": dynamics[5],
        "the cogging torque": bias[0],
        "ki": ki,
        "slewmax": dynamics[7],
    }
    drive = Drive(kp, kd or ZERO * bool(kp), changes=(*_left_out(unused),))
    if not constant or model.actuator_ctrlspec[index] == Input.mjINPUT_NONE.value:
        return replace(drive, changes=("a motor without an input gives way to a position motor",))
    if np.isfinite(volts).all():
        force, speed = np.multiply(volts, constant / resistance), np.abs(volts).max() / constant
        curve = "a DC motor's torque falls from standstill, and now only from half its top speed"
        drive = replace(drive, force=_span(force), speed=speed, changes=(*drive.changes, curve))
    else:
        lack = f"without a voltage, {constant:g} N m/A and {resistance:g} ohm set no limit"
        drive = replace(drive, changes=(*drive.changes, lack))
    return _with_inputs(model, index, drive)


def _with_inputs(model: mujoco.MjModel, index: int, drive: Drive) -> Drive:
    """A controller's position input is the joint's target. Its other inputs stay at zero."""
    inputs = _named_inputs(model, index)
    unused = [
        f"the input '{name}', from {low:g} to {high:g}, stays at zero"
        for name, (low, high) in inputs.items()
        if name in ("vel", "ff") and np.isfinite(high)
    ]
    return replace(drive, targets=inputs.get("pos", ENDLESS), changes=(*drive.changes, *unused))


def _inputs(model: mujoco.MjModel, index: int) -> list[tuple[float, float]]:
    """The range of each of the actuator's inputs."""
    first = model.actuator_ctrladr[index]
    return [
        _span(model.actuator_ctrlrange[each]) if model.actuator_ctrllimited[each] else ENDLESS
        for each in range(first, first + model.actuator_ctrlnum[index])
    ]


def _named_inputs(model: mujoco.MjModel, index: int) -> dict[str, tuple[float, float]]:
    ranges = enumerate(_inputs(model, index))
    return {mujoco.mj_actuatorInputName(model, index, place): span for place, span in ranges}


def _span(values: Floats) -> tuple[float, float]:
    return float(values[0]), float(values[1])


def _left_out(figures: dict[str, float]) -> Iterator[str]:
    return (f"{name} of {value:g} is now 0" for name, value in figures.items() if value)
