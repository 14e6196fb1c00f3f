"""Trace one call of a function, with its results and its effects, and compile that."""

import inspect
import re
from collections.abc import Callable, Sequence
from operator import is_
from typing import NamedTuple

from autograd.calculus.inside import call_on_values
from autograd.compiler.front.arguments import hands_back, numbers_in, with_inputs
from autograd.compiler.front.effects import Effects
from autograd.compiler.front.exactness import Exactness
from autograd.compiler.front.guard import Guard
from autograd.compiler.front.names import FILLS_A_COPY
from autograd.compiler.front.reach import Walk
from autograd.compiler.front.repeatable import repeatable
from autograd.compiler.front.results import Unpack, Unpacker
from autograd.compiler.front.transfer import Reader, StandIns, Writer
from autograd.compiler.native import Native
from autograd.compiler.trace import Trace, trace
from autograd.compiler.tracer import current_tracer
from autograd.support import tree
from autograd.support.listening import refuse
from autograd.value import Operand, Value

Function = Callable[..., object]
Arguments = tuple[tuple[object, ...], dict[str, object]]
PLAIN_NUMBERS_ONLY = re.compile(  # as in a ^ b, [0] * n and x.is_integer()
    r"operand type.* for (unary )?[~^&|<>].*'Value'|real number, got (list|tuple|str) "
    r"|'Value' object has no attribute '(is_integer|as_integer_ratio|bit_\w+|item|tolist)'"
)


class Compiled(NamedTuple):
    """The machine code for one structure of arguments and one state, and the ways in and out."""

    read: Reader | None
    native: Native
    write: Writer | None
    unpack: Unpack
    flows: bool  # whether it returns Values through which a gradient can flow
    hands_back: bool  # whether it returns an array or container that the caller has already


def compile_call(
    f: Function, arguments: Arguments, numbers: Sequence[float], walk: Walk
) -> tuple[Compiled, Guard]:
    """The code, and the guard under which it is right."""
    if FILLS_A_COPY in walk.naming.by_user and any(map(_is_int_array, numbers_in(arguments))):
        refuse(
            "filling a copy or a zeros_like, while an argument is an array of ints,",
            "NumPy would cut off the fractions, so pass that argument as .astype(float)",
        )
    recording = Recording(f, arguments)
    graph, guard = repeatable(lambda: trace(recording.outputs, numbers), walk, recording.describe)
    native = Native(graph)
    read = (
        Reader(native.captured, recording.stand_ins, recording.writer) if native.captured else None
    )
    write = recording.writer if recording.writer.has_work else None
    flows = recording.has_values and not write
    reached = [*guard.containers, *guard.rows, *[copy.array for copy in guard.arrays]]
    is_old = hands_back(recording.result, recording.given, reached)
    return Compiled(read, native, write, recording.unpack, flows, is_old), guard


class Recording:
    """A call as a plain function from inputs to outputs: the results, and then what it writes."""

    def __init__(self, f: Function, arguments: Arguments) -> None:
        self.f, self.arguments, self.stand_ins = f, arguments, StandIns()

    def outputs(self, inputs: list[Value]) -> list[Operand]:
        effects = Effects(current_tracer(), self.stand_ins)
        return effects.run(self._outputs, inputs, effects)

    def _outputs(self, inputs: list[Value], effects: Effects) -> list[Operand]:
        given = self.given = with_inputs(self.arguments, iter(inputs))
        named = _by_name(self.f, given)
        layouts = {name: _layout(argument) for name, argument in named.items()}
        numbers = numbers_in(self.arguments)
        exactness = Exactness(inputs, numbers, effects)
        result = exactness.run(call_on_values, inputs, numbers, self._call, given)
        for name, argument in named.items():
            before, after = layouts[name], _layout(argument)
            if len(before) != len(after) or not all(map(is_, before, after)):
                refuse(f"changing the argument `{name}`", "change a copy of it, and return that")

        outputs: list[Operand] = []
        unpacker = Unpacker(result, effects, outputs)
        self.unpack, self.has_values = unpacker.unpack, unpacker.has_values
        self.result, self.writes = result, effects.writes()
        if isinstance(check := exactness.total(), Value):
            self.writes.checks.append(check)
        self.writer = Writer(self.writes, outputs)
        return outputs

    def describe(self, graph: Trace) -> object:
        """All that the latest run does: its graph, the constants it returns, and what it writes."""
        constants = [repr(x) for x in tree.leaves(self.result) if not isinstance(x, Value)]
        writes = self.writes
        targets = [id(target) for target, _ in [*writes.data, *writes.grads, *writes.buffers]]
        return graph.fingerprint(), constants, targets

    def _call(self, given: Arguments) -> object:
        args, kwargs = given
        try:
            return self.f(*args, **kwargs)
        except IndexError as error:
            if "used as indices" in str(error) or "valid indices" in str(error):  # NumPy's words
                refuse(
                    "indexing by an argument or by a comparison",
                    "write take(table, i) for table[i], and np.where(mask, x, 0) for x[mask]",
                )
            raise
        except (TypeError, AttributeError) as error:
            if PLAIN_NUMBERS_ONLY.search(str(error)):
                refuse(
                    f"what only a plain int or float can do ({error})",
                    "do it outside and pass the result in, or close over that number",
                )
            raise


def _is_int_array(part: object) -> bool:
    return tree.is_array(part) and part.dtype.kind in "iu"


def _by_name(f: Function, arguments: Arguments) -> dict[str, object]:
    args, kwargs = arguments
    try:
        return inspect.signature(f).bind(*args, **kwargs).arguments
    except (TypeError, ValueError):  # it has no signature, or the call will say what is wrong
        return {"args": args, **kwargs}


def _layout(part: object) -> list[object]:
    """The containers in `part` and all that they hold, to be compared by identity."""
    if (pairs := tree.items(part)) is None:
        return tree.leaves(part)
    keys = [*part] if isinstance(part, dict) else []
    return [part, *keys, *[x for _, item in pairs for x in _layout(item)]]
