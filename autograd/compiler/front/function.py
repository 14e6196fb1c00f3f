"""The function that `jit` returns: check the guard, run the machine code, carry out its effects."""

import functools
import warnings
from collections import Counter
from types import FunctionType
from typing import NamedTuple, TypeVar

from autograd.compiler.front.arguments import NotFloats, copy_of, flatten, is_shared
from autograd.compiler.front.guard import Guard
from autograd.compiler.front.reach import Walk
from autograd.compiler.front.recording import Arguments, Compiled, Function, compile_call
from autograd.compiler.front.results import Replay
from autograd.support.interrupts import complete
from autograd.support.listening import listeners, listening

K = TypeVar("K")
V = TypeVar("V")
MAX_VERSIONS = 64
WARN_AFTER = 5  # new traces for changes of one variable
CALLER = 4  # the user's line, in frames from `prepare`


def wrap(f: Function) -> Function:
    """A function stays a function. Around a method is an object, so that deep copies go in."""
    if not callable(f):
        raise TypeError(f"expected a function, as in jit(f)(x), got {f!r:.80}")
    versions = Versions(f)

    def compiled(*args: object, **kwargs: object) -> object:
        return versions.call(args, kwargs)

    if isinstance(f, FunctionType):
        return functools.update_wrapper(compiled, f, updated=())
    return versions


class Recent(NamedTuple):
    """The code that arguments of one structure last got. It serves for as long as `guard` holds."""

    key: object
    objects: list[object]  # kept alive, as their ids stand for them
    guard: Guard
    code: Compiled


class Versions:
    """A function and its machine code, by the arguments' structure and the state that it reads."""

    def __init__(self, f: Function) -> None:
        functools.update_wrapper(self, f, updated=())
        self.f = f
        self.recent: dict[object, Recent] = {}
        self.compiled: dict[object, tuple[Compiled, list[object]]] = {}
        self.retraces: Counter[str] = Counter()
        self.uses_workers = False

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        return self.call(args, kwargs)

    def __reduce__(self) -> tuple[object, ...]:
        return Versions, (self.f,)  # a copy compiles afresh

    def call(self, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        if listening.get() and any(listeners()):  # a trace, `grad` or a group wants the graph
            return self.f(*args, **kwargs)
        numbers: list[bytes] = []
        objects: list[object] = []
        try:
            parts = [flatten(x, numbers, objects) for x in args]
            parts.append(flatten(kwargs, numbers, objects) if kwargs else None)
        except NotFloats:
            parts = []
        if not parts:
            return self.f(*args, **kwargs)
        key = tuple(parts)
        recent = self.recent.get(_with_ids(key, objects))
        if not (recent and recent.guard.holds()):
            recent = self.prepare(key, objects, (args, kwargs), numbers)
        if not recent:
            return self.f(*args, **kwargs)
        code, reached = recent.code, recent.guard.identities
        if code.hands_back or (reached and is_shared((args, kwargs), reached)):
            return self.f(*args, **kwargs)

        is_clear = False
        if code.read:
            captured, is_clear = code.read()
            numbers.append(captured)
        outputs = code.native(b"".join(numbers))
        if outputs[-1]:  # something is not finite, and `f` knows which warning or error that needs
            return self.f(*args, **kwargs)
        if code.write:
            complete(functools.partial(code.write, outputs, is_clear))
        replay = self.replay(recent, (args, kwargs), numbers) if code.flows else None
        return code.unpack(outputs, replay)

    def prepare(
        self, key: object, objects: list[object], arguments: Arguments, numbers: list[bytes]
    ) -> Recent | None:
        """The code for the state as it is now, compiled if need be. None if `f` must run itself."""
        if self.uses_workers:
            return None
        walk = self.walk(objects)
        if walk.uses_workers:
            self.uses_workers = True
            message = "jit does not compile this function, as it uses other threads or processes"
            warnings.warn(message, stacklevel=CALLER)
            return None
        if recent := self.recall(key, objects, walk.guard):
            return recent
        self.count_retrace(key, walk.guard)
        code, guard = compile_call(self.f, arguments, memoryview(b"".join(numbers)).cast("d"), walk)
        if code.hands_back:
            warnings.warn(
                "jit does not compile this function, as it returns a list, dict or array that it "
                "did not make, or a view of one: return its .copy()",
                stacklevel=CALLER,
            )
        return self.remember(Recent(key, objects, guard, code))

    def count_retrace(self, key: object, guard: Guard) -> None:
        earlier = [recent.guard for recent in self.recent.values() if recent.key == key]
        if earlier and (variable := earlier[-1].first_change(guard)):
            self.retraces[variable] += 1
            if self.retraces[variable] == WARN_AFTER:
                warnings.warn(
                    f"jit compiles again each time `{variable}` changes, which is slow: pass it "
                    "as an argument, in numbers, arrays, or plain lists, tuples and dicts of them",
                    stacklevel=CALLER + 1,
                )

    def recall(self, key: object, objects: list[object], guard: Guard) -> Recent | None:
        """The code that was compiled for a state equal to the one that `guard` found."""
        code, _ = self.compiled.get((key, *guard.fingerprint), (None, None))
        return self.remember(Recent(key, objects, guard, code)) if code else None

    def walk(self, objects: list[object]) -> Walk:
        names = [f"<{type(x).__name__} argument>" + "'" * i for i, x in enumerate(objects)]
        return Walk({getattr(self.f, "__name__", "f"): self.f, **dict(zip(names, objects))})

    def remember(self, recent: Recent) -> Recent:
        key, objects, guard, code = recent
        self.recent = _with_newest(self.recent, _with_ids(key, objects), recent)
        self.compiled = _with_newest(self.compiled, (key, *guard.fingerprint), (code, guard.alive))
        return recent

    def replay(self, used: Recent, arguments: Arguments, numbers: list[bytes]) -> Replay:
        key, objects, _, code = used
        args, kwargs = copy_of(arguments)  # as the caller may go on to change them

        def is_unchanged() -> bool:
            if code.read and code.read()[0] != numbers[-1]:
                return False
            recent = self.recent.get(_with_ids(key, objects))
            if not (recent and recent.guard.holds()):
                recent = self.recall(key, objects, self.walk(objects).guard)
            return recent is not None and recent.code is code

        return Replay(functools.partial(self.f, *args, **kwargs), is_unchanged)


def _with_ids(key: object, objects: list[object]) -> object:
    return (key, *map(id, objects)) if objects else key


def _with_newest(table: dict[K, V], key: K, entry: V) -> dict[K, V]:
    """A new table, so that other threads may go on reading the old one."""
    others = [pair for pair in table.items() if pair[0] != key]
    return dict([*others, (key, entry)][-MAX_VERSIONS:])
