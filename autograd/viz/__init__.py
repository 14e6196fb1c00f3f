"""Pictures and written derivations of a `Graph`.

`picture/` holds the stages of `draw`, and `derivation/` those of `explain`.
"""

from autograd.viz.drawing import Drawing, draw
from autograd.viz.explanation import Explanation, explain
from autograd.viz.player import Player

__all__ = ["Drawing", "Explanation", "Player", "draw", "explain"]
