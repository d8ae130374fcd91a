"""JAX computes the four-species likelihood's gradient in float64, and EM on quadratic features."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erf

from comparison.peers import Row
from comparison.peers.common import steady_seconds
from comparison.peers.with_jax import device
from comparison.workloads import Densities

ITERATIONS = 10
TRUTH = (
    *(1e5, 1e5, 2e5, 1e5),
    *(0.7, 0.8, 0.02, 0.78, 0.06, 0.5, 0.05, 0.1, 0.7, 0.12, 0.06),
    *(0.6, 0.05, 0.3, 0.08, 0.4, 0.1),
    *(-2.0, 0.5, 1.0, -0.5, 1.0, 0.5),
    *(1.0, -1.0, 0.5, 0.75, 0.08, 0.25, 0.06, 0.15),
)


def _gaussian_area(mean: Any, left: Any, right: Any) -> Any:
    sides = left * erf(mean / left / 2**0.5) + right * erf((1 - mean) / right / 2**0.5)
    return (np.pi / 2) ** 0.5 * sides


def _bifurcated(x: Any, mean: Any, left: Any, right: Any) -> Any:
    z = (x - mean) * jnp.where(x < mean, 1 / left, 1 / right)
    return jnp.exp(-0.5 * z**2) * (1 / _gaussian_area(mean, left, right))


def _gaussian(x: Any, mean: Any, sigma: Any) -> Any:
    return jnp.exp(-0.5 * ((x - mean) * (1 / sigma)) ** 2) * (
        1 / _gaussian_area(mean, sigma, sigma)
    )


def _breit_wigner(x: Any, mean: Any, width: Any) -> Any:
    area = 2 / width * (jnp.arctan(2 * (1 - mean) / width) + jnp.arctan(2 * mean / width))
    return (1 / area) / ((x - mean) ** 2 + width**2 / 4)


def _argus(x: Any, slope: Any) -> Any:
    u, root = 1 - x * x, jnp.sqrt(-slope)
    area = (np.pi**0.5 * erf(root) / (2 * root) - jnp.exp(slope)) / (2 * root * root)
    return x * jnp.sqrt(u) * jnp.exp(slope * u) * (1 / area)


def _polynomial(x: Any, c: Any) -> Any:
    area = 1 + jnp.sum(c / jnp.arange(2, len(c) + 2))
    return (1 + sum(c[i] * x ** (i + 1) for i in range(len(c)))) * (1 / area)


def _events_nll(p: Any, x: Any, y: Any, z: Any) -> Any:
    core = p[4] * _gaussian(x, *p[5:7]) + (1 - p[4]) * _gaussian(x, *p[7:9])
    a = core * _bifurcated(y, *p[9:12]) * _bifurcated(z, *p[12:15])
    b = _gaussian(x, *p[15:17]) * _breit_wigner(y, *p[17:19]) * _gaussian(z, *p[19:21])
    c = _argus(x, p[21]) * _polynomial(y, p[22:24]) * _polynomial(z, p[24:27])
    d = _polynomial(x, p[27:30]) * _gaussian(y, *p[30:32]) * _bifurcated(z, *p[32:35])
    return -jnp.sum(jnp.log(p[0] * a + p[1] * b + p[2] * c + p[3] * d))


def _over_chunks(function: Callable[[Any], Any], chunks: Any) -> Any:
    return jax.tree.map(lambda parts: parts.sum(0), jax.lax.map(function, chunks))


def _gradient(p: Any, chunks: Any) -> Any:
    value, gradient = _over_chunks(lambda chunk: jax.value_and_grad(_events_nll)(p, *chunk), chunks)
    return value + jnp.sum(p[:4]), gradient.at[:4].add(1)


def _iteration(state: Any, chunks: Any) -> Any:
    weight, mean, covariance = state
    size = mean.shape[1]
    i, j = np.triu_indices(size)
    precision = jnp.linalg.inv(covariance)
    linear = jnp.einsum("kab,kb->ka", precision, mean)
    log_normaliser = jnp.linalg.slogdet(covariance)[1] + jnp.sum(linear * mean, 1)
    quadratic = -precision[:, i, j] * np.where(i == j, 0.5, 1.0)
    theta = jnp.concatenate(
        [(jnp.log(weight) - log_normaliser / 2)[:, None], linear, quadratic], axis=1
    )

    def expect(chunk: Any) -> Any:
        responsibility = jax.nn.softmax(jnp.matmul(chunk, theta.T, precision="highest"))
        return jnp.matmul(responsibility.T, chunk, precision="highest")

    sums = _over_chunks(expect, chunks)
    mean, pairs = jnp.split(sums[:, 1:] / sums[:, :1], [size], axis=1)
    second = jnp.zeros_like(covariance).at[:, i, j].set(pairs).at[:, j, i].set(pairs)
    covariance = second - mean[:, :, None] * mean[:, None] + 1e-6 * jnp.eye(size)
    return sums[:, 0] / sums[:, 0].sum(), mean, covariance


def _iterations(state: Any, chunks: Any) -> Any:
    return jax.lax.fori_loop(0, ITERATIONS, lambda _, s: _iteration(s, chunks), state)


def _row(one: Callable[..., Any], members: Any, chunks: Any, batched: bool, work: int) -> Row:
    def run(members: Any, chunks: Any) -> Any:
        each = partial(one, chunks=chunks)
        return jax.vmap(each)(members) if batched else jax.lax.map(each, members)

    compiled = jax.jit(run)
    seconds = steady_seconds(lambda: jax.block_until_ready(compiled(members, chunks)))
    return Row(f"{'vmap' if batched else 'map'}, {len(chunks)} chunks", work / seconds)


def _fits(work: Densities, on_gpu: bool) -> list[Row]:
    random, count = np.random.default_rng(0), work.count(on_gpu)
    chunks = 10 if on_gpu else 125
    with jax.enable_x64():
        points = jnp.asarray(np.array(TRUTH) * random.uniform(0.95, 1.05, (count, len(TRUTH))))
        events = jnp.asarray(random.random((chunks, 3, work.events // chunks)))
        return [_row(_gradient, points, events, on_gpu, count)]


def _mixtures(work: Densities, on_gpu: bool) -> list[Row]:
    random, count = np.random.default_rng(0), work.count(on_gpu)
    shape = (work.events, work.dimensions)
    x = jnp.asarray(random.standard_normal(shape, np.float32) + random.integers(0, 3, shape))
    i, j = np.triu_indices(work.dimensions)
    features = jnp.concatenate([jnp.ones((work.events, 1)), x, x[:, i] * x[:, j]], axis=1)
    chunks = features.reshape(1 if on_gpu else 100, -1, features.shape[1])
    start = (
        jnp.full((count, work.components), 1 / work.components),
        x[random.integers(work.events, size=(count, work.components))],
        jnp.tile(jnp.eye(work.dimensions), (count, work.components, 1, 1)),
    )
    ways = (True,) if on_gpu else (True, False)
    return [_row(_iterations, start, chunks, way, count * ITERATIONS) for way in ways]


def measure(work: Densities, on_gpu: bool) -> list[Row]:
    with jax.default_device(device(on_gpu)):
        return _mixtures(work, on_gpu) if work.components else _fits(work, on_gpu)
