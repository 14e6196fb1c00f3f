"""Pictures and written derivations of a `Graph`.

A picture is made in stages. `collapse` says which nodes share a box, and `scene` what the boxes and
wires say. `mesh` or `flow` lays them out, `choosing` keeps the first result that is legible, and
`style` writes it as DOT. `steps` and `player` go through it a number at a time.
"""

from autograd.viz.drawing import Drawing, draw
from autograd.viz.explanation import Explanation, explain
from autograd.viz.player import Player

__all__ = ["Drawing", "Explanation", "Player", "draw", "explain"]
