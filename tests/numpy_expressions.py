"""Expressions as NumPy, SciPy and pandas users write them, by what each is expected to do.

Each is a function of the vector `x`. `a` and `b` are its first two numbers, `M` is it as a 2 by 3
matrix, and `p` is it squeezed into (0, 1). The rest are plain data.
"""

import math

import numpy as np
import pandas as pd
import scipy
import scipy.integrate
import scipy.stats
from scipy import special

DATA = {
    "c": np.array([0.9, -0.2, 0.0, 1.7, -1.1, 0.6]),
    "k": np.array([3, 0, 1, 4, 2, 2]),
    "gaps": np.array([1.0, np.nan, 3.0, -0.5, np.nan, 0.2]),
    "mask": np.array([True, False, True, True, False, False]),
    "A": np.cos(np.arange(18.0)).reshape(3, 6),
}
DATA["frame"] = pd.DataFrame({"u": DATA["c"], "v": DATA["k"], "w": DATA["gaps"]})
MODULES = {"np": np, "pd": pd, "scipy": scipy, "special": special, "math": math}


def assigned(array, index, new):
    array = array.copy()
    array[index] = new
    return array


def updated(array, amount):
    array = 1.0 * array
    array += amount
    array[1:] *= array[:-1].copy()
    return array


def scattered(x):
    total = np.zeros_like(x)
    np.add.at(total, DATA["k"], x * x)
    return total


def function_of(expression):
    helpers = {"assigned": assigned, "updated": updated, "scattered": scattered}
    body = eval(f"lambda x, a, b, M, p: {expression}", MODULES | DATA | helpers)
    return lambda x: body(x, x[0], x[1], x.reshape(2, 3), 0.5 + x / 5)


def lines(text):
    return [item.strip() for line in text.strip().splitlines() for item in line.split(";")]


# These work eagerly and compiled.
BOTH = lines("""
    x + c; c - x; x * k; c / x; x ** 2; 2 ** x; abs(x) ** c; -x; x % 0.7; 2.5 % x; x // 0.3 * x
    np.divmod(x, 0.7)[1]; a % b; divmod(a, 0.3)[1]; math.floor(a) * b; round(b) * a
    np.exp(x); np.expm1(x); np.exp2(x); np.log(p); np.log1p(p); np.log2(p); np.log10(p)
    np.sqrt(p); np.cbrt(x); np.square(x); np.reciprocal(x); np.power(p, x); np.float_power(p, 2.5)
    np.sin(x); np.cos(x); np.tan(x); np.arcsin(p); np.arccos(p); np.arctan(x); np.arctan2(x, c)
    np.arctan2(1.0, a); np.hypot(x, c); np.hypot(3, b); np.sinh(x); np.cosh(x); np.tanh(x)
    np.arcsinh(x); np.arccosh(1 + p); np.arctanh(p); np.deg2rad(x); np.degrees(a); np.sinc(x)
    np.logaddexp(x, c); np.logaddexp(0, x); np.logaddexp2(x, 1); np.logaddexp.reduce(x)
    np.abs(x); np.fabs(x); np.sign(x) * x; np.floor(x) * x; np.ceil(x) + x; np.trunc(x) * x
    np.rint(x) * x; np.round(x, 1) * x; x.round() * x; np.fmod(x, 0.7); np.copysign(x, c)
    np.heaviside(x, 0.5) * x; np.real(x); np.conj(x); x.astype(float) * 2; x.astype(int) * x

    np.maximum(x, 0); np.minimum(x, c); np.maximum(a, b); np.clip(x, -1, 1); x.clip(min=0)
    np.clip(a, 0, 1); np.clip(c, b, 1); np.fmax(gaps, x); np.log1p(np.maximum(x, 0))
    np.where(x > 0, x, 0.1 * x); np.where(x > 0, np.sqrt(x), 0); np.where(mask, x, c)
    np.where(a > b, a, b); np.exp(np.where(x < 0, 1, x)); np.where(x, 1 / x, 0)
    np.where(abs(x) < 1, 0.5 * x**2, abs(x) - 0.5); np.select([x < -1, x < 1], [-x, x**2], 2.0)
    (x > 0) * x; x * ((x > -1) & (x < 1)); x * ((x < -1) | mask); x * ~(x > 0); x * ((x > 0) ^ mask)
    x * ((x > 0) + (x > 1)); (x >= c).astype(float) * x; np.mean(x > 0) * a; (a > 0) * b
    np.where(~(a > 0), a, b); ((a > 0) & (b < 0)) * a; np.logical_and(x > 0, c > 0) * x
    np.any(x > 1.5) * a; (x > -5).all() * b; np.count_nonzero(x > 0) * a; np.signbit(x) * x
    np.diff(x > 0).sum() * a
    np.sum(x[:, None] == x) * a; (x != 0) * x; np.isclose(x, a) * x; np.isfinite(x) * x
    assigned(x, x < 0, 0); assigned(x, mask, 2.0) ** 2; assigned(x, slice(2), b); updated(x, c)
    np.divide(c, x, out=np.zeros_like(x), where=x > 0); np.sum(x, where=x > 0); scattered(x)

    np.nansum((gaps - x) ** 2); np.nanmean(gaps * x); np.nanstd(gaps + x); np.nanmax(gaps * x)
    np.nanmin(np.log(x)); np.nan_to_num(np.sqrt(x)); np.nanprod(gaps * x); np.nancumsum(gaps * x)
    np.where(np.isnan(gaps * x), 0, x); np.nanvar(np.log(M), axis=1); np.isnan(np.log(x)).sum() * a

    x.sum(); sum(x); np.sum(M, axis=0); M.sum(axis=1, keepdims=True); np.prod(x); x.mean()
    M.mean(axis=(0, 1)); np.var(x); x.std(ddof=1); np.std(M, axis=1); np.max(x); x.min()
    M.max(axis=0); np.max(x, initial=1.0); np.ptp(x); np.average(x, weights=k)
    np.average(c, weights=p); np.cumsum(x); M.cumsum(axis=1); np.cumprod(x); np.diff(x, 2)
    np.maximum.accumulate(x); np.subtract.reduce(x); np.gradient(x, 0.1); np.trapezoid(x, c)
    np.cov(M); np.corrcoef(x, c); np.convolve(x, [1, 2, 1], "same"); np.correlate(x, c[:3])
    np.polyval(x, 0.5); np.polyval(c, a); np.polynomial.polynomial.polyval(c, x)
    np.exp(x - x.max()) / np.exp(x - x.max()).sum(); (x - x.mean()) / x.std(); np.exp(a).sum()
    b * np.asarray(a)

    A @ x; x @ A.T; x @ x; M @ M.T; A.dot(x); x.dot(c); np.dot(M, A); np.inner(x, c); np.vdot(x, x)
    np.outer(x, c); np.subtract.outer(x, x); np.kron(M, c[:2]); np.cross(M[0], M[1]); np.trace(M)
    np.einsum("ij,kj->ik", M, M); np.tensordot(M, M, 2); np.stack([M, M]) @ c[:3]
    np.linalg.norm(x); np.linalg.norm(M, axis=1); np.linalg.norm(x, 1); np.linalg.norm(x, np.inf)
    np.linalg.matrix_power(M[:, :2], 3)

    x[::-1] * x; x[k]; x[mask]; M.T.ravel(); np.take(x, k); np.roll(x, 1) * x; np.flip(M, 1)
    np.log1p(np.append(p, 1.0)); np.exp(np.pad(x, 1)); np.pad(x, 2, mode="edge"); np.tile(x, 2)
    np.repeat(x, k); np.sin(np.concatenate([c, x])); np.exp(np.stack([a, 1.0])); np.r_[a, x, 0.0]
    np.hstack([a, 2.0, x]) ** 3; np.column_stack([x, c]); np.insert(x, 1, 5.0); np.delete(x, 2)
    np.exp(np.diag(x)); np.triu(np.outer(x, x)); np.split(x, 2)[1]; np.broadcast_to(a, (2,)) * b
    np.atleast_2d(x); np.squeeze(M[:1]); np.meshgrid(x, c)[0]; np.linspace(a, b, 4)
    np.zeros_like(x) + a; np.cos(np.ones_like(x)) * x; np.full_like(x, a); np.full(3, a) * b
    np.array([a, b]) @ M; np.sin(np.array([a, b])); np.log10(np.asarray(p)); np.isscalar(a) * b
    np.array([[np.cos(a), -np.sin(a)], [0, 1]]) @ x[:2]; np.apply_along_axis(np.sum, 0, M)
    np.vectorize(lambda t: t * t)(x); np.block([[M], [M * M]])

    special.expit(x); special.expit(a); special.log_expit(x); special.logit(p); special.erf(x)
    special.erfc(x); special.ndtr(x); special.log_ndtr(15 * x); special.gammaln(x + k)
    special.gamma(x); special.loggamma(p); special.digamma(x); special.betaln(p, 2); special.entr(p)
    special.xlogy(k, p); special.xlog1py(k, -p); special.rel_entr(p, 0.3); special.huber(1, x)
    special.expm1(x); special.exp10(x); scipy.integrate.trapezoid(x * x, c)

    (frame["u"] * a).sum(); ((frame["u"] - b) ** 2).to_numpy(); np.exp(frame["v"] * a).to_numpy()
    (frame[["u", "v"]] @ x[:2]).to_numpy(); frame[["u", "v"]].to_numpy() @ x[:2]
    (x * frame["u"]).sum(); pd.Series(x).cumsum().to_numpy(); (frame["w"].dropna() * a).sum()
    (frame["u"] * a).groupby(k).sum().to_numpy(); np.nansum(frame["w"].to_numpy() * x)
    ((frame["w"] - a) ** 2).sum(); (frame["w"] * a).fillna(0).to_numpy(); (frame["w"] * a).mean()
    (frame["w"] * a).count() * b; np.maximum(frame["u"], a).sum()
    special.expit(frame["u"] * b).std()
""".replace("\n\n", "\n"))  # fmt: skip

# Real arithmetic of a fixed shape that does not work on both paths, with what its refusal says.
EAGER_ONLY = {
    "max(a, b)": "where|maximum",
    "np.maximum(np.asarray(x), 0)": "where|maximum",
    "special.softmax(x)": r"softmax.*np\.logaddexp\.reduce",
    "np.piecewise(x, [x < 0, x >= 0], [np.sin, np.cos])": "numpy.piecewise",
}
NEITHER = {
    "np.exp(np.array([a, 1.0]))": r"exp failed.*np\.stack",
    "np.asarray(x, dtype=float)": "leave out (dtype=)?float",
    "np.interp(a, c[:2][::-1], c[:2])": "numpy.interp.*np.select",
    "special.logsumexp(x)": r"scipy.special.logsumexp.*np\.logaddexp\.reduce",
    "scipy.stats.norm.cdf(a)": "scipy.stats.*ndtr",
    "special.j0(x)": "ufunc j0.*primitive",
    "special.ndtri(p)": "ufunc ndtri.*primitive",
    "(frame['u'] * a).rolling(2).sum()": "pandas.*to_numpy",
    "np.add(c, x, out=np.zeros(6))": r"total = total \+ x",
}

# Sorting, and shapes that depend on the numbers. These work eagerly, and cannot be compiled.
DEPENDENT = lines("""
    np.sort(x); x[np.argsort(x)]; np.median(x); np.percentile(x, 30); x[np.argmax(x)]; sorted(x)[1]
    x[x > 0].sum(); np.extract(x > 0, x); x[np.where(x > 0)]; np.unique(x); c[int(2 * abs(a))] * b
    a if a > b else b; c[np.searchsorted(np.sort(c), a)] * a
""")

# Linear algebra and complex numbers.
LEFT_OUT = {
    "np.linalg.solve(M[:, :2], x[:2])": "numpy.linalg.solve.*JAX",
    "np.linalg.det(M[:, :2])": "numpy.linalg.det.*JAX",
    "np.linalg.inv(M[:, :2])": "numpy.linalg.inv.*JAX",
    "np.linalg.eigvalsh(M @ M.T)": "numpy.linalg.eigvalsh.*JAX",
    "np.linalg.norm(M, 2)": "numpy.linalg.norm.*JAX",
    "np.polyfit(c, x, 1)": "numpy.polyfit",
    "scipy.linalg.expm(M[:, :2])": "scipy.linalg",
    "abs(np.fft.fft(x))": "numpy.fft.fft.*complex",
    "abs(np.exp(1j * x))": "real number",
}
