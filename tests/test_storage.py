"""State dicts, `save` and `load`."""

import json
import math
import os
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nn

VERSION_1 = Path(__file__).with_name("model-v1.json")


def test_a_state_dict_has_pytorchs_keys_and_shapes():
    shapes = {key: np.shape(entry) for key, entry in nn.MLP([2, 3, 1]).state_dict().items()}
    assert shapes == {
        "layers.0.weight": (3, 2),
        "layers.0.bias": (3,),
        "layers.1.weight": (1, 3),
        "layers.1.bias": (1,),
    }


def test_a_state_loads_in_place_from_arrays():
    model, source = nn.MLP([2, 3, 1]), nn.MLP([2, 3, 1]).state_dict()
    before = model.parameters()
    model.load_state_dict({key: np.array(entry) for key, entry in source.items()})
    assert model.state_dict() == source and model.parameters() == before


@pytest.mark.parametrize("last", [[1, 2], 1, [[1]], ["1"], [math.nan], None])
def test_a_bad_last_entry_is_named_and_changes_nothing(last):
    model = nn.MLP([2, 3, 1], seed=0)
    state = nn.MLP([2, 3, 1]).state_dict() | {"layers.1.bias": last}
    with pytest.raises(ValueError, match=r"layers\.1\.bias"):
        model.load_state_dict({key: entry for key, entry in state.items() if entry is not None})
    assert model.state_dict() == nn.MLP([2, 3, 1], seed=0).state_dict()


@pytest.mark.parametrize("options", [{}, {"activation": "relu", "output": "tanh", "bias": False}])
def test_a_saved_model_comes_back_exactly(tmp_path, options):
    model = nn.MLP([2, 3, 3, 1], **options)
    nn.save(model, tmp_path / "m.json")
    loaded = nn.load(tmp_path / "m.json")
    assert (loaded.state_dict(), repr(loaded)) == (model.state_dict(), repr(model))
    assert os.listdir(tmp_path) == ["m.json"]


def test_a_file_of_format_version_1_opens():
    hidden = [math.tanh(0.5 * 1 - 0.25 * 2 + 0.1), math.tanh(1.5 * 1 + 2.0 * 2 - 3.0)]
    expected = -1.0 * hidden[0] + 0.75 * hidden[1] + 0.2
    assert nn.load(VERSION_1).predict([[1, 2]]) == [[pytest.approx(expected)]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_written_again_by_an_editor_loads_the_same(tmp_path, encoding):
    text = json.dumps(
        json.loads(VERSION_1.read_text(), parse_int=float), indent="\t", sort_keys=True
    )
    (tmp_path / "m.json").write_text(text, encoding, newline="\r\n")
    assert nn.load(tmp_path / "m.json").state_dict() == nn.load(VERSION_1).state_dict()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.2]}}", "[0.", "cut short"),
        ('"version": 1', '"version": 3', "version 3.*upgrade"),
        ("scalar-autograd", "other", "not written by nn.save"),
        ("[2, 2, 1]", "[2, 3, 1]", r"inconsistent.*layers\.0\.weight"),
        ("[2, 2, 1]", "[2, 2000000000, 1]", "inconsistent.*sizes"),
        ('"tanh"', '"gelu"', "inconsistent.*gelu"),
        ('"output"', '"other"', "no 'output'"),
        ("0.75", "NaN", "finite"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        nn.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda first, second: setattr(first, "activation", lambda x: x),
        lambda first, second: setattr(second, "activation", "relu"),
        lambda first, second: setattr(second, "weights", first.weights),
        lambda first, second: setattr(second.bias, "data", math.inf),
    ],
)
def test_what_load_could_not_rebuild_is_not_saved(tmp_path, spoil):
    model = nn.MLP([2, 2, 1])
    spoil(*model.layers[0].neurons)
    with pytest.raises(ValueError, match="state_dict"):
        nn.save(model, tmp_path / "m.json")
    assert not os.listdir(tmp_path)


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("no space left")

    (tmp_path / "m.json").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        nn.save(nn.MLP([1, 1]), tmp_path / "m.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "m.json").write_text("old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        nn.save(nn.MLP([1, 1]), path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    nn.save(nn.MLP([1, 1]), pipe)
    assert pipe.is_fifo()
    reader.join()
    assert json.loads(received[0])["sizes"] == [1, 1]


@pytest.mark.parametrize(
    "change",
    [
        {"sizes": [10**6] * 100_000},
        {"sizes": [1] * 100_000},
        {"sizes": [2, "2" * 100_000, 1]},
        {"version": "1" * 100_000},
        {"activation": "a" * 100_000},
        {"state": {f"key {i}": 0 for i in range(100_000)}},
        {"version": 2, "columns": ["a"]},
        {"version": 2, "columns": "ab"},
        "[" * 100_000,
        VERSION_1.read_text().replace("[0.2]", "[" * 900 + "]" * 900),
    ],
    ids=lambda change: str(change)[:24],
)
def test_an_outsized_or_malformed_file_gets_a_short_error(tmp_path, change):
    is_text = isinstance(change, str)
    text = change if is_text else json.dumps(json.loads(VERSION_1.read_text()) | change)
    (path := tmp_path / "m.json").write_text(text)
    with pytest.raises(ValueError, match=r"m\.json") as raised:
        nn.load(path)
    assert len(str(raised.value)) < len(str(path)) + 400


def test_only_a_model_with_column_names_needs_version_2(tmp_path):
    model, path = nn.MLP([2, 1]), tmp_path / "m.json"
    nn.save(model, path)
    assert json.loads(path.read_text()).keys() == json.loads(VERSION_1.read_text()).keys()
    assert json.loads(path.read_text())["version"] == 1
    nn.fit(model, pd.DataFrame({"größe": [1], "b": [2]}), [1], nn.SGD(model.parameters(), 1))
    nn.save(model, path)
    assert json.loads(path.read_text())["version"] == 2


def test_a_file_of_format_version_2_opens():
    model = nn.load(VERSION_1.with_name("model-v2.json"))
    frame = pd.DataFrame({"weight": [2], "height": [1]})
    assert model.predict(frame) == nn.load(VERSION_1).predict([[1, 2]])
