"""The same training run in PyTorch, hand-written NumPy and JAX, each in its fastest usual idiom.

Each function takes a `Case` and its data, and returns (run one epoch, read the first weight).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch

jax.config.update("jax_enable_x64", True)
LR = {"sgd": 0.1, "momentum": 0.1, "adam": 0.001}


class Case(NamedTuple):
    sizes: tuple
    batch: int
    optimizer: str = "sgd"
    classify: bool = False  # cross-entropy on logits, rather than squared error on sigmoids
    shuffle: bool = False
    on_epoch: bool = False

    def __str__(self):
        flags = [
            self.optimizer.replace("sgd", ""),
            *(f for f in self._fields[3:] if getattr(self, f)),
        ]
        return ", ".join(["-".join(map(str, self.sizes)), str(self.batch), *filter(None, flags)])


def pytorch(case, weights, X, T):
    X, T = torch.tensor(X), torch.tensor(T)
    params = [torch.tensor(w, requires_grad=True) for w in weights]
    if case.optimizer == "adam":
        optimizer = torch.optim.Adam(params, LR["adam"], fused=True)
    else:
        optimizer = torch.optim.SGD(
            params, LR["sgd"], 0.9 * (case.optimizer == "momentum"), fused=True
        )

    def epoch():
        order = torch.randperm(len(X)) if case.shuffle else slice(None)
        for x, t in zip(X[order].split(case.batch), T[order].split(case.batch)):
            for w, b in zip(params[::2], params[1::2]):
                x = torch.addmm(b, x, w)
                x = x if case.classify and b is params[-1] else torch.sigmoid(x)
            if case.classify:
                loss = torch.nn.functional.cross_entropy(x, t)
            else:
                loss = torch.nn.functional.mse_loss(x, t, reduction="sum") * (0.5 / len(t))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    return epoch, lambda: params[0][0, 0].item()


def by_hand(case, weights, X, T):
    params, lr, steps = [w.copy() for w in weights], LR[case.optimizer], 0
    means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
    random = np.random.default_rng(0)

    def update(i, grad):
        if case.optimizer == "momentum":
            means[i] *= 0.9
            means[i] += grad
            grad = lr * means[i]
        elif case.optimizer == "adam":
            means[i] += 0.1 * (grad - means[i])
            squares[i] += 0.001 * (grad * grad - squares[i])
            grad = (
                lr / (1 - 0.9**steps) * means[i] / (np.sqrt(squares[i] / (1 - 0.999**steps)) + 1e-8)
            )
        params[i] -= grad

    def epoch():
        nonlocal steps
        order = random.permutation(len(X)) if case.shuffle else slice(None)
        inputs, targets = X[order], T[order]
        scale = (lr if case.optimizer == "sgd" else 1) / case.batch
        for start in range(0, len(X), case.batch):
            steps += 1
            ys, t = [inputs[start : start + case.batch]], targets[start : start + case.batch]
            for w, b in zip(params[::2], params[1::2]):
                net = ys[-1] @ w + b
                ys.append(net if case.classify and b is params[-1] else 1 / (1 + np.exp(-net)))
            y = ys.pop()
            if case.classify:
                y = np.exp(y - y.max(1, keepdims=True))
                delta = (y / y.sum(1, keepdims=True) - t) * scale
            else:
                delta = (y - t) * y * (1 - y) * scale
            for i in range(len(params) - 2, -1, -2):
                y = ys.pop()
                earlier = delta @ params[i].T * y * (1 - y) if i else None
                update(i, y.T @ delta)
                update(i + 1, delta.sum(0))
                delta = earlier

    return epoch, lambda: params[0][0, 0]


def jax_scan(case, weights, X, T):
    lr = LR[case.optimizer]

    def loss(params, x, t):
        for w, b in zip(params[::2], params[1::2]):
            x = jax.nn.sigmoid(net := x @ w + b)
        if case.classify:
            return -jnp.sum(t * jax.nn.log_softmax(net)) / case.batch
        return 0.5 * jnp.sum((t - x) ** 2) / case.batch

    def step(state, batch):
        params, means, squares, steps = state
        grads = jax.grad(loss)(params, *batch)
        if case.optimizer == "momentum":
            grads = means = [0.9 * m + g for m, g in zip(means, grads)]
        elif case.optimizer == "adam":
            steps += 1
            means = [0.9 * m + 0.1 * g for m, g in zip(means, grads)]
            squares = [0.999 * s + 0.001 * g * g for s, g in zip(squares, grads)]
            first, second = 1 - 0.9**steps, 1 - 0.999**steps
            grads = [m / first / (jnp.sqrt(s / second) + 1e-8) for m, s in zip(means, squares)]
        return ([w - lr * g for w, g in zip(params, grads)], means, squares, steps), None

    @jax.jit
    def scan(state, data, order):
        data = [
            (a if order is None else a[order]).reshape(-1, case.batch, a.shape[1]) for a in data
        ]
        return jax.lax.scan(step, state, data)[0]

    zeros = [jnp.zeros_like(w) for w in weights]
    state = [*map(jnp.array, weights)], zeros, zeros, jnp.zeros(())
    data, random = (jnp.array(X), jnp.array(T)), np.random.default_rng(0)

    def epoch():
        nonlocal state
        order = random.permutation(len(X)) if case.shuffle else None
        state = jax.block_until_ready(scan(state, data, order))

    return epoch, lambda: float(state[0][0][0, 0])
