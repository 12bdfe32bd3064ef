"""Every check by name, and running one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sdr_os.api import Check
from sdr_os.conformance import (
    batches,
    bodies,
    devices,
    learners,
    objects,
    physics,
    self_collision,
    starts,
    variations,
)
from sdr_os.conformance.figures import Figures
from sdr_os.conformance.subject import NotApplicableError, Subject
from sdr_os.errors import InterruptedRunError

Procedure = Callable[[Subject], Figures]

DEVICE_CHECKS: dict[str, Procedure] = {
    "arrays": devices.arrays,
    "out-of-memory": devices.out_of_memory,
    "no-host-reads": devices.no_host_reads,
}
ENGINE_CHECKS: dict[str, Procedure] = {
    "free-fall": physics.free_fall,
    "standing": physics.standing,
    "joint-order": physics.joint_order,
    "masked-reset": batches.masked_reset,
    "seven-environments": batches.seven_environments,
    "one-environment": physics.one_environment,
    "engine-agreement": physics.engine_agreement,
    "dynamics": physics.dynamics,
    "engine-state": batches.engine_state,
    "terrain": physics.terrain,
    "vertical-faces": physics.vertical_faces,
    "collisions": bodies.collisions,
    "body-motion": bodies.body_motion,
    "body-forces": bodies.body_forces,
    "reset-readings": bodies.reset_readings,
    "self-collision": self_collision.all_parts,
    "collision-pairs": self_collision.chosen_pairs,
    "objects": objects.free_box,
    "velocities": starts.velocities,
    "gains": variations.gains,
    "strength": variations.strength,
    "joint-zero": variations.joint_zero,
    "armature": variations.armature,
    "link-mass": variations.link_mass,
    "centre-of-mass": variations.centre_of_mass,
    "slope": variations.slope,
    # The last to use the shared scene, which an engine that fails here may leave full of NaN.
    "divergence": batches.divergence,
}
LEARNER_CHECKS: dict[str, Procedure] = {
    "learner-agreement": learners.learner_agreement,
    "learner-state": learners.learner_state,
    "balance": learners.balance,
}
CHECKS = DEVICE_CHECKS | ENGINE_CHECKS | LEARNER_CHECKS


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["passed", "failed", "skipped"]
    figures: tuple[Check, ...] = ()
    """What was measured, each with its limit."""
    reason: str = ""
    """Why it failed or was skipped."""


def run_check(subject: Subject, name: str, *, catch: bool = True) -> Outcome:
    """An exception from the subject is a failure, unless `catch` is false."""
    procedure = CHECKS[name]
    try:
        figures = tuple(procedure(subject))
    except NotApplicableError as reason:
        return Outcome(name, "skipped", reason=str(reason))
    except Exception as error:
        if not catch or isinstance(error, InterruptedRunError):
            raise
        return Outcome(name, "failed", reason=f"raised {type(error).__name__}: {error}")
    missed = "; ".join(describe(figure) for figure in figures if not figure.passed)
    return Outcome(name, "failed" if missed else "passed", figures, missed)


def describe(figure: Check) -> str:
    value, limit = (
        f"{number:,.0f}" if number >= 1000 else f"{number:.3g}"
        for number in (figure.value, figure.limit)
    )
    return f"{figure.name}: {value} {'≤' if figure.passed else '>'} {limit} {figure.unit}".strip()
