"""Graphs that are matrix products, or nearly so, compile to what they compute eagerly."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import autograd as ag
import nn
from autograd import Value
from autograd.compiler.blocks import Product
from autograd.compiler.graph import Node, ancestors
from autograd.compiler.native import Native
from autograd.compiler.trace import trace
from autograd.compiler.vectorise import Plan
from autograd.support import tree


def compiled(f, x):
    """`f(x)` by machine code alone: `jit` would hand a result that is not finite to `f`."""
    native = Native(trace(lambda cells: tree.leaves(f(cells)), [*x]))
    numbers = [*x, *[value.data for value in native.captured]]
    return native(np.array(numbers, float).tobytes())[:-1]


def assert_compiles_to_itself(f, x):
    expected = [y.data if isinstance(y, Value) else y for y in tree.leaves(f([*x]))]
    assert_allclose(compiled(f, x), expected, rtol=1e-9, atol=1e-11)


def point(size, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, size).tolist()


def blocks_of(f, size):
    plan = Plan(trace(lambda cells: tree.leaves(f(cells)), point(size)))
    return ancestors([plan.blocks([Node(size=size)])])


def accumulated(ws, xs, bias):
    total = bias
    for w, x in zip(ws, xs):
        total += x * w
    return total


SPELLINGS = {
    "dot": ag.dot,
    "sum": lambda ws, xs, bias: sum(w * x for w, x in zip(ws, xs)) + bias,
    "sum from the bias": lambda ws, xs, bias: sum((w * x for w, x in zip(ws, xs)), bias),
    "bias first": lambda ws, xs, bias: bias + sum(w * x for w, x in zip(ws, xs)),
    "+=": accumulated,
    "@": lambda ws, xs, bias: np.array(ws) @ np.array(xs) + bias,
    "np.sum": lambda ws, xs, bias: np.sum(np.array(ws) * np.array(xs)) + bias,
    "add_n": lambda ws, xs, bias: ag.add_n([bias, *[w * x for w, x in zip(ws, xs)]]),
}
FLAWS = ["missing term", "reused partial sum", "shared weight", "constant", "swap", "twin", "hole"]


def nearly_a_product(seed, flaws, shape):
    """Two layers on several vectors, in which some of the sums are not like the others."""
    height, width, depth = shape

    def layer(dice, vectors, weights):
        spell, extra, rows = SPELLINGS[dice.choice([*SPELLINGS])], [], []
        for xs in vectors:
            rows.append([])
            for *ws, bias in weights:
                ws, inputs, k = ws[: len(xs)], [*xs], dice.randrange(len(xs))
                flaw = dice.choice(flaws) if flaws and dice.random() < 0.15 else None
                if flaw == "missing term" and ws[1:]:
                    del ws[k], inputs[k]
                elif flaw == "reused partial sum":
                    bias = accumulated(ws[:k], inputs[:k], bias)
                    extra.append(bias)
                    rows[-1].append(ag.tanh(accumulated(ws[k:], inputs[k:], bias)))
                    continue
                elif flaw == "shared weight":
                    ws[k] = weights[0][0]
                elif flaw == "constant":
                    inputs[k] = dice.choice([0.0, 1.0, -2.5])
                elif flaw == "swap":
                    ws, inputs = inputs, ws
                elif flaw == "twin":
                    extra.append(spell(ws, inputs, xs[0]))
                rows[-1].append(0.5 if flaw == "hole" else ag.tanh(spell(ws, inputs, bias)))
        return rows, extra

    def f(cells):
        dice, cells = random.Random(seed), np.array(cells, object)
        vectors = cells[: height * depth].reshape(height, depth).tolist()
        weights = cells[height * depth :].reshape(width, -1)
        hidden, extra = layer(dice, vectors, weights.tolist())
        turned = cells[-width * (width + 1) :].reshape(-1, width).T
        outputs, more = layer(dice, hidden, turned.tolist())
        return sum(ag.sin(y + i) for i, y in enumerate(tree.leaves([outputs, extra, more])))

    return f, height * depth + width * (max(depth, width) + 1)


sizes = st.sampled_from([1, 2, 3, 5, 8, 9, 13])
near_products = st.tuples(
    st.integers(0, 999),
    st.lists(st.sampled_from(FLAWS), max_size=3),
    st.tuples(sizes, sizes, sizes),
)


@settings(max_examples=8)
@given(near_products)
def test_near_products_have_their_eager_values_and_gradients(any_processor, drawn):
    f, size = nearly_a_product(*drawn)
    assert_compiles_to_itself(ag.value_and_grad(f), point(size))


@pytest.mark.parametrize("flaw", FLAWS[:3])
def test_near_products_train_as_they_do_eagerly(any_processor, flaw):
    f, size = nearly_a_product(1, [flaw], (2, 9, 5))

    class Model(nn.Module):
        def __init__(self):
            self.weights = [*map(Value, point(size - 10))]

        def forward(self, x):
            return f([*x, *self.weights])

    results, X = [], np.reshape(point(60), (6, 10))
    for jit in (False, True):
        model = Model()
        nn.fit(model, X, X[:, 0], nn.SGD(model.weights, 0.001), batch_size=3, seed=0, jit=jit)
        results.append([w.data for w in model.weights])
    assert results[0] != point(size - 10)
    assert_allclose(*results, rtol=1e-9)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_layer_is_one_product_however_it_is_written(spelling):
    weights = [[*map(Value, point(11, seed))] for seed in range(12)]

    def layer(cells):
        vectors = [cells[i : i + 10] for i in range(0, 30, 10)]
        return [SPELLINGS[spelling](ws, xs, bias) for xs in vectors for *ws, bias in weights]

    operations = [node.operation for node in blocks_of(layer, 30) if node.operation]
    assert operations == [Product(count=1, height=3, width=12, depth=10)]


def attention(cells, causal, positions=6, heads=2, width=5):
    q, k, v = np.array(cells, object).reshape(3, heads, positions, width)
    total = 0
    for head, t in itertools.product(range(heads), range(positions)):
        seen = range(t + 1 if causal else positions)
        shares = nn.softmax([sum(q[head, t] * k[head, s]) for s in seen])
        mixed = [sum(p * v[head, s, j] for s, p in enumerate(shares)) for j in range(width)]
        total += sum(ag.sin(y) for y in mixed)
    return total


@pytest.mark.parametrize("causal", [False, True])
def test_attention_has_its_eager_gradient(causal):
    assert_compiles_to_itself(ag.value_and_grad(lambda x: attention(x, causal)), point(180))


def test_what_follows_sums_of_different_lengths_is_one_block_again():
    blocks = blocks_of(lambda x: attention(x, causal=True), 180)
    assert [node.size for node in blocks if node.operation is ag.ops.sin] == [60]


def network(w, t):
    hidden = [ag.tanh(a * t + b) for a, b in zip(w[:9], w[9:18])]
    return sum(ag.tanh(ag.dot(w[j : j + 9], hidden)) * w[j] for j in range(18, 27))


def descend(x, steps=3):
    for _ in range(steps):
        slopes = ag.grad(lambda x: network(x, 0.3) ** 2)(x)
        x = [a - 0.1 * g for a, g in zip(x, slopes)]
    return network(x, 0.7)


def residuals(w):
    curvature = ag.grad(ag.grad(lambda t: network(w, t)))
    return sum((curvature(t) + network(w, t)) ** 2 for t in point(9))


def slopes_of_two_outputs(w):
    def flow(p):
        return [network(w, p[0] * p[1]), network(w, p[0] - p[1])]

    return sum(np.sum(np.array(ag.jacobian(flow)([t, t * t])) ** 2) for t in point(9))


NESTED = {
    "a physics-informed loss": ag.value_and_grad(residuals),
    "a Jacobian at each point": ag.value_and_grad(slopes_of_two_outputs),
    "through steps of descent": ag.value_and_grad(descend),
    "a Hessian": lambda x: ag.hessian(lambda y: network([*y, *x[9:]], 0.5))(x[:9]),
    "a gradient for each example": lambda x: [ag.grad(network)(x, t) for t in point(9)],
    "a forward sweep over a gradient": lambda x: ag.jvp(ag.grad(network), (x, 0.2), (x, 1.0)),
    "rows that share their variables": ag.jacobian(lambda x: [a * sum(x) for a in x[:9]]),
    "a variable beside its own number": lambda x: ag.grad(lambda y: ag.dot(x, y) * ag.dot(y, y))(x),
    "a variable that is not used": lambda x: ag.grad(lambda y: x[0] * 2)(x),
    "a constant variable": lambda x: [ag.grad(lambda t: t * t * 3.0)(2.0), x[0]],
}


@pytest.mark.parametrize("name", NESTED)
def test_nested_derivatives_have_their_eager_values(name):
    assert_compiles_to_itself(NESTED[name], point(36))


def test_slopes_at_many_points_share_one_pass():
    assert len(blocks_of(ag.grad(residuals), 36)) < 400


def test_a_root_that_depends_on_another_roots_variable_gets_a_pass_of_its_own():
    def f(cells):
        variables = [+x for x in cells]
        roots = [(a * b).sin() for a, b in zip(variables, variables[::-1])]
        return [ag.calculus.graphs.gradient_graphs(y, [x], 0)[0] for x, y in zip(variables, roots)]

    x = np.array(point(12))
    assert_allclose(compiled(f, x), np.cos(x * x[::-1]) * x[::-1])


def test_a_cell_that_gets_no_gradient_does_not_spoil_its_block():
    def f(x):
        roots = [ag.sqrt(a) for a in x]
        return sum(roots[1:]) + roots[0].detach()

    assert compiled(ag.grad(f), [0.0] + [4.0] * 11) == [0.0] + [0.25] * 11


def test_a_slope_of_zero_times_an_infinite_one_is_nan_as_it_is_eagerly():
    assert np.isnan(compiled(ag.grad(lambda x: ag.floor(ag.sqrt(x[0]))), [0.0]))


def test_zero_and_minus_zero_are_kept_apart():
    for count in (1, 9):
        results = compiled(
            lambda x: [1 / (a * zero) for zero in (0.0, -0.0) for a in x], [1] * count
        )
        assert results == [np.inf] * count + [-np.inf] * count


def embedded(cells):
    tokens, table = cells[:9], [cells[9 + 5 * i : 14 + 5 * i] for i in range(4)]
    return sum(ag.take([ag.sin(y) for y in ag.take(table, t)], t) ** 3 for t in tokens)


def test_take_has_its_eager_first_and_second_derivatives(any_processor):
    def f(cells):
        slopes = ag.grad(lambda table: embedded([*cells[:9], *table]))
        return slopes(cells[9:]), ag.grad(lambda x: ag.dot(slopes(x), x))(cells[9:])

    assert_compiles_to_itself(f, [0, 3, 1, 1, -1, 2, 0, -4, 3, *point(20)])


@pytest.mark.parametrize("index", [4, -5, 0.5, 1e300, -1e300, np.inf, np.nan])
def test_an_index_that_picks_nothing_gives_nan_in_the_value_and_the_gradient(index):
    def f(cells):
        return ag.value_and_grad(lambda table: ag.take(table, cells[0]))(cells[1:])

    value, *slopes = compiled(f, [index, 1, 2, 3, 4])
    assert np.isnan(value) and np.isnan(slopes).any()


def test_an_entry_that_is_not_picked_may_be_infinite():
    assert compiled(lambda x: ag.take([-np.inf, 2.0, np.nan], x[0]), [1]) == [2]


def test_the_edges_of_a_stencil_do_not_split_its_steps():
    def heat(u):
        for _ in range(10):
            u = [0.0, *[b + 0.1 * (a - 2 * b + c) for a, b, c in zip(u, u[1:], u[2:])], u[-1]]
        return sum(ag.sin(x) for x in u)

    assert len(blocks_of(heat, 40)) < 20 * 10
    assert_compiles_to_itself(ag.value_and_grad(heat), point(40))


def test_the_limit_counts_the_operands_of_a_few_large_nodes(monkeypatch):
    def product(x):
        return [ag.dot(row, x) for row in matrix]

    monkeypatch.setattr("autograd.compiler.tracer.MAX_SIZE", 30_000)
    matrix, x = np.ones((100, 100)), np.arange(100.0)
    assert ag.jit(product)(x) == [4950] * 100
    matrix = np.ones((200, 100))
    with pytest.raises(ag.TraceError, match="too large"):
        ag.jit(product)(x)


def test_a_long_chain_whose_steps_are_all_read_compiles():
    def f(x):
        states = itertools.accumulate(range(700), lambda s, _: ag.sin(s) + x[1], initial=x[0])
        return sum((s - 0.001 * i) ** 2 for i, s in enumerate(states))

    assert_compiles_to_itself(ag.value_and_grad(f), [0.3, 0.01])
