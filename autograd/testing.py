"""Property tests of gradients: `gradcheck` at the points that hypothesis draws."""

from typing import Any

from autograd.calculus.derivatives import Function
from autograd.calculus.run import Argnums
from autograd.checking.arguments import Arguments
from autograd.checking.gradcheck import check
from autograd.checking.report import Report

try:
    import hypothesis
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError("autograd.testing needs the testing extra: pip install hypothesis") from error

MIN_CONCLUSIVE = 0.25  # hypothesis favours zeros, ties and extremes, where little can be measured


def check_gradients(
    f: Function,
    *strategies: st.SearchStrategy[object],
    gradient: Function | bool | None = None,
    argnums: Argnums | None = None,
    **settings: Any,
) -> None:
    """Check the gradients of `f` on arguments drawn from `strategies`, one strategy for each.

    Raises GradcheckError with a shrunk example if a derivative is wrong, and AssertionError if
    too few examples were conclusive. `gradient` and `argnums` are as for `gradcheck`, and
    `settings`, such as `max_examples`, go to hypothesis.
    """
    if not strategies or not all(isinstance(s, st.SearchStrategy) for s in strategies):
        raise TypeError(
            "give one hypothesis strategy per argument, as in check_gradients(f, st.floats(-3, 3))"
        )
    reports: list[Report] = []
    settings = {"deadline": None, "database": None, "report_multiple_bugs": False} | settings

    @hypothesis.settings(**settings)
    @hypothesis.given(st.tuples(*strategies))
    def gradients_are_right(args: tuple[object, ...]) -> None:
        hypothesis.assume(Arguments(f, args, argnums).numbers)  # an empty list has nothing to check
        reports.append(check(f, args, gradient=gradient, argnums=argnums))

    gradients_are_right()
    unsure = [report for report in reports if not report]
    if len(unsure) > (1 - MIN_CONCLUSIVE) * len(reports):
        raise AssertionError(
            f"only {len(reports) - len(unsure)} of {len(reports)} examples were conclusive: "
            f"draw arguments where f is finite and smooth. The last had {unsure[-1]}"
        )
