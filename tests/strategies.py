"""Random computations that the property tests share."""

from typing import NamedTuple

from hypothesis import strategies as st

import autograd as ag
from autograd import ops


def arity(op):
    """How many operands to try. From Python 3.12, a sum of three terms rounds in its own way."""
    return {ops.dot: 3, ops.add_n: 2, ops.TABLE["take"]: 3}.get(op) or op.arity


def _fan(a, b, c):
    left, right, _unused = a.repeat(3) if isinstance(a, ag.Value) else (a, a, a)
    return left * b + ag.sin(right)


# Each step is defined on all numbers and grows slowly, so that any program stays finite.
SMOOTH = {
    "add": lambda a, b, c: a + b,
    "subtract": lambda a, b, c: a - b,
    "multiply": lambda a, b, c: a * ag.tanh(b),
    "divide": lambda a, b, c: a / (1.5 + b * b),
    "affine": lambda a, b, c: 0.7 - 1.3 * a,
    "negate": lambda a, b, c: -a,
    "cube": lambda a, b, c: ag.sin(a) ** 3,
    "power": lambda a, b, c: (1.5 + ag.cos(a)) ** ag.atan(b),
    "exp": lambda a, b, c: ag.exp(ag.sin(a)),
    "log": lambda a, b, c: ag.log(2 + a * a),
    "log1p": lambda a, b, c: ag.log1p(a * a),
    "sqrt": lambda a, b, c: ag.sqrt(1 + a * a),
    "tan": lambda a, b, c: ag.tan(ag.tanh(a)),
    "sigmoid": lambda a, b, c: ag.sigmoid(a),
    "softplus": lambda a, b, c: ag.softplus(a),
    "dot": lambda a, b, c: ag.dot([a, 0.5], [ag.cos(b), a], c),
    "add_n": lambda a, b, c: ag.add_n([a, b, 0.25, c]),
    "repeat": _fan,
}
KINKED = {
    "abs": lambda a, b, c: abs(a),
    "relu": lambda a, b, c: ag.relu(a),
    "maximum": lambda a, b, c: ag.maximum(a, b),
    "minimum": lambda a, b, c: ag.minimum(a, 0.3),
    "where": lambda a, b, c: ag.where(a, b, c),
}
STEPS = SMOOTH | KINKED


class Program(NamedTuple):
    """A function of three numbers or Values. Each step reads any three earlier results."""

    steps: list[tuple[str, int, int, int]]

    def __call__(self, x, y, z):
        results = [x, y, z]
        for name, *back in self.steps:
            results.append(STEPS[name](*(results[-1 - i % len(results)] for i in back)))
        return results[-1] + 0.5 * results[len(results) // 2]


def _programs(names):
    step = st.tuples(st.sampled_from([*names]), *[st.integers(0, 5)] * 3)
    return st.lists(step, min_size=1, max_size=12).map(Program)


programs = _programs(SMOOTH)
kinked_programs = _programs(STEPS)
numbers = st.floats(-3, 3, allow_subnormal=False)
points = st.tuples(numbers, numbers, numbers)
