"""Choose a picture: the finest one whose numbers can be read on a slide."""

from collections.abc import Iterator
from itertools import islice

from autograd.viz.graph import Graph
from autograd.viz.picture.collapse import (
    Collapse,
    Places,
    around,
    by_op,
    groups_with_neurons,
    near_root,
)
from autograd.viz.picture.flow import flow_layout
from autograd.viz.picture.geometry import Sizes
from autograd.viz.picture.mesh import mesh_layout
from autograd.viz.picture.parts import Options, only_copies
from autograd.viz.picture.scene import Scene
from autograd.viz.picture.style import Picture

WORTH_TRYING = (100, 260)  # the most boxes and wires that "auto" lays out
DRAWABLE = (200, 400)  # and that any detail does: the time for a layout grows steeply
TOLERABLE = 0.5  # a picture this much too small is still better than one with nodes hidden


def choose(graph: Graph, options: Options) -> Picture:
    """The first candidate that is legible, or else the most legible."""
    is_auto = options.detail == "auto"
    most_boxes, most_wires = WORTH_TRYING if is_auto else DRAWABLE
    tried, needs = [], ""
    for places, choice in _candidates(graph, options):
        boxes = len(set(places.values()))
        if boxes > most_boxes:
            needs = f"{boxes:,} boxes"
            continue
        scene = Scene(graph, places, choice)
        if is_auto and scene.repeats_a_neuron:  # by layer, the shared weights can be seen
            continue
        if len(scene.wires) > most_wires:
            needs = f"{len(scene.wires):,} wires"
            continue
        tried.append(_picture(scene))
        if _scale(tried[-1]) >= 1:
            break
    best = max(reversed(tried), key=_scale, default=None)
    if best and (not is_auto or _scale(best) >= TOLERABLE or options.model):
        return best
    if is_auto and not options.model:
        return _picture(Scene(graph, near_root(graph), options._replace(detail="op")))
    has_coarser = options.detail != "layer" and any(node.group for node in graph.nodes)
    coarser = 'detail="layer" or ' * has_coarser
    raise ValueError(
        f"this graph is too big to draw by {options.detail}: it needs {needs}, and the limits are "
        f'{DRAWABLE[0]} boxes and {DRAWABLE[1]} wires. Use {coarser}detail="auto", or draw an '
        "earlier Value"
    )


def _candidates(graph: Graph, options: Options) -> Iterator[tuple[Places, Options]]:
    for detail in _details(graph, options):
        choice = options._replace(detail=detail)
        if detail == "op":
            yield by_op(graph), choice
            continue
        if detail == "group":
            yield _places(graph, choice, merge=False), choice
        places = _places(graph, choice, merge=True)
        yield places, choice
        if detail == "neuron":
            yield places, choice._replace(brief=True)


def _details(graph: Graph, options: Options) -> list[str]:
    entries = {node.entry for node in graph.nodes if node.rule}
    kinds = {outer.part.kind for entry in entries for outer in around(entry)}
    if options.detail in ("neuron", "layer") and not any(node.group for node in graph.nodes):
        raise ValueError(f'this graph has no {options.detail}s from nn: use detail="op" or "auto"')
    if options.detail != "auto":
        return [options.detail]
    if "neuron" not in kinds and "group" in kinds:
        return ["group"]
    if "neuron" not in kinds:  # each op needs a box, so a long graph need not be tried
        steps = (node for node in graph.nodes if node.rule and not only_copies(node))
        return [] if any(islice(steps, WORTH_TRYING[0], None)) else ["op"]
    if groups_with_neurons(graph) and not options.model:
        return ["group", "neuron", "layer"]
    return ["neuron", "layer"]


def _places(graph: Graph, options: Options, merge: bool) -> Places:
    places = Collapse(graph, options.detail, merge).places
    if options.model:  # no gradients are added up, and the root only gathers the outputs
        for node in graph.nodes:
            if node in places and places[node].kind == "repeat":
                places[node] = places[node.inputs[-1].source]
        del places[graph.nodes[-1]]
    return places


def _picture(scene: Scene) -> Picture:
    """Neurons are circles, unless boxes, which take less room, are all that fits."""
    scene.write()
    has_circles = scene.options.detail == "neuron" and not scene.options.brief
    picture = _laid_out(scene, has_circles)
    if has_circles and _scale(picture) < 1:
        picture = max(picture, _laid_out(scene, False), key=_scale)
    return picture


def _laid_out(scene: Scene, round_neurons: bool) -> Picture:
    sizes = Sizes(scene, round_neurons)
    layout = mesh_layout(scene, sizes) or flow_layout(scene, sizes)
    if layout and not scene.has_weights and scene.order_branches(layout.labels):
        sizes = Sizes(scene, round_neurons)  # a sum in another order has another width
        layout = flow_layout(scene, sizes)
    return Picture(scene, sizes, layout)


def _scale(picture: Picture) -> float:
    return picture.layout.scale if picture.layout else 0
