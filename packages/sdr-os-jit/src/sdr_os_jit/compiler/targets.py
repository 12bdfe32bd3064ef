"""The processor that code is made for."""

from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    lanes: int
    """How many float32 a vector register holds."""
    registers: int
    """How many such registers there are."""

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_gpu(self) -> bool:
        return self.triple.startswith("nvptx")


@cache
def host(avx512: bool = True) -> Target:
    """This processor. Without `avx512`, one that has it is used as one with AVX2 is."""
    triple, has = llvm.get_process_triple(), llvm.get_host_cpu_features()
    if has.get("avx512f") and not avx512:
        return Target(triple, "haswell", "", lanes=8, registers=16)
    lanes = 16 if has.get("avx512f") else 8 if has.get("avx") else 4
    registers = 16 if triple.startswith("x86_64") and lanes < 16 else 32
    return Target(triple, llvm.get_host_cpu_name(), has.flatten(), lanes, registers)
