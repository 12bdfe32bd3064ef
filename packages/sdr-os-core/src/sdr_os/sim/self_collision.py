"""Which of a robot's own shapes collide with each other, in any engine."""

from collections.abc import Iterator
from itertools import combinations, product

import mujoco
import numpy as np

from sdr_os.api import InputError, Robot, Scene
from sdr_os.robots.documents import compile_spec
from sdr_os.robots.model import check_names, load_links

FRICTION = 1.0
"""Between two of the robot's own parts."""


def colliding_pairs(scene: Scene) -> list[tuple[str, str]]:
    """The shapes that `Scene.self_collision` stands for, by their names in `scene_model`."""
    if not scene.self_collision:
        return []
    spec = load_links(scene.robot, looks=False)
    name_shapes(spec)
    shapes = _Shapes(scene.robot, compile_spec(spec, scene.robot.model))
    if scene.self_collision is True:
        pairs = set(shapes.all_pairs({*map(_ends, spec.excludes)}))
    else:
        names = [name for pair in scene.self_collision for name in pair]
        check_names(scene.robot, "body", names, spec.bodies)
        pairs = {pair for bodies in scene.self_collision for pair in shapes.between(*bodies)}
    return [(shapes.name(a), shapes.name(b)) for a, b in sorted(pairs)]


def leg_pairs(robot: Robot) -> tuple[tuple[str, str], ...]:
    """The pairs of bodies that belong to two different legs, and can collide."""
    spec = load_links(robot, looks=False)
    model = compile_spec(spec, robot.model)
    chains = [set(_chain(model, model.body(foot.body).id)) for foot in robot.feet]
    own = {
        body: leg for leg, chain in enumerate(chains) for body in chain - set.intersection(*chains)
    }
    links = _Shapes(robot, model).meeting_links({*map(_ends, spec.excludes)})
    pairs = sorted(
        (a, b) for a, b in links if own.get(a, -1) != own.get(b, -1) and {a, b} <= own.keys()
    )
    return tuple((model.body(a).name, model.body(b).name) for a, b in pairs)


def _chain(model: mujoco.MjModel, body: int) -> Iterator[int]:
    while body:
        yield body
        body = int(model.body_parentid[body])


def _ends(exclusion: mujoco.MjsExclude) -> frozenset[str]:
    return frozenset((exclusion.bodyname1, exclusion.bodyname2))


def name_shapes(spec: mujoco.MjSpec) -> None:
    """Merging links changes the shapes' numbers, so pairs go by name."""
    for index, geom in enumerate(spec.geoms):
        geom.name = geom.name or f"sdr_os/shape_{index}"


class _Shapes:
    """The collision shapes of a model whose links are not yet merged, in the standing pose."""

    def __init__(self, robot: Robot, model: mujoco.MjModel) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        for joint in robot.joints:
            self._data.joint(joint.name).qpos = joint.default
        mujoco.mj_kinematics(model, self._data)
        self._solid: list[int] = np.flatnonzero(
            model.geom_contype | model.geom_conaffinity
        ).tolist()
        self._link = model.body_weldid[model.geom_bodyid]
        """For each shape, the nearest body at or above it that has a joint."""

    def name(self, geom: int) -> str:
        return str(self._model.geom(geom).name)

    def all_pairs(self, excluded: set[frozenset[str]]) -> Iterator[tuple[int, int]]:
        model, link = self._model, self._link
        parent = model.body_weldid[model.body_parentid[link]]
        for a, b in combinations(self._solid, 2):
            bodies = frozenset(model.body(model.geom_bodyid[geom]).name for geom in (a, b))
            are_joined = link[a] == parent[b] or link[b] == parent[a]
            if not are_joined and bodies not in excluded and self._can_meet(a, b):
                yield a, b

    def meeting_links(self, excluded: set[frozenset[str]]) -> set[tuple[int, int]]:
        return {(int(self._link[a]), int(self._link[b])) for a, b in self.all_pairs(excluded)}

    def between(self, first: str, second: str) -> list[tuple[int, int]]:
        candidates = product(self._fixed_to(first), self._fixed_to(second))
        pairs = [(min(pair), max(pair)) for pair in candidates if self._can_meet(*pair)]
        if not pairs:
            raise InputError(
                f"'{first}' and '{second}' cannot collide: one has no collision shape, they move "
                "as one, or they already overlap in the standing pose.",
                "Leave this pair out of self_collision.",
            )
        return pairs

    def _fixed_to(self, name: str) -> list[int]:
        """The shapes of this body, and of the links without a joint that hang from it."""
        model, bodies = self._model, {self._model.body(name).id}
        for body in range(1, model.nbody):
            if model.body_parentid[body] in bodies and not model.body_jntnum[body]:
                bodies.add(body)
        return [geom for geom in self._solid if model.geom_bodyid[geom] in bodies]

    def _can_meet(self, a: int, b: int) -> bool:
        """Whether they can move against each other, and start apart."""
        if self._link[a] == self._link[b]:
            return False
        return bool(mujoco.mj_geomDistance(self._model, self._data, a, b, 1e-3, None) > 0)
