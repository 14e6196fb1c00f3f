"""Programs that lean on how Python's own objects behave give the same with `jit` as without."""

import io
import random
from collections import Counter, OrderedDict, defaultdict
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn
from autograd import TraceError, Value, grad, jit, take, tanh


def runs_itself(f, *args):
    """Whether a second call of `jit(f)` falls back on `f`. Printing is what shows that."""
    log = io.StringIO()
    compiled = jit(lambda *args: log.write(".") and f(*args))
    compiled(*args)
    traced = log.tell()
    compiled(*args)
    return log.tell() > traced


def test_a_product_of_ints_keeps_the_digits_that_a_remainder_needs():
    def next_seed(seed):
        return (seed * 1103515245 + 12345) % 2**31

    compiled = jit(next_seed)
    assert [compiled(seed) for seed in (1, 123456789)] == [next_seed(1), next_seed(123456789)]
    assert not runs_itself(next_seed, 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint32, np.int64, float])
@pytest.mark.parametrize(
    "f",
    [
        lambda a, b: (a - b) ** 2,
        lambda a, b: a @ b * 3,
        lambda a, b: a / 255 - b * 0.5,
        lambda a, b: np.where(a > 1, a, 0) * 3 + (b > 1) * b * 9,
    ],
)
def test_numpys_ints_wrap_around_as_they_do_without_jit(f, dtype):
    compiled = jit(f)
    compiled(np.ones(2), np.ones(2))
    for a, b in (([3, 2], [1, 1]), ([1, 100], [30, 2])):
        a, b = np.array(a, dtype), np.array(b, dtype)
        with np.errstate(over="ignore"):
            assert_allclose(compiled(a, b), f(a, b))


def test_timestamps_keep_their_last_digits():
    times = 1_700_000_000_000_000_000 + np.arange(3)
    assert_array_equal(jit(lambda t: t - t[0])(times), [0, 1, 2])


def test_small_ints_as_pixels_tokens_and_labels_stay_compiled():
    table = [[0.0, float(i)] for i in range(200)]

    def loss(pixels, token, label):
        return nn.cross_entropy(take(table, token), label) + np.sum(pixels / 255 - 1)

    assert not runs_itself(loss, np.array([0, 255], np.uint8), np.uint8(199), np.uint8(0))
    assert not runs_itself(lambda pixels: pixels.astype(float) - 1, np.zeros(2, np.uint8))
    assert runs_itself(lambda pixels: pixels - 1, np.zeros(2, np.uint8))


def test_filling_an_array_that_would_hold_ints_is_refused():
    def halve(y):
        rates = np.zeros_like(y)
        rates[0] = y[0] / 2
        return rates

    assert_array_equal(jit(halve)(np.array([3.0, 4.0])), [1.5, 0])
    with pytest.raises(TraceError, match=r"astype\(float\)"):
        jit(halve)(np.array([3, 4]))


def test_a_division_by_zero_raises_even_if_the_result_would_be_finite():
    def guarded(x):
        try:
            return tanh(1 / x)
        except ZeroDivisionError:
            return -5.0

    def strict(x):
        with np.errstate(divide="raise"):
            return np.tanh(1 / x)

    compiled = jit(guarded)
    assert [compiled(1e-9), compiled(0.0)] == [1, -5]
    with pytest.raises(FloatingPointError):
        jit(strict)(np.zeros(2))
    assert not runs_itself(lambda x: np.where(x > 0, 1 / x, 0), np.zeros(2))


def test_is_knows_an_argument_that_is_passed_twice_or_is_a_global():
    known = np.arange(2.0)

    def kernel(a, b):
        return a @ b + (10 if a is b else 0) + (100 if a is known else 0)

    compiled, x = jit(kernel), np.arange(2.0)
    assert [compiled(x, x.copy()), compiled(x, x), compiled(known, x)] == [1, 11, 101]
    assert not runs_itself(kernel, x, x.copy())
    assert not runs_itself(lambda a, b: a @ b if b is not None else a, x, x)


def test_the_state_that_a_named_tuples_method_reads_is_followed():
    gravity = 1.0

    class Body(NamedTuple):
        mass: float

        def weight(self):
            return gravity * self.mass

    weigh = jit(lambda body: body.weight())
    assert weigh(Body(2.0)) == 2
    gravity = 3.0
    assert weigh(Body(2.0)) == 6


def test_a_subclass_of_a_container_keeps_its_own_ways():
    class Settings(dict):
        __getattr__ = dict.__getitem__

    class Scaled(list):
        scale = 1.0

    f = jit(lambda settings, xs: settings.rate * xs.scale * sum(xs))
    settings, xs = Settings(rate=2.0), Scaled([1.0, 2.0])
    assert f(settings, xs) == 6
    settings["rate"], xs.scale = 3.0, 10.0
    assert f(settings, xs) == 90
    total = jit(lambda counts: counts["a"] + counts["missing"])
    assert total(Counter(a=2)) == total(defaultdict(float, a=2.0, missing=0.0)) == 2
    assert type(jit(lambda x: OrderedDict(y=x))(1.0)) is OrderedDict


def test_a_subclass_of_float_keeps_its_arithmetic_and_is_followed():
    class Percent(float):
        def __mul__(self, other):
            return float(self) * other / 100

    assert jit(lambda share, x: share * x)(Percent(50), 4.0) == 2
    share = Percent(50)
    f = jit(lambda x: share * x)
    assert f(4.0) == 2
    share = Percent(25)
    assert f(4.0) == 1


def test_a_result_that_went_into_another_gets_its_gradient():
    w = Value(2.0)
    loss, hidden = jit(lambda x: ((h := w * x) * h, h))(3.0)
    (loss + hidden).backward()
    assert (loss.grad, hidden.grad, w.grad) == (1, 13, 39)
    hidden.grad = 0
    assert hidden.grad == 0


@pytest.mark.parametrize("module", [random, np.random])
def test_seeding_is_refused_even_if_it_leaves_the_generator_where_it_was(module):
    def noisy(x):
        module.seed(0)
        return x * module.random()

    noisy(1.0)
    following = module.random()
    noisy(1.0)
    with pytest.raises(TraceError, match="pass it in"):
        jit(noisy)(1.0)
    assert module.random() == following


def fill(x):
    rates = np.zeros(2)
    rates[0] = x


@pytest.mark.parametrize(
    ("f", "advice"),
    [
        (fill, "dtype=object"),
        (lambda n: n ^ 1, "close over that number"),
        (lambda n: 1 << n, "close over that number"),
        (lambda n: [0.0] * n, "close over"),
        (lambda x: x.is_integer(), "do it outside"),
        (lambda x: f"loss {x}", "format it outside"),
        (lambda x: Counter(a=x), "plain lists"),
    ],
)
def test_a_refusal_names_the_way_out(f, advice):
    with pytest.raises(TraceError, match=advice):
        jit(f)(1)


def test_a_value_that_the_function_makes_comes_back_as_one():
    def square(a):
        x = Value(a)
        y = x * x
        y.backward()
        return x, y, x.grad, grad(lambda b: Value(2.0) * b)(a), grad(tanh)(0.0)

    x, y, *numbers = jit(square)(3.0)
    assert (x.data, x.grad, y.data, y.grad) == (3, 6, 9, 1)
    assert numbers == [6, 2, 1]
    assert set(map(type, numbers)) == {float}
    (2 * y).backward()
    assert x.grad == 6 + 12


SHELF = {"array": np.arange(3.0), "list": [1.0, 2.0]}


@pytest.mark.parametrize(
    "pick",
    [
        lambda x, items: x,
        lambda x, items: x[1:],
        lambda x, items: items,
        lambda x, items: SHELF["array"][::2],
        lambda x, items: SHELF["list"],
    ],
)
def test_a_result_that_was_there_before_is_not_a_copy(pick):
    x, items = np.ones(3), [1.0, 2.0]
    with pytest.warns(UserWarning, match=r"return its \.copy\(\)"):
        _, result = jit(lambda x, items: (x * 2, pick(x, items)))(x, items)
    result[0] += 5
    assert pick(x, items)[0] == result[0]
    assert not runs_itself(lambda x, items: pick(x, items).copy(), x, items)
