"""`jit` follows the Python state that a function reads, and refuses what it cannot replay."""

import array
import collections
import contextvars
import copy
import dataclasses
import functools
import importlib
import itertools
import logging
import math
import operator
import pickle
import random
import sys
import threading
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import nn
from autograd import TraceError, Value, grad, jit, primitive
from autograd.compiler.front import function
from autograd.compiler.front.reach import Walk

THIS = sys.modules[__name__]
BATCH = np.array([1.0, 2.0])
step = 0  # a global with the name of an attribute


def test_a_sweep_over_a_closed_over_number_gets_each_answer():
    results = []
    for n in (1, 2, 3):
        if n == 1:
            f = jit(lambda x: n * x)  # noqa: B023
        results.append(f(10))
    assert results == [10, 20, 30]


def batch_total(x):
    return sum(x * row for row in BATCH)


def test_a_global_minibatch_is_followed_through_a_helper(monkeypatch):
    f = jit(lambda x: batch_total(x))
    assert f(1) == 3
    monkeypatch.setattr(THIS, "BATCH", np.array([5.0, 5.0, 5.0]))
    assert f(1) == 15
    BATCH[0] = 0
    assert f(1) == 10
    monkeypatch.setattr(THIS, "sum", max, raising=False)  # a new global hides a built-in
    with pytest.raises(TraceError):
        f(1)


@dataclasses.dataclass
class Settings:
    k: float = 2.0
    shared = 2.0

    @property
    def twice(self):
        return 2 * self.k

    def scale(self, x):
        return self.k * x

    __call__ = scale


class Halving(Settings):
    def __call__(self, x):
        return x / 2


class Slotted:
    __slots__ = ("k",)

    def __init__(self):
        self.k = 2.0


class Keyed(collections.UserDict):
    def __missing__(self, key):
        return self.fallback


def set_k(thing):
    thing.k = 3.0


def set_first(thing):
    thing[0] = 3


def with_default():
    return lambda x, k=2.0: k * x


def subclass():
    return type("Local", (Settings,), {"__module__": __name__})()


def keyed():
    table = Keyed()
    table.fallback = 2.0
    return table


def module():
    made = types.ModuleType("users_settings")
    made.k = 2.0
    return made


# Each row makes some state, reads it, and changes it.
STATE = {
    "attribute": (Settings, lambda s, x: s.k * x, set_k),
    "property": (Settings, lambda s, x: s.twice * x, set_k),
    "method": (Settings, lambda s, x: s.scale(x), set_k),
    "call": (Settings, lambda s, x: s(x), set_k),
    "bound method": (lambda: Settings().scale, lambda s, x: s(x), lambda s: set_k(s.__self__)),
    "slot": (Slotted, lambda s, x: s.k * x, set_k),
    "getattr": (Settings, lambda s, x: getattr(s, "K".lower()) * x, set_k),
    "asdict": (Settings, lambda s, x: dataclasses.asdict(s)["k"] * x, set_k),
    "attrgetter": (Settings, lambda s, x, get=operator.attrgetter("k"): get(s) * x, set_k),
    "equality": (Settings, lambda s, x, other=Settings(): x if s == other else -x, set_k),  # noqa: B008
    "text": (Settings, lambda s, x: x if "2" in f"{s}" else -x, set_k),
    "new attribute": (types.SimpleNamespace, lambda s, x: getattr(s, "k", 2) * x, set_k),
    "class attribute": (
        subclass,
        lambda s, x: s.shared * x,
        lambda s: setattr(type(s), "shared", 3),
    ),
    "hidden method": (Settings, lambda s, x: s.scale(x), lambda s: setattr(s, "scale", abs)),
    "new class": (Settings, lambda s, x: s(x), lambda s: setattr(s, "__class__", Halving)),
    "new __dict__": (Settings, lambda s, x: s.k * x, lambda s: setattr(s, "__dict__", {"k": 3})),
    "module": (module, lambda s, x: s.k * x, set_k),
    "default": (with_default, lambda s, x: s(x), lambda s: setattr(s, "__defaults__", (3,))),
    "partial": (
        lambda: functools.partial(lambda x, k: k[0] * x, k=[2]),
        lambda s, x: s(x),
        lambda s: set_first(s.keywords["k"]),
    ),
    "template": (Settings, lambda s, x: x if "{.k}".format(s) == "2.0" else -x, set_k),  # noqa: UP032
    "list": (lambda: [2.0], lambda s, x: s[0] * x, set_first),
    "longer list": (lambda: [2.0], lambda s, x: sum(s) * x, lambda s: s.append(1.0)),
    "moved item": (
        lambda: [[1], []],
        lambda s, x: len(s[0]) * x,
        lambda s: s[1].append(s[0].pop()),
    ),
    "dict": (lambda: {0: 2}, lambda s, x: s[0] * x, set_first),
    "dict's get": (lambda: {}.get, lambda s, x: s(0, 2) * x, lambda s: set_first(s.__self__)),
    "mapping": (keyed, lambda s, x: s[0] * x, lambda s: setattr(s, "fallback", 3)),
    "set": (set, lambda s, x: x if 1 in s else -x, lambda s: s.add(1)),
    "deque": (lambda: collections.deque([2]), lambda s, x: s[0] * x, set_first),
    "bytes": (lambda: bytearray([2]), lambda s, x: s[0] * x, set_first),
    "array module": (lambda: array.array("d", [2]), lambda s, x: s[0] * x, set_first),
    "array": (lambda: np.full(4, 2.0)[::2], lambda s, x: s[0] * x, set_first),
    "object array": (lambda: np.array([Value(2.0)]), lambda s, x: s[0] * x, set_first),
    "mask": (
        lambda: np.ma.array([1.0, 2.0], mask=[0, 0]),
        lambda s, x: s.sum() * x,
        lambda s: s.__setitem__(0, np.ma.masked),
    ),
    "sparse": (
        lambda: scipy.sparse.csr_matrix([[2.0]]),
        lambda s, x: s.sum() * x,
        lambda s: set_first(s.data),
    ),
    "series": (lambda: pd.Series([2.0]), lambda s, x: s[0] * x, set_first),
    "frame": (
        lambda: pd.DataFrame({"a": [2.0], "b": ["text"]}),
        lambda s, x: s["a"].sum() * x,
        lambda s: s.__setitem__("a", 3.0),
    ),
    "columns": (
        lambda: pd.DataFrame({"a": [2.0], "b": [3.0]}),
        lambda s, x: s["a"].sum() * x,
        lambda s: setattr(s, "columns", ["b", "a"]),
    ),
    "context": (lambda: contextvars.ContextVar("k"), lambda s, x: s.get(2) * x, lambda s: s.set(3)),
    "another Value": (lambda: [Value(2.0)], lambda s, x: s[0] * x, lambda s: s.insert(0, Value(3))),
    "frozen Value": (
        lambda: [Value(2.0)],
        lambda s, x: x if isinstance(s[0], Value) else -x,
        lambda s: s.__setitem__(0, 2.0),
    ),
    "label": (
        lambda: Value(1.0, "w"),
        lambda s, x: x if s.label == "w" else -x,
        lambda s: setattr(s, "label", "b"),
    ),
    "sign of zero": (
        lambda: [0.0],
        lambda s, x: math.copysign(1, s[0]) * x,
        lambda s: s.__setitem__(0, -0.0),
    ),
    "kind of number": (
        lambda: [1],
        lambda s, x: x if s[0] is True else -x,
        lambda s: s.__setitem__(0, True),
    ),
}


def number(x):
    return x.data if isinstance(x, Value) else x


@pytest.mark.parametrize(("make", "read", "change"), STATE.values(), ids=STATE)
def test_state_is_followed_and_traced_again_only_when_it_changes(make, read, change, traces):
    state = make()
    f = jit(lambda x: read(state, x))
    before = number(read(state, 5.0))
    assert [number(f(5.0)), number(f(5.0)), len(traces)] == [before, before, 1]
    change(state)
    assert number(f(5.0)) == number(read(state, 5.0)) != before


def test_the_function_of_a_primitive_is_followed():
    k = [2.0]
    scaled = primitive("scaled", lambda a: k[0] * a, lambda y, a: k[0])
    f = jit(lambda x: scaled(1.0) * x)
    assert f(1) == 2
    k[0] = 3.0
    assert f(1) == 3


def test_a_module_that_the_function_imports_is_followed(tmp_path, monkeypatch):
    (tmp_path / "users_lab").mkdir()
    (tmp_path / "users_lab/config.py").write_text("k = 2")
    (tmp_path / "users_lab/model.py").write_text(
        "def f(x):\n    from .config import k\n    return k * x"
    )
    monkeypatch.syspath_prepend(tmp_path)
    f = jit(importlib.import_module("users_lab.model").f)
    assert f(5) == 10
    sys.modules["users_lab.config"].k = 3
    assert f(5) == 15


def test_a_tensor_is_followed():
    torch = pytest.importorskip("torch")
    scale = torch.tensor([2.0], requires_grad=True)
    f = jit(lambda x: scale.item() * x)
    assert f(5) == 10
    scale.data += 1
    assert f(5) == 15


def test_a_fixed_argument_is_followed_and_an_equal_one_needs_no_trace(traces):
    f, settings = jit(lambda x, s: s.k * x), Settings()
    assert [f(5, settings), f(5, Settings()), len(traces)] == [10, 10, 1]
    settings.k = 3
    assert [f(5, settings), f(5, Settings()), len(traces)] == [15, 10, 2]


class Switch(nn.Module):
    def __init__(self):
        self.net, self.training = nn.MLP([1, 2, 1], seed=0), True
        self.history, self.epoch = [0.0] * 1000, 0

    def forward(self, x):
        return [y * (0.5 if self.training else 1) for y in self.net(x)]


def test_a_models_mode_and_layers_are_followed(traces):
    model = Switch()
    f = jit(model)
    for model.training in (True, False, True, False):
        assert f([1])[0].data == pytest.approx(model([1])[0].data)
    assert len(traces) == 2
    model.net.layers[-1] = nn.Layer(2, 1, seed=5)
    assert f([1])[0].data == pytest.approx(model([1])[0].data)


def test_what_no_code_names_is_neither_checked_nor_a_reason_to_trace(traces, monkeypatch):
    model = Switch()
    optimizer = nn.SGD(model.parameters(), 0.1)

    def train(x):
        model.zero_grad()
        model(x)[0].backward()
        optimizer.step()

    compiled = jit(train)
    for epoch in range(3):
        compiled([1])
        model.history.append(1.0)
        model.epoch = epoch
        monkeypatch.setattr(THIS, "step", epoch)
    guard = Walk({"train": train}).guard
    assert len(traces) == 1
    assert len(guard.items) < 100


def test_a_large_attribute_of_a_namespace_is_not_checked():
    settings = types.SimpleNamespace(mode="double", rows=[0.0] * 1000, table=np.zeros(1000))
    guard = Walk({"f": lambda x: 2 * x if settings.mode == "double" else x}).guard
    assert (guard.items, guard.arrays) == ([], [])


def test_a_parameter_that_only_parameters_finds_is_followed():
    model = Switch()
    model.extra = None
    penalty = jit(lambda k: k * sum(p.data**2 for p in model.parameters()))
    before = penalty(1)
    model.extra = Value(3.0)
    assert penalty(1) == pytest.approx(before + 9)


def test_state_that_keeps_changing_gets_one_warning_that_names_it():
    settings = Settings()
    f = jit(lambda x: settings.k * x)
    with pytest.warns(UserWarning, match=r"`settings\.k`.*as an argument") as caught:
        for settings.k in range(12):
            assert f(2) == 2 * settings.k
    assert [warning.filename for warning in caught] == [__file__]


def test_only_the_latest_traces_are_kept(traces, monkeypatch):
    monkeypatch.setattr(function, "MAX_VERSIONS", 3)
    f = jit(lambda x, name: x + len(name))
    assert [f(0, name) for name in ("a", "bb", "ccc", "a", "bb", "ccc")] == [1, 2, 3] * 2
    assert len(traces) == 3
    assert [f(0, "dddd"), f(0, "a"), len(traces)] == [4, 1, 5]


def test_zero_and_minus_zero_are_kept_apart():
    f = jit(lambda x: (x * 0.0, x * -0.0))
    assert [math.copysign(1, y) for y in f(1.0)] == [1, -1]
    by_key = jit(lambda table: sum(math.copysign(1, key) * x for key, x in table.items()))
    assert [by_key({0.0: 2}), by_key({-0.0: 2})] == [2, -2]


class Fast(nn.Module):
    def __init__(self):
        self.w = Value(2.0)
        self.fast, self.slope = jit(self.forward), grad(self.square)
        self.fast_slope = jit(self.slope)

    def forward(self, x):
        return [self.w * x[0]]

    def square(self, x):
        return self.w * x * x

    @jit
    def decorated(self, x):
        return self.w * x


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_module_uses_its_own_weights(duplicate):
    def results(m):
        return [y.data for y in (m.fast([1])[0], m.slope(1.0), m.fast_slope(1), m.decorated(1))]

    model = Fast()
    assert results(model) == [2, 4, 4, 2]
    twin = duplicate(model)
    twin.w.data = 5.0
    assert (results(model), results(twin)) == ([2, 4, 4, 2], [5, 10, 10, 5])


NOISE = {
    "random": lambda: random.gauss(0, 1),
    "np.random": lambda: np.random.rand(),
    "a Random": random.Random(0).random,
    "a Generator": lambda rng=np.random.default_rng(0): rng.normal(),  # noqa: B008
    "a RandomState": np.random.RandomState(0).rand,
    "a new Generator": lambda: np.random.default_rng().random(),
    "an imported name": lambda make=np.random.default_rng: make().random(),
    "a new Random": lambda: random.Random().random(),
    "the system": lambda: random.SystemRandom().random(),
    "pandas": lambda: pd.Series([1.0, 2.0]).sample().item(),
}


@pytest.mark.parametrize("draw", NOISE.values(), ids=NOISE)
def test_a_draw_is_refused_even_if_it_rarely_matters(draw):
    f = jit(lambda x: 0 if draw() < -99 else x)
    for _ in range(2):
        with pytest.raises(TraceError, match="pass it in"):
            f(1.0)


def test_noise_from_a_seed_in_the_function_is_the_same_at_every_call():
    def f(x):
        return x * np.random.default_rng(3).normal() + random.Random(3).random()

    assert jit(f)(2.0) == pytest.approx(f(2.0))


@pytest.mark.parametrize("source", [itertools.count(), iter([1, 2]), (k for k in range(9))])
def test_an_iterator_is_refused_by_name(source):
    with pytest.raises(TraceError, match="`source`"):
        jit(lambda x: x * next(source))(1.0)


def move(position, velocity):
    position += 0.5 * velocity


@pytest.mark.parametrize(
    ("f", "arguments"),
    [
        (move, (np.zeros(2), np.ones(2))),
        (lambda x: x.append(1.0), ([1.0],)),
        (lambda x: x.reverse(), ([1.0, 2.0],)),
        (lambda x: x.update(b=x.pop("a")), ({"a": 1.0},)),
        (lambda mask: mask.fill(True), (np.zeros(2, bool),)),
    ],
)
def test_a_write_to_an_argument_is_refused_and_leaves_it_alone(f, arguments):
    before = repr(arguments)
    with pytest.raises(TraceError, match=f"argument `{f.__code__.co_varnames[0]}`"):
        jit(f)(*arguments)
    assert repr(arguments) == before


def count(state, x):
    state.calls += 1


def accumulate(state, x):
    state.total += x


WRITES = {
    "state.losses": lambda state, x: state.losses.append(x),
    "state.calls": count,
    "state.last": lambda state, x: setattr(state, "last", x),
    "state.seen": lambda state, x: state.seen.update(x=x),
    "state.visits": lambda state, x: np.add.at(state.visits, 0, 1),
}


@pytest.mark.parametrize(("variable", "write"), WRITES.items(), ids=WRITES)
def test_a_write_to_other_state_is_refused_by_name_and_undone(variable, write):
    state = types.SimpleNamespace(losses=[1.0], calls=0, seen={"a": 1}, visits=np.zeros(2))
    before = repr(state)
    with pytest.raises(TraceError, match=f"changing `{variable}"):
        jit(lambda x: write(state, x))(1.0)
    assert repr(state) == before


def test_a_counter_on_the_compiled_function_or_on_a_class_is_refused_and_undone():
    @jit
    def step(x):
        step.calls += 1

    step.calls, counted = 0, type(subclass())
    counted.calls = 0
    for f in (step, jit(lambda x: count(counted, x))):
        with pytest.raises(TraceError, match="calls"):
            f(1.0)
    assert step.calls == counted.calls == 0


def test_a_first_call_that_differs_from_the_rest_is_refused():
    state, weights = {"turn": 0}, [Value(1.0), Value(1.0)]

    def returning(x):
        turn, state["turn"] = state["turn"], 1
        return turn

    def writing(x):
        weights[returning(x)].data = x

    for f in (returning, writing):
        with pytest.raises(TraceError, match="turn"):
            jit(f)(5.0)


def test_a_refusal_that_the_function_catches_still_counts():
    def careful(x):
        try:
            return math.sqrt(x)
        except Exception:
            return -1.0

    with pytest.raises(TraceError, match="math"):
        jit(careful)(4.0)


def test_a_write_of_a_traced_number_into_an_array_is_refused():
    state = types.SimpleNamespace(total=np.zeros(2))
    for write in (accumulate, lambda state, x: state.total.__setitem__(0, x[0])):
        with pytest.raises(TraceError):
            jit(write)(state, np.ones(2))
    assert state.total.tolist() == [0, 0]


def test_caches_and_logging_are_no_obstacle(traces):
    class Lazy:
        k = 2.0

        @functools.cached_property
        def square(self):
            return self.k**2

    lazy, cube, log = Lazy(), functools.cache(lambda k: k**3), logging.getLogger("user")
    f = jit(lambda x: log.debug("called") or lazy.square * cube(2) * x)
    assert [f(1), f(2), len(traces)] == [32, 64, 1]


def test_a_branch_in_a_worker_thread_is_right():
    def in_a_pool(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: x if x > 0 else -2 * x).result()

    def in_a_thread(x):
        found = []
        worker = threading.Thread(target=lambda: found.append(x if x > 0 else -2 * x))
        worker.start()
        worker.join()
        return found[0]

    for f in map(jit, [in_a_pool, in_a_thread]):
        with pytest.warns(UserWarning, match="does not compile"):
            assert f(1.0) == 1
        with warnings.catch_warnings(action="error"):
            assert f(-1.0) == 2
