"""Whole models in plain NumPy and SciPy style, against closed forms, eager and compiled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from autograd import grad, hessian, jacobian, jit, value_and_grad


@pytest.fixture(params=[lambda f: f, jit], ids=["eager", "compiled"])
def path(request):
    return request.param


def call_price(spot, strike, years, rate, volatility):
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    return spot * special.ndtr(d1) - strike * np.exp(-rate * years) * special.ndtr(d1 - spread)


def test_black_scholes_greeks(path):
    greeks = path(lambda *xs: (*grad(call_price, (0, 2, 3, 4))(*xs), hessian(call_price)(*xs)))
    for S, K, T, r, sigma in [(100, 95, 0.5, 0.03, 0.2), (60, 110, 0.25, 0.01, 0.15)]:
        d1 = (np.log(S / K) + (r + sigma**2 / 2) * T) / (sigma * np.sqrt(T))
        density = stats.norm.pdf(d1)
        bond = K * np.exp(-r * T) * stats.norm.cdf(d1 - sigma * np.sqrt(T))
        delta, gamma = stats.norm.cdf(d1), density / (S * sigma * np.sqrt(T))
        decay = S * density * sigma / (2 * np.sqrt(T)) + r * bond
        expected = delta, decay, T * bond, S * density * np.sqrt(T), gamma
        assert_allclose(greeks(S, K, T, r, sigma), expected, rtol=1e-11)


def test_a_negative_binomial_fit_has_the_standard_errors_of_its_information_matrix(path):
    random = np.random.default_rng(0)
    X = np.column_stack([np.ones(60), random.normal(size=60)])
    y = random.negative_binomial(3, 3 / (3 + np.exp(X @ [1.2, 0.5])))

    def negative_log_likelihood(theta):
        mean, size = np.exp(X @ theta[:2]), theta[2]
        ways = special.gammaln(y + size) - special.gammaln(size) - special.gammaln(y + 1)
        p = size / (size + mean)
        return -np.sum(ways + size * np.log(p) + special.xlog1py(y, -p))

    objective = path(value_and_grad(negative_log_likelihood))
    bounds = [(None, None), (None, None), (0.1, 50)]
    best = optimize.minimize(objective, [1.0, 0.0, 2.0], jac=True, bounds=bounds, tol=1e-12)
    mu, r = np.exp(X @ best.x[:2]), best.x[2]
    assert best.fun == pytest.approx(-stats.nbinom.logpmf(y, r, r / (r + mu)).sum(), rel=1e-12)
    assert_allclose(X.T @ (r * (y - mu) / (r + mu)), 0, atol=1e-4)

    by_weights = X.T * (r * mu * (r + y) / (r + mu) ** 2) @ X
    mixed = X.T @ (mu * (mu - y) / (r + mu) ** 2)
    trigammas = special.polygamma(1, r) - special.polygamma(1, y + r)
    by_size = np.sum(trigammas - 1 / r + 2 / (r + mu) - (r + y) / (r + mu) ** 2)
    information = np.block([[by_weights, mixed[:, None]], [mixed, by_size]])
    errors = np.sqrt(np.diag(np.linalg.inv(path(hessian(negative_log_likelihood))(best.x))))
    assert_allclose(errors, np.sqrt(np.diag(np.linalg.inv(information))), rtol=1e-9)


def test_the_jacobian_of_an_arms_reach_and_bearing(path):
    lengths = np.array([1.0, 0.7, 0.4])

    def link(degrees, length):
        c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return np.array([[c, -s, length * c], [s, c, length * s], [0, 0, 1]])

    def hand(joints):
        pose = np.eye(3)
        for angle, length in zip(joints, lengths):
            pose = pose @ link(angle, length)
        x, y = pose[:2, 2]
        return np.array([np.hypot(x, y), np.arctan2(y, x)])

    slopes = path(jacobian(hand))
    for joints in np.array([[20.0, 45.0, -30.0], [170.0, 60.0, 10.0]]):
        links = lengths * np.exp(1j * np.radians(np.cumsum(joints)))
        # A joint turns the links beyond it, and log(hand) = log(reach) + i · bearing.
        rates = 1j * np.radians(1) * np.cumsum(links[::-1])[::-1] / links.sum()
        assert_allclose(slopes(joints), [abs(links.sum()) * rates.real, rates.imag], atol=1e-15)
