import math
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from strategies import points, programs

import autograd as ag
import nn
from autograd import Value, draw

LABELS = ["|x|", "w{1", "a<b", "<b>", "a&amp;b", r"\nu", "dir\\", "L1:w0", '"q"', "重み"]
LABELS += ["</script>", "a_b$%", r"\N \G \\", "it's", "<!--", "]]>", "x^2~#", "$svg", "{}", "&#45;"]


def groups(drawing, kind):
    svg = ElementTree.fromstring(drawing._repr_svg_())
    return [group for group in svg.iterfind(".//{*}g") if group.get("class") == kind]


def lines(drawing, kind="node"):
    """The rendered lines of text of each node, each edge, or the whole "graph"."""
    return [[text.text for text in group.iterfind(".//{*}text")] for group in groups(drawing, kind)]


def box(drawing, start):
    [found] = [texts for texts in lines(drawing) if any(t.startswith(start) for t in texts)]
    return found


def last_number(text):
    return float(text.split()[-1].strip("‖").replace("−", "-"))


def near(expected):
    return pytest.approx(expected, rel=6e-4, abs=1e-300)


def loss_of(sizes, **options):
    model = nn.MLP(sizes, seed=0, **options)
    row, targets = [0.3 + 0.5 * i / sizes[0] for i in range(sizes[0])], [1] * sizes[-1]
    return nn.half_squared_error(model(row), targets), model, nn.deltas(model, row, targets)


def test_a_repeat_shows_its_sum_in_a_shape_of_its_own():
    x, y, z = Value(2, "x"), Value(3, "y"), Value(5, "z")
    drawing = draw((x * y) * (x * z))
    assert box(drawing, "REPEAT") == ["REPEAT", "x = 2", "30 + 30 = 60"]
    assert drawing.digraph.source.count("shape=octagon") == 1


def test_operands_are_told_apart_where_order_matters():
    x = Value(2, "x")
    drawing = draw(x - x)
    assert box(drawing, "REPEAT")[-1] == "1 + (−1) = 0"
    assert box(drawing, "L =")[0] == "① − ②"
    assert lines(drawing, "edge")[1:] == [["①", "← 1"], ["②", "← −1"]]
    assert box(draw(x / Value(4, "y")), "L =")[0] == "x / y"
    assert "①" not in draw(x * x).digraph.source


def test_each_drawing_counts_its_own_branches_and_changes_no_grad():
    x = Value(2)
    h = x * 3
    a = h * h
    b = a + h
    sums = [box(draw(root), "REPEAT")[-1] for root in (a, b, a)]
    assert sums == ["6 + 6 = 12", "6 + 6 + 1 = 13", "6 + 6 = 12"]
    assert [value.grad for value in (x, h, a, b)] == [0, 0, 0, 0]


def test_constants_are_folded_into_their_op():
    drawing = draw(1 - 0.99999 * Value(2, "x") ** 2)
    assert [texts[0] for texts in lines(drawing)] == ["x = 2", "x²", "0.99999 × •", "1 − •"]


@pytest.mark.parametrize("label", LABELS)
def test_a_label_stays_that_very_text(label):
    x = Value(2, label)
    assert [texts[0] for texts in lines(draw(x * 3))] == [f"{label} = 2", f"{label} × 3"]
    assert any(f"gradients of {label} (" in text for text in lines(draw(x), "graph")[0])
    assert box(draw(ag.primitive(label, abs, lambda y, x: 1)(Value(1))), "L =")[0] == f"{label}(•)"


def test_unprintable_and_endless_labels_still_render():
    assert lines(draw(Value(1, "a\n\0\ud800")))[0][0] == r"a\n\x00\ud800 = 1"
    assert lines(draw(Value(1, "w" * 100_000)))[0][0] == "w" * 59 + "… = 1"


def test_a_tiny_gradient_is_not_shown_as_zero():
    assert box(draw(Value(1, "x") * 3e-6), "x =")[-1] == "grad 3e−6"


@pytest.mark.parametrize(
    ("build", "mark"),
    [
        (lambda: Value(-1).log().exp() * 2, "first NaN: log(−1)"),
        (lambda: Value(1000).exp() * 0, "first infinity: exp(1000)"),
        (lambda: Value(0).sqrt() + 1, "first bad gradient: sqrt(0)"),
        (lambda: sum([Value(-1).log()] + [1] * 99), "first NaN: log(−1)"),
        (lambda: nn.MLP([30, 30, 1], seed=0)([math.nan] * 30)[0], "first NaN: repeat(NaN)"),
    ],
)
def test_only_the_first_bad_node_is_marked(build, mark):
    assert box(draw(build()), "first")[0] == mark


def test_colour_gives_the_sign_and_width_the_size():
    drawing = draw(ag.dot([100, 1, -1], [Value(1), Value(1), Value(1)]))
    large, small, negative = (edge.find("{*}path").attrib for edge in groups(drawing, "edge"))
    assert large["stroke"] == small["stroke"] != negative["stroke"]
    assert float(large["stroke-width"]) > 3 * float(small["stroke-width"])
    assert small["stroke-width"] == negative["stroke-width"]
    assert groups(drawing, "graph")[0].find("{*}polygon").get("fill") == "white"


def test_inputs_parameters_and_ops_look_different():
    drawing = draw(nn.Neuron(1, activation="linear", bias=False)([Value(1)]))
    assert len({node.find("*[@fill]").get("fill") for node in groups(drawing, "node")}) == 3


@settings(max_examples=25)
@given(programs, points)
def test_the_leaves_show_what_backward_gives(program, point):
    leaves = [Value(x, name) for x, name in zip(point, "xyz")]
    root = program(*leaves)
    shown = {texts[0][0]: texts[1] for texts in lines(draw(root, "op")) if len(texts) == 2}
    root.backward()
    for leaf in leaves:
        assert last_number(shown.get(leaf.label, "0")) == near(leaf.grad)


def test_stored_gradients_are_shown_as_they_stand_or_not_at_all():
    x = Value(2, "x")
    y = x * 3
    assert box(draw(y, grads="stored"), "x =") == ["x = 2", "grad 0"]
    y.backward()
    y.backward()
    assert box(draw(y, grads="stored"), "x =") == ["x = 2", "grad 6"]
    assert box(draw(y), "x =") == ["x = 2", "grad 3"]
    for detail in ("op", "neuron", "layer"):
        forward = " ".join(lines(draw(loss_of([2, 2, 1])[0], detail, grads=None), "graph")[0])
        assert not re.search("grad|←|δ", forward)


def test_by_neuron_each_wire_carries_delta_times_weight():
    loss, model, deltas = loss_of([4, 8, 3])
    boxes = lines(draw(loss, "neuron"))
    for layer, delta, before, after in zip(model.layers, deltas, "zy", "yo"):
        repeats = sorted(b[1:] for b in boxes if b[0] == "REPEAT" and b[1][0] == before)
        neurons = sorted(b[1:] for b in boxes if b[0] == "sigmoid" and b[1][0] == after)
        assert [last_number(texts[-1]) for texts in neurons] == near(delta)
        assert len(repeats) == len(layer.neurons[0].weights)
        for i, (_value, *numbers) in enumerate(repeats):
            flows = [d * neuron.weights[i].data for d, neuron in zip(delta, layer.neurons)]
            assert [*map(last_number, numbers)] == near([*flows, sum(flows)])


def test_by_layer_the_gradient_is_seen_to_fade():
    loss, model, deltas = loss_of([4] * 9)
    drawing = draw(loss)
    expected = [
        math.hypot(
            *(sum(d * n.weights[i].data for d, n in zip(delta, layer.neurons)) for i in range(4))
        )
        for layer, delta in zip(model.layers, deltas)
    ]
    assert [last_number(text) for [text] in lines(drawing, "edge")][:8] == near(expected)
    widths = [float(e.find("{*}path").get("stroke-width", 1)) for e in groups(drawing, "edge")]
    assert widths == sorted(widths) and widths[-1] > 10 * widths[0]
    loss.backward()
    *_, delta, weights = box(drawing, "layer 1")
    assert last_number(delta) == near(math.hypot(*deltas[0]))
    assert last_number(weights) == near(math.hypot(*(p.grad for p in model.layers[0].parameters())))


@pytest.mark.parametrize(("detail", "boxes"), [("neuron", 2 + 3 + 3 + 1 + 1), ("layer", 4)])
def test_the_rows_of_a_batch_share_their_boxes(detail, boxes):
    model = nn.MLP([2, 3, 1], seed=0)
    outputs = [model([i, Value(1)])[0] for i in range(5)]
    loss = sum(nn.half_squared_error([output], [Value(1)]) for output in outputs)
    drawing = draw(loss, detail)
    assert len(lines(drawing)) == boxes
    flows = [last_number(text) for text in lines(drawing, "graph")[0] if text.startswith("← ‖")]
    assert near(math.hypot(*(output.data - 1 for output in outputs))) in flows


@pytest.mark.parametrize("detail", ["op", "neuron", "layer"])
@pytest.mark.parametrize("grads", ["computed", "stored", None])
def test_unusual_networks_are_drawn_without_complaint(detail, grads, capfd):
    layer, neuron = nn.Layer(2, 2, activation=lambda x: x * x.sigmoid()), nn.Neuron(2)
    row = [Value(1), Value(2)]
    skipped = [a + b for a, b in zip(layer(row), row)]
    decay = sum(p * p for p in layer.parameters())
    for root in (layer(layer(row))[0], neuron(skipped) + decay, decay, neuron.bias, neuron(row)):
        drawing = draw(root, detail, grads)
        assert lines(drawing) and drawing.player().html
    assert not re.search("^(Error|Warning)", capfd.readouterr().err, re.MULTILINE)


@pytest.mark.parametrize(
    ("sizes", "detail"), [([2, 2, 1], "op"), ([4, 8, 3], "neuron"), ([64, 30, 10], "layer")]
)
def test_auto_takes_the_finest_detail_that_is_readable(sizes, detail):
    assert draw(loss_of(sizes)[0]).detail == detail


@pytest.mark.parametrize("total", [sum, ag.add_n])
def test_a_big_graph_shows_the_part_nearest_the_root_and_counts_the_rest(total):
    values = [Value(i) for i in range(2000)]
    drawing = draw(total(values))
    hidden, *shown = sorted(lines(drawing), key=len)
    nodes = 4000 if total is sum else 2001
    assert hidden == [f"{nodes - len(shown):,} nodes hidden"] and 5 < len(shown) < 25
    assert box(drawing, "L =")[1] == "L = 1999000"


def test_too_fine_a_detail_is_refused_with_the_way_out():
    loss = loss_of([64, 30, 10])[0]
    for detail in ("op", "neuron"):
        with pytest.raises(ValueError, match=r'limits are 200 and 400.*detail="layer"'):
            draw(loss, detail)
    x = Value(1)
    with pytest.raises(ValueError, match='Use detail="auto"'):
        draw(ag.add_n([x] * 1000), "op")


def test_bad_options_are_named():
    with pytest.raises(ValueError, match=r"detail is one of .*'ops'"):
        draw(Value(1), "ops")
    with pytest.raises(ValueError, match=r"grads is one of .*True"):
        draw(Value(1), grads=True)
    with pytest.raises(ValueError, match="no layers"):
        draw(Value(1), "layer")


@pytest.mark.parametrize(
    ("suffix", "start"),
    [
        ("svg", b"<?xml"),
        ("png", b"\x89PNG"),
        ("pdf", b"%PDF"),
        ("dot", b"digraph"),
        ("html", b"<!d"),
    ],
)
def test_every_format_is_saved_in_either_case_with_no_dot_program(
    suffix, start, tmp_path, monkeypatch, capfd
):
    monkeypatch.setenv("PATH", "")
    for path in (tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix.upper()}"):
        draw(Value(1, "重み") * 2).save(str(path))
        assert path.read_bytes().startswith(start)
    assert "Error" not in capfd.readouterr().err


def test_a_bad_path_gets_a_clear_error_and_leaves_no_file(tmp_path):
    drawing = draw(Value(1))
    for name in ("x.jpeg", "x"):
        with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf, \.dot, \.html"):
            drawing.save(tmp_path / name)
    with pytest.raises(FileNotFoundError, match=r"no folder .*missing"):
        drawing.save(tmp_path / "missing" / "x.svg")
    assert not [*tmp_path.iterdir()]


def test_a_change_to_the_digraph_is_rendered():
    drawing = draw(Value(1))
    drawing.digraph.node("extra")
    assert ["extra"] in lines(drawing)


def test_the_dot_source_is_the_same_in_every_process():
    code = (
        "import nn, autograd; loss = sum(nn.MLP([2, 3, 2], seed=0)([1, 2]))\n"
        "for detail in 'op', 'neuron', 'layer':\n"
        "    print(ascii(autograd.draw(loss, detail).digraph.source))"
    )
    assert len({subprocess.check_output([sys.executable, "-c", code]) for _ in range(2)}) == 1
