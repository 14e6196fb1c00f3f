"""`Module`: anything with parameters and a `forward`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import isfinite
from typing import Any, Protocol, TypeVar

from autograd import compiler
from autograd.support import tree
from autograd.support.floats import real
from autograd.support.listening import TraceError, refuse_tracing
from autograd.value import Value
from nn.data import Table, read_table
from nn.ingredients import ingredients

COMPILE_ROWS, COMPILE_WORK = 16, 100_000  # `predict` compiles from these rows, rows × parameters
Output = TypeVar("Output", covariant=True)


class Forward(Protocol[Output]):
    """This lets a type checker see that calling a module gives what its `forward` gives."""

    def forward(self, x: Any, /) -> Output: ...


class Module:
    """Subclasses define `forward(x)`, and keep Values and modules in attributes or containers."""

    def forward(self, x: Any) -> Any:
        """The outputs, as a list of Values, for one row of inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, x)")

    def __call__(self: Forward[Output], x: Any) -> Output:
        """Run `forward` on one row."""
        return self.forward(x)

    def parameters(self) -> list[Value]:
        """Every leaf Value in this module and those inside it, each once."""
        return [*{p.serial: p for p in tree.leaves(self._entries())}.values()]

    def zero_grad(self) -> None:
        """Set every parameter's `.grad` to 0."""
        for parameter in self.parameters():
            parameter.grad = 0.0

    def predict(self, X: Any) -> list[list[float]]:
        """A row of output floats for each row of `X`."""
        refuse_tracing("predict, unlike calling the model on a row,")
        rows = read_table(X, "X")
        stock = ingredients(self) if rows.height >= COMPILE_ROWS else None
        if stock and rows.height * len(stock) >= COMPILE_WORK and compiler.is_installed():
            from nn.training.compiled import predict

            with suppress(TraceError):  # too large
                return predict(self, stock, rows)
        first = self._first_outputs(rows)
        outputs = (self._outputs(rows.row(i)) if i else first for i in range(rows.height))
        return [[y.data if isinstance(y, Value) else real(y) for y in row] for row in outputs]

    def state_dict(self) -> dict[str, Any]:
        """The parameters as nested lists of floats, under PyTorch's keys (`layers.0.weight`)."""
        entries = self._entries()
        return dict(tree.refill(entries, (p.data for p in tree.leaves(entries))))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Set the parameters from lists, arrays or tensors. On any error, none is changed."""
        entries = self._entries()
        if entries.keys() != state.keys():
            missing, extra = entries.keys() - state.keys(), state.keys() - entries.keys()
            raise ValueError(
                f"state has missing keys {sorted(missing)}, extra keys {sorted(extra)}"
            )
        numbers: dict[Value, float] = {}
        for key, entry in entries.items():
            given = state[key].tolist() if hasattr(state[key], "tolist") else state[key]
            try:
                for p, cell in zip(tree.leaves(entry), tree.leaves_like(entry, given)):
                    if not isfinite(number := real(cell)):
                        raise ValueError(f"{number} is not a finite number")
                    if numbers.setdefault(p, number) != number:
                        raise ValueError("one shared parameter is given two different numbers")
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"state[{key!r}]: {error}") from None
        for parameter, number in numbers.items():
            parameter.data = number

    def _parts(self) -> dict[str, Any]:
        """The attributes, under the names that they have in a state dict."""
        slots = [name for kind in type(self).__mro__ for name in getattr(kind, "__slots__", ())]
        return vars(self) | {name: getattr(self, name, None) for name in slots}

    def _entries(self) -> dict[str, Any]:
        return dict(_entries_of("", self, ()))

    def _outputs(self, row: list[Any]) -> list[Any]:
        return tree.leaves(self(row))

    def _first_outputs(self, rows: Table) -> list[Any]:
        try:
            return self._outputs(rows.row(0))
        except ValueError as error:
            advice = " (X is a list of rows: one row is [row])" if rows.was_flat else ""
            raise ValueError(f"row 0 of X: {error}{advice}") from error


def _entries_of(key: str, part: Any, inside: tuple[int, ...]) -> Iterator[tuple[str, Any]]:
    """(key, a parameter or nested lists of nothing else) for all that `part` holds."""
    if id(part) in inside:  # a reference back to an owner
        return
    if tree.is_array(part) and part.dtype == object:
        part = part.tolist()
    if (block := _block(part)) is not None:
        yield key, block
    else:
        for name, item in tree.items(part._parts() if isinstance(part, Module) else part) or ():
            yield from _entries_of(f"{key}.{name}" if key else str(name), item, (*inside, id(part)))


def _block(part: Any) -> Any:
    if isinstance(part, Value):
        return None if part.operation else part
    if not (isinstance(part, (list, tuple)) and part):
        return None
    block = [x if type(x) is Value and not x.operation else _block(x) for x in part]
    return None if any(x is None for x in block) else block
