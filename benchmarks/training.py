"""Microseconds per step of `nn.fit` beside PyTorch, NumPy and JAX, and `predict`, in float64.

Our time is that of a whole call of `fit`, for 30 epochs of 4,000 rows: it checks the data and moves
the weights to native memory and back every time. The peers are timed an epoch at a time, with
their set-up left out.
"""

import sys
from functools import partial
from itertools import product
from statistics import geometric_mean

import numpy as np
import peers
from peers import LR, Case
from timing import row, seconds, side_by_side, table

import autograd as ag
import nn

ROWS, EPOCHS = 4000, 30
PLAIN = [
    Case((2, 2, 1), 1),
    Case((2, 16, 16, 1), 100),
    Case((64, 30, 10), 1),
    Case((64, 30, 10), 10),
    Case((784, 30, 10), 10),
    Case((784, 100, 10), 32),
]
VARIED = [
    Case((13, 7, 3), 5, shuffle=True),
    Case((300, 1), 8),
    Case((4, 50, 50, 50, 2), 16, "momentum"),
    Case((100, 128, 128, 10), 50, "adam", classify=True, shuffle=True),
    Case((20, 64, 26), 1, "adam", classify=True),
    Case((8, 32, 1), 4000),
    Case((64, 30, 10), 10, shuffle=True, on_epoch=True),
    Case((784, 30, 10), 10, "momentum", shuffle=True, on_epoch=True),
]


def problem(case):
    random = np.random.default_rng(0)
    X, T = random.random((ROWS, case.sizes[0])), random.random((ROWS, case.sizes[-1]))
    model = nn.MLP(case.sizes, output="linear" if case.classify else None, seed=0)
    weights = [np.array(w).T.copy() for w in model.state_dict().values()]
    return model, weights, X, T / T.sum(1, keepdims=True) if case.classify else T


def ours(case, model, X, T, epochs=EPOCHS):
    if case.optimizer == "adam":
        optimizer = nn.Adam(model.parameters(), LR["adam"])
    else:
        optimizer = nn.SGD(model.parameters(), LR["sgd"], 0.9 * (case.optimizer == "momentum"))
    loss = nn.cross_entropy if case.classify else nn.half_squared_error
    options = {
        "shuffle": case.shuffle,
        "on_epoch": (lambda history: False) if case.on_epoch else None,
    }
    return partial(
        nn.fit,
        model,
        X,
        T,
        optimizer,
        loss=loss,
        epochs=epochs,
        batch_size=case.batch,
        progress=False,
        **options,
    )


def compare(cases):
    table(
        "network, batch",
        "PyTorch",
        "NumPy",
        "JAX",
        "ours",
        "times the fastest",
        "first call of one epoch, s",
    )
    ratios = []
    for case in cases:
        model, weights, X, T = problem(case)
        first = seconds(ours(case._replace(shuffle=False), model, X, T, epochs=1))
        others = [peers.pytorch, peers.by_hand, peers.jax_scan]
        for peer in others:
            epoch, weight = peer(case._replace(shuffle=False), weights, X, T)
            epoch()
            assert abs(weight() - model.parameters()[0].data) < 1e-8, peer
        epochs = [peer(case, weights, X, T)[0] for peer in others]
        *times, own = side_by_side(*epochs, ours(case, model, X, T), rounds=3)
        ratios.append(min(times) / (own / EPOCHS))
        row(case, *[t * 1e6 * case.batch / ROWS for t in (*times, own / EPOCHS)], ratios[-1], first)
    row("geometric mean", "", "", "", "", geometric_mean(ratios), "")


def predict_by_hand(weights, x):
    for w, b in zip(weights[::2], weights[1::2]):
        x = 1 / (1 + np.exp(-(x @ w + b)))
    return x.tolist()


def compare_predict():
    table("`predict`: network, rows", "NumPy, ms", "ours, ms")
    for sizes, rows in [
        ((2, 16, 16, 1), 4),
        ((2, 16, 16, 1), 400),
        ((2, 16, 16, 1), 4000),
        ((64, 30, 10), 400),
        ((64, 30, 10), 4000),
        ((784, 30, 10), 400),
        ((784, 30, 10), 4000),
    ]:
        model, weights, X, _ = problem(Case(sizes, rows))
        runs = partial(predict_by_hand, weights, X[:rows]), partial(model.predict, X[:rows])
        assert np.allclose(runs[0](), runs[1](), rtol=1e-12)
        row(Case(sizes, rows), *[t * 1e3 for t in side_by_side(*runs, rounds=3)])


def accumulated(w, x, bias):
    total = bias
    for wi, xi in zip(w, x):
        total += wi * xi
    return total


def summed(w, x, bias):
    return sum(wi * xi for wi, xi in zip(w, x)) + bias


SPELLINGS = {
    "dot": lambda W, x, b: [ag.dot(w, x, bias) for w, bias in zip(W, b)],
    "sum(w * x)": lambda W, x, b: [summed(w, x, bias) for w, bias in zip(W, b)],
    "+=": lambda W, x, b: [accumulated(w, x, bias) for w, bias in zip(W, b)],
    "@": lambda W, x, b: W @ np.array(x) + b,
}


class Spelled(nn.Module):
    """A sigmoid network as a user writes it, with one of the spellings of a layer."""

    def __init__(self, layer, weights):
        self.layer = layer
        self.weights = [np.frompyfunc(ag.Value, 1, 1)(w.T) for w in weights]

    def forward(self, x):
        for W, b in zip(self.weights[::2], self.weights[1::2]):
            x = [net.sigmoid() for net in self.layer(W, x, b)]
        return x


def compare_spellings():
    others = [f"`{name}`, times as fast" for name in [*SPELLINGS][1:]]
    table("your own network, batch", "epochs in a call", "`dot`, µs a step", *others)
    cases = [Case((1, 16, 1), 16), Case((36, 24, 20), 1), Case((64, 30, 30, 10), 10)]
    for case, epochs in product(cases, [EPOCHS, 5 * EPOCHS]):
        _, weights, X, T = problem(case)
        models = [Spelled(layer, weights) for layer in SPELLINGS.values()]
        runs = [partial(ours(case, model, X, T, epochs), jit=True) for model in models]
        losses = [run().loss[-1] for run in runs]
        assert np.allclose(losses, losses[0], rtol=1e-9)
        dot, *times = side_by_side(*runs, rounds=3, duration=0.1)
        row(case, epochs, dot * 1e6 * case.batch / (ROWS * epochs), *[dot / time for time in times])


if __name__ == "__main__":
    parts = {
        "plain": partial(compare, PLAIN),
        "varied": partial(compare, VARIED),
        "spellings": compare_spellings,
        "predict": compare_predict,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
