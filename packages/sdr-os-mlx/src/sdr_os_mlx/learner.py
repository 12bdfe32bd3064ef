"""The `mlx` learner: core's PPO, with MLX's layers and gradients and a compiled step."""

from collections.abc import Sequence

import mlx.core as mx
import numpy as np

from sdr_os.api import Array, Device, Environment, Networks, Settings
from sdr_os.learning import Adam, Batch, Directions, Loss, Ppo


class MlxPpo(Ppo):
    def __init__(
        self, environment: Environment, networks: Networks, settings: Settings, device: Device
    ) -> None:
        _try_allocating(networks, (settings.training.horizon + 1) * environment.envs)
        super().__init__(environment, networks, settings, device)
        plain = super().descend
        self._descend = mx.compile(plain) if settings.options["compile"] else plain

    def dense(self, x: Array, weight: Array, bias: Array, activate: bool) -> Array:
        y = x @ weight + bias
        if not activate:
            return y
        if self.activation == "relu":
            return mx.maximum(y, 0.0)
        # Unbounded, the branch that is not taken could overflow and make the gradient NaN.
        return mx.where(y > 0, y, mx.exp(mx.minimum(y, 0.0)) - 1)

    def differentiate(
        self, loss: Loss, weights: Sequence[Array]
    ) -> tuple[Sequence[Array], tuple[Array, ...]]:
        def flat_loss(leaves: Sequence[Array]) -> tuple[Array, ...]:
            value, by_products = loss(leaves)
            return value, *by_products

        (_, *by_products), gradients = mx.value_and_grad(flat_loss)(list(weights))
        return gradients, tuple(by_products)

    def descend(
        self, adam: Adam, directions: Directions, batch: Batch, old_log_std: Array
    ) -> tuple[Adam, Array, Array]:
        results = self._descend(adam, directions, batch, old_log_std)
        # MLX is lazy: left alone, it would hold the graph of the whole update at once.
        mx.async_eval(results)  # type: ignore[no-untyped-call, unused-ignore]
        return results


def _try_allocating(networks: Networks, samples: int) -> None:
    """MLX's CPU allocator crashes where NumPy's raises MemoryError, so let NumPy go first."""
    widest = max(max(weight.shape) for weight, _ in (*networks.actor, *networks.critic))
    np.empty((samples, widest), dtype=np.float32)
