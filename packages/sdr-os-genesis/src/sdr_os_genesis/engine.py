"""The `genesis` engine."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from sdr_os.api import Array, Arrays, Dynamics, Pose, Readings, Scene, Tensors
from sdr_os.api.engine import WILDEST_STATE
from sdr_os.math.rotations import to_local
from sdr_os.sim import Motors, standing_pose
from sdr_os_genesis.solver import Solver


class GenesisEngine:
    """Implements `sdr_os.api.Engine`.

    The work around Genesis's kernels is in parts that only write fixed buffers in place, so that
    the arrays can capture each. None of them reads a value back, though Genesis's solver may.
    """

    def __init__(self, scene: Scene, arrays: Arrays) -> None:
        robot = scene.robot
        self.arrays, self.readings = arrays, Readings.allocate(scene, arrays)
        self._scene, self._motors = scene, Motors(scene, arrays)
        self._solver = solver = Solver(scene)
        self._joint_pos, self._joint_vel = solver.joint_columns(robot.joint_names)
        self._passive_pos, self._passive_vel = solver.joint_columns(robot.passive)
        self._feet = solver.link_columns([foot.body for foot in robot.feet])
        self._bodies = solver.link_columns(scene.bodies)
        self._upper_body = solver.other_link_columns(robot.lower_legs)
        centres = np.reshape([foot.position for foot in robot.feet], (-1, 3))
        self._foot_centres = arrays.asarray(np.tile(centres, (scene.envs, 1)))
        self._inverse = arrays.asarray([1.0, -1.0, -1.0, -1.0])
        # The drives are captured once, so the gains stay in these buffers.
        self._kp, self._kd = (arrays.zeros(scene.envs, len(robot.joints)) for _ in range(2))

        self._targets = arrays.zeros(scene.envs, len(robot.joints))
        self._schedule = arrays.zeros(scene.envs, scene.substeps, len(robot.joints))
        self._drives = [
            arrays.capture(partial(self._drive, targets)) for targets in self._schedule.unbind(1)
        ]
        self._end_reset = arrays.capture(self._read_start)
        self._mask = arrays.asarray(np.ones(scene.envs, dtype=bool))
        self._pose = standing_pose(robot, scene.envs, arrays)
        self.set_dynamics(Dynamics.nominal(scene.envs))
        self._restart()
        solver.refresh()  # Compiles the last kernel that a step needs.
        self._read_start()

    def set_dynamics(self, dynamics: Dynamics) -> None:
        self._solver.set_dynamics(dynamics)
        self._motors.set_dynamics(dynamics)
        self._kp[...], self._kd[...] = self._motors.kp, self._motors.kd
        # The motors now have other buffers, which earlier captures do not know.
        self._begin_step, self._end_step, self._begin_reset = (
            self.arrays.capture(part) for part in (self._begin, self._end, self._restart)
        )

    def reset(self, mask: Array, pose: Pose) -> None:
        self._mask[...] = mask
        for name, buffer in vars(self._pose).items():
            buffer[...] = getattr(pose, name)
        self._begin_reset()
        self._solver.place_links(self._mask)
        self._end_reset()

    def step(self, targets: Array) -> None:
        solver = self._solver
        self._targets[...] = targets
        self._begin_step()
        solver.refresh()
        for drive in self._drives:
            drive()
            solver.substep()
            self._note_touches()
        self._end_step()

    def push(self, velocity: Array) -> None:
        if self._scene.robot.base:
            self._solver.qvel[:, :3] += velocity

    def state(self) -> Tensors:
        return {name: self.arrays.to_numpy(array) for name, array in self._carried().items()}

    def load_state(self, state: Tensors) -> None:
        for name, array in self._carried().items():
            array[...] = self.arrays.asarray(state[name])
        self._read_state()

    def _carried(self) -> dict[str, Array]:
        """Every array that carries over from one step to the next."""
        names = ("qpos", "qvel", "warm_start", "is_warm")
        physics = {name: getattr(self._solver, name) for name in names}
        return physics | {"targets": self._motors.history}

    def _restart(self) -> None:
        solver, pose = self._solver, self._pose
        start = solver.rest_qpos.expand_as(solver.qpos).clone()
        speed = torch.zeros_like(solver.qvel)
        if self._scene.robot.base:
            start[:, :3], start[:, 3:7] = pose.base_pos, pose.base_quat
            speed[:, :3], speed[:, 3:6] = pose.base_vel, pose.gyro
        start[:, self._joint_pos], start[:, self._passive_pos] = pose.joint_pos, pose.passive_pos
        speed[:, self._joint_vel], speed[:, self._passive_vel] = pose.joint_vel, pose.passive_vel
        self._put_at_rest(self._mask, start)
        solver.qvel[...] = torch.where(self._mask[:, None], speed, solver.qvel)
        self._motors.reset(self._mask, pose.joint_pos)
        self._read_state()

    def _begin(self) -> None:
        schedule = self._motors.delayed(self._targets)
        self.readings.grounded.zero_()
        self.readings.self_contact.zero_()
        # A NaN must not reach the kernels, which turn positions into indices.
        self.readings.diverged[...] = self._contain(~_is_tame(schedule))
        self._schedule[...] = schedule.nan_to_num(0.0, 0.0, 0.0)

    def _drive(self, targets: Array) -> None:
        solver, joints = self._solver, self._joint_vel
        lowest, highest = self._motors.torque_range(solver.qvel[:, joints])
        solver.force_range[:, joints] = torch.stack([lowest, highest], dim=2)
        error = targets - solver.qpos[:, self._joint_pos]
        torque = self._kp * error - self._kd * solver.qvel[:, joints]
        solver.force[:, joints] = torque
        if self._scene.exact:
            return
        # Genesis's own controller keeps long steps stable by integrating its damping implicitly.
        # It would do so at the torque limit too, where a motor has no damping.
        solver.use_controller(joints, (lowest < torque) & (torque < highest))
        solver.target[:, joints] = targets - solver.rest_qpos[self._joint_pos]

    def _note_touches(self) -> None:
        solver, readings = self._solver, self.readings
        if self._scene.all_shapes_collide:
            forces = solver.ground_force(self._upper_body)
            readings.grounded.masked_fill_((forces != 0).flatten(1).any(dim=1), 1.0)
        if solver.contacts:
            readings.self_contact.masked_fill_(solver.contacts.any_between_parts(), 1.0)

    def _end(self) -> None:
        solver, readings = self._solver, self.readings
        diverged = self._contain((solver.errors != 0) | (readings.diverged > 0))
        readings.diverged[...] = diverged
        self._read_state()
        for buffer, values in self._motion():
            buffer[...] = values.masked_fill(diverged[:, None, None], 0.0)
        forces = [
            (readings.torque, solver.applied_force[:, self._joint_vel]),
            (readings.foot_force, solver.ground_force(self._feet).norm(dim=2)),
        ]
        if self._scene.bodies:
            forces.append((readings.body_force, solver.contact_force[:, self._bodies].norm(dim=2)))
        for buffer, values in forces:
            buffer[...] = values.masked_fill(diverged[:, None], 0.0)

    def _read_start(self) -> None:
        readings, mask = self.readings, self._mask
        for buffer, values in self._motion():
            buffer[...] = torch.where(mask[:, None, None], values, buffer)
        for buffer in (readings.torque, readings.foot_force, readings.body_force):
            buffer.masked_fill_(mask[:, None], 0.0)
        for buffer in (readings.grounded, readings.self_contact):
            buffer.masked_fill_(mask, 0.0)

    def _motion(self) -> Iterator[tuple[Array, Array]]:
        """Each reading of the feet's and the bodies' motion, with what the links now give it."""
        solver, readings, links = self._solver, self.readings, self._bodies
        turned_back = solver.link_quat[:, self._feet].reshape(-1, 4) * self._inverse
        offsets = to_local(self.arrays.xp, turned_back, self._foot_centres)
        feet = solver.link_pos[:, self._feet] + offsets.reshape(readings.foot_pos.shape)
        yield readings.foot_pos, feet
        if self._scene.bodies:
            yield readings.body_pos, solver.link_pos[:, links]
            yield readings.body_quat, solver.link_quat[:, links]
            yield readings.body_vel, solver.link_vel(links)
            yield readings.body_ang_vel, solver.link_ang_vel[:, links]

    def _contain(self, failed: Array) -> Array:
        """Put failed environments, and any with a wild state, at rest. Gives their mask."""
        solver = self._solver
        diverged = failed | ~(_is_tame(solver.qpos) & _is_tame(solver.qvel))
        self._put_at_rest(diverged, solver.rest_qpos)
        return diverged

    def _put_at_rest(self, mask: Array, qpos: Array) -> None:
        solver = self._solver
        solver.qpos[...] = torch.where(mask[:, None], qpos, solver.qpos)
        for array in (solver.qvel, solver.warm_start):
            array.masked_fill_(mask[:, None], 0.0)
        for array in (solver.is_warm, solver.errors):
            array.masked_fill_(mask, 0)

    def _read_state(self) -> None:
        readings, qpos, qvel = self.readings, self._solver.qpos, self._solver.qvel
        if self._scene.robot.base:
            readings.base_pos[...], readings.base_quat[...] = qpos[:, :3], qpos[:, 3:7]
            readings.base_vel[...], readings.gyro[...] = qvel[:, :3], qvel[:, 3:6]
        readings.joint_pos[...] = qpos[:, self._joint_pos]
        readings.joint_vel[...] = qvel[:, self._joint_vel]
        if self._scene.robot.passive:
            readings.passive_pos[...] = qpos[:, self._passive_pos]
            readings.passive_vel[...] = qvel[:, self._passive_vel]


def _is_tame(array: Array) -> Array:
    """(N,) false where an environment has a NaN or a wild value."""
    return (array.abs() < WILDEST_STATE).flatten(1).all(dim=1)
