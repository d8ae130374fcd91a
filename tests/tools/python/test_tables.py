"""Every kind of table gives what its file does."""

import datetime
import io
import json
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import uproot

import lockstep

FORMS = {
    "pandas": lambda frame: frame,
    "categories": lambda frame: frame.astype({"side": "category", "label": "category"}),
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow in pandas": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "arrow": lambda frame: pa.Table.from_pandas(frame),
    "chunks": lambda frame: pa.Table.from_batches(pa.Table.from_pandas(frame).to_batches(64)),
    "awkward": lambda frame: ak.from_arrow(pa.Table.from_pandas(frame)),
    "dict": lambda frame: {name: column.to_numpy() for name, column in frame.items()},
    "lists": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_records(index=False),
    "backwards": lambda frame: frame[::-1].copy()[::-1],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_resumes_the_study_of_its_file(form, events, study):
    """Resuming is refused unless every cell is the same."""
    lockstep.run(study, "events.csv", overrides={"search.trials": 2})
    resumed = lockstep.run(study, FORMS[form](events), overrides={"search.trials": 3})
    assert len(resumed.trials) == 3
    assert resumed.predict(FORMS[form](events)).equals(resumed.predict("events.csv"))


def test_an_array_has_numbered_columns(events):
    features = events[["pt1", "eta1"]].to_numpy(np.float32)
    study = {"space": {"hidden": [4]}, "data": {"target": -1}}
    paired = lockstep.run(study, (features, events.pt2.to_numpy()))
    joined = lockstep.run(study, np.column_stack([features, events.pt2]), database="joined.db")
    assert paired.model().features == ["column_0", "column_1"]
    assert paired.predict(features).equals(joined.predict(features))


def test_classes_and_samples_may_be_tables(events, study):
    parts = {name: part.drop(columns="label") for name, part in events.groupby("label")}
    for name, part in parts.items():
        part.to_csv(f"{name}.csv", index=False)

    def run(signal, background, trials):
        data = {"classes": {"s": [signal], "b": {"path": background, "scale": 2}}}
        return lockstep.run({**study, "data": data}, overrides={"search.trials": trials})

    run("signal.csv", Path("background.csv"), 1)
    assert len(run(parts["signal"], parts["background"], 2).trials) == 2


@pytest.mark.parametrize("library", ["np", "ak"])
def test_uproot_gives_jagged_branches_without_root(library):
    random = np.random.default_rng(0)
    jets = ak.unflatten(random.exponential(size=900), np.tile([1, 2, 3], 150))
    with uproot.recreate("jets.root") as file:
        file.mktree("events", {"pt": "var * float64", "total": "float64"})
        file["events"].extend({"pt": jets, "total": ak.sum(jets, axis=1)})
    arrays = uproot.open("jets.root:events").arrays(["pt", "total"], library=library)
    study = {
        "data": {"target": "total", "features": ["sum(pt)", "pt[0]"], "cut": "size(pt) > 1"},
        "space": {"hidden": [], "epochs": 200, "learning_rate": 0.05},
    }
    assert lockstep.run(study, arrays).summary["test"]["rmse"] < 0.01


def test_the_command_reads_parquet(command):
    frame = pd.DataFrame(
        {
            "id": np.array([2**60 + 1, 2], np.int64),
            "day": [datetime.date(1970, 1, 3), None],
            "time": pd.to_datetime(["1970-01-02 13:00+01:00", None]),
            "flag": [True, False],
            "kind": pd.Categorical([3.0, None]),
            "name": ["é,", None],
            "hits": [[1.5, 2], []],
        },
        index=["a", "b"],
    )
    frame.to_parquet("table.parquet")
    assert json.loads(command("convert", "table.parquet", "--json")) == [
        {
            "id": str(2**60 + 1),
            "day": "1970-01-03",
            "time": "1970-01-02T12:00:00",
            "flag": 1,
            "kind": 3,
            "name": "é,",
        },
        {"id": "2", "day": None, "time": None, "flag": 0, "kind": None, "name": None},
    ]
    sums = command("convert", "table.parquet", "--column", "sum(hits)")
    assert pd.read_csv(io.StringIO(sums)).squeeze().tolist() == [3.5, 0]

    Path("cut.parquet").write_bytes(Path("table.parquet").read_bytes()[:500])
    assert "cannot read cut.parquet" in command("convert", "cut.parquet", status=2)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros(9), r"expected a table, but found a ndarray of shape \(9,\)"),
        ({"x": [1, 2], "label": [1]}, 'column "label" has 1 row, and the first has 2'),
        ({"x": 1.0, "label": [0, 1]}, "single value"),
        ({}, "has no columns"),
        ({"x": [1, 2], "lable": [0, 1]}, 'no column "label". Did you mean "lable"'),
        ({"x": [1, 2], "label": [{}, {}]}, "holds dict"),
        ({"x": [1, 2, 3], "label": [0.5, np.inf, 1]}, "row 1"),
        (pd.DataFrame({"x": [], "label": []}), "no rows"),
    ],
)
def test_a_bad_table_is_named(data, message):
    with pytest.raises(lockstep.InputError, match=message):
        lockstep.run({"data": {"target": "label"}}, data)


QUICK = {
    "trials": 2,
    "overrides": {"space": {"hidden": [4], "epochs": 40, "learning_rate": [0.03, 0.05]}},
}


def test_a_whole_number_is_a_frames_label_before_it_is_a_position(events):
    frame = pd.DataFrame({2: events.pt1, 1: events.eta1, 0: events.pt2})
    assert lockstep.tune(frame, 2, **QUICK).model().features == ["column_1", "column_0"]


def test_text_keeps_its_spelling_and_whole_classes_come_back_as_numbers():
    codes = np.tile(["250.1", "250.10", "01", "1"], 50)
    frame = pd.DataFrame({"code": codes, "y": np.tile([7, -1, 7, -1], 50)})
    assert lockstep.tune(frame, "y", **QUICK).predict(frame).prediction.equals(frame.y)
    swapped = lockstep.tune(
        (frame[["y"]].astype("category"), frame[["code"]]), name="codes", **QUICK
    )
    assert list(swapped.predict(frame))[1:] == ["p_01", "p_1", "p_250.1", "p_250.10"]


def test_a_file_is_read_in_the_encoding_that_is_named(events, study):
    events = events.rename(columns={"pt1": "café"})
    events.to_csv("old.csv", index=False, encoding="latin1")
    done = lockstep.run(study, "old.csv", encoding="latin1")
    assert done.predict("old.csv", encoding="latin1").equals(done.predict(events))
    with pytest.raises(lockstep.InputError, match="not text in UTF-8"):
        done.predict("old.csv")


def test_many_rows_are_predicted_as_a_few_are(events, study):
    model = lockstep.run(study, events).model()
    many = model.predict(pd.concat([events] * 100))
    assert many[-400:].equals(model.predict(events))
