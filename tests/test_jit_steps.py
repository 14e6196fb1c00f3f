"""A training step under `@jit` does to Values and optimisers what it does without."""

import copy
import math
import pickle
import random

import numpy as np
import pytest
from interrupts import interrupted_at

import autograd as ag
import nn
from autograd import TraceError, Value, grad, jit, take


def eager(f):
    return f


def numbers(values):
    return [x for p in values for x in (p.data, p.grad)]


def assert_alike(program, rel=1e-9):
    """`program(wrap)` lists the same numbers with `jit` as without it. Returns those."""
    expected = program(eager)
    assert program(jit) == pytest.approx(expected, rel=rel, abs=1e-12)
    return expected


# Three loops, as their users write them.


def test_a_hinge_loss_classifier_with_a_hand_written_update(traces):
    class Neuron:
        def __init__(self, nin, nonlin, rng):
            self.w = [Value(rng.uniform(-1, 1)) for _ in range(nin)]
            self.b, self.nonlin = Value(0), nonlin

        def __call__(self, x):
            act = sum((wi * xi for wi, xi in zip(self.w, x)), self.b)
            return act.relu() if self.nonlin else act

    def program(wrap):
        rng = random.Random(1)
        X = np.array([[rng.gauss(0, 1), rng.gauss(0, 1)] for _ in range(24)])
        y = np.where(X[:, 0] * X[:, 1] > 0, 1, -1)
        hidden, top = [Neuron(2, True, rng) for _ in range(6)], Neuron(6, False, rng)
        params = [p for n in [*hidden, top] for p in [*n.w, n.b]]

        @wrap
        def step(Xb, yb, lr):
            inputs = [list(map(Value, row)) for row in Xb]
            scores = [top([n(x) for n in hidden]) for x in inputs]
            losses = [(1 + -yi * score).relu() for yi, score in zip(yb, scores)]
            loss = sum(losses) * (1.0 / len(losses)) + 1e-4 * sum(p * p for p in params)
            right = [(yi > 0) == (score.data > 0) for yi, score in zip(yb, scores)]
            for p in params:
                p.grad = 0
            loss.backward()
            for p in params:
                p.data -= lr * p.grad
            return loss, sum(right) / len(right)

        steps = [step(X, y, 0.5 - 0.01 * k) for k in range(30)]
        return [x for loss, accuracy in steps for x in (loss.data, accuracy)] + numbers(params)

    run = assert_alike(program)
    assert run[58] < run[0] / 2
    assert len(traces) == 1


def test_a_physics_informed_network_with_adam(traces):
    def program(wrap):
        net = nn.MLP([1, 5, 1], activation="tanh", output="linear", seed=0)
        optimizer = nn.Adam(net.parameters(), lr=0.05)

        def u(t):
            return net([t])[0]

        @wrap
        def step(ts):
            residual = sum((grad(grad(u))(t) + u(t)) ** 2 for t in ts) / len(ts)
            loss = residual + u(0.0) ** 2 + (grad(u)(0.0) - 1) ** 2
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            return loss

        rng, losses = np.random.default_rng(0), []
        for _ in range(25):
            losses.append(step(rng.uniform(0, 1, 3)).data)
            optimizer.lr *= 0.98
        return losses + numbers(net.parameters())

    run = assert_alike(program, rel=1e-7)
    assert run[24] < run[0] / 5
    assert len(traces) == 1


def test_a_character_transformer_whose_tokens_are_arguments(traces):
    def program(wrap):
        rng, width, vocabulary = random.Random(0), 4, 5

        def matrix(rows, columns):
            return [[Value(rng.gauss(0, 0.3)) for _ in range(columns)] for _ in range(rows)]

        weights = {name: matrix(width, width) for name in ("q", "k", "v", "position", "mlp")}
        weights |= {name: matrix(vocabulary, width) for name in ("token", "head")}
        optimizer = nn.Adam(weights, lr=0.05)

        def linear(x, w):
            return [sum(wi * xi for wi, xi in zip(row, x)) for row in w]

        def rmsnorm(x):
            scale = (sum(xi * xi for xi in x) / len(x) + 1e-5) ** -0.5
            return [xi * scale for xi in x]

        def logits(token, position, keys, values):
            embedded = zip(take(weights["token"], token), weights["position"][position])
            x = rmsnorm([t + p for t, p in embedded])
            keys.append(linear(x, weights["k"]))
            values.append(linear(x, weights["v"]))
            attention = nn.softmax([s / width**0.5 for s in linear(linear(x, weights["q"]), keys)])
            x = [a + b for a, b in zip(x, linear(attention, zip(*values)))]
            x = [a + b.relu() for a, b in zip(x, linear(rmsnorm(x), weights["mlp"]))]
            return linear(x, weights["head"])

        @wrap
        def step(tokens):
            keys, values, losses = [], [], []
            for position, (token, target) in enumerate(zip(tokens, tokens[1:])):  # noqa: RUF007
                losses.append(nn.cross_entropy(logits(token, position, keys, values), target))
            loss = sum(losses) / len(losses)
            loss.backward()
            optimizer.step()
            return loss

        words = [[0, 1, 2, 3, 0], [0, 4, 4, 1, 0]]
        return [step(words[k % 2]).data for k in range(24)] + numbers(optimizer.params)

    run = assert_alike(program, rel=1e-7)
    assert run[23] < run[1] / 2
    assert len(traces) == 1


# Effects, one at a time. Each function gets two leaves, an optimiser of them and a number.


def accumulate(a, b, optimizer, x):
    (a * b * x).backward()
    (a * a).backward()
    return a.grad


def clip(a, b, optimizer, x):
    ((a * x - b) ** 2).backward()
    norm = ag.sqrt(a.grad**2 + b.grad**2)
    for p in (a, b):
        p.grad *= ag.minimum(1.0, 1.0 / norm)
    optimizer.step()
    return norm


def two_steps(a, b, optimizer, x):
    for _ in range(2):
        loss = (a * b - x) ** 2
        loss.backward()
        optimizer.step()
    return a * b


def write_between_forward_and_backward(a, b, optimizer, x):
    before = a * a * b
    a.data = x
    total = before + a * a * a + a.detach()
    total.backward()
    return total


def swap(a, b, optimizer, x):
    a.data, b.data, a.grad = b.data + x, a.data, 7
    return a


def straight_through(a, b, optimizer, x):
    hidden = a * x
    hidden.data = ag.floor(hidden.data)
    (hidden * hidden * b).backward()
    return hidden.grad


def saliency(a, b, optimizer, x):
    v, unused = Value(x), Value(3)
    (a * v * v).backward()
    (b * v).backward()
    return v.grad + unused.grad


def inner_result(a, b, optimizer, x):
    prediction = a * x + b
    (prediction**2).backward()
    return prediction


def schedule(a, b, optimizer, x):
    optimizer.lr = 0.1 * x / (1 + optimizer.steps)
    (a * b).backward()
    optimizer.step()
    return optimizer.lr


def choose(a, b, optimizer, x):
    loss = np.where(x > 1.5, ag.sqrt(a * (x - 1.5)), b * b) * 1
    loss.backward()
    return loss


EFFECTS = [accumulate, clip, two_steps, write_between_forward_and_backward, swap]
EFFECTS += [straight_through, saliency, inner_result, schedule, choose]


@pytest.mark.parametrize("effect", EFFECTS)
def test_an_effect_happens_at_every_call(effect, traces, monkeypatch):
    def program(wrap):
        a, b = Value(1.5), Value(-0.5)
        optimizer, seen = nn.Adam([a, b], 0.1), []
        step = wrap(lambda x: effect(a, b, optimizer, x))
        for x in (1.0, 2.0, 3.0):
            result = step(x)
            seen += numbers([a, b])
            seen += numbers([result]) if isinstance(result, Value) else [result]
            seen += [optimizer.steps, optimizer.lr, *optimizer.memory[0], *optimizer.memory[1]]
            if wrap is jit:  # from here on, running `effect` itself would fail
                monkeypatch.setattr("autograd.value.binary", None)
        return seen

    assert_alike(program)
    assert len(traces) == 1


def test_an_update_that_moves_nothing_gets_its_warning():
    params = [Value(1.0)]

    @jit
    def step(x):
        (params[0] * x).backward()
        for p in params:
            p -= 0.1 * p.grad

    with pytest.warns(UserWarning, match=r"p\.data -="):
        step(2.0)


def test_a_rule_that_reads_its_optimisers_count_is_followed():
    class Decaying(nn.Optimizer):
        def rule(self, lr, step):
            return lambda weight, grad: (weight - self.lr / (1 + self.steps) * grad,)

    def program(wrap):
        w = Value(3.0)
        optimizer = Decaying([w], 0.1)
        step = wrap(lambda x: (w * w * x).backward() or optimizer.step())
        return [step(1.0) or w.data for _ in range(4)]

    assert_alike(program)


def test_a_loaded_state_and_a_new_momentum_are_followed():
    def program(wrap):
        w = Value(3.0)
        optimizer = nn.SGD([w], 0.1, momentum=0.5)
        step = wrap(lambda x: (w * w * x).backward() or optimizer.step())
        step(1.0)
        saved = optimizer.state_dict()
        optimizer.momentum = 0.9
        step(1.0)
        optimizer.load_state_dict(saved)
        step(1.0)
        return [w.data, optimizer.steps, *optimizer.memory[0]]

    assert_alike(program)


# Failures leave what the eager step leaves.


def failing_step(wrap, x, index, lr):
    w = [Value(1.0), Value(2.0)]
    optimizer = nn.SGD(w, 0.1, momentum=0.5)

    @wrap
    def step(x, index, lr):
        optimizer.lr = lr
        loss = ag.sqrt(w[0] * x) + ag.where(take(w, index), 1.0, 0.0) + x * w[1]
        loss.backward()
        w[0].grad = ag.minimum(w[0].grad, 1.0)
        optimizer.step()

    step(1.0, 0, 0.1)
    with pytest.raises((FloatingPointError, IndexError, ValueError)) as raised:
        step(x, index, lr)
    return str(raised.value)[:25], numbers(w), optimizer.state_dict()


@pytest.mark.parametrize(
    "arguments",
    [(-1.0, 0, 0.1), (0.0, 0, 0.1), (math.nan, 0, 0.1), (1e300, 0, 1e300), (1.0, 0, -0.1)]
    + [(1.0, index, 0.1) for index in (2, -3, 0.5, 1e300, math.nan, math.inf)],
    ids=str,
)
def test_a_step_that_fails_raises_and_leaves_what_it_does_without_jit(arguments):
    assert failing_step(jit, *arguments) == failing_step(eager, *arguments)


def test_a_gradient_that_only_an_input_would_get_must_be_finite_too():
    w = Value(1.0)
    with pytest.raises(FloatingPointError, match="sqrt"):
        jit(lambda x: (w * Value(x).sqrt()).backward())(0.0)
    assert w.grad == 0


def test_a_gradient_that_is_not_finite_gets_the_warning_of_grad():
    with pytest.warns(RuntimeWarning, match="not finite"):
        jit(grad(np.linalg.norm))(np.zeros(2))


@pytest.mark.parametrize("is_compiled", [True, False])
def test_ctrl_c_at_any_line_leaves_a_whole_step_or_none(is_compiled):
    w = [Value(1.0), Value(2.0)]
    optimizer = nn.Adam(w, 0.1)

    def step():
        (w[0] * w[1]).backward()
        optimizer.step()

    def state_after(call):
        optimizer.steps, optimizer.memory[0][:], optimizer.memory[1][:] = 0, [0, 0], [0, 0]
        (w[0].data, w[1].data), (w[0].grad, w[1].grad) = (1.0, 2.0), (0.5, 0.5)
        return call(), (numbers(w), optimizer.state_dict())

    compiled, outcomes = jit(step), set()
    whole = [state_after(lambda: None)[1], state_after(compiled)[1]]
    for line in range(0, 10**6, 1 if is_compiled else 397):
        call = compiled if is_compiled else jit(step)
        was_interrupted, state = state_after(lambda: interrupted_at(line, call))  # noqa: B023
        outcomes.add((was_interrupted, whole.index(state)))
        if not was_interrupted:
            break
    assert outcomes >= {(True, 0), (False, 1), (True, int(is_compiled))}


# Results keep their gradient.


def test_a_result_that_depends_on_a_value_passes_its_gradient_on():
    w = Value(3)
    (w + jit(lambda k: k * w * w)(1.0)).backward()
    assert w.grad == 7


def test_many_results_of_many_calls_pass_on_their_gradients():
    def program(wrap):
        model = nn.MLP([2, 3, 2], seed=0)
        f, row, loss = wrap(lambda x: {"y": np.array(model(x)), "sum": x[0] + x[1]}), np.zeros(2), 0
        for k in range(3):
            row[:] = k, 1  # the same array, refilled before any gradient flows
            result = f(row)
            loss += result["y"][0] * result["y"][1] * result["sum"]
        loss.backward()
        return numbers([loss, *model.parameters()])

    assert_alike(program)


def test_a_compiled_helper_in_a_module_trains():
    class Line(nn.Module):
        def __init__(self):
            self.w = Value(0.0)
            self.helper = jit(lambda x: self.w * x)

        def forward(self, x):
            return [self.helper(x[0])]

    for compiled in (False, True):
        model = Line()
        nn.fit(model, [[1], [2]], [3, 6], nn.SGD(model.parameters(), 0.2), epochs=20, jit=compiled)
        assert model.w.data == pytest.approx(3)


def test_a_result_is_a_value_only_if_it_may_depend_on_one():
    w = Value(2.0)
    results = jit(lambda x: (x * w, w.detach(), x * w.data, x * x, x > w, w.grad, None, "text"))(3)
    kinds = [Value if isinstance(y, Value) else type(y) for y in results]
    assert kinds == [Value, Value, float, float, bool, float, type(None), str]


def test_a_gradient_that_cannot_flow_raises_and_changes_nothing():
    w = Value(2.0)
    stale = jit(lambda x: w * w * x)(1.0)
    w.data = 5.0
    after_a_step = jit(lambda x: setattr(w, "data", x) or w * w)(3.0)
    for result in (stale, after_a_step):
        with pytest.raises(TraceError, match="no gradient can flow"):
            (w + result).backward()
    assert (stale.data, after_a_step.data, w.grad) == (4, 9, 0)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_results_can_be_copied(duplicate):
    w = Value(2.0)
    loss = jit(lambda x: (y := w * x).backward() or y)(1.0)
    twin, result, loss = duplicate([w, jit(lambda x: w * w * x)(3.0), loss])
    result.backward()
    assert (twin.grad, w.grad, loss.data) == (13, 1, 2)


def test_arguments_can_be_copied_inside_the_function():
    f = jit(lambda x: copy.deepcopy(x)[0] * 2)
    assert [f([1.0]), f([2.0])] == [2, 4]


def test_a_result_can_be_explained_and_differentiated_again():
    w = Value(2.0, "w")
    y = jit(lambda x: w * w * x)(3.0)
    assert "12" in str(ag.explain(y, w))
    grad(lambda a: a * y * y)(1.0).backward()
    assert w.grad == 2 * 12 * 12


W = Value(1.0)
DOUBLED = W * 2


@pytest.mark.parametrize(
    ("f", "advice"),
    [
        (lambda x: (DOUBLED * x).backward(), "compute it inside"),
        (lambda x: print(f"{(W * x).data:.2f}"), "print it outside"),
        (lambda x: float((W * x).data), "leave out float"),
        (lambda x: W * x == W * x, "compare their .data"),
        (lambda x: grad(lambda y: setattr(W, "data", 2) or y)(x), "outside"),
        (lambda x: [1, 2][x], "take"),
        (lambda x: np.arange(3)[x], "take"),
        (lambda x: np.stack([x, x])[np.stack([x, x]) > 0], "np.where"),
        (lambda x: copy.copy(W) * x, "copy it outside"),
        (lambda x: object(), "return numbers"),
    ],
)
def test_what_cannot_be_replayed_is_refused_with_the_way_out(f, advice):
    with pytest.raises(TraceError, match=advice):
        jit(f)(1)
    assert numbers([W]) == [1, 0]


def test_a_step_clears_a_gradient_that_it_did_not_read():
    w, unread = Value(1.0), Value(2.0)

    @jit
    def step():
        (w * w).backward()
        w.data, unread.data = w.data - 0.25 * w.grad, 5.0
        w.grad = unread.grad = 0

    for left_over in (0.0, 3.0):
        unread.grad = left_over
        step()
        assert (unread.data, unread.grad, w.grad) == (5, 0, 0)
