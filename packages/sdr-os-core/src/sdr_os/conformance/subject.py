"""What is being checked, and the scenes that the checks share."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sdr_os.api import Ability, Device, Robot, Scene, Terrain
from sdr_os.config.sources import from_environment, from_mapping
from sdr_os.conformance.mechanics import Mechanics
from sdr_os.conformance.stand import Stand
from sdr_os.plugins.engines import REFERENCE_ENGINE
from sdr_os.plugins.registry import installed
from sdr_os.training.plan import make_plan

CONTROL_DT = 0.02
TRAINING_SUBSTEPS, EXACT_SUBSTEPS = 2, 10
BODIES = ("RR_calf", "FL_thigh", "FR_calf", "base", "FL_calf", "RL_calf")
"""What the shared scenes report on, if the engine can. No model has them in this order."""


class NotApplicableError(Exception):
    """The subject makes no claim that this check could test."""


class Subject:
    """A backend with an engine and a learner; by default, its own.

    An unavailable backend or an impossible combination is an `InputError`. The device starts and
    each scene is built on first use, and only once, since some engines take a minute for it.
    """

    def __init__(
        self,
        backend: str,
        *,
        engine: str | None = None,
        learner: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """`settings` go by dotted name, such as "device" and "fake_device"."""
        self.overrides = {**(settings or {}), "backend": backend}
        given = {**self.overrides, "task": "balance", "engine": engine, "learner": learner}
        self.plan = make_plan([from_environment(), from_mapping(given, "argument")])
        self.overrides |= {"engine": self.plan.engine.name, "learner": self.plan.learner.name}
        self._stands: dict[str, Stand | Exception] = {}

    @cached_property
    def device(self) -> Device:
        return self.plan.backend.start(self.plan.settings)

    @cached_property
    def robot(self) -> Robot:
        """A Go2 with joints and feet in an order that no engine would come to by itself.

        Its motors are twice as stiff as usual, so that it stands without a policy.
        """
        go2, random = installed().robots["go2"].load(), np.random.default_rng(0)
        stiff = [joint.model_copy(update={"kp": 50.0, "kd": 1.0}) for joint in go2.joints]
        joints = tuple(stiff[index] for index in random.permutation(len(stiff)))
        return go2.model_copy(update={"joints": joints, "feet": (*go2.feet[1:], go2.feet[0])})

    @cached_property
    def mechanics(self) -> Mechanics:
        return Mechanics(self.robot)

    @property
    def seven(self) -> Stand:
        """Seven robots in training's physics. No other axis has that length."""
        return self._shared("seven", self._with_bodies(self._scene(7, exact=False)))

    @property
    def single(self) -> Stand:
        """One robot in the exact physics of the tests."""
        return self._shared("single", self._with_bodies(self._scene(1, exact=True)))

    def require(self, ability: Ability) -> None:
        """Skip the check unless the engine claims `ability`."""
        if ability not in self.plan.engine.abilities:
            raise NotApplicableError(f"the engine lacks the ability '{ability}'")

    def changed(self, *, exact: bool, **changes: Any) -> Stand:
        """A new scene of seven robots, with other values for some fields of `Scene`."""
        return self._build(replace(self._scene(7, exact), **changes))

    def on_terrain(self, terrain: Terrain) -> Stand:
        return self.changed(exact=False, terrain=terrain)

    def reference(self, envs: int, *, exact: bool) -> Stand:
        scene = self._scene(envs, exact)
        return Stand(installed().engines[REFERENCE_ENGINE].create(scene, None), scene)

    def _shared(self, name: str, scene: Scene) -> Stand:
        """A failure is kept too, or each check would wait for the same one."""
        if name not in self._stands:
            try:
                self._stands[name] = self._build(scene)
            except Exception as error:
                self._stands[name] = error
        if isinstance(stand := self._stands[name], Exception):
            raise stand
        return stand

    def _build(self, scene: Scene) -> Stand:
        scene = replace(scene, options=self.plan.settings.engine_options)
        return Stand(
            self.plan.engine.create(scene, self.plan.device_for_engine(self.device)), scene
        )

    def _with_bodies(self, scene: Scene) -> Scene:
        return replace(scene, bodies=BODIES) if "bodies" in self.plan.engine.abilities else scene

    def _scene(self, envs: int, exact: bool) -> Scene:
        return Scene(
            robot=self.robot,
            envs=envs,
            control_dt=CONTROL_DT,
            substeps=EXACT_SUBSTEPS if exact else TRAINING_SUBSTEPS,
            exact=exact,
            threads=self.plan.threads,
        )
