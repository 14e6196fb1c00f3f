"""The code in the README, the docs and the notebooks runs, and prints what they say it does.

A page states output in a comment after a top-level `print(...)`, or in a text block right after
the code. `...` stands for anything.
"""

import ast
import doctest
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\s*```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
MARK = "--- end of statement ---\n"


def blocks(page):
    """(code, the text block after it), but for code that needs a peer that is not installed."""
    return [
        (code, text)
        for code, text in BLOCK.findall(page.read_text("utf-8"))
        if all(find_spec(peer) for peer in ("torch", "jax") if f"import {peer}" in code)
    ]


def statements(code):
    """(source, the output that its comment states) for each top-level statement."""
    lines, start = code.splitlines(keepends=True), 0
    for node in ast.parse(code).body:
        rest = lines[node.end_lineno - 1].encode()[node.end_col_offset :].decode().strip()
        prints = ast.get_source_segment(code, node).startswith("print(")
        yield "".join(lines[start : node.end_lineno]), rest.removeprefix("# ") if prints else ""
        start = node.end_lineno


def disagreements(page, folder):
    """Run a page's code, and return (stated, printed) wherever the two differ."""
    sources = [source for code, _ in blocks(page) for source, _ in statements(code)]
    script = "".join(f"{source}print({MARK!r}, end='')\n" for source in sources)
    (folder / "page.py").write_text(script, "utf-8")
    command = [sys.executable, "-X", "utf8", "page.py"]
    result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    outputs, pairs = iter(result.stdout.split(MARK)), []
    for code, text in blocks(page):
        own = [(comment, next(outputs)) for _, comment in statements(code)]
        pairs += [*own, (text, "".join(output for _, output in own))]
    agree, flags = doctest.OutputChecker().check_output, doctest.ELLIPSIS
    return [(a, b) for a, b in pairs if a and not agree(a.strip(), b.strip(), flags)]


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda path: path.name)
def test_a_pages_code_runs_and_prints_what_the_page_says(page, tmp_path):
    assert disagreements(page, tmp_path) == []


def test_a_wrong_number_on_a_page_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(1)  # 1\nprint(2)  # 3\n```\n\n```text\n1\n4\n```\n")
    assert disagreements(page, tmp_path) == [("3", "2\n"), ("1\n4\n", "1\n2\n")]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_a_pages_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_runs_alone_and_shows_the_same_when_a_cell_runs_twice(path, tmp_path):
    def shown(cell):
        """Its printed text, and its pictures and other results. Progress bars do not count."""
        text = "".join(o.text for o in cell.outputs if o.get("name") == "stdout")
        return text, [o.data for o in cell.outputs if "data" in o]

    def kinds(cell):
        text, results = shown(cell)
        return bool(text), [sorted(result) for result in results]

    stored = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    twice = [nbformat.v4.new_code_cell(cell.source) for cell in stored for _ in range(2)]
    cells = nbclient.execute(nbformat.v4.new_notebook(cells=twice), cwd=tmp_path).cells
    for before, first, second in zip(stored, cells[::2], cells[1::2]):
        assert kinds(first) == kinds(before), first.source
        assert shown(first) == shown(second) or "check_gradients" in first.source, first.source
