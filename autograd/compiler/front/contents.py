"""What a data frame, a tensor or a list of numbers holds, as facts that can be compared."""

import marshal
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import numpy as np

from autograd.value import Value

SCALARS = {type(None), bool, int, float, complex, str, bytes}
Facts = list[object]


def of_scalars(items: Iterable[object]) -> bytes:
    """Unlike `==`, this tells 1 from 1.0 and 0 from −0, and finds NaN equal to itself."""
    return sha256(marshal.dumps([*items], 2)).digest()


def of_table(table: Any) -> Facts:
    """A data frame's or tensor's cells, and its row and column labels."""
    parts = [table.detach().cpu() if hasattr(type(table), "detach") else table]
    if hasattr(type(table), "columns") and len(set(getattr(table, "dtypes", ()))) > 1:
        parts = [table[name] for name in table.columns]  # together, they would all be objects
    facts: Facts = []
    for part in map(np.asarray, [*parts, *getattr(table, "axes", ())]):
        cells = _of_objects(part.ravel().tolist()) if part.dtype.hasobject else part.tobytes()
        facts += [part.shape, part.dtype, cells]
    return facts


def _of_objects(cells: list[object]) -> bytes:
    if set(map(type, cells)) <= SCALARS:
        return of_scalars(cells)
    return of_scalars(x.serial if isinstance(x, Value) else repr(x) for x in cells)


def of_labels(values: list[Value]) -> Facts:
    return [value.label for value in values]


def of_presence(name: str, owner: object) -> Facts:
    try:
        getattr(owner, name)
    except (AttributeError, ValueError):
        return [False]
    return [True]


def digest(facts: Facts) -> Facts:
    """The same facts, but short enough to keep many of."""
    return [sha256(fact).digest() if isinstance(fact, bytes) else fact for fact in facts]
