"""The engine itself: buffers for all environments, and the kernels that work on them."""

import logging
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import mujoco
import numpy as np

from sdr_os.api import (
    Array,
    Device,
    Dynamics,
    Engine,
    InputError,
    Pose,
    Readings,
    Scene,
    Tensors,
    Terrain,
)
from sdr_os.sim import standing_pose
from sdr_os.sim.motors import LONGEST_DELAY
from sdr_os.sim.mujoco_scene import compile_scene
from sdr_os_jit.arrays.buffers import Buffer
from sdr_os_jit.arrays.library import JitArrays
from sdr_os_jit.compiler.targets import host
from sdr_os_jit.engine import kernels, translation
from sdr_os_jit.engine.kernels import POSE, Method
from sdr_os_jit.engine.objections import objections
from sdr_os_jit.physics.control import Simulation
from sdr_os_jit.physics.model import Model
from sdr_os_jit.physics.step import constraint_count
from sdr_os_jit.plugin import JitSettings
from sdr_os_jit.runtime.kernels import Launch, Operand, count, shared

logger = logging.getLogger("sdr_os.jit")

_latest_source: dict[str, tuple[Scene, bytes, mujoco.MjModel]] = {}


def objection(scene: Scene) -> str | None:
    return next(objections(_source(scene), scene), None)


@runtime_checkable
class Accelerator(Protocol):
    """A device that can run this engine's kernels itself."""

    def jit_engine(self, scene: Scene) -> Engine: ...


def create(scene: Scene, device: Device | None) -> Engine:
    if isinstance(device, Accelerator):
        return device.jit_engine(scene)
    if device and device.kind != "cpu":
        logger.info("the engine 'jit' runs on the CPU, and feeds the learner on %s", device.name)
    return JitEngine(scene)


class JitEngine:
    """Implements `sdr_os.api.Engine`."""

    def __init__(self, scene: Scene, arrays: JitArrays | None = None) -> None:
        """The kernels run where `arrays` keep their buffers; by default, on the CPU."""
        settings, self._scene, self._source = JitSettings(**scene.options), scene, _source(scene)
        if reason := next(objections(self._source, scene), None):
            raise InputError(f"the engine 'jit' cannot simulate {scene.robot.name}: {reason}.")
        turns = settings.turns * (4 if scene.exact else 2 if scene.objects else 1)
        self._usual_model = model = translation.translate(self._source, scene, turns)
        target = host(settings.avx512)
        arrays = arrays or JitArrays(scene.envs, scene.threads, target, settings.compile_terms)
        self.arrays: Any = arrays
        self.readings = Readings.allocate(scene, arrays)
        self._oldest_age = math.ceil(LONGEST_DELAY / scene.control_dt)
        sizes = state_sizes(model, ages=1 + self._oldest_age)
        self._state = {name: arrays.zeros(scene.envs, size) for name, size in sizes.items()}
        self._parameters: dict[str, Buffer] = {}
        self._inputs = vars(standing_pose(scene.robot, scene.envs, arrays, scene.objects)) | {
            "targets": arrays.zeros(scene.envs, len(model.driven)),
            "velocity": arrays.zeros(scene.envs, 3),
        }
        self._constants = _constants(scene)
        self.set_dynamics(Dynamics.nominal(scene.envs))
        # Compiling belongs to starting, not to the first step.
        self._launch(kernels.advance, self._inputs["targets"].operand, *self._constants)
        everywhere = arrays.asarray(np.ones(scene.envs, dtype=bool))
        self.reset(everywhere, standing_pose(scene.robot, scene.envs, arrays, scene.objects))

    def set_dynamics(self, dynamics: Dynamics) -> None:
        values = translation.parameters(self._source, self._scene, dynamics)
        oldest = int((values["delay"][:, 0] + (values["delay"][:, 1] > 0)).max())
        if oldest > self._oldest_age:
            raise InputError(f"a delay of {dynamics.delay.max()} s is over {LONGEST_DELAY} s.")
        self.model = self._usual_model
        if self.model.implicit == "nothing" and values["implicit"].any():
            self.model = replace(self.model, implicit="friction and motors")
        for name, array in values.items():
            self._parameters[name] = self.arrays.zeros(*array.shape)
            self._parameters[name][...] = array
        buffers = (*self._state.values(), *self._parameters.values(), *vars(self.readings).values())
        self._common = (count(1 + oldest), *(buffer.operand for buffer in buffers))
        self._latest: dict[Method, tuple[tuple[Operand, ...], Launch]] = {}

    def reset(self, mask: Array, pose: Pose) -> None:
        chosen = mask if self.arrays.owns(mask) else self.arrays.asarray(np.asarray(mask) != 0)
        given = (self._operand(name, getattr(pose, name)) for name in POSE)
        self._run(kernels.reset, chosen.operand, *given)

    def step(self, targets: Array) -> None:
        self._run(kernels.advance, self._operand("targets", targets), *self._constants)

    def push(self, velocity: Array) -> None:
        if self.model.has_base:
            self._run(Simulation.push, self._operand("velocity", velocity))

    def state(self) -> Tensors:
        return {name: self.arrays.to_numpy(buffer) for name, buffer in self._stored().items()}

    def load_state(self, state: Tensors) -> None:
        for name, buffer in self._stored().items():
            buffer[...] = state[name]
        self._run(Simulation.publish)

    def _stored(self) -> dict[str, Buffer]:
        return {name: buffer for name, buffer in self._state.items() if buffer.size}

    def _operand(self, name: str, values: Array) -> Operand:
        """The caller's own buffer if a kernel can read it, and else a copy."""
        own: Buffer = self._inputs[name]
        if self.arrays.owns(values) and (values.shape, values.dtype) == (own.shape, own.dtype):
            own = values
        else:
            own[...] = values
        return own.operand

    def _run(self, method: Method, *operands: Operand) -> None:
        self.arrays.run(self._launch(method, *operands))

    def _launch(self, method: Method, *operands: Operand) -> Launch:
        """Calls come with the same buffers again and again, so the latest launch is kept."""
        if method not in self._latest or self._latest[method][0] != operands:
            everything = (*self._common, *operands)
            kernel = kernels.compiled(self.model, method, everything, self.arrays)
            if method is kernels.advance:
                kernel = replace(kernel, cost=kernel.cost * self._scene.substeps)
            self._latest[method] = operands, kernel.launch(*everything)
        return self._latest[method][1]


def state_sizes(model: Model, ages: int) -> Mapping[str, int]:
    """The length of each field of `State`."""
    joints = dict.fromkeys(("pos", "vel", "slipping"), len(model.joints))
    sizes = {"base_pos": 3, "base_quat": 4, "base_vel": 3, "gyro": 3, **joints}
    sizes |= {"released": constraint_count(model), "targets": ages * len(model.driven)}
    box = {"object_pos": 3, "object_quat": 4, "object_vel": 3, "object_gyro": 3}
    return sizes | {name: size * bool(model.box) for name, size in box.items()}


def _constants(scene: Scene) -> tuple[Operand, ...]:
    """They are not compiled in, so that one kernel serves any time step and any terrain."""
    terrain = scene.terrain or Terrain(np.zeros((1, 1), dtype=np.float32), 1.0)
    figures = [scene.control_dt / scene.substeps, *terrain.heights.shape, terrain.cell]
    heights = replace(shared(np.ascontiguousarray(terrain.heights, dtype=np.float32)), rows=0)
    return count(scene.substeps), shared(np.array(figures, dtype=np.float32)), heights


def _source(scene: Scene) -> mujoco.MjModel:
    """MuJoCo's model of the scene, on level ground. Every screen asks for the same one."""
    plain = replace(scene, envs=1, threads=1, terrain=None, options={})
    text = scene.robot.model.read_bytes()
    if (found := _latest_source.get("model")) is None or found[:2] != (plain, text):
        _latest_source["model"] = found = plain, text, compile_scene(plain)
    return found[2]
