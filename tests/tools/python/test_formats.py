"""One table gives the same trials and predictions from Parquet, Arrow, Excel, CSV and memory."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import lockstep

STUDY = {"data": {"target": "late"}, "space": {"hidden": [4], "epochs": 3, "replicate": [0, 1, 2]}}
QUICK = {"trials": 2, "overrides": {"space": {"hidden": [4], "learning_rate": [0.03, 0.05]}}}


@pytest.fixture
def loans():
    random, rows = np.random.default_rng(0), 200
    minutes = pd.to_timedelta(random.integers(0, 10**6, rows), unit="min")
    frame = pd.DataFrame(
        {
            "region": np.repeat(["01", "north"], rows // 2),
            "income": random.lognormal(10, 1, rows).round(2),
            "children": random.integers(0, 4, rows),
            "price": [f"${x:,.2f}" for x in random.uniform(1, 9999, rows)],
            "rate": [f"{x:.1f}%" for x in random.uniform(2, 20, rows)],
            "zip": random.choice(["00501", "02134", "90210"], rows),
            "version": random.choice(["3.1", "3.10", "beta", "é"], rows),
            "opened": pd.Timestamp("2020-01-01") + minutes,
            "owner": random.random(rows) < 0.5,
            "note": [f"customer {i} called about the loan" for i in range(rows)],
            "late": random.random(rows) < 0.4,
        }
    )
    frame.loc[::9, ["income", "price", "version", "opened"]] = None
    return frame


def write_stream(frame, path):
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table)


WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "us.csv": lambda frame, path: frame.to_csv(path, index=False, date_format="%m/%d/%Y %I:%M %p"),
    "t.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=64),
    "t.feather": lambda frame, path: frame.to_feather(path),
    "t.arrows": write_stream,
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "folder": lambda frame, path: frame.to_parquet(path, partition_cols=["region"]),
}


@pytest.mark.filterwarnings("ignore::lockstep.LockstepWarning")
@pytest.mark.parametrize("path", WRITERS)
def test_a_file_gives_the_trials_of_its_frame(path, loans):
    loans = loans[[*loans.columns[1:], "region"]]
    WRITERS[path](loans, path)
    from_file = lockstep.run(STUDY, path, database="file.db")
    from_frame = lockstep.run(STUDY, loans)
    assert from_file.trials.log_loss.equals(from_frame.trials.log_loss)
    assert from_frame.predict(path).equals(from_file.predict(loans))


def test_a_dry_run_gives_the_types_and_writes_nothing(loans):
    with pytest.warns(lockstep.LockstepWarning, match='"note" is free text.*categorical='):
        plan = lockstep.tune(loans, "late", types={"children": "category"}, dry_run=True)
    assert plan["definition"]["data"]["types"]["children"] == "category"
    assert not list(Path().iterdir())


@pytest.mark.parametrize("labels", [[True, False], [3, 10], [0.5, 2.5], ["1", "2"], ["=a", "NA"]])
def test_labels_come_back_in_their_own_type(labels, command):
    frame = pd.DataFrame({"x": np.tile([0.1, 0.9], 100), "y": labels * 100})
    assert lockstep.tune(frame, "y", **QUICK).predict(frame).prediction.tolist() == labels * 100
    frame.to_parquet("new.parquet")
    command("predict", "lockstep.db", "new.parquet", "-o", "scores.parquet")
    written = pd.read_parquet("scores.parquet").prediction
    assert written.tolist() == labels * 100
    assert written.dtype.kind == frame.y.dtype.kind


def test_parquet_output_keeps_the_cells(loans, command):
    kept = loans[["income", "zip", "version", "opened"]].assign(id=2**60 + loans.index)
    kept.to_parquet("in.parquet")
    command("convert", "in.parquet", "-o", "out.parquet")
    written = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(written, kept, check_dtype=False, check_exact=True)


def test_a_sheet_is_read_as_it_is_shown(command):
    workbook = openpyxl.Workbook()
    workbook.active.append(["a note"])
    sheet = workbook.create_sheet("rates")
    for row in (["Rates in 2024"], [], ["zip", "rate"], [501, 0.106], [2134, "#DIV/0!"]):
        sheet.append(row)
    for code, rate in sheet.iter_rows(min_row=4):
        code.number_format, rate.number_format = "00000", "0.0%"
    workbook.save("book.xlsx")
    assert "rates" in command("convert", "book.xlsx", status=2)
    assert json.loads(command("convert", "book.xlsx:rates", "--json")) == [
        {"zip": "00501", "rate": 10.6},
        {"zip": "02134", "rate": None},
    ]


def test_periods_are_dates_and_never_their_ordinals(command):
    frame = pd.DataFrame({"month": pd.period_range("2001-01", periods=60, freq="M"), "y": 0.5})
    frame = frame.assign(y=np.sin(frame.index)).sample(frac=1, random_state=0)
    assert lockstep.tune(frame, "y", dry_run=True)["definition"]["data"]["types"]["month"] == "date"
    frame.to_parquet("t.parquet")
    assert "periods" in command("convert", "t.parquet", "--column", "month", status=2)


def test_an_absent_library_is_named(loans, command, monkeypatch):
    loans.to_parquet("t.parquet")
    monkeypatch.setenv("LOCKSTEP_PYTHON", "absent-python")
    assert "pyarrow" in command("convert", "t.parquet", status=2)


def test_an_error_names_the_keyword():
    frame = pd.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 20, "y": np.arange(40.0)})
    with pytest.raises(lockstep.InputError, match=r"dmy or mdy.*types=") as raised:
        lockstep.tune(frame, "y")
    assert "--" not in str(raised.value)
