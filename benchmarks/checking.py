"""How often gradcheck's verdicts are true, beside those of PyTorch's and JAX's checkers.

Usage: python benchmarks/checking.py [seed] [times as many cases]

At ordinary scales, inputs are within ±4 and are used as they are. At extreme scales, a case is
`output_scale * g(x / input_scale)`, with both scales from 1e-9 to 1e9. The peers are
`torch.autograd.gradcheck` and `jax.test_util.check_grads` (first order, reverse mode) at their
defaults, on the same values and gradients as ours. They pass or fail, so "fails" counts as wrong.
"""

import random
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import torch
from jax.test_util import check_grads
from timing import row, table

import autograd as ag
import nn
from autograd import ops
from autograd.backward import topological_order

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from strategies import SMOOTH, STEPS, Program

OPS = ["exp", "log", "log1p", "sqrt", "sin", "cos", "tan", "atan", "tanh", "sigmoid", "softplus"]
OPS += ["add", "subtract", "multiply", "divide", "power"]
POSITIVE = {"log", "log1p", "sqrt", "power"}


class Case(NamedTuple):
    """A function of an array, with its gradient. `on_values` is the same function for Values."""

    f: Callable
    gradient: Callable
    point: np.ndarray
    on_values: Callable | None = None
    fault: AbstractContextManager = nullcontext()


# Functions, each with a point.


def scaled(g, point, rng):
    inner, outer = (10 ** rng.uniform(-9, 9) for _ in range(2))
    return lambda *xs: outer * g(*[x / inner for x in xs]), [u * inner for u in point]


def one_op(rng):
    name = rng.choice(OPS)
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


def plant(make, rng, factor):
    """A function and a rule to scale by `factor`, where that matters: at least a tenth of the
    fault reaches some derivative, which is not saturated (it is over 1e-4 before scaling)."""
    while True:
        g, point = make(rng)
        op = g if isinstance(g, ops.Op) else ops.TABLE[rng.choice(OPS)]
        index, true = rng.randrange(op.arity), slopes(g, point)
        with broken(op, index, factor):
            pairs = zip(true, slopes(g, point))
        if any(abs(a) > 1e-4 and abs(b / a - 1) > abs(factor - 1) / 10 for a, b in pairs):
            return g, point, op, index


# Makers of cases.


def cases(make, form, factor=None, extreme=False):
    def case(rng):
        g, point, *rule = plant(make, rng, factor) if factor is not None else make(rng)
        g, point = scaled(g, point, rng) if extreme else (g, point)
        return form(g, point)._replace(fault=broken(*rule, factor) if rule else nullcontext())

    return case


def by_hand(g, point):
    return Case(
        lambda x: g(*x.tolist()), lambda x: np.array(slopes(g, x.tolist())), np.array(point)
    )


def on_values(g, point):
    return by_hand(g, point)._replace(on_values=lambda xs: g(*xs))


def in_float32(g, point):
    """The graph of `g`, run with every constant, result, partial and sum rounded to float32."""
    single, leaves = np.float32, [*map(ag.Value, point)]
    order = [node for node in topological_order([g(*leaves)]) if node.op]

    def forward(x):
        values, points = {leaf.serial: u for leaf, u in zip(leaves, x.tolist())}, []
        for node in order:
            xs = [float(single(u)) if type(u) is float else values[u.serial] for u in node.inputs]
            values[node.serial] = y = float(single(node.operation.value(*xs)))
            points.append((y, *xs))
        return points

    def gradient(x):
        grads = Counter({order[-1].serial: single(1)})
        for node, at in zip(order[::-1], forward(x)[::-1]):
            for u, partial in zip(node.inputs, node.operation.partials(*at)):
                if type(u) is not float:
                    grads[u.serial] += grads[node.serial] * single(partial)
        return np.array([grads[leaf.serial] for leaf in leaves], single)

    return Case(lambda x: single(forward(x)[-1][0]), gradient, np.array(point, single))


def numpy_network(kind, factor=1.0):
    """A 3-4-3 classifier on 8 rows, backpropagated by hand. `factor` scales the slope of tanh."""

    def case(rng):
        numbers = np.random.default_rng(rng.getrandbits(32))
        X, T = numbers.normal(size=(8, 3)).astype(kind), np.eye(3, dtype=kind)[numbers.choice(3, 8)]

        def forward(w):
            hidden = np.tanh(X @ w[:12].reshape(3, 4))
            scores = np.exp(hidden @ w[12:].reshape(4, 3))
            return hidden, scores / scores.sum(axis=1, keepdims=True)

        def gradient(w):
            hidden, p = forward(w)
            outer = (p - T) / 8
            inner = factor * (1 - hidden**2) * (outer @ w[12:].reshape(4, 3).T)
            return np.concatenate([(X.T @ inner).ravel(), (hidden.T @ outer).ravel()])

        point = numbers.normal(size=24).astype(kind)
        return Case(lambda w: -(T * np.log(forward(w)[1])).sum() / 8, gradient, point)

    return case


# The checkers.


def ours(case):
    try:
        if case.on_values:
            report = ag.gradcheck(case.on_values, case.point.tolist())
        else:
            report = ag.gradcheck(case.f, case.point, gradient=case.gradient)
    except ag.GradcheckError:
        return "wrong"
    return "right" if report else "inconclusive"


def pytorch_passes(case):
    class Wrapped(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.point = x.detach().numpy().copy()
            return x.new_tensor(case.f(context.point))

        @staticmethod
        def backward(context, grad):
            return None if grad is None else grad * torch.tensor(case.gradient(context.point))

    x = torch.tensor(case.point, requires_grad=True)
    return torch.autograd.gradcheck(Wrapped.apply, x, raise_exception=False)


def jax_passes(case):
    def value(x):
        return np.asarray(case.f(np.asarray(x)), case.point.dtype)

    wrapped = jax.custom_vjp(value)
    wrapped.defvjp(lambda x: (value(x), case.gradient(np.asarray(x))), lambda g, dy: (dy * g,))
    try:
        check_grads(wrapped, (case.point,), order=1, modes=["rev"])
    except AssertionError:
        return False
    return True


def smooth(form, extreme, small):
    """The families that each precision has at each kind of scale: name, count and maker."""
    size = f"off by {small * 100:g}%"
    yield "correct: one op", 300, cases(one_op, form, None, extreme)
    yield "correct: random graph", 700, cases(graph, form, None, extreme)
    yield f"{size}: one op", 100, cases(one_op, form, 1 + small, extreme)
    yield f"{size}: one rule in a random graph", 200, cases(graph, form, 1 + small, extreme)
    yield "rule returns 0 in a random graph", 50, cases(graph, form, 0.0, extreme)


HARD = [
    ("at or near kinks", 50, near_kinks),
    ("raw inputs of mixed scales", 50, unscaled_graph),
    ("an offset of up to 1e16 cancels", 100, cancelling),
    ("a fast ripple on a slope", 50, ripple),
]
TABLES = {
    "float64, ordinary scales": [
        *smooth(on_values, False, 1e-4),
        ("correct: NumPy network, `gradient=`", 50, numpy_network(np.float64)),
        ("off by 0.01%: the same", 25, numpy_network(np.float64, 1.0001)),
    ],
    "float64, extreme scales": [
        *smooth(on_values, True, 1e-4),
        ("correct: random graph, `gradient=`", 100, cases(graph, by_hand, None, True)),
        ("off by 0.01%: the same", 100, cases(graph, by_hand, 1.0001, True)),
    ],
    "float64, extreme scales, correct but hard to measure": [
        (name + suffix, count, cases(make, form))
        for name, count, make in HARD
        for suffix, form in [("", on_values), (", `gradient=`", by_hand)]
    ],
    "float32, ordinary scales, `gradient=`": [
        *smooth(in_float32, False, 0.01),
        ("correct: NumPy network", 100, numpy_network(np.float32)),
        ("off by 1%: the same", 25, numpy_network(np.float32, 1.01)),
    ],
    "float32, extreme scales, `gradient=`": [*smooth(in_float32, True, 0.01)],
    "float32, extreme scales, correct but hard to measure, `gradient=`": [
        (name, count, cases(make, in_float32)) for name, count, make in HARD
    ],
}


# Naming the op whose rule is broken.


def broken_graph(rng, factor):
    g, point, op, index = plant(graph, rng, factor)
    return lambda: ag.gradcheck(g, *point), op, index


def broken_network(rng, factor):
    """A rule is broken only where that changes some weight's gradient by a tenth as much."""
    while True:
        sizes = [rng.randint(2, 3) for _ in range(rng.randint(3, 4))]
        activation = rng.choice(["sigmoid", "tanh", "relu"])
        model = nn.MLP(sizes, activation=activation, output="linear", seed=rng.getrandbits(32))
        x, target = [rng.gauss(0, 1) for _ in range(sizes[0])], [0.0] * (sizes[-1] - 1) + [1.0]
        measure = rng.choice([nn.half_squared_error, nn.cross_entropy])

        def loss(model=model, x=x, target=target, measure=measure):
            return measure(model(x), target)

        def gradient(model=model, loss=loss):
            model.zero_grad()
            loss().backward()
            return np.array([p.grad for p in model.parameters()])

        uses = {node.operation: node for node in topological_order([loss()]) if node.op}
        op = rng.choice([*uses])
        index, true = rng.randrange(len(uses[op].inputs)), gradient()
        with broken(op, index, factor):
            change = abs(gradient() - true)
        if any((abs(true) > 1e-4) & (change > abs(true * (factor - 1)) / 10)):
            return lambda: ag.gradcheck(loss, wrt=model.parameters()), op, index  # noqa: B023


def blamed(make, rng):
    factor = rng.choice([1.0001, 1.01, 2.0, -1.0, 0.0])
    check, op, index = make(rng, factor)
    try:
        with broken(op, index, factor):
            check()
    except ag.GradcheckError as error:
        if named := error.report.ops:
            return "broken" if named == [op.name] else "sound"
    return "none"


def shares(counts, total):
    return [f"{n / total:.1%}" if n else "0" for n in counts]


def main(seed="0", times="1"):
    warnings.simplefilter("ignore")
    jax.config.update("jax_enable_x64", True)
    for title, families in TABLES.items():
        table(title, "count", "right", "inconclusive", "wrong", "PyTorch fails", "JAX fails")
        for name, count, make in families:
            rng, tally = random.Random(f"{seed} {title} {name}"), Counter()
            count = round(count * float(times))
            for _ in range(count):
                case = make(rng)
                with case.fault:
                    tally[ours(case)] += 1
                    tally["PyTorch"] += not pytorch_passes(case)
                    tally["JAX"] += not jax_passes(case)
            columns = "right", "inconclusive", "wrong", "PyTorch", "JAX"
            row(name, count, *shares(map(tally.__getitem__, columns), count))

    table("one broken rule", "count", "names that op", "names no op", "names a sound op")
    for name, count, make in ("random graph", 200, broken_graph), ("network", 100, broken_network):
        rng, count = random.Random(f"{seed} {name}"), round(count * float(times))
        tally = Counter(blamed(make, rng) for _ in range(count))
        row(name, count, *shares([tally["broken"], tally["none"], tally["sound"]], count))


if __name__ == "__main__":
    main(*sys.argv[1:])
