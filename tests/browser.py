"""Chromium for the tests of pictures and of the player."""

import shutil
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="these tests need playwright")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="these tests need chromium on the PATH")
OVERLAPS = Path(__file__).with_name("overlaps.js").read_text("utf-8")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


def overlaps(page, drawing):
    page.set_content(drawing._repr_svg_())
    return page.evaluate(OVERLAPS)
