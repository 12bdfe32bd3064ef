"""What the networks must compute and move, against what the device is measured to manage."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from sdr_os.api import Array, Arrays, Layers, Networks
from sdr_os.config.settings import PpoSettings
from sdr_os.learning.axes import WIDEST, matrices_of
from sdr_os_bench.records import Ceilings, Performance, Roofline, Work

Product = tuple[int, int, int]
"""A matrix product: (rows x inner) @ (inner x columns)."""

BYTES = {"float32": 4, "bfloat16": 2, "float16": 2}
PROBE_SECONDS = 0.1
FAR_BELOW_PCT = 30


def acting(networks: Networks, rows: int) -> list[Product]:
    return _forward(networks.actor, _actor_rows(networks, rows))


def learning(
    networks: Networks, envs: int, horizon: int, ppo: PpoSettings, *, turns: bool
) -> list[Product]:
    """The critic's values of a rollout, then every minibatch forwards and backwards.

    A learner that `turns` also takes each gradient into its optimiser's axes, and each step back.
    """
    rows = envs * horizon // ppo.minibatches
    step = _both_ways(networks.actor, _actor_rows(networks, rows))
    step += _both_ways(networks.critic, rows) + (_turning(networks) * 2 if turns else [])
    return _forward(networks.critic, envs * (horizon + 1)) + step * ppo.epochs * ppo.minibatches


def work_of(products: list[Product], steps: int, dtype: str) -> Work:
    """Each product reads both factors and writes its result, once."""
    return Work(
        steps=steps,
        flops=sum(2 * rows * inner * columns for rows, inner, columns in products),
        bytes=BYTES[dtype] * sum(a * b + b * c + a * c for a, b, c in products),
    )


def _actor_rows(networks: Networks, rows: int) -> int:
    return 2 * rows if networks.mirror else rows


def _forward(layers: Layers, rows: int) -> list[Product]:
    return [(rows, weight.shape[0], weight.shape[1]) for weight, _ in layers]


def _both_ways(layers: Layers, rows: int) -> list[Product]:
    """Each layer's output, its weights' gradient and, but for the first, its input's."""
    forward = _forward(layers, rows)
    return forward * 2 + forward[1:]


def _turning(networks: Networks) -> list[Product]:
    """A gradient into the optimiser's axes, or a step out of them."""
    shapes = matrices_of(networks)
    sides = [*shapes, *(shape[::-1] for shape in shapes)]
    return [(side, side, other) for side, other in sides if 1 < side <= WIDEST]


def measure_ceilings(arrays: Arrays, dtype: str) -> Ceilings:
    """The best of square products and of sums, from sizes that fit a cache to ones that do not."""

    def gflops(side: int) -> tuple[float, float]:
        square = arrays.asarray(np.full((side, side), 0.5, dtype=np.float32))
        if dtype != "float32":
            square = arrays.xp.astype(square, getattr(arrays.xp, dtype))
        return 2 * side**3, _best_seconds(arrays, lambda: square @ square)

    def gb_s(side: int) -> tuple[float, float]:
        a, b = (arrays.asarray(np.ones((side, side), dtype=np.float32)) for _ in range(2))
        return 3 * 4 * side**2, _best_seconds(arrays, lambda: a + b)

    return Ceilings(gflops=_best_rate(gflops), gb_s=_best_rate(gb_s))


def _best_rate(probe: Callable[[int], tuple[float, float]]) -> float:
    """Billions a second. Sizes double until one call is long beside the wait for its result."""
    rates = []
    for side in (256, 512, 1024, 2048, 4096, 8192):
        amount, seconds = probe(side)
        rates.append(amount / seconds / 1e9)
        if seconds > PROBE_SECONDS / 25:
            break
    return max(rates)


def _best_seconds(arrays: Arrays, compute: Callable[[], Array]) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < PROBE_SECONDS:
        began = perf_counter()
        # Reading one value back waits for a queue, and makes a lazy library do the work.
        arrays.to_numpy(compute()[:1, :1] > 0)
        times.append(perf_counter() - began)
    return min(times)


def place(performance: Performance, ceilings: Ceilings | None) -> Roofline:
    work, gflops = performance.work, performance.throughput_gflops
    if not (ceilings and work.flops and work.bytes and gflops):
        return Roofline()
    intensity = work.flops / work.bytes
    starved = intensity * ceilings.gb_s < ceilings.gflops
    efficiency = 100 * gflops / min(ceilings.gflops, intensity * ceilings.gb_s)
    if efficiency < FAR_BELOW_PCT:
        advice = "Most time goes outside matrix products: on physics, small operations or calls."
    elif starved:
        advice = "Move fewer bytes: fuse operations or lower the precision."
    else:
        advice = "Compute less: narrow the networks or take fewer epochs."
    return Roofline(
        arithmetic_intensity=intensity,
        bottleneck="memory" if starved else "compute",
        efficiency_pct=efficiency,
        recommendation=advice,
        ceilings=ceilings,
    )
