"""Optuna proposes, and lockstep trains each batch of proposals as one population.

usage: python optuna_batches.py [TRIALS]
"""

import math
import sys
from typing import Any

import optuna
from sklearn.datasets import load_digits

import lockstep

BATCH = 32  # On a GPU, use a few hundred.
STUDY = {
    "data": {"target": "target", "task": "classification"},
    "space": {"epochs": 10},
    "objective": "log_loss",
}


def suggest(trial: optuna.Trial) -> dict[str, Any]:
    width = trial.suggest_int("width", 8, 128, log=True)
    return {
        "hidden": [width] * trial.suggest_int("layers", 1, 3),
        "activation": trial.suggest_categorical("activation", ["relu", "tanh"]),
        "learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-1, log=True),
    }


def search(count: int) -> optuna.Study:
    # Without constant_liar, the proposals of one batch would all be alike.
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(constant_liar=True, seed=0))
    with lockstep.Evaluator(STUDY, load_digits(as_frame=True).frame) as evaluate:
        for done in range(0, count, BATCH):
            trials = [study.ask() for _ in range(min(BATCH, count - done))]
            results = evaluate([suggest(trial) for trial in trials])
            for trial, score in zip(trials, results["score"], strict=True):
                if math.isnan(score):
                    study.tell(trial, state=optuna.trial.TrialState.FAIL)
                else:
                    study.tell(trial, score)
    return study


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    found = search(int(sys.argv[1]) if len(sys.argv) > 1 else 128)
    print(f"log loss {found.best_value:.4f} with {found.best_params}")
