"""JAX trains the kind of network that tune picks: periodic inputs, gains, Muon and an average."""

from typing import Any

import jax
import jax.numpy as jnp

from comparison.peers import Row
from comparison.peers.common import RANDOM, draw_events, steady_seconds
from comparison.peers.with_jax import device, initial_layers
from comparison.workloads import Shape, Training

# These are the three Newton-Schulz rounds of kernels/common/mlp/muon.hpp.
ROUNDS = ((7.9424, -22.2873, 15.8239), (3.6168, -2.6555, 0.5127), (2.6681, -1.9508, 0.4363))
STEPS_PER_AVERAGE = 4
WEIGHT_DECAY = 0.03

Parameters = dict[str, Any]  # Muon trains "hidden", and Adam trains "others".


def _initial(shape: Shape, frequencies: int, population: int) -> Parameters:
    inputs = shape[0] * (frequencies + 1)
    layers = initial_layers((inputs, *shape[1:]), population)
    waves = (population, shape[0], frequencies)
    others = {
        "frequencies": jnp.asarray(0.3 * RANDOM.standard_normal(waves), jnp.float32),
        "phases": jnp.asarray(RANDOM.random(waves), jnp.float32),
        "gains": jnp.ones((population, inputs)),
        "biases": [b for _, b in layers],
        "output": layers[-1][0],
    }
    return {"hidden": [w for w, _ in layers[:-1]], "others": others}


def _loss(parameters: Parameters, x: Any, y: Any, dtype: Any) -> Any:
    others = parameters["others"]
    periodic = jnp.sin(2 * jnp.pi * (x[:, :, None] * others["frequencies"] + others["phases"]))
    h = (jnp.concatenate([periodic.reshape(len(x), -1), x], 1) * others["gains"]).astype(dtype)
    for w, b in zip(parameters["hidden"], others["biases"][:-1], strict=True):
        h = jax.nn.silu(h @ w.astype(dtype) + b.astype(dtype))
    z = (h @ others["output"].astype(dtype)).astype(jnp.float32)[:, 0] + others["biases"][-1]
    return jnp.mean(jax.nn.softplus(z) - y * z)


def _muon(weights: Any, direction: Any, rate: Any, dtype: Any) -> Any:
    is_wide = weights.shape[0] < weights.shape[1]
    x = (direction / (jnp.linalg.norm(direction) + 1e-8)).astype(dtype)
    x = x.T if is_wide else x
    for linear, cubic, quintic in ROUNDS:
        gram = x.T @ x
        x = x @ (linear * jnp.eye(len(gram), dtype=dtype) + cubic * gram + quintic * (gram @ gram))
    step = 0.2 * rate * max(weights.shape) ** 0.5 * (x.T if is_wide else x)
    return (1 - rate * WEIGHT_DECAY) * weights - step


def _epoch_seconds(training: Training, shape: Shape, population: int, dtype: Any) -> float:
    x, y = draw_events(training.events, shape, training.head)
    steps = (-1, STEPS_PER_AVERAGE, training.batch)
    data = (jnp.asarray(x.reshape(*steps, shape[0])), jnp.asarray(y.reshape(steps)))
    rates = jnp.geomspace(0.003, 0.025, population)

    def update(state: Any, rate: Any, xb: Any, yb: Any) -> Any:
        parameters, first, second, t = state
        g = jax.grad(_loss)(parameters, xb, yb, dtype)
        t = t + 1
        first = jax.tree.map(lambda a, d: 0.9 * a + d, first, g)
        second = jax.tree.map(lambda a, d: 0.99 * a + d * d, second, g["others"])
        size = rate * jnp.sqrt((1 - 0.99**t) / 0.01) * 0.1 / (1 - 0.9**t)
        others = jax.tree.map(
            lambda p, a, b: p - size * a * jax.lax.rsqrt(b + 1e-16),
            *(parameters["others"], first["others"], second),
        )
        hidden = jax.tree.map(
            lambda w, a, d: _muon(w, d + 0.9 * a, rate, dtype),
            *(parameters["hidden"], first["hidden"], g["hidden"]),
        )
        return {"hidden": hidden, "others": others}, first, second, t

    def steps_and_average(carried: Any, batches: Any) -> Any:
        state, average = carried
        for xb, yb in zip(*batches, strict=True):
            state = jax.vmap(update, in_axes=(0, 0, None, None))(state, rates, xb, yb)
        return (state, jax.tree.map(lambda a, p: a + 0.06 * (p - a), average, state[0])), None

    compiled = jax.jit(lambda carried, data: jax.lax.scan(steps_and_average, carried, data)[0])
    parameters = _initial(shape, training.frequencies, population)
    zeros = jax.tree.map(jnp.zeros_like, parameters)
    start = ((parameters, zeros, zeros["others"], jnp.zeros(population)), parameters)
    return steady_seconds(lambda: jax.block_until_ready(compiled(start, data)))


def measure(training: Training, on_gpu: bool) -> list[Row]:
    shapes = training.shapes(on_gpu)
    rows = []
    with jax.default_device(device(on_gpu)):
        for dtype in [jnp.float32, jnp.bfloat16] if on_gpu else [jnp.float32]:
            seconds = _epoch_seconds(training, shapes[0], len(shapes), dtype)
            rows.append(Row(f"vmap, {dtype.__name__}", training.updates(on_gpu) / seconds / 1e9))
    return rows
