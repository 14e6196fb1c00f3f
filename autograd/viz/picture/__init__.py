"""A picture is made in stages.

1. `collapse` says which nodes share a box.
2. `scene` makes the boxes and wires of `parts`, and `boxes` and `wires` write their text.
3. `mesh` lays out a network, and `flow` anything else.
4. `choosing` keeps the first result that is legible on a slide.
5. `style` writes it as DOT, whole or at one of its `steps`, and `rendering` hands that to Graphviz.
"""
