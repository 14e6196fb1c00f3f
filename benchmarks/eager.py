"""Forward plus backward beside micrograd 0.1.0; memory, scaling and import time."""

import random
import statistics
import subprocess
import sys
import tracemalloc
from functools import partial

import micrograd.engine
import micrograd.nn
from timing import row, seconds, side_by_side, table

import nn
from autograd import Value

SIZES = [2, 16, 16, 1]
generator = random.Random(0)
ROWS = [([generator.gauss(0, 1), generator.gauss(0, 1)], generator.random()) for _ in range(100)]
MODEL = nn.MLP(SIZES, activation="relu", output="linear", seed=0)  # micrograd has no sigmoid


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


def main():
    sys.setrecursionlimit(100_000)  # micrograd recurses
    Peer = micrograd.engine.Value
    through_nn = partial(batch, lambda x: MODEL(x)[0], MODEL.parameters()[0])
    table("forward plus backward", "micrograd, µs", "ours, µs", "times as fast")
    for name, theirs, ours in [
        ("ten nodes", partial(ten_nodes, Peer), partial(ten_nodes, Value)),
        ("chain of 20,000", partial(chain, Peer), partial(chain, Value)),
        ("2-16-16-1 from `*` and `+`, batch 100", scalar_network(Peer), scalar_network(Value)),
        ("2-16-16-1 through `nn`, batch 100", scalar_network(Peer), through_nn),
    ]:
        assert abs(theirs() - ours()) <= 1e-9 * abs(ours())
        peer, own = side_by_side(theirs, ours)
        row(name, peer * 1e6, own * 1e6, peer / own)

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
