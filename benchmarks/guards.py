"""What `jit` pays at each call to follow the state that a function reads."""

import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
from timing import row, side_by_side, table

import nn
from autograd import jit, value_and_grad
from autograd.compiler.front.reach import Walk


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def reading(data):
    return lambda x: x * len(data)


def beside(unused):
    settings = SimpleNamespace(k=2.0, unused=unused)
    return lambda x: settings.k * x


def training_step(sizes):
    model = nn.MLP(sizes, activation="tanh", output="linear", seed=0)
    optimizer = nn.Adam(model.parameters())

    def step(x, t):
        loss = nn.half_squared_error(model(x), t)
        loss.backward()
        optimizer.step()
        return loss

    return len(optimizer.params), step


def cases():
    yield "nothing", lambda x: x * x, [2.0]
    yield "nothing, through `value_and_grad` and NumPy", value_and_grad(rosenbrock), [np.ones(2)]
    yield "one attribute, beside an unnamed list of 1,000,000", beside([0.0] * 10**6), [2.0]
    for size in (2_500, 25_000, 250_000):
        yield f"an array of {size * 8 // 1000:,} kB", reading(np.ones(size)), [2.0]
    for size in (1_000, 10_000, 100_000):
        yield f"a list of {size:,} floats", reading([*map(float, range(size))]), [2.0]
    yield "a data frame of 200 kB", reading(pd.DataFrame(np.ones((2_500, 10)))), [2.0]
    for sizes in ([2, 4, 1], [16, 16, 8], [64, 56, 10]):
        count, step = training_step(sizes)
        arguments = [np.linspace(0, 1, sizes[0]), np.zeros(sizes[-1])]
        yield f"a network of {count:,} weights and Adam, in a step", step, arguments


def main():
    table("the function reaches", "guard, µs", "whole call, µs", "first call, ms")
    jit(lambda x: -x)(1.0)  # loads the compiler
    for name, f, arguments in cases():
        compiled, start = jit(f), time.perf_counter()
        compiled(*arguments)
        first = time.perf_counter() - start
        check = Walk({"f": f}).guard.holds
        assert check()
        times = side_by_side(check, lambda: compiled(*arguments), rounds=5, duration=0.1)  # noqa: B023
        row(name, *[1e6 * t for t in times], 1e3 * first)


if __name__ == "__main__":
    main()
