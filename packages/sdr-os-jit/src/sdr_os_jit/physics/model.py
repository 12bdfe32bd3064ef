"""What is fixed about a robot, as plain numbers. Equal models share their compiled code."""

from dataclasses import dataclass
from typing import Literal

Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Joint:
    is_slide: bool
    axis: Numbers
    anchor: Numbers
    """Both in the body's frame."""
    reference: float
    """Its position in the pose that the model is written in."""
    limits: Numbers | None
    stiffness: float
    spring_rest: float
    has_friction: bool


@dataclass(frozen=True)
class Shape:
    kind: Literal["sphere", "capsule", "cylinder", "ellipsoid", "hull"]
    position: Numbers
    quat: Numbers
    size: Numbers
    """As MuJoCo has it: radii, and then half a length."""
    corners: tuple[tuple[Numbers, ...], ...] = ()
    """Of a box or a mesh, in groups. The lowest corner of each group can touch the ground."""


@dataclass(frozen=True)
class Capsule:
    """What the robot's own parts meet each other with."""

    body: int | None
    """None for the world."""
    centre: Numbers
    axis: Numbers
    """Both in the body's frame."""
    half_length: float
    radius: float


@dataclass(frozen=True)
class Block:
    """A box that is part of the robot."""

    body: int | None
    """None for the world."""
    centre: Numbers
    axes: tuple[Numbers, ...]
    """Both in the body's frame."""
    halves: Numbers


@dataclass(frozen=True)
class Box:
    """The free object. In `Parameters` it is one more body, after the robot's."""

    shape: Shape
    solids: tuple[Block | Capsule, ...]
    """The robot's shapes as it meets them, body by body."""


@dataclass(frozen=True)
class Body:
    parent: int | None
    """None for a child of the world."""
    position: Numbers
    quat: Numbers
    inertia_quat: Numbers
    is_free: bool
    joints: tuple[int, ...]
    shapes: tuple[Shape, ...]
    """Those that can touch the ground."""
    is_foot: bool
    is_lower_leg: bool


@dataclass(frozen=True)
class Model:
    bodies: tuple[Body, ...]
    """Each is followed at once by its descendants."""
    joints: tuple[Joint, ...]
    """In the order of the bodies that they move."""
    driven: tuple[int, ...]
    passive: tuple[int, ...]
    """Both in the order of the robot's description."""
    top_speeds: Numbers
    feet: tuple[tuple[int, Numbers], ...]
    """Each one's body, and its centre in that body's frame."""
    reported: tuple[int, ...]
    """The bodies that the readings report on."""
    capsules: tuple[Capsule, ...]
    capsule_pairs: tuple[tuple[int, int], ...]
    """Those that collide with each other, the lower number first."""
    implicit: Literal["nothing", "friction", "friction and motors"]
    """Whose damping is integrated implicitly."""
    on_terrain: bool
    vertical_faces: bool
    turns: int
    """The most Newton turns in a step."""
    box: Box | None = None

    @property
    def has_base(self) -> bool:
        return any(body.is_free for body in self.bodies)

    def last_descendant(self, body: int) -> int:
        """Or the body itself, if it has no children."""
        children = [index for index, each in enumerate(self.bodies) if each.parent == body]
        return self.last_descendant(children[-1]) if children else body
