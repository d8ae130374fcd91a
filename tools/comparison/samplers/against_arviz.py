"""This module checks that ArviZ finds the same diagnostics in an export as lockstep reports."""

import math

import arviz
import cmdstanpy
import numpy as np

from comparison.samplers.runs import Lockstep, Posterior, standardised
from comparison.tables import print_header, print_row


def compare_diagnostics(lockstep: Lockstep) -> bool:
    random = np.random.default_rng(0)
    x = standardised(random.standard_normal((100, 3)))
    posterior = Posterior(x, standardised(np.tanh(x[:, 0]) + random.standard_normal(100) / 4), (4,))
    summary = lockstep.sample("arviz", posterior, {"chains": 4, "warmup": 200, "draws": 501})
    files = lockstep.export()
    files += [name.removesuffix(".csv") + "_config.json" for name in files]
    data = arviz.from_cmdstanpy(cmdstanpy.from_output_files(files))
    probes = list(np.moveaxis(data.posterior["probe"].values, -1, 0))
    series = [*probes, data.sample_stats["lp"].values]
    found = {
        "r_hat": max(map(arviz.rhat, series)),
        "ess_bulk": min(map(arviz.ess, series)),
        "ess_tail": min(arviz.ess(one, method="tail") for one in series),
        "mc_error": max(map(arviz.mcse, probes)),
        "divergences": data.sample_stats["diverging"].values.sum(),
    }
    metrics = summary["best"]["metrics"]
    print_header("Metric", "lockstep", f"ArviZ {arviz.__version__}")
    for name, value in found.items():
        print_row(name, f"{metrics[name]:.10g}", f"{float(value):.10g}")
    return all(math.isclose(metrics[name], value, rel_tol=1e-9) for name, value in found.items())
