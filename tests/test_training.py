"""`fit`, on both of its paths."""

import _thread
import io
import math
import signal
import sys
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
import tqdm
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

import nn

X, Y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.fixture(params=[False, True], ids=["eager", "compiled"])
def fit(request):
    def run(model, X, y, lr=1.0, **options):
        return nn.fit(model, X, y, nn.SGD(model.parameters(), lr), jit=request.param, **options)

    return run


def test_xor_is_learned(fit):
    model = nn.MLP([2, 4, 1], seed=0)
    history = fit(model, X, Y, lr=2.0, epochs=1000, seed=0)
    assert [round(y) for [y] in model.predict(X)] == Y
    assert len(history.loss) == 1000 and history.loss[-1] < 0.01 < history.loss[0]


def test_iris_is_learned(fit):
    inputs, labels = load_iris(return_X_y=True)
    inputs = (inputs - inputs.mean(0)) / inputs.std(0)
    train, test, known, unknown = train_test_split(inputs, labels, random_state=0)
    model = nn.MLP([4, 6, 3], seed=0)
    fit(model, train, known, epochs=30, seed=0)
    assert np.mean(np.argmax(model.predict(test), 1) == unknown) > 0.94


def test_a_batch_steps_by_its_mean_loss_from_zero_gradients(fit):
    model, by_hand = nn.MLP([2, 3, 1], seed=0), nn.MLP([2, 3, 1], seed=0)
    model([1, 1])[0].backward()
    history = fit(model, X, Y, batch_size=3, shuffle=False)
    optimizer, seen = nn.SGD(by_hand.parameters(), 1.0), []
    for rows in ([0, 1, 2], [3]):
        seen += (losses := [nn.half_squared_error(by_hand(X[i]), [Y[i]]) for i in rows])
        (sum(losses) / len(rows)).backward()
        optimizer.step()
    assert history.loss == pytest.approx([sum(seen).data / 4], rel=1e-13)
    assert [p.data for p in model.parameters()] == pytest.approx([p.data for p in optimizer.params])


def test_lists_arrays_and_data_frames_train_alike(fit):
    states = []
    for rows, y in [
        (X, Y),
        (np.array(X, bool), np.eye(2)[Y]),
        (pd.DataFrame(X, index=[9, 3, 2, 7]), pd.Series(Y, index=[9, 3, 2, 7])),
        (pd.DataFrame(X).astype({0: "Int64", 1: bool}), iter(Y)),
    ]:
        fit(model := nn.MLP([2, 2], seed=0), rows, y, seed=0)
        states.append(model.state_dict())
    assert states[1:] == states[:-1]


def test_the_seed_decides_the_order(fit):
    losses = [fit(nn.MLP([2, 1], seed=0), X, Y, epochs=5, seed=seed).loss for seed in (1, 1, 2)]
    assert losses[0] == losses[1] != losses[2]


def test_on_epoch_sees_current_weights_and_can_stop(fit):
    model, seen = nn.MLP([2, 1], seed=0), []
    history = fit(
        model, X, Y, epochs=9, on_epoch=lambda h: seen.append(model.predict(X)) or h.loss[2:]
    )
    assert len(history.loss) == 3 and seen[1] != seen[2] == model.predict(X)


@pytest.mark.parametrize(
    ("rows", "y", "outputs", "message"),
    [
        ([[0, 0, 0]], [0], 1, "row 0 of X.*2 inputs, got 3"),
        ([[0, 0], [0]], [0, 0], 1, "row 1 of X has 1 numbers, expected 2"),
        (X, Y[:3], 1, "4 rows but y has 3"),
        ([], [], 1, "no rows"),
        (np.zeros((0, 2)), [], 1, "no rows"),
        (np.zeros((1, 2, 2)), [0], 1, "row 0 of X"),
        ([[0, 0], [0, math.nan]], [0, 0], 1, "row 1 of X has a NaN"),
        (np.array([[0, 0], [math.inf, 0]]), [0, 0], 1, "row 1 of X has a NaN or infinity"),
        (np.ma.array(X, mask=np.eye(4, 2, -2)), Y, 1, "row 2 of X"),
        ([[0, 0], [0, "1"]], [0, 0], 1, "row 1 of X.*str"),
        (pd.DataFrame([[0, 0], [0, None]], dtype="Int64"), [0, 0], 1, "row 1 of X"),
        (X, [0, 1, "cat", 0], 1, "row 2 of y.*cat"),
        (X, [0, 0, 0, 10], 1, 'row 3 of y.*output="linear"'),
        (X, [0, 1, 2, 3], 3, "row 3 of y: class index 3"),
        (X, [0, -1, 2, 2], 3, "row 1 of y: class index -1"),
        (X, [0, 1.5, 2, 2], 3, "row 1 of y: class index 1.5"),
        (X, X, 3, "3 outputs but the rows of y have 2"),
    ],
)
def test_bad_data_is_named_before_any_weight_moves(fit, rows, y, outputs, message):
    model = nn.MLP([2, outputs], seed=0)
    with pytest.raises(ValueError, match=message):
        fit(model, rows, y)
    assert model.state_dict() == nn.MLP([2, outputs], seed=0).state_dict()


@pytest.mark.parametrize("options", [{"epochs": -1}, {"epochs": 2.5}, {"batch_size": 0}])
def test_bad_counts_are_named(fit, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        fit(nn.MLP([2, 1]), X, Y, **options)


def test_another_models_optimiser_or_none_is_refused():
    model, other = nn.MLP([2, 1], seed=0), nn.MLP([2, 1], seed=0)
    with pytest.raises(ValueError, match="not this model's"):
        nn.fit(model, X, Y, nn.SGD(other.parameters(), 1))
    with pytest.raises(TypeError, match="SGD"):
        nn.fit(model, X, Y, None)


def test_divergence_names_the_epoch_and_leaves_finite_weights(fit):
    model, losses = nn.MLP([2, 3, 1], activation="linear", seed=0), []
    with pytest.raises(FloatingPointError, match="diverged in epoch") as raised:
        fit(model, X, [0, 9, 9, 0], epochs=99, seed=0, on_epoch=lambda h: losses.append(h.loss[-1]))
    assert f"epoch {len(losses) + 1} " in str(raised.value)
    assert all(math.isfinite(p.data) and p.grad == 0 for p in model.parameters())


def test_a_diverged_run_keeps_the_weights_that_it_had(fit):
    model = nn.MLP([1, 1], output="linear", seed=0)
    before = model.state_dict()
    with pytest.raises(FloatingPointError):
        fit(model, [1e200], [0])
    assert model.state_dict() == before


def test_targets_for_cross_entropy_must_sum_to_1_in_every_row(fit):
    model = nn.MLP([2, 2], output="linear", seed=0)
    with pytest.raises(ValueError, match="row 3 of y must sum to 1"):
        fit(model, X, [[1, 0], [0, 1], [0.5, 0.5], [1, 1]], loss=nn.cross_entropy)


def test_ctrl_c_stops_training_and_keeps_what_was_learned(fit, request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & ignores it
    request.addfinalizer(partial(signal.signal, signal.SIGINT, handler))
    model = nn.MLP([2, 1], seed=0)
    timer = threading.Timer(0.3, _thread.interrupt_main)
    run = partial(fit, model, X * 100, [1] * 400)
    run(lr=0)  # compile first
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        run(epochs=10**9)
    assert min(model.predict(X))[0] > 0.7


@pytest.mark.parametrize(("terminal", "progress"), [(True, True), (True, False), (False, True)])
def test_the_bar_shows_only_on_a_terminal(terminal, progress, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    bar = tqdm.tqdm
    monkeypatch.setattr(tqdm, "tqdm", lambda **options: bar(**options | {"delay": 0}))
    model = nn.MLP([2, 1])
    nn.fit(model, X, Y, nn.SGD(model.parameters(), 1), epochs=3, progress=progress)
    assert ("epoch 3" in screen.getvalue()) == (terminal and progress)


def test_outputs_that_leave_the_range_of_a_probability_stop_the_run(fit):
    model = nn.MLP([1, 1], output="linear")
    model.load_state_dict({"layers.0.weight": [[0.1]], "layers.0.bias": [0.5]})
    with pytest.raises((ValueError, FloatingPointError), match=r"in \[0, 1\]"):
        fit(model, [0, 1], [0, 1], lr=0.01, loss=nn.binary_cross_entropy, epochs=300, seed=0)
