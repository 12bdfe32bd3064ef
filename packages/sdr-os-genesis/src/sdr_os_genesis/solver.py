"""Genesis's rigid solver as torch views of its own buffers.

Its public getters and setters copy and launch kernels, and its `step` reads an error code back to
the host and raises for the whole batch. Views cost nothing, and graphs can replay work on them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import genesis as gs
import numpy as np
import quadrants as qd
import torch
from genesis.engine.solvers.rigid.rigid_solver import kernel_masked_forward_kinematics_links_geoms
from genesis.utils.misc import qd_to_torch
from numpy.typing import ArrayLike

from sdr_os.api import Dynamics, Scene
from sdr_os.sim.dynamics import gains, gravity, in_full
from sdr_os_genesis.contacts import Contacts
from sdr_os_genesis.scene import build_scene


class Solver:
    """Views have the environment as their first axis. A free base leads `qpos` and `qvel`."""

    def __init__(self, scene: Scene) -> None:
        self._robot = robot = scene.robot
        self._built, self._entity = build_scene(scene)
        self._rigid = rigid = self._built.rigid_solver
        self._all = torch.ones(scene.envs, dtype=torch.bool, device=gs.device)
        dofs, links = rigid.dyn_state.dofs, rigid.dyn_state.links
        constraints = rigid.constraint_solver.constraint_state
        self.qpos, self.qvel = _view(rigid.qpos), _view(dofs.vel)
        self.rest_qpos = _floats(rigid.init_qpos)
        self.warm_start, self.is_warm = _view(constraints.qacc_ws), _view(constraints.is_warmstart)
        self.errors = _view(rigid._errno)
        self.target = _view(dofs.ctrl_pos)
        """Of Genesis's own controller, measured from `rest_qpos`."""
        self.force, self.force_range = (
            _view(dofs.ctrl_force),
            _view(rigid.dyn_info.dofs.force_range),
        )
        self.applied_force = _view(dofs.qf_applied)
        self.link_pos, self.link_quat = _view(links.pos), _view(links.quat)
        self.link_ang_vel, self.contact_force = _view(links.cd_ang), _view(links.contact_force)
        self.contacts = Contacts(rigid.collider) if scene.self_collision else None
        self._tree_centre, self._vel_at_centre = _view(links.root_COM), _view(links.cd_vel)

        joints = [self._entity.get_joint(name) for name in robot.joint_names]
        self._driven = [joint.dof_start for joint in joints]
        self._moved = [joint.link.idx for joint in joints]
        info = rigid.dyn_info
        self._armature, self._inertia = _view(info.dofs.armature), _view(info.links.inertial_i)
        self._centre = _view(info.links.inertial_pos)
        self._nominal = [each[0].clone() for each in (self._armature, self._inertia, self._centre)]
        self._mode = _view(dofs.ctrl_mode).fill_(int(gs.CTRL_MODE.FORCE))

    def use_controller(self, columns: torch.Tensor, mask: torch.Tensor) -> None:
        """Where `mask` is true, steer towards `target`; elsewhere apply `force`."""
        modes = torch.where(mask, int(gs.CTRL_MODE.POSITION), int(gs.CTRL_MODE.FORCE))
        self._mode[:, columns] = modes.to(self._mode.dtype)

    def joint_columns(self, names: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """The columns of `qpos` and of `qvel` that belong to the named joints."""
        joints = [self._entity.get_joint(name) for name in names]
        return _indices([j.q_start for j in joints]), _indices([j.dof_start for j in joints])

    def link_columns(self, names: Sequence[str]) -> torch.Tensor:
        return _indices([self._entity.get_link(name).idx for name in names])

    def other_link_columns(self, names: Sequence[str]) -> torch.Tensor:
        return _indices([link.idx for link in self._entity.links if link.name not in names])

    def link_vel(self, columns: torch.Tensor) -> torch.Tensor:
        """Of the links' origins. Genesis keeps it for the point at the robot's centre of mass."""
        arms = self.link_pos[:, columns] - self._tree_centre[:, columns]
        return self._vel_at_centre[:, columns] + self.link_ang_vel[:, columns].cross(arms, dim=2)

    def ground_force(self, columns: torch.Tensor) -> torch.Tensor:
        """The ground's share of these links' `contact_force`."""
        if self.contacts is None:
            return self.contact_force[:, columns]
        return self.contacts.ground_force(columns)

    def set_dynamics(self, dynamics: Dynamics) -> None:
        rigid, robot = self._rigid, self._robot
        with self._in_turn():
            rigid.set_geoms_friction_ratio(np.outer(dynamics.friction, np.ones(rigid.n_geoms)))
            dry, viscous = (robot.per_joint(name) for name in ("friction", "damping"))
            rigid.set_dofs_frictionloss(np.outer(dynamics.joint_drag, dry), self._driven)
            rigid.set_dofs_damping(np.outer(dynamics.joint_drag, viscous), self._driven)
            kp, kd = gains(robot, dynamics)
            rigid.set_dofs_kp(kp, self._driven)
            rigid.set_dofs_kv(kd, self._driven)
            rigid.set_gravity(gravity(dynamics))
        self._set_inertias(dynamics)

    def _set_inertias(self, dynamics: Dynamics) -> None:
        """All but the masses go through views, since each setter would compile a kernel."""
        rigid, robot, envs = self._rigid, self._robot, len(dynamics.delay)
        rotors, factors = np.ones((envs, rigid.n_dofs)), np.ones((envs, rigid.n_links))
        rotors[:, self._driven] = dynamics.armature
        per_joint = in_full(dynamics, dynamics.link_mass, len(self._moved))
        for link, factor in zip(self._moved, per_joint.T, strict=True):
            factors[:, link] *= factor
        masses = factors * [link.desc.mass for link in rigid.links]
        shifts, links = np.zeros((envs, rigid.n_links, 3)), set(self._moved)
        if robot.base:
            base = self._entity.get_link(robot.base).idx
            masses[:, base] += dynamics.payload
            shifts[:, base] = dynamics.centre_of_mass
            links.add(base)
        armature, inertia, centre = self._nominal
        self._armature[...] = armature * _floats(rotors)
        self._inertia[...] = inertia * _floats(factors)[..., None, None]
        self._centre[...] = centre + _floats(shifts)
        with self._in_turn():
            # This one also derives the constraints' weights anew, from all of the above.
            rigid.set_links_mass(masses[:, sorted(links)], sorted(links))

    def refresh(self) -> None:
        """Derive everything anew from `qpos` and `qvel`, which may have been written to."""
        self._rigid.collider.reset()
        self.place_links(self._all)

    def place_links(self, mask: torch.Tensor) -> None:
        """Where `mask` is true, derive the links' poses and velocities from `qpos` and `qvel`."""
        rigid = self._rigid
        with self._in_turn():
            kernel_masked_forward_kinematics_links_geoms(
                mask, rigid.dyn_state, rigid.dyn_info, rigid.rigid_info, rigid.rigid_config
            )

    def substep(self) -> None:
        with self._in_turn():
            self._rigid.substep(0)

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """On Metal, torch and Genesis have a queue each. Elsewhere they share a stream."""
        if gs.backend == gs.metal:
            torch.mps.synchronize()
        yield
        if gs.backend == gs.metal:
            qd.sync()


def _view(buffer: Any) -> torch.Tensor:
    view: torch.Tensor = qd_to_torch(buffer, transpose=True, copy=False)
    return view


def _floats(values: ArrayLike) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, device=gs.device)


def _indices(values: Sequence[int]) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.int64, device=gs.device)
