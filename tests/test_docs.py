"""The code in the README, the docs and the notebooks runs, and the links lead somewhere."""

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


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda path: path.name)
def test_a_pages_code_runs(page, tmp_path):
    code = [block for block in blocks(page) if "import torch" not in block or find_spec("torch")]
    (tmp_path / "page.py").write_text("\n".join(code), "utf-8")
    command = [sys.executable, "-X", "utf8", "page.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_a_pages_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_runs_alone_and_is_stored_with_its_outputs(path, tmp_path):
    def shows_something(notebook):
        return [
            any(o.get("name") != "stderr" for o in cell.get("outputs", []))
            for cell in notebook.cells
        ]

    stored = nbformat.read(path, as_version=4)
    fresh = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path)
    assert shows_something(fresh) == shows_something(stored)
