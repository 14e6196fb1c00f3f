"""Write IR as text: functions, loads, stores and loops over doubles.

Pointers carry their types, and constant vectors are written in full, as LLVM 15 needs.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from autograd.compiler.blocks import Doubles
from autograd.compiler.routes import Indices

Operand = str | float  # a register's name, or a constant
Address = str | float  # a pointer's name, or the constant that is found at every address
Index = str | int


def double(lanes: int, kind: str = "double") -> str:
    return kind if lanes == 1 else f"<{lanes} x {kind}>"


def splat(text: str, lanes: int, kind: str = "double") -> str:
    return text if lanes == 1 else f"<{', '.join([f'{kind} {text}'] * lanes)}>"


def literal(x: Operand, lanes: int) -> str:
    return x if isinstance(x, str) else splat("0x" + struct.pack(">d", x).hex(), lanes)


class Module:
    """Functions, and the numbers of the buffer "constants". Equal ones are kept only once."""

    def __init__(self) -> None:
        self.declarations: dict[str, None] = {}
        self.functions: dict[str, str] = {}  # each one's name, by its text
        self.constants: dict[bytes, int] = {}  # each array's offset
        self.end = 0

    def __str__(self) -> str:
        definitions = [
            f"define {'external' if name == 'run' else 'internal'} void @{name}{text}"
            for text, name in self.functions.items()
        ]
        return "\n".join([*self.declarations, *definitions])

    def keep(self, array: Doubles | Indices) -> int:
        """The array's offset among the constants, each of which starts a cache line."""
        data = array.tobytes() + bytes(-array.nbytes % 64)
        if data not in self.constants:
            self.constants[data] = self.end
            self.end += len(data) // 8
        return self.constants[data]

    def constant_numbers(self) -> Doubles:
        return np.frombuffer(b"".join(self.constants))


class Code:
    """One function's body."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.variables: list[str] = []
        self.lines: list[str] = []

    def finish(self, parameters: Sequence[str], attributes: str = "", name: str = "") -> str:
        """The name of this function, or of an earlier one with the same text."""
        head = f"({', '.join(parameters)}) nounwind {attributes} {{"
        text = "\n".join([head, *self.variables, *self.lines, "ret void }"])
        return self.module.functions.setdefault(text, name or f"part{len(self.module.functions)}")

    def emit(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def run(self, function: str, pointers: Sequence[str]) -> None:
        """Call a function of this module."""
        self.lines.append(f"call void @{function}({', '.join(f'double* {x}' for x in pointers)})")

    def call(self, function: str, result: str, *arguments: tuple[str, str], flags: str = "") -> str:
        """Call a function of LLVM or of the C library, on (type, operand) pairs."""
        kinds = ", ".join(kind for kind, _ in arguments)
        self.module.declarations[f"declare {result} @{function}({kinds})"] = None
        return self.emit(
            f"call {flags} {result} @{function}({', '.join(map(' '.join, arguments))})"
        )

    def select(self, test: str, yes: str, no: str, lanes: int = 1) -> str:
        kind = double(lanes)
        return self.emit(f"select {double(lanes, 'i1')} {test}, {kind} {yes}, {kind} {no}")

    def sum_lanes(self, vector: Operand, lanes: int) -> Operand:
        if lanes == 1:
            return vector
        name, start = f"llvm.vector.reduce.fadd.v{lanes}f64", ("double", "-0.0")
        terms = double(lanes), literal(vector, lanes)
        return self.call(name, "double", start, terms, flags="reassoc")  # in any order

    def at(self, base: Address, index: Index, stride: int = 1) -> Address:
        """The address `index × stride` doubles past `base`."""
        if not isinstance(base, str) or index == 0 or stride == 0:
            return base
        if isinstance(index, int):
            index *= stride
        elif stride != 1:
            index = self.emit(f"mul nsw i64 {index}, {stride}")
        return self.emit(f"getelementptr inbounds double, double* {base}, i64 {index}")

    def load(self, address: Address, lanes: int = 1, stride: int = 1) -> Operand:
        """`lanes` doubles in a row, or with a stride of 0 one double in every lane."""
        if not isinstance(address, str):
            return address
        if stride or lanes == 1:
            kind = double(lanes)
            return self.emit(f"load {kind}, {self._pointer(address, kind)}, align 8")
        return self.spread(self.load(address), lanes)

    def store(self, x: Operand, address: Address, lanes: int = 1) -> None:
        kind = double(lanes)
        pointer = self._pointer(address, kind)
        self.lines.append(f"store {kind} {literal(x, lanes)}, {pointer}, align 8")

    def index(self, table: Address, position: Index) -> str:
        """An entry of a table of 64-bit integers."""
        return self.emit(f"load i64, {self._pointer(self.at(table, position), 'i64')}")

    def spread(self, x: Operand, lanes: int) -> Operand:
        """One double in every lane."""
        if lanes == 1 or not isinstance(x, str):
            return x
        kind = double(lanes)
        one = self.emit(f"insertelement {kind} poison, double {x}, i32 0")
        return self.emit(
            f"shufflevector {kind} {one}, {kind} poison, <{lanes} x i32> zeroinitializer"
        )

    def first_lanes(self, x: Operand, lanes: int, kept: int) -> Operand:
        if kept == lanes or not isinstance(x, str):
            return x
        if kept == 1:
            return self.emit(f"extractelement {double(lanes)} {x}, i32 0")
        mask = f"<{kept} x i32> <{', '.join(f'i32 {i}' for i in range(kept))}>"
        return self.emit(f"shufflevector {double(lanes)} {x}, {double(lanes)} poison, {mask}")

    def variable(self, kind: str, start: str) -> Variable:
        self.variables.append(f"%local{len(self.variables)} = alloca {kind}")
        variable = Variable(self, kind, f"%local{len(self.variables) - 1}")
        variable.set(start)
        return variable

    def loop(self, end: Index, step: int = 1) -> Iterator[str]:
        """What is written in a `for` over this runs at 0, step, ... below `end`, at least once."""
        counter, label = self.variable("i64", "0"), f"loop{len(self.lines)}"
        self.lines += [f"br label %{label}", f"{label}:"]
        yield (index := counter.get())
        counter.set(following := self.emit(f"add nuw nsw i64 {index}, {step}"))
        more = self.emit(f"icmp ult i64 {following}, {end}")
        self.lines += [f"br i1 {more}, label %{label}, label %{label}.end", f"{label}.end:"]

    @contextmanager
    def only_if(self, test: str) -> Iterator[None]:
        label = f"if{len(self.lines)}"
        self.lines += [f"br i1 {test}, label %{label}, label %{label}.end", f"{label}:"]
        yield
        self.lines += [f"br label %{label}.end", f"{label}.end:"]

    def spans(self, total: int, size: int) -> Iterator[tuple[Index, int]]:
        """Cover `total` exactly with (start, length): a loop of whole spans, then what is left."""
        whole = total - total % size
        for start in self.loop(whole, size) if whole > size else [0] if whole else []:
            yield start, size
        if total > whole:
            yield whole, total - whole

    def each(self, total: int) -> Iterator[Index]:
        return (index for index, _ in self.spans(total, 1))

    def _pointer(self, address: Address, kind: str) -> str:
        if kind != "double":
            address = self.emit(f"bitcast double* {address} to {kind}*")
        return f"{kind}* {address}"


class Variable:
    """A local variable, which LLVM keeps in a register."""

    def __init__(self, code: Code, kind: str, name: str) -> None:
        self.code, self.kind, self.name = code, kind, name

    def get(self) -> str:
        return self.code.emit(f"load {self.kind}, {self.kind}* {self.name}")

    def set(self, x: str) -> None:
        self.code.lines.append(f"store {self.kind} {x}, {self.kind}* {self.name}")
