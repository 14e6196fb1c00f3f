"""`jit`, array in and array out, beside CasADi and JAX; compile time and memory."""

import gc
import resource
import subprocess
import sys
import tracemalloc
from functools import partial
from statistics import geometric_mean

import functions
import numpy as np
from functions import Case
from timing import row, seconds, side_by_side, table

import autograd as ag
import nn

MEMORY_CAP = 4 << 30


def casadi_calls(case, x):
    """An ordinary call of an SX function, and its raw call on buffers set up in advance."""
    import casadi

    y = case.function(symbols := casadi.SX.sym("x", case.size), functions.casadi_library())
    if case.order == "hessian":
        outputs = [casadi.densify(casadi.hessian(y, symbols)[0])]
    else:
        outputs = [y, casadi.gradient(y, symbols)]
    function = casadi.Function("f", [symbols], outputs, {"cse": True})
    (buffer, raw), results = function.buffer(), [np.zeros(output.numel()) for output in outputs]
    buffer.set_arg(0, memoryview(x))
    for i, result in enumerate(results):
        buffer.set_res(i, memoryview(result))

    def raw_call(keep=buffer):
        raw()
        return results

    return partial(function, x), raw_call


def jax_call(case, x):
    import jax

    f = jax.jit(getattr(jax, case.order)(partial(case.function, lib=functions.jax_library())))
    return lambda: np.asarray(f(x) if case.order == "hessian" else f(x)[1])


def compare():
    table("function", "CasADi, µs", "its raw buffer call", "JAX", "ours", "times the faster call")
    ratios = []
    for case in functions.cases():
        x = case.point()
        calls = *casadi_calls(case, x), jax_call(case, x), partial(case.ours(), x)
        results = [call() for call in calls]
        slopes = [np.array(y[-1] if isinstance(y, (tuple, list)) else y).ravel() for y in results]
        assert np.allclose(slopes, slopes[0], rtol=1e-9), case.name
        casadi, raw, jax, ours = side_by_side(*calls, rounds=5, duration=0.1)
        ratios.append(min(casadi, jax) / ours)
        row(case.name, *[t * 1e6 for t in (casadi, raw, jax, ours)], ratios[-1])
    row("geometric mean", "", "", "", "", geometric_mean(ratios))


def jit_call(case):
    return lambda: case.ours()(case.point())


def fit_call(hidden):
    model, X = nn.MLP([784, hidden, 10], seed=0), np.random.default_rng(0).random((10, 784))
    return partial(nn.fit, model, X, range(10), nn.SGD(model.parameters(), 0.1), batch_size=10)


def pendulum_call(steps):
    return jit_call(Case("", partial(functions.pendulum, steps=steps), 4))


# Each kind of work, how to make a call of it at a size, and its usual size.
GROWTH = {
    "Rosenbrock in {:,} variables": (lambda n: jit_call(Case("", functions.rosenbrock, n)), 2000),
    "pendulum, {:,} steps": (pendulum_call, 2000),
    "logistic gradient, {:,} rows": (lambda n: jit_call(Case("", functions.logistic(n), 8)), 3000),
    "logistic Hessian, {:,} rows": (
        lambda n: jit_call(Case("", functions.logistic(n), 8, "hessian")),
        3000,
    ),
    "Monte Carlo, {:,} paths": (lambda n: jit_call(Case("", functions.monte_carlo(n), 3)), 10_000),
    "physics-informed loss, {:,} points": (
        lambda n: jit_call(Case("", functions.physics_informed(n), 320)),
        100,
    ),
    "`fit` of 784-{}-10": (fit_call, 30),
}


def first_call(name, size):
    """Run in a new process: the time with llvmlite's import, and the growth in peak memory."""

    def attempt():
        try:
            call()
        except ag.TraceError as error:
            assert "too large" in str(error)
            outcome.append("refused")

    call, outcome = GROWTH[name][0](size), []
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    time = seconds(attempt)
    print(time, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024, *outcome)


def growth():
    def measure(name, size):
        words = subprocess.check_output([sys.executable, __file__, name, str(size)]).split()
        assert bool(words[2:]) == (size == 10**9), name
        return map(float, words[:2])

    table("first call in a new process", "s", "MB, with LLVM", "at ten times the size, s", "MB")
    row("pendulum, 2 steps", *measure("pendulum, {:,} steps", 2), "", "")
    for name, (_, size) in GROWTH.items():
        row(name.format(size), *measure(name, size), *measure(name, 10 * size))
    row("refusing a pendulum of 10⁹ steps", *measure("pendulum, {:,} steps", 10**9), "", "")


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
    parts = {"growth": growth, "memory": memory, "compare": compare}
    if sys.argv[1:] and sys.argv[1] in GROWTH:
        first_call(sys.argv[1], int(sys.argv[2]))
    else:
        for part in sys.argv[1:] or parts:
            parts[part]()
