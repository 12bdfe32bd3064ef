"""Compiling what a `Simulation` does. Its operands come in the order of `compiled`'s `run`."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from sdr_os.api import Pose, Readings
from sdr_os.api.engine import WILDEST_STATE
from sdr_os_jit.arrays.library import JitArrays
from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.physics.columns import Columns
from sdr_os_jit.physics.control import Simulation
from sdr_os_jit.physics.ground import Grid, Plane
from sdr_os_jit.physics.model import Model
from sdr_os_jit.physics.state import Parameters, State
from sdr_os_jit.runtime.kernels import Kernel, Operand, graph_of

Method = Callable[..., None]
POSE = tuple(each.name for each in fields(Pose))
STEP_COST, OTHER_COST = 1000, 20
"""About how many vector instructions a body takes."""


def compiled(
    model: Model, method: Method, operands: Sequence[Operand], arrays: JitArrays
) -> Kernel:
    """The model says all that the graph would, so with a warm cache nothing is traced."""

    def run(ages: Scalar, *rest: Any) -> None:
        given = iter(rest)
        state, parameters, readings = (
            kind(**{each.name: next(given) for each in fields(kind)})
            for kind in (State, Parameters, Readings)
        )
        method(Simulation(model, state, parameters, readings, ages), *given)  # type: ignore[arg-type]

    from_core = (POSE, [each.name for each in fields(Readings)], WILDEST_STATE)
    forms = [(each.layout, each.rows) for each in operands]
    recipe = f"{method.__name__} {model} {forms} {from_core}"
    address = arrays.load(lambda: graph_of(run, operands), recipe)
    return Kernel(address, len(model.bodies) * (STEP_COST if method is advance else OTHER_COST))


def advance(robot: Simulation, targets: Any, substeps: Scalar, figures: Any, heights: Any) -> None:
    dt, *grid = figures
    terrain = Columns if robot.model.vertical_faces else Grid
    ground = terrain(heights, *grid) if robot.model.on_terrain else Plane()
    robot.advance(targets, ground, dt, substeps)


def reset(robot: Simulation, mask: Any, *pose: Any) -> None:
    robot.reset(mask, Pose(**dict(zip(POSE, pose, strict=True))))
