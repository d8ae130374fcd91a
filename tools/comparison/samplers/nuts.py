"""This module samples the same networks with NumPyro's No-U-Turn sampler."""

import os
import time
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import NUTS, init_to_median

from comparison.samplers.runs import Posterior

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

DEGREES = 4
NOISE_FLOOR = 0.01


def layer_names(hidden: tuple[int, ...]) -> list[str]:
    return [*(str(layer + 1) for layer in range(len(hidden))), "out"]


def outputs(draws: dict[str, Any], hidden: tuple[int, ...], x: Any, library: Any = np) -> Any:
    """Returns the outputs as [the axes of the draws, event, output]."""
    for layer in layer_names(hidden):
        x = x @ draws[f"weight_{layer}"] + draws[f"bias_{layer}"][..., None, :]
        x = x if layer == "out" else library.tanh(x)
    return x


def noise_scale(output: Any, library: Any = np) -> Any:
    return NOISE_FLOOR + library.logaddexp(output - 1, 0)


def _model(posterior: Posterior) -> None:
    def group(name: str, scale: Any, shape: tuple[int, ...]) -> Any:
        if posterior.infers_scales:
            scale = numpyro.sample(f"scale_of_{name}", distributions.LogNormal(np.log(scale), 1))
        return numpyro.sample(name, distributions.Normal(0, scale).expand(shape))

    widths = (
        posterior.x.shape[1],
        *posterior.hidden,
        posterior.classes or 1 + posterior.noise_varies,
    )
    values = {}
    for layer, (inputs, units) in zip(layer_names(posterior.hidden), pairwise(widths), strict=True):
        values[f"weight_{layer}"] = group(f"weight_{layer}", inputs**-0.5, (inputs, units))
        values[f"bias_{layer}"] = group(f"bias_{layer}", 1.0, (units,))
    found = outputs(values, posterior.hidden, jnp.asarray(posterior.x), jnp)
    if posterior.classes:
        likelihood = distributions.Categorical(logits=found)
    elif posterior.noise_varies:
        likelihood = distributions.StudentT(DEGREES, found[:, 0], noise_scale(found[:, 1], jnp))
    else:
        noise = numpyro.sample("noise_scale", distributions.HalfCauchy(1))
        likelihood = distributions.Normal(found[:, 0], noise)
    numpyro.sample("y", likelihood, obs=jnp.asarray(posterior.y))


@dataclass(frozen=True)
class Sample:
    draws: dict[str, Any]  # [chain, draw, ...]
    seconds: float  # It covers the warm-up and the draws, but not compiling.
    steps: float  # per draw


def sample(posterior: Posterior, chains: int, warmup: int, draws: int, target: float) -> Sample:
    """The chains are vectorised. Products are in float32, as TF32 would blur the energies."""
    kernel = NUTS(_model, target_accept_prob=target, init_strategy=init_to_median(num_samples=5))

    def step(state: Any, _: None) -> Any:
        state = kernel.sample(state, (posterior,), {})
        return state, (state.z, state.num_steps)

    with jax.default_matmul_precision("highest"):
        keys = jax.random.split(jax.random.key(0), chains)
        start = kernel.init(keys, warmup, model_args=(posterior,), model_kwargs={})
        run = jax.jit(lambda state: jax.lax.scan(step, state, length=warmup + draws)[1])
        compiled = run.lower(start).compile()
    before = time.perf_counter()
    positions, steps = jax.block_until_ready(compiled(start))
    seconds = time.perf_counter() - before
    kept = {name: np.swapaxes(np.asarray(z[warmup:], float), 0, 1) for name, z in positions.items()}
    if "noise_scale" in kept:
        kept["noise_scale"] = np.exp(kept["noise_scale"])
    return Sample(kept, seconds, float(steps[warmup:].mean()))
