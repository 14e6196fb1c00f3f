"""What has been compiled for a model, kept for as long as the model's graph stays the same."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import is_
from typing import TYPE_CHECKING, TypeVar, cast

if TYPE_CHECKING:
    from autograd.compiler.front.guard import Guard

T = TypeVar("T")
ATTRIBUTE = "_memo"  # A guard refers to its model, so it must not be kept anywhere else.


class Plans:
    """The last plan for each use of one graph, and the guard under which they are right."""

    def __init__(self, key: object, guard: Guard) -> None:
        self.key, self.guard = key, guard
        self.made: dict[str, tuple[object, Sequence[object], object]] = {}

    def recall(
        self, use: str, make: Callable[[], T], key: object = None, objects: Sequence[object] = ()
    ) -> T:
        """What `make` gave last time, if that was for an equal key and these very objects."""
        old = self.made.get(use)
        if not (old and old[0] == (len(objects), key) and all(map(is_, old[1], objects))):
            old = self.made[use] = (len(objects), key), [*objects], make()
        return cast(T, old[2])


class Memo:
    """A model's plans, by the name of their graph."""

    def __init__(self, model: object) -> None:
        self.model = model
        self.graphs: dict[str, Plans] = {}

    def __reduce__(self) -> tuple[type[object], tuple[()]]:
        return object, ()  # a copy or a pickle of the model holds no machine code


def memo_of(model: object) -> Memo:
    memo = vars(model).get(ATTRIBUTE)
    if not (isinstance(memo, Memo) and memo.model is model):
        memo = vars(model)[ATTRIBUTE] = Memo(model)
    return memo


def current_plans(model: object, graph: str) -> Plans | None:
    """The plans for that graph, if all that it depends on is the same."""
    plans = memo_of(model).graphs.get(graph) if ATTRIBUTE in vars(model) else None
    return plans if plans and plans.guard.holds() else None


def plans_of(model: object, graph: str, key: object) -> Plans | None:
    """The current plans, if they were made for an equal key."""
    plans = current_plans(model, graph)
    return plans if plans and plans.key == key else None
