import math
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from pictures import GALLERY, LABELS, box, groups, last_number, lines, loss_of, near, numbers
from strategies import points, programs

import autograd as ag
import nn
from autograd import Value, draw, group


def everything(drawing):
    return lines(drawing, "graph")[0]


def test_an_op_picture_has_each_number_once_and_no_scaffolding():
    drawing = draw(GALLERY["repeat"]())
    assert sorted(lines(drawing)) == sorted(
        [["x"], ["REPEAT", "6 + 2 = 8"], ["REPEAT", "3 + 3 = 6"], ["×"], ["× 2"], ["+"], ["y"]]
    )
    wires = [["3", "8"], ["a", "6"], ["b", "2"], ["3"], ["3"], ["9", "1"], ["6", "1"], ["15", "1"]]
    assert sorted(lines(drawing, "edge")) == sorted(wires)


@pytest.mark.parametrize("detail", ["op", "neuron"])
def test_a_repeat_has_one_shape_and_appears_only_where_something_fans_out(detail):
    drawing = draw(loss_of([2, 3, 1])[0], detail)
    assert everything(drawing).count("REPEAT") == drawing.digraph.source.count("=octagon") == 2


def test_operands_are_told_apart_where_order_matters():
    x = Value(2, "x")
    drawing = draw(x - x)
    assert box(drawing, "REPEAT")[-1] == "1 − 1 = 0" and ["① − ②"] in lines(drawing)
    assert ["①", "1"] in lines(drawing, "edge") and ["②", "−1"] in lines(drawing, "edge")
    assert ["x / y"] in lines(draw(x / Value(4, "y")))
    assert "①" not in draw(x * x).digraph.source


def test_each_drawing_counts_its_own_branches_and_changes_no_grad():
    x = Value(2)
    h = x * 3
    a = h * h
    b = a + h
    sums = [numbers(" ".join(box(draw(root), "REPEAT"))) for root in (a, b, a)]
    assert [*map(sorted, sums)] == [[6, 6, 12], [1, 6, 6, 13], [6, 6, 12]]
    assert [value.grad for value in (x, h, a, b)] == [0, 0, 0, 0]


def test_constants_are_folded_into_their_op():
    drawing = draw(1 - 0.99999 * Value(2, "x") ** 2)
    assert lines(drawing) == [["x"], ["( )²"], ["× 0.99999"], ["1 − ( )"], ["L"]]
    assert lines(draw(sum([Value(1, "a"), Value(2, "b")]))) == [["a"], ["+"], ["b"], ["L"]]


def test_the_constants_of_a_dot_are_written_into_it():
    xs = [Value(1, "x₁"), Value(-1, "x₂"), Value(2, "x₃")]
    ys = [ag.dot(row, xs) for row in np.array([[1.0, 2, 3], [4, 5, 6]])]
    drawing = draw(ag.dot([1, 10], ys))
    assert {texts[0] for texts in lines(drawing)} == {
        *["x₁", "x₂", "x₃", "REPEAT", "L"],
        "1 × x₁ + 2 × x₂ + 3 × x₃",
        "4 × x₁ + 5 × x₂ + 6 × x₃",
        "1 × ① + 10 × ②",
    }
    assert ["① 5", "1"] in lines(drawing, "edge") and ["② 11", "10"] in lines(drawing, "edge")
    assert ["where(( ), 2, 3)"] in lines(draw(ag.where(xs[0], 2, 3)))


def test_a_label_that_is_a_formula_gets_brackets_inside_an_op():
    assert ["x − (a + b)"] in lines(draw(Value(1, "x") - Value(2, "a + b")))


@pytest.mark.parametrize("label", LABELS)
def test_a_label_stays_that_very_text(label):
    with group(label):
        y = Value(1) * 2
    root = ag.primitive(label, abs, lambda y, x: 1)(Value(2, label)) + y
    root.label = label
    drawing = draw(root)
    assert [texts[0] for texts in lines(drawing)].count(label) == 4
    assert f"below: gradient of {label}" in everything(drawing)


def test_unprintable_and_endless_labels_still_render():
    assert lines(draw(Value(1, "a\n\0\ud800")))[0] == [r"a\n\x00\ud800"]
    assert lines(draw(Value(1, "w" * 100_000)))[0] == ["w" * 59 + "…"]


def test_digits_are_significant_ones():
    root = Value(math.pi, "x") * 3e-6
    assert lines(draw(root), "edge")[0] == ["3.14", "3e−6"]
    assert lines(draw(root, digits=6), "edge")[0] == ["3.14159", "3e−6"]


def test_the_legend_names_only_what_the_picture_uses():
    def key(root):
        return set(everything(draw(root))) - set(everything(draw(root, legend=False)))

    x = Value(1, "x")
    always = {"above a wire: value", "below: gradient of L", "blue: positive", "wider is larger"}
    assert key(x * 2) == always
    assert key(x * -2) == always | {"orange: negative"}
    assert key(x * 0) == always | {"dashed: gradient 0"}
    assert "σ′: slope of the activation" in key(GALLERY["mazur"]())
    assert "‖ ‖: a vector’s length (lengths do not simply add)" in key(GALLERY["residual"]())


def test_the_legend_can_be_left_out():
    root = Value(1, "x") * 2
    assert "above a wire: value" in everything(draw(root))
    assert sorted(everything(draw(root, legend=False))) == ["1", "1", "2", "2", "L", "x", "× 2"]


@pytest.mark.parametrize(
    ("build", "mark"),
    [
        (lambda: Value(-1).log().exp() * 2, "first NaN: log(−1)"),
        (lambda: Value(1000).exp() * 0, "first infinity: exp(1000)"),
        (lambda: Value(0).sqrt() + 1, "first bad gradient: sqrt(0)"),
        (lambda: sum([Value(-1).log()] + [1] * 99), "first NaN: log(−1)"),
        (lambda: nn.MLP([30, 30, 1], seed=0)([math.nan] * 30)[0], "first NaN"),
    ],
)
def test_only_the_first_bad_node_is_marked(build, mark):
    assert box(draw(build()), "first")[-1] == mark


def test_colour_gives_the_sign_and_width_the_size():
    drawing = draw(100 * Value(1, "a") + (Value(2, "b") - Value(3, "c")))
    wires = dict(zip(map(tuple, lines(drawing, "edge")), groups(drawing, "edge")))
    large, small, negative = (
        wires[key].find("{*}path").attrib for key in [("1", "100"), ("2", "1"), ("3", "−1")]
    )
    assert large["stroke"] == small["stroke"] != negative["stroke"]
    assert float(large["stroke-width"]) > 3 * float(small["stroke-width"])
    assert small["stroke-width"] == negative["stroke-width"]


@settings(max_examples=15)
@given(programs, points)
def test_the_wire_from_a_leaf_shows_what_backward_gives(program, point):
    leaves = [Value(x, name) for x, name in zip(point, "xyz")]
    root = program(*leaves)
    drawing = draw(root, "op", legend=False)
    names = {
        node.get("id"): texts[0] for node, texts in zip(groups(drawing, "node"), lines(drawing))
    }
    sources = [names[edge.find("{*}title").text.split("->")[0]] for edge in groups(drawing, "edge")]
    shown = dict(zip(sources, lines(drawing, "edge")))
    root.backward()
    for leaf in leaves:
        assert last_number(shown.get(leaf.label, ["0"])[-1]) == near(leaf.grad)


def test_stored_gradients_are_shown_as_they_stand():
    y = Value(2, "x") * 3
    assert lines(draw(y, grads="stored"), "edge")[0] == ["2", "0"]
    y.backward()
    y.backward()
    assert lines(draw(y, grads="stored"), "edge")[0] == ["2", "6"]
    assert lines(draw(y), "edge")[0] == ["2", "3"]


@pytest.mark.parametrize("sizes", [[2, 2, 1], [2, 8, 1], [2, 40, 1]])
def test_a_network_shows_that_its_gradients_were_not_zeroed(sizes):
    loss, shown = loss_of(sizes)[0], []
    for passes in (1, 99):
        for _ in range(passes):
            loss.backward()
        texts = everything(draw(loss, grads="stored", legend=False))
        shown.append([last_number(text) for text in texts if text.startswith(("∇", "‖∇"))])
    assert shown[0] and shown[1] == near([100 * x for x in shown[0]])


def test_local_derivatives_stand_on_their_edges():
    drawing = draw(GALLERY["shared_input"](), grads="local")
    shown = {text for text in everything(drawing) if text.startswith("∂")}
    assert shown == {"∂c/∂a = 1", "∂c/∂b = 1", "∂d/∂b = 1", "∂e/∂c = 2", "∂e/∂d = 3"}
    x = Value(2, "x")
    with group("cube"):
        y = x * x * x
    assert "∂ = 12" in everything(draw(y * 5, grads="local"))


@pytest.mark.parametrize("detail", ["op", "neuron", "layer"])
def test_a_worksheet_has_the_values_and_gives_no_gradient_away(detail):
    loss = GALLERY["mazur"]()
    blank, forward = (draw(loss, detail, grads, legend=False) for grads in ("blank", None))
    assert sorted(t for t in everything(blank) if "___" not in t) == sorted(everything(forward))
    assert "___" in str(everything(blank)) and not re.search("δ|∇|sum", str(everything(forward)))
    wires = [edge.find("{*}path") for edge in groups(blank, "edge")]
    assert len({(wire.get("stroke"), wire.get("stroke-width")) for wire in wires}) == 1


def test_mazurs_picture_has_his_numbers():
    drawing = draw(GALLERY["mazur"]())
    assert box(drawing, "w₁₁", "edge") == ["w₁₁ = 0.4", "∇ 0.0822"]
    assert box(drawing, "v₁₁", "edge") == ["v₁₁ = 0.15", "∇ 0.000439"]
    neuron = ["σ", "o₁ = 0.751", "σ′ = 0.187", "δ = 0.138", "bias b₁ = 0.6", "∇ 0.138"]
    assert box(drawing, "o₁") == neuron
    assert ["REPEAT", "Σ δ × w", "0.0554", "− 0.019", "= 0.0364"] in lines(drawing)
    assert box(drawing, "L =") == ["½ Σ (t − o)²", "t = 0.01, 0.99", "L = 0.298"]


@pytest.mark.parametrize("sizes", [[2, 3, 2], [2, 4, 1], [3, 4, 2]])
def test_by_neuron_every_weight_shows_its_gradient_and_every_repeat_its_branches(sizes):
    loss, model, deltas = loss_of(sizes)
    drawing = draw(loss)
    loss.backward()
    texts = everything(drawing)
    for p in model.parameters():
        [at] = [i for i, text in enumerate(texts) if f"{p.label} = " in text]
        assert [*map(last_number, texts[at : at + 2])] == near([p.data, p.grad])
    sums = [numbers(" ".join(texts)) for texts in lines(drawing) if texts[0] == "REPEAT"]
    for i in range(sizes[0]):
        terms = [d * n.weights[i].data for d, n in zip(deltas[0], model.layers[0].neurons)]
        assert near([*terms, sum(terms)]) in sums


def test_where_weights_do_not_fit_their_wires_carry_their_gradients():
    loss, model, deltas = loss_of([4, 8, 3], activation="tanh")
    drawing = draw(loss)
    loss.backward()
    shown = [last_number(text) for text in everything(drawing) if text.startswith("δ =")]
    assert sorted(shown) == near(sorted(deltas[0] + deltas[1]))
    edges = [e for e in groups(drawing, "edge") if e.find("{*}polygon") is None]  # no arrowhead
    wires = [e.find("{*}path") for e in sorted(edges, key=lambda e: int(e.get("id")[1:]))]
    grads = [w.grad for layer in model.layers for n in layer.neurons for w in n.weights]
    assert (
        len({(wire.get("stroke"), grad > 0) for wire, grad in zip(wires, grads, strict=True)}) == 2
    )
    by_size = sorted(zip(map(abs, grads), (float(w.get("stroke-width", 1)) for w in wires)))
    assert [width for _, width in by_size] == sorted(width for _, width in by_size)


def test_by_layer_the_gradient_is_seen_to_fade():
    loss, model, deltas = loss_of([4] * 9)
    drawing = draw(loss)
    expected = [
        math.hypot(
            *(sum(d * n.weights[i].data for d, n in zip(delta, layer.neurons)) for i in range(4))
        )
        for layer, delta in zip(model.layers, deltas)
    ]
    assert [last_number(text) for _, text in lines(drawing, "edge")][:8] == near(expected)
    widths = [float(e.find("{*}path").get("stroke-width", 1)) for e in groups(drawing, "edge")]
    assert widths == sorted(widths) and widths[-1] > 5 * widths[0]
    loss.backward()
    _, units, delta, weights = box(drawing, "layer 1")
    assert (units, delta[:6], weights[:7]) == ("4 sigmoid units", "‖δ‖ = ", "‖∇w‖ = ")
    assert last_number(delta) == near(math.hypot(*deltas[0]))
    assert last_number(weights) == near(math.hypot(*(p.grad for p in model.layers[0].parameters())))


def test_inputs_that_also_skip_a_layer_are_counted_once():
    xs, layer = [Value(3), Value(4)], nn.Layer(2, 2, seed=0)
    drawing = draw(sum(a + b for a, b in zip(xs, layer(xs))), detail="layer")
    assert lines(drawing)[0] == ["2 inputs"] and lines(drawing, "edge")[0][0] == "‖5‖"


def test_a_layer_that_is_called_three_times_is_three_steps_which_share_its_weights():
    layer, h = nn.Layer(2, 2, seed=0), [1, 2]
    for _ in range(3):
        h = layer(h)
    loss = nn.half_squared_error(h, [0, 1])
    drawing = draw(loss)
    titles = [texts[0] for texts in lines(drawing) if texts[0].startswith("layer")]
    assert titles == [f"layer 1, step {step}" for step in (1, 2, 3)]
    loss.backward()
    total = math.hypot(*(p.grad for p in layer.parameters()))
    assert last_number(box(drawing, "REPEAT")[-1]) == near(total)
    assert everything(draw(loss, "neuron")).count("σ") == 6


@pytest.mark.parametrize(("detail", "boxes"), [("neuron", 2 + 2 + 3 + 1 + 2), ("layer", 5)])
def test_the_rows_of_a_batch_share_their_boxes(detail, boxes):
    model = nn.MLP([2, 3, 1], seed=0)
    outputs = [model([i, Value(1)])[0] for i in range(5)]
    drawing = draw(sum(nn.half_squared_error([output], [Value(1)]) for output in outputs), detail)
    assert len(lines(drawing)) == boxes
    flows = [last_number(texts[-1]) for texts in lines(drawing, "edge") if texts]
    assert near(math.hypot(*(output.data - 1 for output in outputs))) in flows


def test_each_entry_of_a_group_is_one_box_which_the_op_detail_opens():
    @group("square")
    def square(x):
        with group("inner"):
            return x * x

    root = square(square(Value(2, "x"))) + 1
    assert lines(draw(root)) == [["x"], ["square"], ["square"], ["+ 1"], ["L"]]
    assert lines(draw(root), "edge")[:2] == [["2", "32"], ["4", "8"]]
    assert everything(draw(root, "op")).count("×") == 2
    assert "square" not in everything(draw(root, "op"))


def test_a_group_around_layers_is_one_box_until_they_are_asked_for():
    layer, h = nn.Layer(2, 2, seed=0), [Value(1), Value(2)]
    for step in "one", "two":
        with group(step):
            h = [y.tanh() for y in layer(h)]
    assert {"one", "two"} <= {*everything(draw(h[0] * h[1]))}
    assert "layer 1, step 2" in everything(draw(h[0] * h[1], "layer"))


def test_softmax_and_a_loss_are_named_boxes():
    drawing = draw(GALLERY["softmax"]())
    assert {texts[0] for texts in lines(drawing)} == {"z₁", "z₂", "z₃", "softmax", "cross-entropy"}
    powers = [math.exp(z) for z in (2, 1, 0.1)]
    expected = [power / sum(powers) - t for power, t in zip(powers, (0, 1, 0))]
    shown = dict(map(tuple, lines(drawing, "edge")))
    assert [last_number(shown[z]) for z in ("2", "1", "0.1")] == near(expected)
    whole = ["softmax +", "cross-entropy", "t = 0, 1, 0", "L = 1.42"]
    assert box(draw(GALLERY["cross_entropy"]()), "L =") == whole
    assert box(draw((nn.MLP([2, 2, 1])([1, 2])[0] - 1) ** 2), "L =")[0] == "(o₁ − 1)²"


@pytest.mark.parametrize("bias", [True, False])
def test_a_model_alone_shows_its_weights(bias):
    model = nn.MLP([2, 3, 2], seed=0, bias=bias)
    texts = everything(draw(model))
    shown = {text.split(" = ")[0].split()[-1]: last_number(text) for text in texts if "=" in text}
    assert shown == near({p.label: p.data for p in model.parameters()})
    assert "REPEAT" not in texts
    wide = nn.Layer(100, 30, seed=0)
    norm = math.hypot(*(p.data for p in wide.parameters()))
    assert last_number(box(draw(wide), "layer 1")[-1]) == near(norm)


def test_a_model_alone_shows_its_skip_connections_and_its_other_parameters():
    class Residual(nn.Module):
        def __init__(self):
            self.layer, self.gain = nn.Layer(1, 1), Value(0.5, "gain")

        def forward(self, x):
            return [self.gain * self.layer(x)[0] + x[0]]

    drawing = draw(Residual())
    assert ["gain = 0.5"] in lines(drawing) and ["x₁"] in lines(drawing)
    assert drawing.digraph.source.count("n0 -> ") == 2


def test_a_model_that_cannot_be_drawn_alone_says_what_to_draw():
    class Pair(nn.Module):
        def __init__(self):
            self.layer = nn.Layer(2, 2)

        def forward(self, a, b):
            return self.layer(a) + self.layer(b)

    with pytest.raises(ValueError, match=r"Pair does not run on one row.*draw\(model\(x\)"):
        draw(Pair())
    with pytest.raises(ValueError, match="draw a loss"):
        draw(nn.Layer(2, 2), grads="stored")


@pytest.mark.parametrize(
    ("detail", "grads"),
    [
        ("op", "blank"),
        ("group", None),
        ("neuron", "computed"),
        ("neuron", "stored"),
        ("layer", "local"),
    ],
)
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
    ("sizes", "detail"),
    [([2, 9, 1], "neuron"), ([2, 14, 1], "layer"), ([1] * 9, "neuron"), ([64, 30, 10], "layer")],
)
def test_auto_takes_the_finest_detail_that_is_readable(sizes, detail):
    assert draw(loss_of(sizes)[0]).detail == detail


@pytest.mark.parametrize(("total", "nodes"), [(sum, 4000), (ag.add_n, 2001)])
def test_a_big_graph_shows_the_part_nearest_the_root_and_counts_the_rest(total, nodes):
    drawing = draw(total([Value(i) for i in range(2000)]))
    shown = len(lines(drawing)) - 2  # but for the box of hidden nodes, and the one that says L
    assert [f"{nodes - shown:,} nodes hidden"] in lines(drawing) and 5 < shown < 25
    assert ["1999000", "1"] in lines(drawing, "edge")


def test_a_graph_of_many_long_wires_is_still_drawn_when_asked_for():
    y = x = Value(1, "x")
    for _ in range(40):
        y = y * x
    assert box(draw(y, "op"), "REPEAT") == ["REPEAT", "sum 41"]


def test_too_fine_a_detail_is_refused_with_the_way_out():
    loss = loss_of([64, 30, 10])[0]
    for detail in ("op", "neuron"):
        with pytest.raises(ValueError, match=r'limits are 200 boxes and 400.*detail="layer"'):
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
    for digits in (0, 2.5, True, 100):
        with pytest.raises(ValueError, match="digits is a whole number"):
            draw(Value(1), digits=digits)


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


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_save_that_fails_leaves_the_old_file_whole(error, tmp_path, monkeypatch):
    def fail(descriptor):
        raise error

    path = tmp_path / "x.svg"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(error):
        draw(Value(1)).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_changes_to_the_digraph_are_shown():
    drawing = draw(Value(1, "x").exp().sin().cos(), legend=False)
    drawing.digraph.attr(label="My title")
    assert "My title" in everything(drawing) and "My title" in everything(drawing.steps()[1])
    drawing.digraph.node("extra")
    assert ["extra"] in lines(drawing)
    drawing.digraph.attr(rankdir="TB")
    width, height = numbers(drawing._repr_svg_())[:2]
    assert height > width


def test_a_notebook_gets_a_picture_that_fits_and_a_png_for_when_it_is_not_trusted(monkeypatch):
    from IPython.core.formatters import DisplayFormatter

    monkeypatch.setenv("PATH", "")
    drawing = draw(GALLERY["two_three_two"]())
    for shown in (drawing, drawing.digraph):
        bundle, _ = DisplayFormatter().format(shown)
        assert float(re.match(r'<svg width="(\d+)"', bundle["image/svg+xml"])[1]) <= 934
        assert 5_000 < len(bundle["image/png"]) < 150_000


def test_the_first_drawing_is_silent_and_the_same_in_every_process():
    code = (
        "import nn, autograd; loss = sum(nn.MLP([2, 3, 2], seed=0)([1, 2]))\n"
        "for detail in 'op', 'neuron', 'layer':\n"
        "    print(ascii(autograd.draw(loss, detail)._repr_svg_()))"
    )
    first, second = (
        subprocess.run([sys.executable, "-c", code], capture_output=True) for _ in "12"
    )
    assert first.stdout == second.stdout != b"" and first.stderr == b""


def test_a_value_that_is_used_inside_its_group_and_outside_it_leaves_the_box_once():
    with group("inside"):
        h = Value(2, "x") * 3
        square = h * h
    drawing = draw(square + 10 * h, legend=False)
    assert "REPEAT" not in everything(drawing)
    assert ["6", "10"] in lines(drawing, "edge") and ["36", "1"] in lines(drawing, "edge")


def test_two_branches_into_one_box_add_up_on_their_wire():
    a, b, c = Value(3, "x").repeat(3)
    a.label, b.label = "a", "b"
    with group("difference"):
        y = a - 4 * b
    drawing = draw(y + c)
    assert ["−3"] in lines(drawing, "edge")
    assert sorted(numbers(box(drawing, "REPEAT")[-1])) == [-3, -2, 1]


def test_weights_that_the_user_put_in_are_drawn_as_weights():
    neuron = nn.Neuron(2, activation="linear")
    neuron.weights = [Value(2, "u"), Value(3, "v")]
    drawing = draw(neuron([5, 7]))
    assert lines(drawing, "edge") == [["u = 2", "∇ 5"], ["v = 3", "∇ 7"]]
