"""The player: one web page that steps through both passes, over a layout that stands still."""

import json
from base64 import b64encode
from collections.abc import Callable
from html import escape
from importlib.resources import files
from string import Template

from autograd.viz.picture.parts import FAULT, INK, NEGATIVE, NORM, PLAIN, POSITIVE
from autograd.viz.picture.scene import Scene
from autograd.viz.picture.steps import ALWAYS, steps
from autograd.viz.picture.style import BLUE, BORDER, GREEN, GREY, PAPER, VIOLET, YELLOW

DARK = {  # what each colour turns into on a dark page
    PAPER: "#111111",
    INK: "#eeeeee",
    PLAIN: "#aaaaaa",
    BORDER: "#999999",
    POSITIVE: "#6cb8ff",
    NEGATIVE: "#ff9d57",
    NORM: "#c3a6ff",
    FAULT: "#ff6fae",
    GREEN: "#1d3523",
    VIOLET: "#2c2542",
    GREY: "#2b2b2b",
    YELLOW: "#463c0e",
    BLUE: "#192f45",
}


class Player:
    """A page that needs no network, as `.html`. It shows itself in a notebook."""

    def __init__(self, scene: Scene, svg: str, still: Callable[[], bytes]) -> None:
        data = {
            "steps": [step._asdict() for step in steps(scene)],
            "always": ALWAYS,
            "coloured": [wire.id for wire in scene.wires if wire.flow],
        }
        dark = "\n  ".join(
            f'.dark [{paint}="{light}"] {{ {paint}: {colour}; }}'
            for light, colour in DARK.items()
            for paint in ("fill", "stroke")
        )
        page = Template(files("autograd.viz").joinpath("player.html").read_text("utf-8"))
        script = json.dumps(data).replace("<", r"\u003c")
        self.html = page.substitute(svg=svg, data=script, dark=dark, fault=FAULT)
        self._still = still

    def _repr_html_(self) -> str:
        """A frame keeps each player's ids and keys to itself."""
        look = "width: 100%; height: 480px; border: 0"
        frame = f'<iframe title="Player" style="{look}" srcdoc="{escape(self.html)}"></iframe>'
        # A notebook that is not yet trusted drops the frame and the style, and so shows the still.
        source = f"data:image/png;base64,{b64encode(self._still()).decode()}"
        still = f'<img class="player-still" alt="The finished picture" src="{source}">'
        return f"<style>iframe + .player-still {{ display: none }}</style>{frame}{still}"

    def __repr__(self) -> str:
        return "<Player: show it in a notebook, or save the drawing as .html>"
