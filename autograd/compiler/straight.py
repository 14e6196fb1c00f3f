"""Emit a graph of scalars as straight-line code, one instruction per op."""

from collections import defaultdict
from typing import Any

from autograd.compiler.ir import Code, Operand
from autograd.value import Value

# LLVM's time grows faster than a function's length, so short functions keep it linear.
FUNCTION_LENGTH = 1000
PARAMETERS = "ptr %inputs, ptr %outputs, ptr %scratch"


def emit(inputs: list[Value], order: list[Any], outputs: list[Any]) -> tuple[str, int]:
    """IR that computes the ops in `order`, and the doubles of scratch memory that it needs.

    The output buffer must start as zeros.
    """
    code = Code()
    homes = {x: ("%inputs", i) for i, x in enumerate(inputs)}
    places = defaultdict(list)
    for i, y in enumerate(outputs):
        if type(y) is not float or y:
            places[y].append(i)
    order = [y for y in places if type(y) is float or not y.operation] + order
    last_use = {x: i for i, node in enumerate(order) for x in getattr(node, "inputs", ())}
    registers: dict[Any, Operand] = {}

    def read(x: Any) -> Operand:
        if type(x) is not float and x not in registers:
            registers[x] = code.load(code.at(*homes[x]))
        return x if type(x) is float else registers[x]

    parts = []
    for start in range(0, len(order), FUNCTION_LENGTH):
        end = start + FUNCTION_LENGTH
        for node in order[start:end]:
            if type(node) is not float and node.operation:
                registers[node] = code.apply(node.operation, [*map(read, node.inputs)])
                if last_use.get(node, 0) >= end:
                    homes[node] = "%scratch", len(homes) - len(inputs)
                    code.store(registers[node], code.at(*homes[node]))
            for i in places.get(node, ()):
                code.store(read(node), code.at("%outputs", i))
        parts.append(code.finish(PARAMETERS))
        registers.clear()
    code.lines += [f"call void @{part}({PARAMETERS})" for part in parts]
    code.finish(PARAMETERS, name="run")
    return str(code), len(homes) - len(inputs)
