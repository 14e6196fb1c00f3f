"""Read a drawing's SVG as a viewer would."""

import re
import runpy
from pathlib import Path
from xml.etree import ElementTree

import pytest

import nn

GALLERY = runpy.run_path(Path(__file__).parent.parent / "docs" / "gallery.py")["GALLERY"]
LABELS = ["|x|", "w{1", "a<b", "<b>", "a&amp;b", r"\nu", "dir\\", "L1:w0", '"q"', "重\u3000み"]
LABELS += ["</script>", "a_b$%", r"\N \G \\", "it's", "<!--", "]]>", "x^2~#", "$svg", "{}", "&#45;"]
NUMBER = re.compile(r"−?\d+(?:\.\d+)?(?:e−?\d+)?", re.ASCII)


def groups(drawing, kind):
    """The SVG's boxes ("node"), its wires ("edge"), or the whole "graph"."""
    svg = ElementTree.fromstring(drawing._repr_svg_())
    found = [group for group in svg.iterfind(".//{*}g") if group.get("class") == kind]
    return [group for group in found if group.get("id") not in ("key", "caption")]


def lines(drawing, kind="node"):
    texts = (
        [text.text for text in group.iterfind(".//{*}text")] for group in groups(drawing, kind)
    )
    return [[text for text in some if text.strip()] for some in texts]


def box(drawing, start, kind="node"):
    [found] = [texts for texts in lines(drawing, kind) if any(t.startswith(start) for t in texts)]
    return found


def numbers(text):
    return [float(found.replace("−", "-")) for found in NUMBER.findall(text.replace("− ", "−"))]


def last_number(text):
    return numbers(text)[-1]


def near(expected):
    return pytest.approx(expected, rel=6e-3, abs=1e-300)


def text_on_a_slide(drawing):
    """The size in pixels of the smallest text, when the picture is fitted to 1280 by 720."""
    svg = ElementTree.fromstring(drawing._repr_svg_())
    *_, width, height = map(float, svg.get("viewBox").split())
    smallest = min(float(text.get("font-size")) for text in svg.iterfind(".//{*}text"))
    return smallest * min(1280 / width, 720 / height)


def loss_of(sizes, **options):
    model = nn.MLP(sizes, seed=0, **options)
    row, targets = [0.3 + 0.5 * i / sizes[0] for i in range(sizes[0])], [1] * sizes[-1]
    return nn.half_squared_error(model(row), targets), model, nn.deltas(model, row, targets)
