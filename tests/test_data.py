"""Data and parameters, held in the ways that people hold them."""

import logging
import re
import warnings
from collections import UserDict, deque
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nn
from autograd import Value

FRAME, Y = pd.DataFrame({"a": [0.0, 1.0, 2.0, 0.0], "b": [3.0, 0.0, 1.0, 0.5]}), [0, 1, 1, 0]


def fitted(X, y=Y, outputs=1, model=None, **options):
    model = model or nn.MLP([2, outputs], seed=0)
    nn.fit(model, X, y, nn.SGD(model.parameters(), 0.5), seed=0, jit=False, **options)
    return model


def test_columns_go_by_name_also_after_save_and_load(tmp_path):
    model = fitted(FRAME)
    expected = fitted(FRAME.to_numpy()).predict(FRAME.to_numpy())
    nn.save(model, tmp_path / "m.json")
    swapped = FRAME[["b", "a"]]
    for net in model, nn.load(tmp_path / "m.json"):
        assert net.predict(swapped) == expected
        assert net.predict(swapped.assign(note="text")) == expected
        assert net.predict(swapped.to_records(index=False)) == expected
        assert net.predict([row for _, row in swapped.iterrows()]) == expected
        assert [net(swapped.iloc[0])[0].data] == expected[0]
        assert net.predict(pd.DataFrame(FRAME.to_numpy())) == expected
        with pytest.raises(ValueError, match=r"no column 'b'.*to_numpy"):
            net.predict(FRAME.rename(columns={"b": "c"}))


@pytest.mark.parametrize("model", [nn.Neuron(2, seed=0), nn.Layer(2, 1, seed=0)])
def test_a_lone_neuron_or_layer_takes_a_frames_row_by_name(model):
    fitted(FRAME, model=model)
    [output] = np.ravel(model(FRAME[["b", "a"]].iloc[0]))
    assert [[output.data]] == model.predict([[0.0, 3.0]])


def test_a_second_fit_takes_columns_by_name():
    swapped = fitted(FRAME[["b", "a"]], model=fitted(FRAME))
    assert swapped.state_dict() == fitted(FRAME, model=fitted(FRAME)).state_dict()


def test_numbered_columns_go_by_number_and_repeated_names_are_not_guessed():
    numbered = pd.DataFrame(FRAME.to_numpy())
    model = fitted(numbered)
    assert model.predict(numbered[[1, 0]]) == model.predict(numbered) == model.predict(FRAME)
    with pytest.raises(ValueError, match="share a name"):
        fitted(FRAME).predict(FRAME[["b", "a", "a"]])


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_matrix, sparse.csc_array])
def test_a_sparse_matrix_trains_as_its_dense_form_does(kind):
    model, dense = fitted(kind(FRAME.to_numpy())), fitted(FRAME.to_numpy())
    assert model.predict(kind(FRAME.to_numpy())) == dense.predict(FRAME)


def test_a_sparse_matrix_too_large_to_write_out_is_refused():
    with pytest.raises(ValueError, match="8,000 GB"):
        fitted(sparse.coo_matrix((10**6, 10**6)))


@pytest.mark.parametrize(
    ("X", "y", "outputs"),
    [
        (FRAME, ["cat", "dog", "dog", "cat"], 2),
        (FRAME, np.array(["no", "yes", "yes", "no"]), 1),
        (FRAME, pd.Series(["a", "b", "b", "a"], dtype="category"), 2),
        (FRAME, [1, 2, 2, 1], 2),
        (FRAME, [1, 2, 2, 1], 1),
        (FRAME, [-1, 1, 1, -1], 1),
        (FRAME, [3, 7, 7, 3], 2),
        (pd.DataFrame({"colour": ["red", "blue", "red", "red"]}), Y, 1),
    ],
)
def test_the_line_that_an_error_gives_for_labels_mends_them(X, y, outputs):
    with pytest.raises(ValueError, match=r"row \d of") as raised:
        fitted(X, y, outputs)
    names = {"X": X, "y": y, "np": np, "pd": pd}
    exec(re.findall("`(.*?)`", str(raised.value))[0], names)
    mended = fitted(names["X"], names["y"], outputs)
    assert mended.state_dict() == fitted(names["X"], Y, outputs).state_dict()


@dataclass(slots=True)
class Pair:
    slope: Value
    intercept: Value


class Plain:
    def __init__(self, slope, intercept):
        self.slope, self.intercept, self.itself = slope, intercept, self


@pytest.mark.parametrize(
    "hold",
    [
        Pair,
        Plain,
        lambda a, b: SimpleNamespace(slope=a, inner=[SimpleNamespace(intercept=b)]),
        lambda a, b: deque([a, b]),
        lambda a, b: {a, b},
        lambda a, b: UserDict(slope=a, intercept=b),
    ],
)
@pytest.mark.parametrize("in_class", [False, True])
def test_values_in_any_holder_are_trained_and_saved(hold, in_class):
    def build():
        slope, intercept = Value(0), Value(0)

        class Line(nn.Module):
            def forward(self, x):
                return [slope * x[0] + intercept]

        model = Line()
        (Line if in_class else model).held = hold(slope, intercept)
        return model

    model, other = fitted([0, 0.5, 1], [1, 2, 3], model=build(), epochs=100), build()
    other.load_state_dict(model.state_dict())
    assert other.predict([5]) == [[pytest.approx(11)]]


def test_a_mere_reference_to_parameters_adds_no_key():
    model = nn.MLP([2, 1])
    model.optimizer, model.log = nn.SGD([Value(1), *model.parameters()], 1), logging.getLogger()
    model.notes = SimpleNamespace(frozen=set(model.parameters()), owner=model, data=FRAME)
    assert [*model.state_dict()] == ["layers.0.weight", "layers.0.bias"]


def test_a_step_that_only_rebinds_a_name_is_warned_of():
    model = nn.MLP([2, 1], seed=0)
    model([1, 2])[0].backward()
    with pytest.warns(UserWarning, match=r"p\.data -= lr \* p\.grad") as caught:
        for p in model.parameters():
            p -= 0.1 * p.grad
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match=r"p\.data \+="):
        for p in model.parameters():
            p += np.float32(-0.1) * p.grad


def test_other_sums_in_place_are_not_warned_of():
    def shifted(x, by):
        x -= by
        return x

    x, amount = Value(3), 2.0
    (x * x).backward()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        total, running, alias, counter, computed = Value(0), x, x, x, x * 2
        total -= x.grad
        running += x
        alias -= 1.0
        counter += 1
        computed -= amount
        results = [total, running, alias, counter, computed, shifted(x, amount), x]
    assert [result.data for result in results] == [-6, 6, 2, 4, 4, 1, 3]
