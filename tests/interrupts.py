"""Ctrl-C at a chosen line of the library."""

import sys


def interrupted_at(step, function):
    """Raise KeyboardInterrupt before the library's line number `step`. False if it has fewer."""
    lines = iter(range(step))

    def tracer(frame, event, argument):
        if frame.f_globals.get("__name__", "").split(".")[0] not in ("autograd", "nn"):
            return None
        if event == "line" and next(lines, None) is None:
            raise KeyboardInterrupt
        return tracer

    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        function()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False
