"""What this distribution offers. Listing it imports neither Genesis nor torch."""

from collections.abc import Iterator

from sdr_os.api import Ability, EngineDescriptor, hookimpl, lazy

SDR_OS_API = 1

ABILITIES: frozenset[Ability] = frozenset(
    {
        "collisions",
        "self_collision",
        "bodies",
        "velocities",
        "gains",
        "strength",
        "joint_zero",
        "armature",
        "link_mass",
        "centre_of_mass",
        "slope",
    }
)


@hookimpl
def register_engines() -> Iterator[EngineDescriptor]:
    yield EngineDescriptor(
        name="genesis",
        summary="Genesis, on the backend's own device",
        create=lazy("sdr_os_genesis.runtime:create_engine"),
        library="torch",
        devices=frozenset({"cpu", "cuda", "amdgpu", "metal"}),
        terrain=True,
        abilities=ABILITIES,
        distributions=("genesis-world", "quadrants", "mujoco", "torch"),
    )
