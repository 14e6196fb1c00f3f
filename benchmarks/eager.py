"""Forward plus backward beside micrograd and our last release; memory, scaling and import time."""

import random
import statistics
import subprocess
import sys
import tracemalloc
from functools import partial

import micrograd.engine
import micrograd.nn
from release import released
from timing import row, seconds, side_by_side, table

import nn
from autograd import Value

SIZES = [2, 16, 16, 1]
generator = random.Random(0)
ROWS = [([generator.gauss(0, 1), generator.gauss(0, 1)], generator.random()) for _ in range(100)]
OPTIONS = {"activation": "relu", "output": "linear", "seed": 0}  # micrograd has no sigmoid
MODEL = nn.MLP(SIZES, **OPTIONS)


def ten_nodes(V):
    a, b, c = V(2.0), V(-3.0), V(10.0)
    d = a * b + c
    (((d * a).relu() - b) * d**2).backward()
    return a.grad


def build_chain(V, operations):
    y = x = V(1.0)
    for _ in range(operations // 2):
        y = y * 0.9999 + 0.001
    return x, y


def chain(V, operations=20_000):
    x, y = build_chain(V, operations)
    y.backward()
    return x.grad


def batch(forward, first_weight):
    first_weight.grad = 0
    sum((forward(x) - t) ** 2 for x, t in ROWS).backward()
    return first_weight.grad


def scalar_network(V):
    """micrograd's own MLP, written with * and +, holding either engine's Values."""
    network = micrograd.nn.MLP(SIZES[0], SIZES[1:])
    for theirs, ours in zip(network.layers, MODEL.layers):
        for a, b in zip(theirs.neurons, ours.neurons):
            a.w, a.b = [V(w.data) for w in b.weights], V(b.bias.data)
    return partial(batch, lambda x: network([*map(V, x)]), network.parameters()[0])


def network_of_dots(library):
    """The same network from `nn`, where each neuron's sum is one node."""
    model = library.MLP(SIZES, **OPTIONS)
    return partial(batch, lambda x: model(x)[0], model.parameters()[0])


def main():
    sys.setrecursionlimit(100_000)  # micrograd recurses
    old, old_nn = released()
    Peer = micrograd.engine.Value
    engines = Peer, old.Value, Value
    table(
        "forward plus backward",
        *("micrograd, µs", "release 0.1.0, µs", "ours, µs"),
        *("times micrograd's speed", "times the release's"),
    )
    for name, sides in [
        ("ten nodes", [partial(ten_nodes, V) for V in engines]),
        ("chain of 20,000", [partial(chain, V) for V in engines]),
        ("2-16-16-1 from `*` and `+`, batch 100", [*map(scalar_network, engines)]),
        (
            "the same through `nn`, with `dot`, which micrograd lacks",
            [scalar_network(Peer), network_of_dots(old_nn), network_of_dots(nn)],
        ),
    ]:
        assert all(abs(side() - sides[-1]()) <= 1e-9 * abs(side()) for side in sides)
        peer, before, own = side_by_side(*sides, rounds=9)
        row(name, peer * 1e6, before * 1e6, own * 1e6, peer / own, before / own)

    table("measure", "result")
    for name, V in [("micrograd", Peer), ("ours", Value)]:
        tracemalloc.start()
        _, y = build_chain(V, 10_000)
        y.backward()
        row(f"bytes per operation after backward, {name}", tracemalloc.get_traced_memory()[0] / 1e4)
        tracemalloc.stop()
    for n in (100_000, 1_000_000):
        best = min(seconds(partial(chain, Value, n)) for _ in range(3))
        row(f"µs per node in a chain of {n:,}", best / n * 1e6)
    script = (
        "import time; t = time.perf_counter(); import autograd, nn; print(time.perf_counter() - t)"
    )
    runs = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(9)]
    row("`import autograd, nn`, ms", statistics.median(runs) * 1e3)


if __name__ == "__main__":
    main()
