"""On a slide, text is at least 14 px, and crosses no border, text or wire but its own."""

import random

import pytest
from browser import browser, needs_chromium, overlaps  # noqa: F401
from pictures import GALLERY, text_on_a_slide

import nn
from autograd import Value, draw

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def page(browser):  # noqa: F811
    return browser.new_page()


@pytest.mark.parametrize("name", GALLERY)
def test_a_figure_of_the_gallery_is_legible(page, name):
    drawing = draw(GALLERY[name]())
    assert text_on_a_slide(drawing) >= 14
    assert overlaps(page, drawing) == []


@pytest.mark.parametrize("seed", range(16))
def test_a_random_network_is_legible(page, seed):
    assert_legible(page, seed)


def assert_legible(page, seed):
    choose = random.Random(seed)
    sizes = [choose.randint(1, choose.choice([3, 5, 12])) for _ in range(choose.randint(2, 6))]
    activation = choose.choice(["sigmoid", "tanh", "relu", "linear"])
    model = nn.MLP(sizes, activation=activation, bias=choose.random() < 0.8, seed=seed)
    rows = [[choose.gauss(0, 3) for _ in range(sizes[0])] for _ in range(choose.choice([1, 1, 3]))]
    first, *rest = [nn.half_squared_error(model(row), [1] * sizes[-1]) for row in rows]
    grads = choose.choice(["computed", "computed", "computed", "blank", "local", None])
    drawing = draw(model) if seed % 8 == 7 else draw(sum(rest, first), grads=grads)
    assert text_on_a_slide(drawing) >= 14
    assert overlaps(page, drawing) == []


@pytest.mark.parametrize("letter", ["w", "i", "重"])
def test_a_long_label_fits_its_box_and_its_wire(page, letter):
    y = Value(1, letter * 60) * 2
    y.label = letter * 60
    assert overlaps(page, draw(y.exp())) == []


def test_an_opened_network_and_a_folded_chain_keep_their_text_clear(page):
    y = x = Value(1, "x")
    for _ in range(30):
        y = y.sin()
    chain = draw(y + x)
    assert text_on_a_slide(chain) >= 14
    assert overlaps(page, chain) == overlaps(page, draw(GALLERY["mazur"](), "op")) == []


def test_text_that_crosses_something_is_noticed(page):
    drawing = draw(Value(1, "a long name") * 2)
    drawing.digraph.node("n0", width="0.3")
    assert "a long name crosses n0" in overlaps(page, drawing)
