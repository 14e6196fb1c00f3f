"""The functions that `compiled.py` times, each written once for our library, JAX and CasADi."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import autograd as ag

TIMES = np.linspace(0, 4, 200)


def rosenbrock(x, lib):
    a, b = x[:-1], x[1:]
    return lib.sum(100 * (b - a**2) ** 2 + (1 - a) ** 2)


def pendulum(x, lib, steps=2000):
    def step(state):
        angle, speed = state
        speed = speed - 0.002 * (x[2] * lib.sin(angle) + x[3] * speed)
        return angle + 0.002 * speed, speed

    angle, speed = lib.iterate(step, (x[0], x[1]), steps)
    return angle**2 + speed**2


def curve_fit(x, lib):
    model = x[0] * lib.exp(-x[1] * lib.constant(TIMES)) * lib.cos(x[2] * lib.constant(TIMES) + x[3])
    return lib.sum((model - lib.constant(np.sin(TIMES))) ** 2)


def lennard_jones(x, lib, atoms=20):
    i, j = np.triu_indices(atoms, 1)
    squares = sum((x[3 * i + k] - x[3 * j + k]) ** 2 for k in range(3))
    sixth = 1 / squares**3
    return lib.sum(4 * (sixth**2 - sixth))


def logistic(rows=3000):
    """The negative log likelihood of a logistic regression."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows, 8)) / 4, random.integers(2, size=rows).astype(float)

    def likelihood(w, lib):
        z = lib.constant(X) @ w
        return lib.sum(lib.log1p(lib.exp(z)) - lib.constant(y) * z)

    return likelihood


def monte_carlo(paths=10_000, dates=4):
    """The price of an Asian call, by its spot, volatility and rate. The first slope is delta."""
    noise = np.random.default_rng(0).normal(size=(dates, paths)) / dates**0.5

    def price(x, lib):
        spot, volatility, rate = x[0], x[1] / 10, x[2] / 100
        drift, total = (rate - volatility**2 / 2) / dates, 0
        for shocks in noise:
            spot = spot * lib.exp(drift + volatility * lib.constant(shocks))
            total = total + spot
        return lib.exp(-rate) * lib.sum(lib.maximum(total / dates - 2, 0)) / paths

    return price


def physics_informed(points=100, width=16):
    """How far a 1-16-16-1 tanh network is from solving u'' + u = 0 with u(0) = 1."""
    times = np.linspace(0, 3, points)
    ends = np.cumsum([0, width, width, width * width, width, width])

    def loss(x, lib):
        first, shift, middle, bias, last = (x[a:b] - 1.75 for a, b in pairwise(ends))
        middle = lib.square_matrix(middle / 2, width)

        def u(t):
            return lib.sum(last * lib.tanh(middle @ lib.tanh(first * t + shift) + bias))

        residuals = lib.map(lambda t: lib.slope(lib.slope(u))(t) + u(t), times)
        return lib.sum(residuals**2) / points + (u(0.0) - 1) ** 2

    return loss


class Case(NamedTuple):
    name: str
    function: Callable
    size: int
    order: str = "value_and_grad"

    def point(self):
        return np.random.default_rng(0).uniform(0.5, 3, self.size)

    def ours(self):
        return ag.jit(getattr(ag, self.order)(partial(self.function, lib=Ours)))


def cases():
    return [
        Case("Rosenbrock, 2", rosenbrock, 2),
        Case("Rosenbrock, 100", rosenbrock, 100),
        Case("Rosenbrock, 2,000", rosenbrock, 2000),
        Case("pendulum, 2,000 steps", pendulum, 4),
        Case("damped cosine on 200 points", curve_fit, 4),
        Case("Lennard-Jones energy, 20 atoms", lennard_jones, 60),
        Case("logistic gradient, 3,000 by 8", logistic(), 8),
        Case("logistic Hessian, 3,000 by 8", logistic(), 8, "hessian"),
        Case("Monte Carlo, 10,000 paths", monte_carlo(), 3),
        Case("physics-informed loss, 100 points", physics_informed(), 320),
    ]


class Ours:
    sin, cos, exp, log1p, tanh, maximum = np.sin, np.cos, np.exp, np.log1p, np.tanh, np.maximum
    sum, constant, slope = np.sum, np.asarray, ag.grad

    def iterate(step, state, steps):
        for _ in range(steps):
            state = step(state)
        return state

    def map(f, points):
        return np.stack([f(t) for t in points])

    def square_matrix(x, n):
        return x.reshape(n, n)


def jax_library():
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    class Jax(Ours):
        sin, cos, exp, log1p, tanh = jnp.sin, jnp.cos, jnp.exp, jnp.log1p, jnp.tanh
        sum, maximum, constant = jnp.sum, jnp.maximum, jnp.asarray

        def iterate(step, state, steps):
            return jax.lax.scan(lambda s, _: (step(s), None), state, length=steps)[0]

        def map(f, points):
            return jax.vmap(f)(points)

        def slope(f):
            return lambda t: jax.jvp(f, (t,), (1.0,))[1]  # which is quicker here than grad

    return Jax


def casadi_library():
    import casadi

    class Casadi(Ours):
        sin, cos, exp, log1p, tanh = casadi.sin, casadi.cos, casadi.exp, casadi.log1p, casadi.tanh
        sum, maximum, constant = casadi.sum1, casadi.fmax, casadi.DM

        def map(f, points):
            t = casadi.SX.sym("t")
            formula = f(t)
            return casadi.vertcat(*[casadi.substitute(formula, t, point) for point in points])

        def slope(f):
            return lambda t: casadi.jtimes(f(t), t, 1)

        def square_matrix(x, n):
            return casadi.reshape(x, n, n).T

    return Casadi
