"""JAX runs the leapfrog steps of all chains under one jit and scan, with no accept step."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from comparison.peers import Row
from comparison.peers.common import draw_events, steady_seconds
from comparison.peers.with_jax import Layers, device, initial_layers
from comparison.workloads import Chains

STEP_SIZE = 3e-4
NOISE_FLOOR = 0.01
DEGREES = 4


def _outputs(layers: Layers, x: Any, by_column: bool) -> list[Any]:
    for w, b in layers[:-1]:
        x = jnp.tanh(w.T @ x + b[:, None] if by_column else x @ w + b)
    w, b = layers[-1]
    return [(w[:, k] @ x if by_column else x @ w[:, k]) + b[k] for k in range(len(b))]


def _trajectory(state: Any, x: Any, y: Any, steps: int, by_column: bool) -> Any:
    def energy(layers: Layers) -> Any:
        mean, *noise = _outputs(layers, x, by_column)
        prior = sum(jnp.sum(part**2) for part in jax.tree.leaves(layers)) / 2
        if not noise:
            return jnp.sum((mean - y) ** 2) / 2 + prior
        scale = NOISE_FLOOR + jax.nn.softplus(noise[0] - 1)
        tails = (DEGREES + 1) / 2 * jnp.log1p(((mean - y) / scale) ** 2 / DEGREES)
        return jnp.sum(jnp.log(scale) + tails) + prior

    def step(state: Any, _: None) -> Any:
        position = jax.tree.map(lambda q, p: q + STEP_SIZE * p, *state)
        gradient = jax.grad(energy)(position)
        return (position, jax.tree.map(lambda p, g: p - STEP_SIZE * g, state[1], gradient)), None

    return jax.lax.scan(step, state, length=steps, unroll=4)[0]


def _rate(chains: Chains, count: int, batched: bool, by_column: bool) -> float:
    x, y = draw_events(chains.events, chains.shape, "regression")
    one = partial(
        _trajectory,
        x=jnp.asarray(x.T.copy() if by_column else x),
        y=jnp.asarray(y[:, 0]),
        steps=chains.steps,
        by_column=by_column,
    )
    compiled = jax.jit(jax.vmap(one) if batched else partial(jax.lax.map, one))
    start = initial_layers(chains.shape, count), initial_layers(chains.shape, count)
    return count * chains.steps / steady_seconds(lambda: jax.block_until_ready(compiled(start)))


def measure(chains: Chains, on_gpu: bool) -> list[Row]:
    """On a CPU, events as rows are slower. On a GPU, so is one chain after another."""
    ways = {"vmap, events as columns": (True, True)}
    if on_gpu:
        ways["vmap, events as rows"] = (True, False)
    else:
        ways["map, events as columns"] = (False, True)
    with jax.default_device(device(on_gpu)):
        return [Row(name, _rate(chains, chains.count(on_gpu), *way)) for name, way in ways.items()]
