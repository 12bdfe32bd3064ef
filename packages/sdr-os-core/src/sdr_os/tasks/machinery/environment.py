"""A task running on an engine."""

from collections.abc import Mapping

import numpy as np

from sdr_os.api import Array, Engine, InputError, Stages, Tensors
from sdr_os.errors import suggest
from sdr_os.sim import standing_pose
from sdr_os.tasks.machinery.bodies import Tracked
from sdr_os.tasks.machinery.course import TERRAIN
from sdr_os.tasks.machinery.events import Events
from sdr_os.tasks.machinery.interface import Reference
from sdr_os.tasks.machinery.observer import Observer, Parts, stage
from sdr_os.tasks.machinery.pipeline import Pipeline
from sdr_os.tasks.machinery.scenes import draw_dynamics
from sdr_os.tasks.machinery.state import State, Term
from sdr_os.tasks.machinery.task import Task
from sdr_os.tasks.machinery.validation import (
    check_starts,
    check_terms,
    warn_of_ending_at_once,
    widths,
)

ENDINGS = ("episodes", "failures", "diverged")
"""The statistics that are counts."""
DERIVED = (
    *("gravity", "velocity", "height", "foot_height"),
    *("phase", "alarmed", "reference", "reference_step", "triggered", "trigger_time"),
)
REPORTED = (
    *("torque", "foot_pos", "foot_force", "grounded", "self_contact"),
    *("body_pos", "body_quat", "body_vel", "body_ang_vel", "body_force", "object_force"),
)


class TaskEnvironment:
    """Implements `sdr_os.api.Environment`.

    The work between the engine's calls is in three parts that only write fixed buffers in place,
    so that an array library can capture each. Every term is a stage of its own.
    """

    def __init__(self, task: Task, engine: Engine, seed: int, keeps_final: bool = False) -> None:
        """`keeps_final` asks for `final_observation`, for which each step observes twice."""
        self.task, self.engine = task, engine
        self.arrays = arrays = engine.arrays
        self.envs = envs = engine.readings.gyro.shape[0]
        self._pipeline = pipeline = Pipeline(task.interface(), arrays.xp, arrays.asarray)
        self.actions, self.actor_inputs = pipeline.actions, pipeline.observation_size
        self._state = state = self._new_state()
        dynamics = draw_dynamics(task, envs, seed)
        arrays.seed(seed)
        check_terms(task, state)
        check_starts(task, state, standing_pose(task.robot, envs, arrays, task.objects), arrays)
        self._observer = Observer(task, state, pipeline, dynamics, arrays)
        self._events = events = Events(task, state, arrays)

        self.observation = arrays.zeros(envs, self._observer.size)
        self.final_observation = arrays.zeros(envs, self._observer.size) if keeps_final else None
        own_groups = widths("the group", task.groups, state)
        self._groups = {name: arrays.zeros(envs, width) for name, width in own_groups.items()}
        usual_groups = {"policy": self.actor_inputs, "critic": self._observer.size}
        self.groups: Mapping[str, int] = usual_groups | own_groups
        self.reward, self.done, self.timed_out = (arrays.zeros(envs) for _ in range(3))
        self._actions = arrays.zeros(envs, self.actions)
        self._targets = arrays.zeros(envs, pipeline.joints)
        self._weights = arrays.asarray([float(each.weight) for each in task.rewards.values()])
        self._totals = arrays.zeros(envs, len(task.rewards) + len(task.metrics) + len(ENDINGS))
        self._values = arrays.zeros(envs, len(task.rewards) + len(task.metrics))
        self._terminated = arrays.zeros(envs, len(task.terminations))
        self._steps, self._is_pushed = 0, bool(task.all_disturbances)
        # First episodes are of random length, so that the environments never end together.
        self._episode_steps = round(task.episode_seconds / task.control_dt)
        self._age = arrays.zeros(envs)
        ages = np.random.default_rng(seed).random(envs) * self._episode_steps
        self._age[...] = arrays.asarray(ages)

        arrays.seed(seed)
        engine.set_dynamics(dynamics)
        Stages(events.starts())()
        engine.reset(events.ended, events.pose)
        if task.starts:
            self._restart()
            warn_of_ending_at_once(task, state, arrays)
        parts = ({"acting": self._act, **events.disturbances()}, self._scoring(), self._observing())
        Stages(parts[-1])()
        self._parts = [arrays.capture(Stages(each)) for each in parts]

    def step(self, actions: Array) -> None:
        act, score, observe = self._parts
        self._actions[...] = actions
        act()
        if self._is_pushed:
            self.engine.push(self._events.push)
        self.engine.step(self._targets)
        score()
        self.engine.reset(self._events.ended, self._events.pose)
        observe()
        self._steps += 1

    def group(self, name: str) -> Array:
        if name not in self.groups:
            raise InputError(
                f"the task has no observation group '{name}'.", suggest(name, self.groups)
            )
        if name == "policy":
            return self.observation[:, : self.actor_inputs]
        return self._groups.get(name, self.observation)

    def take_statistics(self) -> dict[str, float]:
        """Since the last call: mean reward terms and metrics, and counts of how episodes ended."""
        task, xp, to_numpy = self.task, self.arrays.xp, self.arrays.to_numpy
        totals = iter(to_numpy(xp.sum(self._totals, axis=0)).tolist())
        samples = max(1, self._steps * self.envs)
        self._totals[...], self._steps = 0.0, 0
        terms = {
            f"reward/{name}": reward.weight * next(totals) / samples
            for name, reward in task.rewards.items()
        }
        metrics = {name: next(totals) / samples for name in task.metrics}
        metrics |= {name: float(to_numpy(each).mean()) for name, each in self._levels().items()}
        endings = dict(zip(ENDINGS, totals, strict=True))
        return {"reward": sum(terms.values()), **terms, **metrics, **endings}

    def state(self) -> Tensors:
        buffers = self._buffers() | self._read_early()
        own = {name: self.arrays.to_numpy(array) for name, array in buffers.items()}
        return own | {f"engine.{name}": array for name, array in self.engine.state().items()}

    def load_state(self, state: Tensors) -> None:
        """A state without an engine's gives only its curricula's levels, to new episodes."""
        if not any(name.startswith("engine.") for name in state):
            self._load(self._levels(), state)
            return
        # Release 0.1.0 stored no time.
        state = {"time": np.multiply(state["age"], self.task.control_dt), **state}
        physics = {name: f"engine.{name}" for name in self.engine.state()}
        self._load(self._buffers(), state, *physics.values())
        self.engine.load_state({name: state[key] for name, key in physics.items()})
        # Release 0.1.0 stored none of these.
        self._load({name: x for name, x in self._read_early().items() if name in state}, state)

    def _load(self, buffers: Mapping[str, Array], state: Tensors, *also_needed: str) -> None:
        if {*buffers, *also_needed} - state.keys() or any(
            state[name].shape != tuple(array.shape) for name, array in buffers.items()
        ):
            raise InputError(
                "the checkpoint was made with another task, robot, engine or training.envs.",
                "Undo any edit in the run's folder, or start a new run with --init-from.",
            )
        for name, array in buffers.items():
            array[...] = self.arrays.asarray(state[name])

    def _new_state(self) -> State:
        task, zeros = self.task, self.arrays.zeros
        state = State(
            task.robot,
            self.engine.readings,
            self.arrays,
            commands={name: zeros(self.envs, len(x.rest)) for name, x in task.commands.items()},
            dt=task.control_dt,
            terrain=task.course.terrain if task.course else None,
            bodies=Tracked.of(task.robot, task.bodies),
            actions=self.actions,
        )
        state.levels.update({name: zeros(self.envs) for name in task.all_curricula})
        return state

    def _levels(self) -> dict[str, Array]:
        """By the names under which they are logged and stored."""
        levels = self._state.levels.items()
        return {"level" if name == TERRAIN else f"level/{name}": each for name, each in levels}

    def _buffers(self) -> dict[str, Array]:
        """Every array that carries over from one step to the next."""
        state = self._state
        return {
            "observation": self.observation,
            "memory": self._observer.memory,
            "age": self._age,
            "time": state.time,
            "action": state.action,
            "air_time": state.air_time,
            **self._levels(),
            **{f"command.{name}": array for name, array in self._observer.commands.items()},
            **{f"ramped.{name}": array for name, array in state.commands.items()},
            **{f"term.{name}": array for name, array in state.memories.items()},
            **{f"group.{name}": array for name, array in self._groups.items()},
        }

    def _read_early(self) -> dict[str, Array]:
        """What disturbances can read before a step renews it. No engine's state includes it."""
        if not self._is_pushed:
            return {}
        owners = ((self._state, DERIVED), (self.engine.readings, REPORTED))
        found = {f"last.{name}": getattr(owner, name) for owner, names in owners for name in names}
        return {name: x for name, x in found.items() if x is not None and 0 not in x.shape}

    def _scoring(self) -> Parts:
        task, state, parts = self.task, self._state, Parts(refreshing=self._refresh)
        for column, (name, term) in enumerate(task.terminations.items()):
            parts[f"the termination '{name}'"] = stage(term, state, self._terminated, column)
        parts["ending"] = self._end
        scored: dict[str, Term] = {f"the reward '{name}'": x for name, x in task.rewards.items()}
        scored |= {f"the metric '{name}'": term for name, term in task.metrics.items()}
        parts |= {k: stage(x, state, self._values, i) for i, (k, x) in enumerate(scored.items())}
        parts["scoring"] = self._score
        if self.final_observation is not None:
            parts |= self._observer.glance(self.final_observation)
        return parts | self._events.curricula() | self._events.starts()

    def _observing(self) -> Parts:
        parts = Parts(restarting=self._restart) | self._events.commands(self._observer.commands)
        parts |= self._observer.stages(self.observation)
        for name, term in self.task.groups.items():
            parts[f"the group '{name}'"] = stage(term, self._state, self._groups[name])
        if self.final_observation is not None:
            parts["keeping the final observation"] = self._keep_final
        return parts

    def _act(self) -> None:
        state, memory = self._state, self._observer.memory
        state.last_action[...] = state.action
        state.action[...] = self._actions
        targets, smoothed = self._pipeline.act(self._actions, state.commands, memory)
        self._targets[...], memory[:, : self.actions] = targets, smoothed

    def _refresh(self) -> None:
        self._state.refresh()
        self._read_clocks()

    def _read_clocks(self) -> None:
        state, pipeline, memory = self._state, self._pipeline, self._observer.memory
        if pipeline.phase_column is not None:
            state.phase[...] = memory[:, pipeline.phase_column]
        state.alarmed[...] = pipeline.is_alarmed(memory)
        if pipeline.timer:
            state.triggered[...], state.trigger_time[...] = pipeline.timer.progress(memory)
        if isinstance(pipeline.interface.origin, Reference):
            step, state.reference[...] = pipeline.reference(memory)
            state.reference_step[...] = step[:, 0]

    def _end(self) -> None:
        xp, ended, failed = self.arrays.xp, self._events.ended, self._state.failed
        failed[...] = (self.engine.readings.diverged > 0) | xp.any(self._terminated > 0, axis=1)
        self._age[...] += 1
        ended[...] = failed | (self._age >= self._episode_steps)
        self.done[...], self.timed_out[...] = ended, ended & ~failed

    def _score(self) -> None:
        task, xp, ended, failed = self.task, self.arrays.xp, self._events.ended, self._state.failed
        diverged = self.engine.readings.diverged > 0
        values = xp.where(diverged, 0.0, self._values.T)
        endings = xp.astype(xp.stack([ended, failed, diverged]), xp.float32)
        self._totals[...] += xp.concat([values, endings]).T
        total = self._weights @ values[: len(task.rewards)]
        if task.reward_floor is not None:
            total = xp.clip(total, task.reward_floor, None)
        self.reward[...] = xp.where(xp.isfinite(total), total * task.control_dt, 0.0)

    def _restart(self) -> None:
        xp = self.arrays.xp
        goes_on = xp.astype(~self._events.ended, xp.float32)[:, None]
        self._age[...] *= 1 - self.done
        self._observer.memory[...] *= goes_on
        self._state.restart(goes_on)
        if start := self.task.reference_start:
            self._pipeline.skip_to(start(self._state), self._events.ended, self._observer.memory)
        self._read_clocks()

    def _keep_final(self) -> None:
        final, ended = self.final_observation, self._events.ended[:, None]
        assert final is not None
        final[...] = self.arrays.xp.where(ended, final, self.observation)
