"""An arm's forward kinematics and Jacobian steps, in any array library and in the exported graph.

Vectors are in the frame of the root link. N is the number of arms, J of driven joints and K of
those that move the tool.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from sdr_os.api import Array, Section

Vector = tuple[float, float, float]
Placement = tuple[Vector, Vector, Vector, Vector]
"""A frame's x, y and z axes and its origin, within another frame."""

DAMPING, CAUTION = 0.02, 0.05
"""Of a Jacobian step, in arm lengths: its own, and what it gains with the error."""
LONGEST_STEP = 0.4


class Link(Section):
    joint: int
    """Its place among the robot's driven joints."""
    slides: bool
    limits: tuple[float, float]
    placement: Placement
    """In the frame of the link before. The joint turns about z, or slides along it."""


class Chain(Section):
    """The joints from the root link to the tool."""

    links: tuple[Link, ...] = Field(min_length=1)
    tool: Placement
    """In the frame of the last link. Its axes are those of the tool's link."""
    length: float = Field(gt=0)
    """The furthest that the tool gets from the first joint, m."""

    @property
    def joints(self) -> list[int]:
        return [link.joint for link in self.links]


class Frame(NamedTuple):
    """Three axes and an origin, each (N, 3)."""

    x: Array
    y: Array
    z: Array
    origin: Array

    def within(self, placement: Placement) -> "Frame":
        x, y, z, shift = ([*_scaled(self[:3], row)] for row in placement)
        return Frame(*(reduce(add, terms) for terms in (x, y, z, [self.origin, *shift])))


class Kinematics:
    def __init__(self, chain: Chain, xp: Any, constant: Callable[[Any], Array]) -> None:
        self.chain, self._xp = chain, xp
        self._root = [constant(row[None]) for row in np.eye(4, 3)]
        limits = np.transpose([link.limits for link in chain.links])
        self._lowest, self._highest = map(constant, limits)

    def own(self, joint_pos: Array) -> Array:
        """(N, K) of (N, J)."""
        return self._xp.concat([joint_pos[:, j : j + 1] for j in self.chain.joints], axis=1)

    def frames(self, angles: Array) -> list[Frame]:
        """Of each link and then of the tool, for the chain's `own` joints (N, K)."""
        xp, zero = self._xp, angles[:, 0:1] * 0.0
        frame, found = Frame(*(zero + row for row in self._root)), []
        sines, cosines = xp.sin(angles), xp.cos(angles)
        for k, link in enumerate(self.chain.links):
            x, y, z, origin = frame.within(link.placement)
            if link.slides:
                frame = Frame(x, y, z, origin + z * angles[:, k : k + 1])
            else:
                sin, cos = sines[:, k : k + 1], cosines[:, k : k + 1]
                frame = Frame(x * cos + y * sin, y * cos - x * sin, z, origin)
            found.append(frame)
        return [*found, frame.within(self.chain.tool)]

    def jacobian(self, frames: Sequence[Frame]) -> list[Array]:
        """Three rows (N, K): how each joint moves the tool along x, y and z."""
        xp, (*links, tool) = self._xp, frames

        def rows(vectors: Sequence[Array]) -> list[Array]:
            return [xp.concat([each[:, i : i + 1] for each in vectors], axis=1) for i in range(3)]

        axes, arms = rows([x.z for x in links]), rows([tool.origin - x.origin for x in links])
        turning = _cross(axes, arms)
        if not any(link.slides for link in self.chain.links):
            return turning
        sources = [axes if link.slides else turning for link in self.chain.links]
        return [
            xp.concat([each[i][:, k : k + 1] for k, each in enumerate(sources)], axis=1)
            for i in range(3)
        ]

    def change(self, jacobian: Sequence[Array], error: Array) -> Array:
        """(N, K) that moves the tool by about `error` (N, 3): damped least squares."""
        xp, length = self._xp, self.chain.length
        # A stretched arm would overshoot to and fro towards what is out of its reach.
        far = xp.sum(xp.abs(error), axis=1, keepdims=True)
        damping = far * (CAUTION * length) + (DAMPING * length) ** 2

        def dot(i: int, j: int) -> Array:
            return xp.sum(jacobian[i] * jacobian[j], axis=1, keepdims=True)

        xy, xz, yz = dot(0, 1), dot(0, 2), dot(1, 2)
        a, b = [dot(0, 0) + damping, xy, xz], [xy, dot(1, 1) + damping, yz]
        c, wanted = [xz, yz, dot(2, 2) + damping], [error[:, i : i + 1] for i in range(3)]
        adjugate = [_cross(b, c), _cross(c, a), _cross(a, b)]
        pulls = [_dot(row, wanted) for row in adjugate]
        change = _dot(jacobian, pulls) / _dot(adjugate[0], a)
        return xp.clip(change, -LONGEST_STEP, LONGEST_STEP)

    def step(self, angles: Array, goal: Array) -> Array:
        """`angles` (N, K), changed within their limits so that the tool nears `goal` (N, 3)."""
        frames = self.frames(angles)
        return self.limited(angles + self.change(self.jacobian(frames), goal - frames[-1].origin))

    def limited(self, angles: Array) -> Array:
        return self._xp.minimum(self._xp.maximum(angles, self._lowest), self._highest)


def _scaled(axes: Sequence[Array], factors: Vector) -> list[Array]:
    """Most factors are 0 or 1, and cost nothing."""
    pairs = zip(axes, factors, strict=True)
    return [axis if factor == 1 else axis * factor for axis, factor in pairs if factor]


def _cross(u: Sequence[Array], v: Sequence[Array]) -> list[Array]:
    return [u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))]


def _dot(u: Sequence[Array], v: Sequence[Array]) -> Array:
    return reduce(add, (a * b for a, b in zip(u, v, strict=True)))
