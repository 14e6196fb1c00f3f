import math

import pytest
from hypothesis import given
from strategies import kinked_programs, points

import autograd as ag
import nn
from autograd import Graph, Value


def test_the_repeat_example_has_its_two_fan_outs():
    x = Value(3.0, label="x")
    a, b = x.repeat(2)
    graph = Graph(a * a + 2 * b)
    assert [(e.source.op, e.target.op, e.index, e.grad) for e in graph.edges] == [
        (None, "repeat", 0, 8),
        ("repeat", "branch", 0, 6),
        ("branch", "repeat", 0, 6),
        ("repeat", "*", 0, 3),
        ("repeat", "*", 1, 3),
        ("repeat", "branch", 0, 2),
        ("constant", "*", 0, 0),
        ("branch", "*", 1, 2),
        ("*", "+", 0, 1),
        ("*", "+", 1, 1),
    ]
    assert (graph[x].label, graph[x].data, graph[x].grad, x.grad) == ("x", 3, 8, 0)


def is_a_slope(edge):
    """Whether the edge's partial lies between the op's differences to the left and right."""
    numbers = [e.source.data for e in edge.target.inputs]

    def difference(h):
        moved = [x + h * (i == edge.index) for i, x in enumerate(numbers)]
        return (edge.target.rule.value(*moved) - edge.target.data) / h

    low, high = sorted([difference(-1e-6), difference(1e-6)])
    return low - 1e-4 <= edge.partial <= high + 1e-4


@given(kinked_programs, points)
def test_only_a_repeat_fans_out_and_every_gradient_is_the_sum_of_its_edges(program, point):
    graph = Graph(program(*map(Value, point)))
    position = {node: i for i, node in enumerate(graph.nodes)}
    assert graph.nodes[-1].grad == 1 and len(position) == len(graph.nodes)
    for edge in graph.edges:
        assert position[edge.source] < position[edge.target]
        if edge.target.rule and not edge.source.is_constant:
            assert is_a_slope(edge)
    for node in graph.nodes[:-1]:
        flows = [edge.grad for edge in graph.edges if edge.source is node]
        operands = [edge.index for edge in graph.edges if edge.target is node]
        assert len(flows) == 1 or (node.op == "repeat" and flows)
        assert node.grad == pytest.approx(math.fsum(flows), abs=1e-12)
        assert operands == [*range(len(operands))]


@given(kinked_programs, points)
def test_a_graph_changes_no_grad_and_agrees_with_backward(program, point):
    root = program(*map(Value, point))
    graph, values = Graph(root), [root]
    for value in values:
        values += {x for x in value.inputs if isinstance(x, Value)}.difference(values)
    assert not any(value.grad for value in values)
    root.backward()
    for value in values:
        node = graph[value]
        assert (node.op, node.data, node.grad) == (value.op, value.data, value.grad)


def test_numbers_are_those_of_the_forward_pass():
    x = Value(3)
    y = x * x
    x.data += 7
    assert (Graph(y)[x].data, Graph(y)[x].grad) == (3, 6)


def test_sixty_doublings_make_a_small_graph():
    y = x = Value(1)
    for _ in range(60):
        y = y + y
    assert (len(Graph(y).nodes), Graph(y)[x].grad) == (121, 2**60)


def test_layers_are_numbered_in_forward_order():
    model = nn.MLP([2, 3, 2, 1], seed=0)
    graph = Graph(model([1, 2])[0])
    for depth, layer in enumerate(model.layers, 1):
        for j, neuron in enumerate(layer.neurons, 1):
            assert graph[neuron.weights[0]].group == (depth, j)


@pytest.mark.parametrize(
    ("build", "op"),
    [
        (lambda: Value(-1).log().exp() + 1, "log"),
        (lambda: Value(0).sqrt() + 1, "sqrt"),
        (lambda: ag.minimum(Value(1) / 0, 1), "/"),
        (lambda: Value(math.nan) * 2, None),
    ],
)
def test_the_first_bad_node_is_the_fault(build, op):
    assert Graph(build()).fault.op == op


def test_mistakes_are_named():
    with pytest.raises(TypeError, match=r"one Value.*outputs\[0\]"):
        Graph([Value(1)])
    with pytest.raises(KeyError, match="not in this graph"):
        Graph(Value(1) + 1)[Value(1)]
