"""The terms that draw at random, as stages: starts, commands, disturbances and curricula.

Each draws for every environment in every step, and a mask chooses, so that no step branches.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from sdr_os.api import Array, Arrays, Pose
from sdr_os.sim import standing_pose
from sdr_os.tasks.machinery.commands import uniform_or_at_rest
from sdr_os.tasks.machinery.observer import Parts
from sdr_os.tasks.machinery.state import StartTerm, State, Term
from sdr_os.tasks.machinery.task import Task


class Events:
    def __init__(self, task: Task, state: State, arrays: Arrays) -> None:
        self._task, self._state, envs = task, state, state.gyro.shape[0]
        self._standing = {
            name: arrays.asarray(values[0])
            for name, values in vars(standing_pose(task.robot, 1, objects=task.objects)).items()
        }
        self.ended = arrays.asarray(np.ones(envs, dtype=bool))
        self.pose = standing_pose(task.robot, envs, arrays, task.objects)
        """In which each environment would start next."""
        self.push = arrays.zeros(envs, 3)

    def starts(self) -> Parts:
        return {"standing": self._stand} | {
            f"the start '{name}'": partial(_start, term, self._state, self.pose)
            for name, term in self._task.all_starts.items()
        }

    def disturbances(self) -> Parts:
        return {
            f"the disturbance '{name}'": partial(_disturb, term, self._state, self.push, index > 0)
            for index, (name, term) in enumerate(self._task.all_disturbances.items())
        }

    def curricula(self) -> Parts:
        return {
            f"the curriculum '{name}'": partial(_grade, term, self._state, name, self.ended)
            for name, term in self._task.all_curricula.items()
        }

    def commands(self, buffers: Mapping[str, Array]) -> Parts:
        parts = Parts()
        for name, command in self._task.commands.items():
            draw = command.draw or partial(uniform_or_at_rest, command=command)
            when = (command.seconds, self.ended)
            parts[f"the command '{name}'"] = partial(
                _command, draw, self._state, buffers[name], *when
            )
        return parts

    def _stand(self) -> None:
        for name, values in self._standing.items():
            getattr(self.pose, name)[...] = values


def _start(term: StartTerm, state: State, pose: Pose) -> None:
    for name, values in vars(term(state, pose)).items():
        if values is not (buffer := getattr(pose, name)):
            buffer[...] = values


def _disturb(term: Term, state: State, push: Array, adds: bool) -> None:
    push[...] = push + term(state) if adds else term(state)


def _grade(term: Term, state: State, name: str, ended: Array) -> None:
    state.levels[name][...] = state.xp.where(ended, term(state), state.levels[name])


def _command(draw: Term, state: State, buffer: Array, seconds: float, ended: Array) -> None:
    fresh = draw(state)
    buffer[...] = state.xp.where(
        state.every(max(seconds, state.dt)) | ended[:, None], fresh, buffer
    )
