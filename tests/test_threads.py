"""Threads and Ctrl-C leave the engine as they found it."""

import contextvars
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import pytest
from interrupts import interrupted_at

import autograd as ag
import nn
from autograd import Value
from autograd.support.listening import listeners


class Traced(Exception):
    """Ends a trace early, so that nothing is compiled."""


def start_a_trace():
    def f(x):
        raise Traced(x * x)

    with pytest.raises(Traced):
        ag.jit(f)(1.0)


@pytest.mark.parametrize(
    "function",
    [start_a_trace, lambda: ag.grad(ag.sin)(1.0), lambda m=nn.MLP([1, 1, 1]): m([1.0])],  # noqa: B008
    ids=["jit", "grad", "network"],
)
def test_ctrl_c_at_any_line_has_no_lasting_effect(function):
    function()
    step = 0
    while interrupted_at(step, function):
        y = Value(2) * 3
        assert (y.data, y.group, y == Value(6), [*listeners()]) == (6, None, False, [])
        step += 1 + step // 300
    assert step > 20


def test_grad_is_right_while_another_thread_traces():
    tracing, done = threading.Event(), threading.Event()

    def waits(x):
        tracing.set()
        assert done.wait(30)
        return x * 2

    with ThreadPoolExecutor() as pool:
        compiled = pool.submit(ag.jit(waits), 4.0)
        assert tracing.wait(30)
        try:
            w = Value(3)
            assert ag.grad(ag.grad(lambda x: x**3 if x > 0 else x))(2.0) == 12
            assert ag.grad(lambda x: w * x * x)(2.0).data == 12
        finally:
            done.set()
        assert compiled.result() == 8


def test_grad_and_jit_are_right_in_many_threads_that_switch_often():
    def work(k):
        if k % 8 == 0:
            return ag.jit(ag.grad(lambda x: k * x * x))(1.0)
        return ag.grad(lambda x: ag.grad(lambda y: k * x * y * y)(1.0))(5.0)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert [*pool.map(work, range(400))] == [2 * k for k in range(400)]
    finally:
        sys.setswitchinterval(interval)


def test_grad_works_while_numpy_is_half_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", types.ModuleType("numpy"))
    assert ag.grad(lambda p: p["a"] * p["b"][0])({"a": 2.0, "b": [3.0]}) == {"a": 3, "b": [2]}
    assert ag.grad(ag.sin)(0.0) == 1


def test_a_worker_that_inherits_a_traces_context_works_once_the_trace_has_ended():
    contexts = []

    class Worker:
        def __init__(self):
            contexts.append(contextvars.copy_context())

    def start_worker():
        with ag.group("traced"):
            Worker()
        raise Traced

    with pytest.raises(Traced):
        ag.jit(lambda x: start_worker())(1.0)

    def work():
        x = Value(3)
        (y := x * x).backward()
        return x.grad, y.data, y.group, ag.grad(ag.sin)(0.0)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(contexts[0].run, work).result() == (6, 9, None, 1)
