"""Draw the figures that a course on backpropagation needs: `python docs/gallery.py FOLDER`."""

import argparse
from pathlib import Path

import nn
from autograd import Value, dot, draw, exp, grad, group, sin


def sigmoid_neuron():
    w0, w1, w2 = Value(2, "w₀"), Value(-3, "w₁"), Value(-3, "w₂")
    x0, x1 = Value(-1, "x₀"), Value(-2, "x₁")
    return 1 / (1 + exp(-(w0 * x0 + w1 * x1 + w2)))


def shared_input():
    a, b = Value(2, "a"), Value(1, "b")
    c, d = a + b, b + 1
    e = c * d
    c.label, d.label, e.label = "c", "d", "e"
    return e


def repeat():
    x = Value(3.0, label="x")
    a, b = x.repeat(2)
    y = a * a + 2 * b
    a.label, b.label, y.label = "a", "b", "y"
    return y


def matrix_times_vector():
    """y = W x, and L = 2 y₁ − y₂. The REPEATs add up to Wᵀ dL/dy."""
    layer = nn.Layer(3, 2, activation="linear", bias=False)
    layer.load_state_dict({"weight": [[1, 2, 3], [4, 5, 7]]})
    y = layer([Value(1, "x₁"), Value(-1, "x₂"), Value(2, "x₃")])
    return 2 * y[0] - y[1]


def matrix_by_hand():
    x = [Value(1, "x₁"), Value(-1, "x₂"), Value(2, "x₃")]
    y1 = dot([Value(1, "w₁₁"), Value(2, "w₁₂"), Value(3, "w₁₃")], x)
    y2 = dot([Value(4, "w₂₁"), Value(5, "w₂₂"), Value(7, "w₂₃")], x)
    y1.label, y2.label = "y₁", "y₂"
    return y1 - y2


def mazur():
    """The numbers of Matt Mazur's "A Step by Step Backpropagation Example"."""
    model = nn.MLP([2, 2, 2])
    hidden, output = model.layers
    hidden.load_state_dict({"weight": [[0.15, 0.2], [0.25, 0.3]], "bias": [0.35, 0.35]})
    output.load_state_dict({"weight": [[0.4, 0.45], [0.5, 0.55]], "bias": [0.6, 0.6]})
    return nn.half_squared_error(model([0.05, 0.1]), [0.01, 0.99])


def two_three_two():
    return nn.half_squared_error(nn.MLP([2, 3, 2], seed=0)([0.5, 0.9]), [1, 0])


def xor():
    return nn.half_squared_error(nn.MLP([2, 4, 1], seed=0)([1, 1]), [0])


def four_eight_eight_three():
    model = nn.MLP([4, 8, 8, 3], activation="tanh", output="linear", seed=0)
    return nn.cross_entropy(model([0.5, -1.2, 0.3, 0.8]), 1)


def eight_layers():
    return nn.half_squared_error(nn.MLP([4] * 9, seed=0)([1, 0, 1, 0]), [0, 1, 0, 0])


def residual():
    x = [Value(1, "x₁"), Value(-0.5, "x₂"), Value(2, "x₃")]
    for seed in range(3):
        layer = nn.Layer(3, 3, activation="tanh", seed=seed)
        x = [a + b for a, b in zip(x, layer(x))]
    return nn.half_squared_error(x, [0, 1, 0])


def softmax():
    p = nn.softmax([Value(2, "z₁"), Value(1, "z₂"), Value(0.1, "z₃")])
    p[0].label, p[1].label, p[2].label = "p₁", "p₂", "p₃"
    with group("cross-entropy"):
        return -dot([0, 1, 0], [q.log() for q in p])


def cross_entropy():
    return nn.cross_entropy([Value(2, "z₁"), Value(1, "z₂"), Value(0.1, "z₃")], 1)


def time_steps():
    layer = nn.Layer(2, 2, activation="tanh", seed=1)
    h = [Value(1, "h₁"), Value(-1, "h₂")]
    for _ in range(3):
        h = layer(h)
    return nn.half_squared_error(h, [1, 0])


def second_derivative():
    """The graph of f′, for f(x) = x sin x. The gradient that reaches x is f″."""
    slope = grad(lambda x: x * sin(x))(Value(1, "x"))
    slope.label = "f′(x)"
    return slope


def weights():
    return nn.MLP([2, 3, 2], seed=0)


GALLERY = {
    figure.__name__: figure
    for figure in (
        sigmoid_neuron,
        shared_input,
        repeat,
        matrix_times_vector,
        matrix_by_hand,
        mazur,
        two_three_two,
        xor,
        four_eight_eight_three,
        eight_layers,
        residual,
        softmax,
        cross_entropy,
        time_steps,
        second_derivative,
        weights,
    )
}


def manual():
    """The pictures of drawing.md, by the names of their files in images/."""
    deep = nn.MLP([4, 4, 4, 4, 4], seed=0)
    p = nn.softmax([Value(2, "z₁"), Value(1, "z₂"), Value(0.1, "z₃")])
    with group("−log p₂"):
        surprise = -p[1].log()
    return {
        "repeat": draw(repeat()),
        "neurons": draw(two_three_two()),
        "layers": draw(nn.half_squared_error(deep([1, 0, 1, 0]), [0, 1, 0, 0]), detail="layer"),
        "groups": draw(surprise),
        "step": draw(mazur(), legend=False).steps()[14],
    }


def main():
    parser = argparse.ArgumentParser(description="Draw every figure of the gallery.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--format", default="svg", choices=["svg", "png", "pdf", "html"])
    parser.add_argument("--manual", action="store_true", help="draw the manual's images instead")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    drawings = manual() if arguments.manual else {n: draw(f()) for n, f in GALLERY.items()}
    for name, drawing in drawings.items():
        path = arguments.folder / f"{name}.{arguments.format}"
        drawing.save(path)
        print(f"{path}: by {drawing.detail}")


if __name__ == "__main__":
    main()
