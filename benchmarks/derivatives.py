"""What grad and its kin cost eagerly: beside the last release, and as multiples of plainer work."""

from functools import partial

import numpy as np
from release import released
from timing import row, side_by_side, table

import autograd
import nn
from autograd import Value, grad, gradcheck, hessian, jacobian

TIMES = np.linspace(0, 4, 1000)
OBSERVED = np.cos(TIMES)
FEATURES = np.random.default_rng(0).normal(size=(3000, 8))
LABELS = (np.random.default_rng(1).random(3000) < 0.5).astype(float)


def logistic_by_scores(w):
    scores = FEATURES @ w
    return np.sum(np.log1p(np.exp(scores)) - LABELS * scores)


def logistic_by_probabilities(w):
    p = 1 / (1 + np.exp(-FEATURES @ w))
    return -np.sum(LABELS * np.log(p) + (1 - LABELS) * np.log(1 - p))


def ten_nodes(p):
    a, b, c = p
    d = a * b + c
    return ((d * a).tanh() - b) * d**2


def chain(p, operations=2000):
    [y] = p
    for _ in range(operations // 2):
        y = y * 0.9999 + 0.001
    return y


def branches(p):
    [x] = p
    for _ in range(100):
        x = x * 0.5 - 1 if x > 0 else x + 1.7
    return x


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def residuals(p):
    return p[0] * np.exp(-p[1] * TIMES) * np.cos(p[2] * TIMES + p[3]) + p[4] - OBSERVED


def values(point):
    leaves = [Value(x) for x in point]
    return np.array(leaves) if isinstance(point, np.ndarray) else leaves


def by_backward(f, point):
    leaves = values(point)
    f(leaves).backward()
    return [x.grad for x in leaves]


def compare(name, ours, baseline):
    mine, base = side_by_side(ours, baseline)
    row(name, mine * 1e6, base * 1e6, mine / base)


def beside_the_release():
    old, _ = released()
    table("eager grad", "release 0.1.0, µs", "ours, µs", "times the release's speed")
    weights = np.linspace(-0.2, 0.2, 8)
    for name, f, point in [
        ("logistic likelihood from scores, 3,000 by 8", logistic_by_scores, weights),
        ("the same from probabilities", logistic_by_probabilities, weights),
        ("Rosenbrock, 1,000 variables", rosenbrock, np.linspace(-1, 1, 1000)),
        ("Rosenbrock, 2 variables", rosenbrock, np.linspace(-1, 1, 2)),
        ("ten nodes", ten_nodes, [0.2, -0.3, 1.0]),
        ("a chain of 2,000 operations", chain, [1.0]),
        ("a loop of 100 `if x > 0`", branches, [1.0]),
        ("the same on an array's element", branches, np.ones(1)),
    ]:
        sides = [partial(engine.grad(f), point) for engine in (old, autograd)]
        assert np.allclose(sides[0](), sides[1]())
        before, now = side_by_side(*sides)
        row(name, before * 1e6, now * 1e6, before / now)


def main():
    beside_the_release()
    table("grad", "µs", "forward and backward(), µs", "ratio")
    for name, f, point in [
        ("ten nodes", ten_nodes, [0.2, -0.3, 1.0]),
        ("a chain of 100 operations", lambda p: chain(p, 100), [1.0]),
        ("a chain of 2,000 operations", chain, [1.0]),
        ("Rosenbrock, 2 variables", rosenbrock, np.linspace(-1, 1, 2)),
        ("Rosenbrock, 1,000 variables", rosenbrock, np.linspace(-1, 1, 1000)),
    ]:
        slope = grad(f)
        compare(name, lambda g=slope, x=point: g(x), lambda f=f, x=point: by_backward(f, x))

    table("derivative", "µs", "f on Values, µs", "ratio")
    for name, derivative, f, point in [
        ("jacobian, 1,000 residuals by 5", jacobian, residuals, np.linspace(0.5, 1.5, 5)),
        ("hessian, Rosenbrock in 100", hessian, rosenbrock, np.linspace(-1, 1, 100)),
    ]:
        matrix = derivative(f)
        compare(name, lambda d=matrix, x=point: d(x), lambda f=f, x=point: f(values(x)))

    table("gradcheck of a 4-8-3 network", "µs", "one loss per parameter, µs", "ratio")
    for activation in ("sigmoid", "relu"):
        model = nn.MLP([4, 8, 3], activation=activation, seed=0)
        weights = model.parameters()

        def loss(model=model):
            return nn.half_squared_error(model([0.5, -1.0, 0.3, 2.0]), [0.2, 1.0, 0.4])

        compare(
            activation,
            lambda loss=loss, weights=weights: gradcheck(loss, wrt=weights),
            lambda loss=loss, weights=weights: [loss() for _ in weights],
        )


if __name__ == "__main__":
    main()
