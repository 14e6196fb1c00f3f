"""The listener of a trace. It refuses whatever would tie the graph to one call's numbers."""

import dis
import operator
from collections.abc import Callable
from typing import TypeVar

from autograd import ops
from autograd.calculus import lookup, refusals
from autograd.calculus.comparisons import Test, Truth, compare
from autograd.support import tree
from autograd.support.listening import Listener, TraceError, listeners, refuse
from autograd.value import Value, serials

R = TypeVar("R")
MAX_NODES = 2_000_000
MAX_SIZE = 10_000_000  # a node counts as 2, and each of its operands as 1
CHOOSE = (
    "choose with where(c, a, b), np.where, maximum or minimum, hand NumPy np.stack(items) rather "
    "than a list or np.array(items), pass a flag as True or False, or return the number and "
    "decide outside"
)


class Tracer(Listener):
    """What the traced function makes has a serial number of at least `.since`."""

    hides_numbers = True

    def __init__(self) -> None:
        self.since, self.size = next(serials), 0
        self.detached: dict[int, Value] = {}  # what each detach() result stands for, by serial
        self.read: set[int] = set()  # those of them that came from .data, .grad or a buffer
        self.checks: dict[tuple[int, int], Value] = {}  # each is 0, or NaN if f must run itself
        self.known = {None, *ops.TABLE.values()}
        self.refusals: list[TraceError] = []
        self.is_number: dict[int, bool] = {}

    def run(self, function: Callable[..., R], *arguments: object) -> R:
        self.start = next(serials)  # the inputs are the nodes between `since` and this
        result = super().run(function, *arguments)
        for error in self.refusals:  # the user's `except` must not turn one into another result
            if refusals.is_caught_by_user(error):
                raise error
        return result

    def on_refusal(self, proceed: object, error: TraceError) -> None:
        self.refusals.append(error)

    def made(self, node: Value) -> None:
        if self.is_open:
            self.size += 2 + len(node.inputs)
            if self.size > MAX_SIZE:
                check_size(self.size, "nodes and operands", MAX_SIZE)
            if node.operation not in self.known:
                refuse(
                    f"the primitive {node.op!r}, which is opaque Python,",
                    "write it as a function of this library's ops",
                )
            if node.operation is lookup.entry:
                self._check_index(node)
        if self.outer:
            self.outer.made(node)

    def _check_index(self, node: Value) -> None:
        """The NaN of a bad index could be lost on its way to the outputs, so it gets its own."""
        index, *table = node.inputs
        if isinstance(index, Value) and (key := (index.serial, len(table))) not in self.checks:
            self.checks[key] = node  # for now, as the next line comes back here
            self.checks[key] = lookup.entry(index, *[0.0] * len(table))

    def stands_for_number(self, root: Value) -> bool:
        """Whether this would be a plain number without `jit`, and not a Value."""
        known, waiting = self.is_number, [root]
        while waiting:
            node = waiting.pop()
            serial = node.serial
            given = [self.detached[serial]] if serial in self.detached else node.inputs
            operands = [x for x in given if isinstance(x, Value)]
            if self.since < serial < self.start or serial in self.read or isinstance(node, Truth):
                known[serial] = True
            elif serial < self.since or not operands:
                known[serial] = False
            elif unknown := [x for x in operands if x.serial not in known]:
                waiting += [node, *unknown]
            else:
                known[serial] = all(known[x.serial] for x in operands)
        return known[root.serial]

    def on_detach(self, proceed: Callable[[Value], Value], node: Value) -> Value:
        constant = proceed(node)
        self.detached[constant.serial] = node
        return constant

    def on_compare(
        self, proceed: Callable[..., bool], node: Value, test: Test, other: object
    ) -> object:
        """Between two Values, == asks whether they are one and the same."""
        if test in (operator.eq, operator.ne) and isinstance(other, Value):
            if max(node.serial, other.serial) < self.since:
                return proceed(node, test, other)
            if not (self.stands_for_number(node) or self.stands_for_number(other)):
                refuse("== between two Values", "compare their .data, or use `is`")
        return compare(node, test, other)

    def on_pandas(self, proceed: Callable[[object], None], handed: object) -> None:
        """pandas would count or skip a NaN that the trace cannot, so that call must run eagerly."""
        for x in tree.leaves(handed):
            if isinstance(x, Value) and (x.serial, 0) not in self.checks:
                self.checks[x.serial, 0] = 0.0 * x
        proceed(handed)

    def on_hash(self, proceed: Callable[[Value], int], node: Value) -> int:
        """Values hash by identity, so a user's `k in {2, 4}` would be false for every k."""
        if node.serial >= self.since and node.operation:
            refuse(
                "looking a number up in a dict or set, as a cache does,",
                "use take(table, index) or where, and leave out lru_cache",
            )
        return proceed(node)

    def on_bool(self, proceed: object, node: Value) -> None:
        refuse("branching on a number (if, assert, and, or, max, min or sorting)", CHOOSE)

    def on_float(self, proceed: object, node: Value) -> None:
        frame = refusals.caller()
        if dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("STORE_SUBSCR", "STORE_SLICE"):
            refuse(
                "storing a number of the trace in an array of floats, or at an index that is one,",
                "make the array inside with np.zeros(n, dtype=object) or np.stack(items), keep "
                "lasting state in Values, and close over indices",
            )
        refuse(
            "using a number of the trace in float, int, range, math, round or as an index",
            "write exp(x) for math.exp(x) and take(table, i) for table[i], leave out float(), "
            "and close over counts",
        )

    def on_reduce(self, proceed: object, node: Value) -> str:
        if not self.stands_for_number(node):
            refuse("copying a Value", "copy it outside, or write Value(x.data)")
        return "itself"  # for a name, `copy` makes no copy, just as for a float

    def on_format(self, proceed: Callable[[Value, str], str], node: Value, spec: str) -> str:
        if spec:
            refuse("formatting a number", "return it, and print it outside")
        return proceed(node, spec)

    def on_read(self, proceed: object, *question: object) -> None:
        """Where the user's code is traced, `effects` answers these first."""
        refuse("using .data, .grad, backward() or an optimiser's .steps here", "use @jit")

    on_write = on_backward = on_read_buffer = on_write_buffer = on_read


def current_tracer() -> Tracer:
    return next(x for x in listeners() if isinstance(x, Tracer))


def check_size(size: int, what: str, limit: int) -> None:
    if size > limit:
        raise TraceError(
            f"too large to compile: the limit is {limit:,} {what}. "
            "Compile one step and call it in a loop, or run without jit"
        )
