"""The time to draw and save a graph, and to explain a gradient, from small to very large."""

import random
import statistics
import tempfile
from functools import partial
from pathlib import Path

from timing import row, seconds, table

import nn
from autograd import Graph, Value, draw, explain


def network(sizes):
    model, generator = nn.MLP(sizes, seed=0), random.Random(0)
    outputs = model([generator.random() for _ in range(sizes[0])])
    return nn.half_squared_error(outputs, [0] * sizes[-1]), model.parameters()[0]


def chain(nodes):
    y = x = Value(1.0, "x")
    for _ in range(nodes // 2):
        y = y * 0.9999 + 0.001
    return y, x


def powers(factors):
    """A wire from x to every step: the hardest kind of graph to lay out."""
    y = x = Value(1.001, "x")
    for _ in range(factors):
        y = y * x
    return y, x


CASES = [  # name, graph, detail, target in seconds
    ("2-3-1 loss", partial(network, [2, 3, 1]), "auto", 0.2),
    ("4-8-3 loss", partial(network, [4, 8, 3]), "neuron", None),
    ("784-30-10 loss", partial(network, [784, 30, 10]), "auto", 3),
    ("chain of 100,000", partial(chain, 100_000), "auto", 3),
    ("x multiplied in 28 times", partial(powers, 28), "auto", 0.2),
    ("x multiplied in 198 times", partial(powers, 198), "op", None),
]


def median_seconds(function):
    return statistics.median(seconds(function) for _ in range(3))


def save(root, detail, path):
    draw(root, detail).save(path)


def main():
    table("graph", "nodes", "drawn by", "draw and save, s", "target, s", "explain, s")
    with tempfile.TemporaryDirectory() as folder:
        for name, build, detail, target in CASES:
            root, wrt = build()
            nodes = sum(not node.is_constant for node in Graph(root).nodes)
            drawing = median_seconds(partial(save, root, detail, Path(folder, "x.svg")))
            writing = median_seconds(partial(explain, root, wrt))
            row(name, f"{nodes:,}", draw(root, detail).detail, drawing, target or "", writing)


if __name__ == "__main__":
    main()
