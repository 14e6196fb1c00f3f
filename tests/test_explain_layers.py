import re

import numpy as np
import pytest
from test_explain import mazur

import autograd as ag
import nn
from autograd import Value, explain

MATRIX = r"\\begin{bmatrix} (.*?) \\end{bmatrix}"


def matrix(latex):
    cells = latex.replace(r" \times 10^{", "e").replace("}", "").replace(r"\cdot", "nan")
    return np.array([[float(x) for x in row.split("&")] for row in cells.split(r"\\")])


def worked_out(side):
    """The matrix that a side in numbers comes to, by NumPy."""
    found = [*map(matrix, re.findall(MATRIX, side))]
    indices = iter(range(len(found)))
    code = re.sub(MATRIX, lambda _: f"m[{next(indices)}]", side)
    return eval(
        code.replace("] m", "] @ m").replace(r"\odot", "*").replace(r"\cdot", "*"), {"m": found}
    )


def derive(root, wrt, **options):
    """Each equation's symbols and its matrix, by its left side. All its sides must agree."""
    latex = explain(root, wrt, digits=17, **options).latex
    latex = latex.replace(" \\\\\n&\\qquad {}", "")
    latex = re.sub(r" \\\\\n +&=", " =", latex).replace("&=", "=")
    latex = re.sub(r"\\frac{\\partial L}{\\partial (.*?)}(?= )", r"dL/d\1", latex)
    symbols, numbers = {}, {}
    for line in latex.splitlines()[1:-1]:
        if line[0] != "&":
            left, *sides = line.removesuffix(r" \\").split(" = ")
            symbols[left] = [side for side in sides if "bmatrix" not in side]
            *others, numbers[left] = (worked_out(side) for side in sides if "bmatrix" in side)
            for other in others:
                assert not (abs(other - numbers[left]) > 1e-12).any()  # a dot is NaN
                assert other.shape == numbers[left].shape
    return symbols, numbers


def data(rows, field="data"):
    return np.array([[getattr(x, field) for x in row] for row in rows])


def weights(layer):
    return [neuron.weights for neuron in layer.neurons]


def test_mazurs_output_layer_reads_as_in_a_textbook():
    model, loss = mazur()
    symbols, numbers = derive(loss, model.layers[1], lr=0.5)
    assert symbols["dL/dy"] == ["-(t - y)"]
    assert symbols[r"\delta"][-1] == r"dL/dy \odot y \odot (1 - y)"
    assert symbols["dL/dW"] == [r"\delta \, x^{\top}"] and symbols["dL/dx"] == [
        r"W^{\top} \, \delta"
    ]
    assert numbers["dL/dW"][0, 0] == pytest.approx(0.082167041)
    assert 0.4 + numbers[r"\Delta W"][0, 0] == pytest.approx(0.35891648)
    assert numbers["dL/dx"] == pytest.approx(derive(loss, model.layers[0])[1]["dL/dy"])
    assert (
        "  ∂L/∂W = δ xᵀ = ⎡ 0.1385⎤ [0.5933  0.5969] = ⎡0.08217   0.08267⎤\n"
        "                 ⎣−0.0381⎦                    ⎣−0.0226  −0.02274⎦\n"
    ) in str(explain(loss, model.layers[1]))


@pytest.mark.parametrize(
    "activation",
    [
        *("sigmoid", "tanh", "relu", "linear"),
        lambda x: ag.maximum(x, 0.1 * x),
        lambda x: x * ag.sigmoid(x),
        lambda x: x if x > 0 else 0.1 * x,
        lambda x: (s := ag.sin(x)) * s + x,
    ],
)
@pytest.mark.parametrize("rows", [1, 3])
def test_the_matrices_are_the_gradients_of_the_graph(activation, rows):
    model = nn.MLP([3, 4, 2], activation=activation, seed=1)
    X = [[Value(x) for x in row] for row in np.random.default_rng(0).normal(size=(rows, 3))]
    loss = sum(nn.half_squared_error(model(x), [0.2, 0.9]) for x in X) / rows
    loss.backward()
    for layer in model.layers[::-1]:
        _, numbers = derive(loss, layer)
        assert numbers["dL/dW"] == pytest.approx(data(weights(layer), "grad"))
        assert numbers["dL/db"] == pytest.approx(data([[n.bias] for n in layer.neurons], "grad"))
        assert explain(loss, layer).grad == data(weights(layer), "grad").tolist()
        assert "other uses" not in str(explain(loss, layer))
    assert numbers["dL/dx"] == pytest.approx(data(X, "grad").T)


def test_cross_entropy_gives_p_minus_t_for_a_whole_layer():
    layer = nn.Layer(2, 3, activation="linear", seed=0)
    symbols, numbers = derive(nn.cross_entropy(layer([1, 2]), 2), layer)
    powers = np.exp(data(weights(layer)) @ [[1], [2]])
    assert symbols[r"\delta"] == ["dL/dy", "p - t"]
    assert numbers["p"] == pytest.approx(powers / powers.sum())
    assert numbers[r"\delta"] == pytest.approx(numbers["p"] - numbers["t"])


@pytest.mark.parametrize(
    "times",
    [
        lambda W, x: [ag.dot(row, x) for row in W],
        lambda W, x: [ag.dot(x, row) + 1 for row in W],
        lambda W, x: [sum(w * a for w, a in zip(row, x)) + Value(0.5) for row in W],
        lambda W, x: np.array(W) @ np.array(x),
    ],
)
@pytest.mark.parametrize("loss", [sum, lambda y: ag.tanh(y[0]) * ag.tanh(y[1])])
def test_a_matrix_of_ones_own_values_gives_w_transposed_times_the_gradient(times, loss):
    W = [[Value(0.1 * (i - 2 * j)) for i in range(3)] for j in range(2)]
    x = [Value(1), Value(2), Value(-3)]
    root = loss(times(W, x))
    root.backward()
    symbols, numbers = derive(root, np.array(W))
    assert symbols["dL/dx"] == [r"W^{\top} \, \delta"]
    assert numbers["dL/dx"] == pytest.approx(data([x], "grad").T)
    assert numbers["dL/dW"] == pytest.approx(data(W, "grad"))


def test_a_layer_used_over_time_has_a_column_for_each_step():
    layer, h = nn.Layer(2, 2, activation="tanh", seed=0), [1.0, 0.5]
    for _ in range(3):
        h = layer(h)
    symbols, numbers = derive(h[0] * h[1], layer)
    assert numbers[r"\delta"].shape == (2, 3) and symbols["dL/dW"] == [r"\delta \, x^{\top}"]
    assert numbers["dL/dx"][:, 1:] == pytest.approx(numbers["dL/dy"][:, :2])


def test_a_residual_input_and_a_penalised_weight_show_their_other_uses():
    layer, x = nn.Layer(2, 2, seed=0), [Value(3), Value(4)]
    penalty = sum(0.1 * w * w for row in weights(layer) for w in row)
    loss = sum(a + b for a, b in zip(x, layer(x))) + penalty
    loss.backward()
    symbols, numbers = derive(loss, layer)
    assert symbols["dL/dx"] == [r"W^{\top} \, \delta + r"]
    assert symbols["dL/dW"] == [r"\delta \, x^{\top} + r"]
    assert numbers["dL/dx"] == pytest.approx(data([x], "grad").T)
    assert numbers["dL/dW"] == pytest.approx(data(weights(layer), "grad"))


def test_a_neuron_that_the_root_does_not_use_has_a_delta_of_zero():
    layer = nn.Layer(2, 2, seed=0)
    _, numbers = derive(layer([1, 2])[1] + 0, layer)
    assert numbers[r"\delta"][0] == 0 != numbers[r"\delta"][1]


def test_a_gradient_that_goes_around_the_activation_is_not_put_down_to_it():
    layer = nn.Layer(2, 2, seed=0)
    y = layer([1, 2])
    symbols, _ = derive(nn.binary_cross_entropy(y, [0, 1]), layer)
    assert symbols[r"\delta"][-1] == "p - t"
    assert "dL/dy" not in derive(nn.binary_cross_entropy(y, [0, 1]) + y[0] * y[1], layer)[0]


def test_a_root_called_y_is_not_confused_with_the_output():
    layer = nn.Layer(2, 2, seed=0)
    root = ag.dot([2, 3], layer([1, 2]))
    root.label = "y"
    assert derive(root, layer)[1]["dL/dy"].tolist() == [[2], [3]]


def test_a_large_matrix_shows_its_corners():
    layer = nn.Layer(40, 20, seed=0)
    explanation = explain(sum(layer([0.1] * 40)), layer)
    assert "⋱" in str(explanation) and len(str(explanation).splitlines()) < 80
    assert np.shape(explanation.grad) == (20, 40)
