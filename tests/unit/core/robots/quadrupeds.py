"""Generated quadrupeds, as URDF files whose right description is known.

Also a program: `python quadrupeds.py FOLDER SEED...` writes one robot for each seed.
"""

import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

LEGS = tuple(product((1, -1), (1, -1)))
"""(front, left) signs."""
PARTS = ("roll", "hip", "knee")


def words(values):
    return " ".join(f"{value:.12g}" for value in np.ravel(values))


@dataclass(frozen=True)
class Quadruped:
    mass: float = 15.0
    leg_length: float = 0.42
    thigh_share: float = 0.5
    knees: tuple[int, int] = (-1, -1)
    """Of the front and the hind legs: 1 points forward, -1 back, and 0 may do either."""
    strength: float = 0.45
    """The motors' torque, over weight times leg length."""
    motor_speed: float | None = None
    """In rad/s. By default it is fast enough to run."""
    scramble: int | None = None
    """Seeds nonsense names, the signs of the axes and the order of the file."""

    @classmethod
    def drawn(cls, seed, mass=None):
        """From 2 to 60 kg, with legs about as long as those of real robots of that mass."""
        random = np.random.default_rng(seed)
        mass = mass or float(np.exp(random.uniform(np.log(2), np.log(60))))
        return cls(
            mass=mass,
            leg_length=0.426 * (mass / 15) ** 0.27 * random.uniform(0.85, 1.15),
            thigh_share=random.uniform(0.45, 0.55),
            knees=((-1, -1), (1, 1), (-1, 1), (1, -1), (0, 0))[random.integers(5)],
            strength=random.uniform(0.35, 0.7),
            scramble=seed,
        )

    def name(self, part, leg):
        """`part` is one of PARTS for a joint, that with "_link" for its link, or "foot"."""
        plain = f"{'FH'[leg[0] < 0]}{'LR'[leg[1] < 0]}_{part}"
        if self.scramble is None:
            return plain
        return "".join(self._random(plain).choice(list("bdgkmnpstvaeiou"), 9))

    def sign(self, part, leg):
        """Of the joint's axis, along +x for "roll" and +y for the others."""
        return 1 if self.scramble is None else int(self._random(f"{part}{leg}").choice([1, -1]))

    def urdf(self):
        size, robot = self.leg_length, Element("robot", name="generated")
        trunk = np.array([0.9, 0.3, 0.24]) * size
        add_link(robot, "trunk", 0.5 * self.mass, trunk, (0, 0, 0))
        for leg in LEGS:
            self._add_leg(robot, leg)
        if self.scramble is not None:
            robot[:] = [robot[index] for index in self._random("order").permutation(len(robot))]
        indent(robot)
        return robot

    def write(self, path):
        return save(self.urdf(), path)

    def _random(self, purpose):
        return np.random.default_rng([self.scramble, *purpose.encode()])

    def _add_leg(self, robot, leg):
        (front, left), size, mass = leg, self.leg_length, self.mass
        thigh, shank = self.thigh_share * size, (1 - self.thigh_share) * size
        knee = {-1: (-2.7, -0.5), 1: (0.5, 2.7), 0: (-2.7, 2.7)}[self.knees[front < 0]]
        rows = (
            ("roll", (0.45 * size * front, 0.12 * size * left, 0), (-0.8, 0.8), 0.04, 0.15 * size),
            ("hip", (0, 0.2 * size * left, 0), (-2.6, 2.6), 0.068, thigh),
            ("knee", (0, 0, -thigh), knee, 0.014, shank),
        )
        parent = "trunk"
        for part, origin, limits, share, length in rows:
            link, sign = self.name(f"{part}_link", leg), self.sign(part, leg)
            centre = (0, 0, 0 if part == "roll" else -0.4 * length)
            add_link(robot, link, share * mass, (0.06 * size, 0.06 * size, 0.8 * length), centre)
            joint = add_joint(robot, self.name(part, leg), "revolute", parent, link, origin)
            SubElement(joint, "axis", xyz=words(sign * np.eye(3)[int(part != "roll")]))
            lower, upper = map(words, sorted(sign * np.array(limits)))
            effort, speed = self.strength * mass * 9.81 * size, self.motor_speed or 18 / size**0.5
            SubElement(
                joint,
                "limit",
                lower=lower,
                upper=upper,
                effort=words(effort),
                velocity=words(speed),
            )
            parent = link
        foot = self.name("foot", leg)
        add_link(robot, foot, 0.003 * mass, [0.1 * size] * 3, (0, 0, 0), ball=True)
        add_joint(robot, self.name("ankle", leg), "fixed", parent, foot, (0, 0, -shank))


def add_link(robot, name, mass, sides, centre, ball=False):
    link, squares = SubElement(robot, "link", name=name), np.square(sides)
    inertial, collision = SubElement(link, "inertial"), SubElement(link, "collision")
    for part in (inertial, collision):
        SubElement(part, "origin", xyz=words(centre))
    SubElement(inertial, "mass", value=words(mass))
    moments = map(words, mass * (squares.sum() - squares) / 12)
    figures = dict(zip(("ixx", "iyy", "izz"), moments, strict=True))
    SubElement(inertial, "inertia", figures, ixy="0", ixz="0", iyz="0")
    shape = ("sphere", {"radius": words(sides[0] / 2)}) if ball else ("box", {"size": words(sides)})
    SubElement(SubElement(collision, "geometry"), *shape)
    return link


def add_joint(robot, name, kind, parent, child, origin):
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=words(origin))
    return joint


def save(robot, path):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(tostring(robot, encoding="utf-8", xml_declaration=True))
    return path


if __name__ == "__main__":
    for seed in sys.argv[2:]:
        quadruped = Quadruped.drawn(int(seed))
        print(quadruped.write(Path(sys.argv[1], f"quadruped{seed}.urdf")), quadruped)
