"""The LaTeX of a derivation goes through real engines: KaTeX in Chromium, and pdfLaTeX."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

import autograd as ag
from autograd import Value, explain, ops
from autograd.backward import topological_order
from autograd.support.grouping import neuron_of

KATEX = Path("/usr/share/javascript/katex/katex.min.js")  # Debian's libjs-katex
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
GALLERY = runpy.run_path(str(Path(__file__).parent.parent / "docs" / "gallery.py"))["GALLERY"]
LABELS = ["|x|", "w{1", "a<b", "<b>", "a&amp;b", r"\nu", "dir\\", "L1:w0", '"q"', "}", "[a]", "*"]
LABELS += ["</script>", "a_b$%", r"\N \G \\", "it's", "x^2~#", "$$", "{}", r"\end{align*}", "a\nb"]
LABELS += [
    r"\input{x}",
    "θ₁",
    "₁",
    "²x²",
    "x₁′",
    "x′²",
    "^²",
    "ŷ",
    "a + b",
    "2",
    "é",
    "%s @",
    "x²₁³",
]
LABELS += ["net(a", "a--b", "`x`", "ε", "x\u3000y", "x₁ ₂"]


def first_weights(root):
    """The rows of weights of the layer that comes first in a graph, if it has one."""
    sums = [x for x in topological_order([root]) if x.operation is ops.dot and neuron_of(x)]
    rows = {neuron_of(x): x for x in sums if neuron_of(x).layer is neuron_of(sums[0]).layer}
    return [ops.split_dot(x.inputs)[0] for x in rows.values()]


def gallery():
    for figure in GALLERY.values():
        if isinstance(root := figure(), Value):
            yield explain(root, topological_order([root])[0], lr=0.5)
            if rows := first_weights(root):
                yield explain(root, rows, lr=0.5)


def labelled(label):
    x, f = Value(2, label), ag.primitive(label, abs, lambda y, x: float(x > 0))
    return explain(f(x) ** 3 * x, x, lr=1)


def oddities():
    yield from map(labelled, LABELS)
    for op in ops.TABLE.values():
        for at in (0.5, 0.0, -1e-9):
            xs = [Value(at + i, name) for i, name in enumerate("abc"[: op.arity or 3])]
            yield explain(op(*xs) ** 2, xs[-1])
    yield explain(Value(1), Value(2, "$"))


@pytest.fixture(scope="module")
def katex():
    """A function that typesets a list of formulas, and returns the text that each then shows."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (CHROMIUM and KATEX.exists()):
        pytest.skip("this needs chromium, and KaTeX from the package libjs-katex")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.set_content("<!doctype html>")
        page.add_script_tag(path=KATEX)
        script = """formulas => formulas.map(formula => {
            const box = document.createElement("div");
            katex.render(formula, box, {displayMode: true, output: "mathml", strict: "ignore"});
            box.querySelector("annotation").remove();
            return box.textContent;
        })"""
        yield lambda formulas: page.evaluate(script, formulas)


def test_katex_takes_the_gallery_every_op_and_any_label(katex):
    explanations = [*gallery(), *oddities(), labelled("重み")]
    for_notebooks = [explanation._repr_latex_().strip("$") for explanation in explanations]
    shown = katex([*(explanation.latex for explanation in explanations), *for_notebooks])
    assert all("∂" in text for text in shown)
    with pytest.raises(Exception, match="ParseError"):
        katex([r"\frac{a"])


@pytest.mark.parametrize("label", [r"\nu", r"\input{x}", "a_b$%", "<b>", "a&amp;b", "w{1", "重み"])
def test_a_label_is_shown_as_that_very_text(katex, label):
    [shown] = katex([labelled(label).latex])
    assert label in shown and label in str(labelled(label))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="this needs pdflatex on the PATH")
def test_pdflatex_takes_the_gallery_every_op_and_any_label(tmp_path):
    body = "\n".join(explanation.latex for explanation in [*gallery(), *oddities()])
    preamble = r"\documentclass{article}\usepackage{amsmath}\allowdisplaybreaks\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}\n", "utf-8")
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "-draftmode", "all.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, (tmp_path / "all.log").read_text("latin-1")[-1500:]


@pytest.mark.parametrize("label", ["<b>", "</p>", "<a href=x>", "<!--", "&lt;", "&#60;", "$$"])
def test_a_label_is_no_markup_in_a_page_that_holds_the_latex(label):
    latex = labelled(label)._repr_latex_()[2:-2]
    assert not re.search(r"<[a-z/!]|&(#\d+|[a-z]+);|(?<!\\)\$", latex)


def test_the_latex_is_what_a_person_would_write():
    x, w = Value(2, "x₁"), Value(3, "θ")
    y = w * w / x
    y.label = "y"
    assert explain(y, x).latex.splitlines() == [
        r"\begin{align*}",
        r"&\textbf{Forward} \\",
        r"x_{1} &= 2, \quad \theta = 3 \\",
        r"y &= \frac{\theta \cdot \theta}{x_{1}} = 4.5 \\",
        r"&\textbf{Backward} \\",
        r"\frac{\partial y}{\partial x_{1}} &= -\frac{\theta^{2}}{x_{1}^{2}} = -\frac{3^{2}}{2^{2}}"
        " = -2.25",
        r"\end{align*}",
    ]
