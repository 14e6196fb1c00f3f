"""The arguments of one check: which are nudged, which are left alone, and what they are called."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import TypeVar

from autograd.calculus.derivatives import Function, checked_argnums
from autograd.calculus.run import Argnums, chosen
from autograd.checking import arrays
from autograd.support import tree
from autograd.support.floats import real
from autograd.value import Value

T = TypeVar("T")


class Arguments:
    """`.chosen` are those that `argnums` names, and `.numbers` are all the numbers in these."""

    def __init__(self, f: Function, args: Sequence[object], argnums: Argnums | None) -> None:
        everything = range(len(args))
        argnums = everything if argnums is None else checked_argnums(argnums)
        chosen(args, argnums)  # refuses a position that is missing or is named twice
        named = [argnums] if isinstance(argnums, int) else argnums
        self.given = args
        self.positions = [everything[position] for position in named]
        self.chosen = [args[position] for position in self.positions]
        self.titles = [_title(f, position) for position in self.positions]
        self.names: list[str] = []
        self.numbers: list[float] = []
        self.spans: list[range] = []  # where each chosen argument's numbers are
        self.whole: set[int] = set()  # those given as integers, which may be labels or counts
        for title, argument in zip(self.titles, map(arrays.readable, self.chosen)):
            start = len(self.numbers)
            for name, leaf in zip(tree.paths(argument, title), tree.leaves(argument)):
                self._add(name, leaf)
            self.spans.append(range(start, len(self.numbers)))

    def _add(self, name: str, leaf: object) -> None:
        if isinstance(leaf, Integral):
            self.whole.add(len(self.numbers))
        try:
            self.numbers.append(number_of(leaf))
        except TypeError:
            reason = f"{name} is a {type(leaf).__name__}, not a real number or an array"
            raise self.not_variable(reason) from None
        self.names.append(name)

    def replaced(self, variables: Iterable[object]) -> list[object]:
        """All the arguments, with these in place of the chosen ones."""
        new = dict(zip(self.positions, variables))
        return [new.get(position, given) for position, given in enumerate(self.given)]

    def first_call(self, call: Callable[[list[object]], T], variables: Sequence[object]) -> T:
        """`call` on all the arguments. If it fails only for a label made variable, say so."""
        try:
            return call(self.replaced(variables))
        except Exception as error:
            labels = [k for k, span in enumerate(self.spans) if self.whole.intersection(span)]
            spared = [self.chosen[k] if k in labels else x for k, x in enumerate(variables)]
            if not labels or not _works(call, self.replaced(spared)):
                raise
            titles = ", ".join(self.titles[k] for k in labels)
            raise self.not_variable(f"f needs whole numbers for {titles}") from error

    def not_variable(self, reason: str) -> TypeError:
        """The error for an argument that cannot be nudged."""
        rest = [p for p, span in zip(self.positions, self.spans) if self.whole.isdisjoint(span)]
        example = rest[0] if len(rest) == 1 else tuple(rest) or 0
        return TypeError(
            f"{reason}, so it cannot be nudged. Name the arguments to check with argnums, as in "
            f"argnums={example}, and the others are passed as they are"
        )


def number_of(x: object) -> float:
    return x.data if isinstance(x, Value) else real(x)


def _works(call: Callable[[list[object]], object], args: list[object]) -> bool:
    try:
        call(args)
    except Exception:
        return False
    return True


def _title(f: Function, position: int) -> str:
    """What `f` calls an argument."""
    try:
        parameters = inspect.signature(f).parameters.values()
        names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    except ValueError:  # a builtin may have no signature
        names = []
    return names[position] if position < len(names) else f"args[{position}]"
