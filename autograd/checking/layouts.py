"""The shapes in which a hand-written gradient may return its slopes, each read as rows.

A row holds one output's slopes by all the inputs, in order.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeGuard

from autograd.checking import arrays
from autograd.checking.arguments import Arguments, number_of
from autograd.support import tree

Rows = list[list[float]]

BACKWARD_PASS = "To check a backward pass, let f return (output * upstream).sum()"


class Layout:
    """The first reading that fits what the gradient returned at the centre."""

    def __init__(self, arguments: Arguments, result: object, claimed: object) -> None:
        self.chosen, self.titles = [*map(arrays.readable, arguments.chosen)], arguments.titles
        self.result = arrays.readable(result)
        self.count = len(tree.leaves(self.result))
        readings = [self._one_row, self._row_by_row, self._by_argument, self._elementwise]
        if arrays.libraries(claimed) & arrays.FOREIGN:
            readings[1:3] = readings[2], readings[1]  # where both fit, theirs is by argument
        if self.count > 1:
            readings.remove(self._one_row)
        errors = []
        for reading in readings:
            self.reading: Callable[[object], Rows] = reading
            try:
                self.rows(claimed)
                return
            except ValueError as error:
                errors.append(error)
        advice = ""
        if looks_like_pair(result) or looks_like_pair(claimed):
            advice = ". If f returns (loss, gradient), write gradient=True"
        elif self.count > 1:
            advice = f". {BACKWARD_PASS}"
        elif len(self.chosen) > 1:
            advice = ". If it differentiates only some of them, name those with argnums"
        raise ValueError(
            f"gradient must return, for each output, slopes shaped like the arguments; "
            f"{errors[0]}{advice}"
        )

    def rows(self, claimed: object) -> Rows:
        return self.reading(arrays.readable(claimed))

    @property
    def is_elementwise(self) -> bool:
        return self.reading == self._elementwise

    def _one_row(self, claimed: object) -> Rows:
        """Like the argument, or a tuple with an item for each argument."""
        return [[*chain(*map(_read, self.chosen, self._split(claimed), self.titles))]]

    def _row_by_row(self, claimed: object) -> Rows:
        """One such row for each output."""
        if not _is_sequence(claimed) or len(claimed) != self.count:
            raise ValueError(f"f has {self.count} outputs, but gradient gave {_outline(claimed)}")
        return [self._one_row(row)[0] for row in claimed]

    def _by_argument(self, claimed: object) -> Rows:
        """As `jacobian` gives it: each array's slopes have the result's shape before its own."""
        shape = getattr(self.result, "shape", (self.count,))
        rows: Rows = [[] for _ in range(self.count)]
        for triple in zip(self.chosen, self._split(claimed), self.titles):
            for part, block, name in _pairs(*triple):
                expected = (*shape, *getattr(part, "shape", ()))
                if not tree.is_array(block) or block.shape != expected:
                    raise ValueError(
                        f"the slopes by {name} need shape {expected}, got {_outline(block)}"
                    )
                for row, slopes in zip(rows, block.reshape(self.count, -1)):
                    row += _floats(slopes, name)
        return rows

    def _elementwise(self, claimed: object) -> Rows:
        """One slope for each element, as `cos` gives for `sin`: the Jacobian's diagonal."""
        if len(self.chosen) != 1 or _outline(self.chosen[0]) != _outline(self.result):
            raise ValueError("f's result is not shaped like its argument")
        (diagonal,) = self._one_row(claimed)
        if len(diagonal) != self.count:
            raise ValueError("f's result is not the size of its argument")
        return [[0.0] * j + [s] + [0.0] * (self.count - j - 1) for j, s in enumerate(diagonal)]

    def _split(self, claimed: object) -> Sequence[object]:
        """An item for each argument. For a lone one, the tuple around it may be left out."""
        if len(self.chosen) == 1:
            if type(claimed) is tuple and len(claimed) == 1:
                return claimed if _depth(claimed) > _depth(self.chosen[0]) else [claimed]
            return [claimed]
        if not _is_sequence(claimed) or len(claimed) != len(self.chosen):
            raise ValueError(
                f"expected a tuple with the slopes by {', '.join(self.titles)}, "
                f"got {_outline(claimed)}"
            )
        return claimed


def looks_like_pair(x: object) -> TypeGuard[tuple[object, object]]:
    """Whether this is one number and then several, as (loss, gradient) is."""
    if not isinstance(x, tuple) or len(x) != 2:
        return False
    first, second = (len(tree.leaves(arrays.readable(item))) for item in x)
    return first == 1 < second


def _read(argument: object, claimed: object, title: str) -> Iterator[float]:
    """The slopes by each number of `argument`, in its order."""
    for part, slopes, name in _pairs(argument, claimed, title):
        if tree.is_array(part) and _is_sequence(slopes) and not tree.is_array(slopes):
            yield from _read(part.tolist(), slopes, name)
        elif _outline(part) == _outline(slopes):
            yield from _floats(slopes, name)
        else:
            raise _mismatch(part, slopes, name)


def _pairs(argument: object, claimed: object, name: str) -> Iterator[tuple[object, object, str]]:
    """Each number or array of `argument`, with what is in its place in `claimed`, and its name."""
    if isinstance(argument, dict):
        if not isinstance(claimed, dict) or argument.keys() != claimed.keys():
            raise _mismatch(argument, claimed, name)
        for key in argument:
            yield from _pairs(argument[key], claimed[key], f"{name}[{key!r}]")
    elif isinstance(argument, (list, tuple)):
        if not _is_sequence(claimed) or len(argument) != len(claimed):
            raise _mismatch(argument, claimed, name)
        for index, pair in enumerate(zip(argument, claimed)):
            yield from _pairs(*pair, f"{name}[{index}]")
    else:
        yield argument, claimed, name


def _floats(slopes: object, name: str) -> list[float]:
    if tree.is_array(slopes) and slopes.dtype.kind == "f":
        return tree.leaves(slopes)
    try:
        return [*map(number_of, tree.leaves(slopes))]
    except TypeError as error:
        raise TypeError(f"gradient's slope by {name}: {error}") from None


def _mismatch(expected: object, got: object, name: str) -> ValueError:
    shape = getattr(expected, "shape", ())
    is_transposed = len(shape) > 1 and shape[::-1] == getattr(got, "shape", ())
    return ValueError(
        f"the slopes by {name} {'are transposed' if is_transposed else 'have the wrong shape'}: "
        f"expected {_outline(expected)}, got {_outline(got)}"
    )


def _is_sequence(x: object) -> TypeGuard[Sequence[object]]:
    return isinstance(x, (list, tuple)) or bool(tree.is_array(x) and x.ndim)


def _depth(x: object) -> int:
    """How many containers are around the first array or number."""
    pairs = tree.items(x)
    return 0 if pairs is None else 1 + next((_depth(item) for _, item in pairs), 0)


def _outline(x: object) -> str:
    if isinstance(x, dict):
        return f"keys {[*x]}"
    if _is_sequence(x):
        return f"shape {x.shape}" if tree.is_array(x) else f"a sequence of {len(x)}"
    return "None" if x is None else "one number"
