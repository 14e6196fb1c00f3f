"""Routes say which cells of one block go to which cells of another. Patterns are their loops."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
RUNS = [(1, 1), (0, 1), (1, 0)]  # the steps of vector work: copy, repeat one cell, sum into one


class Stride(NamedTuple):
    """`times` steps, each so many cells further in the source and in the target."""

    times: int
    source: int
    target: int


ONCE = Stride(1, 1, 1)


class Pattern(NamedTuple):
    """In each turn of the nested `loops`, do one `run` from each (source, target) of `starts`."""

    loops: list[Stride]
    starts: Indices
    run: Stride

    @property
    def is_one_run(self) -> bool:
        return not self.loops and len(self.starts) == 1


@dataclass(eq=False)
class Route:
    """Cell `sources[i]` goes to cell `targets[i]`, and likewise in each further one of `rows`."""

    sources: Indices
    targets: Indices
    rows: Stride = ONCE

    def __len__(self) -> int:
        return len(self.sources) * self.rows.times

    def backward(self) -> Route:
        times, source, target = self.rows
        return Route(self.targets, self.sources, Stride(times, target, source))

    def all_targets(self) -> Indices:
        return (np.arange(self.rows.times)[:, None] * self.rows.target + self.targets).ravel()

    def visits_once(self) -> bool:
        """Whether its pattern writes no cell twice. A run that sums writes only once."""
        run, rows = self.pattern.run, self.rows
        cells = len(np.unique(self.targets)) * (rows.times if rows.target else 1)
        return cells * (1 if run.target else run.times) == len(self)

    @cached_property
    def pattern(self) -> Pattern:
        """Its loops, so that the move needs a short table of cells or none."""
        row, rows = _best_order(np.stack([self.sources, self.targets], axis=1)), self.rows
        if rows.times == 1:
            return row
        length, source, target = row.run
        if row.is_one_run and length == 1 and rows[1:] in RUNS:
            return row._replace(run=rows)
        if row.is_one_run and rows[1:] == (length * source, length * target):
            return row._replace(run=Stride(length * rows.times, source, target))
        return row._replace(loops=[rows, *row.loops])


def _best_order(pairs: Indices) -> Pattern:
    """The order of the pairs is free, so try both sides' and keep the one with less to do."""
    if len(pairs) == 1:
        return Pattern([], pairs, ONCE)
    patterns = [_in_order(pairs[np.lexsort(keys)]) for keys in (pairs.T[::-1], pairs.T)]
    return min(patterns, key=lambda p: (-min(p.run.times, 8), len(p.starts), -p.run.times))


def _in_order(pairs: Indices) -> Pattern:
    steps, run = np.diff(pairs, axis=0), ONCE
    if (step := tuple(steps[0].tolist())) in RUNS:
        breaks = np.flatnonzero((steps != steps[0]).any(axis=1)) + 1
        if (length := int(np.gcd.reduce(breaks, initial=len(pairs)))) > 1:
            run = Stride(length, *step)
    pairs, loops = pairs[:: run.times], []
    while period := _period(pairs):
        loops.append(Stride(len(pairs) // period, *(pairs[period] - pairs[0]).tolist()))
        pairs = pairs[:period]
    return Pattern(loops, pairs, run)


def _period(pairs: Indices) -> int:
    """The fewest pairs after which all repeats, shifted. It is 0 if there is no such number."""
    total = len(pairs)
    small = [n for n in range(1, isqrt(total) + 1) if total % n == 0]
    for period in sorted({*small, *[total // n for n in small]} - {total}):
        shift = pairs[period] - pairs[0]
        may_repeat = (pairs[-1] - pairs[-1 - period] == shift).all()  # a quick test comes first
        if may_repeat and (pairs[period:] - pairs[:-period] == shift).all():
            return period
    return 0
