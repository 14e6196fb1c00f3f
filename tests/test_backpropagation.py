"""The graph's gradients equal the δ equations, coded here by hand."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nn
from autograd import Graph, Value


def by_hand(weights, z, t):
    """Each layer's outputs and δ, and dL/dz."""
    ys = [z]
    for W in weights:
        ys.append(1 / (1 + np.exp(-W @ ys[-1])))
    deltas, back = [], -(t - ys[-1])
    for W, y in zip(weights[::-1], ys[::-1]):
        deltas.insert(0, back * y * (1 - y))
        back = W.T @ deltas[0]
    return ys, deltas, back


def vectors(size, low=-2, high=2):
    return st.lists(st.floats(low, high), min_size=size, max_size=size).map(np.array)


def close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-12, atol=1e-13)


@given(st.lists(st.integers(1, 5), min_size=2, max_size=5), st.floats(0.01, 2), st.data())
def test_deltas_input_gradients_and_the_update_match(sizes, eta, data):
    weights = [data.draw(vectors(m * n)).reshape(m, n) for n, m in pairwise(sizes)]
    z, t = data.draw(vectors(sizes[0])), data.draw(vectors(sizes[-1], 0, 1))
    ys, deltas, by_input = by_hand(weights, z, t)
    model = nn.MLP(sizes, bias=False)
    model.load_state_dict({f"layers.{i}.weight": W for i, W in enumerate(weights)})

    close(np.hstack(nn.deltas(model, z, t)), np.hstack(deltas))
    assert not any(p.grad for p in model.parameters())
    inputs = [*map(Value, z)]
    nn.half_squared_error(model(inputs), t).backward()
    close([x.grad for x in inputs], by_input)
    nn.SGD(model.parameters(), eta).step()
    for new, W, delta, y in zip(model.state_dict().values(), weights, deltas, ys):
        close(new, W - eta * np.outer(delta, y))


@given(st.integers(1, 5), st.integers(1, 5), st.data())
def test_the_sums_at_a_layers_repeats_are_the_transposed_product(n, m, data):
    W, x, dy = data.draw(vectors(m * n)).reshape(m, n), data.draw(vectors(n)), data.draw(vectors(m))
    layer = nn.Layer(n, m, activation="linear", bias=False)
    layer.load_state_dict({"weight": W})
    outputs = layer(x)
    graph = Graph(sum(y * g for y, g in zip(outputs, dy)))
    repeats = [node for node in graph.nodes if node.op == "repeat"]
    assert [y.op for y in outputs] == ["dot"] * m
    assert [len(node.outputs) for node in repeats] == [m] * n
    close([node.grad for node in repeats], W.T @ dy)


@pytest.mark.parametrize("jit", [False, True])
def test_mazurs_worked_example_matches_to_its_printed_digits(jit):
    model, x, t = nn.MLP([2, 2, 2]), [0.05, 0.10], [0.01, 0.99]
    numbers = [[0.15, 0.20], [0.25, 0.30]], [0.35] * 2, [[0.40, 0.45], [0.50, 0.55]], [0.60] * 2
    model.load_state_dict(dict(zip(model.state_dict(), numbers)))
    weights = [w for layer in model.layers for neuron in layer.neurons for w in neuron.weights]
    history = nn.fit(model, [x], [t], nn.SGD(weights, 0.5), jit=jit)
    assert round(history.loss[0], 9) == 0.298371109
    hidden = "0.149780716 0.19956143 0.24975114 0.29950229"
    printed = f"{hidden} 0.35891648 0.408666186 0.51130127 0.561370121".split()
    assert [f"{w:.{len(text) - 2}f}" for w, text in zip(weights, printed)] == printed
    assert round(nn.half_squared_error(model(x), t).data, 9) == 0.291027774
