"""How many environments fit in a GPU's memory."""

from sdr_os.api import Settings

MIB = 2**20
RESERVE = 512 * MIB
"""An allowance for kernels, workspaces and the networks."""
PER_ENVIRONMENT = MIB
"""An estimate for a quadruped simulated on the GPU, with its share of a rollout."""
FEWEST_ENVIRONMENTS = 32


def environments_that_fit(free: int) -> int:
    return max(0, (free - RESERVE) // PER_ENVIRONMENT)


def sizes_that_fit(free: int) -> dict[str, int]:
    """Settings for a GPU with `free` bytes: none, unless the usual sizes are too large for it."""
    usual = envs = Settings.model_validate({}).training.envs
    while envs > max(environments_that_fit(free), FEWEST_ENVIRONMENTS):
        envs //= 2
    return {"training.envs": envs} if envs < usual else {}


def engine_share(free: int, envs: int) -> int:
    """Bytes for an engine that takes its memory once. Later scenes must fit too, so it is ample."""
    wanted = max(free // 2, envs * PER_ENVIRONMENT)
    return max(min(wanted, free - RESERVE), FEWEST_ENVIRONMENTS * PER_ENVIRONMENT)
