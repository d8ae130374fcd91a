"""TMVA's MLP trains by sequential back-propagation, through the `root` program."""

import json
import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from comparison.peers import AbsentError, Row
from comparison.peers.common import draw_events, on_every_core
from comparison.workloads import Shape, Training, connections

MACRO = Path(__file__).with_name("time_tmva.C")
UPDATES_TO_TIME = 5e7


def _gcups(root: str, training: Training, shape: Shape, events: Path) -> float:
    updates = connections(shape) * training.events
    epochs = max(3, round(UPDATES_TO_TIME / updates))
    hidden = ",".join(map(str, shape[1:-1]))
    arguments = (str(events), training.head, shape[0], hidden, shape[-1], epochs)
    call = f"{MACRO}({', '.join(map(json.dumps, arguments))})"
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [root, "-l", "-b", "-q", call], cwd=folder, capture_output=True, text=True, check=False
        )
    found = re.search(r"^seconds an epoch: (\S+)$", done.stdout, re.MULTILINE)
    if found is None:
        raise RuntimeError((done.stdout + done.stderr)[-1000:])
    return updates / float(found[1]) / 1e9


def measure(training: Training, on_gpu: bool) -> list[Row]:
    root = shutil.which("root")
    if root is None:
        raise AbsentError("ROOT's program `root` is not on the PATH.")
    shape = training.shapes(on_gpu)[0]
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder, "events")
        np.savetxt(events, np.hstack(draw_events(training.events, shape, training.head)), "%.7g")
        return [on_every_core("MLP", partial(_gcups, root, training, shape, events))]
