"""Making networks, running them, and laying them out as named or flat arrays."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from sdr_os.api import Array, Environment, Layers, Mirror, Networks, Tensors
from sdr_os.config.settings import NetworkSettings

Dense = Callable[[Array, Array, Array, bool], Array]
"""`x @ weight + bias`, followed by the activation if the last argument is true."""


def initial_networks(
    environment: Environment, settings: NetworkSettings, mirror: Mirror | None, seed: int
) -> Networks:
    """Small output weights, so that the robot starts by holding its standing pose."""
    random, observed = np.random.default_rng(seed), environment.observation.shape[1]

    def layers(*widths: int, last_gain: float) -> Layers:
        gains = [1.0] * (len(widths) - 2) + [last_gain]
        return tuple(
            (
                random.normal(0, gain / inputs**0.5, (inputs, outputs)).astype(np.float32),
                np.zeros(outputs, dtype=np.float32),
            )
            for (inputs, outputs), gain in zip(pairwise(widths), gains, strict=True)
        )

    inputs, actions = environment.actor_inputs, environment.actions
    return Networks(
        actor=layers(inputs, *settings.actor, actions, last_gain=0.01),
        critic=layers(observed, *settings.critic, 1, last_gain=0.1),
        activation=settings.activation,
        log_std=np.full(actions, np.log(settings.initial_std), dtype=np.float32),
        mean=np.zeros(observed, dtype=np.float32),
        variance=np.ones(observed, dtype=np.float32),
        mirror=mirror,
    )


def expecting(networks: Networks, value: float) -> Networks:
    """With a critic that starts out at `value`.

    From zero it would climb there through its hidden units, which grow with the observation.
    It would then value wild states most, and lead the actor to them.
    """
    *hidden, (weight, bias) = networks.critic
    return replace(networks, critic=(*hidden, (weight, np.full_like(bias, value))))


def plain_dense(xp: Any, activation: Literal["relu", "elu"]) -> Dense:
    """A layer in any array library."""

    def dense(x: Array, weight: Array, bias: Array, activate: bool) -> Array:
        y = x @ weight + bias
        if not activate:
            return y
        positive = xp.maximum(y, 0.0)
        return positive if activation == "relu" else positive + xp.exp(xp.minimum(y, 0.0)) - 1.0

    return dense


def perceptron(dense: Dense, layers: Sequence[Sequence[Array]], x: Array) -> Array:
    for index, (weight, bias) in enumerate(layers):
        x = dense(x, weight, bias, index < len(layers) - 1)
    return x


def mean_action(
    xp: Any, dense: Dense, layers: Sequence[Sequence[Array]], mirror: Mirror | None, x: Array
) -> Array:
    """The actor's answer to normalised observations, averaged with its mirror image's.

    The mirror is folded into the first and last layers, which are far smaller than a batch.
    """
    x = x[:, : layers[0][0].shape[0]]
    if mirror is None:
        return perceptron(dense, layers, x)
    (first, bias), *middle, (last, offset) = layers
    first = xp.concat([first, mirror.observation @ first], axis=1)
    both = xp.reshape(dense(x, first, xp.concat([bias, bias]), True), (-1, bias.shape[0]))
    for weight, bias in middle:
        both = dense(both, weight, bias, True)
    last = xp.concat([last, last @ mirror.action], axis=0) * 0.5
    offset = (offset + offset @ mirror.action) * 0.5
    return dense(xp.reshape(both, (x.shape[0], -1)), last, offset, False)


def to_tensors(networks: Networks) -> Tensors:
    tensors: Tensors = {
        "log_std": networks.log_std,
        "mean": networks.mean,
        "variance": networks.variance,
        "samples": np.array([networks.samples], dtype=np.float64),
    }
    for name, layers in (("actor", networks.actor), ("critic", networks.critic)):
        for index, (weight, bias) in enumerate(layers):
            tensors |= {f"{name}.{index}.weight": weight, f"{name}.{index}.bias": bias}
    if networks.mirror:
        tensors["mirror.observation"] = networks.mirror.observation
        tensors["mirror.action"] = networks.mirror.action
    return tensors


def from_tensors(tensors: dict[str, Any], activation: Literal["relu", "elu"]) -> Networks:
    def layers(name: str) -> Layers:
        depth = sum(key.startswith(f"{name}.") for key in tensors) // 2
        return tuple(
            (tensors[f"{name}.{i}.weight"], tensors[f"{name}.{i}.bias"]) for i in range(depth)
        )

    mirrored = "mirror.action" in tensors
    return Networks(
        actor=layers("actor"),
        critic=layers("critic"),
        activation=activation,
        log_std=tensors["log_std"],
        mean=tensors["mean"],
        variance=tensors["variance"],
        samples=float(tensors["samples"][0]),
        mirror=Mirror(tensors["mirror.observation"], tensors["mirror.action"])
        if mirrored
        else None,
    )


def blend(average: Networks, latest: Networks, keep: float) -> Networks:
    """A running average. Single updates scatter around a good policy; their mean lies nearer."""
    old, new = to_tensors(average), to_tensors(latest)
    mixed = {name: new[name] + keep * (old[name] - new[name]) for name in new}  # type: ignore[operator]
    return from_tensors(mixed, latest.activation)


def weights_sha256(networks: Networks) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(to_tensors(networks).items()):
        digest.update(name.encode() + array.tobytes())
    return digest.hexdigest()
