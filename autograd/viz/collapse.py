"""Which nodes share a box: none, those of a neuron or a layer, or those far from the root."""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

from autograd.viz.graph import Edge, Graph, Node

NEAR_NODES, NEAR_DEPTH, NEAR_OPERANDS = 24, 7, 6  # how much of a big graph is shown


class Place(NamedTuple):
    """Nodes with equal places are drawn as one box."""

    kind: str  # "node", "hidden", "input", "repeat", "neuron", "layer" or "op"
    layer: int = 0  # for an input, minus the layer that it feeds
    position: int = 0


Places = dict[Node, Place]  # constants have no place: they are written inside their op


def by_op(graph: Graph) -> Places:
    """Each node in a box of its own."""
    return {n: Place("node", 0, i) for i, n in enumerate(graph.nodes) if not n.is_constant}


def near_root(graph: Graph) -> Places:
    """The nodes nearest the root, and one box for all the rest.

    A node is shown only once all of its uses are, so every sum in sight is whole.
    """
    places = dict.fromkeys((n for n in graph.nodes if not n.is_constant), Place("hidden"))
    uses_shown: Counter[Node] = Counter()
    queue = deque([(graph.nodes[-1], 1)])
    for position in range(NEAR_NODES):
        if not queue:
            break
        node, depth = queue.popleft()
        places[node] = Place("node", 0, position)
        for source in [e.source for e in node.inputs if e.source in places][:NEAR_OPERANDS]:
            uses_shown[source] += 1
            if uses_shown[source] == len(source.outputs) and depth < NEAR_DEPTH:
                queue.append((source, depth + 1))
    return places


def by_group(graph: Graph, detail: str) -> Places:
    """A box for each "neuron" or "layer", which holds it for every row of a batch."""
    places: Places = {}
    apart = detail == "neuron"
    for node in graph.nodes:
        sources = [places[edge.source] for edge in node.inputs if edge.source in places]
        latest = max((p for p in sources if p.layer > 0), key=lambda p: p.layer, default=None)
        feeds = next((edge for edge in node.outputs if edge.target.group), None)
        if node.group:
            places[node] = Place(detail, node.group.layer, node.group.neuron * apart)
        elif latest and node.is_repeat and feeds and latest.kind == detail:
            places[node] = latest._replace(kind="repeat") if apart else latest
        elif latest:
            places[node] = Place("op", latest.layer)
        elif feeds and feeds.target.group and not node.is_constant:
            kind = "repeat" if apart and node.is_repeat else "input"
            places[node] = Place(kind, -feeds.target.group.layer, feeds.index * apart)
    for node in reversed(graph.nodes):  # what no layer feeds, such as a target, joins its user
        if node not in places and not node.is_constant:
            places[node] = places[node.outputs[0].target]
    return {node: places[node] for node in graph.nodes if node in places}


def bundles(graph: Graph, places: Places) -> list[list[Edge]]:
    """The edges that leave a box. Those between two single nodes stay apart; the others merge."""
    found = defaultdict(list)
    for edge in graph.edges:
        source, target = places.get(edge.source), places[edge.target]
        if source and source != target:
            apart = source.kind == target.kind == "node"
            found[source, target, edge.index * apart].append(edge)
    return [*found.values()]
