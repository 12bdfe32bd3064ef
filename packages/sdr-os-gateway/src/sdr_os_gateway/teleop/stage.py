"""What a browser needs to draw a session: shapes, meshes, terrain, and the policy's limits."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import mujoco
from numpy.typing import NDArray

from sdr_os.api import Robot, Terrain
from sdr_os.replay.figure import Figure, drawn_shapes, mesh_of, rgba
from sdr_os.replay.tabletop import ground_for
from sdr_os.sim.ground import add_ground
from sdr_os_deploy.kinds import Kind, Metadata, kind_of, widest_ranges
from sdr_os_gateway.teleop.simulation import Simulation, scan_points
from sdr_os_gateway.wire import Outgoing, Text


class Shape(Outgoing):
    body: int
    """Its place among a frame's poses."""
    kind: str
    """MuJoCo's name: sphere, capsule, ellipsoid, cylinder, box or mesh."""
    size: list[float]
    """As MuJoCo has it: radii and half lengths, m."""
    position: list[float]
    quaternion: list[float]
    rgba: list[float]
    mesh: int | None


class Mesh(Outgoing):
    vertices: str
    """Base64 of little-endian float32 triples."""
    faces: str
    """Base64 of little-endian uint32 triples."""


class Ground(Outgoing):
    """A square grid that is centred on the origin."""

    points: tuple[int, int]
    """Along x and y."""
    cell: float
    heights: str
    """Base64 of little-endian float32, with y running fastest."""
    boxes: list[list[float]] | None
    """For ground with vertical faces, the middle and the half sizes of each box that stands on an
    endless plane at the lowest height. Null for ground that slopes from point to point."""


class Input(Outgoing):
    ranges: list[tuple[float, float]]
    rest: list[float]


class Clip(Outgoing):
    name: Text
    seconds: float
    """With its easing in and out."""


class Skill(Outgoing):
    name: str
    """Its task, which is also the mode to `ask` for."""
    kind: Kind
    velocity_range: list[tuple[float, float]] | None
    """Of a gait. A command beyond it is cut down to it."""
    postures: list[str]
    """Further modes."""
    jump_heights: tuple[float, float] | None
    clip: Clip | None


class Scenery(Outgoing):
    """All that is drawn."""

    robot: str
    base: int | None
    """The body to follow; null for a robot that is fixed to the world."""
    arm: bool = False
    """Whether it is an arm. Its `ground` is then its table."""
    shapes: list[Shape]
    meshes: dict[int, Mesh]
    ground: Ground | None
    """Null for a level plane."""


class Runtime(Outgoing):
    """The `sdr-os-deploy` that runs a robot."""

    driver: str
    real: bool
    """False for a rehearsal in simulation."""


class Stage(Scenery):
    task: str
    """Of the policy that it starts under."""
    skills: list[Skill]
    control_dt: float
    feet: list[str]
    effort_limits: dict[str, float]
    """By joint, in the order of a frame's torques."""
    velocity_range: list[tuple[float, float]] | None
    """The widest that any gait takes; null if there is none."""
    inputs: dict[str, Input]
    """The policy's further inputs."""
    sensors_at_rest: list[str]
    """The task's own sensors. Only its code can read them, so the policy gets their rest values."""
    objects: int = 0
    """How many free objects there are. Their poses come last in a frame."""
    runtime: Runtime | None = None
    """Null for the gateway's own simulations."""


def scenery(robot: Robot, model: mujoco.MjModel, terrain: Terrain | None = None) -> Scenery:
    shapes = [_shape(model, geom) for geom in drawn_shapes(model)]
    terrain = ground_for(robot, model, terrain)
    return Scenery(
        robot=robot.name,
        arm=robot.tool is not None,
        base=model.body(robot.base).id if robot.base else None,
        shapes=shapes,
        meshes={each: _mesh(model, each) for each in {s.mesh for s in shapes} if each is not None},
        ground=_ground(terrain) if terrain else None,
    )


def describe(simulation: Simulation) -> Stage:
    robot, policies = simulation.robot, [p.metadata for p in simulation.skills.policies.values()]
    unread = {
        name: None
        for each in policies
        for name in each.get("sensors", ())
        if name != "height_scan" or scan_points(each) is None
        if name not in simulation.sensed_objects
    }
    return Stage(
        **vars(scenery(robot, Figure(robot, simulation.objects).model, simulation.terrain)),
        **controls(policies),
        control_dt=simulation.dt,
        feet=[foot.name for foot in robot.feet],
        effort_limits={joint.name: joint.effort_limit for joint in robot.joints},
        sensors_at_rest=list(unread),
        objects=len(simulation.objects),
    )


def controls(policies: Sequence[Metadata]) -> dict[str, Any]:
    """The fields of a stage that say what can be commanded."""
    ranges = widest_ranges(policies)
    rests = {name: rest for each in policies for name, rest in each["inputs_at_rest"].items()}
    return {
        "task": policies[0]["task"],
        "skills": [_skill(each) for each in policies],
        "velocity_range": ranges.get("command"),
        "inputs": {
            name: Input(ranges=spans, rest=rests[name])
            for name, spans in ranges.items()
            if name != "command" and name in rests
        },
    }


def _skill(metadata: Metadata) -> Skill:
    kind = kind_of(metadata)
    return Skill(
        name=metadata["task"],
        kind=kind,
        velocity_range=metadata["input_ranges"].get("command"),
        postures=list(metadata["postures"]) if kind == "pose" else [],
        jump_heights=metadata["jump_heights"] if kind == "jump" else None,
        clip=_clip(metadata) if kind == "clip" else None,
    )


def _clip(metadata: Metadata) -> Clip:
    return Clip(name=metadata["motion"].get("name", ""), seconds=metadata["motion_seconds"])


def _shape(model: mujoco.MjModel, geom: int) -> Shape:
    kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
    return Shape(
        body=model.geom_bodyid[geom],
        kind=kind,
        size=model.geom_size[geom].tolist(),
        position=model.geom_pos[geom].tolist(),
        quaternion=model.geom_quat[geom].tolist(),
        rgba=rgba(model, geom).tolist(),
        mesh=model.geom_dataid[geom] if kind == "mesh" else None,
    )


def _mesh(model: mujoco.MjModel, mesh: int) -> Mesh:
    vertices, faces = mesh_of(model, mesh)
    return Mesh(vertices=_pack(vertices, "<f4"), faces=_pack(faces, "<u4"))


def _ground(terrain: Terrain) -> Ground:
    heights, boxes = terrain.heights, None
    if terrain.vertical_faces:
        spec = mujoco.MjSpec()
        add_ground(spec, terrain)
        boxes = [[*box.pos, *box.size] for box in spec.geoms[1:]]
    packed = _pack(heights, "<f4")
    return Ground(points=heights.shape, cell=terrain.cell, heights=packed, boxes=boxes)


def _pack(array: NDArray[Any], dtype: str) -> str:
    return b64encode(array.astype(dtype).tobytes()).decode()
