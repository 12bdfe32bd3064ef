"""Refusing a batch that cannot fit in memory, before a minute goes into setting it up."""

import logging
import os
import sys
from pathlib import Path

from sdr_os.api import Device, InputError
from sdr_os.training.plan import Plan

logger = logging.getLogger(__name__)

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
BYTES_PER_JOINT = 600
"""Of one environment's state, dynamics and readings. The leanest engine needs a little more."""
MANY_ENVS = 50_000
"""From this many, setting up takes long enough to be announced."""


def check_memory(plan: Plan, device: Device) -> None:
    """The estimate errs low, so a batch that passes may still run out."""
    training, interface = plan.settings.training, plan.task.interface()
    sample = sum(map(interface.width, interface.blocks)) + 2 * len(interface.action_scale)
    each = BYTES_PER_JOINT * len(plan.task.robot.joints) + 4 * sample * training.horizon
    if device.kind == "cpu" and training.envs * each > (limit := _memory_limit()):
        raise InputError(
            f"{training.envs:,} environments need over {training.envs * each / 2**30:.1f} GiB "
            f"of memory, and this process may use {limit / 2**30:.1f} GiB.",
            f"Lower that, for example with --set training.envs={max(1, limit // each // 4)}.",
        )
    if training.envs >= MANY_ENVS:
        logger.info("setting up %s environments, which takes a while", f"{training.envs:,}")


def _memory_limit() -> int:
    """In bytes: the least of the machine's memory, its container's and `ulimit -v`."""
    if sys.platform == "win32":
        return sys.maxsize  # It refuses memory that it lacks at once, with an error that is caught.
    import resource

    container = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    limits = [
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
        int(container) if container.isdigit() else 0,
    ]
    return min(limit for limit in limits if limit > 0)
