"""`save` and `load`: an MLP as versioned JSON, exactly. `docs/saved-models.md` has the format."""

import os
from itertools import pairwise
from typing import Any

from autograd.support import tree
from autograd.support.floats import at_least_one
from nn.layers import MLP
from nn.stock import is_stock

FORMAT, VERSIONS = "scalar-autograd MLP", (1, 2)


def save(model: MLP, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path`. If anything fails, a file that was there stays whole."""
    import json  # these two would add a quarter to the time of `import nn`

    from autograd.support.files import write_whole

    refusal = (
        "save keeps a plain MLP with named activations and no shared weights, which load can "
        "rebuild: for any other module, store its state_dict()"
    )
    if not (type(model) is MLP and is_stock(model)):
        raise ValueError(refusal)
    first, last = model.layers[0].neurons[0], model.layers[-1].neurons[0]
    document = {
        "format": FORMAT,
        "version": 1,
        "sizes": [len(first.weights)] + [len(layer.neurons) for layer in model.layers],
        "activation": first.activation,
        "output": last.activation,
        "bias": first.bias is not None,
        "state": model.state_dict(),
    }
    if model.column_names:  # a release that would ignore the names must refuse the file
        document |= {"version": 2, "columns": [*map(str, model.column_names)]}
    try:
        if _outline(_build(document)) != _outline(model):
            raise ValueError("this one would come back different")
    except ValueError as error:
        raise ValueError(f"{refusal} ({error})") from None
    write_whole(path, (json.dumps(document) + "\n").encode())


def load(path: str | os.PathLike[str]) -> MLP:
    """The MLP that `save` wrote to `path`."""
    import json
    from pathlib import Path

    try:
        document = json.loads(Path(path).read_bytes())
    except RecursionError:
        raise ValueError(f"{path} was not written by nn.save: it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path} is cut short or is not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} was not written by nn.save: its format is not {FORMAT!r}")
    if document.get("version") not in VERSIONS:
        raise ValueError(
            f"{path} has format version {document.get('version')!r:.20}, and this release reads "
            "versions 1 and 2: for a newer file, upgrade scalar-autograd"
        )
    try:
        return _build(document)
    except KeyError as error:
        raise ValueError(f"{path} is inconsistent: it has no {error}") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is inconsistent: {error!s:.300}") from None


def _build(document: dict[str, Any]) -> MLP:
    sizes = [int(n) if type(n) is float and n.is_integer() else n for n in document["sizes"]]
    sizes = [at_least_one(size, "each size") for size in sizes]  # some tools write 2 as 2.0
    activation, output, bias, state = (
        document[k] for k in ("activation", "output", "bias", "state")
    )
    if [*map(type, (activation, output, bias, state))] != [str, str, bool, dict]:
        raise TypeError("activation and output must be names, bias true or false, state an object")
    if sum(a * b for a, b in pairwise(sizes)) > 2 * len(tree.leaves(state)):  # before allocating
        raise ValueError(f"sizes {sizes!r:.100} need more weights than the state has")
    model = MLP(sizes, activation=activation, output=output, bias=bias)
    model.load_state_dict(state)
    if document["version"] == 2:
        names = document["columns"]
        if not (type(names) is list and [*map(type, names)] == [str] * sizes[0]):
            raise ValueError(f"columns must be a list of {sizes[0]} names, one for each input")
        model.column_names = tuple(names)
    return model


def _outline(model: MLP) -> tuple[int, list[object]]:
    activations: list[object] = [
        neuron.activation for layer in model.layers for neuron in layer.neurons
    ]
    return len(model.parameters()), activations
