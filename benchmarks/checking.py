"""How often gradcheck's verdicts are true, beside torch.autograd.gradcheck on the same cases.

Usage: python benchmarks/checking.py [seed]

A case is `output_scale * g(x / input_scale)` at a random point, with both scales from 1e-9 to 1e9.
PyTorch's checker runs with its defaults, in float64, on the same values and gradients as ours.
"""

import random
import sys
import warnings
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch
from timing import row, table

import autograd as ag
from autograd import ops

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from strategies import SMOOTH, STEPS, Program

SINGLE = ["exp", "log", "log1p", "sqrt", "sin", "cos", "tan", "atan", "tanh", "sigmoid", "softplus"]
SINGLE += ["add", "subtract", "multiply", "divide", "power"]
POSITIVE = {"log", "log1p", "sqrt", "power"}


def scaled(g, point, rng):
    inner, outer = (10 ** rng.uniform(-9, 9) for _ in range(2))
    return lambda *xs: outer * g(*[x / inner for x in xs]), [u * inner for u in point]


def one_op(rng):
    name = rng.choice(SINGLE)
    op = ops.TABLE[name]
    return op, [rng.uniform(0.01 if name in POSITIVE else -4, 4) for _ in range(op.arity)]


def graph(rng, steps=SMOOTH):
    size = rng.randint(3, 25)
    program = [(rng.choice([*steps]), *rng.choices(range(6), k=3)) for _ in range(size)]
    return Program(program), [rng.uniform(-3, 3) for _ in range(3)]


def unscaled_graph(rng):
    """Each input has a scale of its own, which the function does not undo."""
    g, point = graph(rng)
    return g, [u * 10 ** rng.uniform(-9, 9) for u in point]


def near_kinks(rng):
    g, _ = graph(rng, [*STEPS, *[name for name in STEPS if name not in SMOOTH] * 3])
    offsets = [rng.choice([0, 1, -1]) * 10 ** rng.uniform(-16, -1) for _ in range(3)]
    return scaled(g, [rng.choice([0.0, 0.0, 0.3]) + offset for offset in offsets], rng)


def cancelling(rng):
    g, point = graph(rng)
    offset = 10 ** rng.uniform(0, 16)
    return scaled(lambda *xs: (g(*xs) + offset) - offset, point, rng)


def ripple(rng):
    frequency = 10 ** rng.uniform(0, 16)
    height = 10 ** rng.uniform(-2, 2) / frequency
    return scaled(lambda x: x + height * ag.sin(frequency * x), [rng.uniform(-3, 3)], rng)


def slopes(f, point):
    return ag.grad(f, tuple(range(len(point))))(*point)


@contextmanager
def broken(op, index, factor):
    rules = op.partials
    op.partials = lambda *at: [p * (factor if i == index else 1) for i, p in enumerate(rules(*at))]
    try:
        yield
    finally:
        op.partials = rules


def faulty(make, rng, factor=1.0001):
    """A case with one rule scaled by `factor`, where that matters: at least a tenth of the fault
    reaches some derivative, which is not saturated (it is over 1e-4 before scaling)."""
    while True:
        g, point = make(rng)
        op = g if isinstance(g, ops.Op) else ops.TABLE[rng.choice(SINGLE)]
        index, true = rng.randrange(op.arity), slopes(g, point)
        with broken(op, index, factor):
            pairs = zip(true, slopes(g, point))
        if any(abs(a) > 1e-4 and abs(b / a - 1) > abs(factor - 1) / 10 for a, b in pairs):
            return *scaled(g, point, rng), broken(op, index, factor)


def ours(f, point, by_hand):
    gradient = (lambda xs: slopes(f, xs)) if by_hand else None
    try:
        report = ag.gradcheck(lambda xs: f(*xs), point, gradient=gradient)
    except ag.GradcheckError:
        return "wrong"
    return "right" if report else "inconclusive"


def pytorch(f, point):
    class Wrapped(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.point = x.tolist()
            return x.new_tensor(f(*context.point))

        @staticmethod
        def backward(context, grad):
            return None if grad is None else grad * grad.new_tensor(slopes(f, context.point))

    x = torch.tensor(point, dtype=torch.float64, requires_grad=True)
    return "right" if torch.autograd.gradcheck(Wrapped.apply, x, raise_exception=False) else "wrong"


def correct(make):
    return lambda rng: (*make(rng), nullcontext())


def rescaled(make):
    return correct(lambda rng: scaled(*make(rng), rng))


FAMILIES = [  # name, cases, maker, whether the checker sees only numbers
    ("correct, smooth: one op", 3000, rescaled(one_op), False),
    ("correct, smooth: random graph", 4000, rescaled(graph), False),
    ("correct, smooth: random graph, `gradient=`", 1000, rescaled(graph), True),
    ("correct, hard: at or near kinks", 2000, correct(near_kinks), False),
    ("correct, hard: at or near kinks, `gradient=`", 500, correct(near_kinks), True),
    ("correct, hard: raw inputs of mixed scales", 1000, correct(unscaled_graph), False),
    ("correct, hard: raw inputs, `gradient=`", 500, correct(unscaled_graph), True),
    ("correct, hard: offset up to 1e16 cancels", 1000, correct(cancelling), False),
    ("correct, hard: fast ripple on a slope", 500, correct(ripple), False),
    ("off by 0.01%: one op", 1500, lambda rng: faulty(one_op, rng), False),
    ("off by 0.01%: one rule in a random graph", 1000, lambda rng: faulty(graph, rng), False),
    ("off by 0.01%: the same, `gradient=`", 500, lambda rng: faulty(graph, rng), True),
    ("rule returns 0: one op", 500, lambda rng: faulty(one_op, rng, 0.0), False),
    ("rule returns 0: in a random graph", 500, lambda rng: faulty(graph, rng, 0.0), False),
    # Here f is often exactly constant in floats, and without a graph nothing shows that it rounds.
    ("correct, but offset up to 1e16 cancels, `gradient=`", 500, correct(cancelling), True),
]


def main(seed):
    warnings.simplefilter("ignore")
    table("cases", "count", "right", "inconclusive", "wrong", "PyTorch right", "PyTorch wrong")
    for name, count, make, by_hand in FAMILIES:
        rng, mine, theirs = random.Random(f"{seed} {name}"), Counter(), Counter()
        for _ in range(count):
            f, point, fault = make(rng)
            with fault:
                mine[ours(f, point, by_hand)] += 1
                theirs[pytorch(f, point)] += 1
        counts = [mine["right"], mine["inconclusive"], mine["wrong"]]
        counts += [theirs["right"], theirs["wrong"]]
        row(name, count, *[f"{n / count:.2%}" if n else "0" for n in counts])


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "0")
