"""The causes that show in a network's units and in the sizes of its inputs and targets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import hypot, sqrt

from nn.data import Table
from nn.diagnosis.report import Finding
from nn.diagnosis.units import Reading, Survey, Unit

MASTERED, LEARNED, LEARNING = 0.1, 0.3, 0.7  # a loss as a share of the baseline
FLAT_SLOPE, FAR_OUT = 0.04, 2.0  # a sigmoid is flatter than this beyond ±3.1, and tanh beyond ±2.3
FADED = 0.01  # the first layer's δ, as a share of the largest
LOST = 1e-4  # how much a layer's sums vary between rows, as a share of the first layer's
SMALL, LARGE_INPUTS, LARGE_TARGETS = 0.02, 5.0, 20.0
HUGE_INPUTS = 500.0  # which are named even if the model has learned in spite of them
LARGE_WEIGHTS = 4.0  # the length of a unit's weights, which is about 1 at the start
RESTART = "Start again from small random weights, as nn.MLP does: random.gauss(0, n_in ** -0.5)."


def find(survey: Survey, targets: Table, ratio: float) -> Iterator[Finding]:
    """The lower the `ratio` of the loss to the baseline, the plainer a sign must be to count."""
    layers = survey.layers()
    most = 0.95 if ratio < LEARNED else 0.75
    size = _input_size(survey.inputs)
    kinds = set()
    for layer, units in layers.items():
        found = [*symmetric(layer, units)]
        # Learning flattens a curve by making weights large. Large inputs do it from the start.
        if not found and (not ratio < MASTERED or (layer == 1 and size > LARGE_INPUTS)):
            # Fewer are flat if only some weights are too large, such as the recurrent ones.
            is_oversized = not ratio < LEARNING and _weight_size(units) > LARGE_WEIGHTS
            flat = 0.25 if is_oversized else most
            found = [*dead(layer, units, most), *saturated(layer, units, flat)]
        kinds |= {finding.kind for finding in found}
        yield from found
    if kinds & {"dead", "saturated"} or not ratio < LEARNING or size > HUGE_INPUTS:
        yield from unscaled_inputs(survey.inputs)
        yield from unscaled_targets(targets)
    is_chain = layers and not survey.has_shortcuts  # which would carry the gradient past a layer
    if is_chain and not (kinds & {"symmetric", "saturated"} or ratio < LEARNING):
        yield from vanishing(layers)


def unscaled_inputs(rows: Sequence[Sequence[float]]) -> Iterator[Finding]:
    """`rows` are as the first layer sees them, so a model may do its own scaling."""
    if not rows:
        return
    size, largest = _input_size(rows), max(max(map(abs, row)) for row in rows)
    if size > LARGE_INPUTS or largest < SMALL:
        yield Finding(
            "unscaled",
            1,
            {"size": size, "largest": largest},
            f"the inputs to layer 1 have a typical size of {size:.4g} and reach {largest:.4g}, "
            "while starting weights and learning rates suit a size near 1.",
            "Scale them, as in X = (X - X.mean(0)) / (X.std(0) + 1e-8), or X / 255 for pixels, "
            "and start again.",
        )


def unscaled_targets(targets: Table) -> Iterator[Finding]:
    size, largest = _size(targets.cells), float(max(map(abs, targets.extremes)))
    if size > LARGE_TARGETS or 0 < largest < SMALL:
        yield Finding(
            "unscaled",
            None,
            {"size": size, "largest": largest},
            f"the targets have a typical size of {size:.4g}, while starting weights and learning "
            "rates suit a size near 1.",
            "Scale them, as in y = (y - y.mean(0)) / y.std(0), and start again.",
        )


def symmetric(layer: int, units: Sequence[Unit]) -> Iterator[Finding]:
    """Units with the same weights and the same δ take the same steps, and stay the same."""
    if any(unit.is_output for unit in units):  # each has a target of its own
        return
    kinds = Counter(map(_likeness, units))
    if len(kinds) <= len(units) / 2:
        twins = sum(count for count in kinds.values() if count > 1)
        yield Finding(
            "symmetric",
            layer,
            {"units": len(units), "different": len(kinds)},
            f"{twins} of the {len(units)} units of layer {layer} have the same weights and "
            f"gradients as another, so training keeps them equal and they do the work of "
            f"{len(kinds)}.",
            RESTART,
        )


def dead(layer: int, units: Sequence[Unit], most: float) -> Iterator[Finding]:
    """A share of `most` of the units, or half and all but two, are off for every row."""
    count = sum(not unit.is_curved and not any(r.slope for r in unit.readings) for unit in units)
    living = len(units) - count
    if count >= most * len(units) or living <= min(count, 2):
        yield Finding(
            "dead",
            layer,
            {"units": len(units), "dead": count},
            f"{count} of the {len(units)} units of layer {layer} are off for every row that was "
            "tried, so no gradient reaches their weights.",
            "Start again from small random weights and biases of 0. If units die again, lower lr, "
            'add units, or use activation="tanh" (on the last layer, output="linear").',
        )


def saturated(layer: int, units: Sequence[Unit], most: float) -> Iterator[Finding]:
    """In more than a share of `most` of the readings, a unit sits where its curve is flat."""
    readings = [(unit, reading) for unit in units for reading in unit.readings]
    # An output may well be flat where it is right, so it counts by how hard the loss pulls on it.
    shares = [reading.pull if unit.is_output else 1.0 for unit, reading in readings]
    flat = [unit.is_curved and _is_flat(reading) for unit, reading in readings]
    stuck = sum(share for share, is_flat in zip(shares, flat) if is_flat)
    if stuck > most * sum(shares):
        size, share = _median(abs(reading.net) for _, reading in readings), stuck / sum(shares)
        where = "of the error falls on" if units[0].is_output else "of the activations are on"
        yield Finding(
            "saturated",
            layer,
            {"share": share, "size": size},
            f"in layer {layer}, {share:.0%} {where} the flat ends of the curve, where almost no "
            f"gradient passes. The weighted sums have a typical size of {size:.3g}, and a unit's "
            f"weights a length of {_weight_size(units):.3g}, where about 1 suits a start.",
            RESTART + " If it happens again, lower lr.",
        )


def vanishing(layers: dict[int, list[Unit]]) -> Iterator[Finding]:
    """The δ that reaches the first layer is a small part of what set out.

    If none does, the signal is judged on its way forward, through the same weights.
    """
    sizes = {
        layer: hypot(*(_size([reading.delta for reading in unit.readings]) for unit in units))
        for layer, units in layers.items()
    }
    first, strongest = min(sizes), max(sizes, key=sizes.__getitem__)
    spreads = {layer: spread for layer, units in layers.items() if (spread := _spread(units))}
    faintest = min(spreads, key=spreads.__getitem__, default=first)
    if 0 < sizes[first] < FADED * sizes[strongest]:
        evidence = (
            f"the gradient fades on its way back, from a size of {sizes[strongest]:.2g} in layer "
            f"{strongest} to {sizes[first]:.2g} in layer {first}, so plain steps hardly move it."
        )
    elif not sizes[first] and first in spreads and spreads[faintest] < LOST * spreads[first]:
        evidence = (
            f"no gradient reaches layer {first}, and the inputs fade on their way forward. The "
            f"weighted sums vary by {spreads[first]:.2g} there, and by {spreads[faintest]:.2g} in "
            f"layer {faintest}."
        )
    else:
        return
    yield Finding(
        "vanishing",
        first,
        {"delta": sizes[first], "largest": sizes[strongest]},
        evidence,
        'Use fewer layers, or "tanh" or "relu" between them, since each sigmoid divides the '
        "gradient by at least 4. Start again from weights of size n_in ** -0.5.",
    )


def has_large_weights(survey: Survey) -> bool:
    return any(_weight_size(units) > LARGE_WEIGHTS for units in survey.layers().values())


def _weight_size(units: Sequence[Unit]) -> float:
    return _median(hypot(*(weight.raw_data for weight in unit.weights)) for unit in units)


def _input_size(rows: Sequence[Sequence[float]]) -> float:
    return _median(map(_size, rows)) if rows else 0.0


def _spread(units: Sequence[Unit]) -> float:
    """The most that a unit's weighted sum differs between rows."""
    nets = ([reading.net for reading in unit.readings] for unit in units)
    return max(max(row) - min(row) for row in nets)


def _size(numbers: Sequence[float]) -> float:
    """The root mean square."""
    return hypot(*numbers) / sqrt(len(numbers))


def _median(numbers: Iterable[float]) -> float:
    ordered = sorted(numbers)
    return ordered[len(ordered) // 2]


def _likeness(unit: Unit) -> tuple[str, ...]:
    """The same for two units that differ only by rounding."""
    numbers = [p.raw_data for p in unit.weights + unit.biases] + [r.delta for r in unit.readings]
    return tuple(f"{number + 0.0:.6g}" for number in numbers)  # adding 0 turns −0 into 0


def _is_flat(reading: Reading) -> bool:
    return reading.slope < FLAT_SLOPE and abs(reading.net) > FAR_OUT
