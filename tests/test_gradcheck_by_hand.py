"""The checker on gradients that people write in NumPy, PyTorch and JAX, in either precision."""

import math
import random
import subprocess
import sys
import threading
import warnings
from collections import Counter

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from test_gradcheck import verdict

import autograd as ag
import nn
from autograd import GradcheckError, gradcheck
from autograd.checking.gradcheck import check as quiet_check
from autograd.testing import check_gradients

KINDS = [np.float64, np.float32]


def classifier(kind, seed=0):
    """A relu network's loss and its hand-written gradient, with their arguments."""
    numbers = np.random.default_rng(seed)
    shapes = {"W1": (4, 5), "b1": (5,), "W2": (5, 3), "b2": (3,)}
    weights = {key: numbers.normal(0, 0.5, shape).astype(kind) for key, shape in shapes.items()}

    def forward(p, X):
        hidden = np.maximum(X @ p["W1"] + p["b1"], 0)
        scores = np.exp(hidden @ p["W2"] + p["b2"])
        return hidden, scores / scores.sum(axis=1, keepdims=True)

    def loss(p, X, y):
        return -np.log(forward(p, X)[1][range(len(y)), y]).mean()

    def gradient(p, X, y, mask=True):
        hidden, outer = forward(p, X)
        outer[range(len(y)), y] -= 1
        outer /= len(y)
        inner = outer @ p["W2"].T * (hidden > 0 if mask else 1)
        return {"W1": X.T @ inner, "b1": inner.sum(0), "W2": hidden.T @ outer, "b2": outer.sum(0)}

    return loss, gradient, (weights, numbers.normal(size=(12, 4)).astype(kind), np.arange(12) % 3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_a_relu_network_backpropagated_by_hand_is_right_until_it_forgets_the_mask(kind, seed):
    loss, gradient, args = classifier(kind, seed)
    assert gradcheck(loss, *args, gradient=gradient, argnums=0).precision == kind.__name__
    with pytest.raises(GradcheckError) as caught:
        gradcheck(loss, *args, gradient=lambda *a: gradient(*a, mask=False), argnums=0)
    wrong = {c.input[:7] for c in caught.value.report.checks if c.verdict == "wrong"}
    assert wrong == {"p['W1']", "p['b1']"}


@pytest.mark.parametrize(
    "x",
    [0.5, np.float32(0.5), np.array(0.5, np.float32), np.ones((2, 1), np.float32), np.ones(2)],
    ids=repr,
)
def test_both_functions_get_the_kind_and_precision_that_was_given(x):
    def describe(u):
        return type(u), np.asarray(u).dtype, np.shape(u)

    seen = set()
    f, gradient = (lambda u, g=g: seen.add(describe(u)) or g(u) for g in (np.sin, np.cos))
    assert gradcheck(f, x, gradient=gradient)
    assert seen == {describe(x)}


def test_functions_that_write_to_their_argument_harm_neither_it_nor_the_check():
    def f(x):
        x *= x
        return x.sum()

    x = np.array([1.0, 2.0])
    assert gradcheck(f, x, gradient=lambda x: np.multiply(x, 2, out=x))
    assert x.tolist() == [1, 2]


def test_a_function_that_works_in_float32_is_judged_by_float32s_rounding():
    def f(x):
        return np.tanh(np.float32(x))

    assert "in float32" in str(gradcheck(f, 0.5, gradient=lambda x: 1 - f(x) ** 2))
    assert verdict(f, 0.5, gradient=lambda x: 1.01 * (1 - f(x) ** 2)) == "wrong"


def test_float32_measures_a_slope_that_is_small_beside_the_value():
    def verdicts(factor):
        points = np.linspace(-2, 2, 20, dtype=np.float32)
        slope = lambda x: factor * (1 - np.tanh(x) ** 2)  # noqa: E731
        return {verdict(lambda x: 100 + np.tanh(x), x, gradient=slope) for x in points}

    assert (verdicts(1), verdicts(1.01)) == ({"right"}, {"wrong"})


@pytest.mark.parametrize(("offset", "expected"), [(2e-4, "right"), (0.0, "inconclusive")])
def test_float32_measures_beside_a_kink_but_not_on_it(offset, expected):
    def f(x):
        return 2 + np.sin(x) + np.maximum(x, 0)

    assert verdict(f, np.float32(offset), gradient=lambda x: np.cos(x) + (x > 0)) == expected


def test_float32_measures_at_0_with_a_kink_next_to_it():
    def f(x):
        return 2 + np.sin(x) + np.maximum(x - np.float32(1e-19), 0)

    assert verdict(f, np.float32(0), gradient=lambda x: np.cos(x) + (x > 1e-19)) == "right"


@pytest.mark.parametrize("kind", KINDS)
def test_rounding_that_is_larger_than_it_looks_is_not_called_a_fault(kind):
    """The offsets round far more than the result shows, and the margin must allow for that."""
    numbers, tally = np.random.default_rng(0), Counter()
    for x in numbers.uniform(-2, 2, 60).astype(kind):
        offset = kind(10 ** numbers.uniform(1, 3))

        def f(x, offset=offset):
            return (np.sin(x) + offset) - offset + (np.exp(x) - 3 * offset) + 3 * offset

        tally[verdict(f, x, gradient=lambda x: np.cos(x) + np.exp(x))] += 1
    assert not tally["wrong"] and tally["right"] > 20


@pytest.mark.parametrize(("kind", "offset"), [(np.float64, 1e12), (np.float32, 1e5)])
def test_a_slope_is_wrong_only_if_it_is_off_by_many_times_the_error(kind, offset):
    def check(slope):
        try:
            return quiet_check(lambda x: x + offset, [kind(0.5)], gradient=lambda x: slope).checks[
                0
            ]
        except GradcheckError as error:
            return error.report.checks[0]

    error = check(1.0).error
    verdicts = [check(1 + times * error).verdict for times in (4, 200)]
    assert verdicts == ["inconclusive", "wrong"]


def test_a_function_that_returns_its_gradient_too_never_passes_with_a_wrong_one():
    loss, gradient, args = classifier(np.float64)

    def pair(mask):
        return lambda p, X, y: (loss(p, X, y), gradient(p, X, y, mask))

    assert gradcheck(pair(True), *args, gradient=True, argnums=0)
    with pytest.raises(GradcheckError, match=r"^The gradient by p\['W1'\] is wrong"):
        gradcheck(pair(False), *args, gradient=True, argnums=0)
    with pytest.raises(ValueError, match="gradient=True"):
        gradcheck(pair(True), *args, gradient=gradient, argnums=0)
    with pytest.raises(TypeError, match=r"\(value, gradient\)"):
        gradcheck(loss, *args, gradient=True, argnums=0)

    w = np.array([0.5, 2.0])
    for f, args in (lambda w: (w @ w, w), [w]), (lambda w, x: (w @ x, w), [w, w + 1]):
        with pytest.raises(ValueError, match="gradient=True"):
            gradcheck(f, *args)
    assert gradcheck(lambda w: [w @ w, w], w)
    assert gradcheck(ag.value_and_grad(lambda w: w @ w), w)


def test_a_gradient_that_is_wrong_in_many_places_costs_few_calls_for_each():
    x, calls = np.linspace(-3, -1, 400), Counter()
    for f in np.sin, lambda x: np.maximum(x, 0):
        calls.clear()
        with pytest.raises(GradcheckError, match="400 wrong"):
            gradcheck(
                lambda x, f=f: calls.update("f") or f(x).sum(),
                x,
                gradient=lambda x: calls.update("g") or np.full_like(x, 2),
            )
        assert calls["f"] < 15 * len(x) and calls["g"] < 8 * len(x)


def test_a_function_that_ignores_its_argument_is_told_that_it_gets_copies():
    w = np.array([0.5, 2.0])
    with pytest.raises(GradcheckError, match=r"^f does not change with any part of _ .* copies"):
        gradcheck(lambda _: w @ w, w, gradient=lambda _: 2 * w)


def test_slight_faults_of_different_sizes_are_not_called_a_constant_factor():
    x, factors = np.array([0.3, 0.6, 0.9]), 1 + np.array([1e-5, 3e-5, 6e-5])
    with pytest.raises(GradcheckError, match=r"^3 wrong"):
        gradcheck(np.sin, x, gradient=lambda x: factors * np.cos(x))


# Rounding, or a fault?

HIDDEN = {
    "exp(x) − 1 − x": (lambda x: math.exp(x) - 1 - x, 1e-12, math.expm1),
    "an offset hides x": (lambda x: (x + 1e17) - 1e17, 1.0, lambda x: 1.0),
    "an offset hides sin everywhere": (lambda x: (math.sin(x) + 1e17) - 1e17, 1.0, math.cos),
    "an offset hides one term": (lambda x: (x + 1e15) - 1e15 - 3 * x, 0.01, lambda x: -2.0),
    "1 − σ rounds to 0": (
        lambda x: np.logaddexp(0, -x),
        np.float32(20),
        lambda x: 1 / (1 + np.exp(-x)) - 1,
    ),
}
FORGOTTEN = {
    "max": (lambda x: max(x, 0), -3.0),
    "max, far away": (lambda x: max(x, 0), -3e6),
    "max, far from its kink": (lambda x: max(x - 1e5, 0), -3.0),
    "clip": (lambda x: np.clip(x, -1, 1), 2.0),
    "a dead zone": (lambda x: x - np.clip(x, -0.5, 0.5), 0.1),
    "a gate": (lambda x: x * (x > 0.5), -3.0),
    "an unused argument": (lambda x: 2 + 0 * x, 1.0),
}


@pytest.mark.parametrize("case", HIDDEN)
def test_a_slope_that_rounding_hides_is_not_wrong(case):
    f, x, gradient = HIDDEN[case]
    assert verdict(f, x, gradient=gradient) != "wrong"


def test_where_a_fault_and_rounding_look_the_same_both_readings_are_given():
    with pytest.warns(UserWarning, match="Either the claim is wrong, or .* rounding inside f"):
        assert not gradcheck(lambda x: (x + 1e17) - 1e17, 1.0, gradient=lambda x: 1.0)


def test_an_offset_that_cancels_never_makes_a_correct_gradient_wrong():
    numbers = random.Random(0)
    for _ in range(100):
        offset, x = 10 ** numbers.uniform(12, 17), numbers.uniform(-3, 3)
        g = numbers.choice([ag.tanh, ag.sin, ag.exp, ag.softplus])
        assert verdict(lambda x: (g(x) + offset) - offset, x, gradient=ag.grad(g)) != "wrong"  # noqa: B023


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", FORGOTTEN)
def test_a_forgotten_mask_is_wrong(case, kind):
    f, x = FORGOTTEN[case]
    with pytest.raises(GradcheckError, match=r"^f does not change with x here.* mask"):
        gradcheck(f, kind(x), gradient=lambda x: 1.0)


def test_a_wrong_branch_beside_a_jump_is_still_wrong():
    assert verdict(lambda x: x + 1 if x > 0 else 2 * x, 0.5, gradient=lambda x: 2.0) == "wrong"
    assert verdict(lambda x: x * x, 0.3, gradient=np.sign) == "wrong"


# Functions that do not repeat.


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_is_called_unrepeatable_whatever_the_seed(rate):
    for seed in range(30):
        draw = np.random.default_rng(seed).random
        with pytest.raises(ValueError, match="f is not repeatable"):
            gradcheck(lambda x: x @ (draw(4) > rate), np.ones(4), gradient=np.zeros_like)  # noqa: B023


def test_noise_in_a_function_of_values_is_noticed_and_a_seed_inside_mends_it():
    draws = random.Random(0)
    with pytest.raises(ValueError, match="f is not repeatable"):
        gradcheck(lambda x: x * draws.gauss(0, 1), 1.0)
    assert gradcheck(lambda x: x * random.Random(0).gauss(0, 1), 1.0)


def test_a_gradient_that_accumulates_is_called_unrepeatable():
    total = np.zeros(2)
    with pytest.raises(ValueError, match="gradient is not repeatable"):
        gradcheck(np.sum, np.ones(2), gradient=lambda x: np.add(total, 1, out=total))


def test_a_sum_taken_in_any_order_counts_as_repeatable():
    order, x = np.random.default_rng(0), np.linspace(0.1, 2, 9)
    assert gradcheck(lambda x: order.permutation(np.sin(x)).sum(), x, gradient=np.cos)


# argnums, and the shapes that a gradient may have.


def test_a_label_is_refused_by_naming_argnums_and_is_left_alone_with_it():
    with pytest.raises(TypeError, match="argnums=0"):
        gradcheck(nn.cross_entropy, [0.1, 0.2, 0.3], 1)
    assert len(gradcheck(nn.cross_entropy, [0.1, 0.2, 0.3], 1, argnums=0).checks) == 3


def whole_power(x, n):
    if n != int(n):
        raise ValueError("n must be whole")
    return x**n


@pytest.mark.parametrize(
    ("f", "args", "options"),
    [
        (lambda x, mode: x, [1.0, "fast"], {}),
        (lambda x, i: x[i], [np.ones(2), 0], {"gradient": lambda x, i: (np.eye(2)[i], 0)}),
        (whole_power, [2.0, 3], {"gradient": lambda x, n: (n * x ** (n - 1), 0)}),
        (lambda w, X: (X @ w).sum(), [np.ones(3), np.eye(3)], {"gradient": lambda w, X: w}),
    ],
)
def test_whatever_cannot_be_nudged_names_argnums(f, args, options):
    with pytest.raises((TypeError, ValueError), match="argnums"):
        gradcheck(f, *args, **options)


def test_an_error_that_has_nothing_to_do_with_a_label_passes_through():
    with pytest.raises(KeyError, match="missing"):
        gradcheck(lambda x, n: {}["missing"], 1.0, 2)


def test_argnums_sets_the_order_of_the_slopes():
    def f(a, mode, b):
        return a * b * b

    report = gradcheck(f, 2, None, 3, gradient=lambda a, _, b: (2 * a * b, b * b), argnums=(-1, 0))
    assert [(c.input, c.analytic) for c in report.checks] == [("b", 12), ("a", 9)]
    with pytest.raises(ValueError, match="distinct positional"):
        gradcheck(f, 2, None, 3, argnums=3)


def test_a_jacobian_may_be_laid_out_as_jacobian_gives_it():
    W, x = np.arange(6.0).reshape(3, 2), np.array([0.5, -1.0])
    assert gradcheck(np.matmul, W, x, gradient=ag.jacobian(np.matmul, (0, 1)))
    assert gradcheck(np.sin, W, gradient=ag.jacobian(np.sin))


def test_one_slope_for_each_element_suits_only_an_elementwise_function():
    def softmax(x):
        return np.exp(x) / np.exp(x).sum()

    x = np.array([0.5, -1.0, 2.0])
    assert gradcheck(np.sin, x, gradient=np.cos)
    with pytest.raises(GradcheckError, match=r"^.*f\[1\] depends on x\[0\] too"):
        gradcheck(softmax, x, gradient=lambda x: softmax(x) * (1 - softmax(x)))


def test_half_precision_is_refused():
    with pytest.raises(TypeError, match="float16 has too few digits"):
        gradcheck(np.sin, np.float16(1), gradient=np.cos)


def test_check_gradients_takes_a_gradient_and_argnums():
    def f(x, n):
        return (np.sin(x) ** n).sum()

    drawn = arrays(np.float32, 2, elements=st.floats(-3, 3, width=32)), st.integers(1, 3)
    slope = lambda x, n: n * np.sin(x) ** (n - 1) * np.cos(x)  # noqa: E731
    check_gradients(f, *drawn, gradient=slope, argnums=0)
    with pytest.raises(GradcheckError):
        check_gradients(f, *drawn, gradient=lambda x, n: slope(x, n) / n, argnums=0)


# Warnings.


def test_gradcheck_in_several_threads_leaves_the_warning_filters_untouched():
    """The threads overlap inside f, where a swap of the filters would be seen and then stick."""
    filters, before, seen = warnings.filters, [*warnings.filters], []
    meeting, reports = threading.Barrier(2, timeout=10), []

    def f(x):
        meeting.wait()
        seen.append(warnings.filters is filters and filters == before)
        return ag.sqrt(x)

    threads = [threading.Thread(target=lambda: reports.append(gradcheck(f, 1e-3))) for _ in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(reports) == 2 and all(reports) and all(seen)
    assert warnings.filters is filters and filters == before


@pytest.mark.parametrize("gradient", [None, ag.grad(np.sqrt), lambda x: 0.5 / np.sqrt(x)])
def test_steps_that_leave_the_domain_warn_of_nothing(gradient):
    f = ag.grad(lambda x: (x - 1) ** 1.5) if gradient is None else lambda x: np.sqrt(x - 1)
    shifted = gradient and (lambda x: gradient(x - 1))
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert gradcheck(f, 1 + 1e-5, gradient=shifted)
    assert not caught


# PyTorch and JAX.


def test_checking_imports_no_array_library():
    program = (
        "import math, sys, autograd as ag\n"
        "assert ag.gradcheck(math.sin, 1.0, gradient=math.cos) and ag.gradcheck(ag.sin, 1.0)\n"
        "assert not {'numpy', 'torch', 'jax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_torch_tensors_are_handed_on_as_tensors(precision):
    torch = pytest.importorskip("torch")
    x = torch.tensor([[0.5, -2.0]], dtype=getattr(torch, precision), requires_grad=True)

    def f(u):
        assert (u.dtype, u.shape, u.requires_grad) == (x.dtype, x.shape, True)
        return torch.sin(u).sum()

    assert gradcheck(f, x, gradient=torch.cos).precision == precision
    assert gradcheck(f, x, gradient=lambda u: torch.autograd.grad(f(u), u))
    assert verdict(f, x, gradient=lambda u: 1.01 * torch.cos(u)) == "wrong"
    assert x.grad is None


def test_without_a_gradient_torchs_own_backward_is_checked():
    torch = pytest.importorskip("torch")

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(context, grad):
            return grad * context.saved_tensors[0] ** 2

    scores, labels = torch.tensor([[0.1, 0.7], [1.0, -1.0]]), torch.tensor([1, 0])
    with pytest.raises(GradcheckError, match=r"^The gradient by args\[0\] is too small .* of 3"):
        gradcheck(Cube.apply, scores)
    assert verdict(lambda x: x.detach() ** 2, scores) == "wrong"
    assert gradcheck(torch.nn.functional.cross_entropy, scores, labels, argnums=0)
    with pytest.raises(TypeError, match="argnums=0"):
        gradcheck(torch.nn.functional.cross_entropy, scores, labels)


@pytest.mark.parametrize("slip", [lambda g: 1 + 0 * g, abs, lambda g: g * g])
def test_a_backward_pass_that_misuses_the_gradient_it_is_handed_is_wrong(slip):
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")

    class Triple(torch.autograd.Function):
        forward = staticmethod(lambda context, x: 3 * x)
        backward = staticmethod(lambda context, grad: 3 * slip(grad))

    triple = jax.custom_vjp(lambda x: 3 * x)
    triple.defvjp(lambda x: (3 * x, None), lambda _, grad: (3 * slip(grad),))
    for f, x in (Triple.apply, torch.tensor(0.7)), (triple, jax.numpy.array(0.7)):
        with pytest.raises(GradcheckError, match=r"^The backward pass is not proportional"):
            gradcheck(f, x)


def test_a_torch_parameter_that_f_reads_from_its_module_is_refused():
    torch = pytest.importorskip("torch")
    layer, x = torch.nn.Linear(2, 1), torch.ones(2)
    with pytest.raises(ValueError, match="functional_call"):
        gradcheck(lambda weight: layer(x), layer.weight)
    assert gradcheck(lambda p: torch.func.functional_call(layer, p, x), {"weight": layer.weight})


def test_jax_functions_and_arrays_are_checked():
    jax = pytest.importorskip("jax")
    jnp = jax.numpy
    assert gradcheck(jnp.sin, 0.5, gradient=jnp.cos)
    assert gradcheck(math.sin, 0.5, gradient=jnp.cos)
    a, b = jnp.array([1.0, 2.0]), jnp.array([3.0, 5.0])

    def f(a, b):
        assert isinstance(a, jax.Array) and a.dtype == jnp.float32
        return a * b[0]

    assert gradcheck(f, a, b, gradient=jax.jacobian(f, (0, 1)))
    assert gradcheck(lambda p: {"y": p["b"] * p["a"], "x": p["a"]}, {"b": b, "a": a})
    assert verdict(lambda a: a * jax.lax.stop_gradient(a), a) == "wrong"
