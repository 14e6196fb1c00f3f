"""`Module`: anything with parameters and a `forward`."""

from collections.abc import Mapping
from contextlib import suppress
from math import isfinite
from typing import Any, Protocol, TypeVar

from autograd import compiler
from autograd.support import tree
from autograd.support.floats import real
from autograd.support.listening import TraceError, refuse_tracing
from autograd.value import Operand, Value
from nn.columns import Names, in_order
from nn.data import Table, as_lists, read_table
from nn.memo import plans_of
from nn.parameters import Holder, entries
from nn.stock import is_stock

# `predict` compiles from so many rows, and so much work. A row costs as much as 250 parameters.
COMPILE_ROWS, COMPILE_WORK, ROW_WORK = 16, 100_000, 250
Output = TypeVar("Output", covariant=True)


class Forward(Protocol[Output]):
    """This lets a type checker see that calling a module gives what its `forward` gives."""

    @property
    def column_names(self) -> Names | None: ...
    def forward(self, x: Any, /) -> Output: ...


class Module(Holder):
    """Subclasses define `forward(x)`, and keep Values and modules in attributes or containers."""

    column_names: Names | None = None  # those of the data frame that it was first fitted on

    def forward(self, x: Any) -> Any:
        """The outputs, as a list of Values, for one row of inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, x)")

    def __call__(self: Forward[Output], x: Any) -> Output:
        """Run `forward` on one row."""
        return self.forward(in_order(x, self.column_names, "x") if self.column_names else x)

    def parameters(self) -> list[Value]:
        """Every leaf Value in this module and those inside it, each once."""
        return [*{p.serial: p for p in tree.leaves(entries(self))}.values()]

    def zero_grad(self) -> None:
        """Set every parameter's `.grad` to 0."""
        for parameter in self.parameters():
            parameter.grad = 0.0

    def predict(self, X: object) -> list[list[float]]:
        """A row of output floats for each row of `X`."""
        refuse_tracing("predict, unlike calling the model on a row,")
        rows = read_table(X, "X", self.column_names)
        plans = plans_of(self, "outputs", rows.width) if rows.height >= COMPILE_ROWS else None
        if plans or self._is_worth_compiling(rows):
            from nn.training.compiled import predict

            with suppress(TraceError):  # too large
                return predict(self, rows, plans)
        first = self._first_outputs(rows)
        outputs = (self._outputs(rows.row(i)) if i else first for i in range(rows.height))
        return [[y.data if isinstance(y, Value) else real(y) for y in row] for row in outputs]

    def state_dict(self) -> dict[str, Any]:
        """The parameters as nested lists of floats, under PyTorch's keys (`layers.0.weight`)."""
        blocks = entries(self)
        return dict(tree.refill(blocks, (p.data for p in tree.leaves(blocks))))

    def load_state_dict(self, state: Mapping[str, object]) -> None:
        """Set the parameters from lists, arrays or tensors. On any error, none is changed."""
        refuse_tracing("load_state_dict")
        blocks = entries(self)
        if blocks.keys() != state.keys():
            missing, extra = sorted(blocks.keys() - state), sorted(state.keys() - blocks, key=str)
            raise ValueError(f"state has missing keys {missing!r:.300}, extra keys {extra!r:.300}")
        numbers: dict[Value, float] = {}
        for key, entry in blocks.items():
            given = as_lists(state[key])
            try:
                for p, cell in zip(tree.leaves(entry), tree.leaves_like(entry, given)):
                    if not isfinite(number := real(cell)):
                        raise ValueError(f"{number} is not a finite number")
                    if numbers.setdefault(p, number) != number:
                        raise ValueError("one shared parameter is given two different numbers")
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"state[{key!r}]: {error!s:.300}") from None
        for parameter, number in numbers.items():
            parameter.data = number

    def _is_worth_compiling(self, rows: Table) -> bool:
        if rows.height < COMPILE_ROWS or not (compiler.is_installed() and is_stock(self)):
            return False
        return rows.height * (len(self.parameters()) + ROW_WORK) >= COMPILE_WORK

    def _outputs(self, row: object) -> list[Operand]:
        return tree.leaves(self(row))

    def _first_outputs(self, rows: Table) -> list[Operand]:
        try:
            return self._outputs(rows.row(0))
        except ValueError as error:
            advice = " (X is a list of rows: one row is [row])" if rows.was_flat else ""
            raise ValueError(f"row 0 of X: {error}{advice}") from error
