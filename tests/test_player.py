import math
import re

import pytest
from browser import browser, needs_chromium  # noqa: F401
from pictures import GALLERY, LABELS, NUMBER, groups, lines, loss_of

import autograd as ag
from autograd import Value, draw

pytestmark = needs_chromium
PHONE, PROJECTOR = {"width": 390, "height": 720}, {"width": 1280, "height": 720}
# What a viewer has at each step.
WALK = """() => [...Array(+slider.max + 1).keys()].map((at) => {
  show(at);
  const view = stage.getBoundingClientRect(), caption = byId("caption");
  const inView = (part) => {
    const box = part.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
    return view.left < x && x < view.right && view.top < y && y < view.bottom;
  };
  const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent);
  return {
    caption: caption.textContent,
    texts: texts.map((text) => text.textContent),
    inView: !at || [...svg.querySelectorAll(".focus, .focus text")].some(inView),
    isWhole: caption.scrollWidth <= innerWidth
      && caption.getBoundingClientRect().bottom <= view.top,
    size: Math.min(...texts.map((text) => text.getAttribute("font-size") * text.getScreenCTM().a)),
    top: view.top,
  };
})"""


@pytest.fixture
def play(browser, tmp_path):  # noqa: F811
    """Open a drawing or a page. The test fails if it logs anything or asks for another file."""
    page, problems, path = browser.new_page(offline=True), [], tmp_path / "player.html"
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or problems.append(request))

    def open_page(content, screen=PROJECTOR):
        path.write_text(content, "utf-8") if isinstance(content, str) else content.save(path)
        page.set_viewport_size(screen)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not problems


def product():
    x, y, z = Value(2, "x"), Value(3, "y"), Value(5, "z")
    return (x * y) * (x * z)


def colour(page, selector, paint):
    found = page.eval_on_selector(selector, f"part => getComputedStyle(part).{paint}")
    return [int(channel) for channel in re.findall(r"\d+", found)]


@pytest.mark.parametrize("screen", [PHONE, PROJECTOR], ids=["phone", "projector"])
@pytest.mark.parametrize("name", ["sigmoid_neuron", "two_three_two", "eight_layers"])
def test_every_step_is_legible_and_in_view_with_its_whole_caption(play, screen, name):
    page = play(draw(GALLERY[name]()), screen)
    steps = page.evaluate(WALK)
    assert all(step["inView"] and step["isWhole"] and step["size"] >= 13.99 for step in steps)
    assert len({step["top"] for step in steps}) == 1
    slider = page.locator("#slider").bounding_box()
    assert slider["width"] > 300 and slider["x"] + slider["width"] <= screen["width"]


def test_a_small_graph_fills_the_window(play):
    assert play(draw(product())).locator("svg").bounding_box()["width"] > 1200


def test_the_buttons_the_slider_and_the_keys_move_one_position(play):
    page = play(draw(product()))
    page.fill("#slider", "3")
    page.focus("#slider")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#position") == "Forward 4 / 12"
    page.click("#next")
    assert page.text_content("#position") == "Backward 5 / 12"
    page.click("#back")
    assert page.text_content("#caption") == "L = 6 × 10 = 60"
    page.keyboard.press("Home")
    page.keyboard.press("ArrowLeft")
    assert page.text_content("#position") == "Start 0 / 12"
    assert page.locator("#n0").text_content().split() == ["n0", "x"]


def test_a_repeat_fills_up_branch_by_branch_in_the_colour_of_its_running_sum(play):
    x = Value(2, "x")
    page, seen = play(draw(x * -1 + x * 5)), {}
    for _ in range(int(page.get_attribute("#slider", "max"))):
        page.keyboard.press("ArrowRight")
        red, _, blue = colour(page, "#a_n1_sum text", "fill")
        seen[page.text_content("#a_n1_sum text")] = "orange" if red > blue else "blue"
    assert [*seen] == ["", "−1 + ?", "−1 + 5 = ?", "−1 + 5 = 4"]
    assert (seen["−1 + ?"], seen["−1 + 5 = 4"]) == ("orange", "blue")


def test_a_wire_is_hidden_behind_its_numbers_only_once_there_are_any(play):
    page = play(draw(GALLERY["mazur"]()))
    patches = page.locator(".edge > polygon[stroke=none]")
    opacities = "patches => patches.map((patch) => patch.getAttribute('opacity')).sort().join('')"
    assert patches.evaluate_all(opacities) == "001111"  # four weights, and two outputs' gradients
    page.keyboard.press("End")
    assert patches.evaluate_all(opacities) == "111111"


@pytest.mark.parametrize("name", ["mazur", "xor", "four_eight_eight_three"])
def test_by_neuron_each_number_in_a_caption_can_be_seen(play, name):
    for step in play(draw(GALLERY[name]())).evaluate(WALK):
        seen = {text.lstrip("−") for text in NUMBER.findall(" ".join(step["texts"]))}
        said = {text.lstrip("−") for text in NUMBER.findall(step["caption"])}
        assert said <= seen or step["caption"].endswith("itself is 1."), step["caption"]


def test_by_neuron_it_steps_through_the_slope_and_then_through_each_weight(play):
    captions = [step["caption"] for step in play(draw(GALLERY["mazur"]())).evaluate(WALK)]
    at = captions.index("δ of o₁ = ∂L/∂o₁ × σ′ = 0.741 × 0.187 = 0.138")
    assert captions[at + 1] == "∂L/∂w₁₁ = δ × y₁ = 0.138 × 0.593 = 0.0822"


@pytest.mark.parametrize(
    ("detail", "grads"),
    [
        *((detail, "computed") for detail in ("op", "neuron", "layer")),
        *(("neuron", grads) for grads in ("stored", "local", "blank", None)),
    ],
)
def test_it_ends_as_the_still_picture(play, detail, grads):
    drawing = draw(loss_of([2, 2, 1])[0] * 2, detail, grads)
    page = play(drawing)
    page.keyboard.press("End")
    assert page.locator("svg text").all_text_contents() == lines(drawing, "graph")[0]
    assert not page.locator(".waiting").count()


def test_steps_are_the_players_steps_as_pictures_with_one_layout(play, tmp_path):
    drawing = draw(product(), legend=False)
    walked, steps = play(drawing).evaluate(WALK), drawing.steps()
    for seen, step in zip(walked, steps, strict=True):
        texts = lines(step, "graph")[0]
        drawn = [text for some in lines(step) + lines(step, "edge") for text in some]
        assert sorted(drawn) == sorted(seen["texts"]) and seen["caption"] in " ".join(texts)
    frames = {re.search('viewBox="(.*?)"', step._repr_svg_())[1] for step in steps}
    wires = {str([e.find("{*}path").get("d") for e in groups(step, "edge")]) for step in steps}
    assert len(frames) == len(wires) == 1
    steps[3].save(tmp_path / "3.pdf")
    assert (tmp_path / "3.pdf").read_bytes().startswith(b"%PDF")


def test_the_step_that_makes_a_nan_marks_it(play):
    page = play(draw(Value(-1, "x").log() * 2))
    before = colour(page, "#n1 > ellipse", "stroke")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#caption") == "log(−1) = NaN"
    assert before != colour(page, "#n1 > ellipse", "stroke") == [176, 0, 79]


def test_a_dark_theme_has_light_text_on_a_dark_picture(play):
    page = play(draw(product()))
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("html.dark")
    assert (
        max(colour(page, ".graph > polygon", "fill") + colour(page, "#n0 > *[fill]", "fill")) < 80
    )
    assert min(colour(page, "#n0 text", "fill") + colour(page, "#caption", "color")) > 200


def test_after_the_browsers_back_the_slider_is_in_step(play):
    page = play(draw(product()))
    page.fill("#slider", "7")
    page.goto("about:blank")
    page.go_back()
    assert page.text_content("#position").split()[1] == page.input_value("#slider")


def test_labels_stay_text(play):
    steps = play(draw(ag.add_n([Value(math.pi, label) for label in LABELS]), "op")).evaluate(WALK)
    assert {*LABELS} <= {*steps[-1]["texts"]}
    for label, step in zip(LABELS, steps[-len(LABELS) :]):
        assert label in step["caption"]


def test_players_in_a_notebook_keep_apart_follow_its_theme_and_hand_its_keys_back(play):
    cell = '<div class="jp-Cell" tabindex="0" onkeydown="keys.push(event.key)">{}</div>'
    player = cell.format(draw(Value(1, '"</iframe>') * 2).player()._repr_html_())
    start = '<meta charset="utf-8"><script>keys = []</script><body data-jp-theme-light="false">'
    page = play(start + player * 2)
    first, second = page.frames[1:]
    for key in ("Shift+Enter", "Escape"):
        first.click("#next")
        page.keyboard.press(key)
        assert page.evaluate("document.activeElement.className") == "jp-Cell"
    assert page.evaluate("keys") == ["Enter", "Escape"]
    assert (first.input_value("#slider"), second.input_value("#slider")) == ("2", "0")
    assert first.text_content("#n0 text") == '"</iframe>' and first.locator("html.dark").count()
    assert first.evaluate("stage.scrollHeight <= stage.clientHeight")
    assert not page.locator("img").first.is_visible()
