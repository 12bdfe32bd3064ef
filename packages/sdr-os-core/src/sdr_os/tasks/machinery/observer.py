"""A task's observations in training: noisy inputs through the pipeline, then the critic's terms."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from sdr_os.api import Array, Arrays, Dynamics
from sdr_os.sim import Sensors
from sdr_os.tasks.machinery.pipeline import Pipeline
from sdr_os.tasks.machinery.state import State, Term
from sdr_os.tasks.machinery.task import Task
from sdr_os.tasks.machinery.validation import widths

Parts = dict[str, Callable[[], None]]
"""Of `Stages`, by the names under which a run speaks of them."""


def stage(
    term: Term, state: State, buffer: Array, columns: int | slice | None = None
) -> Callable[[], None]:
    """Work that puts a term's value in a buffer, or in some of its columns."""
    return partial(
        _evaluate, term, state, buffer, ... if columns is None else (slice(None), columns)
    )


class Observer:
    def __init__(
        self, task: Task, state: State, pipeline: Pipeline, dynamics: Dynamics, arrays: Arrays
    ) -> None:
        self._task, self._state, self._pipeline, envs = task, state, pipeline, len(dynamics.delay)
        self._arrays, self._imperfect = arrays, Sensors(dynamics, arrays)
        self._sensed = {
            name: arrays.zeros(envs, len(task.sensors[name].rest))
            for name in pipeline.interface.sensors
        }
        self._noise = task.noise
        self._critic = widths("the critic's observation", task.critic, state)
        self.size = pipeline.observation_size + sum(self._critic.values())
        self.memory = arrays.zeros(envs, pipeline.state_size)
        """The pipeline's state."""
        self.commands: Mapping[str, Array] = {
            name: arrays.zeros(*buffer.shape) if name in pipeline.interface.ramps else buffer
            for name, buffer in state.commands.items()
        }
        """As they were drawn, before any ramp."""

    def glance(self, observation: Array) -> Parts:
        """Stages that fill `observation` and leave no trace, not even in the terms' memories."""
        memories = list(self._state.memories.values())
        copies = [self._arrays.zeros(*each.shape) for each in memories]
        return {
            "saving memories": partial(_copy, memories, copies),
            **self.stages(observation, moves_on=False),
            "restoring memories": partial(_copy, copies, memories),
        }

    def stages(self, observation: Array, *, moves_on: bool = True) -> Parts:
        """They fill `observation`. Only if `moves_on` do histories, clocks and ramps advance."""
        task, state, actor = self._task, self._state, self._pipeline.observation_size
        parts = {
            f"the sensor '{name}'": stage(task.sensors[name].biased(name), state, buffer)
            for name, buffer in self._sensed.items()
        }
        parts["observing"] = partial(self._observe, observation, moves_on)
        edges = pairwise(accumulate(self._critic.values(), initial=actor))
        for (name, term), columns in zip(task.critic.items(), edges, strict=True):
            label = f"the critic's observation '{name}'"
            parts[label] = stage(term, state, observation, slice(*columns))
        return parts

    def _observe(self, observation: Array, moves_on: bool) -> None:
        state, pipeline = self._state, self._pipeline
        truth = {"base_quat": state.orientation, "gyro": state.gyro, "joint_pos": state.joint_pos}
        measured = self._imperfect.measure(truth) | self._sensed
        inputs = {**self.commands} | {
            name: self._noisy(name, measured[name] if name in measured else getattr(state, name))
            for name in pipeline.interface.inputs
            if name not in self.commands
        }
        observation[:, : pipeline.observation_size], memory = pipeline.observe(inputs, self.memory)
        if moves_on:
            self.memory[...] = memory
            for name in pipeline.interface.ramps:
                state.commands[name][...] = pipeline.in_force(name, inputs, self.memory)

    def _noisy(self, sensor: str, value: Array) -> Array:
        width = self._noise.get(sensor)
        return value + self._state.uniform(value.shape[1], -width, width) if width else value


def _copy(sources: list[Array], buffers: list[Array]) -> None:
    for source, buffer in zip(sources, buffers, strict=True):
        buffer[...] = source


def _evaluate(term: Term, state: State, buffer: Array, index: Any) -> None:
    buffer[index] = term(state)
