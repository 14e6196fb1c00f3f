"""`jit(value_and_grad(f))`, array in and array out, beside CasADi and JAX; compile time, memory."""

import gc
import subprocess
import sys
import tracemalloc
from functools import partial
from statistics import geometric_mean

import numpy as np
from timing import row, seconds, side_by_side, table

import autograd as ag
import nn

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


class Ours:
    sin, cos, exp, sum, constant = np.sin, np.cos, np.exp, np.sum, np.asarray

    def iterate(step, state, steps):
        for _ in range(steps):
            state = step(state)
        return state


def compare():
    import casadi
    import jax

    jax.config.update("jax_enable_x64", True)

    class Casadi(Ours):
        sin, cos, exp, sum, constant = casadi.sin, casadi.cos, casadi.exp, casadi.sum1, casadi.DM

    class Jax(Ours):
        sin, cos, exp, sum = jax.numpy.sin, jax.numpy.cos, jax.numpy.exp, jax.numpy.sum

        def iterate(step, state, steps):
            return jax.lax.scan(lambda s, _: (step(s), None), state, length=steps)[0]

    table(
        "function",
        "CasADi, µs",
        "its raw buffer call",
        "JAX",
        "ours",
        "times CasADi",
        "first call, s",
    )
    ratios = []
    for name, f, size in [
        ("Rosenbrock, 2", rosenbrock, 2),
        ("Rosenbrock, 100", rosenbrock, 100),
        ("Rosenbrock, 2,000", rosenbrock, 2000),
        ("pendulum, 2,000 steps", pendulum, 4),
        ("damped cosine on 200 points", curve_fit, 4),
        ("Lennard-Jones energy, 20 atoms", lennard_jones, 60),
    ]:
        x = np.random.default_rng(0).uniform(0.5, 3, size)
        ours = partial(ag.jit(ag.value_and_grad(partial(f, lib=Ours))), x)
        first = seconds(ours)
        y = f(symbols := casadi.SX.sym("x", size), Casadi)
        function = casadi.Function("f", [symbols], [y, casadi.gradient(y, symbols)], {"cse": True})
        (buffer, raw), results = function.buffer(), [np.zeros(1), np.zeros(size)]
        buffer.set_arg(0, memoryview(x))
        for i, result in enumerate(results):
            buffer.set_res(i, memoryview(result))
        jitted = jax.jit(jax.value_and_grad(partial(f, lib=Jax)))
        calls = partial(function, x), raw, lambda g=jitted, x=x: np.asarray(g(x)[1]), ours
        times = side_by_side(*calls, rounds=5)
        for other in (function(x)[1].full().ravel(), results[1], calls[2]()):
            assert np.allclose(ours()[1], other, rtol=1e-9)
        ratios.append(times[0] / times[-1])
        row(name, *[t * 1e6 for t in times], ratios[-1], first)
    row("geometric mean", "", "", "", "", geometric_mean(ratios), "")


def first_call(kind, size):
    """Run in a new process: the time with llvmlite's import, and the growth in peak memory."""
    import resource

    if kind == "pendulum":
        run = partial(ag.jit, ag.value_and_grad(partial(pendulum, lib=Ours, steps=size)))
        call = lambda: run()(np.ones(4))  # noqa: E731
    else:
        model, X = nn.MLP([784, size, 10], seed=0), np.random.default_rng(0).random((10, 784))
        optimizer = nn.SGD(model.parameters(), 0.1)
        call = partial(nn.fit, model, X, range(10), optimizer, batch_size=10)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(seconds(call), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)


def scaling():
    table("first call in a new process", "s", "MB, with LLVM itself")
    for kind, size in [
        ("pendulum", 2),
        ("pendulum", 2000),
        ("pendulum", 20000),
        ("pendulum", 40000),
        ("hidden", 30),
        ("hidden", 300),
    ]:
        figures = subprocess.check_output([sys.executable, __file__, kind, str(size)]).split()
        name = f"pendulum, {size:,} steps" if kind == "pendulum" else f"`fit` of 784-{size}-10"
        row(name, *map(float, figures))


def memory():
    """What Python and NumPy allocate for a first `fit`, with float64 data that needs no copy."""
    table("784-100-10 on 4,000 rows", "bytes per parameter")
    X = np.random.default_rng(0).random((4000, 784))
    for sizes in ([784, 10], [784, 100, 10]):  # the first only imports the compiler
        tracemalloc.start()
        model = nn.MLP(sizes, seed=0)
        optimizer = nn.SGD(model.parameters(), 0.1)
        own = tracemalloc.get_traced_memory()[0]
        nn.fit(model, X, np.arange(4000) % 10, optimizer, batch_size=10)
        gc.collect()
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    for name, size in [
        ("the model", own),
        ("extra, at the peak", peak - own),
        ("extra, afterwards", kept - own),
    ]:
        row(name, size / len(optimizer.params))


if __name__ == "__main__":
    if sys.argv[1:]:
        first_call(sys.argv[1], int(sys.argv[2]))
    else:
        scaling()
        memory()
        compare()
