"""Find the loops in a route's lists of cells, so that a move needs a short table or none."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from autograd.compiler.blocks import Indices, Route


class Stride(NamedTuple):
    """`times` steps, each so many cells further in the source and in the target."""

    times: int
    source: int
    target: int


class Pattern(NamedTuple):
    """In each turn of the nested `loops`, for each pair of cells in `starts`, do one `run`.

    A run is work for vectors: it copies a stretch, repeats one cell, or sums into one cell.
    """

    loops: list[Stride]
    starts: Route
    run: Stride


def find_pattern(route: Route) -> Pattern:
    """The order of the pairs is free, so try both sides' and keep the one with less to do."""
    if len(route.sources) == 1:
        return Pattern([], route, Stride(1, 1, 1))
    patterns = [_in_order(route, np.lexsort(keys)) for keys in (route[::-1], route)]
    return min(patterns, key=lambda p: (-min(p.run.times, 8), len(p.starts.sources), -p.run.times))


def _in_order(route: Route, order: Indices) -> Pattern:
    cells = np.stack([route.sources[order], route.targets[order]], axis=1)
    steps = np.diff(cells, axis=0)
    source, target = steps[0].tolist()
    run = Stride(1, 1, 1)
    if (source, target) in [(1, 1), (0, 1), (1, 0)]:
        breaks = np.flatnonzero((steps != steps[0]).any(axis=1)) + 1
        if (length := int(np.gcd.reduce(breaks, initial=len(cells)))) > 1:
            run = Stride(length, source, target)
    cells, loops = cells[:: run.times], []
    while period := _period(cells):
        loops.append(Stride(len(cells) // period, *(cells[period] - cells[0]).tolist()))
        cells = cells[:period]
    return Pattern(loops, Route(*cells.T), run)


def _period(cells: Indices) -> int:
    """The fewest pairs after which all repeats, shifted. It is 0 if there is no such number."""
    total = len(cells)
    small = [n for n in range(1, isqrt(total) + 1) if total % n == 0]
    for period in sorted({*small, *[total // n for n in small]} - {total}):
        shift = cells[period] - cells[0]
        may_repeat = (cells[-1] - cells[-1 - period] == shift).all()  # a quick test comes first
        if may_repeat and (cells[period:] - cells[:-period] == shift).all():
            return period
    return 0
