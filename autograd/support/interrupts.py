"""Keep Ctrl-C from leaving half of an update."""

from collections.abc import Callable


def complete(write: Callable[[], object]) -> None:
    """Call `write`, and again if it is interrupted. Calling it twice must do no harm."""
    try:
        write()
    except KeyboardInterrupt:
        write()
        raise
