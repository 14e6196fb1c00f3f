"""The compiled path of `fit` and `predict` gives what the eager path gives, or refuses."""

import copy
import gc
import itertools
import math
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from strategies import arity, kinked_programs

import autograd as ag
import nn
from autograd import TraceError, Value, ops
from autograd.compiler import executable
from autograd.compiler.rows import RowMap
from autograd.compiler.trace import trace
from autograd.compiler.tracer import Tracer
from nn.training import descent

OPTIMIZERS = [
    lambda params: nn.SGD(params, 0.1),
    lambda params: nn.SGD(params, 0.05, momentum=0.9, weight_decay=0.01),
    lambda params: nn.Adam(params, 0.01, eps=1e-4, weight_decay=0.01),
]
OUTPUT_FOR = {
    nn.half_squared_error: "sigmoid",
    nn.mean_squared_error: "linear",
    nn.binary_cross_entropy: "sigmoid",
    nn.cross_entropy: "linear",
}


def data(rows, inputs, outputs):
    random = np.random.default_rng(0)
    T = random.random((rows, outputs))
    return random.normal(size=(rows, inputs)), T / T.sum(1, keepdims=True)


def assert_paths_agree(model, X, y, make=OPTIMIZERS[0], callback=None, **options):
    results = []
    for jit in (False, True):
        twin = copy.deepcopy(model)
        optimizer = make(twin.parameters())
        on_epoch = callback and (lambda history, m=twin, o=optimizer: callback(m, o))
        history = nn.fit(
            twin, X, y, optimizer, epochs=2, seed=1, jit=jit, on_epoch=on_epoch, **options
        )
        assert history.compiled == jit
        weights = [p.data for p in twin.parameters()]
        results.append(np.hstack([weights, history.loss, *optimizer.memory, optimizer.steps]))
    assert weights != [p.data for p in model.parameters()]
    assert_allclose(*results, rtol=1e-9, atol=1e-12)


def map_rows(function, X):
    return RowMap(trace(function, X[0].tolist()))(X)


@settings(max_examples=8)
@given(st.data())
def test_random_networks_train_as_they_do_eagerly(any_processor, drawn):
    loss = drawn.draw(st.sampled_from([*OUTPUT_FOR]))
    sizes = drawn.draw(st.lists(st.sampled_from([1, 2, 3, 5, 9, 17, 35]), min_size=2, max_size=4))
    sizes[-1] += loss is nn.cross_entropy
    activation = drawn.draw(st.sampled_from(["sigmoid", "tanh", "relu", "linear"]))
    model = nn.MLP(
        sizes,
        activation=activation,
        output=OUTPUT_FOR[loss],
        bias=drawn.draw(st.booleans()),
        seed=0,
    )
    if drawn.draw(st.booleans()):  # a weight that two neurons share
        model.layers[-1].neurons[-1].weights[-1] = model.layers[0].neurons[0].weights[0]
    trained = slice(None, None, drawn.draw(st.sampled_from([1, 1, 2, 7])))
    make = drawn.draw(st.sampled_from(OPTIMIZERS))
    X, y = data(drawn.draw(st.integers(1, 23)), sizes[0], sizes[-1])
    batch = drawn.draw(st.sampled_from([1, 3, 7, None]))
    assert_paths_agree(model, X, y, lambda p: make(p[trained]), loss=loss, batch_size=batch)


class Custom(nn.Module):
    def __init__(self, function, count):
        self.function = function
        self.w = [Value(w) for w in np.random.default_rng(1).normal(size=count) / 2]

    def forward(self, x):
        return self.function(self.w, x)


@settings(max_examples=8)
@given(kinked_programs)
def test_random_graphs_train_as_they_do_eagerly(any_processor, program):
    model = Custom(lambda w, x: [program(w[k] * x[0], w[2], x[1]) + w[3] for k in (0, 1)], 4)
    assert_paths_agree(model, *data(7, 2, 2), batch_size=3)


def recurrent(w, x):
    state = [0.0] * 12
    for cell in x:
        state = [ag.tanh(ag.dot(w[12 * j : 12 * j + 12], state, w[j] * cell)) for j in range(12)]
    return state[:2]


def tied(w, x):
    code = [ag.dot(w[4 * j : 4 * j + 4], x).tanh() for j in range(30)]
    return [ag.dot(code, w[i:120:4]) / 10 for i in range(2)]


MODULES = {
    "recurrent": recurrent,
    "tied and transposed": tied,
    "convolution": lambda w, x: [
        ag.add_n(ag.dot(w[:2], x[i : i + 2]).relu() for i in range(3)),
        w[2],
    ],
    "from * and +": lambda w, x: [sum(a * b for a, b in zip(w[j:], x)).tanh() for j in (0, 4)],
    "skip": lambda w, x: [ag.dot(w[j : j + 6], [*x, (x[0] * w[20]).sin(), 1]) for j in (0, 6)],
    "computed weights": lambda w, x: [ag.dot([v.exp() for v in w[j : j + 4]], x) for j in (0, 4)],
    "constant weights": lambda w, x: [ag.dot([1, 2, w[0], 4], x, 5), ag.dot(w[:2], w[2:4])],
    "swapped roles": lambda w, x: [w[0] * w[1], w[1] + w[0] * w[2].detach()],
    "a gradient that reads an updated weight": lambda w, x: [
        (w[k] * w[k + 2]).sin() + w[k + 2] * x[k] for k in (0, 1)
    ],
    "a constant output": lambda w, x: [w[0] ** 0 + w[1] * x[0], 0.5],
    "own slope": lambda w, x: ag.grad(lambda u: ag.dot(w[:2], u).sigmoid())(x[:2]),
    "softmax": lambda w, x: nn.softmax([a * b for a, b in zip(w, x)])[:2],
}


@pytest.mark.parametrize("batch", [1, 13])
@pytest.mark.parametrize("name", MODULES)
def test_users_own_modules_train_as_they_do_eagerly(name, batch):
    assert_paths_agree(Custom(MODULES[name], 144), *data(15, 4, 2), OPTIMIZERS[1], batch_size=batch)


@pytest.mark.parametrize("batch", [128, 129, 256, None])
def test_batches_larger_than_a_tile_are_summed(batch, monkeypatch):
    monkeypatch.setattr(descent, "CALL_WORK", 1)
    assert_paths_agree(nn.MLP([2, 3, 2], seed=0), *data(400, 2, 2), OPTIMIZERS[2], batch_size=batch)


@pytest.mark.parametrize(
    "change",
    [
        lambda model, optimizer: setattr(optimizer, "lr", optimizer.lr / 2),
        lambda model, optimizer: setattr(optimizer, "momentum", 0.5),
        lambda model, optimizer: setattr(model.parameters()[0], "data", 1),
        lambda model, optimizer: setattr(model.parameters()[-1], "data", 1),
        lambda model, optimizer: setattr(model.layers[0].neurons[0], "activation", "tanh"),
    ],
)
def test_what_on_epoch_changes_takes_effect(change):
    model, make = nn.MLP([2, 3, 2], seed=0), lambda params: nn.SGD(params[:-1], 0.5)
    assert_paths_agree(model, *data(5, 2, 2), make, callback=change)


def test_what_on_epoch_changes_in_a_users_own_module_takes_effect():
    def anneal(model, optimizer):
        model.function = lambda w, x: [w[0] * x[0] * 3]

    assert_paths_agree(Custom(lambda w, x: [w[0] * x[0]], 1), *data(5, 1, 1), callback=anneal)


def test_by_default_a_graph_past_the_limit_runs_eagerly(monkeypatch):
    monkeypatch.setattr("autograd.compiler.tracer.MAX_SIZE", 100)
    model, (X, y) = nn.MLP([40, 99, 1], seed=0), data(30, 40, 1)
    assert not nn.fit(model, X, y, nn.SGD(model.parameters(), 0.1)).compiled
    assert model.predict(X)[-1] == [model(X[-1])[0].data]


def test_a_users_own_rule_and_loss_compile():
    class Lagging(nn.Optimizer):
        slots = 2

        def rule(self, lr, step):
            return lambda w, g, old, older: (w - lr / step * g + 0.1 * older, w, old)

    def loss(outputs, targets):
        return abs(outputs[0] - targets[0]) + outputs[1] ** 2

    assert_paths_agree(
        nn.MLP([2, 9, 2], seed=0), *data(5, 2, 2), lambda p: Lagging(p, 0.1), loss=loss
    )


def test_only_the_librarys_own_parts_compile_by_default():
    def compiled(model, **options):
        return nn.fit(model, [[1]], [1], nn.SGD(model.parameters(), 0.1), **options).compiled

    assert compiled(nn.MLP([1, 1]))
    assert not compiled(nn.MLP([1, 1], activation=lambda x: x))
    assert not compiled(nn.MLP([1, 1]), loss=lambda o, t: o[0])
    assert not compiled(Custom(lambda w, x: w, 1))


def test_what_cannot_be_traced_is_refused_before_any_weight_moves():
    class Clipped(nn.SGD):
        def step(self):
            super().step()

    def remember(w, x):
        stateful.last, stateful.memory = x, (w[0] * x[0] + stateful.memory).detach()
        return [w[0] * stateful.memory]

    stale, stateful, noise = Custom(None, 1), Custom(remember, 1), itertools.count()
    stateful.memory = 0
    doubled = stale.w[0] * 2
    stale.function = lambda w, x: [doubled]
    for model, kind, cause in [
        (Custom(lambda w, x: [w[0] if x[0] > 0 else -w[0]], 1), nn.SGD, "where"),
        (stale, nn.SGD, "inside forward"),
        (Custom(lambda w, x: [w[0] * next(noise)], 1), nn.SGD, "noise"),
        (stateful, nn.SGD, "changing"),
        (nn.MLP([1, 1]), Clipped, "rule"),
    ]:
        before = model.state_dict()
        with pytest.raises(TraceError, match=cause):
            nn.fit(model, [[1]], [1], kind(model.parameters(), 0.1), jit=True)
        assert model.state_dict() == before


def test_a_second_fit_of_the_same_shape_does_not_compile_again():
    misses = []
    for seed in (0, 1):
        model = nn.MLP([3, 11, 2], seed=seed)
        nn.fit(
            model, *data(8 + 4 * seed, 3, 2), nn.SGD(model.parameters(), 0.1 + seed), batch_size=4
        )
        misses.append(executable.assemble.cache_info().misses)
    assert misses[0] == misses[1]


def test_predict_follows_every_change_to_the_model(any_processor):
    model, (X, _) = nn.MLP([19, 37, 3], seed=0), data(131, 19, 1)
    neuron = model.layers[0].neurons[5]
    for change in [
        lambda: None,
        lambda: setattr(neuron.weights[0], "data", 4),
        lambda: neuron.weights.reverse(),
        lambda: neuron.weights.__setitem__(1, 0.25),
        lambda: setattr(neuron, "activation", "relu"),
        lambda: model.layers.pop(),
    ]:
        change()
        assert_allclose(model.predict(X), [[y.data for y in model(x)] for x in X], 1e-12, 1e-14)


def test_threads_may_predict_with_one_model():
    model, (X, _) = nn.MLP([30, 40, 2], seed=0), data(500, 30, 1)
    expected = [model.predict(X * k) for k in range(4)] * 10
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(model.predict, [X * k for k in range(4)] * 10)] == expected


def test_every_op_equals_eager_on_edge_numbers_in_vectors(any_processor):
    edges = [0.0, 1.0, -1.0, 0.5, -2.5, 1e-300, -800.0, 800.0, math.inf, -math.inf, math.nan]
    X = np.array([*itertools.product(edges, repeat=3)])

    def all_ops(row):
        return [op(*row[: arity(op)]) for name, op in ops.TABLE.items() if "gamma" not in name]

    assert_allclose(map_rows(all_ops, X), [*map(all_ops, X.tolist())], rtol=2e-15)


def samples(name):
    random = np.random.default_rng(0)
    tiny, huge = 10.0 ** random.uniform(-323, 0, 200), 10.0 ** random.uniform(0, 308, 100)
    near = random.normal(0, 3, 500)
    if name == "log":
        return np.hstack([tiny, huge, abs(near), 1 + near / 1e9, np.finfo(float).max])
    if name == "log1p":
        return np.hstack([tiny, -tiny, huge, abs(near), -random.random(200), -1 + 1e-15])
    if name in ("sin", "cos"):
        turns = random.integers(-600_000, 600_000, 200) * np.pi / 2
        return random.permutation(np.hstack([tiny, huge, near, near * 4e5, turns]))
    return np.hstack([random.uniform(-750, 709.78, 400), near, tiny, -tiny, 709.7827])


@pytest.mark.parametrize("name", ["exp", "tanh", "sigmoid", "log", "log1p", "sin", "cos"])
def test_inline_functions_are_within_three_ulp(any_processor, name):
    oracle = {"sigmoid": lambda x: 1 / (1 + mpmath.exp(-x))}.get(name) or getattr(mpmath, name)
    x = samples(name)
    with mpmath.workdps(40):
        exact = np.array([float(oracle(mpmath.mpf(number))) for number in x])
    computed = map_rows(lambda row: [getattr(ag, name)(row[0])], x[:, None])[:, 0]
    assert (abs(computed - exact) / np.spacing(abs(exact))).max() <= 3


def test_small_constant_powers_equal_pow():
    def powers(row):
        return [ops.power(row[0], b) for b in (-16, -3, -1.5, -1, -0.5, 0, 0.5, 1, 2.5, 7, 15.5)]

    edges = [0.0, -0.0, 1.0, -1.0, 0.3, -2.7, 1e-19, 1e-300, 1e300, math.inf, -math.inf, math.nan]
    X = np.array(edges)[:, None]
    assert_allclose(map_rows(powers, X), [*map(powers, X.tolist())], rtol=4e-15)


def test_a_run_that_diverges_goes_back_to_the_start_of_its_last_epoch():
    def explode(history):
        kept.extend([model.state_dict(), optimizer.state_dict()["memory"], optimizer.steps])
        optimizer.lr = 1e200

    model, kept = nn.MLP([2, 3, 1], activation="linear", seed=0), []
    optimizer = nn.SGD(model.parameters(), 0.01, momentum=0.5)
    with pytest.raises(FloatingPointError, match="epoch 2"):
        nn.fit(model, *data(9, 2, 1), optimizer, epochs=2, on_epoch=explode, jit=True)
    assert [model.state_dict(), optimizer.state_dict()["memory"], optimizer.steps] == kept


def test_a_users_own_model_is_traced_again_only_after_a_change(monkeypatch):
    def fit():
        nn.fit(model, [[1.0]], [0.0], optimizer, jit=True)
        return len(plans)

    plans, make = [], descent.Plan
    monkeypatch.setattr(descent, "Plan", lambda *a, **k: plans.append(1) or make(*a, **k))
    model = Custom(lambda w, x: [w[0] * x[0] * model.scale], 1)
    model.scale, optimizer = 1.0, nn.SGD(model.parameters(), 0.5)
    start = model.w[0].data
    assert (fit(), fit()) == (1, 1)
    model.scale = 2.0
    assert (fit(), model.w[0].data) == (2, -start / 4)


def test_a_draw_elsewhere_does_not_stop_the_librarys_own_model_from_compiling(monkeypatch):
    made = Tracer.made
    monkeypatch.setattr(Tracer, "made", lambda *hear: [np.random.random(), made(*hear)])
    model = nn.MLP([2, 1], seed=0)
    assert nn.fit(model, [[1, 2]], [1], nn.SGD(model.parameters(), 0.1)).compiled


def test_a_model_with_plans_can_be_copied_pickled_and_freed():
    model, (X, y) = nn.MLP([2, 3, 1], seed=0), data(400, 2, 1)
    nn.fit(model, X, y, nn.SGD(model.parameters(), 0.1))
    expected = model.predict(X)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), copy.copy(model)):
        twin.layers = [*twin.layers, nn.Layer(1, 2, seed=0)]
        assert np.shape(twin.predict(X)) == (400, 2)
    assert model.predict(X) == expected
    model, twin = weakref.ref(model), None
    gc.collect()
    assert model() is None


@pytest.mark.parametrize("rows", [1, 39, 40, 41, 1003])
def test_rows_that_two_threads_share_are_each_mapped(rows, monkeypatch):
    monkeypatch.setattr("autograd.compiler.rows.SHARE_WORK", 1)
    X, _ = data(rows, 3, 1)
    assert_allclose(map_rows(lambda x: [x[0] * x[1], x[2]], X), np.c_[X[:, 0] * X[:, 1], X[:, 2]])


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.uint8),
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
        np.ndarray.tolist,
    ],
)
def test_data_of_any_dtype_or_stride_trains_the_same(convert):
    X, states = np.arange(12.0).reshape(4, 3), []
    for rows in (X, convert(X)):
        model = nn.MLP([3, 2], seed=0)
        nn.fit(model, rows, [0, 1, 1, 0], nn.SGD(model.parameters(), 0.1), seed=0)
        states.append(model.state_dict())
    assert states[0] == states[1]
