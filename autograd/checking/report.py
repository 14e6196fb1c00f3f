"""What `gradcheck` gives back: the cause of any fault, and then a table of the derivatives."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from autograd.checking.differences import INCONCLUSIVE, RIGHT, WRONG

SHOWN = 20  # rows of a table


class Check(NamedTuple):
    """One derivative: d output / d input, where the input is `at`."""

    output: str
    input: str
    at: float
    analytic: float
    verdict: str
    numeric: float
    error: float  # how far `numeric` may be from the truth


class Report:
    """The `.checks` of one `gradcheck`. It is true if all are right, and prints as a table.

    `.causes` are the sentences above the table, and `.ops` names the ops whose rules are wrong.
    """

    def __init__(
        self,
        checks: list[Check],
        causes: Sequence[str] = (),
        ops: Sequence[str] = (),
        precision: str = "float64",
    ) -> None:
        self.checks, self.causes, self.ops, self.precision = checks, [*causes], [*ops], precision

    def __bool__(self) -> bool:
        return all(check.verdict == RIGHT for check in self.checks)

    def __repr__(self) -> str:
        worst_first = WRONG, INCONCLUSIVE, RIGHT
        groups = {v: [c for c in self.checks if c.verdict == v] for v in worst_first}
        is_double = self.precision == "float64"
        digits = 10 if is_double else 6
        rows = [["output", "input", "at", "analytic", "numeric", "±", "verdict"]]
        for c in [*chain(*groups.values())][:SHOWN]:
            numbers = f"{c.at:.6g} {c.analytic:.{digits}g} {c.numeric:.{digits}g} {c.error:.0e}"
            rows.append([c.output, c.input, *numbers.split(), c.verdict])
        widths = [max(map(len, column)) for column in zip(*rows)]
        counts = ", ".join(f"{len(group)} {verdict}" for verdict, group in groups.items() if group)
        lines = [*self.causes, counts if is_double else f"{counts}, in {self.precision}"]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if len(self.checks) > SHOWN:
            lines.append(f"... and {len(self.checks) - SHOWN} more in .checks")
        if groups[INCONCLUSIVE]:
            advice = "Try another point." if is_double else "Try another point, or float64."
            lines.append(f"Inconclusive: a kink, a domain's edge or rounding. {advice}")
        return "\n".join(lines)


class GradcheckError(AssertionError):
    """A derivative is wrong. The message is the text of `.report`."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
