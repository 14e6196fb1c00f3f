"""Remarks that fall short of a finding: what could not be told, and where else to look."""

from collections.abc import Iterator

from autograd.support import tree
from nn.diagnosis import signs
from nn.diagnosis.units import Survey
from nn.module import Module
from nn.optimizers import Optimizer
from nn.parameters import entries

WILD = 3  # a loss as a multiple of the baseline


def gaps(model: Module, survey: Survey, optimizer: Optimizer | None) -> Iterator[str]:
    """What was not looked at, and what the optimiser will not move."""
    if not survey.layers():
        yield "No weighted sums of the model's parameters were found, so no layer was judged."
    if optimizer is None:
        yield "Give the optimiser too, and its learning rate will be tried."
    elif keys := _keys_within(model, survey.parameters - {p.serial for p in optimizer.params}):
        yield f"The optimiser does not hold {keys}, and so leaves those as they are."


def hints(model: Module, survey: Survey, ratio: float) -> Iterator[str]:
    """Where to look when there is no finding. `ratio` is the loss over the baseline."""
    for finding in signs.unscaled_inputs(survey.inputs):
        yield f"It may learn better on scaled inputs: {finding.evidence}"
    if ratio < signs.LEARNED:
        return
    if keys := _keys_within(model, survey.unused):
        yield (
            f"The loss was never computed from {keys}, so no gradient goes there. Look for "
            "a part that forward leaves out, or a .data or Value(...) that cuts the graph."
        )
    elif not ratio < WILD and signs.has_large_weights(survey):
        yield f"A loss like this suggests weights far too large. {signs.RESTART}"
    elif ratio >= signs.LEARNING:
        yield (
            "It may only need more epochs. If they do not help, it may need more units or layers, "
            "or y may not depend on X: check that their rows belong together."
        )


def _keys_within(model: Module, serials: set[int]) -> str:
    """The keys of the state dict whose parameters are all among `serials`."""
    blocks = entries(model).items() if serials else ()
    keys = [key for key, block in blocks if all(p.serial in serials for p in tree.leaves(block))]
    return ", ".join(keys[:4]) + (f" and {len(keys) - 4} more" if keys[4:] else "")
