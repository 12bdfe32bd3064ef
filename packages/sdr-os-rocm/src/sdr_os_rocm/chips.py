"""The AMD GPUs as the kernel lists them, and what each needs before HIP loads."""

import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path("/")
NODES = "sys/class/kfd/kfd/topology/nodes"
HIP_VISIBLE = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
"""HIP obeys the first of these that is set."""
ROCR_VISIBLE = "ROCR_VISIBLE_DEVICES"
"""The runtime beneath HIP applies this before them."""
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
POOL = "QD_ENABLE_HIP_MEMPOOL"
STEAM_DECK = (10, 3, 3)
LIKE_GFX1030 = {(10, 3, step) for step in range(1, 7)}
GFX90C = (9, 0, 12)
RDNA4 = 12


@dataclass(frozen=True)
class Chip:
    version: tuple[int, int, int]
    render_file: Path
    uuid: str

    @property
    def name(self) -> str:
        """Such as "gfx90a"."""
        return "gfx{}{:x}{:x}".format(*self.version)

    def workarounds(self) -> dict[str, str]:
        """Variables that this chip needs, leaving out any that the person has set."""
        needed = {}
        if self.version in LIKE_GFX1030:
            # ROCm has no kernels for it, but those of gfx1030 run.
            needed[OVERRIDE] = "10.3.0"
        if self.version[0] == RDNA4:
            # Genesis's buffers fault if they come from HIP's pool.
            needed[POOL] = "0"
        return {name: value for name, value in needed.items() if name not in os.environ}

    def genesis_has_pool(self) -> bool:
        """Whether Genesis takes memory from HIP as it goes. On gfx90c it never does."""
        return self.version != GFX90C and (self.workarounds() | os.environ).get(POOL) != "0"

    def notices(self) -> list[str]:
        notices = [
            f"{self.name} needs {n}={v}, so it is set." for n, v in self.workarounds().items()
        ]
        override = os.environ.get(OVERRIDE)
        if override and override.partition(".")[0] != str(self.version[0]):
            notices.append(
                f"{OVERRIDE}={override} is for another generation than {self.name}. Unset it."
            )
        return notices


def all_chips(root: Path) -> list[Chip]:
    nodes = sorted((root / NODES).glob("*"), key=lambda node: int(node.name))
    return [chip for node in nodes if (chip := _read_node(root, node))]


def visible_chips(root: Path) -> list[Chip]:
    """In the order of HIP's numbers."""
    chips = [chip for chip in all_chips(root) if can_open(chip.render_file)]
    for variable in hiding_variables():
        chips = _listed(chips, os.environ[variable])
    return chips


def hiding_variables() -> list[str]:
    """The variables that are choosing among the GPUs, in the order in which they apply."""
    for_hip = [name for name in HIP_VISIBLE if os.environ.get(name)]
    return [ROCR_VISIBLE] * (ROCR_VISIBLE in os.environ) + for_hip[:1]


def can_open(file: Path) -> bool:
    return os.access(file, os.R_OK | os.W_OK)


def _listed(chips: list[Chip], listing: str) -> list[Chip]:
    """A list names GPUs by number or UUID, and ends at its first entry that names none."""
    known = {key: chip for number, chip in enumerate(chips) for key in (str(number), chip.uuid)}
    chosen = []
    for entry in listing.split(","):
        if entry.strip() not in known:
            break
        chosen.append(known[entry.strip()])
    return chosen


def _read_node(root: Path, node: Path) -> Chip | None:
    """None for a CPU, and for a GPU that a container is not given."""
    try:
        lines = (node / "properties").read_text().splitlines()
    except PermissionError:
        return None
    figures = {name: int(value) for name, value in map(str.split, lines)}
    if not figures.get("simd_count"):
        return None
    target = figures.get("gfx_target_version", 0)
    return Chip(
        version=(target // 10_000, target // 100 % 100, target % 100),
        render_file=root / f"dev/dri/renderD{figures['drm_render_minor']}",
        uuid=f"GPU-{figures.get('unique_id', 0):016x}",
    )
