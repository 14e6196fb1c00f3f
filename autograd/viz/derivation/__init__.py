"""How `explain` turns a graph into mathematics.

`terms` reads the graph as a person would, and `idioms` spots the losses in it. `symbols` names the
terms and writes each one's formula and slopes, which `spelling` and `algebra` tidy, and which
`typesetting` prints. `steps` derives the gradient of one Value. `layers` finds the uses of a weight
matrix, and `matrices` derives their gradients, in `grids`. `page` lays either out.
"""
