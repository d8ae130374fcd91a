"""These tests load exported draws and trials into ArviZ, Optuna and pandas."""

import io
import json

import arviz
import cmdstanpy
import numpy as np
import optuna
import optuna_dashboard
import pandas as pd
from export_case import Case

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Draws(Case):
    def test_cmdstanpy_and_arviz_find_the_same_chains(self):
        sampler = {"chains": 3, "warmup": 30, "draws": 40, "max_leapfrog_steps": 16}
        space = {"hidden": [[2]]}
        best = self.run_study("value", self.plain[:2], model="bnn", space=space, sampler=sampler)
        self.lockstep("export", "--format", "stan-csv", "-o", "fit.csv")
        fit = cmdstanpy.from_output_files(list(self.folder.glob("fit*")))
        self.assertEqual((fit.chains, fit.num_draws_sampling), (3, 40))
        data = arviz.from_cmdstanpy(fit)
        series = [
            *np.moveaxis(data.posterior["probe"].values, -1, 0),
            data.sample_stats["lp"].values,
        ]
        r_hat = max(float(arviz.rhat(one)) for one in series)
        self.assertAlmostEqual(r_hat, best["best"]["metrics"]["r_hat"], places=8)


SPACE = {
    "hidden": {"layers": {"min": 1, "max": 2}, "width": {"min": 4, "max": 12, "step": 4}},
    "activation": ["tanh", "relu"],
    "optimizer": ["sgd", "adam"],
    "learning_rate": {"min": 1e-3, "max": 0.1, "log": True},
    "epochs": 9,
}


class Trials(Case):
    def load(self):
        self.lockstep("export", "--format", "optuna", "-o", "optuna.db")
        address = f"sqlite:///{self.folder}/optuna.db"
        return address, optuna.load_study(study_name="study", storage=address)

    def test_optuna_has_the_same_trials_and_can_go_on(self):
        search = {"trials": 18, "population": 9, "pruning": "halving"}
        best = self.run_study("value", self.plain, space=SPACE, search=search)["best"]
        ours = json.loads(self.lockstep("trials", "--json"))
        address, study = self.load()
        self.assertEqual(
            (study.best_trial.number, study.best_value), (best["trial"], best["score"])
        )
        self.assertEqual([t.state.name.lower() for t in study.trials], [t["state"] for t in ours])
        for trial, own in zip(study.trials, ours, strict=True):
            found = trial.params
            widths = [found[f"hidden_width_{i + 1}"] for i in range(found["hidden_layers"])]
            self.assertEqual(widths, own["config"]["hidden"])
            for name in ("activation", "learning_rate"):
                self.assertEqual(found[name], own["config"][name])
        self.assertEqual(min(study.best_trial.intermediate_values), 1)

        statuses = []
        request = {
            "REQUEST_METHOD": "GET",
            "PATH_INFO": "/api/studies/1",
            "wsgi.errors": io.StringIO(),
        }
        page = optuna_dashboard.wsgi(address)(request, lambda status, *_: statuses.append(status))
        self.assertEqual(statuses, ["200 OK"])
        self.assertEqual(json.loads(b"".join(page))["best_trials"][0]["number"], best["trial"])

        study.optimize(lambda trial: trial.suggest_float("learning_rate", 1e-3, 0.1, log=True), 1)
        self.assertEqual(study.best_trial.number, 18)

    def test_optuna_has_the_same_pareto_front(self):
        space = {"hidden": [[2], [8], [16, 8]], "learning_rate": [0.001, 0.01], "epochs": 5}
        summary = self.run_study(
            "two",
            self.plain,
            space=space,
            objective=["auc", "parameters"],
            search={"method": "grid"},
        )
        front = self.load()[1].best_trials
        self.assertEqual({t.number for t in front}, {t["trial"] for t in summary["pareto"]})
        self.assertIn(front[0].params["hidden"], ("[2]", "[8]", "[16,8]"))

    def test_pandas_reads_every_trial(self):
        self.run_study("two", self.plain, space=SPACE, search={"trials": 8})
        self.lockstep("export", "--format", "csv", "-o", "trials.csv")
        table = pd.read_csv(self.folder / "trials.csv", dtype=str)
        ours = json.loads(self.lockstep("trials", "--json"))
        self.assertEqual(list(map(float, table.auc)), [t["metrics"]["auc"] for t in ours])
        self.assertEqual(list(map(json.loads, table.hidden)), [t["config"]["hidden"] for t in ours])
        self.assertEqual(list(table.momentum.notna()), ["momentum" in t["config"] for t in ours])
