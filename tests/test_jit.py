"""`jit` gives what the eager function gives, or refuses."""

import enum
import gc
import itertools
import math
import pickle
import subprocess
import sys
import traceback
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from strategies import arity, kinked_programs, points, programs

import autograd as ag
import nn
from autograd import TraceError, Value, jit, ops
from autograd.compiler import trace, tracer
from autograd.compiler.native import Native

EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e-310, -800.0, 800.0, math.inf, -math.inf, math.nan]


@settings(max_examples=40)
@given(kinked_programs, points, points)
def test_values_and_gradients_equal_eager_on_random_graphs(any_processor, program, first, second):
    eager = ag.value_and_grad(lambda x: program(*x))
    compiled = jit(eager)
    for point in (first, second):
        assert_allclose(np.hstack(compiled(point)), np.hstack(eager(point)), 1e-11, 1e-13)


@settings(max_examples=20)
@given(programs, points)
def test_hessians_and_jacobians_equal_eager(program, point):
    for eager in (ag.hessian(lambda x: program(*x)), ag.jacobian(lambda x: x * program(*x))):
        assert_allclose(jit(eager)(np.array(point)), eager(np.array(point)), 1e-10, 1e-12)


def machine_code(f, count):
    """Unlike `jit`, this does not turn to `f` itself when a result is not finite."""
    native = Native(trace.trace(lambda xs: [f(*xs)], [1.0] * count))
    return lambda *xs: native(np.array(xs, float).tobytes())[0]


@pytest.mark.parametrize("name", ops.TABLE)
def test_every_op_equals_eager_on_edge_numbers(name):
    op = ops.TABLE[name]
    compiled = machine_code(op, arity(op))
    cases = [*itertools.product(EDGES, repeat=arity(op))]
    rtol = 1e-13 if "gamma" in name else 1e-15  # Python has a gamma function of its own
    assert_allclose([compiled(*c) for c in cases], [op(*c) for c in cases], rtol=rtol)


@pytest.mark.parametrize("exponent", [-2, -1, 0, 0.5, 1, 2, 3, 4, 5])
def test_constant_powers_equal_eager_on_edge_numbers(exponent):
    compiled = machine_code(lambda x: x**exponent, 1)
    assert_allclose([*map(compiled, EDGES)], [(Value(x) ** exponent).data for x in EDGES], 1e-15)


def test_values_cross_the_cuts_between_functions(monkeypatch):
    monkeypatch.setattr("autograd.compiler.schedule.LOOP_LENGTH", 3)
    monkeypatch.setattr("autograd.compiler.llvm.emit.FUNCTION_LENGTH", 3)
    f = ag.value_and_grad(lambda x: np.sum(np.sin(x[1:] * x[:-1]) * x[0]))
    x = np.linspace(1, 2, 30)
    assert_allclose(np.hstack(jit(f)(x)), np.hstack(f(x)), 1e-13)


def test_results_keep_their_structure():
    Pair = namedtuple("Pair", "left right")
    f = jit(lambda p, k=1: {"sum": p["a"] + k, "pair": Pair(p["b"] * 2, [7, p["a"], 0]), "no": []})
    result = f({"a": 1, "b": np.ones((2, 1))}, k=np.float32(2))
    assert (result["sum"], result["pair"].right, result["no"]) == (3.0, [7.0, 1.0, 0.0], [])
    assert_array_equal(result["pair"].left, [[2.0], [2.0]], strict=True)


def test_it_traces_once_per_structure(traces):
    f = jit(lambda x, mode="sum": np.sum(x) if mode == "sum" else x[0])
    assert [f([1, 2]), f([3.0, 4]), f([1, 2, 3]), f([5, 6], mode="first")] == [3, 7, 6, 5]
    assert len(traces) == 3


def test_an_int_too_large_for_a_float_keeps_its_digits():
    assert jit(lambda n: n + 1 - n)(2**60) == 1


def test_dicts_in_another_order_are_not_mixed_up():
    f = jit(lambda d: d["a"] - d["b"])
    assert f({"a": 5, "b": 1}) == f({"b": 1, "a": 5}) == 4


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int8),
        lambda x: x.astype(">f8"),
        lambda x: x.astype(object),
        lambda x: np.array([[Fraction(int(c)) for c in row] for row in x]),
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
    ],
)
def test_arrays_of_any_dtype_or_stride_give_the_same(convert):
    x, f = np.arange(6.0).reshape(2, 3), jit(lambda x: x * x[0, 1] + x[1, 0])
    assert_array_equal(f(convert(x)), x + 3)
    assert_array_equal(f(x), x + 3)


def test_empty_and_zero_dimensional_arrays_work():
    assert jit(lambda x, y: np.sum(x) + y * 2)(np.zeros(0), np.array(3.0)) == 6
    assert jit(lambda x: x * 2)(np.zeros((0, 2))).shape == (0, 2)


@pytest.mark.parametrize(
    "x", [np.array([1j]), np.array(["1"]), np.ma.array([1.0], mask=[1]), pd.Series([1.0]), 1j, {1}]
)
def test_what_is_not_real_numbers_is_refused(x):
    with pytest.raises(TypeError, match=r"jit|real number"):
        jit(lambda x: x)(x)


def test_results_of_earlier_calls_are_not_overwritten():
    f = jit(lambda x: x + 1)
    first, _ = f(np.zeros(2)), f(np.ones(2))
    assert first.tolist() == [1, 1]


def test_closed_over_values_are_read_at_every_call():
    w = Value(2.0)
    doubled = w * 2
    f = jit(lambda x: (x * w + doubled + w.detach(), w))
    assert f(10) == (26, 2)
    w.data, doubled.data = 3, 100
    assert f(10) == (133, 3)


def test_a_closed_over_network_is_followed_as_it_trains():
    model = nn.MLP([1, 3, 1], seed=0)
    slope = ag.grad(lambda x: model([x])[0])
    compiled = jit(slope)
    for _ in range(2):
        assert compiled(0.3) == pytest.approx(slope(0.3).data, rel=1e-13)
        nn.fit(model, [[1]], [1], nn.SGD(model.parameters(), 1), jit=False)


def test_detach_follows_the_argument_and_stops_the_gradient():
    f = jit(ag.value_and_grad(lambda x: x * x.detach()))
    assert [f(3.0), f(5.0)] == [(9, 3), (25, 5)]


def test_given_values_it_records_as_usual():
    x, f = Value(3.0), jit(lambda xs: xs[0] * xs[1])
    f([x, 2]).backward()
    f(np.array([x, 5], dtype=object)).backward()
    assert x.grad == 7
    assert ag.grad(jit(lambda x: x**3))(2.0) == 12
    assert jit(lambda x: f([x, x]) + 1)(4) == 17


def test_grad_reaches_a_value_that_an_inner_jit_closes_over():
    assert ag.grad(lambda w: jit(lambda x: w * x)(3.0))(2.0) == 3


OUTSIDE, MODEL = Value(1.0), nn.MLP([1, 999])
ERF = ag.primitive("erf", math.erf, lambda y, x: 2 / math.sqrt(math.pi) * ag.exp(-x * x))


@pytest.mark.parametrize(
    "f",
    [
        lambda x, y: x if x > 0 else y,
        lambda x, y: x if x else y,
        lambda x, y: max(x, y),
        lambda x, y: x if x == y else 0,
        lambda x, y: x if x != 1 else 0,
        lambda x, y: sum(range(x)),
        lambda x, y: {1: x}.get(y, 0),
        lambda x, y: np.nansum([x, y]),
        lambda x, y: MODEL.predict([[1]] * 99),
        lambda x, y: MODEL(max(z, 0) for z in [x]),
        lambda x, y: math.exp(x),
        lambda x, y: [x, y][int(y)],
        lambda x, y: x if OUTSIDE > 0 else y,
        lambda x, y: np.maximum(np.array([x, y]), 0),
        lambda x, y: ERF(x),
        lambda x, y: x * ERF(OUTSIDE),
    ],
)
def test_what_depends_on_the_numbers_raises_at_the_users_line(f):
    with pytest.raises(TraceError, match="without jit") as raised:
        jit(f)(1.0, 1.0)
    lines = [
        frame.lineno for frame in traceback.extract_tb(raised.tb) if frame.filename == __file__
    ]
    assert f.__code__.co_firstlineno in lines
    assert OUTSIDE.data == 1  # tracing has ended


def test_masks_and_enums_keep_their_meaning():
    Mode = enum.IntEnum("Mode", "A B")
    f, x = (
        jit(lambda x, a, mode: np.sum(x[a + a]) * (2 if mode is Mode.A else 3)),
        np.array([1, 10]),
    )
    assert [f(x, x > 5, Mode.A), f(x, x < 5, Mode.A), f(x, x < 5, Mode.B)] == [20, 2, 3]
    assert f(x, pickle.loads(pickle.dumps(x > 5)), Mode.B) == 30  # as a worker process gets it
    with pytest.raises(TraceError, match="indexing"):
        jit(lambda x, i: x[i])(x, np.array([0]))


def test_a_loss_refuses_the_inputs_that_it_refuses_without_jit():
    binary, several = jit(nn.binary_cross_entropy), jit(nn.cross_entropy)
    assert several([1, 3], 1) == pytest.approx(nn.cross_entropy([1, 3], 1))
    bad = [(binary, 1.5, 1), (binary, 0.5, -1), (several, [1, 3], 2), (several, [1, 3], 0.5)]
    for loss, outputs, targets in [*bad, (several, [1, 3], [0.5, 0.9])]:
        with pytest.raises(ValueError, match=r"\[0, 1\]|class"):
            loss(outputs, targets)


def test_the_cycle_collector_can_free_a_compiled_function():
    class Owner:
        def __init__(self):
            self.double = jit(self.method)

        def method(self, x):
            return 2 * x

    owner = Owner()
    assert owner.double(1) == 2
    watcher = weakref.ref(owner)
    del owner
    gc.collect()
    assert watcher() is None


def test_a_compiled_function_goes_to_other_processes():
    f = jit(ag.grad(lambda x: x**2))
    assert f(1) == 2
    assert joblib.Parallel(n_jobs=2)(joblib.delayed(f)(x) for x in (2, 3)) == [4, 6]


def test_threads_share_a_compiled_function():
    f = jit(ag.grad(lambda x: np.sum(np.sin(x) * x[0])))

    def error(k):
        x = np.full(700, k / 100)
        return abs(f(x)[-1] - math.cos(x[0]) * x[0]) + abs(OUTSIDE.data - 1)

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(error, range(300))) < 1e-14


def test_a_graph_past_the_limit_is_refused_before_it_is_finished(monkeypatch):
    def endless(x):
        while True:
            x = x * 2

    with pytest.raises(TraceError, match=r"too large.*2,000,000"):
        jit(np.sum)(np.zeros(trace.MAX_NODES + 1))
    monkeypatch.setattr(tracer, "MAX_SIZE", 1000)
    with pytest.raises(TraceError, match="too large"):
        jit(endless)(1)


def test_without_the_extra_the_rest_works_and_jit_says_how_to_install_it():
    script = """
import sys
sys.modules["llvmlite"] = None
import autograd, nn
model = nn.MLP([2, 90, 1], seed=0)
print(nn.fit(model, [[0, 1]], [1], nn.SGD(model.parameters(), 1)).compiled)
print(len(model.predict([[0, 1]] * 300)))
autograd.jit(abs)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["False", "300"]
    assert "pip install" in result.stderr.splitlines()[-1]
