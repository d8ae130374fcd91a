"""These tests cover the scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lockstep

QUICK_SEARCH = {"trials": 2, "space": {"hidden": [8], "epochs": 40, "learning_rate": [0.03, 0.05]}}
QUICK_CHAINS = {"hidden": [], "chains": 2, "warmup": 50, "draws": 40}
WEIGHTS_ARE_NO_REPEATS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "The copies of a repeated row fall into "
    "different batches, and a weighted row into one."
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [
        lockstep.LockstepClassifier(**QUICK_SEARCH),
        lockstep.LockstepRegressor(**QUICK_SEARCH),
        lockstep.BayesianNetClassifier(**QUICK_CHAINS),
        lockstep.BayesianNetRegressor(**QUICK_CHAINS),
        lockstep.GaussianMixtureSearch(components=(1, 2), restarts=2),
    ],
    expected_failed_checks=lambda one: {} if hasattr(one, "components") else WEIGHTS_ARE_NO_REPEATS,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "kind",
    [lockstep.LockstepClassifier(**QUICK_SEARCH), lockstep.BayesianNetClassifier(**QUICK_CHAINS)],
)
def test_weights_set_the_odds_and_labels_keep_their_type(kind):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(2000, 1)), random.choice([-1.0, 10.0], 2000)
    fitted = kind.set_params(random_state=0).fit(X, y, sample_weight=np.where(y > 0, 3, 1))
    assert fitted.predict_proba(X)[:, 1].mean() == pytest.approx(0.75, abs=0.03)
    assert fitted.predict(X[:1]).tolist() == [10.0]


def test_a_sparse_matrix_gives_the_model_of_its_dense_form():
    zones = np.random.default_rng(0).integers(0, 6, (200, 1))
    X, y = OneHotEncoder().fit_transform(zones), zones[:, 0] + np.linspace(0, 1, 200)
    sparse, dense = (
        lockstep.LockstepRegressor(**QUICK_SEARCH, random_state=0).fit(form, y).predict(form)
        for form in (X, X.toarray())
    )
    assert sparse.tolist() == dense.tolist()


def test_groups_keep_a_model_from_scoring_on_what_it_has_memorised():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(30), 10)
    X = random.normal(size=(30, 8))[people] + random.normal(0, 0.01, (300, 8))
    y = random.normal(size=30)[people]
    search = lockstep.LockstepRegressor(**QUICK_SEARCH, random_state=0)
    assert search.fit(X, y).best_objective_ < 0.6 * y.std()
    assert search.fit(X, y, groups=[f"p{i}" for i in people]).best_objective_ > 0.8 * y.std()
    assert len(search.model_.features) == 8
    with pytest.raises(lockstep.InputError, match="groups has 2 values"):
        search.fit(X, y, groups=[1, 2])


def test_a_pipeline_learns_the_telescopes_events(shared):
    table = pd.read_csv(shared("data/magic/magic04.data"), header=None).sample(4000, random_state=0)
    X, y = table.iloc[:, :-1].add_prefix("f"), table.iloc[:, -1]
    scale = make_column_transformer((StandardScaler(), ["f0", "f1"]), remainder="passthrough")
    ours, linear = (
        cross_val_score(make_pipeline(scale, last), X, y, cv=2, scoring="roc_auc").mean()
        for last in (
            lockstep.LockstepClassifier(trials=4, random_state=0),
            LinearDiscriminantAnalysis(),
        )
    )
    assert ours > linear + 0.05


def test_a_regressor_takes_categories_and_missing_values(shared):
    table = pd.read_csv(shared("data/regression/housing.csv")).sample(4000, random_state=0)
    y = table.pop("median_house_value")
    X, new, y, truth = train_test_split(table, y, random_state=0)
    fitted = lockstep.LockstepRegressor(trials=4, random_state=0, database="kept.db").fit(X, y)
    assert pickle.loads(pickle.dumps(fitted)).score(new, truth) > 0.72
    assert fitted.model_.features == list(X)
    assert lockstep.load_study("kept.db").best["config"] == fitted.best_params_


def test_a_bayesian_lines_widths_are_the_noises():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 2))
    y = X @ [[1, 0], [2, 1]] + random.normal(size=(1000, 2)) * [0.5, 2]
    fitted = lockstep.BayesianNetRegressor(hidden=[], chains=4, random_state=0).fit(X, y)
    mean, sd = fitted.predict(X, return_std=True)
    assert sd.mean(axis=0) == pytest.approx([0.5, 2], rel=0.08)  # That is three standard errors.
    high, low = np.moveaxis(fitted.predict_quantiles(X, [0.8413, 0.1587]), -1, 0)
    assert (high - mean) / sd == pytest.approx(1, abs=0.02)
    assert (mean - low) / sd == pytest.approx(1, abs=0.02)


def test_a_mixture_is_scikit_learns(shared):
    X = pd.read_csv(shared("data/mixtures/geyser.csv"))[["eruptions", "waiting"]]
    ours = lockstep.GaussianMixtureSearch(restarts=30, random_state=0).fit(X)
    assert (ours.best_params_["components"], ours.best_params_["covariance"]) == (3, "tied")
    theirs = GaussianMixture(
        3, covariance_type="tied", tol=1e-9, max_iter=10000, n_init=5, random_state=0
    ).fit(X)
    assert ours.best_objective_ == pytest.approx(theirs.bic(X), abs=0.02)
    assert ours.score(X) == pytest.approx(theirs.score(X), abs=1e-4)
    assert ours.sample(20000).mean(axis=0) == pytest.approx(X.mean(), rel=0.01)


def test_the_positive_class_is_the_rare_one_unless_one_has_a_usual_name():
    X = np.random.default_rng(0).normal(size=(200, 2))
    for common, rare, signal in (("legit", "fraud", "fraud"), (1, -1, "class_1")):
        model = lockstep.LockstepClassifier(trials=1, space={"epochs": 2}, random_state=0)
        assert model.fit(X, np.where(X[:, 0] > 1, rare, common)).summary_["signal"] == signal
