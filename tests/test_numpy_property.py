"""Random NumPy programs, with ties, NaNs and constants, have NumPy's value and its gradient."""

import random
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from autograd import jit, value_and_grad

CONSTANTS = {"c": np.array([1.0, 0.0, -2.0, 0.5]), "gaps": np.array([0.5, np.nan, 1.0, -1.0])}
LEAVES = [
    "x",
    "x",
    "x",
    "x[::-1]",
    "c",
    "gaps",
    "np.full(4, 1.0)",
    "np.stack([x[0], 1, x[2], 0.5])",
]
# Each takes vectors of four, and gives one.
FORMS = """
    ({} + {}); ({} - {}); ({} * {}); ({} / (1 + np.square({}))); np.sin({}); np.tanh({}); np.abs({})
    np.log({}); np.sqrt({}); np.arcsinh({}); special.expit({}); special.erf({})
    np.maximum({}, {}); np.minimum({}, 0.5); np.clip({}, -1, 1); np.fmax({}, {}); np.sign({})
    np.where({} > {}, {}, {}); np.where({} == {}, 2, {}); np.where(np.isnan({}), {}, 0)
    (({} >= 0) * {}); (~({} < {}) * 1.0); ((({} > 0) & ({} != 1)) * {}); ((({} > 0) + ({} > 0)) * x)
    np.nan_to_num({}, posinf=3, neginf=-3); (np.nansum({}) * c); (np.max({}) + c); (np.mean({}) * x)
    (np.nanmax({}) - c); np.cumsum({}); np.roll({}, 1); np.append({}[1:], 1); (({} @ {}) * c)
    np.floor({}); np.hypot({}, 1); np.pad({}[:2], 1); np.logaddexp({}, {})
"""
TIES = [-2.0, -1.0, 0.0, 0.0, 0.5, 1.0, 1.0, 2.0]


def expression(draw, depth):
    if not depth or draw.random() < 0.15:
        return draw.choice(LEAVES)
    form = draw.choice(FORMS.strip().replace("\n", ";").split(";")).strip()
    return form.format(*[expression(draw, depth - 1) for _ in range(form.count("{}"))])


def outcome(function, x):
    """The value, the gradient, and whether the library warned that they are not finite."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        value, gradient = function(x)
    return value, gradient, any("not finite" in str(warning.message) for warning in caught)


def slopes_where_smooth(f, x):
    """Central differences, and NaN by each input whose two one-sided differences disagree."""
    left, right = ([(f(x + step) - f(x)) / h for step in h * np.eye(4)] for h in (-1e-6, 1e-6))
    return np.where(np.isclose(left, right, 1e-3, 1e-4), np.add(left, right) / 2, np.nan)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_grad_changes_no_value_and_jit_changes_only_the_speed(seed):
    draw, checked = random.Random(seed), 0
    for count in range(60):
        text = f"np.{draw.choice(['sum', 'nansum'])}({expression(draw, 3)} * x)"
        f = eval(f"lambda x: {text}", {"np": np, "special": special} | CONSTANTS)
        eager = value_and_grad(f)
        compiled = jit(eager) if count % 3 == 0 else None
        generic, tied = [draw.uniform(-2, 2) for _ in range(4)], draw.choices(TIES, k=4)
        for x in np.array([generic, tied, [np.nan, *generic[1:]]]):
            case = f"{text} at {x}"
            value, gradient, warned = outcome(eager, x)
            assert_allclose(value, f(x), 1e-12, 1e-12, err_msg=case)
            assert warned == (not np.isfinite([value, *gradient]).all()), case
            if compiled and not warned:
                assert_allclose(
                    np.hstack(compiled(x)), [value, *gradient], 1e-11, 1e-11, True, case
                )
            if not warned and x.tolist() != tied:  # at a tie, a kink's slope is a convention
                expected = slopes_where_smooth(f, x)
                smooth = np.isfinite(expected)
                assert_allclose(gradient[smooth], expected[smooth], 1e-5, 1e-5, err_msg=case)
                checked += smooth.sum()
    assert checked > 250
