"""How `explain` turns a graph into mathematics.

`terms` reads the graph as a person would, and `idioms` spots the losses in it. `symbols` names the
terms and writes each one's formula and slopes, which `algebra` tidies and `typesetting` prints.
`steps` derives the gradient of one Value, and `matrices` those of a layer. `page` lays them out.
"""
