"""Write LLVM's intermediate representation as text: ops, loads, stores and loops over doubles."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

from autograd import ops
from autograd.compiler import further, lowering

ARITHMETIC = {ops.add: "fadd", ops.subtract: "fsub", ops.multiply: "fmul", ops.divide: "fdiv"}
INTRINSICS = {
    ops.absolute: "fabs",
    ops.sqrt: "sqrt",
    lowering.copysign: "copysign",
    lowering.multiply_add: "fmuladd",
}
C_LIBRARY = (
    further.C_LIBRARY
    | {ops.power: "pow"}
    | {
        op: op.name
        for op in (ops.exp, ops.log, ops.log1p, ops.sin, ops.cos, ops.tan, ops.atan, ops.tanh)
    }
)
Operand = str | float  # a register's name, or a constant


def double(lanes: int) -> str:
    return "double" if lanes == 1 else f"<{lanes} x double>"


def literal(x: Operand, lanes: int) -> str:
    if isinstance(x, str):
        return x
    bits = "0x" + struct.pack(">d", x).hex()
    return bits if lanes == 1 else f"splat (double {bits})"


class Code:
    """One module. Functions are written one at a time, and each ends with `finish`."""

    def __init__(self) -> None:
        self.declarations: dict[str, None] = {}
        self.functions: dict[str, str] = {}  # each one's name, by its text
        self.variables: list[str] = []
        self.lines: list[str] = []

    def __str__(self) -> str:
        definitions = [
            f"define {'external' if name == 'run' else 'internal'} void @{name}{text}"
            for text, name in self.functions.items()
        ]
        return "\n".join([*self.declarations, *definitions])

    def finish(self, parameters: str, attributes: str = "", name: str = "") -> str:
        """The name of the function just written, or of an earlier one with the same text."""
        head = f"({parameters}) nounwind {attributes} {{"
        text = "\n".join([head, *self.variables, *self.lines, "ret void }"])
        self.variables, self.lines = [], []
        return self.functions.setdefault(text, name or f"part{len(self.functions)}")

    def emit(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def call(self, function: str, result: str, *arguments: tuple[str, str]) -> str:
        kinds = ", ".join(kind for kind, _ in arguments)
        self.declarations[f"declare {result} @{function}({kinds})"] = None
        return self.emit(f"call {result} @{function}({', '.join(map(' '.join, arguments))})")

    def apply(self, op: ops.Op, operands: Sequence[Operand], lanes: int = 1) -> str:
        """The value of a lowered op, on `lanes` numbers at once."""
        kind, names = double(lanes), [literal(x, lanes) for x in operands]
        a, b = names[0], names[-1]
        if op in ARITHMETIC:
            return self.emit(f"{ARITHMETIC[op]} {kind} {a}, {b}")
        if op is ops.positive:
            return a
        if op is ops.negative:
            return self.emit(f"fneg {kind} {a}")
        if op in INTRINSICS:
            name = f"llvm.{INTRINSICS[op]}.{f'v{lanes}' * (lanes > 1)}f64"
            return self.call(name, kind, *[(kind, x) for x in names])
        if op in C_LIBRARY:
            return self._call_by_lane(C_LIBRARY[op], names, lanes)
        if op is lowering.two_to:  # put n + 1023 in the low bits, then shift it into the exponent
            whole = kind.replace("double", "i64")
            biased = self.apply(ops.add, [a, lowering.ROUNDER + 1023], lanes)
            bits = self.emit(f"bitcast {kind} {biased} to {whole}")
            bits = self.emit(f"shl {whole} {bits}, {52 if lanes == 1 else 'splat (i64 52)'}")
            return self.emit(f"bitcast {whole} {bits} to {kind}")
        if op in (ops.maximum, ops.minimum):
            best = self._select("ogt" if op is ops.maximum else "olt", a, b, a, b, kind)
            return self._select("uno", a, a, a, best, kind)  # a NaN on either side is passed on
        test = {ops.where: "ogt", lowering.if_zero: "oeq"}[op]
        return self._select(test, a, literal(0.0, lanes), names[1], b, kind)

    def _select(self, test: str, left: str, right: str, yes: str, no: str, kind: str) -> str:
        flag = self.emit(f"fcmp {test} {kind} {left}, {right}")
        return self.emit(f"select {kind.replace('double', 'i1')} {flag}, {kind} {yes}, {kind} {no}")

    def _call_by_lane(self, function: str, names: list[str], lanes: int) -> str:
        if lanes == 1:
            return self.call(function, "double", *[("double", x) for x in names])
        kind, result = double(lanes), "poison"
        for lane in range(lanes):
            parts = [self.emit(f"extractelement {kind} {x}, i32 {lane}") for x in names]
            part = self._call_by_lane(function, parts, 1)
            result = self.emit(f"insertelement {kind} {result}, double {part}, i32 {lane}")
        return result

    def sum_lanes(self, vector: str, lanes: int) -> str:
        if lanes == 1:
            return vector
        start, name = ("double", "-0.0"), f"llvm.vector.reduce.fadd.v{lanes}f64"
        total = self.call(name, "double", start, (double(lanes), vector))
        self.lines[-1] = self.lines[-1].replace("call", "call reassoc")  # in any order
        return total

    def at(self, base: Any, index: int | str, stride: int = 1) -> Any:
        """The address `index × stride` doubles past `base`. A constant is the same everywhere."""
        if type(base) is float or index == 0 or stride == 0:
            return base
        return self.emit(f"getelementptr inbounds [{stride} x double], ptr {base}, i64 {index}")

    def load(self, address: Operand, lanes: int = 1, stride: int = 1) -> Operand:
        """`lanes` doubles in a row, or with a stride of 0 one double in every lane."""
        if not isinstance(address, str):
            return address
        if stride or lanes == 1:
            return self.emit(f"load {double(lanes)}, ptr {address}, align 8")
        one = self.emit(f"load <1 x double>, ptr {address}, align 8")
        mask = f"<{lanes} x i32> zeroinitializer"
        return self.emit(f"shufflevector <1 x double> {one}, <1 x double> poison, {mask}")

    def first_lanes(self, x: Operand, lanes: int, kept: int) -> Operand:
        if kept == lanes or not isinstance(x, str):
            return x
        if kept == 1:
            return self.emit(f"extractelement {double(lanes)} {x}, i32 0")
        mask = f"<{kept} x i32> <{', '.join(f'i32 {i}' for i in range(kept))}>"
        return self.emit(f"shufflevector {double(lanes)} {x}, {double(lanes)} poison, {mask}")

    def index(self, table: str, position: int | str) -> str:
        """An entry of a table of 64-bit integers."""
        return self.emit(f"load i64, ptr {self.at(table, position)}")

    def store(self, x: Operand, address: str, lanes: int = 1) -> None:
        self.lines.append(f"store {double(lanes)} {literal(x, lanes)}, ptr {address}, align 8")

    def variable(self, kind: str) -> str:
        """The address of a local variable, which LLVM keeps in a register."""
        self.variables.append(f"%local{len(self.variables)} = alloca {kind}")
        return self.variables[-1].split()[0]

    def loop(self, end: int | str, step: int = 1) -> Iterator[str]:
        """What is written in a `for` over this runs at 0, step, ... below `end`, at least once."""
        counter, label = self.variable("i64"), f"loop{len(self.lines)}"
        self.lines += [f"store i64 0, ptr {counter}", f"br label %{label}", f"{label}:"]
        yield (index := self.emit(f"load i64, ptr {counter}"))
        following = self.emit(f"add nuw nsw i64 {index}, {step}")
        more = self.emit(f"icmp ult i64 {following}, {end}")
        self.lines += [f"store i64 {following}, ptr {counter}"]
        self.lines += [f"br i1 {more}, label %{label}, label %{label}.end", f"{label}.end:"]

    def spans(self, total: int, size: int) -> Iterator[tuple[int | str, int]]:
        """Cover `total` exactly with (start, length): a loop of whole spans, then what is left."""
        whole = total - total % size
        for start in self.loop(whole, size) if whole > size else [0] if whole else []:
            yield start, size
        if total > whole:
            yield whole, total - whole
