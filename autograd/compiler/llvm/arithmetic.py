"""The instructions for each lowered op."""

from collections.abc import Callable, Sequence

from autograd import ops
from autograd.compiler import elementary, further
from autograd.compiler.llvm.code import Code, Operand, double, literal, splat
from autograd.support.calling import Function
from autograd.support.listening import TraceError

INSTRUCTIONS: dict[Function, str] = {
    ops.add: "fadd",
    ops.subtract: "fsub",
    ops.multiply: "fmul",
    ops.divide: "fdiv",
    ops.negative: "fneg",
}
INTRINSICS: dict[Function, str] = {
    ops.absolute: "fabs",
    ops.sqrt: "sqrt",
    **{ops.TABLE[name]: name for name in ("copysign", "floor", "ceil", "trunc", "rint")},
    elementary.multiply_add: "fmuladd",
}
C_LIBRARY: dict[Function, str] = {
    **{op: name for op, name in further.C_LIBRARY.items()},
    ops.power: "pow",
    **{op: op.name for op in (ops.exp, ops.log, ops.log1p, ops.tanh)},
    **{op: op.name for op in (ops.sin, ops.cos, ops.tan, ops.atan)},
}
FAR: dict[Function, str] = {elementary.far_sin: "sin", elementary.far_cos: "cos"}
CHOICES: dict[Function, str] = {ops.where: "ogt", elementary.if_zero: "oeq"}  # tests against 0
EXTREMES: dict[Function, str] = {ops.maximum: "ogt", ops.minimum: "olt"}


def apply(code: Code, op: Function, operands: Sequence[Operand], lanes: int = 1) -> str:
    """The value of `op`, on `lanes` numbers at once."""
    kind, names = double(lanes), [literal(x, lanes) for x in operands]
    if op in INSTRUCTIONS:
        return code.emit(f"{INSTRUCTIONS[op]} {kind} {', '.join(names)}")
    a, b = names[0], names[-1]
    if op is ops.positive:
        return a
    if op in INTRINSICS:
        name = f"llvm.{INTRINSICS[op]}.{f'v{lanes}' * (lanes > 1)}f64"
        return code.call(name, kind, *[(kind, x) for x in names])
    if op in C_LIBRARY:
        return _call_by_lane(code, C_LIBRARY[op], names, lanes)
    if op in FAR:
        return _call_if_far(code, FAR[op], a, b, lanes)
    if op in CHOICES:
        test = code.emit(f"fcmp {CHOICES[op]} {kind} {a}, {literal(0.0, lanes)}")
        return code.select(test, names[1], b, lanes)
    if op in EXTREMES:
        best = code.select(code.emit(f"fcmp {EXTREMES[op]} {kind} {a}, {b}"), a, b, lanes)
        return code.select(code.emit(f"fcmp uno {kind} {a}, {a}"), a, best, lanes)  # NaN passes on
    if op in BIT_TRICKS:
        return BIT_TRICKS[op](code, a, lanes)
    raise TraceError(f"the op {op.name} cannot be compiled: run without jit")


def _two_to(code: Code, n: str, lanes: int) -> str:
    """Put n + 1023 in the low bits, then shift it into the exponent."""
    kind, whole = double(lanes), double(lanes, "i64")
    biased = apply(code, ops.add, [n, elementary.ROUNDER + 1023], lanes)
    bits = code.emit(f"bitcast {kind} {biased} to {whole}")
    bits = code.emit(f"shl {whole} {bits}, {splat('52', lanes, 'i64')}")
    return code.emit(f"bitcast {whole} {bits} to {kind}")


def _exponent(code: Code, x: str, lanes: int) -> str:
    """Shift the exponent into the low bits of 2⁵², where it counts in ones."""
    kind, whole = double(lanes), double(lanes, "i64")
    bits = code.emit(f"bitcast {kind} {x} to {whole}")
    bits = code.emit(f"lshr {whole} {bits}, {splat('52', lanes, 'i64')}")
    bits = code.emit(f"or {whole} {bits}, {splat(str(1023 + 52 << 52), lanes, 'i64')}")
    biased = code.emit(f"bitcast {whole} {bits} to {kind}")
    return apply(code, ops.subtract, [biased, 2.0**52 + 1023], lanes)


BIT_TRICKS: dict[Function, Callable[[Code, str, int], str]] = {
    elementary.two_to: _two_to,
    elementary.exponent: _exponent,
}


def _call_if_far(code: Code, function: str, x: str, near: str, lanes: int) -> str:
    kind, tests = double(lanes), double(lanes, "i1")
    result, size = code.variable(kind, near), apply(code, ops.absolute, [x], lanes)
    is_far = code.emit(f"fcmp ogt {kind} {size}, {literal(elementary.FAR, lanes)}")
    bits = code.emit(f"bitcast {tests} {is_far} to i{lanes}")
    with code.only_if(code.emit(f"icmp ne i{lanes} {bits}, 0")):
        result.set(code.select(is_far, _call_by_lane(code, function, [x], lanes), near, lanes))
    return result.get()


def _call_by_lane(code: Code, function: str, names: list[str], lanes: int) -> str:
    if lanes == 1:
        return code.call(function, "double", *[("double", x) for x in names])
    kind, result = double(lanes), "poison"
    for lane in range(lanes):
        parts = [code.emit(f"extractelement {kind} {x}, i32 {lane}") for x in names]
        part = _call_by_lane(code, function, parts, 1)
        result = code.emit(f"insertelement {kind} {result}, double {part}, i32 {lane}")
    return result
