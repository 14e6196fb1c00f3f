"""A one-layer character transformer, written as its users write it, beside JAX and PyTorch.

One step is Adam on one row of 8 tokens, in float64.
"""

import copy
import random
from functools import partial

import numpy as np
from timing import row, seconds, side_by_side, table

import autograd as ag
import nn

WIDTH, HEADS, TOKENS, POSITIONS, LR = 16, 4, 27, 8, 0.001
HEAD = WIDTH // HEADS
ROWS, EPOCHS = 1000, 100
SHAPES = {
    "token": (TOKENS, WIDTH),
    "position": (POSITIONS, WIDTH),
    **dict.fromkeys(["query", "key", "value", "mix"], (WIDTH, WIDTH)),
    "up": (4 * WIDTH, WIDTH),
    "down": (WIDTH, 4 * WIDTH),
    "head": (TOKENS, WIDTH),
}


def linear(x, weights):
    return [sum(w * xi for w, xi in zip(line, x)) for line in weights]


def normalise(x):
    scale = (sum(xi * xi for xi in x) / len(x) + 1e-5) ** -0.5
    return [xi * scale for xi in x]


def softmax(logits):
    largest = logits[0]
    for z in logits[1:]:
        largest = ag.maximum(largest, z)
    powers = [(z - largest.detach()).exp() for z in logits]
    total = sum(powers)
    return [power / total for power in powers]


class Transformer(nn.Module):
    def __init__(self):
        gauss = random.Random(0).gauss
        self.weights = {
            name: [[ag.Value(gauss(0, 0.08)) for _ in range(width)] for _ in range(height)]
            for name, (height, width) in SHAPES.items()
        }

    def forward(self, tokens):
        w, keys, values, logits = self.weights, [], [], []
        for token, position in zip(tokens, w["position"]):
            x = normalise([a + b for a, b in zip(ag.take(w["token"], token), position)])
            normal = normalise(x)
            query = linear(normal, w["query"])
            keys.append(linear(normal, w["key"]))
            values.append(linear(normal, w["value"]))
            attended = []
            for start in range(0, WIDTH, HEAD):
                head = range(start, start + HEAD)
                shares = softmax([sum(query[j] * k[j] for j in head) / HEAD**0.5 for k in keys])
                attended += [sum(p * v[j] for p, v in zip(shares, values)) for j in head]
            x = [a + b for a, b in zip(linear(attended, w["mix"]), x)]
            hidden = [h.relu() for h in linear(normalise(x), w["up"])]
            x = [a + b for a, b in zip(linear(hidden, w["down"]), x)]
            logits += linear(x, w["head"])
        return logits


def next_token_loss(logits, targets):
    lines = [logits[i : i + TOKENS] for i in range(0, len(logits), TOKENS)]
    return sum(-ag.take(softmax(z), t).log() for z, t in zip(lines, targets)) / len(lines)


def array_loss(lib, softmax, log_softmax, relu, mask, w, tokens, targets):
    """The same model on the arrays of `lib`, with all positions at once."""

    def normalise(x):
        return x * ((x * x).mean(-1)[:, None] + 1e-5) ** -0.5

    x = normalise(w["token"][tokens] + w["position"])
    normal = normalise(x)
    q, k, v = (
        (normal @ w[name].T).reshape(POSITIONS, HEADS, HEAD).swapaxes(0, 1)
        for name in ("query", "key", "value")
    )
    shares = softmax(q @ k.swapaxes(1, 2) / HEAD**0.5 + mask, -1)
    x = (shares @ v).swapaxes(0, 1).reshape(POSITIONS, WIDTH) @ w["mix"].T + x
    x = relu(normalise(x) @ w["up"].T) @ w["down"].T + x
    return -log_softmax(x @ w["head"].T, -1)[lib.arange(POSITIONS), targets].mean()


MASK = np.triu(np.full((POSITIONS, POSITIONS), -np.inf), 1)


def pytorch_step(weights):
    import torch

    torch.set_num_threads(1)  # on arrays this small, a second thread only slows it
    w = {name: torch.tensor(x, requires_grad=True) for name, x in weights.items()}
    optimizer = torch.optim.Adam(w.values(), LR, fused=True)
    parts = torch, torch.softmax, torch.log_softmax, torch.relu, torch.tensor(MASK)

    def step(tokens, targets):
        loss = array_loss(*parts, w, torch.from_numpy(tokens), torch.from_numpy(targets))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def jax_runs(weights):
    """A call for each step, and a `lax.scan` over many, each from its own copy of the weights."""
    import jax
    import jax.numpy as jnp
    from jax.flatten_util import ravel_pytree

    jax.config.update("jax_enable_x64", True)
    loss = partial(array_loss, jnp, jax.nn.softmax, jax.nn.log_softmax, jax.nn.relu, MASK)

    flat, unravel = ravel_pytree(weights)  # Adam is quicker on one array than on nine

    def update(state, example):
        w, mean, square, steps = state
        value, grad = jax.value_and_grad(lambda w: loss(unravel(w), *example))(w)
        mean, square = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad * grad
        size, scale = LR / (1 - 0.9 ** (steps + 1)), (1 - 0.999 ** (steps + 1)) ** -0.5
        return (w - size * mean / (jnp.sqrt(square) * scale + 1e-8), mean, square, steps + 1), value

    def runner(function):
        state = flat.copy(), jnp.zeros_like(flat), jnp.zeros_like(flat), jnp.zeros(())
        compiled = jax.jit(function, donate_argnums=0)

        def run(tokens, targets):
            nonlocal state
            state, losses = compiled(state, (tokens, targets))
            return np.asarray(losses)

        return run

    return runner(update), runner(partial(jax.lax.scan, update))


def own_step(model):
    optimizer = nn.Adam(model.parameters(), LR)

    def step(tokens, targets):
        loss = next_token_loss(model(tokens), targets)
        loss.backward()
        optimizer.step()
        return loss.data

    return step


def main():
    text = np.random.default_rng(0).integers(TOKENS, size=(ROWS, POSITIONS + 1))
    X, Y = text[:, :-1].copy(), text[:, 1:].copy()
    model = Transformer()
    weights = {name: np.array(model.state_dict()[f"weights.{name}"]) for name in SHAPES}
    eager, fast = own_step(copy.deepcopy(model)), ag.jit(own_step(copy.deepcopy(model)))
    optimizer, (call, scan) = nn.Adam(model.parameters(), LR), jax_runs(weights)
    options = {"loss": next_token_loss, "shuffle": False, "jit": True, "progress": False}
    fit, losses = partial(nn.fit, model, X, Y, optimizer, **options), []

    table("through `fit`", "µs a step", "first call of one epoch, s")
    first = [
        seconds(lambda: losses.append(scan(X, Y).mean())),
        seconds(lambda: losses.append(fit().loss[0])),
    ]
    assert np.isclose(*losses, rtol=1e-9), losses
    theirs, ours = side_by_side(partial(scan, X, Y), partial(fit, epochs=EPOCHS), rounds=3)
    theirs, ours = theirs / ROWS, ours / (EPOCHS * ROWS)
    row("JAX, `lax.scan`", theirs * 1e6, first[0])
    row(f"ours, a whole call of {EPOCHS} epochs of {ROWS:,} rows", ours * 1e6, first[1])
    row("times JAX", theirs / ours, "")

    table("the user's own step", "µs a step", "times ours", "first call, s")
    steps = {
        "without `jit`": eager,
        "PyTorch": pytorch_step(weights),
        "JAX, a call a step": call,
        "ours, with `@jit`": fast,
    }
    first = [seconds(partial(step, X[0], Y[0])) for step in steps.values()]
    losses = [float(step(X[1], Y[1])) for step in steps.values()]
    assert np.allclose(losses, losses[0], rtol=1e-9), losses
    times = side_by_side(*[partial(step, X[2], Y[2]) for step in steps.values()], rounds=5)
    for name, time, setup in zip(steps, times, first):
        row(name, time * 1e6, time / times[-1], setup)


if __name__ == "__main__":
    main()
