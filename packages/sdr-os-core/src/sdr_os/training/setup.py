"""Building what a plan describes: device, environment and learner."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from threadpoolctl import ThreadpoolController

from sdr_os.api import Device, InputError, Learner, Mirror, Networks, RunError
from sdr_os.learning.networks import expecting, initial_networks
from sdr_os.math.arrays import derive_seed
from sdr_os.policy.policy import Policy, difference
from sdr_os.tasks import Task
from sdr_os.tasks.machinery.environment import TaskEnvironment
from sdr_os.tasks.machinery.symmetry import AsymmetricError, find_mirror
from sdr_os.training.memory import check_memory
from sdr_os.training.plan import Plan

logger = logging.getLogger(__name__)


class Setup:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.device: Device = plan.backend.start(plan.local_settings)
        check_memory(plan, self.device)
        if plan.place.ranks > 1 and plan.learner.join:
            self.device = replace(self.device, group=plan.learner.join(self.device))
        with self.working():
            engine = plan.engine.create(plan.scene, plan.device_for_engine(self.device))
            seed, keeps_final = derive_seed(plan.seed), plan.learner.needs_final_observation
            self.environment = TaskEnvironment(plan.task, engine, seed, keeps_final)

    def new_networks(self) -> Networks:
        settings = self.plan.settings
        new = initial_networks(self.environment, settings.network, self._mirror(), settings.seed)
        return expecting(new, _likely_value(self.plan.task, settings.ppo.gamma))

    def adopt(self, policy: Policy) -> Networks:
        """Another run's networks, if they fit this task and these settings."""
        new, old = self.new_networks(), policy.networks
        misfit = difference(policy.header, Policy.of(self.plan.task, new).header)
        if misfit or old.mean.shape != new.mean.shape:
            raise InputError(
                f"the networks of {self.plan.settings.init_from} do not fit: they were made for "
                f"{policy.header.task} on {policy.header.robot}.",
                misfit or "The critic's observation has another size.",
            )
        for name in ("actor", "critic", "activation"):
            was, wanted = _figure(old, name), _figure(new, name)
            if was != wanted:
                raise InputError(
                    f"{self.plan.settings.init_from} has network.{name} {was}, not {wanted}.",
                    f"Add --set 'network.{name}={was}'.",
                )
        return replace(old, mirror=new.mirror)

    def learner(self, networks: Networks) -> Learner:
        with self.working():
            environment, settings = self.device.adapt(self.environment), self.plan.local_settings
            return self.plan.learner.create(environment, networks, settings, self.device)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep to the thread budget, and name the setting to lower when memory runs out."""
        # NumPy's own BLAS threads would spin while the engine's threads need the cores.
        numpy_blas = ThreadpoolController().select(prefix="libscipy_openblas")
        try:
            with numpy_blas.limit(limits=1):
                yield
        except Exception as error:
            if not self.device.is_out_of_memory(error):
                raise
            envs = self.plan.settings.training.envs
            raise RunError(
                f"{self.device.name} ran out of memory with {envs:,} environments.",
                f"Lower that, for example with --set training.envs={max(1, envs // 2)}.",
            ) from error

    def _mirror(self) -> Mirror | None:
        try:
            return find_mirror(self.plan.task) if self.plan.settings.network.symmetry else None
        except AsymmetricError as reason:
            if self.plan.task.robot.feet:
                logger.info("symmetry is off, so learning takes longer: %s", reason)
            return None


def _likely_value(task: Task, gamma: float) -> float:
    """The return of a policy that earns half of every positive weight."""
    per_second = sum(max(0.0, reward.weight) for reward in task.rewards.values()) / 2
    return per_second / max((1 - gamma) / task.control_dt, 1 / task.episode_seconds)


def _figure(networks: Networks, name: str) -> object:
    """What the setting `network.<name>` is for these networks."""
    value = getattr(networks, name)
    return value if name == "activation" else [len(bias) for _, bias in value[:-1]]
