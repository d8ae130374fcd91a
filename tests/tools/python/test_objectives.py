"""These tests check metrics of one's own, validation predictions, thresholds and quantiles."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import lockstep


def test_a_metric_of_ones_own_ranks_the_trials_and_scores_the_test(events, study):
    found = lockstep.run(study, events, metric=metrics.roc_auc_score)
    np.testing.assert_allclose(found.trials.score, found.trials.auc, atol=1e-5)
    assert found.best["trial"] == found.trials.score.idxmax()
    assert found.summary["test"]["roc_auc_score"] == pytest.approx(found.summary["test"]["auc"])


def test_a_loss_of_ones_own_is_minimised_unless_it_says_otherwise(events, study):
    found = lockstep.run(study, events, metric=metrics.brier_score_loss)
    assert found.best["trial"] == found.trials.score.idxmin()
    wrong = lockstep.Metric(metrics.brier_score_loss, direction="maximize", name="wrong")
    found = lockstep.run(study, events, metric=wrong, name="other")
    assert found.best["trial"] == found.trials.wrong.idxmax()


def test_a_metric_that_cannot_serve_is_refused(events, study):
    def fails(y, p, sample_weight):
        raise ZeroDivisionError("mine")

    with pytest.raises(lockstep.InputError, match="sample_weight"):
        lockstep.run(study, events, metric=lambda y, p: 0.0)
    with pytest.raises(lockstep.InputError, match="direction"):
        lockstep.run(study, events, metric=lambda y, p, sample_weight: 0.0)
    with pytest.raises(lockstep.InputError, match="must return a number"):
        lockstep.run(study, events, metric=lambda y, p, sample_weight: p)
    with pytest.raises(ZeroDivisionError, match="mine"):
        lockstep.run(study, events, metric=lockstep.Metric(fails, "minimize"))


def test_validation_predictions_give_the_scores_of_their_trials(events, study):
    study["data"]["split"] = {"folds": 3, "test": 0}
    events.loc[:9, "label"] = None
    configs = [{"hidden": [4], "learning_rate": rate} for rate in (0.01, 0.05)]
    with pytest.warns(lockstep.LockstepWarning):
        trials, predictions = lockstep.evaluate(configs, study, events, predictions=True)
    for trial in trials.index:
        rows = events.join(predictions.loc[trial], how="inner")
        assert list(rows.index) == list(range(10, len(events)))
        aucs = [
            metrics.roc_auc_score(fold.label == "signal", fold.p_signal, sample_weight=fold.weight)
            for _, fold in rows.groupby("fold")
        ]
        assert np.mean(aucs) == pytest.approx(trials.auc[trial], abs=1e-5)


def test_a_classifier_predicts_at_the_threshold_of_its_objective():
    random = np.random.default_rng(0)
    y = random.random(3000) < 0.05
    X = random.normal(size=(3000, 2)) + y[:, None]
    fitted = lockstep.LockstepClassifier(trials=4, objective="balanced_accuracy").fit(X, y)
    assert metrics.balanced_accuracy_score(y, fitted.predict(X)) > 0.7  # The best is 0.76.
    assert fitted.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)


def test_a_regressor_takes_a_function_and_keeps_its_quantiles_in_a_pickle():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    y = X[:, 0] + random.normal(size=3000)
    search = lockstep.LockstepRegressor(trials=4, objective=metrics.median_absolute_error)
    fitted = pickle.loads(pickle.dumps(search.fit(X[:2000], y[:2000])))
    low, high = fitted.predict_quantiles(X[2000:], [0.1, 0.9]).T
    assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) == pytest.approx(0.8, abs=0.05)
    assert fitted.best_objective_ == pytest.approx(0.674, abs=0.1)


def test_parameters_come_from_a_column_or_from_the_call():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"s": random.random(2000) < 0.5, "m": random.choice([-2.0, 2.0], 2000)})
    frame["x"] = random.normal(size=2000) + frame.s * frame.m
    found = lockstep.tune(frame.assign(m=frame.m.where(frame.s)), "s", parameters="m", trials=4)
    given = found.predict({"x": [2.0, -2.0]}, parameters={"m": 2})
    assert list(given.prediction) == [True, False]
    pd.testing.assert_frame_equal(given, found.predict({"x": [2.0, -2.0], "m": [2, 2]}))
