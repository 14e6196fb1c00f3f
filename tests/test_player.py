import shutil

import pytest
from test_drawing import LABELS, last_number, lines, loss_of, near

import autograd as ag
from autograd import Value, draw

playwright = pytest.importorskip("playwright.sync_api", reason="the player needs playwright")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the player needs chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def play(browser, tmp_path):
    """Open a drawing or a page. The test fails if it logs anything or asks for another file."""
    page, problems, path = browser.new_page(offline=True), [], tmp_path / "player.html"
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or problems.append(request))

    def open_page(content):
        path.write_text(content, "utf-8") if isinstance(content, str) else content.save(path)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not problems


def boxes(page):
    return page.eval_on_selector_all(
        ".node", "all => all.map(n => [...n.querySelectorAll('text')].map(t => t.textContent))"
    )


def state(page):
    return page.text_content("#caption"), boxes(page), page.locator(".edge").all_text_contents()


def product():
    x, y, z = Value(2, "x"), Value(3, "y"), Value(5, "z")
    return (x * y) * (x * z)


def test_stepping_back_retraces_stepping_forward_over_a_still_layout(play):
    page = play(draw(product()))
    outlines = "all => all.map(shape => JSON.stringify(shape.getBoundingClientRect()))"
    layout, states = page.eval_on_selector_all(".node > polygon", outlines), [state(page)]
    for _ in range(int(page.get_attribute("#slider", "max"))):
        page.keyboard.press("ArrowRight")
        states.append(state(page))
        assert states[-1] != states[-2]
        assert page.eval_on_selector_all(".node > polygon", outlines) == layout
    page.click("#next")  # there is nothing past the end
    for expected in reversed(states):
        assert state(page) == expected
        page.keyboard.press("ArrowLeft")
    assert state(page) == states[0] and "grad" not in str(states[0]) and "=" not in str(states[0])


def test_the_buttons_the_slider_and_the_keys_move_one_position(play):
    page = play(draw(product()))
    page.fill("#slider", "4")
    page.focus("#slider")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#position") == "Forward 5 / 13"
    page.click("#next")
    assert page.text_content("#position") == "Backward 6 / 13"
    page.click("#back")
    assert page.text_content("#caption") == "• × • gives L = 60"


def test_a_repeat_fills_up_branch_by_branch(play):
    page, seen = play(draw(product())), {}
    for _ in range(13):
        page.keyboard.press("ArrowRight")
        [total] = [texts[-1] for texts in boxes(page) if texts[0] == "REPEAT"]
        seen.setdefault(total, page.text_content("#caption"))
    assert [*seen] == ["", "? + 30", "30 + 30 = 60"]
    assert seen["? + 30"].endswith("gradient 6 × local derivative 5 = 30. The sum so far is 30.")


def test_the_final_numbers_are_those_of_backward(play):
    loss, model, _ = loss_of([2, 2, 2])
    page = play(draw(loss))
    page.keyboard.press("End")
    shown = {texts[0].split(" = ")[0]: texts[-1] for texts in boxes(page)}
    loss.backward()
    for parameter in model.parameters():
        assert last_number(shown[parameter.label]) == near(parameter.grad)


@pytest.mark.parametrize("grads", ["computed", "stored", None])
def test_every_detail_ends_as_the_still_picture(play, grads):
    loss = loss_of([2, 5, 2])[0]
    for root, detail in (
        (loss, "op"),
        (loss, "neuron"),
        (loss, "layer"),
        (sum([loss] * 99), "auto"),
    ):
        drawing = draw(root, detail, grads)
        page = play(drawing)
        page.keyboard.press("End")
        assert boxes(page) == lines(drawing) and not page.locator(".waiting").count()


def test_labels_stay_text(play):
    page = play(draw(ag.add_n([Value(1, label) for label in LABELS])))
    page.keyboard.press("End")
    assert {f"{label} = 1" for label in LABELS} <= {texts[0] for texts in boxes(page)}
    for label in LABELS:
        assert page.text_content("#caption").startswith(f"Back to {label}: ")
        page.keyboard.press("ArrowLeft")


def test_two_players_in_one_notebook_keep_apart_and_fit_their_frames(play):
    player = draw(Value(1, '"</iframe>') * 2).player()
    first, second = play('<meta charset="utf-8">' + player._repr_html_() * 2).frames[1:]
    first.click("#next")
    assert (first.input_value("#slider"), second.input_value("#slider")) == ("1", "0")
    assert boxes(first)[0][0] == '"</iframe> = 1'
    first.wait_for_function("Math.abs(innerHeight - document.body.offsetHeight) < 3")
