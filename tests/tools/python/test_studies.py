"""These tests compare Python's runs, queries and evaluations with the command's."""

import html
import io
import json
import multiprocessing
import os
import pickle
import runpy
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lockstep

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def read(text):
    return pd.read_csv(io.StringIO(text))


def test_tunes_keywords_are_the_commands_flags(command, events):
    events.rename(columns={"eta1": "eta, first"}).to_csv("named.csv", index=False)
    flags = [
        "--ignore=`eta, first`,side",
        "--folds=2",
        "--seed=3",
        "--test=0.3",
        "--signal=background",
    ]
    target = "label"
    command("tune", "named.csv", "--target", target, "--trials=2", "--db=theirs.db", *flags)
    keywords = {
        "ignore": ["eta, first", "side"],
        "folds": 2,
        "seed": 3,
        "test": 0.3,
        "signal": "background",
    }
    ours = lockstep.tune("named.csv", target, trials=2, **keywords)
    theirs = lockstep.load_study("theirs.db")
    assert ours.trials.score.tolist() == theirs.trials.score.tolist()
    assert "eta, first" not in ours.model().features
    with pytest.raises(lockstep.InputError, match=r"^folds\b"):
        lockstep.tune(events, target, folds=1.5)


def test_tune_tests_on_a_table_and_predicts_a_dict_of_cells(events):
    held_out = events[300:]
    study = lockstep.tune(events[:300], "label", trials=2, ignore="weight", test=held_out)
    hits = study.predict(held_out).prediction == held_out.label
    assert study.summary["test"]["accuracy"] == pytest.approx(hits.mean())
    for row in (0, 1):
        one = study.predict(events.iloc[row].to_dict())
        assert one.to_dict("list") == study.predict(events[row : row + 1]).to_dict("list")


def test_a_study_is_the_commands(command, events, study):
    ours = lockstep.run(study, events, device="cpu")
    Path("study.yaml").write_text(json.dumps(study))
    command("run", "study.yaml", "--set=data.path=events.csv", "--db=theirs.db", "--device=cpu")
    theirs = read(command("trials", "theirs.db", "--csv"))
    for column in ("score", "hidden", "learning_rate", "log_loss"):
        assert ours.trials[column].tolist() == theirs[column].tolist()
    assert ours.summary == json.loads(command("best", "--json"))
    assert ours.curves(3).to_dict("list") == json.loads(command("show", "3", "--json"))["curves"]

    shuffled = events.sample(frac=1, random_state=0)
    predicted = lockstep.load_study("theirs.db").predict(shuffled).sort_index()
    assert predicted.to_dict() == read(command("predict", "lockstep.db", "events.csv")).to_dict()
    ranked = json.loads(command("importance", "theirs.db", "--json"))
    for kind, frame in (
        ("parameters", ours.parameter_importance()),
        ("features", ours.feature_importance(data=events)),
    ):
        assert frame.reset_index().to_dict("records") == ranked[kind]["ranking"]


def test_reports_and_exports_are_the_commands(command, events, study):
    ours = lockstep.run(study, events)
    for name in ("onnx", "csv"):
        assert ours.export(name, "ours") == ["ours"]
        command("export", "--format", name, "-o", "theirs")
        assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    command("report")
    report = ours.report("ours.html")
    assert report.html == Path("report.html").read_text() == Path("ours.html").read_text()
    inline = report._repr_html_()
    assert html.unescape(inline.split('"')[1]) == report.html
    assert "<script" not in inline
    with pytest.raises(lockstep.InputError, match='Did you mean "onnx"'):
        ours.export("onxx", "model")


def test_a_model_outlives_its_database_and_keeps_its_sentinels(events, study):
    study["data"]["missing"] = [-999]
    model = pickle.loads(pickle.dumps(lockstep.run(study, events).model()))
    Path("lockstep.db").unlink()
    assert model.predict(events.fillna({"isolation": -999})).equals(model.predict(events))


def test_a_trial_is_trained_again_on_events_that_were_in_memory(events, study):
    kept = lockstep.run(study, events, database="all.db", overrides={"search.keep_models": 14})
    few = lockstep.run(study, events)
    worst = few.trials.score.idxmin()
    with pytest.raises(lockstep.InputError, match="data="):
        few.model(worst)
    assert few.model(worst, data=events).predict(events).equals(kept.model(worst).predict(events))


def test_tune_predicts_out_of_fold(events):
    tuned = lockstep.tune(events, "label", weight="weight", trials=2, overrides={"final.seeds": 1})
    assert tuned.name == "data"
    assert tuned.summary["final"]["models_trained"] == 2 * 5  # Both trials are finalists.
    assert not tuned.predict(events, out_of_fold=True).equals(tuned.predict(events))


def test_errors_and_warnings_are_the_commands(command, events, study):
    Path("study.yaml").write_text("data: {path: events.csv, target: label}\nspace: {epoch: 3}\n")
    with pytest.raises(ValueError) as caught:
        lockstep.run("study.yaml")
    assert f"error: {caught.value}\n" == command("run", "study.yaml", status=2)
    with pytest.raises(lockstep.InputError, match="threads: expected a whole number"):
        lockstep.run(study, events, threads=0)
    with pytest.raises(RuntimeError, match="no trial is complete"):
        lockstep.run(
            study,
            events,
            overrides={"space": {"optimizer": "sgd", "learning_rate": 1e30, "activation": "relu"}},
        )
    with pytest.warns(lockstep.LockstepWarning, match="row_id") as warned:
        lockstep.run(study, events.assign(row_id=range(400)), database="warned.db")
    assert warned[0].filename == __file__


def test_ctrl_c_keeps_the_trials_and_other_threads_run_meanwhile(events, study):
    def interrupt():
        while not has_trials():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    def has_trials():
        try:
            return lockstep.load_study().summary["best"] is not None
        except lockstep.InputError:
            return False

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        lockstep.run(study, events, overrides={"search.trials": 10**7}, device="cpu")
    stopped = lockstep.load_study()
    assert stopped.summary["ending"] == "interrupted"
    total = int(stopped.trials.index.max()) + 5
    resumed = lockstep.run(study, events, overrides={"search.trials": total}, device="cpu").trials
    whole = lockstep.run(
        study, events, overrides={"search.trials": total}, device="cpu", database="whole.db"
    )
    assert resumed.score.tolist() == whole.trials.score.tolist()


def best_score(study, events, database):
    return lockstep.run(study, events, database=database, device="cpu").best["score"]


def test_studies_run_in_threads_and_after_a_fork(events, study):
    tasks = [(study, events[:rows], f"{rows}.db") for rows in (200, 300, 400)]
    with ThreadPoolExecutor(3) as threads:
        scores = list(threads.map(lambda task: best_score(*task), tasks))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        again = pool.starmap_async(best_score, [(*task[:2], f"again{task[2]}") for task in tasks])
        assert again.get(60) == scores
    assert len(set(scores)) == 3


def test_evaluate_gives_the_scores_of_a_studys_trials(events, study):
    study["data"]["split"] = {"folds": 3}
    study["space"]["scaling"] = ["standard", "quantile"]
    trials = lockstep.run(study, events, device="cpu").trials
    configs = [
        {
            "hidden": json.loads(row.hidden),
            "learning_rate": row.learning_rate,
            "scaling": row.scaling,
        }
        for row in trials.itertuples()
    ]
    configs.append({**configs[0], "optimizer": "sgd", "learning_rate": np.float32(1e29)})
    del study["space"]["scaling"]
    results = lockstep.evaluate(configs, study, events, device="cpu")
    assert results.score[:-1].tolist() == trials.score.tolist()
    assert results.state.iloc[-1] == "failed"
    assert "diverged" in results.reason.iloc[-1]


def test_an_evaluator_names_a_bad_configuration_and_goes_on(events, study):
    good = {"hidden": (3,), "learning_rate": 0.01}
    with lockstep.Evaluator(study, events) as evaluate:
        with pytest.raises(lockstep.InputError, match=r'configuration 1.*Did you mean "dropout"'):
            evaluate([good, {**good, "dropuot": 0.1}])
        with pytest.raises(lockstep.InputError, match="learning_rate needs one value"):
            evaluate([{"hidden": [3]}])
        assert evaluate([]).empty
        assert evaluate([good]).state.tolist() == ["complete"]
    with pytest.raises(lockstep.InputError, match="closed"):
        evaluate([good])


def test_the_optuna_example_learns():
    assert runpy.run_path(EXAMPLES / "optuna_batches.py")["search"](40).best_value < 0.2


def test_a_sections_dict_changes_only_its_keys_and_a_pair_of_floats_is_refused(events, study):
    config = lockstep.run(
        study, events, name="slow", overrides={"space": {"learning_rate": 0.002}}
    ).best["config"]
    assert (config["learning_rate"], config["epochs"]) == (0.002, 4)
    with pytest.raises(lockstep.InputError, match="two choices or a range"):
        lockstep.run(study, events, overrides={"space.learning_rate": (0.001, 0.1)})


def test_a_model_predicts_while_python_exits(events, study):
    lockstep.run(study, events)
    script = (
        "import atexit, lockstep; model = lockstep.load_study().model(); "
        "atexit.register(lambda: print(len(model.predict('events.csv'))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"400\n"


def test_a_rerun_keeps_its_results_side_by_side(events, study):
    large = lockstep.run(study, events, overrides={"final": {"finalists": 3, "seeds": 2}})
    predicted = large.predict(events)
    again = lockstep.run(study, events, overrides={"final": {"finalists": 1, "seeds": 1}})
    assert again.results["default"].to_dict() == {1: True, 2: False}
    pd.testing.assert_frame_equal(again.predict(events), predicted)
    small = lockstep.load_study(result=2)
    assert small.summary["final"]["models_trained"] == 1
    with pytest.raises(lockstep.InputError, match="no result 3"):
        lockstep.load_study(result=3)


def test_a_warning_about_the_events_comes_once_and_is_stored(events, study):
    with pytest.warns(lockstep.LockstepWarning, match="left out") as caught:
        done = lockstep.run(study, events.assign(id=range(len(events))))
    stored = [one.replace("--features", "features=") for one in done.summary["warnings"]]
    assert [str(one.message) for one in caught] == stored
    assert "id" not in done.model().features


def test_a_model_that_the_first_release_pickled_predicts_the_same():
    released = Path(__file__).parents[2] / "released/1"
    model = pickle.loads((released / "ensemble.pickle").read_bytes())
    expected = pd.read_csv(released / "ensemble.predictions.csv")
    for held in (model, pickle.loads(pickle.dumps(model))):
        found = held.predict(released / "events.csv").head(len(expected))
        assert list(found.p_signal) == pytest.approx(list(expected.p_signal), abs=1e-5)
