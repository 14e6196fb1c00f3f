"""Watching a run, and resuming it."""

import json
import pickle
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.stats import entropy

import nn
from autograd import Value, dot

RANDOM = np.random.default_rng(0)
X, HELD = RANDOM.normal(size=(23, 2)), RANDOM.normal(size=(7, 2))
Y, HELD_Y = (np.digitize(rows[:, 0], [-0.5, 0.8]) for rows in (X, HELD))
both_paths = pytest.mark.parametrize("jit", [False, True], ids=["eager", "compiled"])


def run(model=None, X=X, y=Y, lr=0.5, **options):
    model = model or nn.MLP([2, 3], output="linear", seed=0)
    return nn.fit(model, X, y, nn.SGD(model.parameters(), lr), seed=0, **{"jit": False} | options)


@both_paths
def test_validation_rows_are_scored_after_each_epoch_and_not_trained_on(jit):
    model, expected = nn.MLP([2, 4, 3], seed=0), []

    def score(history):
        expected.append(((model.predict(HELD) - np.eye(3)[HELD_Y]) ** 2).sum(1).mean() / 2)

    plain = run(model, epochs=3, jit=jit, on_epoch=score)
    watched = run(nn.MLP([2, 4, 3], seed=0), epochs=3, jit=jit, validation=(HELD, HELD_Y))
    assert watched.validation_loss == pytest.approx(expected, rel=1e-12)
    assert watched.loss == plain.loss and plain.validation_loss == []
    assert f"validation loss {expected[-1]:.4g}" in repr(watched)


def test_on_epoch_can_stop_on_the_validation_loss():
    history = run(epochs=9, validation=(HELD, HELD_Y), on_epoch=lambda h: h.validation_loss[1:])
    assert len(history.loss) == 2


def test_validation_columns_go_by_name():
    frames = [pd.DataFrame(rows, columns=["a", "b"]) for rows in (X, HELD)]
    targets = [pd.DataFrame(np.eye(3)[y], columns=[*"uvw"]) for y in (Y, HELD_Y)]
    held = frames[1][["b", "a"]], targets[1][["w", "u", "v"]]
    history = run(X=frames[0], y=targets[0], validation=held)
    assert history.validation_loss == run(validation=(HELD, HELD_Y)).validation_loss


@pytest.mark.parametrize(
    ("validation", "message"),
    [
        (0.2, "pair"),
        (HELD, "pair"),
        ((HELD, Y), "validation X has 7 rows"),
        ((HELD[:, :1], HELD_Y), "validation X has 1 columns"),
        ((HELD, HELD_Y + 5), "row 0 of validation y"),
        ((HELD * np.nan, HELD_Y), "row 0 of validation X"),
    ],
)
def test_bad_validation_rows_are_named_before_any_weight_moves(validation, message):
    model = nn.MLP([2, 3], seed=0)
    with pytest.raises((TypeError, ValueError), match=message):
        run(model, validation=validation)
    assert model.state_dict() == nn.MLP([2, 3], seed=0).state_dict()


def test_the_baseline_is_the_loss_of_the_best_constant_answer():
    one, ones = nn.MLP([2, 1], seed=0), Y == 1
    assert run().baseline == pytest.approx(np.eye(3)[Y].var(0).sum() / 2)
    assert run(loss=nn.cross_entropy).baseline == pytest.approx(entropy(np.bincount(Y)))
    binary = pytest.approx(entropy(np.bincount(ones)))
    assert run(one, y=ones, loss=nn.binary_cross_entropy).baseline == binary
    history = run(one, y=ones, loss=lambda o, t: o[0].softplus() - t[0] * o[0])
    ones[:] = False
    assert history.baseline == binary == pickle.loads(pickle.dumps(history)).baseline


def test_a_costly_loss_is_called_only_a_few_times_for_the_baseline():
    calls, weights = [], [Value(0.0)] * 5000

    def penalised(outputs, targets):
        calls.append(targets)
        return nn.half_squared_error(outputs, targets) + dot(weights, weights)

    y = np.linspace(-1, 1, 500)
    history = run(nn.MLP([1, 1], output="linear"), y, y, loss=penalised, epochs=0)
    assert history.baseline == pytest.approx(y.var() / 2, rel=0.3) and len(calls) < 120


def test_only_a_run_that_learned_nothing_points_to_diagnose():
    assert "optimizer, nn.cross_entropy)" in repr(run(lr=0, loss=nn.cross_entropy))
    assert "diagnose" not in repr(run(loss=nn.cross_entropy, epochs=5))
    assert "diagnose" not in repr(run(epochs=0)) + repr(run(y=0 * Y, lr=0.1, epochs=5))


def test_the_plot_has_a_curve_for_each_list_of_losses():
    matplotlib.use("agg")
    history = run(epochs=3, lr=0.1, validation=(HELD, HELD_Y))
    axes = history.plot()
    curves = {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
    assert curves["training"] == [[*point] for point in enumerate(history.loss, 1)]
    assert curves["validation"] == [[*point] for point in enumerate(history.validation_loss, 1)]
    assert run(epochs=0).plot(axes) is axes
    pyplot.close(axes.figure)


@both_paths
@pytest.mark.parametrize("kind", [partial(nn.SGD, momentum=0.9, weight_decay=0.01), nn.Adam])
def test_a_stopped_saved_and_resumed_run_gives_the_weights_of_an_unbroken_one(kind, jit, tmp_path):
    def start():
        model = nn.MLP([2, 4, 3], seed=0)
        return model, kind(model.parameters(), 0.1)

    def train(model, optimizer, **options):
        nn.fit(model, X, Y, optimizer, batch_size=5, shuffle=False, jit=jit, **options)
        return model.state_dict()

    unbroken = train(*start(), epochs=5)
    model, optimizer = start()
    train(model, optimizer, epochs=5, on_epoch=lambda history: len(history.loss) == 2)
    nn.save(model, tmp_path / "model.json")
    state = json.dumps(optimizer.state_dict())

    model, forgetful = nn.load(tmp_path / "model.json"), nn.load(tmp_path / "model.json")
    optimizer = kind(model.parameters(), 7)
    optimizer.load_state_dict(json.loads(state))
    assert train(model, optimizer, epochs=3) == unbroken
    assert train(forgetful, kind(forgetful.parameters(), 0.1), epochs=3) != unbroken
