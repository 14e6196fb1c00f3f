"""Match a data frame's columns by name, so that their order cannot change a result."""

from collections.abc import Sequence
from typing import TypeVar

Names = tuple[str, ...]
Row = TypeVar("Row")


def labels_of(data: object) -> list[object] | None:
    """The column labels of a data frame or a structured array."""
    labels = getattr(data, "columns", None)
    if labels is None:
        labels = getattr(getattr(data, "dtype", None), "names", None)
    return None if labels is None else [*labels]


def positions(labels: Sequence[object], wanted: Sequence[str], name: str) -> list[int] | None:
    """Where each wanted column is among `labels`, or None if they are to be taken as they come."""
    given, wanted = [*map(str, labels)], [*wanted]
    if given == wanted:
        return None
    place = {label: index for index, label in enumerate(given)}
    if missing := [label for label in wanted if label not in place]:
        if _are_only_numbered(given) or (_are_only_numbered(wanted) and missing == wanted):
            return None
        raise ValueError(
            f"{name} has no column {missing[0]!r:.60}: training used {wanted!r:.200}, and it has "
            f"{given!r:.200}. Rename them, or give {name}.to_numpy() to go by position"
        )
    if len(place) < len(given) or len({*wanted}) < len(wanted):
        raise ValueError(
            f"the columns of {name} are not in the order of training, and some share a name: "
            f"rename them, or give {name}.to_numpy() to go by position"
        )
    return [place[label] for label in wanted]


def in_order(row: Row, wanted: Sequence[str], name: str) -> Row:
    """A row of a data frame in the wanted order. Other rows are returned as they are."""
    if hasattr(row, "iloc") and getattr(row, "ndim", None) == 1:
        order = positions([*row.keys()], wanted, name)  # type: ignore[attr-defined]
        return row if order is None else row.iloc[order]
    return row


def _are_only_numbered(names: list[str]) -> bool:
    """Whether these are 0, 1, 2, ..., as in a frame whose columns nobody has named."""
    return names == [str(index) for index in range(len(names))]
