"""JAX trains with vmap over networks, scan over batches, and one jit for the epoch."""

import os
from collections import Counter
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from comparison.peers import AbsentError, Row
from comparison.peers.common import RANDOM, draw_events, steady_seconds
from comparison.workloads import Head, Shape, Training

# Otherwise JAX keeps most of the GPU's memory from lockstep and PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

Layers = list[tuple[Any, Any]]


def device(on_gpu: bool) -> Any:
    try:
        return jax.devices("gpu" if on_gpu else "cpu")[0]
    except RuntimeError as error:
        raise AbsentError(f"JAX cannot use this device. {error}") from error


def initial_layers(shape: Shape, population: int) -> Layers:
    return [
        (
            jnp.asarray(RANDOM.standard_normal((population, a, b), dtype=np.float32) * a**-0.5),
            jnp.zeros((population, b)),
        )
        for a, b in pairwise(shape)
    ]


def _loss(layers: Layers, x: Any, y: Any, head: Head) -> Any:
    dtype = x.dtype
    for w, b in layers[:-1]:
        x = jnp.tanh(x @ w.astype(dtype) + b.astype(dtype))
    w, b = layers[-1]
    z = (x @ w.astype(dtype)).astype(jnp.float32)
    if head == "binary":
        z = z[:, 0] + b
        return jnp.mean(jax.nn.softplus(z) - y * z)
    terms = -y * jax.nn.log_softmax(z + b) if head == "softmax" else (z + b - y) ** 2 / 2
    return jnp.mean(terms.sum(1))


def _epoch_seconds(training: Training, shape: Shape, population: int, dtype: Any) -> float:
    x, y = draw_events(training.events, shape, training.head)
    if training.head == "binary":
        y = y[:, 0]
    data = (
        jnp.asarray(x.reshape(-1, training.batch, shape[0]), dtype),
        jnp.asarray(y.reshape(-1, training.batch, *y.shape[1:])),
    )
    rates = jnp.geomspace(1e-4, 1e-2, population)

    def update(state: Any, rate: Any, xb: Any, yb: Any) -> Any:
        layers, m, v, t = state
        g = jax.grad(_loss)(layers, xb, yb, training.head)
        if not training.adam:
            return jax.tree.map(lambda p, d: p - rate * d, layers, g), m, v, t
        t = t + 1
        m = jax.tree.map(lambda a, d: 0.9 * a + 0.1 * d, m, g)
        v = jax.tree.map(lambda a, d: 0.999 * a + 0.001 * d * d, v, g)
        scale = rate * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        layers = jax.tree.map(lambda p, a, b: p - scale * a / (jnp.sqrt(b) + 1e-8), layers, m, v)
        return layers, m, v, t

    def epoch(state: Any, data: Any) -> Any:
        every = jax.vmap(update, in_axes=(0, 0, None, None))
        return jax.lax.scan(lambda s, b: (every(s, rates, *b), None), state, data, unroll=4)[0]

    compiled = jax.jit(epoch)
    layers = initial_layers(shape, population)
    zeros = jax.tree.map(jnp.zeros_like, layers) if training.adam else None
    state = (layers, zeros, zeros, jnp.zeros(population))
    return steady_seconds(lambda: jax.block_until_ready(compiled(state, data)))


def _padded(shape: Shape, multiple: int) -> Shape:
    return (shape[0], *(-(-width // multiple) * multiple for width in shape[1:-1]), shape[-1])


def measure(training: Training, on_gpu: bool) -> list[Row]:
    """vmap needs one shape, so mixed shapes are padded into groups, without masks, in JAX's favour.

    On a GPU, padding to 128 is 1.7 times faster than padding to 64. On a CPU, none is fastest.
    """
    shapes = training.shapes(on_gpu)
    dtypes = [jnp.float32, jnp.bfloat16] if on_gpu and training.batch > 1 else [jnp.float32]
    name = "vmap"
    if training.shape is None:
        dtypes = dtypes[-1:]
        name = "vmap, padded to 128" if on_gpu else "vmap for each shape"
        shapes = [_padded(shape, 128 if on_gpu else 1) for shape in shapes]
    rows = []
    with jax.default_device(device(on_gpu)):
        for dtype in dtypes:
            seconds = sum(
                _epoch_seconds(training, *group, dtype) for group in Counter(shapes).items()
            )
            rows.append(Row(f"{name}, {dtype.__name__}", training.updates(on_gpu) / seconds / 1e9))
    return rows


def gpu_peak_gflops(size: int = 8192, products: int = 10) -> float:
    """Times large float16 products, which are queued so that the GPU never waits."""
    with jax.default_device(device(on_gpu=True)):
        matrix = jnp.asarray(RANDOM.standard_normal((size, size), dtype=np.float32), jnp.float16)
        seconds = steady_seconds(
            lambda: jax.block_until_ready([jnp.matmul(matrix, matrix) for _ in range(products)])
        )
    return products * 2 * size**3 / seconds / 1e9
