"""A graph as PTX, the language of NVIDIA's drivers, with one environment in each thread.

It is the vector code with a single lane. The kernel's parameters are the number of environments
and then the graph's arguments, each of 64 bits.
"""

from collections.abc import Callable, Iterator

from sdr_os_jit.compiler import native
from sdr_os_jit.compiler.graph import Graph, Symbol
from sdr_os_jit.compiler.targets import Target
from sdr_os_jit.compiler.vector import Writer

BLOCK = 32
"""Threads in a block. One warp, so that even a few thousand environments fill all processors."""
CAPABILITIES = (60, 70, 75, 80, 86, 89, 90)
"""Those that code is made for. A driver compiles it for any later GPU too."""
BOUNDS = f'"nvvm.maxntid"="{BLOCK}" "nvvm.minctasm"="1"'
"""Without the second, the assembler holds registers back so that more blocks fit on a processor,
and keeps values in memory instead. A run has only a few blocks for each."""


def gpu_target(major: int, minor: int) -> Target:
    """For a GPU of this compute capability."""
    known = max((each for each in CAPABILITIES if each <= 10 * major + minor), default=50)
    return Target("nvptx64-nvidia-cuda", f"sm_{known}", "", lanes=1, registers=255)


def ptx(graph: Callable[[], Graph], target: Target, recipe: str) -> bytes:
    """The graph is made only if the cache lacks what follows from `recipe`."""
    return native.cached_code(lambda: thread_code(graph()), target, recipe)


def thread_code(graph: Graph) -> str:
    parameters = "".join(f", i64 %argument{place}" for place in range(graph.arguments))
    writer, statements = _ThreadWriter(lanes=1), graph.needed()
    scratch, body = "\n".join(writer.scratch(statements)), "\n".join(writer.lines(statements))
    return f"""
define ptx_kernel void @kernel(i64 %count{parameters}) nounwind {BOUNDS} {{
{scratch}
%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
%before = mul i32 %block, {BLOCK}
%number = add i32 %before, %thread
%lane = zext i32 %number to i64
%exists = icmp slt i64 %lane, %count
br i1 %exists, label %work, label %done
work:
{body}
br label %done
done:
ret void
}}
"""


class _ThreadWriter(Writer):
    def _argument(self, name: str, _: Symbol | None, place: int, of: str = "i64") -> Iterator[str]:
        if of == "i64":
            yield f"{name} = bitcast i64 %argument{place} to i64"
            return
        # Address space 1 is the GPU's main memory. Knowing that spares each access a look-up.
        yield f"{name}.global = inttoptr i64 %argument{place} to ptr addrspace(1)"
        yield f"{name} = addrspacecast ptr addrspace(1) {name}.global to ptr"
