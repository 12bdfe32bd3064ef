"""Building the compiled engine on the GPU, once it has been seen to step as on the CPU."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sdr_os.api import Engine, RunError, Scene
from sdr_os.math.arrays import NumpyArrays
from sdr_os.sim import standing_pose
from sdr_os_cuda.jit.arrays import GpuArrays
from sdr_os_cuda.jit.launcher import WAY_ROUND
from sdr_os_jit.engine.engine import JitEngine
from sdr_os_jit.plugin import JitSettings
from sdr_os_torch.device import TorchArrays

CHECKED_ENVS = 83
"""More than two blocks of threads, and no multiple of one."""
ROUNDS = 3
"""A graph's first call warms up and its second records. Only the third is as training's are."""
TOLERANCE = 1e-2
"""On velocities, as a share of an environment's largest, or of 1."""
MOST_OUTLIERS = 4
"""Rounding can decide whether a foot touches, which changes a step by more than the tolerance."""


def create(scene: Scene, device: TorchArrays, name: str) -> Engine:
    trial = replace(scene, envs=CHECKED_ENVS)
    found, wanted = _last_step(_on_gpu(trial, device), trial), _last_step(JitEngine(trial), trial)
    errors = np.abs(found - wanted).max(axis=1) / np.abs(wanted).max(axis=1).clip(min=1)
    if (wrong := np.count_nonzero(~(errors <= TOLERANCE))) > MOST_OUTLIERS:
        raise RunError(
            f"the engine 'jit' steps differently on {name} than on the CPU, "
            f"in {wrong} of {CHECKED_ENVS} trial environments.",
            WAY_ROUND,
        )
    return _on_gpu(scene, device)


def _on_gpu(scene: Scene, device: TorchArrays) -> JitEngine:
    compiles = JitSettings(**scene.options).compile_terms
    return JitEngine(scene, GpuArrays(scene.envs, device, compiles))


def _last_step(engine: Engine, scene: Scene) -> NDArray[np.float32]:
    """(N, velocities) after a step from near the standing pose, in which feet meet the ground."""
    random = np.random.default_rng(0)
    rest = standing_pose(scene.robot, scene.envs, NumpyArrays(), scene.objects)
    everywhere = engine.arrays.asarray(np.ones(scene.envs, dtype=bool))
    for _ in range(ROUNDS):
        joints, passive = (
            angles + random.uniform(-0.1, 0.1, angles.shape)
            for angles in (rest.joint_pos, rest.passive_pos)
        )
        engine.reset(everywhere, replace(rest, joint_pos=joints, passive_pos=passive))
        engine.step(rest.joint_pos)
    readings = engine.readings.on_host(engine.arrays)
    return np.hstack([readings[x] for x in ("base_vel", "gyro", "joint_vel", "passive_vel")])
