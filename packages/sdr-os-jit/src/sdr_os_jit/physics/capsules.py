"""Where the robot's own capsules overlap. A sphere is a capsule without length."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sdr_os_jit.compiler.flow import Table, each, has_settled, only_if, variables, zeros
from sdr_os_jit.compiler.graph import Scalar
from sdr_os_jit.compiler.scalar import clip, floor, maximum, where
from sdr_os_jit.physics.algebra import (
    Vector,
    X,
    add,
    apply,
    choose,
    dot,
    length,
    scale,
    subtract,
    unit,
)
from sdr_os_jit.physics.model import Capsule, Model
from sdr_os_jit.physics.state import Parameters
from sdr_os_jit.physics.tree import Tree

MOST_OVERLAPS = 12
"""In one environment at a time. The shallowest of any more do not push."""
WORD = 24
"""The bits that a float32 holds exactly."""


class Placed(NamedTuple):
    """A capsule in the axes of the world."""

    centre: Vector
    axis: Vector
    half_length: Scalar
    radius: Scalar


class Overlap(NamedTuple):
    depth: Scalar
    """At most 0 where there is none."""
    point: Vector
    normal: Vector
    """From the first body to the second."""
    first: Scalar
    second: Scalar
    """The bodies' numbers, with -1 for the world."""
    lightness: Scalar
    """The sum of their `invweight0`."""


def touch(a: Placed, b: Placed) -> tuple[Scalar, Vector, Vector]:
    """How deep they overlap, the point in the middle of that, and the normal from `a` to `b`."""
    apart, cosine = subtract(b.centre, a.centre), dot(a.axis, b.axis)
    on_a, on_b = dot(apart, a.axis), dot(apart, b.axis)
    # The nearest points of the two lines, moved onto the segments in turn.
    along_a = (on_a - cosine * on_b) / maximum(1 - cosine * cosine, 1e-6)
    along_a = clip(along_a, -a.half_length, a.half_length)
    along_b = clip(cosine * along_a - on_b, -b.half_length, b.half_length)
    along_a = clip(cosine * along_b + on_a, -a.half_length, a.half_length)
    start = add(a.centre, scale(a.axis, along_a))
    gap = subtract(add(b.centre, scale(b.axis, along_b)), start)
    depth, normal = a.radius + b.radius - length(gap), unit(gap, otherwise=X)
    return depth, add(start, scale(normal, a.radius - depth * 0.5)), normal


class Overlaps:
    """Each environment's own, deepest first.

    Neighbouring lanes touch in different places. With a list each, the solver's work grows with
    the longest list, and not with the number of pairs that touch in any lane.
    """

    def __init__(self, model: Model, tree: Tree, parameters: Parameters) -> None:
        self.count = min(MOST_OVERLAPS, len(model.capsule_pairs))
        self._fields = [zeros(self.count) for _ in range(10)]
        """The numbers of an `Overlap`, each with a row for every place in the list."""
        records = [_record(each, tree, parameters) for each in model.capsules]
        capsules, (partners, bits) = Table(records), map(Table, _masks(model))
        for i in each(len(records)):
            (a, (first, first_lightness)), own_partners = _unpack(capsules[i]), partners[i]
            for j in each(i + 1):
                b, (second, second_lightness) = _unpack(capsules[j])
                shifted = dot(own_partners, bits[j])
                is_near = (shifted - floor(shifted) >= 0.5) & _are_near(a, b)
                with only_if(is_near):
                    depth, point, normal = touch(a, b)
                    depth = where(is_near, depth, 0.0)
                    lightness = first_lightness + second_lightness
                    self._insert([depth, *point, *normal, first, second, lightness])
        self.exist = self._fields[0][0] > 0

    def __iter__(self) -> Iterator[tuple[Scalar, Overlap]]:
        """Each with its place. One without depth may be skipped, and must change nothing."""
        for place in each(self.count):
            with only_if(self._fields[0][place] > 0):
                depth, *rest = (field[place] for field in self._fields)
                yield place, Overlap(depth, rest[:3], rest[3:6], *rest[6:])

    def _insert(self, new: Vector) -> None:
        """One round of an insertion sort."""
        with only_if(new[0] > 0):
            carried = variables(new)
            for place in each(self.count):
                own, held = carried[:], [field[place] for field in self._fields]
                is_deeper = own[0] > held[0]
                for field, value in zip(self._fields, choose(is_deeper, own, held), strict=True):
                    field[place] = value
                carried[:] = choose(is_deeper, held, own)
                if has_settled(carried[0] > 0):
                    break


def _record(capsule: Capsule, tree: Tree, parameters: Parameters) -> Vector:
    frame, body, lightness = tree.base, -1.0, 0.0
    if capsule.body is not None:
        frame, body = tree.frames[capsule.body], float(capsule.body)
        lightness = 1 / parameters.body_weight[capsule.body]
    centre, axis = frame.place(capsule.centre), apply(frame.rotation, capsule.axis)
    return [*centre, *axis, capsule.half_length, capsule.radius, body, lightness]


def _unpack(record: Vector) -> tuple[Placed, Vector]:
    return Placed(record[:3], record[3:6], record[6], record[7]), record[8:]


def _are_near(a: Placed, b: Placed) -> Scalar:
    """Whether the spheres around them overlap."""
    apart = subtract(b.centre, a.centre)
    reach = (a.half_length + a.radius) + (b.half_length + b.radius)
    return dot(apart, apart) < reach * reach


def _masks(model: Model) -> tuple[list[Vector], list[Vector]]:
    """Which capsules collide, as bit masks, since a table of all pairs takes long to compile.

    Capsules with the same partners share a bit. Gives for each capsule the bits of its partners,
    in whole numbers; and the factors on those that shift its own bit to just behind the point.
    """
    partners: list[set[int]] = [set() for _ in model.capsules]
    for i, j in model.capsule_pairs:
        partners[i].add(j)
        partners[j].add(i)
    groups = list(dict.fromkeys(map(frozenset, partners)))
    places = [divmod(groups.index(frozenset(each)), WORD) for each in partners]
    words = range(math.ceil(len(groups) / WORD))

    def mask(capsules: set[int]) -> Vector:
        bits = {places[each] for each in capsules}
        return [sum((2.0**bit for word, bit in bits if word == each), 0.0) for each in words]

    shifts = [[(word == each) * 0.5 ** (bit + 1) for each in words] for word, bit in places]
    return list(map(mask, partners)), list(shifts)
