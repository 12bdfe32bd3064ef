"""Matrix products and transposes for one tile of samples, as LLVM's text.

A BLAS is as fast at the product itself. These can be queued with other kernels, apply the
activation while the result is still in registers, and round alike on any number of threads.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby, product
from typing import Literal

from sdr_os_jit.compiler import native
from sdr_os_jit.compiler.targets import Target
from sdr_os_jit.compiler.vector import attributes, splat
from sdr_os_jit.runtime.kernels import Kernel

Term = tuple[int | str, int]
Finish = Literal["store", "add", "relu", "relu's slope"]


@dataclass(frozen=True)
class Product:
    """`c = a b`. The operands are `a`, `b`, `c` and, for a slope, activations laid out as `c`.

    `a` is read a number at a time, and so may lie either way round. `b` and `c` lie by rows.
    """

    rows: int
    depth: int
    columns: int
    a_strides: tuple[int, int]
    """By row and by depth. Strides count numbers."""
    b_stride: int
    c_stride: int
    finish: Finish = "store"


@cache
def multiplier(shape: Product, target: Target) -> Kernel:
    work = shape.rows * shape.depth * shape.columns // 64
    return Kernel(native.load(lambda: _product_code(shape, target), target, str(shape)), work)


def _product_code(shape: Product, target: Target) -> str:
    """The result is made in blocks that fill the registers, each in one pass over the depth."""
    vectors, rest = divmod(shape.columns, target.lanes)
    widest, lines = 4 if target.registers >= 32 else 2, list[str]()
    strips = [(target.lanes, first * target.lanes, *x) for first, *x in _blocks(vectors, widest)]
    for lanes, first_column, width, across in strips + [(rest, shape.columns - rest, 1, 1)] * bool(
        rest
    ):
        tallest = min(12, (target.registers - width - 2) // width)
        for first_row, height, down in _blocks(shape.rows, tallest):
            block = _Block(shape, lanes, f"%b{len(lines)}", height, width)
            lines += block.loops(first_row, down, first_column, across)
    names = ("a", "b", "c", "activations")[: 3 + (shape.finish == "relu's slope")]
    return _function(names, lines, target)


@cache
def transposer(rows: int, columns: int, target: Target) -> Kernel:
    """From `source` (rows, columns) to `to` (columns, rows). Both sizes are whole vectors."""
    lanes, vector = target.lanes, f"<{target.lanes} x float>"
    body = [
        f"%row = mul i64 %down, {lanes}\n%column = mul i64 %across, {lanes}",
        _element("%from", "%source", ("%row", columns), ("%column", 1)),
        _element("%into", "%to", ("%column", rows), ("%row", 1)),
    ]
    for i in range(lanes):
        body.append(_element(f"%from{i}", "%from", (i, columns)))
        body.append(f"%r0.{i} = load {vector}, ptr %from{i}, align 4")
    # Interleaving the first half of the vectors with the second, log2(lanes) times, transposes.
    rounds, half = lanes.bit_length() - 1, lanes // 2
    for done, i in product(range(rounds), range(lanes)):
        picks = [i % 2 * half + lane // 2 + lane % 2 * lanes for lane in range(lanes)]
        pair = ", ".join(f"{vector} %r{done}.{i // 2 + offset}" for offset in (0, half))
        mask = ", ".join(f"i32 {pick}" for pick in picks)
        body.append(f"%r{done + 1}.{i} = shufflevector {pair}, <{lanes} x i32> <{mask}>")
    for i in range(lanes):
        body.append(_element(f"%into{i}", "%into", (i, rows)))
        body.append(f"store {vector} %r{rounds}.{i}, ptr %into{i}, align 4")
    loops = _loop("%down", rows // lanes, _loop("%across", columns // lanes, body))
    return Kernel(native.load(_function(("source", "to"), loops, target), target), 4 * rows)


@dataclass(frozen=True)
class _Block:
    shape: Product
    lanes: int
    name: str
    height: int
    width: int
    """In vectors."""

    def loops(self, first_row: int, down: int, first_column: int, across: int) -> list[str]:
        shape, name, lanes = self.shape, self.name, self.lanes
        row: list[Term] = [(f"{name}.down", self.height), (first_row, 1)]
        column: list[Term] = [(f"{name}.across", self.width * lanes), (first_column, 1)]
        place = [(index, size * shape.c_stride) for index, size in row] + column
        body = [
            _element(f"{name}.a", "%a", *((i, size * shape.a_strides[0]) for i, size in row)),
            _element(f"{name}.b", "%b", *column),
            _element(f"{name}.c", "%c", *place),
            _element(f"{name}.h", "%activations" if "slope" in shape.finish else "%c", *place),
            *self._sums(),
            *self._finish(),
        ]
        return _loop(f"{name}.across", across, _loop(f"{name}.down", down, body))

    def _sums(self) -> list[str]:
        shape, name, vector = self.shape, self.name, f"<{self.lanes} x float>"
        k, phis = f"{name}.k", list[str]()
        body = [
            _element(f"{name}.ak", f"{name}.a", (k, shape.a_strides[1])),
            _element(f"{name}.bk", f"{name}.b", (k, shape.b_stride)),
        ]
        for j in range(self.width):
            body.append(_element(f"{name}.b{j}.at", f"{name}.bk", (j, self.lanes)))
            body.append(f"{name}.b{j} = load {vector}, ptr {name}.b{j}.at, align 4")
        for i in range(self.height):
            a = f"{name}.a{i}"
            body.append(_element(f"{a}.at", f"{name}.ak", (i, shape.a_strides[0])))
            body += [f"{a}.x = load float, ptr {a}.at", splat(a, "float", f"{a}.x", self.lanes)]
            for j in range(self.width):
                total = f"{name}.s{i}.{j}"
                sources = f"[zeroinitializer, {k}.before], [{total}, {k}.again]"
                phis.append(f"{total}.old = phi {vector} {sources}")
                operands = ", ".join(f"{vector} {x}" for x in (a, f"{name}.b{j}", f"{total}.old"))
                body.append(f"{total} = call {vector} @llvm.fmuladd.v{self.lanes}f32({operands})")
        return _loop(k, shape.depth, phis + body)

    def _finish(self) -> Iterator[str]:
        name, finish, vector = self.name, self.shape.finish, f"<{self.lanes} x float>"
        for i, j in product(range(self.height), range(self.width)):
            total, place = f"{name}.s{i}.{j}", ((i, self.shape.c_stride), (j, self.lanes))
            result = total if finish == "store" else f"{total}.new"
            yield _element(f"{total}.at", f"{name}.c", *place)
            if finish in ("add", "relu's slope"):
                yield _element(f"{total}.there", f"{name}.h", *place)
                yield f"{total}.other = load {vector}, ptr {total}.there, align 4"
            if finish == "add":
                yield f"{result} = fadd {vector} {total}, {total}.other"
            elif finish != "store":
                test = (
                    f"olt {vector} {total}" if finish == "relu" else f"ole {vector} {total}.other"
                )
                yield f"{total}.is.off = fcmp {test}, zeroinitializer"
                choices = f"{vector} zeroinitializer, {vector} {total}"
                yield f"{result} = select <{self.lanes} x i1> {total}.is.off, {choices}"
            yield f"store {vector} {result}, ptr {total}.at, align 4"


def _blocks(size: int, most: int) -> Iterator[tuple[int, int, int]]:
    """`size` in the fewest pieces, of two lengths at most: each run's start, length and count."""
    pieces, start = -(-size // most), 0
    for length, run in groupby((size + i) // pieces for i in range(pieces)):
        count = len(list(run))
        yield start, length, count
        start += length * count


def _element(name: str, base: str, *terms: Term) -> str:
    """The address of a number, whose index is a sum of products."""
    lines = []
    for number, (index, size) in enumerate(terms, 1):
        at = name if number == len(terms) else f"{name}.{number}."
        lines.append(f"{at} = getelementptr [{size} x float], ptr {base}, i64 {index}")
        base = at
    return "\n".join(lines)


def _loop(counter: str, times: int, body: list[str]) -> list[str]:
    label = counter[1:]
    return [
        f"br label {counter}.before\n{label}.before:\nbr label {counter}.body\n{label}.body:",
        f"{counter} = phi i64 [0, {counter}.before], [{counter}.next, {counter}.again]",
        *body,
        f"br label {counter}.again\n{label}.again:\n{counter}.next = add nuw i64 {counter}, 1",
        f"{counter}.more = icmp ne i64 {counter}.next, {times}",
        f"br i1 {counter}.more, label {counter}.body, label {counter}.end\n{label}.end:",
    ]


def _function(operands: tuple[str, ...], body: list[str], target: Target) -> str:
    """Each operand takes two arguments, of which these kernels use only the address."""
    lines = ["define void @kernel(ptr %arguments, i64 %count) #0 {"]
    for place, name in enumerate(operands):
        lines.append(f"%{name}.slot = getelementptr i64, ptr %arguments, i64 {2 * place}")
        lines.append(f"%{name} = load ptr, ptr %{name}.slot")
    return "\n".join([*lines, *body, "ret void\n}", attributes(target)])
