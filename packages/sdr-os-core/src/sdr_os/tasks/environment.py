"""A task running on an engine."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from sdr_os.api import Array, Engine, InputError, Scene, Stages, Tensors
from sdr_os.tasks.chance import Chance, draw_dynamics
from sdr_os.tasks.curriculum import Curriculum
from sdr_os.tasks.state import State
from sdr_os.tasks.task import Task, Term
from sdr_os.tasks.wiring import Circuit

EVENTS = ("episodes", "failures", "diverged")


def scene_for(task: Task, envs: int, threads: int) -> Scene:
    return Scene(
        robot=task.robot,
        envs=envs,
        control_dt=task.control_dt,
        substeps=task.substeps,
        terrain=task.course.terrain if task.course else None,
        threads=threads,
    )


class TaskEnvironment:
    """Implements `sdr_os.api.Environment`.

    The work between the engine's calls is in three parts that only write fixed buffers in place,
    so that an array library can capture each. Every term is a stage of its own.
    """

    def __init__(self, task: Task, engine: Engine, seed: int) -> None:
        self.task, self.engine = task, engine
        self.arrays = arrays = engine.arrays
        self.envs = envs = engine.readings.gyro.shape[0]
        self._circuit = Circuit(task.wiring(), arrays.xp, arrays.asarray)
        self.actions = self._circuit.joints
        self.actor_inputs = self._circuit.observation_size
        self._chance = Chance(task, envs, arrays)
        terrain = task.course.terrain if task.course else None
        commands = {name: arrays.zeros(*x.shape) for name, x in self._chance.commands.items()}
        self._state = State(task.robot, engine.readings, arrays, commands, task.control_dt, terrain)
        self._curriculum = task.course and Curriculum(task.course, envs, arrays, task.robot.height)
        widths = self._check_terms()

        self.observation = arrays.zeros(envs, self.actor_inputs + sum(widths))
        self.reward, self.done, self.timed_out = (arrays.zeros(envs) for _ in range(3))
        self._actions, self._targets = (arrays.zeros(envs, self.actions) for _ in range(2))
        self._memory = arrays.zeros(envs, self._circuit.state_size)
        self._ended = arrays.asarray(np.ones(envs, dtype=bool))
        self._weights = arrays.asarray([float(each.weight) for each in task.rewards.values()])
        self._totals = arrays.zeros(envs, len(task.rewards) + len(task.metrics) + len(EVENTS))
        self._values = arrays.zeros(envs, len(task.rewards) + len(task.metrics))
        self._terminated = arrays.zeros(envs, len(task.terminations))
        self._promoted = arrays.zeros(envs)
        self._steps = 0
        # First episodes are of random length, so that the environments never end together.
        self._episode_steps = round(task.episode_seconds / task.control_dt)
        self._age = arrays.zeros(envs)
        ages = np.random.default_rng(seed).random(envs) * self._episode_steps
        self._age[...] = arrays.asarray(ages)

        arrays.seed(seed)
        engine.set_dynamics(draw_dynamics(task, envs, seed))
        self._draw_start()
        engine.reset(self._ended, self._chance.pose)
        parts = (Stages({"acting": self._act}), self._scoring(), self._observing(widths))
        parts[-1]()
        self._parts = [arrays.capture(part) for part in parts]

    def step(self, actions: Array) -> None:
        act, score, observe = self._parts
        self._actions[...] = actions
        act()
        self.engine.push(self._chance.push)
        self.engine.step(self._targets)
        score()
        self.engine.reset(self._ended, self._chance.pose)
        observe()
        self._steps += 1

    def take_statistics(self) -> dict[str, float]:
        """Since the last call: mean reward terms and metrics, and counts of how episodes ended."""
        task, xp = self.task, self.arrays.xp
        totals = iter(self.arrays.to_numpy(xp.sum(self._totals, axis=0)).tolist())
        samples = max(1, self._steps * self.envs)
        self._totals[...], self._steps = 0.0, 0
        terms = {
            f"reward/{name}": reward.weight * next(totals) / samples
            for name, reward in task.rewards.items()
        }
        metrics = {name: next(totals) / samples for name in task.metrics}
        if self._curriculum:
            metrics["level"] = float(self.arrays.to_numpy(self._curriculum.level).mean())
        events = dict(zip(EVENTS, totals, strict=True))
        return {"reward": sum(terms.values()), **terms, **metrics, **events}

    def state(self) -> Tensors:
        own = {name: self.arrays.to_numpy(array) for name, array in self._buffers().items()}
        return own | {f"engine.{name}": array for name, array in self.engine.state().items()}

    def load_state(self, state: Tensors) -> None:
        if self.state().keys() - state.keys() or any(
            state[name].shape != tuple(array.shape) for name, array in self._buffers().items()
        ):
            raise InputError(
                "the checkpoint was made with another task, robot, engine or training.envs.",
                "Undo any edit in the run's folder, or start a new run with --init-from.",
            )
        for name, array in self._buffers().items():
            array[...] = self.arrays.asarray(state[name])
        self.engine.load_state({name: state[f"engine.{name}"] for name in self.engine.state()})

    def _buffers(self) -> dict[str, Array]:
        """Every array that carries over from one step to the next."""
        state = self._state
        return {
            "observation": self.observation,
            "memory": self._memory,
            "age": self._age,
            "action": state.action,
            "air_time": state.air_time,
            **({"level": self._curriculum.level} if self._curriculum else {}),
            **{f"command.{name}": array for name, array in self._chance.commands.items()},
            **{f"ramped.{name}": array for name, array in state.commands.items()},
            **{f"term.{name}": array for name, array in state.memories.items()},
        }

    def _act(self) -> None:
        state = self._state
        state.last_action[...] = state.action
        state.action[...] = self._actions
        targets, smoothed = self._circuit.act(self._actions, state.commands, self._memory)
        self._targets[...], self._memory[:, : self.actions] = targets, smoothed
        self._chance.draw_push()

    def _scoring(self) -> Stages:
        task, stages = self.task, dict[str, Callable[[], None]](refreshing=self._refresh)
        for column, (name, term) in enumerate(task.terminations.items()):
            stages[f"the termination '{name}'"] = self._stage(term, self._terminated, column)
        scored: dict[str, Term] = {f"the reward '{name}'": x for name, x in task.rewards.items()}
        scored |= {f"the metric '{name}'": term for name, term in task.metrics.items()}
        for column, (label, term) in enumerate(scored.items()):
            stages[label] = self._stage(term, self._values, column)
        if task.course:
            promotion = partial(_evaluate, task.course.promotion, self._state, self._promoted, ...)
            stages["the course's promotion"] = promotion
        return Stages({**stages, "scoring": self._score})

    def _observing(self, widths: list[int]) -> Stages:
        stages: dict[str, Callable[[], None]] = {"observing": self._observe}
        edges = pairwise(accumulate(widths, initial=self.actor_inputs))
        for (name, term), (start, end) in zip(self.task.critic.items(), edges, strict=True):
            label = f"the critic's observation '{name}'"
            stages[label] = self._stage(term, self.observation, slice(start, end))
        return Stages(stages)

    def _stage(self, term: Term, buffer: Array, columns: int | slice) -> Callable[[], None]:
        return partial(_evaluate, term, self._state, buffer, (slice(None), columns))

    def _refresh(self) -> None:
        self._state.refresh()
        if self._circuit.phase_column is not None:
            self._state.phase[...] = self._memory[:, self._circuit.phase_column]

    def _score(self) -> None:
        task, xp = self.task, self.arrays.xp
        diverged = self.engine.readings.diverged > 0
        failed = diverged | xp.any(self._terminated > 0, axis=1)
        self._age[...] += 1
        self._ended[...] = failed | (self._age >= self._episode_steps)
        self.done[...], self.timed_out[...] = self._ended, self._ended & ~failed

        values = xp.where(diverged, 0.0, self._values.T)
        events = xp.astype(xp.stack([self._ended, failed, diverged]), xp.float32)
        self._totals[...] += xp.concat([values, events]).T
        total = self._weights @ values[: len(task.rewards)]
        if task.reward_floor is not None:
            total = xp.clip(total, task.reward_floor, None)
        self.reward[...] = xp.where(xp.isfinite(total), total * task.control_dt, 0.0)
        if self._curriculum:
            self._curriculum.grade(self._ended, earned=(self._promoted > 0) & ~failed)
        self._draw_start()

    def _draw_start(self) -> None:
        self._chance.draw_start()
        if self._curriculum:
            self._curriculum.place(self._chance.pose)

    def _observe(self) -> None:
        state, xp = self._state, self.arrays.xp
        goes_on = xp.astype(~self._ended, xp.float32)[:, None]
        self._age[...] *= 1 - self.done
        state.restart(goes_on)
        self._chance.draw_commands(self._ended)
        inputs = self._chance.commands | {
            name: self._chance.noisy(name, getattr(state, name))
            for name in self._circuit.wiring.inputs
            if name not in state.commands
        }
        seen, self._memory[...] = self._circuit.observe(inputs, self._memory * goes_on)
        for name, command in state.commands.items():
            command[...] = self._circuit.in_force(name, inputs, self._memory)
        self.observation[:, : self.actor_inputs] = seen

    def _check_terms(self) -> list[int]:
        """Try every term once, and give the width of each that only the critic sees."""
        task, widths = self.task, list[int]()
        tables: dict[str, Mapping[str, Term]] = {
            "reward": task.rewards,
            "termination": task.terminations,
            "metric": task.metrics,
            "critic's observation": task.critic,
        }
        for kind, table in tables.items():
            for name, term in table.items():
                value = self._try(term, f"the {kind} '{name}'")
                shape, wide = tuple(getattr(value, "shape", ())), table is task.critic
                if shape[:1] != (self.envs,) or len(shape) != (2 if wide else 1):
                    raise InputError(
                        f"the {kind} '{name}' has the shape {shape} for {self.envs} environments.",
                        f"It must be ({self.envs}, columns)."
                        if wide
                        else f"It must be ({self.envs},): sum over axis 1, or pick a column.",
                    )
                if table is task.terminations and value.dtype != self.arrays.xp.bool:
                    raise InputError(f"the {kind} '{name}' must be boolean, not {value.dtype}.")
                widths += shape[1:]
        if task.course:
            self._try(task.course.promotion, "the course's promotion")
        return widths

    def _try(self, term: Callable[[State], Array], label: str) -> Array:
        try:
            return term(self._state)
        except Exception as error:
            raise InputError(f"{label} raised {type(error).__name__}: {error}") from error


def _evaluate(term: Term, state: State, buffer: Array, index: Any) -> None:
    buffer[index] = term(state)
