"""`Value`, REPEAT and the backward pass."""

import copy
import doctest
import gc
import math
import operator
import pickle
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value as V
from autograd import value
from autograd.backward import topological_order


def both(f, *numbers):
    """f's value, then its gradient by each argument."""
    xs = [*map(V, numbers)]
    y = f(*xs)
    y.backward()
    return y.data, *(x.grad for x in xs)


def test_the_docstring_example_holds():
    result = doctest.testmod(value)
    assert result.attempted and not result.failed


def test_importing_loads_only_the_standard_library():
    script = "import sys; old = {*sys.modules}; import autograd, nn; print(*{*sys.modules} - old)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"autograd", "nn"}


def test_each_operator_is_one_node_with_ordered_operands():
    x = V(3)
    for y, op, inputs in [(2 - x, "-", (2.0, x)), (x / 2, "/", (x, 2.0)), (-x, "neg", (x,))]:
        assert (y.op, [*map(type, y.inputs)], y.inputs) == (op, [*map(type, inputs)], inputs)
    assert x.op is None
    assert (ag.dot([x, 2], [4, x], 1).data, len(ag.add_n([x] * 9).inputs)) == (19, 9)


def test_functions_of_plain_numbers_return_floats():
    results = [ag.exp(0), ag.dot([1], [2]), ag.add_n([]), ag.maximum(1, 2), ag.where(0, 1, 3)]
    assert results == [1, 2, 0, 2, 3] and {*map(type, results)} == {float}


def test_leaves_accumulate_and_other_nodes_do_not():
    x = V(2)
    h = x * 3
    y = h * 5
    y.backward()
    y.backward()
    assert (x.grad, h.grad) == (30, 5)
    x.grad = 0
    (h * 7).backward()
    assert x.grad == 21


def test_the_gradient_is_that_of_the_forward_pass_that_ran():
    x = V(3)
    y = x * x + ag.dot([x], [x]) + x.exp()
    x.data += 7
    y.inputs[1].data = 0
    y.backward()
    assert x.grad == 12 + math.exp(3)


def test_a_shared_interior_node_is_finished_before_it_is_handed_on():
    assert both(lambda x: (h := x * 3) * h + h, 2) == (42, 39)


def test_repeat_sums_its_branches():
    x = V(3)
    a, b, c = x.repeat(3)
    y = a * b + x
    y.backward()
    assert (y.data, x.grad, a.grad, b.grad, c.grad) == (12, 7, 3, 3, 0)
    assert (a.op, a.inputs[0].op, a.inputs[0].grad) == ("branch", "repeat", 6)


@pytest.mark.parametrize("n", [0, -1, 1.5, "2", None])
def test_repeat_needs_a_positive_whole_number(n):
    with pytest.raises((TypeError, ValueError), match="repeat"):
        V(1).repeat(n)


def test_the_pass_is_linear_in_nodes_not_paths():
    x = y = V(1)
    for _ in range(60):
        y = y + y
    y.backward()
    assert x.grad == 2**60 and len(repr(y)) < 80 and len(ag.Graph(y).nodes) == 121


def test_a_million_operations_need_no_recursion_and_no_cycle_collector():
    x = V(1)
    references = sys.getrefcount(x)
    gc.disable()
    try:
        y = x
        for _ in range(1_000_000):
            y = y + 1
        y.backward()
        del y
        assert sys.getrefcount(x) == references
    finally:
        gc.enable()
    assert x.grad == 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_deep_graph_differentiates_on_its_own(clone):
    y = x = V(1, label="x")
    for _ in range(2500):
        y = y * 1.001 + 1
    for x2, y2 in [clone((x, y)), clone((y, x))[::-1]]:
        y2.backward()
        assert (x.grad, x2.grad, x2.label) == (0, pytest.approx(1.001**2500), "x")


@pytest.mark.parametrize("fault", [KeyboardInterrupt, ValueError])
def test_an_interrupted_pass_harms_nothing(fault):
    faults = [fault]

    def slope(y, x):
        if faults:
            raise faults.pop()
        return 1

    x = V(2)
    y = ag.primitive("flaky", float, slope)(x * x) * x
    with pytest.raises(fault):
        y.backward()
    assert x.grad == 0
    y.backward()
    assert x.grad == 12


def test_the_same_expression_gives_the_same_bits():
    def f(x):
        return sum((x * 10.0**k).sin() / 3**k for k in range(-9, 9))

    assert len({both(f, 0.1) for _ in range(300)}) == 1


def test_detach_is_a_constant():
    assert both(lambda x: x * x.detach(), 3) == (9, 3)


@pytest.mark.parametrize(
    ("f", "numbers", "expected"),
    [
        (lambda x: sum(c * x**k for k, c in enumerate([4, 3, 2])), [0], (4, 3)),
        (lambda x: x**3, [-2], (-8, 12)),
        (lambda a, b: a**b, [0, 2], (0, 0, 0)),
        (lambda a, b: a**b, [2, 5], (32, 80, 22.18070977791825)),
        (lambda a, b: a / b, [49, 49], (1, 1 / 49, -1 / 49)),
        (lambda a, b: a / b, [1e-200, 1e-200], (1, 1e200, -1e200)),
        (lambda a, b: a / b, [1e200, 1e200], (1, 1e-200, -1e-200)),
        (ag.sigmoid, [800], (1, 0)),
        (ag.sigmoid, [-800], (0, 0)),
        (ag.tanh, [400], (1, 0)),
        (ag.sigmoid, [40], (1, 4.248354255291589e-18)),
        (ag.sigmoid, [-40], (4.248354255291589e-18, 4.248354255291589e-18)),
        (ag.tanh, [20], (1, 1.6993417021166355e-17)),
        (ag.relu, [0], (0, 0)),
        (abs, [0], (0, 0)),
        (ag.maximum, [1, 1], (1, 0.5, 0.5)),
        (ag.minimum, [1, 1], (1, 0.5, 0.5)),
        (lambda z: nn.binary_cross_entropy([z.sigmoid()], [0]), [40], (40, 1)),
        (lambda z: nn.binary_cross_entropy([z.sigmoid()], [1]), [0], (0.6931471805599453, -0.5)),
        (lambda p: nn.binary_cross_entropy([p], [1]), [1], (0, -1)),
        (lambda a, b: nn.cross_entropy([a, b], 1), [1000, 0], (1000, 1, -1)),
    ],
)
def test_awkward_numbers_give_exact_results(f, numbers, expected):
    result = both(f, *numbers)
    assert result == pytest.approx(expected, rel=4e-16, abs=0)
    assert abs(result[0] - expected[0]) <= (math.ulp(expected[0]) if expected[0] % 1 else 0)


@pytest.mark.parametrize(
    ("f", "number", "result", "message"),
    [
        (lambda x: x**0.5, -4, "nan", r"\*\*\(-4.0, 0.5\)"),
        (ag.log, 0, "-inf", r"log\(0.0\)"),
        (lambda x: x / 0, -1, "-inf", r"/\(-1.0, 0.0\)"),
        (ag.exp, 1000, "inf", r"exp\(1000.0\)"),
        (lambda x: (x.exp() * 2).sin(), 1000, "nan", r"exp\(1000.0\)"),
        (ag.sqrt, 0, "0.0", r"sqrt\(0.0\)"),
        (lambda x: 0 * x.sqrt(), 0, "0.0", r"sqrt\(0.0\)"),
        (ag.relu, math.nan, "nan", "relu"),
        (lambda x: ag.maximum(x, 0), math.nan, "nan", "maximum"),
        (lambda x: ag.minimum(0, x), math.nan, "nan", "minimum"),
    ],
)
def test_backward_refuses_bad_numbers_and_changes_no_leaf(f, number, result, message):
    x, other = V(number), V(0)
    y = f(x) + other
    assert str(y.data) == result
    with pytest.raises(FloatingPointError, match=message):
        y.backward()
    assert x.grad == other.grad == 0


def test_any_real_number_becomes_a_python_float():
    x = V(3)
    made = [np.float32(2) * x, x * np.float32(2), x ** np.int64(2), x, V(Fraction(1, 2)), V(True)]
    assert [(type(y.data), y.data) for y in made] == [(float, n) for n in (6, 6, 9, 3, 0.5, 1)]


@pytest.mark.parametrize("bad", ["3", None, 1j, V(1), [1]])
def test_what_is_not_a_real_number_is_refused_with_advice(bad):
    with pytest.raises(TypeError, match=r"pass a float|\.data"):
        V(bad)


@pytest.mark.parametrize("drop", [float, math.exp, int])
def test_dropping_the_gradient_is_refused_with_advice(drop):
    with pytest.raises(TypeError, match=r"x\.exp\(\).*dtype=object.*x\.data"):
        drop(V(1))


def test_values_mix_with_numpy_arrays():
    x, array = V(3), np.array([1.0, 2.0])
    for product in (x * array, array * x):
        assert product.dtype == object and [y.data for y in product] == [3, 6]

    def f(*xs):
        return np.std(np.arctan(np.array(xs))) + np.mean(np.exp(np.eye(2) @ np.array(xs)))

    assert both(f, 1, 2)[0] == pytest.approx(f(1.0, 2.0))


def test_comparisons_follow_the_number_but_values_are_equal_only_to_themselves():
    zero = V(0)
    assert zero == 0 and not zero and zero not in [V(0)] and zero in [zero]
    assert zero < V(1) <= 1 and f"{V(0.5):.3f}" == "0.500"


def test_dot_names_both_lengths():
    with pytest.raises(ValueError, match="3 and 2"):
        ag.dot([V(1)] * 3, [1, 2])


@pytest.mark.parametrize("test", [operator.lt, operator.le, operator.gt, operator.ge])
@pytest.mark.parametrize("other", [0.0, 1.0, 2.0, math.nan])
def test_each_ordering_gives_what_floats_give(test, other):
    assert test(V(1), other) is test(V(1), V(other)) is test(1.0, V(other)) is test(1.0, other)


METHODS = "exp log log1p sqrt sin cos tan atan tanh sigmoid relu softplus"


@pytest.mark.parametrize("name", METHODS.split())
def test_each_method_is_the_function_of_its_name(name):
    x = V(0.3)
    y = getattr(x, name)()
    assert (y.op, y.data) == (name, getattr(ag, name)(0.3)) and y.inputs[0] is x


@pytest.mark.parametrize(
    "op", [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]
)
def test_an_operator_takes_a_number_of_any_type_on_either_side(op):
    for three in (3.0, 3, np.float32(3), Fraction(3), V(3)):
        assert (op(V(2), three).data, op(three, V(2)).data) == (op(2, 3), op(3, 2))


@pytest.mark.parametrize(
    ("f", "number", "message"),
    [
        (lambda x: (x * 2).sqrt() * 3 + x.sin(), 0, "sqrt(0.0) has no finite gradient"),
        (lambda x: x.sin() + x.sqrt() + x.cos(), 0, "sqrt(0.0) has no finite gradient"),
        (lambda x: x.sqrt() + x.sin() + x.cos(), 0, "sqrt(0.0) has no finite gradient"),
        (lambda x: (x - 2).log().exp() * x, 1, "log(-1.0) is nan"),
        (lambda x: x * math.inf + x, 1, "*(1.0, inf) is inf"),
        (lambda x: 1e308 * x + x * 1e308, 1e-9, "*(1e+308, 1e-09) has no finite gradient"),
        (lambda x: x, math.inf, "Value(data=inf, grad=0.0) is not finite"),
        (lambda x: ag.add_n([x] * 9), 1e308, f"add_n({'1e+308, ' * 8}...) is inf"),
    ],
)
def test_the_op_that_first_went_wrong_is_blamed(f, number, message):
    with pytest.raises(FloatingPointError) as caught:
        f(V(number)).backward()
    assert str(caught.value) == f"cannot differentiate: {message}"


def test_huge_gradients_that_are_each_finite_are_no_fault():
    assert both(lambda a, b: 1e308 * a + 1e308 * b, 0, 0) == (0, 1e308, 1e308)


def test_a_primitives_slope_that_divides_by_zero_is_a_fault():
    cbrt = ag.primitive("cbrt", math.cbrt, lambda y, x: 1 / (3 * y * y))
    with pytest.raises(FloatingPointError, match=r"cbrt\(0.0\) has no finite gradient"):
        cbrt(V(0)).backward()


def test_a_primitives_rule_for_a_constant_operand_may_be_undefined():
    power = ag.primitive(
        "power", pow, lambda y, a, b: b * a ** (b - 1), lambda y, a, b: y * math.log(a)
    )
    assert both(lambda a: power(a, 3), -2) == (-8, 12)
    assert ag.grad(ag.grad(power))(-2.0, 3.0) == -12
    with pytest.raises(ValueError, match=r"math domain|positive"):
        both(power, -2, 3)


def test_the_order_has_each_node_once_after_its_operands_and_can_stop_short():
    a = V(1)
    b = a.exp()
    c = b * b
    d = c + b
    assert [*map(id, topological_order([d, c, d]))] == [*map(id, [a, b, c, d])]
    assert [*map(id, topological_order([d], since=c.serial))] == [*map(id, [b, c, d])]
    assert [*map(id, topological_order([d], since=b.serial))] == [*map(id, [a, b, c, d])]


def test_a_new_value_has_its_label_and_no_gradient():
    x = V(2, 7)
    y = x * x
    assert (x.label, x.grad, y.label, y.grad, V(0).label) == ("7", 0, "", 0, "")
    assert (repr(x), repr(y)) == (
        "Value(data=2.0, grad=0.0, label='7')",
        "Value(data=4.0, grad=0.0)",
    )


def test_the_core_is_short_and_names_no_upper_part():
    core = [Path(ag.__file__).with_name(name) for name in ("ops.py", "backward.py", "value.py")]
    text = "".join(path.read_text("utf-8") for path in core)
    assert text.count("\n") <= 350
    assert not re.search(
        r"\b(autograd\.calculus|checking|viz|compiler?|nn|jit|trace|numpy)\b", text, re.I
    )


@pytest.mark.parametrize("n", range(6))
@pytest.mark.parametrize("has_bias", [False, True])
def test_dot_of_any_length_gives_each_factor_the_other(n, has_bias):
    ws, xs, bias = [*range(2, 2 + n)], [10**i for i in range(n)], [0.5] * has_bias

    def f(unused, *operands):
        return unused * 0 + ag.dot(operands[:n], operands[n : n + n], *operands[n + n :])

    total = sum(w * x for w, x in zip(ws, xs)) + sum(bias)
    assert both(f, 1, *ws, *xs, *bias) == (total, 0, *xs, *ws, *[1] * has_bias)


def test_a_function_has_its_own_docstring():
    assert "square root" in ag.sqrt.__doc__ and "operation" in ag.ops.add.__doc__
