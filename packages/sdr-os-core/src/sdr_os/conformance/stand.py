"""A test stand: any engine, driven and read with host arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdr_os.api import Dynamics, Engine, Pose, Readings, Scene
from sdr_os.math.arrays import NumpyArrays
from sdr_os.sim import standing_pose
from sdr_os.tasks.machinery.trials import Recording

IN_THE_AIR = 3.0
"""A height from which the feet stay clear of the ground for 0.7 s, m."""

FACING_LEFT = (0.5**0.5, 0.0, 0.0, 0.5**0.5)
"""Robots start turned, so that the world's frame and the base's differ."""

ON_ITS_BACK = (0.0, 1.0, 0.0, 0.0)
TILTED = (0.8, 0.2, -0.4, 0.4)


class Stand:
    def __init__(self, engine: Engine, scene: Scene) -> None:
        self.engine, self.scene = engine, scene
        self.physics = "in exact physics" if scene.exact else "in training"
        """For the names of figures."""

    def pose(self, height: float | None = None) -> Pose:
        """The standing pose in new host arrays, on the ground unless `height` is given."""
        pose = standing_pose(self.scene.robot, self.scene.envs, objects=self.scene.objects)
        pose.base_quat[...] = FACING_LEFT
        pose.base_pos[:, 2] = height or self.scene.robot.height
        return pose

    def hold(self, steps: int) -> NDArray[np.float64]:
        """Targets (steps, N, J) for the standing pose."""
        return np.tile(self.scene.robot.per_joint("default"), (steps, self.scene.envs, 1))

    def sway(self, steps: int, width: float = 0.15) -> NDArray[np.float64]:
        """Targets that swing by `width` rad, differently for each environment and joint."""
        centre = self.hold(steps)
        phases = np.random.default_rng(0).uniform(0, 2 * np.pi, centre.shape[1:])
        seconds = np.arange(steps)[:, None, None] * self.scene.control_dt
        return centre + width * np.sin(2 * np.pi * 1.5 * seconds + phases)

    def start(self, pose: Pose, dynamics: Dynamics | None = None) -> None:
        """Begin afresh, whatever an earlier check left behind."""
        self.engine.set_dynamics(dynamics or Dynamics.nominal(self.scene.envs))
        self.reset(np.ones(self.scene.envs, dtype=bool), pose)

    def reset(self, mask: NDArray[np.bool_], pose: Pose) -> None:
        """A plain number in `pose` reaches the engine as it is."""
        asarray = self.engine.arrays.asarray
        fields = {name: asarray(x) if np.ndim(x) else x for name, x in vars(pose).items()}
        self.engine.reset(asarray(mask), Pose(**fields))

    def push(self, velocity: ArrayLike) -> None:
        everywhere = np.zeros((self.scene.envs, 3)) + np.asarray(velocity)
        self.engine.push(self.engine.arrays.asarray(everywhere))

    def read(self) -> Recording:
        return self.engine.readings.on_host(self.engine.arrays)

    def run(self, targets: NDArray[Any]) -> Recording:
        """Take a step for each row of `targets`; give the readings, with time as first axis."""
        frames = []
        for row in targets:
            self.engine.step(self.engine.arrays.asarray(row))
            frames.append(self.read())
        return {name: np.stack([frame[name] for frame in frames]) for name in frames[0]}

    def misshapen(self) -> int:
        """How many readings lack the shape or type of the API, or move to a new buffer."""
        self.start(self.pose())
        buffers = dict(vars(self.engine.readings))
        self.run(self.hold(1))
        found, wanted = self.read(), vars(Readings.allocate(self.scene, NumpyArrays()))
        if not self.scene.self_collision and "self_contact" not in found:
            wanted = {name: array for name, array in wanted.items() if name != "self_contact"}
        return sum(
            (found[name].shape, found[name].dtype) != (array.shape, array.dtype)
            or getattr(self.engine.readings, name) is not buffers[name]
            for name, array in wanted.items()
            if name in found or array.size
        )
