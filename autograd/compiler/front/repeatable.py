"""Make sure that one trace can stand for every call: it draws nothing, and changes no state."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from autograd.calculus.inside import call_on_values
from autograd.calculus.sums import add_n
from autograd.compiler.front.effects import Effects
from autograd.compiler.front.guard import Guard
from autograd.compiler.front.randomness import NOISE, may_hide_noise, without_draws, without_entropy
from autograd.compiler.front.reach import Walk
from autograd.compiler.front.transfer import StandIns
from autograd.compiler.trace import Trace, trace
from autograd.compiler.tracer import current_tracer
from autograd.support.listening import TraceError, refuse
from autograd.value import Operand, Value

KEEP = (
    "return the new value and store it outside, or keep each number that changes in a Value, "
    "as in count.data += 1 or m[i].data = 0.9 * m[i].data + p.grad"
)


def repeatable_trace(
    function: Callable[[list[Value]], Iterable[Operand]],
    numbers: Sequence[float],
    roots: Mapping[str, object],
) -> tuple[Trace, Guard]:
    """`trace(function, numbers)`, or TraceError if it draws random numbers or changes any state.

    `roots` are the user's functions and objects that it works with, by name. The trace is right
    for as long as the guard holds. Its first output is NaN for a bad index to `take`.
    """

    def row(inputs: list[Value]) -> list[Operand]:
        effects = Effects(current_tracer(), StandIns())
        outputs: Iterable[Operand] = effects.run(call_on_values, (), (), function, inputs)
        first, *rest = map(effects.current, outputs)
        writes = effects.writes()
        if writes.data or writes.grads or effects.buffers:
            refuse("changing a Value or an optimiser in fit", "write your own step, under @jit")
        if effects.stand_ins.leaves:
            refuse(
                "reading .grad, or an optimiser's .lr, .steps or .memory, in fit",
                "a rule has these as arguments, and your own step under @jit can read them",
            )
        checks = effects.tracer.checks.values()
        return [add_n([first, *checks]) if checks else first, *rest]

    return repeatable(lambda: trace(row, numbers), Walk(roots))


def repeatable(
    record: Callable[[], Trace],
    before: Walk,
    describe: Callable[[Trace], object] = Trace.fingerprint,
) -> tuple[Trace, Guard]:
    """Call `record`, and compare what it can reach with how that was `before`.

    If in doubt, it is called again, and `describe` must find the two traces equal.
    """
    try:
        graph = without_draws(record, before)
        after, changed = _look_again(before)
        if after.uses_workers:
            refuse("work in other threads or processes", "do it in this thread")
        if changed or may_hide_noise(after):
            is_same = describe(graph) == describe(without_entropy(record))
            after, changed_again = _look_again(after)
            # Filling a cache is a change that does no harm: a second run leaves all as it is.
            if changed_again or (changed and not is_same):
                refuse(f"changing `{changed_again or changed}`", KEEP)
            if not is_same:
                refuse("a function that computes something else each time, as with noise,", NOISE)
    except (TraceError, KeyboardInterrupt):
        if not before.guard.holds():
            before.guard.restore()  # or the user's lists would keep nodes of the trace
        raise
    return graph, after.guard


def _look_again(old: Walk) -> tuple[Walk, str | None]:
    """The state as it is now, and the first variable that has changed, if any has."""
    if old.guard.holds():
        return old, None
    new = Walk(old.roots)
    return new, old.guard.first_change(new.guard)
