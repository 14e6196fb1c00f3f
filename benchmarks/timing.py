"""Timing that the benchmarks share."""

import gc
import statistics
import time


def seconds(function):
    """The time of one call."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def side_by_side(*functions, rounds=7, duration=0.2):
    """Median seconds per call of each function, warmed up and timed in alternating rounds.

    A round is at least three calls and `duration` seconds, and pays for its own garbage.
    """

    def round_of(function, calls):
        for _ in range(calls):
            function()
        gc.collect()

    counts = []
    for function in functions:
        function()
        counts.append(max(3, int(duration / seconds(function))))
    gc.collect()
    gc.freeze()  # what the benchmark itself imported is nobody's garbage to scan
    times = [
        [seconds(lambda f=f, n=n: round_of(f, n)) / n for f, n in zip(functions, counts)]
        for _ in range(rounds)
    ]
    gc.unfreeze()
    return [statistics.median(column) for column in zip(*times)]


def table(*header):
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))


def row(*cells):
    shown = (
        f"{c:,.0f}"
        if isinstance(c, float) and c >= 100
        else f"{c:.3g}"
        if isinstance(c, float)
        else str(c)
        for c in cells
    )
    print("| " + " | ".join(shown) + " |", flush=True)
