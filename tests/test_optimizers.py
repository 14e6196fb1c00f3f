"""An optimiser's steps, and its state: saved, loaded, and kept whole when a step fails."""

import copy
import json
import math

import pytest

import nn
from autograd import TraceError, Value, jit

KINDS = {
    "SGD": lambda params, lr: nn.SGD(params, lr, momentum=lr * 5, weight_decay=lr / 10),
    "Adam": lambda params, lr: nn.Adam(params, lr, betas=(lr, 0.9), eps=lr / 100),
}


def descend(optimizer, steps):
    a, b = optimizer.params
    for _ in range(steps):
        ((a * b - 3) ** 2 + a * a).backward()
        optimizer.step()
    return a.data, b.data


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_a_run_resumed_from_json_equals_an_unbroken_one(make):
    unbroken = make([Value(1.0), Value(2.0)], 0.1)
    halfway = descend(unbroken, 3)
    resumed = make([*map(Value, halfway)], 0.01)
    resumed.load_state_dict(json.loads(json.dumps(unbroken.state_dict())))
    assert descend(resumed, 4) == descend(unbroken, 4)
    assert resumed.state_dict() == unbroken.state_dict()
    assert resumed.steps == 7


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "SGD"},
        {"parameters": 3},
        {"steps": 1.5},
        {"steps": -1},
        {"lr": "0.1"},
        {"lr": -1},
        {"betas": [0.9, 1.0]},
        {"betas": 0.9},
        {"memory": [[0, 0], [0]]},
        {"memory": [[0, 0], [0, math.nan]]},
        {"extra": 1},
    ],
    ids=str,
)
def test_a_bad_state_is_refused_by_its_key_and_changes_nothing(fault):
    source, target = (nn.Adam([Value(1.0), Value(2.0)], lr) for lr in (0.1, 0.2))
    descend(source, 2)
    before = target.state_dict()
    with pytest.raises(ValueError, match=next(iter(fault))):
        target.load_state_dict(source.state_dict() | fault)
    assert target.state_dict() == before


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_a_step_that_would_overflow_is_not_taken(make):
    a, b = Value(1.0), Value(1.7e308)
    optimizer = make([a, b], 0.1)
    a.grad, b.grad = 1.0, -1.7e308
    before = optimizer.state_dict()
    with pytest.raises(FloatingPointError, match="overflow"):
        optimizer.step()
    assert (a.data, b.data, a.grad, optimizer.state_dict()) == (1, 1.7e308, 1, before)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_a_state_of_its_own(duplicate):
    optimizer = nn.Adam([Value(1.0), Value(2.0)], 0.1)
    before, twin = optimizer.state_dict(), duplicate(optimizer)
    twin.lr = 0.5
    descend(twin, 1)
    assert optimizer.state_dict() == before != twin.state_dict()


def test_fit_refuses_to_compile_a_rule_that_reads_the_count_from_its_optimiser():
    class Decaying(nn.Optimizer):
        def rule(self, lr, step):
            return lambda weight, grad: (weight - lr / (1 + self.steps) * grad,)

    model = nn.MLP([1, 1], seed=0)
    with pytest.raises(TraceError, match=r"\.steps"):
        nn.fit(model, [[1]], [1], Decaying(model.parameters(), 0.1), jit=True)


# Three steps down w²/2 from w = 1, as PyTorch 2.13 takes them in float64.
@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        (nn.SGD, {"lr": 0.1}, 0.729),
        (nn.SGD, {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.5}, 0.26312499999999983),
        (nn.Adam, {}, 0.9970000960801475),
        (
            nn.Adam,
            {"lr": 0.3, "betas": (0.5, 0.7), "eps": 0.1, "weight_decay": 0.5},
            0.2126280941907326,
        ),
    ],
)
@pytest.mark.parametrize("zero_grad", [False, True])
def test_optimisers_follow_pytorch_with_or_without_zero_grad(kind, settings, expected, zero_grad):
    w, frozen = Value(1), Value(0.5)
    optimizer = kind([w, w], **settings)
    for _ in range(3):
        if zero_grad:
            optimizer.zero_grad()
        (frozen * w * w).backward()
        optimizer.step()
    assert (w.data, w.grad, frozen.data) == (pytest.approx(expected, rel=1e-14), 0, 0.5)


class Plain(nn.Optimizer):
    copies = 1

    def rule(self, lr, step):
        return lambda weight, grad: [weight - lr * (grad + self.weight_decay)] * self.copies


def test_an_optimiser_of_ones_own_has_no_weight_decay_unless_asked():
    optimizer = Plain([w := Value(2.0)], 0.25)
    w.grad = 4.0
    optimizer.step()
    assert (w.data, repr(optimizer)) == (1, "<Plain of 1 parameters, lr=0.25>")


@pytest.mark.parametrize("copies", [0, 2])
def test_a_rule_must_return_the_weight_and_its_memory(copies):
    optimizer = Plain([Value(2.0)], 0.25)
    optimizer.copies = copies
    with pytest.raises(TypeError, match="the weight and its 0 memory"):
        optimizer.step()


def test_zero_grad_clears_only_the_optimisers_own_parameters():
    a, b = Value(2.0), Value(3.0)
    (a * b).backward()
    nn.SGD([a], 0.1).zero_grad()
    assert (a.grad, b.grad) == (0, 2)


@pytest.mark.parametrize("beta", [1, 1.5])
def test_a_beta_of_one_or_more_is_refused(beta):
    with pytest.raises(ValueError, match="each beta must be at least 0 and below 1"):
        nn.Adam([Value(1.0)], betas=(0.9, beta))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state | {"parameters": 1}, "'parameters'. is 1, but here it is 2"),
        (lambda state: state | {"steps": 0.5}, "expected a whole number"),
        (lambda state: state | {"lr": math.inf}, "expected a finite number"),
        (lambda state: state | {"weight_decay": math.inf}, "expected a finite number"),
        (lambda state: {"lr": 0.1}, "expected the keys"),
    ],
)
def test_a_bad_state_gets_its_own_reason(change, message):
    optimizer = nn.Adam([Value(1.0), Value(2.0)])
    with pytest.raises(ValueError, match=message):
        optimizer.load_state_dict(change(optimizer.state_dict()))


def test_a_compiled_step_takes_its_rate_as_an_input_and_refuses_a_negative_one(capsys):
    optimizer = nn.SGD([w := Value(1.0)], 0.5)

    @jit
    def step(lr):
        print("ran in Python")
        optimizer.lr = lr
        (w * w).backward()
        optimizer.step()
        optimizer.lr = 0.125

    step(0.25)
    capsys.readouterr()
    step(0.25)
    assert (w.data, w.grad, optimizer.lr, optimizer.steps) == (0.25, 0, 0.125, 2)
    assert capsys.readouterr().out == ""
    with pytest.raises(ValueError, match="lr must be at least 0"):
        step(-1.0)
