"""`History`: the losses of a run, as lists and as a picture."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOTHING_LEARNED = 0.9  # a loss above this share of the baseline


class History:
    """What `fit` saw in each epoch.

    `.loss` is the mean row loss during the epoch, `.validation_loss` that of the validation rows
    at its end, and `.compiled` says which path ran.
    """

    def __init__(
        self, compiled: bool, find_baseline: Callable[[], float] | None = None, loss: str = "loss"
    ) -> None:
        self.loss: list[float] = []
        self.validation_loss: list[float] = []
        self.compiled = compiled
        self._find_baseline = find_baseline
        self._loss_name = loss

    @cached_property
    def baseline(self) -> float:
        """The loss to beat: that of ignoring the inputs and always giving the same answer."""
        return self._find_baseline() if self._find_baseline else inf

    def plot(self, axes: Axes | None = None) -> Axes:
        """Draw the losses by epoch with matplotlib, on `axes` or on a new figure."""
        try:
            from matplotlib import pyplot, ticker
        except ImportError:
            raise ImportError("history.plot() needs matplotlib: pip install matplotlib") from None
        axes = axes or pyplot.subplots(layout="constrained")[1]
        marker = "o" if len(self.loss) <= 30 else ""  # a line of one point would not show
        for label, losses in ("training", self.loss), ("validation", self.validation_loss):
            if losses:
                axes.plot(range(1, len(losses) + 1), losses, label=label, marker=marker, ms=4)
        if 0 < self.baseline < inf:
            axes.axhline(self.baseline, color="grey", ls=":", label="ignoring the inputs")
        if every := self.loss + self.validation_loss:
            axes.set_yscale("log" if 0 < 20 * min(every) < max(every) else "linear")
            axes.legend()
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1))
        axes.set(xlabel="epoch", ylabel="mean loss per row")
        return axes

    def __repr__(self) -> str:
        text = f"History of {len(self.loss)} {'compiled' if self.compiled else 'eager'} epochs"
        if self.loss:
            text += f", last loss {self.loss[-1]:.4g}"
        if self.validation_loss:
            text += f", validation loss {self.validation_loss[-1]:.4g}"
        if self.loss and 0 < NOTHING_LEARNED * self.baseline < self.loss[-1]:
            loss = "" if self._loss_name == "nn.half_squared_error" else f", {self._loss_name}"
            text += (
                f".\n Ignoring the inputs gives {self.baseline:.4g}, so the loss shows little or "
                f"no learning.\n To see why: print(nn.diagnose(model, X, y, optimizer{loss}))"
            )
        return f"<{text}>"

    def __getstate__(self) -> dict[str, object]:
        """A copy keeps the baseline, and not the targets and the loss that it came from."""
        return vars(self) | {"baseline": self.baseline, "_find_baseline": None}


class LastFit(NamedTuple):
    """How `fit` last used an optimiser. A learning rate suits one batch size and one loss."""

    batch: int
    loss: str


def name_of(loss: object) -> str:
    """How a user would write this loss function."""
    name: str = getattr(loss, "__name__", "")
    prefix = "nn." if getattr(loss, "__module__", None) == "nn.losses" else ""
    return prefix + name if name.isidentifier() else "loss"
