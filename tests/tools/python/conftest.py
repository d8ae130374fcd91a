"""These fixtures serve the tests of the installed package. LOCKSTEP_SHARED holds real events."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

SHARED = Path(os.environ.get("LOCKSTEP_SHARED", "../shared")).resolve()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    def execute(*arguments, status=0):
        line = [sys.executable, "-m", "lockstep", *arguments]
        done = subprocess.run(line, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    return execute


@pytest.fixture
def events(command):
    """Returns a table that is also in events.csv. One column is text, and one has NaNs."""
    command("generate", "--events", "400", "-o", "events.csv")
    frame = pd.read_csv("events.csv")
    frame["side"] = (frame.eta1 > 0).map({True: "forward", False: "backward"})
    frame.loc[::7, "isolation"] = None
    frame.to_csv("events.csv", index=False)
    return frame


@pytest.fixture
def study():
    return {
        "data": {"target": "label", "weight": "weight"},
        "space": {
            "hidden": [[4], [8, 4]],
            "learning_rate": {"min": 1e-3, "max": 0.1, "log": True},
            "epochs": 4,
        },
        "search": {"method": "random", "trials": 14, "keep_models": 2},
    }


@pytest.fixture
def shared():
    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"there is no {SHARED / name}")
        return SHARED / name

    return find
