"""The core's one hook: a listener hears of each new node, and may answer for a Value.

Listeners nest, and belong to one thread or task. `grad`, `group` and a trace are listeners.
One that wants to answer for an action defines a method `on_<action>(proceed, node, *arguments)`,
where `proceed(node, *arguments)` does what would have happened without it.

| action | arguments | asked by |
|---|---|---|
| `read`, `write` | the slot's name; for `write` also the number | `.data` and `.grad` |
| `backward`, `detach`, `hash`, `bool`, `float`, `format`, `reduce` | | the method of that name |
| `read_buffer`, `write_buffer` | a `Buffer` for the node; an index or slice, and numbers | `[]` |
| `is_update` | the amount | `+=` and `-=` on a leaf |
| `refusal` | the new TraceError for the node | making one |
| `compare` | a function such as `operator.lt`, and the other side | `<`, `==` and so on |
| `gradient_graphs` | the Values to differentiate by, and a serial number | `grad` and its kin |

Any other function marked `@overheard` is an action too, under its own name.
The slots `raw_data` and `raw_grad` themselves are not overheard, and so serve for work in bulk.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, NoReturn, ParamSpec, Self, TypeVar, overload

from autograd.support.floats import real

if TYPE_CHECKING:
    from autograd.value import Value

P = ParamSpec("P")
R = TypeVar("R")
listening: ContextVar[Listener | None] = ContextVar("listening", default=None)
current_listener, _listen = listening.get, listening.set


class TraceError(TypeError):
    """A function did something that cannot be compiled."""

    def __init__(self, *words: object) -> None:
        super().__init__(*words)
        if listener := current_listener():
            listener.hear("refusal", id, self)


class Listener:
    """Passes everything on to the listener around it. Subclasses step in where they need to."""

    outer: Listener | None = None
    is_open = False  # a thread or task that inherits the context may outlive the listener
    hides_numbers = False  # true of a trace, which must hold for any numbers

    def run(self, function: Callable[..., R], *arguments: object) -> R:
        """Call `function` while listening. Its context is a copy, so even Ctrl-C leaves nothing."""
        context = copy_context()
        self.outer, self.is_open = current_listener(), True
        context.run(_listen, self)
        try:
            return context.run(function, *arguments)
        finally:
            self.is_open = False

    def made(self, node: Value) -> None:
        """`node` has just been recorded."""
        if self.outer:
            self.outer.made(node)

    def hear(self, action: str, proceed: Callable[..., R], *arguments: object) -> R:
        """The innermost answer to `action`, or else `proceed(*arguments)`."""
        if self.outer:
            proceed = partial(self.outer.hear, action, proceed)
        answer: Callable[..., R] | None = getattr(self, "on_" + action, None)
        return answer(proceed, *arguments) if answer and self.is_open else proceed(*arguments)


def listeners() -> Iterator[Listener]:
    """Those that are listening here and now, innermost first."""
    listener = current_listener()
    while listener:
        if listener.is_open:
            yield listener
        listener = listener.outer


def is_tracing() -> bool:
    """Whether the graph being recorded must hold for any numbers."""
    listener = listening.get()
    while listener and not (listener.hides_numbers and listener.is_open):
        listener = listener.outer
    return listener is not None


def refuse_tracing(action: str, advice: str = "do that outside the compiled function") -> None:
    """Raise TraceError in a trace, which must not depend on the numbers that it happens to see."""
    if is_tracing():
        refuse(action, advice)


def refuse(action: str, advice: str) -> NoReturn:
    raise TraceError(f"{action} cannot be compiled: {advice}, or run without jit")


def overheard(function: Callable[P, R]) -> Callable[P, R]:
    """Let a listener answer for `function`. The action is its name, without underscores around."""
    action = function.__name__.strip("_")

    @wraps(function)
    def ask(*arguments: Any) -> R:
        if listener := current_listener():
            return listener.hear(action, function, *arguments)
        return function(*arguments)  # type: ignore[call-arg]

    return ask  # type: ignore[return-value]


class Overheard:
    """An attribute that reads and writes a float in another slot, unless a listener answers."""

    def __init__(self, slot: str, doc: str) -> None:
        self.slot, self.__doc__ = slot, doc

    @overload
    def __get__(self, node: None, kind: type) -> Self: ...
    @overload
    def __get__(self, node: Value, kind: type) -> float: ...
    def __get__(self, node: Value | None, kind: type) -> object:
        if node is None:
            return self
        if listener := current_listener():
            return listener.hear("read", getattr, node, self.slot)
        return getattr(node, self.slot)

    def __set__(self, node: Value, number: float) -> None:
        if listener := current_listener():
            listener.hear("write", _write, node, self.slot, number)
        else:
            _write(node, self.slot, number)


def _write(node: Value, slot: str, number: float) -> None:
    setattr(node, slot, number if type(number) is float else real(number))
