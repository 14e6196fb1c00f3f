"""Pictures and written derivations of a `Graph`.

`scene` decides what a picture holds, `style` how it looks, and `player` how it is stepped through.
"""

from autograd.viz.drawing import Drawing, draw
from autograd.viz.explanation import Explanation, explain
from autograd.viz.player import Player

__all__ = ["Drawing", "Explanation", "Player", "draw", "explain"]
