"""Why a network does not learn.

`units` finds the layers in the graph, `signs` judges them, `rates` tries learning rates, `notes`
adds remarks, and `report` holds the result. `diagnose` is the way in.
"""
