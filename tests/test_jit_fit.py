"""`fit(jit=True)` refuses what `jit` refuses, and follows what it follows."""

import random

import pytest

import nn
from autograd import TraceError, Value, take, where


class Dropout(nn.Module):
    def __init__(self, random):
        self.layer, self.random = nn.Layer(1, 4, seed=0), random

    def forward(self, x):
        return [sum(0 * y if self.random() < 0.1 else y for y in self.layer(x))]


@pytest.mark.parametrize("seed", range(6))
def test_dropout_is_refused_on_every_seed(seed):
    model = Dropout(random.Random(seed).random)
    with pytest.raises(TraceError, match="pass it in"):
        nn.fit(model, [[1]], [1], nn.SGD(model.parameters(), 0.1), jit=True)


class WithEffect(nn.Module):
    def __init__(self, effect):
        self.w, self.calls, self.effect = Value(1.0), [], effect

    def forward(self, x):
        self.effect(self)
        return [self.w * Value(x[0]) * self.w.data]


@pytest.mark.parametrize(
    ("effect", "words"),
    [
        (lambda model: model.calls.append(1), "changing `model.calls`"),
        (lambda model: setattr(model.w, "data", 2 * model.w.data), "changing a Value"),
        (lambda model: model.w.grad, "reading .grad"),
    ],
)
def test_effects_are_refused(effect, words):
    model = WithEffect(effect)
    with pytest.raises(TraceError, match=words):
        nn.fit(model, [[1]], [1], nn.SGD(model.parameters(), 0.1), jit=True)


def test_data_that_forward_reads_is_followed():
    models = [WithEffect(id), WithEffect(id)]
    for model, compiled in zip(models, (False, True)):
        nn.fit(model, [[2]], [1], nn.SGD(model.parameters(), 0.1), epochs=3, jit=compiled)
    assert models[1].w.data == pytest.approx(models[0].w.data)
    assert models[1].w.data != 1


def test_a_rule_that_draws_noise_is_refused():
    class Noisy(nn.Optimizer):
        def rule(self, lr, step):
            return lambda weight, grad: (weight - lr * grad + random.gauss(0, 1),)

    model = nn.MLP([1, 1], seed=0)
    with pytest.raises(TraceError, match="pass it in"):
        nn.fit(model, [[1]], [1], Noisy(model.parameters(), 0.1), jit=True)


def test_a_bad_index_in_any_row_is_named_and_spoils_no_weight():
    class Gate(nn.Module):
        def __init__(self):
            self.w = Value(1.0)

        def forward(self, x):
            return [where(take([1, -1], x[0]), self.w, 0.0)]  # which hides a NaN

    model = Gate()
    X, optimizer = [[0], [1], [0], [2], [1]], nn.SGD(model.parameters(), 0.1)
    with pytest.raises(IndexError, match=r"row 3: take .* got 2"):
        nn.fit(model, X, [0] * 5, optimizer, jit=True)
    assert (model.w.data, optimizer.steps) == (1, 0)


def test_a_repeated_fit_runs_no_row_eagerly_until_the_model_changes(capsys):
    class Line(nn.Module):
        def __init__(self):
            self.w, self.squash = Value(0.5), False

        def forward(self, x):
            print("ran")
            return [(self.w * x[0]).sigmoid() if self.squash else self.w * x[0]]

    model = Line()
    for _ in range(3):
        capsys.readouterr()
        nn.fit(model, [[1]], [3], nn.SGD(model.parameters(), 0.5), jit=True)
    assert (capsys.readouterr().out, model.w.data) == ("", 3 - 2.5 / 8)
    model.squash = True
    with pytest.raises(ValueError, match=r"outside \[0, 1\]"):
        nn.fit(model, [[1]], [3], nn.SGD(model.parameters(), 0.5), jit=True)
