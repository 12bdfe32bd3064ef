"""An environment of the compiled engine, as a learner in torch sees it."""

from sdr_os.api import Array, Arrays, Environment
from sdr_os_cuda.jit.arrays import GpuArrays


class InTorch:
    """Implements `sdr_os.api.Environment`, with tensors that are the kernels' own memory."""

    def __init__(self, environment: Environment) -> None:
        arrays = environment.arrays
        assert isinstance(arrays, GpuArrays)
        self._environment, self._compiled = environment, arrays
        self.arrays: Arrays = arrays.device
        self.envs, self.actions = environment.envs, environment.actions
        self.actor_inputs = environment.actor_inputs
        self.observation, self.reward, self.done, self.timed_out = (
            arrays.view(getattr(environment, name))
            for name in ("observation", "reward", "done", "timed_out")
        )
        final, self.groups = environment.final_observation, environment.groups
        self.final_observation = None if final is None else arrays.view(final)
        self._actions = arrays.zeros(self.envs, self.actions)
        self._actions_view = arrays.view(self._actions)

    def step(self, actions: Array) -> None:
        """All its launches are one queue, and so one graph."""
        self._actions_view.copy_(actions)
        with self._compiled.queueing():
            self._environment.step(self._actions)

    def group(self, name: str) -> Array:
        if name == "policy":
            return self.observation[:, : self.actor_inputs]
        return self._compiled.view(self._environment.group(name))
