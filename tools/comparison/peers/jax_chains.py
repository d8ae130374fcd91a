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


def _trajectory(state: Any, x: Any, y: Any, steps: int, by_column: bool) -> Any:
    def energy(layers: Layers) -> Any:
        (w1, b1), (w2, b2) = layers
        if by_column:
            outputs = w2[:, 0] @ jnp.tanh(w1.T @ x + b1[:, None])
        else:
            outputs = jnp.tanh(x @ w1 + b1) @ w2[:, 0]
        prior = sum(jnp.sum(part**2) for part in jax.tree.leaves(layers))
        return (jnp.sum((outputs + b2 - y) ** 2) + prior) / 2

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
