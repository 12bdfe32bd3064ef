"""Self-collision in Genesis: choosing the pairs, and telling their contacts from the ground's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import mujoco
import numpy as np
import torch
from genesis.engine.solvers.rigid.collider.collider import Collider
from genesis.utils.misc import qd_to_torch

from sdr_os.api import Scene
from sdr_os.sim.model import meets_ground

GROUND = 0
"""The ground is the first entity, so this is its link and its shape."""


def number_shapes(spec: mujoco.MjSpec) -> dict[int, str]:
    """Give each collision shape a `contype` of its own, and give their names by that.

    It is what Genesis keeps of a shape: those of equal size end up with one name.
    """
    solid = [geom for geom in spec.geoms if geom.contype]
    for index, geom in enumerate(solid):
        geom.contype = 2 * index + 1  # With the lowest bit, it still matches every other shape.
    return {geom.contype: geom.name for geom in solid}


@contextmanager
def only_pairs(scene: Scene, pairs: list[tuple[str, str]], named: dict[int, str]) -> Iterator[None]:
    """While a scene is built, leave Genesis only the collisions that it asks for.

    Genesis's own means are 32 bits of masks, which cannot state every choice of pairs, and which
    do not apply between the robot and the ground.
    """
    find_all, wanted = Collider._compute_collision_pair_idx, set(map(frozenset, pairs))

    def find_wanted(collider: Any) -> tuple[Any, ...]:
        _, places, found, *kinds, is_large = find_all(collider)
        names = [named.get(geom.contype, "") for geom in collider._solver.geoms]
        kept = [
            meets_ground(scene, names[b]) if a == GROUND else {names[a], names[b]} in wanted
            for a, b in found
        ]
        found, places[...] = found[kept], -1
        places[found[:, 0], found[:, 1]] = np.arange(len(found))
        return len(found), places, found, *kinds, is_large[kept]

    with patch.object(Collider, "_compute_collision_pair_idx", find_wanted):
        yield


class Contacts:
    """The contacts of the last physics step, as views. C is how many an environment can hold."""

    def __init__(self, collider: Any) -> None:
        state, data = collider.collider_state, collider.collider_state.contact_data
        self._count = qd_to_torch(state.n_contacts, copy=False)
        self._order, self._first, self._second, self._force = (
            qd_to_torch(field, transpose=True, copy=False)
            for field in (state.contact_sort_idx, data.link_a, data.link_b, data.force)
        )
        self._places = torch.arange(self._order.shape[1], device=self._order.device)

    def any_between_parts(self) -> torch.Tensor:
        """(N,) whether two of the robot's own links touch."""
        in_use, _, first, second = self._listed()
        return (in_use & (first != GROUND) & (second != GROUND)).any(dim=1)

    def ground_force(self, links: torch.Tensor) -> torch.Tensor:
        """(N, links, 3) with which the ground alone pushes each of these."""
        in_use, rows, first, second = self._listed()
        # A contact's force acts on its second link, and against its first.
        signs = (first == GROUND).float() - (second == GROUND).float()
        forces = self._force.gather(1, rows[..., None].repeat(1, 1, 3)) * signs[..., None]
        is_on = (first + second - GROUND)[:, None] == links[:, None]
        return torch.matmul(is_on.float(), forces.masked_fill(~in_use[..., None], 0.0))

    def _listed(self) -> tuple[torch.Tensor, ...]:
        """(N, C) each: whether a contact is in use, its row in the buffers, and its two links."""
        in_use = self._places < self._count[:, None]
        rows = self._order.masked_fill(~in_use, 0).long()
        return in_use, rows, self._first.gather(1, rows), self._second.gather(1, rows)
