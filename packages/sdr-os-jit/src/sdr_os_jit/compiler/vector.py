"""A graph as LLVM's text, with one environment in each lane of a vector.

Every kernel is `void kernel(i64 *arguments, i64 count)`. It takes `count` environments, rounded
up to whole vectors, so rows must be padded that far.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from sdr_os_jit.compiler.graph import Graph, Kind, Memory, Scalar, Symbol
from sdr_os_jit.compiler.targets import Target

# `contract` lets a product and a sum become one instruction. Nothing may be reordered.
ON_NUMBERS = {"add": "fadd contract", "sub": "fsub contract", "mul": "fmul contract", "div": "fdiv"}
ON_NUMBERS |= {"less": "fcmp olt", "at_most": "fcmp ole", "equal": "fcmp oeq"}
ON_INTEGERS = {op: op for op in ("add", "sub", "mul", "and", "or", "xor")}
ON_INTEGERS |= {"shift_left": "shl", "shift_right": "lshr"}
INTRINSICS = {op: op for op in ("sqrt", "floor", "trunc", "rint", "copysign")} | {"abs": "fabs"}
CASTS = {"to_number": "sitofp", "to_integer": "fptosi", "bits_of": "bitcast"}
CASTS |= {"from_bits": "bitcast"}


def vector_code(graph: Graph, target: Target) -> str:
    lanes = target.lanes
    writer, statements = Writer(lanes), graph.needed()
    body = "\n".join([*writer.scratch(statements), *writer.lines(statements)])
    return f"""
define internal void @lanes(ptr noalias %arguments, i64 %lane) noinline #0 {{
{body}
ret void
}}
define void @kernel(ptr %arguments, i64 %count) #0 {{
entry:
br label %again
again:
%lane = phi i64 [0, %entry], [%next, %again]
call void @lanes(ptr %arguments, i64 %lane)
%next = add i64 %lane, {lanes}
%more = icmp slt i64 %next, %count
br i1 %more, label %again, label %done
done:
ret void
}}
{attributes(target)}
"""


def attributes(target: Target) -> str:
    """LLVM avoids the widest vectors unless a function asks for them."""
    width = 32 * target.lanes
    probes = '"probe-stack"="inline-asm"' if "windows" not in target.triple else ""
    return f'attributes #0 = {{ nounwind "min-legal-vector-width"="{width}" {probes} }}'


def splat(name: str, element: str, value: str, lanes: int) -> str:
    """Lines that put `value` in every lane of `name`."""
    vector = f"<{lanes} x {element}>"
    return (
        f"{name}.one = insertelement {vector} poison, {element} {value}, i64 0\n"
        f"{name} = shufflevector {vector} {name}.one, {vector} poison, "
        f"<{lanes} x i32> zeroinitializer"
    )


class Writer:
    """The lines of a function's body. It finds its first environment in `%lane`."""

    def __init__(self, lanes: int) -> None:
        self._lanes, self._loops = lanes, list[str]()
        self._types: dict[Kind, str] = {
            "number": f"<{lanes} x float>",
            "mask": f"<{lanes} x i1>",
            "bits": f"<{lanes} x i32>",
            "count": "i64",
        }

    def scratch(self, statements: Sequence[Symbol]) -> Iterator[str]:
        """Each memory apart, so that a GPU can keep in registers those that no loop indexes."""
        for memory in dict.fromkeys(x.args[0] for x in statements if x.op in ("load", "store")):
            if memory.layout == "scratch":
                rows = f"[{memory.rows} x {self._types['number']}]"
                yield f"%scratch{memory.place} = alloca {rows}, align {4 * self._lanes}"

    def lines(self, statements: Sequence[Symbol]) -> Iterator[str]:
        for each in statements:
            name, op = f"%v{each.number}", each.op
            if op in ON_NUMBERS or op in ON_INTEGERS:
                yield self._binary(name, each, *each.args)
            elif op in INTRINSICS:
                operands = ", ".join(self._typed(arg, "number") for arg in each.args)
                function = f"@llvm.{INTRINSICS[op]}.v{self._lanes}f32"
                yield f"{name} = call {self._types['number']} {function}({operands})"
            elif op in CASTS:
                source = self._typed(each.args[0], each.args[0].kind)
                yield f"{name} = {CASTS[op]} {source} to {self._types[each.kind]}"
            else:
                yield from getattr(self, f"_{op}")(name, each, *each.args)

    def _binary(self, name: str, each: Symbol, a: Scalar, b: Scalar) -> str:
        kind = a.kind if type(a) is Symbol else b.kind
        instruction = (ON_NUMBERS if kind == "number" else ON_INTEGERS)[each.op]
        return f"{name} = {instruction} {self._typed(a, kind)}, {_text(b, kind)}"

    def _neg(self, name: str, _: Symbol, x: Symbol) -> Iterator[str]:
        yield f"{name} = fneg {self._typed(x, 'number')}"

    def _select(self, name: str, each: Symbol, mask: Symbol, *values: Scalar) -> Iterator[str]:
        yes, no = (self._typed(value, each.kind) for value in values)
        yield f"{name} = select {self._typed(mask, 'mask')}, {yes}, {no}"

    def _argument(self, name: str, _: Symbol | None, place: int, of: str = "i64") -> Iterator[str]:
        yield f"{name}.slot = getelementptr i64, ptr %arguments, i64 {place}"
        yield f"{name} = load {of}, ptr {name}.slot, !invariant.load !{{}}"

    def _spread(self, name: str, _: Symbol, count: Symbol | str) -> Iterator[str]:
        value = count if isinstance(count, str) else _text(count, "count")
        yield f"{name}.short = trunc i64 {value} to i32"
        yield splat(name, "i32", f"{name}.short", self._lanes)

    def _position(self, name: str, each: Symbol, first: Symbol) -> Iterator[str]:
        yield f"{name}.first = add i64 {_text(first, 'count')}, %lane"
        yield from self._spread(f"{name}.all", each, f"{name}.first")
        steps = ", ".join(f"i32 {lane}" for lane in range(self._lanes))
        yield f"{name} = add {self._types['bits']} {name}.all, <{steps}>"

    def _load(self, name: str, each: Symbol, memory: Memory, row: Scalar) -> Iterator[str]:
        yield from self._address(name, memory, row)
        if memory.layout == "shared":
            yield f"{name}.value = load float, ptr {name}.at"
            yield splat(name, "float", f"{name}.value", self._lanes)
        elif memory.layout == "flags":
            yield f"{name}.bytes = load <{self._lanes} x i8>, ptr {name}.at, align 1"
            yield f"{name} = icmp ne <{self._lanes} x i8> {name}.bytes, zeroinitializer"
        else:
            yield f"{name} = load {self._types[each.kind]}, ptr {name}.at, align 4"

    def _store(self, name: str, _: Symbol, memory: Memory, row: Scalar, x: Scalar) -> Iterator[str]:
        yield from self._address(name, memory, row)
        if memory.layout == "flags":
            yield f"{name} = zext {self._typed(x, 'mask')} to <{self._lanes} x i8>"
            yield f"store <{self._lanes} x i8> {name}, ptr {name}.at, align 1"
        else:
            yield f"store {self._typed(x, 'number')}, ptr {name}.at, align 4"

    def _gather(self, name: str, _: Symbol, table: Memory, index: Symbol) -> Iterator[str]:
        lanes, number = self._lanes, self._types["number"]
        yield from self._argument(f"{name}.base", None, table.place, "ptr")
        yield f"{name}.at = getelementptr float, ptr {name}.base, {self._typed(index, 'bits')}"
        yield (
            f"{name} = call {number} @llvm.masked.gather.v{lanes}f32.v{lanes}p0(<{lanes} x ptr> "
            f"align 4 {name}.at, {self._typed(True, 'mask')}, {number} zeroinitializer)"
        )

    def _address(self, name: str, memory: Memory, row: Scalar) -> Iterator[str]:
        index = _text(row, "count")
        if memory.layout == "scratch":
            row_type, first = self._types["number"], f"%scratch{memory.place}"
            yield f"{name}.at = getelementptr {row_type}, ptr {first}, i64 {index}"
            return
        yield from self._argument(f"{name}.base", None, memory.place, "ptr")
        if memory.layout == "shared":
            yield f"{name}.at = getelementptr float, ptr {name}.base, i64 {index}"
            return
        element = "i8" if memory.layout == "flags" else "float"
        yield from self._argument(f"{name}.stride", None, memory.place + 1)
        yield f"{name}.first = getelementptr {element}, ptr {name}.base, i64 %lane"
        yield f"{name}.offset = mul i64 {name}.stride, {index}"
        yield f"{name}.at = getelementptr i8, ptr {name}.first, i64 {name}.offset"

    def _loop(self, name: str, _: Symbol, _count: Scalar) -> Iterator[str]:
        self._loops.append(name)
        yield f"br label {name}.before\n{name[1:]}.before:"
        yield f"br label {name}.body\n{name[1:]}.body:"
        yield f"{name} = phi i64 [0, {name}.before], [{name}.next, {name}.again]"

    def _when(self, name: str, _: Symbol, mask: Symbol) -> Iterator[str]:
        yield from self._branch(name, mask, otherwise=f"{name}.end")

    def _leave(self, name: str, _: Symbol, mask: Symbol) -> Iterator[str]:
        yield from self._branch(name, mask, otherwise=f"{self._loops[-1]}.end")

    def _branch(self, name: str, mask: Symbol, otherwise: str) -> Iterator[str]:
        """Go on if the mask is true in any lane."""
        function = f"@llvm.vector.reduce.or.v{self._lanes}i1"
        yield f"{name}.any = call i1 {function}({self._typed(mask, 'mask')})"
        yield f"br i1 {name}.any, label {name}.body, label {otherwise}\n{name[1:]}.body:"

    def _end(self, _name: str, _: Symbol, opening: Symbol) -> Iterator[str]:
        name = f"%v{opening.number}"
        if opening.op == "loop":
            self._loops.pop()
            yield f"br label {name}.again\n{name[1:]}.again:"
            yield f"{name}.next = add i64 {name}, 1"
            yield f"{name}.more = icmp slt i64 {name}.next, {_text(opening.args[0], 'count')}"
            yield f"br i1 {name}.more, label {name}.body, label {name}.end"
        else:
            yield f"br label {name}.end"
        yield f"{name[1:]}.end:"

    def _typed(self, value: Scalar, kind: Kind) -> str:
        return f"{self._types[kind]} {_text(value, kind)}"


def _text(value: Scalar, kind: Kind) -> str:
    return f"%v{value.number}" if type(value) is Symbol else _constant(value + 0, kind)


@cache
def _constant(value: float, kind: Kind) -> str:
    if kind == "number":
        with np.errstate(over="ignore"):
            return f"splat (float 0x{struct.pack('>d', np.float32(value)).hex()})"
    if kind == "count":
        return str(int(value))
    return f"splat (i1 {int(value)})" if kind == "mask" else f"splat (i32 {int(value) % 2**32})"
