"""grad, value_and_grad, jacobian, hessian and jvp."""

import copy
import inspect
import math
from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import optimize
from strategies import kinked_programs, points, programs

import autograd as ag
import nn
from autograd import Value, grad, hessian, jacobian, jvp, value_and_grad

Pair = namedtuple("Pair", "left right")


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def counting_op():
    """An identity op, and the list that grows each time its rule runs."""
    runs = []
    return ag.primitive("counted", lambda x: x, lambda y, x: runs.append(x) or 1.0), runs


def test_numbers_give_floats():
    results = value_and_grad(lambda x: x**3)(2)
    assert results == (8, 12) and {*map(type, results)} == {float}


def test_a_gradient_has_the_structure_of_its_argument():
    def f(p):
        return p["pair"].left * p["pair"].right[1] + np.sum(p["matrix"] ** 2) + 3 * p["cell"]

    slopes = grad(f)(
        {"pair": Pair(2.0, [7, 5]), "matrix": np.arange(6).reshape(2, 3).T, "cell": np.array(1.0)}
    )
    assert slopes["pair"] == Pair(5, [0, 2]) and type(slopes["pair"]) is Pair
    assert slopes["matrix"].dtype == float and slopes["cell"] == 3
    assert_allclose(slopes["matrix"], 2 * np.arange(6).reshape(2, 3).T)


def test_argnums_picks_arguments_and_the_rest_pass_through():
    def f(x, name, y, *, scale):
        assert name == "text"
        return scale * x * y**2

    assert grad(f, 2)(2.0, "text", 3.0, scale=10) == 120
    assert grad(f, np.int64(-1))(2.0, "text", 3.0, scale=10) == 120
    assert grad(f, (2, 0))(2.0, "text", 3.0, scale=10) == (120, 90)
    assert inspect.signature(grad(f)) == inspect.signature(f)


def test_a_constant_has_slope_zero_and_the_identity_one():
    assert value_and_grad(lambda x: 3)([1.0, 2.0]) == (3, [0, 0])
    assert value_and_grad(lambda x: np.array(x))(2.0) == (2, 1)
    assert jacobian(lambda x: [x[1], 4.0, x[1]])([1.0, 2.0]) == [[0, 1], [0, 0], [0, 1]]
    assert hessian(lambda x: x[0] + x[1])([1.0, 2.0]) == [[0, 0], [0, 0]]


def test_derivatives_nest_to_any_order():
    f = ag.sin
    for order in range(1, 9):
        f = grad(f)
        assert f(0.3) == pytest.approx(math.sin(0.3 + order * math.pi / 2))


def forward_slope(f):
    return lambda x: jvp(f, (x,), (1.0,))[1]


@pytest.mark.parametrize("outer", [grad, jacobian, forward_slope])
@pytest.mark.parametrize("inner", [grad, jacobian, forward_slope])
def test_nested_closures_do_not_confuse_their_variables(outer, inner):
    assert outer(lambda x: x * inner(lambda y: x + y)(1.0))(1.0) == 1
    assert outer(lambda x: x * inner(lambda y: x * y)(x))(3.0) == 6
    assert outer(lambda x: inner(lambda y: x * y * y)(x * x))(2.0) == 24
    assert outer(lambda x: inner(lambda y: x)(x))(2.0) == 0


def test_a_loss_on_the_slope_of_a_network_reaches_its_weights():
    model = nn.MLP([1, 1, 1], activation="tanh", output="linear", bias=False, seed=0)
    v, w = model.parameters()

    def u(x):
        return model([x])[0]

    ((grad(u)(0.5) - u(0.5)) ** 2).backward()
    t = math.tanh(0.5 * v.data)
    slope = 1 - t * t
    residual = w.data * (v.data * slope - t)
    assert w.grad == pytest.approx(2 * residual * (v.data * slope - t))
    assert v.grad == pytest.approx(2 * residual * w.data * slope * (0.5 - v.data * t))


def test_results_are_values_only_if_they_may_depend_on_one_and_no_grad_changes():
    w = Value(3.0)
    w.grad = 7.0
    assert type(grad(lambda x: x * Value(3.0))(1.0)) is float
    assert type(grad(lambda x: x * w.detach())(1.0)) is float
    results = [
        *value_and_grad(lambda x: x * w)(1.0),
        grad(ag.exp)(w),
        *jvp(ag.exp, (1.0,), (w,)),
        *jacobian(lambda x: np.array([x[0], x[1] * w]))(np.ones(3)).flat,
        *jacobian(lambda x: np.array([x[0], x[1] * w]))(np.ones(2)).flat,
    ]
    assert {*map(type, results)} == {Value} and w.grad == 7


@pytest.mark.parametrize("derivative", [grad, jacobian, hessian, forward_slope])
def test_no_pass_steps_into_the_history_of_an_older_value(derivative):
    counted, runs = counting_op()
    old = counted(counted(Value(2.0)))
    for f in (lambda x: x * x * old, lambda x: old):
        derivative(f)(old)
    assert not runs


@given(kinked_programs, points, points)
def test_forward_mode_reverse_mode_and_backward_agree(program, point, direction):
    value, slopes = value_and_grad(program, (0, 1, 2))(*point)
    leaves = [*map(Value, point)]
    program(*leaves).backward()
    assert slopes == tuple(x.grad for x in leaves)
    expected = (value, np.dot(slopes, direction))
    assert jvp(program, point, direction) == pytest.approx(expected, rel=1e-11, abs=1e-11)


@given(programs, points)
def test_a_hessian_is_symmetric_and_equals_reverse_over_reverse(program, point):
    def f(p):
        return program(*p)

    matrix = hessian(f)(np.array(point))
    assert_allclose(matrix, matrix.T, rtol=1e-10, atol=1e-10)
    rows = [grad(lambda p, i=i: grad(f)(p)[i])(point) for i in range(3)]
    assert_allclose(matrix, rows, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (5, 2), (3, 3), (0, 2), (2, 0)])
def test_the_jacobian_of_a_linear_map_is_its_matrix(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    found = jacobian(lambda x: matrix @ x)(np.ones(shape[1]))
    assert found.shape == shape and found.dtype == float
    assert_allclose(found, matrix)


def test_a_jacobian_is_shaped_as_the_output_and_then_the_argument():
    assert jacobian(lambda x: x * x)(3.0) == 6
    assert jacobian(lambda x: [x, x * x])(3.0) == [1, 6]
    assert jacobian(lambda x: x[0] * x[1])([2.0, 3.0]) == [3, 2]
    assert jacobian(lambda x: np.outer(x, x[:2]))(np.ones(3)).shape == (3, 2, 3)
    assert jacobian(lambda a, b: {"y": a * b}, (0, 1))(2.0, 3.0) == {"y": (3, 2)}
    assert hessian(lambda a, b: a * a * b, (0, 1))(2.0, 3.0) == ((6, 4), (4, 0))
    assert jacobian(lambda p: [p["a"] ** 2, 1])({"a": 3.0}) == {"a": [6, 0]}
    blocks = hessian(lambda x, s: s * s * (x @ x), (0, 1))(np.ones(3), 2.0)
    assert [[np.shape(b) for b in row] for row in blocks] == [[(3, 3), (3,)], [(3,), ()]]


def test_jvp_matches_tangents_to_primals_by_key():
    primals, tangents = ({"a": 2.0, "b": 3.0},), ({"b": 1.0, "a": 10.0},)
    assert jvp(lambda p: [p["a"] * p["b"], 1], primals, tangents) == ([6, 1], [32, 0])


@pytest.mark.parametrize("derivative", [grad, jacobian, hessian])
def test_f_runs_once(derivative):
    calls = []
    derivative(lambda x: calls.append(x) or rosenbrock(x))(np.ones(4))
    assert len(calls) == 1


def test_a_tall_jacobian_runs_each_shared_rule_once():
    counted, runs = counting_op()
    jacobian(lambda p: counted(p.sum()) * np.arange(1000))(np.ones(5))
    assert len(runs) == 1


@pytest.mark.parametrize("method", ["BFGS", "Newton-CG", "trust-exact"])
def test_scipy_minimizes_with_our_gradient_and_hessian(method):
    start = np.array([-1.2, 1.0, 0.7])
    assert_allclose(grad(rosenbrock)(start), optimize.rosen_der(start))
    assert_allclose(hessian(rosenbrock)(start), optimize.rosen_hess(start))
    second = {} if method == "BFGS" else {"hess": hessian(rosenbrock)}
    found = optimize.minimize(value_and_grad(rosenbrock), start, jac=True, method=method, **second)
    assert_allclose(found.x, 1, atol=1e-3)


def test_scipy_fits_a_curve_with_our_jacobian():
    def residuals(p, t, y):
        return p[0] * np.exp(-p[1] * t) * np.cos(p[2] * t) - y

    t = np.linspace(0, 4, 40)
    data = (t, 2 * np.exp(-0.5 * t) * np.cos(3 * t))
    found = optimize.least_squares(residuals, [1, 1, 2.5], jac=jacobian(residuals), args=data)
    assert_allclose(found.x, [2, 0.5, 3])


@pytest.mark.parametrize("derivative", [grad, jacobian, forward_slope])
def test_a_result_that_is_not_finite_is_returned_with_a_warning_naming_the_op(derivative):
    with pytest.warns(RuntimeWarning, match=r"sqrt\(0.0\)") as caught:
        assert derivative(lambda x: 2 * ag.sqrt(x))(0.0) == math.inf
    assert [warning.filename for warning in caught] == [__file__]


def test_a_value_outside_the_domain_is_nan_with_a_warning():
    with pytest.warns(RuntimeWarning, match=r"log\(-1.0\) is nan"):
        assert math.isnan(value_and_grad(ag.log)(-1.0)[0])


@pytest.mark.parametrize(
    ("mistake", "kind", "advice"),
    [
        (lambda: grad(lambda x: [x, x])(1.0), TypeError, "list of 2: sum it.*use jacobian"),
        (lambda: grad(lambda x: x)(np.ones(1)), TypeError, "use jacobian"),
        (lambda: grad(lambda x: None)(1.0), TypeError, "lack a return"),
        (lambda: grad(Value(1.0)), TypeError, "expected a function"),
        (lambda: grad(abs)("1"), TypeError, "expected a real number"),
        (lambda: grad(abs, 1)(1.0), ValueError, "argnums=1 .* the call has 1"),
        (lambda: grad(lambda x: x)(x=1.0), ValueError, "positional"),
        (lambda: grad(ag.maximum, (1, -1))(1.0, 2.0), ValueError, "distinct"),
        (lambda: grad(abs, 0.5), TypeError, "an int or a tuple of ints"),
        (lambda: grad(abs, "x"), TypeError, "an int or a tuple of ints"),
        (lambda: jvp(abs, 1.0, 1.0), TypeError, r"jvp\(f, \(x,\), \(dx,\)\)"),
        (lambda: jvp(sum, ([1, 2],), ([1],)), ValueError, "shaped like.*of 2, got a sequence of 1"),
        (lambda: jvp(len, ({"a": 1},), ({"b": 1},)), ValueError, "expected keys"),
    ],
)
def test_mistakes_get_errors_that_say_what_to_do(mistake, kind, advice):
    with pytest.raises(kind, match=advice):
        mistake()


@pytest.mark.parametrize("path", [lambda f: f, ag.jit], ids=["eager", "compiled"])
def test_a_hessian_by_several_arrays_has_a_block_for_each_pair(path):
    def f(p):
        return p[0][0] * p[1][1] ** 2 + 5 * p[0][1] * p[1][0]

    for kind in (tuple, list, Pair._make):
        p = kind([np.array([1.0, 2.0]), np.array([3.0, 4.0])])
        blocks = path(hessian(f))(p)
        assert type(blocks) is type(blocks[0]) is type(p)
        assert blocks[0][1].tolist() == blocks[1][0].T.tolist() == [[0, 8], [5, 0]]

    x, W, b = np.array([1.0, 2.0, 3.0]), np.ones((2, 3)), np.ones(2)
    (WW, Wb), (bW, bb) = path(hessian(lambda p: np.sum((p[0] @ x + p[1]) ** 2) / 2))((W, b))
    assert_allclose(WW, np.einsum("ik,j,l->ijkl", np.eye(2), x, x))
    assert_allclose(Wb, np.einsum("ik,j->ijk", np.eye(2), x))
    assert_allclose(bW, np.einsum("ik,l->ikl", np.eye(2), x))
    assert_allclose(bb, np.eye(2))


def test_a_jacobian_nests_the_results_containers_around_the_arguments():
    def f(p):
        return {"y": [p["w"] * p["pair"].left, p["w"].sum()]}

    first, second = jacobian(f)({"w": np.array([2.0, 3.0]), "pair": Pair(5.0, 7.0)})["y"]
    assert first["w"].tolist() == [[5, 0], [0, 5]] and first["pair"].left.tolist() == [2, 3]
    assert second["w"].tolist() == [1, 1] and second["pair"] == Pair(0, 0)


def test_a_flat_list_or_tuple_of_numbers_is_a_vector():
    assert jacobian(lambda p: np.array([p[0] * p[1], p[0], 1]))((2.0, 3.0)).shape == (3, 2)
    for kind in (list, tuple):
        blocks = hessian(lambda p: p["v"][0] * p["v"][1] * p["s"])({"v": kind([2, 3]), "s": 5})
        assert blocks["v"] == {"v": kind([kind([0, 5]), kind([5, 0])]), "s": kind([3, 2])}
        assert type(blocks["v"]["s"]) is kind


@pytest.mark.parametrize("path", [lambda f: f, ag.jit], ids=["eager", "compiled"])
def test_has_aux_hands_back_what_else_f_computed_as_plain_numbers(path):
    def f(x):
        return np.sum(x**3), {"twice": 2 * x, "signs": x > 0, "first": x[0]}

    x = np.array([1.0, -2.0])
    (value, aux), slopes = path(value_and_grad(f, has_aux=True))(x)
    assert (value, slopes.tolist(), aux["first"], type(aux["first"])) == (-7, [3, 12], 1, float)
    assert (aux["twice"].dtype, aux["signs"].dtype) == (float, bool)
    for derivative in (grad, jacobian, hessian):
        slopes, aux = path(derivative(f, has_aux=True))(x)
        assert_allclose(slopes, derivative(lambda x: f(x)[0])(x))
        assert aux["twice"].tolist() == [2, -4]


def test_aux_keeps_other_things_as_they_are_and_can_be_differentiated_from_outside():
    assert grad(lambda x: (x * x, ["text", None, 3]), has_aux=True)(2.0) == (4, ["text", None, 3])
    assert grad(lambda w: grad(lambda x: (x, x * w * w), has_aux=True)(5.0)[1])(3.0) == 30
    with pytest.raises(TypeError, match=r"must return \(result, aux\)"):
        grad(lambda x: x, has_aux=True)(1.0)


def test_the_gradient_of_a_method_is_copied_with_its_object():
    class Scaled:
        def __init__(self):
            self.scale, self.slope = 2.0, grad(self.forward)

        def forward(self, x):
            return self.scale * x

    twin = copy.deepcopy(Scaled())
    twin.scale = 5.0
    assert twin.slope(1.0) == 5
